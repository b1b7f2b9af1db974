//! The numbers behind the plots agree with those of the other verbs.

use unbend::results::Portrait;
use unbend::{Model, Options, Point, Table};

fn table() -> Table<'static> {
    let x: Vec<_> = (1..=41).map(f64::from).collect();
    let z: Vec<_> = x.iter().map(|x| x * 17.0 % 41.0).collect();
    let y: Vec<_> =
        x.iter().zip(&z).map(|(x, z)| (3.0 + 0.2 * x + 0.004 * x * z + (7.0 * x * x).sin()).powi(2)).collect();
    Table::new().numbers("x", x).numbers("z", z).numbers("y", y).labels("g", (0..41).map(|row| ["a", "b"][row % 2]))
}

fn portrayed(formula: &str) -> (Model, Portrait) {
    let model = Model::fit(formula, &table().data(), &Options::default()).unwrap();
    let portrait = model.portrait(&table().data()).unwrap().one().unwrap();
    (model, portrait)
}

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-7 * (1.0 + expected.abs()), "{found} is not {expected}");
}

#[test]
fn a_curve_is_what_predict_gives_with_the_rest_at_its_median() {
    let (model, portrait) = portrayed("boxcox(y) ~ x + z");
    let plot = portrait.fits[0].original.as_ref().unwrap();
    assert_eq!(plot.held, ["z = 20"]);
    let point = plot.curves[0].points[17];
    let answer = model.predict_at(Some(&table().data()), &[Point::new().with("x", point.x).with("z", 20)]).unwrap();
    let predicted = answer.predictions.get(0).unwrap();
    assert_close(point.y, predicted.median.unwrap());
    assert_close(point.confidence.unwrap()[0].unwrap(), predicted.median_ci.unwrap()[0].unwrap());
    assert_close(point.prediction.unwrap()[1].unwrap(), predicted.pi.unwrap()[1].unwrap());
}

#[test]
fn one_predictor_shows_the_data_themselves_with_a_line_for_each_group() {
    let (_, portrait) = portrayed("sqrt(y) ~ x + g");
    let plot = portrait.fits[0].original.as_ref().unwrap();
    assert_eq!(plot.curves.iter().map(|curve| &curve.label).collect::<Vec<_>>(), ["g = a", "g = b"]);
    assert_eq!((portrait.fits.len(), plot.dots[1].curve), (1, 1));
    assert_close(plot.dots[0].y, (3.2 + 0.068 + 7f64.sin()).powi(2));
}

#[test]
fn slopes_follow_from_the_coefficients() {
    let (model, portrait) = portrayed("sqrt(y) ~ x * z");
    let coefficients = model.summary().unwrap().one().unwrap().coefficients;
    let middle = &portrait.interactions[0].curves[1];
    assert_eq!(middle.label, "z = 20");
    assert_close(middle.slope.unwrap(), coefficients[1].estimate.unwrap() + 20.0 * coefficients[3].estimate.unwrap());
}

#[test]
fn the_frames_and_the_plots_before_are_those_of_separate_fits() {
    let residuals = |formula| portrayed(formula).0.residuals(&table().data(), &[]).unwrap().residuals;
    let (_, portrait) = portrayed("log(y) ~ x + z");
    let sweep = portrait.sweep.unwrap();
    let frame = sweep.frames.iter().find(|frame| frame.lambda == 0.5).unwrap();
    assert_eq!(frame.dots.len(), 41);
    for (dot, row) in frame.dots.iter().zip(residuals("sqrt(y) ~ x + z").iter()) {
        assert_close(dot.residual, row.internal.unwrap());
    }
    for (dot, row) in portrait.before.unwrap().against_fits.dots.iter().zip(residuals("y ~ x + z").iter()) {
        assert_close(dot.x, row.fitted.unwrap());
        assert_close(dot.y, row.residual.unwrap());
    }
}

#[test]
fn the_histogram_holds_every_row() {
    let bars = portrayed("y ~ x").1.diagnostics.unwrap().histogram;
    assert_eq!(bars.iter().map(|bar| bar.count).sum::<u64>(), 41);
}
