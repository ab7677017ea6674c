//! When a timer fires. Time is an argument: nothing here reads a clock.

mod cron;
mod moment;
mod period;

use cron::Cron;
use jiff::civil::Date;
use moment::Moment;
pub(crate) use moment::zone;
use period::Period;
pub use period::parse_duration_ms;

use crate::report::quoted;

/// Between a cycle and the day on which it was armed, in the text that its timer keeps.
const ARMED_ON: &str = " from ";
const DAYS_OF_SHORTEST_MONTH: i8 = 28;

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
    Every { period: Period, count: Option<u32>, until_ms: i64, armed_on: Option<Date> },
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

    /// What a timer that is armed `now` keeps of this cycle, whose text is given. A cycle of months also keeps the day
    /// on which it was armed if some months lack that day, or the 31st would become the 28th and stay so.
    pub fn text_to_keep(&self, text: &str, now: Now) -> String {
        match (&self.0, Moment::utc(now.wall_ms).local) {
            (Rule::Every { period, .. }, Some(armed))
                if period.has_months() && armed.day() > DAYS_OF_SHORTEST_MONTH =>
            {
                format!("{}{ARMED_ON}{}", text.trim(), armed.date())
            }
            _ => text.into(),
        }
    }

    /// Reads what [`Self::text_to_keep`] gave.
    pub fn parse_kept(text: &str) -> Result<Schedule, String> {
        let dated = text.rsplit_once(ARMED_ON).and_then(|(cycle, day)| Some((cycle, day.parse().ok()?)));
        let mut schedule = Self::parse(TimerForm::Cycle, dated.map_or(text, |(cycle, _)| cycle))?;
        if let Rule::Every { armed_on, .. } = &mut schedule.0 {
            *armed_on = dated.map(|(_, day)| day);
        }
        Ok(schedule)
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
            Rule::Every { period, count, until_ms, .. } => occurrence(after(period), *count, 1)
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
            (Rule::Every { period, until_ms, armed_on, .. }, Due::Elapsed(fired_ms)) => {
                // Months have lengths only on the calendar, so the search is made there.
                let late_ms = now.elapsed_ms.checked_sub(fired_ms)?;
                let fired_wall_ms = now.wall_ms.checked_sub(late_ms)?;
                let (origin, passed) = armed_on
                    .and_then(|day| period.leads_from(day, fired_wall_ms))
                    .unwrap_or_else(|| (Moment::utc(fired_wall_ms), 0));
                let (periods, wall_ms) = period.first_after(&origin, now.wall_ms.max(fired_wall_ms))?;
                let due = fired_ms.checked_add(wall_ms.checked_sub(fired_wall_ms)?)?;
                occurrence(Due::Elapsed(due), fired.left, periods - passed).filter(|_| wall_ms <= *until_ms)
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
        return Ok(Rule::Every {
            period: Period::parse(period)?.above_zero()?,
            count,
            until_ms,
            armed_on: None,
        });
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
