//! The migration of format version 1, which held a fit's sums and not their solution.

use serde::Deserialize;

use super::records::{is_sound, layout_of, with_constants};
use crate::Interval;
use crate::data::Dictionary;
use crate::design::{Constants, Design};
use crate::estimate::least_squares;
use crate::fit::{Joint, LambdaEvidence, Regression};
use crate::linear::Stored;
use crate::moments::Totals;
use crate::predict::{Distribution, Footing, ResidualSummary};

#[derive(Deserialize)]
pub struct Fit {
    levels: Vec<Dictionary>,
    totals: Totals,
    lambda_is_estimated: bool,
    best: Sums,
    powers: Option<Powers>,
    survey: ResidualSummary,
}

/// The sums at one set of powers.
#[derive(Deserialize)]
struct Sums {
    lambda: f64,
    constants: Constants,
    moments: Stored,
}

#[derive(Deserialize)]
struct Powers {
    intervals: Vec<Interval>,
    lambda: Option<LambdaEvidence>,
    level: f64,
    neighbours: Vec<Sums>,
}

impl Fit {
    /// The fit that the sums give, unless they do not suit the design. It has no verdicts, so its answers stay the
    /// textbook's.
    pub fn migrated(self, design: &Design) -> Option<(Regression, Footing, Distribution)> {
        let layout = layout_of(design, self.levels, &self.totals)?;
        let solved = |Sums { lambda, constants, moments }| {
            let is_consistent = Stored::is_consistent(&moments, layout.width);
            let design = with_constants(design, constants).filter(|_| is_consistent)?;
            Some(Regression::new(least_squares(design, layout.clone(), self.totals.clone(), moments), Some(lambda)))
        };
        let mut fit = solved(self.best)?;
        if self.lambda_is_estimated && design.response.estimates_lambda() {
            fit.scan = fit.profile().scan();
        }
        if let Some(Powers { intervals, lambda, level, neighbours }) = self.powers {
            let (design_effects, neighbours) = (
                vec![Some(1.0); design.estimated_powers()],
                neighbours.into_iter().map(solved).collect::<Option<_>>()?,
            );
            fit.joint = Some(Joint { level, intervals, lambda, design_effects, neighbours });
        }
        (is_sound(&fit) && self.survey.residuals.is_consistent())
            .then(|| (fit, Footing::default(), Distribution::plain(self.survey)))
    }
}
