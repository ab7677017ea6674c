//! An instance's record as a whole: what one event says only together with its neighbours.

use perdure_graph::index::{prefix, query};
use perdure_graph::{Fault, Instance, Stamp};
use perdure_journal::{
    Awaits, Cause, DefinitionEvent, DefinitionId, InstanceEvent, NodeIx, NodeTable, Record, Stream, Text,
};

use super::Told;
use super::teller::Teller;
use crate::{Reader, records};

impl Reader {
    pub(super) fn tell_of_instance(
        &mut self,
        instance: &mut Instance,
        record: &Record,
    ) -> Result<Vec<Told>, Fault> {
        let stamp = Stamp::from(&record.header);
        let (mut story, mut ways_out) = (Vec::<Told>::new(), None);
        // The message or signal that has just come. What it brought is in a later event.
        let mut arrival = None::<usize>;
        for event in record.events()? {
            let (definition, version) = match event {
                InstanceEvent::Started { definition, version, .. } => (definition, version),
                _ => (instance.definition, instance.version),
            };
            let (name, table) = self.tables.named(&self.source, definition, version)?;
            let ways_out = ways_out.get_or_insert_with(|| count_ways_out(&table));
            let mut told =
                Teller { instance, name: &name, table: &table, ways_out, time: stamp.time }.tell(&event);
            match &event {
                InstanceEvent::Started { cause: Cause::Starter { node, trigger, .. }, .. } => {
                    if let Some((awaits, name)) = self.starter(definition, version, *node, *trigger)? {
                        told = told.with_starter(awaits, name.as_deref());
                    }
                    arrival = Some(story.len());
                }
                InstanceEvent::WaiterFired { .. } => arrival = Some(story.len()),
                InstanceEvent::Triggered { variables, .. } => {
                    if let Some(came) = arrival.take() {
                        story[came] = story[came].clone().with_variables(", bringing", variables);
                        told.is_bookkeeping = true;
                    }
                }
                InstanceEvent::RunBegan { .. } | InstanceEvent::NodeEntered { .. } => arrival = None,
                InstanceEvent::Forked { .. } => {
                    // The first is the fork's own start.
                    for copied in story.iter_mut().skip(1).filter(|copied| !copied.has("copied")) {
                        *copied = copied.clone().with("copied", true).bookkeeping();
                    }
                    let count = story.len() - 1;
                    told.text = format!("{count} events are copied from its source; {}", told.text);
                    told = told.with("event_count", count);
                }
                _ => {}
            }
            story.push(told);
            instance.apply(event, stamp, &table);
        }
        Ok(story)
    }

    /// What a version's starter waits for, and its name.
    pub fn starter(
        &self,
        definition: DefinitionId,
        version: u32,
        node: NodeIx,
        trigger: u32,
    ) -> Result<Option<(Awaits, Option<Text>)>, Fault> {
        let stream = Stream::Definition(definition);
        let Some(row) = query::first(&self.source, &prefix::version(definition, version))? else {
            return Ok(None);
        };
        let opened_in = |record: &Record| -> Result<_, Fault> {
            Ok(record.events()?.into_iter().find_map(|event| match event {
                DefinitionEvent::StarterOpened { node: at, trigger: number, awaits, name }
                    if (at, number) == (node, trigger) =>
                {
                    Some((awaits, name))
                }
                DefinitionEvent::Restated { state } if state.versions.len() == version as usize => {
                    let starter = state
                        .starters
                        .into_values()
                        .find(|starter| (starter.node, starter.trigger) == (node, trigger))?;
                    Some((starter.awaits, starter.name))
                }
                _ => None,
            }))
        };
        if let Some(starter) = opened_in(&records::read(&self.source, stream, row.last())?)? {
            return Ok(Some(starter));
        }
        // It was deployed while the definition was disabled.
        let later = self.records_after(stream, row.last(), usize::MAX)?;
        later.iter().find_map(|record| opened_in(record).transpose()).transpose()
    }
}

fn count_ways_out(table: &NodeTable) -> Vec<usize> {
    let mut counts = vec![0; table.nodes.len()];
    table.flows.iter().for_each(|flow| counts[flow.source as usize] += 1);
    counts
}
