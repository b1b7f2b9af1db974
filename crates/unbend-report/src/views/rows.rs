//! The views of `predict` and `residuals`.

use unbend::results::{
    About, Best, Calibration, Prediction, Predictions, Residuals, Row, Rows, Total, Unknowns, Written,
};
use unbend::words::{count, counted, number, percent};

use super::{Invocation, View, caveats, ci_name};
use crate::document::{Document, Part, UNDEFINED, cell, interval_cell};

/// The most rows that a document lists.
const MOST_ROWS: usize = 1_000;

/// A table of `rows`, each led by its copied columns and, unless it is a typed point, its number.
fn row_table<T>(document: &mut Document, rows: &Rows<T>, header: &[&str], cells: impl Fn(&T) -> Vec<String>) {
    let Some(first) = rows.get(0) else { return };
    let skipped = usize::from(first.kept.contains_key("at"));
    let header: Vec<_> = first.kept.keys().map(String::as_str).chain(header[skipped..].iter().copied()).collect();
    let line = |row: Row<T>| {
        let kept = row.kept.values().map(|value| {
            value
                .as_str()
                .map_or_else(|| if value.is_null() { UNDEFINED.into() } else { value.to_string() }, str::to_owned)
        });
        kept.chain(cells(&row).into_iter().skip(skipped)).collect()
    };
    document.table(&header, first.kept.len(), rows.iter().take(MOST_ROWS).map(line));
    if rows.len() > MOST_ROWS {
        document.aside(format!("These are the first of {}.", counted(rows.len() as u64, "row")));
    }
}

/// A prediction interval, without decimals where its ends are counts.
fn response_interval(interval: Option<unbend::Interval>) -> String {
    match interval {
        Some([Some(low), Some(high)]) if low.fract() == 0.0 && high.fract() == 0.0 && high.abs() < 1e9 => {
            format!("{low} to {high}")
        }
        _ => interval_cell(interval, 5),
    }
}

fn total(document: &mut Document, total: &Total, about: &About) {
    let (ci, pi) = (ci_name(about.level), format!("{} prediction interval", percent(about.level, 8)));
    let skipped = usize::from(total.groups.is_empty());
    let groups = total.groups.iter().take(MOST_ROWS).map(|own| (own.group.as_str(), &own.total));
    let rows = groups.chain([("all", total)]).map(|(group, own)| {
        [group.into(), count(own.rows), cell(own.estimate, 5), interval_cell(own.ci, 5), response_interval(own.pi)]
            [skipped..]
            .to_vec()
    });
    document
        .heading(format!("Total {}", about.response))
        .table(&["group", "rows", "total", &ci, &pi][skipped..], 1 - skipped, rows)
        .aside(
            "The total is the sum of the means. The prediction interval is for the sum of one new response at each \
             row.",
        );
}

impl View for Written {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        self.total.iter().for_each(|own| total(document, own, &self.about));
        self.caveats.iter().for_each(|own| caveats(document, own));
        let Some(accuracy) = self.accuracy else { return };
        let errors = format!(
            "RMSE of the means {}; mean absolute error of the {}s {}",
            cell(accuracy.rmse, 4),
            self.about.centre,
            cell(accuracy.mae, 4)
        );
        let coverage = accuracy.pi_coverage.map(|share| {
            format!(
                "The {} prediction intervals hold {} of the responses.",
                percent(self.about.level, 8),
                percent(share, 3)
            )
        });
        document
            .heading(format!("Against the responses in {}", counted(accuracy.rows, "row")))
            .push(Part::Lines(std::iter::once(errors).chain(coverage).collect()));
    }
}

impl View for Predictions {
    fn about(&self) -> Option<&About> {
        Some(&self.written.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        let about = &self.written.about;
        let has_interval = self.predictions.iter().take(MOST_ROWS).any(|own| own.pi.is_some());
        let shown = ShownPrediction::new(about, has_interval);
        let header: Vec<_> = shown.header.iter().map(String::as_str).collect();
        row_table(document.heading(format!("Predicted {}", about.response)), &self.predictions, &header, |own| {
            shown.cells(own)
        });
        shown.explain(document);
        self.written.body(document, invocation);
    }
}

/// The columns in which predictions are shown. Without a transformation the median is the mean, and is not shown twice.
struct ShownPrediction {
    has_median: bool,
    has_interval: bool,
    header: Vec<String>,
}

impl ShownPrediction {
    fn new(about: &About, has_interval: bool) -> Self {
        let (ci, pi, has_median) = (
            ci_name(about.level),
            format!("{} prediction interval", percent(about.level, 8)),
            about.centre == "median",
        );
        let shown = Self { has_median, has_interval: has_interval || has_median, header: Vec::new() };
        Self { header: shown.chosen(["row", "median", &ci, "mean", &ci, &pi, ""].map(str::to_owned).into()), ..shown }
    }

    fn chosen(&self, mut cells: Vec<String>) -> Vec<String> {
        cells.drain(5..if self.has_interval { 5 } else { 6 });
        cells.drain(1..if self.has_median { 1 } else { 3 });
        cells
    }

    fn cells(&self, own: &Prediction) -> Vec<String> {
        self.chosen(vec![
            own.row.to_string(),
            cell(own.median, 5),
            interval_cell(own.median_ci, 5),
            cell(own.mean, 5),
            interval_cell(own.mean_ci, 5),
            response_interval(own.pi),
            flag(own.extrapolates),
        ])
    }

    fn explain(&self, document: &mut Document) {
        let centres = if self.has_median {
            "Half of the responses lie below the median; the mean is their average, for totals. "
        } else {
            ""
        };
        if self.has_interval {
            document.aside(format!("{centres}The prediction interval is for one new response."));
        }
    }
}

fn flag(extrapolates: Option<bool>) -> String {
    if extrapolates == Some(true) { "extrapolates" } else { "" }.into()
}

impl View for Best {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        let (shown, [prediction]) =
            (ShownPrediction::new(&self.about, self.predictions[0].pi.is_some()), &self.predictions);
        document.paragraph(self.best.sentence.clone()).heading(format!("Predicted {} there", self.about.response));
        shown.explain(document.table(&shown.header[1..], 0, [shown.cells(prediction).split_off(1)]));
        caveats(document, &self.caveats);
    }
}

impl View for Unknowns {
    fn about(&self) -> Option<&About> {
        Some(&self.written.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        let about = &self.written.about;
        let intervals = [
            format!("{} for the {}", ci_name(about.level), about.centre),
            format!("{} interval for the reading", percent(about.level, 8)),
        ];
        row_table(
            document,
            &self.solutions,
            &["row", &about.response, "value", &intervals[0], &intervals[1], ""],
            |own| {
                vec![
                    own.row.to_string(),
                    cell(own.reading, 5),
                    cell(own.value, 5),
                    interval_cell(own.ci, 5),
                    interval_cell(own.pi, 5),
                    flag(own.extrapolates),
                ]
            },
        );
        self.written.body(document, invocation);
    }
}

impl View for Residuals {
    fn about(&self) -> Option<&About> {
        Some(&self.written.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        let header = [
            "row",
            "fitted",
            "residual",
            "internal",
            "external",
            "leverage",
            "Cook's distance",
            "DFFITS",
            "observed",
            "transformed",
            "quantile",
        ];
        let count = header.len() - usize::from(self.residuals.iter().take(MOST_ROWS).all(|own| own.quantile.is_none()));
        row_table(document, &self.residuals, &header[..count], |own| {
            let values = [
                own.fitted,
                own.residual,
                own.internal,
                own.external,
                own.leverage,
                own.cooks_distance,
                own.dffits,
                own.observed,
                own.transformed,
                own.quantile,
            ];
            std::iter::once(own.row.to_string()).chain(values.map(|value| cell(value, 5))).take(count).collect()
        });
    }
}

impl View for Calibration {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        let (Some(first), level) = (self.solutions.first(), self.about.level) else {
            return caveats(document, &self.caveats);
        };
        let header = [
            "at",
            &first.variable,
            &format!("{} for the {}", ci_name(level), self.about.centre),
            &format!(
                "{} interval for {}",
                percent(level, 8),
                if self.replicates == 1 { "one response".into() } else { format!("the mean of {}", self.replicates) }
            ),
        ];
        let shown = usize::from(first.at.is_empty())
            ..header.len() - usize::from(self.solutions.iter().all(|own| own.pi.is_none()));
        let rows = self.solutions.iter().map(|own| {
            [own.at.clone(), cell(Some(own.value), 5), interval_cell(Some(own.ci), 5), interval_cell(own.pi, 5)]
                [shown.clone()]
            .to_vec()
        });
        document
            .heading(format!("Where the {} {} is {}", self.about.centre, self.about.response, number(self.target, 8)))
            .table(&header[shown.clone()], 1 - shown.start, rows);
        caveats(document, &self.caveats);
    }
}
