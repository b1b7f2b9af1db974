//! Fisher's scoring of a generalised model on one scale, from a start that is made valid and with steps that are kept
//! in bounds.

use std::marker::PhantomData;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::reweighting::{PASSES, Trial, descend_from, tolerance};
use super::scoring::{Curvature, Scored, Scoring, ScoringSums};
use super::{Fitter, GroupRows};
use crate::Result;
use crate::design::{Design, Family, Layout, Link, Scale};
use crate::fit::{Conditional, Estimate, Regression, Sampling};
use crate::inference::Constraint;
use crate::linear::{Cholesky, Stored};
use crate::moments::{Moments, ResponseTotals, shifted};
use crate::numeric::kernels::{add_scaled, dot, map, zip};
use crate::numeric::{Dd, Real};

/// The size of the sample whose fit the steps on all the rows start from.
pub const SAMPLE: usize = 50_000;

/// The shares of a start that are tried, with a flat fit for the rest.
const FLATTER: [f64; 5] = [1.0, 0.9, 0.5, 0.1, 0.0];

#[derive(Clone)]
pub struct Fisher {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub shift: Vec<f64>,
    pub spans_constant: bool,
    pub conditional: Conditional,
    pub scale: Scale,
    pub is_precise: bool,
    pub curvature: Curvature,
    /// What the coefficients are held to, in a fit under a hypothesis. Such a fit holds θ too.
    pub constraint: Option<Constraint>,
    /// How far to either side of the link's power the deviance is found too, if its slope is wanted.
    pub probe: Option<f64>,
    /// The coefficients that come nearest to a fit of 1 in every row, and the multiple of them that is a typical fit.
    pub constant: Vec<f64>,
    pub level: f64,
    pub rows: f64,
    pub responses: ResponseTotals,
}

/// Coefficients, with the negative binomial's 1/θ or 0.
#[derive(Clone)]
pub struct Guess {
    pub coefficients: Vec<f64>,
    pub alpha: f64,
}

/// What a pass finds beside the step.
pub struct Found {
    pub moments: Stored,
    pub scored: Scored,
    pub rank: usize,
    /// Whether the rank needs more precision to be judged.
    pub is_doubtful: bool,
}

/// Where the steps ended.
pub struct Optimum {
    pub guess: Guess,
    /// Minus twice the log-likelihood, less the saturated one without θ. For any other family it is the deviance.
    pub objective: f64,
    /// What the last step, which was taken unseen, was to gain.
    pub gain: f64,
    pub found: Found,
    pub has_converged: bool,
}

/// How near the optimum the steps must come.
#[derive(Clone, Copy)]
pub enum Aim {
    /// Within the noise of a sample. A coefficient that runs off to infinity there then stays near enough to come back.
    Rough,
    Usual,
    /// So near that a row which the limit fits exactly stands out.
    Limit,
}

impl Fisher {
    /// That of a model on a `scale`, whose columns are those of the least-squares `fit`.
    pub fn new(fit: &Regression, conditional: Conditional, scale: Scale) -> Self {
        let information = &fit.information;
        let mut constant = vec![0.0; fit.layout.width];
        match fit.layout.constant(&fit.design) {
            columns if fit.spans_constant => constant[columns].fill(1.0),
            _ => constant = information.fit_of_constant(&|_| true),
        }
        Self {
            design: fit.design.clone(),
            layout: fit.layout.clone(),
            shift: information.shift().to_vec(),
            spans_constant: fit.spans_constant,
            is_precise: information.is_precise(),
            curvature: Curvature::Expected,
            constraint: None,
            probe: None,
            level: fit.mean_fit(),
            rows: fit.rows(),
            responses: fit.totals.responses.unwrap_or_default(),
            conditional,
            scale,
            constant,
        }
    }

    /// The size of one row's deviance that the units of the weights, and of a response that is no count, lead to.
    pub fn unit(&self) -> f64 {
        match (self.conditional.family, self.conditional.sampling) {
            (Family::Poisson, Sampling::Fractions) => self.responses.sum / self.rows,
            (Family::Gamma, _) => self.responses.weight / self.rows,
            _ => (self.responses.weight / self.rows).min(1.0),
        }
    }

    /// The sum of the squared responses over their variances, by which rounding is judged.
    pub fn size(&self) -> f64 {
        if matches!(self.conditional.family, Family::Gamma | Family::Binomial) {
            self.responses.weight
        } else {
            self.responses.sum
        }
    }

    /// The same fit in every row.
    pub fn flat(&self, alpha: f64) -> Guess {
        Guess { coefficients: map(&self.constant, |own| own * self.level), alpha }
    }

    /// The optimum on all of a group's rows. Where they are many, the steps start from that of a sample.
    pub fn optimum(&self, group: &GroupRows<'_>, from: Guess) -> Result<Optimum> {
        let has_guide = !group.is_sampled_whole() && group.sample.len() > 20 * self.layout.width;
        let guide = has_guide
            .then(|| group.with_rows(&group.sample, |fitter| self.best(fitter, from.clone(), Aim::Rough)))
            .transpose()?;
        group.with_fitter(|fitter| {
            let guided =
                guide.filter(|guide| guide.has_converged).map(|guide| self.approach(fitter, guide, group.sample.len()));
            self.best(fitter, guided.transpose()?.unwrap_or(from), Aim::Usual)
        })
    }

    /// A start that is nearer than the optimum of a `sample` of so many rows. The sample's information is so good that
    /// a few steps with it, on the scores of all the rows, mostly leave one full pass to make.
    fn approach(&self, fitter: Fitter<'_>, guide: Optimum, sample: usize) -> Result<Guess> {
        let (mut guess, share) = (guide.guess, sample as f64 / self.rows);
        if self.constraint.is_some() || self.is_precise {
            return Ok(guess);
        }
        // A gain far beyond the sample's own error comes from rows that are unlike any in it.
        let mut most = 30.0 * self.layout.width as f64 * guide.found.scored.pearson / (sample as f64 * share);
        let (information, brief) =
            (guide.found.moments.factored(), Self { curvature: Curvature::Unneeded, ..self.clone() });
        let mut before = 0.0;
        for _ in 0..4 {
            let ScoringSums { scores, scored, .. } = brief.sums::<f64>(fitter, &guess)?;
            let step = Dd::round_all(information.solve(&Dd::widen((&scores[..]).into())).into()).into_owned();
            let gain = share * dot(&step, &scores);
            if !(0.0..most).contains(&gain) {
                break;
            }
            add_scaled(&mut guess.coefficients, share, &step);
            guess.alpha *= (-scored.step_in_log_theta(guess.alpha * self.responses.mean())).exp();
            // Each gain is about the same share of the one before.
            if 3.0 * gain * gain < before * tolerance(self.rows) * self.unit() {
                break;
            }
            (most, before) = (0.1 * gain, gain);
        }
        Ok(guess)
    }

    /// The optimum near `from`. A negative binomial's is the Poisson one unless some finite θ is likelier.
    pub fn best(&self, fitter: Fitter<'_>, from: Guess, aim: Aim) -> Result<Optimum> {
        if self.conditional.family != Family::NegativeBinomial || self.constraint.is_some() {
            return self.descend(fitter, from, aim);
        }
        let near = self.with_nearest_theta(fitter, from, aim)?;
        if near.guess.alpha > 0.0 || matches!(aim, Aim::Usual) && self.rows > SAMPLE as f64 {
            return Ok(near);
        }
        // The Poisson fit can bend to a few large counts, and so be a peak of its own beside a higher one.
        let wide = self.with_nearest_theta(fitter, Guess { alpha: 1.0, ..near.guess.clone() }, aim)?;
        Ok(if wide.has_converged && wide.guess.alpha > 0.0 && wide.objective < near.objective { wide } else { near })
    }

    /// The negative binomial's optimum that lies uphill from `from`.
    fn with_nearest_theta(&self, fitter: Fitter<'_>, from: Guess, aim: Aim) -> Result<Optimum> {
        if from.alpha > 0.0 {
            let optimum = self.descend(fitter, from, aim)?;
            // Toward an infinite θ the log-likelihood flattens as 1/θ does, whose first two derivatives by ln θ are
            // opposite.
            let [_, slope, curvature] = optimum.found.scored.theta;
            let runs_off = slope > 0.5 * curvature.abs() && optimum.has_converged
                || optimum.guess.alpha * self.responses.mean() < 1e-9;
            return if runs_off {
                self.descend(fitter, Guess { alpha: 0.0, ..optimum.guess }, aim)
            } else {
                Ok(optimum)
            };
        }
        let poisson = self.descend(fitter, from, aim)?;
        let sums = poisson.found.scored.dispersion;
        let alpha = ((sums.statistic - sums.mean) / sums.rate).max(sums.score / sums.information);
        if !(alpha > 0.0 && alpha.is_finite() && poisson.objective.is_finite()) {
            return Ok(poisson);
        }
        let wider = self.with_nearest_theta(fitter, Guess { alpha, ..poisson.guess.clone() }, aim)?;
        Ok(if wider.objective < poisson.objective || sums.score > 0.0 { wider } else { poisson })
    }

    /// Ever safer starts: `from`, then fits that are flatter, and then flat ones further from the edge of the link's
    /// range.
    fn starts<'a>(&'a self, from: &'a Guess) -> impl Iterator<Item = Vec<f64>> + 'a {
        let (flat, lambda) = (self.flat(0.0).coefficients, self.scale.lambda);
        let edge = match self.conditional.link {
            Link::Identity | Link::Sqrt | Link::Inverse => Some((0.0, 1.0)),
            Link::BoxCox if lambda != 0.0 => Some((
                if self.spans_constant { 0.0 } else { self.scale.working_origin() } - 1.0 / lambda,
                lambda.signum(),
            )),
            _ => None,
        };
        let flatter = FLATTER.map(|kept| zip(&from.coefficients, &flat, |own, flat| kept * own + (1.0 - kept) * flat));
        let deeper = edge.into_iter().flat_map(move |(edge, inward): (f64, f64)| {
            let depth = (self.level - edge).abs();
            (0..12).map(move |step| map(&self.constant, |own| own * (edge + inward * depth * 8f64.powi(step))))
        });
        flatter.into_iter().chain(deeper)
    }

    fn descend(&self, fitter: Fitter<'_>, from: Guess, aim: Aim) -> Result<Optimum> {
        let (width, unit, moves_theta) =
            (self.layout.width, self.unit(), from.alpha > 0.0 && self.constraint.is_none());
        let guess = |parameters: &[f64]| Guess {
            coefficients: parameters[..width].to_vec(),
            alpha: parameters.get(width).map_or(from.alpha, |log_theta| (-log_theta).exp()),
        };
        let has_scale = self.conditional.has_free_scale();
        // Where the steps are not Newton's they close in slowly, and the gain understates what is left.
        let usual = tolerance(self.rows) * if self.rows < 1e5 { 1e-2 } else { 1.0 };
        let allowed = |objective: f64| {
            let own = match aim {
                Aim::Rough => 0.05 * width as f64,
                Aim::Usual => usual,
                Aim::Limit => usual.min(1e-11),
            };
            own * if has_scale { (objective / self.rows).min(1.0) } else { 1.0 } + 1e-24 * self.size() / unit
        };
        let trial = |own: &[f64]| self.trial(fitter, &guess(own), moves_theta);
        // One far row can make a start much worse than no fit at all, and the steps from there crawl.
        let poor = self
            .responses
            .deviance_about_mean(self.conditional.family)
            .map_or(f64::MAX, |null| 3.0 * null + self.rows * unit);
        let mut best: Option<(Trial<Found>, Vec<f64>)> = None;
        for (index, mut start) in self.starts(&from).enumerate() {
            self.constraint.iter().for_each(|constraint| constraint.clear(&mut start));
            start.extend(moves_theta.then(|| -from.alpha.ln()));
            let first = trial(&start)?;
            if best.as_ref().is_none_or(|(known, _)| first.objective < known.objective || !known.objective.is_finite())
            {
                best = Some((first, start));
            }
            if best.as_ref().is_some_and(|(own, _)| {
                own.objective.is_finite() && (own.found.scored.deviance < poor || index + 1 >= FLATTER.len())
            }) {
                break;
            }
        }
        let (first, start) = best.expect("there is always a start");
        let mut descent = descend_from(first, start, 30, allowed, trial)?;
        if !descent.has_converged && descent.last.objective.is_finite() {
            // The expected information misjudges a row that lies far from its mean, unless the link is the family's
            // own.
            let newton = Self { curvature: Curvature::Observed, ..self.clone() };
            let observed = |own: &[f64]| newton.trial(fitter, &guess(own), moves_theta);
            descent = descend_from(observed(&descent.parameters)?, descent.parameters, PASSES, allowed, observed)?;
            descent.last.found = trial(&descent.parameters)?.found;
        }
        let (mut guess, Trial { objective, step, gain, mut found }) = (guess(&descent.parameters), descent.last);
        let gain = if descent.has_converged { gain * unit } else { 0.0 };
        if descent.has_converged {
            add_scaled(&mut guess.coefficients, 1.0, &step);
            found.scored.deviance = (found.scored.deviance - gain).max(0.0);
        }
        Ok(Optimum { guess, objective: objective * unit - gain, gain, found, has_converged: descent.has_converged })
    }

    pub fn estimate(&self, coefficients: &[f64]) -> Estimate {
        Estimate::on_scale(self.scale, self.spans_constant, coefficients)
    }

    /// One pass. Its objective and its gain are in this model's [`Self::unit`].
    pub fn trial(&self, fitter: Fitter<'_>, guess: &Guess, moves_theta: bool) -> Result<Trial<Found>> {
        let (mut step, gain, found) =
            if self.is_precise { self.step::<Dd>(fitter, guess) } else { self.step::<f64>(fitter, guess) }?;
        let Scored { deviance, theta: [of_theta, slope, _], .. } = found.scored;
        // No step can gain more than the whole deviance, so one that promises to has left the range where it is any
        // guide.
        if gain > 2.0 * deviance {
            step = map(&step, |own| own * (2.0 * deviance / gain).max(0.0));
        }
        // The coefficients and θ are orthogonal, so each takes its own step.
        let of_log_theta = moves_theta.then(|| found.scored.step_in_log_theta(guess.alpha * self.responses.mean()));
        step.extend(of_log_theta);
        let gain = gain + slope * of_log_theta.unwrap_or(0.0);
        let objective = if gain.is_finite() { deviance - 2.0 * of_theta } else { f64::INFINITY };
        Ok(Trial { objective: objective / self.unit(), step, gain: gain / self.unit(), found })
    }

    fn sums<T: Real>(&self, fitter: Fitter<'_>, guess: &Guess) -> Result<ScoringSums<T>> {
        let at =
            |lambda: f64| Estimate::on_scale(Scale { lambda, ..self.scale }, self.spans_constant, &guess.coefficients);
        fitter.fold(Scoring::<T> {
            design: self.design.clone(),
            layout: self.layout.clone(),
            shift: self.shift.clone(),
            conditional: Conditional { alpha: guess.alpha, ..self.conditional },
            estimate: self.estimate(&guess.coefficients),
            beside: self.probe.map(|probe| [-probe, probe].map(|by| at(self.scale.lambda + by))),
            curvature: self.curvature,
            precision: PhantomData,
        })
    }

    fn step<T: Real>(&self, fitter: Fitter<'_>, guess: &Guess) -> Result<(Vec<f64>, f64, Found)> {
        let ScoringSums { products, scores, scored } = self.sums::<T>(fitter, guess)?;
        let moments = shifted(&self.design, &self.layout, &self.shift, products);
        let is_valid = (scored.deviance + moments.weight.rounded()).is_finite();
        let keep =
            |column: usize| is_valid && self.constraint.as_ref().is_none_or(|constraint| constraint.keeps(column));
        let cholesky = Cholesky::new(&moments, &keep);
        let mut step = cholesky.solve(&moments.gram, &scores);
        if let Some(Constraint::Contrasts(contrasts)) = &self.constraint {
            hold_to(contrasts, &mut step, &cholesky, &moments);
        }
        let gain = if is_valid {
            // `max` drops a NaN, so the last term makes the gain NaN where the step is not finite.
            dot(&step, &scores).rounded().max(0.0) + 0.0 * dot(&step, &step).rounded()
        } else {
            f64::INFINITY
        };
        let found =
            Found { moments: Stored::new(moments), scored, rank: cholesky.rank, is_doubtful: cholesky.doubtful };
        Ok((T::round_all(step.into()).into_owned(), gain, found))
    }
}

/// Takes from a `step` the part that would move some `contrasts`, by Lagrange's multipliers.
fn hold_to<T: Real>(contrasts: &[Vec<(usize, f64)>], step: &mut [T], cholesky: &Cholesky<T>, moments: &Moments<T>) {
    let along = |contrast: &[(usize, f64)], v: &[T]| {
        contrast.iter().map(|&(column, own)| own * v[column].rounded()).sum::<f64>()
    };
    let solved = contrasts.iter().map(|contrast| {
        let mut dense = vec![T::ZERO; step.len()];
        contrast.iter().for_each(|&(column, own)| dense[column] += T::of(own));
        cholesky.solve(&moments.gram, &dense)
    });
    let (solved, count) = (solved.collect::<Vec<_>>(), contrasts.len());
    let covariance = DMatrix::from_fn(count, count, |i, j| along(&contrasts[i], &solved[j]));
    let moves = DVector::from_fn(count, |i, _| along(&contrasts[i], step));
    let multipliers = covariance.cholesky().map_or(DVector::repeat(count, f64::NAN), |own| own.solve(&moves));
    solved.iter().zip(&multipliers).for_each(|(own, multiplier)| add_scaled(step, T::of(-multiplier), own));
}
