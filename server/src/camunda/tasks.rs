//! User tasks, open and completed.

use perdure::{Json, TaskEntry};
use serde::Deserialize;
use serde_json::json;

use super::call::{Answer, Call};
use super::keys::Key;
use super::search::{Batch, Field, Kind, Row, Search, Stretch, Subject, TENANT_FIELD};
use super::wire::{TENANT, business_id, date, definition_key, no_content};
use crate::{Problem, Role};

/// Camunda's for a task whose model names none.
const PRIORITY: u8 = 50;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Assignment {
    assignee: String,
    allow_override: Option<bool>,
    /// A label for listeners, which the journal keeps as the comment.
    action: Option<String>,
}

pub(super) async fn assign(call: Call) -> Answer {
    call.json(&[Role::User], |context, Assignment { assignee, allow_override, action }| async move {
        if assignee.trim().is_empty() {
            return Err(Problem::invalid("`assignee` must not be blank"));
        }
        let request = context.engine().assign(context.key(Tasks::NAME, Key::id)?, assignee);
        let mut request =
            request.may_replace(allow_override != Some(false)).as_operator(context.is_operator());
        if let Some(action) = action {
            request = request.comment(action);
        }
        context.sign(request, None).await?;
        no_content()
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Completion {
    variables: Option<Json>,
    action: Option<String>,
}

pub(super) async fn complete(call: Call) -> Answer {
    call.json(&[Role::User], |context, Completion { variables, action }| async move {
        let request = context.engine().approve(context.key(Tasks::NAME, Key::id)?);
        let mut request = request.variables(&variables).as_operator(context.is_operator());
        if let Some(action) = action {
            request = request.comment(action);
        }
        context.sign(request, None).await?;
        no_content()
    })
    .await
}

pub(super) struct Tasks;

impl Subject for Tasks {
    const NAME: &str = "user task";
    const ROLES: &[Role] = &[Role::Reader, Role::User];
    const FIELDS: &[Field] = &[
        Field::new("userTaskKey", Kind::Key).rising(),
        Field::new("processInstanceKey", Kind::Key),
        Field::new("processDefinitionKey", Kind::Key),
        Field::new("processDefinitionId", Kind::Text),
        Field::new("elementInstanceKey", Kind::Key),
        Field::new("elementId", Kind::Text),
        Field::new("name", Kind::Text),
        // A task is in the others only while a listener runs, and so never. Cancelled tasks are not kept.
        Field::new(
            "state",
            Kind::Choice(&[
                "CREATED",
                "COMPLETED",
                "CREATING",
                "ASSIGNING",
                "UPDATING",
                "COMPLETING",
                "CANCELING",
            ]),
        ),
        Field::new("assignee", Kind::Text),
        Field::new("candidateUser", Kind::Texts),
        Field::new("creationDate", Kind::Date).rising(),
        Field::new("completionDate", Kind::Date),
        Field::new("businessId", Kind::Text),
        TENANT_FIELD,
    ];

    async fn batch(Search { context, filter, .. }: &Search<'_>, stretch: Stretch) -> Result<Batch, Problem> {
        let (open, done) = (filter.allows("state", "CREATED"), filter.allows("state", "COMPLETED"));
        let mut query = context.engine().task_entries().include_open(open).include_done(done);
        if let Some(user) = context.caller.confined_to().or(filter.text("assignee")) {
            query = query.for_user(user);
        }
        let instances = (filter.leads("elementInstanceKey", |key| Some(key.element()?.0)))
            .or_else(|| filter.leads("processInstanceKey", Key::id));
        if let Some(ids) = instances {
            query = query.of_instances(ids);
        }
        if let Some(key) = filter.key("userTaskKey") {
            let found = query.after(key.id().unwrap_or(u64::MAX).saturating_sub(1)).limit(1).await?;
            return Ok(Batch { rows: found.iter().map(row).collect(), next: None });
        }
        Ok(Batch::of(
            query.after(stretch.bound).limit(stretch.limit).await?,
            stretch,
            |task| task.id,
            |task| [row(task)],
        ))
    }
}

fn row(task: &TaskEntry) -> Row {
    let (instance, key) = (&task.instance, Key::of_id(task.id));
    let (assignee, candidates) = match (&task.actors[..], &task.claimed_from) {
        ([only], before) => (Some(only), before.as_deref().unwrap_or_default()),
        (actors, _) => (None, actors),
    };
    let shown = json!({
        "userTaskKey": key,
        "processInstanceKey": Key::of_id(instance.summary.id),
        "rootProcessInstanceKey": instance.root.map(Key::of_id),
        "processDefinitionKey": definition_key(instance),
        "processDefinitionId": instance.summary.definition,
        "processDefinitionVersion": instance.summary.version,
        "processName": instance.definition_name,
        "businessId": business_id(instance.summary.key.as_deref()),
        "elementInstanceKey": Key::of_element(instance.summary.id, task.token),
        "elementId": task.node,
        "name": task.name,
        "state": if task.done.is_some() { "COMPLETED" } else { "CREATED" },
        "assignee": assignee,
        "candidateUsers": candidates,
        "candidateGroups": [],
        "creationDate": date(task.created),
        "completionDate": task.done.map(date),
        "followUpDate": null,
        "dueDate": null,
        "priority": PRIORITY,
        "formKey": null,
        "externalFormReference": task.form,
        "customHeaders": {},
        "tags": [],
        "tenantId": TENANT,
    });
    // A lone candidate is shown as the assignee, and must be found as a candidate all the same.
    let findable =
        task.actors.iter().filter(|_| task.done.is_none()).chain(task.claimed_from.iter().flatten());
    Row { group: task.id, key, shown, hidden: json!({"candidateUser": findable.collect::<Vec<_>>()}) }
}
