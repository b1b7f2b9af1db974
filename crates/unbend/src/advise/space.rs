//! The models that are searched, and the formula of each.

use super::criticals::Criticals;
use super::forms::{Form, Observed, predictor_forms, response_forms};
use crate::data::Block;
use crate::design::{Design, Node, PowerFamily};
use crate::fit::Regression;
use crate::formula::{Expr, Formula, Operator, Syntax};
use crate::inference::mean_squares;
use crate::words;

/// The most predictors whose forms are searched, and the most whose interactions are.
const BENT: usize = 30;
const CROSSED: usize = 20;
/// The most columns of the user's model that the search carries.
const WIDTH: usize = 150;
/// A factor with more levels enters no new interaction.
const CROSSED_LEVELS: usize = 12;

/// A model: an index into each list of forms, and the added interactions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Choice {
    pub response: usize,
    pub right: RightSide,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RightSide {
    /// By variable.
    pub forms: Vec<u8>,
    /// In increasing order.
    pub pairs: Vec<(usize, usize)>,
}

impl RightSide {
    pub fn with_form(&self, variable: usize, form: usize) -> Self {
        let mut changed = self.clone();
        changed.forms[variable] = form as u8;
        changed
    }

    pub fn toggled(&self, pair: (usize, usize)) -> Self {
        let mut changed = self.clone();
        match changed.pairs.binary_search(&pair) {
            Ok(place) => _ = changed.pairs.remove(place),
            Err(place) => changed.pairs.insert(place, pair),
        }
        changed
    }
}

pub struct Space<'a> {
    /// The user's model.
    pub base: &'a Regression,
    pub responses: Vec<Form>,
    /// What is known of the response in its original units.
    pub original: Observed,
    /// By variable.
    pub forms: Vec<Vec<Form>>,
    pub pairs: Vec<(usize, usize)>,
    /// The user's terms that the search carries.
    pub terms: Vec<usize>,
    /// A factor with many levels, whose means are taken out of every column instead.
    pub absorbed: Option<usize>,
    /// How the search was narrowed.
    pub notes: Vec<String>,
    pub criticals: Criticals,
}

impl<'a> Space<'a> {
    pub fn new(base: &'a Regression, sample: &Block<'_>) -> Self {
        let Regression { design, layout, totals, .. } = base;
        let original =
            Observed::new(totals.original, &design.response.original.evaluate::<f64>(sample, &design.constants));
        let mut notes = Vec::new();
        let strengths = mean_squares(base);
        let mut ranked: Vec<_> = (0..design.terms.len()).collect();
        ranked.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
        let alone = |term: usize| if let [part] = design.terms[term].parts[..] { Some(part.variable) } else { None };

        let large = |term: &usize| alone(*term).is_some_and(|variable| layout.levels[variable].len() > CROSSED_LEVELS);
        let absorbed = ranked.iter().copied().filter(large).max_by_key(|&term| layout.terms[term].len());
        let mut room = WIDTH.min(sample.len() / 2).max(if layout.width <= WIDTH { WIDTH } else { 0 });
        let fits = |term: &usize| room.checked_sub(layout.terms[*term].len()).map(|left| room = left).is_some();
        ranked.retain(|&term| Some(term) != absorbed);
        let (ranked, left_out): (Vec<_>, Vec<_>) = ranked.into_iter().partition(fits);
        if !left_out.is_empty() {
            let labels = words::list(left_out.iter().map(|&term| &design.terms[term].label));
            notes.push(format!(
                "The search carries at most {WIDTH} columns, so it set aside the weakest or widest terms ({labels}). \
                 They stay in the model."
            ));
        }

        let mains: Vec<_> = ranked.iter().filter_map(|&term| alone(term)).collect();
        let mut forms: Vec<_> =
            design.variables.iter().map(|variable| vec![Form::as_written(&variable.label)]).collect();
        let free: Vec<_> =
            mains.iter().filter_map(|&variable| Some((variable, free_input(design, variable)?))).collect();
        for &(variable, input) in free.iter().take(BENT) {
            forms[variable] = predictor_forms(
                &design.variables[variable].label,
                &Observed::new(totals.inputs[input], sample.columns[input].numbers()),
            );
        }
        let can_cross = |variable: &usize| {
            layout.levels[*variable].len() <= CROSSED_LEVELS
                && design.variables[*variable].columns().len() <= 2
                && !is_higher_power(design, *variable)
        };
        let crossed: Vec<_> = mains.iter().copied().filter(can_cross).collect();
        if free.len() > BENT || crossed.len() > CROSSED {
            notes.push(format!(
                "With so many predictors, forms were searched for the {BENT} with the largest F statistics, and \
                 interactions among the first {CROSSED}."
            ));
        }
        let crossed = &crossed[..crossed.len().min(CROSSED)];
        let is_new = |&(a, b): &(usize, usize)| {
            let disjoint = design.variables[a].inputs.iter().all(|input| !design.variables[b].inputs.contains(input));
            a < b && disjoint && !design.terms.iter().any(|term| term.has(a) && term.has(b))
        };
        let mut pairs: Vec<_> =
            crossed.iter().flat_map(|&a| crossed.iter().map(move |&b| (a, b))).filter(is_new).collect();
        pairs.sort_unstable();
        Self {
            responses: responses(base, &original),
            absorbed: absorbed.and_then(alone),
            terms: ranked,
            criticals: Criticals::default(),
            base,
            original,
            forms,
            pairs,
            notes,
        }
    }

    pub fn plain(&self) -> Choice {
        Choice { response: 0, right: RightSide { forms: vec![0; self.forms.len()], pairs: Vec::new() } }
    }

    pub fn form(&self, right: &RightSide, variable: usize) -> &Form {
        &self.forms[variable][usize::from(right.forms[variable])]
    }

    /// The variables that have more than one form.
    pub fn bendable(&self) -> impl Iterator<Item = usize> {
        (0..self.forms.len()).filter(|&variable| self.forms[variable].len() > 1)
    }

    /// An added interaction. That of a polynomial is of its linear part.
    pub fn pair_label(&self, right: &RightSide, (a, b): (usize, usize)) -> Expr {
        let linear = |variable: usize| {
            if self.form(right, variable).degree > 1 { &self.forms[variable][0] } else { self.form(right, variable) }
        };
        Expr::binary(Operator::Colon, in_a_product(linear(a)), in_a_product(linear(b)))
    }

    pub fn formula(&self, choice: &Choice) -> Formula {
        let (design, right) = (&self.base.design, &choice.right);
        let label = |variable: usize| {
            let (form, x) = (self.form(right, variable), &design.variables[variable].label);
            let in_interaction = design.terms.iter().any(|term| term.parts.len() > 1 && term.has(variable));
            let is_paired = right.pairs.iter().any(|pair| pair.0 == variable || pair.1 == variable);
            if form.degree > 1 && is_paired {
                let powers = Expr::sum((1..=form.degree).map(|degree| x.clone().simply_raised(degree as f64)));
                return if in_interaction { powers.enclosed() } else { powers };
            }
            if in_interaction || is_paired { in_a_product(form) } else { form.label.clone() }
        };
        let terms = if right.forms.iter().all(|&form| form == 0) {
            design.formula.right.clone()
        } else {
            design.right_side_with(label)
        };
        Formula::new(self.responses[choice.response].label.clone(), terms)
            .plus(right.pairs.iter().map(|&pair| self.pair_label(right, pair)))
    }

    /// The right side of `choice`, under the original response with an estimated power.
    pub fn with_estimated_power(&self, choice: &Choice) -> Formula {
        self.base
            .design
            .with_power(PowerFamily::for_values_from(self.original.range.low))
            .with_right(self.formula(choice).right)
    }
}

/// A reciprocal reads badly beside a colon without its `I()`.
fn in_a_product(form: &Form) -> Expr {
    if matches!(form.label.kind, Syntax::Binary(Operator::Over, ..)) {
        Expr::call("I", [form.label.clone()])
    } else {
        form.label.clone()
    }
}

/// The input of a variable that is a bare column, and that the user gave no other form.
fn free_input(design: &Design, variable: usize) -> Option<usize> {
    let [(label, Node::Column(input))] = design.variables[variable].columns() else { return None };
    let readers = design.variables.iter().chain(&design.offsets).filter(|other| other.inputs.contains(input)).count();
    (readers == 1 && *label == design.input_names[*input] && *label == design.variables[variable].label)
        .then_some(*input)
}

/// Whether the variable is x² or the like beside x, whose interactions would lack their lower terms.
fn is_higher_power(design: &Design, variable: usize) -> bool {
    design.variables[variable].columns().first().is_some_and(|(_, node)| crate::design::degree_of(node).1 >= 2.0)
}

fn responses(base: &Regression, original: &Observed) -> Vec<Form> {
    let (design, response) = (&base.design, &base.design.response);
    let mut written = Form::as_written(&response.label);
    written.is_log = response.fixed.logged().is_some();
    match response.family {
        // The user's estimated power is kept, and stands for each power on a grid at no charge.
        Some(family) if response.estimates_lambda() && design.offsets.is_empty() => {
            let power = |fixed| crate::design::Power { family, fixed, estimated: None, centre: None };
            let at = |fixed| Form {
                node: Some(Node::Power(power(fixed), Box::new(response.fixed.clone()))),
                ..written.clone()
            };
            std::iter::once(written.clone()).chain((-8..=8).map(|step| at(f64::from(step) / 4.0))).collect()
        }
        // An offset, or the lack of an intercept, states the response's scale as surely as a function does.
        None if matches!(response.original, Node::Column(_))
            && response.label == response.original_label
            && design.offsets.is_empty()
            && base.spans_constant =>
        {
            response_forms(&response.label, original)
        }
        _ => vec![written],
    }
}
