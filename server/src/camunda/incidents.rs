//! Incidents, open and resolved.

use perdure::{IncidentEntry, IncidentKind, InstanceState, Outline};
use serde_json::json;

use super::call::{Answer, Call};
use super::definitions;
use super::keys::Key;
use super::search::{Batch, Field, Kind, Row, Search, Stretch, Subject, TENANT_FIELD};
use super::wire::{Bare, TENANT, date, definition_key, no_content};
use crate::{Problem, Role};

/// All that the clients know. A search for one that [`error_type`] never gives rightly finds none.
const ERROR_TYPES: &[&str] = &[
    "AD_HOC_SUB_PROCESS_NO_RETRIES",
    "CALLED_DECISION_ERROR",
    "CALLED_ELEMENT_ERROR",
    "CONDITION_ERROR",
    "DECISION_EVALUATION_ERROR",
    "EXECUTION_LISTENER_NO_RETRIES",
    "EXTRACT_VALUE_ERROR",
    "FORM_NOT_FOUND",
    "IO_MAPPING_ERROR",
    "JOB_NO_RETRIES",
    "MESSAGE_SIZE_EXCEEDED",
    "RESOURCE_NOT_FOUND",
    "SECRET_RESOLUTION_ERROR",
    "TASK_LISTENER_NO_RETRIES",
    "UNHANDLED_ERROR_EVENT",
    "UNKNOWN",
    "UNSPECIFIED",
];

pub(super) async fn resolve(call: Call) -> Answer {
    call.json(&[], |context, Bare { operation_reference }| async move {
        let (instance, number) = context.key(Incidents::NAME, Key::incident)?;
        context.sign(context.engine().resolve_incident(instance, number), operation_reference).await?;
        no_content()
    })
    .await
}

pub(super) struct Incidents;

impl Subject for Incidents {
    const NAME: &str = "incident";
    const ROLES: &[Role] = &[Role::Reader];
    const FIELDS: &[Field] = &[
        Field::new("incidentKey", Kind::Key),
        Field::new("processInstanceKey", Kind::Key).rising(),
        Field::new("processDefinitionKey", Kind::Key),
        Field::new("processDefinitionId", Kind::Text),
        Field::new("elementInstanceKey", Kind::Key),
        Field::new("elementId", Kind::Text),
        Field::new("jobKey", Kind::JobKey),
        Field::new("errorType", Kind::Choice(ERROR_TYPES)),
        Field::new("errorMessage", Kind::Text),
        Field::new("creationTime", Kind::Date),
        // No incident is ever in the last three, and a search for them rightly finds none.
        Field::new("state", Kind::Choice(&["ACTIVE", "RESOLVED", "PENDING", "MIGRATED", "UNKNOWN"])),
        TENANT_FIELD,
    ];

    async fn batch(Search { context, filter, .. }: &Search<'_>, stretch: Stretch) -> Result<Batch, Problem> {
        let mut query = context.engine().instances().with_incident_ever(true);
        let instances = (filter.leads("incidentKey", |key| Some(key.incident()?.0)))
            .or_else(|| filter.leads("elementInstanceKey", |key| Some(key.element()?.0)))
            .or_else(|| filter.leads("processInstanceKey", Key::id));
        if let Some(ids) = instances {
            query = query.among(ids);
        }
        if let Some(id) = definitions::named_by(context, filter).await? {
            query = query.definition(id);
        }
        if !filter.allows("state", "RESOLVED") {
            query = query.states([InstanceState::Active, InstanceState::Suspended]);
        }
        let rows = |instance: &Outline| {
            instance.incidents.iter().map(|incident| row(instance, incident)).collect::<Vec<_>>()
        };
        Ok(Batch::of(
            query.after(stretch.bound).limit(stretch.limit).outlines().include_incidents(true).await?,
            stretch,
            |instance| instance.summary.id,
            rows,
        ))
    }
}

fn row(instance: &Outline, incident: &IncidentEntry) -> Row {
    let id = instance.summary.id;
    let key = Key::of_incident(id, incident.number);
    let shown = json!({
        "incidentKey": key,
        "processInstanceKey": Key::of_id(id),
        "rootProcessInstanceKey": instance.root.map(Key::of_id),
        "processDefinitionKey": definition_key(instance),
        "processDefinitionId": instance.summary.definition,
        "elementInstanceKey": Key::of_element(id, incident.token),
        "elementId": incident.node,
        "jobKey": incident.job.map(Key::of_id),
        "errorType": error_type(incident.kind),
        "errorMessage": incident.message,
        "creationTime": date(incident.raised),
        "state": if incident.open { "ACTIVE" } else { "RESOLVED" },
        "tenantId": TENANT,
    });
    Row::new(id, key, shown)
}

/// An interrupted job is not `JOB_NO_RETRIES`, or a script that retries all of those would run it twice.
fn error_type(kind: IncidentKind) -> &'static str {
    match kind {
        IncidentKind::Job => "JOB_NO_RETRIES",
        IncidentKind::Expression => "EXTRACT_VALUE_ERROR",
        IncidentKind::NoRoute => "CONDITION_ERROR",
        IncidentKind::UncaughtError => "UNHANDLED_ERROR_EVENT",
        IncidentKind::Call => "CALLED_ELEMENT_ERROR",
        _ => "UNKNOWN",
    }
}
