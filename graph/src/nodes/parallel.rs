//! The joins that only count: a parallel gateway's, and an activity's start quantity.
//! Each gives the parked tokens that an arriving one takes with it, if it may go on.

use perdure_journal::{FlowIx, TokenId};
use perdure_model::Node;

use super::join::Join;

/// One from each of the other incoming flows.
pub(super) fn partners(node: &Node, join: Option<&Join>, via: FlowIx) -> Option<Vec<TokenId>> {
    join.filter(|join| join.arrivals.len() + 1 == node.incoming.len() && !join.arrivals.contains_key(&via))
        .map(Join::heads)
}

/// So many as make up the quantity, by whatever flows.
pub(super) fn quorum(node: &Node, join: Option<&Join>) -> Option<Vec<TokenId>> {
    let is_enough = |join: &&Join| {
        join.arrivals.values().map(|tokens| tokens.len() as u64).sum::<u64>() + 1
            >= node.start_quantity.into()
    };
    join.filter(is_enough).map(|join| join.tokens().collect())
}
