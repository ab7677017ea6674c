//! Lists, past states and history.

use perdure_graph::index::{Key, query};
use perdure_graph::{Command, JobResult, ROOT_TOKEN};
use perdure_journal::{InstanceState, Stream};
use perdure_recovery::{At, Filter};

use crate::rig::*;

/// One instance whose variable `n` was set to 0, 1, 2… a minute apart, with another instance's records between.
pub fn long_history(count: usize) -> Rig {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, JOB]));
    let ids = [rig.start("p"), rig.start("p")];
    for n in 0..count {
        rig.pass(MINUTE);
        let variables = variables(&[("n", &n.to_string()), ("padding", &"7".repeat(200))]);
        ids.map(|instance| Command::SetVariables { instance, variables: variables.clone() })
            .into_iter()
            .for_each(|command| rig.submit(command));
    }
    rig.settle();
    rig
}

#[test]
fn any_past_state_is_found_among_snapshots() {
    let mut rig = long_history(300);
    let mut reader = rig.reader();
    assert_eq!(query::all(reader.index(), &Key::new(b'S')).unwrap().len(), 8);
    let history = reader.history(Stream::Instance(1), 0, usize::MAX).unwrap();
    assert_eq!(history.len(), 301);
    for (n, entry) in history[1..].iter().enumerate() {
        for at in
            [At::Position(entry.position), At::Position(entry.position + 1), At::Time(entry.time.wall_ms + 1)]
        {
            let seen = reader.instance(1, at).unwrap().unwrap();
            assert_eq!(
                (seen.position, &*seen.instance.variables_at(ROOT_TOKEN)[0].1),
                (entry.position, &*n.to_string())
            );
        }
    }
    assert!(reader.instance(1, At::Position(1)).unwrap().is_none());
    assert!(reader.instance(1, At::Time(NEW_YEAR - 1)).unwrap().is_none());
    for from in (0..300).step_by(21) {
        let page = reader.history(Stream::Instance(1), history[from].position, 70).unwrap();
        assert_eq!(page, history[from + 1..(from + 71).min(301)]);
    }
    rig.assert_sound();
}

#[test]
fn a_position_inside_a_command_means_its_end() {
    let mut rig = Rig::new();
    let signal =
        r#"<intermediateCatchEvent><signalEventDefinition signalRef="s0"/></intermediateCatchEvent>"#;
    rig.deploy(&chain("p", &[START, signal]));
    let ids = [rig.start("p"), rig.start("p")];
    let first = rig.position() + 1;
    rig.ask(Command::Signal { name: "s0".into(), variables: Vec::new() }).unwrap();
    let state =
        |id, position| rig.reader().instance(id, At::Position(position)).unwrap().unwrap().instance.state;
    assert_eq!(ids.map(|id| state(id, first - 1)), [InstanceState::Active; 2]);
    assert_eq!(ids.map(|id| state(id, first)), [InstanceState::Completed; 2]);
}

#[test]
fn lists_are_filtered_and_paged() {
    let mut rig = Rig::new();
    rig.deploy(&chain("ab", &[START, "<userTask/>"]));
    rig.deploy(&chain("a", &[START, JOB]));
    let keyed = |name: &str| Command::Start {
        definition: name.into(),
        key: Some("k".into()),
        at: None,
        variables: Vec::new(),
    };
    for command in [keyed("a"), keyed("ab"), start("a", &[]), Command::Cancel(1), keyed("a"), publish("m1")] {
        rig.ask(command).unwrap();
    }
    let mut reader = rig.reader();
    let mut list = |state, definition: Option<&str>, key: Option<&str>, after, limit| {
        let filter = Filter {
            initiator: None,
            state,
            definition: definition.map(Into::into),
            key: key.map(Into::into),
        };
        reader.instances(filter, after, limit).unwrap()
    };
    let active = Some(InstanceState::Active);
    assert_eq!(list(None, None, None, 1, 2), [2, 3]);
    assert_eq!(list(active, Some("a"), None, 0, 9), [3, 4]);
    assert_eq!(list(None, Some("a"), Some("k"), 0, 9), [1, 4]);
    assert_eq!(list(active, None, Some("k"), 0, 9), [2, 4]);
    assert_eq!(list(None, Some("unknown"), None, 0, 9), [0; 0]);
    assert_eq!(reader.jobs(3, 9).unwrap().iter().map(|place| place.instance).collect::<Vec<_>>(), [4]);
    assert_eq!((reader.tasks(0, 9).unwrap().len(), reader.held_messages().unwrap()), (1, 1));
    assert_eq!(
        reader.definitions().unwrap().iter().map(|found| &*found.name).collect::<Vec<_>>(),
        ["a", "ab"]
    );
}

#[test]
fn history_names_nodes_waiters_and_variables() {
    let mut rig = Rig::new();
    let starter = r#"<startEvent><messageEventDefinition messageRef="m1"/></startEvent>"#;
    rig.deploy(&chain("p", &[starter, JOB, &pause("Duration", "PT1H"), RECEIVE]));
    rig.machine.serve(None, 1);
    rig.ask(Command::Publish(perdure_graph::Publish {
        name: "m1".into(),
        key: Some("42".into()),
        ..Default::default()
    }))
    .unwrap();
    rig.ask(report(rig.running[0].place, JobResult::Completed(variables(&[("big", "9007199254740993")]))))
        .unwrap();
    rig.wait(HOUR);
    rig.ask(Command::Cancel(1)).unwrap();
    rig.deploy(&chain("p", &[START, "<task/>"]));

    let streams = [Stream::Instance(1), Stream::Definition(1)];
    let entries = streams.map(|stream| rig.reader().history(stream, 0, 99).unwrap()).concat();
    let events: Vec<_> = entries.into_iter().flat_map(|entry| entry.events).collect();
    let lines: Vec<_> =
        events.iter().map(|told| format!("{}: {}", told.node.as_deref().unwrap_or("-"), told.text)).collect();
    for line in [
        "n0: started `p` version 1 with key `42`, on message `m1`",
        "n1: job 1 is completed with big = 9007199254740993",
        "n1: completed, on to `n2`",
        "n2: waits for timer due 2030-01-01T01:00:00.000Z",
        "n3: waits for message `m0` with key `42`",
        "n3: no longer waits for message `m0` with key `42`",
        "n0: starts on message `m1`",
        "n0: no longer starts on message `m1`",
    ] {
        assert!(lines.iter().any(|found| found == line), "no `{line}` in {lines:#?}");
    }
    let merged = events
        .iter()
        .rfind(|told| told.kind == "result-merged" && told.node.as_deref() == Some("n1"))
        .unwrap();
    assert!(merged.details.contains(&("variables", r#"{"big":9007199254740993}"#.into())), "{merged:?}");
}
