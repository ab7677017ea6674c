//! The complex gateway fires once, swallows the tokens that follow, and resets when no more can come.

use perdure_expr::Expression;
use perdure_journal::{InstanceEvent, NodeIx, TokenId};

use super::{inclusive, join};
use crate::run::{Run, Site};
use crate::{Fault, Locals};

pub(super) fn test(
    run: &mut Run,
    scope: TokenId,
    node: NodeIx,
    activation: Option<&Expression>,
) -> Result<(), Fault> {
    let Some(state) = join::state(run, scope, node) else { return Ok(()) };
    if let Some(filled) = &state.latched {
        if !inclusive::expects_more(run, scope, node, |flow| filled.contains(flow)) {
            run.emit(InstanceEvent::JoinReset { scope, node });
        }
        return Ok(());
    }
    let arrived: Vec<TokenId> = state.tokens().collect();
    // One that has an incident from the condition waits for a retry.
    if arrived.iter().any(|token| run.token(*token).is_resting()) {
        return Ok(());
    }
    let count = Locals::from(vec![("activationCount".into(), arrived.len().to_string().into())]);
    let holds = activation.map_or(Ok(true), |condition| run.holds(condition, Site::with(scope, &count)));
    if run.or_incident(arrived[0], holds)? == Some(true) {
        join::release(run, arrived, true);
    }
    Ok(())
}
