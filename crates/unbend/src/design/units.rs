//! Which part of a response is the quantity in its original units.

use super::Rules;
use crate::formula::{Expr, Operator, Syntax};

/// The quantity whose units answers are given in. For several columns that is the smallest part of `response` that
/// holds them all, with any change of units around it.
pub fn quantity(response: &Expr, rules: Rules) -> &Expr {
    let mut path = vec![response];
    while let [only] = varying(path[path.len() - 1])[..] {
        path.push(only);
    }
    let smallest = path[path.len() - 1];
    if rules == Rules::First || response.names().len() < 2 {
        return smallest;
    }
    let linear = path.iter().rev().skip(1).take_while(|expr| is_linear(expr)).count();
    let (outer, around) = path.split_at(path.len() - 1 - linear);
    // A function of proportions is given one by its scaling, and a shift inside a function only serves that function.
    if outer.iter().any(|expr| expr.call_to(&["logit", "asin", "probit", "cloglog"]).is_some()) {
        return smallest;
    }
    let is_unit = |expr: &&&Expr| match expr.kind {
        Syntax::Binary(..) => true,
        Syntax::Sum(_) | Syntax::Negate(_) => outer.is_empty(),
        _ => false,
    };
    around.iter().find(is_unit).map_or(smallest, |expr| expr)
}

/// The parts of `expr` that name a column.
fn varying(expr: &Expr) -> Vec<&Expr> {
    expr.children().into_iter().filter(|child| !child.names().is_empty()).collect()
}

/// Whether `expr` is a straight line in its one part that names columns.
fn is_linear(expr: &Expr) -> bool {
    match &expr.kind {
        Syntax::Group(_) | Syntax::Negate(_) | Syntax::Sum(_) | Syntax::Binary(Operator::Times, ..) => true,
        Syntax::Binary(Operator::Over, _, divisor) => divisor.names().is_empty(),
        _ => expr.call_to(&["I"]).is_some(),
    }
}
