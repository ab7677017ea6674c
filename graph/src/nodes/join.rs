//! What all joins share: tokens that wait for others, by the flow that they came by.

use std::collections::{BTreeMap, BTreeSet};

use perdure_journal::{FlowIx, InstanceEvent, NodeIx, TokenId};
use perdure_model::Kind;
use serde::{Deserialize, Serialize};

use super::human::path;
use super::{complex, inclusive, parallel};
use crate::run::Run;
use crate::{Fault, Instance, Phase};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Join {
    /// No set in it is empty.
    pub arrivals: BTreeMap<FlowIx, BTreeSet<TokenId>>,
    /// A complex gateway that has fired: the flows that have brought a token since it was last reset.
    pub latched: Option<BTreeSet<FlowIx>>,
}

impl Join {
    pub fn tokens(&self) -> impl Iterator<Item = TokenId> {
        self.arrivals.values().flatten().copied()
    }

    /// The oldest token of each flow that has one.
    pub fn heads(&self) -> Vec<TokenId> {
        self.arrivals.values().filter_map(|tokens| tokens.first().copied()).collect()
    }
}

pub(super) fn state<'i>(run: &'i Run, scope: TokenId, node: NodeIx) -> Option<&'i Join> {
    run.token(scope).state.scope().joins.get(&node)
}

/// Whether a token that has just arrived may enter its node now.
pub(crate) fn arrive(run: &mut Run, token: TokenId) -> bool {
    let (node, arrived) = (run.node_of(token), run.token(token));
    let Some(via) = arrived.via else { return true };
    let join = || state(run, arrived.scope, arrived.node);
    let consumed = match node.kind {
        Kind::Complex { .. } if join().is_some_and(|join| join.latched.is_some()) => {
            run.emit(InstanceEvent::TokenSwallowed { token });
            return false;
        }
        Kind::Complex { .. } => None,
        Kind::Inclusive if node.incoming.len() > 1 => None,
        Kind::Parallel if node.incoming.len() > 1 => parallel::partners(node, join(), via),
        _ if node.start_quantity > 1 => parallel::quorum(node, join()),
        _ => return true,
    };
    let goes_on = consumed.is_some();
    run.emit(match consumed {
        Some(consumed) => InstanceEvent::Joined { token, consumed, latches: false },
        None => InstanceEvent::TokenParked { token },
    });
    goes_on
}

/// Tests the joins of a scope that depend on where its other tokens are.
pub(crate) fn test_all(run: &mut Run, scope: TokenId) -> Result<(), Fault> {
    if !run.has_token(scope) || !run.token(scope).state.has_joins() {
        return Ok(());
    }
    let template = run.template.clone();
    for node in run.token(scope).state.scope().joins.keys().copied().collect::<Vec<_>>() {
        match &template.node(node).kind {
            Kind::Inclusive => inclusive::test(run, scope, node),
            Kind::Complex { activation } => complex::test(run, scope, node, activation.as_ref())?,
            _ => {}
        }
    }
    Ok(())
}

/// Lets the oldest of some parked tokens go on for all of them.
pub(super) fn release(run: &mut Run, mut tokens: Vec<TokenId>, latches: bool) {
    tokens.sort_unstable();
    // As at a parallel gateway, the steer that counts is the last arrival's.
    let steer = path::steer(run.instance(), tokens[tokens.len() - 1]).unwrap_or_default().to_vec();
    let token = tokens.remove(0);
    path::set_steer(run, token, steer);
    run.clear_incident(token);
    run.emit(InstanceEvent::Joined { token, consumed: tokens, latches });
}

/// Changes the join that a token is at. A join with nothing to remember is forgotten.
fn change(instance: &mut Instance, token: TokenId, change: impl FnOnce(&mut Join, FlowIx)) {
    let token = instance.token(token);
    let (scope, node, via) =
        (token.scope, token.node, token.via.expect("only a token that came by a flow joins"));
    let join = instance.token_mut(scope).state.scope_mut().joins.entry(node).or_default();
    change(join, via);
    if *join == Join::default() {
        reset(instance, scope, node);
    } else {
        instance.joining.insert(scope);
    }
}

pub(crate) fn park(instance: &mut Instance, token: TokenId) {
    change(instance, token, |join, via| _ = join.arrivals.entry(via).or_default().insert(token));
    instance.change(token, |token| token.phase = Phase::Parked);
}

pub(crate) fn unpark(instance: &mut Instance, token: TokenId) {
    change(instance, token, |join, via| {
        if join.arrivals.get_mut(&via).is_some_and(|tokens| tokens.remove(&token) && tokens.is_empty()) {
            join.arrivals.remove(&via);
        }
    });
}

pub(crate) fn fire(instance: &mut Instance, token: TokenId, consumed: &[TokenId], latches: bool) {
    if latches {
        change(instance, token, |join, _| join.latched = Some(join.arrivals.keys().copied().collect()));
    }
    unpark(instance, token);
    consumed.iter().for_each(|other| drop(instance.remove_token(*other)));
    path::end_trail(instance.token_mut(token));
    instance.change(token, |token| token.phase = Phase::Joined);
}

pub(crate) fn swallow(instance: &mut Instance, token: TokenId) {
    change(instance, token, |join, via| _ = join.latched.get_or_insert_default().insert(via));
    instance.remove_token(token);
}

pub(crate) fn reset(instance: &mut Instance, scope: TokenId, node: NodeIx) {
    let joins = &mut instance.token_mut(scope).state.scope_mut().joins;
    joins.remove(&node);
    if joins.is_empty() {
        instance.joining.remove(&scope);
    }
}
