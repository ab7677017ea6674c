//! An instance's first human task, and the branches that ran beside it: what a return to the initiator goes back to.

use perdure_journal::{FlowIx, InstanceEvent, NodeIx, TokenId};
use serde::{Deserialize, Serialize};

use crate::run::Run;
use crate::{Instance, NodeState, Phase};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FirstTask {
    pub node: NodeIx,
    /// Where the other tokens of the scopes round it were, each with its flow if it had yet to pass its node's join.
    beside: Vec<(NodeIx, Option<FlowIx>)>,
}

impl FirstTask {
    /// For each token that gets to a human task.
    pub fn note(instance: &mut Instance, task: TokenId) {
        if instance.first_task.is_some() {
            return;
        }
        let mut beside = Vec::new();
        for ((inner, _), (_, outer)) in instance.chain(task).zip(instance.chain(task).skip(1)) {
            if let NodeState::Scope(_) = outer.state {
                let others = outer.children.iter().filter(|other| **other != inner);
                beside.extend(others.map(|other| instance.token(*other)).map(|other| {
                    (other.node, other.via.filter(|_| matches!(other.phase, Phase::Arrived | Phase::Parked)))
                }));
            }
        }
        instance.first_task = Some(Box::new(Self { node: instance.token(task).node, beside }));
    }
}

/// Puts the other branches back where they were. They go on when `task`, which is the first again, has ended.
pub(super) fn restore_branches(run: &mut Run, task: TokenId) {
    for (node, via) in
        run.instance().first_task.as_ref().map(|first| first.beside.clone()).unwrap_or_default()
    {
        let outer = run.template.node(node).scope;
        let scope = run.instance().chain(task).find(|(_, token)| token.node == outer).map(|(id, _)| id);
        // What only an event begins is left to its next event.
        let Some(scope) = scope.filter(|_| via.is_some() || run.entered_only_as(node).is_none()) else {
            continue;
        };
        let token = run.instance().next_token;
        match via {
            Some(flow) => run.emit(InstanceEvent::TokenArrived { scope, flow }),
            None => _ = run.place(scope, node),
        }
        run.emit(InstanceEvent::HeldBack { token, until: task });
    }
}
