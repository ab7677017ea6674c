//! Dates, and what daylight saving does to them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, ISOWeekDate, Time};
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use perdure_expr::time_zone;

/// An instant, with the calendar on which days and months are added to it.
#[derive(Clone, Debug)]
pub(super) struct Moment {
    pub wall_ms: i64,
    pub zone: TimeZone,
    /// As written, which in a gap is not what the zone's clocks showed. None beyond the calendar's years.
    pub local: Option<DateTime>,
}

impl Moment {
    pub fn utc(wall_ms: i64) -> Moment {
        Moment { wall_ms, zone: TimeZone::UTC, local: local_time(&TimeZone::UTC, wall_ms) }
    }

    /// An offset fixes the instant. Without one the zone does, and without a zone it is UTC.
    pub fn parse(text: &str) -> Result<Moment, String> {
        // Pieces would refuse the colon in `[GMT+01:00]`.
        let fixed = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
        let fixed = fixed.and_then(|(time, name)| Some((time, fixed_zone(name)?)));
        let text =
            respell(fixed.as_ref().map_or(text, |(time, _)| time)).map_err(|error| error.to_string())?;
        let pieces = Pieces::parse(&text).map_err(|error| error.to_string())?;
        let written = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let offset = pieces.to_numeric_offset().map(TimeZone::fixed);
        let named = match pieces.time_zone_annotation().map(|annotation| annotation.kind()) {
            Some(TimeZoneAnnotationKind::Named(name)) => time_zone(name.as_str()).map(Some),
            _ => pieces.to_time_zone(),
        };
        let named = named.map_err(|error| error.to_string())?.or(fixed.map(|(_, zone)| zone));
        let zone = named.or(offset.clone()).unwrap_or(TimeZone::UTC);
        let wall_ms = instant(offset.as_ref().unwrap_or(&zone), written).ok_or("it is out of range")?;
        let local = if offset.is_some() { local_time(&zone, wall_ms) } else { Some(written) };
        Ok(Moment { wall_ms, zone, local })
    }
}

/// `Pieces` reads only calendar dates, and hours up to 23. This gives that spelling to a week date, an ordinal date
/// and the time 24:00, and leaves all else as it is.
fn respell(text: &str) -> Result<String, jiff::Error> {
    let (date, rest) = text.split_at(text.find(['T', 't', ' ', '[']).unwrap_or(text.len()));
    let date = match date.as_bytes() {
        [_, _, _, _, b'W' | b'w', ..] | [_, _, _, _, b'-', b'W' | b'w', ..] => {
            date.parse::<ISOWeekDate>()?.date()
        }
        [_, _, _, _, b'-', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] => Date::strptime("%Y-%j", date)?,
        [.., b'0'..=b'9'] if date.len() == 7 && !date.contains('-') => Date::strptime("%Y%j", date)?,
        _ => date.parse()?,
    };
    let end_of_day = rest.strip_prefix(['T', 't', ' ']).and_then(|time| time.strip_prefix("24"));
    Ok(match end_of_day {
        Some(rest) if !rest.trim_start_matches(['0', ':', '.', ',']).starts_with(char::is_numeric) => {
            format!("{}T00{rest}", date.tomorrow()?)
        }
        _ => format!("{date}{rest}"),
    })
}

/// By its name, or by an offset as Java spells it.
pub(crate) fn zone(name: &str) -> Result<TimeZone, String> {
    fixed_zone(name).map_or_else(|| time_zone(name).map_err(|error| error.to_string()), Ok)
}

/// `GMT+1`, `UTC-05:30` and the like. They lie east for a plus, unlike the named `Etc/GMT+1`.
fn fixed_zone(name: &str) -> Option<TimeZone> {
    let (sign, digits) =
        ["GMT", "UTC", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix))?.split_at_checked(1)?;
    let sign = [("+", 1), ("-", -1)].iter().find(|(spelled, _)| *spelled == sign)?.1;
    let (hours, minutes) = digits
        .split_once(':')
        .or_else(|| digits.split_at_checked(2).filter(|_| digits.len() == 4))
        .unwrap_or((digits, "0"));
    let number = |digits: &str, most| {
        digits
            .parse::<i32>()
            .ok()
            .filter(|number| digits.bytes().all(|byte| byte.is_ascii_digit()) && *number <= most)
    };
    Offset::from_seconds(sign * (number(hours, 18)? * 3600 + number(minutes, 59)? * 60))
        .ok()
        .map(TimeZone::fixed)
}

pub(super) fn local_time(zone: &TimeZone, wall_ms: i64) -> Option<DateTime> {
    Timestamp::from_millisecond(wall_ms).ok().map(|timestamp| zone.to_datetime(timestamp))
}

/// A time that is skipped means the first instant after the gap, and a repeated one its first time.
pub(super) fn instant(zone: &TimeZone, local: DateTime) -> Option<i64> {
    let ambiguous = zone.to_ambiguous_timestamp(local);
    let skipped = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
    let earlier = ambiguous.earlier().ok()?;
    let timestamp = if skipped { zone.following(earlier).next()?.timestamp() } else { earlier };
    Some(timestamp.as_millisecond())
}
