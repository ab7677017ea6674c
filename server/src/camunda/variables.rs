//! Variables: of instances, and local to their live elements.

use perdure::{Json, Outline, Variable};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Answer, Call};
use super::keys::Key;
use super::search::{Batch, Field, Kind, Row, Search, Stretch, Subject, TENANT_FIELD};
use super::wire::{TENANT, no_content};
use crate::{Problem, Role};

/// How much of a value a search shows, unless it is told `truncateValues=false`.
const PREVIEW_BYTES: usize = 8191;
/// One instance may have megabytes of variables.
const INSTANCES_AT_ONCE: usize = 32;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Set {
    variables: Json,
    local: Option<bool>,
    operation_reference: Option<i64>,
}

pub(super) async fn set(call: Call) -> Answer {
    call.json(&[], |context, Set { variables, local, operation_reference }| async move {
        let (instance, token) = context.key("element instance", Key::element)?;
        if !variables.as_str().starts_with('{') {
            return Err(Problem::invalid("expected `variables` as a JSON object"));
        }
        let request =
            context.engine().set_variables(instance, &variables).at_token(token).local(local == Some(true));
        context.sign(request, operation_reference).await?;
        no_content()
    })
    .await
}

pub(super) struct Variables;

impl Subject for Variables {
    const NAME: &str = "variable";
    const ROLES: &[Role] = &[Role::Reader];
    const FIELDS: &[Field] = &[
        Field::new("variableKey", Kind::Key),
        Field::new("processInstanceKey", Kind::Key).rising(),
        Field::new("scopeKey", Kind::Key),
        Field::new("name", Kind::Text),
        Field::new("value", Kind::Text),
        Field::new("isTruncated", Kind::Flag),
        TENANT_FIELD,
    ];
    const CAN_TRUNCATE: bool = true;

    async fn batch(
        Search { context, filter, truncates }: &Search<'_>,
        stretch: Stretch,
    ) -> Result<Batch, Problem> {
        let stretch = Stretch { limit: stretch.limit.min(INSTANCES_AT_ONCE), ..stretch };
        let mut query = context.engine().instances();
        let instances = (filter.leads("variableKey", Key::instance_of_variable))
            .or_else(|| filter.leads("scopeKey", |key| Some(key.element()?.0)))
            .or_else(|| filter.leads("processInstanceKey", Key::id));
        if let Some(ids) = instances {
            query = query.among(ids);
        }
        let needs_whole = filter.mentions("value");
        let rows = |instance: &Outline| {
            instance
                .variables
                .iter()
                .map(|variable| row(instance, variable, *truncates, needs_whole))
                .collect::<Vec<_>>()
        };
        Ok(Batch::of(
            query.after(stretch.bound).limit(stretch.limit).outlines().include_variables(true).await?,
            stretch,
            |instance| instance.summary.id,
            rows,
        ))
    }

    fn alone(mut shown: Value) -> Value {
        shown.as_object_mut().map(|fields| fields.remove("isTruncated"));
        shown
    }
}

fn row(instance: &Outline, variable: &Variable, truncates: bool, needs_whole: bool) -> Row {
    let (id, whole) = (instance.summary.id, variable.value.as_str());
    let value = if truncates { &whole[..whole.floor_char_boundary(PREVIEW_BYTES)] } else { whole };
    let key = Key::of_variable(id, variable.token, variable.number);
    let shown = json!({
        "variableKey": key,
        "processInstanceKey": Key::of_id(id),
        "rootProcessInstanceKey": instance.root.map(Key::of_id),
        "scopeKey": Key::of_element(id, variable.token),
        "name": variable.name,
        "value": value,
        "isTruncated": value.len() < whole.len(),
        "tenantId": TENANT,
    });
    Row { group: id, key, shown, hidden: if needs_whole { json!({"value": whole}) } else { Value::Null } }
}
