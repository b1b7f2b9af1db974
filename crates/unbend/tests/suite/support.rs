//! Seeded data, and a plain least-squares reference that shares no code with the engine.

use nalgebra::{DMatrix, DVector};
use unbend::results::Fit;
use unbend::{Model, Options, Table};

pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let mixed = (self.0 ^ (self.0 >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
        ((mixed >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    pub fn column(&mut self, rows: usize, value: impl Fn(&mut Self, usize) -> f64) -> Vec<f64> {
        (0..rows).map(|row| value(self, row)).collect()
    }
}

/// A positive response that depends on `x`, `z` and the factor `g`, with weights `w`.
#[derive(Clone)]
pub struct Problem {
    pub x: Vec<f64>,
    pub z: Vec<f64>,
    pub g: Vec<f64>,
    pub w: Vec<f64>,
    pub y: Vec<f64>,
    pub levels: usize,
}

impl Problem {
    pub fn new(seed: u64, rows: usize, levels: usize) -> Self {
        let mut random = Random(seed);
        let (x, z) = (
            random.column(rows, |random, _| 1.0 + 4.0 * random.uniform()),
            random.column(rows, |random, _| random.normal()),
        );
        let g = random.column(rows, |_, row| (row % levels) as f64);
        let (size, spread) = (10f64.powf(6.0 * random.uniform() - 2.0), 0.2 + random.uniform());
        let y = random.column(rows, |random, row| {
            size * (spread * (0.5 * x[row] + 0.3 * z[row] + 0.4 * g[row].sin() + 0.3 * random.normal())).exp()
        });
        Self { w: random.column(rows, |random, _| 0.2 + 3.0 * random.uniform()), x, z, g, y, levels }
    }

    pub fn rows(&self, order: &[usize]) -> Self {
        let pick = |values: &[f64]| order.iter().map(|&row| values[row]).collect();
        Self {
            x: pick(&self.x),
            z: pick(&self.z),
            g: pick(&self.g),
            w: pick(&self.w),
            y: pick(&self.y),
            levels: self.levels,
        }
    }

    pub fn table(&self) -> Table<'_> {
        Table::new()
            .numbers("x", &self.x)
            .numbers("z", &self.z)
            .numbers("g", &self.g)
            .numbers("w", &self.w)
            .numbers("y", &self.y)
    }

    /// The model matrix of `x + z + factor(g)`.
    pub fn matrix(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.y.len(), 2 + self.levels, |row, column| match column {
            0 => 1.0,
            1 => self.x[row],
            2 => self.z[row],
            _ => f64::from(self.g[row] == (column - 2) as f64),
        })
    }
}

/// The coefficients and the SSE, by QR.
pub fn least_squares(matrix: &DMatrix<f64>, response: &[f64], weights: &[f64]) -> (Vec<f64>, f64) {
    let root = |row: usize| weights.get(row).map_or(1.0, |weight| weight.sqrt());
    let matrix = matrix.map_with_location(|row, _, value| value * root(row));
    let response = DVector::from_fn(response.len(), |row, _| response[row] * root(row));
    let factors = matrix.clone().qr();
    let coefficients = factors.r().solve_upper_triangular(&factors.q().tr_mul(&response)).unwrap();
    (coefficients.as_slice().to_vec(), (response - matrix * coefficients).norm_squared())
}

pub fn box_cox(y: f64, lambda: f64) -> f64 {
    if lambda == 0.0 { y.ln() } else { (lambda * y.ln()).exp_m1() / lambda }
}

/// SSE(λ) of the standardised response, for a model with an intercept.
pub fn standardised_sse(matrix: &DMatrix<f64>, y: &[f64], weights: &[f64], lambda: f64) -> f64 {
    let centre = (y.iter().map(|y| y.ln()).sum::<f64>() / y.len() as f64).exp();
    least_squares(matrix, &y.iter().map(|y| centre * box_cox(y / centre, lambda)).collect::<Vec<_>>(), weights).1
}

pub fn weighted() -> Options {
    Options { weights: Some("w".into()), ..Default::default() }
}

pub fn model(formula: &str, table: &Table<'_>) -> Model {
    Model::fit(formula, &table.data(), &Options::default()).unwrap()
}

pub fn fit(formula: &str, table: &Table<'_>) -> Fit {
    model(formula, table).summary().unwrap().one().unwrap()
}

pub fn estimates(fit: &Fit) -> Vec<f64> {
    fit.coefficients.iter().map(|coefficient| coefficient.estimate.unwrap_or(f64::NAN)).collect()
}

pub fn json(result: &impl serde::Serialize) -> String {
    serde_json::to_string(result).unwrap()
}

#[track_caller]
pub fn assert_close(got: impl Into<Option<f64>>, want: impl Into<Option<f64>>, tolerance: f64) {
    let (got, want) = (got.into().unwrap(), want.into().unwrap());
    assert!((got - want).abs() <= tolerance * want.abs().max(got.abs()), "{got} is not within {tolerance} of {want}");
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..Default::default()
    }
}
