//! Telling the rows that sum a table up from its data. A label only raises the question, and arithmetic settles it.

use std::collections::BTreeMap;

use unbend::{Error, words};

use super::cells::Record;
use super::header::Header;
use super::numbers::{Reading, is_numeric};

const TOTALS: [&str; 15] = [
    "total",
    "totals",
    "subtotal",
    "overall",
    "sum",
    "summe",
    "gesamt",
    "insgesamt",
    "ergebnis",
    "totale",
    "totaal",
    "somme",
    "suma",
    "итого",
    "合計",
];
const MEANS: [&str; 6] = ["mean", "grand mean", "average", "avg", "mittelwert", "moyenne"];

/// Statistics that may follow a row of means or totals.
const STATISTICS: [&str; 14] = [
    "sd",
    "std",
    "stdev",
    "std dev",
    "standard deviation",
    "se",
    "sem",
    "var",
    "variance",
    "median",
    "min",
    "max",
    "count",
    "n",
];

/// So many digits of a labelled row must agree with the sums to rule chance out.
const PROOF: usize = 3;

/// What a row's label says that it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Total,
    Mean,
    Statistic,
}

/// "Grand total" and "Total North" claim to be totals as "Total" does.
pub fn claim_of(cell: &[u8]) -> Option<Claim> {
    if cell.len() > 80 || cell.last().is_none_or(u8::is_ascii_digit) {
        return None;
    }
    let label = String::from_utf8_lossy(cell).trim().trim_end_matches([':', '.']).to_lowercase();
    match label.as_str() {
        _ if label.split([' ', '-']).any(|word| TOTALS.contains(&word)) => Some(Claim::Total),
        // pandas labels the margins of a pivot table so.
        "all" => Some(Claim::Total),
        label if MEANS.contains(&label) => Some(Claim::Mean),
        label => STATISTICS.contains(&label).then_some(Claim::Statistic),
    }
}

/// A number in a row, with half a unit of its last place and how many digits it has.
#[derive(Clone, Copy)]
struct Figure {
    value: f64,
    rounding: f64,
    digits: usize,
}

fn figures(record: &Record<'_>, header: &Header) -> Vec<Option<Figure>> {
    let figure = |(cell, style): (&std::borrow::Cow<'_, [u8]>, &super::numbers::Style)| {
        let Reading::Number(value, marks) = style.read(cell) else { return None };
        let places =
            cell.iter().skip_while(|&&byte| byte != style.decimal).filter(|byte| byte.is_ascii_digit()).count();
        let rounding = 0.5 * 0.1f64.powi(places as i32 + if marks.unit == Some('%') { 2 } else { 0 });
        let digits =
            cell.iter().skip_while(|byte| !(b'1'..=b'9').contains(byte)).filter(|byte| byte.is_ascii_digit()).count();
        value.is_finite().then_some(Figure { value, rounding, digits })
    };
    record.cells.iter().zip(&header.styles).map(figure).collect()
}

/// Each column's sum over some rows, how many numbers are in it, and how many of those are not 0.
#[derive(Clone, Default)]
pub struct Sums(Vec<[f64; 3]>);

/// How far a row agrees with some sums.
#[derive(Clone, Copy, Default)]
pub struct Agreement {
    pub columns: usize,
    pub is_whole: bool,
    /// The digits of the numbers that agree with two or more others.
    digits: usize,
}

impl Agreement {
    pub fn is_proof(self) -> bool {
        self.digits >= PROOF || self.is_whole && self.digits > 0
    }
}

impl Sums {
    /// Adds a row, or with a `sign` of −1 takes it out.
    pub fn add(&mut self, record: &Record<'_>, header: &Header, sign: f64) {
        self.0.resize(header.names.len(), [0.0; 3]);
        for (sums, figure) in self.0.iter_mut().zip(figures(record, header)) {
            let Some(Figure { value, .. }) = figure else { continue };
            *sums = [sums[0] + sign * value, sums[1] + sign, sums[2] + sign * f64::from(value != 0.0)];
        }
    }

    pub fn agreement(&self, record: &Record<'_>, header: &Header, of_means: bool) -> Agreement {
        self.agreement_of(&figures(record, header), of_means)
    }

    fn agreement_of(&self, figures: &[Option<Figure>], of_means: bool) -> Agreement {
        let mut agreement = Agreement { is_whole: true, ..Default::default() };
        for (figure, &[sum, count, nonzero]) in figures.iter().zip(&self.0) {
            let Some(Figure { value, rounding, digits }) = *figure else { continue };
            // The rows may have been rounded after they were summed, unless they are whole numbers.
            let (expected, room) = match of_means {
                true => (sum / count, 2.0 * rounding),
                false => (sum, if rounding < 0.5 { rounding * (1.0 + count.sqrt()) } else { rounding }),
            };
            if (value - expected).abs() <= room + 1e-9 * value.abs() {
                agreement.columns += usize::from(value != 0.0);
                agreement.digits += if nonzero > 1.0 { digits.saturating_sub(usize::from(room > rounding)) } else { 0 };
            } else {
                agreement.is_whole = false;
            }
        }
        agreement
    }

    /// Whether a row without a telling label is these sums of so many rows, in a way that chance does not explain.
    pub fn are_given_by(&self, record: &Record<'_>, rows: usize, header: &Header) -> bool {
        let (agreement, has_gap) = (self.agreement(record, header, false), record.filled() < header.names.len());
        let is_named = record.cells.iter().any(|cell| !cell.is_empty() && !is_numeric(cell));
        rows >= if has_gap || is_named { 4 } else { 8 }
            && agreement.is_whole
            && agreement.digits > PROOF
            && agreement.columns >= if has_gap { 1 } else { 2 }
    }
}

/// A row that claims to be a total.
struct Claimant {
    row: usize,
    column: usize,
    label: Vec<u8>,
    figures: Vec<Option<Figure>>,
    agreement: Agreement,
}

/// Goes through a table, and sets each row that claims to be a total against the rows around it.
#[derive(Default)]
pub struct Audit {
    /// Whether the claim is a blank among the first cells, which is how SQL's `ROLLUP` marks a subtotal.
    of_blanks: bool,
    rows: usize,
    /// Of the rows that make no such claim: all of them, and those since the last that did.
    all: Sums,
    since: Sums,
    claimants: Vec<Claimant>,
}

/// The rows of totals within a table.
pub struct Subtotals {
    column: usize,
    /// The cell that marks them. Without one, the rows are those that claim to be totals.
    label: Option<Vec<u8>>,
    /// The labels that only sound like totals.
    spared: Vec<Vec<u8>>,
    rows: Vec<usize>,
}

impl Audit {
    pub fn new(of_blanks: bool) -> Self {
        Self { of_blanks, ..Self::default() }
    }

    /// The column in which `record` claims to be a total.
    pub fn claim_in(&self, record: &Record<'_>) -> Option<usize> {
        record
            .cells
            .iter()
            .take(4)
            .position(|cell| if self.of_blanks { cell.is_empty() } else { claim_of(cell) == Some(Claim::Total) })
    }

    pub fn add(&mut self, record: &Record<'_>, header: &Header) {
        /// No table has more subtotals, and a level that sounds like one may have any number of rows.
        const MOST: usize = 10_000;
        self.rows += 1;
        let Some(column) = self.claim_in(record) else {
            [&mut self.all, &mut self.since].into_iter().for_each(|sums| sums.add(record, header, 1.0));
            return;
        };
        self.close_run();
        let mut figures = figures(record, header);
        // The cells before a blank are the keys of its group.
        figures.iter_mut().take(if self.of_blanks { column } else { 0 }).for_each(|key| *key = None);
        let agreement = [&self.since, &self.all]
            .map(|sums| self.agreement(sums, &figures))
            .into_iter()
            .max_by_key(|own| (own.digits, own.columns));
        if self.claimants.len() < MOST {
            self.claimants.push(Claimant {
                row: self.rows,
                column,
                label: record.cells[column].to_vec(),
                figures,
                agreement: agreement.unwrap_or_default(),
            });
        }
        self.since = Sums::default();
    }

    /// A blank may be a missing value, so its row counts only if every number in it agrees.
    fn agreement(&self, sums: &Sums, figures: &[Option<Figure>]) -> Agreement {
        Some(sums.agreement_of(figures, false))
            .filter(|own| !self.of_blanks || own.is_whole && own.digits > PROOF)
            .unwrap_or_default()
    }

    /// A total may also stand above its rows.
    fn close_run(&mut self) {
        let below = self.claimants.last().map(|last| self.agreement(&self.since, &last.figures));
        if let Some((last, below)) = self.claimants.last_mut().zip(below) {
            last.agreement = std::cmp::max_by_key(last.agreement, below, |own| (own.digits, own.columns));
        }
    }

    /// The subtotals, if some label is proved to mark them. It must do so in most of its rows.
    pub fn finish(mut self) -> Option<Subtotals> {
        self.close_run();
        let mut labels = BTreeMap::<&[u8], (usize, usize, usize)>::new();
        for Claimant { label, agreement, .. } in &self.claimants {
            let (rows, agreeing, digits) = labels.entry(label).or_default();
            (*rows, *agreeing, *digits) =
                (*rows + 1, *agreeing + usize::from(agreement.columns > 0), *digits + agreement.digits);
        }
        let is_spared = |label: &[u8]| labels[label].0 > 1 && 4 * labels[label].1 < 3 * labels[label].0;
        let totals: Vec<_> = self.claimants.iter().filter(|own| !is_spared(&own.label)).collect();
        let proved = totals
            .iter()
            .find(|own| labels[&own.label[..]].2 >= PROOF || own.agreement.is_proof() && own.agreement.columns > 1)?;
        Some(Subtotals {
            column: proved.column,
            label: self.of_blanks.then(Vec::new),
            spared: labels.keys().filter(|label| is_spared(label)).map(|label| label.to_vec()).collect(),
            rows: totals.iter().map(|own| own.row).collect(),
        })
    }
}

impl Subtotals {
    /// The first of all a table's `records`, if it sums up the rest under a name of its own, as "World" might.
    pub fn at_top(records: &[Record<'_>], header: &Header) -> Option<Self> {
        let (first, rest) = records.split_first()?;
        let column = first.cells.iter().position(|cell| !cell.is_empty() && !is_numeric(cell))?;
        if rest.iter().any(|row| row.cells.get(column) == Some(&first.cells[column])) {
            return None;
        }
        let mut sums = Sums::default();
        rest.iter().for_each(|row| sums.add(row, header, 1.0));
        sums.are_given_by(first, rest.len(), header).then(|| Self {
            column,
            label: Some(first.cells[column].to_vec()),
            spared: Vec::new(),
            rows: vec![1],
        })
    }

    /// The refusal of `record`, if it is one of them.
    pub fn refusal(&self, record: &Record<'_>) -> Option<Error> {
        let cell = &**record.cells.get(self.column)?;
        let is_total = self.label.as_ref().map_or_else(
            || claim_of(cell) == Some(Claim::Total) && !self.spared.iter().any(|own| own == cell),
            |label| cell == label,
        );
        is_total.then(|| {
            let rows: Vec<_> = self.rows.iter().take(40).map(usize::to_string).collect();
            let way = if rows.len() < self.rows.len() {
                "--where".into()
            } else {
                format!("--drop-rows {} or with --where", rows.join(","))
            };
            let message = format!(
                "the table has {} that sum up others, such as {}",
                words::counted(self.rows.len() as u64, "row"),
                record.quoted()
            );
            Error::new(if self.rows.len() == 1 {
                format!("this row sums up others: {}", record.quoted())
            } else {
                message
            })
            .with_hint(format!("leave such rows out with {way}; --keep-totals reads them as data"))
        })
    }
}
