//! The columns and responses that the searched models are made of, evaluated on a sample.

use std::rc::Rc;

use super::forms::{Basis, Form};
use super::space::Space;
use crate::Result;
use crate::data::Block;
use crate::design::Spline;
use crate::fit::Regression;
use crate::numeric::elementary::ln;
use crate::numeric::kernels::{add_scaled, all_finite, dot, each, extent, map, product, sum, zip};
use crate::numeric::{Extent, finite, sort};

/// One scale of the response, prepared.
pub struct Response {
    pub values: Vec<f64>,
    /// Their sum of squares, or NaN if one is undefined.
    pub square: f64,
    pub log_jacobian: f64,
}

pub struct Columns {
    /// The square roots of the weights, if there are any.
    roots: Option<Vec<f64>>,
    /// Each row's level of the absorbed factor, and each level's weight.
    levels: Vec<u32>,
    level_weights: Vec<f64>,
    /// Every column of a model is a product of some of these.
    pub bases: Vec<Rc<Vec<f64>>>,
    /// For each variable and form, the indexes of its base columns.
    pub blocks: Vec<Vec<Vec<u32>>>,
    pub responses: Vec<Response>,
}

impl Columns {
    /// With a `working` fit, the one response and the weights are those of its last least-squares step.
    pub fn new(space: &Space<'_>, sample: &Block<'_>, working: Option<&Regression>) -> Result<Self> {
        let linearised = working.map(|fit| fit.evaluator().evaluate(sample)).transpose()?;
        let (design, levels) = (&space.base.design, &space.base.layout.levels);
        let evaluated = design.rows::<f64>(sample, true)?;
        let codes = |variable: usize| levels[variable].find_column(&evaluated.factors[variable]);
        let mut columns = Self {
            roots: match &linearised {
                // A row that is fitted exactly, at an end of the response's range, has no weight.
                Some(rows) => Some(map(&rows.roots, |root| root.max(1e-9))),
                None => design.weights_of(sample).map(|weights| map(&weights, f64::sqrt)),
            },
            levels: space.absorbed.map(codes).unwrap_or_default(),
            level_weights: vec![0.0; space.absorbed.map_or(0, |variable| levels[variable].len())],
            bases: Vec::new(),
            blocks: vec![Vec::new(); design.variables.len()],
            responses: Vec::new(),
        };
        columns.level_weights = columns.level_sums(&vec![1.0; sample.len()]);

        let is_carried = |variable: &usize| space.terms.iter().any(|&term| design.terms[term].has(*variable));
        for variable in (0..design.variables.len()).filter(is_carried) {
            for form in &space.forms[variable] {
                let bases = match design.variables[variable].factor() {
                    Some(_) => indicators(&codes(variable), levels[variable].len()),
                    None => numeric_bases(space, sample, variable, form),
                };
                columns.blocks[variable].push((columns.bases.len() as u32..).take(bases.len()).collect());
                columns.bases.extend(bases.into_iter().map(Rc::new));
            }
        }

        if let Some((fit, rows)) = working.zip(linearised) {
            let mut values = zip(&rows.fits, &rows.residuals, |own, residual| {
                finite(own + residual + fit.estimate.origin).unwrap_or(0.0)
            });
            add_scaled(&mut values, -1.0 / fit.estimate.scale.unit(), evaluated.offset.as_deref().unwrap_or_default());
            columns.add_response(space, &values, 0.0);
            return Ok(columns);
        }
        let response = design.response_rows::<f64>(sample)?;
        for form in &space.responses {
            let (values, log_jacobian) = match &form.node {
                Some(node) => {
                    (node.at(&response.original, &design.constants), log_jacobian(space, node, &response.original))
                }
                None => as_written(space, &response.base, &response.original, evaluated.offset.as_deref()),
            };
            columns.add_response(space, &values, log_jacobian);
        }
        Ok(columns)
    }

    fn add_response(&mut self, space: &Space<'_>, values: &[f64], log_jacobian: f64) {
        let mean = if space.base.spans_constant { sum(values) / values.len() as f64 } else { 0.0 };
        let values = self.prepared(map(values, |value| value - mean));
        let square = if all_finite(&values) { dot(&values, &values) } else { f64::NAN };
        self.responses.push(Response { values, square, log_jacobian });
    }

    /// How many columns the absorbed factor stands for.
    pub fn absorbed_rank(&self) -> usize {
        self.level_weights.iter().filter(|&&weight| weight > 0.0).count()
    }

    /// The weighted sum of `values` in each level of the absorbed factor.
    fn level_sums(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.level_weights.len()];
        for (row, (&level, value)) in self.levels.iter().zip(values).enumerate() {
            sums[level as usize] += self.roots.as_ref().map_or(1.0, |roots| roots[row] * roots[row]) * value;
        }
        sums
    }

    /// Whether [`Self::prepared`] changes nothing.
    pub fn are_plain(&self) -> bool {
        self.roots.is_none() && self.levels.is_empty()
    }

    /// `values` less the absorbed factor's means, and weighted.
    pub fn prepared(&self, mut values: Vec<f64>) -> Vec<f64> {
        let sums = self.level_sums(&values);
        for (&level, value) in self.levels.iter().zip(&mut values) {
            *value -= sums[level as usize] / self.level_weights[level as usize];
        }
        if let Some(roots) = &self.roots { product(&values, roots) } else { values }
    }
}

fn indicators(codes: &[u32], levels: usize) -> Vec<Vec<f64>> {
    (0..levels as u32).map(|level| codes.iter().map(|&code| f64::from(code == level)).collect()).collect()
}

fn numeric_bases(space: &Space<'_>, sample: &Block<'_>, variable: usize, form: &Form) -> Vec<Vec<f64>> {
    let (design, centred) = (&space.base.design, is_free_to_shift(space, variable));
    let own =
        design.variables[variable].columns().iter().map(|(_, node)| node.evaluate::<f64>(sample, &design.constants));
    let mut formed =
        own.map(|values| form.node.as_ref().map_or(values.to_vec(), |node| node.at(&values, &design.constants)));
    let sorted = |values: &[f64]| {
        let mut sorted = values.to_vec();
        sort(&mut sorted);
        sorted
    };
    let bases: Vec<_> = match (form.basis, formed.next().unwrap_or_default()) {
        (Basis::Line, first) => std::iter::once(first).chain(formed).collect(),
        (Basis::Quadratic, values) => {
            let linear = standardised(&values, centred);
            vec![linear.clone(), product(&linear, &linear)]
        }
        (Basis::Spline(columns), values) => {
            let constants = Spline::learned(&sorted(&values), extent(&values), columns);
            constants
                .iter()
                .flat_map(|own| (1..=columns).map(|column| Spline::of(own).column(column, &values)))
                .collect()
        }
        (Basis::Levels(_), values) => {
            let mut levels = sorted(&values);
            levels.dedup();
            levels[1..].iter().map(|&level| map(&values, |value| f64::from(value == level))).collect()
        }
    };
    bases.iter().map(|values| standardised(values, centred)).collect()
}

fn standardised(values: &[f64], centred: bool) -> Vec<f64> {
    let mean = if centred { sum(values) / values.len() as f64 } else { 0.0 };
    let span = extent(values);
    let size = (span.high - mean).abs().max((span.low - mean).abs());
    map(values, |value| if span.width() > 0.0 || (!centred && size > 0.0) { (value - mean) / size } else { 0.0 })
}

/// Whether adding a constant to the variable leaves the user's model as it is.
fn is_free_to_shift(space: &Space<'_>, variable: usize) -> bool {
    let terms = &space.base.design.terms;
    let has_margin = |term: &crate::design::Term| {
        terms
            .iter()
            .any(|other| other.parts.len() + 1 == term.parts.len() && !other.has(variable) && term.contains(other))
    };
    space.base.spans_constant && terms.iter().filter(|term| term.parts.len() > 1 && term.has(variable)).all(has_margin)
}

fn log_jacobian(space: &Space<'_>, node: &crate::design::Node, original: &[f64]) -> f64 {
    // A proportion of 0 or 1 stands for those that round to it, where the arcsine's slope is finite.
    let within = match space.original.distinct[..] {
        [_, second, .., last_but_one, _] if space.original.are_proportions() => {
            Extent { low: second / 4.0, high: 1.0 - (1.0 - last_but_one) / 4.0 }
        }
        _ => Extent { low: f64::MIN, high: f64::MAX },
    };
    let Some(slope) = node.derivative() else { return 0.0 };
    let slopes = |values: &[f64]| slope.at(values, &space.base.design.constants);
    let mut own = slopes(original);
    for (slope, y) in own.iter_mut().zip(original).filter(|(slope, _)| !slope.is_finite()) {
        *slope = slopes(&[y.max(within.low).min(within.high)])[0];
    }
    sum(&each!(&own, |slope| ln(slope.abs())))
}

/// The response as the user's model has it, less any offset.
fn as_written(space: &Space<'_>, base: &[f64], original: &[f64], offset: Option<&[f64]>) -> (Vec<f64>, f64) {
    let (estimate, response) = (&space.base.estimate, &space.base.design.response);
    let working = estimate.scale.apply(base);
    let of_power: f64 = estimate.scale.inverse_slopes(base, &working).into_iter().map(|slope| -slope.ln()).sum();
    let of_fixed = if space.responses.len() > 1 { log_jacobian(space, &response.fixed, original) } else { 0.0 };
    let mut values = map(&working, |value| value + estimate.origin);
    add_scaled(&mut values, -1.0 / estimate.scale.unit(), offset.unwrap_or_default());
    (values, of_power + of_fixed)
}
