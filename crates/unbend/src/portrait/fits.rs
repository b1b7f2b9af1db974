//! The fit along each predictor, across interactions and over a plane, with the other predictors held.

use std::sync::Arc;

use super::drawn::{Covariate, quantile_row};
use super::{Axis, Contours, Curve, CurvePoint, Dot, Drawn, FitPlots, Logarithm, Scatter, Surface, SurfaceDot};
use crate::Result;
use crate::data::{Block, Column};
use crate::design::{Family, Node, Scale, Spread, Variable};
use crate::fit::{Band, Dependencies, Regression, ascending};
use crate::formula::Expr;
use crate::numeric::kernels::{all_finite, extent, product, zip};
use crate::numeric::{Extent, Ordered, finite};
use crate::predict::{Distribution, Predictor};

/// More curves than this cannot be told apart in one plot.
const MOST_CURVES: usize = 6;

pub struct Fits<'a> {
    pub(super) drawn: &'a Drawn<'a>,
    pub(super) regression: &'a Regression,
    pub(super) spread: Option<Arc<Spread>>,
    /// `None` if the response has no original units.
    pub(super) predictor: Option<Predictor>,
    dependencies: Dependencies,
    pub(super) level: f64,
}

/// The fit along one predictor, with some others at the values that one row has.
struct Trace {
    label: String,
    block: Block<'static>,
    /// Working values: the fit, then the ends of the confidence and of the prediction interval.
    heights: [Vec<f64>; 5],
    /// The same in the original units, if the response has them, and with the uncertainty of estimated powers.
    widened: Option<[Vec<f64>; 5]>,
}

impl<'a> Fits<'a> {
    /// `regression` is the fit that the answers take their intervals from.
    pub fn new(drawn: &'a Drawn<'a>, regression: &'a Regression, distribution: &Distribution, level: f64) -> Self {
        let (predictor, spread) = (
            Predictor::new(regression, distribution, level).ok(),
            distribution.spread_in(regression).map(|own| own.spread),
        );
        Self { drawn, regression, predictor, spread, dependencies: Dependencies::of(regression), level }
    }

    /// A plot for each of the first `most` predictors. A lone numeric one gets a curve for each group, in place of
    /// those factors' plots. Where all are factors, each plot sets the levels of the others side by side, so that
    /// its points are the responses themselves.
    pub fn along_predictors(&self, most: usize) -> Result<Vec<FitPlots>> {
        let (plotted, numeric) = (self.drawn.plotted(), self.numeric());
        let factors_beside = |covariate: &Covariate| {
            let (mut factors, mut curves) = (Vec::new(), 1);
            for other in plotted.iter().filter(|other| !other.is_numeric() && other.input != covariate.input) {
                if curves * other.examples.len() <= MOST_CURVES {
                    curves *= other.examples.len();
                    factors.push(other);
                }
            }
            factors
        };
        let grouping = if let [lone] = numeric[..] { factors_beside(lone) } else { Vec::new() };
        let plot = |covariate: &Covariate| match factors_beside(covariate) {
            others if numeric.is_empty() && others.len() + 1 == plotted.len() => self.along(covariate, &others),
            _ => self.along(covariate, if covariate.is_numeric() { &grouping } else { &[] }),
        };
        plotted
            .iter()
            .filter(|own| grouping.iter().all(|factor| factor.input != own.input))
            .take(most)
            .map(plot)
            .collect()
    }

    fn along(&self, covariate: &Covariate, factors: &[&Covariate]) -> Result<FitPlots> {
        let drawn = self.drawn;
        let cell =
            |row: usize| factors.iter().fold(0, |cell, own| cell * own.examples.len() + own.places[row] as usize);
        let mut cells: Vec<_> = (0..drawn.block.len()).map(|row| (cell(row), row)).collect();
        cells.sort_unstable();
        let (mut traces, mut curve_of) = (Vec::new(), vec![0; cells.len()]);
        for members in cells.chunk_by(|a, b| a.0 == b.0) {
            members.iter().for_each(|&(_, row)| curve_of[row] = traces.len());
            let span = extent(&members.iter().map(|&(_, row)| covariate.places[row]).collect::<Vec<_>>());
            traces.push(self.trace(covariate, span, factors, members[0].1 as u32)?);
        }
        let free = [&[covariate], factors].concat();
        let (fits, partial) = self.partial_residuals(&free)?;
        let plot = |original: bool| {
            let mut scatter = self.plot(covariate, &traces, &free, original);
            let places =
                self.straightened(covariate, &drawn.block, original).unwrap_or_else(|| covariate.places.clone());
            let heights = self.shown_partial(&fits, &partial, original);
            scatter.dots = drawn.dots(&places, &heights, |row| curve_of[row]);
            scatter.beyond = heights.iter().filter(|height| original && !height.is_finite()).count() as u64;
            scatter
        };
        let differs = drawn.regression.design.response.is_transformed() || self.form(covariate).is_some();
        Ok(FitPlots {
            predictor: covariate.axis.label.clone(),
            original: self.predictor.is_some().then(|| plot(true)),
            transformed: differs.then(|| plot(false)),
        })
    }

    /// On the transformed scale, which is where the model says that slopes differ.
    pub fn interactions(&self) -> Result<Vec<Scatter>> {
        let plot = |[along, across]: [&Covariate; 2]| {
            let mut rows = across.examples.clone();
            if across.is_numeric() {
                rows = [0.1, 0.5, 0.9].map(|share| quantile_row(&across.places, share)).into();
                rows.dedup_by_key(|row| across.places[*row as usize]);
            }
            let trace = |&row: &u32| self.trace(along, extent(&along.places), &[across], row);
            let traces = rows.iter().take(MOST_CURVES).map(trace).collect::<Result<Vec<_>>>()?;
            Ok(self.plot(along, &traces, &[along, across], false))
        };
        self.pairs().into_iter().map(plot).collect()
    }

    /// Over the only two numeric predictors, or else the first two that interact.
    pub fn surface(&self) -> Result<Option<Surface>> {
        let interacting = || self.pairs().into_iter().find(|pair| pair.iter().all(|covariate| covariate.is_numeric()));
        let Some(pair) = <[_; 2]>::try_from(self.numeric()).ok().or_else(interacting) else { return Ok(None) };
        let (drawn, original) = (self.drawn, self.predictor.is_some());
        let (fits, partial) = self.partial_residuals(&pair)?;
        let (partial, fits) = (self.shown_partial(&fits, &partial, original), self.shown(&fits, original));
        let thinned = drawn.thinned(400);
        let dots = (0..drawn.block.len())
            .filter(|&row| {
                thinned.binary_search(&(row as u32)).is_ok() || drawn.unusual.contains(&drawn.block.rows[row])
            })
            .map(|row| SurfaceDot {
                row: drawn.block.rows[row],
                at: [pair[0].places[row], pair[1].places[row], partial[row]],
                fit: fits[row],
            });
        Ok(Some(Surface {
            labels: self.labels(pair),
            grid: self.grid(pair, 15)?,
            dots: dots.filter(|dot| (dot.at[2] + dot.fit).is_finite()).collect(),
            held: self.held(&pair),
        }))
    }

    fn labels(&self, pair: [&Covariate; 2]) -> [String; 3] {
        [pair[0].axis.label.clone(), pair[1].axis.label.clone(), self.response_label(self.predictor.is_some())]
    }

    /// The fit over two numeric predictors, with so many points to a side.
    fn grid(&self, pair: [&Covariate; 2], side: usize) -> Result<Vec<Vec<Option<[f64; 3]>>>> {
        let mut block = self.typical(side * side);
        for (covariate, stride) in pair.iter().zip([1, side]) {
            let span = extent(&covariate.places);
            let value = |node: usize| span.along((node / stride % side) as f64 / (side - 1) as f64);
            block.columns[covariate.input] = Column::Numbers((0..side * side).map(value).collect());
        }
        let heights = self.shown(&self.fitted(&block)?, self.predictor.is_some());
        let [x, y] = pair.map(|covariate| block.columns[covariate.input].numbers());
        let nodes: Vec<_> = (0..side * side).map(|node| Some([x[node], y[node], finite(heights[node])?])).collect();
        Ok(nodes.chunks(side).map(<[_]>::to_vec).collect())
    }

    pub fn contours(&self) -> Result<Vec<Contours>> {
        let (drawn, numeric) = (self.drawn, self.numeric());
        let mut pairs: Vec<_> =
            self.pairs().into_iter().filter(|pair| pair.iter().all(|own| own.is_numeric())).collect();
        let bent: Vec<_> = numeric
            .iter()
            .filter(|own| numeric.len() == 2 || drawn.regression.design.columns_of(own.input) > 1)
            .take(3)
            .collect();
        for (first, second) in (0..bent.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let is_new = |pair: &[&Covariate; 2]| {
                pair.iter().any(|own| own.input != bent[first].input && own.input != bent[second].input)
            };
            if pairs.iter().all(is_new) {
                pairs.push([bent[first], bent[second]]);
            }
        }
        let plot = |pair: [&Covariate; 2]| {
            let dot = |row: usize| Dot {
                row: drawn.block.rows[row],
                x: pair[0].places[row],
                y: pair[1].places[row],
                curve: 0,
            };
            let dots = drawn.thinned(300).into_iter().map(|row| dot(row as usize)).collect();
            Ok(Contours { labels: self.labels(pair), grid: self.grid(pair, 41)?, dots, held: self.held(&pair) })
        };
        pairs.into_iter().take(3).map(plot).collect()
    }

    fn numeric(&self) -> Vec<&'a Covariate> {
        self.drawn.predictors.iter().filter(|covariate| covariate.is_numeric()).collect()
    }

    /// The first few pairs of predictors that share a term, with the one that has more values in front.
    fn pairs(&self) -> Vec<[&'a Covariate; 2]> {
        let (design, mut pairs) = (&self.drawn.regression.design, Vec::<[&Covariate; 2]>::new());
        for term in &design.terms {
            let reads = |covariate: &&Covariate| {
                term.variables().any(|own| design.variables[own].inputs.contains(&covariate.input))
            };
            let mut covariates: Vec<_> = self.drawn.predictors.iter().filter(reads).collect();
            covariates.order_by_key(|covariate| (!covariate.is_numeric(), std::cmp::Reverse(covariate.examples.len())));
            for (index, &along) in covariates.iter().enumerate() {
                for &across in &covariates[index + 1..] {
                    if pairs.len() < 6 && !pairs.iter().any(|[a, b]| (a.input, b.input) == (along.input, across.input))
                    {
                        pairs.push([along, across]);
                    }
                }
            }
        }
        pairs
    }

    /// `rows` copies of a row whose predictors are all typical.
    fn typical(&self, rows: usize) -> Block<'static> {
        let columns = &self.drawn.block.columns;
        let mut block = Block { rows: vec![1; rows].into(), columns: vec![Column::Absent; columns.len()] };
        for covariate in self.drawn.predictors.iter().chain(&self.drawn.of_variance) {
            block.columns[covariate.input] = columns[covariate.input].gather(&vec![covariate.typical; rows]);
        }
        block
    }

    pub(super) fn held(&self, free: &[&Covariate]) -> Vec<String> {
        let others = self.drawn.predictors.iter().filter(|own| free.iter().all(|free| free.input != own.input));
        others.map(|covariate| covariate.setting(covariate.typical)).collect()
    }

    fn fitted(&self, block: &Block<'_>) -> Result<Vec<f64>> {
        self.dependencies.fits(&self.drawn.evaluator, block)
    }

    /// σ² over the variance that the spread gives each row.
    pub(super) fn precisions(&self, block: &Block<'_>) -> Vec<f64> {
        self.spread.as_ref().map_or(vec![1.0; block.len()], |spread| {
            spread.weights(None, spread.coded_new(block).as_ref(), block.len())
        })
    }

    /// Each row's fit with all but the `free` predictors made typical, and that plus its residual at the spread there.
    pub(super) fn partial_residuals(&self, free: &[&Covariate]) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut block = self.typical(self.drawn.block.len());
        free.iter().for_each(|own| block.columns[own.input] = self.drawn.block.columns[own.input].clone());
        let (fits, scales) = (
            self.fitted(&block)?,
            zip(&self.precisions(&self.drawn.block), &self.precisions(&block), |own, there| (own / there).sqrt()),
        );
        let partial = zip(&fits, &product(&self.drawn.evaluated.residuals, &scales), |fit, residual| fit + residual);
        Ok((fits, partial))
    }

    /// The median of the weights or the trials that the user gave.
    pub(super) fn typical_weight(&self) -> f64 {
        let (design, block) = (&self.regression.design, &self.drawn.block);
        let weights = match self.predictor.as_ref().and_then(|own| own.means.family.as_ref()) {
            Some(family) => family.sizes(design, block).map(Into::into),
            None => design.weights.as_ref().map(|weights| weights.of(block)),
        };
        weights.map_or(1.0, |weights| weights[quantile_row(&weights, 0.5) as usize])
    }

    /// Points along `covariate`, over `span` or its levels, with the `fixed` predictors as in the row with the index
    /// `row`.
    pub(super) fn path(&self, covariate: &Covariate, span: Extent, fixed: &[&Covariate], row: u32) -> Block<'static> {
        const STEPS: u32 = 60;
        let columns = &self.drawn.block.columns;
        // Points crowd toward the ends, where a logarithm or a reciprocal bends the most.
        let place =
            |step: u32| span.along(0.5 - 0.5 * (std::f64::consts::PI * f64::from(step) / f64::from(STEPS)).cos());
        let column = match covariate.is_numeric() {
            true => Column::Numbers((0..=STEPS).map(place).collect()),
            false => columns[covariate.input].gather(&covariate.examples),
        };
        let mut block = self.typical(column.len());
        fixed.iter().for_each(|own| block.columns[own.input] = columns[own.input].gather(&vec![row; column.len()]));
        block.columns[covariate.input] = column;
        block
    }

    /// The fit along that path.
    /// With weights, the prediction interval is that of a row of median weight.
    fn trace(&self, covariate: &Covariate, span: Extent, fixed: &[&Covariate], row: u32) -> Result<Trace> {
        let block = self.path(covariate, span, fixed, row);
        let label = fixed.iter().map(|own| own.setting(row)).collect::<Vec<_>>().join(", ");
        let weights = vec![self.typical_weight(); block.len()];
        // A generalised model's responses do not lie around its fit on the link's scale.
        let precisions = if self.regression.glm.is_some() {
            vec![f64::NAN; block.len()]
        } else {
            product(&weights, &self.precisions(&block))
        };
        let widened = |predictor: &Predictor| {
            let spread = predictor.means.spread_at(&block, Some(weights.clone()));
            let own = predictor.in_original_units(&predictor.spans(&block, &spread)?, &spread);
            Ok::<_, crate::Error>(own.map(|values| predictor.means.units.limited(values)))
        };
        let widened = self.predictor.as_ref().map(widened).transpose()?;
        Ok(Trace { label, heights: self.t_intervals(&block, &precisions)?, widened, block })
    }

    fn t_intervals(&self, block: &Block<'_>, weights: &[f64]) -> Result<[Vec<f64>; 5]> {
        let evaluator = self.regression.evaluator();
        let mut projected = evaluator.project(block, &[&evaluator.estimate], true)?;
        let fits = self.dependencies.screen(&projected.coded, projected.fits.remove(0));
        let radius = Band::at_known_powers(self.regression, self.level).radius;
        let ends = |variances: &[f64]| {
            [-1.0, 1.0].map(|side| zip(&fits, variances, |fit, variance| fit + side * radius * variance.sqrt()))
        };
        let ([low, high], [lowest, highest]) = (
            ends(&projected.variances),
            ends(&zip(&projected.variances, weights, |variance, weight| variance + 1.0 / weight)),
        );
        Ok([fits, low, high, lowest, highest])
    }

    /// Working values in the original units, or else on the coefficients' scale.
    fn shown(&self, working: &[f64], original: bool) -> Vec<f64> {
        match self.predictor.as_ref().filter(|_| original) {
            Some(predictor) => predictor.means.units.original(working),
            None => self.drawn.evaluator.estimate.scale.printed(working),
        }
    }

    /// The same for the partial residuals around these `fits`. A generalised model's response need not have a link, as
    /// a count of zero has no logarithm, so in the original units it is moved as its mean is.
    fn shown_partial(&self, fits: &[f64], partial: &[f64], original: bool) -> Vec<f64> {
        let Some(family) = self.regression.family().filter(|_| original) else {
            let is_bent = original && self.regression.design.response.is_transformed();
            return if is_bent { self.within_reach(fits, partial) } else { self.shown(partial, original) };
        };
        let (responses, [there, own]) =
            (&self.drawn.evaluated.original, [fits, &self.drawn.evaluated.fits].map(|fits| self.shown(fits, true)));
        match family {
            Family::Binomial => zip(responses, &zip(&there, &own, |there, own| there - own), |y, moved| y + moved),
            _ => product(responses, &zip(&there, &own, |there, own| there / own)),
        }
    }

    /// Partial residuals in the original units. Undoing a steep transformation can throw one far past every response,
    /// where it would pass for an observation, so that one is NaN.
    fn within_reach(&self, fits: &[f64], partial: &[f64]) -> Vec<f64> {
        let observed = self.regression.totals.original;
        let (fits, margin) = (self.shown(fits, true), 0.1 * observed.width());
        let reach = |fit: f64| observed.low.min(fit) - margin..=observed.high.max(fit) + margin;
        zip(
            &self.shown(partial, true),
            &fits,
            |height, fit| if reach(fit).contains(&height) { height } else { f64::NAN },
        )
    }

    fn response_label(&self, original: bool) -> String {
        if original {
            self.drawn.regression.design.response.original_label.to_string()
        } else {
            self.drawn.response_label()
        }
    }

    /// The one function of `covariate` alone, such as its logarithm, through which it enters the model.
    fn form(&self, covariate: &Covariate) -> Option<&'a Variable> {
        let mut readers =
            self.drawn.regression.design.variables.iter().filter(|own| own.inputs.contains(&covariate.input));
        let variable = readers.next().filter(|_| readers.next().is_none() && covariate.is_numeric())?;
        let is_function = matches!(variable.columns(), [(_, node)] if *node != Node::Column(covariate.input));
        (is_function && variable.inputs.len() == 1).then_some(variable)
    }

    /// The values of [`Self::form`], unless the plot is in the `original` units.
    fn straightened(&self, covariate: &Covariate, block: &Block<'_>, original: bool) -> Option<Vec<f64>> {
        let (variable, constants) =
            (self.form(covariate).filter(|_| !original)?, &self.drawn.regression.design.constants);
        let values = variable.columns()[0].1.evaluate::<f64>(block, constants);
        Some(variable.power().map_or(Scale::IDENTITY, |(power, _)| power.scale(constants)).printed(&values))
    }

    fn plot(&self, covariate: &Covariate, traces: &[Trace], free: &[&Covariate], original: bool) -> Scatter {
        let curve = |trace: &Trace| {
            let places = match covariate.is_numeric() {
                true => self
                    .straightened(covariate, &trace.block, original)
                    .unwrap_or_else(|| trace.block.columns[covariate.input].numbers().to_vec()),
                false => (0..trace.block.len()).map(|place| place as f64).collect(),
            };
            let [fits, low, high, lowest, highest] = trace
                .widened
                .clone()
                .filter(|_| original)
                .unwrap_or_else(|| trace.heights.each_ref().map(|own| self.shown(own, original)));
            let band = |a: f64, b: f64| (!a.is_nan() && !b.is_nan()).then(|| ascending(a, b));
            let point = |at: usize| CurvePoint {
                x: places[at],
                y: fits[at],
                confidence: band(low[at], high[at]),
                prediction: band(lowest[at], highest[at]),
            };
            Curve {
                label: trace.label.clone(),
                slope: slope(&places, &fits).filter(|_| covariate.is_numeric()),
                points: (0..places.len()).map(point).filter(|point| all_finite(&[point.x, point.y])).collect(),
            }
        };
        let (form, response) = (self.form(covariate).filter(|_| !original), &self.regression.design.response);
        let is_fixed = !original && response.family.is_none();
        Scatter {
            logarithms: [
                form.and_then(|variable| logarithm(&variable.label, &Expr::name(&covariate.axis.label))),
                logarithm(&response.fixed_label, &response.original_label).filter(|_| is_fixed),
            ],
            x: form.map_or_else(|| covariate.axis.clone(), |variable| Axis::quantity(&variable.label.to_string())),
            y: self.response_label(original),
            curves: traces.iter().map(curve).collect(),
            held: self.held(free),
            ..Scatter::default()
        }
    }
}

/// What an axis of `expr` shows, if that is a logarithm of `of`.
fn logarithm(expr: &Expr, of: &Expr) -> Option<Logarithm> {
    let bases = [("log", std::f64::consts::E), ("ln", std::f64::consts::E), ("log10", 10.0), ("log2", 2.0)];
    let is_called = |name: &str| matches!(expr.call_to(&[name]), Some([only]) if only.value.bare() == of.bare());
    bases.into_iter().find(|(name, _)| is_called(name)).map(|(_, base)| Logarithm { of: of.spoken(), base })
}

/// The slope of points that lie on a straight line.
fn slope(x: &[f64], y: &[f64]) -> Option<f64> {
    let slope = finite((y.last()? - y[0]) / (x.last()? - x[0]))?;
    let slack = 1e-6 * extent(y).width() + 1e-12 * y[0].abs();
    x.iter().zip(y).all(|(at, height)| (y[0] + slope * (at - x[0]) - height).abs() <= slack).then_some(slope)
}
