//! Which flows a token leaves by. The exclusive gateway is no more than this.

use perdure_expr::Value;
use perdure_journal::{FlowIx, IncidentKind, TokenId};
use perdure_model::{Kind, Node};

use crate::run::{Run, Site, StepResult, Stop, key_text};

pub(crate) fn choose(run: &mut Run, token: TokenId, node: &Node) -> StepResult<Vec<FlowIx>> {
    if let Kind::Parallel = node.kind {
        return Ok(node.outgoing.clone());
    }
    if let Some(flows) = ask_fallback(run, token, node)? {
        return Ok(flows);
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

/// A gateway that only merges has nothing to decide.
fn ask_fallback(run: &Run, token: TokenId, node: &Node) -> StepResult<Option<Vec<FlowIx>>> {
    let Some(hooks) = run.turn.hooks.filter(|hooks| hooks.kinds().decision) else { return Ok(None) };
    let has_choice = node.outgoing.len() > 1
        || node.outgoing.iter().any(|flow| run.template.model.flow(*flow).condition.is_some());
    if !has_choice || !matches!(node.kind, Kind::Exclusive | Kind::Inclusive) {
        return Ok(None);
    }
    let source = "the fallback decision handler";
    let answer = hooks.decide(&run.visit(Site::at(token)));
    let answer =
        answer.map_err(|cause| Stop::Incident(IncidentKind::NoRoute, format!("{source} failed: {cause}")))?;
    answer.map(|id| named_flows(run, token, &Value::Text(id), source)).transpose()
}

/// The flow whose id is the answer. An inclusive gateway takes a list too.
pub(super) fn named_flows(
    run: &Run,
    token: TokenId,
    answer: &Value,
    source: &str,
) -> StepResult<Vec<FlowIx>> {
    let (node, ids) = (run.node_of(token), run.flows_out_of(token));
    let several = answer.as_list().filter(|list| !list.is_empty() && matches!(node.kind, Kind::Inclusive));
    let flow_of =
        |named: &Value| Some(node.outgoing[ids.iter().position(|id| key_text(named).as_ref() == Some(id))?]);
    let flows: Option<Vec<_>> = several.unwrap_or(std::slice::from_ref(answer)).iter().map(flow_of).collect();
    let mut flows = flows.ok_or_else(|| {
        let found = answer.to_stored_json(2, 200).unwrap_or_else(|_| answer.type_name().into());
        let message =
            format!("{source} gave {found}, and the flows out of `{}` are: {}", node.id, ids.join(", "));
        Stop::Incident(IncidentKind::NoRoute, message)
    })?;
    flows.sort_unstable();
    flows.dedup();
    Ok(flows)
}
