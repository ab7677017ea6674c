//! From an instance's first events back to how it was started, and what it was brought.

use perdure_expr::Value;
use perdure_graph::ROOT_TOKEN;
use perdure_journal::{Cause as Birth, InstanceEvent, NodeIx, Variables};
use perdure_model::{Kind, ROOT};

use super::cause::{Beat, named};
use super::facts::{Fact, Met};
use super::yaml::Line;

impl Beat<'_> {
    /// The facts of the instance that the fact at `index` is of, after that one.
    fn after(&self, index: usize) -> impl Iterator<Item = &Fact> {
        let instance = self.facts[index].instance;
        self.facts[index + 1..].iter().take_while(move |fact| fact.instance == instance)
    }

    /// The explicit start that gives the instance whose first event is at `index`.
    pub fn start(&self, index: usize) -> Line {
        let fact = &self.facts[index];
        let InstanceEvent::Started { cause, key, initiator, .. } = &fact.event else {
            unreachable!("it is a start")
        };
        let (at, variables) = match cause {
            Birth::Starter { node, .. } if fact.template.model.pipeline.is_none() => {
                (Some(*node), self.brought(index))
            }
            _ => (self.start_node(index), self.first_variables(index).cloned().unwrap_or_default()),
        };
        Line::of("start", "definition", &fact.template.model.id)
            .text("key", key.as_deref())
            .text("at", at.map(|node| &*fact.template.table.node(node).id))
            .flag("operator", fact.template.model.pipeline.is_some() && at.is_some() && !is_manual(fact, at))
            .variables(&variables)
            .text("actor", initiator.as_deref())
    }

    fn first_variables(&self, index: usize) -> Option<&Variables> {
        match &self.after(index).find(|fact| !matches!(fact.event, InstanceEvent::CopyCreated { .. }))?.event
        {
            InstanceEvent::VariablesSet { variables, .. } => Some(variables),
            _ => None,
        }
    }

    /// None if a start that names no node begins there.
    fn start_node(&self, index: usize) -> Option<NodeIx> {
        let template = &self.facts[index].template;
        let Kind::Scope(root) = &template.model.node(ROOT).kind else { return None };
        let mut placed = Vec::new();
        for fact in self.after(index) {
            match (&fact.event, &fact.met) {
                (InstanceEvent::RunBegan { trigger }, _) => {
                    return trigger.filter(|_| root.starts.len() > 1 || !is_manual(fact, *trigger));
                }
                (InstanceEvent::TokenPlaced { scope: ROOT_TOKEN, node, .. }, _) => placed.push(*node),
                (InstanceEvent::Triggered { .. }, Met::Node(node))
                    if placed.len() == 1 && !root.entry.contains(&placed[0]) =>
                {
                    return Some(*node);
                }
                (InstanceEvent::ScopeEntered { token: ROOT_TOKEN }, _) => break,
                _ => {}
            }
        }
        let by_default =
            if root.entry.is_empty() && template.options.manual_start { &root.starts } else { &root.entry };
        placed.first().copied().filter(|_| placed != *by_default)
    }

    /// The variables of the message or signal that the fact at `index` took.
    pub fn brought(&self, index: usize) -> Variables {
        let fact = &self.facts[index];
        let is_run = fact.template.model.pipeline.is_some();
        let result = || {
            self.after(index).find_map(|fact| match &fact.event {
                InstanceEvent::Triggered { variables, .. } => Some(variables),
                _ => None,
            })
        };
        let given = match &fact.event {
            InstanceEvent::WaiterPrimed { variables, .. } => Some(variables),
            InstanceEvent::Started { .. } if is_run => {
                return members(self.first_variables(index), "trigger");
            }
            InstanceEvent::Started { .. } => self.first_variables(index).or_else(result),
            _ if is_run => return members(result(), "output"),
            _ => result(),
        };
        given.cloned().unwrap_or_default()
    }
}

fn is_manual(fact: &Fact, trigger: Option<NodeIx>) -> bool {
    let kind = trigger.map(|node| &fact.template.model.node(node).kind);
    matches!(kind, Some(Kind::RunTrigger(trigger)) if matches!(trigger.source, perdure_model::Source::Manual))
}

/// A run keeps what came as one object, in the variable `name`.
fn members(variables: Option<&Variables>, name: &str) -> Variables {
    let object = variables.and_then(|variables| Value::from_json(named(variables, name)?, usize::MAX).ok());
    let members = object.iter().filter_map(Value::as_object).flatten();
    members.map(|(name, value)| (name.clone(), value.to_json().into())).collect()
}
