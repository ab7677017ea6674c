//! What has stopped or ended in an instance, which only its history tells.

use std::collections::BTreeSet;

use perdure_graph::{Fault, NodeState, Phase, Role};
use perdure_journal::{IncidentKind, InstanceEvent, InstanceId, NodeIx, Position, Text, TokenId, WorkId};

use crate::Reader;

/// An incident, as it was raised.
pub struct Raised {
    pub number: u64,
    pub token: TokenId,
    pub node: NodeIx,
    /// If it is the job that has stopped, and not what came of it.
    pub job: Option<WorkId>,
    pub kind: IncidentKind,
    pub message: Text,
    pub wall_ms: i64,
}

impl Reader {
    /// Every incident that an instance has had, oldest first.
    pub fn incidents(&mut self, id: InstanceId) -> Result<Vec<Raised>, Fault> {
        let mut raised = Vec::new();
        self.trace(id, Position::MAX, &mut |moment| {
            if let InstanceEvent::IncidentRaised { token, kind, message } = moment.event {
                let stopped = moment.instance.token(*token);
                raised.push(Raised {
                    number: moment.instance.incidents_raised + 1,
                    token: *token,
                    node: stopped.node,
                    job: match (&stopped.state, &stopped.phase) {
                        (NodeState::Job(job), Phase::Active | Phase::Failing { .. }) => Some(job.id),
                        _ => None,
                    },
                    kind: *kind,
                    message: message.clone(),
                    wall_ms: moment.header.time.wall_ms,
                });
            }
        })?;
        Ok(raised)
    }

    /// The nodes where a loop has come to its end, up to a position.
    pub fn ended_loops(&mut self, id: InstanceId, up_to: Position) -> Result<BTreeSet<NodeIx>, Fault> {
        let mut ended = BTreeSet::new();
        self.trace(id, up_to, &mut |moment| {
            if let InstanceEvent::NodeCompleted { token, .. } = moment.event {
                let token = moment.instance.token(*token);
                ended.extend((token.role == Role::Loop).then_some(token.node));
            }
        })?;
        Ok(ended)
    }

    /// When an instance was last suspended, by the wall clock.
    pub fn suspended_ms(&mut self, id: InstanceId) -> Result<Option<i64>, Fault> {
        let mut last = None;
        self.trace(id, Position::MAX, &mut |moment| {
            if let InstanceEvent::Suspended {} | InstanceEvent::Forked { .. } = moment.event {
                last = Some(moment.header.time.wall_ms);
            }
        })?;
        Ok(last)
    }
}
