//! Deploying the files of a form.

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use serde_json::json;

use super::call::{Answer, Call};
use super::definitions::resource_name;
use super::keys::Key;
use super::problems::unsupported;
use super::wire::{TENANT, answer, check_tenant};
use crate::Problem;

/// The kinds of resource that only Camunda has, by how their files' names end.
const FOREIGN: [(&str, &str); 3] =
    [(".dmn", "a decision"), (".form", "a form"), (".rpa", "a robot's script")];

pub(super) async fn deploy(call: Call) -> Answer {
    call.admit(&[])?;
    let (context, parts, bytes) = call.bytes().await?;
    let mut request = Request::from_parts(parts, Body::from(bytes));
    // The server's own limit has been held to.
    DefaultBodyLimit::disable().apply(&mut request);
    let files = read_form(request).await?;
    let (engine, mut deployments) = (context.engine(), Vec::new());
    for deployed in context.sign(engine.deploy_together(files), None).await?.definitions {
        deployments.extend(engine.versions().definition(&deployed.id).version(deployed.version).await?.iter().map(|version| json!({
            "processDefinition": {
                "processDefinitionId": version.definition,
                "processDefinitionVersion": version.version,
                "processDefinitionKey": Key::of_definition(version.definition_number, version.version),
                "resourceName": resource_name(version),
                "tenantId": TENANT,
            },
            "decisionDefinition": null,
            "decisionRequirements": null,
            "form": null,
            "resource": null,
        })));
    }
    answer(
        &json!({"deploymentKey": Key::of_id(engine.position().await?), "tenantId": TENANT, "deployments": deployments}),
    )
}

async fn read_form(request: Request) -> Result<Vec<(String, Bytes)>, Problem> {
    let malformed = |cause: String| {
        Problem::invalid(format_args!("expected multipart/form-data with the files as `resources`: {cause}"))
    };
    let mut form =
        Multipart::from_request(request, &()).await.map_err(|cause| malformed(cause.body_text()))?;
    let mut files = Vec::new();
    while let Some(field) = form.next_field().await.map_err(|cause| malformed(cause.body_text()))? {
        let (name, file_name) =
            (field.name().unwrap_or_default().to_owned(), field.file_name().unwrap_or("resource").to_owned());
        let content = field.bytes().await.map_err(|cause| malformed(cause.body_text()))?;
        match name.as_str() {
            "resources" => files.push((checked(file_name)?, content)),
            "tenantId" => check_tenant(Some(&String::from_utf8_lossy(&content)))?,
            _ => return Err(malformed(format!("it has the field `{name}`"))),
        }
    }
    if files.is_empty() { Err(malformed("it has none".into())) } else { Ok(files) }
}

fn checked(file_name: String) -> Result<String, Problem> {
    match FOREIGN.iter().find(|(ending, _)| file_name.to_lowercase().ends_with(ending)) {
        Some((_, what)) => Err(unsupported(format_args!(
            "`{file_name}` is {what}, which Perdure does not deploy; nothing was deployed"
        ))),
        None => Ok(file_name),
    }
}
