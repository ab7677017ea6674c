//! A webhook's deliveries, out of its definition's records.

use perdure_graph::Fault;
use perdure_journal::{
    DefinitionEvent, DefinitionId, Delivery, DeliveryOutcome, InstanceEvent, Position, Record, Stream, Text,
    Time,
};

use crate::{Reader, Source, records, rows};

#[derive(Clone, Debug)]
pub struct RecordedDelivery {
    /// The position of its record.
    pub number: Position,
    pub time: Time,
    pub delivery: Delivery,
    pub why: Text,
    /// The sender's, while the run has it.
    pub id: Option<Text>,
    /// Its run has been neither erased nor pruned.
    pub has_payload: bool,
}

impl Reader {
    /// None if that record is no delivery of this definition, or has been pruned.
    pub fn delivery(
        &self,
        definition: DefinitionId,
        number: Position,
    ) -> Result<Option<RecordedDelivery>, Fault> {
        let record = self.record_if_of(Stream::Definition(definition), number)?;
        Ok(record.map(|record| self.delivery_in(&record)).transpose()?.flatten())
    }

    /// Newest first, from the one with the number `from`. Links lead only backwards, so a page costs its length.
    pub fn deliveries(
        &self,
        definition: DefinitionId,
        from: Position,
        limit: usize,
    ) -> Result<Vec<RecordedDelivery>, Fault> {
        let (stream, anchor) = (Stream::Definition(definition), rows::anchor(&self.source)?);
        let (mut found, mut next) = (Vec::new(), self.record_if_of(stream, from)?);
        while let Some(record) = next.filter(|_| found.len() < limit) {
            found.extend(self.delivery_in(&record)?);
            let is_oldest = record.restates() && record.header.position <= anchor;
            let link = record.header.previous.filter(|_| !is_oldest);
            next = match link {
                Some(link) if link.position > anchor => Some(records::follow(&self.source, stream, link)?),
                Some(link) => self.record_if_of(stream, link.position)?,
                None => None,
            };
        }
        Ok(found)
    }

    fn record_if_of(&self, stream: Stream, position: Position) -> Result<Option<Record>, Fault> {
        let record =
            self.source.record(position)?.map(|bytes| records::checked(position, &bytes)).transpose()?;
        Ok(record.filter(|record| record.header.stream == stream))
    }

    fn delivery_in(&self, record: &Record) -> Result<Option<RecordedDelivery>, Fault> {
        let came = record.events()?.into_iter().find_map(|event| match event {
            DefinitionEvent::DeliveryCame { delivery, why } => Some((delivery, why)),
            _ => None,
        });
        let Some((delivery, why)) = came else { return Ok(None) };
        let (number, time) = (record.header.position, record.header.time);
        let accepted = match delivery.outcome {
            DeliveryOutcome::Accepted => Some(number),
            _ => delivery.repeats,
        };
        let run = accepted.map(|accepted| self.readable(accepted + 1)).transpose()?.flatten();
        let events = run.as_ref().map(Record::events).transpose()?.unwrap_or_default();
        let id = events.into_iter().find_map(|event| match event {
            InstanceEvent::Delivered { id, .. } => id,
            _ => None,
        });
        Ok(Some(RecordedDelivery {
            number,
            time,
            delivery,
            why,
            id,
            has_payload: run.is_some_and(|run| run.has_data()),
        }))
    }
}
