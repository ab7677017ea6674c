//! The newest frozen store leaves nothing out. Each list of what there is comes from the types.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use perdure_graph::{NodeState, State};
use perdure_journal::{Parts, Record};
use perdure_recovery::{Committed, deployment, replay_whole};

use crate::contents::{self, variant};
use crate::frozen::Folder;
use crate::samples;
use crate::shapes::{EventShape, Shapes};

#[track_caller]
fn assert_has_all(found: &BTreeSet<String>, wanted: impl IntoIterator<Item = String>) {
    let missing: Vec<_> = wanted.into_iter().filter(|one| !found.contains(one)).collect();
    assert!(missing.is_empty(), "the newest frozen store lacks {missing:?}; see docs/format.md");
}

#[test]
fn it_has_every_kind_of_event() {
    let records = Folder::newest().copy_of_store().read(|_, reader| reader.snapshot().records(0, usize::MAX));
    let kinds =
        records.unwrap().into_iter().flat_map(|(_, bytes)| Parts::of(&bytes).unwrap().kinds().unwrap());
    let (found, events) = (kinds.collect::<BTreeSet<_>>(), Shapes::trace().events);
    let named = |event: &EventShape| format!("{} {}", event.kind, event.name);
    let found = events.iter().filter(|event| found.contains(&event.kind)).map(named).collect();
    assert_has_all(&found, events.iter().map(named));
}

#[test]
fn it_has_instances_parked_in_every_way() {
    let mut found = BTreeSet::new();
    Folder::newest().copy_of_store().read(|_, reader| {
        for seen in contents::instances(reader) {
            let instance = seen.instance;
            let mut note = |of: &str, way: String| found.insert(format!("{of} {way}"));
            note("InstanceState", variant(&instance.state));
            if instance.state.has_ended() {
                continue;
            }
            note("Cause", variant(&instance.cause));
            for step in instance.progress.iter().flat_map(|progress| progress.steps.values()) {
                note("StepStatus", variant(&step.status));
            }
            for waiter in instance.waiters.values() {
                note("Awaits", variant(&waiter.awaits));
                if let perdure_journal::Awaits::Timer(next) = waiter.awaits {
                    note("Due", variant(&next.due));
                }
            }
            for token in instance.tokens.values() {
                note("NodeState", variant(&token.state));
                note("Phase", variant(&token.phase));
                note("Role", variant(&token.role));
                token.incident.iter().for_each(|incident| _ = note("IncidentKind", variant(&incident.kind)));
                if let NodeState::Job(job) = &token.state {
                    note(if job.idempotent { "idempotent" } else { "JobStatus" }, variant(&job.status));
                }
            }
        }
        for id in reader.messages(None, 0, usize::MAX).unwrap() {
            let claims = reader.message(id).unwrap().claims.into_values();
            found.extend(claims.map(|claim| format!("Standing {}", variant(&claim.standing))));
        }
    });
    let shapes = Shapes::trace();
    let ways = |of: &'static str, name| shapes.variants(name).map(move |way| format!("{of} {way}"));
    let types = [
        "InstanceState",
        "Cause",
        "Awaits",
        "Due",
        "NodeState",
        "Phase",
        "Role",
        "IncidentKind",
        "JobStatus",
        "Standing",
    ];
    assert_has_all(&found, types.into_iter().flat_map(|name| ways(name, name)));
    // Only a job that is not idempotent can be interrupted, and only a run that has ended has cancelled steps.
    assert_has_all(&found, ways("idempotent", "JobStatus").filter(|way| way != "idempotent Interrupted"));
    assert_has_all(&found, ways("StepStatus", "StepStatus").filter(|way| way != "StepStatus Cancelled"));
}

#[test]
fn it_has_every_kind_of_row_and_snapshots() {
    let (mut found, mut snapshots) = (BTreeSet::new(), 0);
    Folder::newest().copy_of_store().read(|store, _| {
        let source = Committed(store.snapshot().unwrap());
        let records = source.0.records(0, usize::MAX).unwrap();
        let streams = records.iter().map(|(at, bytes)| Record::read(*at, bytes).unwrap().header.stream);
        let mut table_of = |id, version| Ok(Arc::new(deployment(&source, id, version)?.table));
        for stream in streams.collect::<BTreeSet<_>>() {
            let state: State = replay_whole(&source, stream, &mut table_of).unwrap();
            found.extend(state.rows().iter().map(variant));
        }
        let count = |_: &[u8]| {
            snapshots += 1;
            ControlFlow::Continue(())
        };
        source.0.scan_keys(b"S", &[], count).unwrap();
    });
    assert_has_all(&found, samples::rows().iter().map(variant));
    assert!(snapshots >= 3, "a process, an approval and a run should have one each");
}
