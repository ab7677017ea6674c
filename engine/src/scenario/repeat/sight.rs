//! An instance as an `expect` sees it.

use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::{Instance, NodeState, Phase, ROOT_TOKEN};
use perdure_journal::{InstanceId, NodeTable, Text, Variables};

use super::facts::Numbers;
use super::yaml::{self, Line};

/// A longer value is expected only where it has changed, or the scenario would grow with steps times size.
const LONGEST_REPEATED_VALUE: usize = 200;

/// How the engine's own error texts name an instance. A run keeps those in its variables.
const NAMING: &str = "the called instance ";

#[derive(Clone, Default, PartialEq)]
pub(super) struct Sight {
    state: &'static str,
    waiting: Vec<Text>,
    variables: BTreeMap<Text, Text>,
    incidents: BTreeSet<(Text, &'static str)>,
    tasks: BTreeMap<Text, BTreeSet<Text>>,
    passed: BTreeMap<Text, u64>,
    usage: Option<(Text, u64)>,
}

impl Sight {
    pub fn of(instance: &Instance, table: &NodeTable) -> Self {
        let id = |node| table.node(node).id.clone();
        let mut sight = Self {
            state: instance.state.name(),
            waiting: instance.waiting().map(|token| id(token.node)).collect(),
            variables: instance.variables_at(ROOT_TOKEN).into_iter().collect(),
            passed: instance.passed.iter().map(|(node, times)| (id(*node), *times)).collect(),
            usage: instance.progress.as_ref().map(|run| (run.cost(), run.tokens())),
            ..Self::default()
        };
        for token in instance.tokens.values() {
            sight
                .incidents
                .extend(token.incident.as_ref().map(|incident| (id(token.node), incident.kind.name())));
            if let (NodeState::Task(task), Phase::Active) = (&token.state, &token.phase) {
                sight.tasks.entry(id(token.node)).or_default().extend(task.actors.iter().cloned());
            }
        }
        sight
    }

    /// Before there is any instance.
    pub fn of_nothing() -> Line {
        let nothing = [("instances", "0"), ("waiting", "[]"), ("variables", "{}"), ("incidents", "{}")];
        nothing.into_iter().fold(Line::new("expect"), |line, (field, yaml)| line.with(field, yaml.to_owned()))
    }

    /// `before` is what was last expected of it.
    pub fn expectation(&self, id: InstanceId, before: &Self, numbers: &Numbers) -> Line {
        let variables = self.variables.iter();
        let variables: Variables = variables
            .filter(|(name, json)| {
                json.len() <= LONGEST_REPEATED_VALUE || before.variables.get(*name) != Some(json)
            })
            .map(|(name, json)| (name.clone(), renumbered(json, numbers)))
            .collect();
        let ids = |ids: &mut dyn Iterator<Item = &Text>| yaml::list(ids.map(|id| yaml::text(id)));
        let tasks = self.tasks.iter().map(|(node, actors)| (&**node, ids(&mut actors.iter())));
        let passed = self.passed.iter().filter(|(node, times)| before.passed.get(*node) != Some(times));
        let usage = self.usage.as_ref().filter(|(cost, tokens)| **cost != *"0" || *tokens > 0);
        // A map cannot hold one node twice, so two kinds at one node are not expected.
        let nodes: BTreeSet<_> = self.incidents.iter().map(|(node, _)| node).collect();
        let incidents = self.incidents.iter().map(|(node, kind)| (&**node, (*kind).to_owned()));
        Line::new("expect")
            .with("instance", numbers.named(id))
            .text("state", Some(self.state))
            .with("waiting", ids(&mut self.waiting.iter()))
            .with("variables", yaml::variables(&variables))
            .with("incidents", (nodes.len() == self.incidents.len()).then(|| yaml::map(incidents)))
            .with("tasks", (!self.tasks.is_empty()).then(|| yaml::map(tasks)))
            .with(
                "passed",
                (self.passed != before.passed)
                    .then(|| yaml::map(passed.map(|(node, times)| (&**node, times.to_string())))),
            )
            .with("cost", usage.map(|(cost, _)| cost.to_string()))
            .with("tokens", usage.map(|(_, tokens)| tokens.to_string()))
    }
}

fn renumbered(json: &Text, numbers: &Numbers) -> Text {
    if !json.contains(NAMING) {
        return json.clone();
    }
    let renumber = |(index, part): (usize, &str)| {
        let (digits, rest) = part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len()));
        match digits.parse().ok().filter(|_| index > 0).and_then(|id| numbers.get(id)) {
            Some(number) => format!("{number}{rest}"),
            None => part.to_owned(),
        }
    };
    json.split(NAMING).enumerate().map(renumber).collect::<Vec<_>>().join(NAMING).into()
}
