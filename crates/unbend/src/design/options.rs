//! The settings that every analysis shares.

use serde::{Deserialize, Serialize};

use super::Robust;
use crate::{Error, Result};

/// The settings that every analysis shares.
///
/// ```
/// let options = unbend::Options { condition: Some("age >= 18".into()), level: 0.9, ..Default::default() };
/// assert!(options.weights.is_none());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// Precision weights: a column, or an expression such as `1/conc^2`. Rows of weight 0 are left out.
    pub weights: Option<String>,
    /// Uses only the rows where this expression holds, such as `year == 1960 & x < 550`.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Rows to leave out, numbered from 1 as they stand in the data.
    pub drop_rows: Vec<u64>,
    /// Fits a model for each level of this column.
    pub by: Option<String>,
    /// The level of every interval. The default is 0.95.
    pub level: f64,
    /// Standard errors that allow for unequal variances or for serial correlation. Every test and interval follows
    /// them.
    #[serde(default)]
    pub robust: Option<Robust>,
    /// How many rows apart [`Robust::Hac`] lets errors be correlated. Without it, a rule chooses.
    #[serde(default)]
    pub lags: Option<u64>,
    /// Standard errors that allow for any correlation within the levels of this column. A row without one is left out.
    #[serde(default)]
    pub cluster: Option<String>,
    /// Whether the fit is an MM-estimate, which a few wild rows cannot move. It names the rows that it sets aside.
    #[serde(default)]
    pub resistant: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            weights: None,
            condition: None,
            drop_rows: Vec::new(),
            by: None,
            level: 0.95,
            robust: None,
            lags: None,
            cluster: None,
            resistant: false,
        }
    }
}

impl Options {
    /// The command's arguments for these options, but for the level.
    pub fn arguments(&self) -> Vec<String> {
        let dropped = self.drop_rows.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        let given = [
            ("--weights", self.weights.clone()),
            ("--where", self.condition.clone()),
            ("--drop-rows", Some(dropped).filter(|rows| !rows.is_empty())),
            ("--by", self.by.clone()),
            ("--robust", self.robust.map(|robust| robust.name().to_lowercase())),
            ("--lags", self.lags.map(|lags| lags.to_string())),
            ("--cluster", self.cluster.clone()),
        ];
        given
            .into_iter()
            .filter_map(|(name, value)| Some([name.to_owned(), value?]))
            .flatten()
            .chain(self.resistant.then(|| "--resistant".into()))
            .collect()
    }

    /// These options with the `arguments` of a [suggestion](crate::results::Suggestion). Rows to drop join those that
    /// are dropped already, and other standard errors take the place of their own.
    ///
    /// # Errors
    /// If an argument is not one that a suggestion has.
    pub fn following(&self, arguments: &[String]) -> Result<Self> {
        let (mut options, mut words) = (self.clone(), arguments.iter().map(String::as_str));
        while let Some(name) = words.next() {
            let unknown = || Error::new(format!("{} is not a suggested option", crate::words::quoted(name)));
            let mut value = || words.next().ok_or_else(unknown);
            match name {
                "--resistant" => options.resistant = true,
                "--robust" => (options.robust, options.lags, options.cluster) = (Some(value()?.parse()?), None, None),
                "--cluster" => (options.robust, options.lags, options.cluster) = (None, None, Some(value()?.into())),
                "--lags" => options.lags = Some(value()?.parse().map_err(|_| unknown())?),
                "--drop-rows" => {
                    for row in value()?.split(',') {
                        options.drop_rows.push(row.parse().map_err(|_| unknown())?);
                    }
                }
                _ => return Err(unknown()),
            }
        }
        options.drop_rows.sort_unstable();
        options.drop_rows.dedup();
        Ok(options)
    }

    pub(crate) fn check_level(&self) -> Result<()> {
        if self.level > 0.0 && self.level < 1.0 {
            return Ok(());
        }
        Err(Error::new(format!("the level must lie between 0 and 1, not {}", self.level))
            .with_hint("write 0.95 for 95%"))
    }
}
