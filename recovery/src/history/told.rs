//! One event in words, and the phrases that events of several streams share.

use perdure_journal::{Awaits, Due, NodeRow, Text, Time, Variables};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Told {
    /// In kebab case, such as `waiter-opened`.
    pub kind: &'static str,
    /// The id of the node that it concerns.
    pub node: Option<Text>,
    /// That node's name in its model.
    pub node_name: Option<Text>,
    /// It only keeps the engine's books, or repeats what its neighbours say, so the story reads without it.
    pub is_bookkeeping: bool,
    /// A short sentence for people, which leaves the node to `node`.
    pub text: String,
    /// Names, each with its value as JSON.
    pub details: Vec<(&'static str, Text)>,
}

pub(super) fn told(kind: &'static str, text: impl Into<String>) -> Told {
    Told { kind, node: None, node_name: None, is_bookkeeping: false, text: text.into(), details: Vec::new() }
}

impl Told {
    /// The kind of a line that is no event, and says that something about its record could not be found out.
    pub const DAMAGED: &str = "damaged";

    pub(super) fn at(self, node: Option<Text>) -> Self {
        Self { node, ..self }
    }

    pub(super) fn at_row(self, row: &NodeRow) -> Self {
        Self { node: Some(row.id.clone()), node_name: row.name.clone(), ..self }
    }

    pub(super) fn bookkeeping(self) -> Self {
        self.bookkeeping_if(true)
    }

    pub(super) fn bookkeeping_if(self, is_bookkeeping: bool) -> Self {
        Self { is_bookkeeping, ..self }
    }

    pub(super) fn has(&self, detail: &str) -> bool {
        self.details.iter().any(|(name, _)| *name == detail)
    }

    /// Goes on with what set off the starter that gave birth to an instance.
    pub(super) fn with_starter(mut self, awaits: Awaits, name: Option<&str>) -> Self {
        let trigger = trigger_name(awaits);
        self.text += &format!(", on {trigger}");
        self.text.extend(name.map(|name| format!(" `{name}`")));
        self.with("awaits", trigger).with("name", name)
    }

    /// A null is left out.
    pub(super) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            value => self.details.push((name, value.to_string().into())),
        }
        self
    }

    pub(super) fn with_json(mut self, name: &'static str, json: Option<Text>) -> Self {
        self.details.extend(json.map(|json| (name, json)));
        self
    }

    /// The sentence gets the beginning of each value, and the details get all as it is stored.
    pub(super) fn with_variables(mut self, lead: &str, variables: &Variables) -> Self {
        if variables.is_empty() {
            return self;
        }
        let pairs: Vec<_> =
            variables.iter().map(|(name, json)| format!("{name} = {}", brief(json))).collect();
        self.text += &format!("{lead} {}", pairs.join(", "));
        let members: Vec<_> =
            variables.iter().map(|(name, json)| format!("{}:{json}", Value::from(&**name))).collect();
        self.with_json("variables", Some(format!("{{{}}}", members.join(",")).into()))
    }

    /// Goes on with what a waiter or starter waits for.
    pub(super) fn with_trigger(
        mut self,
        awaits: Awaits,
        name: Option<&str>,
        key: Option<&str>,
        time: Time,
    ) -> Self {
        let trigger = trigger_name(awaits);
        let due = if let Awaits::Timer(next) = awaits { Some(due_time(next.due, time)) } else { None };
        self.text += &format!(" {trigger}");
        self.text.extend(name.map(|name| format!(" `{name}`")));
        self.text.extend(key.map(|key| format!(" with key `{key}`")));
        self.text.extend(due.as_ref().map(|due| format!(" due {due}")));
        self.with("awaits", trigger).with("name", name).with("key", key).with("due", due)
    }
}

fn trigger_name(awaits: Awaits) -> &'static str {
    match awaits {
        Awaits::Message => "message",
        Awaits::Signal => "signal",
        Awaits::Timer(_) => "timer",
        Awaits::Condition => "condition",
    }
}

/// So that one large value does not push the others off the line.
pub(super) fn brief(json: &str) -> String {
    const MOST_CHARS: usize = 60;
    json.char_indices().nth(MOST_CHARS).map_or_else(|| json.into(), |(end, _)| format!("{}…", &json[..end]))
}

/// A deadline in elapsed time is given as the wall clock stood to that when the record was written.
pub(super) fn due_time(due: Due, time: Time) -> String {
    let wall_ms = match due {
        Due::Wall(at) => at,
        Due::Elapsed(at) => time.wall_ms.saturating_add(at.saturating_sub(time.elapsed_ms)),
    };
    jiff::Timestamp::from_millisecond(wall_ms)
        .map_or_else(|_| "never".into(), |moment| format!("{moment:.3}"))
}

/// For people.
pub(super) fn span(ms: u64) -> String {
    format!("{:#}", duration(ms))
}

/// For programs.
pub(super) fn iso_span(ms: u64) -> String {
    duration(ms).to_string()
}

fn duration(ms: u64) -> jiff::SignedDuration {
    jiff::SignedDuration::from_millis(ms.try_into().unwrap_or(i64::MAX))
}

pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a Text>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

pub(super) fn texts<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Value {
    texts.into_iter().map(|text| &**text).collect()
}
