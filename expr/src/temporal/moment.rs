//! Times of day and moments, local or with a zone.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::{DAY, Date, HOUR, MINUTE, SECOND};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Zone {
    /// Seconds east of UTC.
    Fixed(i32),
    Named(TimeZone),
}

impl Zone {
    pub(crate) const UTC: Zone = Zone::Fixed(0);

    pub(crate) fn fixed(nanos: i128) -> Option<Zone> {
        (nanos.abs() <= 18 * HOUR).then_some(Zone::Fixed((nanos / SECOND) as i32))
    }

    pub(super) fn named(name: &str) -> Option<Zone> {
        crate::time_zone(name).ok().filter(|zone| zone.iana_name().is_some()).map(Zone::Named)
    }

    pub(super) fn name(&self) -> Option<&str> {
        if let Zone::Named(zone) = self { zone.iana_name() } else { None }
    }

    fn offset_at(&self, utc_nanos: i128) -> Option<i32> {
        match self {
            Zone::Fixed(seconds) => Some(*seconds),
            Zone::Named(zone) => Some(zone.to_offset(within_reach(utc_nanos)?).seconds()),
        }
    }

    /// A time that the clocks show twice is the first of them. One that they skip moves forward.
    fn to_utc(&self, local_nanos: i128) -> Option<i128> {
        match self {
            Zone::Fixed(seconds) => Some(local_nanos - i128::from(*seconds) * SECOND),
            Zone::Named(zone) => {
                let as_if_utc = within_reach(local_nanos)?;
                let real = zone.to_timestamp(Offset::UTC.to_datetime(as_if_utc)).ok()?;
                Some(local_nanos + real.as_nanosecond() - as_if_utc.as_nanosecond())
            }
        }
    }
}

/// The whole second that stands for this moment in questions about zones.
fn within_reach(nanos: i128) -> Option<Timestamp> {
    // A moment on the first or last day of all may lie outside it in UTC.
    let day = [0, -DAY, DAY].into_iter().find_map(|slack| Date::from_nanos(nanos + slack))?;
    Timestamp::from_second((nanos - day.excess_nanos()).div_euclid(SECOND).try_into().ok()?).ok()
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Time {
    /// Since midnight, as the clock shows it.
    pub(super) nanos: i128,
    pub(crate) zone: Option<Zone>,
}

impl Time {
    pub(crate) fn new(hour: i64, minute: i64, second_nanos: i128, zone: Option<Zone>) -> Option<Time> {
        ((0..24).contains(&hour) && (0..60).contains(&minute) && (0..MINUTE).contains(&second_nanos)).then(
            || Time { nanos: i128::from(hour) * HOUR + i128::from(minute) * MINUTE + second_nanos, zone },
        )
    }

    pub(crate) fn midnight(zone: Option<Zone>) -> Time {
        Time { nanos: 0, zone }
    }

    /// With no date to go by, a named zone has its offset of 1 January 2020.
    pub(super) fn offset_seconds(&self) -> Option<i32> {
        self.zone.as_ref()?.offset_at(1_577_836_800 * SECOND)
    }

    pub(super) fn utc_nanos(&self) -> i128 {
        self.nanos - i128::from(self.offset_seconds().unwrap_or(0)) * SECOND
    }

    pub(super) fn add_nanos(&self, nanos: i128) -> Time {
        Time { nanos: (self.nanos + nanos).rem_euclid(DAY), zone: self.zone.clone() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DateTime {
    pub(super) date: Date,
    pub(super) time: Time,
    /// Present if the time has a zone. It tells apart the two hours that share their clock times in autumn.
    pub(super) offset_seconds: Option<i32>,
}

impl DateTime {
    pub(crate) fn new(date: Date, time: Time) -> Option<DateTime> {
        let local = date.nanos() + time.nanos;
        Self::at(time.zone.as_ref().map_or(Some(local), |zone| zone.to_utc(local))?, time.zone)
    }

    /// The moment this long after 1970 began in UTC, as the clocks of the zone show it.
    pub(crate) fn at(utc_nanos: i128, zone: Option<Zone>) -> Option<DateTime> {
        let offset_seconds = match &zone {
            Some(zone) => Some(zone.offset_at(utc_nanos)?),
            None => None,
        };
        let local = utc_nanos + i128::from(offset_seconds.unwrap_or(0)) * SECOND;
        let time = Time { nanos: local.rem_euclid(DAY), zone };
        Some(DateTime { date: Date::from_nanos(local)?, time, offset_seconds })
    }

    /// The same moment in another zone. A local one keeps its clock time.
    pub(crate) fn in_zone(&self, zone: Zone) -> Option<DateTime> {
        match self.time.zone {
            Some(_) => Self::at(self.utc_nanos(), Some(zone)),
            None => Self::new(self.date, Time { nanos: self.time.nanos, zone: Some(zone) }),
        }
    }

    pub(super) fn utc_nanos(&self) -> i128 {
        self.date.nanos() + self.time.nanos - i128::from(self.offset_seconds.unwrap_or(0)) * SECOND
    }
}
