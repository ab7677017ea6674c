//! Time zones on systems that have few of them, or one of their own.

use assert_cmd::assert::OutputAssertExt;

use crate::sandbox::*;

/// Gives all that a command prints on a system whose only zone is `Home`.
#[track_caller]
fn at_home(s: &Sandbox, arguments: &[&str]) -> String {
    std::fs::create_dir_all(s.path("zones")).unwrap();
    // A TZif file with one offset, of an hour, and no transitions.
    let counts = [0, 0, 0, 0, 1, 4, 3600].map(u32::to_be_bytes);
    s.write("zones/Home", [b"TZif", &[0; 16][..], counts.as_flattened(), b"\0\0HOM\0"].concat());
    let done = s.command(arguments).env("TZDIR", s.path("zones")).assert().success();
    String::from_utf8_lossy(&done.get_output().stdout).into()
}

fn reminded(cycle: &str) -> String {
    let reminder = format!(
        r#"<boundaryEvent id="remind" attachedToRef="job" cancelActivity="false"><timerEventDefinition>
<timeCycle>{cycle}</timeCycle></timerEventDefinition></boundaryEvent>"#
    );
    model(&(row(&[JOB]) + &reminder))
}

#[test]
fn a_zone_that_the_system_lacks_is_built_in() {
    let s = Sandbox::new();
    let later =
        r#"date and time("2030-07-01T10:00:00@Europe/Berlin") = date and time("2030-07-01T08:00:00Z")"#;
    assert_eq!(at_home(&s, &["eval", later]).trim(), "true");
    for cycle in ["30 2 * * * [Europe/Berlin]", "R/2130-01-31T09:00:00[Europe/Berlin]/P1M"] {
        s.write("p.bpmn", reminded(cycle));
        s.ok(&["deploy", "p.bpmn"]);
        let id = parse(&at_home(&s, &["start", "p", "--json"]))["instance"].to_string();
        assert_eq!(s.show(&id)["incidents"], serde_json::json!([]));
    }
    s.write(
        "q.yaml",
        "pipeline: q\nsteps: [{id: due, kind: trigger, schedule: '0 9 * * *', timezone: Asia/Tokyo}, {id: a, after: [due], bodyKey: a}]",
    );
    at_home(&s, &["deploy", "q.yaml"]);
}

#[test]
fn a_source_with_another_systems_zone_is_not_called_damaged() {
    let s = Sandbox::new();
    s.write("p.bpmn", reminded("30 2 * * * [Home]"));
    at_home(&s, &["deploy", "p.bpmn"]);
    let (_, said) = s.exits(1, &["start", "p"]);
    assert!(said.contains("Home") && !said.contains("damaged"), "{said}");
    at_home(&s, &["start", "p"]);
}

#[test]
fn a_cycle_outlasts_a_system_that_lacks_its_zone() {
    let s = Sandbox::deployed(&reminded("=cycle"));
    at_home(&s, &["start", "p", "--var", "cycle=* * * * * * [Home]"]);
    let store = perdure_store::Store::open(&s.path("perdure.db"), Default::default()).unwrap();
    let mut reader = perdure_recovery::Reader::new(store.snapshot().unwrap()).unwrap();
    let later =
        perdure_machine::Clock { wall_ms: reader.tip().unwrap().time.wall_ms + 5000, monotonic_ms: 0 };
    let machine = perdure_machine::Machine::<()>::open(
        store.snapshot().unwrap(),
        store.identity(),
        Default::default(),
        [0; 32],
        later,
    );
    let mut machine = machine.unwrap();
    machine.work(later);
    assert!(machine.take_batch().records.is_empty(), "the timer has fired for the last time");
    machine.committed(None);
    assert_ne!(machine.next_work_in(later), Some(0), "it spins");
}
