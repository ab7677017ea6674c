//! The instances that a scenario repeats, and the records of theirs that it covers.

use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::Fault;
use perdure_journal::{Cause, InstanceEvent, InstanceId, Position, Record, Stream};
use perdure_recovery::{At, Reader};

use super::{Attempt, Unrepeatable};

/// A throw may start instances that throw in turn, for ever.
const MOST_STARTED_BY_THROWS: usize = 100;

#[derive(Clone)]
pub(super) struct Cast {
    /// The one that was asked for.
    pub asked: InstanceId,
    pub members: BTreeMap<InstanceId, Vec<Record>>,
    /// The last command that is repeated.
    pub until: Position,
}

impl Cast {
    /// An instance's family, by calls; and that with all that its throws started. The likelier comes first.
    pub fn choices(reader: &mut Reader, asked: InstanceId) -> Attempt<Vec<Self>> {
        let mut root = asked;
        while let Some(seen) = reader.instance(root, At::Latest)?
            && let Cause::Call { instance, .. } = seen.instance.cause
        {
            root = instance;
        }
        let mut family = Self { asked, members: BTreeMap::new(), until: Position::MAX };
        family.add(reader, root)?;
        if let Some((gone, _)) = family.members.iter().find(|(_, records)| records.is_empty()) {
            return Err(Unrepeatable::Because(format!(
                "instance {gone}, which is part of it, has been pruned"
            )));
        }
        let commands: BTreeSet<_> = family.records().map(|record| record.header.command).collect();
        family.until = *commands.last().expect("it has records");

        let mut wider = family.clone();
        if !wider.add_those_started(reader)? || wider.members.len() == family.members.len() {
            return Ok(vec![family]);
        }
        let mut answers = false;
        for (_, records) in wider.members.iter().filter(|(id, _)| !family.members.contains_key(id)) {
            for record in records.iter().filter(|record| commands.contains(&record.header.command)) {
                answers |= throws(record)?;
            }
        }
        Ok(if answers { vec![wider, family] } else { vec![family, wider] })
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

    /// False if they are too many.
    fn add_those_started(&mut self, reader: &Reader) -> Result<bool, Fault> {
        let (mut left, mut started): (Vec<_>, _) = (self.members.keys().copied().collect(), 0);
        while let Some(id) = left.pop() {
            for record in self.members[&id].clone() {
                if !throws(&record)? {
                    continue;
                }
                for other in reader.records_beside(&record.header)? {
                    if let (Stream::Instance(born), None) = (other.header.stream, other.header.previous)
                        && other.header.position > record.header.position
                        && let Some(InstanceEvent::Started { cause: Cause::Starter { .. }, .. }) =
                            other.events()?.first()
                    {
                        let added = self.add(reader, born)?;
                        started += usize::from(!added.is_empty());
                        left.extend(added);
                    }
                }
                if started > MOST_STARTED_BY_THROWS {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn throws(record: &Record) -> Result<bool, Fault> {
    Ok(record
        .events()?
        .iter()
        .any(|event| matches!(event, InstanceEvent::Thrown { what, .. } if !what.is_empty())))
}
