//! What a pipeline adds to a definition. Its steps are nodes under the root, and its edges are flows.

use perdure_expr::{Expression, Object, Value};

use crate::Template;

#[derive(Debug)]
pub struct Pipeline {
    pub inputs: Vec<Input>,
    /// Its first setting only.
    pub enabled: bool,
    pub suspended_timeout_ms: u64,
    /// The line of each node, for what only a host can find fault with.
    pub lines: Vec<u32>,
}

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub kind: InputKind,
    pub required: bool,
    pub default: Option<Value>,
    /// Empty allows all.
    pub options: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Text,
    Number,
    Boolean,
    Json,
}

impl Pipeline {
    /// The declared inputs out of `given`, with defaults for those that are missing or null; or all that is wrong.
    pub fn inputs_from(&self, given: &dyn perdure_expr::Variables) -> Result<Object, String> {
        let (mut inputs, mut faults) = (Object::default(), Vec::new());
        for Input { name, kind, required, default, options } in &self.inputs {
            let Some(value) = given.get(name).filter(|value| !value.is_null()).or_else(|| default.clone())
            else {
                faults.extend(required.then(|| format!("the input `{name}` is required")));
                continue;
            };
            if let Err(expected) = kind.check(&value) {
                let advice = match (kind, &value) {
                    (InputKind::Text, Value::Number(_) | Value::Bool(_)) => {
                        format!(" (put it in double quotes; from a shell, '{name}=\"…\"')")
                    }
                    _ => String::new(),
                };
                faults.push(format!(
                    "the input `{name}` must be {expected}, but is {}{advice}",
                    value.type_name()
                ));
            } else if !options.is_empty() && !options.contains(&value) {
                faults.push(format!(
                    "the input `{name}` must be one of {}",
                    Value::from(options.clone()).to_json()
                ));
            }
            inputs.insert(name.as_str().into(), value);
        }
        if faults.is_empty() { Ok(inputs) } else { Err(faults.join("; ")) }
    }
}

impl InputKind {
    /// Fails with what was expected.
    pub fn check(self, value: &Value) -> Result<(), &'static str> {
        match (self, value) {
            (Self::Text, Value::Text(_)) | (Self::Number, Value::Number(_)) => Ok(()),
            (Self::Boolean, Value::Bool(_)) | (Self::Json, _) => Ok(()),
            (Self::Text, _) => Err("text"),
            (Self::Number, _) => Err("a number"),
            (Self::Boolean, _) => Err("true or false"),
        }
    }
}

/// A step that starts a run. The root's `starts` lists these; with none, its `entry` lists the steps without edges.
#[derive(Debug)]
pub struct RunTrigger {
    pub source: Source,
    /// Its first setting only.
    pub enabled: bool,
    pub always_enabled: bool,
}

#[derive(Debug)]
pub enum Source {
    Manual,
    /// Each key of the payload must equal one of the values listed for it.
    Event {
        name: String,
        matches: Vec<(String, Vec<Value>)>,
    },
    /// `cycle` is what [`Schedule::parse`](crate::Schedule::parse) reads as one: cron with its zone, or `R/period`.
    Schedule {
        cycle: String,
        catch_up: bool,
    },
    Webhook {
        dedupe_key: Option<String>,
    },
}

#[derive(Debug)]
pub struct Step {
    pub kind: StepKind,
    pub body: Option<Body>,
    pub output_key: Option<String>,
    pub reducer: Reducer,
    pub retry: Retry,
    /// For one attempt, from its hand-out; or for the whole wait at a gate or for a message.
    pub timeout_ms: Option<u64>,
    pub continue_on_fail: bool,
    pub idempotent: bool,
    pub await_approval: bool,
}

#[derive(Debug)]
pub enum StepKind {
    Listen,
    Router,
    /// `items` is a variable or a path, and gives null if that is missing.
    ForEach {
        items: Expression,
        item_key: String,
        concurrency: u64,
    },
    Join,
    Terminal,
}

#[derive(Debug)]
pub enum Body {
    Set(Template),
    Condition(Expression),
    /// Gives what [`parse_duration_ms`](crate::parse_duration_ms) reads.
    Delay(Template),
    Wait {
        message: Template,
        key: Option<Template>,
    },
    /// Each gives a list of ids, or text with commas between them.
    Gate {
        assignee: Option<Template>,
        candidate_groups: Option<Template>,
    },
    /// `inputs` gives an object.
    Call {
        id: Template,
        inputs: Option<Template>,
    },
    /// `shell`, `http` and all registered bodies. `with` gives an object.
    Job {
        job_type: String,
        with: Option<Template>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reducer {
    #[default]
    Override,
    Append,
    MergeLists,
    MergeMaps,
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    /// At least 1.
    pub max_attempts: u32,
    pub exponential: bool,
    pub initial_delay_ms: u64,
    pub max_delay_ms: Option<u64>,
}

impl Retry {
    /// The wait after the failure of attempt number `attempt`, counted from 1.
    pub fn delay_ms(&self, attempt: u32) -> u64 {
        let factor = if self.exponential { 2_u64.saturating_pow(attempt - 1) } else { attempt.into() };
        self.initial_delay_ms.saturating_mul(factor).min(self.max_delay_ms.unwrap_or(u64::MAX))
    }
}
