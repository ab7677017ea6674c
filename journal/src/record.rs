//! A record: one command's events for one stream.
//!
//! Stored, it is three frames (header, facts, data) and a check. Its hash covers its position, its header, its facts
//! and the hash of its data. The header holds the hash of the stream's previous record, and the
//! [`Tip`](crate::Tip) chains the hashes of all records. An erased record has no data, and that
//! part's hash before the check.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::codec::{from_bytes, put, put_frame, put_frame_with, put_number, take, take_frame};
use crate::{Event, Malformed, Nonce, Position, Stream, Text, Time};

pub type Hash = [u8; 32];

/// So much of a record's own hash ends it. That finds damage; against tampering stand the full hashes
/// in the stream's next record and in the chain.
const CHECK_BYTES: usize = 8;
const SALT_BYTES: usize = 16;
const KEPT_BYTES: usize = 4096;
/// Few headers are longer, with the lengths of the three frames.
const LONG_HEADER_BYTES: usize = 96;
/// `Restated` and `Checkpoint`.
const RESTATING_KINDS: [u16; 2] = [214, 503];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    pub name: Text,
    /// False if the caller only claimed the name.
    pub authenticated: bool,
}

/// Names one record beyond doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub position: Position,
    pub hash: Hash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub position: Position,
    /// The position of the first record of the command that caused this one.
    pub command: Position,
    pub time: Time,
    pub stream: Stream,
    pub previous: Option<Link>,
    pub actor: Option<Actor>,
    /// The keyed hash of the command's request id.
    pub request: Option<Nonce>,
}

/// A header as it is stored: under its position, with other positions as distances back from that.
type StoredHeader = (u64, Time, Stream, Option<(u64, Hash)>, Option<Actor>, Option<Nonce>);

impl Header {
    /// As `StoredHeader`, but that serde would write the hash a byte at a time.
    fn write(&self, out: &mut Vec<u8>) {
        let distance = self.previous.map(|link| self.position - link.position);
        put(out, &(self.position - self.command, self.time, self.stream, distance));
        if let Some(link) = &self.previous {
            out.extend_from_slice(&link.hash);
        }
        put(out, &(&self.actor, self.request));
    }

    fn read(position: Position, bytes: &[u8]) -> Result<Self, Malformed> {
        let (command, time, stream, previous, actor, request): StoredHeader = from_bytes(bytes)?;
        if command >= position || previous.is_some_and(|(distance, _)| distance == 0 || distance >= position)
        {
            return Err(Malformed("its header points outside the journal".into()));
        }
        let previous = previous.map(|(distance, hash)| Link { position: position - distance, hash });
        Ok(Self { position, command: position - command, time, stream, previous, actor, request })
    }
}

fn hash_of_data(data: &[u8]) -> Option<Hash> {
    (!data.is_empty()).then(|| *blake3::hash(data).as_bytes())
}

fn hash_of(position: Position, header: &[u8], facts: &[u8], data_hash: Option<Hash>) -> Hash {
    let numbers = [position, header.len() as u64, facts.len() as u64].map(u64::to_be_bytes);
    let mut hashed = SmallVec::<[u8; 256]>::from_slice(numbers.as_flattened());
    hashed.extend_from_slice(header);
    hashed.extend_from_slice(facts);
    if let Some(data_hash) = data_hash {
        hashed.extend_from_slice(&data_hash);
    }
    *blake3::hash(&hashed).as_bytes()
}

/// The events of a record that is still being decided.
#[derive(Debug, Default)]
pub struct Draft {
    facts: Vec<u8>,
    data: Vec<u8>,
    has_data: bool,
}

impl Draft {
    pub fn push(&mut self, event: &impl Event) {
        put_number(&mut self.facts, event.kind().into());
        put_frame_with(&mut self.facts, |facts| self.has_data |= event.encode(facts, &mut self.data));
    }

    pub fn is_empty(&self) -> bool {
        self.facts.is_empty()
    }

    /// Makes it empty, and keeps the memory that most commands need.
    pub fn clear(&mut self) {
        self.has_data = false;
        for part in [&mut self.facts, &mut self.data] {
            part.clear();
            part.shrink_to(KEPT_BYTES);
        }
    }

    /// The bytes to store, and their hash. Data that is all defaults is left out, since absent data reads so.
    pub fn seal(
        &self,
        header: &Header,
        reason: Option<&Text>,
        salt: impl FnOnce() -> [u8; SALT_BYTES],
    ) -> (Vec<u8>, Hash) {
        let mut data = Vec::new();
        if self.has_data || reason.is_some() {
            data.reserve(SALT_BYTES + 1 + self.data.len());
            data.extend_from_slice(&salt());
            put(&mut data, &reason);
            data.extend_from_slice(&self.data);
        }
        let mut bytes = Vec::with_capacity(LONG_HEADER_BYTES + self.facts.len() + data.len() + CHECK_BYTES);
        put_frame_with(&mut bytes, |bytes| header.write(bytes));
        let head = take_frame(&mut &bytes[..]).expect("it has just been written");
        let hash = hash_of(header.position, head, &self.facts, hash_of_data(&data));
        [&self.facts, &data].iter().for_each(|part| put_frame(&mut bytes, part));
        bytes.extend_from_slice(&hash[..CHECK_BYTES]);
        (bytes, hash)
    }
}

/// A record's bytes as they are stored, cut up and not yet checked.
pub struct Parts<'a> {
    pub header: &'a [u8],
    pub facts: &'a [u8],
    /// With its salt. Empty if there was none, or if it is erased.
    pub data: &'a [u8],
    /// The hash that the data had, if that is erased.
    pub erased: Option<Hash>,
    check: &'a [u8],
}

impl<'a> Parts<'a> {
    pub fn of(mut bytes: &'a [u8]) -> Result<Self, Malformed> {
        let (header, facts, data) =
            (take_frame(&mut bytes)?, take_frame(&mut bytes)?, take_frame(&mut bytes)?);
        Ok(match bytes.split_first_chunk().filter(|_| data.is_empty()) {
            Some((hash, check)) => Self { header, facts, data, erased: Some(*hash), check },
            None => Self { header, facts, data, erased: None, check: bytes },
        })
    }

    /// Of its events, whose layouts it need not know.
    pub fn kinds(&self) -> Result<Vec<u16>, Malformed> {
        let (mut facts, mut kinds) = (self.facts, Vec::new());
        while !facts.is_empty() {
            kinds.push(take(&mut facts)?);
            take_frame(&mut facts)?;
        }
        Ok(kinds)
    }

    /// The reason given, and the bytes of its events' data.
    pub fn reason_and_data(&self) -> Result<(Option<&'a str>, &'a [u8]), Malformed> {
        self.data.get(SALT_BYTES..).map_or(Ok((None, &[])), |mut data| Ok((take(&mut data)?, data)))
    }

    /// The same record without its data, unless it has none.
    pub fn to_erased(&self) -> Option<Vec<u8>> {
        hash_of_data(self.data).map(|data_hash| {
            let mut bytes = Vec::new();
            [self.header, self.facts, &[]].iter().for_each(|part| put_frame(&mut bytes, part));
            [&bytes, &data_hash[..], self.check].concat()
        })
    }
}

/// A stored record whose hash has been checked.
#[derive(Clone, Debug)]
pub struct Record {
    pub header: Header,
    pub hash: Hash,
    /// In bytes, as stored.
    pub size: u64,
    /// It had data, which is gone.
    pub is_erased: bool,
    facts: Vec<u8>,
    /// Without the salt.
    data: Option<Vec<u8>>,
}

impl Record {
    pub fn read(position: Position, bytes: &[u8]) -> Result<Self, Malformed> {
        let Parts { header, facts, data, erased, check } = Parts::of(bytes)?;
        let hash = hash_of(position, header, facts, erased.or_else(|| hash_of_data(data)));
        if *check != hash[..CHECK_BYTES] {
            return Err(Malformed("its hash does not match its bytes".into()));
        }
        Ok(Self {
            header: Header::read(position, header)?,
            hash,
            size: bytes.len() as u64,
            is_erased: erased.is_some(),
            facts: facts.to_vec(),
            data: data.get(SALT_BYTES..).map(<[u8]>::to_vec),
        })
    }

    pub fn link(&self) -> Link {
        Link { position: self.header.position, hash: self.hash }
    }

    pub fn has_data(&self) -> bool {
        self.data.is_some()
    }

    /// Whether it begins with all that its stream's earlier records add up to.
    pub fn restates(&self) -> bool {
        matches!(self.header.stream, Stream::Store | Stream::Definition(_))
            && take(&mut &self.facts[..]).is_ok_and(|kind: u16| RESTATING_KINDS.contains(&kind))
    }

    /// Why the actor did this, in their words.
    pub fn reason(&self) -> Result<Option<Text>, Malformed> {
        self.data.as_deref().map_or(Ok(None), |mut data| take(&mut data))
    }

    pub fn events<E: Event>(&self) -> Result<Vec<E>, Malformed> {
        let (mut facts, mut data) = (&self.facts[..], self.data.as_deref());
        if let Some(data) = &mut data {
            let _reason: Option<&str> = take(data)?;
        }
        let mut events = Vec::new();
        while !facts.is_empty() {
            let kind = take(&mut facts)?;
            events.push(E::decode(kind, take_frame(&mut facts)?, data.as_mut())?);
        }
        Ok(events)
    }

    /// The record as it reads once its data is gone.
    pub fn without_data(self) -> Self {
        Self { data: None, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstanceEvent;

    fn sample() -> (Header, Vec<InstanceEvent>, Vec<u8>) {
        let header = Header {
            position: 900,
            command: 898,
            time: Time { wall_ms: 1_900_000_000_000, elapsed_ms: 77 },
            stream: Stream::Instance(4),
            previous: Some(Link { position: 12, hash: [9; 32] }),
            actor: Some(Actor { name: "clerk".into(), authenticated: false }),
            request: Some([3; 16]),
        };
        let events = vec![
            InstanceEvent::JobCompleted { token: 2, variables: vec![("paid".into(), "true".into())] },
            InstanceEvent::NodeCompleted { token: 2, taken: vec![1, 5] },
        ];
        let mut draft = Draft::default();
        events.iter().for_each(|event| draft.push(event));
        let (bytes, _) = draft.seal(&header, Some(&"checked".into()), || [7; 16]);
        (header, events, bytes)
    }

    #[test]
    fn a_record_reads_back_as_written() {
        let (header, events, bytes) = sample();
        let record = Record::read(900, &bytes).unwrap();
        assert_eq!(record.header, header);
        assert_eq!(record.reason().unwrap().as_deref(), Some("checked"));
        assert_eq!(record.events::<InstanceEvent>().unwrap(), events);
    }

    #[test]
    fn an_erased_record_keeps_its_hash_and_its_facts() {
        let (_, events, bytes) = sample();
        let record = Record::read(900, &Parts::of(&bytes).unwrap().to_erased().unwrap()).unwrap();
        assert!(record.is_erased && record.reason().unwrap().is_none());
        assert_eq!(record.hash, Record::read(900, &bytes).unwrap().hash);
        let bare = InstanceEvent::JobCompleted { token: 2, variables: vec![] };
        assert_eq!(record.events::<InstanceEvent>().unwrap(), [bare, events[1].clone()]);
    }

    #[test]
    fn every_changed_byte_cut_or_move_is_found() {
        let (_, _, bytes) = sample();
        is_guarded(Parts::of(&bytes).unwrap().to_erased().unwrap());
        is_guarded(bytes);
    }

    fn is_guarded(bytes: Vec<u8>) {
        assert!(Record::read(901, &bytes).is_err());
        for at in 0..bytes.len() {
            assert!(Record::read(900, &bytes[..at]).is_err(), "cut at {at}");
            for change in 1..=u8::MAX {
                let mut changed = bytes.clone();
                changed[at] ^= change;
                assert!(Record::read(900, &changed).is_err(), "byte {at} changed by {change}");
            }
        }
    }
}
