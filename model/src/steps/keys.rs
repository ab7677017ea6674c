//! Every key that a pipeline may have. The reader checks by these tables, and the schema is made from them.

use Form::{Any, Choice, Count, Duration, Flag, Map, MapOf, OneOrMore, Text, TextOr};

pub(super) struct Key {
    pub name: &'static str,
    pub required: bool,
    pub form: Form,
    pub help: &'static str,
}

pub(super) enum Form {
    Any,
    /// Any scalar, as it is spelled.
    Text,
    Flag,
    /// A whole number of 1 or more.
    Count,
    Duration,
    Choice(&'static [&'static str]),
    Map(&'static [Key]),
    MapOf(&'static Form),
    OneOrMore(&'static Form),
    TextOr(&'static Form),
    Steps,
}

const fn needs(name: &'static str, form: Form, help: &'static str) -> Key {
    Key { name, required: true, form, help }
}

const fn may(name: &'static str, form: Form, help: &'static str) -> Key {
    Key { name, required: false, form, help }
}

pub(super) const KINDS: [&str; 6] = ["trigger", "listen", "router", "forEach", "join", "terminal"];
pub(super) const DEFAULT_KIND: &str = "listen";
pub(super) const INPUT_TYPES: [&str; 4] = ["text", "number", "boolean", "json"];
pub(super) const REDUCERS: [&str; 5] = ["override", "append", "mergeLists", "mergeMaps", "sum"];
pub(super) const BACKOFFS: [&str; 2] = ["exponential", "linear"];
/// A trigger has exactly one of these keys.
pub(super) const SOURCES: [&str; 5] = ["manual", "event", "schedule", "every", "webhook"];

pub(super) const PIPELINE: &[Key] = &[
    needs("pipeline", Text, "The pipeline's id."),
    needs("steps", Form::Steps, "The steps, in any order."),
    may("inputs", MapOf(&Map(INPUT)), "What a run's state begins with, by name."),
    may("enabled", Flag, "Whether it starts runs, until an operator says otherwise. Default: true."),
    may(
        "suspendedStepTimeout",
        Duration,
        "How long a step may be suspended before the run fails. Default: PT24H.",
    ),
    may("$schema", Text, "Where an editor finds this schema."),
];

pub(super) const INPUT: &[Key] = &[
    needs("type", Choice(&INPUT_TYPES), "A value of another type refuses the start."),
    may("required", Flag, "A start without it is refused. Default: false."),
    may("default", Any, "Its value where none is given."),
    may("options", OneOrMore(&Any), "The only values that it may have."),
];

pub(super) const EDGE: &[Key] = &[
    needs("step", Text, "The id of the step before."),
    may("route", Text, "The route that the step before, a router, must choose."),
];

pub(super) const RETRY: &[Key] = &[
    may("maxAttempts", Count, "Attempts in all. Default: 1."),
    may("backoff", Choice(&BACKOFFS), "How the wait grows with each attempt. Default: exponential."),
    may("initialDelay", Duration, "The wait after the first attempt. Default: PT1S."),
    may("maxDelay", Duration, "The longest wait."),
];

const STEP: &[Key] = &[
    needs("id", Text, "The step's id, unique in the pipeline."),
    may("kind", Choice(&KINDS), "When the step is ready. Default: listen."),
];

const AFTER: &[Key] = &[may("after", OneOrMore(&TextOr(&Map(EDGE))), "The steps that it waits for.")];

const BODY_HELP: &str = "The work: a built-in body, or the type of a job for a handler or a worker.";
const BODY: &[Key] = &[needs("bodyKey", Text, BODY_HELP)];
const OPTIONAL_BODY: &[Key] = &[may("bodyKey", Text, BODY_HELP)];

pub(super) const WORK: &[Key] = &[
    may("with", MapOf(&Any), "What the body is given. Its text may hold placeholders: {{ name }}."),
    may("outputKey", Text, "The key of the state that gets the output."),
    may("reducer", Choice(&REDUCERS), "How the output meets what is there. Default: override."),
    may("retry", Map(RETRY), "How a failed attempt is tried again."),
    may("timeout", Duration, "The time limit of one attempt."),
    may("continueOnFail", Flag, "A failure goes to errors.<id>, and the run goes on. Default: false."),
    may("idempotent", Flag, "If false, a crash or a timeout in this step fails the run. Default: true."),
    may("awaitApproval", Flag, "Exempts the step from suspendedStepTimeout. Default: false."),
];

const FOR_EACH: &[Key] = &[
    needs("iterableKey", Text, "The name or path of a list in the state."),
    may("itemKey", Text, "The name under which the body sees its item. Default: item."),
    may("concurrency", Count, "How many items are worked on at once. Default: 8."),
];

const TRIGGER: &[Key] = &[
    may("manual", Flag, "Fires when someone starts the pipeline."),
    may("event", Text, "Fires on the signal of this name."),
    may("match", MapOf(&Any), "For each key, the value or values that the event's payload must have."),
    may("schedule", Text, "Fires by this cron pattern."),
    may("timezone", Text, "The schedule's zone, such as Europe/Paris. Default: UTC."),
    may("every", Duration, "Fires with this period."),
    may("catchUp", Flag, "Fires once for what was missed in downtime. Default: true."),
    may("webhook", Flag, "Fires on a signed request."),
    may("dedupeKey", Text, "The path of a delivery's id in the webhook's payload."),
    may("enabled", Flag, "Whether it fires, until an operator says otherwise. Default: true."),
    may("alwaysEnabled", Flag, "Each new version enables it again. Default: false."),
];

pub(super) fn of_kind(kind: &str) -> &'static [&'static [Key]] {
    match kind {
        "trigger" => &[STEP, TRIGGER],
        "terminal" => &[STEP, AFTER],
        "join" => &[STEP, AFTER, OPTIONAL_BODY, WORK],
        "forEach" => &[STEP, AFTER, BODY, WORK, FOR_EACH],
        _ => &[STEP, AFTER, BODY, WORK],
    }
}

/// The keys of a step of any kind.
pub(super) const ANY_STEP: &[&[Key]] = &[STEP, AFTER, OPTIONAL_BODY, WORK, FOR_EACH, TRIGGER];

/// The built-in bodies, each with the keys of its `with`.
pub(super) const BODIES: [(&str, &[Key]); 8] = [
    ("set", &[needs("value", Any, "The output.")]),
    (
        "condition",
        &[needs("expression", Text, "FEEL over the state. Its result is the output, and the route.")],
    ),
    (
        "shell",
        &[
            needs("run", Text, "The script."),
            may("env", MapOf(&Text), "More environment variables."),
            may("cwd", Text, "The directory that it runs in."),
        ],
    ),
    (
        "http",
        &[
            needs(
                "url",
                Text,
                "A placeholder at its start is a base URL; in the path or query it is encoded.",
            ),
            may("method", Text, "Default: GET, or POST if there is a body."),
            may("headers", MapOf(&Text), "The request's headers."),
            may("body", Any, "Text, or a structure that is sent as JSON."),
        ],
    ),
    ("delay", &[needs("duration", Duration, "How long to wait.")]),
    ("wait", &[needs("message", Text, "The name of the message."), may("key", Text, "Its correlation key.")]),
    (
        "human.gate",
        &[
            may("assignee", OneOrMore(&Text), "Who decides."),
            may("candidateGroups", OneOrMore(&Text), "The groups whose members may decide."),
        ],
    ),
    ("pipeline", &[needs("id", Text, "The definition to call."), may("inputs", MapOf(&Any), "Its inputs.")]),
];
