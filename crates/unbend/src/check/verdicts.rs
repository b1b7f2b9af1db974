//! Judging the five assumptions from the tests.

use super::examine::Carrier;
use super::findings::{ASSUMPTIONS, Assumption, Finding, Suggestion, Verdict, Verdicts, untested};
use super::normality::Shape;
use super::outliers::Outliers;
use super::{Signal, Tests};
use crate::design::{Family, Node};
use crate::model::Regression;
use crate::words::{list, number, p_clause, percent};

/// Each verdict's chance of a false alarm, so that the five together have about 5%.
pub const ALARM: f64 = 0.01;

// Below these sizes a departure changes no answer, however small its p-value. They bind from a few thousand rows.
/// The share of the residual variance that curvature accounts for.
const CURVATURE: f64 = 0.004;
/// The correlation of the residuals' size with a column, or of each residual with the next.
const CORRELATION: f64 = 0.05;
/// Anderson-Darling's statistic for each row, about that of a skewness of 0.2.
const NON_NORMALITY: f64 = 5e-4;
/// The outliers' share of SSE.
const OUTLIERS: f64 = 0.01;

pub struct Observations<'a> {
    pub regression: &'a Regression,
    pub carriers: &'a [Carrier],
    pub tests: &'a Tests,
    pub curvature: Vec<Signal>,
    pub lack_of_fit_share: f64,
    pub spread: Vec<Signal>,
    pub shape: Shape<'a>,
    pub outliers: Outliers,
}

enum Outcome {
    Untested(&'static str),
    Sound(&'static str),
    /// What was seen, whether it is large enough to matter, and what to do about it.
    Departs {
        seen: String,
        matters: bool,
        remedy: (String, Suggestion),
    },
}

/// The surest of `signals` that passes the alarm when there are `tries`, preferring those whose size reaches `floor`.
fn strongest(signals: impl Iterator<Item = Signal>, tries: usize, floor: f64) -> Option<Signal> {
    let key = |signal: &Signal| (signal.size.abs() < floor, signal.p_value, -signal.size.abs());
    signals
        .filter(|signal| signal.p_value * (tries as f64) < ALARM)
        .min_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal))
}

impl Observations<'_> {
    pub fn judge(&self, notes: &mut Vec<String>) -> (Verdicts, Vec<Finding>) {
        let findings = match self.regression.df() {
            ..3.0 => untested("There are too few rows beyond the coefficients to tell."),
            _ => {
                let outcomes =
                    [self.linearity(), self.variance(), self.normality(), self.independence(), self.outliers()];
                ASSUMPTIONS
                    .into_iter()
                    .zip(outcomes)
                    .map(|(assumption, outcome)| finding(assumption, outcome, notes))
                    .collect()
            }
        };
        let [linearity, variance, normality, independence, outliers] =
            std::array::from_fn(|index| findings[index].verdict);
        (Verdicts { linearity, variance, normality, independence, outliers }, findings)
    }

    fn command(&self, verb: &'static str, options: &[&str]) -> Suggestion {
        Suggestion {
            verb,
            formula: self.regression.design.formula.clone(),
            options: options.iter().map(|&option| option.into()).collect(),
        }
    }

    fn against(&self, signal: &Signal) -> &str {
        signal.variable.map_or("the fitted values", |variable| &self.regression.design.variables[variable].label)
    }

    /// An estimated power of the response, unless it has one already.
    fn transform_response(&self, otherwise: (&str, Suggestion)) -> (String, Suggestion) {
        let (design, original) = (&self.regression.design, self.regression.totals.original);
        if design.response.estimates_lambda() || !design.offsets.is_empty() {
            return (otherwise.0.into(), otherwise.1);
        }
        let family = Family::for_values_from(original.low).name();
        let formula = format!("{family}({}) ~ {}", design.response.original_label, design.written_right_side);
        ("That points to the response's scale.".into(), Suggestion { formula, ..self.command("check", &[]) })
    }

    /// An estimated power for a positive predictor, and otherwise one more degree.
    fn bend_predictor(&self, variable: usize) -> Suggestion {
        let design = &self.regression.design;
        let (label, node) = &design.variables[variable].columns()[0];
        let degree =
            self.carriers.iter().find(|carrier| carrier.variable == variable).map_or(2, |carrier| carrier.degree);
        let right_side = match node {
            Node::Column(input)
                if degree == 2 && self.regression.totals.inputs[*input].low > 0.0 && self.is_monotone_in(variable) =>
            {
                design.right_side_with(|other| {
                    if other == variable { format!("boxcox({label})") } else { design.variables[other].label.clone() }
                })
            }
            Node::Orthogonal { .. } | Node::Power(..) => return self.command("advise", &[]),
            _ => format!("{} + I({}^{degree})", design.written_right_side, crate::formula::enclosed(label)),
        };
        Suggestion { formula: format!("{} ~ {right_side}", design.response.label), ..self.command("check", &[]) }
    }

    /// Whether the slope outweighs the bend, as it must for a power to straighten it.
    fn is_monotone_in(&self, variable: usize) -> bool {
        let Regression { design, layout, estimate, solver, sse, .. } = self.regression;
        let column = design
            .terms
            .iter()
            .position(|term| term.parts.len() == 1 && term.has(variable))
            .map_or(0, |term| layout.terms[term].start);
        let bend = self
            .curvature
            .iter()
            .find(|signal| signal.variable == Some(variable))
            .map_or(0.0, |signal| signal.size * sse);
        estimate.coefficients[column].0.powi(2) * solver.column_spread(column).1 > 2.0 * bend
    }

    fn linearity(&self) -> Outcome {
        let lack = self.tests.lack_of_fit.map(|test| Signal {
            variable: None,
            p_value: test.p_value,
            size: self.lack_of_fit_share,
        });
        let tries = self.curvature.len() + lack.iter().len();
        let among = |of_predictors: bool| {
            strongest(
                self.curvature.iter().copied().filter(|signal| signal.variable.is_some() == of_predictors),
                tries,
                CURVATURE,
            )
        };
        let (predictor, fits, lack) = (among(true), among(false), strongest(lack.into_iter(), tries, CURVATURE));
        // A bend in one predictor also shows against the fits, but less strongly.
        let predictor =
            predictor.filter(|own| self.carriers.len() == 1 || fits.is_none_or(|fits| fits.size < 2.0 * own.size));
        let advise = |why: &str| (why.to_owned(), self.command("advise", &[]));
        let bend = [predictor, fits].into_iter().flatten().min_by_key(|signal| signal.size < CURVATURE);
        match (bend.filter(|bend| bend.size >= CURVATURE || lack.is_none()), lack) {
            (Some(signal), _) => Outcome::Departs {
                seen: format!(
                    "The residuals curve against {} ({}; {} of their variance)",
                    self.against(&signal),
                    p_clause(signal.p_value),
                    percent(signal.size, 2)
                ),
                matters: signal.size >= CURVATURE,
                remedy: match signal.variable {
                    _ if strongest(self.spread.iter().copied(), self.spread.len(), CORRELATION)
                        .is_some_and(|spread| spread.size.abs() >= CORRELATION) =>
                    {
                        advise("Their spread changes too, so both sides may need another scale.")
                    }
                    Some(variable) => ("That points to the predictor's form.".into(), self.bend_predictor(variable)),
                    None => advise("That points to a missing interaction or to the response's scale."),
                },
            },
            (None, Some(signal)) => Outcome::Departs {
                seen: format!(
                    "Rows with the same predictors agree with each other better than with the fit ({})",
                    p_clause(signal.p_value)
                ),
                matters: signal.size >= CURVATURE,
                remedy: advise("A term is missing, often an interaction."),
            },
            _ if tries == 0 => Outcome::Untested("The model leaves no curve to test."),
            _ => Outcome::Sound("No clear curvature against the fits or any predictor, given the number of tests."),
        }
    }

    fn variance(&self) -> Outcome {
        let Some(signal) = strongest(self.spread.iter().copied(), self.spread.len(), CORRELATION) else {
            return if self.spread.is_empty() {
                Outcome::Untested("There is nothing for the spread to vary with.")
            } else {
                Outcome::Sound("The spread is even across the fits and the predictors.")
            };
        };
        let how = match signal.variable.and_then(|variable| self.regression.design.variables[variable].factor()) {
            Some(_) => "differs between the levels of",
            None if signal.size > 0.0 => "grows with",
            None => "shrinks with",
        };
        let robust = (
            "No power of the response evens it out: use robust standard errors, or weights.",
            self.command("fit", &["--robust", "hc3"]),
        );
        Outcome::Departs {
            seen: format!("The residuals' spread {how} {} ({})", self.against(&signal), p_clause(signal.p_value)),
            matters: signal.size.abs() >= CORRELATION,
            remedy: self.transform_response(robust),
        }
    }

    fn normality(&self) -> Outcome {
        let Some(distance) = self.tests.anderson_darling else {
            return Outcome::Untested("There are too few rows to judge the shape.");
        };
        let p_value = self.tests.shapiro_wilk.unwrap_or(distance).p_value;
        if p_value >= ALARM {
            return Outcome::Sound("The residuals are consistent with a normal distribution.");
        }
        let skewed =
            self.shape.skewness.powi(2) / 6.0 > self.shape.kurtosis.powi(2) / 48.0 || self.shape.skewness.abs() > 1.0;
        let shape = match (skewed, self.shape.skewness > 0.0, self.shape.kurtosis > 0.0) {
            (true, right, _) => format!(
                "are skewed to the {} (skewness {}",
                if right { "right" } else { "left" },
                number(self.shape.skewness, 2)
            ),
            (false, _, heavy) => format!(
                "have {} tails (excess kurtosis {}",
                if heavy { "heavy" } else { "short" },
                number(self.shape.kurtosis, 2)
            ),
        };
        let look = (
            "Prediction intervals suffer most from that; look at the extreme rows, and for a missing factor.",
            self.command("residuals", &[]),
        );
        Outcome::Departs {
            seen: format!("The residuals {shape}; {})", p_clause(p_value)),
            matters: distance.statistic / self.regression.rows() >= NON_NORMALITY,
            remedy: if skewed { self.transform_response(look) } else { (look.0.into(), look.1) },
        }
    }

    fn independence(&self) -> Outcome {
        let Some(test) = self.tests.durbin_watson else { return Outcome::Untested("There are too few rows to tell.") };
        if test.p_value >= ALARM {
            return Outcome::Sound("Neighbouring rows are not correlated; other dependence would not show here.");
        }
        let correlation = 1.0 - test.statistic / 2.0;
        let meaning = "If the rows are in time order, the standard errors are wrong; if they are merely sorted, it \
                       reflects a missing term or the sorting itself.";
        Outcome::Departs {
            seen: format!(
                "Neighbouring rows have correlated residuals (about {}; {})",
                number(correlation, 2),
                p_clause(test.p_value)
            ),
            matters: correlation.abs() >= CORRELATION,
            remedy: (meaning.into(), self.command("residuals", &[])),
        }
    }

    fn outliers(&self) -> Outcome {
        let Some(outlier) = &self.outliers.worst else {
            return Outcome::Untested("No row has a studentized residual.");
        };
        if self.outliers.rows.is_empty() {
            return Outcome::Sound("No row lies further from the fit than chance allows.");
        }
        let mut rows = self.outliers.rows.clone();
        let others = if rows.len() > 1 {
            format!(", and so {} {}", if rows.len() > 2 { "do rows" } else { "does row" }, list(&rows[1..]))
        } else {
            String::new()
        };
        rows.sort_unstable();
        let rows = rows.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        let size = number(outlier.external.unwrap_or(f64::INFINITY), 3);
        Outcome::Departs {
            seen: format!(
                "Row {} lies far from the fit (studentized residual {size}; Bonferroni {}){others}",
                outlier.row,
                p_clause(outlier.p_bonferroni)
            ),
            matters: self.outliers.share >= OUTLIERS,
            remedy: (
                "Check the values, and see whether the answer depends on them.".into(),
                self.command("fit", &["--drop-rows", &rows]),
            ),
        }
    }
}

fn finding(assumption: Assumption, outcome: Outcome, notes: &mut Vec<String>) -> Finding {
    let (verdict, seen, remedy) = match outcome {
        Outcome::Untested(reason) => (Verdict::Untested, reason.into(), None),
        Outcome::Sound(seen) => (Verdict::Ok, seen.into(), None),
        Outcome::Departs { seen, matters: true, remedy } => (Verdict::Problem, format!("{seen}."), Some(remedy)),
        Outcome::Departs { seen, .. } => {
            notes.push(format!(
                "With so many rows a slight departure in {assumption} is detectable, but it is too small to change \
                 any answer."
            ));
            (Verdict::Ok, format!("{seen}, but too slightly to matter."), None)
        }
    };
    let (remedy, suggestion) = remedy.unzip();
    Finding { assumption, verdict, seen, remedy, suggestion }
}
