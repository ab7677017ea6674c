//! Turns what the store holds into the public types, on a thread that may block.

pub(crate) mod audit;
pub(crate) mod definition;
pub(crate) mod diff;
pub(crate) mod instance;
pub(crate) mod notice;
pub(crate) mod people;
pub(crate) mod pipeline;
pub(crate) mod work;

use std::collections::BTreeMap;
use std::sync::Arc;

use perdure_graph::index::Place;
use perdure_graph::{Error as Failure, Fault, Token};
use perdure_journal::{InstanceId, Time};
use perdure_recovery::{At, Reader, Seen};

use crate::{Engine, Error, Result, runtime};

#[derive(Clone, Copy)]
pub(crate) struct Page {
    pub after: u64,
    pub limit: usize,
}

impl Page {
    pub const FIRST: Self = Self { after: 0, limit: 1000 };
}

/// One read, of one snapshot.
pub(crate) struct Reading {
    pub reader: Reader,
    /// The last time that both clocks were read together.
    time: Time,
    /// No writer is alive, so no handler is either.
    is_unattended: bool,
}

impl Engine {
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Reading) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        let file = Arc::clone(self.file());
        let reading = runtime::unblocked(move || {
            let view = file.view()?;
            let answer =
                Reading::new(view.snapshot, view.is_unattended).and_then(|mut reading| read(&mut reading));
            drop(view.store);
            answer.map_err(|failure| match failure {
                Failure::Refused(refusal) => Error::refused(refusal),
                Failure::Fault(fault) => {
                    file.unavailable().unwrap_or_else(|| Error::fault(file.path(), fault))
                }
            })
        });
        reading.await
    }
}

impl Reading {
    fn new(snapshot: perdure_store::Snapshot, is_unattended: bool) -> Result<Self, Failure> {
        let mut reader = Reader::new(snapshot)?;
        Ok(Self { time: reader.tip()?.time, reader, is_unattended })
    }

    /// In the order of their ids.
    fn describe<T>(
        &mut self,
        places: &[Place],
        describe: impl Fn(&Self, &Seen, &Token) -> Option<T>,
    ) -> Result<Vec<T>, Failure> {
        let mut described = BTreeMap::new();
        for (instance, places) in by_instance(places.iter().map(|place| (place, place.instance))) {
            let seen = self.indexed(instance)?;
            let one = |place: &Place| {
                Some((place.id, describe(self, &seen, seen.instance.tokens.get(&place.token)?)?))
            };
            described.extend(places.into_iter().filter_map(one));
        }
        Ok(described.into_values().collect())
    }

    /// An instance that an index row names.
    fn indexed(&mut self, id: InstanceId) -> Result<Seen, Fault> {
        let seen = self.reader.instance(id, At::Latest)?;
        seen.ok_or_else(|| Fault::Damaged(format!("the index names instance {id}, which has no records")))
    }
}

/// So that each instance is loaded once, however many rows of a page are in it.
fn by_instance<T>(rows: impl IntoIterator<Item = (T, InstanceId)>) -> BTreeMap<InstanceId, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|(row, instance)| groups.entry(instance).or_default().push(row));
    groups
}
