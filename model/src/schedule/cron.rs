//! Cron patterns, in UTC or in a zone.

use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::civil::{DateTime, date};
use jiff::tz::TimeZone;

use super::moment::{instant, local_time};

/// No zone has ever put its clocks back by more.
const LONGEST_REPEAT_MS: i64 = 86_400_000;

#[derive(Clone, Debug)]
pub(super) struct Cron {
    pattern: croner::Cron,
    zone: TimeZone,
    /// The hour is `*`, so it fires in both passes of an hour that daylight saving repeats.
    every_hour: bool,
}

impl Cron {
    /// Five fields, or six with seconds first, and then perhaps a zone in brackets.
    pub fn parse(text: &str) -> Result<Cron, String> {
        let (text, zone) = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((text, zone)) => (text.trim(), super::zone(zone)?),
            None => (text, TimeZone::UTC),
        };
        let fields: Vec<&str> = text.split_whitespace().collect();
        let every_hour = match fields[..] {
            [_, hour, _, _, _] | [_, _, hour, _, _, _] => hour == "*",
            [nickname] if nickname.starts_with('@') => nickname.eq_ignore_ascii_case("@hourly"),
            _ => return Err(format!("cron has five fields or six, not {}", fields.len())),
        };
        // Sloppy ranges are Quartz's and Spring's `0/5`.
        let parser =
            CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed).sloppy_ranges(true);
        let pattern = parser.build().parse(text).map_err(|error| error.to_string())?;
        let cron = Cron { pattern, zone, every_hour };
        cron.match_after(date(2000, 1, 1).at(0, 0, 0, 0)).ok_or("no date ever matches it")?;
        Ok(cron)
    }

    pub fn first_after(&self, wall_ms: i64) -> Option<i64> {
        let mut local = local_time(&self.zone, wall_ms)?;
        let first_pass = loop {
            local = self.match_after(local)?;
            // In the second pass of a repeated hour, that hour's matches lie in the past.
            if let Some(due) = Some(instant(&self.zone, local)?).filter(|&due| due > wall_ms) {
                break due;
            }
        };
        let second_pass = self.every_hour.then(|| self.repeated_after(wall_ms)).flatten();
        Some(second_pass.map_or(first_pass, |due| due.min(first_pass)))
    }

    /// The next match in a stretch that the clocks repeat, if one is at hand.
    fn repeated_after(&self, wall_ms: i64) -> Option<i64> {
        let before = Timestamp::from_millisecond(wall_ms - LONGEST_REPEAT_MS).ok()?;
        let change = self.zone.following(before).next()?;
        let change_ms = change.timestamp().as_millisecond();
        let repeat_ms = i64::from(self.zone.to_offset(before).seconds() - change.offset().seconds()) * 1000;
        let clocks = TimeZone::fixed(change.offset());
        let due = instant(&clocks, self.match_after(local_time(&clocks, wall_ms.max(change_ms - 1))?)?)?;
        (due < change_ms + repeat_ms).then_some(due)
    }

    fn match_after(&self, local: DateTime) -> Option<DateTime> {
        let whole_second = local.with().subsec_nanosecond(0).build().ok()?;
        self.pattern.find_next_occurrence(&whole_second, false).ok()
    }
}
