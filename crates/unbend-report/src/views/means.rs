//! The view of `means`.

use unbend::Adjust;
use unbend::results::{About, MarginalMean, MarginalMeans, Pair};
use unbend::words::counted;

use super::{Invocation, View, caveats, ci_name};
use crate::document::{Document, Part, UNDEFINED, cell, interval_cell, p_cell};

/// The most families and levels that are listed, and the most pairs in a family.
const MOST_FAMILIES: usize = 60;
const MOST_LEVELS: usize = 1_000;
const MOST_PAIRS: usize = 66;

/// Each family's levels and pairs.
pub(crate) fn tables(document: &mut Document, result: &MarginalMeans, invocation: &Invocation) {
    let (MarginalMeans { about, adjust, .. }, ci) = (result, ci_name(result.about.level));
    let (has_median, mut later) = (about.centre == "median", &result.pairs[..]);
    let mut families = result.means.chunk_by(|a, b| a.family == b.family);
    for family in families.by_ref().take(MOST_FAMILIES) {
        let (name, count) =
            (&family[0].family, later.iter().take_while(|pair| pair.family == family[0].family).count());
        let pairs = later.split_off(..count).unwrap_or_default();
        let without_median = |mut cells: Vec<String>| {
            cells.drain(1..if has_median { 1 } else { 3 });
            cells
        };
        let row = |own: &MarginalMean| {
            without_median(vec![
                own.level.clone(),
                cell(own.median, 5),
                interval_cell(own.median_ci, 5),
                cell(own.mean, 5),
                interval_cell(own.mean_ci, 5),
                own.letters.clone().unwrap_or(UNDEFINED.into()),
            ])
        };
        let header = without_median(["level", "median", &ci, "mean", &ci, "letters"].map(str::to_owned).into());
        document.heading(format!("{} by {name}", about.response)).table(
            &header,
            1,
            family.iter().take(MOST_LEVELS).map(row),
        );
        let row = |own: &Pair| {
            vec![
                own.first.clone(),
                own.second.clone(),
                cell(own.difference, 4),
                interval_cell(own.difference_ci, 4),
                cell(own.ratio, 4),
                interval_cell(own.ratio_ci, 4),
                p_cell(own.p_value),
            ]
        };
        let pairs: Vec<_> = pairs.iter().filter(|own| own.difference.or(own.ratio).or(own.p_value).is_some()).collect();
        if pairs.len() > MOST_PAIRS {
            document.aside(
                invocation
                    .interface
                    .worded(&format!("--json has each of the {}.", counted(pairs.len() as u64, "pair"))),
            );
        } else if !pairs.is_empty() {
            document.table(&["first", "second", "difference", &ci, "ratio", &ci, "p"], 2, pairs.into_iter().map(row));
        }
    }
    let adjusted = match adjust {
        Adjust::Tukey => "Their intervals and p-values allow for their number by Tukey's method",
        Adjust::Holm => "Their p-values allow for their number by Holm's method",
        Adjust::Bonferroni => "Their intervals and p-values allow for their number by Bonferroni's method",
        Adjust::None => "Their intervals and p-values do not allow for their number",
    };
    document.aside(format!(
        "Pairs are the first {0} less, or over, the second. {adjusted}. Levels that share a letter are not shown to \
         differ.",
        about.centre
    ));
    if families.next().is_some() {
        document.aside(invocation.interface.worded("These are the first families, and --json has them all."));
    }
}

impl View for MarginalMeans {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        if !self.sentences.is_empty() {
            document.push(Part::Bullets(self.sentences.iter().take(MOST_FAMILIES).cloned().collect()));
        }
        tables(document, self, invocation);
        caveats(document, &self.caveats);
    }
}
