//! The saved model: one JSON document, described in `docs/model-file.md`.
//!
//! Every later release must open what this one writes. A change to any type that is serialised here, or to how a
//! formula numbers its inputs and lessons, needs a new version and a migration.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Model;
use super::model::Fitted;
use crate::data::{Column, Data, Dictionary, Field, Kind, Table};
use crate::design::{Constants, Design, Group, Layout, Options, Rules, Tally, bind_with};
use crate::inference::GroupTests;
use crate::model::{Joint, LambdaEvidence, Regression, Stored};
use crate::numeric::{hash_text, scatter};
use crate::predict::Surveyed;
use crate::summary::Totals;
use crate::{Error, Interval, Result};

/// The version of the format that [`Model::to_json`] writes.
pub const FORMAT_VERSION: u64 = 1;
const FORMAT: &str = "unbend-model";

#[derive(Serialize, Deserialize)]
struct Document {
    format: String,
    version: u64,
    formula: String,
    /// The first release did not name its rules.
    #[serde(default = "first_rules")]
    rules: Rules,
    options: Options,
    columns: Vec<String>,
    fields: BTreeMap<String, Field>,
    notes: Vec<String>,
    tally: Tally,
    fingerprint: String,
    group_tests: Option<GroupTests>,
    groups: Vec<SavedGroup>,
    checksum: String,
}

fn first_rules() -> Rules {
    Rules::First
}

#[derive(Serialize, Deserialize)]
struct SavedGroup {
    label: String,
    tally: Tally,
    error: Option<String>,
    fit: Option<SavedFit>,
}

#[derive(Serialize, Deserialize)]
struct SavedFit {
    levels: Vec<Dictionary>,
    totals: Totals,
    lambda_is_estimated: bool,
    best: SavedPoint,
    powers: Option<SavedPowers>,
    survey: Surveyed,
}

/// A fit at one set of powers.
#[derive(Serialize, Deserialize)]
struct SavedPoint {
    lambda: f64,
    constants: Constants,
    moments: Stored,
}

#[derive(Serialize, Deserialize)]
struct SavedPowers {
    intervals: Vec<Interval>,
    lambda: Option<LambdaEvidence>,
    level: f64,
    neighbours: Vec<SavedPoint>,
}

impl Model {
    /// The model as JSON, from which [`Self::from_json`] predicts without the data, exactly as this one does.
    ///
    /// ```
    /// let table = unbend::Table::new().numbers("x", &[1.0, 2.0, 3.0, 4.0]).numbers("y", &[2.0, 4.1, 7.9, 16.2]);
    /// let model = unbend::Model::fit("log(y) ~ x", &table.data(), &Default::default())?;
    ///
    /// let loaded = unbend::Model::from_json(&model.to_json(Some(&table.data()))?)?;
    /// let at = ["x=2.5".parse()?];
    /// let [own, other] = [model, loaded].map(|model| model.predict_at(None, &at).unwrap().predictions.get(0).unwrap());
    /// assert_eq!(own.mean, other.mean);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model was not itself loaded, and `data` are lacking or are not its own.
    pub fn to_json(&self, data: Option<&Data<'_>>) -> Result<String> {
        let fitted = &self.fitted;
        let fingerprint = fitted.fingerprint.map_or_else(|| self.fingerprint(self.fitter(data, "saving")?.data), Ok)?;
        let surveys = self.surveys(data)?;
        let point = |fit: &Regression| SavedPoint {
            lambda: fit.lambda(),
            constants: fit.design.constants.clone(),
            moments: fit.solver.stored(),
        };
        let powers = |joint: &Joint| SavedPowers {
            intervals: joint.intervals.clone(),
            lambda: joint.lambda.clone(),
            level: joint.level,
            neighbours: joint.neighbours.iter().map(point).collect(),
        };
        let group = |member: &crate::model::Member| SavedGroup {
            label: member.label.clone(),
            tally: member.tally.clone(),
            error: member.state.as_ref().err().map(Error::headline),
            fit: member.state.iter().flatten().next().map(|fit| SavedFit {
                levels: fit.layout.levels.clone(),
                totals: fit.totals.clone(),
                lambda_is_estimated: fit.has_estimated_lambda(),
                best: point(fit),
                powers: fit.joint.as_ref().map(powers),
                survey: surveys[&member.label].clone(),
            }),
        };
        let mut document = Document {
            format: FORMAT.into(),
            version: FORMAT_VERSION,
            formula: fitted.formula.clone(),
            rules: fitted.selection.rules,
            options: self.options.clone(),
            columns: fitted.columns.clone(),
            fields: fitted
                .selection
                .inputs
                .iter()
                .map(|input| (input.name.clone(), input.field.clone()))
                .chain(fitted.selection.consulted.clone())
                .collect(),
            notes: fitted.notes.clone(),
            tally: fitted.tally.clone(),
            fingerprint: format!("{fingerprint:016x}"),
            group_tests: self.by().map(|_| self.group_tests(data)).transpose()?,
            groups: fitted.members.iter().map(group).collect(),
            checksum: String::new(),
        };
        let unwritable = |error| Error::new(format!("the model cannot be written: {error}"));
        document.checksum = checksum(&serde_json::to_value(&document).map_err(unwritable)?);
        serde_json::to_string(&document).map_err(unwritable)
    }

    /// Reads what [`Self::to_json`] wrote, in this release or an earlier one.
    ///
    /// # Errors
    /// If the text is not a model, is damaged, or comes from a newer release.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let no_model = || {
            Error::new("this is not a saved model").with_hint(
                "give a formula, or the file that `fit --save` wrote, before the data: unbend fit \"y ~ x\" data.csv",
            )
        };
        if !text.starts_with('{') {
            return Err(no_model());
        }
        let value: Value = serde_json::from_str(text).map_err(|error| {
            if text.contains(FORMAT) { damaged(format!("it is not valid JSON ({error})")) } else { no_model() }
        })?;
        if value["format"] != FORMAT {
            return Err(no_model());
        }
        match value["version"].as_u64() {
            Some(FORMAT_VERSION) => {}
            Some(version @ FORMAT_VERSION..) => {
                let message = format!(
                    "the model has format version {version}, from a newer release; this one reads up to version \
                     {FORMAT_VERSION}"
                );
                return Err(Error::new(message).with_hint("upgrade unbend, or fit the model again"));
            }
            _ => return Err(damaged("it has no valid format version")),
        }
        if value["checksum"] != checksum(&value) {
            return Err(damaged("its contents do not match its checksum"));
        }
        serde_json::from_value::<Document>(value).map_err(damaged)?.restore()
    }
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::new(format!("the model file is damaged: {reason}")).with_hint("fit and save the model again")
}

/// A hash of the values, which does not depend on spacing, on the order of keys or on how numbers are written.
fn checksum(document: &Value) -> String {
    fn hash(value: &Value) -> u64 {
        match value {
            Value::Number(number) => scatter((number.as_f64().unwrap_or_default() + 0.0).to_bits()),
            Value::Array(items) => items.iter().fold(1, |sum, item| scatter(sum ^ hash(item))),
            Value::Object(entries) => entries
                .iter()
                .filter(|(key, _)| *key != "checksum")
                .fold(2, |sum, (key, value)| scatter(hash_text(key) ^ hash(value)).wrapping_add(sum)),
            other => hash_text(&other.to_string()),
        }
    }
    format!("{:016x}", hash(document))
}

impl Document {
    fn restore(self) -> Result<Model> {
        let field = |name: &String| self.fields.get(name).cloned().unwrap_or(Kind::Number.into());
        let schema =
            self.columns.iter().fold(Table::new(), |table, name| table.column(name, field(name), Column::Absent));

        let (selection, designs) = bind_with(&[&self.formula], &schema, &self.options, self.rules)
            .map_err(|error| damaged(error.message()))?;
        let (mut members, mut surveys) = (Vec::new(), BTreeMap::new());
        for SavedGroup { label, tally, error, fit } in self.groups {
            let state = match fit {
                Some(fit) => {
                    surveys.insert(label.clone(), fit.survey.clone());
                    Ok(vec![fit.restore(&designs[0])?])
                }
                None => Err(Error::new(error.unwrap_or_default())),
            };
            members.push(Group { label, tally, state });
        }
        let tallies_agree = members
            .iter()
            .map(|member| &member.tally)
            .chain([&self.tally])
            .all(|tally| tally.weightless <= tally.rows.excluded);
        if surveys.is_empty()
            || !tallies_agree
            || (selection.by.is_none() && (members.len() > 1 || !surveys.contains_key("")))
        {
            return Err(damaged("its groups do not fit its options"));
        }
        let fitted = Fitted {
            fingerprint: Some(u64::from_str_radix(&self.fingerprint, 16).map_err(damaged)?),
            group_tests: self.group_tests.map(OnceLock::from).unwrap_or_default(),
            surveys: surveys.into(),
            formula: self.formula,
            columns: self.columns,
            tally: self.tally,
            notes: self.notes,
            selection,
            members,
        };
        Ok(Model { options: self.options, fitted: Arc::new(fitted), trusts_data: false })
    }
}

impl SavedFit {
    fn restore(self, design: &Design) -> Result<Regression> {
        let mismatch = || damaged("its sums do not fit its formula");
        let has_levels = |(variable, levels): (&crate::design::Variable, &Dictionary)| {
            variable.factor().is_some() == (levels.len() > 0)
        };
        let counts = self.powers.as_ref().map_or([0, 0], |powers| [powers.intervals.len(), powers.neighbours.len()]);
        let fits_design = self.levels.len() == design.variables.len()
            && design.variables.iter().zip(&self.levels).all(has_levels)
            && self.totals.inputs.len() == design.input_names.len()
            && counts == [design.powers.len(), 2 * design.powers.len()]
            && self.survey.residuals.is_consistent();
        let layout =
            Arc::new(fits_design.then(|| Layout::new(design, self.levels).ok()).flatten().ok_or_else(mismatch)?);
        let restore = |SavedPoint { lambda, constants, moments }| {
            let lengths =
                constants.lessons.iter().map(Vec::len).eq(design.lessons.iter().map(|lesson| lesson.topic.length()));
            let sound = match &moments {
                Stored::Double(moments) => moments.is_consistent(layout.width),
                Stored::DoubleDouble(moments) => moments.is_consistent(layout.width),
            };
            if !(lengths && sound && layout.width > 0 && constants.powers.len() == design.powers.len()) {
                return Err(mismatch());
            }
            let fit = Regression::new(
                Design { constants, ..design.clone() },
                layout.clone(),
                self.totals.clone(),
                moments,
                Some(lambda),
            );
            if fit.free_df() < f64::from(design.estimated_powers() > 0) || (design.intercept && fit.is_aliased(0)) {
                Err(mismatch())
            } else {
                Ok(fit)
            }
        };
        let mut fit = restore(self.best)?;
        if self.lambda_is_estimated && design.response.estimates_lambda() {
            fit.scan = fit.profile().scan();
        }
        if let Some(SavedPowers { intervals, lambda, level, neighbours }) = self.powers {
            fit.joint = Some(Joint {
                level,
                intervals,
                lambda,
                neighbours: neighbours.into_iter().map(restore).collect::<Result<_>>()?,
            });
        }
        Ok(fit)
    }
}
