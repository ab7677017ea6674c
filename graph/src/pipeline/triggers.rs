//! What starts a run: its triggers, an operator's switches on them, and its inputs.
//!
//! A pipeline's starters stay open while it or they are switched off, so that each firing that starts nothing is on record.

use perdure_expr::{Object, Value};
use perdure_journal::{
    Awaits, Cause, DefinitionEvent, DefinitionId, Due, InstanceId, NodeIx, Text, Variables, WaiterId,
};
use perdure_model::{Kind, Pipeline, RunTrigger, Source, TimerForm};

use crate::definition::Entrance;
use crate::run::NewInstance;
use crate::timers::first_occurrence;
use crate::{Error, Fault, Locals, Refusal, Starter, Template, Turn};

/// The variable that holds a trigger's whole payload.
pub(super) const TRIGGER: &str = "trigger";

pub(super) fn triggers(template: &Template) -> impl Iterator<Item = (NodeIx, &Text, &RunTrigger)> {
    template.root().starts.iter().filter_map(|&node| match &template.node(node).kind {
        Kind::RunTrigger(trigger) => Some((node, &template.table.node(node).id, trigger)),
        _ => None,
    })
}

/// The state that a run begins with: `base`, and over it the inputs out of `given`.
pub(super) fn first_state(
    pipeline: &Pipeline,
    given: &Locals,
    mut base: Locals,
) -> Result<Variables, String> {
    for (name, value) in pipeline.inputs_from(given)? {
        base.set(name, value.to_json().into());
    }
    Ok(base.to_variables())
}

impl Turn<'_> {
    /// Gives a new version's switches their first settings, and opens its starters.
    pub(crate) fn open_triggers(
        &mut self,
        id: DefinitionId,
        template: &Template,
        is_new_version: bool,
    ) -> Result<(), Fault> {
        let is_first = is_new_version && self.definition(id)?.latest() == 1;
        if is_first && template.model.pipeline.as_ref().is_some_and(|pipeline| !pipeline.enabled) {
            self.emit_definition(id, DefinitionEvent::Disabled {})?;
        }
        for (node, name, trigger) in triggers(template) {
            let setting = self.definition(id)?.triggers.get(name).copied();
            let enabled = is_new_version && trigger.always_enabled || setting.unwrap_or(trigger.enabled);
            if setting != Some(enabled) {
                self.emit_definition(
                    id,
                    DefinitionEvent::TriggerSwitched { trigger: name.clone(), enabled },
                )?;
            }
            if matches!(trigger.source, Source::Webhook { .. }) && self.definition(id)?.webhook.is_none() {
                self.draw_token(id)?;
            }
            let starter = match &trigger.source {
                _ if template.options.manual_start => None,
                Source::Event { name, .. } => Some((Awaits::Signal, Some(name.as_str().into()))),
                Source::Schedule { cycle, .. } => {
                    first_occurrence(TimerForm::Cycle, cycle, self.schedule_time)
                        .ok()
                        .flatten()
                        .map(|(first, cycle)| (Awaits::Timer(first), cycle))
                }
                Source::Manual | Source::Webhook { .. } => None,
            };
            if let Some((awaits, name)) = starter {
                self.emit_definition(id, DefinitionEvent::StarterOpened { node, trigger: 0, awaits, name })?;
            }
        }
        Ok(())
    }

    pub(crate) fn switch_trigger(&mut self, name: &str, trigger: Text, enabled: bool) -> Result<(), Error> {
        let id = self.definition_named(name)?;
        let template = self.latest_template(id)?;
        let known: Vec<&str> = triggers(&template).map(|(_, name, _)| &**name).collect();
        if !known.contains(&&*trigger) {
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            return Err(
                Refusal::not_found(format!("`{name}` has no trigger `{trigger}`; it has {known}")).into()
            );
        }
        if self.definition(id)?.triggers.get(&trigger) != Some(&enabled) {
            self.emit_definition(id, DefinitionEvent::TriggerSwitched { trigger, enabled })?;
        }
        Ok(())
    }

    /// The trigger and first state of a run that someone starts or calls. It keeps all the variables given.
    pub(crate) fn check_run(
        &mut self,
        id: DefinitionId,
        template: &Template,
        pipeline: &Pipeline,
        Entrance { at, may_be_any_trigger }: Entrance,
        given: Variables,
    ) -> Result<(Option<NodeIx>, Variables), Error> {
        let name = &template.model.id;
        let is_asked = |(_, id, trigger): &(_, &Text, &RunTrigger)| {
            at.map_or(matches!(trigger.source, Source::Manual), |at| ***id == *at)
        };
        let asked: Vec<_> = triggers(template).filter(is_asked).collect();
        if let Some((_, id, _)) = asked
            .iter()
            .find(|(.., trigger)| !may_be_any_trigger && !matches!(trigger.source, Source::Manual))
        {
            let message =
                format!("the trigger `{id}` of `{name}` is not manual, so no explicit start begins there");
            return Err(Refusal::invalid(message).into());
        }
        let switches = &self.definition(id)?.triggers;
        let trigger = match asked.iter().find(|(_, id, _)| switches.get(*id) != Some(&false)) {
            Some((node, ..)) => Some(*node),
            None if at.is_none() && template.root().starts.is_empty() => None,
            None => {
                let all =
                    triggers(template).map(|(_, id, _)| format!("`{id}`")).collect::<Vec<_>>().join(", ");
                return Err(match (asked.first(), at) {
                    (Some((_, id, _)), _) => {
                        Refusal::conflict(format!("the trigger `{id}` of `{name}` is disabled"))
                    }
                    (None, Some(at)) => {
                        Refusal::invalid(format!("`{name}` has no trigger `{at}`; its triggers are: {all}"))
                    }
                    (None, None) => {
                        Refusal::invalid(format!("`{name}` has no manual trigger; its triggers are: {all}"))
                    }
                }
                .into());
            }
        };
        let given = Locals::from(given);
        let state = first_state(pipeline, &given, given.clone());
        Ok((
            trigger,
            state.map_err(|cause| Refusal::invalid(format!("`{name}` cannot be started: {cause}")))?,
        ))
    }

    /// A signal or timer has come to a pipeline's starter. `missed` says that it fell due during downtime.
    pub(crate) fn trigger_run(
        &mut self,
        definition: DefinitionId,
        starter: WaiterId,
        mut payload: Variables,
        missed: bool,
    ) -> Result<Option<InstanceId>, Fault> {
        let (template, time) = (self.latest_template(definition)?, self.time);
        let stored = self.definition(definition)?;
        let Starter { node, awaits, .. } = stored.starters[&starter];
        let (Some(pipeline), Kind::RunTrigger(trigger)) =
            (&template.model.pipeline, &template.node(node).kind)
        else {
            unreachable!("a pipeline's starters are its triggers")
        };
        let name = template.table.node(node).id.clone();
        let due_ms = match awaits {
            Awaits::Timer(fired) => Some(match fired.due {
                Due::Wall(at) => at,
                Due::Elapsed(at) => time.wall_ms.saturating_sub(time.elapsed_ms.saturating_sub(at)),
            }),
            _ => None,
        };
        if due_ms.is_some() {
            payload = vec![
                ("due".into(), time_json(due_ms)),
                ("previous".into(), time_json(stored.last_due.get(&name).copied())),
            ];
        }
        let given = Locals::from(payload);
        if let Source::Event { matches, .. } = &trigger.source
            && !matches
                .iter()
                .all(|(key, allowed)| given.value(key).is_some_and(|value| allowed.contains(&value)))
        {
            return Ok(None);
        }
        let whole: Object = given
            .to_variables()
            .into_iter()
            .filter_map(|(key, _)| Some((key.clone(), given.value(&key)?)))
            .collect();
        let state = if !stored.enabled {
            Err("the pipeline is disabled".into())
        } else if stored.triggers.get(&name) == Some(&false) {
            Err("the trigger is disabled".into())
        } else if missed && matches!(trigger.source, Source::Schedule { catch_up: false, .. }) {
            Err("it fell due while the engine was down, and does not catch up".into())
        } else if let Some(guard) = self.lack_of_room_or_space(definition)? {
            Err(guard.to_string())
        } else {
            first_state(pipeline, &given, vec![(TRIGGER.into(), Value::from(whole).to_json().into())].into())
        };
        let variables = match state {
            Ok(variables) => variables,
            Err(why) => {
                return self
                    .emit_definition(definition, DefinitionEvent::StartSkipped { starter, why: why.into() })
                    .map(|()| None);
            }
        };
        if let Some(due_ms) = due_ms {
            self.emit_definition(definition, DefinitionEvent::TriggerDue { trigger: name, due_ms })?;
        }
        let cause = Cause::Starter { node, trigger: 0, message: None };
        self.create_instance(NewInstance { definition, cause, key: None, at: Some(node), variables })
            .map(Some)
    }
}

fn time_json(wall_ms: Option<i64>) -> Text {
    let moment = wall_ms.and_then(|wall_ms| jiff::Timestamp::from_millisecond(wall_ms).ok());
    moment.map_or("null".into(), |moment| format!("\"{moment}\"").into())
}
