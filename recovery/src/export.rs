//! The journal as JSON lines. Every readable field follows from the raw parts beside it by a rule that needs no
//! event's layout, so that a short script can check all of a line. docs/format.md has the rules.

use hex::encode as hex;
use perdure_graph::Fault;
use perdure_journal::{Hash, InstanceId, Malformed, Parts, Position, Record, Stream};
use serde_json::{Value, json};

use crate::source::{Page, RECORDS_PER_PAGE};
use crate::{Reader, Source, load, records, rows};

/// Takes a line with its line break, how much is done, and of how much. False stops the export.
pub type Lines<'a> = &'a mut dyn FnMut(&str, u64, u64) -> bool;

/// The first damage that an export has met. It goes on, since it is how the rest of a damaged journal is saved.
#[derive(Default)]
struct Damage(Option<String>);

impl Damage {
    fn pass<T>(&mut self, read: Result<T, Fault>) -> Result<Option<T>, Fault> {
        match read {
            Err(Fault::Damaged(cause)) => {
                self.0.get_or_insert(cause);
                Ok(None)
            }
            read => read.map(Some),
        }
    }
}

impl Reader {
    /// On a damaged journal it writes every record that can be read, and then fails.
    pub fn export_store(&self, write: Lines) -> Result<(), Fault> {
        let (total, mut damage) = (self.source.0.count_records(), Damage::default());
        // None once the chain is not known.
        let mut tip = damage.pass(load::store_state(&self.source))?.map(|store| store.anchor);
        let (anchor, mut after, mut done) = (tip.map_or(0, |tip| tip.position), 0, 0);
        while let Some(page) = self.readable_page(&mut after, &mut damage)? {
            for (position, bytes) in page {
                let Some(record) = damage.pass(records::checked(position, &bytes))? else { continue };
                if position > anchor
                    && let Some(before) = tip
                {
                    tip = damage.pass(records::advanced(before, &record))?;
                }
                let chain = tip.filter(|_| position > anchor).map(|tip| tip.chain);
                done += 1;
                if !write(&line(&record, &bytes, Some(chain))?, done, total.max(done)) {
                    return Ok(());
                }
            }
        }
        damage.0.map_or(Ok(()), |first| {
            Err(Fault::Damaged(format!(
                "{first}; the export has every record that can be read, and `verify` tells what the damage touches"
            )))
        })
    }

    /// Moves `after` on. Where a page cannot be read whole, each of its positions is tried by itself.
    fn readable_page(&self, after: &mut Position, damage: &mut Damage) -> Result<Option<Page>, Fault> {
        if let Some(page) = damage.pass(self.source.page(*after))? {
            *after = page.last().map_or(*after, |(last, _)| *last);
            return Ok(Some(page).filter(|page| !page.is_empty()));
        }
        let (first, mut page) = (*after + 1, Vec::new());
        *after = rows::tip(&self.source)?.position.min(*after + RECORDS_PER_PAGE as u64);
        for position in first..=*after {
            page.extend(damage.pass(self.source.record(position))?.flatten().map(|bytes| (position, bytes)));
        }
        Ok((first <= *after).then_some(page))
    }

    pub fn export_instance(&self, instance: InstanceId, write: Lines) -> Result<(), Fault> {
        let records = records::all_records(&self.source, Stream::Instance(instance))?;
        for (done, record) in (1..).zip(&records) {
            let bytes = self.source.record(record.header.position)?.unwrap_or_default();
            if !write(&line(record, &bytes, None)?, done, records.len() as u64) {
                break;
            }
        }
        Ok(())
    }
}

/// One instance's lines have no `chain`. It is null for a record that has survived pruning, or that follows damage.
fn line(record: &Record, bytes: &[u8], chain: Option<Option<Hash>>) -> Result<String, Malformed> {
    let (header, parts) = (&record.header, Parts::of(bytes)?);
    let (reason, data) = parts.reason_and_data()?;
    let data = String::from_utf8_lossy(data);
    let texts = data.split(|c: char| c.is_ascii_control() || c == char::REPLACEMENT_CHARACTER);
    let raw = json!({
        "header": hex(parts.header),
        "facts": hex(parts.facts),
        "data": hex(parts.data),
        "erased": parts.erased.map(hex).unwrap_or_default(),
    });
    let fields = [
        ("position", Value::from(header.position)),
        ("time", time(header.time.wall_ms).into()),
        ("actor", header.actor.as_ref().map(|actor| &*actor.name).into()),
        ("authenticated", header.actor.as_ref().is_some_and(|actor| actor.authenticated).into()),
        ("stream", stream(header.stream).into()),
        ("kinds", parts.kinds()?.into()),
        ("reason", reason.into()),
        ("data", texts.filter(|text| !text.is_empty()).collect()),
        ("hash", hex(record.hash).into()),
    ];
    let chain = chain.map(|chain| ("chain", chain.map(hex).into()));
    let fields = fields.into_iter().chain(chain).chain([("raw", raw)]);
    let members: Vec<_> = fields.map(|(name, value)| format!("\"{name}\":{value}")).collect();
    Ok(format!("{{{}}}\n", members.join(",")))
}

fn stream(stream: Stream) -> String {
    match stream {
        Stream::Store => "store".into(),
        Stream::Definition(id) => format!("definition {id}"),
        Stream::Instance(id) => format!("instance {id}"),
        Stream::Message(id) => format!("message {id}"),
        Stream::Receipt(id) => format!("receipt {}", hex(id)),
    }
}

pub(crate) fn time(wall_ms: i64) -> String {
    jiff::Timestamp::from_millisecond(wall_ms)
        .map_or_else(|_| wall_ms.to_string(), |time| format!("{time:.3}"))
}
