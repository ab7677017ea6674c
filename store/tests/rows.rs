//! The index and the journal against maps in memory.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;

use fastrand::Rng;
use perdure_store::{Batch, Error, Options, Snapshot, Store};
use tempfile::TempDir;

type Rows = Vec<(Vec<u8>, Vec<u8>)>;
type Change = (Vec<u8>, Option<Vec<u8>>);

/// Neighbouring letters, so that one kind's last bound is a key of the next.
const KINDS: &[u8] = b"abcx";

fn open(folder: &TempDir) -> Store {
    Store::open(&folder.path().join("store"), Options::default()).unwrap()
}

fn commit(store: &Store, changes: impl IntoIterator<Item = Change>) {
    let rows = changes.into_iter().map(|(key, value)| (key.into(), value.map(Into::into))).collect();
    store.commit(&Batch { rows, ..Batch::default() }).unwrap();
}

fn scan(snapshot: &Snapshot, prefix: &[u8], from: &[u8]) -> Result<Rows, Error> {
    let mut found = Vec::new();
    snapshot.scan(prefix, from, &mut |key, value| {
        found.push((key.to_vec(), value.to_vec()));
        ControlFlow::Continue(())
    })?;
    Ok(found)
}

fn key(kind: u8, number: u16) -> Vec<u8> {
    [&[kind][..], &number.to_be_bytes()].concat()
}

/// Some are the beginnings of others, and some are longer than a block.
fn any_key(random: &mut Rng, kind: u8, number: u16) -> Vec<u8> {
    let mut key = key(kind, number);
    match random.u8(..60) {
        0..3 => key.truncate(random.usize(1..3)),
        3..9 => key.extend([0xff, 0].repeat(random.usize(..9))),
        9 => key.extend([7; 1100]),
        _ => {}
    }
    key
}

fn bytes(random: &mut Rng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    random.fill(&mut bytes);
    bytes
}

/// Dense and sparse stretches, in no order, with keys that come more than once.
fn any_changes(random: &mut Rng, there: &BTreeMap<Vec<u8>, Vec<u8>>) -> Vec<Change> {
    let mut changes = Vec::new();
    if random.bool() {
        let (skipped, removed) = (random.usize(..=there.len()), random.usize(..=there.len()));
        changes.extend(there.keys().skip(skipped).take(removed).map(|key| (key.clone(), None)));
    }
    for _ in 0..random.u8(1..5) {
        let (kind, stride) = (*random.choice(KINDS).unwrap(), random.usize(1..5));
        for number in (random.u16(..900)..).step_by(stride).take(random.usize(..400)) {
            let length = match random.u8(..40) {
                0..10 => None,
                10 => Some(random.usize(248..254)),
                11 => Some(2000),
                12..25 => Some(0),
                _ => Some(random.usize(..30)),
            };
            changes.push((any_key(random, kind, number), length.map(|length| bytes(random, length))));
        }
    }
    random.shuffle(&mut changes);
    changes
}

#[test]
fn any_batches_leave_the_rows_that_they_say() {
    for seed in 0..12 {
        let (folder, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(seed));
        let (store, mut expected) = (open(&folder), BTreeMap::new());
        for _ in 0..8 {
            let changes = any_changes(random, &expected);
            for (key, value) in changes.clone() {
                match value {
                    Some(value) => expected.insert(key, value),
                    None => expected.remove(&key),
                };
            }
            commit(&store, changes);

            let snapshot = store.snapshot().unwrap();
            assert!(scan(&snapshot, &[], &[]) == Ok(Vec::from_iter(expected.clone())), "seed {seed}");
            assert_eq!(snapshot.count_rows(), expected.len() as u64);
            for _ in 0..20 {
                let (kind, numbers) = (random.u8(b'a'..=b'd'), [random.u16(..1500), random.u16(..1500)]);
                let [key, from] = numbers.map(|number| any_key(random, kind, number));
                assert_eq!(snapshot.row(&key), Ok(expected.get(&key).cloned()), "seed {seed}");
                let (prefix, from) =
                    (&key[..random.usize(..=key.len().min(3))], &from[..random.usize(..=from.len())]);
                let wanted = expected.range(from.to_vec()..).filter(|(key, _)| key.starts_with(prefix));
                let wanted = wanted.map(|(key, value)| (key.clone(), value.clone())).collect();
                assert!(scan(&snapshot, prefix, from) == Ok(wanted), "seed {seed}: {prefix:?} from {from:?}");
            }
            for (key, value) in expected.iter().step_by(7) {
                assert_eq!(snapshot.row(key).unwrap().as_ref(), Some(value), "seed {seed}");
            }
        }
        let in_use = store.snapshot().unwrap().bytes_in_use().unwrap();
        commit(&store, expected.into_keys().map(|key| (key, None)));
        assert_eq!(store.snapshot().unwrap().bytes_in_use(), Ok(0), "of {in_use}, with seed {seed}");
    }
}

#[test]
fn a_damaged_block_stays_damaged_and_costs_no_other_rows() {
    let folder = tempfile::tempdir().unwrap();
    let row = |kind, number| (key(kind, number), Some(format!("<{}{number}>", kind as char).into_bytes()));
    let all = || b"abc".iter().flat_map(|kind| (0..1000).map(|number| row(*kind, number)));
    commit(&open(&folder), all());
    let mut file = fs::read(folder.path().join("store")).unwrap();
    let at = file.windows(6).position(|window| window == b"<b500>").unwrap();
    file[at] ^= 1;
    fs::write(folder.path().join("store"), file).unwrap();

    let store = open(&folder);
    let lost = || {
        let snapshot = store.snapshot().unwrap();
        let is_lost = |(key, value): &Change| match snapshot.row(key) {
            Err(error) => matches!(error, Error::Damaged(_)),
            Ok(found) => {
                assert_eq!(found, *value);
                false
            }
        };
        assert!(matches!(scan(&snapshot, b"b", b""), Err(Error::Damaged(_))));
        assert_eq!([b"a", b"c"].map(|kind| scan(&snapshot, kind, b"").unwrap().len()), [1000; 2]);
        all().filter(is_lost).collect::<Vec<_>>()
    };
    let before = lost();
    assert!(before.contains(&row(b'b', 500)) && before.len() < 100, "{} are lost", before.len());
    commit(&store, all());
    assert_eq!(lost(), before);
}

#[test]
fn records_are_appended_rewritten_removed_and_put_back() {
    for seed in 0..12 {
        let (folder, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(seed));
        let (store, mut expected, mut last) = (open(&folder), BTreeMap::new(), 0);
        let record = |random: &mut Rng| {
            let most = *random.choice(&[1, 60, 60, 60, 300, 300, 5000]).unwrap();
            let length = random.usize(..most);
            bytes(random, length)
        };
        for _ in 0..10 {
            let mut batch = Batch::default();
            for _ in 0..random.usize(1..120) {
                last += if random.u8(..30) == 0 { random.u64(1..400) } else { 1 };
                batch.records.push((last, record(random)));
            }
            let (first, removes) = (random.u64(1..=last), random.u8(..5));
            for position in (first..=last).step_by(random.usize(1..4)).take(random.usize(..150)) {
                batch.rewritten.push((position, (random.u8(..4) >= removes).then(|| record(random))));
            }
            if random.bool() {
                batch.rewritten.extend_from_within(..batch.rewritten.len() / 2);
                random.shuffle(&mut batch.rewritten);
                batch.rewritten.iter_mut().step_by(3).for_each(|(_, bytes)| *bytes = Some(record(random)));
            }
            store.commit(&batch).unwrap();
            expected.extend(batch.records);
            for (position, bytes) in batch.rewritten {
                match bytes {
                    Some(bytes) => expected.insert(position, bytes),
                    None => expected.remove(&position),
                };
            }

            let snapshot = store.snapshot().unwrap();
            assert!(snapshot.records(0, usize::MAX) == Ok(Vec::from_iter(expected.clone())), "seed {seed}");
            assert_eq!(snapshot.count_records(), expected.len() as u64);
            for _ in 0..30 {
                let (at, limit) = (random.u64(..last + 3), random.usize(..70));
                assert_eq!(snapshot.record(at), Ok(expected.get(&at).cloned()), "seed {seed}");
                let wanted = expected.range(at + 1..).take(limit).map(|(at, bytes)| (*at, bytes.clone()));
                assert!(snapshot.records(at, limit) == Ok(wanted.collect()), "seed {seed}: after {at}");
            }
        }
    }
}
