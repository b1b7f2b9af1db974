//! The numbers behind the plots. Nothing here knows of pixels or colours.

mod drawn;
mod fits;
mod powers;
mod residuals;
mod shapes;
mod smoother;
mod spread;

pub(crate) use drawn::Drawn;
pub(crate) use fits::Fits;
pub(crate) use powers::{power_grid, power_profile, sweep, untransformed};
pub(crate) use residuals::{diagnostics, residual_plots};
pub use shapes::{
    Axis, Bar, Contours, Curve, CurvePoint, Diagnostics, Dot, FitPlots, Frame, FrameDot, Logarithm, Portrait,
    PowerProfile, ResidualPlots, Scatter, Surface, SurfaceDot, Sweep,
};
