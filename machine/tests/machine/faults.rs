//! Commits that fail, panics while deciding, and streams that cannot be read.

use perdure_graph::{Command, Fault, JobResult};
use perdure_journal::{IncidentKind, Stream};
use perdure_machine::Failure;
use perdure_recovery::rows;
use perdure_store::Batch;

use crate::rig::*;

const READS_X: &str = r#"<scriptTask><extensionElements><zeebe:script expression="=x" resultVariable="y"/></extensionElements></scriptTask>"#;
/// Callers promise that values are JSON, so an expression that meets this one panics.
const POISON: &[(&str, &str)] = &[("x", "{")];

#[test]
fn a_failed_commit_leaves_the_outcome_to_the_store() {
    for is_durable in [false, true] {
        let mut rig = Rig::new();
        rig.deploy(&chain("p", &[START, PAYMENT]));
        rig.machine.serve(None, 2);
        let first = rig.start("p");
        rig.submit(start("p", &[]));
        assert_eq!(rig.fail_commit(is_durable), 1);
        rig.settle();
        assert_eq!((rig.running.len(), rig.machine.running()), (1, 1));
        assert_eq!(rig.incidents(first), []);
        if is_durable {
            assert_eq!(rig.incidents(2), [IncidentKind::Interrupted]);
        }
        assert_eq!(rig.start("p"), 2 + u64::from(is_durable));
        rig.ask(complete(&rig.running[0])).unwrap();
        assert!(rig.has_ended(first));
        rig.assert_sound();
    }
}

#[test]
fn a_panic_undoes_its_command_and_halts_one_instance() {
    let mut rig = Rig::new();
    let signal =
        r#"<intermediateCatchEvent><signalEventDefinition signalRef="s0"/></intermediateCatchEvent>"#;
    rig.deploy(&chain("p", &[START, signal, READS_X]));
    let signal = Command::Signal { name: "s0".into(), variables: Vec::new() };
    // All in one batch, so that what the signal has touched is replayed from records that are only staged.
    for pairs in [&[][..], POISON, &[]] {
        rig.submit(start("p", pairs));
    }
    assert!(matches!(rig.ask(signal.clone()), Err(Failure::Internal(_))));
    assert_eq!([1, 2, 3].map(|id| rig.incidents(id)), [vec![], vec![IncidentKind::Internal], vec![]]);
    assert!(!rig.has_ended(1));
    rig.ask(signal.clone()).unwrap();
    assert_eq!([1, 2, 3].map(|id| rig.has_ended(id)), [true, false, true]);

    rig.ask(Command::SetVariables { instance: 2, variables: variables(&[("x", "1")]) }).unwrap();
    rig.ask(Command::Retry(2)).unwrap();
    rig.ask(signal).unwrap();
    assert!(rig.has_ended(2));
    rig.assert_sound();
}

#[test]
fn a_timer_that_panics_blocks_no_other() {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, &pause("Duration", "PT1M"), READS_X]));
    rig.ask(start("p", POISON)).unwrap();
    let healthy = rig.start("p");
    rig.wait(HOUR);
    assert_eq!(rig.incidents(1), [IncidentKind::Internal]);
    assert!(rig.has_ended(healthy));
    rig.assert_sound();
}

#[test]
fn a_payment_whose_result_is_lost_is_interrupted() {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, PAYMENT, READS_X]));
    rig.machine.serve(None, 1);
    let id = rig.start("p");
    assert!(rig.ask(report(rig.running[0].place, JobResult::Completed(variables(POISON)))).is_err());
    assert_eq!(rig.incidents(id), [IncidentKind::Internal, IncidentKind::Interrupted]);
    assert_eq!((rig.running.len(), rig.machine.running()), (1, 0));
    rig.assert_sound();
}

#[test]
fn a_result_that_is_always_refused_uses_up_the_attempts() {
    let mut rig = Rig::new();
    rig.deploy(&chain("p", &[START, JOB]));
    rig.machine.serve(None, 1);
    let id = rig.start("p");
    for _ in 0..3 {
        let result = JobResult::Threw { code: "e".repeat(2000).into(), message: None, variables: Vec::new() };
        let offer = rig.running.remove(0);
        assert!(rig.ask(report(offer.place, result)).is_err());
    }
    assert_eq!(rig.incidents(id), [IncidentKind::Job]);
}

#[test]
fn a_stream_that_cannot_be_read_is_set_aside() {
    let mut rig = Rig::new();
    rig.deploy(&chain("nap", &[START, &pause("Duration", "PT1M")]));
    rig.deploy(&chain("job", &[START, JOB]));
    let ids = ["nap", "job", "nap", "job"].map(|name| rig.start(name));
    let rows = [ids[0], ids[1]].map(|id| rows::head_row(Stream::Instance(id), 1));
    rig.store()
        .commit(&Batch {
            listeners: Vec::new(),
            rewritten: Vec::new(),
            records: Vec::new(),
            rows: rows.map(|(key, value)| (key.into(), Some(value))).into(),
        })
        .unwrap();
    rig.crash();
    rig.machine.serve(None, 1);
    rig.wait(HOUR);
    assert!(rig.has_ended(ids[2]));
    rig.ask(complete(&rig.running[0])).unwrap();
    assert!(rig.has_ended(ids[3]));
    assert_eq!(rig.machine.next_work_in(rig.clock), None);
    assert!(matches!(rig.ask(Command::Cancel(ids[0])), Err(Failure::Fault(Fault::Damaged(_)))));
}

#[test]
fn a_refused_result_does_not_put_an_interrupted_payment_on_offer_again() {
    let mut rig = Rig::new();
    let payment = r#"<serviceTask perdure:idempotent="false"><extensionElements>
        <zeebe:taskDefinition type="pay" retries="3"/></extensionElements></serviceTask>"#;
    rig.deploy(&chain("p", &[START, payment]));
    rig.machine.serve(None, 1);
    let (id, place) = (rig.start("p"), rig.running[0].place);
    let result = JobResult::Panicked("gone".into());
    rig.ask(Command::Report { job: place.id, worker: perdure_graph::Worker::Anyone, result }).unwrap();
    assert!(rig.ask(report(place, JobResult::Output { output: None, route: None })).is_err());
    assert_eq!((rig.incidents(id), rig.running.len()), (vec![IncidentKind::Interrupted], 1));
}

#[test]
fn a_handler_is_told_of_an_end_if_the_failed_commit_has_it() {
    let timed = "pipeline: p\nsteps: [{id: a, bodyKey: pay, idempotent: false, timeout: PT1M}]";
    for (is_durable, times_out) in [(false, false), (true, false), (true, true)] {
        let mut rig = Rig::new();
        rig.deploy(timed);
        rig.machine.serve(None, 1);
        let id = rig.start("p");
        if times_out {
            rig.pass(2 * MINUTE)
        } else {
            rig.submit(Command::Cancel(id))
        }
        rig.fail_commit(is_durable);
        rig.fail_commit(false);
        rig.settle();
        let told = rig.outputs.iter().filter(|output| matches!(output, perdure_machine::Output::JobEnded(_)));
        assert_eq!(told.count(), usize::from(is_durable));
    }
}
