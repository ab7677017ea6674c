//! Checking a whole store against its journal. It holds one stream in memory, and eight bytes for each row.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use perdure_graph::Fault;
use perdure_graph::index::Key;
use perdure_journal::{Digest, Hash, Header, Position, Record, StoreState, Stream, Tip};

use crate::tables::Tables;
use crate::{Committed, Reader, Source, derive, fault_of, load, rows, snapshots};

/// One damaged page can fail thousands of checks, and the first say all there is to say.
const MOST_PROBLEMS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verification {
    pub records: u64,
    /// The last position, and the chain's hash there.
    pub head: (Position, Hash),
    /// The last record that pruning has passed, or 0.
    pub anchor: Position,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub position: Option<Position>,
    pub stream: Option<Stream>,
    pub message: String,
}

impl Problem {
    /// The record that its message begins by naming. `position` may be a later one, whose replay met the damage.
    pub fn damaged_record(&self) -> Option<Position> {
        let named = self.message.strip_prefix("record")?.trim_start_matches(['s', ' ']);
        named.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }
}

impl Reader {
    /// Given a head that was noted earlier, it also finds a journal that has been cut short or rewritten.
    pub fn verify(&mut self, head: Option<(Position, Hash)>) -> Result<Verification, Fault> {
        self.verify_with(head, &mut |_, _| {})
    }

    /// `progress` is told how many records have been checked, and of how many.
    pub fn verify_with(
        &mut self,
        head: Option<(Position, Hash)>,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Verification, Fault> {
        let mut check = Check {
            source: &self.source,
            tables: &mut self.tables,
            store: StoreState::default(),
            survivors: Digest::default(),
            lost: BTreeSet::new(),
            owners: BTreeMap::new(),
            tip: Tip::default(),
            records: 0,
            replayed: 0,
            expected_rows: vec![fingerprint(&rows::tip_key())],
            problems: Vec::new(),
        };
        check.step(None, Some(Stream::Store), |check| {
            check.store = load::store_state(check.source)?;
            check.tip = check.store.anchor;
            Ok(())
        })?;
        check.step(None, None, |check| check.journal(head, progress))?;
        check.step(None, None, Check::streams_that_end_in_damage)?;
        check.step(Some(check.tip.position), None, Check::tip)?;
        if check.replayed == check.records {
            check.step(None, None, Check::stray_rows)?;
        } else if check.problems.is_empty() {
            let count = check.records.abs_diff(check.replayed);
            check.report(None, None, format!("{count} records are left out by the links of their streams"));
        }
        let Check { records, tip, mut problems, store, owners, .. } = check;
        for problem in &mut problems {
            problem.stream = problem.stream.or_else(|| owners.get(&problem.damaged_record()?).copied());
        }
        Ok(Verification { records, head: (tip.position, tip.chain), anchor: store.anchor.position, problems })
    }
}

struct Check<'a> {
    source: &'a Committed,
    tables: &'a mut Tables,
    store: StoreState,
    /// As the records so far add up: those up to the anchor, and those after it.
    survivors: Digest,
    tip: Tip,
    /// The first records that are missing or cannot be read.
    lost: BTreeSet<Position>,
    /// Whose those are, as the next record of a stream or its head tells.
    owners: BTreeMap<Position, Stream>,
    records: u64,
    /// Unless all records are, the rows of some stream are unknown, and none can be called stray.
    replayed: u64,
    expected_rows: Vec<u64>,
    problems: Vec<Problem>,
}

impl Check<'_> {
    fn report(&mut self, position: Option<Position>, stream: Option<Stream>, message: String) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.push(Problem { position, stream, message });
        }
    }

    /// Damage ends one step and is a finding. A disk that cannot be read ends the whole check.
    fn step(
        &mut self,
        position: Option<Position>,
        stream: Option<Stream>,
        step: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match step(self) {
            Err(Fault::Damaged(cause)) => self.report(position, stream, cause),
            other => return other,
        }
        Ok(())
    }

    fn journal(
        &mut self,
        noted: Option<(Position, Hash)>,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<(), Fault> {
        let (anchor, count) = (self.tip.position, self.source.0.count_records());
        if let Some((position, _)) = noted.filter(|(position, _)| *position < anchor) {
            let message = format!(
                "the given head {position} has been pruned, so it shows nothing: the chain now begins at {anchor}"
            );
            self.report(Some(position), None, message);
        }
        self.noted_head(noted);
        let mut after = 0;
        loop {
            let page = self.source.page(after)?;
            if page.is_empty() {
                break;
            }
            for (position, bytes) in page {
                if position <= std::mem::replace(&mut after, position) {
                    return Err(Fault::Damaged(format!("record {position} is out of order")));
                }
                self.record(position, &bytes)?;
                self.noted_head(noted.filter(|_| position > anchor));
            }
            progress(self.records, count);
        }
        if self.survivors != self.store.survivors {
            self.report(
                None,
                None,
                format!("the records up to {anchor} are not those that pruning has left there"),
            );
        }
        if let Some((position, _)) = noted.filter(|(position, _)| *position > self.tip.position) {
            let end = self.tip.position;
            let message =
                format!("the journal has been cut short: it ends at {end}, before the given head {position}");
            self.report(Some(position), None, message);
        }
        Ok(())
    }

    fn noted_head(&mut self, noted: Option<(Position, Hash)>) {
        let Tip { position, chain, .. } = self.tip;
        if noted.is_some_and(|noted| noted.0 == position && noted.1 != chain) {
            let message = format!(
                "the chain at {position} differs from the given head: the journal has been rewritten, or the head is another store's"
            );
            self.report(Some(position), None, message);
        }
    }

    fn record(&mut self, position: Position, bytes: &[u8]) -> Result<(), Fault> {
        let (due, is_survivor) = (self.tip.position + 1, position <= self.store.anchor.position);
        match position.saturating_sub(due) {
            0 => {}
            1 => self.report(Some(due), None, format!("record {due} is missing")),
            _ => self.report(Some(due), None, format!("records {due} to {} are missing", position - 1)),
        }
        self.lost.extend((due..position).take(MOST_PROBLEMS.saturating_sub(self.lost.len())));
        self.records += 1;
        self.tip.position = self.tip.position.max(position);
        let record = match Record::read(position, bytes) {
            Ok(record) => record,
            Err(cause) => {
                self.report(Some(position), None, format!("record {position}: {cause}"));
                self.lost.extend((self.lost.len() < MOST_PROBLEMS).then_some(position));
                return Ok(());
            }
        };
        match is_survivor {
            true => self.survivors.add(&record.hash),
            false => self.tip.advance(&record.header, &record.hash),
        }
        let stream = record.header.stream;
        let lost = record.header.previous.filter(|link| self.lost.contains(&link.position));
        self.owners.extend(lost.map(|link| (link.position, stream)));
        self.step(Some(position), Some(stream), |check| derive::count_ids(&mut check.tip.counters, &record))?;
        self.step(Some(position), Some(stream), |check| match rows::head(check.source, stream)? {
            Some(head) if head == position => check.stream(record),
            Some(head) if head > position => Ok(()),
            _ => Err(Fault::Damaged(format!(
                "the index has no head for {stream} that reaches record {position}"
            ))),
        })
    }

    /// Replays a stream from its start, and looks for each row that follows from it.
    fn stream(&mut self, newest: Record) -> Result<(), Fault> {
        let (source, Header { stream, position, .. }) = (self.source, newest.header.clone());
        let derived =
            derive::stream(source, newest, &mut |id, version| self.tables.get(source, id, version))?;
        for (key, value) in &derived.snapshots {
            let at = !key.last();
            self.expect(stream, at, key, value, || format!("the snapshot at record {at}"))?;
        }
        self.expected_rows.push(fingerprint(&rows::head_row(stream, position).0));
        for row in &derived.rows {
            // The row's kind alone is named: the rest may be someone's key.
            let kind =
                || format!("{row:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>();
            self.expect(stream, position, &row.key(), &[], || format!("the index row {}", kind()))?;
        }
        self.replayed += derived.records;
        Ok(())
    }

    fn expect(
        &mut self,
        stream: Stream,
        position: Position,
        key: &Key,
        value: &[u8],
        what: impl FnOnce() -> String,
    ) -> Result<(), Fault> {
        self.expected_rows.push(fingerprint(key));
        let flaw = match self.source.row(key) {
            Ok(Some(found)) if found == value || snapshots::is_of_another_layout(key, &found) => {
                return Ok(());
            }
            Ok(Some(_)) => "differs from what replay gives",
            Ok(None) => "is missing",
            Err(Fault::Damaged(_)) => "cannot be read",
            Err(fault) => return Err(fault),
        };
        self.report(Some(position), Some(stream), format!("{}, of {stream}, {flaw}", what()));
        Ok(())
    }

    /// Damage elsewhere in a stream is met when its last record is replayed.
    fn streams_that_end_in_damage(&mut self) -> Result<(), Fault> {
        if self.problems.is_empty() && rows::tip(self.source)?.position == self.tip.position {
            return Ok(());
        }
        let (source, end) = (self.source, self.tip.position);
        let mut visit = |key: &[u8], value: &[u8]| {
            let head = rows::read_head(value);
            if let Some(stream) = rows::stream_of_head(&key.into())
                && (self.lost.contains(&head)
                    || head > end
                    || head <= self.store.anchor.position && source.record(head) == Ok(None))
            {
                self.owners.insert(head, stream);
                self.report(
                    Some(head),
                    Some(stream),
                    format!("its last record, {head}, is damaged or missing"),
                );
            }
            ControlFlow::Continue(())
        };
        source.0.scan(b"H", &[], &mut visit).map_err(fault_of)
    }

    fn tip(&mut self) -> Result<(), Fault> {
        let (stored, found) = (rows::tip(self.source)?, self.tip);
        let ids = |tip: Tip| {
            [tip.counters.definition.into(), tip.counters.instance, tip.counters.message, tip.counters.work]
        };
        let flaw = if stored.position != found.position {
            format!("the journal ends at {}, but its tip says {}", found.position, stored.position)
        } else if !self.lost.is_empty() {
            // No chain leads past a record that is lost.
            return Ok(());
        } else if stored.chain != found.chain {
            "the chain of the records' hashes does not lead to the hash in the tip".into()
        } else if stored != (Tip { counters: stored.counters, ..found }) {
            "the times in the tip are not those of the records".into()
        } else if ids(stored).iter().zip(ids(found)).any(|(stored, found)| *stored < found) {
            "the tip would give out an id that is in use".into()
        } else {
            return Ok(());
        };
        Err(Fault::Damaged(flaw))
    }

    fn stray_rows(&mut self) -> Result<(), Fault> {
        self.expected_rows.sort_unstable();
        let source = self.source;
        let mut visit = |key: &[u8], value: &[u8]| {
            if self.expected_rows.binary_search(&fingerprint(key)).is_err()
                && !snapshots::is_of_another_layout(key, value)
            {
                let kind = key[..key.len().min(1)].escape_ascii();
                self.report(
                    None,
                    None,
                    format!("a stray index row, of the kind `{kind}`, follows from no record"),
                );
            }
            ControlFlow::Continue(())
        };
        source.0.scan(&[], &[], &mut visit).map_err(fault_of)
    }
}

fn fingerprint(key: &[u8]) -> u64 {
    u64::from_le_bytes(blake3::hash(key).as_bytes().as_chunks().0[0])
}
