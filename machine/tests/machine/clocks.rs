//! Elapsed time and the wall clock.

use perdure_graph::{Origin, Request};
use perdure_journal::{Answer, Stream};

use crate::rig::*;

fn sleeper(rig: &mut Rig, name: &str, form: &str, text: &str) -> u64 {
    rig.deploy(&chain(name, &[START, &pause(form, text)]));
    rig.start(name)
}

fn hourly() -> Rig {
    let mut rig = Rig::new();
    rig.deploy(&chain("hourly", &[&timer("startEvent", "Cycle", "0 * * * *")]));
    (0..6).for_each(|_| rig.wait(HOUR));
    assert_eq!(rig.instances().len(), 6);
    rig
}

#[test]
fn durations_count_downtime_and_ignore_a_wall_clock_that_jumps() {
    let mut rig = Rig::new();
    let id = sleeper(&mut rig, "nap", "Duration", "PT1H");
    rig.crash_until(NEW_YEAR + 20 * MINUTE);
    rig.settle();
    assert_eq!(rig.machine.next_work_in(rig.clock), Some(40 * MINUTE as u64));
    rig.clock.wall_ms += 24 * HOUR;
    rig.wait(40 * MINUTE - 1);
    assert!(!rig.has_ended(id));
    rig.wait(1);
    assert!(rig.has_ended(id));
    assert_eq!(rig.machine.next_work_in(rig.clock), None);
}

#[test]
fn downtime_is_never_less_than_zero() {
    let mut rig = Rig::new();
    sleeper(&mut rig, "nap", "Duration", "PT1H");
    rig.crash_until(NEW_YEAR - HOUR);
    assert_eq!(rig.machine.next_work_in(rig.clock), Some(HOUR as u64));
}

#[test]
fn after_a_boot_in_1970_dates_wait_and_downtime_counts_once_the_clock_is_set() {
    let mut rig = Rig::new();
    let short = sleeper(&mut rig, "short", "Duration", "PT10M");
    let long = sleeper(&mut rig, "long", "Duration", "PT5H");
    let longer = sleeper(&mut rig, "longer", "Duration", "PT7H");
    rig.crash_until(0);
    let dated = sleeper(&mut rig, "dated", "Date", "1970-01-01T00:01:00Z");
    rig.wait(10 * MINUTE);
    assert_eq!([short, long, dated].map(|id| rig.has_ended(id)), [true, false, false]);

    rig.crash_until(0);
    rig.settle();
    rig.clock.wall_ms = NEW_YEAR + 6 * HOUR;
    rig.settle();
    assert_eq!([long, dated, longer].map(|id| rig.has_ended(id)), [true, true, false]);
    assert_eq!(rig.machine.next_work_in(rig.clock), Some(HOUR as u64));
    assert_eq!(rig.reader().history(Stream::Store, 0, 9).unwrap(), []);
    rig.assert_sound();
}

#[test]
fn a_clock_set_back_by_under_three_hours_fires_nothing_twice() {
    let mut rig = hourly();
    rig.clock.wall_ms -= 2 * HOUR;
    (0..2).for_each(|_| rig.wait(HOUR));
    assert_eq!(rig.instances().len(), 6);
    rig.wait(HOUR);
    assert_eq!(rig.instances().len(), 7);
    assert_eq!(rig.reader().history(Stream::Store, 0, 9).unwrap(), []);
}

#[test]
fn a_clock_set_back_by_more_is_a_correction_on_record() {
    let mut rig = hourly();
    rig.clock.wall_ms -= 4 * HOUR + MINUTE;
    rig.settle();
    rig.wait(MINUTE);
    assert_eq!(rig.instances().len(), 7);
    rig.crash();
    rig.settle();
    let history = rig.reader().history(Stream::Store, 0, 9).unwrap();
    let told: Vec<_> = history.iter().map(|entry| &entry.events[0].text).collect();
    assert_eq!(told, ["the wall clock was set back from 2030-01-01T06:00:00.000Z"]);
    rig.assert_sound();
}

#[test]
fn overdue_timers_of_both_clocks_fire_in_the_order_they_fell_due() {
    let mut rig = Rig::new();
    let timers = [
        ("Duration", "PT3H"),
        ("Date", "2030-01-01T02:00:00Z"),
        ("Duration", "PT1H"),
        ("Date", "2030-01-01T04:00:00Z"),
    ];
    for (number, (form, text)) in timers.into_iter().enumerate() {
        sleeper(&mut rig, &format!("p{number}"), form, text);
    }
    rig.crash_until(NEW_YEAR + 9 * HOUR);
    rig.settle();
    let ended = rig.outputs.iter().filter_map(|output| match output {
        perdure_machine::Output::InstanceEnded(id) => Some(*id),
        _ => None,
    });
    assert_eq!(ended.collect::<Vec<_>>(), [3, 2, 1, 4]);
}

#[test]
fn a_request_id_holds_across_restarts_for_a_day() {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, JOB]));
    let request = Request {
        command: start("p", &[]),
        origin: Origin { request_id: Some("once".into()), ..Origin::default() },
    };
    rig.submit(request.clone());
    assert_eq!(rig.ask(request.clone()), Ok(Answer::Started(1)));
    let position = rig.position();
    rig.crash_until(NEW_YEAR + 24 * HOUR - 1);
    assert_eq!(rig.ask(request.clone()), Ok(Answer::Started(1)));
    assert_eq!(rig.position(), position);
    rig.wait(1);
    assert_eq!(rig.ask(request), Ok(Answer::Started(2)));
    rig.assert_sound();
}

#[test]
fn a_cycle_armed_after_the_clock_was_set_back_leaves_out_the_times_that_have_been() {
    let mut rig = hourly();
    rig.clock.wall_ms -= 2 * HOUR;
    rig.ask(perdure_graph::Command::Disable("hourly".into())).unwrap();
    rig.ask(perdure_graph::Command::Enable("hourly".into())).unwrap();
    (0..2).for_each(|_| rig.wait(HOUR));
    assert_eq!(rig.instances().len(), 6);
    rig.wait(HOUR);
    assert_eq!(rig.instances().len(), 7);
}
