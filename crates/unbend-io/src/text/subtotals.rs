//! Deciding whether a file is worth a search for subtotals, and making it.

use std::ops::ControlFlow;

use unbend::Result;

use super::TextFile;
use super::cells::{Cursor, Record, ends_line};
use super::totals::{Audit, Subtotals};

impl TextFile {
    /// Subtotals are sought in the whole file if its first `records` prove that it has some, or its last lines claim
    /// so.
    pub(super) fn find_subtotals(&self, records: &[Record<'_>], is_whole: bool) -> Result<Option<Subtotals>> {
        let (mut found, mut of_blanks) = (None, false);
        for blanks in [true, false] {
            let mut audit = Audit::new(blanks);
            if records.iter().any(|record| audit.claim_in(record).is_some()) {
                records.iter().for_each(|record| audit.add(record, &self.header));
                if let Some(subtotals) = audit.finish() {
                    (found, of_blanks) = (Some(subtotals), blanks);
                }
            }
        }
        if is_whole {
            return Ok(found.or_else(|| Subtotals::at_top(records, &self.header)));
        }
        let mut audit = Audit::new(of_blanks);
        let claims = |record: &Record<'_>| audit.claim_in(record).is_some();
        // A label that recurs among the first rows without adding up is a level.
        let has_claims = records.iter().any(claims);
        let opens_with_claim = records.first().is_some_and(claims) && !records[1..].iter().any(claims);
        let tail = if has_claims { Vec::new() } else { self.tail()? };
        let last_lines = tail.split(|&byte| ends_line(byte)).rev().filter(|line| !line.is_empty()).take(3);
        if found.is_none()
            && !opens_with_claim
            && !last_lines
                .flat_map(|line| Cursor::new(line, self.header.delimiter).records())
                .any(|record| claims(&record))
        {
            return Ok(None);
        }
        self.scan(true, |chunk| {
            chunk.records().for_each(|record| audit.add(&record, &self.header));
            ControlFlow::Continue(())
        })?;
        Ok(audit.finish())
    }
}
