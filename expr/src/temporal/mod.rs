//! FEEL's dates, times and durations.

mod arithmetic;
mod date;
mod moment;
mod read;
mod write;

use std::cmp::Ordering;

pub(crate) use date::Date;
pub(crate) use moment::{DateTime, Time, Zone};

use crate::Value;

pub(crate) const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;

/// A date, a time, a date and time, or a duration. It displays as FEEL's `string` spells it.
#[derive(Clone, Debug, PartialEq)]
pub struct Temporal(pub(crate) Kind);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Date(Date),
    Time(Time),
    DateTime(DateTime),
    /// A years and months duration.
    Months(i64),
    /// A days and time duration.
    Nanos(i128),
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Temporal(kind).into()
    }
}

impl Kind {
    /// Durations are bounded so that no sum of one with a moment overflows.
    fn months(months: i128) -> Option<Kind> {
        i64::try_from(months.checked_abs()?).ok().map(|_| Kind::Months(months as i64))
    }

    fn nanos(nanos: i128) -> Option<Kind> {
        i64::try_from(nanos.checked_abs()? / SECOND).ok().map(|_| Kind::Nanos(nanos))
    }

    pub(crate) fn date(&self) -> Option<Date> {
        match self {
            Kind::Date(date) => Some(*date),
            Kind::DateTime(moment) => Some(moment.date),
            _ => None,
        }
    }

    pub(crate) fn time(&self) -> Option<&Time> {
        match self {
            Kind::Time(time) => Some(time),
            Kind::DateTime(moment) => Some(&moment.time),
            _ => None,
        }
    }

    fn offset_seconds(&self) -> Option<i32> {
        match self {
            Kind::Time(time) => time.offset_seconds(),
            Kind::DateTime(moment) => moment.offset_seconds,
            _ => None,
        }
    }
}

/// Values are comparable when they lie on the same line. A local time is on another than a time with a zone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Line {
    Dates,
    Times { zoned: bool },
    Moments { zoned: bool },
    Months,
    Nanos,
}

impl Temporal {
    pub(crate) fn type_name(&self) -> &'static str {
        match self.0 {
            Kind::Date(_) => "a date",
            Kind::Time(_) => "a time",
            Kind::DateTime(_) => "a date and time",
            Kind::Months(_) => "a years and months duration",
            Kind::Nanos(_) => "a days and time duration",
        }
    }

    /// Its line, and its place there: in months for a years and months duration, else in nanoseconds.
    pub(crate) fn position(&self) -> (Line, i128) {
        match &self.0 {
            Kind::Date(date) => (Line::Dates, date.nanos()),
            Kind::Time(time) => (Line::Times { zoned: time.zone.is_some() }, time.utc_nanos()),
            Kind::DateTime(moment) => {
                (Line::Moments { zoned: moment.time.zone.is_some() }, moment.utc_nanos())
            }
            Kind::Months(months) => (Line::Months, (*months).into()),
            Kind::Nanos(nanos) => (Line::Nanos, *nanos),
        }
    }

    pub(crate) fn compare(&self, other: &Temporal) -> Option<Ordering> {
        let ((line, place), (other_line, other_place)) = (self.position(), other.position());
        (line == other_line).then(|| place.cmp(&other_place))
    }

    pub(crate) fn property(&self, name: &str) -> Option<Value> {
        let whole: i128 = match (&self.0, name) {
            (Kind::Months(months), "years") => (months / 12).into(),
            (Kind::Months(months), "months") => (months % 12).into(),
            (Kind::Nanos(nanos), "days") => nanos / DAY,
            (Kind::Nanos(nanos), "hours") => nanos % DAY / HOUR,
            (Kind::Nanos(nanos), "minutes") => nanos % HOUR / MINUTE,
            (Kind::Nanos(nanos), "seconds") => nanos % MINUTE / SECOND,
            (kind, "year") => kind.date()?.year().into(),
            (kind, "month") => kind.date()?.in_cycle().month().into(),
            (kind, "day") => kind.date()?.in_cycle().day().into(),
            (kind, "weekday") => kind.date()?.in_cycle().weekday().to_monday_one_offset().into(),
            (kind, "hour") => kind.time()?.nanos / HOUR,
            (kind, "minute") => kind.time()?.nanos % HOUR / MINUTE,
            (kind, "second") => kind.time()?.nanos % MINUTE / SECOND,
            (kind, "time offset") => {
                return Some(Kind::Nanos(i128::from(kind.offset_seconds()?) * SECOND).into());
            }
            (kind, "timezone") => return kind.time()?.zone.as_ref()?.name().map(Value::from),
            _ => return None,
        };
        Some(Value::from(whole as i64))
    }
}
