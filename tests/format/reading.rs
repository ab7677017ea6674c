//! This release, on the store of each format version.

use perdure_graph::{Command, Publish, Template, webhook};
use perdure_journal::{Answer, DeliveryOutcome, Outcome, Position, Record};
use perdure_machine::Failure;
use perdure_recovery::{At, Filter};

use crate::driver::*;
use crate::frozen::Folder;
use crate::{contents, operator, writer};

#[test]
fn it_verifies_and_holds_what_it_held_and_reading_changes_no_byte() {
    for folder in Folder::all() {
        let file = folder.copy_of_store();
        let before = std::fs::read(file.path()).unwrap();
        file.perdure(0, &["verify"]);
        folder.assert_has("contents.txt", &contents::text(&file));
        assert!(std::fs::read(file.path()).unwrap() == before);
    }
}

#[test]
fn a_rebuilt_index_gives_the_same() {
    for folder in Folder::all() {
        let file = folder.copy_of_store();
        file.perdure(0, &["rebuild"]);
        folder.assert_has("contents.txt", &contents::text(&file));
    }
}

#[test]
fn every_stored_source_reads_as_its_stored_table() {
    for folder in Folder::all() {
        let read = folder.copy_of_store().read(|_, reader| {
            let definitions = reader.definitions().unwrap();
            let versions =
                definitions.iter().flat_map(|of| (1..=of.latest()).map(|version| (of.id, version)));
            versions
                .map(|(id, version)| Template::read((*reader.deployment(id, version).unwrap()).clone()))
                .collect::<Vec<_>>()
        });
        assert!(read.len() > 200, "{}", read.len());
        assert_eq!(read.into_iter().filter_map(Result::err).collect::<Vec<_>>(), []);
    }
}

#[test]
fn every_history_is_told_and_every_past_state_reached() {
    for folder in Folder::all() {
        folder.copy_of_store().read(|_, reader| {
            let records = reader.snapshot().records(0, usize::MAX).unwrap();
            let headers: Vec<_> =
                records.iter().map(|(at, bytes)| Record::read(*at, bytes).unwrap().header).collect();
            let streams: std::collections::BTreeSet<_> = headers.iter().map(|header| header.stream).collect();
            for stream in streams {
                let history = reader.history(stream, 0, usize::MAX).unwrap();
                assert!(
                    history.iter().all(|entry| !entry.events.is_empty()) && !history.is_empty(),
                    "{stream}"
                );
            }
            for header in headers {
                if let perdure_journal::Stream::Instance(id) = header.stream {
                    let then = reader.instance(id, At::Position(header.position)).unwrap().unwrap();
                    assert_eq!(then.position, header.position);
                }
            }
        });
    }
}

#[test]
fn every_instance_runs_to_its_end_and_can_then_be_pruned() {
    for folder in Folder::all() {
        let file = folder.copy_of_store();
        folder.assert_has("endings.txt", &operator::run_to_the_end(&file));
        file.perdure(0, &["verify"]);

        let mut d = Driver::resume(&file);
        d.move_listener("audit", None);
        d.settle();
        d.ask(Command::Prune { older_than_ms: 0, up_to: Position::MAX, is_automatic: false });
        assert_eq!(d.reader().instances(Filter::default(), 0, usize::MAX).unwrap(), [0; 0]);
        assert_eq!(d.reader().verify(None).unwrap().problems, []);
    }
}

/// The other tests drive the engine's core, on a virtual clock.
#[test]
fn the_binary_writes_to_it_too() {
    for folder in Folder::all() {
        let file = folder.copy_of_store();
        let state = || {
            let (line, _) = file.perdure(0, &["list", "--key", "older than the anchor", "--json"]);
            serde_json::from_str::<serde_json::Value>(&line).unwrap()["state"].clone()
        };
        assert_eq!(state(), "active");
        file.perdure(0, &["publish", "paid", "--key", "older than the anchor", "--without-hooks"]);
        assert_eq!(state(), "completed");
        file.perdure(0, &["verify"]);
    }
}

#[test]
fn its_ids_and_secrets_are_known_again() {
    for folder in Folder::all() {
        let file = folder.copy_of_store();
        let mut d = Driver::resume(&file);
        let keyed = Filter { key: Some("job on offer".into()), ..Filter::default() };
        let first = d.reader().instances(keyed, 0, 1).unwrap()[0];
        assert_eq!(d.ask(once("job on offer", start("one-job", "another"))), Answer::Started(first));
        for (request_id, words) in [("refused", "job on offer"), ("refused, then erased", "refused before")] {
            let again = d.try_to(once(request_id, start("one-job", "another")));
            assert!(matches!(&again, Err(Failure::Refused(it)) if it.message.contains(words)), "{again:?}");
        }
        let take = Command::Lease { job_type: "job leased".into(), lease_ms: 1, most: 1, is_poll: false };
        assert_eq!(d.try_to(once("take job leased", take)).unwrap().offers[0].job_type, "job leased");

        let again = Publish { id: Some("message 1".into()), ..message("paid", "one of two triggers") };
        assert!(matches!(
            d.ask(Command::Publish(again)),
            Answer::Published { outcome: Outcome::Duplicate, .. }
        ));
        let again = d.ask(writer::delivery(&d, Some("delivery 1")));
        assert!(
            matches!(again, Answer::Delivered { delivery, .. } if delivery.outcome == DeliveryOutcome::Duplicate)
        );
        let sealed = writer::credentials(&d).secret.unwrap();
        assert_eq!(webhook::unseal(&d.store.identity().secret, &sealed).0, writer::WEBHOOK_SECRET);

        let pruned = d.try_to(Command::Cancel(2)).unwrap_err();
        assert!(pruned.to_string().contains("pruned"), "{pruned}");
    }
}
