//! Reads the spellings of XML Schema, with a zone as FEEL writes it (`@Europe/Berlin`) or as it is stored
//! (`+02:00[Europe/Berlin]`). jiff's parsers know neither `@` nor nine-digit years, and allow forms that FEEL does not.

use super::{DAY, Date, DateTime, HOUR, Kind, MINUTE, SECOND, Time, Zone};

impl Kind {
    /// The text of an `@"…"` literal.
    pub(crate) fn parse(text: &str) -> Option<Kind> {
        Self::parse_duration(text)
            .or_else(|| Date::parse(text).map(Kind::Date))
            .or_else(|| DateTime::parse(text).map(Kind::DateTime))
            .or_else(|| Time::parse(text).map(Kind::Time))
    }

    pub(crate) fn parse_duration(text: &str) -> Option<Kind> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let text = text.strip_prefix('P').filter(|rest| !rest.is_empty() && !rest.ends_with('T'))?;
        if let Some(months) = total(text, &[('Y', 12), ('M', 1)]) {
            return Kind::months(sign * months);
        }
        let (days, clock) = text.split_once('T').unwrap_or((text, ""));
        let clock = total(clock, &[('H', HOUR), ('M', MINUTE), ('S', SECOND)])?;
        Kind::nanos(sign * (total(days, &[('D', DAY)])? + clock))
    }
}

/// Adds up amounts such as `1H30M`, whose units come in the given order.
fn total(mut text: &str, units: &[(char, i128)]) -> Option<i128> {
    let mut total = 0;
    for &(letter, size) in units {
        let Some((amount, rest)) = text.split_once(letter) else { continue };
        let (sign, amount) = amount.strip_prefix('-').map_or((1, amount), |rest| (-1, rest));
        total +=
            sign * if letter == 'S' { second_nanos(amount)? } else { i128::from(digits(amount)?) * size };
        text = rest;
    }
    text.is_empty().then_some(total)
}

impl Date {
    pub(crate) fn parse(text: &str) -> Option<Date> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (year, rest) = text.split_once('-')?;
        let (month, day) = rest.split_once('-')?;
        if year.len() < 4 || (year.len() > 4 && year.starts_with('0')) {
            return None;
        }
        Date::new(sign * digits(year)?, two_digits(month)?, two_digits(day)?)
    }
}

impl Time {
    pub(crate) fn parse(text: &str) -> Option<Time> {
        let Clock { nanos, offset, named } = Clock::parse(text.strip_prefix('T').unwrap_or(text))?;
        Some(Time { nanos: nanos % DAY, zone: named.or(offset) })
    }
}

impl DateTime {
    /// A date alone stands for its midnight.
    pub(crate) fn parse(text: &str) -> Option<DateTime> {
        let (date, clock) = text.split_once('T').unwrap_or((text, "00:00:00"));
        let Clock { nanos, offset, named } = Clock::parse(clock)?;
        let date = Date::from_nanos(Date::parse(date)?.nanos() + nanos)?;
        let moment = DateTime::new(date, Time { nanos: nanos % DAY, zone: offset })?;
        match named {
            Some(zone) => moment.in_zone(zone),
            None => Some(moment),
        }
    }
}

impl Zone {
    /// `Z`, an offset, or the name of a zone.
    pub(crate) fn parse(text: &str) -> Option<Zone> {
        offset(text).or_else(|| Zone::named(text))
    }
}

struct Clock {
    /// Up to a whole day, for `24:00:00`.
    nanos: i128,
    offset: Option<Zone>,
    named: Option<Zone>,
}

impl Clock {
    fn parse(text: &str) -> Option<Clock> {
        let (clock, zone) = text.split_at(text.find(['Z', 'z', '+', '-', '@', '[']).unwrap_or(text.len()));
        let (offset_text, name) = match zone.strip_prefix('@') {
            Some(name) => ("", Some(name)),
            None => match zone.split_once('[') {
                Some((offset, name)) => (offset, Some(name.strip_suffix(']')?)),
                None => (zone, None),
            },
        };
        Some(Clock {
            nanos: clock_nanos(clock).filter(|&nanos| nanos <= DAY)?,
            offset: if offset_text.is_empty() { None } else { Some(offset(offset_text)?) },
            named: if let Some(name) = name { Some(Zone::named(name)?) } else { None },
        })
    }
}

fn offset(text: &str) -> Option<Zone> {
    match text.split_at_checked(1)? {
        ("Z" | "z", "") => Some(Zone::UTC),
        ("+", size) => Zone::fixed(clock_nanos(size)?),
        ("-", size) => Zone::fixed(-clock_nanos(size)?),
        _ => None,
    }
}

/// `10:30`, `10:30:15` or `10:30:15.25`.
fn clock_nanos(text: &str) -> Option<i128> {
    let (hour, rest) = text.split_once(':')?;
    let (minute, second) = rest.split_once(':').unwrap_or((rest, "00"));
    let minute = two_digits(minute).filter(|&minute| minute < 60)?;
    two_digits(second.split('.').next()?).filter(|&second| second < 60)?;
    Some(i128::from(two_digits(hour)?) * HOUR + i128::from(minute) * MINUTE + second_nanos(second)?)
}

/// Digits past the ninth after the point are dropped.
fn second_nanos(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = all_digits(fraction).then(|| format!("{fraction:0<9.9}"))?;
    Some(i128::from(digits(whole)?) * SECOND + i128::from(digits(&fraction)?))
}

fn two_digits(text: &str) -> Option<i64> {
    digits(text).filter(|_| text.len() == 2)
}

fn digits(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| all_digits(text))
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
