//! Assignment and decision handlers. Each is a job at the node that asks, whose answer is no variable.

use perdure_expr::Value;
use perdure_journal::{InstanceEvent, Text, TokenId, Variables};
use perdure_model::Kind;
use serde::{Deserialize, Serialize};

use super::human::{self, assign};
use super::{gateway, job};
use crate::Locals;
use crate::run::{Run, StepResult};

/// The name under which the answer is its token's result.
const ANSWER: &str = "output";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Question {
    /// The task's actors so far.
    pub found: Vec<Text>,
    pub groups: Vec<Text>,
    pub last_actor: Option<Text>,
}

pub(super) fn ask(run: &mut Run, token: TokenId, job_type: String, found: Vec<Text>, groups: Vec<Text>) {
    let is_for_task = !is_for_flow(run, token);
    run.emit(InstanceEvent::Asked {
        token,
        is_for_task,
        found,
        groups,
        last_actor: run.instance().last_actor.clone(),
    });
    job::open(run, token, job::DEFAULT_ATTEMPTS, true, Some(job_type.into()));
}

fn is_for_flow(run: &Run, token: TokenId) -> bool {
    matches!(run.node_of(token).kind, Kind::Exclusive | Kind::Inclusive)
}

pub(super) fn headers(run: &Run, token: TokenId, question: &Question) -> Vec<(String, String)> {
    let list = |ids: &[Text]| Value::from(ids.iter().cloned().map(Value::Text).collect::<Vec<_>>()).to_json();
    let headers = [
        ("initiator", run.instance().initiator.as_deref().map(String::from)),
        ("lastActor", question.last_actor.as_deref().map(String::from)),
        ("groups", (!question.groups.is_empty()).then(|| list(&question.groups))),
        ("flows", is_for_flow(run, token).then(|| list(&run.flows_out_of(token)))),
    ];
    headers.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

/// `output` is JSON text.
pub(super) fn result(output: Option<Text>) -> Variables {
    output.map(|output| (ANSWER.into(), output)).into_iter().collect()
}

/// For a worker that can answer only with variables.
pub(super) fn result_among(run: &Run, token: TokenId, variables: Variables) -> Variables {
    result(Locals::from(variables).json(if is_for_flow(run, token) { "flow" } else { "actors" }).cloned())
}

/// The step of a token that has its answer.
pub(crate) fn use_answer(run: &mut Run, token: TokenId) -> StepResult {
    let answer = run.token(token).result.value(ANSWER).unwrap_or(Value::Null);
    if is_for_flow(run, token) {
        let flows = gateway::named_flows(run, token, &answer, "its decision handler")?;
        return run.leave_by(token, flows);
    }
    let assignment =
        assign::of_answer(run, token, run.token(token).question().expect("it has asked"), &answer)?;
    human::begin(run, token, assignment);
    Ok(())
}
