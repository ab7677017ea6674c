//! Where time zones' rules come from.

use jiff::tz::{TimeZone, TimeZoneDatabase};

/// From the system's database, which is kept up to date, or else from the one that is built in. So a name that
/// has been stored means something on a system that lacks it too.
pub fn time_zone(name: &str) -> Result<TimeZone, jiff::Error> {
    TimeZone::get(name).or_else(|_| TimeZoneDatabase::bundled().get(name))
}
