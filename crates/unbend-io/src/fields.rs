//! The type of a column that lies in several files.

use std::sync::OnceLock;

use unbend::source::{Field, Kind, Storage, Want};
use unbend::{Error, Result, words};

use crate::chain::File;
use crate::date_levels::DateLevels;
use crate::part::Format;

/// What the files together make of one column.
pub struct Joined {
    pub field: Field,
    /// The files that hold 32-bit numbers, in increasing order.
    pub singles: Vec<usize>,
    /// Those that are read as numbers whatever is wanted, in increasing order: any with a label for each code where the
    /// table has not, and any with nothing but nulls in a column of numbers.
    pub counted: Vec<usize>,
    /// Why the values cannot be used as they are stored, if they are times that are stored in different ways.
    clock: Result<()>,
    /// Whether the files' own types differ in kind, or some have no value to tell by.
    pub is_mixed: bool,
    /// If some file has dates in it, those that it has held as levels.
    dates: Option<OnceLock<Result<DateLevels>>>,
}

impl Joined {
    pub fn of(files: &[File], column: usize, name: &str) -> Result<Self> {
        let own = |(index, file): (usize, &File)| Some(file.field(column).transpose()?.map(|field| (index, field)));
        let mut fields = files.iter().enumerate().filter_map(own).collect::<Result<Vec<_>>>()?;
        let having = |holds: fn(&Storage) -> bool| -> Vec<_> {
            fields.iter().filter(|(_, own)| holds(&own.storage)).map(|(index, _)| *index).collect()
        };
        let (singles, labelled) =
            (having(|own| *own == Storage::Single), having(|own| matches!(own, Storage::Labelled(_))));
        let within = |index: usize| {
            move |error: Error| error.within(format!("{}: column {}", files[index].name, words::quoted(name)))
        };
        let elapsed = fields.iter().find(|(_, own)| matches!(own.storage, Storage::Elapsed { .. }));
        let clock = elapsed.map_or(Ok(()), |(_, elapsed)| {
            fields.iter().try_for_each(|(index, own)| elapsed.check_clock(own).map_err(within(*index)))
        });
        let is_blank = |&index: &usize| {
            files[index].part.format() == Format::Typed && fields.binary_search_by_key(&index, |own| own.0).is_err()
        };
        let blank: Vec<_> = (0..files.len()).filter(is_blank).collect();
        let is_mixed = fields.len() < files.len() || fields.array_windows().any(|[a, b]| a.1.kind != b.1.kind);
        let dates = fields.iter().any(|(_, own)| own.kind == Kind::Date).then(OnceLock::new);
        // A file with all the levels settles an order that two others would leave open.
        fields.sort_by_key(|(_, field)| std::cmp::Reverse(field.order.len()));
        let mut fields = fields.into_iter();
        let first = fields.next().map_or(Kind::Number.into(), |(_, field)| field);
        let field = fields.try_fold(first, |earlier, (index, own)| joined(earlier, own).map_err(within(index)))?;
        let mut counted = match (field.kind, &field.storage) {
            (_, Storage::Annotated(_)) => [labelled, blank].concat(),
            (Kind::Number, _) => blank,
            _ => Vec::new(),
        };
        counted.sort_unstable();
        Ok(Self { field, singles, counted, clock, is_mixed, dates })
    }

    /// The dates that it has held as levels, unless no file has any.
    pub fn dates(&self, files: &[File], column: usize, name: &str) -> Result<Option<&DateLevels>> {
        let orders = || files.iter().map(|file| file.date_order(column)).collect::<Result<_>>();
        let dates = self.dates.as_ref().map(|dates| dates.get_or_init(|| Ok(DateLevels::new(name, orders()?))));
        dates.map(|dates| dates.as_ref().map_err(Error::clone)).transpose()
    }

    /// Refuses to give times that are stored in different ways, unless they are wanted as dates or as copies.
    pub fn check_clock(&self, want: Want) -> Result<()> {
        if want.is_copy() || matches!(want, Want::Days | Want::Instants) { Ok(()) } else { self.clock.clone() }
    }
}

/// The type of a column that has `earlier` in some files and `later` in the next.
fn joined(earlier: Field, later: Field) -> Result<Field> {
    earlier.check_labels(&later)?;
    let labels = labels_of_both(&earlier, &later);
    let is_labelled = |field: &Field| matches!(field.storage, Storage::Labelled(_));
    let holds_numbers = |field: &Field| field.kind == Kind::Number || is_labelled(field);
    if is_labelled(&earlier) && is_labelled(&later) && earlier.kind == later.kind {
        let (codes, order): (_, Vec<_>) = labels.into_iter().unzip();
        return Ok(Field { kind: earlier.kind, order, storage: Storage::Labelled(codes) });
    }
    if !labels.is_empty() && holds_numbers(&earlier) && holds_numbers(&later) {
        // In one file too, a variable is no factor once some of its values lack a label.
        return Ok(Field { storage: Storage::Annotated(labels), ..Kind::Number.into() });
    }
    if earlier.kind != later.kind {
        // Some files may hold only those labels that look like numbers or dates.
        return Ok([earlier, later].into_iter().find(|field| field.kind == Kind::Text).unwrap_or(Kind::Text.into()));
    }
    let storage = match (earlier.storage, later.storage) {
        (_, Storage::Codes) => Storage::Codes,
        (Storage::Single, _) | (_, Storage::Single) if earlier.kind == Kind::Text => Storage::Single,
        (own @ (Storage::Single | Storage::Labelled(_)), other) if own != other => Storage::Plain,
        (own, _) => own,
    };
    Ok(Field { kind: earlier.kind, order: merged(&earlier.order, &later.order)?, storage })
}

/// The codes that have a label in either field, in increasing order.
fn labels_of_both(earlier: &Field, later: &Field) -> Vec<(f64, String)> {
    let mut labels = [earlier.labelled_codes(), later.labelled_codes()].concat();
    labels.sort_by(|a, b| a.0.total_cmp(&b.0));
    labels.dedup();
    labels.into_iter().map(|(code, label)| (code, label.to_owned())).collect()
}

/// The one order of levels that agrees with both.
fn merged(earlier: &[String], later: &[String]) -> Result<Vec<String>> {
    let [in_earlier, in_later] = [earlier, later].map(foldhash::HashSet::from_iter);
    let (mut earlier, mut later, mut order) = (earlier, later, Vec::new());
    while let ([own, own_rest @ ..], [other, other_rest @ ..]) = (earlier, later) {
        let next;
        (next, earlier, later) = match (in_later.contains(own), in_earlier.contains(other)) {
            _ if own == other => (own, own_rest, other_rest),
            (false, true) => (own, own_rest, later),
            (true, false) => (other, earlier, other_rest),
            (true, true) => return Err(misplaced(other)),
            (false, false) => {
                let (own, other) = (words::quoted(own), words::quoted(other));
                return Err(Error::new(format!(
                    "its levels are ordered, but no file says whether {own} is below {other}"
                ))
                .with_hint("save the column with all its levels in one of the files, or without an order"));
            }
        };
        order.push(next.clone());
    }
    Ok([&order, earlier, later].concat())
}

fn misplaced(level: &str) -> Error {
    Error::new(format!("the level {} has another place than in the other files", words::quoted(level)))
}
