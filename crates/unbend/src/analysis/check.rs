//! The verb `check`.

use super::{Answer, Model};
use crate::Result;
use crate::check::{Check, Clustering, Diagnosis, Examine, Further, Unweighted};
use crate::data::{Block, Data, Keyed, threads};
use crate::estimate::{Fitter, Member, RESISTANT_SAMPLE, masked, may_be_masked};
use crate::fit::Regression;
use crate::linear::Cholesky;
use crate::moments::Moments;
use crate::numeric::{Dd, Real};

impl Model {
    /// Whether the assumptions hold, and which rows are unusual.
    ///
    /// ```
    /// use unbend::{Model, Table, Verdict};
    ///
    /// let x: Vec<f64> = (1..=30).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x * x + (7.0 * x * x).sin()).collect();
    /// let table = Table::new().numbers("x", &x).numbers("y", &y);
    ///
    /// let model = Model::fit("y ~ x", &table.data(), &Default::default())?;
    /// assert_eq!(model.check(&table.data())?.one()?.verdict.linearity, Verdict::Problem);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `data` are not those that the model was fitted to.
    pub fn check(&self, data: &Data<'_>) -> Result<Answer<Check>> {
        self.gathered(self.diagnose(self.fitter(Some(data), "a check")?, false, |check, _| check)?)
    }

    /// Maps each fitted group's check, with what it was made from. One that `is_brief` has only what the verdicts need.
    pub(super) fn diagnose<T: Send>(
        &self,
        fitter: Fitter<'_>,
        is_brief: bool,
        each: impl Fn(Check, &Diagnosis<'_>) -> T + Sync,
    ) -> Result<Vec<Result<T>>> {
        self.in_batches(fitter, |groups, fitter| self.diagnose_some(groups, fitter, is_brief, &each))
    }

    /// The same for some of the groups.
    pub(super) fn diagnose_some<'s, T: Send>(
        &self,
        groups: &[(&'s Member, &'s Regression)],
        fitter: Fitter<'_>,
        is_brief: bool,
        each: &(impl Fn(Check, &Diagnosis<'_>) -> T + Sync),
    ) -> Result<Vec<Result<T>>> {
        let examine = |regression: &Regression| Examine::new(regression, self.fitted.tally.rows.used);
        let mut evidence = Self::pass_over(groups, fitter, |_, regression| Some(examine(regression)))?;
        let curve_products = Self::pass_again(groups, fitter, |member, regression| {
            let own = Some(&evidence[&member.label]).filter(|own| !own.curves.has_all_products())?;
            Diagnosis::new(regression, &examine(regression), own).products_fold()
        })?;
        curve_products.into_iter().for_each(|(label, products)| evidence[&label].curves.complete(products));
        let second_pass = Self::pass_again(groups, fitter, |member, regression| {
            let examine = Some(examine(regression)).filter(|examine| !examine.keeps_rows)?;
            Diagnosis::new(regression, &examine, &evidence[&member.label]).straightening_fold()
        })?;
        let is_suspect = |(member, regression): (&'s Member, &'s Regression)| {
            let (own, label) = (&evidence[&member.label], member.label.as_str());
            // Where rows stand out anyway, masked ones change only the words of the verdict.
            let is_decided = self.is_rough || is_brief && own.outliers.rows > 0;
            Ok((!is_decided && may_be_masked(regression, &own.some_rows())?).then_some((
                label,
                regression.totals.rows,
                (label, regression),
            )))
        };
        let suspects = threads::map(fitter.data.thread_count(), groups.iter().copied(), is_suspect)
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let found = fitter.map_groups(
            suspects.into_iter().flatten().collect(),
            RESISTANT_SAMPLE,
            |group, (label, regression)| Ok((label, masked(group, regression))),
        )?;
        let masked = found.into_iter().collect::<Result<Keyed<_, _>>>()?;
        let mut unweighted = Self::unweighted::<f64>(groups, fitter)?;
        unweighted.append(&mut Self::unweighted::<Dd>(groups, fitter)?);
        let clusters = Self::pass_again(groups, fitter, |_, regression| Clustering::new(regression))?;
        Ok(threads::map(fitter.data.thread_count(), groups.iter().copied(), |(member, regression)| {
            let factored = unweighted
                .get(&member.label)
                .map(|moments| (moments, Cholesky::new(moments, &|column| !regression.is_aliased(column))));
            let explained = factored.as_ref().map(|(moments, factor)| |v: &[Dd]| factor.explained(&moments.gram, v).0);
            let lambda_without = |held: Option<&Block<'static>>, rows: &[u64]| {
                let mut rows = [regression.set_aside(), rows].concat();
                rows.sort_unstable();
                let refit = |group: Fitter<'_>| group.fit_without(regression, &rows, None, self.options.level);
                Some(fitter.within_group(&member.label, held.map(|held| (held, 1)), refit).ok()?.lambda())
            };
            let further = Further {
                is_brief,
                second_pass: second_pass.get(&member.label),
                masked: masked.get(member.label.as_str()).cloned().flatten(),
                lambda_without: &lambda_without,
                unweighted: explained.as_ref().map(|explained| explained as _),
                clusters: Clustering::new(regression).map(|fold| fold.finish(regression, &clusters[&member.label])),
            };
            let examine = examine(regression);
            let diagnosis = Diagnosis::new(regression, &examine, &evidence[&member.label]);
            Ok(each(diagnosis.check(further, self.about_group(member, regression))?, &diagnosis))
        }))
    }

    /// The cross-products without the weights, of each group that has weights and was fitted in the precision `T`.
    fn unweighted<T: Real>(
        groups: &[(&Member, &Regression)],
        fitter: Fitter<'_>,
    ) -> Result<Keyed<String, Moments<Dd>>> {
        let mut products = Self::pass_again(groups, fitter, |_, regression| {
            Unweighted::<T>::new(regression).filter(|_| regression.design.is_weighted())
        })?;
        let moments = groups.iter().copied().filter_map(|(member, regression)| {
            Some((member.label.clone(), Unweighted::finish(regression, products.swap_remove(&member.label)?)))
        });
        Ok(moments.collect())
    }
}
