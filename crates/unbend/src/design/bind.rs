//! Binding formulas and options to the columns of a source.

use std::sync::Arc;

use super::expression::{Compiler, FACTOR};
use super::node::Function;
use super::structure::{Factor, Method, Part, Response, Term};
use super::units::quantity;
use super::{
    Coding, Design, Node, Options, Power, PowerFamily, Robustness, Rules, Selection, Structure, Variable, Weights,
};
use crate::data::{Kind, Source, Want};
use crate::formula::{Expansion, Expr, Formula, Syntax, expand, parse_expression};
use crate::{Result, limits};

/// The designs of `formulas` by the `rules` of some release, and the selection of the rows that all of them can use.
pub fn bind(
    formulas: &[Formula],
    source: &dyn Source,
    options: &Options,
    rules: Rules,
) -> Result<(Selection, Vec<Design>)> {
    bind_all(formulas, source, options, rules, false)
}

/// The designs of `others`, for rows that were read for the formula `first`. A factor takes its levels from any numbers
/// that were read.
pub fn bind_beside(
    first: &Formula,
    others: &[Formula],
    source: &dyn Source,
    options: &Options,
    rules: Rules,
) -> Result<Vec<Design>> {
    Ok(bind_all(&[std::slice::from_ref(first), others].concat(), source, options, rules, true)?.1.split_off(1))
}

fn bind_all(
    formulas: &[Formula],
    source: &dyn Source,
    options: &Options,
    rules: Rules,
    first_is_read: bool,
) -> Result<(Selection, Vec<Design>)> {
    options.check_level()?;
    let mut compiler = Compiler::new(source, options.weights.as_deref().unwrap_or_default(), rules);
    let weights = options.weights.as_ref().map(|_| Weights::compile(&mut compiler));
    let weights = weights.transpose().map_err(|error| error.within("--weights"))?;
    let by = options.by.as_ref().map(|name| compiler.levels(name, true));
    let by = by.transpose().map_err(|error| error.within("--by"))?;
    let cluster = options.cluster.as_ref().map(|name| compiler.levels(name, true));
    let cluster = cluster.transpose().map_err(|error| error.within("--cluster"))?;
    let robustness = Robustness::new(options.robust, options.lags, cluster)?;
    let reserved = weights.iter().filter_map(Weights::column).chain(by).chain(cluster);
    let reserved: Vec<_> = reserved.map(|input| compiler.inputs[input].name.clone()).collect();
    let mut structures = Vec::new();
    for formula in formulas {
        compiler.text = formula.typed();
        structures.push(structure(&mut compiler, formula.clone(), &reserved, weights.clone())?);
        compiler.has_read = first_is_read;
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
        consulted: compiler.consulted.into_inner().into(),
        dropped,
        set_aside: Arc::default(),
        weights,
        by,
        robustness,
        rules,
    };
    let input_names: Vec<_> = selection.inputs.iter().map(|input| Expr::name(&input.name)).collect();
    let dates: Vec<_> =
        (0..selection.inputs.len()).filter(|&input| selection.inputs[input].want == Want::Days).collect();
    let named =
        |structure: Structure| Structure { input_names: input_names.clone(), dates: dates.clone(), ..structure };
    let design = |mut structure: Structure| {
        structure.variance = structure.variance.map(|variance| Arc::new(named(Arc::unwrap_or_clone(variance))));
        Design::from(Arc::new(named(structure)))
    };
    let designs = structures.into_iter().map(design).collect();
    Ok((selection, designs))
}

/// An expression that names one column, as a function of its first input.
pub fn function_of(expr: &Expr) -> Result<Node> {
    let source = expr.names().into_iter().fold(crate::Table::new(), |table, name| table.numbers(name, Vec::new()));
    Compiler::new(&source, "", Rules::CURRENT).number(expr)
}

fn condition(compiler: &mut Compiler<'_>) -> Result<Node> {
    let mut expr = parse_expression(compiler.text)?;
    compiler.resolve(&mut expr).map_err(|error| match error.hint() {
        Some(hint) => error.clone().with_hint(format!("{hint} (text goes in quotes: g == \"a\")")),
        None => error,
    })?;
    let node = compiler.number(&expr)?;
    if !compiler.standardisations.is_empty() {
        return Err(compiler.error(&expr, "center() and scale() learn from the rows used, so they cannot choose them"));
    }
    if !compiler.is_logical(&expr)? {
        return Err(compiler
            .error(&expr, "this is not a condition")
            .with_hint(format!("compare it with something: {expr} > 0")));
    }
    Ok(node)
}

fn structure(
    compiler: &mut Compiler<'_>,
    mut formula: Formula,
    reserved: &[String],
    weights: Option<Weights>,
) -> Result<Structure> {
    compiler.take_inputs();
    compiler.resolve(&mut formula.response)?;
    compiler.resolve(&mut formula.right)?;
    let response = response(compiler, &formula.response)?;
    let expansion = expanded(compiler, &formula, reserved)?;

    let mut used: Vec<_> = expansion.terms.concat();
    used.sort_unstable();
    used.dedup();
    let (mut variables, mut powers) = (Vec::new(), Vec::new());
    for &index in &used {
        let expr = &expansion.variables[index];
        if *expr.bare() == response.original_label {
            return Err(compiler.error(expr, "the response cannot also be a predictor"));
        }
        let alone = expansion.intercept && expansion.terms.iter().all(|term| term.len() == 1 || !term.contains(&index));
        let values = match compiler.power_call(expr)? {
            Some((_, of, None)) if response.glm.is_some() => {
                let hint = format!("give the power, as in log({of}) or boxcox({of}, 0.5), and `compare` the models");
                return Err(compiler
                    .error(expr, "a predictor's power is not estimated in a generalised model")
                    .with_hint(hint));
            }
            Some((family, of, None)) => {
                powers.push(variables.len());
                estimated_power(compiler, expr, family, of, powers.len() - 1, alone)?
            }
            _ => values(compiler, expr)?,
        };
        variables.push(Variable { label: expr.clone(), inputs: compiler.take_inputs(), values });
    }
    let sets: Vec<Vec<_>> = expansion
        .terms
        .iter()
        .map(|term| term.iter().map(|index| used.partition_point(|other| other < index)).collect())
        .collect();
    let mut structure = Structure {
        formula,
        variance: None,
        input_names: Vec::new(),
        dates: Vec::new(),
        terms: coded_terms(&sets, &variables, expansion.intercept),
        offsets: expansion.offsets.iter().map(|call| offset(compiler, call)).collect::<Result<_>>()?,
        standardisations: std::mem::take(&mut compiler.standardisations),
        intercept: expansion.intercept,
        notes: expansion.notes,
        response,
        variables,
        weights,
        powers,
        monomials: Vec::new(),
        dense: Vec::new(),
        crossings: Vec::new(),
    };
    let mut names = foldhash::HashMap::default();
    for &input in structure.variables.iter().chain(&structure.offsets).flat_map(|variable| &variable.inputs) {
        let name = &compiler.inputs[input].name;
        if names.insert(name, input).is_some_and(|other| other != input) {
            let message =
                format!("{name} cannot be a factor as it is written and also be read as a date or in lower case");
            return Err(compiler
                .error(&structure.formula.right, message)
                .with_hint("use one of the two, or copy the column"));
        }
    }
    if let Some(call) = &expansion.variance {
        structure.variance = Some(Arc::new(variance(compiler, call, &structure, reserved)?));
    }
    match structure.monomial_count() {
        0 if !structure.intercept => Err(compiler
            .error(&structure.formula.right, "the model has no columns")
            .with_hint("add a predictor, or write ~ 1")),
        count if count > limits::WIDTH => Err(super::layout::too_wide()),
        _ => Ok(structure.arranged()),
    }
}

/// The terms of a call to `variance`, as a model of the response in its original units.
fn variance(compiler: &mut Compiler<'_>, call: &Expr, mean: &Structure, reserved: &[String]) -> Result<Structure> {
    let terms = compiler.arguments(call, call.call_to(&["variance"]).unwrap_or_default(), ["x"])?.0;
    if terms.names().is_empty() && !["1", "."].contains(&terms.to_string().as_str()) {
        return Err(compiler.error(call, "variance() takes terms, or 1 for a constant variance"));
    }
    if mean.response.glm.is_some() && terms.to_string() != "1" {
        return Err(compiler
            .error(call, "a generalised model has its family's variance, and takes only variance(1)")
            .with_hint("negbin() lets counts vary more, and --robust hc3 allows for any variance"));
    }

    let response = if mean.response.glm.is_some() { &mean.response.label } else { &mean.response.original_label };
    let own = structure(compiler, Formula::new(response.clone(), terms.clone()), reserved, None)?;
    let fault = match own {
        Structure { intercept: false, .. } => "variance() always has an intercept",
        Structure { variance: Some(_), .. } => "variance() cannot hold another",
        _ if !own.offsets.is_empty() => "variance() takes no offset; a known part of the variance is given as weights",
        _ if !own.powers.is_empty() => {
            "no power is estimated inside variance(); with log(x) the spread follows a power of x"
        }
        _ if own
            .variables
            .iter()
            .flat_map(|variable| &variable.inputs)
            .any(|input| mean.response.inputs == [*input]) =>
        {
            "the variance cannot depend on the response itself"
        }
        _ => return Ok(own),
    };
    Err(compiler.error(call, fault))
}

fn response(compiler: &mut Compiler<'_>, left: &Expr) -> Result<Response> {
    if let Some(response) = super::generalised::response(compiler, left)? {
        return Ok(response);
    }
    let (family, inner, lambda) = match compiler.power_call(left)? {
        // The summary's series serve only the powers that are searched; others are plain arithmetic.
        Some((family, inner, lambda)) if lambda.is_none_or(|lambda| lambda.abs() <= 5.0) => {
            (Some(family), inner, lambda)
        }
        _ => (None, left, None),
    };
    let names = inner.names();
    let mut original = quantity(inner, compiler.rules);
    let column = names.first().map(|name| Expr { kind: Syntax::Name((*name).to_owned()), span: original.span.clone() });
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
        label: left.clone(),
        inputs: compiler.take_inputs(),
        original: original_node,
        original_label: original.clone(),
        slope: fixed.derivative(),
        fixed,
        fixed_label: inner.clone(),
        family,
        lambda,
        glm: None,
    })
}

/// The terms of a `formula` whose names are resolved. The `reserved` columns are no part of `.`.
pub(super) fn expanded(compiler: &Compiler<'_>, formula: &Formula, reserved: &[String]) -> Result<Expansion> {
    let taken = formula.response.names();
    let is_free =
        |name: &&str| !name.is_empty() && !taken.contains(name) && !reserved.iter().any(|other| other == name);
    let dot: Vec<_> = compiler.source.names().iter().map(String::as_str).filter(is_free).collect();
    expand(compiler.text, &formula.right, &dot, &|expr| is_factor(compiler, expr))
}

fn is_factor(compiler: &Compiler<'_>, expr: &Expr) -> Result<bool> {
    Ok(expr.call_to(&FACTOR).is_some()
        || compiler.is_logical(expr)?
        || expr.call_to(&["lower"]).is_some()
        || matches!(compiler.column_kind(expr)?, Some(Kind::Text | Kind::Date)))
}

fn values(compiler: &mut Compiler<'_>, expr: &Expr) -> Result<Coding> {
    if let Some(arguments) = expr.call_to(&["poly"]) {
        let (of, [_, degree, raw]) = compiler.arguments(expr, arguments, ["x", "degree", "raw"])?;
        return polynomial(compiler, expr, of, degree, raw);
    }
    if let Some(arguments) = expr.call_to(&["ns"]) {
        let (of, [_, df]) = compiler.arguments(expr, arguments, ["x", "df"])?;
        return spline(compiler, expr, of, df);
    }
    if !is_factor(compiler, expr)? {
        let node = compiler.number(expr)?;
        if node.constant().is_some() {
            return Err(compiler.error(expr, "a term must name a column"));
        }
        return Ok(Coding::Numeric(vec![(expr.clone(), node)]));
    }
    let declared =
        expr.call_to(&FACTOR).map(|arguments| compiler.arguments(expr, arguments, ["x", "ref"])).transpose()?;
    let (of, [_, reference]) = declared.unwrap_or((expr, [None; 2]));
    let reference = reference
        .map(|level| if let Syntax::Name(name) = &level.kind { Ok(name.clone()) } else { compiler.label(level) })
        .transpose()?;
    let (node, logical, order) = match &of.bare().kind {
        Syntax::Name(name) => {
            let input = compiler.levels(name, declared.is_some())?;
            (Node::Column(input), false, compiler.inputs[input].field.order.clone())
        }
        Syntax::Call(name, _) if name == "lower" => {
            let input = compiler.lowered(of)?;
            (
                Node::Column(input),
                false,
                compiler.inputs[input].field.order.iter().map(|level| level.to_lowercase()).collect(),
            )
        }
        _ => (compiler.discrete_number(of)?, compiler.is_logical(of)?, Vec::new()),
    };
    Ok(Coding::Factor(Factor { of: node, logical, declared: declared.is_some(), reference, order }))
}

/// A whole number of columns, which a message calls `what`.
fn count(compiler: &mut Compiler<'_>, written: &Expr, what: &str, most: usize) -> Result<usize> {
    match compiler.constant(written)? {
        value if value.fract() == 0.0 && (1.0..=most as f64).contains(&value) => Ok(value as usize),
        _ => Err(compiler.error(written, format!("{what} must be a whole number from 1 to the limit of {most}"))),
    }
}

fn spline(compiler: &mut Compiler<'_>, call: &Expr, of: &Expr, df: Option<&Expr>) -> Result<Coding> {
    let lacking = || {
        compiler
            .error(call, "ns() needs its number of columns")
            .with_hint(format!("write ns({of}, 3); more columns bend more"))
    };
    let df = df.ok_or_else(lacking)?;
    let (columns, node) = (count(compiler, df, "df", limits::SPLINE)?, compiler.number(of)?);
    let standardisation = compiler.standardisation(call, Method::Spline(columns), &node)?;
    let column = |column| (call.clone(), Node::Spline { standardisation, column, of: Box::new(node.clone()) });
    Ok(Coding::Numeric((1..=columns).map(column).collect()))
}

fn polynomial(
    compiler: &mut Compiler<'_>,
    call: &Expr,
    of: &Expr,
    degree: Option<&Expr>,
    raw: Option<&Expr>,
) -> Result<Coding> {
    let degree = degree.map_or(Ok(1), |degree| count(compiler, degree, "the degree", limits::DEGREE))?;
    let node = compiler.number(of)?;
    match raw.map(Expr::to_string).as_deref() {
        None | Some("TRUE" | "T") => {
            let label = |power: usize| if power == 1 { of.clone().enclosed() } else { of.clone().raised(power as f64) };
            let column = |power| (label(power), node.clone().raised(power as f64));
            Ok(Coding::Numeric((1..=degree).map(column).collect()))
        }
        Some("FALSE" | "F") => {
            let standard = Node::Standardised(compiler.standardisation(call, Method::Spread, &node)?, Box::new(node));
            let standardisation = compiler.standardisation(call, Method::Orthogonal(degree), &standard)?;
            let column =
                |degree| (call.clone(), Node::Orthogonal { standardisation, degree, of: Box::new(standard.clone()) });
            Ok(Coding::Numeric((1..=degree).map(column).collect()))
        }
        _ => Err(compiler.error(raw.unwrap_or(call), "raw must be TRUE or FALSE")),
    }
}

/// A variable that is `alone`, in no interaction and beside an intercept, can be rescaled without changing the model.
fn estimated_power(
    compiler: &mut Compiler<'_>,
    call: &Expr,
    family: PowerFamily,
    of: &Expr,
    index: usize,
    alone: bool,
) -> Result<Coding> {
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
    let centre = (alone && family == PowerFamily::BoxCox)
        .then(|| compiler.standardisation(call, Method::Centre, &log))
        .transpose()?;
    let power = Power { family, fixed: 1.0, estimated: Some(index), centre };
    Ok(Coding::Numeric(vec![(call.clone(), Node::Power(power, Box::new(of)))]))
}

fn offset(compiler: &mut Compiler<'_>, call: &Expr) -> Result<Variable> {
    let of = compiler.arguments(call, call.call_to(&["offset"]).unwrap_or_default(), ["x"])?.0;
    let values = Coding::Numeric(vec![(of.clone(), compiler.number(of)?)]);
    Ok(Variable { label: call.clone(), inputs: compiler.take_inputs(), values })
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
        let label = set.iter().map(|&variable| variables[variable].label.to_string()).collect::<Vec<_>>().join(":");
        terms.push(Term { label, parts: set.iter().map(|&variable| part(variable)).collect() });
    }
    terms
}
