//! Expanding the right side of a formula into terms.

use foldhash::{HashMap, HashSet};

use super::{Expr, Operator, Syntax};
use crate::numeric::Ordered;
use crate::{Error, Result, limits, words};

/// A set of variables, as increasing indexes.
type VariableSet = Vec<usize>;

#[derive(Default)]
pub struct Expansion {
    /// Every variable that was written, in order of first appearance. Some may be in no term.
    pub variables: Vec<Expr>,
    /// The terms, by degree and then as written.
    pub terms: Vec<VariableSet>,
    pub intercept: bool,
    pub offsets: Vec<Expr>,
    /// The call to `variance`, if there is one.
    pub variance: Option<Expr>,
    pub notes: Vec<String>,
}

/// Expands `right`, a part of `text`. `dot` holds the columns that `.` stands for.
pub fn expand(text: &str, right: &Expr, dot: &[&str], is_factor: &dyn Fn(&Expr) -> Result<bool>) -> Result<Expansion> {
    let out = Expansion { intercept: true, ..Default::default() };
    let mut expander = Expander { text, dot, is_factor, indexes: HashMap::default(), out };
    let mut terms = expander.terms(right, Context::Added)?;
    terms.order_by_key(Vec::len);
    Ok(Expansion { terms, ..expander.out })
}

/// Where an expression stands. An intercept or an offset makes sense only in the outer sum.
#[derive(Clone, Copy)]
enum Context<'a> {
    Added,
    Removed,
    Within(&'a Expr),
}

struct Expander<'a> {
    text: &'a str,
    dot: &'a [&'a str],
    is_factor: &'a dyn Fn(&Expr) -> Result<bool>,
    indexes: HashMap<String, usize>,
    out: Expansion,
}

impl Expander<'_> {
    fn terms(&mut self, expr: &Expr, context: Context<'_>) -> Result<Vec<VariableSet>> {
        let terms = match (&expr.kind, context) {
            (Syntax::Group(inner), _) => self.terms(inner, context)?,
            (Syntax::Sum(parts), _) => self.sum(parts.iter().map(|(subtracted, part)| (*subtracted, part)), context)?,
            (Syntax::Negate(inner), _) => self.sum([(true, &**inner)].into_iter(), context)?,
            (Syntax::Dot, _) => {
                let column = |name: &&str| Expr { kind: Syntax::Name((*name).to_owned()), span: expr.span.clone() };
                self.dot.iter().map(|name| self.variable(&column(name))).collect()
            }
            (Syntax::Number(value @ (0.0 | 1.0)), Context::Added | Context::Removed) => {
                self.out.intercept = (*value == 1.0) == matches!(context, Context::Added);
                Vec::new()
            }
            (Syntax::Call(name, _), Context::Added) if name == "offset" => {
                self.out.offsets.push(expr.clone());
                Vec::new()
            }
            (Syntax::Call(name, _), Context::Added) if name == "variance" => {
                if self.out.variance.replace(expr.clone()).is_some() {
                    return Err(self
                        .error(expr, "a model has one variance()")
                        .with_hint("put all its terms in one, as in variance(g + log(x))"));
                }
                Vec::new()
            }
            (Syntax::Name(_) | Syntax::Call(..), _) => vec![self.variable(expr)],
            (Syntax::Binary(operator, left, right), _) => self.binary(expr, *operator, left, right)?,
            (Syntax::Text(name), _) => {
                let hint = format!("put a column's name in back quotes: {}", super::written(name));
                return Err(self.error(expr, "quoted text is not a term").with_hint(hint));
            }
            (_, Context::Within(outer)) => return Err(self.arithmetic(outer)),
            _ => {
                return Err(self
                    .error(expr, "this is not a term")
                    .with_hint("write arithmetic inside I(), as in I(x + 5)"));
            }
        };
        self.within_limit(expr, terms.len()).map(|()| terms)
    }

    fn sum<'e>(
        &mut self,
        parts: impl Iterator<Item = (bool, &'e Expr)>,
        context: Context<'_>,
    ) -> Result<Vec<VariableSet>> {
        let (mut terms, mut seen) = (Vec::<VariableSet>::new(), HashSet::default());
        for (subtracted, part) in parts {
            if !subtracted {
                terms.extend(self.terms(part, context)?.into_iter().filter(|term| seen.insert(term.clone())));
                self.within_limit(part, terms.len())?;
                continue;
            }
            let removed =
                self.terms(part, if matches!(context, Context::Added) { Context::Removed } else { context })?;
            if removed.iter().filter(|term| seen.remove(*term)).count() == 0 && !removed.is_empty() {
                if let Context::Within(outer) = context {
                    return Err(self.arithmetic(outer));
                }
                let note = format!(
                    "\"- {part}\" removes a term that the model does not have. For a difference, write it inside I()."
                );
                self.out.notes.push(note);
            }
            terms.retain(|term| seen.contains(term));
        }
        Ok(terms)
    }

    fn binary(&mut self, whole: &Expr, operator: Operator, left: &Expr, right: &Expr) -> Result<Vec<VariableSet>> {
        let within = Context::Within(whole);
        match operator {
            Operator::Over => self.quotient(whole, left, right),
            Operator::Power => self.power(whole, left, right),
            Operator::Times | Operator::Colon => {
                let (left, right) = (self.terms(left, within)?, self.terms(right, within)?);
                if left == right && left.len() == 1 {
                    return Err(self.arithmetic(whole));
                }
                let crossed = self.cross(whole, &left, &right)?;
                Ok(if operator == Operator::Colon { crossed } else { distinct([left, right, crossed].concat()) })
            }
            _ => Err(super::foreign::grouping_bar(self.text, whole).unwrap_or_else(|| self.arithmetic(whole))),
        }
    }

    /// A reciprocal, or nesting.
    fn quotient(&mut self, whole: &Expr, left: &Expr, right: &Expr) -> Result<Vec<VariableSet>> {
        let over = |top: &Expr, bottom: &Expr| Expr::binary(Operator::Over, top.clone(), bottom.clone());
        let within = Context::Within(whole);
        match (&left.kind, &right.kind) {
            // A reciprocal is one variable, so it binds more tightly than the interactions around it.
            (Syntax::Binary(operator @ (Operator::Times | Operator::Colon), first, top), _)
                if top.names().is_empty() && !has_dot(top) =>
            {
                self.terms(&Expr::binary(*operator, (**first).clone(), over(top, right)), within)
            }
            (_, Syntax::Binary(Operator::Colon, bottom, last)) if left.names().is_empty() && !has_dot(left) => {
                self.terms(&Expr::binary(Operator::Colon, over(left, bottom), (**last).clone()), within)
            }
            _ if left.names().is_empty() && !has_dot(left) => Ok(vec![self.variable(whole)]),
            _ => {
                let outer = self.terms(left, within)?;
                let mut all = outer.concat();
                all.sort_unstable();
                all.dedup();
                let factors = all
                    .iter()
                    .map(|&index| (self.is_factor)(&self.out.variables[index]))
                    .collect::<Result<Vec<_>>>()?;
                if !factors.contains(&true) {
                    return Err(self.arithmetic(whole));
                }
                let inner = self.terms(right, within)?;
                Ok(distinct([outer, self.cross(whole, &[all], &inner)?].concat()))
            }
        }
    }

    /// A power of one numeric variable, or all the interactions of several up to some order.
    fn power(&mut self, whole: &Expr, base: &Expr, exponent: &Expr) -> Result<Vec<VariableSet>> {
        let single = matches!(
            base.bare().kind,
            Syntax::Name(_) | Syntax::Call(..) | Syntax::Binary(Operator::Over | Operator::Power, ..)
        );
        if single && exponent.names().is_empty() && !(self.is_factor)(base)? {
            return Ok(vec![self.variable(whole)]);
        }
        let order = match exponent.bare().kind {
            Syntax::Number(order) if order >= 1.0 && order.fract() == 0.0 => order as usize,
            _ => return Err(self.arithmetic(whole)),
        };
        let base = self.terms(base, Context::Within(whole))?;
        let mut terms = base.clone();
        for _ in 1..order {
            let before = terms.len();
            terms = self.cross(whole, &base, &terms)?;
            if terms.len() == before {
                break;
            }
        }
        Ok(terms)
    }

    fn cross(&self, whole: &Expr, left: &[VariableSet], right: &[VariableSet]) -> Result<Vec<VariableSet>> {
        let (mut terms, mut seen) = (Vec::new(), HashSet::default());
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let mut term = [&a[..], b].concat();
            term.sort_unstable();
            term.dedup();
            if seen.insert(term.clone()) {
                terms.push(term);
                self.within_limit(whole, terms.len())?;
            }
        }
        Ok(terms)
    }

    fn variable(&mut self, expr: &Expr) -> VariableSet {
        let variables = &mut self.out.variables;
        vec![*self.indexes.entry(expr.to_string()).or_insert_with(|| {
            variables.push(expr.clone());
            variables.len() - 1
        })]
    }

    fn within_limit(&self, expr: &Expr, terms: usize) -> Result<()> {
        if terms <= limits::TERMS {
            return Ok(());
        }
        let message = format!("the formula expands past the limit of {} terms", words::count(limits::TERMS as u64));
        Err(self.error(expr, &message).with_hint("name fewer columns, or lower the order of the interactions"))
    }

    fn error(&self, expr: &Expr, message: &str) -> Error {
        Error::new(message).pointing_at(self.text, &expr.span)
    }

    fn arithmetic(&self, expr: &Expr) -> Error {
        self.error(expr, "right of ~, operators combine terms and do no arithmetic")
            .with_hint(format!("for the arithmetic, write I({expr})"))
    }
}

fn has_dot(expr: &Expr) -> bool {
    matches!(expr.kind, Syntax::Dot) || expr.children().into_iter().any(has_dot)
}

fn distinct(mut terms: Vec<VariableSet>) -> Vec<VariableSet> {
    let mut seen = HashSet::default();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}
