//! The outcomes of tests.

use serde::Serialize;

/// Each verdict's chance of a false alarm, so that the five together have about 5%.
pub const ALARM: f64 = 0.01;

/// A statistic and its p-value.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Test {
    /// The statistic.
    pub statistic: f64,
    /// Its p-value.
    pub p_value: f64,
}

/// The classical tests, each `None` where it cannot be computed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tests {
    /// Normality of the residuals.
    pub anderson_darling: Option<Test>,
    /// The same, up to 5,000 rows.
    pub shapiro_wilk: Option<Test>,
    /// Variance against the model's columns, in Koenker's form.
    pub breusch_pagan: Option<Test>,
    /// Variance against the fitted values.
    pub cook_weisberg: Option<Test>,
    /// Ramsey's test of the squared and cubed fits.
    pub reset: Option<Test>,
    /// Tukey's test for non-additivity.
    pub tukey: Option<Test>,
    /// The pure-error F test.
    pub lack_of_fit: Option<Test>,
    /// Correlation between neighbouring rows, two-sided.
    pub durbin_watson: Option<Test>,
    /// Correlation within the clusters, if the errors are clustered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_clusters: Option<Test>,
}

impl Tests {
    /// The test of an `attempt`. If it has none, `notes` gains the reason.
    pub(crate) fn computed(name: &str, attempt: Result<Test, String>, notes: &mut Vec<String>) -> Option<Test> {
        let reason = match attempt {
            Ok(test) if (test.statistic + test.p_value).is_finite() => return Some(test),
            Ok(_) => "the residuals do not vary".into(),
            Err(reason) => reason,
        };
        notes.push(format!("{name} is not computed: {reason}."));
        None
    }

    /// Each test with its name and what it looks for.
    pub fn named(&self) -> [(&'static str, &'static str, Option<Test>); 9] {
        [
            ("Anderson-Darling", "normality", self.anderson_darling),
            ("Shapiro-Wilk", "normality", self.shapiro_wilk),
            ("Breusch-Pagan", "variance against the columns", self.breusch_pagan),
            ("Cook-Weisberg", "variance against the fits", self.cook_weisberg),
            ("RESET", "curvature against the fits", self.reset),
            ("Tukey", "non-additivity", self.tukey),
            ("Lack of fit", "misfit beyond pure error", self.lack_of_fit),
            ("Durbin-Watson", "correlation in row order", self.durbin_watson),
            ("Within clusters", "correlation within a cluster", self.within_clusters),
        ]
    }
}
