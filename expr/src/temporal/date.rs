//! Days of the Gregorian calendar.
//!
//! FEEL's years have nine digits and jiff's have four. The calendar repeats every 400 years, weekdays too,
//! so jiff is asked about the matching day of the cycle that starts in 2000.

use jiff::{SignedDuration, civil};

use super::DAY;

const MAX_YEAR: i64 = 999_999_999;
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;
const CYCLE_START: civil::Date = civil::date(2000, 1, 1);
const UNIX_EPOCH_TO_CYCLE_DAYS: i64 = 10_957;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Date {
    /// Whole cycles between the real day and `in_cycle`.
    cycles: i64,
    in_cycle: civil::Date,
}

impl Date {
    pub(crate) fn new(year: i64, month: i64, day: i64) -> Option<Date> {
        let years = (-MAX_YEAR..=MAX_YEAR).contains(&year).then(|| year - i64::from(CYCLE_START.year()))?;
        let year = CYCLE_START.year() + years.rem_euclid(CYCLE_YEARS) as i16;
        let in_cycle = civil::Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(Date { cycles: years.div_euclid(CYCLE_YEARS), in_cycle })
    }

    /// The day that holds this many nanoseconds since 1970.
    pub(crate) fn from_nanos(nanos: i128) -> Option<Date> {
        let days = i64::try_from(nanos.div_euclid(DAY)).ok()?.checked_sub(UNIX_EPOCH_TO_CYCLE_DAYS)?;
        let into_cycle = SignedDuration::from_hours(days.rem_euclid(CYCLE_DAYS) * 24);
        let date =
            Date { cycles: days.div_euclid(CYCLE_DAYS), in_cycle: CYCLE_START.checked_add(into_cycle).ok()? };
        (date.year().abs() <= MAX_YEAR).then_some(date)
    }

    /// Nanoseconds from 1970 to the start of the day.
    pub(crate) fn nanos(self) -> i128 {
        let cycle_start = i128::from(self.cycles * CYCLE_DAYS + UNIX_EPOCH_TO_CYCLE_DAYS) * DAY;
        cycle_start + self.in_cycle.duration_since(CYCLE_START).as_nanos()
    }

    pub(crate) fn year(self) -> i64 {
        self.cycles * CYCLE_YEARS + i64::from(self.in_cycle.year())
    }

    /// A day that is the same in all but its year.
    pub(crate) fn in_cycle(self) -> civil::Date {
        self.in_cycle
    }

    /// Nanoseconds to take off a moment of this day to bring it among jiff's years, with the same zone rules.
    pub(super) fn excess_nanos(self) -> i128 {
        const CYCLES_IN_REACH: i64 = 10;
        i128::from((self.cycles - self.cycles.clamp(-CYCLES_IN_REACH, CYCLES_IN_REACH)) * CYCLE_DAYS) * DAY
    }

    pub(crate) fn last_of_month(self) -> Date {
        Date { in_cycle: self.in_cycle.last_of_month(), ..self }
    }

    pub(crate) fn add_days(self, days: i64) -> Option<Date> {
        Date::from_nanos(self.nanos() + i128::from(days) * DAY)
    }

    pub(crate) fn days_until(self, end: Date) -> i64 {
        ((end.nanos() - self.nanos()) / DAY) as i64
    }

    /// A day that the month lacks becomes its last.
    pub(super) fn add_months(self, months: i64) -> Option<Date> {
        let month = self.month_number().checked_add(months)?;
        let (year, month) = (month.div_euclid(12), month.rem_euclid(12) + 1);
        let last = Date::new(year, month, 1)?.in_cycle.days_in_month();
        Date::new(year, month, self.in_cycle.day().min(last).into())
    }

    pub(crate) fn whole_months_until(self, end: Date) -> i64 {
        let months = end.month_number() - self.month_number();
        let days = i64::from(end.in_cycle.day() - self.in_cycle.day());
        if months.signum() * days.signum() < 0 { months - months.signum() } else { months }
    }

    fn month_number(self) -> i64 {
        self.year() * 12 + i64::from(self.in_cycle.month()) - 1
    }
}
