//! Samples of what is not written through serde: index rows, whole records, and redb's tables.

use perdure_graph::State;
use perdure_graph::index::{Alarm, Place, Row};
use perdure_journal::{
    Actor, Digest, Draft, Due, Header, InstanceEvent, InstanceState, Link, Parts, SealedSecret, Stream, Text,
    Time, Tip,
};
use perdure_recovery::Growth;
use perdure_recovery::rows::{head_row, tip_row};
use perdure_store::{Batch, Options, Store};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableHandle};

use crate::frozen::StoreFile;

const STREAMS: [Stream; 5] = [
    Stream::Store,
    Stream::Definition(1),
    Stream::Instance(300),
    Stream::Message(70_000),
    Stream::Receipt([9; 16]),
];

/// The samples are a match's patterns too, so a new kind of row does not compile until it has one.
macro_rules! every_row {
    ($($variant:ident $fields:tt,)*) => {{
        let _ = |row: Row| match row {
            $(Row::$variant { .. } => {})*
        };
        vec![$(Row::$variant $fields),*]
    }};
}

pub fn rows() -> Vec<Row> {
    let (definition, version, node, instance, waiter, message, task, position) = (1, 2, 3, 4, 5, 6, 7, 8);
    let (place, state) = (Place { id: 9, instance, token: 10 }, InstanceState::Suspended);
    let [name, key, user] = ["name", "key", "user"].map(|text| move || Text::from(text));
    let secret = Some(Box::new(SealedSecret { nonce: [1; 16], block: [[2; 32], [3; 32]] }));
    let mut rows = every_row![
        DefinitionName { name: name(), definition },
        Version { definition, version, position },
        Webhook { fingerprint: [4; 16], secret, definition },
        Catcher { message: name(), definition },
        SignalStarter { signal: name(), definition, starter: waiter },
        Instance { definition, state, version, instance },
        InstanceKey { key: key(), ended: true, definition, instance },
        Runnable { instance },
        MessageWaiter { definition, message: name(), key: Some(key()), since: position, instance, waiter },
        HaltedWaiter { definition, message: name(), key: key(), instance, waiter },
        SignalWaiter { signal: name(), instance, waiter },
        Timer { due: Due::Wall(-1), stream: Stream::Instance(instance), alarm: Alarm::Waiter(waiter) },
        ReadyJob { job_type: name(), place, node },
        JobInFlight(place),
        BusyJob(place, node),
        Task(place),
        HaltedTask(place),
        TaskFor { user: Some(user()), place },
        TaskBarredTo { user: user(), task },
        DoneTask { user: user(), task, instance },
        AnyDoneTask { task, instance },
        Troubled { definition, state, version, instance },
        Stopped { definition, state, version, instance },
        Resting { definition, version, node, tokens: 11, incidents: 12, instance },
        Crowded { definition, version, instance },
        Copy { user: user(), is_read: true, instance },
        Initiated { user: user(), instance },
        Called { caller: 13, instance },
        Fork { source: 13, instance },
        Message { name: name(), message },
        ForkOfKey { key: key(), instance },
        MessageKey { key: key(), message },
        MessageOf { instance, message },
        ReceiptExpiry { at_ms: 14, receipt: [4; 16] },
        Refusal([4; 16]),
        Anchor(position),
        Held { definition, name: name(), key: None, message },
        Guarded { definition, message },
        Joined { definition, key: key(), name: name(), message },
        JoinedUntilEnd { definition, key: key(), queue: true, message },
    ];
    let alarms = [
        (Stream::Message(message), Alarm::Expiry),
        (Stream::Instance(instance), Alarm::Job(10)),
        (Stream::Definition(definition), Alarm::Admission),
        (Stream::Definition(definition), Alarm::Waiter(waiter)),
    ];
    rows.extend(alarms.map(|(stream, alarm)| Row::Timer { due: Due::Elapsed(14), stream, alarm }));
    rows
}

fn line(title: impl std::fmt::Display, parts: &[&[u8]]) -> String {
    parts.iter().fold(format!("{title} ="), |line, part| format!("{line} [{}]", hex::encode(part)))
}

pub fn row_lines() -> Vec<String> {
    let mut lines: Vec<_> = rows().iter().map(|row| line(format_args!("{row:?}"), &[&row.key()])).collect();
    for stream in STREAMS {
        let (key, value) = head_row(stream, 70_000);
        lines.push(line(format_args!("head of {stream:?}"), &[&key, &value]));
    }
    let (key, value) = tip_row(&Tip::default());
    lines.push(line("tip", &[&key, &value]));
    // `verify` wants each snapshot where it is due, so when that is belongs to the format too.
    let (stream, mut growth) = (Stream::Instance(300), Growth::default());
    for position in 1..=200 {
        let size = if position <= 64 { 1000 } else { 200 };
        let snapshot = growth.advance(stream, Link { position, hash: [5; 32] }, size, &State::blank(stream));
        lines.extend(
            snapshot.map(|(key, value)| line(format_args!("snapshot at {position}"), &[&key, &value])),
        );
    }
    lines
}

pub fn record_lines() -> Vec<String> {
    let time = Time { wall_ms: 1_893_456_000_000, elapsed_ms: 77 };
    let bare = |stream| Header {
        position: 900,
        command: 900,
        time,
        stream,
        previous: None,
        actor: None,
        request: None,
    };
    let mut draft = Draft::default();
    draft.push(&InstanceEvent::JobCompleted { token: 2, variables: Vec::new() });
    let mut lines: Vec<_> = STREAMS
        .iter()
        .map(|stream| {
            line(format_args!("bare, of {stream:?}"), &[&draft.seal(&bare(*stream), None, || [7; 16]).0])
        })
        .collect();

    let header = Header {
        command: 898,
        previous: Some(Link { position: 12, hash: [8; 32] }),
        actor: Some(Actor { name: "ann".into(), authenticated: true }),
        request: Some([3; 16]),
        ..bare(Stream::Instance(4))
    };
    draft.push(&InstanceEvent::VariablesSet { scope: 0, variables: vec![("paid".into(), "true".into())] });
    let (bytes, hash) = draft.seal(&header, Some(&"why".into()), || [7; 16]);
    let (mut tip, mut digest) = (Tip::default(), Digest::default());
    tip.advance(&header, &hash);
    [hash, [8; 32]].iter().for_each(|hash| digest.add(hash));
    lines.extend([
        line("with every part, and its hash", &[&bytes, &hash]),
        line("erased", &[&Parts::of(&bytes).unwrap().to_erased().unwrap()]),
        line("the chain after it", &[&tip.chain]),
        line("the two ends of a digest", &[&digest.as_bytes()[..16], &digest.as_bytes()[2032..]]),
    ]);
    lines
}

/// What redb is given for one small commit.
pub fn table_lines() -> Vec<String> {
    let file = StoreFile::new();
    let row = |key: &[u8], value: &[u8]| (key.into(), Some(value.into()));
    let batch = Batch {
        records: vec![(299, b"one".into()), (300, b"two".into())],
        rows: vec![row(b"akey", b""), row(b"akeys", b"short"), row(b"blong", &[1; 251])],
        listeners: vec![("audit".into(), Some(300))],
        ..Batch::default()
    };
    Store::open(&file.path(), Options::default()).unwrap().commit(&batch).unwrap();

    let database = Database::open(file.path()).unwrap();
    let tables = database.begin_read().unwrap();
    let mut lines: Vec<_> =
        tables.list_tables().unwrap().map(|table| format!("table {}", table.name())).collect();
    for entry in tables.open_table(TableDefinition::<u64, &[u8]>::new("journal")).unwrap().iter().unwrap() {
        let (last, pack) = entry.unwrap();
        lines.push(line(format_args!("journal {}", last.value()), &[pack.value()]));
    }
    for name in ["index", "long values"] {
        for entry in tables.open_table(TableDefinition::<&[u8], &[u8]>::new(name)).unwrap().iter().unwrap() {
            let (key, value) = entry.unwrap();
            lines.push(line(name, &[key.value(), value.value()]));
        }
    }
    for entry in tables.open_table(TableDefinition::<&str, &[u8]>::new("perdure")).unwrap().iter().unwrap() {
        let (key, value) = entry.unwrap();
        lines.push(match key.value() {
            random @ ("id" | "secret" | "check") => {
                format!("perdure {random}: {} bytes", value.value().len())
            }
            key => line(format_args!("perdure {key}"), &[value.value()]),
        });
    }
    lines.push(format!("redb's file format {}", std::fs::read(file.path()).unwrap()[64]));
    lines
}
