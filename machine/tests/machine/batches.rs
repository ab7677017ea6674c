//! What a batch holds, what waits for its commit, and who gets a share of it.

use perdure_graph::index::prefix;
use perdure_graph::{Command, JobResult, Publish};
use perdure_journal::{DeployOptions, IncidentKind};
use perdure_machine::{Failure, Output, Settings};

use crate::rig::*;

/// A process that goes round one node for ever.
fn endless(id: &str, node: &str) -> String {
    chain(id, &[START, "<task/>", node])
        .replace("</process>", r#"<sequenceFlow id="back" sourceRef="n2" targetRef="n1"/></process>"#)
}

#[test]
fn jobs_go_out_oldest_first_and_only_into_free_slots() {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, JOB]));
    (0..5).for_each(|_| rig.submit(start("p", &[])));
    rig.settle();
    rig.crash();
    rig.machine.serve(Some("n1".into()), 2);
    rig.settle();
    let instances = |rig: &Rig| rig.running.iter().map(|offer| offer.place.instance).collect::<Vec<_>>();
    assert_eq!(instances(&rig), [1, 2]);
    rig.ask(report(rig.running[0].place, JobResult::Failed { message: "no".into(), backoff_ms: None }))
        .unwrap();
    rig.ask(complete(&rig.running[1])).unwrap();
    assert_eq!(instances(&rig), [1, 2, 1, 3]);
    assert!(matches!(rig.ask(Command::HandOut(rig.running[3].place)), Err(Failure::Refused(_))));

    rig.machine.stop_serving();
    rig.ask(Command::Cancel(3)).unwrap();
    let told: Vec<_> = rig.outputs.iter().filter(|output| matches!(output, Output::JobEnded(_))).collect();
    assert!(matches!(told[..], [Output::JobEnded(3)]), "{told:?}");
    assert!(rig.ask(complete(&rig.running[3])).is_err());
    assert_eq!((rig.running.len(), rig.machine.running()), (4, 1));
}

#[test]
fn a_payment_is_handed_out_in_the_batch_that_creates_it() {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, PAYMENT]));
    rig.machine.serve(None, 1);
    rig.submit(start("p", &[]));
    rig.machine.work(rig.clock);
    let batch = rig.machine.take_batch();
    let last_changes = std::collections::BTreeMap::from_iter(batch.rows.iter().cloned());
    let rows_under = |prefix: &[u8]| {
        last_changes.iter().filter(|(key, value)| key.starts_with(prefix) && value.is_some()).count()
    };
    assert_eq!((rows_under(&prefix::ready_jobs()), rows_under(&prefix::jobs_in_flight())), (0, 1));
}

#[test]
fn a_crash_offers_an_idempotent_job_again_and_interrupts_a_payment() {
    let mut rig = Rig::new();
    rig.deploy(&chain("safe", &[START, JOB]));
    rig.deploy(&chain("pay", &[START, PAYMENT]));
    rig.machine.serve(None, 9);
    let (safe, pay) = (rig.start("safe"), rig.start("pay"));
    let key = rig.running[0].idempotency_key();
    rig.crash();
    rig.machine.serve(None, 9);
    rig.settle();
    let offered: Vec<_> = rig
        .running
        .iter()
        .map(|offer| (offer.place.instance, offer.attempt, offer.idempotency_key()))
        .collect();
    assert_eq!(offered, [(safe, 1, key)]);
    assert_eq!(rig.incidents(pay), [IncidentKind::Interrupted]);
    rig.assert_sound();
}

#[test]
fn a_cache_with_no_room_writes_the_same_journal() {
    let heads = [0, 1 << 20].map(|cache_bytes| {
        let mut rig = Rig::with(Settings { cache_bytes, ..Settings::default() });
        rig.machine.serve(None, 1);
        for name in ["a", "b"] {
            rig.deploy(&endless(name, PAYMENT));
            rig.start(name);
        }
        for _ in 0..300 {
            let offer = rig.running.remove(0);
            rig.ask(complete(&offer)).unwrap();
        }
        rig.assert_sound();
        rig.reader().tip().unwrap()
    });
    assert_eq!(heads[0], heads[1]);
}

#[test]
fn instances_that_loop_hold_up_nobody() {
    let mut rig = Rig::new();
    rig.deploy(&endless("spin", "<task/>"));
    rig.deploy(&endless("past", &pause("Date", "2021-01-01T00:00:00Z")));
    rig.deploy(&chain("nap", &[START, &pause("Duration", "PT1M")]));
    let passes = r#"<task><standardLoopCharacteristics loopMaximum="3000"><loopCondition>=true</loopCondition>
        </standardLoopCharacteristics></task>"#;
    rig.deploy(&chain("long", &[START, passes]));
    for name in ["spin", "past", "nap", "long"] {
        rig.submit(start(name, &[]));
    }
    for _ in 0..12 {
        rig.commit();
        rig.pass(MINUTE);
    }
    assert_eq!([1, 2, 3, 4].map(|id| rig.has_ended(id)), [false, false, true, true]);
    assert!(rig.is_busy());
}

#[test]
fn a_backlog_of_timers_leaves_room_for_commands() {
    let mut rig = Rig::new();
    rig.deploy(&chain("nap", &[START, &pause("Duration", "PT1M")]));
    (0..1500).for_each(|_| rig.submit(start("nap", &[])));
    rig.settle();
    rig.pass(HOUR);
    rig.commit();
    assert!(rig.has_ended(1) && !rig.has_ended(1500));
    rig.ask(Command::Cancel(1500)).unwrap();
    assert!(rig.has_ended(1499));
}

#[test]
fn the_end_of_a_turn_lets_no_message_in_line_join_an_instance_that_never_waits() {
    let mut rig = Rig::new();
    let mut nodes = vec![r#"<startEvent><messageEventDefinition messageRef="m0"/></startEvent>"#];
    nodes.extend(["<task/>"; 100]);
    let blocker = r#"<startEvent id="byHand"/><userTask id="blocker"/>
<sequenceFlow id="toBlocker" sourceRef="byHand" targetRef="blocker"/></process>"#;
    let model = chain("main", &nodes).replace("</process>", blocker);
    rig.ask(deployment(&model, DeployOptions { max_active: Some(1), ..DeployOptions::default() })).unwrap();
    let blocker = rig.start("main");
    for _ in 0..50 {
        rig.submit(Command::Publish(Publish {
            name: "m0".into(),
            key: Some("a".into()),
            ..Publish::default()
        }));
    }
    rig.ask(Command::Cancel(blocker)).unwrap();
    assert_eq!(rig.instances().len(), 51);
}

#[test]
fn a_queued_message_that_comes_back_into_line_behind_admission_is_not_passed_over() {
    let mut rig = Rig::new();
    let waits = [
        r#"<startEvent><messageEventDefinition messageRef="m0"/></startEvent>"#,
        r#"<intermediateCatchEvent><signalEventDefinition signalRef="s0"/></intermediateCatchEvent>"#,
    ];
    let wakes = r#"<startEvent id="asked"><messageEventDefinition messageRef="m1"/></startEvent>
<endEvent id="told"><signalEventDefinition signalRef="s0"/></endEvent>
<sequenceFlow id="toTold" sourceRef="asked" targetRef="told"/></process>"#;
    let model = chain("main", &waits).replace("</process>", wakes);
    let with_room =
        |most| deployment(&model, DeployOptions { max_active: Some(most), ..DeployOptions::default() });
    rig.ask(with_room(1)).unwrap();
    for (name, key) in [("m0", "a"), ("m0", "a"), ("m1", "b"), ("m1", "c"), ("m1", "d")] {
        let message = Publish { name: name.into(), key: Some(key.into()), queue: true, ..Publish::default() };
        rig.ask(Command::Publish(message)).unwrap();
    }
    assert_eq!(rig.instances(), [1]);
    rig.ask(with_room(9)).unwrap();
    assert_eq!(rig.instances().len(), 5);
    rig.assert_sound();
}
