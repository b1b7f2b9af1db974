//! The fit along each predictor, across interactions and over a plane, with the other predictors held.

use super::drawn::{Carrier, quantile_row};
use super::{Axis, Curve, CurvePoint, Drawn, FitPlots, Scatter, Surface, SurfaceDot};
use crate::Result;
use crate::data::{Block, Column};
use crate::design::{Node, Scale, Variable};
use crate::model::{Dependencies, ascending};
use crate::numeric::distributions::t_critical;
use crate::numeric::kernels::{all_finite, extent, zip};
use crate::numeric::{Extent, finite};
use crate::predict::{Predictor, Survey};

/// More curves than this cannot be told apart in one plot.
const MOST_CURVES: usize = 6;

pub struct Fits<'a> {
    drawn: &'a Drawn<'a>,
    /// `None` if the response has no original units.
    predictor: Option<Predictor>,
    dependencies: Dependencies,
    level: f64,
}

/// The fit along one predictor, with some others at the values that one row has.
struct Trace {
    label: String,
    block: Block<'static>,
    /// Working values: the fit, then the ends of the confidence and of the prediction interval.
    heights: [Vec<f64>; 5],
    /// The same with the uncertainty of estimated powers, if the response has original units.
    widened: Option<[Vec<f64>; 5]>,
}

impl<'a> Fits<'a> {
    pub fn new(drawn: &'a Drawn<'a>, level: f64) -> Result<Self> {
        // The survey serves only the means, which are not drawn, so the sample's will do.
        let surveyed = drawn.block.fold(&Survey(drawn.scorer.clone()))?;
        let predictor = Predictor::new(drawn.regression, &surveyed, level).ok();
        Ok(Self { drawn, predictor, dependencies: Dependencies::of(drawn.regression), level })
    }

    /// A plot for each predictor. A lone numeric one gets a curve for each group, in place of those factors' plots.
    pub fn along_predictors(&self) -> Result<Vec<FitPlots>> {
        let (mut factors, mut curves) = (Vec::new(), 1);
        if self.numeric().len() == 1 {
            for carrier in self.drawn.plotted().iter().filter(|carrier| !carrier.is_numeric()) {
                if curves * carrier.examples.len() <= MOST_CURVES {
                    curves *= carrier.examples.len();
                    factors.push(carrier);
                }
            }
        }
        let alone = self.drawn.plotted().iter().filter(|own| factors.iter().all(|factor| factor.input != own.input));
        alone.map(|carrier| self.along(carrier, if carrier.is_numeric() { &factors } else { &[] })).collect()
    }

    fn along(&self, carrier: &Carrier, factors: &[&Carrier]) -> Result<FitPlots> {
        let drawn = self.drawn;
        let cell =
            |row: usize| factors.iter().fold(0, |cell, own| cell * own.examples.len() + own.places[row] as usize);
        let mut cells: Vec<_> = (0..drawn.block.len()).map(|row| (cell(row), row)).collect();
        cells.sort_unstable();
        let (mut traces, mut curve_of) = (Vec::new(), vec![0; cells.len()]);
        for members in cells.chunk_by(|a, b| a.0 == b.0) {
            members.iter().for_each(|&(_, row)| curve_of[row] = traces.len());
            let span = extent(&members.iter().map(|&(_, row)| carrier.places[row]).collect::<Vec<_>>());
            traces.push(self.trace(carrier, span, factors, members[0].1 as u32)?);
        }
        let free = [&[carrier], factors].concat();
        let (_, partial) = self.partial_residuals(&free)?;
        let plot = |original: bool| {
            let mut scatter = self.plot(carrier, &traces, &free, original);
            let places = self.straightened(carrier, &drawn.block, original).unwrap_or_else(|| carrier.places.clone());
            scatter.dots = drawn.dots(&places, &self.shown(&partial, original), |row| curve_of[row]);
            scatter
        };
        let differs = drawn.regression.design.response.is_transformed() || self.form(carrier).is_some();
        Ok(FitPlots {
            predictor: carrier.axis.label.clone(),
            original: self.predictor.is_some().then(|| plot(true)),
            transformed: differs.then(|| plot(false)),
        })
    }

    /// On the transformed scale, which is where the model says that slopes differ.
    pub fn interactions(&self) -> Result<Vec<Scatter>> {
        let plot = |[along, across]: [&Carrier; 2]| {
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
        const SIDE: usize = 15;
        let interacting = || self.pairs().into_iter().find(|pair| pair.iter().all(|carrier| carrier.is_numeric()));
        let Some(pair) = <[_; 2]>::try_from(self.numeric()).ok().or_else(interacting) else { return Ok(None) };
        let (drawn, original) = (self.drawn, self.predictor.is_some());
        let mut block = self.typical(SIDE * SIDE);
        for (carrier, stride) in pair.iter().zip([1, SIDE]) {
            let span = extent(&carrier.places);
            let value = |node: usize| span.along((node / stride % SIDE) as f64 / (SIDE - 1) as f64);
            block.columns[carrier.input] = Column::Numbers((0..SIDE * SIDE).map(value).collect());
        }
        let heights = self.shown(&self.fitted(&block)?, original);
        let [x, y] = pair.map(|carrier| block.columns[carrier.input].numbers());
        let nodes: Vec<_> = (0..SIDE * SIDE).map(|node| Some([x[node], y[node], finite(heights[node])?])).collect();
        let (fits, partial) = self.partial_residuals(&pair)?;
        let [fits, partial] = [fits, partial].map(|values| self.shown(&values, original));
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
            labels: [pair[0].axis.label.clone(), pair[1].axis.label.clone(), self.response_label(original)],
            grid: nodes.chunks(SIDE).map(<[_]>::to_vec).collect(),
            dots: dots.filter(|dot| (dot.at[2] + dot.fit).is_finite()).collect(),
            held: self.held(&pair),
        }))
    }

    fn numeric(&self) -> Vec<&'a Carrier> {
        self.drawn.predictors.iter().filter(|carrier| carrier.is_numeric()).collect()
    }

    /// The first few pairs of predictors that share a term, with the one that has more values in front.
    fn pairs(&self) -> Vec<[&'a Carrier; 2]> {
        let (design, mut pairs) = (&self.drawn.regression.design, Vec::<[&Carrier; 2]>::new());
        for term in &design.terms {
            let reads =
                |carrier: &&Carrier| term.variables().any(|own| design.variables[own].inputs.contains(&carrier.input));
            let mut carriers: Vec<_> = self.drawn.predictors.iter().filter(reads).collect();
            carriers.sort_by_key(|carrier| (!carrier.is_numeric(), std::cmp::Reverse(carrier.examples.len())));
            for (index, &along) in carriers.iter().enumerate() {
                for &across in &carriers[index + 1..] {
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
        for carrier in &self.drawn.predictors {
            block.columns[carrier.input] = columns[carrier.input].gather(&vec![carrier.typical; rows]);
        }
        block
    }

    fn held(&self, free: &[&Carrier]) -> Vec<String> {
        let others = self.drawn.predictors.iter().filter(|own| free.iter().all(|free| free.input != own.input));
        others.map(|carrier| carrier.setting(carrier.typical)).collect()
    }

    fn fitted(&self, block: &Block<'_>) -> Result<Vec<f64>> {
        let scorer = &self.drawn.scorer;
        let mut projected = scorer.project(block, &[&scorer.estimate], false)?;
        Ok(self.dependencies.screen(&projected.coded, projected.fits.remove(0)))
    }

    /// Each row's fit with all but the `free` predictors made typical, and that plus its residual.
    fn partial_residuals(&self, free: &[&Carrier]) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut block = self.typical(self.drawn.block.len());
        free.iter().for_each(|own| block.columns[own.input] = self.drawn.block.columns[own.input].clone());
        let fits = self.fitted(&block)?;
        let partial = zip(&fits, &self.drawn.scored.residuals, |fit, residual| fit + residual);
        Ok((fits, partial))
    }

    /// Along `carrier`, over `span` or its levels, with the `fixed` predictors as in the row with the index `row`.
    /// With weights, the prediction interval is that of a row of median weight.
    fn trace(&self, carrier: &Carrier, span: Extent, fixed: &[&Carrier], row: u32) -> Result<Trace> {
        const STEPS: u32 = 60;
        let columns = &self.drawn.block.columns;
        // Points crowd toward the ends, where a logarithm or a reciprocal bends the most.
        let place =
            |step: u32| span.along(0.5 - 0.5 * (std::f64::consts::PI * f64::from(step) / f64::from(STEPS)).cos());
        let column = match carrier.is_numeric() {
            true => Column::Numbers((0..=STEPS).map(place).collect()),
            false => columns[carrier.input].gather(&carrier.examples),
        };
        let mut block = self.typical(column.len());
        fixed.iter().for_each(|own| block.columns[own.input] = columns[own.input].gather(&vec![row; column.len()]));
        block.columns[carrier.input] = column;
        let label = fixed.iter().map(|own| own.setting(row)).collect::<Vec<_>>().join(", ");
        let roots = &self.drawn.scored.roots;
        let weight = roots[quantile_row(roots, 0.5) as usize].powi(2);
        let widened = |predictor: &Predictor| {
            let spans = predictor.spans(&block, Some(&vec![weight; block.len()]))?;
            let ([low, high], [lowest, highest]) = (spans.median, spans.observation);
            Ok::<_, crate::Error>([spans.fits, low, high, lowest, highest])
        };
        let widened = self.predictor.as_ref().map(widened).transpose()?;
        Ok(Trace { label, heights: self.t_intervals(&block, weight)?, widened, block })
    }

    fn t_intervals(&self, block: &Block<'_>, weight: f64) -> Result<[Vec<f64>; 5]> {
        let scorer = &self.drawn.scorer;
        let mut projected = scorer.project(block, &[&scorer.estimate], true)?;
        let fits = self.dependencies.screen(&projected.coded, projected.fits.remove(0));
        let radius = t_critical(self.level, scorer.df) * scorer.sigma();
        let end = |(side, own): (f64, f64)| {
            zip(&fits, &projected.leverages, |fit, leverage| fit + side * radius * (leverage + own).sqrt())
        };
        let [low, high, lowest, highest] =
            [(-1.0, 0.0), (1.0, 0.0), (-1.0, 1.0 / weight), (1.0, 1.0 / weight)].map(end);
        Ok([fits, low, high, lowest, highest])
    }

    /// Working values in the original units, or else on the coefficients' scale.
    fn shown(&self, working: &[f64], original: bool) -> Vec<f64> {
        match self.predictor.as_ref().filter(|_| original) {
            Some(predictor) => predictor.units.original(working),
            None => self.drawn.scorer.estimate.scale.printed(working),
        }
    }

    fn response_label(&self, original: bool) -> String {
        if original {
            self.drawn.regression.design.response.original_label.clone()
        } else {
            self.drawn.response_label()
        }
    }

    /// The one function of `carrier` alone, such as its logarithm, through which it enters the model.
    fn form(&self, carrier: &Carrier) -> Option<&'a Variable> {
        let mut readers =
            self.drawn.regression.design.variables.iter().filter(|own| own.inputs.contains(&carrier.input));
        let variable = readers.next().filter(|_| readers.next().is_none() && carrier.is_numeric())?;
        let is_function = matches!(variable.columns(), [(_, node)] if *node != Node::Column(carrier.input));
        (is_function && variable.inputs.len() == 1).then_some(variable)
    }

    /// The values of [`Self::form`], unless the plot is in the `original` units.
    fn straightened(&self, carrier: &Carrier, block: &Block<'_>, original: bool) -> Option<Vec<f64>> {
        let (variable, constants) =
            (self.form(carrier).filter(|_| !original)?, &self.drawn.regression.design.constants);
        let values = variable.columns()[0].1.evaluate::<f64>(block, constants);
        Some(variable.power().map_or(Scale::IDENTITY, |(power, _)| power.scale(constants)).printed(&values))
    }

    fn plot(&self, carrier: &Carrier, traces: &[Trace], free: &[&Carrier], original: bool) -> Scatter {
        let curve = |trace: &Trace| {
            let places = match carrier.is_numeric() {
                true => self
                    .straightened(carrier, &trace.block, original)
                    .unwrap_or_else(|| trace.block.columns[carrier.input].numbers().to_vec()),
                false => (0..trace.block.len()).map(|place| place as f64).collect(),
            };
            let heights = trace.widened.as_ref().filter(|_| original).unwrap_or(&trace.heights);
            let [fits, low, high, lowest, highest] = heights.each_ref().map(|own| self.shown(own, original));
            let band = |a: f64, b: f64| (!a.is_nan() && !b.is_nan()).then(|| ascending(a, b));
            let point = |at: usize| CurvePoint {
                x: places[at],
                y: fits[at],
                confidence: band(low[at], high[at]),
                prediction: band(lowest[at], highest[at]),
            };
            Curve {
                label: trace.label.clone(),
                slope: slope(&places, &fits).filter(|_| carrier.is_numeric()),
                points: (0..places.len()).map(point).filter(|point| all_finite(&[point.x, point.y])).collect(),
            }
        };
        let form = self.form(carrier).filter(|_| !original);
        Scatter {
            x: form.map_or_else(|| carrier.axis.clone(), |variable| Axis::quantity(&variable.label)),
            y: self.response_label(original),
            curves: traces.iter().map(curve).collect(),
            held: self.held(free),
            ..Scatter::default()
        }
    }
}

/// The slope of points that lie on a straight line.
fn slope(x: &[f64], y: &[f64]) -> Option<f64> {
    let slope = finite((y.last()? - y[0]) / (x.last()? - x[0]))?;
    let slack = 1e-6 * extent(y).width() + 1e-12 * y[0].abs();
    x.iter().zip(y).all(|(at, height)| (y[0] + slope * (at - x[0]) - height).abs() <= slack).then_some(slope)
}
