//! Sums and differences of moments and durations, and multiples of durations. `None` where FEEL gives null.

use super::{Date, DateTime, Kind, Line, Temporal};
use crate::Number;

impl Temporal {
    pub(crate) fn add(&self, other: &Temporal) -> Option<Temporal> {
        shift(&self.0, &other.0).or_else(|| shift(&other.0, &self.0)).map(Temporal)
    }

    pub(crate) fn subtract(&self, other: &Temporal) -> Option<Temporal> {
        if let Some(negated) = other.negate() {
            return shift(&self.0, &negated.0).map(Temporal);
        }
        let ((line, place), (other_line, other_place)) = (self.position(), other.position());
        Kind::nanos(place - other_place).filter(|_| line == other_line).map(Temporal)
    }

    pub(crate) fn negate(&self) -> Option<Temporal> {
        self.resize(|length| Some(-length))
    }

    pub(crate) fn abs(&self) -> Option<Temporal> {
        self.resize(|length| Some(length.abs()))
    }

    pub(crate) fn multiply(&self, factor: &Number) -> Option<Temporal> {
        self.resize(|length| Number::from_i128(length).multiply(factor)?.truncate())
    }

    pub(crate) fn divide(&self, divisor: &Number) -> Option<Temporal> {
        self.resize(|length| Number::from_i128(length).divide(divisor)?.truncate())
    }

    pub(crate) fn ratio(&self, divisor: &Temporal) -> Option<Number> {
        match (self.position(), divisor.position()) {
            ((Line::Months, a), (Line::Months, b)) | ((Line::Nanos, a), (Line::Nanos, b)) => {
                Number::from_i128(a).divide(&Number::from_i128(b))
            }
            _ => None,
        }
    }

    fn resize(&self, change: impl FnOnce(i128) -> Option<i128>) -> Option<Temporal> {
        match self.0 {
            Kind::Months(months) => Kind::months(change(months.into())?).map(Temporal),
            Kind::Nanos(nanos) => Kind::nanos(change(nanos)?).map(Temporal),
            _ => None,
        }
    }
}

/// Months move the calendar and keep the clock. Days and times are elapsed time, across a change of clocks too.
fn shift(start: &Kind, duration: &Kind) -> Option<Kind> {
    match (start, duration) {
        (Kind::Months(a), Kind::Months(b)) => Kind::months(i128::from(*a) + i128::from(*b)),
        (Kind::Nanos(a), Kind::Nanos(b)) => Kind::nanos(a + b),
        (Kind::Date(date), Kind::Months(months)) => date.add_months(*months).map(Kind::Date),
        (Kind::Date(date), Kind::Nanos(nanos)) => Date::from_nanos(date.nanos() + nanos).map(Kind::Date),
        (Kind::Time(time), Kind::Nanos(nanos)) => Some(Kind::Time(time.add_nanos(*nanos))),
        (Kind::DateTime(_), Kind::Months(0)) => Some(start.clone()),
        (Kind::DateTime(moment), Kind::Months(months)) => {
            DateTime::new(moment.date.add_months(*months)?, moment.time.clone()).map(Kind::DateTime)
        }
        (Kind::DateTime(moment), Kind::Nanos(nanos)) => {
            DateTime::at(moment.utc_nanos() + nanos, moment.time.zone.clone()).map(Kind::DateTime)
        }
        _ => None,
    }
}
