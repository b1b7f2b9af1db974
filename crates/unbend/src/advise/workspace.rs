//! Least squares for many models at once, on rows in memory.
//!
//! Products of columns are computed once and remembered. The Cholesky factor of the last model is kept as far as the
//! next one shares it, so trying one more column costs one more row of it, for every scale of the response together.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::space::{RightSide, Space};
use crate::Result;
use crate::data::Block;
use crate::numeric::Extent;
use crate::numeric::kernels::{all_finite, dot, extent, map, product, sum};

/// One right side's fit to every scale of the response.
#[derive(Clone)]
pub struct Outcome {
    /// −2 × the log-likelihood in the original units, up to a constant.
    pub deviances: Vec<f64>,
    pub rank: usize,
}

pub struct Workspace<'a> {
    space: &'a Space<'a>,
    pub rows: usize,
    roots: Vec<f64>,
    /// Each row's level of the absorbed factor, and each level's weight.
    levels: (Vec<u32>, Vec<f64>),
    bases: Vec<Vec<f64>>,
    /// For each variable and form, the indexes of its base columns.
    blocks: Vec<Vec<Vec<u32>>>,
    /// Each response with its sum of squares and the logarithm of its Jacobian.
    responses: Vec<(Vec<f64>, f64, f64)>,
    /// Every column is a product of base columns, and is numbered when it is first met.
    numbers: HashMap<Vec<u32>, u32>,
    factors: Vec<Vec<u32>>,
    values: HashMap<u32, Rc<Vec<f64>>>,
    products: HashMap<(u32, u32), f64>,
    with_responses: HashMap<u32, Vec<f64>>,
    /// The factored columns, each with its row of the factor and its effect on each response.
    factored: Vec<(u32, Vec<f64>, Vec<f64>)>,
    pub outcomes: HashMap<RightSide, Outcome>,
}

fn standardised(values: &[f64], centred: bool) -> Vec<f64> {
    let mean = if centred { sum(values) / values.len() as f64 } else { 0.0 };
    let span = extent(values);
    let size = (span.high - mean).abs().max((span.low - mean).abs());
    map(values, |value| if span.width() > 0.0 || (!centred && size > 0.0) { (value - mean) / size } else { 0.0 })
}

impl<'a> Workspace<'a> {
    pub fn new(space: &'a Space<'a>, sample: &Block<'_>) -> Result<Self> {
        let (design, rows) = (&space.base.design, sample.len());
        let evaluated = design.rows::<f64>(sample, true)?;
        let codes = |variable: usize| space.base.layout.levels[variable].find_column(&evaluated.factors[variable]);
        let roots = design.weights.map_or(vec![1.0; rows], |input| map(sample.columns[input].numbers(), f64::sqrt));
        let mut workspace = Self {
            levels: (
                space.absorbed.map(codes).unwrap_or_default(),
                vec![0.0; space.absorbed.map_or(0, |variable| space.base.layout.levels[variable].len())],
            ),
            space,
            rows,
            roots,
            bases: Vec::new(),
            blocks: vec![Vec::new(); design.variables.len()],
            responses: Vec::new(),
            numbers: HashMap::default(),
            factors: Vec::new(),
            values: HashMap::default(),
            products: HashMap::default(),
            with_responses: HashMap::default(),
            factored: Vec::new(),
            outcomes: HashMap::default(),
        };
        workspace
            .levels
            .0
            .iter()
            .zip(&workspace.roots)
            .for_each(|(&level, root)| workspace.levels.1[level as usize] += root * root);
        for (index, variable) in design
            .variables
            .iter()
            .enumerate()
            .filter(|(index, _)| space.terms.iter().any(|&term| design.terms[term].has(*index)))
        {
            let own: Vec<_> =
                variable.columns().iter().map(|(_, node)| node.evaluate::<f64>(sample, &design.constants)).collect();
            let centred = is_free_to_shift(space, index);
            for form in &space.forms[index] {
                let columns = match &form.node {
                    _ if own.is_empty() => {
                        let codes = codes(index);
                        (0..space.base.layout.levels[index].len() as u32)
                            .map(|level| codes.iter().map(|&code| f64::from(code == level)).collect())
                            .collect()
                    }
                    Some(node) => vec![standardised(&node.at(&own[0], &design.constants), centred)],
                    None if form.degree == 1 => own.iter().map(|column| standardised(column, centred)).collect(),
                    None => std::iter::successors(Some(standardised(&own[0], centred)), |power| {
                        Some(product(power, &standardised(&own[0], centred)))
                    })
                    .take(form.degree)
                    .collect::<Vec<_>>(),
                };
                workspace.blocks[index].push((workspace.bases.len() as u32..).take(columns.len()).collect());
                workspace.bases.extend(columns);
            }
        }
        let response = design.response_rows::<f64>(sample)?;
        for form in &space.responses {
            let (values, log_jacobian) = match &form.node {
                Some(node) => {
                    (node.at(&response.original, &design.constants), log_jacobian(space, node, &response.original))
                }
                None => as_written(space, &response.base, &response.original, evaluated.offset.as_deref()),
            };
            let mean = if space.base.solver.spans_constant() { sum(&values) / rows as f64 } else { 0.0 };
            let values = workspace.prepared(map(&values, |value| value - mean));
            let square = if all_finite(&values) { dot(&values, &values) } else { f64::NAN };
            workspace.responses.push((values, square, log_jacobian));
        }
        Ok(workspace)
    }

    /// Weighted, and less the absorbed factor's means.
    fn prepared(&self, mut values: Vec<f64>) -> Vec<f64> {
        let (levels, weights) = &self.levels;
        let mut sums = vec![0.0; weights.len()];
        levels
            .iter()
            .zip(&values)
            .zip(&self.roots)
            .for_each(|((&level, value), root)| sums[level as usize] += root * root * value);
        levels
            .iter()
            .zip(&mut values)
            .for_each(|(&level, value)| *value -= sums[level as usize] / weights[level as usize]);
        if self.space.base.design.weights.is_some() { product(&values, &self.roots) } else { values }
    }

    fn columns(&mut self, right: &RightSide) -> Vec<u32> {
        let (space, design) = (self.space, &self.space.base.design);
        let mut columns = Vec::new();
        let mut add = |blocks: &[&[u32]]| {
            let mut key = Vec::with_capacity(blocks.len());
            for mut index in 0..blocks.iter().map(|block| block.len()).product() {
                key.clear();
                for block in blocks {
                    key.push(block[index % block.len()]);
                    index /= block.len();
                }
                columns.push(self.numbers.get(&key).copied().unwrap_or_else(|| {
                    self.factors.push(key.clone());
                    *self.numbers.entry(key.clone()).or_insert(self.factors.len() as u32 - 1)
                }));
            }
        };
        let block = |variable: usize, contrasts: bool| {
            &self.blocks[variable][usize::from(right.forms[variable])][usize::from(contrasts)..]
        };
        if space.base.solver.spans_constant() && space.absorbed.is_none() {
            add(&[]);
        }
        for term in space.terms.iter().map(|&term| &design.terms[term]) {
            add(&term.parts.iter().map(|part| block(part.variable, part.contrasts)).collect::<Vec<_>>());
        }
        for &(a, b) in &right.pairs {
            let crossed = |variable: usize| {
                if space.form(right, variable).degree > 1 {
                    &self.blocks[variable][0][..]
                } else {
                    block(variable, design.variables[variable].factor().is_some())
                }
            };
            add(&[crossed(a), crossed(b)]);
        }
        columns
    }

    fn column(&mut self, column: u32) -> Rc<Vec<f64>> {
        /// How many values of products are kept.
        const KEPT: usize = 2_500_000;
        if let Some(values) = self.values.get(&column) {
            return values.clone();
        }
        if self.values.len() * self.rows > KEPT {
            self.values.retain(|column, _| self.factored.iter().any(|(factored, ..)| factored == column));
        }
        let values = match self.factors[column as usize][..] {
            [] => vec![1.0; self.rows],
            [only] => self.bases[only as usize].clone(),
            [a, b, ref rest @ ..] => {
                rest.iter().fold(product(&self.bases[a as usize], &self.bases[b as usize]), |values, &base| {
                    product(&values, &self.bases[base as usize])
                })
            }
        };
        let values = Rc::new(self.prepared(values));
        self.values.entry(column).or_insert(values).clone()
    }

    fn product(&mut self, a: u32, b: u32) -> f64 {
        let key = (a.min(b), a.max(b));
        self.products.get(&key).copied().unwrap_or_else(|| {
            let value = dot(&self.column(a), &self.column(b));
            *self.products.entry(key).or_insert(value)
        })
    }

    fn append(&mut self, column: u32) {
        if !self.with_responses.contains_key(&column) {
            let values = self.column(column);
            self.with_responses
                .insert(column, self.responses.iter().map(|(response, ..)| dot(response, &values)).collect());
        }
        let (mut row, mut effects) =
            (Vec::with_capacity(self.factored.len() + 1), self.with_responses[&column].clone());
        for place in 0..self.factored.len() {
            let product = self.product(column, self.factored[place].0);
            let (_, earlier, earlier_effects) = &self.factored[place];
            let entry = (product - dot(&row, earlier)) * earlier[place];
            effects.iter_mut().zip(earlier_effects).for_each(|(effect, earlier)| *effect -= entry * earlier);
            row.push(entry);
        }
        let square = self.product(column, column);
        let reciprocal = Some(square - dot(&row, &row))
            .filter(|pivot| *pivot > 1e-10 * square && *pivot > 1e-20)
            .map_or(0.0, |pivot| pivot.sqrt().recip());
        row.push(reciprocal);
        effects.iter_mut().for_each(|effect| *effect *= reciprocal);
        self.factored.push((column, row, effects));
    }

    pub fn outcome(&mut self, right: &RightSide) -> &Outcome {
        if !self.outcomes.contains_key(right) {
            let columns = self.columns(right);
            let mut wanted: HashSet<_> = columns.iter().copied().collect();
            let shared = self.factored.iter().take_while(|(column, ..)| wanted.remove(column)).count();
            self.factored.truncate(shared);
            columns.into_iter().filter(|column| wanted.remove(column)).for_each(|column| self.append(column));
            let deviance = |(index, (_, square, log_jacobian)): (usize, &(Vec<f64>, f64, f64))| {
                let sse = square - self.factored.iter().map(|(.., effects)| effects[index].powi(2)).sum::<f64>();
                // Perfect fits tie, so that the simplest of them wins.
                Some(self.rows as f64 * sse.max(1e-11 * square).ln() - 2.0 * log_jacobian)
                    .filter(|deviance| deviance.is_finite())
                    .unwrap_or(f64::INFINITY)
            };
            let rank = self.factored.iter().filter(|(_, row, _)| row.last() != Some(&0.0)).count()
                + self.levels.1.iter().filter(|&&weight| weight > 0.0).count();
            self.outcomes.insert(
                right.clone(),
                Outcome { deviances: self.responses.iter().enumerate().map(deviance).collect(), rank },
            );
        }
        &self.outcomes[right]
    }
}

/// Whether adding a constant to the variable leaves the user's model as it is.
fn is_free_to_shift(space: &Space<'_>, variable: usize) -> bool {
    let terms = &space.base.design.terms;
    let has_margin = |term: &crate::design::Term| {
        terms
            .iter()
            .any(|other| other.parts.len() + 1 == term.parts.len() && !other.has(variable) && term.contains(other))
    };
    space.base.solver.spans_constant()
        && terms.iter().filter(|term| term.parts.len() > 1 && term.has(variable)).all(has_margin)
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
    let log = |(slope, y): (f64, &f64)| {
        if slope.is_finite() { slope } else { slopes(&[y.max(within.low).min(within.high)])[0] }.abs().ln()
    };
    slopes(original).into_iter().zip(original).map(log).sum()
}

/// The response as the user's model has it, less any offset.
fn as_written(space: &Space<'_>, base: &[f64], original: &[f64], offset: Option<&[f64]>) -> (Vec<f64>, f64) {
    let (estimate, response) = (&space.base.estimate, &space.base.design.response);
    let working = estimate.scale.apply(base);
    let of_power: f64 = estimate.scale.inverse_slopes(base, &working).into_iter().map(|slope| -slope.ln()).sum();
    let of_fixed = if space.responses.len() > 1 { log_jacobian(space, &response.fixed, original) } else { 0.0 };
    let mut values = map(&working, |value| value + estimate.lift);
    crate::numeric::kernels::add_scaled(&mut values, -1.0 / estimate.scale.unit(), offset.unwrap_or_default());
    (values, of_power + of_fixed)
}
