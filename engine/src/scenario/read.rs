//! From YAML to a scenario. All of it is read before any of it runs.

use perdure_expr::Value;
use perdure_graph::{Command, JobResult, Publish, Usage};
use perdure_journal::{DeployOptions, Rate, Text};
use perdure_model::parse_duration_ms;
use perdure_model::yaml::{Entry, Fault, Node, Read, Shape};

use super::script::{Action, Check, Expected, Json, Scenario, Step, Target};
use crate::{FileDirectory, TaskAction};

/// 2030-01-01T00:00:00Z.
const DEFAULT_NOW_MS: i64 = 1_893_456_000_000;

/// Each step with its fields, of which the first may stand alone.
const STEPS: &[(&str, &[&str])] = &[
    ("deploy", &["file", "manual_start", "max_active", "max_rate", "open_routing", "non_idempotent"]),
    ("undeploy", &["definition"]),
    ("enable", &["definition", "trigger"]),
    ("disable", &["definition", "trigger"]),
    ("start", &["definition", "variables", "key", "at", "actor", "operator"]),
    ("publish", &["name", "key", "variables", "id", "ttl", "queue", "actor"]),
    ("signal", &["name", "variables", "actor"]),
    ("take", &["node", "lease", "instance", "nth"]),
    ("extend", &["node", "lease", "instance", "nth"]),
    ("attempts", &["node", "left", "instance", "nth", "actor"]),
    (
        "complete",
        &[
            "node",
            "variables",
            "output",
            "route",
            "no_output",
            "cost",
            "tokens",
            "instance",
            "nth",
            "actor",
            "operator",
        ],
    ),
    ("await", &["node", "message", "key", "cost", "tokens", "instance", "nth", "actor", "operator"]),
    (
        "fail",
        &["node", "message", "backoff", "panic", "cost", "tokens", "instance", "nth", "actor", "operator"],
    ),
    ("throw", &["node", "code", "message", "variables", "instance", "nth", "actor", "operator"]),
    ("act", &["node", "actor", "action", "to", "variables", "comment", "instance", "nth", "operator"]),
    ("advance", &[]),
    ("stall", &[]),
    ("restart", &["after"]),
    ("set", &["variables", "instance", "actor", "node", "nth"]),
    ("retry", &["instance", "actor", "node", "nth"]),
    ("cancel", &["instance", "actor"]),
    ("suspend", &["instance", "actor"]),
    ("resume", &["instance", "actor"]),
    ("withdraw", &["instance", "actor"]),
    ("expect", &[]),
];

const EXPECTATIONS: &[&str] = &[
    "instance",
    "instances",
    "held",
    "state",
    "version",
    "key",
    "cost",
    "tokens",
    "skipped",
    "copies",
    "variables",
    "waiting",
    "incidents",
    "tasks",
    "passed",
];

pub(super) fn name(document: &Node) -> Option<&str> {
    match &document.map().ok()?.iter().find(|entry| &*entry.key == "name")?.value.shape {
        Shape::Scalar { text, .. } => Some(text),
        _ => None,
    }
}

pub(super) fn scenario(document: &Node) -> Read<Scenario> {
    let fields = Fields::of("a scenario", document, &["name", "now", "directory", "steps"])?;
    fields.optional("name", Node::text)?;
    let now_ms = fields.optional("now", time)?.unwrap_or(DEFAULT_NOW_MS);
    let directory = fields.optional("directory", FileDirectory::of)?;
    let steps: Vec<_> = fields.required("steps", |steps| steps.list()?.iter().map(step).collect())?;
    let checks = |step: &Step| {
        step.refused.is_some()
            || matches!(step.action, Action::Expect(_) | Action::Publish { outcome: Some(_), .. })
    };
    if !steps.iter().any(checks) {
        return Err(document
            .mistake("this scenario checks nothing: give it an `expect`, an `outcome` or a `refused`"));
    }
    Ok(Scenario { line: document.line, now_ms, directory, steps })
}

fn step(node: &Node) -> Read<Step> {
    let entries = node.map().map_err(|_| node.expected("a step, such as `start: order` or `restart: {}`"))?;
    let keys: Vec<_> = STEPS.iter().map(|(name, ..)| *name).chain(["outcome", "refused"]).collect();
    let beside = Fields::of("a step", node, &keys)?;
    let mut named =
        entries.iter().filter_map(|entry| Some((entry, STEPS.iter().find(|step| *step.0 == *entry.key)?)));
    let (Entry { value, .. }, &(name, known)) = match (named.next(), named.next()) {
        (Some(only), None) => only,
        (Some((first, _)), Some((second, _))) => {
            let message =
                format!("`{}` and `{}` are two steps: begin each with a dash", first.key, second.key);
            return Err(mistake(second.line, message));
        }
        _ => return Err(node.mistake("this step does nothing: `outcome` and `refused` go beside a step")),
    };
    let refused = beside.optional("refused", refusal)?.flatten();
    let outcome = beside.optional("outcome", Node::text)?;
    if outcome.is_some() && (name != "publish" || refused.is_some()) {
        return Err(node.mistake("`outcome` goes only beside a `publish` that is not refused"));
    }
    let (action, actor) = match name {
        "expect" if refused.is_some() => return Err(node.mistake("an `expect` cannot be refused")),
        "expect" => (Action::Expect(expected(value)?), None),
        "advance" => (Action::Advance { span_ms: duration(value)? }, None),
        "stall" => (Action::Stall { span_ms: duration(value)? }, None),
        _ => {
            let what = format!("`{name}`");
            let fields = match &value.shape {
                // The first field of `set` is a map itself.
                Shape::Map(entries)
                    if name != "set" || entries.iter().any(|entry| known[..2].contains(&&*entry.key)) =>
                {
                    Fields::of(&what, value, known)?
                }
                _ => Fields { what: &what, line: node.line, given: vec![(known[0], value)] },
            };
            (action(name, &fields, outcome)?, fields.optional("actor", Node::text)?)
        }
    };
    Ok(Step { line: node.line, action, actor, refused })
}

fn action(name: &str, fields: &Fields, outcome: Option<Text>) -> Read<Action> {
    let text = |key| fields.optional(key, Node::text);
    let needed = |key| fields.required(key, Node::text);
    let flag = |key| fields.optional(key, Node::flag).map(Option::unwrap_or_default);
    let variables = fields.optional("variables", object)?.unwrap_or_else(|| "{}".into());
    let named_instance = fields.optional("instance", ordinal)?;
    let instance = named_instance.unwrap_or(1);
    let nth = fields.optional("nth", ordinal)?.unwrap_or(1);
    let as_operator = flag("operator")?;
    let target = || needed("node").map(|node| Target { node, instance: named_instance, nth, as_operator });
    let names_token = fields.given.iter().any(|(key, _)| matches!(*key, "node" | "nth"));
    Ok(match name {
        "deploy" => Action::Deploy {
            file: needed("file")?,
            options: DeployOptions {
                manual_start: flag("manual_start")?,
                max_active: fields.optional("max_active", Node::count)?,
                max_rate: fields.optional("max_rate", rate)?,
                open_routing: flag("open_routing")?,
                non_idempotent: fields.optional("non_idempotent", texts)?.unwrap_or_default(),
            },
        },
        "undeploy" => Action::Plain(Command::Undeploy(needed("definition")?)),
        "enable" | "disable" => {
            let (definition, enabled) = (needed("definition")?, name == "enable");
            Action::Plain(match text("trigger")? {
                Some(trigger) => Command::SwitchTrigger { definition, trigger, enabled },
                None if enabled => Command::Enable(definition),
                None => Command::Disable(definition),
            })
        }
        "start" if as_operator => Action::Trigger {
            definition: needed("definition")?,
            key: text("key")?,
            at: text("at")?,
            variables,
        },
        "start" => {
            Action::Start { definition: needed("definition")?, key: text("key")?, at: text("at")?, variables }
        }
        "publish" => {
            let (name, key, id, queue) = (needed("name")?, text("key")?, text("id")?, flag("queue")?);
            let ttl_ms = fields.optional("ttl", duration)?;
            let message = Publish { name, key, id, ttl_ms, queue, variables: Vec::new() };
            Action::Publish { message, variables, outcome }
        }
        "signal" => Action::Signal { name: needed("name")?, variables },
        "take" => Action::Take { target: target()?, lease_ms: fields.optional("lease", duration)? },
        "extend" => Action::Extend { target: target()?, lease_ms: fields.required("lease", duration)? },
        "attempts" => Action::Attempts {
            target: target()?,
            left: fields.required("left", ordinal)?.try_into().unwrap_or(u32::MAX),
        },
        "await" => {
            let result = JobResult::Suspended { message: needed("message")?, key: text("key")? };
            Action::Report { target: target()?, result, usage: usage(fields)? }
        }
        "complete" if flag("no_output")? => {
            if fields.given.iter().any(|(key, _)| matches!(*key, "variables" | "output" | "route")) {
                return Err(mistake(
                    fields.line,
                    "`no_output` goes with no `variables`, `output` or `route`".into(),
                ));
            }
            let result = JobResult::Output { output: None, route: None };
            Action::Report { target: target()?, result, usage: usage(fields)? }
        }
        "complete" => {
            // Null is an output like any other.
            let output = fields.given.iter().find(|(key, _)| *key == "output").map(|(_, node)| json(node));
            let (output, route) = (output.transpose()?, text("route")?);
            if variables != "{}" && (output.is_some() || route.is_some()) {
                let message = "`complete` takes `variables`, or else `output` and `route`".into();
                return Err(mistake(fields.line, message));
            }
            Action::Complete { target: target()?, variables, output, route, usage: usage(fields)? }
        }
        "fail" => {
            let message = text("message")?.unwrap_or("the job failed".into());
            let result = match flag("panic")? {
                true => JobResult::Panicked(message),
                false => JobResult::Failed { message, backoff_ms: fields.optional("backoff", duration)? },
            };
            Action::Report { target: target()?, result, usage: usage(fields)? }
        }
        "throw" => {
            Action::Throw { target: target()?, code: needed("code")?, message: text("message")?, variables }
        }
        "act" => {
            let action = fields.optional("action", task_action)?.unwrap_or(TaskAction::Approve).stored();
            if !as_operator {
                needed("actor")?;
            }
            Action::Act { target: target()?, action, to: text("to")?, variables, comment: text("comment")? }
        }
        "restart" => Action::Restart { down_ms: fields.optional("after", duration)?.unwrap_or(0) },
        "set" => {
            let at = names_token.then(target).transpose()?;
            Action::Set { instance, at, variables: fields.required("variables", object)? }
        }
        "retry" if names_token => Action::Resolve { instance, at: target()? },
        "retry" => Action::Plain(Command::Retry(instance)),
        "cancel" => Action::Plain(Command::Cancel(instance)),
        "suspend" => Action::Plain(Command::Suspend(instance)),
        "resume" => Action::Plain(Command::Resume(instance)),
        "withdraw" => Action::Plain(Command::Withdraw(instance)),
        _ => unreachable!("`{name}` is in the table of steps"),
    })
}

fn usage(fields: &Fields) -> Read<Option<Usage>> {
    let cost = fields.optional("cost", number)?.map(|cost| cost.to_json().into());
    let tokens = fields.optional("tokens", Node::count)?;
    Ok((cost.is_some() || tokens.is_some()).then(|| Usage { cost, tokens: tokens.unwrap_or(0) }))
}

fn expected(node: &Node) -> Read<Expected> {
    let fields = Fields::of("`expect`", node, EXPECTATIONS)?;
    let check = |&(key, node): &(&str, &Node)| {
        Ok(match key {
            "instances" => Check::Instances(node.count()?),
            "held" => Check::Held(node.count()?),
            "state" => Check::State(node.text()?),
            "version" => Check::Version(node.count()?),
            "key" if node.is_null() => Check::Key(None),
            "key" => Check::Key(Some(node.text()?).filter(|key| !key.is_empty())),
            "cost" => Check::Cost(number(node)?),
            "tokens" => Check::Tokens(node.count()?),
            "skipped" => Check::Skipped(texts(node)?),
            "copies" => Check::Copies(texts(node)?),
            "variables" => Check::Variables(pairs(node, Node::value)?),
            "waiting" => Check::Waiting(texts(node)?),
            "incidents" => Check::Incidents(pairs(node, Node::text)?),
            "tasks" => Check::Tasks(pairs(node, texts)?),
            "passed" => Check::Passed(pairs(node, Node::count)?),
            _ => unreachable!("`{key}` is in the table of expectations"),
        })
    };
    let checks =
        fields.given.iter().filter(|(key, _)| *key != "instance").map(check).collect::<Read<Vec<_>>>()?;
    let is_void = |check: &Check| match check {
        Check::Variables(named) => named.is_empty(),
        Check::Passed(named) => named.is_empty(),
        _ => false,
    };
    if checks.iter().all(is_void) {
        return Err(node.mistake("this `expect` checks nothing"));
    }
    Ok(Expected { instance: fields.optional("instance", ordinal)?, checks })
}

/// A map whose keys are all known.
struct Fields<'a> {
    what: &'a str,
    line: u32,
    given: Vec<(&'a str, &'a Node)>,
}

impl<'a> Fields<'a> {
    fn of(what: &'a str, node: &'a Node, known: &[&str]) -> Read<Self> {
        let field = |Entry { key, line, value, .. }: &'a Entry| match &**key {
            key if known.contains(&key) => Ok((key, value)),

            key => {
                let message = format!("unknown key `{key}` in {what}: expected one of {}", known.join(", "));
                Err(mistake(*line, message))
            }
        };
        Ok(Self { what, line: node.line, given: node.map()?.iter().map(field).collect::<Read<_>>()? })
    }

    fn optional<T>(&self, key: &str, read: impl FnOnce(&Node) -> Read<T>) -> Read<Option<T>> {
        let found = self.given.iter().find(|(given, node)| *given == key && !node.is_null());
        found.map(|(_, node)| read(node)).transpose()
    }

    fn required<T>(&self, key: &str, read: impl FnOnce(&Node) -> Read<T>) -> Read<T> {
        let missing = || mistake(self.line, format!("{} needs `{key}`", self.what));
        self.optional(key, read)?.ok_or_else(missing)
    }
}

/// A scenario's failure is told by its line alone.
fn mistake(line: u32, message: String) -> Fault {
    Fault { line, offset: 0, message }
}

fn task_action(node: &Node) -> Read<TaskAction> {
    node.text()?.parse().map_err(|error: crate::Error| node.mistake(error.to_string()))
}

fn refusal(node: &Node) -> Read<Option<Vec<Text>>> {
    match node.flag() {
        Ok(refused) => Ok(refused.then(Vec::new)),
        Err(_) => texts(node).map(Some).map_err(|_| node.expected("true, or a list of words")),
    }
}

fn ordinal(node: &Node) -> Read<u64> {
    node.count().ok().filter(|count| *count > 0).ok_or_else(|| node.expected("a number from 1"))
}

fn duration(node: &Node) -> Read<u64> {
    let text = node.text().map_err(|_| node.expected("a duration such as PT5M"))?;
    parse_duration_ms(&text).map_err(|cause| node.mistake(cause))
}

fn time(node: &Node) -> Read<i64> {
    let time = node.text()?.parse().map_err(|_| node.expected("a time such as 2030-01-01T00:00:00Z"))?;
    Ok(jiff::Timestamp::as_millisecond(time))
}

fn rate(node: &Node) -> Read<Rate> {
    let parse = |(starts, period): (&str, &str)| {
        Some(Rate { starts: starts.parse().ok()?, period_ms: parse_duration_ms(period).ok()? })
    };
    node.text()?.split_once('/').and_then(parse).ok_or_else(|| node.expected("a rate such as 10/PT1M"))
}

fn object(node: &Node) -> Read<Json> {
    node.map().and_then(|_| json(node))
}

fn json(node: &Node) -> Read<Json> {
    Ok(node.value()?.to_json())
}

fn number(node: &Node) -> Read<Value> {
    Some(node.value()?)
        .filter(|value| matches!(value, Value::Number(_)))
        .ok_or_else(|| node.expected("a number"))
}

fn texts<C: FromIterator<Text>>(node: &Node) -> Read<C> {
    node.list()?.iter().map(Node::text).collect()
}

fn pairs<T, C: FromIterator<(Text, T)>>(node: &Node, read: fn(&Node) -> Read<T>) -> Read<C> {
    node.map()?.iter().map(|entry| Ok((entry.key.clone(), read(&entry.value)?))).collect()
}
