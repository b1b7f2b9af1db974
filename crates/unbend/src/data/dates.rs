//! Dates as text, and as the days since 1970-01-01.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

/// Which comes first in a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The day.
    DayFirst,
    /// The month.
    MonthFirst,
}

impl std::str::FromStr for DateOrder {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err(crate::Error::new("the order of a date is dmy or mdy")),
        }
    }
}

/// A date, with any time of day and any offset from UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// What the calendar and the clock showed.
    pub clock: NaiveDateTime,
    /// How many seconds the clock was ahead of UTC, if that is known.
    pub offset: Option<i32>,
}

/// Why some text gives no date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoDate {
    /// It is none.
    Unreadable,
    /// Its day and its month could be either way round.
    Ambiguous,
}

impl NoDate {
    /// What is wrong, to follow the cell in a message.
    pub fn complaint(self) -> &'static str {
        match self {
            Self::Unreadable => "where a date with a four-digit year is needed",
            Self::Ambiguous => "whose day and month could be either way round",
        }
    }
}

const YEAR_FIRST: [&str; 3] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"];
const NAMED_MONTH: [&str; 5] = ["%d %B %Y", "%d-%B-%Y", "%d%B%Y", "%B %d, %Y", "%B %d %Y"];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"];

impl Moment {
    /// Reads ISO 8601, or another spelling with a four-digit year.
    ///
    /// ```
    /// use unbend::source::{DateOrder, Moment, NoDate};
    /// assert_eq!(Moment::read("2 Jan 1970 12:00", None).map(Moment::days), Ok(1.5));
    /// assert_eq!(Moment::read("02/01/1970", None), Err(NoDate::Ambiguous));
    /// assert_eq!(Moment::read("02/01/1970", Some(DateOrder::MonthFirst)).map(Moment::days), Ok(31.0));
    /// ```
    ///
    /// # Errors
    /// If it is no date, or could be two and there is no `order` to choose by.
    pub fn read(text: &str, order: Option<DateOrder>) -> Result<Self, NoDate> {
        let text = text.trim();
        let year_at = text.as_bytes().windows(4).take(40).position(|digits| digits.iter().all(u8::is_ascii_digit));
        let by = |formats: &[&str]| {
            let (date, rest) = formats.iter().find_map(|format| NaiveDate::parse_and_remainder(text, format).ok())?;
            let (time, offset) = time_of_day(rest).filter(|_| year_at == Some(0) || date.year() >= 1000)?;
            Some(Self { clock: date.and_time(time), offset })
        };
        let found = match (year_at.ok_or(NoDate::Unreadable)?, order) {
            (0, _) => by(&YEAR_FIRST),
            (_, Some(DateOrder::DayFirst)) => by(&DAY_FIRST).or_else(|| by(&NAMED_MONTH)),
            (_, Some(DateOrder::MonthFirst)) => by(&MONTH_FIRST).or_else(|| by(&NAMED_MONTH)),
            (_, None) => match (by(&DAY_FIRST), by(&MONTH_FIRST)) {
                (Some(one), Some(other)) if one != other => return Err(NoDate::Ambiguous),
                (one, other) => one.or(other).or_else(|| by(&NAMED_MONTH)),
            },
        };
        found.ok_or(NoDate::Unreadable)
    }

    /// [`Self::read`], where a month such as 2024-03 stands for its first day.
    ///
    /// # Errors
    /// As for [`Self::read`].
    pub fn read_period(text: &str, order: Option<DateOrder>) -> Result<Self, NoDate> {
        Self::read(text, order)
            .or_else(|fault| if text.len() == 7 { Self::read(&format!("{text}-01"), None) } else { Err(fault) })
    }

    /// The one spelling of the moment in `text`, in UTC if it has an offset. There is none for a date such as
    /// 13/02/2024, since 01/02/2024 in the same column could not be given one.
    pub(crate) fn level(text: &str) -> Option<String> {
        let Self { clock, offset } = Self::read(text, None).ok().filter(|_| !Self::has_year_last(text))?;
        // What follows 09:00 in 09:00-10:00 is likelier the end of a slot than an offset, which follows seconds.
        let is_slot = |(time, end): (&str, &str)| time.matches(':').count() < 2 || end.matches(':').count() > 1;
        if offset.is_some_and(|offset| offset < 0) && text.rsplit_once('-').is_none_or(is_slot) {
            return None;
        }
        let clock = clock.checked_sub_signed(chrono::TimeDelta::seconds(offset.unwrap_or(0).into()))?;
        Some(Self { clock, offset: None }.to_string())
    }

    /// Whether a `date` starts with two numbers, of which either might be the day.
    pub fn has_year_last(date: &str) -> bool {
        let start = |length| date.bytes().take(length);
        !start(4).all(|byte| byte.is_ascii_digit()) && !start(6).any(|byte| byte.is_ascii_alphabetic())
    }

    /// Whether `text` is a date in some order of its day and month.
    pub fn is_written_in(text: &str) -> bool {
        Self::read(text, None) != Err(NoDate::Unreadable)
    }

    /// The moment that is so many days after the start of 1970, to the millisecond.
    pub fn at_days(days: f64) -> Option<Self> {
        let instant = DateTime::from_timestamp_millis((crate::numeric::finite(days)? * 864e5).round() as i64)?;
        Some(Self { clock: instant.naive_utc(), offset: None })
    }

    /// The days since the start of 1970 on its own clock, with the time of day as a fraction.
    pub fn days(self) -> f64 {
        Self { offset: None, ..self }.utc_days()
    }

    /// The same in UTC. A clock without a zone is taken to show UTC.
    pub fn utc_days(self) -> f64 {
        let seconds = self.clock.and_utc().timestamp() - i64::from(self.offset.unwrap_or(0));
        (seconds as f64 + f64::from(self.clock.nanosecond()) / 1e9) / 86_400.0
    }
}

/// Writes ISO 8601, without a time of day at midnight.
impl std::fmt::Display for Moment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.clock.time() == NaiveTime::MIN { self.clock.date().fmt(out) } else { self.clock.fmt(out) }
    }
}

/// The time and the offset from UTC that follow a date.
fn time_of_day(text: &str) -> Option<(NaiveTime, Option<i32>)> {
    if text.is_empty() {
        return Some((NaiveTime::MIN, None));
    }
    let text = text.strip_prefix(['T', ' ', ','])?.trim_start();
    let formats = if text.contains(['M', 'm']) { ["%I:%M:%S%.f %p", "%I:%M %p"] } else { ["%H:%M:%S%.f", "%H:%M"] };
    let (time, zone) = formats.iter().find_map(|format| NaiveTime::parse_and_remainder(text, format).ok())?;
    let offset = match zone.trim_start() {
        "" => return Some((time, None)),
        "Z" | "UTC" => 0,
        hours if hours.len() == 3 => format!("{hours}:00").parse::<FixedOffset>().ok()?.local_minus_utc(),
        zone => zone.parse::<FixedOffset>().ok()?.local_minus_utc(),
    };
    Some((time, Some(offset)))
}

/// The year, and the month from 1 to 12, of the date that is so many days after the start of 1970. NaN stays so.
pub fn year_and_month(days: f64) -> [f64; 2] {
    Moment::at_days(days.floor())
        .map_or([f64::NAN; 2], |Moment { clock, .. }| [clock.year().into(), clock.month().into()])
}
