//! Dates, and what daylight saving does to them.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind};
use jiff::tz::{AmbiguousOffset, TimeZone};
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
        let pieces = Pieces::parse(text).map_err(|error| error.to_string())?;
        let written = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let offset = pieces.to_numeric_offset().map(TimeZone::fixed);
        let named = match pieces.time_zone_annotation().map(|annotation| annotation.kind()) {
            Some(TimeZoneAnnotationKind::Named(name)) => time_zone(name.as_str()).map(Some),
            _ => pieces.to_time_zone(),
        };
        let named = named.map_err(|error| error.to_string())?;
        let zone = named.or(offset.clone()).unwrap_or(TimeZone::UTC);
        let wall_ms = instant(offset.as_ref().unwrap_or(&zone), written).ok_or("it is out of range")?;
        let local = if offset.is_some() { local_time(&zone, wall_ms) } else { Some(written) };
        Ok(Moment { wall_ms, zone, local })
    }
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
