//! Functions that make dates, times and durations, and ask about the calendar.

use jiff::civil;

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, Stop, builtin};
use crate::limits::{TEMPORAL_PARSE_STEPS, TEMPORAL_STEPS};
use crate::temporal::{Date, DateTime, Kind, SECOND, Time, Zone};
use crate::{Number, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("date", &["from", "year, month, day"], |call| make(call, date, Kind::Date)),
    builtin("time", &["from", "hour, minute, second", "hour, minute, second, offset"], |call| {
        make(call, time, Kind::Time)
    }),
    builtin("date and time", &["from", "date, time", "date, timezone"], |call| {
        make(call, date_and_time, Kind::DateTime)
    }),
    builtin("duration", &["from"], |call| make(call, duration, |kind| kind)),
    builtin("cycle", &["interval", "repetitions, interval"], cycle),
    builtin("years and months duration", &["from, to"], |call| make(call, months_between, Kind::Months)),
    builtin("now", &[""], |call| make(call, now, |moment| moment)),
    builtin("today", &[""], |call| make(call, |call| now(call)?.date().or_null(), Kind::Date)),
    builtin("last day of month", &["date"], |call| {
        make(call, |call| Ok(day(call, 0)?.last_of_month()), Kind::Date)
    }),
    builtin("day of year", &["date"], |call| Ok(i64::from(in_cycle(call)?.day_of_year()).into())),
    builtin("week of year", &["date"], |call| Ok(i64::from(in_cycle(call)?.iso_week_date().week()).into())),
    builtin("day of week", &["date"], |call| call.new_text(&in_cycle(call)?.strftime("%A").to_string())),
    builtin("month of year", &["date"], |call| call.new_text(&in_cycle(call)?.strftime("%B").to_string())),
];

fn make<T>(call: &mut Invocation, build: fn(&mut Invocation) -> Outcome<T>, kind: fn(T) -> Kind) -> Outcome {
    call.charge(TEMPORAL_STEPS)?;
    Ok(kind(build(call)?).into())
}

fn parse<T>(call: &mut Invocation, index: usize, read: fn(&str) -> Option<T>) -> Outcome<T> {
    call.charge(TEMPORAL_PARSE_STEPS)?;
    read(call.text(index)?).or_null()
}

/// The date of a date, or of a date and time.
fn day(call: &Invocation, index: usize) -> Outcome<Date> {
    call.temporal(index)?.date().or_null()
}

fn in_cycle(call: &Invocation) -> Outcome<civil::Date> {
    day(call, 0).map(Date::in_cycle)
}

fn date(call: &mut Invocation) -> Outcome<Date> {
    match call.values {
        [Value::Text(_)] => parse(call, 0, Date::parse),
        [_] => day(call, 0),
        _ => Date::new(call.whole(0)?, call.whole(1)?, call.whole(2)?).or_null(),
    }
}

fn time(call: &mut Invocation) -> Outcome<Time> {
    match call.values {
        [Value::Text(_)] => parse(call, 0, Time::parse),
        [_] => match call.temporal(0)? {
            Kind::Date(_) => Ok(Time::midnight(Some(Zone::UTC))),
            other => other.time().cloned().or_null(),
        },
        _ => {
            let zone = match call.temporal(3) {
                Ok(Kind::Nanos(offset)) => Some(Zone::fixed(*offset).or_null()?),
                _ if call.value(3).is_null() => None,
                _ => return Err(Stop::Null),
            };
            let nanos =
                call.number(2)?.multiply(&Number::from_i128(SECOND)).and_then(|nanos| nanos.truncate());
            Time::new(call.whole(0)?, call.whole(1)?, nanos.or_null()?, zone).or_null()
        }
    }
}

fn date_and_time(call: &mut Invocation) -> Outcome<DateTime> {
    if let [Value::Text(_)] = call.values {
        return parse(call, 0, DateTime::parse);
    }
    match (call.temporal(0)?, call.values.get(1)) {
        (Kind::DateTime(moment), None) => Some(moment.clone()),
        (Kind::Date(date), None) => DateTime::new(*date, Time::midnight(None)),
        (Kind::DateTime(moment), Some(Value::Text(_))) => moment.in_zone(parse(call, 1, Zone::parse)?),
        _ => match call.temporal(1)? {
            Kind::Time(time) => DateTime::new(day(call, 0)?, time.clone()),
            _ => None,
        },
    }
    .or_null()
}

fn duration(call: &mut Invocation) -> Outcome<Kind> {
    match call.temporal(0) {
        Ok(duration @ (Kind::Months(_) | Kind::Nanos(_))) => Ok(duration.clone()),
        _ => parse(call, 0, Kind::parse_duration),
    }
}

fn months_between(call: &mut Invocation) -> Outcome<i64> {
    Ok(day(call, 0)?.whole_months_until(day(call, 1)?))
}

fn now(call: &mut Invocation) -> Outcome<Kind> {
    let nanos = i128::from(call.evaluator.environment.now_ms) * (SECOND / 1000);
    DateTime::at(nanos, Some(Zone::UTC)).map(Kind::DateTime).or_null()
}

/// The text of a timer's cycle. With no number of repetitions, it is endless.
fn cycle(call: &mut Invocation) -> Outcome {
    let is_counted = call.has(1);
    let repetitions = match is_counted && !call.value(0).is_null() {
        true => u32::try_from(call.whole(0)?).ok().or_null()?.to_string(),
        false => String::new(),
    };
    let interval = call.value(usize::from(is_counted)).temporal_text().filter(|text| text.starts_with('P'));
    call.new_text(&format!("R{repetitions}/{}", interval.or_null()?))
}
