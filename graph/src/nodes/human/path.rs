//! What a token brings along for human tasks: where a return would go, and who is to get the next one.

use perdure_journal::{InstanceEvent, NodeIx, Text, TokenId, Trail};
use perdure_model::Kind;
use serde::{Deserialize, Serialize};

use crate::nodes::question::Question;
use crate::run::Run;
use crate::{Instance, Role, Token};

/// So many returns can follow each other. A flow that loops for ever must not grow for ever.
const LONGEST_TRAIL: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Path {
    /// The human tasks that are done on this path, with who did each. It ends at a fork, a join, a scope and a call.
    pub trail: Trail,
    /// Set once this token's own task is done. With nobody, a return assigns it afresh.
    pub doers: Option<Vec<Text>>,
    /// Who is to get the next task, whatever that says itself.
    pub steer: Vec<Text>,
    pub question: Option<Question>,
}

impl Path {
    /// The trail with the task at `node` on it, if that is done.
    pub fn trail_past(mut self, node: NodeIx) -> Trail {
        self.trail.extend(self.doers.map(|doers| (node, doers)));
        self.trail.drain(..self.trail.len().saturating_sub(LONGEST_TRAIL));
        self.trail
    }

    pub fn along(trail: Trail) -> Option<Box<Self>> {
        (!trail.is_empty()).then(|| Box::new(Self { trail, ..Self::default() }))
    }
}

/// The token that came by a flow, and leaves by one: an iteration's loop, else the token itself.
pub(super) fn owner(instance: &Instance, id: TokenId) -> TokenId {
    match instance.token(id) {
        Token { role: Role::Iteration(_), scope, .. } => *scope,
        _ => id,
    }
}

pub(crate) fn trail(token: &Token) -> Trail {
    token.path.as_ref().map(|path| path.trail.clone()).unwrap_or_default()
}

pub(crate) fn steer(instance: &Instance, id: TokenId) -> Option<&[Text]> {
    let paths = [id, owner(instance, id)].into_iter().filter_map(|id| instance.token(id).path.as_ref());
    paths.map(|path| &path.steer[..]).find(|steer| !steer.is_empty())
}

/// The steer that goes on with a token that completes: one given at its task, or one that it took through a gateway.
pub(crate) fn steer_onward(run: &Run, id: TokenId) -> Option<Vec<Text>> {
    let steer = &run.token(id).path.as_ref()?.steer;
    let node = run.node_of(id);

    let passes = matches!(
        node.kind,
        Kind::Human(_) | Kind::Exclusive | Kind::Parallel | Kind::Inclusive | Kind::Complex { .. }
    );
    (!steer.is_empty() && (passes || forks_or_joins(run, id))).then(|| steer.clone())
}

/// An approval flow's `fork` is a node that only passes.
fn forks_or_joins(run: &Run, id: TokenId) -> bool {
    match run.node_of(id).kind {
        Kind::Pass => run.template.model.is_approval_flow,
        ref kind => matches!(kind, Kind::Parallel),
    }
}

/// For a token that completes. A fork or join with one flow ends the trail like any other.
pub(crate) fn end_trail_at_fork(run: &mut Run, token: TokenId) {
    if run.token(token).path.as_ref().is_some_and(|path| !path.trail.is_empty()) && forks_or_joins(run, token)
    {
        run.emit(InstanceEvent::TrailSet { token, trail: Trail::new() });
    }
}

pub(crate) fn set_steer(run: &mut Run, token: TokenId, actors: Vec<Text>) {
    if run.token(token).path.as_ref().map_or(&[][..], |path| &path.steer) != actors {
        run.emit(InstanceEvent::Steered { token, actors });
    }
}

pub(crate) fn set_trail(run: &mut Run, token: TokenId, trail: Trail) {
    if !trail.is_empty() {
        run.emit(InstanceEvent::TrailSet { token, trail });
    }
}

pub(crate) fn end_trail(token: &mut Token) {
    token.path.iter_mut().for_each(|path| path.trail.clear());
}

/// Its task has found its actors.
pub(super) fn use_up(token: &mut Token) {
    token.path = token.path.take().and_then(|path| Path::along(path.trail));
}
