//! The index against a map in memory, with batches dense and sparse.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use perdure_store::{Batch, Options, Store};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_batches_leave_the_rows_that_they_say(
        batches in vec((0..1500_u32, 1..5_u32, vec(prop_oneof![60 => Just(None), 100 => (0..30_usize).prop_map(Some), 1 => Just(Some(2000))], 0..700)), 1..8),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store"), Options::default()).unwrap();
        let mut expected = BTreeMap::new();
        for (round, (first, stride, lengths)) in (0_u8..).zip(batches) {
            let keys = (first..).step_by(stride as usize).map(|key| key.to_be_bytes().to_vec());
            let rows: Vec<_> = keys.zip(lengths).map(|(key, length)| (key, length.map(|length| vec![round; length]))).collect();
            expected.extend(rows.clone());
            expected.retain(|_, value| value.is_some());
            let rows = rows.into_iter().map(|(key, value)| (key.into(), value.map(Into::into))).collect();
store.commit(&Batch { rows, ..Batch::default() }).unwrap();

            let mut found = BTreeMap::new();
            let mut collect = |key: &[u8], value: &[u8]| {
                found.insert(key.to_vec(), Some(value.to_vec()));
                ControlFlow::Continue(())
            };
            store.snapshot().unwrap().scan(&[], &[], &mut collect).unwrap();
            prop_assert_eq!(&found, &expected);
        }
    }
}
