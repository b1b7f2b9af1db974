//! Arrow's dates, timestamps and durations, and pandas' periods.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, TimestampSecondArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use chrono::{DateTime, Months, NaiveDate, Offset, TimeDelta, TimeZone};
use unbend::source::{Moment, Want};

use super::convert::failed;

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

pub fn is_date(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
}

/// Dates as `want` asks for them, and durations in days. A null is NaN.
pub fn days(array: &ArrayRef, want: Want) -> unbend::Result<Vec<f64>> {
    let counts = cast(array, &DataType::Int64).map_err(failed)?;
    let each = |days: &dyn Fn(i64) -> Option<f64>| {
        let days = counts.as_primitive::<Int64Type>().iter().map(|count| count.map_or(Some(f64::NAN), days));
        // DuckDB and PostgreSQL write an infinite date as the largest count.
        days.collect::<Option<_>>().ok_or_else(|| {
            unbend::Error::new("it holds a date that is infinite, or beyond any calendar")
                .with_hint("replace such dates with nulls, or with real ones")
        })
    };
    match array.data_type() {
        DataType::Timestamp(unit, zone) => {
            let (units, zone) = (per_second(*unit), zone.as_deref().map(str::parse::<Tz>).transpose().map_err(failed)?);
            each(&|count| {
                let utc = DateTime::from_timestamp(
                    count.div_euclid(units),
                    (count.rem_euclid(units) * (1_000_000_000 / units)) as u32,
                )?
                .naive_utc();
                let offset = zone.map(|zone| zone.offset_from_utc_datetime(&utc).fix().local_minus_utc());
                Some(want.of_moment(Moment {
                    clock: utc.checked_add_signed(TimeDelta::seconds(offset.unwrap_or(0).into()))?,
                    offset,
                }))
            })
        }
        DataType::Duration(unit) => each(&|count| Some(count as f64 / per_second(*unit) as f64 / 86_400.0)),
        DataType::Date64 => each(&|count| Some(count as f64 / 864e5)),
        _ => each(&|count| Moment::at_days(count as f64).map(|_| count as f64)),
    }
}

/// The frequency of a column of pandas' periods, which are stored as counts of it.
pub fn frequency(field: &Field) -> Option<String> {
    let metadata = field.extension_type_metadata().filter(|_| field.extension_type_name() == Some("pandas.period"))?;
    Some(serde_json::from_str::<serde_json::Value>(metadata).ok()?["freq"].as_str()?.to_owned())
}

/// The moment at which each period starts.
pub fn period_starts(counts: &ArrayRef, frequency: &str) -> Result<ArrayRef, ArrowError> {
    let after_months = |months: i64| {
        let from_year_0 = Months::new(u32::try_from(months.checked_add(1970 * 12)?).ok()?);
        Some(
            NaiveDate::from_ymd_opt(0, 1, 1)?
                .checked_add_months(from_year_0)?
                .and_time(Default::default())
                .and_utc()
                .timestamp(),
        )
    };
    let start: &dyn Fn(i64) -> Option<i64> = match frequency {
        "Y-DEC" | "A-DEC" => &|years| after_months(years.checked_mul(12)?),
        "Q-DEC" => &|quarters| after_months(quarters.checked_mul(3)?),
        "M" => &after_months,
        // Week 1 starts on Monday 1969-12-29.
        "W-SUN" => &|weeks| weeks.checked_mul(7 * 86_400)?.checked_sub(10 * 86_400),
        "D" => &|days| days.checked_mul(86_400),
        "h" | "H" => &|hours| hours.checked_mul(3_600),
        "min" | "T" => &|minutes| minutes.checked_mul(60),
        "s" | "S" => &Some,
        _ => {
            return Err(ArrowError::NotYetImplemented(format!(
                "periods of {frequency}; convert them with .dt.to_timestamp()"
            )));
        }
    };
    let counts = cast(counts, &DataType::Int64)?;
    Ok(Arc::new(
        counts.as_primitive::<Int64Type>().iter().map(|count| count.and_then(start)).collect::<TimestampSecondArray>(),
    ))
}
