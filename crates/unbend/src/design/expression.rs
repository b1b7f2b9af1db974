//! Turning written expressions into nodes: looking up columns and functions, and checking types.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::node::Function;
use super::structure::{Method, Standardisation};
use super::{Constants, Family, Input, Node, Power, PowerFamily, Rules};
use crate::data::{Field, Kind, Moment, Source, Storage, Tidying, Want, find_column};
use crate::formula::{Argument, Expr, Operator, Syntax, reject_foreign_calls};
use crate::{Error, Result, words};

const FUNCTIONS: [(&str, Function); 15] = [
    ("log", Function::Log),
    ("ln", Function::Log),
    ("log10", Function::Log10),
    ("log2", Function::Log2),
    ("log1p", Function::Log1p),
    ("exp", Function::Exp),
    ("sqrt", Function::Sqrt),
    ("abs", Function::Abs),
    ("asin", Function::Asin),
    ("asinh", Function::Asinh),
    ("sin", Function::Sin),
    ("cos", Function::Cos),
    ("logit", Function::Logit),
    ("probit", Function::Probit),
    ("cloglog", Function::Cloglog),
];
pub const FACTOR: [&str; 3] = ["factor", "C", "as.factor"];
pub const POWERS: [&str; 2] = ["boxcox", "yeojohnson"];
const OTHERS: [&str; 6] = ["I", "center", "scale", "days", "year", "month"];
const WHOLE_TERMS: [&str; 7] = ["poly", "ns", "offset", "factor", "C", "as.factor", "lower"];

/// Every function that a formula may call.
pub fn function_names() -> Vec<&'static str> {
    let simple = FUNCTIONS.iter().map(|(name, _)| *name).chain(OTHERS).chain(WHOLE_TERMS);
    simple.chain(POWERS).chain(["variance"]).chain(Family::ALL.map(Family::name)).collect()
}

/// Collects the inputs and standardisations of the expressions that it compiles.
pub struct Compiler<'a> {
    pub source: &'a dyn Source,
    /// The text that the expressions came from.
    pub text: &'a str,
    pub inputs: Vec<Input>,
    pub standardisations: Vec<Standardisation>,
    /// The type of each column that was asked about, even if it was then subtracted from the model.
    pub consulted: RefCell<BTreeMap<String, Field>>,
    /// An expression that compiles to the first input, for a function of it alone.
    pub argument: Option<String>,
    /// Whether a row that lacks one of the columns is left out.
    pub required: bool,
    /// Whether the rows have been read already, with these inputs.
    pub has_read: bool,
    pub rules: Rules,
    /// The inputs that have been read since they were last taken.
    touched: Vec<usize>,
}

impl<'a> Compiler<'a> {
    pub fn new(source: &'a dyn Source, text: &'a str, rules: Rules) -> Self {
        Self {
            source,
            text,
            inputs: Vec::new(),
            standardisations: Vec::new(),
            consulted: RefCell::default(),
            argument: None,
            required: true,
            has_read: false,
            rules,
            touched: Vec::new(),
        }
    }

    pub fn error(&self, expr: &Expr, message: impl Into<String>) -> Error {
        Error::new(message).pointing_at(self.text, &expr.span)
    }

    /// Replaces each name by that of the column that it means.
    pub fn resolve(&self, expr: &mut Expr) -> Result<()> {
        reject_foreign_calls(self.text, expr)?;
        self.resolve_names(expr)
    }

    fn resolve_names(&self, expr: &mut Expr) -> Result<()> {
        let names = self.source.names();
        if let Syntax::Name(name) = &mut expr.kind {
            match find_column(names, name) {
                Ok(column) => name.clone_from(&names[column]),
                Err(_) if name == "pi" => expr.kind = Syntax::Pi,
                Err(error) => return Err(error.pointing_at(self.text, &expr.span)),
            }
        }
        if let Syntax::Call(_, arguments) = &mut expr.kind {
            // R's short forms of TRUE and FALSE, and an unquoted level, are not columns.
            return arguments
                .iter_mut()
                .filter(|a| !matches!(a.name.as_deref(), Some("ref" | "raw" | "link")))
                .try_for_each(|a| self.resolve_names(&mut a.value));
        }
        expr.children_mut().into_iter().try_for_each(|child| self.resolve_names(child))
    }

    /// The type of the column called `name`, which may differ from it in case, and the column's own name.
    pub fn field(&self, name: &str) -> Result<(String, Field)> {
        if let Some(field) = self.consulted.borrow().get(name) {
            return Ok((name.to_owned(), field.clone()));
        }
        let column = find_column(self.source.names(), name)?;
        let (name, mut field) = (self.source.names()[column].clone(), self.source.field(column)?);
        let tidying = self.rules.tidying_of(field.kind);
        field.order.iter_mut().for_each(|level| *level = tidying.apply(level).into_owned());
        self.consulted.borrow_mut().insert(name.clone(), field.clone());
        Ok((name, field))
    }

    /// The index of the input called `name`, which is added if it is new.
    pub fn input(&mut self, name: &str, want: Want) -> Result<usize> {
        self.tidied_input(name, want, self.rules.tidying_of(self.field(name)?.1.kind))
    }

    fn tidied_input(&mut self, name: &str, want: Want, tidying: Tidying) -> Result<usize> {
        /// The ways of reading that one input can serve together, each of which stands in for those before it.
        const SHARED: [Want; 4] = [Want::Text, Want::Levels, Want::Spellings, Want::Numbers];
        let ((name, field), rank) = (self.field(name)?, |want| SHARED.iter().position(|&own| own == want));
        // A condition reads labels apart from numbers, since it may be there to leave out the cells that are none.
        let serves = |input: &Input| match [input.want, want] {
            _ if input.name != name || input.tidying != tidying => false,
            [own, _] if own == want => true,
            [own, _] if rank(own).is_none() || rank(want).is_none() => false,
            [Want::Numbers, _] => self.required,
            [_, Want::Numbers] => input.required,
            _ => true,
        };
        let index = self.inputs.iter().position(serves).unwrap_or(self.inputs.len());
        if index == self.inputs.len() {
            self.inputs.push(Input { name, field: field.into(), want, tidying, required: false, is_discrete: false });
        }
        let input = &mut self.inputs[index];
        // A condition does not excuse the model's own factor from holding one kind of cell.
        if rank(want) > rank(input.want) && (self.required || !input.required || want == Want::Numbers) {
            input.want = want;
        }
        input.required |= self.required;
        input.is_discrete |= self.required && !want.is_numeric();
        self.touched.extend((!self.touched.contains(&index)).then_some(index));
        Ok(index)
    }

    /// The input that holds a column's levels. Unless they are `declared` to be levels, they must be of one kind.
    pub fn levels(&mut self, name: &str, declared: bool) -> Result<usize> {
        let read =
            |want: Want| self.inputs.iter().position(|input| self.has_read && input.name == name && input.want == want);
        if let Some(input) = read(Want::Levels).or(read(Want::Numbers)).filter(|_| declared) {
            self.inputs[input].is_discrete |= self.required;
            return Ok(input);
        }
        let field = self.field(name)?.1;
        let is_spelled = self.rules != Rules::First && (field.kind == Kind::Text || field.storage == Storage::Codes);
        self.input(
            name,
            match declared {
                false => Want::Text,
                true if is_spelled => Want::Spellings,
                true => Want::Levels,
            },
        )
    }

    /// The number that `expr` gives, where the model compares it or makes levels of it.
    pub fn discrete_number(&mut self, expr: &Expr) -> Result<Node> {
        let node = self.number(expr)?;
        node.inputs().into_iter().for_each(|input| self.inputs[input].is_discrete |= self.required);
        Ok(node)
    }

    /// The input for a call to `lower`.
    pub fn lowered(&mut self, call: &Expr) -> Result<usize> {
        let of = self.arguments(call, call.call_to(&["lower"]).unwrap_or_default(), ["x"])?.0;
        let Syntax::Name(name) = &of.bare().kind else { return Err(self.error(of, "lower() takes a column")) };
        self.tidied_input(name, Want::Spellings, Tidying::Case)
    }

    /// A column of dates or a quoted date, as days since 1970-01-01.
    pub fn days(&mut self, expr: &Expr, want: Want) -> Result<Node> {
        let name = match &expr.bare().kind {
            Syntax::Name(name) => name,
            _ => return self.date(expr).map(|date| Node::Constant(want.of_moment(date))),
        };
        match self.field(name)?.1 {
            Field { storage: Storage::Elapsed { .. }, .. } | Field { kind: Kind::Date | Kind::Text, .. } => {
                Ok(Node::Column(self.input(name, want)?))
            }
            _ => Err(self
                .error(expr, format!("column {} holds no dates", words::quoted(name)))
                .with_hint("`unbend columns DATA` shows what was read; dates are written as 2024-03-01")),
        }
    }

    pub fn date(&self, expr: &Expr) -> Result<Moment> {
        let (date, hint) =
            (if let Syntax::Text(text) = &expr.bare().kind { text } else { "" }, "write it in quotes: \"2024-03-01\"");
        Moment::read_period(date, None).map_err(|cause| {
            self.error(
                expr,
                if cause == crate::data::NoDate::Ambiguous {
                    "the day and the month could be either way round"
                } else {
                    "a date is needed here"
                },
            )
            .with_hint(hint)
        })
    }

    /// The inputs that have been read since this was last called.
    pub fn take_inputs(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.touched)
    }

    /// What `expr` holds, if it is a column.
    pub fn column_kind(&self, expr: &Expr) -> Result<Option<Kind>> {
        let Syntax::Name(name) = &expr.bare().kind else { return Ok(None) };
        Ok(Some(self.field(name)?.1.kind))
    }

    /// Whether `expr` is true or false rather than a quantity.
    pub fn is_logical(&self, expr: &Expr) -> Result<bool> {
        Ok(match &expr.bare().kind {
            Syntax::Binary(operator, ..) => {
                !matches!(operator, Operator::Times | Operator::Over | Operator::Power | Operator::Colon)
            }
            Syntax::Not(_) | Syntax::Boolean(_) => true,
            Syntax::Call(name, arguments) if name == "I" => self.is_logical(&arguments[0].value)?,
            _ => self.column_kind(expr)? == Some(Kind::Boolean),
        })
    }

    pub fn number(&mut self, expr: &Expr) -> Result<Node> {
        if self.argument.as_ref().is_some_and(|argument| *argument == expr.to_string()) {
            return Ok(Node::Column(0));
        }
        let node = match &expr.kind {
            Syntax::Number(value) => Node::Constant(*value),
            Syntax::Pi => Node::Constant(std::f64::consts::PI),
            Syntax::Boolean(value) => Node::Constant(f64::from(*value)),
            Syntax::Text(text) => match text.trim().parse() {
                Ok(value) => Node::Constant(value),
                Err(_) => return Err(self.error(expr, "this is text where a number is needed")),
            },
            Syntax::Dot => return Err(self.error(expr, ". stands for the other columns only as a term")),
            Syntax::Name(name) => match self.column_kind(expr)? {
                Some(Kind::Text) => {
                    let message = format!("column {} holds text where numbers are needed", words::quoted(name));
                    return Err(self
                        .error(expr, message)
                        .with_hint("`unbend columns DATA` shows what was read; --na and --decimal change it"));
                }
                Some(Kind::Date) => {
                    let message = format!("column {} holds dates where numbers are needed", words::quoted(name));
                    return Err(self
                        .error(expr, message)
                        .with_hint(format!("write days({expr}), year({expr}) or month({expr})")));
                }
                Some(Kind::Boolean) => {
                    Node::TextTest(self.input(name, Want::Text)?, Operator::Equal, vec!["TRUE".into()])
                }
                _ => Node::Column(self.input(name, Want::Numbers)?),
            },
            Syntax::Group(inner) => self.number(inner)?,
            Syntax::Negate(inner) => Node::Sum(vec![(true, self.number(inner)?)]),
            Syntax::Not(inner) => Node::Not(Box::new(self.number(inner)?)),
            Syntax::Sum(parts) => {
                Node::Sum(parts.iter().map(|(minus, part)| Ok((*minus, self.number(part)?))).collect::<Result<_>>()?)
            }
            Syntax::Binary(operator, left, right) => self.binary(expr, *operator, left, right)?,
            Syntax::Call(name, arguments) => self.call(expr, name, arguments)?,
        };
        let children = node.children();
        if children.is_empty() || children.iter().any(|child| child.constant().is_none()) {
            return Ok(node);
        }
        match node.at(&[0.0], &Constants::default())[0] {
            value if value.is_finite() => Ok(Node::Constant(value)),
            _ => Err(self.error(expr, "this is not a finite number")),
        }
    }

    pub fn constant(&mut self, expr: &Expr) -> Result<f64> {
        let value = if expr.names().is_empty() { self.number(expr)?.constant() } else { None };
        value.filter(|value| value.is_finite()).ok_or_else(|| self.error(expr, "a number is needed here"))
    }

    fn binary(&mut self, whole: &Expr, operator: Operator, left: &Expr, right: &Expr) -> Result<Node> {
        match operator {
            Operator::Colon => {
                Err(self.error(whole, ": crosses terms and does no arithmetic").with_hint("multiply with *"))
            }
            Operator::Times | Operator::Over | Operator::Power | Operator::And | Operator::Or => {
                Ok(Node::binary(operator, self.number(left)?, self.number(right)?))
            }
            _ => self.comparison(operator, left, right),
        }
    }

    /// A level, as written in quotes or as a number.
    pub fn label(&mut self, expr: &Expr) -> Result<String> {
        match &expr.bare().kind {
            Syntax::Text(text) => Ok(text.clone()),
            Syntax::Boolean(_) => Ok(expr.bare().to_string()),
            _ => self
                .constant(expr)
                .map(|value| value.to_string())
                .map_err(|_| self.error(expr, "quoted text is needed here")),
        }
    }

    /// The values of `names`. As in R, those that are not given by name take the places that are left. The first is
    /// required.
    pub fn arguments<'e, const N: usize>(
        &self,
        call: &Expr,
        given: &'e [Argument],
        names: [&str; N],
    ) -> Result<(&'e Expr, [Option<&'e Expr>; N])> {
        let mut values = [None; N];
        let (named, unnamed): (Vec<_>, Vec<_>) = given.iter().partition(|argument| argument.name.is_some());
        for Argument { name, value } in named.into_iter().chain(unnamed) {
            let place = match name {
                Some(name) => names.iter().position(|known| known == name),
                None => values.iter().position(Option::is_none),
            };
            match place.and_then(|place| values.get_mut(place)) {
                Some(slot @ None) => *slot = Some(value),
                _ => {
                    return Err(self
                        .error(value, "unexpected argument")
                        .with_hint(format!("the function takes {}", words::list(names))));
                }
            }
        }
        Ok((values[0].ok_or_else(|| self.error(call, "the function needs a column"))?, values))
    }

    /// The family, the argument and the fixed power, if `expr` is a call to `boxcox` or `yeojohnson`.
    pub fn power_call<'e>(&mut self, expr: &'e Expr) -> Result<Option<(PowerFamily, &'e Expr, Option<f64>)>> {
        let Some(arguments) = expr.call_to(&POWERS) else { return Ok(None) };
        let family = if expr.call_to(&["boxcox"]).is_some() { PowerFamily::BoxCox } else { PowerFamily::YeoJohnson };
        let (of, [_, lambda]) = self.arguments(expr, arguments, ["x", "lambda"])?;
        Ok(Some((family, of, lambda.map(|lambda| self.constant(lambda)).transpose()?)))
    }

    /// Asks for something to be learned about `of`, and returns the standardisation's index.
    pub fn standardisation(&mut self, call: &Expr, method: Method, of: &Node) -> Result<usize> {
        if of.constant().is_some() {
            return Err(self.error(call, "the function needs a column"));
        }
        let standardisation =
            Standardisation { label: call.clone(), method, of: of.clone(), of_response: self.argument.is_some() };
        let same = |other: &Standardisation| {
            (other.method, &other.of, other.of_response) == (method, of, standardisation.of_response)
        };
        Ok(self.standardisations.iter().position(same).unwrap_or_else(|| {
            self.standardisations.push(standardisation);
            self.standardisations.len() - 1
        }))
    }

    fn call(&mut self, call: &Expr, name: &str, arguments: &[Argument]) -> Result<Node> {
        if let Some((family, of, lambda)) = self.power_call(call)? {
            let unknown = || {
                self.error(call, "a power is estimated only for a whole response or predictor")
                    .with_hint("give the power: boxcox(x, 0.5)")
            };
            let power = Power { family, fixed: lambda.ok_or_else(unknown)?, estimated: None, centre: None };
            return Ok(Node::Power(power, Box::new(self.number(of)?)));
        }
        if let ("log", [_, _]) = (name, arguments) {
            let (of, [_, base]) = self.arguments(call, arguments, ["x", "base"])?;
            let base = base.map_or(Ok(std::f64::consts::E), |base| self.constant(base))?;
            return Ok(Node::binary(
                Operator::Over,
                Node::Function(Function::Log, Box::new(self.number(of)?)),
                Node::Constant(base.ln()),
            ));
        }
        let function = FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, function)| *function);

        if name == "variance" {
            return Err(self.error(call, "variance() can only be added to the terms right of ~"));
        }
        if Family::named(name).is_some() {
            return Err(self.error(call, format!("{name}() can only be the whole response, left of ~")));
        }
        if WHOLE_TERMS.contains(&name) {
            return Err(
                self.error(call, format!("{name}() can only be a term right of ~, or part of an interaction there"))
            );
        }
        if function.is_none() && !OTHERS.contains(&name) {
            let known = function_names();
            let hint = words::nearest(name, known.iter().copied())
                .map_or(format!("the functions are {}", known.join(", ")), |near| format!("did you mean {near}()?"));
            return Err(self.error(call, format!("there is no function {}", words::quoted(name))).with_hint(hint));
        }
        let of = self.arguments(call, arguments, ["x"])?.0;
        let of = if matches!(name, "days" | "year" | "month") { self.days(of, Want::Days)? } else { self.number(of)? };
        Ok(match (function, name) {
            (_, "year") => Node::Year(Box::new(of)),
            (_, "month") => Node::Month(Box::new(of)),
            (Some(function), _) => Node::Function(function, Box::new(of)),
            (_, "I" | "days") => of,
            _ => Node::Standardised(
                self.standardisation(call, if name == "scale" { Method::Spread } else { Method::Centre }, &of)?,
                Box::new(of),
            ),
        })
    }
}
