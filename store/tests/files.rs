//! Opening files that are stores, were stores, or never were.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use perdure_store::{Batch, Error, Options, Store};
use redb::{Database, TableDefinition};
use tempfile::TempDir;

fn folder() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    (folder, path)
}

fn open(path: &Path) -> Result<Store, Error> {
    Store::open(path, Options::default())
}

fn read(path: &Path) -> Result<Store, Error> {
    Store::open_read_only(path, Options::default())
}

fn write(store: &Store, position: u64) {
    let rows = vec![([b'r', position as u8][..].into(), Some(b"a row"[..].into()))];
    store
        .commit(&Batch { records: vec![(position, b"a record".to_vec())], rows, ..Batch::default() })
        .unwrap();
}

fn records(store: &Store) -> usize {
    store.snapshot().unwrap().records(0, 100).unwrap().len()
}

#[track_caller]
fn assert_refused_untouched(path: &Path, words: &str) {
    let before = fs::read(path).unwrap();
    for error in [open(path).err().unwrap(), read(path).err().unwrap()] {
        assert!(error.to_string().contains(words), "{error}");
    }
    assert!(fs::read(path).unwrap() == before, "the file was changed");
}

fn insert(path: &Path, table: &str, key: &str, value: &[u8]) {
    let database = Database::create(path).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(TableDefinition::<&str, &[u8]>::new(table)).unwrap().insert(key, value).unwrap();
    transaction.commit().unwrap();
}

#[test]
fn a_file_that_is_no_store_is_refused() {
    let (_folder, path) = folder();
    fs::write(&path, "name,total\nann,3\n").unwrap();
    assert_refused_untouched(&path, "not a Perdure store");
    fs::remove_file(&path).unwrap();
    insert(&path, "recipes", "soup", b"water");
    assert_refused_untouched(&path, "another program's database");
}

#[test]
fn a_newer_format_is_refused() {
    let (_folder, path) = folder();
    drop(open(&path).unwrap());
    insert(&path, "perdure", "format", &2_u32.to_be_bytes());
    assert_refused_untouched(&path, "format version 2");
}

#[test]
fn a_file_of_a_later_redb_is_refused_as_newer_and_not_as_damaged() {
    let (_folder, path) = folder();
    drop(open(&path).unwrap());
    let mut bytes = fs::read(&path).unwrap();
    // Each of the header's two commit slots begins with the version of redb's format.
    for slot in [64, 192] {
        assert_eq!(std::mem::replace(&mut bytes[slot], 4), 3);
    }
    fs::write(&path, bytes).unwrap();
    assert_refused_untouched(&path, "open it with a newer Perdure");
}

#[test]
fn a_store_that_is_cut_short_is_damaged() {
    let (_folder, path) = folder();
    write(&open(&path).unwrap(), 1);
    fs::File::options().write(true).open(&path).unwrap().set_len(5000).unwrap();
    assert_refused_untouched(&path, "damaged");
}

#[test]
fn a_store_is_made_only_when_asked_and_in_place_of_an_empty_file_too() {
    let (folder, path) = folder();
    assert_eq!(
        Store::open(&path, Options { create: false, ..Options::default() }).err(),
        Some(Error::Missing)
    );
    fs::write(&path, "").unwrap();
    write(&open(&path).unwrap(), 1);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_second_writer_is_refused_and_a_reader_follows_the_first() {
    let (_folder, path) = folder();
    let writer = open(&path).unwrap();
    assert_eq!(open(&path).err(), Some(Error::Busy));
    assert!(Store::has_writer(&path));
    let reader = read(&path).unwrap();
    write(&writer, 1);
    assert_eq!(records(&reader), 1);
    let _outlives = writer.snapshot().unwrap();
    drop(writer);
    assert!(!Store::has_writer(&path));
    open(&path).unwrap();
}

#[test]
fn a_killed_store_is_read_without_a_byte_changing() {
    let (_folder, path) = folder();
    let writer = open(&path).unwrap();
    write(&writer, 1);
    writer.abandon();
    let before = fs::read(&path).unwrap();
    let readers = [read(&path).unwrap(), read(&path).unwrap()];
    assert_eq!(readers.each_ref().map(records), [1, 1]);
    assert_eq!(open(&path).err(), Some(Error::BeingRead));
    assert!(!Store::has_writer(&path));
    drop(readers);
    assert!(fs::read(&path).unwrap() == before, "the file was changed");
    assert_eq!(records(&open(&path).unwrap()), 1);
}

#[test]
fn a_record_is_never_overwritten() {
    let (_folder, path) = folder();
    let store = open(&path).unwrap();
    write(&store, 1);
    assert!(store.commit(&Batch { records: vec![(1, vec![])], rows: vec![], ..Batch::default() }).is_err());
}

#[test]
fn a_changed_index_row_is_damage() {
    let (_folder, path) = folder();
    write(&open(&path).unwrap(), 1);
    let mut bytes = fs::read(&path).unwrap();
    let at = bytes.windows(5).position(|window| window == b"a row").unwrap();
    bytes[at] ^= 1;
    fs::write(&path, bytes).unwrap();
    let store = read(&path).unwrap();
    let snapshot = store.snapshot().unwrap();
    assert!(matches!(snapshot.row(b"r\x01"), Err(Error::Damaged(_))));
    assert!(matches!(
        snapshot.scan(b"r", b"", &mut |_, _| ControlFlow::Continue(())),
        Err(Error::Damaged(_))
    ));
}

#[test]
fn a_store_that_is_too_damaged_for_a_writer_can_still_be_locked_and_read() {
    let (_folder, path) = folder();
    write(&open(&path).unwrap(), 1);
    assert_eq!(Store::check_pages(&path), Ok(()));
    let mut bytes = fs::read(&path).unwrap();
    let places: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"allocator_state")).collect();
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    fs::write(&path, &bytes).unwrap();
    assert!(matches!(Store::check_pages(&path), Err(Error::Damaged(_))));

    let locked = Store::open_to_replace(&path).unwrap();
    assert_eq!(records(&locked), 1);
    let flash = Options { spares_writes: true, ..Options::default() };
    for refused in [open(&path), Store::open(&path, flash), Store::open_to_replace(&path)] {
        assert!(matches!(refused.err(), Some(Error::Busy | Error::BeingRead)));
    }
    drop(locked);
    assert!(fs::read(&path).unwrap() == bytes, "the file was changed");
}

#[test]
fn a_header_that_passes_the_check_of_pages_is_one_that_a_writer_takes() {
    let (_folder, path) = folder();
    write(&open(&path).unwrap(), 1);
    let (sound, mut found) = (fs::read(&path).unwrap(), 0);
    // Where redb counts its regions and pages.
    for at in 24..32 {
        let mut damaged = sound.clone();
        damaged[at] ^= 0x10;
        fs::write(&path, damaged).unwrap();
        match Store::check_pages(&path) {
            Ok(()) => assert_eq!(records(&open(&path).unwrap()), 1),
            Err(_) => found += 1,
        }
    }
    assert!(found > 0);
}

#[test]
fn a_branch_that_leads_to_one_leaf_twice_is_damage() {
    const BRANCH: u8 = 2;
    let (_folder, path) = folder();
    let records = (1..=100).map(|position| (position, vec![7; 200])).collect();
    let rows = (0..=255).map(|key| ([b'r', key][..].into(), Some([7; 200][..].into()))).collect();
    open(&path).unwrap().commit(&Batch { records, rows, ..Batch::default() }).unwrap();
    let (sound, mut found) = (fs::read(&path).unwrap(), Vec::new());
    for page in (4096..sound.len()).step_by(4096).filter(|page| sound[*page] == BRANCH) {
        // After its header, a branch has 16 bytes of checksum for each child, and then their page numbers.
        let first_child = page + 8 + 16 * (usize::from(sound[page + 2]) + 1);
        let mut damaged = sound.clone();
        damaged.copy_within(first_child..first_child + 8, first_child + 8);
        fs::write(&path, damaged).unwrap();
        let Ok(store) = read(&path) else { continue };
        let snapshot = store.snapshot().unwrap();
        found.extend(snapshot.records(0, usize::MAX).err());
        found.extend(snapshot.scan_keys(&[], &[], |_| ControlFlow::Continue(())).err());
    }
    for words in ["records after", "rows of its index"] {
        let says_so = |error: &Error| matches!(error, Error::Damaged(cause) if cause.contains(words));
        assert!(found.iter().any(says_so), "{found:?}");
    }
}
