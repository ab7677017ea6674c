//! The instances that a scenario repeats, and the records of theirs that it covers.

use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::Fault;
use perdure_journal::{Cause, InstanceEvent, InstanceId, Position, Record, Stream};
use perdure_recovery::{At, Reader};

use super::{Attempt, Unrepeatable, held};

/// A throw may start instances that throw in turn, for ever.
const MOST_BORN_BESIDE: usize = 100;

/// Which of a cast's commands are searched for the births of others.
#[derive(Clone, Copy, PartialEq)]
enum Beside {
    Throws,
    Anything,
}

#[derive(Clone)]
pub(super) struct Cast {
    /// The one that was asked for.
    pub asked: InstanceId,
    pub members: BTreeMap<InstanceId, Vec<Record>>,
    /// The last command that is repeated.
    pub until: Position,
    /// Whether every definition is deployed with no starters, and each instance started by hand.
    pub starts_by_hand: bool,
}

impl Cast {
    /// The likelier first: an instance's family, by calls; that with what its throws started; that with all that was
    /// born of the same messages and signals; and the family started by hand.
    pub fn choices(reader: &mut Reader, asked: InstanceId) -> Attempt<Vec<Self>> {
        let mut root = asked;
        while let Some(seen) = reader.instance(root, At::Latest)?
            && let Cause::Call { instance, .. } = seen.instance.cause
        {
            root = instance;
        }
        let mut family =
            Self { asked, members: BTreeMap::new(), until: Position::MAX, starts_by_hand: false };
        family.add(reader, root)?;
        if let Some((gone, _)) = family.members.iter().find(|(_, records)| records.is_empty()) {
            return Err(Unrepeatable::Because(format!(
                "instance {gone}, which is part of it, has been pruned"
            )));
        }
        if let Some(erased) = family.records().find(|record| record.is_erased) {
            return Err(Unrepeatable::Because(format!(
                "the data of {} has been erased",
                erased.header.stream
            )));
        }
        let commands: BTreeSet<_> = family.records().map(|record| record.header.command).collect();
        family.until = *commands.last().expect("it has records");

        let mut choices = vec![family.clone()];
        if let Some(wider) = family.with_those_born(reader, Beside::Throws)? {
            let mut answers = false;
            for (_, records) in wider.members.iter().filter(|(id, _)| !family.members.contains_key(id)) {
                for record in records.iter().filter(|record| commands.contains(&record.header.command)) {
                    answers |= throws(record)?;
                }
            }
            choices.insert(usize::from(!answers), wider);
        }
        choices.extend(family.with_those_born(reader, Beside::Anything)?);
        choices.push(Self { starts_by_hand: true, ..family });
        Ok(choices)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.members.values().flatten()
    }

    /// With all that it has called. Gives those that are new.
    fn add(&mut self, reader: &Reader, instance: InstanceId) -> Result<Vec<InstanceId>, Fault> {
        let (mut left, mut added) = (vec![instance], Vec::new());
        while let Some(id) = left.pop() {
            if self.members.contains_key(&id) {
                continue;
            }
            let mut records = reader.records_of(Stream::Instance(id))?;
            records.retain(|record| record.header.command <= self.until);
            for record in &records {
                for event in record.events()? {
                    match event {
                        // A fork's copied calls are its source's.
                        InstanceEvent::Started { cause: Cause::Fork { .. }, .. } => break,
                        InstanceEvent::ChildStarted { child, .. } => left.push(child),
                        _ => {}
                    }
                }
            }
            self.members.insert(id, records);
            added.push(id);
        }
        Ok(added)
    }

    /// With those that starters gave birth to in its commands. None if there are none, or too many.
    fn with_those_born(&self, reader: &Reader, beside: Beside) -> Result<Option<Self>, Fault> {
        let mut wider = self.clone();
        let (mut left, mut started): (Vec<_>, _) = (self.members.keys().copied().collect(), 0);
        let mut searched = BTreeSet::new();
        while let Some(id) = left.pop() {
            for record in wider.members[&id].clone() {
                let mut records = Vec::new();
                if beside == Beside::Anything {
                    for message in record.events()?.iter().filter_map(held::taken_in) {
                        records.extend(reader.records_of(Stream::Message(message))?);
                    }
                }
                if beside == Beside::Anything || throws(&record)? {
                    records.push(record);
                }
                records.retain(|record| {
                    record.header.command <= self.until && searched.insert(record.header.command)
                });
                for record in records {
                    for born in born_beside(reader, &record)? {
                        let added = wider.add(reader, born)?;
                        started += usize::from(!added.is_empty());
                        left.extend(added);
                        if started > MOST_BORN_BESIDE {
                            return Ok(None);
                        }
                    }
                }
            }
        }
        Ok((started > 0).then_some(wider))
    }
}

fn born_beside(reader: &Reader, record: &Record) -> Result<Vec<InstanceId>, Fault> {
    let mut born = Vec::new();
    for other in reader.records_beside(&record.header)? {
        if let (Stream::Instance(id), None) = (other.header.stream, other.header.previous)
            && let Some(InstanceEvent::Started { cause: Cause::Starter { .. }, .. }) = other.events()?.first()
        {
            born.push(id);
        }
    }
    Ok(born)
}

fn throws(record: &Record) -> Result<bool, Fault> {
    Ok(record
        .events()?
        .iter()
        .any(|event| matches!(event, InstanceEvent::Thrown { what, .. } if !what.is_empty())))
}
