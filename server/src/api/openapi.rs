//! The OpenAPI document, from the operations' types and their documentation.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::operation::{BYTES, JSON};
use super::{Answer, BASE, Operation, signature};
use crate::{Problem, Role, problem};

#[derive(Default)]
pub(super) struct Document {
    paths: BTreeMap<String, Map<String, Value>>,
    schemas: Vec<(String, RefOr<Schema>)>,
}

impl Document {
    pub fn add<O: Operation>(&mut self) {
        let (route, mut input) = (O::ROUTE, json!(O::schema()));
        O::schemas(&mut self.schemas);
        let words = input.as_object_mut().and_then(|input| input.remove("description")).unwrap_or_default();
        let words = words.as_str().unwrap_or_default().replace('\n', " ");
        let roles: Vec<_> = route.roles.iter().chain([&Role::Operator]).map(Role::to_string).collect();

        let in_path =
            |(name, schema)| json!({"name": name, "in": "path", "required": true, "schema": schema});
        let mut parameters: Vec<_> = O::parameter_schemas().into_iter().map(in_path).collect();
        if !route.takes_json() {
            parameters.extend(in_query(&input));
        }
        if route.method != "GET" {
            let headers = [signature::REQUEST_ID, signature::REASON, signature::ACTOR];
            parameters.extend(headers.map(|name| json!({"$ref": format!("#/components/parameters/{name}")})));
        }
        let answer =
            O::Answer::describe(&mut self.schemas).map_or(json!({}), |schema| json!({"schema": schema}));
        let content: Map<_, _> =
            O::Answer::MEDIA_TYPES.iter().map(|name| (name.to_string(), answer.clone())).collect();
        let problem = json!({"$ref": "#/components/responses/Problem"});
        let mut operation = json!({
            "operationId": O::name(),
            "tags": [route.path.split('/').nth(1)],
            "summary": words.split_inclusive(". ").next().map(str::trim_end),
            "description": format!("{words}\n\nRoles: {}.", roles.join(", ")),
            "x-roles": roles,
            "parameters": parameters,
            "responses": {"200": {"description": "Done", "content": content}, "4XX": problem, "5XX": problem},
        });
        if route.takes_file {
            let file = json!({"schema": {"type": "string", "format": "binary"}});
            operation["requestBody"] = json!({"required": true, "content": {BYTES: file}});
        } else if route.takes_json() && input.get("properties").is_some() {
            operation["requestBody"] =
                json!({"required": input.get("required").is_some(), "content": {JSON: {"schema": input}}});
        }
        self.paths
            .entry(format!("{BASE}{}", route.path))
            .or_default()
            .insert(route.method.to_lowercase(), operation);
    }

    pub fn into_json(mut self) -> String {
        Problem::schemas(&mut self.schemas);
        self.schemas.push((Problem::name().into(), Problem::schema()));
        let header = |name, words| {
            (name, json!({"name": name, "in": "header", "description": words, "schema": {"type": "string"}}))
        };
        let headers = BTreeMap::from([
            header(
                signature::REQUEST_ID,
                "Repeated with this id within 24 hours, a request gives its first answer and has no effect.",
            ),
            header(signature::REASON, "Why, for the journal. It is UTF-8, which may be percent-encoded."),
            header(
                signature::ACTOR,
                "Who acts, if the server has no tokens. The journal records it as claimed.",
            ),
        ]);
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "Perdure", "version": env!("CARGO_PKG_VERSION"), "description": "A change is answered once it is on disk. No GET changes anything."},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "Needed if the server has tokens."}},
                "parameters": headers,
                "responses": {"Problem": {
                    "description": "Refused, or failed",
                    "content": {problem::MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
                }},
                "schemas": self.schemas.into_iter().collect::<BTreeMap<_, _>>(),
            },
        });
        format!("{document:#}\n")
    }
}

/// An object's fields, as parameters.
fn in_query(input: &Value) -> impl Iterator<Item = Value> {
    input["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        let is_required = input["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        // A query has no null: a parameter is there or not.
        let forms = schema["oneOf"].as_array().into_iter().flatten();
        let mut schema = forms.into_iter().find(|form| form["type"] != "null").unwrap_or(schema).clone();
        if let Some(first) = schema["type"].get(0).cloned() {
            schema["type"] = first;
        }
        let words = schema.as_object_mut().and_then(|schema| schema.remove("description"));
        let words =
            words.or_else(|| input["properties"][name].get("description").cloned()).unwrap_or(json!(""));
        json!({"name": name, "in": "query", "required": is_required, "description": words, "schema": schema})
    })
}
