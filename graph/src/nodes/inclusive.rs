//! The inclusive join: it waits only for tokens that can reach none of its flows but an empty one.

use std::collections::BTreeSet;

use perdure_journal::{FlowIx, NodeIx, TokenId};
use perdure_model::{Definition, Kind};

use super::join;
use crate::Phase;
use crate::run::Run;

pub(super) fn test(run: &mut Run, scope: TokenId, node: NodeIx) {
    let Some(state) = join::state(run, scope, node) else { return };
    if !expects_more(run, scope, node, |flow| state.arrivals.contains_key(flow)) {
        join::release(run, state.heads(), false);
    }
}

/// Whether some token of the scope could still reach an empty flow into the join, and no filled one.
pub(super) fn expects_more(
    run: &Run,
    scope: TokenId,
    node: NodeIx,
    is_filled: impl Fn(&FlowIx) -> bool,
) -> bool {
    let model = &run.template.model;
    let (filled, empty): (Vec<FlowIx>, Vec<FlowIx>) =
        model.node(node).incoming.iter().partition(|flow| is_filled(flow));
    let (to_filled, to_empty) = (upstream(model, node, &filled), upstream(model, node, &empty));
    run.token(scope).children.iter().map(|child| run.token(*child)).any(|token| match token.node {
        // It is about to park or leave, and the join is tested again then.
        at if at == node => token.phase != Phase::Parked && token.incident.is_none(),
        at => to_empty.contains(&at) && !to_filled.contains(&at),
    })
}

/// The nodes from which a token can come to one of `flows` without passing through `join`.
fn upstream(model: &Definition, join: NodeIx, flows: &[FlowIx]) -> BTreeSet<NodeIx> {
    let sources = |flows: &[FlowIx]| flows.iter().map(|flow| model.flow(*flow).source).collect::<Vec<_>>();
    let (mut found, mut next) = (BTreeSet::new(), sources(flows));
    while let Some(at) = next.pop() {
        if at == join || !found.insert(at) {
            continue;
        }
        next.extend(sources(&model.node(at).incoming));
        match &model.node(at).kind {
            Kind::Catch(catch) => next.extend(catch.attached_to),
            Kind::LinkCatch { sources } => next.extend(sources),
            _ => {}
        }
    }
    found
}
