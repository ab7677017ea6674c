//! What upkeep can still do for a store in which one record is damaged.

use perdure_graph::Command;
use perdure_journal::{Answer, InstanceId, Position, Stream};
use perdure_recovery::Filter;
use perdure_store::Batch;
use redb::{Database, ReadableTable, TableDefinition};
use serde_json::Value;

use crate::driver::*;
use crate::frozen::{Folder, StoreFile};

fn keyed(d: &Driver, key: &str) -> Option<InstanceId> {
    d.reader().instances(Filter { key: Some(key.into()), ..Filter::default() }, 0, 1).unwrap().pop()
}

/// Changes a byte of an instance's first record or, without `keeps_it`, drops that. Gives its position.
fn damage(file: &StoreFile, key: &str, keeps_it: bool) -> Position {
    let d = Driver::resume(file);
    let position =
        d.reader().records_of(Stream::Instance(keyed(&d, key).unwrap())).unwrap()[0].header.position;
    let mut bytes = d.store.snapshot().unwrap().record(position).unwrap().unwrap();
    bytes[20] ^= 1;
    d.store
        .commit(&Batch { rewritten: vec![(position, keeps_it.then_some(bytes))], ..Batch::default() })
        .unwrap();
    position
}

fn prune(d: &mut Driver) -> Result<(), String> {
    let slice = Command::Prune { older_than_ms: 0, up_to: Position::MAX, is_automatic: false };
    while let Answer::Pruned(pruned) = d.try_to(slice.clone()).map_err(|failure| failure.to_string())?.answer
        && !pruned.is_done
    {}
    Ok(())
}

/// The lines, and standard error.
fn export(file: &StoreFile, status: i32) -> (Vec<Value>, String) {
    let (lines, error) = file.perdure(status, &["export"]);
    (lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), error)
}

#[test]
fn an_export_has_every_other_record_and_fails() {
    for keeps_it in [true, false] {
        let file = Folder::newest().copy_of_store();
        drop(Driver::resume(&file));
        let (mut expected, _) = export(&file, 0);
        let position = damage(&file, "withdrawn", keeps_it);
        expected.retain(|line| line["position"] != position);
        let later = expected.iter_mut().filter(|line| line["position"].as_u64() > Some(position));
        later.for_each(|line| line["chain"] = Value::Null);

        let (lines, error) = export(&file, 1);
        assert!(lines == expected);
        assert!(
            error.contains(&format!("record {position}")) && error.contains("every record that can be read")
        );
    }
}

#[test]
fn an_export_goes_on_past_a_pack_that_cannot_be_taken_apart() {
    let file = Folder::newest().copy_of_store();
    drop(Driver::resume(&file));
    let positions =
        |lines: Vec<Value>| lines.iter().map(|line| line["position"].as_u64().unwrap()).collect::<Vec<_>>();
    let mut expected = positions(export(&file, 0).0);

    let database = Database::open(file.path()).unwrap();
    let transaction = database.begin_write().unwrap();
    let mut journal = transaction.open_table(TableDefinition::<u64, &[u8]>::new("journal")).unwrap();
    let packs: Vec<_> = journal.iter().unwrap().map(|pack| pack.unwrap().0.value()).collect();
    let [before, last] = [21, 20].map(|back| packs[packs.len() - back]);
    journal.insert(last, &[0, 200][..]).unwrap();
    drop(journal);
    transaction.commit().unwrap();
    drop(database);

    expected.retain(|position| !(before + 1..=last).contains(position));
    let (lines, error) = export(&file, 1);
    assert_eq!(positions(lines), expected);
    assert!(error.contains(&format!("the records up to {last}")), "{error}");
}

#[test]
fn a_rebuild_names_it_and_changes_nothing() {
    for keeps_it in [true, false] {
        let file = Folder::newest().copy_of_store();
        let position = damage(&file, "withdrawn", keeps_it);
        let records = || file.read(|_, reader| reader.snapshot().records(0, usize::MAX).unwrap());
        let before = records();
        let (_, error) = file.perdure(1, &["rebuild"]);
        assert!(error.contains(&format!("record {position}")) && error.contains("only a backup"), "{error}");
        assert!(records() == before);
    }
}

#[test]
fn pruning_goes_up_to_it_and_says_what_can_be_done() {
    let file = Folder::newest().copy_of_store();
    let position = damage(&file, "withdrawn", true);
    let mut d = Driver::resume(&file);
    let error = prune(&mut d).unwrap_err();
    assert!(error.contains(&format!("record {position}")) && error.contains("Restore a backup"), "{error}");
    assert!(keyed(&d, "rejected").is_none() && keyed(&d, "assigned at the second try").is_some());
    assert_eq!(d.reader().verify(None).unwrap().anchor, position - 1);
}

#[test]
fn damage_behind_the_anchor_holds_up_no_pruning() {
    let file = Folder::newest().copy_of_store();
    let mut d = Driver::resume(&file);
    d.move_listener("audit", None);
    d.ask(Command::Publish(message("paid", "older than the anchor")));
    d.ask(Command::Publish(message("paid", "message")));
    drop(d);
    let position = damage(&file, "older than the anchor", true);

    let mut d = Driver::resume(&file);
    assert_eq!(prune(&mut d), Ok(()));
    assert!(keyed(&d, "older than the anchor").is_some() && keyed(&d, "message").is_none());
    assert_eq!(d.reader().verify(None).unwrap().problems[0].position, Some(position));
}
