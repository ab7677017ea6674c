//! Every route of `/api/v1` and every field of its JSON, which `--json` shares, against a file in `tests/snapshots/`.

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::serve::Serving;

#[test]
fn snapshot_of_routes() {
    let s = Sandbox::new();
    let document = Serving::start(&s, &[]).get("/api/v1/openapi.json");
    let mut lines = Vec::new();
    for (path, methods) in members(&document["paths"]) {
        for (method, route) in members(methods) {
            lines.push(format!("{} {path}", method.to_uppercase()));
            describe_route(route, &mut lines);
        }
    }
    for (name, schema) in members(&document["components"]["schemas"]) {
        lines.push(format!("{name}: {}", shape(schema, 1)));
    }
    expect_test::expect_file!["../../snapshots/routes.txt"].assert_eq(&(lines.join("\n") + "\n"));
}

fn describe_route(route: &Value, lines: &mut Vec<String>) {
    lines.push(format!("  roles: {}", joined(&route["x-roles"], word)));
    let (headers, parameters): (Vec<_>, Vec<_>) =
        items(&route["parameters"]).partition(|one| one["$ref"].is_string());
    for parameter in parameters {
        let name =
            format!("{}{}", word(&parameter["name"]), if parameter["required"] == true { "" } else { "?" });
        lines.push(format!("  {} {name}: {}", word(&parameter["in"]), shape(&parameter["schema"], 2)));
    }
    if !headers.is_empty() {
        lines.push(format!(
            "  headers: {}",
            joined(&headers.into_iter().cloned().collect(), |header| shape(header, 2))
        ));
    }
    for (side, body) in [("request", &route["requestBody"]), ("answer", &route["responses"]["200"])] {
        for (media_type, content) in members(&body["content"]) {
            lines.push(format!("  {side} {media_type}: {}", shape(&content["schema"], 2)));
        }
    }
}

/// An object has a line for each field, with a `?` if it may be absent.
fn shape(schema: &Value, depth: usize) -> String {
    if let Some(target) = schema["$ref"].as_str() {
        return target.rsplit('/').next().unwrap().into();
    }
    if let Some(forms) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema.get(key)) {
        return joined(forms, |form| shape(form, depth));
    }
    if let Some(names) = schema.get("enum") {
        return joined(names, Value::to_string);
    }
    let of_type = |name: &Value| match name.as_str() {
        Some("array") => format!("[{}]", shape(&schema["items"], depth)),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("map of {}", shape(&schema["additionalProperties"], depth))
        }
        name => name.unwrap_or("any").into(),
    };
    let mut text =
        if schema["type"].is_array() { joined(&schema["type"], of_type) } else { of_type(&schema["type"]) };
    for (name, field) in members(&schema["properties"]) {
        let mark = if items(&schema["required"]).any(|required| required == name) { "" } else { "?" };
        text += &format!("\n{}{name}{mark}: {}", "  ".repeat(depth), shape(field, depth + 1));
    }
    text
}

fn members(object: &Value) -> std::collections::BTreeMap<&String, &Value> {
    object.as_object().into_iter().flatten().collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn joined(list: &Value, describe: impl Fn(&Value) -> String) -> String {
    items(list).map(describe).collect::<Vec<_>>().join(" | ")
}

fn word(text: &Value) -> String {
    text.as_str().unwrap().into()
}
