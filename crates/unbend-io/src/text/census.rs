//! What kind of cells a column holds.

use unbend::source::{DateOrder, Field, Kind, Moment, Storage};

use super::numbers::{boolean, has_leading_zero, is_long_integer, is_missing_number, is_numeric};

#[derive(Clone, Copy, Default)]
pub struct Census {
    numbers: usize,
    booleans: usize,
    dates: usize,
    words: usize,
    has_leading_zeros: bool,
    pub has_percentages: bool,
    /// Whether a whole number has more digits than an `f64` holds.
    has_long_numbers: bool,
    /// The first order of day and month that a date could only be read in.
    pub date_order: Option<DateOrder>,
    /// Whether a date is written with its year last, so that it might be read in either order.
    pub has_doubtful_dates: bool,
}

impl Census {
    /// Counts a cell that is not missing in every kind of column.
    pub fn add(&mut self, cell: &[u8]) {
        // Most cells are plain decimals, which need not be parsed to be counted.
        let is_plain = cell.last().is_some_and(u8::is_ascii_digit)
            && cell.iter().filter(|byte| !byte.is_ascii_digit()).eq(cell.contains(&b'.').then_some(&b'.'));
        if is_plain || is_numeric(cell) {
            self.numbers += 1;
            self.has_leading_zeros |= has_leading_zero(cell);
            self.has_long_numbers |= is_long_integer(cell);
            self.has_percentages |= cell.ends_with(b"%");
        } else if boolean(cell).is_some() {
            self.booleans += 1;
        } else if let Some(date) = std::str::from_utf8(cell).ok().filter(|text| Moment::is_written_in(text)) {
            self.dates += 1;
            self.has_doubtful_dates = self.has_doubtful_dates || Moment::has_year_last(date);
            self.date_order = self.date_order.or_else(|| only_order(date));
        } else if !is_missing_number(cell) {
            self.words += 1;
        }
    }

    /// The majority decides, so that the odd cell is the one that an error shows.
    pub fn kind(self) -> Option<Kind> {
        match (self.numbers, self.booleans, self.dates, self.words) {
            (0, 0, 0, 0) => None,
            (numbers, booleans, dates, words) if numbers >= booleans + dates + words => Some(Kind::Number),
            (numbers, booleans, dates, words) if dates > numbers + booleans + words => Some(Kind::Date),
            (_, _, 0, 0) => Some(Kind::Boolean),
            _ => Some(Kind::Text),
        }
    }

    pub fn field(self) -> Option<Field> {
        let storage =
            |kind| if kind == Kind::Number && self.has_leading_zeros { Storage::Codes } else { Storage::Plain };
        self.kind().map(|kind| Field { storage: storage(kind), ..kind.into() })
    }

    /// Whether numbers could stand for every cell so far.
    pub fn allows_numbers(self) -> bool {
        self.booleans + self.dates + self.words == 0 && !self.has_leading_zeros && !self.has_long_numbers
    }
}

fn only_order(date: &str) -> Option<DateOrder> {
    let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
    match orders.map(|order| Moment::read(date, Some(order)).is_ok()) {
        [true, false] => Some(orders[0]),
        [false, true] => Some(orders[1]),
        _ => None,
    }
}
