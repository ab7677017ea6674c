//! The event-based gateway. It waits for its arms' triggers as a catch event does for its own.

use perdure_journal::{NodeIx, TokenId, Variables};
use perdure_model::Kind;

use crate::Fault;
use crate::run::Run;

/// Passes the arm that has fired. A parallel gateway also sends a token to wait at each of the others.
pub(crate) fn take_arm(
    run: &mut Run,
    gateway: TokenId,
    arm: NodeIx,
    variables: Variables,
) -> Result<(), Fault> {
    let node = run.node_of(gateway);
    let mut flows = node.outgoing.clone();
    flows.sort_by_key(|flow| run.template.model.flow(*flow).target != arm);
    if !matches!(node.kind, Kind::EventGateway { parallel: true }) {
        flows.truncate(1);
    }
    let token = run.instance().next_token;
    run.complete(gateway, flows);
    run.pass(token, variables)
}
