//! The models that are searched, and the formula of each.

use super::forms::{Basis, Form, Observed, curves, predictor_forms, response_forms};
use crate::data::Block;
use crate::design::{Design, Node};
use crate::fit::Regression;
use crate::formula::{Expr, Formula, Operator, Syntax};
use crate::inference::mean_squares;
use crate::numeric::Ordered;
use crate::numeric::kernels::extent;
use crate::words;

/// The most predictors whose forms are searched, and the most whose interactions are.
const BENT: usize = 30;
const CROSSED: usize = 20;
/// The most columns of the user's model that the search carries.
const WIDTH: usize = 150;
/// The most interactions that are added, and the most columns that they and the curves add, beside those for the levels
/// of a factor.
const PAIRS: usize = 6;
const ADDED: usize = 18;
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
    /// The inputs that vary smoothly enough for a new row to lie a little beyond the others.
    pub continuous: Vec<usize>,
}

impl<'a> Space<'a> {
    pub fn new(base: &'a Regression, sample: &Block<'_>) -> Self {
        let Regression { design, layout, totals, .. } = base;
        let original =
            Observed::new(totals.original, &design.response.original.evaluate::<f64>(sample, &design.constants));
        let mut notes = Vec::new();
        let strengths = mean_squares(base);
        let mut ranked: Vec<_> = (0..design.terms.len()).collect();
        ranked.order_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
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
        let free: Vec<_> = mains.iter().copied().filter(|&variable| is_free(design, variable)).collect();
        for &variable in free.iter().take(BENT) {
            let (label, node) = &design.variables[variable].columns()[0];
            let values = node.evaluate::<f64>(sample, &design.constants);
            match node {
                Node::Column(input) if *label == design.input_names[*input] => {
                    forms[variable] = predictor_forms(label, &Observed::new(totals.inputs[*input], &values))
                }
                // A curve in the user's own form holds that form.
                _ => forms[variable].extend(curves(&Form::as_written(label), &Observed::new(extent(&values), &values))),
            }
        }
        let is_continuous = |&input: &usize| {
            let in_a_factor = design.all_variables().any(|own| own.factor().is_some() && own.inputs.contains(&input));
            !in_a_factor && Observed::new(totals.inputs[input], sample.columns[input].numbers()).distinct.len() > 12
        };
        let mut continuous: Vec<_> = ranked
            .iter()
            .flat_map(|&term| design.terms[term].variables())
            .flat_map(|variable| design.variables[variable].inputs.clone())
            .collect();
        continuous.sort_unstable();
        continuous.dedup();
        continuous.retain(is_continuous);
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
            continuous,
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

    /// The forms that a pair brings to its interaction. A curve brings its line, but a spline is bent anew in each
    /// level of a factor.
    pub fn crossed(&self, right: &RightSide, (a, b): (usize, usize)) -> [(usize, usize); 2] {
        let has_levels = |variable: usize| {
            matches!(self.form(right, variable).basis, Basis::Levels(_))
                || self.base.design.variables[variable].factor().is_some()
        };
        [(a, b), (b, a)].map(|(variable, other)| match self.form(right, variable) {
            Form { basis: Basis::Quadratic, line, .. } => (variable, *line),
            Form { basis: Basis::Spline(_), line, .. } if !has_levels(other) => (variable, *line),
            _ => (variable, usize::from(right.forms[variable])),
        })
    }

    pub fn pair_label(&self, right: &RightSide, pair: (usize, usize)) -> Expr {
        let [a, b] = self.crossed(right, pair).map(|(variable, form)| in_a_product(&self.forms[variable][form].label));
        Expr::binary(Operator::Colon, a, b)
    }

    /// How many columns that interaction has.
    pub fn pair_width(&self, right: &RightSide, pair: (usize, usize)) -> usize {
        let width = |(variable, form): (usize, usize)| {
            let own = self.forms[variable][form].columns().max(self.base.design.variables[variable].columns().len());
            own.max(self.base.layout.levels[variable].len().saturating_sub(1))
        };
        self.crossed(right, pair).map(width).into_iter().product()
    }

    /// Whether it has no interaction, and no curve that could turn back.
    pub fn is_tame(&self, right: &RightSide) -> bool {
        right.pairs.is_empty() && self.bendable().all(|variable| self.form(right, variable).basis == Basis::Line)
    }

    /// Whether a person could still read it.
    pub fn is_readable(&self, right: &RightSide) -> bool {
        let is_wiggly =
            |(variable, form): (usize, usize)| matches!(self.forms[variable][form].basis, Basis::Spline(5..));
        let (plain, mut added) = (
            self.plain().right,
            self.bendable().map(|variable| self.form(right, variable).columns() - 1).sum::<usize>(),
        );
        for &pair in &right.pairs {
            added += 1 + self.pair_width(right, pair) - self.pair_width(&plain, pair);
            if self.crossed(right, pair).into_iter().any(is_wiggly) {
                return false;
            }
        }
        right.pairs.len() <= PAIRS && added <= ADDED.max(2 * self.bendable().count())
    }

    pub fn formula(&self, response: &Expr, right: &RightSide) -> Formula {
        let design = &self.base.design;
        let label = |variable: usize| {
            let form = self.form(right, variable);
            let in_interaction = design.terms.iter().any(|term| term.parts.len() > 1 && term.has(variable));
            let is_paired = right.pairs.iter().any(|pair| pair.0 == variable || pair.1 == variable);
            if form.basis == Basis::Quadratic && is_paired {
                let linear = &self.forms[variable][form.line].label;
                let powers = Expr::sum([in_a_product(linear), linear.clone().raised(2.0)]);
                return if in_interaction { powers.enclosed() } else { powers };
            }
            if in_interaction || is_paired { in_a_product(&form.label) } else { form.label.clone() }
        };
        let terms = if right.forms.iter().all(|&form| form == 0) {
            design.formula.right.clone()
        } else {
            design.right_side_with(label)
        };
        Formula::new(response.clone(), terms).plus(right.pairs.iter().map(|&pair| self.pair_label(right, pair)))
    }

    /// `right`, under the original response with an estimated power.
    pub fn with_estimated_power(&self, right: &RightSide) -> Formula {
        self.formula(&self.base.powered_formula().response, right)
    }
}

/// A reciprocal reads badly beside a colon without its `I()`.
fn in_a_product(label: &Expr) -> Expr {
    if matches!(label.kind, Syntax::Binary(Operator::Over, ..)) {
        Expr::call("I", [label.clone()])
    } else {
        label.clone()
    }
}

/// Whether a variable is one column of numbers with nothing to estimate, made of one input that no other variable
/// reads.
fn is_free(design: &Design, variable: usize) -> bool {
    let own = &design.variables[variable];
    let ([(label, _)], [input]) = (own.columns(), &own.inputs[..]) else { return false };
    let readers = design.variables.iter().chain(&design.offsets).filter(|other| other.inputs.contains(input)).count();
    readers == 1 && *label == own.label && own.power().is_none()
}

/// Whether the variable is x² or the like beside x, whose interactions would lack their lower terms.
fn is_higher_power(design: &Design, variable: usize) -> bool {
    design.variables[variable].columns().first().is_some_and(|(_, node)| crate::design::degree_of(node).1 >= 2.0)
}

fn responses(base: &Regression, original: &Observed) -> Vec<Form> {
    let (design, response) = (&base.design, &base.design.response);
    let mut written = Form::as_written(&response.label);
    written.is_log = response.fixed.logged().is_some();
    if response.glm.is_some() {
        return vec![written];
    }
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
