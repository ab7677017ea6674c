//! Bare redb with the store's settings: what the layout could do if the engine cost nothing.

use std::ops::Range;
use std::time::{Duration, Instant};

use redb::{Builder, ConcurrencyMode, Database, Durability, TableDefinition};
use serde_json::{Value, json};

use crate::{RUNS, Result, folder, median, milliseconds, per_second};

const JOURNAL: TableDefinition<u64, &[u8]> = TableDefinition::new("journal");
const INDEX: TableDefinition<&[u8], &[u8]> = TableDefinition::new("index");
const ROWS_PER_INSTANCE: u64 = 4;
const ROW: [u8; 150] = [0x5a; 150];
const INSTANCES_PER_COMMIT: u64 = 1024;
/// Twice the store's, which is kept small for a device's sake. That must not lower the ceiling.
const CACHE_BYTES: usize = 32 << 20;
const COMMITS: u64 = 100;
const LONE_COMMITS: u64 = 500;

pub fn settings() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::SingleWriter);
    builder.set_cache_size(CACHE_BYTES);
    builder
}

pub fn run() -> Result<Value> {
    let instances = COMMITS * INSTANCES_PER_COMMIT;
    let runs = (0..RUNS).map(|_| {
        let time = commit_times(COMMITS, INSTANCES_PER_COMMIT)?.iter().sum();
        eprintln!("ceiling: {} instances a second", per_second(instances, time));
        Ok(time)
    });
    Ok(json!({
        "instances": instances,
        "per_second": per_second(instances, median(runs.collect::<Result<_>>()?)),
        "commit_ms": milliseconds(median(commit_times(LONE_COMMITS, 1)?)),
    }))
}

fn commit_times(commits: u64, instances_each: u64) -> Result<Vec<Duration>> {
    let folder = folder()?;
    let database = settings().create(folder.path().join("ceiling.db"))?;
    let times = (0..commits).map(|number| {
        let began = Instant::now();
        commit(&database, number * instances_each..(number + 1) * instances_each)?;
        Ok(began.elapsed())
    });
    times.collect()
}

fn commit(database: &Database, instances: Range<u64>) -> Result<()> {
    let mut transaction = database.begin_write()?;
    transaction.set_durability(Durability::Immediate)?;
    transaction.set_quick_repair(true);
    let (mut journal, mut index) = (transaction.open_table(JOURNAL)?, transaction.open_table(INDEX)?);
    for instance in instances {
        for row in 0..ROWS_PER_INSTANCE {
            journal.insert(instance * ROWS_PER_INSTANCE + row, &ROW[..])?;
        }
        index.insert(&instance.to_be_bytes()[..], &[][..])?;
    }
    drop((journal, index));
    Ok(transaction.commit()?)
}
