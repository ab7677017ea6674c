//! Goes through the history command by command, and writes the steps and what is expected after each.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use perdure_graph::index::Row;
use perdure_graph::{Fault, Instance, JobStatus, NodeState, Stamp, State, Template};
use perdure_journal::{
    Awaits, Cause as Birth, DefinitionEvent, DefinitionId, Header, InstanceEvent, InstanceId, Position,
    Record, Stream, Text,
};
use perdure_recovery::Reader;

use super::cast::Cast;
use super::cause::{self, Beat, Cause};
use super::clock::{Clock, Downtime, Pace, Timer};
use super::facts::{Fact, Met, Numbers};
use super::held::{self, Held};
use super::page::Page;
use super::sight::Sight;
use super::stage::{self, Files, Part};
use super::yaml::{self, Line};
use super::{Attempt, Unrepeatable, Written};

struct Plot<'a> {
    reader: &'a mut Reader,
    numbers: &'a Numbers,
    parts: BTreeMap<DefinitionId, Part>,
    templates: BTreeMap<(DefinitionId, u32), Rc<Template>>,
    /// Those that a step has deployed so far.
    deployed: BTreeSet<DefinitionId>,
    instances: BTreeMap<InstanceId, Instance>,
    /// Those that have tokens left to move.
    busy: BTreeSet<InstanceId>,
    /// By the command that published each.
    held: BTreeMap<Position, Vec<Held>>,
    clock: Clock,
    files: Files,
    page: Page<'a>,
}

pub(super) fn draft(reader: &mut Reader, cast: &Cast, pace: Pace) -> Attempt<Written> {
    let first = cast.records().map(|record| record.header.command).min().expect("it has records");
    let (mut parts, mut messages) = (BTreeMap::<_, Part>::new(), BTreeSet::new());
    for record in cast.records() {
        for event in record.events()? {
            if let InstanceEvent::Started { definition, .. } = event
                && !parts.contains_key(&definition)
            {
                parts.insert(definition, Part::of(reader, definition, cast, first)?);
            }
            // With no starters, the message that began it would be left over.
            if !matches!(event, InstanceEvent::Started { definition, .. } if parts[&definition].is_muted) {
                messages.extend(held::taken_in(&event));
            }
        }
    }
    let mut commands = BTreeMap::<Position, (Header, Vec<Record>)>::new();
    for record in cast.records().chain(parts.values().flat_map(|part| &part.records)) {
        let (_, records) =
            commands.entry(record.header.command).or_insert_with(|| (record.header.clone(), Vec::new()));
        records.push(record.clone());
    }
    let mut held = BTreeMap::<_, Vec<_>>::new();
    for id in messages {
        let (header, message) = Held::read(reader, id)?;
        held.entry(header.command).or_default().push(message);
        commands.entry(header.command).or_insert((header, Vec::new()));
    }

    let now_ms = commands.values().next().expect("it has records").0.time.wall_ms;
    let numbers = Numbers::of(cast.members.keys().copied());
    let mut plot = Plot {
        reader,
        numbers: &numbers,
        parts,
        templates: BTreeMap::new(),
        deployed: BTreeSet::new(),
        instances: BTreeMap::new(),
        busy: BTreeSet::new(),
        held,
        clock: Clock::new(pace, now_ms),
        files: Files::default(),
        page: Page::new(&numbers),
    };
    for (command, (header, mut records)) in commands {
        records.sort_by_key(|record| record.header.position);
        if command == first {
            plot.set_the_stage(&header, &records)?;
        }
        plot.play(&header, &records)?;
    }
    let name = format!("instance {} of {}, as it happened", cast.asked, plot.name_of(cast.asked));
    Ok(Written {
        file_name: format!("instance-{}.scenario.yaml", cast.asked),
        text: plot.page.finish(&name, now_ms)?,
        definitions: plot.files.into_sources(),
        instances: cast.members.keys().copied().collect(),
    })
}

impl Plot<'_> {
    fn name_of(&self, instance: InstanceId) -> Text {
        self.parts[&self.instances[&instance].definition].state.name.clone()
    }

    fn template(&mut self, definition: DefinitionId, version: u32) -> Result<Rc<Template>, Fault> {
        if !self.templates.contains_key(&(definition, version)) {
            let deployment = Arc::unwrap_or_clone(self.reader.deployment(definition, version)?);
            self.templates.insert((definition, version), Rc::new(Template::read(deployment)?));
        }
        Ok(self.templates[&(definition, version)].clone())
    }

    /// Deploys what was in force as the first instance began. It comes no earlier, so that the messages which
    /// were held until then stay held.
    fn set_the_stage(&mut self, header: &Header, records: &[Record]) -> Attempt<()> {
        let mut taker = None;
        for record in
            records.iter().filter(|record| matches!(record.header.stream, Stream::Instance(_))).take(1)
        {
            if let Some(InstanceEvent::Started {
                definition,
                cause: Birth::Starter { message: Some(_), .. },
                ..
            }) = record.events()?.first()
            {
                taker = Some(*definition);
            }
        }
        let mut order: Vec<_> = self
            .parts
            .iter()
            .filter(|(_, part)| !part.deploys_by(header.command))
            .filter_map(|(id, part)| {
                Some((taker == Some(*id), part.state.versions.last()?.position, *id, part.state.latest()))
            })
            .collect();
        // The one that takes a held message starts at once, and so needs the others to be there.
        order.sort_unstable();
        let (mut deploys, mut switches) = (Vec::new(), Vec::new());
        for (_, _, id, version) in order {
            let (deployment, template) = (self.reader.deployment(id, version)?, self.template(id, version)?);
            let line = self.files.deploy(&deployment, version, self.parts[&id].is_muted);
            self.deployed.insert(id);
            deploys.retain(|same| *same != line);
            deploys.push(line);
            switches.extend(stage::switches(&self.parts[&id].state, &template));
        }
        if !deploys.is_empty()
            && !self.page.is_empty()
            && self.parts.values().all(|part| !part.deploys_by(header.command - 1))
        {
            let pause = self.clock.go_to(header.time);
            self.page.steps(pause)?;
        }
        self.page.steps(deploys.into_iter().chain(switches))
    }

    fn play(&mut self, header: &Header, records: &[Record]) -> Attempt<()> {
        let downtime = if self.has_handler_at_work() { Downtime::No } else { Downtime::Possible };
        let was_busy = !self.busy.is_empty();
        let (mut facts, mut causes, mut missed) = (Vec::new(), Vec::new(), false);
        for record in records {
            match record.header.stream {
                Stream::Definition(id) => missed |= self.read_definition(id, record, &mut causes)?,
                Stream::Instance(id) => self.read_instance(id, record, &mut facts)?,
                _ => unreachable!("only these two are gathered"),
            }
        }
        let actor = header.actor.as_ref().map(|actor| &*actor.name).filter(|name| !name.is_empty());
        let beat = Beat { facts: &facts, time: header.time, actor, numbers: self.numbers, was_busy };
        if causes.is_empty() {
            causes = beat.causes();
        }
        causes.extend(self.sent(header, &beat)?.into_iter().map(Cause::Asked));

        let mut reason = records.first().map(Record::reason).transpose()?.flatten();
        let mut told = |line: Line| {
            let line = line.remark(format!(
                "position {}",
                records.first().map_or(header.position, |first| first.header.position)
            ));
            match reason.take() {
                Some(reason) => line.remark(format!("reason: {}", yaml::text(&reason))),
                None => line,
            }
        };
        for cause in causes {
            let lines = match cause {
                Cause::Asked(line) => [self.clock.go_to(header.time), Some(line)],
                Cause::AlsoAsked(line) => {
                    self.page.add_to_step(line);
                    [None, None]
                }
                Cause::AskedLate { instance, take, report } => {
                    self.page.insert_before_suspension(instance, take);
                    [self.clock.go_to(header.time), Some(report)]
                }
                Cause::Timer(stream, timer) => [
                    None,
                    self.clock.fire(
                        stream,
                        timer,
                        header.time,
                        if missed { Downtime::Certain } else { downtime },
                    ),
                ],
                // One crash interrupts all jobs, each by a command of its own.
                Cause::Crash if self.page.last_step() == Some("restart") => [None, None],
                Cause::Crash => [None, Some(self.clock.restart(header.time.wall_ms))],
            };
            let [pause, step] = lines;
            self.page.steps(pause.into_iter().chain(step.map(&mut told)))?;
        }
        records.iter().try_for_each(|record| self.take_note(&record.header))?;
        if let Some(Fact { instance, event: InstanceEvent::Suspended {}, .. }) = facts.first() {
            self.page.mark_suspension(*instance);
        }
        Ok(())
    }

    /// The steps that send what came from outside the cast in this command.
    fn sent(&mut self, header: &Header, beat: &Beat) -> Attempt<Vec<Line>> {
        let (mut lines, mut starters) = (Vec::new(), Vec::new());
        for (index, fact) in beat.facts.iter().enumerate() {
            let InstanceEvent::Started {
                definition,
                version,
                cause: Birth::Starter { node, trigger, message },
                ..
            } = fact.event
            else {
                continue;
            };
            if self.parts[&definition].is_muted {
                lines.push(beat.start(index));
            } else if message.is_none()
                && let Some((awaits @ (Awaits::Message | Awaits::Signal), Some(name))) =
                    self.reader.starter(definition, version, node, trigger)?
            {
                starters.push((index, awaits, name));
            }
        }
        let mut arrivals = beat.arrivals(&starters);
        let mut kept = self.held.remove(&header.command).unwrap_or_default();
        if self.parts.len() > 1 && kept.is_empty() && arrivals.iter().any(|arrival| !arrival.is_signal) {
            // Whether it waited for another of the definitions, and how long, matters even if that never took it.
            for record in self.reader.records_beside(header)? {
                if let (Stream::Message(id), None) = (record.header.stream, record.header.previous) {
                    let (_, held) = Held::read(self.reader, id)?;
                    kept.extend(arrivals.iter().any(|arrival| arrival.name == held.name).then_some(held));
                }
            }
        }
        for held in kept {
            let is_thrown = |fact: &Fact| matches!(&fact.event, InstanceEvent::Thrown { what, .. } if what.contains(&held.name));
            if !beat.facts.iter().any(is_thrown) {
                // One definition may have taken it at once while it was kept for another.
                arrivals.retain(|arrival| arrival.is_signal || arrival.name != held.name);
                lines.push(held.line.text("actor", beat.actor));
            }
        }
        lines.extend(arrivals.iter().map(|arrival| arrival.line(beat.actor, self.parts.len() > 1)));
        Ok(lines)
    }

    fn read_instance(&mut self, id: InstanceId, record: &Record, facts: &mut Vec<Fact>) -> Attempt<()> {
        let mut instance = self.instances.remove(&id).unwrap_or_else(|| Instance::blank(id));
        for event in record.events()? {
            let template = match event {
                InstanceEvent::Started { definition, version, .. } => self.template(definition, version)?,
                _ => self.template(instance.definition, instance.version)?,
            };
            let fact = Fact { instance: id, template, met: Met::by(&event, &instance, facts), event };
            if let Some(why) = cause::obstacle(&fact) {
                return Err(Unrepeatable::Because(format!("{why} (position {})", record.header.position)));
            }
            instance.apply(fact.event.clone(), Stamp::from(&record.header), &fact.template.table);
            facts.push(fact);
        }
        self.instances.insert(id, instance);
        Ok(())
    }

    /// Says whether a timer is on record as having fallen due while the engine was down.
    fn read_definition(
        &mut self,
        id: DefinitionId,
        record: &Record,
        causes: &mut Vec<Cause>,
    ) -> Attempt<bool> {
        let (mut lines, mut missed, mut has_deployed) = (Vec::new(), false, false);
        let (is_muted, is_new) = (self.parts[&id].is_muted, !self.deployed.contains(&id));
        for event in record.events()? {
            let state = &self.parts[&id].state;
            let (name, latest) = (state.name.clone(), state.latest());
            match &event {
                DefinitionEvent::Deployed { version, deployment } => {
                    lines.push(self.files.deploy(deployment, *version, is_muted));
                    has_deployed = true;
                }
                DefinitionEvent::Redeployed {} => {
                    lines.push(self.files.deploy(&*self.reader.deployment(id, latest)?, latest, is_muted));
                    has_deployed = true;
                }
                // A deployment gives switches their first settings.
                _ if has_deployed => {}
                DefinitionEvent::Undeployed {} => lines.push(Line::of("undeploy", "definition", &name)),
                DefinitionEvent::Disabled {} => lines.push(stage::switch(&name, false)),
                DefinitionEvent::Enabled {} => lines.push(stage::switch(&name, true)),
                DefinitionEvent::TriggerSwitched { trigger, enabled } => {
                    lines.push(stage::switch(&name, *enabled).text("trigger", Some(trigger)));
                }
                DefinitionEvent::StartSkipped { why, .. } => {
                    missed |= why.contains("while the engine was down")
                }
                DefinitionEvent::StarterRearmed { starter, .. }
                | DefinitionEvent::StarterClosed { starter, spent: true }
                    if !is_muted =>
                {
                    causes.push(Cause::Timer(record.header.stream, Timer::Waiter(*starter)));
                }
                _ => {}
            }
            self.parts.get_mut(&id).expect("it is a part").state.apply(event, Stamp::from(&record.header));
        }
        if has_deployed && is_new {
            self.deployed.insert(id);
            let template = self.template(id, self.parts[&id].state.latest())?;
            lines.extend(stage::switches(&self.parts[&id].state, &template));
        }
        // One file may hold several definitions, each with a record of its own.
        lines.retain(|line| !causes.iter().any(|cause| matches!(cause, Cause::Asked(same) if same == line)));
        causes.extend(lines.into_iter().map(Cause::Asked));
        Ok(missed)
    }

    fn take_note(&mut self, header: &Header) -> Attempt<()> {
        match header.stream {
            Stream::Instance(id) => {
                let instance = self.instances.remove(&id).expect("it has been read");
                let template = self.template(instance.definition, instance.version)?;
                self.page.see(id, Sight::of(&instance, &template.table));
                let _changed =
                    if instance.is_runnable() { self.busy.insert(id) } else { self.busy.remove(&id) };
                let (is_halted, state) = (instance.is_halted(), State::Instance(Box::new(instance)));
                self.clock.follow(header.stream, state.rows(), header.time, is_halted);
                let State::Instance(instance) = state else { unreachable!("it was made so") };
                self.instances.insert(id, *instance);
            }
            Stream::Definition(id) if !self.parts[&id].is_muted => {
                let rows: Vec<Row> = State::Definition(Box::new(self.parts[&id].state.clone())).rows();
                self.clock.follow(header.stream, rows, header.time, false);
            }
            _ => {}
        }
        Ok(())
    }

    fn has_handler_at_work(&self) -> bool {
        let mut tokens = self.instances.values().flat_map(|instance| instance.tokens.values());
        tokens
            .any(|token| matches!(&token.state, NodeState::Job(job) if job.status == JobStatus::WithHandler))
    }
}
