//! Durations, and their multiples on a calendar.

use jiff::Span;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::moment::{Moment, instant};
use crate::report::quoted;

const DAY_MS: i64 = 86_400_000;

/// Reads an ISO 8601 duration, in which a day is 24 hours, or a short one such as `90s`, `5m` or `2h`.
pub fn parse_duration_ms(text: &str) -> Result<u64, String> {
    let refusal = |cause: &str| {
        format!("expected a duration such as PT5M, 90s, 5m or 2h, found {}{cause}", quoted(text))
    };
    let period = Period::read(text.trim()).map_err(|_| refusal(""))?;
    if period.months != 0 {
        return Err(refusal(": months and years have no fixed length, so give days"));
    }
    u64::try_from(period.days * DAY_MS + period.ms).map_err(|_| refusal(": it must not be negative"))
}

/// All three parts have one sign, and each is at most some 20,000 years, so their sum cannot overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Period {
    months: i64,
    days: i64,
    ms: i64,
}

impl From<Span> for Period {
    fn from(span: Span) -> Period {
        let seconds = (i64::from(span.get_hours()) * 60 + span.get_minutes()) * 60 + span.get_seconds();
        Period {
            months: i64::from(span.get_years()) * 12 + i64::from(span.get_months()),
            days: i64::from(span.get_weeks()) * 7 + i64::from(span.get_days()),
            ms: seconds * 1000
                + span.get_milliseconds()
                + span.get_microseconds() / 1000
                + span.get_nanoseconds() / 1_000_000,
        }
    }
}

impl Period {
    pub fn from_ms(ms: i64) -> Period {
        Period { months: 0, days: 0, ms }
    }

    pub fn begins(text: &str) -> bool {
        text.trim_start_matches(['-', '+']).starts_with(['P', 'p'])
    }

    pub fn parse(text: &str) -> Result<Period, String> {
        if !Period::begins(text) {
            return Err("a duration begins with P".into());
        }
        Period::read(text)
    }

    /// In ISO 8601 the last part may have a fraction, and jiff reads one only of hours or less.
    fn read(text: &str) -> Result<Period, String> {
        let span = |text: &str| text.parse::<Span>().map(Period::from).map_err(|error| error.to_string());
        let is_of_date = Period::begins(text) && !text.contains(['T', 't']);
        let Some((whole, rest)) = text.split_once(['.', ',']).filter(|_| is_of_date) else {
            return span(text);
        };
        let unit = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let digits = &rest[..rest.len() - unit.len()];
        let numerator: i64 =
            digits.parse().ok().filter(|_| digits.len() <= 9).ok_or("a fraction has one to nine digits")?;
        let (period, denominator) = (span(&format!("{whole}{unit}"))?, 10_i64.pow(digits.len() as u32));
        let numerator = if text.starts_with('-') { -numerator } else { numerator };
        match unit {
            "D" | "d" => Ok(Period { ms: numerator * DAY_MS / denominator, ..period }),
            "W" | "w" => Ok(Period { ms: numerator * 7 * DAY_MS / denominator, ..period }),
            "Y" | "y" if numerator * 12 % denominator == 0 => {
                Ok(Period { months: period.months + numerator * 12 / denominator, ..period })
            }
            _ => {
                Err("only the last part may have a fraction, and a fraction of a month has no length".into())
            }
        }
    }

    pub fn above_zero(self) -> Result<Period, String> {
        if self.months > 0 || self.days > 0 || self.ms > 0 {
            Ok(self)
        } else {
            Err("the period must be above zero, and at least a millisecond".into())
        }
    }

    pub fn has_months(&self) -> bool {
        self.months != 0
    }

    /// The moment of `day` from which whole periods lead to `wall_ms`, and how many. None if there is no such moment,
    /// as after the wall clock has been set to another day.
    pub fn leads_from(&self, day: Date, wall_ms: i64) -> Option<(Moment, i64)> {
        let start = Moment::utc(instant(&TimeZone::UTC, day.into())? + wall_ms.rem_euclid(DAY_MS));
        let (periods, end_ms) = self.first_after(&start, wall_ms.checked_sub(1)?)?;
        (end_ms == wall_ms).then_some((start, periods))
    }

    /// How long it lasts if it begins at `wall_ms`. Beyond the calendar's years, a month is 30 days.
    pub fn length_at(&self, wall_ms: i64) -> i64 {
        self.times(1, &Moment::utc(wall_ms))
            .and_then(|end| end.checked_sub(wall_ms))
            .unwrap_or((self.months * 30 + self.days) * DAY_MS + self.ms)
    }

    /// The fewest whole periods that lead from `start` to after `wall_ms`, and where they lead.
    pub fn first_after(&self, start: &Moment, wall_ms: i64) -> Option<(i64, i64)> {
        // A bisection, since months and days differ in length: at most 63 steps, however many were missed.
        let (mut fewest, mut most) = (0, wall_ms.saturating_sub(start.wall_ms).clamp(0, i64::MAX - 2) + 1);
        while fewest < most {
            let middle = fewest + (most - fewest) / 2;
            if self.times(middle, start).is_some_and(|end| end <= wall_ms) {
                fewest = middle + 1;
            } else {
                most = middle;
            }
        }
        self.times(fewest, start).filter(|&end| end > wall_ms).map(|end| (fewest, end))
    }

    /// Always counted from the start, so that the 31st of each month does not drift to the 28th.
    fn times(&self, count: i64, start: &Moment) -> Option<i64> {
        let (months, days) = (self.months.checked_mul(count)?, self.days.checked_mul(count)?);
        let date_ms = if months == 0 && days == 0 {
            start.wall_ms
        } else {
            let span = Span::new().try_months(months).ok()?.try_days(days).ok()?;
            instant(&start.zone, start.local?.checked_add(span).ok()?)?
        };
        date_ms.checked_add(self.ms.checked_mul(count)?)
    }
}
