//! When timers fire.

use jiff::Timestamp;
use perdure_model::TimerForm::{Cycle, Date, Duration};
use perdure_model::{Due, Now, Occurrence, Schedule, TimerForm, parse_duration_ms};
use proptest::prelude::*;

/// The elapsed clock runs this far behind, so that a test notices the wrong clock.
const LAG_MS: i64 = 1_000_000_007;

/// A time in UTC, such as `2030-01-01T00:00`.
fn at(time: &str) -> Now {
    let wall_ms = format!("{time}Z").parse::<Timestamp>().unwrap().as_millisecond();
    Now { wall_ms, elapsed_ms: wall_ms - LAG_MS }
}

fn when(occurrence: Occurrence) -> Now {
    match occurrence.due {
        Due::Wall(wall_ms) => Now { wall_ms, elapsed_ms: wall_ms - LAG_MS },
        Due::Elapsed(elapsed_ms) => Now { wall_ms: elapsed_ms + LAG_MS, elapsed_ms },
    }
}

/// A cycle as a timer reads it again.
fn kept(text: &str, armed: Now) -> Schedule {
    Schedule::parse_kept(&Schedule::parse(Cycle, text).unwrap().text_to_keep(text, armed)).unwrap()
}

/// A last entry of `…` says that more follow.
#[track_caller]
fn check(form: TimerForm, text: &str, armed: &str, expected: &[&str]) {
    let schedule = Schedule::parse(form, text).unwrap();
    let first = schedule.first(at(armed));
    let kept = if form == Cycle { kept(text, at(armed)) } else { schedule };
    let mut firings = std::iter::successors(first, |&fired| kept.next(fired, when(fired)));
    for &time in expected {
        if time == "…" {
            return assert!(firings.next().is_some(), "{text} ends");
        }
        assert_eq!(firings.next().map(when), Some(at(time)), "{text} at {time}");
    }
    assert_eq!(firings.next(), None, "{text} goes on");
}

#[test]
fn dates() {
    for (text, due) in [
        ("2031-05-06T07:08:09Z", "2031-05-06T07:08:09"),
        ("2031-05-06T07:08:09.250+02:00", "2031-05-06T05:08:09.250"),
        ("2031-05-06T07:08:09", "2031-05-06T07:08:09"),
        ("2031-05-06", "2031-05-06T00:00"),
        ("2030-W01-1", "2029-12-31T00:00"),
        ("2030W054T0900+01", "2030-01-31T08:00"),
        ("2032-366T09:00:00[Europe/Berlin]", "2032-12-31T08:00"),
        ("2030032", "2030-02-01T00:00"),
        ("2030-12-31T24:00", "2031-01-01T00:00"),
        ("2030-032T24:00:00.000+02:00", "2030-02-01T22:00"),
        ("1999-01-01T00:00:00Z", "1999-01-01T00:00"),
        ("2030-07-01T12:00:00[Europe/Berlin]", "2030-07-01T10:00"),
        ("2030-07-01T12:00+01:00[GMT+01:00]", "2030-07-01T11:00"),
        ("2030-07-01T12:00:00[GMT+1]", "2030-07-01T11:00"),
        ("2030-07-01T12:00:00[UTC-0530]", "2030-07-01T17:30"),
        ("2030-07-01T12:00:00[Etc/GMT+1]", "2030-07-01T13:00"),
        ("2030-03-31T02:30:00[Europe/Berlin]", "2030-03-31T01:00"),
        ("2030-10-27T02:30:00[Europe/Berlin]", "2030-10-27T00:30"),
        ("2030-10-27T02:30:00+01:00[Europe/Berlin]", "2030-10-27T01:30"),
    ] {
        check(Date, text, "2030-01-01T00:00", &[due]);
    }
}

#[test]
fn durations() {
    for (text, due) in [
        ("PT0S", "2030-01-31T00:00"),
        ("PT1.5S", "2030-01-31T00:00:01.5"),
        ("P1W", "2030-02-07T00:00"),
        ("P1M", "2030-02-28T00:00"),
        ("P0.5D", "2030-01-31T12:00"),
        ("P1M1,25D", "2030-03-01T06:00"),
        ("-P0.5W", "2030-01-27T12:00"),
        ("P1.5Y", "2031-07-31T00:00"),
        ("P1Y1DT2H", "2031-02-01T02:00"),
        ("-PT1M", "2030-01-30T23:59"),
    ] {
        check(Duration, text, "2030-01-31T00:00", &[due]);
    }
}

#[test]
#[rustfmt::skip]
fn cycles() {
    let armed = "2030-01-01T00:00";
    check(Cycle, "R0/PT1M", armed, &[]);
    check(Cycle, "R2/PT5M", armed, &["2030-01-01T00:05", "2030-01-01T00:10"]);
    check(Cycle, "R/PT10H/2030-01-01T20:00:00Z", armed, &["2030-01-01T10:00", "2030-01-01T20:00"]);
    check(Cycle, "R1/PT10H/2031-01-01T00:00:00[Europe/Berlin]", armed, &["2030-01-01T10:00"]);
    check(Cycle, "R/PT10H/2030-01-01T09:00:00Z", armed, &[]);
    check(Cycle, "R/P1M", armed, &["2030-02-01T00:00", "2030-03-01T00:00", "…"]);
    check(Cycle, "R3/2029-12-31T23:00:00Z/PT1H", armed, &["2030-01-01T00:00", "2030-01-01T01:00"]);
    check(Cycle, "R3/2020-01-01T00:00:00Z/PT1H", armed, &[]);
    check(Cycle, "R3/2030-01-31T00:00:00Z/P1M", armed, &["2030-01-31T00:00", "2030-02-28T00:00", "2030-03-31T00:00"]);
    check(Cycle, "R2/2030-01-02T00:00:00Z/2030-01-02T06:00:00Z", armed, &["2030-01-02T00:00", "2030-01-02T06:00"]);
    check(Cycle, "R/2030-03-30T02:30:00[Europe/Berlin]/P1D", armed, &["2030-03-30T01:30", "2030-03-31T01:00", "2030-04-01T00:30", "…"]);
}

#[test]
#[rustfmt::skip]
fn a_cycle_of_months_keeps_its_day() {
    check(Cycle, "R4/P1M", "2030-01-31T09:00", &["2030-02-28T09:00", "2030-03-31T09:00", "2030-04-30T09:00", "2030-05-31T09:00"]);
    check(Cycle, "R/P1M/2030-04-01", "2030-01-29T23:59", &["2030-02-28T23:59", "2030-03-29T23:59"]);
    check(Cycle, "R/P2Y", "2028-02-29T00:00", &["2030-02-28T00:00", "2032-02-29T00:00", "…"]);

    let armed = at("2030-01-31T09:00");
    let cycle = kept("R6/P1M", armed);
    let next = cycle.next(cycle.first(armed).unwrap(), at("2030-05-01T00:00")).unwrap();
    assert_eq!((when(next), next.left), (at("2030-05-31T09:00"), Some(2)));
}

#[test]
#[rustfmt::skip]
fn cron() {
    check(Cycle, "*/15 * * * *", "2030-01-01T00:00", &["2030-01-01T00:15", "2030-01-01T00:30", "…"]);
    check(Cycle, "0/20 * * * * ?", "2030-01-01T00:00:19.999", &["2030-01-01T00:00:20", "2030-01-01T00:00:40", "…"]);
    check(Cycle, "0 0 9 ? * MON", "2030-01-01T00:00", &["2030-01-07T09:00", "…"]);
    check(Cycle, "0 9 * * * [GMT+02:00]", "2030-01-01T00:00", &["2030-01-01T07:00", "…"]);
    check(Cycle, "0 0 L * *", "1970-02-01T00:00", &["1970-02-28T00:00", "…"]);
    check(Cycle, "*/30 2 * * * [Europe/Berlin]", "2030-03-31T00:00", &["2030-03-31T01:00", "2030-04-01T00:00", "…"]);
    check(Cycle, "30 2 * * * [Europe/Berlin]", "2030-10-27T00:00", &["2030-10-27T00:30", "2030-10-28T01:30", "…"]);
    check(Cycle, "30 2 * * * [Europe/Berlin]", "2030-10-27T01:10", &["2030-10-28T01:30", "…"]);
    check(Cycle, "30 * * * * [Europe/Berlin]", "2030-10-27T00:00", &["2030-10-27T00:30", "2030-10-27T01:30", "2030-10-27T02:30", "…"]);
}

#[test]
fn missed_repeats_are_skipped_and_counted() {
    for (text, now, expected) in [
        ("R5/PT1H", "2030-01-01T03:30", Some(("2030-01-01T04:00", Some(1)))),
        ("R5/PT1H", "2030-01-01T05:00", None),
        ("R5/PT1H", "2029-06-01T00:00", Some(("2030-01-01T02:00", Some(3)))),
        ("R5/2030-01-01T01:00:00Z/PT1H", "2030-01-01T03:30", Some(("2030-01-01T04:00", Some(1)))),
        ("R/PT0.001S", "9000-01-01T00:00", Some(("9000-01-01T00:00:00.001", None))),
        ("0 * * * *", "2029-12-31T22:00", Some(("2030-01-01T02:00", None))),
    ] {
        let schedule = Schedule::parse(Cycle, text).unwrap();
        let next = schedule.next(schedule.first(at("2030-01-01T00:00")).unwrap(), at(now));
        assert_eq!(
            next.map(|next| (when(next), next.left)),
            expected.map(|(due, left)| (at(due), left)),
            "{text}"
        );
    }
}

#[test]
fn refusals() {
    for (form, text, word) in [
        (Date, "tomorrow", "ISO 8601 date"),
        (Date, "2030-01-01T00:00:00[Mars/Olympus]", "Mars/Olympus"),
        (Date, "2030-W53-1", "ISO 8601 date"),
        (Date, "2030-366", "ISO 8601 date"),
        (Date, "2030-01-01T24:00:01", "hour"),
        (Date, "9999-12-31T24:00", "ISO 8601 date"),
        (Duration, "5m", "begins with P"),
        (Duration, "P99999999999999999999D", "ISO 8601 duration"),
        (Cycle, "R/PT0S", "above zero"),
        (Cycle, "R/-PT1S", "above zero"),
        (Cycle, "Rx/PT1S", "count"),
        (Cycle, "R3", "no period"),
        (Cycle, "R/PT1S/PT1S", "R3/PT5M"),
        (Duration, "P0.5M", "month"),
        (Duration, "P0.5W1D", "last part"),
        (Duration, "P1.D", "digits"),
        (Date, "2030-01-01T00:00:00[GMT+19]", "GMT+19"),
        (Cycle, "* * * *", "five fields or six"),
        (Cycle, "0 0 30 2 *", "no date"),
    ] {
        let message = Schedule::parse(form, text).unwrap_err();
        assert!(message.contains(word), "{message}");
    }
}

#[test]
fn plain_durations() {
    for (text, ms) in
        [("PT1M30S", 90_000), ("P1D", 86_400_000), ("90s", 90_000), ("5m", 300_000), ("250ms", 250)]
    {
        assert_eq!(parse_duration_ms(text), Ok(ms));
    }
    for text in ["", "5", "P1M", "-PT1S", "soon"] {
        assert!(parse_duration_ms(text).is_err(), "{text}");
    }
}

proptest! {
    #[test]
    fn no_text_panics(text in r"R?[0-9/PTDMYS:.*?,#LW\[\]é +-]{0,30}|([0-9*?/,#LWé-]{1,4} ){5,6}") {
        for form in [Date, Duration, Cycle] {
            _ = Schedule::parse(form, &text).map(|schedule| schedule.first(at("2030-01-01T00:00")));
        }
    }

    #[test]
    fn next_is_later_whatever_the_clocks_say(
        text in prop::sample::select(&[
            "R/PT0.001S", "R9/P19998Y", "R/P1M1DT1S", "R/0001-01-01T00:00:00Z/PT0.001S",
            "R/2030-01-31T02:30:00[America/New_York]/P1M", "0 * * * * [Australia/Lord_Howe]",
        ][..]),
        clocks in prop::array::uniform4(prop_oneof![
            any::<i64>(), 0..4_000_000_000_000i64, Just(0), Just(i64::MIN), Just(i64::MAX),
        ]),
    ) {
        let armed = Now { wall_ms: clocks[0], elapsed_ms: clocks[1] };
        let now = Now { wall_ms: clocks[2], elapsed_ms: clocks[3] };
        let schedule = kept(text, armed);
        let first = schedule.first(armed);
        match first.and_then(|first| Some((first.due, schedule.next(first, now)?.due))) {
            Some((Due::Wall(fired), Due::Wall(next))) => prop_assert!(next > fired.max(now.wall_ms)),
            Some((Due::Elapsed(fired), Due::Elapsed(next))) => prop_assert!(next > fired.max(now.elapsed_ms)),
            other => prop_assert_eq!(other, None),
        }
    }
}
