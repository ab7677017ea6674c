//! An instance's events, each beside the state that it found.

use perdure_graph::{Fault, Instance, Stamp};
use perdure_journal::{Header, InstanceEvent, InstanceId, NodeTable, Position, Stream};

use crate::{Reader, load, records};

pub(crate) struct Moment<'a> {
    /// As it was before the event.
    pub instance: &'a Instance,
    pub event: &'a InstanceEvent,
    pub header: &'a Header,
    pub definition: &'a str,
    pub table: &'a NodeTable,
    /// A fork has it from its source.
    pub is_copied: bool,
}

impl Reader {
    pub(crate) fn trace(
        &mut self,
        id: InstanceId,
        up_to: Position,
        visit: &mut dyn FnMut(Moment),
    ) -> Result<(), Fault> {
        let (mut instance, mut version) = (Instance::blank(id), Default::default());
        let records = records::all_records(&self.source, Stream::Instance(id))?;
        for record in records.iter().take_while(|record| record.header.position <= up_to) {
            let (header, events) = (&record.header, record.events()?);
            let copied = records::count_copied(&events);
            load::applying(record, || {
                for (at, event) in events.into_iter().enumerate() {
                    if let InstanceEvent::Started { definition, version: number, .. } = event {
                        version = self.tables.named(&self.source, definition, number)?;
                    }
                    let ((definition, table), is_copied) = (&version, at < copied);
                    visit(Moment {
                        instance: &instance,
                        event: &event,
                        header,
                        definition,
                        table,
                        is_copied,
                    });
                    instance.apply(event, Stamp::from(header), table);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
