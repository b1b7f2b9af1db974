//! Binding formulas and options to the columns of a source.

use std::sync::Arc;

use super::expression::{Compiler, FACTOR};
use super::learn::Topic;
use super::node::Function;
use super::structure::{Factor, Part, Response, Term};
use super::units::quantity;
use super::{Constants, Design, Family, Node, Options, Power, Rules, Selection, Structure, Values, Variable, Weights};
use crate::data::{self, Source, Want};
use crate::formula::{Expr, Kind, enclosed, expand, parse_expression, parse_formula, written};
use crate::{Result, limits};

/// The designs of `formulas`, and the selection of the rows that all of them can use.
pub fn bind(formulas: &[&str], source: &dyn Source, options: &Options) -> Result<(Selection, Vec<Design>)> {
    bind_with(formulas, source, options, Rules::CURRENT)
}

/// [`bind`], by the rules of some release.
pub fn bind_with(
    formulas: &[&str],
    source: &dyn Source,
    options: &Options,
    rules: Rules,
) -> Result<(Selection, Vec<Design>)> {
    options.check_level()?;
    let mut compiler = Compiler::new(source, options.weights.as_deref().unwrap_or_default(), rules);
    let weights = options.weights.as_ref().map(|_| Weights::compile(&mut compiler));
    let weights = weights.transpose().map_err(|error| error.within("--weights"))?;
    let by = options.by.as_ref().map(|name| compiler.levels(name, true));
    let by = by.transpose().map_err(|error| error.within("--by"))?;
    let reserved = weights.iter().filter_map(Weights::column).chain(by);
    let reserved: Vec<_> = reserved.map(|input| compiler.inputs[input].name.clone()).collect();
    let mut structures = Vec::new();
    for formula in formulas {
        compiler.text = formula;
        structures.push(structure(&mut compiler, &reserved, weights.clone())?);
    }
    compiler.required = false;
    let condition = options.condition.as_ref().map(|text| {
        compiler.text = text;
        condition(&mut compiler).map_err(|error| error.within("--where"))
    });
    let mut dropped = options.drop_rows.clone();
    dropped.sort_unstable();
    dropped.dedup();
    let selection = Selection {
        condition: condition.transpose()?,
        inputs: compiler.inputs,
        consulted: compiler.consulted.into_inner(),
        dropped,
        weights,
        by,
        rules,
    };
    let design = |structure: Structure| {
        let constants = Constants { lessons: Vec::new(), powers: vec![1.0; structure.powers.len()] };
        let input_names = selection.inputs.iter().map(|input| written(&input.name)).collect();
        let dates = (0..selection.inputs.len()).filter(|&input| selection.inputs[input].want == Want::Days).collect();
        Design { structure: Arc::new(Structure { input_names, dates, ..structure }), constants }
    };
    let designs = structures.into_iter().map(design).collect();
    Ok((selection, designs))
}

/// The expression `text`, which names only the column `name`, as a function of its first input.
pub fn function_of(text: &str, name: &str) -> Result<Node> {
    let source = crate::Table::new().numbers(name, Vec::new());
    Compiler::new(&source, text, Rules::CURRENT).number(&parse_expression(text)?)
}

fn condition(compiler: &mut Compiler<'_>) -> Result<Node> {
    let mut expr = parse_expression(compiler.text)?;
    compiler.resolve(&mut expr).map_err(|error| match error.hint() {
        Some(hint) => error.clone().with_hint(format!("{hint} (text goes in quotes: g == \"a\")")),
        None => error,
    })?;
    let node = compiler.number(&expr)?;
    if !compiler.lessons.is_empty() {
        return Err(compiler.error(&expr, "center() and scale() learn from the rows used, so they cannot choose them"));
    }
    if !compiler.is_logical(&expr)? {
        return Err(compiler
            .error(&expr, "this is not a condition")
            .with_hint(format!("compare it with something: {expr} > 0")));
    }
    Ok(node)
}

fn structure(compiler: &mut Compiler<'_>, reserved: &[String], weights: Option<Weights>) -> Result<Structure> {
    compiler.take_inputs();
    let (mut left, mut right) = parse_formula(compiler.text)?;
    compiler.resolve(&mut left)?;
    compiler.resolve(&mut right)?;
    let response = response(compiler, &left)?;
    let response_names = left.names();
    let free =
        |name: &&str| !name.is_empty() && !response_names.contains(name) && !reserved.iter().any(|other| other == name);
    let dot: Vec<_> = compiler.source.names().iter().map(String::as_str).filter(free).collect();
    let expansion = expand(compiler.text, &right, &dot, &|expr| is_factor(compiler, expr))?;

    let mut used: Vec<_> = expansion.terms.concat();
    used.sort_unstable();
    used.dedup();
    let (mut variables, mut powers) = (Vec::new(), Vec::new());
    for &index in &used {
        let expr = &expansion.variables[index];
        if expr.bare().to_string() == response.original_label {
            return Err(compiler.error(expr, "the response cannot also be a predictor"));
        }
        let alone = expansion.intercept && expansion.terms.iter().all(|term| term.len() == 1 || !term.contains(&index));
        let values = match compiler.power_call(expr)? {
            Some((family, of, None)) => {
                powers.push(variables.len());
                estimated_power(compiler, expr, family, of, powers.len() - 1, alone)?
            }
            _ => values(compiler, expr)?,
        };
        variables.push(Variable { label: expr.to_string(), inputs: compiler.take_inputs(), values });
    }
    let sets: Vec<Vec<_>> = expansion
        .terms
        .iter()
        .map(|term| term.iter().map(|index| used.partition_point(|other| other < index)).collect())
        .collect();
    let structure = Structure {
        formula: compiler.text.trim().to_owned(),
        written_right_side: right.to_string(),
        input_names: Vec::new(),
        dates: Vec::new(),
        terms: coded_terms(&sets, &variables, expansion.intercept),
        offsets: expansion.offsets.iter().map(|call| offset(compiler, call)).collect::<Result<_>>()?,
        lessons: std::mem::take(&mut compiler.lessons),
        intercept: expansion.intercept,
        notes: expansion.notes,
        response,
        variables,
        weights,
        powers,
        strands: Vec::new(),
        dense: Vec::new(),
        panels: Vec::new(),
    };
    let mut names = foldhash::HashMap::default();
    for &input in structure.variables.iter().chain(&structure.offsets).flat_map(|variable| &variable.inputs) {
        let name = &compiler.inputs[input].name;
        if names.insert(name, input).is_some_and(|other| other != input) {
            let message =
                format!("{name} cannot be a factor as it is written and also be read as a date or in lower case");
            return Err(compiler.error(&right, message).with_hint("use one of the two, or copy the column"));
        }
    }
    match structure.strand_count() {
        0 if !structure.intercept => {
            Err(compiler.error(&right, "the model has no columns").with_hint("add a predictor, or write ~ 1"))
        }
        count if count > limits::WIDTH => Err(super::layout::too_wide()),
        _ => Ok(structure.arranged()),
    }
}

fn response(compiler: &mut Compiler<'_>, left: &Expr) -> Result<Response> {
    let (family, inner, lambda) = match compiler.power_call(left)? {
        // The summary's series serve only the powers that are searched; others are plain arithmetic.
        Some((family, inner, lambda)) if lambda.is_none_or(|lambda| lambda.abs() <= 5.0) => {
            (Some(family), inner, lambda)
        }
        _ => (None, left, None),
    };
    let names = inner.names();
    let mut original = quantity(inner, compiler.rules);
    let column = names.first().map(|name| Expr { kind: Kind::Name((*name).to_owned()), span: original.span.clone() });
    let column = column.ok_or_else(|| compiler.error(left, "the response must name a column"))?;
    if names.len() == 1 && !compiler.is_logical(original)? {
        original = &column;
    }
    let original_node = compiler.number(original)?;
    compiler.argument = Some(original.to_string());
    let fixed = compiler.number(inner);
    compiler.argument = None;
    let fixed = fixed?;
    Ok(Response {
        label: left.to_string(),
        inputs: compiler.take_inputs(),
        original: original_node,
        original_label: original.to_string(),
        slope: fixed.derivative(),
        fixed,
        fixed_label: inner.to_string(),
        family,
        lambda,
    })
}

fn is_factor(compiler: &Compiler<'_>, expr: &Expr) -> Result<bool> {
    Ok(expr.call_to(&FACTOR).is_some()
        || compiler.is_logical(expr)?
        || expr.call_to(&["lower"]).is_some()
        || matches!(compiler.column_kind(expr)?, Some(data::Kind::Text | data::Kind::Date)))
}

fn values(compiler: &mut Compiler<'_>, expr: &Expr) -> Result<Values> {
    if let Some(arguments) = expr.call_to(&["poly"]) {
        let (of, [_, degree, raw]) = compiler.arguments(expr, arguments, ["x", "degree", "raw"])?;
        return polynomial(compiler, expr, of, degree, raw);
    }
    if !is_factor(compiler, expr)? {
        let node = compiler.number(expr)?;
        if node.constant().is_some() {
            return Err(compiler.error(expr, "a term must name a column"));
        }
        return Ok(Values::Numeric(vec![(expr.to_string(), node)]));
    }
    let declared =
        expr.call_to(&FACTOR).map(|arguments| compiler.arguments(expr, arguments, ["x", "ref"])).transpose()?;
    let (of, [_, reference]) = declared.unwrap_or((expr, [None; 2]));
    let reference = reference
        .map(|level| if let Kind::Name(name) = &level.kind { Ok(name.clone()) } else { compiler.label(level) })
        .transpose()?;
    let (node, logical, order) = match &of.bare().kind {
        Kind::Name(name) => {
            let input = compiler.levels(name, declared.is_some())?;
            (Node::Column(input), false, compiler.inputs[input].field.order.clone())
        }
        Kind::Call(name, _) if name == "lower" => {
            let input = compiler.lowered(of)?;
            (
                Node::Column(input),
                false,
                compiler.inputs[input].field.order.iter().map(|level| level.to_lowercase()).collect(),
            )
        }
        _ => (compiler.number(of)?, compiler.is_logical(of)?, Vec::new()),
    };
    Ok(Values::Factor(Factor { of: node, logical, declared: declared.is_some(), reference, order }))
}

fn polynomial(
    compiler: &mut Compiler<'_>,
    call: &Expr,
    of: &Expr,
    degree: Option<&Expr>,
    raw: Option<&Expr>,
) -> Result<Values> {
    let degree = match degree.map_or(Ok(1.0), |degree| compiler.constant(degree))? {
        value if value.fract() == 0.0 && (1.0..=limits::DEGREE as f64).contains(&value) => value as usize,
        _ => {
            return Err(compiler.error(
                degree.unwrap_or(call),
                format!("the degree must be a whole number from 1 to the limit of {}", limits::DEGREE),
            ));
        }
    };
    let node = compiler.number(of)?;
    match raw.map(Expr::to_string).as_deref() {
        None | Some("TRUE" | "T") => {
            let base = enclosed(&of.to_string());
            let column = |power| {
                (if power == 1 { base.clone() } else { format!("{base}^{power}") }, node.clone().raised(power as f64))
            };
            Ok(Values::Numeric((1..=degree).map(column).collect()))
        }
        Some("FALSE" | "F") => {
            let standard = Node::Standardised(compiler.lesson(call, Topic::Spread, &node)?, Box::new(node));
            let lesson = compiler.lesson(call, Topic::Orthogonal(degree), &standard)?;
            let column = |degree| {
                (format!("{call}{degree}"), Node::Orthogonal { lesson, degree, of: Box::new(standard.clone()) })
            };
            Ok(Values::Numeric((1..=degree).map(column).collect()))
        }
        _ => Err(compiler.error(raw.unwrap_or(call), "raw must be TRUE or FALSE")),
    }
}

/// A variable that is `alone`, in no interaction and beside an intercept, can be rescaled without changing the model.
fn estimated_power(
    compiler: &mut Compiler<'_>,
    call: &Expr,
    family: Family,
    of: &Expr,
    index: usize,
    alone: bool,
) -> Result<Values> {
    if index >= limits::POWERS {
        let message = format!("more than the limit of {} predictors have their power estimated", limits::POWERS);
        return Err(compiler
            .error(call, message)
            .with_hint("`unbend advise` chooses simple powers for many predictors"));
    }
    let of = compiler.number(of)?;
    if of.constant().is_some() {
        return Err(compiler.error(call, "a term must name a column"));
    }
    let log = Node::Function(Function::Log, Box::new(of.clone()));
    let centre = (alone && family == Family::BoxCox).then(|| compiler.lesson(call, Topic::Centre, &log)).transpose()?;
    let power = Power { family, fixed: 1.0, estimated: Some(index), centre };
    Ok(Values::Numeric(vec![(call.to_string(), Node::Power(power, Box::new(of)))]))
}

fn offset(compiler: &mut Compiler<'_>, call: &Expr) -> Result<Variable> {
    let of = compiler.arguments(call, call.call_to(&["offset"]).unwrap_or_default(), ["x"])?.0;
    let values = Values::Numeric(vec![(of.to_string(), compiler.number(of)?)]);
    Ok(Variable { label: call.to_string(), inputs: compiler.take_inputs(), values })
}

/// A factor loses its baseline's column where an earlier term, or the intercept, holds the rest of its term.
fn coded_terms(sets: &[Vec<usize>], variables: &[Variable], intercept: bool) -> Vec<Term> {
    let mut owes_constant = !intercept;
    let mut terms = Vec::new();
    for (index, set) in sets.iter().enumerate() {
        let mut part = |variable: usize| {
            let covers_rest =
                |earlier: &Vec<usize>| set.iter().all(|other| *other == variable || earlier.contains(other));
            let covered =
                variables[variable].factor().is_some() && (set.len() == 1 || sets[..index].iter().any(covers_rest));
            let stands_in = variables[variable].factor().is_some() && std::mem::take(&mut owes_constant);
            Part { variable, contrasts: covered && !stands_in }
        };
        let label = set.iter().map(|&variable| variables[variable].label.as_str()).collect::<Vec<_>>().join(":");
        terms.push(Term { label, parts: set.iter().map(|&variable| part(variable)).collect() });
    }
    terms
}
