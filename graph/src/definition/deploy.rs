//! Deploying and switching definitions, and the opening and closing of their starters.

use std::collections::BTreeSet;
use std::sync::Arc;

use perdure_journal::{
    Answer, Awaits, DefinitionEvent, DefinitionId, DeployOptions, Deployed, Deployment, Due, Starter, Stream,
    Text,
};
use perdure_model::Trigger;

use crate::index::query;
use crate::run::{evaluate_alone, timer_text};
use crate::template::triggers;
use crate::timers::first_occurrence;
use crate::{Error, Fault, File, Locals, Refusal, Template, Turn};

impl Turn<'_> {
    pub(crate) fn deploy(
        &mut self,
        source: &[u8],
        file_name: Option<Text>,
        models: Vec<Arc<perdure_model::Definition>>,
        mut options: DeployOptions,
    ) -> Result<Answer, Error> {
        if options.max_rate.is_some_and(|rate| rate.starts == 0 || rate.period_ms == 0) {
            return Err(
                Refusal::invalid("max_rate needs at least one start, in a period above zero".into()).into()
            );
        }
        options.non_idempotent.sort();
        options.non_idempotent.dedup();
        let source_hash = *blake3::hash(source).as_bytes();
        for model in &models {
            let known =
                query::definition(self.index(), &model.id)?.map(|id| self.definition(id)).transpose()?;
            if known
                .and_then(|known| known.versions.last())
                .is_none_or(|last| last.source_hash != source_hash)
            {
                self.check_space()?;
            }
        }
        let mut deployed = Vec::new();
        for model in models {
            let name = Text::from(model.id.as_str());
            let id = query::definition(self.index(), &name)?.unwrap_or_else(|| {
                self.counters.definition += 1;
                self.create(Stream::Definition(self.counters.definition), None);
                self.counters.definition
            });
            let definition = self.definition(id)?;
            let is_same = definition
                .versions
                .last()
                .is_some_and(|last| last.source_hash == source_hash && last.options == options);
            let (version, changed) =
                (definition.latest() + u32::from(!is_same), !is_same || !definition.deployed);
            if !is_same {
                let template = Arc::new(Template::new(model, options.clone(), source.len()));

                let deployment = Box::new(Deployment {
                    id: name.clone(),
                    source: source.to_vec(),
                    file_name: file_name.clone(),
                    dialect: perdure_model::DIALECT,
                    options: options.clone(),
                    table: (*template.table).clone(),
                    catches: template.catches(),
                });
                self.view.add_template(id, version, template);
                self.switch(id, DefinitionEvent::Deployed { version, deployment })?;
            } else if changed {
                self.switch(id, DefinitionEvent::Redeployed {})?;
            }
            deployed.push(Deployed { id: name, version, changed });
        }
        Ok(Answer::Deployed(deployed))
    }

    pub(crate) fn deploy_together(&mut self, files: Vec<File>) -> Result<Answer, Error> {
        // Once the first is deployed, no other may be refused.
        self.check_space()?;
        let mut ids = BTreeSet::new();
        if let Some(twice) =
            files.iter().flat_map(|file| &file.definitions).find(|model| !ids.insert(&model.id))
        {
            return Err(
                Refusal::invalid(format!("two of the files define `{}`; leave one out", twice.id)).into()
            );
        }
        let mut deployed = Vec::new();
        for File { source, name, definitions } in files {
            for model in definitions {
                let options = match query::definition(self.index(), &model.id)? {
                    Some(id) => self.definition(id)?.options().clone(),
                    None => DeployOptions::default(),
                };
                if let Answer::Deployed(one) = self.deploy(&source, name.clone(), vec![model], options)? {
                    deployed.extend(one);
                }
            }
        }
        Ok(Answer::Deployed(deployed))
    }

    pub(crate) fn undeploy(&mut self, name: &str) -> Result<(), Error> {
        let id = self.definition_named(name)?;
        if self.definition(id)?.deployed {
            self.switch(id, DefinitionEvent::Undeployed {})?;
        }
        Ok(())
    }

    pub(crate) fn set_enabled(&mut self, name: &str, enabled: bool) -> Result<(), Error> {
        let id = self.definition_named(name)?;
        if self.definition(id)?.enabled != enabled {
            let event = if enabled { DefinitionEvent::Enabled {} } else { DefinitionEvent::Disabled {} };
            match self.latest_template(id)?.model.pipeline {
                Some(_) => self.emit_definition(id, event)?,
                None => self.switch(id, event)?,
            }
        }
        Ok(())
    }

    pub(crate) fn definition_named(&mut self, name: &str) -> Result<DefinitionId, Error> {
        self.update_index();
        let id = self.view.definition_id(name)?;
        Ok(id
            .ok_or_else(|| Refusal::not_found(format!("there is no definition `{name}`; deploy it first")))?)
    }

    /// Changes what is in force, and brings starters and held messages into line with that.
    fn switch(&mut self, id: DefinitionId, event: DefinitionEvent) -> Result<(), Fault> {
        for starter in self.definition(id)?.starters.keys().copied().collect::<Vec<_>>() {
            self.emit_definition(id, DefinitionEvent::StarterClosed { starter, spent: false })?;
        }
        let is_new_version = matches!(event, DefinitionEvent::Deployed { .. });
        self.emit_definition(id, event)?;
        let template = self.latest_template(id)?;
        let definition = self.definition(id)?;
        if definition.deployed && template.model.pipeline.is_some() {
            self.open_triggers(id, &template, is_new_version)?;
        } else if definition.deployed && definition.enabled && !definition.options().manual_start {
            self.open_starters(id, &template)?;
        }
        self.review_held(id)
    }

    fn open_starters(&mut self, id: DefinitionId, template: &Template) -> Result<(), Fault> {
        for node in template.root().starts.iter().flat_map(|start| template.catching_nodes(*start)) {
            for (trigger, awaited) in (0..).zip(triggers(template.node(node))) {
                if !self.definition(id)?.spent.contains(&(node, trigger))
                    && let Some((awaits, name)) = self.plan_starter(template, awaited)
                {
                    self.open_starter(id, Starter { node, trigger, awaits, name })?;
                }
            }
        }
        Ok(())
    }

    /// A timer that `disable` has closed repeats nothing, and makes up for nothing.
    fn open_starter(&mut self, id: DefinitionId, starter: Starter) -> Result<(), Fault> {
        let (Starter { node, trigger, mut awaits, name }, now_ms) = (starter, self.schedule_time.wall_ms);
        let definition = self.definition(id)?;
        let (starter, mut has_passed) = (definition.next_starter, false);
        if let (Awaits::Timer(first), Some(paused)) = (&mut awaits, definition.paused.get(&(node, trigger))) {
            match (first.due, paused.due) {
                (Due::Wall(due_ms), _) if name.is_none() => has_passed = due_ms < now_ms,
                (Due::Wall(due_ms), Due::Wall(paused_ms)) if due_ms == now_ms && paused_ms > now_ms => {
                    *first = *paused
                }
                (Due::Elapsed(_), _) => first.left = paused.left,
                _ => {}
            }
        }
        self.emit_definition(id, DefinitionEvent::StarterOpened { node, trigger, awaits, name })?;
        if has_passed {
            let why = "it fell due while the definition was disabled".into();
            self.emit_definition(id, DefinitionEvent::StartSkipped { starter, why })?;
            self.emit_definition(id, DefinitionEvent::StarterClosed { starter, spent: true })?;
        }
        Ok(())
    }

    /// None for a trigger that needs an instance's variables, of which the reader has warned.
    fn plan_starter(&mut self, template: &Template, trigger: &Trigger) -> Option<(Awaits, Option<Text>)> {
        let time = self.schedule_time;
        let mut text = |expression| timer_text(&evaluate_alone(self, expression, &Locals::default())?);
        match trigger {
            Trigger::Message(message) => {
                Some((Awaits::Message, Some(text(&template.model.message(*message).name)?)))
            }
            Trigger::Signal(name) => Some((Awaits::Signal, Some(text(name)?))),
            Trigger::Timer(timer) => {
                let (first, cycle) = first_occurrence(timer.form, &text(&timer.text)?, time).ok()??;
                Some((Awaits::Timer(first), cycle))
            }
            _ => None,
        }
    }
}
