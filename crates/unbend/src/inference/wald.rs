//! Wald tests of linear hypotheses, under whatever covariance a fit has.

use super::coefficients::printed_shifts;
use crate::fit::Regression;
use crate::linear::{Alias, Growing};
use crate::numeric::distributions::f_test;
use crate::numeric::{Dd, Real};
use crate::{limits, words};

/// The hypothesis that a sum of multiples of the working coefficients, plus a constant, is zero.
#[derive(Clone)]
pub struct Restriction {
    terms: Vec<(usize, f64)>,
    constant: f64,
}

impl Restriction {
    /// That a combination of the coefficients, as they are printed, is zero.
    pub fn of(regression: &Regression, terms: Vec<(usize, f64)>) -> Self {
        let Regression { design, estimate, .. } = regression;
        // Columns that stand in for the intercept are tested against the zero of the printed scale.
        let standing_in = regression.constant_columns();
        let share: f64 =
            terms.iter().filter(|(column, _)| standing_in.contains(column)).map(|(_, multiplier)| multiplier).sum();
        let mut own =
            Self { constant: if share == 0.0 { 0.0 } else { share * estimate.scale.working_origin() }, terms };
        if design.intercept && share != 0.0 {
            let shifts = printed_shifts(regression).into_iter().enumerate().filter(|(_, (shift, _))| shift.0 != 0.0);
            own.terms.extend(shifts.map(|(column, (shift, _))| (column, -share * shift.0)));
        }
        own
    }

    /// The restrictions under which the fit is one of the columns that `keep` holds for.
    pub fn to_columns(regression: &Regression, keep: &dyn Fn(usize) -> bool) -> Vec<Self> {
        let left_out = (0..regression.layout.width).filter(|&column| !keep(column) && !regression.is_aliased(column));
        let mut restrictions: Vec<_> = left_out.map(|column| Self::of(regression, vec![(column, 1.0)])).collect();
        // An aliased column that is kept frees the combination of other columns that it is.
        for alias in
            regression.information.aliases().iter().filter(|alias| keep(alias.column) && !alias.depends_on.is_empty())
        {
            let shares: Vec<_> = restrictions.iter().map(|own| own.along(regression, alias)).collect();
            let spread = |place: usize| shares[place].abs() / restrictions[place].classical_variance(regression).sqrt();
            let Some(pivot) = (0..shares.len())
                .filter(|&place| shares[place] != 0.0)
                .max_by(|&a, &b| spread(a).total_cmp(&spread(b)))
            else {
                continue;
            };
            let freed = restrictions[pivot].clone();
            for (own, share) in restrictions.iter_mut().zip(&shares).filter(|(_, share)| **share != 0.0) {
                let factor = -share / shares[pivot];
                own.terms.extend(freed.terms.iter().map(|&(column, multiplier)| (column, factor * multiplier)));
                own.constant += factor * freed.constant;
            }
            restrictions.remove(pivot);
        }
        restrictions
    }

    /// The same restriction on a fit from which an aliased column is first subtracted, as an offset would be.
    pub fn offset_by(mut self, regression: &Regression, alias: &Alias) -> Self {
        self.constant -= self.along(regression, alias) / regression.estimate.scale.unit();
        self
    }

    /// How much the sum moves when an aliased column, as it is printed, is added to the fit.
    fn along(&self, regression: &Regression, alias: &Alias) -> f64 {
        let moved = |column: usize| {
            let shift = if column == 0 { regression.information.shift()[alias.column] } else { 0.0 };
            let place = alias
                .combination
                .binary_search_by_key(&column, |(own, _)| *own)
                .ok()
                .filter(|_| column == 0 || alias.depends_on.binary_search(&column).is_ok());
            shift + place.map_or(0.0, |place| alias.combination[place].1)
        };
        let terms = self.terms.iter().map(|&(column, multiplier)| multiplier * moved(column));
        let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        if sum.abs() > 1e-7 * size { sum } else { 0.0 }
    }

    /// Roughly its variance over σ² under classical errors, by which rounding is judged.
    fn classical_variance(&self, regression: &Regression) -> f64 {
        self.terms
            .iter()
            .map(|&(column, multiplier)| multiplier.powi(2) * regression.information.inverse().get(column, column).0)
            .sum()
    }

    fn times(&self, value: impl Fn(usize) -> Dd) -> Dd {
        self.terms.iter().fold(Dd::ZERO, |sum, &(column, multiplier)| sum + Dd::of(multiplier) * value(column))
    }

    pub fn multipliers(&self, width: usize) -> Vec<f64> {
        let mut multipliers = vec![0.0; width];
        self.terms.iter().for_each(|&(column, multiplier)| multipliers[column] += multiplier);
        multipliers
    }
}

/// Why a hypothesis has no test.
#[derive(Clone, Copy, PartialEq)]
pub enum Untestable {
    Inestimable,
    FewClusters,
    Singular,
    TooLarge,
    Undefined,
}

impl Untestable {
    /// The note on the hypotheses about `subject`, unless another note gives the reason.
    pub fn note(self, subject: &str) -> Option<String> {
        let reason = match self {
            Self::Inestimable => {
                return Some(format!(
                    "There is no type III test of {subject}: it averages over combinations that the data cannot \
                     estimate. Type II needs none."
                ));
            }
            Self::FewClusters => "it has more constraints than the clusters can test".into(),
            Self::Singular => "these errors give some of its contrasts no variance, as they do for a factor that \
                               names the clusters"
                .into(),
            Self::TooLarge => {
                format!("a Wald test is limited to {} constraints", words::count(limits::CONSTRAINTS as u64))
            }
            Self::Undefined => return None,
        };
        Some(format!("There is no test of {subject}: {reason}."))
    }
}

/// A Wald statistic times σ². Under classical errors that is the rise in SSE when the hypothesis is made to hold.
#[derive(Clone, Copy)]
pub struct Wald {
    pub df: usize,
    pub sum: Result<f64, Untestable>,
}

impl Wald {
    pub fn of(regression: &Regression, restrictions: &[Restriction]) -> Self {
        let sum = obstacle(regression, restrictions.len())
            .map_or_else(|| Self::steps(regression, restrictions).into_iter().sum(), Err);
        Self { df: restrictions.len(), sum }
    }

    /// What each restriction adds to the statistic of those before it.
    pub fn steps(regression: &Regression, restrictions: &[Restriction]) -> Vec<Result<f64, Untestable>> {
        if regression.information.is_precise() {
            steps::<Dd>(regression, restrictions)
        } else {
            steps::<f64>(regression, restrictions)
        }
    }

    /// The test of what this hypothesis adds to a part of it.
    pub fn beyond(self, part: Self) -> Self {
        Self { df: self.df.saturating_sub(part.df), sum: self.sum.and_then(|sum| Ok((sum - part.sum?).max(0.0))) }
    }

    pub fn f_test(self, regression: &Regression) -> (Option<f64>, Option<f64>) {
        let df = self.df as f64;
        f_test(self.sum.unwrap_or(f64::NAN) / df / regression.sigma().powi(2), df, regression.error_df())
    }
}

/// What keeps a fit from testing so many restrictions at once.
fn obstacle(regression: &Regression, count: usize) -> Option<Untestable> {
    let sandwich = regression.sandwich.as_ref()?;
    match sandwich.clusters {
        _ if sandwich.meat.is_none() || regression.deviance == 0.0 => Some(Untestable::Undefined),
        Some(clusters) if count as u64 >= clusters.count => Some(Untestable::FewClusters),
        _ => (count > limits::CONSTRAINTS).then_some(Untestable::TooLarge),
    }
}

fn steps<T: Real>(regression: &Regression, restrictions: &[Restriction]) -> Vec<Result<f64, Untestable>> {
    let (covariance, mut factor, mut failure) = (regression.covariance(), Growing::<T>::default(), None);
    let step = |(index, own): (usize, &Restriction)| {
        failure = failure.or(obstacle(regression, index + 1));
        failure.map_or(Ok(()), Err)?;
        // The covariance holds no entries between the large factor's levels, and a solve is quicker for a long sum.
        let is_plain = own.terms.len() <= 2 && own.terms.iter().all(|(column, _)| !covariance.block.contains(column));
        let solved =
            (!is_plain).then(|| regression.covariance_times(&Dd::widen(own.multipliers(covariance.size).into())));
        let with = |column: usize| {
            solved.as_ref().map_or_else(|| own.times(|other| covariance.get(column, other)), |solved| solved[column])
        };
        let products = restrictions[..=index].iter().map(|other| T::narrow(other.times(with))).collect();
        let value = own.times(|column| regression.estimate.coefficients[column]) + Dd::of(own.constant);
        let floor = if regression.sandwich.is_some() && own.terms.len() == 1 {
            1e-20 * own.classical_variance(regression)
        } else {
            0.0
        };
        let effect = factor.push(products, vec![T::narrow(value)], floor).map(|effects| effects[0].rounded().powi(2));
        effect.ok_or_else(|| *failure.insert(Untestable::Singular))
    };
    restrictions.iter().enumerate().map(step).collect()
}
