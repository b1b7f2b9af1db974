//! The spellings of R, patsy, lme4 and fixest, each refused with ours.

use super::{Argument, Expr, Operator, Syntax, written};
use crate::{Error, Result};

/// Fails at the first call in `expr`, a part of `text`, that is spelled as another program spells it.
pub fn reject_foreign_calls(text: &str, expr: &Expr) -> Result<()> {
    if let Syntax::Call(name, arguments) = &expr.kind
        && let Some(ours) = our_spelling(name, arguments)
    {
        let error = Error::new("this is another program's spelling").pointing_at(text, &expr.span);
        return Err(error.with_hint(format!("write {ours}")));
    }
    expr.children().into_iter().try_for_each(|child| reject_foreign_calls(text, child))
}

fn our_spelling(name: &str, arguments: &[Argument]) -> Option<String> {
    let (first, second) = (&arguments[0].value, arguments.get(1).map(|argument| &argument.value));
    let with_baseline = |level: &Expr| format!("factor({first}, ref = {level})");
    let unqualified = ["np.", "numpy.", "math."].into_iter().find_map(|module| name.strip_prefix(module));
    Some(match (unqualified.unwrap_or(name), second) {
        ("Q", _) => match &first.kind {
            Syntax::Text(column) => written(column),
            _ => "the column's name in back quotes".into(),
        },
        ("relevel", Some(level)) => match first.call_to(&["factor", "as.factor"]) {
            Some(inner) => format!("factor({}, ref = {level})", inner[0].value),
            None => with_baseline(level),
        },
        ("C", Some(coding)) => match coding.call_to(&["Treatment", "contr.treatment"]) {
            Some([level]) if matches!(level.value.kind, Syntax::Text(_)) => with_baseline(&level.value),
            Some(_) => format!("factor({first}, ref = LEVEL), with the baseline's value and not its position"),
            None if ["Treatment", "Sum", "Helmert", "Poly", "Diff"]
                .iter()
                .any(|own| coding.to_string().starts_with(own))
                || coding.to_string().starts_with("contr.") =>
            {
                format!("factor({first}); coefficients compare with a baseline, and type III tests sum to zero")
            }
            None => return None,
        },
        ("cbind", Some(failures)) => match failures.kind {
            Syntax::Sum(ref parts) if parts.len() == 2 && parts[1].0 && parts[1].1 == *first => {
                format!("binomial({first}, {})", parts[0].1)
            }
            _ => format!("binomial({first}, {first} + {failures}), with the successes and then all the trials"),
        },
        ("Gamma" | "Poisson" | "Binomial", _) => format!("{}({first})", name.to_lowercase()),
        ("quasipoisson" | "quasibinomial", _) => {
            format!("{}({first}), whose answers allow for overdispersion", &name["quasi".len()..])
        }
        ("nbinom" | "negative.binomial", _) => format!("negbin({first})"),
        ("i", _) => format!("factor({first})"),
        ("standardize", _) => format!("scale({first})"),
        ("as.numeric", _) => first.to_string(),
        ("power" | "pow", Some(power)) => format!("{}^{}", first.clone().enclosed(), power.clone().enclosed()),
        ("square", _) => format!("{}^2", first.clone().enclosed()),
        ("arcsin", _) => format!("asin({first})"),
        ("bcPower" | "BoxCox", _) => format!("boxcox({first}), or boxcox({first}, 0.5) for a fixed power"),
        ("yjPower", _) => format!("yeojohnson({first}), or yeojohnson({first}, 0.5) for a fixed power"),
        (function, _) => unqualified.map(|_| format!("{function}({first})"))?,
    })
}

/// The error for `terms | group`, which is fixest's fixed effect or, in parentheses, lme4's random one.
pub fn grouping_bar(text: &str, whole: &Expr) -> Option<Error> {
    let Syntax::Binary(Operator::Or, terms, groups) = &whole.kind else { return None };
    let groups: Vec<_> = match &groups.kind {
        Syntax::Sum(parts) => parts.iter().map(|(_, part)| part).collect(),
        _ => vec![groups],
    };
    let factor = |group: &&Expr| matches!(group.kind, Syntax::Name(_)).then(|| format!("factor({group})"));
    let factors = groups.iter().map(factor).collect::<Option<Vec<_>>>()?.join(" + ");
    let ours = if terms.names().is_empty() { factors } else { format!("{terms} + {factors}") };
    let error =
        Error::new("| does not name groups here, and there are no random effects").pointing_at(text, &whole.span);
    Some(error.with_hint(format!("for an intercept in each group, write {ours}; a condition goes inside I()")))
}

/// The error for a `family` or a `link` that is given as an option, which shows how `formula` would hold them.
pub fn family_in_formula(formula: &str, family: Option<&str>, link: Option<&str>) -> Error {
    let (y, right) = formula.split_once('~').map_or(("y", "x"), |(left, right)| (left.trim(), right.trim()));
    let (spelled, link) =
        (family.unwrap_or("poisson").to_lowercase(), link.map_or(String::new(), |link| format!(", link=\"{link}\"")));
    let known = [
        ("neg", "negbin"),
        ("nb", "negbin"),
        ("poisson", "poisson"),
        ("gamma", "gamma"),
        ("binomial", "binomial"),
        ("logi", "binomial"),
    ];
    let hint = match known.into_iter().find(|(part, _)| spelled.contains(part)) {
        Some((_, family)) if !y.contains('(') => format!("write {family}({y}{link}) ~ {right}"),
        _ => "write poisson(y), negbin(y), gamma(y, link=\"inverse\"), binomial(y) or binomial(successes, trials); a \
              plain response is normal"
            .into(),
    };
    Error::new("the family and the link are written in the formula, around the response").with_hint(hint)
}
