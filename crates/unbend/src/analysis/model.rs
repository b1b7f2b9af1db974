//! The fitted model.

use std::sync::Arc;

use super::passes::other_data;
use crate::data::{Data, Sample};
use crate::design::{Design, Options, Robust, Rules, bind};
use crate::estimate::{Fitter, Member, set_aside};
use crate::fit::{Fingerprint, Regression};
use crate::formula::Formula;
use crate::saved::Fitted;
use crate::{Error, Result, words};

/// A formula fitted to data. It holds no rows, so the verbs that need them take the same data again.
///
/// ```
/// use unbend::{Model, Options, Table};
///
/// let speed = [4.0, 7.0, 9.0, 12.0, 14.0, 17.0, 19.0, 22.0, 24.0, 25.0];
/// let distance = [6.0, 13.0, 18.0, 28.0, 39.0, 48.0, 63.0, 74.0, 93.0, 94.0];
/// let table = Table::new().numbers("speed", &speed).numbers("distance", &distance);
///
/// let model = Model::fit("boxcox(distance) ~ speed", &table.data(), &Options::default())?;
/// let lambda = model.summary()?.one()?.lambda.unwrap();
/// assert_eq!(lambda.rounded_formula.unwrap(), "sqrt(distance) ~ speed");
/// # Ok::<(), unbend::Error>(())
/// ```
#[derive(Clone)]
pub struct Model {
    pub(super) options: Options,
    pub(super) fitted: Arc<Fitted>,
    /// Whether the verbs may take their data for the model's own without a pass to confirm it.
    pub(super) trusts_data: bool,
    /// Whether it is one of many that `advise` compares, whose outliers need no second look.
    pub(super) is_rough: bool,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Model")
            .field("formula", &self.formula())
            .field("rows", &self.fitted.tally.rows)
            .finish_non_exhaustive()
    }
}

impl Model {
    /// Fits `formula`, in one pass over the data unless it learns constants, needs more precision or has robust errors.
    ///
    /// # Errors
    /// If the formula is malformed or names an unknown column, a value is outside a function's domain, or there are too
    /// few usable rows. With [`Options::by`], only if that is so in every group.
    pub fn fit(formula: &str, data: &Data<'_>, options: &Options) -> Result<Self> {
        Self::fit_all(&[Formula::parse(formula)?], data, options, Rules::CURRENT)
    }

    /// Fits several formulas to the rows that all of them can use. The verbs of the result are those of the first.
    pub(super) fn fit_all(formulas: &[Formula], data: &Data<'_>, options: &Options, rules: Rules) -> Result<Self> {
        data.watched(|data| Self::fit_watched(formulas, data, options, rules))
    }

    fn fit_watched(formulas: &[Formula], data: &Data<'_>, options: &Options, rules: Rules) -> Result<Self> {
        let (mut selection, designs) = bind(formulas, data.source(), options, rules)?;
        if designs.iter().any(|design| design.response.glm.as_ref().is_some_and(|glm| glm.levels.is_some())) {
            let named = designs.iter().map(|design| Fitter { data, selection: &selection }.naming_the_event(design));
            return Self::fit_all(&named.collect::<Result<Vec<_>>>()?, data, options, rules);
        }
        let formula = designs[0].formula.to_string();
        if options.resistant {
            designs.iter().try_for_each(check_resistible)?;
            data.expect_passes();
        }
        let fitter = Fitter { data, selection: &selection };
        let (mut members, tally) = fitter.fit(designs, options.level)?;
        if options.resistant {
            fitter.resist(&mut members, options.level)?;
            selection.set_aside = set_aside(&members);
        }
        if let (Some(Member { label, state: Err(error), .. }), false) =
            (members.first(), members.iter().any(|member| member.state.is_ok()))
        {
            return Err(if options.by.is_some() {
                error.clone().within(format!("no group can be fitted; in {}", words::quoted(label)))
            } else {
                error.clone()
            });
        }
        if let Some(row) = selection.dropped.iter().find(|&&row| row == 0 || row > tally.rows.read) {
            return Err(Error::new(format!("there is no row {row} to drop"))
                .with_hint(format!("the rows are numbered 1 to {}", tally.rows.read)));
        }
        let fitted = Fitted::new(formula, data, selection, members, tally);
        Ok(Self { options: options.clone(), fitted: Arc::new(fitted), trusts_data: true, is_rough: false })
    }

    /// Another formula, fitted to the model's own data as the model was.
    pub(super) fn refitted(&self, formula: Formula, data: &Data<'_>) -> Result<Self> {
        Self::fit_all(&[formula], data, &self.options, self.fitted.selection.rules)
    }

    /// The same model with other standard errors, which are given as in [`Options`]. Unless they are its own already,
    /// it is fitted to `data` again.
    ///
    /// # Errors
    /// If `data` are needed and are lacking or not the model's own, and as for [`Self::fit`].
    pub fn with_errors(
        &self,
        data: Option<&Data<'_>>,
        robust: Option<Robust>,
        lags: Option<u64>,
        cluster: Option<String>,
    ) -> Result<Self> {
        let robust = robust.or(self.options.robust.filter(|_| lags.is_some() && cluster.is_none()));
        let options = Options { robust, lags, cluster, ..self.options.clone() };
        if options == self.options {
            return Ok(self.clone());
        }
        let (fitter, design) = (self.fitter(data, "a change of standard errors")?, &self.first().design);
        // A pass that keeps nothing still confirms the rows.
        self.pass(fitter, |_, regression| Some(Sample::of(0, regression.totals.rows)))?;
        let other =
            Self::fit_all(std::slice::from_ref(&design.formula), fitter.data, &options, self.fitted.selection.rules)?;
        if other.fitted.tally.rows.used != self.fitted.tally.rows.used {
            let message = "some rows have no cluster, so these errors would be those of a fit to other rows";
            return Err(Error::new(message).with_hint(format!("fit the formula again with them: {}", self.formula())));
        }
        Ok(other)
    }

    /// The formula, as it was given.
    pub fn formula(&self) -> &str {
        &self.fitted.formula
    }

    /// The options that it was fitted with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The same model, with its intervals at another level.
    ///
    /// # Errors
    /// If the level is not between 0 and 1, or predictors' powers were estimated, whose intervals need a new fit.
    pub fn at_level(&self, level: f64) -> Result<Self> {
        let options = Options { level, ..self.options.clone() };
        options.check_level()?;
        match self.regressions().find_map(|(_, regression)| regression.joint.as_ref()) {
            Some(joint) if joint.level != level => Err(Error::new(format!(
                "the intervals of the predictors' powers were found at the level {}",
                joint.level
            ))
            .with_hint("fit the formula again at the new level")),
            _ => Ok(Self { options, ..self.clone() }),
        }
    }

    /// A loaded model, once it is confirmed to have been fitted to `data`. Without this, each verb that takes rows
    /// spends a pass on confirming them.
    ///
    /// # Errors
    /// If it was not fitted to them.
    pub fn verified(self, data: &Data<'_>) -> Result<Self> {
        self.verify(data).map(|()| Self { trusts_data: true, ..self })
    }

    pub(super) fn verify(&self, data: &Data<'_>) -> Result<()> {
        let Some(saved) = self.fitted.fingerprint.filter(|_| !self.trusts_data) else { return Ok(()) };
        match self.fingerprint(data) {
            Ok(fingerprint) if fingerprint == saved => Ok(()),
            Ok(_) => Err(other_data()),
            Err(error) => Err(error.within(other_data().message())),
        }
    }

    pub(super) fn fingerprint(&self, data: &Data<'_>) -> Result<u64> {
        let selection = self.fitted.selection.merging(self.failed_groups(), false);
        Fitter { data, selection: &selection }.fold(Fingerprint::new(&selection))
    }

    pub(super) fn labels(&self) -> Vec<String> {
        self.fitted.members.iter().map(|member| member.label.clone()).collect()
    }

    pub(super) fn failed_groups(&self) -> Vec<String> {
        self.fitted.members.iter().filter(|member| member.state.is_err()).map(|member| member.label.clone()).collect()
    }

    /// The groups that could be fitted.
    pub(super) fn regressions(&self) -> impl Iterator<Item = (&Member, &Regression)> {
        self.fitted.members.iter().filter_map(|member| Some((member, member.state.as_ref().ok()?.first()?)))
    }

    /// The same, each with its label and its number of rows, as [`Fitter::map_groups`] takes them.
    pub(super) fn groups_with_rows(&self) -> Vec<(&str, u64, (&Member, &Regression))> {
        self.regressions()
            .map(|own @ (member, regression)| (member.label.as_str(), regression.totals.rows, own))
            .collect()
    }

    /// The first group's fit, whose design all the groups share.
    pub(super) fn first(&self) -> &Regression {
        self.regressions().next().expect("a model has a fitted group").1
    }

    /// The name of the column that the groups are the levels of.
    pub(super) fn by(&self) -> Option<&str> {
        self.fitted.selection.by.map(|input| self.fitted.selection.inputs[input].name.as_str())
    }
}

fn check_resistible(design: &Design) -> Result<()> {
    let (what, hint) = match (&design.response.glm, design.variance_terms()) {
        (None, None) => return Ok(()),
        (Some(_), _) => {
            ("a generalised model", "transform the response instead, or leave out the rows that `check` names")
        }
        (None, Some(_)) => ("a model with variance()", "choose one of the two, or give a known spread as --weights"),
    };
    Err(Error::new(format!("--resistant does not fit {what}")).with_hint(hint))
}
