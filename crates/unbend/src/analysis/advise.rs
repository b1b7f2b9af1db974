//! The verb `advise`.

use super::{Answer, ColumnSummary, Model};
use crate::Result;
use crate::advise::{Advice, Adviser, Bench, Criticals, Examiner};
use crate::check::{Check, Diagnosis, Finding, Suggestion, Verdict};
use crate::data::{Data, Kind};
use crate::design::{Options, Robust, RowCounts, Selection, Tally};
use crate::estimate::{Fitter, Member};
use crate::fit::Regression;
use crate::formula::Expr;
use crate::predict::Distribution;
use crate::saved::Fitted;
use crate::words::p_clause;

impl Model {
    /// Searches for the scales, forms and interactions that this model should have.
    ///
    /// ```
    /// let x: Vec<f64> = (1..=40).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x.powf(2.7) * (0.2 * (7.0 * x * x).sin()).exp()).collect();
    /// let table = unbend::Table::new().numbers("x", &x).numbers("y", &y);
    ///
    /// let model = unbend::Model::fit("y ~ x", &table.data(), &Default::default())?;
    /// assert_eq!(model.advise(&table.data())?.one()?.about.formula, "log(y) ~ log(x)");
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `data` are not those that the model was fitted to.
    pub fn advise(&self, data: &Data<'_>) -> Result<Answer<Advice>> {
        let mut advice = data.watched(|data| self.advice_for_each(data))?;
        // This reads columns that the model does not use, whose faults must not cost the user the advice.
        if let ([Ok(advice)], None) = (&mut advice[..], self.by()) {
            advice.cures.extend(self.likely_cluster(data, advice));
        }
        self.gathered(advice)
    }

    fn advice_for_each(&self, data: &Data<'_>) -> Result<Vec<Result<Advice>>> {
        let (groups, criticals) = (self.groups_with_rows(), Criticals::default());
        let threads = if groups.len() > 1 { 1 } else { data.thread_count() };
        // The rows that are wild on the user's scale may not be so on a better one.
        let selection = Selection { set_aside: Default::default(), ..self.fitted.selection.clone() };
        let fitter = Fitter { selection: &selection, ..self.fitter(Some(data), "advice")? };
        let groups =
            groups.into_iter().map(|(label, rows, own)| (label, rows + own.1.set_aside().len() as u64, own)).collect();
        data.expect_passes();
        fitter.map_groups(groups, crate::advise::SAMPLE, |group, (member, base)| {
            group.with_fitter(|fitter| {
                let bench = Bench {
                    fitter,
                    formula: &base.design.formula,
                    options: &self.options,
                    examiner: self,
                    criticals: &criticals,
                    is_rough: false,
                };
                Adviser { bench, sample: &group.sample, base, threads }.advise(self.about_group(member, base))
            })
        })
    }

    /// The finding that the advised model's residuals are alike within the levels of a column that it does not use.
    fn likely_cluster(&self, data: &Data<'_>, advice: &Advice) -> Option<Finding> {
        /// With fewer levels a column is better made a term, and clustered errors are poor.
        const FEWEST: f64 = 8.0;
        let (rows, is_in_runs) = (self.first().rows(), advice.after.verdict.independence == Verdict::Problem);
        let is_unused =
            |name: &String| !name.is_empty() && self.fitted.selection.inputs.iter().all(|input| input.name != *name);
        let is_open = self.options.cluster.is_none() && self.options.robust != Some(Robust::Hac);
        (is_open && (is_in_runs || rows <= 1e5) && data.source().names().iter().any(is_unused)).then_some(())?;
        // Whole numbers may be a predictor that was left out, so they count only where neighbouring rows are alike too.
        let may_name_units = |own: &ColumnSummary| match (own.level_count, own.min.zip(own.max)) {
            (Some(levels), _) => (FEWEST..=rows / 2.0).contains(&(levels as f64)),
            (None, range) => {
                is_in_runs
                    && own.kind == Some(Kind::Number)
                    && range.is_some_and(|(low, high)| {
                        low.fract() == 0.0 && high.fract() == 0.0 && high - low + 1.0 >= FEWEST
                    })
            }
        };
        let columns = super::columns(data)
            .ok()?
            .columns
            .into_iter()
            .filter(|own| is_unused(&own.name) && own.missing == 0 && may_name_units(own));
        let tested = columns.take(if rows <= 1e5 { 8 } else { 2 }).filter_map(|ColumnSummary { name, .. }| {
            let options = Options { cluster: Some(name.clone()), robust: None, ..self.options.clone() };
            let check = Self::fit(&advice.about.formula, data, &options)
                .and_then(|model| model.check(data))
                .ok()?
                .one()
                .ok()?;
            let clusters = check.about.standard_errors.as_ref()?.clusters? as f64;
            (FEWEST..=rows / 2.0).contains(&clusters).then_some(())?;
            Some((check.tests.within_clusters.filter(|test| test.p_value < 1e-4 && test.statistic > 2.0)?, name))
        });
        let (test, name) =
            tested.min_by(|a, b| a.0.p_value.total_cmp(&b.0.p_value).then(b.0.statistic.total_cmp(&a.0.statistic)))?;
        Some(Finding {
            assumption: "independence",
            verdict: Verdict::Problem,
            seen: format!("Rows with the same {name} have correlated residuals ({}).", p_clause(test.p_value)),
            remedy: Some(
                "If they are repeated measures of one unit, cluster the errors by it; if not, it is a missing \
                 predictor."
                    .into(),
            ),
            suggestion: Some(Suggestion {
                verb: "fit",
                formula: advice.about.formula.clone(),
                options: vec!["--cluster".into(), name],
            }),
        })
    }

    /// The model that has another `fit`, to the rows of a bench.
    fn with_fit(&self, Bench { fitter, is_rough, .. }: Bench<'_>, fit: &Regression) -> Self {
        let tally = Tally {
            rows: RowCounts { read: fit.totals.rows, used: fit.totals.rows, ..Default::default() },
            ..Default::default()
        };
        let members = vec![Member { label: String::new(), tally: tally.clone(), state: Ok(vec![fit.clone()]) }];
        let fitted = Fitted::new(fit.design.formula.to_string(), fitter.data, fitter.selection.clone(), members, tally);
        Self {
            options: Options { by: None, ..self.options.clone() },
            fitted: fitted.into(),
            trusts_data: true,
            is_rough,
        }
    }
}

impl Examiner for Model {
    fn check(&self, bench: Bench<'_>, fit: &Regression, is_brief: bool) -> Result<(Check, Vec<Expr>)> {
        let each = |check: Check, diagnosis: &Diagnosis<'_>| {
            let terms = if check.verdict.variance == Verdict::Problem && fit.glm.is_none() {
                diagnosis.variance_terms()
            } else {
                Vec::new()
            };
            (check, terms)
        };
        self.with_fit(bench, fit).diagnose(bench.fitter, is_brief, each)?.remove(0)
    }

    fn distribution(&self, bench: Bench<'_>, fit: &Regression) -> Result<Distribution> {
        Ok(self.with_fit(bench, fit).distributions(Some(bench.fitter.data))?[""].clone())
    }
}
