//! Erasing, pruning, retention and restored backups.

use perdure_graph::{Command, JobResult, Origin, Publish, Request, Tally};
use perdure_journal::{Answer, DeployOptions, IncidentKind, InstanceState, Parts, Position, Pruned, Stream};
use perdure_machine::{Failure, Settings};
use perdure_store::Batch;

use crate::rig::*;

const DAY: i64 = 24 * HOUR;

fn prune(rig: &mut Rig, older_than_ms: i64) -> Pruned {
    let command =
        Command::Prune { older_than_ms: older_than_ms as u64, up_to: Position::MAX, is_automatic: false };
    match rig.ask(command) {
        Ok(Answer::Pruned(pruned)) => pruned,
        other => panic!("{other:?}"),
    }
}

fn records(rig: &Rig) -> Vec<(Position, Vec<u8>)> {
    rig.store().snapshot().unwrap().records(0, usize::MAX).unwrap()
}

fn rewrite(rig: &Rig, position: Position, bytes: Option<Vec<u8>>) {
    rig.store().commit(&Batch { rewritten: vec![(position, bytes)], ..Batch::default() }).unwrap();
}

fn with_id(command: Command, id: &str) -> Request {
    Request { command, origin: Origin { request_id: Some(id.into()), reason: Some(id.into()), actor: None } }
}

fn has_marker(rig: &Rig) -> bool {
    let rows = rows_of(rig.store()).into_iter().map(|(key, value)| [key, value].concat());
    records(rig)
        .into_iter()
        .map(|(_, bytes)| bytes)
        .chain(rows)
        .any(|bytes| bytes.windows(6).any(|bytes| bytes == b"marker"))
}

fn keyed(definition: &str, key: &str) -> Command {
    Command::Start {
        definition: definition.into(),
        key: Some(key.into()),
        at: None,
        variables: variables(&[("name", &format!("{key:?}"))]),
    }
}

fn message(key: &str) -> Command {
    Command::Publish(Publish { name: "m0".into(), key: Some(key.into()), ..Publish::default() })
}

fn refusal(answer: Result<Answer, Failure>) -> String {
    let Err(Failure::Refused(refusal)) = answer else { panic!("{answer:?}") };
    refusal.message
}

#[test]
fn an_erasure_by_key_reaches_messages_children_forks_reasons_and_refusals() {
    let mut rig = Rig::new();
    rig.deploy(&chain("child", &[START, JOB]));
    rig.deploy(&chain("main", &[START, RECEIVE, r#"<callActivity calledElement="child"><extensionElements><zeebe:calledElement processId="child"/></extensionElements></callActivity>"#]));
    let secret = variables(&[("name", r#""marker""#)]);
    for name in ["m0", "nobody's"] {
        rig.ask(Command::Publish(Publish {
            name: name.into(),
            key: Some("marker".into()),
            variables: secret.clone(),
            ..Publish::default()
        }))
        .unwrap();
    }
    let keyed =
        Command::Start { definition: "main".into(), key: Some("marker".into()), at: None, variables: secret };
    rig.ask(with_id(keyed.clone(), "marker 1")).unwrap();
    assert!(refusal(rig.ask(with_id(keyed.clone(), "marker 2"))).contains("marker"));
    rig.ask(Command::Fork { instance: 1, at: rig.position() }).unwrap();
    rig.ask(Command::Cancel(1)).unwrap();
    assert!(
        refusal(rig.ask(Command::EraseKey("marker".into()))).contains("instance 3, a fork of instance 1")
    );

    rig.ask(Command::Cancel(3)).unwrap();
    let head = rig.reader().verify(None).unwrap().head;
    assert_eq!(
        rig.ask(Command::EraseKey("marker".into())),
        Ok(Answer::Erased { instances: vec![1, 2, 3], messages: 2 })
    );
    assert!(!has_marker(&rig));
    assert_eq!(rig.reader().verify(Some(head)).unwrap().problems, []);
    rig.assert_sound();
    assert_eq!((rig.instance(1).state, rig.instance(1).passed.len()), (InstanceState::Cancelled, 2));
    assert!(refusal(rig.ask(with_id(keyed, "marker 2"))).contains("refused before"));
    assert!(refusal(rig.ask(Command::Fork { instance: 1, at: 5 })).contains("erased"));
}

#[test]
fn an_instance_is_erased_with_the_messages_that_it_took_or_that_wait_under_its_key() {
    let mut rig = Rig::new();
    rig.deploy(&chain("takes", &[START, RECEIVE, JOB]));
    rig.deploy(&chain("could take", &[START, RECEIVE]));
    rig.ask(keyed("takes", "marker")).unwrap();
    for command in [message("marker"), message("marker"), message("another's"), Command::Cancel(1)] {
        rig.ask(command).unwrap();
    }
    assert_eq!(rig.ask(Command::Erase(1)), Ok(Answer::Erased { instances: vec![1], messages: 2 }));
    assert!(!has_marker(&rig));
    assert_eq!(rig.reader().held_messages(), Ok(1));
    rig.assert_sound();
}

#[test]
fn forks_are_erased_with_a_source_that_has_been_pruned() {
    for erase in [Command::Erase(1), Command::EraseKey("marker".into())] {
        let mut rig = Rig::new();
        rig.deploy(&chain("main", &[START, JOB]));
        rig.ask(keyed("main", "marker")).unwrap();
        for instance in [1, 2] {
            rig.ask(Command::Fork { instance, at: Position::MAX }).unwrap();
            rig.ask(Command::Cancel(instance)).unwrap();
        }
        assert_eq!(prune(&mut rig, 0).instances, 2);
        rig.ask(Command::Cancel(3)).unwrap();
        assert_eq!(rig.ask(erase), Ok(Answer::Erased { instances: vec![3], messages: 0 }));
        assert!(!has_marker(&rig));
        rig.assert_sound();
    }
}

/// One instance at work, and a message that waits for room to start the next.
fn with_one_in_line() -> Rig {
    let mut rig = Rig::new();
    let model =
        chain("main", &[r#"<startEvent><messageEventDefinition messageRef="m0"/></startEvent>"#, PAYMENT]);
    for command in [
        deployment(&model, DeployOptions { max_active: Some(1), ..DeployOptions::default() }),
        message("a"),
        message("b"),
    ] {
        rig.ask(command).unwrap();
    }
    rig
}

#[test]
fn a_reason_stays_out_of_the_instances_that_its_command_only_sets_off() {
    let mut rig = with_one_in_line();
    rig.ask(with_id(Command::Cancel(1), "marker")).unwrap();
    assert!(has_marker(&rig) && !rig.has_ended(2));
    rig.ask(Command::Erase(1)).unwrap();
    assert!(!has_marker(&rig));
}

#[test]
fn a_message_that_a_backup_held_may_have_been_paid_for() {
    let mut rig = with_one_in_line();
    rig.restore_from_backup();
    rig.ask(Command::Cancel(1)).unwrap();
    assert_eq!(rig.incidents(2), [IncidentKind::Interrupted]);
}

#[test]
fn an_undeployment_counts_the_expired_message_that_it_drops() {
    let mut rig = with_one_in_line();
    let mut dropped_by = |command: Command, after_ms| {
        rig.pass(after_ms);
        rig.submit(command);
        rig.commit();
        rig.machine.taken_news.tallies.iter().filter(|tally| **tally == Tally::MessageDropped).count()
    };
    assert_eq!(dropped_by(publish("nobody's"), 0), 0);
    assert_eq!(dropped_by(Command::Suspend(1), DAY), 1, "only the one that no guard holds");
    assert_eq!(dropped_by(Command::Undeploy("main".into()), 0), 1);
}

#[test]
fn a_failure_that_suspension_keeps_lets_neither_a_fork_nor_a_backup_pay_again() {
    let mut rig = Rig::new();
    rig.machine.serve(None, 9);
    rig.deploy(&chain("main", &[START, PAYMENT]));
    let source = rig.start("main");
    let (payment, declined) =
        (rig.running[0].place, JobResult::Failed { message: "declined".into(), backoff_ms: None });
    rig.ask(Command::Suspend(source)).unwrap();
    rig.ask(report(payment, declined)).unwrap();
    assert_eq!(rig.incidents(source), []);

    rig.ask(Command::Fork { instance: source, at: rig.position() }).unwrap();
    assert_eq!(rig.incidents(source + 1), [IncidentKind::Interrupted]);
    rig.restore_from_backup();
    rig.ask(Command::Resume(source)).unwrap();
    assert_eq!(rig.incidents(source), [IncidentKind::Interrupted]);
    let raised = rig.reader().incidents(source).unwrap();
    assert_eq!((raised[0].kind, raised[0].job), (IncidentKind::Job, Some(payment.id)));
    rig.assert_sound();
}

#[test]
fn data_that_is_missing_with_no_erasure_is_damage() {
    let mut rig = Rig::new();
    rig.deploy(&chain("main", &[START]));
    rig.ask(start("main", &[("x", "1")])).unwrap();
    let (position, bytes) = records(&rig).pop().unwrap();
    rewrite(&rig, position, Parts::of(&bytes).unwrap().to_erased());
    assert!(rig.problems()[0].contains("no erasure is on record"), "{:?}", rig.problems());
}

#[test]
fn pruning_removes_what_is_old_and_ended_and_guards_what_survives() {
    let mut rig = Rig::new();
    rig.deploy(&chain("waits", &[START, RECEIVE]));
    rig.deploy(&chain("ends", &[START]));
    let waiting = rig.start("waits");
    let survivor = records(&rig).pop().unwrap();
    let early_head = rig.reader().verify(None).unwrap().head;
    rig.ask(with_id(start("ends", &[]), "once")).unwrap();
    rig.wait(2 * HOUR);
    let recent = rig.start("ends");
    let late_head = rig.reader().verify(None).unwrap().head;

    assert_eq!((prune(&mut rig, 3 * HOUR).records, rig.position()), (0, late_head.0));
    assert_eq!(prune(&mut rig, HOUR).instances, 1);
    assert_eq!(rig.instances(), [waiting, recent]);
    assert!(refusal(rig.ask(Command::Cancel(2))).contains("pruned"));
    assert_eq!(rig.ask(with_id(start("ends", &[]), "once")), Ok(Answer::Started(2)));
    assert_eq!(rig.reader().verify(Some(late_head)).unwrap().problems, []);
    assert!(rig.reader().verify(Some(early_head)).unwrap().problems[0].message.contains("pruned"));
    rig.assert_sound();

    rewrite(&rig, survivor.0, None);
    let problems = rig.reader().verify(None).unwrap().problems;
    assert!(problems.iter().any(|problem| problem.message.contains("not those that pruning has left")));
    assert!(problems.iter().any(|problem| problem.stream == Some(Stream::Instance(waiting))));
    rewrite(&rig, survivor.0, Some(survivor.1));

    rig.crash();
    rig.ask(publish("m0")).unwrap();
    assert_eq!(prune(&mut rig, 0).instances, 2);
    rig.wait(2 * DAY);
    assert_eq!(prune(&mut rig, HOUR).records, 1, "the receipt");
    assert_eq!(rig.start("ends"), 4);
    rig.assert_sound();
}

#[test]
fn pruning_waits_for_a_named_listener() {
    let mut rig = Rig::new();
    rig.deploy(&chain("ends", &[START]));
    rig.start("ends");
    rig.store()
        .commit(&Batch { listeners: vec![("mail".into(), Some(rig.position()))], ..Batch::default() })
        .unwrap();
    let unheard = rig.start("ends");
    assert_eq!(prune(&mut rig, 0).held_by.as_deref(), Some("mail"));
    assert_eq!(rig.instances(), [unheard]);
}

#[test]
fn under_retention_a_timer_starter_fills_nothing() {
    let mut rig = Rig::with(Settings { retention_ms: Some(HOUR as u64), ..Settings::default() });
    rig.deploy(&chain("ticks", &[&timer("startEvent", "Cycle", "R/PT1M")]));
    let mut most = [0; 2];
    for minute in 0..800 {
        rig.wait(MINUTE);
        most[minute / 400] = most[minute / 400].max(records(&rig).len());
    }
    assert!(most[1] <= most[0] + 5 && most[1] < 300, "{most:?}");
    rig.crash();
    rig.wait(MINUTE);
    assert_eq!(rig.instances().last(), Some(&801));
    let history = rig.reader().history(Stream::Definition(1), 0, usize::MAX).unwrap();
    assert_eq!(history[0].events[0].kind, "restated");
    rig.assert_sound();
}

#[test]
fn retention_counts_a_day_of_a_downtime_and_an_operator_all() {
    let mut rig = Rig::with(Settings { retention_ms: Some(3 * DAY as u64), ..Settings::default() });
    rig.deploy(&chain("ends", &[START]));
    rig.start("ends");
    rig.wait(DAY);
    rig.start("ends");
    rig.crash_until(NEW_YEAR + 1000 * DAY);
    rig.wait(DAY - 2 * HOUR);
    assert_eq!(rig.instances(), [1, 2]);
    rig.wait(3 * HOUR);
    assert_eq!(rig.instances(), [2]);
    assert_eq!(prune(&mut rig, 100 * DAY).instances, 1);
    rig.assert_sound();
}

#[test]
fn a_full_store_refuses_new_work_and_finishes_the_old() {
    let mut rig = Rig::new();
    let model = chain("waits", &[START, RECEIVE]);
    rig.deploy(&model);
    rig.start("waits");
    rig.machine.set_exceeded_size(Some(1000));
    rig.deploy(&model);
    let before = rig.position();
    for command in
        [start("waits", &[]), publish("m1"), deployment(&chain("other", &[START]), Default::default())]
    {
        assert!(refusal(rig.ask(with_id(command, "id"))).contains("max_size"));
    }
    assert_eq!(rig.position(), before);
    rig.ask(publish("m0")).unwrap();
    assert_eq!(prune(&mut rig, 0).instances, 1);
}

#[test]
fn a_run_that_was_moved_is_retried_where_it_was_moved_to() {
    let mut rig = Rig::new();
    rig.deploy("pipeline: run\nsteps:\n  - {id: a, bodyKey: a}\n  - {id: b, after: [a], bodyKey: b, idempotent: false}");
    let run = rig.start("run");
    rig.ask(Command::Move { instance: run, from: "a".into(), to: "b".into() }).unwrap();
    rig.restore_from_backup();
    rig.ask(Command::Retry(run)).unwrap();
    assert_eq!(rig.instance(run).waiting().map(|token| token.node).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_restored_backup_interrupts_each_payment_that_an_earlier_instance_has_or_reaches() {
    let mut rig = Rig::new();
    rig.deploy(&chain("has", &[START, PAYMENT]));
    rig.deploy(&chain("reaches", &[START, RECEIVE, PAYMENT]));
    rig.deploy(&chain("calls", &[START, RECEIVE, r#"<callActivity calledElement="has"/>"#]));
    rig.deploy("pipeline: run\nsteps:\n  - {id: pay, bodyKey: pay, idempotent: false}");
    let [has, reaches, _calls, run] = ["has", "reaches", "calls", "run"].map(|name| rig.start(name));
    rig.restore_from_backup();
    rig.ask(publish("m0")).unwrap();
    let (child, later) = (5, rig.start("has"));
    for instance in [has, reaches, child] {
        assert_eq!(rig.incidents(instance), [IncidentKind::Interrupted], "instance {instance}");
    }
    assert_eq!((rig.incidents(later), rig.instance(run).state), (vec![], InstanceState::Failed));

    rig.ask(Command::Retry(has)).unwrap();
    rig.ask(Command::Retry(run)).unwrap();
    rig.crash();
    rig.machine.serve(None, 9);
    rig.settle();
    assert_eq!(rig.running.iter().map(|offer| offer.place.instance).collect::<Vec<_>>(), [has, later, run]);
    rig.assert_sound();
}

#[test]
fn a_pruning_whose_request_id_has_expired_keeps_its_own_receipt() {
    let mut rig = Rig::new();
    let command = Command::Prune { older_than_ms: 0, up_to: Position::MAX, is_automatic: false };
    for _ in 0..3 {
        rig.ask(with_id(command.clone(), "daily")).unwrap();
        rig.assert_sound();
        rig.wait(2 * DAY);
    }
}
