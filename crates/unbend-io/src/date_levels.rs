//! Dates that are read as levels, of which each must have one spelling.
//!
//! The engine merges the spellings that are plain by themselves. One with its year last is not, and stays as it is
//! written, so beside another spelling it would split a day in two.

use std::sync::Mutex;

use foldhash::HashMap;
use unbend::source::{DateOrder, Moment};
use unbend::words::{quoted, shell_word};
use unbend::{Error, Result, limits};

use crate::blob::lock;

/// An instant's bits, with any negative offset, since in 09:00-10:00 that is likelier the end of a slot.
type Instant = (u64, i32);

#[derive(Default)]
struct Met {
    /// The first spelling of each instant, if the day comes first and if the month does where a file leaves that open.
    spellings: [HashMap<Instant, String>; 2],
    /// What each spelling with the year last has meant.
    meanings: HashMap<String, [Instant; 2]>,
}

/// The dates that have been met in one column of a table.
pub struct DateLevels {
    name: String,
    /// The order of day and month in each file, where it was given or the files show it.
    orders: Vec<Option<DateOrder>>,
    met: Mutex<Met>,
}

impl DateLevels {
    /// `orders` are those that each file shows by itself.
    pub fn new(name: &str, mut orders: Vec<Option<DateOrder>>) -> Self {
        let first = orders.iter().copied().flatten().next();
        if orders.iter().all(|&own| own.is_none() || own == first) {
            orders.fill(first);
        }
        Self { name: name.to_owned(), orders, met: Mutex::default() }
    }

    /// Refuses `labels`, from the file with this `index`, if one is a date that another spells too, or has meant
    /// another day.
    pub fn admit(&self, index: usize, labels: &[String]) -> Result<()> {
        let dates = labels.iter().filter_map(|label| Some((label.trim(), instants(label, self.orders[index])?)));
        let dates: Vec<_> = dates.map(|(label, own)| (label, Moment::has_year_last(label), own)).collect();
        let Met { spellings, meanings } = &mut *lock(&self.met);
        for (label, has_year_last, instants) in dates {
            // Past the limit on levels a column is no factor, and the memory must not grow with the rows.
            let has_room = spellings[0].len() <= limits::LEVELS;
            for (spellings, instant) in spellings.iter_mut().zip(instants) {
                match spellings.get(&instant) {
                    Some(first) if first != label && (has_year_last || Moment::has_year_last(first)) => {
                        return Err(
                            self.refusal(label, &format!("beside {}, which reads as the same date", quoted(first)))
                        );
                    }
                    None if has_room => _ = spellings.insert(instant, label.to_owned()),
                    _ => {}
                }
            }
            match meanings.get(label) {
                Some(first) if *first != instants => {
                    return Err(
                        self.refusal(label, "which another file may mean with its day and month the other way round")
                    );
                }
                None if has_year_last && has_room => _ = meanings.insert(label.to_owned(), instants),
                _ => {}
            }
        }
        Ok(())
    }

    fn refusal(&self, label: &str, what: &str) -> Error {
        Error::new(format!("column {} holds {} {what}", quoted(&self.name), quoted(label)))
            .in_column(&self.name)
            .with_hint(format!(
                "write all its dates in one way; --dates dmy or --dates mdy says which comes first, and \
                 --text {} keeps the spellings apart",
                shell_word(&self.name)
            ))
    }
}

/// The instant in `label` if the day comes first and if the month does, unless the `order` or the date itself decides.
fn instants(label: &str, order: Option<DateOrder>) -> Option<[Instant; 2]> {
    let read = |order| {
        let moment = Moment::read(label, Some(order)).or_else(|_| Moment::read(label, None)).ok()?;
        Some((moment.utc_days().to_bits(), moment.offset.unwrap_or(0).min(0)))
    };
    match order {
        Some(order) => read(order).map(|instant| [instant; 2]),
        None => Some([read(DateOrder::DayFirst)?, read(DateOrder::MonthFirst)?]),
    }
}
