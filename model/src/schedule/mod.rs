//! When a timer fires. Time is an argument: nothing here reads a clock.

mod cron;
mod moment;
mod period;

use cron::Cron;
use moment::Moment;
pub(crate) use moment::zone;
use period::Period;
pub use period::parse_duration_ms;

use crate::report::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimerForm {
    Date,
    Duration,
    Cycle,
}

/// Both clocks, read together. The wall clock counts from 1970 in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    pub wall_ms: i64,
    pub elapsed_ms: i64,
}

/// Durations and `R/period` count elapsed time. Dates, `R/start/period` and cron follow the wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Wall(i64),
    Elapsed(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub due: Due,
    /// The occurrences after this one. None is endless.
    pub left: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Schedule(Rule);

#[derive(Clone, Debug)]
enum Rule {
    At(i64),
    After(Period),
    Every { period: Period, count: Option<u32>, until_ms: i64 },
    EveryFrom { start: Moment, period: Period, count: Option<u32> },
    Cron(Box<Cron>),
}

impl Schedule {
    /// The error says what was expected and what was found.
    pub fn parse(form: TimerForm, text: &str) -> Result<Schedule, String> {
        let text = text.trim();
        let (expected, rule) = match form {
            TimerForm::Date => (
                "an ISO 8601 date such as 2030-01-31T09:00:00Z",
                Moment::parse(text).map(|moment| Rule::At(moment.wall_ms)),
            ),
            TimerForm::Duration => {
                ("an ISO 8601 duration such as PT5M", Period::parse(text).map(Rule::After))
            }
            TimerForm::Cycle => (
                "a cycle such as R3/PT5M, or cron such as `0 9 * * MON`",
                match text.strip_prefix(['R', 'r']) {
                    Some(repetition) => parse_repetition(repetition),
                    None => Cron::parse(text).map(|cron| Rule::Cron(Box::new(cron))),
                },
            ),
        };
        rule.map(Schedule).map_err(|cause| format!("expected {expected}, found {}: {cause}", quoted(text)))
    }

    /// Whether `text` is cron, and no other kind of cycle.
    pub(crate) fn check_cron(text: &str) -> Result<(), String> {
        let refusal = |cause| format!("expected cron such as `0 9 * * MON`, found {}: {cause}", quoted(text));
        Cron::parse(text).map(drop).map_err(refusal)
    }

    /// For a timer armed `now`. None if it never fires; a date in the past is simply overdue.
    pub fn first(&self, now: Now) -> Option<Occurrence> {
        let after =
            |period: &Period| Due::Elapsed(now.elapsed_ms.saturating_add(period.length_at(now.wall_ms)));
        match &self.0 {
            Rule::At(wall_ms) => Some(Occurrence { due: Due::Wall(*wall_ms), left: Some(0) }),
            Rule::After(period) => Some(Occurrence { due: after(period), left: Some(0) }),
            Rule::Every { period, count, until_ms } => occurrence(after(period), *count, 1)
                .filter(|_| now.wall_ms.saturating_add(period.length_at(now.wall_ms)) <= *until_ms),
            Rule::EveryFrom { start, period, count } => {
                let (periods, wall_ms) = period.first_after(start, now.wall_ms.saturating_sub(1))?;
                occurrence(Due::Wall(wall_ms), *count, periods + 1)
            }
            Rule::Cron(cron) => occurrence(Due::Wall(cron.first_after(now.wall_ms)?), None, 0),
        }
    }

    /// The first occurrence strictly after both `fired` and `now`. Those that were missed count as fired.
    pub fn next(&self, fired: Occurrence, now: Now) -> Option<Occurrence> {
        match (&self.0, fired.due) {
            (Rule::Every { period, until_ms, .. }, Due::Elapsed(fired_ms)) => {
                // Months have lengths only on the calendar, so the search is made there.
                let late_ms = now.elapsed_ms.checked_sub(fired_ms)?;
                let origin = Moment::utc(now.wall_ms.checked_sub(late_ms)?);
                let (periods, wall_ms) = period.first_after(&origin, now.wall_ms.max(origin.wall_ms))?;
                let due = fired_ms.checked_add(wall_ms.checked_sub(origin.wall_ms)?)?;
                occurrence(Due::Elapsed(due), fired.left, periods).filter(|_| wall_ms <= *until_ms)
            }
            (Rule::EveryFrom { start, period, count }, Due::Wall(fired_ms)) => {
                let (periods, wall_ms) = period.first_after(start, fired_ms.max(now.wall_ms))?;
                occurrence(Due::Wall(wall_ms), *count, periods + 1)
            }
            (Rule::Cron(cron), Due::Wall(fired_ms)) => {
                occurrence(Due::Wall(cron.first_after(fired_ms.max(now.wall_ms))?), None, 0)
            }
            _ => None,
        }
    }
}

/// The occurrence that uses up `spent` of `count`, if there are so many.
fn occurrence(due: Due, count: Option<u32>, spent: i64) -> Option<Occurrence> {
    let left = match count {
        Some(count) => Some(count.checked_sub(u32::try_from(spent).ok()?)?),
        None => None,
    };
    Some(Occurrence { due, left })
}

/// What follows the `R`: a count, then a period, perhaps with a start before it or an end after it, or the first interval's two ends.
fn parse_repetition(text: &str) -> Result<Rule, String> {
    let (count, interval) = text.split_once('/').ok_or("it has no period")?;
    let count = match count {
        "" | "-1" => None,
        _ => Some(count.parse().map_err(|_| format!("the count must be a whole number up to {}", u32::MAX))?),
    };
    if Period::begins(interval) {
        let (period, until_ms) = match interval.split_once('/') {
            Some((period, end)) => (period, Moment::parse(end)?.wall_ms),
            None => (interval, i64::MAX),
        };
        return Ok(Rule::Every { period: Period::parse(period)?.above_zero()?, count, until_ms });
    }
    let (start, rest) = split_outside_zone(interval).ok_or("it has no period")?;
    let start = Moment::parse(start)?;
    let period = if Period::begins(rest) {
        Period::parse(rest)?
    } else {
        Period::from_ms(Moment::parse(rest)?.wall_ms - start.wall_ms)
    };
    Ok(Rule::EveryFrom { start, period: period.above_zero()?, count })
}

/// A zone's name has slashes of its own.
fn split_outside_zone(interval: &str) -> Option<(&str, &str)> {
    let mut in_zone = false;
    interval.split_once(|character| {
        in_zone = character == '[' || (in_zone && character != ']');
        character == '/' && !in_zone
    })
}
