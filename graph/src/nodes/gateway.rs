//! Which flows a token leaves by. The exclusive gateway is no more than this.

use perdure_journal::{FlowIx, TokenId};
use perdure_model::{Kind, Node};

use crate::run::{Run, Site, Step};

pub(crate) fn choose(run: &mut Run, token: TokenId, node: &Node) -> Step<Vec<FlowIx>> {
    if let Kind::Parallel = node.kind {
        return Ok(node.outgoing.clone());
    }
    let template = run.template.clone();
    let is_gateway = matches!(node.kind, Kind::Exclusive | Kind::Inclusive | Kind::Complex { .. });
    // The node's locals end with it.
    let site = Site::at(run.token(token).scope);
    let (mut taken, mut needs_default) = (Vec::new(), true);
    for &flow in node.outgoing.iter().filter(|flow| Some(**flow) != node.default_flow) {
        let condition = &template.model.flow(flow).condition;
        if let Some(condition) = condition
            && !run.holds(condition, site)?
        {
            continue;
        }
        taken.push(flow);
        // An activity's default flow stands in for its conditional flows alone.
        needs_default &= !is_gateway && condition.is_none();
        if let Kind::Exclusive = node.kind {
            break;
        }
    }
    taken.extend(node.default_flow.filter(|_| needs_default));
    Ok(taken)
}
