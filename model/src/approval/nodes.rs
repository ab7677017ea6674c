//! What each type of node becomes.

use perdure_expr::Expression;

use super::ignored;
use super::json::Json;
use super::part::Part;
use crate::definition::{Assignee, Call, Countersign, CountersignEnd, Human, Job, Kind, Node, Passes};
use crate::people::{self, Of};
use crate::report::quoted;

const TYPES: &str =
    "`start`, `end`, `task`, `decision`, `fork`, `join`, `custom`, `subProcess` or `wfSubProcess`";

pub(super) fn read(part: &mut Part<'_>) -> Node {
    if part.id.is_none() {
        part.error(part.json, "a node needs an `id`, which is text or a number");
    }
    let name = part.take("text").and_then(label);
    let at = part.members.get("type").copied().unwrap_or(part.json);
    let written = part.required_name("type", TYPES).unwrap_or_default();
    let element = written.strip_prefix("snaker:").unwrap_or(&written);
    part.turn_to_properties();
    let mut node = Node { name, ..Node::new(part.id.clone().unwrap_or_default(), element, Kind::Pass) };
    node.kind = match element {
        // A fork never waits, and any node sends a token along each of its edges.
        "start" | "end" | "fork" => Kind::Pass,
        "join" => Kind::Parallel,
        "decision" => {
            part.take("expr");
            node.decision_handler = part.name("handleClass");
            Kind::Exclusive
        }
        "task" => Kind::Human(human(part)),
        "custom" => Kind::Job(job(part)),
        "subProcess" | "wfSubProcess" => Kind::Call(call(part)),
        _ if written.is_empty() => return node,
        _ => {
            part.error(at, format!("expected the node type {TYPES}, found {}", quoted(&written)));
            return node;
        }
    };
    ignored::report(part);
    node
}

/// The designer saves a label as text, or as an object with its position.
pub(super) fn label(text: Json<'_>) -> Option<String> {
    text.text().or_else(|| text.members()?.get("value")?.text()).filter(|label| !label.is_empty())
}

fn human(part: &mut Part<'_>) -> Human {
    Human {
        users: users(part),
        groups: Vec::new(),
        handler: part.name("assignmentHandler").map(|name| people::short_handler_name(&name).into()),
        exclude_initiator: part.choice("excludeInitiator", &["true", "1"], &["false", "0"]),
        countersign: countersign(part),
        form: part.name("form"),
    }
}

fn users(part: &mut Part<'_>) -> Vec<Assignee> {
    let Some((at, texts)) = part.texts("assignee") else { return Vec::new() };
    let entries: Vec<_> = texts.iter().flat_map(|text| people::entries(text)).collect();
    if entries.is_empty() {
        part.warn(at, people::NAMES_NOBODY);
    }
    people::assignees(entries, Of::Users, |entry| {
        let expression = Expression::parse_lenient(entry, part.limits.nesting).unwrap_or_else(|error| {
            part.error(at, format!("the assignee {} does not parse: {error}", quoted(entry)));
            Expression::list(Vec::new())
        });
        if expression.constant().is_some() {
            part.check_length(at, "the id of a user", entry);
        }
        expression
    })
}

fn countersign(part: &mut Part<'_>) -> Option<Countersign> {
    if !part.choice("performType", &["1", "ALL", "COUNTERSIGN"], &["0", "ANY", "NORMAL"]) {
        // The designer saves a type with every task.
        part.take("countersignType");
        return None;
    }
    let sequential = part.choice("countersignType", &["SEQUENTIAL", "1"], &["PARALLEL", "0"]);
    let ends = match part.text("countersignCompletionCondition") {
        None => CountersignEnd::AllDone,
        Some((_, text)) if text.eq_ignore_ascii_case("ONE_VOTE_VETO") => CountersignEnd::Veto,
        Some((at, text)) => {
            if let Some((word, meant)) = mistyped_countersign_name(&text) {
                part.warn(at, format!("{} is read as a variable; did you mean `{meant}`?", quoted(word)));
            }
            CountersignEnd::When(part.condition(at, &text))
        }
    };
    Some(Countersign { sequential, ends })
}

fn mistyped_countersign_name(condition: &str) -> Option<(&str, &'static str)> {
    let names = ["ONE_VOTE_VETO", "nrOfInstances", "nrOfCompletedInstances", "nrOfActivateInstances"];
    let mut words = condition.split(|sign: char| !sign.is_alphanumeric() && sign != '_');
    words.find_map(|word| {
        let meant =
            names.into_iter().find(|&name| word != name && super::ignored::is_mistyped(word, name))?;
        Some((word, meant))
    })
}

fn job(part: &mut Part<'_>) -> Job {
    let job_type = part.name("clazz").unwrap_or_else(|| {
        part.warn(part.json, "no `clazz` is named, so the job's type is the node's id");
        part.id.clone().unwrap_or_default()
    });
    let header = |key: &str| {
        let value = part.take(key)?;
        Some((key.into(), value.text().unwrap_or_else(|| compact(value))))
    };
    let headers = ["methodName", "args"].into_iter().filter_map(header).collect();
    Job {
        job_type: Expression::literal(job_type.into()),
        attempts: None,
        backoff_ms: 0,
        idempotent: true,
        headers,
        result: part.name("val"),
    }
}

/// A list or object as JSON that does not depend on the file's indentation or line ends.
fn compact(value: Json<'_>) -> String {
    perdure_expr::Value::from_json(value.written, usize::MAX).unwrap_or_default().to_json()
}

fn call(part: &mut Part<'_>) -> Call {
    let target = part.required_name("form", "the id of the definition to call").unwrap_or_default();
    if let Some(version) = part.take("version") {
        part.warn(version, "`version` is ignored: a call is always of the latest version");
    }
    Call {
        target: Expression::literal(target.into()),
        passes: Passes::All,
        arguments: Vec::new(),
        returns_all: true,
    }
}
