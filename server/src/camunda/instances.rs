//! Process instances: starting, cancelling and finding them.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::StatusCode;
use perdure::query::Instances as Listed;
use perdure::{ErrorKind, InstanceState, Json, Outline, Query};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::call::{Answer, Call, Context};
use super::definitions;
use super::keys::Key;
use super::search::{Batch, Field, Kind, Row, Search, Stretch, Subject, TENANT_FIELD};
use super::wire::{
    Bare, Fetched, TENANT, answer, business_id, check_tenant, date, definition_key, has_any, no_content,
    refuse_if,
};
use crate::{Problem, Role};

/// For `awaitCompletion` with no `requestTimeout`.
const DEFAULT_WAIT: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Start {
    process_definition_id: Option<String>,
    process_definition_key: Option<Key>,
    /// -1 is the latest.
    process_definition_version: Option<i64>,
    process_definition_version_tag: Option<IgnoredAny>,
    variables: Option<Json>,
    business_id: Option<String>,
    start_instructions: Option<Vec<StartInstruction>>,
    runtime_instructions: Option<Vec<IgnoredAny>>,
    tags: Option<Vec<IgnoredAny>>,
    await_completion: Option<bool>,
    #[serde(default)]
    fetch_variables: Fetched,
    request_timeout: Option<i64>,
    tenant_id: Option<String>,
    operation_reference: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct StartInstruction {
    element_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Started<'a> {
    process_instance_key: Key,
    process_definition_key: Key,
    process_definition_id: &'a str,
    process_definition_version: u32,
    variables: BTreeMap<String, Json>,
    business_id: Option<&'a str>,
    tags: [(); 0],
    tenant_id: &'static str,
}

pub(super) async fn start(call: Call) -> Answer {
    call.json(&[Role::Worker, Role::User], |context, start: Start| async move {
        let request = start.request(&context).await?;
        // Before the start, so that a refusal for want of room has started nothing.
        let patience = start
            .wait(context.server.limits().longest_wait)
            .map(|wait| context.server.patience(wait))
            .transpose()?;
        let id = context.sign(request, start.operation_reference).await?;
        let instance = context.engine().instances().among([id]).outlines().await?.pop();
        let instance = instance.ok_or_else(|| {
            Problem::not_found(format_args!("instance {id} was started, and has been pruned"))
        })?;
        let variables = match patience {
            Some(patience) => result(&context, id, patience).await?.fields(),
            None => Vec::new(),
        };
        answer(&Started {
            process_instance_key: Key::of_id(id),
            process_definition_key: definition_key(&instance),
            process_definition_id: &instance.summary.definition,
            process_definition_version: instance.summary.version,
            variables: variables
                .into_iter()
                .filter(|(name, _)| start.fetch_variables.includes(name))
                .collect(),
            business_id: business_id(instance.summary.key.as_deref()),
            tags: [],
            tenant_id: TENANT,
        })
    })
    .await
}

impl Start {
    async fn request(&self, context: &Context) -> Result<perdure::Request<perdure::request::Start>, Problem> {
        check_tenant(self.tenant_id.as_deref())?;
        refuse_if(self.process_definition_version_tag.is_some(), "processDefinitionVersionTag")?;
        refuse_if(has_any(&self.runtime_instructions), "runtimeInstructions")?;
        refuse_if(has_any(&self.tags), "tags")?;
        let (id, version) = self.definition(context).await?;
        let mut request = context.engine().start(id).variables(&self.variables);
        if let Some(version) = version {
            request = request.version(version);
        }
        if let Some(key) = &self.business_id {
            let too_long = || Problem::invalid("`businessId` may have 256 characters at most");
            request = request.key(business_id(Some(key)).ok_or_else(too_long)?);
        }
        match self.start_instructions.as_deref().unwrap_or_default() {
            [] => Ok(request),
            [only] => Ok(request.at(&only.element_id)),
            _ => {
                Err(super::problems::unsupported("`startInstructions` may name one start event, and no more"))
            }
        }
    }

    async fn definition(&self, context: &Context) -> Result<(String, Option<u32>), Problem> {
        let version = self.process_definition_version.filter(|version| *version != -1);
        let invalid = |version| {
            Problem::invalid(format_args!(
                "expected `processDefinitionVersion` as a version or -1, found {version}"
            ))
        };
        let version =
            version.map(|version| u32::try_from(version).map_err(|_| invalid(version))).transpose()?;
        match (&self.process_definition_id, self.process_definition_key) {
            (Some(id), None) => Ok((id.clone(), version)),
            (None, Some(key)) => {
                let found = definitions::by_key(context, key).await?;
                let found = found.ok_or_else(|| {
                    Problem::not_found(format_args!("there is no process definition with the key {key}"))
                })?;
                // As in Camunda, the key decides the version.
                Ok((found.definition, Some(found.version)))
            }
            _ => Err(Problem::invalid("give either `processDefinitionId` or `processDefinitionKey`")),
        }
    }

    fn wait(&self, longest: Duration) -> Option<Duration> {
        let asked = self.request_timeout.and_then(|wait| u64::try_from(wait).ok()).filter(|wait| *wait > 0);
        (self.await_completion == Some(true))
            .then(|| asked.map_or(DEFAULT_WAIT.min(longest), Duration::from_millis))
    }
}

/// The variables that an instance completes with.
async fn result(context: &Context, id: u64, patience: impl Future<Output = ()>) -> Result<Json, Problem> {
    let instance = tokio::select! {
        biased;
        ended = context.engine().ended(id) => ended?,
        () = patience => {
            let detail = format!("instance {id} was started and goes on, but has not completed in the time allowed");
            return Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, "not-ended", detail));
        }
    };
    match instance.state {
        InstanceState::Completed => Ok(instance.variables),
        state => Err(Problem::new(
            StatusCode::CONFLICT,
            "not-completed",
            format_args!("instance {id} was started, and has ended as {state}"),
        )),
    }
}

pub(super) async fn cancel(call: Call) -> Answer {
    call.json(&[], |context, Bare { operation_reference }| async move {
        let id = context.key(Instances::NAME, Key::id)?;
        match context.sign(context.engine().cancel(id), operation_reference).await {
            // To Camunda, one that has ended is no longer there.
            Err(error) if error.kind() == ErrorKind::Conflict => Err(Problem::not_found(error)),
            outcome => outcome.map_err(Problem::from).and_then(|()| no_content()),
        }
    })
    .await
}

pub(super) struct Instances;

impl Subject for Instances {
    const NAME: &str = "process instance";
    const ROLES: &[Role] = &[Role::Reader, Role::User];
    const FIELDS: &[Field] = &[
        Field::new("processInstanceKey", Kind::Key).rising(),
        Field::new("processDefinitionKey", Kind::Key),
        Field::new("processDefinitionId", Kind::Text),
        Field::new("processDefinitionName", Kind::Text),
        Field::new("processDefinitionVersion", Kind::Number),
        Field::new("state", Kind::Choice(&["ACTIVE", "SUSPENDED", "COMPLETED", "TERMINATED"])),
        Field::new("hasIncident", Kind::Flag),
        Field::new("startDate", Kind::Date).rising(),
        Field::new("endDate", Kind::Date),
        Field::new("suspendedDate", Kind::Date),
        Field::new("parentProcessInstanceKey", Kind::Key),
        Field::new("parentElementInstanceKey", Kind::Key),
        Field::new("businessId", Kind::Text),
        Field::new("variables", Kind::Variables),
        TENANT_FIELD,
    ];
    const CAN_FALL: bool = true;

    async fn batch(search: &Search<'_>, stretch: Stretch) -> Result<Batch, Problem> {
        let query = candidates(search).await?.limit(stretch.limit);
        let query = if stretch.is_falling { query.before(stretch.bound) } else { query.after(stretch.bound) };
        let query = query.outlines().include_variables(search.filter.mentions("variables"));
        Ok(Batch::of(query.await?, stretch, |instance| instance.summary.id, |instance| [row(instance)]))
    }

    async fn count(search: &Search<'_>, most: usize) -> Result<Option<usize>, Problem> {
        if !search.filter.is_only(&["state"], &["processDefinitionId", "businessId"]) {
            return Ok(None);
        }
        Ok(Some(candidates(search).await?.limit(most).count().await? as usize))
    }
}

async fn candidates(Search { context, filter, .. }: &Search<'_>) -> Result<Query<Listed>, Problem> {
    let is_troubled = filter.demands("hasIncident");
    let mut query = context.engine().instances().with_incident_ever(is_troubled);
    if is_troubled || filter.mentions("state") {
        let may_match =
            |own: &InstanceState| filter.allows("state", state(*own)) && !(is_troubled && own.has_ended());
        query = query.states(InstanceState::ALL.iter().copied().filter(may_match));
    }
    if let Some(ids) = filter.leads("processInstanceKey", Key::id) {
        query = query.among(ids);
    } else if let Some(callers) = filter.leads("parentProcessInstanceKey", Key::id) {
        query = query.called_by(callers);
    }
    if let Some(id) = definitions::named_by(context, filter).await? {
        query = query.definition(id);
    }
    if let Some(key) = filter.text("businessId") {
        query = query.key(key);
    }
    if let Some(user) = context.caller.confined_to() {
        query = query.initiator(user);
    }
    Ok(query)
}

fn state(state: InstanceState) -> &'static str {
    match state {
        InstanceState::Active => "ACTIVE",
        InstanceState::Suspended => "SUSPENDED",
        InstanceState::Completed => "COMPLETED",
        _ => "TERMINATED",
    }
}

fn row(instance: &Outline) -> Row {
    let (summary, key) = (&instance.summary, Key::of_id(instance.summary.id));
    let shown = json!({
        "processInstanceKey": key,
        "processDefinitionKey": definition_key(instance),
        "processDefinitionId": summary.definition,
        "processDefinitionName": instance.definition_name,
        "processDefinitionVersion": summary.version,
        "processDefinitionVersionTag": null,
        "state": state(summary.state),
        "hasIncident": summary.incident_count > 0,
        "startDate": date(summary.started),
        "endDate": summary.ended.map(date),
        "suspendedDate": instance.suspended_since.map(date),
        "parentProcessInstanceKey": summary.parent.map(Key::of_id),
        "parentElementInstanceKey": summary.parent.zip(instance.parent_token).map(|(parent, token)| Key::of_element(parent, token)),
        "rootProcessInstanceKey": instance.root.map(Key::of_id),
        "businessId": business_id(summary.key.as_deref()),
        "tags": [],
        "tenantId": TENANT,
    });
    let variables: Vec<_> =
        instance.variables.iter().map(|variable| [variable.name.as_str(), variable.value.as_str()]).collect();
    Row { group: summary.id, key, shown, hidden: json!({"variables": variables}) }
}
