//! Process definitions: one for each version.

use perdure::Version;
use serde_json::json;

use super::call::Context;
use super::keys::Key;
use super::search::{Batch, Field, Filter, Kind, Row, Search, Stretch, Subject, TENANT_FIELD};
use super::wire::TENANT;
use crate::{Problem, Role};

pub(super) struct Definitions;

impl Subject for Definitions {
    const NAME: &str = "process definition";
    const ROLES: &[Role] = &[Role::Reader];
    const FIELDS: &[Field] = &[
        Field::new("processDefinitionKey", Kind::Key),
        Field::new("processDefinitionId", Kind::Text),
        Field::new("name", Kind::Text),
        Field::new("resourceName", Kind::Text),
        Field::new("version", Kind::Number),
        Field::new("isLatestVersion", Kind::Flag),
        Field::new("state", Kind::Choice(&["ACTIVE", "DELETED"])),
        TENANT_FIELD,
    ];

    async fn batch(Search { context, filter, .. }: &Search<'_>, _: Stretch) -> Result<Batch, Problem> {
        let mut query = context.engine().versions().latest(filter.demands("isLatestVersion"));
        if let Some(id) = filter.text("processDefinitionId") {
            query = query.definition(id);
        }
        if let Some(key) = filter.key("processDefinitionKey") {
            let (number, version) = key.definition().unwrap_or_default();
            query = query.definition_number(number).version(version);
        }
        Ok(Batch { rows: query.await?.iter().map(row).collect(), next: None })
    }
}

fn row(version: &Version) -> Row {
    let key = Key::of_definition(version.definition_number, version.version);
    let shown = json!({
        "processDefinitionKey": key,
        "processDefinitionId": version.definition,
        "name": version.name,
        "resourceName": resource_name(version),
        "version": version.version,
        "versionTag": null,
        "hasStartForm": false,
        "state": if version.deployed { "ACTIVE" } else { "DELETED" },
        "tenantId": TENANT,
    });
    Row {
        group: version.definition_number.into(),
        key,
        shown,
        hidden: json!({"isLatestVersion": version.latest}),
    }
}

pub(super) fn resource_name(version: &Version) -> &str {
    version.file_name.as_deref().unwrap_or(&version.definition)
}

pub(super) async fn by_key(context: &Context, key: Key) -> Result<Option<Version>, Problem> {
    let Some((number, version)) = key.definition() else { return Ok(None) };
    Ok(context.engine().versions().definition_number(number).version(version).await?.pop())
}

/// The one definition that a filter allows, if it names one. A key that leads nowhere gives the id of none.
pub(super) async fn named_by(context: &Context, filter: &Filter) -> Result<Option<String>, Problem> {
    Ok(match (filter.text("processDefinitionId"), filter.key("processDefinitionKey")) {
        (Some(id), _) => Some(id.into()),
        (None, Some(key)) => {
            Some(by_key(context, key).await?.map(|version| version.definition).unwrap_or_default())
        }
        (None, None) => None,
    })
}
