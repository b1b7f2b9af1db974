//! Sums of the residuals' sizes: along each column, in each level and in each stretch of a column.

use serde::{Deserialize, Serialize};

use crate::design::{Coded, Layout};
use crate::numeric::fused;
use crate::numeric::kernels::{add_to, dot, map, product, sum};

/// How many stretches a standardised column is cut into. Each is half a unit wide, and the outer ones are open.
pub const STRETCHES: usize = 20;

/// Sums over some rows of their studentized residuals, each held within ±4 so that no one row decides them.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cell {
    pub rows: f64,
    pub sum: f64,
    pub squares: f64,
    /// The sum of their sizes, which are not held within bounds.
    pub sizes: f64,
}

impl Cell {
    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        *self = Self {
            rows: self.rows + other.rows,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            sizes: self.sizes + other.sizes,
        };
    }
}

/// Sums of a standardised column.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Trend {
    pub sum: f64,
    pub squares: f64,
    /// Its products with the studentized residuals' sizes, and with the squared residuals.
    pub by_sizes: f64,
    pub by_squares: f64,
    pub stretches: [Cell; STRETCHES],
}

impl Trend {
    /// How many rows lie in stretches whose residuals are, beyond doubt, half a σ from zero on average.
    pub fn rows_missed(&self) -> f64 {
        let is_missed = |cell: &&Cell| cell.sum.abs() > (0.5 * cell.rows).max(4.0 * cell.squares.max(cell.rows).sqrt());
        self.stretches.iter().filter(is_missed).map(|cell| cell.rows).sum()
    }
}

/// Residuals are weighted, and in units of σ.
#[derive(Serialize, Deserialize)]
pub struct SpreadSums {
    /// Of the residuals' first four powers.
    pub powers: [f64; 4],
    pub all: Cell,
    /// Of the squared sizes, and of the fourth powers of the bounded studentized residuals.
    pub size_squares: f64,
    pub bounded_fourths: f64,
    /// For the fits and then each numeric predictor.
    pub trends: Vec<Trend>,
    /// For each variable, a cell for each level.
    pub levels: Vec<Vec<Cell>>,
    /// The model's columns times the squared residuals, and the columns alone, without weights.
    pub columns_by_squares: Vec<f64>,
    pub columns: Vec<f64>,
}

impl SpreadSums {
    pub fn new(trends: usize, layout: &Layout) -> Self {
        Self {
            powers: [0.0; 4],
            all: Cell::default(),
            size_squares: 0.0,
            bounded_fourths: 0.0,
            trends: vec![Trend::default(); trends],
            levels: layout.levels.iter().map(|levels| vec![Cell::default(); levels.len()]).collect(),
            columns_by_squares: vec![0.0; layout.width],
            columns: vec![0.0; layout.width],
        }
    }

    pub fn add(&mut self, coded: &Coded<f64>, standardised: &[Vec<f64>], residuals: &[f64], studentized: &[f64]) {
        let squares = product(residuals, residuals);
        add_to(&mut self.powers, &[sum(residuals), sum(&squares), dot(&squares, residuals), dot(&squares, &squares)]);
        coded.add_transposed(&squares, &mut self.columns_by_squares);
        coded.add_transposed(&vec![1.0; coded.rows], &mut self.columns);

        // A row of leverage 1 says nothing of the spread, so it counts as a normal error does on average.
        let sizes = map(studentized, |r| if r.is_finite() { r.abs() } else { 0.8 });
        let bounded = map(studentized, |r| if r.is_finite() { r.clamp(-4.0, 4.0) } else { 0.0 });
        let bounded_squares = map(studentized, |r| if r.is_finite() { (r * r).min(16.0) } else { 1.0 });
        let cell = |((&sum, &squares), &sizes)| Cell { rows: 1.0, sum, squares, sizes };
        let cells: Vec<_> = bounded.iter().zip(&bounded_squares).zip(&sizes).map(cell).collect();
        self.all.merge(&Cell {
            rows: coded.rows as f64,
            sum: sum(&bounded),
            squares: sum(&bounded_squares),
            sizes: sum(&sizes),
        });
        self.size_squares += dot(&sizes, &sizes);
        self.bounded_fourths += dot(&bounded_squares, &bounded_squares);

        for (trend, values) in self.trends.iter_mut().zip(standardised) {
            trend.sum += sum(values);
            trend.squares += dot(values, values);
            trend.by_sizes += dot(values, &sizes);
            trend.by_squares += dot(values, &squares);
            crate::numeric::kernels::vectorised! {
                for (&value, cell) in values.iter().zip(&cells) {
                    // The edges are off the halves, where the values of a designed experiment would sit on them.
                    let stretch = fused(value, 2.0, STRETCHES as f64 / 2.0 - 0.0173) as u32;
                    trend.stretches[(stretch as usize).min(STRETCHES - 1)].merge(cell);
                }
            }
        }
        for (levels, codes) in self.levels.iter_mut().zip(&coded.levels) {
            codes.iter().zip(&cells).for_each(|(&code, cell)| levels[code as usize].merge(cell));
        }
    }

    pub fn merge(&mut self, later: &Self) {
        let merge_cells =
            |own: &mut [Cell], later: &[Cell]| own.iter_mut().zip(later).for_each(|(own, later)| own.merge(later));
        add_to(&mut self.powers, &later.powers);
        self.all.merge(&later.all);
        self.size_squares += later.size_squares;
        self.bounded_fourths += later.bounded_fourths;
        for (own, later) in self.trends.iter_mut().zip(&later.trends) {
            own.sum += later.sum;
            own.squares += later.squares;
            own.by_sizes += later.by_sizes;
            own.by_squares += later.by_squares;
            merge_cells(&mut own.stretches, &later.stretches);
        }
        self.levels.iter_mut().zip(&later.levels).for_each(|(own, later)| merge_cells(own, later));
        add_to(&mut self.columns_by_squares, &later.columns_by_squares);
        add_to(&mut self.columns, &later.columns);
    }
}
