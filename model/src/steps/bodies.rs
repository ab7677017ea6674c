//! A step's body, and the templates of its `with`.

use perdure_expr::{Expression, Value};

use super::fields::Field;
use super::{keys, slips};
use crate::report::quoted;
use crate::template::{Carrier, Part, Piece, has_placeholder, pieces, shell};
use crate::yaml::{self, Shape};
use crate::{Body, Template};

pub(super) fn read(step: Field) -> Option<Body> {
    let body_key = step.get("bodyKey")?.name()?;
    step.get("with").into_iter().for_each(slips::warn_of_cut_text);
    let job = |with: Option<Part>| Some(Body::Job { job_type: body_key.into(), with: with.map(Template) });
    let Some((_, keys)) = keys::BODIES.iter().find(|(name, _)| *name == body_key) else {
        slips::warn_of_mistyped_body(step.get("bodyKey")?, body_key, step.get("with"));
        return job(step.get("with").and_then(object));
    };
    let with = match (step.get("with"), keys.iter().find(|key| key.required)) {
        (Some(with), _) => with.with_keys(&format!("the `with` of `{body_key}`"), &[keys])?,
        (None, Some(key)) => {
            step.reader.error(step.node.offset, format!("`{body_key}` needs `with: {{{}: …}}`", key.name));
            return None;
        }
        (None, None) => return Some(Body::Gate { assignee: None, candidate_groups: None }),
    };
    match body_key {
        "set" => Some(Body::Set(Template(any(with.entry("value")?)?))),
        "condition" => condition(with.get("expression")?).map(Body::Condition),
        "delay" => {
            let duration = with.get("duration")?;
            let template = Template(spelled(duration)?);
            if template.constant().is_some() {
                duration.duration_ms()?;
            }
            Some(Body::Delay(template))
        }
        "wait" => {
            let key = with.get("key").and_then(spelled).map(Template);
            Some(Body::Wait { message: name(with.get("message")?)?, key })
        }
        "human.gate" => {
            ["assignee", "candidateGroups"]
                .into_iter()
                .filter_map(|key| with.entry(key))
                .for_each(warn_of_nobody);
            let ids = |key| with.get(key).and_then(ids).map(Template);
            Some(Body::Gate { assignee: ids("assignee"), candidate_groups: ids("candidateGroups") })
        }
        "pipeline" => {
            let inputs = with.get("inputs").and_then(object).map(Template);
            Some(Body::Call { id: name(with.get("id")?)?, inputs })
        }
        "shell" => job(shell(with)),
        _ => job(http(with)),
    }
}

fn pieces_of(field: Field) -> Option<Vec<Piece>> {
    field.checked(pieces(field.text()?))
}

/// Always text.
fn text(field: Field, carrier: Carrier) -> Option<Part> {
    field.checked(Part::text(pieces_of(field)?, carrier))
}

/// Text as it is spelled, or the value of a lone placeholder.
fn spelled(field: Field) -> Option<Part> {
    field.checked(Part::typed(pieces_of(field)?, Carrier::Plain))
}

fn name(field: Field) -> Option<Template> {
    let template = Template(text(field, Carrier::Plain)?);
    if template.constant().is_some() {
        field.name()?;
    }
    Some(template)
}

fn warn_of_nobody(field: Field) {
    if field.node.is_null() {
        field.warn("it has no value and counts as left out; a gate that names nobody is open to anyone");
    } else if field.items().all(|id| id.node.text().is_ok_and(|id| id.trim().is_empty())) {
        field.warn("it names nobody; if no other key of the gate does, the run fails here");
    }
}

fn ids(field: Field) -> Option<Part> {
    match field.node.shape {
        Shape::List(_) => Some(Part::List(field.items().filter_map(|id| text(id, Carrier::Plain)).collect())),
        _ => spelled(field),
    }
}

fn any(field: Field) -> Option<Part> {
    match field.node.shape {
        Shape::List(_) => Some(Part::List(field.items().filter_map(any).collect())),
        Shape::Map(_) => object(field),
        _ => match field.value()? {
            Value::Text(_) => spelled(field),
            value => Some(Part::Constant(value)),
        },
    }
}

fn object(field: Field) -> Option<Part> {
    field.read(yaml::Node::map)?;
    Some(members(Some(field), any))
}

fn members<'a>(map: Option<Field<'a>>, read: impl Fn(Field<'a>) -> Option<Part>) -> Part {
    let member = |member: Field<'a>| {
        if has_placeholder(member.key) {
            member.error("a key cannot hold a placeholder; only values are templates");
            return None;
        }
        Some((member.key.into(), read(member)?))
    };
    Part::Object(map.into_iter().flat_map(Field::members).filter_map(member).collect())
}

fn condition(field: Field) -> Option<Expression> {
    let text = field.text()?.trim();
    if has_placeholder(text) {
        field.error("FEEL reads the state itself, so write `name` in place of `{{ name }}`");
        return None;
    }
    // Unmarked, text with these in it would be read as the other language.
    let mark = if !text.starts_with('=') && (text.contains("${") || text.contains("#{")) { "=" } else { "" };
    let parsed = Expression::parse_condition(&[mark, text].concat(), field.reader.limits.nesting);
    field.checked(parsed.map_err(|error| format!("{} does not parse: {error}", quoted(text))))
}

fn shell(with: Field) -> Option<Part> {
    let env = members(with.get("env"), |variable| {
        if variable.key.is_empty() || variable.key.contains(['=', '\0']) {
            variable.error("the name of an environment variable cannot be empty or hold `=`");
        } else if variable.key.starts_with(shell::ARGUMENT_PREFIX) {
            variable.error("such names carry the script's placeholders; choose another");
        }
        text(variable, Carrier::Process)
    });
    let cwd =
        with.get("cwd").and_then(|cwd| text(cwd, Carrier::Process)).unwrap_or(Part::Constant(Value::Null));
    let run = with.get("run")?;
    let (script, args) = run.checked(shell::rewrite(pieces_of(run)?))?;
    Some(Part::object([("run", Part::Constant(script.into())), ("args", args), ("env", env), ("cwd", cwd)]))
}

fn http(with: Field) -> Option<Part> {
    let headers = members(with.get("headers"), |header| {
        header.checked(Carrier::Token.check(header.key).map_err(|cause| format!("a header's name {cause}")));
        text(header, Carrier::Header)
    });
    let content_type = with.get("headers").and_then(|headers| {
        let header =
            headers.node.map().ok()?.iter().find(|header| header.key.eq_ignore_ascii_case("content-type"))?;
        Some(header.value.text().ok()?.to_ascii_lowercase())
    });
    let body = with.get("body").and_then(|field| body(field, &content_type.unwrap_or_default()));
    let method = match with.get("method").and_then(|method| text(method, Carrier::Token)) {
        Some(Part::Constant(Value::Text(method))) => Part::Constant(method.to_ascii_uppercase().into()),
        Some(method) => method,
        None => Part::Constant(if body.is_some() { "POST" } else { "GET" }.into()),
    };
    let (url, body) = (text(with.get("url")?, Carrier::Url)?, body.unwrap_or(Part::Constant(Value::Null)));
    Some(Part::object([("url", url), ("method", method), ("headers", headers), ("body", body)]))
}

fn body(field: Field, content_type: &str) -> Option<Part> {
    match any(field)? {
        Part::Text(pieces, _) if content_type.contains("x-www-form-urlencoded") => {
            Some(Part::Text(pieces, Carrier::Form))
        }
        Part::Text(pieces, _)
            if content_type.contains("json") || looks_like_json(&pieces, field.reader.limits.nesting) =>
        {
            field.error(
                "a placeholder in JSON text could change its syntax; write the body as a structure, as in \
                 `body: {name: \"{{ name }}\"}`",
            );
            None
        }
        body => Some(body),
    }
}

fn looks_like_json(pieces: &[Piece], max_depth: usize) -> bool {
    let sample: String = pieces
        .iter()
        .map(|piece| if let Piece::Literal(text) = piece { text.as_str() } else { "1" })
        .collect();
    let sample = sample.trim();
    let opens_object =
        sample.trim_start_matches(|sign: char| sign == '[' || sign.is_whitespace()).strip_prefix('{');
    opens_object.is_some_and(|rest| rest.trim_start().starts_with('"') || rest.ends_with(['}', ']']))
        || (sample.starts_with(['[', '"']) && Value::from_json(sample, max_depth).is_ok())
}
