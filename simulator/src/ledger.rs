//! The record that is kept outside the engine: what has been committed, and what has been answered.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use perdure_journal::{Answer, Nonce, Position, Record};
use perdure_store::{Batch, Error, Identity, Store};

use crate::attempts::JobLog;
use crate::workload::shorthand::HOUR;

const REQUEST_MEMORY_MS: i64 = 24 * HOUR;

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    identity: Option<Identity>,
    pub contents: Contents,
    pub jobs: JobLog,
    /// Its commit has begun, and is not known to have ended.
    in_doubt: Option<Arc<Batch>>,
    requests: BTreeMap<Nonce, Effect>,
    elapsed_ms: i64,

    pub journal_bytes: usize,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Contents {
    pub records: BTreeMap<Position, Vec<u8>>,
    pub rows: BTreeMap<Vec<u8>, Vec<u8>>,
}

/// The last command that a request id is on record with.
#[derive(Clone)]
struct Effect {
    command: Position,
    elapsed_ms: i64,
    /// It has come again after it was forgotten, so its answers may differ.
    is_renewed: bool,
    answer: Option<Answer>,
}

impl Contents {
    pub fn of(store: &Store) -> Result<Self, Error> {
        let (snapshot, mut rows) = (store.snapshot()?, BTreeMap::new());
        snapshot.scan(&[], &[], &mut |key, value| {
            assert!(rows.insert(key.to_vec(), value.to_vec()).is_none(), "a row is served twice");
            ControlFlow::Continue(())
        })?;
        Ok(Self { records: snapshot.records(0, usize::MAX)?.into_iter().collect(), rows })
    }

    fn apply(&mut self, batch: &Batch) {
        self.records.extend(batch.records.iter().cloned());
        for (position, bytes) in &batch.rewritten {
            match bytes {
                Some(bytes) => self.records.insert(*position, bytes.clone()),
                None => self.records.remove(position),
            };
        }
        for (key, value) in &batch.rows {
            match value {
                Some(value) => self.rows.insert(key.to_vec(), value.to_vec()),
                None => self.rows.remove(&key[..]),
            };
        }
    }

    fn outline(&self) -> String {
        let last = self.records.keys().last().unwrap_or(&0);
        format!("{} records up to {last}, and {} rows", self.records.len(), self.rows.len())
    }
}

impl Ledger {
    pub fn has_doubt(&self) -> bool {
        self.in_doubt.is_some()
    }

    pub fn begin_commit(&mut self, batch: &Arc<Batch>) {
        self.in_doubt = Some(Arc::clone(batch));
    }

    pub fn end_commit(&mut self) {
        let batch = self.in_doubt.take().expect("a commit has begun");
        self.contents.apply(&batch);
        let records = batch.records.iter().map(|(position, bytes)| Record::read(*position, bytes));
        let records: Vec<_> = records.collect::<Result<_, _>>().expect("a new record can be read");
        for command in records.chunk_by(|one, next| one.header.command == next.header.command) {
            let request = command.iter().find_map(|record| record.header.request);
            command.iter().for_each(|record| self.jobs.follow(record, request));
        }
        for (Record { header, .. }, (position, bytes)) in records.iter().zip(&batch.records) {
            let (command, elapsed_ms) = (header.command, header.time.elapsed_ms);
            assert!(elapsed_ms >= self.elapsed_ms, "elapsed time goes back at record {position}");
            self.elapsed_ms = elapsed_ms;
            self.journal_bytes += bytes.len();

            let Some(request) = header.request else { continue };
            let first = Effect { command, elapsed_ms, is_renewed: false, answer: None };
            let effect = self.requests.entry(request).or_insert(first.clone());
            if effect.command != command {
                assert!(
                    elapsed_ms >= effect.elapsed_ms + REQUEST_MEMORY_MS,
                    "a request id has had a second effect: at records {} and {command}",
                    effect.command
                );
                *effect = Effect { is_renewed: true, ..first };
            }
        }
    }

    /// Holds a store against all that has been committed. Says whether it has the commit that is in doubt,
    /// which then is in doubt no more.
    pub fn compare(&mut self, store: &Store) -> Result<bool, Error> {
        let identity = *self.identity.get_or_insert(store.identity());
        assert!(identity == store.identity(), "the store has another id or secret than it had");
        let found = Contents::of(store)?;
        if found == self.contents {
            return Ok(false);
        }
        let known = self.contents.outline();
        if self.has_doubt() {
            self.end_commit();
        }
        assert!(
            found == self.contents,
            "the store is not as it was committed or seen: it had {known}; it has {}",
            found.outline()
        );
        Ok(true)
    }

    /// As `compare`, for a store that its writer has recovered. That decides.
    pub fn recovered(&mut self, store: &Store) -> Result<bool, Error> {
        self.compare(store).inspect(|_| self.in_doubt = None)
    }

    /// A caller has been given this answer.
    pub fn answered(&mut self, request_id: &str, answer: Answer) {
        let nonce = self.nonce(request_id);
        let Some(effect) = self.requests.get_mut(&nonce) else {
            panic!("request {request_id} is answered with {answer:?}, but is in no commit")
        };
        let first = effect.answer.get_or_insert(answer.clone());
        assert!(
            effect.is_renewed || *first == answer,
            "request {request_id} got {first:?}, and then {answer:?}"
        );
    }

    /// What stands for a request id in a record's header.
    pub fn nonce(&self, request_id: &str) -> Nonce {
        let mut hasher = blake3::Hasher::new_keyed(&self.identity.expect("the store has been open").secret);
        for part in ["request", request_id] {
            hasher.update(&(part.len() as u64).to_be_bytes()).update(part.as_bytes());
        }
        hasher.finalize().as_bytes().as_chunks().0[0]
    }
}
