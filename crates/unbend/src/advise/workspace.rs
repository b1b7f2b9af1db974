//! Least squares for many models at once, on rows in memory.
//!
//! Products of columns are computed once and remembered. The Cholesky factor of the last model is kept as far as the
//! next one shares it, so trying one more column costs one more row of it, for every scale of the response together.

use std::rc::Rc;

use foldhash::HashMap;

use super::columns::{Columns, Response};

use super::space::{RightSide, Space};
use crate::Result;
use crate::data::Block;
use crate::fit::Regression;
use crate::linear::Growing;
use crate::numeric::finite;
use crate::numeric::kernels::{dot, product};

/// One right side's fit to every scale of the response.
pub struct Outcome {
    /// −2 × the log-likelihood in the original units, up to a constant.
    pub deviances: Vec<f64>,
    pub rank: usize,
}

/// One column of the Cholesky factor's model, and each response's SSE with it and the columns before it.
struct Factored {
    column: u32,
    sses: Vec<f64>,
}

pub struct Workspace<'a> {
    space: &'a Space<'a>,
    rows: usize,
    sample: Columns,
    /// Every column is numbered when it is first met, by the base columns that it is the product of.
    numbers: HashMap<Vec<u32>, u32>,
    factors: Vec<Vec<u32>>,
    values: HashMap<u32, Rc<Vec<f64>>>,
    products: HashMap<(u32, u32), f64>,
    with_responses: HashMap<u32, Vec<f64>>,
    factored: Vec<Factored>,
    factor: Growing<f64>,
}

impl<'a> Workspace<'a> {
    pub fn new(space: &'a Space<'a>, sample: &Block<'_>, working: Option<&Regression>) -> Result<Self> {
        Ok(Self {
            space,
            rows: sample.len(),
            sample: Columns::new(space, sample, working)?,
            numbers: HashMap::default(),
            factors: Vec::new(),
            values: HashMap::default(),
            products: HashMap::default(),
            with_responses: HashMap::default(),
            factored: Vec::new(),
            factor: Growing::default(),
        })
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
            &self.sample.blocks[variable][usize::from(right.forms[variable])][usize::from(contrasts)..]
        };
        if space.base.spans_constant && space.absorbed.is_none() {
            add(&[]);
        }
        for term in space.terms.iter().map(|&term| &design.terms[term]) {
            add(&term.parts.iter().map(|part| block(part.variable, part.contrasts)).collect::<Vec<_>>());
        }
        for &pair in &right.pairs {
            add(&space.crossed(right, pair).map(|(variable, form)| {
                &self.sample.blocks[variable][form][usize::from(design.variables[variable].factor().is_some())..]
            }));
        }
        columns
    }

    fn column(&mut self, column: u32) -> Rc<Vec<f64>> {
        /// How many values of products are kept.
        const KEPT: usize = 2_500_000;
        if let ([only], true) = (&self.factors[column as usize][..], self.sample.are_plain()) {
            return self.sample.bases[*only as usize].clone();
        }
        if let Some(values) = self.values.get(&column) {
            return values.clone();
        }
        if self.values.len() * self.rows > KEPT {
            self.values.retain(|column, _| self.factored.iter().any(|own| own.column == *column));
        }
        let values = match self.factors[column as usize][..] {
            [] => vec![1.0; self.rows],
            [only] => self.sample.bases[only as usize].to_vec(),
            [a, b, ref rest @ ..] => rest
                .iter()
                .fold(product(&self.sample.bases[a as usize], &self.sample.bases[b as usize]), |values, &base| {
                    product(&values, &self.sample.bases[base as usize])
                }),
        };
        let values = Rc::new(self.sample.prepared(values));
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
                .insert(column, self.sample.responses.iter().map(|own| dot(&own.values, &values)).collect());
        }
        let mut row = Vec::with_capacity(self.factored.len() + 1);
        for place in 0..self.factored.len() {
            row.push(self.product(column, self.factored[place].column));
        }
        row.push(self.product(column, column));
        let mut sses = self.sses();
        let effects = self.factor.push(row, self.with_responses[&column].clone(), 1e-20).unwrap_or_default();
        sses.iter_mut().zip(effects).for_each(|(sse, effect)| *sse -= effect * effect);
        self.factored.push(Factored { column, sses });
    }

    pub fn fit(&mut self, right: &RightSide) -> Outcome {
        let columns = self.columns(right);
        let mut wanted = vec![false; self.factors.len()];
        columns.iter().for_each(|&column| wanted[column as usize] = true);
        let mut take = |column: u32| std::mem::take(&mut wanted[column as usize]);
        self.factored.truncate(self.factored.iter().take_while(|own| take(own.column)).count());
        self.factor.truncate(self.factored.len());
        columns.into_iter().filter(|&column| take(column)).for_each(|column| self.append(column));
        let deviance = |(response, sse): (&Response, f64)| {
            // Perfect fits tie, so that the simplest of them wins.
            let deviance = self.rows as f64 * sse.max(1e-11 * response.square).ln() - 2.0 * response.log_jacobian;
            finite(deviance).unwrap_or(f64::INFINITY)
        };

        Outcome {
            deviances: self.sample.responses.iter().zip(self.sses()).map(deviance).collect(),
            rank: self.factor.rank() + self.sample.absorbed_rank(),
        }
    }

    /// Each response's SSE on the factored columns.
    fn sses(&self) -> Vec<f64> {
        self.factored
            .last()
            .map_or_else(|| self.sample.responses.iter().map(|own| own.square).collect(), |last| last.sses.clone())
    }
}
