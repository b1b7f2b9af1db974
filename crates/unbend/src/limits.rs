//! The sizes past which input is refused. Each is set well above real use.

/// How deeply a formula may nest parentheses, calls and operators.
pub const NESTING: usize = 64;
/// The highest degree of `poly`.
pub const DEGREE: usize = 30;
/// How many columns `ns` may have.
pub const SPLINE: usize = 100;
/// How many pairs `means` may compare, which is those of a thousand levels.
pub const PAIRS: usize = 500_000;
/// How many points a grid, or `means`, may have.
pub const POINTS: usize = 1_000_000;
/// How many combinations of levels `--best` may try for factors that interact.
pub const COMBINATIONS: usize = 100_000;
/// How many rows a resistant fit may set aside.
pub const SET_ASIDE: usize = 10_000_000;
/// How many terms a formula may expand to.
pub const TERMS: usize = 4_000;
/// How many levels a factor, or a combination of factors, may have.
pub const LEVELS: usize = 100_000;
/// How many columns a design may have beside those of its largest factor.
pub const WIDTH: usize = 4_000;
/// The largest product of a design's columns and its columns beside the largest factor.
pub const CELLS: usize = 25_000_000;
/// How many groups a model may be fitted by.
pub const GROUPS: usize = 100_000;
/// How many predictors may have their power estimated at once.
pub const POWERS: usize = 6;
/// How many points a profile's grid may have.
pub const GRID: usize = 2_000_001;
/// The largest power, in absolute value, that a profile's grid may reach.
pub const GRID_POWER: f64 = 25.0;

/// The largest product of the clusters and the columns beside the largest factor.
pub const CLUSTER_SUMS: usize = 200_000_000;
/// How many lags serial errors may have.
pub const LAGS: u64 = 100_000;
/// How many columns a model with serial errors may have.
pub const SERIAL_WIDTH: usize = 1_000;
/// How many coefficients a Wald test may constrain at once.
pub const CONSTRAINTS: usize = 2_000;
