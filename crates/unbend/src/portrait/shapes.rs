//! The answer to `portrait`. Every number in it is finite: a point that has no place is left out.

use serde::Serialize;

use crate::Interval;
use crate::inference::{About, Lambda};

/// Every number that a model's plots need.
#[derive(Clone, Debug, Serialize)]
pub struct Portrait {
    /// The formula, the rows and the notes, which say why a plot is lacking.
    #[serde(flatten)]
    pub about: About,
    /// How many rows are drawn, if they are only a sample.
    pub sample: Option<u64>,
    /// The rows that deserve a second look, the most influential first. A sample always holds them.
    pub unusual: Vec<u64>,
    /// The fit along each predictor.
    pub fits: Vec<FitPlots>,
    /// For each pair of predictors that interact, the fit along one at several values of the other.
    pub interactions: Vec<Scatter>,
    /// The fit over two numeric predictors.
    pub surface: Option<Surface>,
    /// The fit over each of the first few pairs of numeric predictors that interact, or that both bend.
    pub contours: Vec<Contours>,
    /// The standard deviation of the errors along each column that it changes with, on the coefficients' scale. Its
    /// rows are the sizes of the residuals.
    pub spreads: Vec<Scatter>,
    /// The residuals, unless the fit is perfect.
    pub diagnostics: Option<Diagnostics>,
    /// The residuals of the same terms fitted to the untransformed response, if the model transforms it.
    pub before: Option<ResidualPlots>,
    /// The likelihood of each power of the response, if it can be raised to one.
    pub profile: Option<PowerProfile>,
    /// The residuals at a range of those powers.
    pub sweep: Option<Sweep>,
}

/// Points and lines on a pair of axes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Scatter {
    /// What runs across.
    pub x: Axis,
    /// What runs up.
    pub y: String,
    /// The rows.
    pub dots: Vec<Dot>,
    /// Fitted curves, or lines of reference.
    pub curves: Vec<Curve>,
    /// A local linear smoother through the rows, if they are enough for one.
    pub smoother: Vec<[f64; 2]>,
    /// Where the other predictors are held, such as `age = 40`. With any, the rows are partial residuals.
    pub held: Vec<String>,
    /// How many partial residuals are left out because in the original units they would lie well beyond every
    /// response.
    pub beyond: u64,
    /// What runs across and what runs up, where that is the logarithm of a quantity.
    pub logarithms: [Option<Logarithm>; 2],
}

/// An axis whose values are logarithms, and which can be marked in the original units.
#[derive(Clone, Debug, Serialize)]
pub struct Logarithm {
    /// The quantity.
    pub of: String,
    /// The base.
    pub base: f64,
}

/// A quantity, or the levels of a factor.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Axis {
    /// Its name.
    pub label: String,
    /// The levels, which stand at 0, 1, 2 and so on. A quantity has none.
    pub levels: Vec<String>,
}

/// One row of the data.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Dot {
    /// Its number in the data.
    pub row: u64,
    /// Its place across.
    pub x: f64,
    /// Its height.
    pub y: f64,
    /// The index of the curve that it belongs to.
    pub curve: usize,
}

/// A line with its bands.
#[derive(Clone, Debug, Serialize)]
pub struct Curve {
    /// What sets it apart from the plot's other curves.
    pub label: String,
    /// Its slope, if it is straight.
    pub slope: Option<f64>,
    /// Its points, in order.
    pub points: Vec<CurvePoint>,
}

/// One point of a [`Curve`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CurvePoint {
    /// Its place across.
    pub x: f64,
    /// Its height.
    pub y: f64,
    /// The interval for that height.
    pub confidence: Option<Interval>,
    /// The interval for one new response.
    pub prediction: Option<Interval>,
}

/// The fit along one predictor.
#[derive(Clone, Debug, Serialize)]
pub struct FitPlots {
    /// The predictor's column.
    pub predictor: String,
    /// The median in the original units, if the response has them.
    pub original: Option<Scatter>,
    /// The same on the scales on which the model is linear, if those differ. Its bands take the powers as known.
    pub transformed: Option<Scatter>,
}

/// The fit over two predictors, in the original units if the response has them.
#[derive(Clone, Debug, Serialize)]
pub struct Surface {
    /// The names of the two predictors and of the response.
    pub labels: [String; 3],
    /// The grid: a list of points for each value of the second predictor. An undefined one is `None`.
    pub grid: Vec<Vec<Option<[f64; 3]>>>,
    /// Up to a few hundred rows.
    pub dots: Vec<SurfaceDot>,
    /// As [`Scatter::held`].
    pub held: Vec<String>,
}

/// The fit over two predictors on a fine grid, in the original units if the response has them.
#[derive(Clone, Debug, Serialize)]
pub struct Contours {
    /// The names of the two predictors and of the response.
    pub labels: [String; 3],
    /// As [`Surface::grid`].
    pub grid: Vec<Vec<Option<[f64; 3]>>>,
    /// Where up to a few hundred rows lie.
    pub dots: Vec<Dot>,
    /// As [`Scatter::held`].
    pub held: Vec<String>,
}

/// One row beside a [`Surface`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SurfaceDot {
    /// Its number in the data.
    pub row: u64,
    /// Its two predictors and its response.
    pub at: [f64; 3],
    /// The height of the surface there.
    pub fit: f64,
}

/// The two plots that show the most about residuals.
#[derive(Clone, Debug, Serialize)]
pub struct ResidualPlots {
    /// The response that they belong to.
    pub response: String,
    /// Residuals against fitted values.
    pub against_fits: Scatter,
    /// Studentized residuals against normal scores. Its curve is the diagonal, with a pointwise envelope.
    pub normal: Scatter,
}

/// The plots by which the assumptions are judged.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnostics {
    /// Residuals against fits, and the normal plot.
    #[serde(flatten)]
    pub residuals: ResidualPlots,
    /// Residuals against each predictor.
    pub against_predictors: Vec<Scatter>,
    /// Externally studentized residuals in row order.
    pub in_order: Scatter,
    /// The square root of each studentized residual's size, against its fit.
    pub scale_location: Scatter,
    /// Studentized residuals against leverage. Its curves are contours of Cook's distance.
    pub leverage: Scatter,
    /// The histogram of the studentized residuals.
    pub histogram: Vec<Bar>,
    /// The heights that normal errors would give it.
    pub bell: Vec<[f64; 2]>,
}

/// One bar of a histogram.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bar {
    /// Where it starts.
    pub from: f64,
    /// Where it ends.
    pub to: f64,
    /// How many of the rows drawn it holds.
    pub count: u64,
}

/// The log-likelihood around the best power.
#[derive(Clone, Debug, Serialize)]
pub struct PowerProfile {
    /// The best power and its interval.
    pub lambda: Lambda,
    /// Each power with its log-likelihood less the greatest.
    pub curve: Vec<[f64; 2]>,
    /// The height of the curve at the ends of the interval, unless robust errors set those.
    pub cut: Option<f64>,
}

/// The residuals at a range of powers of the response.
#[derive(Clone, Debug, Serialize)]
pub struct Sweep {
    /// In increasing order of the power.
    pub frames: Vec<Frame>,
    /// The index of the frame of the best power.
    pub best: usize,
    /// The diagonal of their normal plots, with its envelope.
    pub envelope: Curve,
}

/// The residuals at one power of the response, for up to a few hundred rows.
#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    /// The power.
    pub lambda: f64,
    /// Whether its interval holds it.
    pub plausible: bool,
    /// The same rows in every frame.
    pub dots: Vec<FrameDot>,
    /// The smoother of their residuals against their fits.
    pub smoother: Vec<[f64; 2]>,
}

/// One row of a [`Frame`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FrameDot {
    /// Its number in the data.
    pub row: u64,
    /// Its fit, from 0 for the frame's lowest to 1 for its highest.
    pub fit: f64,
    /// Its studentized residual.
    pub residual: f64,
    /// The normal score of that residual's rank.
    pub score: f64,
}
