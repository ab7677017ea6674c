//! The journal as JSON lines. Every readable field follows from the raw parts beside it by a rule that needs no
//! event's layout, so that a short script can check all of a line. docs/format.md has the rules.

use perdure_graph::Fault;
use perdure_journal::codec::take;
use perdure_journal::{Hash, InstanceId, Malformed, Parts, Record, Stream};
use serde_json::{Value, json};

use crate::{Reader, Source, fault_of, load};

const RECORDS_PER_PAGE: usize = 256;
const SALT_BYTES: usize = 16;

/// Takes a line with its line break, how much is done, and of how much. False stops the export.
pub type Lines<'a> = &'a mut dyn FnMut(&str, u64, u64) -> bool;

impl Reader {
    pub fn export_store(&self, write: Lines) -> Result<(), Fault> {
        let total = self.source.0.count_records();
        let mut tip = load::store_state(&self.source)?.anchor;
        let (anchor, mut after, mut done) = (tip.position, 0, 0);
        loop {
            let page = self.source.0.records(after, RECORDS_PER_PAGE).map_err(fault_of)?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            after = *last;
            for (position, bytes) in page {
                let record = load::checked(position, &bytes)?;
                let chain = (position > anchor).then(|| {
                    tip.advance(&record.header, &record.hash);
                    tip.chain
                });
                done += 1;
                if !write(&line(&record, &bytes, Some(chain))?, done, total) {
                    return Ok(());
                }
            }
        }
    }

    pub fn export_instance(&self, instance: InstanceId, write: Lines) -> Result<(), Fault> {
        let records = load::all_records(&self.source, Stream::Instance(instance))?;
        for (done, record) in (1..).zip(&records) {
            let bytes = self.source.record(record.header.position)?.unwrap_or_default();
            if !write(&line(record, &bytes, None)?, done, records.len() as u64) {
                break;
            }
        }
        Ok(())
    }
}

/// One instance's lines have no `chain`, and that of a record which has survived pruning is null.
fn line(record: &Record, bytes: &[u8], chain: Option<Option<Hash>>) -> Result<String, Malformed> {
    let (header, parts) = (&record.header, Parts::of(bytes)?);
    let mut data = parts.data.get(SALT_BYTES..).unwrap_or_default();
    let reason: Option<&str> = if data.is_empty() { None } else { take(&mut data)? };
    let data = String::from_utf8_lossy(data);
    let texts = data.split(|c: char| c.is_ascii_control() || c == char::REPLACEMENT_CHARACTER);
    let raw = json!({
        "header": hex(parts.header),
        "facts": hex(parts.facts),
        "data": hex(parts.data),
        "erased": hex(parts.erased.as_ref().map_or(&[], |hash| hash)),
    });
    let fields = [
        ("position", Value::from(header.position)),
        ("time", time(header.time.wall_ms).into()),
        ("actor", header.actor.as_ref().map(|actor| &*actor.name).into()),
        ("authenticated", header.actor.as_ref().is_some_and(|actor| actor.authenticated).into()),
        ("stream", stream(header.stream).into()),
        ("kinds", kinds(parts.facts)?.into()),
        ("reason", reason.into()),
        ("data", texts.filter(|text| !text.is_empty()).collect()),
        ("hash", hex(&record.hash).into()),
    ];
    let chain = chain.map(|chain| ("chain", chain.map(|chain| hex(&chain)).into()));
    let fields = fields.into_iter().chain(chain).chain([("raw", raw)]);
    let members: Vec<_> = fields.map(|(name, value)| format!("\"{name}\":{value}")).collect();
    Ok(format!("{{{}}}\n", members.join(",")))
}

fn kinds(mut facts: &[u8]) -> Result<Vec<u16>, Malformed> {
    let mut kinds = Vec::new();
    while !facts.is_empty() {
        let (kind, _fields): (u16, &[u8]) = take(&mut facts)?;
        kinds.push(kind);
    }
    Ok(kinds)
}

fn stream(stream: Stream) -> String {
    match stream {
        Stream::Store => "store".into(),
        Stream::Definition(id) => format!("definition {id}"),
        Stream::Instance(id) => format!("instance {id}"),
        Stream::Message(id) => format!("message {id}"),
        Stream::Receipt(id) => format!("receipt {}", hex(&id)),
    }
}

pub(crate) fn time(wall_ms: i64) -> String {
    jiff::Timestamp::from_millisecond(wall_ms)
        .map_or_else(|_| wall_ms.to_string(), |time| format!("{time:.3}"))
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}
