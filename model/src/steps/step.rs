//! One step, but for its edges.

use perdure_expr::Expression;

use super::fields::{Field, Reader};
use super::{bodies, keys, triggers};
use crate::template::Path;
use crate::yaml::Shape;
use crate::{Body, Definition, Kind, Message, Node, Reducer, Retry, Step, StepKind};

const DEFAULT_CONCURRENCY: u32 = 8;
const DEFAULT_INITIAL_DELAY_MS: u64 = 1000;

/// Adds the step's node, and gives its map, with findings addressed to it.
pub(super) fn add<'a>(item: Field<'a>, definition: &mut Definition) -> Option<Field<'a>> {
    if item.node.map().is_err() {
        item.error(item.node.expected("a step such as `{id: build, bodyKey: shell, …}`").message);
        return None;
    }
    let id = item
        .node
        .get("id")
        .and_then(|id| if let Shape::Scalar { text, .. } = &id.shape { Some(&**text) } else { None });
    let step = Field { reader: Reader { step: id, ..item.reader }, ..item };
    step.get("id").and_then(Field::name);
    let element =
        step.get("kind").map_or(Some(keys::DEFAULT_KIND), |kind| kind.choice(keys::KINDS, keys::KINDS));
    // Which keys belong to an unknown kind cannot be told.
    let kind = element.map_or(Kind::Pass, |element| {
        step.with_keys(&format!("a `{element}` step"), keys::of_kind(element));
        match element {
            "trigger" => Kind::RunTrigger(triggers::read(step)),
            _ => Kind::Step(Box::new(work(step, element))),
        }
    });
    if let Kind::Step(step) = &kind
        && let Some(Body::Wait { message, .. }) = &step.body
    {
        // Only the template can give a name that is not constant; the variable marks that there is one.
        let name =
            message.constant().cloned().map_or_else(|| Expression::variable("message"), Expression::literal);
        definition.messages.push(Message { name, subscription: None, properties: Vec::new() });
    }
    definition.nodes.push(Node::new(id.unwrap_or_default().into(), element.unwrap_or_default(), kind));
    Some(step)
}

fn work(step: Field, element: &str) -> Step {
    use Reducer::{Append, MergeLists, MergeMaps, Override, Sum};
    let kind = match element {
        "router" => StepKind::Router,
        "join" => StepKind::Join,
        "terminal" => StepKind::Terminal,
        "forEach" => StepKind::ForEach {
            items: step.get("iterableKey").and_then(path).unwrap_or_else(|| Expression::list(Vec::new())),
            item_key: step.get("itemKey").and_then(state_key).unwrap_or("item").into(),
            concurrency: step.get("concurrency").and_then(Field::count).unwrap_or(DEFAULT_CONCURRENCY).into(),
        },
        _ => StepKind::Listen,
    };
    let reducer = |field: Field| field.choice(keys::REDUCERS, [Override, Append, MergeLists, MergeMaps, Sum]);
    let work = Step {
        body: if element == "terminal" { None } else { bodies::read(step) },
        output_key: step.get("outputKey").and_then(state_key).map(String::from),
        reducer: step.get("reducer").and_then(reducer).unwrap_or_default(),
        retry: retry(step.get("retry").and_then(|retry| retry.with_keys("`retry`", &[keys::RETRY]))),
        timeout_ms: step.get("timeout").and_then(Field::positive_ms),
        continue_on_fail: step.flag("continueOnFail", false),
        idempotent: step.flag("idempotent", true),
        await_approval: step.flag("awaitApproval", false),
        kind,
    };
    warn_of_idle_keys(step, &work);
    work
}

fn state_key(field: Field<'_>) -> Option<&str> {
    let name = field.name()?;
    if name.contains('.') {
        field.warn("this is one key with a dot in it, not a path, so no placeholder can name it");
    }
    Some(name)
}

fn path(field: Field) -> Option<Expression> {
    let text = field.name()?;
    if !text.contains('.') {
        return Some(Expression::variable(text));
    }
    field.read(|node| {
        let feel = Path::parse(text).map(|_| format!("`{}`", text.replace('.', "`.`")));
        // Backticks let a name be one that FEEL would misread; without them it reads better in messages.
        let parse = |text: &str| Expression::parse_condition(text, field.reader.limits.nesting).ok();
        let expression = feel.and_then(|feel| {
            parse(text).filter(|plain| plain.root_name().is_some()).or_else(|| parse(&feel))
        });
        expression.ok_or_else(|| node.expected("a name, or a path such as `a.b`"))
    })
}

fn retry(map: Option<Field>) -> Retry {
    let get = |key| map?.get(key);
    Retry {
        max_attempts: get("maxAttempts").and_then(Field::count).unwrap_or(1),
        exponential: get("backoff")
            .and_then(|backoff| backoff.choice(keys::BACKOFFS, [true, false]))
            .unwrap_or(true),
        initial_delay_ms: get("initialDelay")
            .and_then(Field::duration_ms)
            .unwrap_or(DEFAULT_INITIAL_DELAY_MS),
        max_delay_ms: get("maxDelay").and_then(Field::duration_ms),
    }
}

fn warn_of_idle_keys(step: Field, work: &Step) {
    let warn = |keys: &[&'static str], reason: &str| {
        keys.iter()
            .filter_map(|key| step.get(key))
            .for_each(|field| field.warn(format!("it has no effect {reason}")));
    };
    match (&work.body, &work.kind) {
        (None, StepKind::Join) if step.get("bodyKey").is_none() => {
            return warn(
                &keys::WORK.iter().map(|key| key.name).collect::<Vec<_>>(),
                "on a step without a `bodyKey`",
            );
        }
        (None, _) => return,
        (Some(Body::Job { .. } | Body::Call { .. }), _) => {}
        (Some(body), _) => {
            warn(
                &["retry", "idempotent"],
                "here: it acts on `shell`, `http`, `pipeline` and registered bodies",
            );
            if !matches!(body, Body::Wait { .. } | Body::Gate { .. }) {
                warn(&["timeout"], "on `set`, `condition` and `delay`, which wait for nothing outside");
            }
        }
    }
    if step.get("outputKey").is_none() {
        warn(&["reducer"], "without an `outputKey`");
    }
    if step.get("retry").is_some_and(|retry| retry.node.map().is_ok() && retry.get("maxAttempts").is_none()) {
        warn(&["retry"], "without `maxAttempts`, whose default is one attempt in all");
    }
}
