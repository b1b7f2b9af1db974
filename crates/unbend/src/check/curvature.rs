//! Tukey's test, RESET and the test of each predictor's next power, from the sums that were gathered.

use super::examine::{Added, Evidence, Examine};
use super::{Signal, Test};
use crate::model::Regression;
use crate::numeric::distributions::f_tail;
use crate::numeric::kernels::dot;
use crate::numeric::{Dd, Real};

pub struct Curvature {
    pub tukey: Result<Test, String>,
    pub reset: Result<Test, String>,
    pub signals: Vec<Signal>,
}

pub fn curvature(regression: &Regression, examine: &Examine, evidence: &Evidence) -> Curvature {
    let (sse, df) = (regression.sse, regression.df());
    let wide = |added: &Added| Dd::lift((&added.cross[..]).into()).into_owned();
    // What is left of a column beside the model's own, unless that is only rounding.
    let left =
        |added: &Added, explained: f64| Some(added.sums[0] - explained).filter(|left| *left > 1e-8 * added.sums[0]);
    let own_left = |added: &Added| left(added, regression.solver.explained(&wide(added)));
    let test = |gain: f64, added_df: f64| {
        let f = gain / added_df / ((sse - gain).max(1e-16 * sse) / (df - added_df));
        (df > added_df)
            .then(|| Test { statistic: f, p_value: f_tail(f, added_df, df - added_df) })
            .ok_or_else(|| "there are too few rows".to_owned())
    };
    let signal = |variable, gain: f64, added_df| {
        test(gain, added_df).ok().map(|test| Signal { variable, p_value: test.p_value, size: gain / sse })
    };
    let (square, cube) = (&evidence.added[0], &evidence.added[1]);
    let mut signals = Vec::new();
    for (carrier, added) in examine.carriers.iter().zip(&evidence.added[2..]) {
        signals
            .extend(own_left(added).and_then(|left| signal(Some(carrier.variable), added.sums[1].powi(2) / left, 1.0)));
    }
    let Some(square_left) = own_left(square) else {
        let reason = "the model already holds the square of its fits".to_owned();
        return Curvature { tukey: Err(reason.clone()), reset: Err(reason), signals };
    };
    let square_gain = square.sums[1].powi(2) / square_left;
    let shared = evidence.square_by_cube - dot(&regression.solver.solve(&wide(square)), &wide(cube)).0;
    let cube_left = left(cube, regression.solver.explained(&wide(cube)) + shared * shared / square_left);
    let cube_gain = cube_left.map(|left| (cube.sums[1] - shared / square_left * square.sums[1]).powi(2) / left);
    let (gain, added_df) = cube_gain.map_or((square_gain, 1.0), |more| (square_gain + more, 2.0));
    signals.extend([signal(None, square_gain, 1.0), signal(None, gain, added_df)].into_iter().flatten());
    let tukey =
        test(square_gain, 1.0).map(|test| Test { statistic: test.statistic.sqrt().copysign(square.sums[1]), ..test });
    Curvature { tukey, reset: test(gain, added_df), signals }
}
