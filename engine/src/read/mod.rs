//! Turns what the store holds into the public types, on a thread that may block.

pub(crate) mod definition;
pub(crate) mod diff;
pub(crate) mod history;
pub(crate) mod instance;
pub(crate) mod journal;
pub(crate) mod list;
pub(crate) mod load;
pub(crate) mod message;
pub(crate) mod notice;
pub(crate) mod outline;
pub(crate) mod people;
pub(crate) mod pipeline;
pub(crate) mod task_entry;
pub(crate) mod verification;
pub(crate) mod version;
pub(crate) mod webhook;
pub(crate) mod work;

use std::collections::BTreeMap;
use std::sync::Arc;

use perdure_graph::index::Place;
use perdure_graph::{Error as Failure, Fault, Token};
use perdure_journal::{InstanceId, Text, Time, TokenId};
use perdure_recovery::{At, Reader, Seen, fault_of};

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
    /// No writer has opened it since it was taken as a backup. The first will interrupt its non-idempotent jobs.
    is_fresh_backup: bool,
    /// What has been left out of a list.
    damaged: Vec<String>,
}

impl Engine {
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Reading) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        let file = Arc::clone(self.file());
        let reading = runtime::unblocked(move || {
            let view = file.view()?;
            let answer = Reading::new(view.snapshot, view.is_unattended)
                .and_then(|mut reading| Ok((read(&mut reading)?, reading.damaged)));
            drop(view.store);
            answer.map_err(|failure| match failure {
                Failure::Refused(refusal) => Error::refused(refusal),
                Failure::Fault(fault) => {
                    file.unavailable().unwrap_or_else(|| Error::fault(file.path(), fault))
                }
            })
        });
        let (answer, damaged) = reading.await?;
        if !damaged.is_empty() {
            // A file that closed under the read is not damaged.
            self.file().unavailable().map_or(Ok(()), Err)?;
            tracing::warn!(?damaged, "a list leaves out what is damaged");
            self.damaged().extend(damaged);
        }
        Ok(answer)
    }
}

impl Reading {
    fn new(snapshot: perdure_store::Snapshot, is_unattended: bool) -> Result<Self, Failure> {
        let mut reader = Reader::new(snapshot)?;
        let tip = reader.tip()?;
        let is_fresh_backup = reader.snapshot().backup().map_err(fault_of)? == Some(tip.position);
        Ok(Self { time: tip.time, reader, is_unattended, is_fresh_backup, damaged: Vec::new() })
    }

    /// A page that is short only at the list's end, although `read` may give nothing for some rows.
    fn filled<R, T>(
        &mut self,
        Page { mut after, limit }: Page,
        rows: impl Fn(&mut Reader, u64, usize) -> Result<Vec<R>, Fault>,
        id: impl Fn(&R) -> u64,
        read: impl Fn(&mut Self, Vec<R>) -> Result<Vec<T>, Failure>,
    ) -> Result<Vec<T>, Failure> {
        let mut found = Vec::new();
        while found.len() < limit {
            let wanted = limit - found.len();
            let rows = rows(&mut self.reader, after, wanted)?;
            let is_last = rows.len() < wanted;
            after = rows.last().map_or(after, &id);
            found.extend(read(self, rows)?);
            if is_last {
                break;
            }
        }
        Ok(found)
    }

    /// Damage to one is no reason to keep a list of the others back.
    pub fn unless_damaged<T>(
        &mut self,
        name: impl FnOnce() -> String,
        read: Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        if let Err(Fault::Damaged(_)) = read {
            self.damaged.push(name());
            return Ok(None);
        }
        read.map(Some)
    }

    fn listed(&mut self, id: InstanceId) -> Result<Option<Seen>, Fault> {
        let seen = self.indexed(id);
        self.unless_damaged(|| format!("instance {id}"), seen)
    }

    /// In the order of their ids.
    fn describe<T>(
        &mut self,
        places: &[Place],
        describe: impl Fn(&Self, &Seen, TokenId, &Token) -> Option<T>,
    ) -> Result<Vec<T>, Failure> {
        let mut described = BTreeMap::new();
        for (instance, places) in by_instance(places.iter().map(|place| (place, place.instance))) {
            let Some(seen) = self.listed(instance)? else { continue };
            let one = |place: &Place| {
                Some((place.id, describe(self, &seen, place.token, seen.instance.tokens.get(&place.token)?)?))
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

fn owned(text: &Option<Text>) -> Option<String> {
    text.as_deref().map(str::to_owned)
}

/// So that each instance is loaded once, however many rows of a page are in it.
fn by_instance<T>(rows: impl IntoIterator<Item = (T, InstanceId)>) -> BTreeMap<InstanceId, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|(row, instance)| groups.entry(instance).or_default().push(row));
    groups
}
