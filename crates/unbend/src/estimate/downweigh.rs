//! The folds of a resistant fit: one step with the residuals' own weights, and the list of the rows that have next to
//! none.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::data::{Block, Fold};
use crate::fit::{Evaluator, Misfit};
use crate::moments::Products;
use crate::numeric::Real;
use crate::numeric::bisquare::{BisquareSums, rooms};
use crate::numeric::kernels::{add_to, map, product};
use crate::{Error, Result, limits, words};

/// What a step minimises.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Loss {
    Squares,
    /// The residuals' sizes, or their squares where they are under this.
    Sizes(f64),
    /// The bisquare of this width.
    Bisquare(f64),
}

#[derive(Serialize, Deserialize)]
pub struct Downweigh<T>(pub Evaluator, pub Loss, pub PhantomData<T>);

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Downweighed<T: Real> {
    pub products: Products<T>,
    pub scores: Vec<T>,
    pub sums: BisquareSums,
}

impl<T: Real> Fold for Downweigh<T> {
    type State = Downweighed<T>;

    fn name() -> String {
        format!("downweigh {}", T::PRECISE)
    }

    fn start(&self) -> Downweighed<T> {
        Downweighed {
            products: Products::new(&self.0.design, false),
            scores: vec![T::ZERO; self.0.layout.width],
            sums: BisquareSums::default(),
        }
    }

    fn add(&self, state: &mut Downweighed<T>, block: &Block<'_>) -> Result<()> {
        let Misfit { coded, residuals, weights: own, .. } = self.0.misfit::<T>(block)?;
        let weighted = |values: Vec<f64>| own.as_ref().map_or(values.clone(), |own| product(&values, own));
        let squares = weighted(product(&residuals, &residuals));
        let weights = weighted(match self.1 {
            Loss::Squares => vec![1.0; block.len()],
            Loss::Sizes(least) => map(&squares, |square| least / square.sqrt().max(least)),
            Loss::Bisquare(width) => {
                let rooms = rooms(&squares, width);
                state.sums.merge(BisquareSums::of(&rooms));
                product(&rooms, &rooms)
            }
        });
        coded.add_transposed(&T::widen(product(&weights, &residuals).into()), &mut state.scores);
        state.products.add(&self.0.design, &self.0.design.rows(block, true)?, Some(&weights), None, None)
    }

    fn merge(&self, state: &mut Downweighed<T>, later: Downweighed<T>) -> Result<()> {
        state.sums.merge(later.sums);
        add_to(&mut state.scores, &later.scores);
        state.products.merge(&self.0.design, later.products)
    }
}

/// Lists the rows whose weight is under a tenth, for a bisquare of this width.
#[derive(Serialize, Deserialize)]
pub struct SetAside(pub Evaluator, pub f64);

#[derive(Default, Serialize, Deserialize)]
pub struct Listed {
    pub numbers: Vec<u64>,
    /// The values of the first few thousand of those rows.
    pub rows: Vec<Block<'static>>,
}

impl Listed {
    /// Takes some `rows`, which are in increasing order, off the list.
    pub fn remove(&mut self, rows: &[u64]) {
        self.numbers.retain(|row| rows.binary_search(row).is_err());
        self.rows
            .iter_mut()
            .for_each(|block| *block = block.filter(|row| rows.binary_search(&block.rows[row]).is_err()));
    }
}

impl Fold for SetAside {
    type State = Listed;

    fn name() -> String {
        "set aside".into()
    }

    fn start(&self) -> Listed {
        Listed::default()
    }

    fn add(&self, listed: &mut Listed, block: &Block<'_>) -> Result<()> {
        let rooms = rooms(&self.0.squared_residuals(block)?, self.1);
        let rows = block.filter(|row| rooms[row] * rooms[row] < 0.1);
        self.merge(listed, Listed { numbers: rows.rows.to_vec(), rows: vec![rows] })
    }

    fn merge(&self, listed: &mut Listed, later: Listed) -> Result<()> {
        const HELD: usize = 5_000;
        listed.rows.extend(later.rows.into_iter().filter(|rows| rows.len() > 0 && listed.numbers.len() < HELD));
        listed.numbers.extend(later.numbers);
        if listed.numbers.len() <= limits::SET_ASIDE {
            return Ok(());
        }
        let message = format!(
            "the resistant fit would set aside more than the limit of {} rows",
            words::count(limits::SET_ASIDE as u64)
        );
        Err(Error::new(message).with_hint(
            "so many are a second kind of row, or a sign of the wrong scale: see `check`, or choose rows with --where",
        ))
    }
}
