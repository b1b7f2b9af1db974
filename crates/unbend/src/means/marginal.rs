//! One fit's marginal means and their pairs.

use super::adjust::Adjuster;
use super::cells::{Cells, combinations, factor_named, name_of};
use super::letters::letters;
use super::pairs::{Estimates, Measure};
use super::{Adjust, Levels, MarginalMean, MarginalMeans, Pair, sentences};
use crate::design::{Coded, Selection};
use crate::fit::{Band, Estimate, Evaluator, Projected, Regression};
use crate::inference::About;
use crate::numeric::distributions::t_tail;
use crate::numeric::kernels::{extent, map};
use crate::numeric::{Dd, Ordered, Real, finite};
use crate::predict::{Caveats, Distribution, Point, Prediction, Predictor, RowSpread};
use crate::{Error, Result, limits, words};

/// What the means are made from. `regression` is the fit that the answers take their intervals from.
#[derive(Clone, Copy)]
pub struct Marginal<'a> {
    pub regression: &'a Regression,
    pub selection: &'a Selection,
    pub distribution: &'a Distribution,
    pub predictor: &'a Predictor,
}

/// One row of `coded`, in full.
fn dense(coded: &Coded<Dd>, row: usize, width: usize) -> Vec<Dd> {
    let mut dense = vec![Dd::ZERO; width];
    coded.row(row).into_iter().for_each(|(column, value)| dense[column] += value);
    dense
}

/// The fits of `cells` under some `estimates` of the columns of `evaluator`, with those columns.
fn fits_of(cells: &Cells, evaluator: &Evaluator, estimates: &[&Estimate]) -> Result<(Coded<Dd>, Vec<Vec<f64>>)> {
    let (coded, offset) = cells.coded(&evaluator.design, &evaluator.layout, &evaluator.shift)?;
    let fits =
        estimates.iter().map(|own| Dd::round_all(own.fits(&coded, offset.as_deref()).into()).into_owned()).collect();
    Ok((coded, fits))
}

impl Marginal<'_> {
    /// The sets of factors that take their turns, and those that they are compared within. It fails where the pairs
    /// would be too many.
    pub fn turns(
        regression: &Regression,
        selection: &Selection,
        asked: &Levels,
    ) -> Result<(Vec<Vec<usize>>, Vec<usize>)> {
        let Regression { design, layout, .. } = regression;
        let named = |names: &[String]| {
            names.iter().map(|name| factor_named(design, selection, name)).collect::<Result<Vec<_>>>()
        };
        let (of, within) = (named(&asked.of)?, named(&asked.within)?);
        let all = [&of[..], &within].concat();
        if let Some(twice) = (0..all.len()).find(|&place| all[..place].contains(&all[place])) {
            return Err(Error::new(format!("{} is named twice", name_of(design, all[twice]))));
        }
        let held: Vec<_> = asked
            .at
            .iter()
            .flat_map(|point| point.values())
            .filter_map(|(name, _)| selection.find(name).ok())
            .collect();
        let is_free = |factor: &usize| {
            !within.contains(factor) && !design.variables[*factor].inputs.iter().any(|input| held.contains(input))
        };
        let turns = if of.is_empty() {
            design.factors().filter(is_free).map(|factor| vec![factor]).collect()
        } else {
            vec![of]
        };
        if turns.is_empty() {
            return Err(Error::new("there is no factor whose levels could be compared")
                .with_hint("write factor(x) for a column of codes; `effects` serves a numeric predictor"));
        }
        let size =
            |factors: &[usize]| factors.iter().map(|&factor| layout.levels[factor].len() as f64).product::<f64>();
        let pairs = turns.iter().map(|turn| size(turn) * (size(turn) - 1.0).max(1.0) / 2.0).sum::<f64>()
            * size(&within)
            * asked.at.len().max(1) as f64;
        if pairs > limits::PAIRS as f64 {
            let message = format!(
                "there would be {} pairs, which is over the limit of {}",
                words::count(pairs as u64),
                words::count(limits::PAIRS as u64)
            );
            return Err(Error::new(message)
                .with_hint("name a factor with fewer levels with --of, or choose some levels with --where"));
        }
        Ok((turns, within))
    }

    pub fn means(&self, asked: &Levels, about: About, caveats: Caveats) -> Result<MarginalMeans> {
        let Self { regression, selection, .. } = *self;
        let (Regression { design, layout, .. }, (turns, within)) =
            (regression, Self::turns(regression, selection, asked)?);
        let input_means = map(&self.distribution.residuals.input_sums, |sum| sum / regression.rows());
        let mut adjuster =
            Adjuster { adjust: asked.adjust, df: regression.free_error_df(), level: about.level, range: None };
        let mut result = MarginalMeans {
            about,
            caveats,
            adjust: asked.adjust,
            means: Vec::new(),
            pairs: Vec::new(),
            sentences: Vec::new(),
        };
        let anywhere = [Point::new()];
        let labelled = |factors: &[usize], levels: &[usize], start: Point| {
            factors.iter().zip(levels).fold(start, |point, (&factor, &level)| {
                point.with(&name_of(design, factor), &layout.levels[factor].labels()[level])
            })
        };
        for of in &turns {
            let (compared, set) = (combinations(layout, of)?, [&of[..], &within].concat());
            for point in if asked.at.is_empty() { &anywhere } else { &asked.at[..] } {
                for outer in combinations(layout, &within)? {
                    let levels: Vec<_> = compared.iter().map(|own| [&own[..], &outer].concat()).collect();
                    let cells = Cells::new(regression, selection, (&set, &levels), point, &input_means)?;
                    let (names, place) = (
                        of.iter().map(|&factor| name_of(design, factor)).collect::<Vec<_>>().join(", "),
                        labelled(&within, &outer, point.clone()),
                    );
                    let family = if place == Point::new() { names } else { format!("{names} at {place}") };
                    let blank = |levels: &Vec<usize>| MarginalMean {
                        level: labelled(of, levels, Point::new())
                            .values()
                            .map(|(_, level)| level)
                            .collect::<Vec<_>>()
                            .join(", "),
                        family: family.clone(),
                        at: place
                            .values()
                            .fold(labelled(of, levels, Point::new()), |at, (name, value)| at.with(name, value)),
                        median: None,
                        median_ci: None,
                        mean: None,
                        mean_ci: None,
                        letters: None,
                    };
                    let mut means: Vec<_> = compared.iter().map(blank).collect();
                    let mut notes = sentences::what_is_held(regression, &cells, of);
                    let pairs = self.family(&cells, &mut means, &mut adjuster, &mut notes)?;
                    result.sentences.extend(sentences::findings(regression, &result.about, &means, &pairs));
                    notes.retain(|note| !result.about.notes.contains(note));
                    result.about.notes.extend(notes);
                    result.means.extend(means);
                    result.pairs.extend(pairs);
                }
            }
        }
        result.about.notes.extend(self.distribution.note(regression));
        Ok(result)
    }

    /// Fills in the `means` of one family, and gives its pairs.
    fn family(
        &self,
        cells: &Cells,
        means: &mut [MarginalMean],
        adjuster: &mut Adjuster,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Pair>> {
        let (Self { regression, predictor, .. }, count) = (*self, means.len());
        let (evaluator, units, width) = (&predictor.means.evaluator, &predictor.means.units, regression.layout.width);
        let (coded, mut fits) = fits_of(cells, evaluator, &predictor.estimates())?;
        // A level of zeros has a fit of nothing but rounding, which must not be divided by.
        let rounding = 1e-14 * extent(&fits[0]).width();
        fits[0].iter_mut().filter(|fit| fit.abs() < rounding).for_each(|fit| *fit = 0.0);
        let neighbours =
            predictor.band.neighbours.iter().map(|other| Ok(fits_of(cells, other, &[&other.estimate])?.1.remove(0)));
        let neighbours = neighbours.collect::<Result<Vec<_>>>()?;
        let with_others = |cell: usize| {
            let solved = regression.covariance_times(&dense(&coded, cell, width));
            Dd::round_all(coded.times(|column| solved[column]).into()).into_owned()
        };
        let covariance: Vec<_> = (0..count).map(with_others).collect();
        let home = fits[0].clone();
        let is_estimable = self.fill(cells, &coded, (fits, &neighbours), &covariance, means, notes)?;

        let in_units =
            |estimate: &Estimate, fits: &[f64]| units.limited(units.inverse.apply(estimate.scale.invert(fits)));
        let mut estimates = Estimates {
            covariance: covariance.iter().map(|row| map(row, |own| own * regression.free_sigma().powi(2))).collect(),
            at_neighbours: predictor
                .band
                .neighbours
                .iter()
                .zip(&neighbours)
                .map(|(other, fits)| in_units(&other.estimate, fits))
                .collect(),
            fits: home,
            at_nodes: Vec::new(),
            stretch: 1.0,
        };
        // Where neither level can be estimated, what they lack may still cancel between them. Beside
        // levels that can be, such a pair is one of a nested factor that belongs to another family.
        let has_no_means = !is_estimable.contains(&true);
        let has_contrast = |&(first, second): &(usize, usize)| match [is_estimable[first], is_estimable[second]] {
            [false, false] if has_no_means => {
                let [own, other] = [first, second].map(|cell| dense(&coded, cell, width));
                regression.can_estimate(&own.iter().zip(other).map(|(&own, other)| (own - other).0).collect::<Vec<_>>())
            }
            [own, other] => own && other,
        };
        let indexes: Vec<_> =
            (0..count).flat_map(|first| (first + 1..count).map(move |second| (first, second))).collect();
        let is_known: Vec<_> = indexes.iter().map(has_contrast).collect();
        let statistic = |(&pair, &is_known): (&(usize, usize), &bool)| match estimates.error(pair) {
            error if is_known && error > 0.0 => (estimates.fits[pair.0] - estimates.fits[pair.1]) / error,
            _ => f64::NAN,
        };
        let (p_values, critical) = adjuster.adjusted(&indexes.iter().zip(&is_known).map(statistic).collect::<Vec<_>>());
        if regression.design.estimated_powers() > 0 && critical.is_finite() {
            let band = Band::new(regression, 1.0 - t_tail(critical, adjuster.df), 8);
            let nodes: Vec<_> =
                band.nodes.iter().map(|(estimate, _)| estimate).filter(|_| band.nodes.len() > 1).collect();
            estimates.at_nodes = nodes
                .iter()
                .zip(fits_of(cells, evaluator, &nodes)?.1)
                .map(|(estimate, fits)| in_units(estimate, &fits))
                .collect();
            estimates.stretch = band.radius / predictor.band.radius;
        }
        let mut pairs = Vec::with_capacity(indexes.len());
        for run in indexes.chunks(1024) {
            let [differences, ratios] =
                [Measure::Difference, if units.is_never_negative { Measure::Ratio } else { Measure::SignedRatio }]
                    .map(|measure| estimates.measured(units, run, measure, critical));
            for ((&(first, second), difference), ratio) in run.iter().zip(differences).zip(ratios) {
                let shown = |own, needs_no_levels: bool| {
                    if is_known[pairs.len()] && (is_estimable[first] || needs_no_levels) { own } else { (None, None) }
                };
                let ((difference, difference_ci), (ratio, ratio_ci)) =
                    (shown(difference, units.is_linear()), shown(ratio, regression.is_logarithmic()));
                let (family, p_value) = (means[first].family.clone(), finite(p_values[pairs.len()]));
                pairs.push(Pair {
                    first: means[first].level.clone(),
                    second: means[second].level.clone(),
                    family,
                    difference,
                    difference_ci,
                    ratio,
                    ratio_ci,
                    p_value,
                });
            }
        }

        let p_value = |a: usize, b: usize| p_values[a.min(b) * (2 * count - a.min(b) - 1) / 2 + a.abs_diff(b) - 1];
        let mut order: Vec<_> = (0..count).filter(|&cell| is_estimable[cell]).collect();
        let direction = if units.inverse.is_increasing() { 1.0 } else { -1.0 };
        order.order_by(|&a, &b| (direction * estimates.fits[a]).total_cmp(&(direction * estimates.fits[b])));
        if order.iter().all(|&a| order.iter().all(|&b| a == b || !p_value(a, b).is_nan())) {
            match letters(&order, |a, b| p_value(a, b) >= 1.0 - adjuster.level) {
                Some(letters) => order.iter().zip(letters).for_each(|(&cell, own)| means[cell].letters = Some(own)),
                None => {
                    notes.push("The levels fall into more groups than there are letters, so they have none.".into())
                }
            }
        }
        notes.extend((adjuster.adjust == Adjust::Holm && count > 2).then(|| {
            "Holm's steps give no intervals, so these are Bonferroni's, which may hold \"no difference\" where the \
             test rejects it."
                .into()
        }));
        Ok(pairs)
    }

    /// Gives each of `means` its values, and says which of them the data can estimate.
    fn fill(
        &self,
        cells: &Cells,
        coded: &Coded<Dd>,
        (fits, neighbours): (Vec<Vec<f64>>, &[Vec<f64>]),
        covariance: &[Vec<f64>],
        means: &mut [MarginalMean],
        notes: &mut Vec<String>,
    ) -> Result<Vec<bool>> {
        let (Self { regression, predictor, .. }, count) = (*self, means.len());
        let own_weights =
            regression.design.weights.as_ref().filter(|_| regression.glm.is_none()).map(|own| own.of_new(&cells.block));
        let spread = match &predictor.means.spread {
            Some((spread, _)) => {
                let coded = cells.coded(&spread.design, &spread.layout, &spread.shift)?.0.rounded();
                RowSpread {
                    weights: Some(spread.weights(own_weights.as_deref(), Some(&coded), count)),
                    coded: Some(coded),
                }
            }
            None => RowSpread { weights: own_weights, coded: None },
        };
        let variances = (0..count).map(|cell| covariance[cell][cell].clamp(0.0, f64::INFINITY)).collect();
        let projected = Projected {
            coded: coded.clone().rounded(),
            fits,
            leverages: Vec::new(),
            variances,
            unseen: Default::default(),
        };
        let mut spans =
            predictor.spans_of(predictor.beyond(&cells.block, &vec![0.0; count]), projected, neighbours, &spread);
        spans.correction_variances = self.distribution.correction.as_ref().map(|own| {
            (0..count)
                .map(|cell| own.sandwich.variance_of(&*own.information, &dense(coded, cell, regression.layout.width)))
                .collect()
        });
        let is_estimable: Vec<_> = spans.fits.iter().map(|fit| !fit.is_nan()).collect();
        let (values, gaps) = predictor.predict_from(spans, spread);
        for (cell, own) in means.iter_mut().enumerate() {
            let Prediction { median, median_ci, mean, mean_ci, .. } =
                Prediction::new(0, &|column| values[column][cell]);
            (own.median, own.median_ci, own.mean, own.mean_ci) = (median, median_ci, mean, mean_ci);
        }
        let lacking = words::list(
            means.iter().zip(&is_estimable).filter(|(_, is_estimable)| !**is_estimable).map(|(own, _)| &own.level),
        );
        let remarks = [
            (
                gaps.inestimable > 0,
                format!(
                    "There is no mean for {lacking} ({}): it would rest on a combination of levels or values that no \
                     fitted row has. Where one factor is nested in another, compare the inner one with --within, or \
                     leave it out and name it in --cluster.",
                    means[0].family
                ),
            ),
            (
                gaps.separated > 0,
                format!(
                    "There is no mean for {lacking} ({}): it would rest on rows in which the response never varied.",
                    means[0].family
                ),
            ),
            (
                gaps.weightless > 0 && !predictor.means.units.is_linear(),
                "The mean of a transformed response depends on the weight, so give its columns with --at.".into(),
            ),
            (
                values[8].contains(&1.0),
                "A value that is held lies beyond the fitted data, where the model is untested.".into(),
            ),
        ];
        notes.extend(remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note));
        Ok(is_estimable)
    }
}
