//! Spells dates, times and durations. FEEL and ISO 8601 differ only in how they name a zone.

use std::fmt::{self, Display, Formatter};

use super::{DAY, Date, HOUR, Kind, MINUTE, SECOND, Temporal, Zone};

impl Temporal {
    pub(crate) fn to_iso(&self) -> String {
        let feel = self.to_string();
        match (feel.split_once('@'), &self.0) {
            (Some((local, name)), Kind::DateTime(moment)) => {
                format!("{local}{}[{name}]", Zone::Fixed(moment.offset_seconds.unwrap_or(0)))
            }
            (Some((local, name)), _) => format!("{local}[{name}]"),
            (None, _) => feel,
        }
    }
}

impl Display for Temporal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Date(date) => date.fmt(f),
            Kind::Time(time) => time.fmt(f),
            Kind::DateTime(moment) => write!(f, "{}T{}", moment.date, moment.time),
            Kind::Months(0) => f.write_str("P0M"),
            Kind::Months(months) => {
                f.write_str(if *months < 0 { "-P" } else { "P" })?;
                amount(f, (months.abs() / 12).into(), 'Y')?;
                amount(f, (months.abs() % 12).into(), 'M')
            }
            Kind::Nanos(0) => f.write_str("PT0S"),
            Kind::Nanos(nanos) => {
                f.write_str(if *nanos < 0 { "-P" } else { "P" })?;
                days_and_time(f, nanos.abs())
            }
        }
    }
}

fn days_and_time(f: &mut Formatter<'_>, nanos: i128) -> fmt::Result {
    amount(f, nanos / DAY, 'D')?;
    if nanos % DAY != 0 {
        f.write_str("T")?;
    }
    amount(f, nanos % DAY / HOUR, 'H')?;
    amount(f, nanos % HOUR / MINUTE, 'M')?;
    if nanos % MINUTE != 0 {
        write!(f, "{}{}S", nanos % MINUTE / SECOND, fraction(nanos))?;
    }
    Ok(())
}

fn amount(f: &mut Formatter<'_>, amount: i128, unit: char) -> fmt::Result {
    if amount == 0 { Ok(()) } else { write!(f, "{amount}{unit}") }
}

/// The part of a second with its point, or nothing.
fn fraction(nanos: i128) -> String {
    format!(".{:09}", nanos % SECOND).trim_end_matches(['0', '.']).to_owned()
}

impl Display for Date {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sign = if self.year() < 0 { "-" } else { "" };
        write!(
            f,
            "{sign}{:04}-{:02}-{:02}",
            self.year().abs(),
            self.in_cycle().month(),
            self.in_cycle().day()
        )
    }
}

impl Display for super::Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (hour, minute, second) =
            (self.nanos / HOUR, self.nanos % HOUR / MINUTE, self.nanos % MINUTE / SECOND);
        write!(f, "{hour:02}:{minute:02}:{second:02}{}", fraction(self.nanos))?;
        self.zone.as_ref().map_or(Ok(()), |zone| zone.fmt(f))
    }
}

impl Display for Zone {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Zone::Named(_) => write!(f, "@{}", self.name().unwrap_or_default()),
            Zone::Fixed(0) => f.write_str("Z"),
            Zone::Fixed(seconds) => {
                let (sign, size) = (if *seconds < 0 { '-' } else { '+' }, seconds.abs());
                write!(f, "{sign}{:02}:{:02}", size / 3600, size / 60 % 60)?;
                if size % 60 == 0 { Ok(()) } else { write!(f, ":{:02}", size % 60) }
            }
        }
    }
}
