//! What listeners are told. It is read out of the journal, so it needs no queue.

use perdure_graph::Fault;
use perdure_journal::{
    IncidentKind, InstanceEvent, InstanceId, InstanceState, Position, Stream, TaskAction, Text, WorkId,
};

use crate::{Reader, fault_of, records};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub position: Position,
    pub instance: InstanceId,
    pub kind: NoticeKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    Started,
    TaskCreated(WorkId),
    TaskCompleted(WorkId, TaskAction),
    Ended(InstanceState),
    CopyCreated(Text),
    IncidentRaised(IncidentKind),
}

impl Reader {
    /// Those of the next records after a position, and the position of the last of these records.
    pub fn notices(
        &mut self,
        mut after: Position,
        most_records: usize,
    ) -> Result<(Vec<Notice>, Position), Fault> {
        let mut notices = Vec::new();
        for (position, bytes) in self.source.0.records(after, most_records).map_err(fault_of)? {
            let record = records::checked(position, &bytes)?;
            if let Stream::Instance(instance) = record.header.stream {
                let kinds = records::own_events(&record)?.into_iter().filter_map(kind_of);
                notices.extend(kinds.map(|kind| Notice { position, instance, kind }));
            }
            after = position;
        }
        Ok((notices, after))
    }
}

fn kind_of(event: InstanceEvent) -> Option<NoticeKind> {
    use InstanceEvent::*;
    Some(match event {
        Started { .. } | Forked { .. } => NoticeKind::Started,
        TaskCreated { task, .. } => NoticeKind::TaskCreated(task),
        TaskActed { task, action, .. } if action.ends_task() => NoticeKind::TaskCompleted(task, action),
        Ended { state } => NoticeKind::Ended(state),
        CopyCreated { user } if !user.is_empty() => NoticeKind::CopyCreated(user),
        IncidentRaised { kind, .. } => NoticeKind::IncidentRaised(kind),
        _ => return None,
    })
}
