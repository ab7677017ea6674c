//! What listeners are told.

use perdure_graph::Error as Failure;
use perdure_journal::Position;
use perdure_recovery::NoticeKind as Stored;

use super::Reading;
use crate::{IncidentKind, InstanceState, TaskAction};

/// Something that has happened and is on disk. It holds ids, and no business data.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// Of its record in the journal. [`Query::at`](crate::Query::at) shows its instance as it was then.
    pub position: u64,
    /// Its place among the notices of that record, from 0. With the position, it tells a repeat from news.
    pub index: usize,
    /// The id of its instance.
    pub instance: u64,
    /// What happened.
    pub kind: NoticeKind,
}

/// What a [`Notice`] tells of. Any variant may gain fields, so match it with `..`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeKind {
    /// The instance has begun.
    #[non_exhaustive]
    InstanceStarted {},
    /// A task has opened. Each countersigner has their own.
    #[non_exhaustive]
    TaskCreated {
        /// Its id.
        task: u64,
    },
    /// A task has ended.
    #[non_exhaustive]
    TaskCompleted {
        /// Its id.
        task: u64,
        /// What ended it.
        action: TaskAction,
    },
    /// The instance has ended.
    #[non_exhaustive]
    InstanceEnded {
        /// How.
        state: InstanceState,
    },
    /// A copy has been sent.
    #[non_exhaustive]
    CopyCreated {
        /// To whom.
        user: String,
    },
    /// A token has stopped.
    #[non_exhaustive]
    IncidentRaised {
        /// Why.
        kind: IncidentKind,
    },
}

impl Reading {
    /// Also gives the last position that it has read.
    pub fn notices(
        &mut self,
        after: Position,
        most_records: usize,
    ) -> Result<(Vec<Notice>, Position), Failure> {
        let (stored, read_to) = self.reader.notices(after, most_records)?;
        let records = stored.chunk_by(|one, next| one.position == next.position);
        let notices = records.flat_map(|record| record.iter().enumerate()).map(|(index, notice)| Notice {
            position: notice.position,
            index,
            instance: notice.instance,
            kind: match &notice.kind {
                Stored::Started => NoticeKind::InstanceStarted {},
                Stored::TaskCreated(task) => NoticeKind::TaskCreated { task: *task },
                Stored::TaskCompleted(task, action) => {
                    NoticeKind::TaskCompleted { task: *task, action: TaskAction::of(*action) }
                }
                Stored::Ended(state) => NoticeKind::InstanceEnded { state: InstanceState::of(*state) },
                Stored::CopyCreated(user) => NoticeKind::CopyCreated { user: user.to_string() },
                Stored::IncidentRaised(kind) => NoticeKind::IncidentRaised { kind: IncidentKind::of(*kind) },
            },
        });
        Ok((notices.collect(), read_to))
    }
}
