//! `verify`, on copies of a sound store with one thing wrong.

use std::ops::ControlFlow;

use perdure_graph::index::Row;
use perdure_journal::{Draft, Hash, InstanceEvent, Position, Record};
use perdure_recovery::Reader;
use perdure_store::Batch;

use crate::reading::long_history;
use crate::rig::*;

fn problems_of_copy(
    rig: &Rig,
    head: Option<(Position, Hash)>,
    change: impl FnOnce(&mut Batch),
) -> Vec<String> {
    let snapshot = rig.store().snapshot().unwrap();
    let mut all = Batch { records: snapshot.records(0, usize::MAX).unwrap(), ..Batch::default() };
    let mut collect = |key: &[u8], value: &[u8]| {
        all.rows.push((key.into(), Some(value.into())));
        ControlFlow::Continue(())
    };
    snapshot.scan(&[], &[], &mut collect).unwrap();
    change(&mut all);
    let copy = Rig::new();
    copy.store().commit(&all).unwrap();
    let verification = Reader::new(copy.store().snapshot().unwrap()).unwrap().verify(head).unwrap();
    verification.problems.into_iter().map(|problem| problem.message).collect()
}

#[track_caller]
fn finds(rig: &Rig, words: &str, change: impl FnOnce(&mut Batch)) {
    let problems = problems_of_copy(rig, None, change);
    assert!(problems.iter().any(|problem| problem.contains(words)), "no `{words}` in {problems:#?}");
}

/// Puts another event in a record, and gives that a hash that fits.
fn rewrite((position, bytes): &mut (Position, Vec<u8>), event: InstanceEvent) {
    let mut draft = Draft::default();
    draft.push(&event);
    *bytes = draft.seal(&Record::read(*position, bytes).unwrap().header, None, || [0; 16]).0;
}

#[test]
fn it_finds_a_record_that_is_changed_or_dropped() {
    let rig = long_history(5);
    assert_eq!(problems_of_copy(&rig, None, |_| {}), [""; 0]);
    finds(&rig, "record 5: its hash does not match", |all| all.records[4].1[60] ^= 1);
    finds(&rig, "record 5 is missing", |all| drop(all.records.remove(4)));
    finds(&rig, "the journal ends at 12, but its tip says 13", |all| drop(all.records.pop()));
    finds(&rig, "not the one that the next record links to", |all| {
        rewrite(&mut all.records[4], InstanceEvent::Resumed {})
    });
    finds(&rig, "does not lead to the hash in the tip", |all| {
        rewrite(&mut all.records[12], InstanceEvent::Resumed {})
    });
    finds(&rig, "do not fit", |all| rewrite(&mut all.records[12], InstanceEvent::WaiterClosed { waiter: 9 }));
}

#[test]
fn it_finds_each_row_that_is_missing_stray_or_wrong() {
    let rig = long_history(70);
    let mut count = 0;
    problems_of_copy(&rig, None, |all| count = all.rows.len());
    for at in 0..count {
        assert_ne!(problems_of_copy(&rig, None, |all| drop(all.rows.remove(at))), [""; 0], "row {at}");
    }
    finds(&rig, "ReadyJob, of instance 1, is missing", |all| all.rows.retain(|(key, _)| key[0] != b'j'));
    finds(&rig, "stray", |all| {
        all.rows.push((Row::Runnable { instance: 1 }.key().into(), Some(Default::default())))
    });
    finds(&rig, "differs from what replay gives", |all| {
        all.rows.iter_mut().find(|(key, _)| key[0] == b'S').unwrap().1.as_mut().unwrap().push(0);
    });
    assert_eq!(problems_of_copy(&rig, None, |all| all.rows.clear()).len(), 100);
}

#[test]
fn a_head_noted_earlier_shows_a_journal_cut_short_or_rewritten() {
    let (earlier, later) = (long_history(2), long_history(5));
    let head = |rig: &Rig| rig.reader().verify(None).unwrap().head;
    let problems = |rig: &Rig, head| problems_of_copy(rig, Some(head), |_| {}).concat();
    assert_eq!(problems(&later, head(&earlier)), "");
    assert!(problems(&earlier, head(&later)).contains("cut short"));
    assert!(problems(&later, (head(&earlier).0, [7; 32])).contains("rewritten"));
}
