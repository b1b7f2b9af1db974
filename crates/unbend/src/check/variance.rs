//! Breusch-Pagan, Cook-Weisberg, the other tests for unequal variance, and the verdict.

use super::findings::Outcome;
use super::regressors::Regressors;
use super::remedies::{model_the_spread, name_of, terms_for_the_spread, transform_response};
use super::spread::{Cell, SpreadSums, Trend};
use super::statistics::{ALARM, Test, Tests};
use crate::fit::Regression;
use crate::formula::Expr;
use crate::numeric::distributions::{chi2_tail, f_tail, t_tail};
use crate::numeric::{Dd, Ordered, Real};
use crate::words::{count, number, p_clause, quoted};

/// Below this correlation of the residuals' size with a column, no interval that most rows get is much changed.
const SLIGHT_CORRELATION: f64 = 0.05;

/// Below this ratio of some rows' spread to the others', their own intervals are not much changed.
const SLIGHT_RATIO: f64 = 1.25;

/// Under this p-value, a variable may be one that the spread changes with.
const SUSPICION: f64 = 0.05;

/// Gives v'(X'X)⁻¹v, without weights.
pub type Explained<'a> = &'a dyn Fn(&[Dd]) -> f64;

pub struct Variance<'a> {
    pub regression: &'a Regression,
    pub regressors: &'a Regressors,
    pub sums: &'a SpreadSums,
    pub explained: Explained<'a>,
    /// Whether the residuals also lean or curve, as they do where the response is on the wrong scale.
    pub may_need_a_power: bool,
}

/// A test that raised the alarm.
struct Departure {
    /// How the spread changes, as the end of a sentence.
    how: String,
    /// The variable that it changes with, unless that is the fits or several together.
    variable: Option<usize>,
    p_value: f64,
    matters: bool,
}

/// The sum of squares about the mean of a column with these sums, unless it is constant but for rounding.
fn variation(sum: f64, squares: f64, rows: f64) -> Option<f64> {
    Some(squares - sum * sum / rows).filter(|variation| *variation > 1e-10 * squares && *variation > 1e-26 * rows)
}

/// Compares sizes to about six digits. The test along the fits ties with that along a lone predictor, and rounding must
/// not choose between them.
fn by_size(a: f64, b: f64) -> std::cmp::Ordering {
    (a.abs().ln() as f32).total_cmp(&(b.abs().ln() as f32))
}

/// The surest of some departures, preferring those that matter.
fn surest(departures: impl Iterator<Item = Departure>) -> Option<Departure> {
    departures.min_by(|a, b| b.matters.cmp(&a.matters).then(by_size(a.p_value, b.p_value)))
}

impl Variance<'_> {
    fn rows(&self) -> f64 {
        self.regression.rows()
    }

    /// How many times dependence between the rows inflates a test of their sizes along a variable.
    fn design_effect(&self, variable: Option<usize>) -> f64 {
        let effect = self.regression.design_effect_along(variable);
        if effect > 1.0 { self.regression.effect_on_squares(effect) } else { 1.0 }
    }

    /// How many of the model's columns can vary.
    fn column_df(&self) -> f64 {
        (self.regression.information.rank() - usize::from(self.regression.spans_constant)) as f64
    }

    /// The squared residuals' sum of squares about their mean.
    fn variation_of_squares(&self) -> Option<f64> {
        let [_, squares, _, fourths] = self.sums.powers;
        variation(squares, fourths, self.rows())
    }

    /// Koenker's n R² of the squared residuals on the model's columns.
    pub fn breusch_pagan(&self) -> Result<Test, String> {
        let df = Some(self.column_df()).filter(|df| *df > 0.0).ok_or("the model has no predictors")?;
        let total = self.variation_of_squares().ok_or("the residuals are all of one size")?;
        let mean_square = self.sums.powers[1] / self.rows();
        let columns = self.sums.columns_by_squares.iter().zip(&self.sums.columns);
        let centred: Vec<_> = columns.map(|(with, alone)| Dd::of(with - alone * mean_square)).collect();
        let statistic = self.rows() * (self.explained)(&centred) / total;
        Ok(Test { statistic, p_value: chi2_tail(statistic, df) })
    }

    /// The score test of a variance that changes with the fitted values.
    pub fn cook_weisberg(&self) -> Result<Test, String> {
        let (fits, mean_square) = (&self.sums.trends[0], self.sums.powers[1] / self.rows());
        let variation = variation(fits.sum, fits.squares, self.rows()).ok_or("the fitted values are all equal")?;
        let statistic = (fits.by_squares / mean_square - fits.sum).powi(2) / variation / 2.0;
        Ok(Test { statistic, p_value: chi2_tail(statistic, 1.0) })
    }

    /// The same test with the squared residuals' own variance, where the textbook's takes that of normal errors.
    fn studentized_cook_weisberg(&self) -> Option<f64> {
        let relative_variance = self.variation_of_squares()? * self.rows() / self.sums.powers[1].powi(2);
        Some(self.cook_weisberg().ok()?.statistic * 2.0 / relative_variance)
    }

    /// Glejser's and Levene's tests on the studentized residuals' sizes, which heavy tails mislead less than their
    /// squares. Each gives its variable, its p-value and its correlation.
    fn size_tests(&self) -> Vec<(Option<usize>, f64, f64)> {
        let (rows, sum) = (self.rows(), self.sums.all.sizes);
        let Some(total) = variation(sum, self.sums.size_squares, rows) else { return Vec::new() };
        let trend = |(variable, trend): (Option<usize>, &Trend)| {
            let covariation = trend.by_sizes - trend.sum * sum / rows;
            let r = (covariation / (variation(trend.sum, trend.squares, rows)? * total).sqrt()).clamp(-1.0, 1.0);
            Some((
                variable,
                t_tail(r * ((rows - 2.0) / (1.0 - r * r) / self.design_effect(variable)).sqrt(), rows - 2.0),
                r,
            ))
        };
        let factor = |(variable, levels): (usize, &Vec<Cell>)| {
            let (df, rows_each) = (levels.len() as f64 - 1.0, rows / levels.len() as f64);
            let between: f64 =
                levels.iter().map(|level| level.rows * (level.sizes / level.rows - sum / rows).powi(2)).sum();
            // The sizes within a small level are correlated through its fitted mean, which inflates F by about this.
            let inflation =
                (1.0 + 0.9 / (rows_each - 1.0)) * if df > 0.0 { self.design_effect(Some(variable)) } else { 1.0 };
            let f = between / df / ((total - between).max(0.0) / (rows - 1.0 - df)) / inflation;
            let correlation = (between / total - inflation * df / rows).max(0.0).sqrt();
            (df > 0.0 && rows_each >= 8.0).then(|| (Some(variable), f_tail(f, df, rows - 1.0 - df), correlation))
        };
        let trends = self.regressors.variables().zip(&self.sums.trends).filter_map(trend);
        trends.chain(self.sums.levels.iter().enumerate().filter_map(factor)).collect()
    }

    /// The surest change of the spread along a column or between levels.
    fn along_a_variable(&self, alarm: f64) -> Option<Departure> {
        let tests = self.size_tests();
        let mut significant: Vec<_> =
            tests.iter().filter(|(_, p_value, _)| p_value * (tests.len() as f64) < alarm).collect();
        significant.order_by(|a, b| by_size(b.2, a.2));
        surest(significant.into_iter().map(|&(variable, p_value, correlation)| {
            let how = match variable.and_then(|variable| self.regression.design.variables[variable].factor()) {
                Some(_) => "differs between the levels of",
                None if correlation > 0.0 => "grows with",
                None => "shrinks with",
            };
            let how = format!("{how} {}", name_of(self.regression, variable));
            Departure { how, variable, p_value, matters: correlation.abs() >= SLIGHT_CORRELATION }
        }))
    }

    /// The level, or the stretch of a column, whose spread differs most surely from that of the other rows. A
    /// correlation over all the rows would not show a small one.
    fn in_a_part(&self, alarm: f64) -> Option<Departure> {
        let (all, regression) = (self.sums.all, self.regression);
        // A mean square of errors with these tails is about as variable as χ² with this many degrees of freedom a row.
        let df_each =
            (2.0 * all.squares.powi(2) / all.rows / variation(all.squares, self.sums.bounded_fourths, all.rows)?)
                .min(1.0);
        let effects: Vec<_> =
            (0..self.sums.levels.len()).map(Some).chain([None]).map(|variable| self.design_effect(variable)).collect();
        let levels = self.sums.levels.iter().enumerate().flat_map(|(variable, levels)| {
            levels.iter().enumerate().map(move |(level, cell)| (Some(variable), Some(level), cell, 10.0))
        });
        let stretches = self
            .regressors
            .variables()
            .zip(&self.sums.trends)
            .flat_map(|(variable, trend)| trend.stretches.iter().map(move |cell| (variable, None, cell, 30.0)));
        // Of two halves the smaller is named, since the larger is the rule that it departs from.
        let parts: Vec<_> = levels
            .chain(stretches)
            .filter(|(_, _, cell, fewest)| cell.rows >= *fewest && 2.0 * cell.rows <= all.rows)
            .collect();
        surest(parts.iter().filter_map(|&(variable, level, cell, _)| {
            let others = all.rows - cell.rows;
            let f = cell.squares / cell.rows / ((all.squares - cell.squares) / others);
            let [own_df, other_df] = [cell.rows - 1.0, others * regression.df() / all.rows]
                .map(|rows| df_each * rows / effects[variable.unwrap_or(effects.len() - 1)]);
            let p_value = 2.0 * if f > 1.0 { f_tail(f, own_df, other_df) } else { f_tail(1.0 / f, other_df, own_df) };
            (p_value * (parts.len() as f64) < alarm).then(|| {
                let (name, rows) = (name_of(regression, variable), count(cell.rows as u64));
                let part = match variable.zip(level) {
                    Some((variable, level)) => format!(
                        "the {rows} rows where {name} is {}",
                        quoted(&regression.layout.levels[variable].labels()[level])
                    ),
                    None => format!("{rows} rows that lie together along {name}"),
                };
                let how = format!("is {} times as large in {part} as in the others", number(f.sqrt(), 2));
                Departure { how, variable, p_value, matters: f.sqrt().max(1.0 / f.sqrt()) > SLIGHT_RATIO }
            })
        }))
    }

    /// The tests of the squared residuals, which see what several columns do together.
    fn with_the_columns(&self, alarm: f64) -> Option<Departure> {
        let (rows, df) = (self.rows(), self.column_df());
        // Residuals that share a coefficient are alike in size, which inflates the statistic where columns are many.
        let columns = self
            .breusch_pagan()
            .ok()
            .map(|test| (test.statistic * self.regression.df() / rows, df, "the predictors together"));
        let fits = self.studentized_cook_weisberg().map(|statistic| (statistic, 1.0, "the fitted values"));
        surest([columns, fits].into_iter().flatten().filter_map(|(statistic, df, with)| {
            let statistic = statistic / self.design_effect(None);
            let (p_value, matters) = (chi2_tail(statistic, df), (statistic - df) / rows >= SLIGHT_CORRELATION.powi(2));
            (p_value < alarm).then(|| Departure {
                how: format!("changes with {with}"),
                variable: None,
                p_value,
                matters,
            })
        }))
    }

    /// The verdict, unless no test raises the alarm.
    pub fn departure(&self) -> Option<Outcome> {
        // The three kinds of test overlap so much that these shares of the alarm come to about the whole of it.
        let departures =
            [self.along_a_variable(0.6 * ALARM), self.in_a_part(0.2 * ALARM), self.with_the_columns(0.3 * ALARM)];
        let Departure { how, variable, p_value, matters } =
            departures.into_iter().flatten().min_by_key(|own| !own.matters)?;
        let seen = format!("The residuals' spread {how} ({})", p_clause(p_value));
        let tests = self.size_tests();
        let has_lone_row = self.sums.levels.iter().flatten().any(|level| level.rows < 2.0);
        let remedy = model_the_spread(self.regression, self.terms(variable), if has_lone_row { "hc1" } else { "hc3" });
        let follows_fits =
            variable.is_none() || tests.iter().any(|&(own, p_value, _)| own.is_none() && p_value < ALARM);
        let remedy =
            if follows_fits && self.may_need_a_power { transform_response(self.regression, remedy) } else { remedy };
        Some(Outcome::Departs { seen, matters, remedy })
    }

    /// The terms that `variance()` needs, where the spread changes with this `variable` or else with the fitted values.
    pub fn terms(&self, variable: Option<usize>) -> Vec<Expr> {
        let (tests, mut variables) =
            (self.size_tests(), variable.map_or_else(|| self.suspects(), |variable| vec![variable]));
        let is_suspect =
            |variable: &usize| tests.iter().any(|&(own, p_value, _)| own == Some(*variable) && p_value < SUSPICION);
        if variables.iter().any(is_suspect) {
            variables.retain(is_suspect);
        }
        // The variance of a level with a row or two would run to zero.
        variables.retain(|&variable| self.sums.levels[variable].iter().all(|level| level.rows >= 4.0));
        terms_for_the_spread(self.regression, self.regressors, &variables)
    }

    /// The variables that the spread seems to change with, the likeliest first. All of them are suspects where it
    /// changes with the fits and with no one of them far more surely.
    pub fn suspects(&self) -> Vec<usize> {
        let mut tests = self.size_tests();
        tests.order_by(|a, b| by_size(a.1, b.1).then(by_size(b.2, a.2)));
        let follows_fits = tests.first().is_none_or(|&(variable, p_value, _)| variable.is_none() || p_value > ALARM);
        let tested = tests
            .iter()
            .filter(|(_, p_value, _)| follows_fits || *p_value < SUSPICION)
            .filter_map(|(variable, ..)| *variable);
        let in_a_part = self.in_a_part(SUSPICION).and_then(|own| own.variable);
        let untested = (0..self.regression.design.variables.len()).filter(|_| follows_fits);
        let mut suspects = Vec::new();
        for variable in in_a_part.filter(|_| follows_fits).into_iter().chain(tested).chain(in_a_part).chain(untested) {
            suspects.extend((!suspects.contains(&variable)).then_some(variable));
        }
        suspects
    }

    /// The verdict where there is no departure.
    pub fn without_departure(&self, tests: &Tests) -> Outcome {
        if self.size_tests().is_empty() {
            return Outcome::Untested("There is nothing for the spread to vary with.".into());
        }
        let seen = "No clear change in the spread across the fits or the predictors.";
        let allowing = self.studentized_cook_weisberg().map_or(1.0, |statistic| chi2_tail(statistic, 1.0));
        let [cook_weisberg, breusch_pagan] = [tests.cook_weisberg, tests.breusch_pagan]
            .map(|test| test.filter(|_| !self.regression.has_dependent_rows()));
        match (cook_weisberg, breusch_pagan) {
            (Some(test), _) if test.p_value < 0.3 * ALARM => Outcome::Sound(format!(
                "{seen} Cook-Weisberg has {}, but assumes normal errors; allowing for these residuals' tails, {}.",
                p_clause(test.p_value),
                p_clause(allowing)
            )),
            (_, Some(test)) if test.p_value < 0.3 * ALARM => Outcome::Sound(format!(
                "{seen} Breusch-Pagan has {}, but overstates the evidence where there are so few rows for each column.",
                p_clause(test.p_value)
            )),
            _ => Outcome::sound(
                self.regression,
                seen,
                &[("Breusch-Pagan", tests.breusch_pagan), ("Cook-Weisberg", tests.cook_weisberg)],
            ),
        }
    }
}
