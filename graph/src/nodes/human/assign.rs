//! Who gets a task: the first that is set of a steer, assignees, a handler and the host's fallback.

use std::collections::BTreeSet;

use perdure_expr::{Value, Variables};
use perdure_journal::{IncidentKind, Text, TokenId};
use perdure_model::{Assignee, Human};

use super::{config, path};
use crate::Limits;
use crate::nodes::question::Question;
use crate::run::{Run, Site, StepResult, Stop, key_text};

const CANDIDATE_GROUPS: &str = "candidateGroups";
const NO_INITIATOR: &str = "; the instance has no initiator, since it was started with no actor";

/// The jobs that the host's directory answers.
pub const DIRECTORY_JOBS: [&str; 6] = [
    "assign:deptLeader",
    "assign:deptMainLeader",
    "assign:applicantDeptLeader",
    "assign:applicantDeptMainLeader",
    "assign:taskRole",
    "assign:candidateGroups",
];

pub(crate) enum Assignment {
    /// With nobody, to anyone.
    To(Vec<Text>),
    Ask {
        handler: Text,
        found: Vec<Text>,
        groups: Vec<Text>,
    },
}

pub(super) fn plan(run: &mut Run, site: Site, human: &Human) -> StepResult<Assignment> {
    let token = site.token;
    if let Some(actors) = path::steer(run.instance(), token) {
        return to(run, token, actors.to_vec(), "the action before it");
    }
    if !human.users.is_empty() || !human.groups.is_empty() {
        let (users, groups) = (resolve(run, site, &human.users)?, resolve(run, site, &human.groups)?);
        return of_candidates(run, token, users, groups);
    }
    let found = match human.handler.as_deref() {
        None => return fallback(run, site),
        Some("initiator") => run.instance().initiator.iter().cloned().collect(),
        Some("formField") => form_field(run, site)?,
        Some(name) => {
            return Ok(Assignment::Ask { handler: name.into(), found: Vec::new(), groups: Vec::new() });
        }
    };
    to(run, token, found, "its assignment handler")
}

/// From the rendered `with` of a pipeline's gate.
pub(crate) fn plan_gate(
    run: &Run,
    token: TokenId,
    users: Option<Value>,
    groups: Option<Value>,
) -> StepResult<Assignment> {
    if users.is_none() && groups.is_none() {
        return fallback(run, Site::at(token));
    }
    let initiator = &run.instance().initiator;
    let (named, groups) =
        (ids(run, &users.unwrap_or(Value::Null))?, ids(run, &groups.unwrap_or(Value::Null))?);
    let user = |name: &Text| if &**name == "applicant" { initiator.clone() } else { Some(name.clone()) };
    let users: Vec<_> = named.iter().filter_map(user).collect();
    if users.is_empty() && groups.is_empty() && !named.is_empty() {
        return to(run, token, users, &format!("its assignee{NO_INITIATOR}"));
    }
    of_candidates(run, token, users, groups)
}

pub(crate) fn of_answer(
    run: &Run,
    token: TokenId,
    question: &Question,
    answer: &Value,
) -> StepResult<Assignment> {
    let handler = config(&run.template, run.token(token).node).and_then(|human| human.handler.as_deref());
    let last =
        question.last_actor.as_ref().map(|actor| format!(" (`{actor}` acted last)")).unwrap_or_default();
    let source = &match handler.filter(|_| question.groups.is_empty()) {
        Some(handler) => format!("its assignment handler `{handler}`{last}"),
        None => format!("its candidate groups ({})", question.groups.join(", ")),
    };
    to(run, token, [question.found.clone(), ids(run, answer)?].concat(), source)
}

fn of_candidates(run: &Run, token: TokenId, found: Vec<Text>, groups: Vec<Text>) -> StepResult<Assignment> {
    match groups.is_empty() {
        true => to(run, token, found, "its assignee"),
        false => Ok(Assignment::Ask { handler: CANDIDATE_GROUPS.into(), found, groups }),
    }
}

fn fallback(run: &Run, site: Site) -> StepResult<Assignment> {
    let Some(hooks) = run.turn.hooks.filter(|hooks| hooks.kinds().assignment) else {
        return Ok(Assignment::To(Vec::new()));
    };
    let source = "the fallback assignment handler";
    let found = hooks.assign(&run.visit(site));
    let found =
        found.map_err(|cause| Stop::Incident(IncidentKind::NoActor, format!("{source} failed: {cause}")))?;
    to(run, site.token, ids(run, &found.into_iter().map(Value::Text).collect::<Vec<_>>().into())?, source)
}

/// Each once, in order, and at least one.
fn to(run: &Run, token: TokenId, mut actors: Vec<Text>, source: &str) -> StepResult<Assignment> {
    let human = config(&run.template, run.token(token).node);
    let excludes = human.is_some_and(|human| human.exclude_initiator);
    let mut seen: BTreeSet<_> = run.instance().initiator.iter().filter(|_| excludes).cloned().collect();
    let but = match (actors.is_empty(), &run.instance().initiator) {
        (false, _) => " but the initiator, who is excluded",
        (true, None) if human.is_some_and(needs_initiator) => NO_INITIATOR,
        (true, _) => "",
    };
    actors.retain(|actor| seen.insert(actor.clone()));
    if actors.is_empty() {
        return Err(Stop::Incident(
            IncidentKind::NoActor,
            format!("the task gets nobody from {source}{but}"),
        ));
    }
    Ok(Assignment::To(actors))
}

fn needs_initiator(human: &Human) -> bool {
    human.users.iter().any(|user| matches!(user, Assignee::Initiator))
        || human.handler.as_deref().is_some_and(|name| name == "initiator" || name.starts_with("applicant"))
}

fn resolve(run: &mut Run, site: Site, assignees: &[Assignee]) -> StepResult<Vec<Text>> {
    let names_variables = run.template.model.is_approval_flow && run.template.options.open_routing;
    let mut found = Vec::new();
    for assignee in assignees {
        match assignee {
            Assignee::Initiator => found.extend(run.instance().initiator.clone()),
            Assignee::Computed(expression) => {
                let value = run.evaluate(expression, site)?;
                found.extend(ids(run, &value)?);
            }
            Assignee::Name(name) => match run.visible(site).get(name).filter(|_| names_variables) {
                Some(value) => found.extend(ids(run, &value)?),
                None => found.push(run.within_limit("an actor's id", name.as_str().into())?),
            },
        }
    }
    Ok(found)
}

fn form_field(run: &Run, site: Site) -> StepResult<Vec<Text>> {
    let id = run.node_of(site.token).id.as_str();
    let is_number =
        |(_, end): &(&str, &str)| !end.is_empty() && end.bytes().all(|byte| byte.is_ascii_digit());
    let stem = id.rsplit_once('_').filter(is_number).map(|(stem, _)| stem);
    for name in [id].into_iter().chain(stem).flat_map(|name| [format!("f_{name}"), name.into()]) {
        let found = ids(run, &run.visible(site).get(&name).unwrap_or(Value::Null))?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

fn ids(run: &Run, value: &Value) -> StepResult<Vec<Text>> {
    people(value, run.turn.limits).map_err(|cause| Stop::Incident(IncidentKind::Expression, cause))
}

/// The ids in a list, or in text with commas between them. Blanks are left out.
pub(super) fn people(value: &Value, limits: &Limits) -> Result<Vec<Text>, String> {
    let mut found = Vec::new();
    for item in value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter(|item| !item.is_null()) {
        let text =
            key_text(item).ok_or_else(|| format!("expected ids of people, found {}", item.type_name()))?;
        for id in text.split(',').map(str::trim).filter(|id| !id.is_empty()) {
            limits.check_name("a person's id", id)?;
            found.push(id.into());
        }
    }
    Ok(found)
}
