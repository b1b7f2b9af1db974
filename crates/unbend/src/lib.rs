//! Transformed linear regression: find the scales on which a linear model holds, check it, and answer in the original
//! units.
//!
//! ```
//! use unbend::{Model, Options, Table};
//!
//! let diameter = [4.4, 5.1, 6.0, 7.6, 9.1, 10.2, 12.0, 14.3, 16.9, 18.3, 21.0, 23.4];
//! let volume = [2.4, 3.9, 5.4, 10.9, 15.8, 22.6, 31.5, 54.0, 77.2, 101.0, 133.0, 190.0];
//! let table = Table::new().numbers("diameter", &diameter).numbers("volume", &volume);
//! let data = table.data();
//!
//! // Which power of the volume suits this model?
//! let model = Model::fit("boxcox(volume) ~ log(diameter)", &data, &Options::default())?;
//! let fit = model.summary()?.one()?;
//! assert_eq!(fit.lambda.unwrap().rounded, Some(0.0));
//!
//! // Predictions are in the original units, and their intervals allow for the estimated power.
//! let answer = model.predict_at(Some(&data), &["diameter=15".parse()?])?;
//! let [low, high] = answer.predictions.get(0).unwrap().pi.unwrap();
//! assert!(low < Some(58.0) && Some(58.0) < high);
//! # Ok::<(), unbend::Error>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! | --- | --- |
//! | hold data in memory | [`Table`]; the `unbend-io` crate reads files, and [`source`] is for other stores |
//! | fit a formula | [`Model::fit`] with [`Options`], then [`Model::summary`] and [`Model::profile`] |
//! | check it | [`Model::check`], [`Model::residuals`], [`compare`] |
//! | find a better one | [`Model::advise`] |
//! | answer in the original units | [`Model::predict_at`], [`Model::predict`], [`Model::total`], [`Model::effects`], [`Model::means`] |
//! | find settings | [`Model::best`], [`Model::solve`], [`Model::plan_unknowns`] |
//! | plot it | [`Model::portrait`] gives the numbers; the `unbend-report` crate draws them |
//! | keep it | [`Model::to_json`], [`Model::from_json`] |
//!
//! # Formulas
//!
//! The notation is R's: `+ - : * /`, `(a + b + c)^2`, `.`, `0` or `-1`, `I()`, `factor()`, `offset()` and back-quoted
//! names. Either side may use `log`, `log10`, `log2`, `log1p`, `exp`, `sqrt`, `abs`, `asin`, `asinh`, `sin`, `cos`,
//! `logit`, `center`, `scale` and arithmetic. `boxcox(y)` and `yeojohnson(y)` estimate a power, as does `boxcox(x)` on
//! the right, and `variance(terms)` models an unequal spread. `poisson(y)`, `negbin(y)`, `gamma(y)` and `binomial(y,
//! n)` make a generalised model, which transforms the mean instead. Unlike in R, `x^2` is the square of a numeric
//! column, `1/x` is its reciprocal, and `poly(x, 3)` is x, x² and x³. `ns(x, 4)` is a natural spline.
//!
//! # Results
//!
//! Every result is a plain struct in [`results`] that serialises to the JSON of the `unbend` command. A value that is
//! undefined is `None`, never NaN, and the reason is among the result's notes.

mod advise;
mod analysis;
mod best;
mod check;
mod covariance;
mod data;
mod design;
mod effects;
mod error;
mod estimate;
mod fit;
mod formula;
mod inference;
mod interface;
pub mod limits;
mod linear;
mod means;
mod moments;
mod numeric;
mod portrait;
mod predict;
mod rows;
mod saved;
pub mod words;

pub use analysis::{Answer, Grid, Inference, Model, Plots, columns, compare, excerpt, preview, remote};
pub use best::Goal;
pub use check::Verdict;
pub use data::{Cluster, Data, Progress, Table};
pub use design::{Options, Robust};
pub use effects::Changes;
pub use error::{Error, Result};
pub use formula::family_in_formula;
pub use inference::AnovaType;
pub use interface::Interface;
pub use means::{Adjust, Levels};
pub use predict::Point;
pub use rows::{RowPlan, Sink};
pub use saved::FORMAT_VERSION;

/// The low and the high end of an interval. An unbounded end is `None`.
pub type Interval = [Option<f64>; 2];

/// What the verbs return.
pub mod results {
    pub use crate::advise::{Advice, Alternative, Assessment, Step, Validation};
    pub use crate::analysis::{ColumnSummary, Columns, ExcerptRow, GroupAnswer, Groups, Predictor, Preview};
    pub use crate::best::{Best, BestSettings};
    pub use crate::check::{
        Assumption, Check, Finding, LambdaInfluence, Outlier, Residual, Suggestion, Test, Tests, UnusualRow, Verdicts,
        Vif,
    };
    pub use crate::design::RowCounts;
    pub use crate::effects::{Effect, Effects};
    pub use crate::inference::{
        About, AnovaRow, Coefficient, CommonLambda, ComparedModel, Comparison, DevianceStatistics, EqualCoefficients,
        Fit, FitStatistics, GroupTests, Lambda, LambdaTest, NestedTest, PredictorPower, ProfilePoint, Profiled, Range,
        Resistant, Scope, StandardErrors, TermTests, VarianceCoefficient, VarianceModel,
    };
    pub use crate::means::{MarginalMean, MarginalMeans, Pair};
    pub use crate::portrait::{
        Axis, Bar, Contours, Curve, CurvePoint, Diagnostics, Dot, FitPlots, Frame, FrameDot, Logarithm, Portrait,
        PowerProfile, ResidualPlots, Scatter, Surface, SurfaceDot, Sweep,
    };
    pub use crate::predict::{Calibration, Caveats, Errors, Prediction, Solution};
    pub use crate::rows::{
        Accuracy, GroupTotal, Predictions, Residuals, Row, RowGroup, Rows, Total, Unknown, Unknowns, Written,
    };
}

/// Putting a formula together by choices, as a form does.
pub mod draft {
    pub use crate::design::{ColumnUse, Draft, Edit, Form, Outline, Role, function_names};
    pub use crate::formula::written;
}

/// What it takes to read rows from a store of your own, or to write results to one.
pub mod source {
    pub use crate::data::threads::map as map_on_threads;
    pub use crate::data::{
        Block, Column, DateOrder, Fault, Field, Kind, LONG, MISSING, Moment, NoDate, Reader, Source, Storage, WIDE,
        Want, Wanted, chunk_rows, decimal_of_single, find_column, level_of, readers_of, readers_with_faults,
    };
    #[doc(hidden)]
    pub use crate::numeric::kernels::{dispatch, prefetch};
    #[doc(hidden)]
    pub use crate::numeric::key_of_number;
}
