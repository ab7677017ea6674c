//! The ways into a definition but for messages: an explicit start or a call, a signal, a timer.

use perdure_journal::{
    Answer, Awaits, Cause, DefinitionEvent, DefinitionId, InstanceId, NodeIx, Starter, Text, Variables,
    WaiterId,
};
use perdure_model::Trigger;

use crate::index::query;
use crate::nodes::human::copies;
use crate::run::NewInstance;
use crate::template::triggers;
use crate::timers::next_occurrence;
use crate::{Error, Fault, Refusal, Template, Turn};

/// Where a start that no starter makes is to begin.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entrance<'e> {
    pub at: Option<&'e str>,
    /// Of a pipeline, and not only a manual one.
    pub may_be_any_trigger: bool,
}

impl<'e> Entrance<'e> {
    pub fn explicit(at: &'e Option<Text>) -> Self {
        Self { at: at.as_deref(), may_be_any_trigger: false }
    }
}

impl Turn<'_> {
    pub(crate) fn start(
        &mut self,
        name: &str,
        version: Option<u32>,
        key: Option<Text>,
        entrance: Entrance,
        variables: Variables,
    ) -> Result<Answer, Error> {
        copies::named_in(&variables, copies::AT_START, self.limits)?;
        let planned = self.check_start_of(name, version, entrance, variables)?;
        self.check_space()?;
        let key = key.filter(|key| !key.is_empty());
        if let Some(key) = &key
            && let Some(instance) = query::unfinished_with_key(self.index(), planned.definition, key)?
        {
            return Err(Refusal::conflict(format!(
                "the key `{key}` is in use by instance {instance} of `{name}`, which has not ended"
            ))
            .into());
        }
        let (definition, planned) = (planned.definition, NewInstance { key, ..planned });
        let Some(version) = version else { return Ok(Answer::Started(self.create_instance(planned)?)) };
        let is_idle = version != self.definition(definition)?.latest()
            && !self.versions_at_work(definition)?.contains(&version);
        let instance = self.create_instance_in(version, planned)?;
        // No message has been kept for a version that had no instances.
        if is_idle {
            self.review_held_for(definition, version)?;
        }
        Ok(Answer::Started(instance))
    }

    /// Whether a definition can be started now, other than by a starter. Gives what an explicit start with no key would make.
    pub(crate) fn check_start(&mut self, name: &str, variables: Variables) -> Result<NewInstance, Error> {
        self.check_start_of(name, None, Entrance::default(), variables)
    }

    fn check_start_of(
        &mut self,
        name: &str,
        version: Option<u32>,
        entrance: Entrance,
        variables: Variables,
    ) -> Result<NewInstance, Error> {
        let id = self.definition_named(name)?;
        let definition = self.definition(id)?;
        let latest = definition.latest();
        let version = version.unwrap_or(latest);
        if !(1..=latest).contains(&version) {
            return Err(Refusal::not_found(format!(
                "`{name}` has no version {version}; its latest is {latest}"
            ))
            .into());
        }
        match (definition.deployed, definition.enabled) {
            (false, _) => {
                return Err(
                    Refusal::conflict(format!("`{name}` has been undeployed; deploy it again")).into()
                );
            }
            (_, false) => {
                return Err(Refusal::conflict(format!("`{name}` is disabled; enable it first")).into());
            }
            _ => {}
        }
        let template = self.view.template(id, version)?;
        let (at, variables) = match &template.model.pipeline {
            Some(pipeline) => self.check_run(id, &template, pipeline, entrance, variables)?,
            None => (start_node(&template, entrance.at)?, variables),
        };
        match self.lack_of_room(id)? {
            Some(guard) => Err(Refusal::no_room(format!("`{name}` cannot be started now: {guard}")).into()),
            None => Ok(NewInstance { definition: id, cause: Cause::Explicit, key: None, at, variables }),
        }
    }

    /// Starts an instance by a signal or timer starter or, over a guard, puts on record that it did not.
    pub(crate) fn start_unless_full(
        &mut self,
        definition: DefinitionId,
        starter: WaiterId,
        variables: Variables,
        missed: bool,
    ) -> Result<Option<InstanceId>, Fault> {
        if self.latest_template(definition)?.model.pipeline.is_some() {
            return self.trigger_run(definition, starter, variables, missed);
        }
        if let Some(guard) = self.lack_of_room_or_space(definition)? {
            self.emit_definition(
                definition,
                DefinitionEvent::StartSkipped { starter, why: guard.to_string().into() },
            )?;
            return Ok(None);
        }
        let Starter { node, trigger, .. } = self.definition(definition)?.starters[&starter];
        let cause = Cause::Starter { node, trigger, message: None };
        self.create_instance(NewInstance { definition, cause, key: None, at: Some(node), variables })
            .map(Some)
    }

    pub(crate) fn fire_timer_starter(
        &mut self,
        definition: DefinitionId,
        starter: WaiterId,
        missed: bool,
    ) -> Result<(), Fault> {
        let time = self.time;
        let Starter { awaits: Awaits::Timer(fired), name, .. } =
            &self.definition(definition)?.starters[&starter]
        else {
            unreachable!("only a timer falls due")
        };
        let event = match next_occurrence(name.as_ref(), *fired, time)? {
            Some(next) => DefinitionEvent::StarterRearmed { starter, next },
            None => DefinitionEvent::StarterClosed { starter, spent: true },
        };
        if let Some(instance) = self.start_unless_full(definition, starter, Vec::new(), missed)? {
            self.emit_definition(definition, DefinitionEvent::StarterFired { starter, instance })?;
        }
        self.emit_definition(definition, event)
    }
}

/// The node that an explicit start of a process passes, if it names one.
fn start_node(template: &Template, at: Option<&str>) -> Result<Option<NodeIx>, Refusal> {
    let (name, root) = (&template.model.id, template.root());
    let start_nodes = || root.starts.iter().flat_map(|start| template.catching_nodes(*start));
    let ways_in = || start_nodes().map(|node| describe(template, node)).collect::<Vec<_>>().join(", ");
    match at {
        Some(at) => {
            let node =
                root.starts.iter().copied().chain(start_nodes()).find(|node| template.node(*node).id == at);
            node.map(Some).ok_or_else(|| {
                Refusal::invalid(format!("`{name}` has no start node `{at}`; it has: {}", ways_in()))
            })
        }
        None if root.entry.is_empty() && !root.starts.is_empty() && !template.options.manual_start => {
            Err(Refusal::invalid(format!(
                "`{name}` has no none start event; send a trigger, or name a start node to begin at: {}",
                ways_in()
            )))
        }
        None => Ok(None),
    }
}

/// A start node and its triggers, for a refusal.
fn describe(template: &Template, node: NodeIx) -> String {
    let node = template.node(node);
    let described = triggers(node).iter().map(|trigger| match trigger {
        Trigger::Message(message) => {
            format!(" (the message `{}`)", template.model.message(*message).name.source())
        }
        Trigger::Signal(name) => format!(" (the signal `{}`)", name.source()),
        Trigger::Timer(timer) => format!(" (the timer `{}`)", timer.text.source().trim()),
        _ => " (a condition)".into(),
    });
    format!("`{}`{}", node.id, described.collect::<String>())
}
