//! The tables of keys as a JSON Schema.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::keys::{self, Form, Key};

/// A JSON Schema of a pipeline, for editors. It knows keys and types; the reader checks more.
pub fn pipeline_schema() -> String {
    let mut schema = object(&[keys::PIPELINE]);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("Perdure pipeline");
    format!("{schema:#}\n")
}

fn required(tables: &[&[Key]]) -> Vec<&'static str> {
    tables.iter().copied().flatten().filter(|key| key.required).map(|key| key.name).collect()
}

fn object(tables: &[&[Key]]) -> Value {
    let described = |key: &Key| {
        let mut schema = form(&key.form);
        schema["description"] = json!(key.help);
        (key.name, schema)
    };
    let properties: BTreeMap<_, _> = tables.iter().copied().flatten().map(described).collect();
    json!({"type": "object", "properties": properties, "required": required(tables), "additionalProperties": false})
}

fn form(shape: &Form) -> Value {
    match shape {
        Form::Any => json!({}),
        Form::Text => json!({"type": ["string", "number", "boolean"]}),
        Form::Flag => json!({"type": "boolean"}),
        Form::Count => json!({"type": "integer", "minimum": 1}),
        Form::Duration => json!({"type": "string", "examples": ["PT5M", "90s"]}),
        Form::Choice(names) => json!({"enum": names}),
        Form::Map(keys) => object(&[keys]),
        Form::MapOf(value) => json!({"type": "object", "additionalProperties": form(value)}),
        Form::OneOrMore(item) => json!({"anyOf": [{"type": "array", "items": form(item)}, form(item)]}),
        Form::TextOr(other) => json!({"anyOf": [form(&Form::Text), form(other)]}),
        Form::Steps => json!({"type": "array", "minItems": 1, "items": step()}),
    }
}

/// The keys of all kinds, narrowed by the step's kind and by its body.
fn step() -> Value {
    let by_kind = keys::KINDS.map(|kind| {
        let tables = keys::of_kind(kind);
        let names: Vec<_> = tables.iter().copied().flatten().map(|key| key.name).collect();
        let given: &[&str] = if kind == keys::DEFAULT_KIND { &[] } else { &["kind"] };
        let mut then = json!({"propertyNames": {"enum": names}, "required": required(tables)});
        if kind == "trigger" {
            then["anyOf"] = keys::SOURCES.iter().map(|source| json!({"required": [source]})).collect();
        }
        json!({"if": {"properties": {"kind": {"const": kind}}, "required": given}, "then": then})
    });
    let by_body = keys::BODIES.map(|(body, with)| {
        let needed: &[&str] = if required(&[with]).is_empty() { &[] } else { &["with"] };
        json!({
            "if": {"properties": {"bodyKey": {"const": body}}, "required": ["bodyKey"]},
            "then": {"properties": {"with": object(&[with])}, "required": needed},
        })
    });
    let mut schema = object(keys::ANY_STEP);
    schema["required"] = json!(["id"]);
    schema["properties"]["bodyKey"]["examples"] = json!(keys::BODIES.map(|(body, _)| body));
    schema["allOf"] = by_kind.into_iter().chain(by_body).collect();
    schema
}
