//! What a store holds, as text. It has none of the engine's words, which a later release may change.

use std::fmt::{Debug, Write};

use perdure_graph::{NodeState, ROOT_TOKEN, Token, webhook};
use perdure_journal::Awaits;
use perdure_recovery::{At, Filter, Reader, Seen};
use sha2::{Digest, Sha256};

use crate::frozen::StoreFile;

pub fn text(file: &StoreFile) -> String {
    let mut text =
        format!("export: SHA-256 {}\n", hex::encode(Sha256::digest(file.perdure(0, &["export"]).0)));
    file.read(|store, reader| {
        let (found, snapshot) = (reader.verify(None).unwrap(), store.snapshot().unwrap());
        assert_eq!(found.problems, []);
        let (position, chain) = (found.head.0, hex::encode(found.head.1));
        let _ = writeln!(
            text,
            "journal: {} records, anchor {}, head {position}:{chain}",
            found.records, found.anchor
        );
        let (backup, listeners) = (snapshot.backup().unwrap(), snapshot.listeners().unwrap());
        let _ = writeln!(
            text,
            "store: {}, backup {backup:?}, listeners {listeners:?}",
            hex::encode(store.identity().id)
        );

        for definition in reader.definitions().unwrap().iter().filter(|definition| definition.deployed) {
            let (name, version, enabled) = (&definition.name, definition.latest(), definition.enabled);
            let _ = writeln!(text, "definition {name}: version {version}, enabled {enabled}");
            for starter in definition.starters.values() {
                let _ = writeln!(text, "  starts on {}", awaited(starter.awaits, &starter.name, &None));
            }
            if let Some(hook) = &definition.webhook {
                let _ = writeln!(text, "  token {}", webhook::token(&store.identity().secret, &hook.seed));
            }
        }
        for id in reader.messages(None, 0, usize::MAX).unwrap() {
            let message = reader.message(id).unwrap();
            let claims: Vec<_> = message.claims.values().map(|claim| claim.standing).collect();
            let _ = writeln!(
                text,
                "message {id}: {} {:?}, until {:?}, {claims:?}",
                message.name, message.key, message.expires_ms
            );
        }
        text.extend(instances(reader).iter().map(instance));
    });
    text
}

pub fn instances(reader: &mut Reader) -> Vec<Seen> {
    let ids = reader.instances(Filter::default(), 0, usize::MAX).unwrap();
    ids.into_iter().map(|id| reader.instance(id, At::Latest).unwrap().unwrap()).collect()
}

pub fn instance(Seen { instance, table, definition, .. }: &Seen) -> String {
    let (id, key, state) = (instance.id, instance.key.as_deref().unwrap_or("no key"), instance.state.name());
    let erased = if instance.erased_at.is_some() { ", erased" } else { "" };
    let mut text = format!("instance {id}: {definition} ({key}), {state}{erased}\n");
    let passed = instance.passed.iter().map(|(node, times)| format!(" {} {times}", table.node(*node).id));
    let _ = writeln!(text, "  passed{}", passed.collect::<Vec<_>>().join(","));
    for (name, json) in instance.variables_at(ROOT_TOKEN) {
        let _ = writeln!(text, "  {name} = {json:.80}");
    }
    // Three stand for a crowd.
    let mut tokens: Vec<_> = instance.tokens.values().map(|token| (table.node(token.node), token)).collect();
    tokens.sort_by_key(|(node, _)| &node.id);
    for (node, token) in tokens.chunk_by(|one, other| one.0 == other.0).flat_map(|same| same.iter().take(3)) {
        if !instance.state.has_ended() && (token.node != 0 || token.incident.is_some()) {
            let _ = writeln!(text, "  at {}: {}", node.id, doing(token));
        }
    }
    for waiter in instance.waiters.values() {
        let what = awaited(waiter.awaits, &waiter.name, &waiter.key);
        let _ = writeln!(text, "  {} awaits {what}", table.node(waiter.node).id);
    }
    text
}

fn doing(token: &Token) -> String {
    let state = match &token.state {
        NodeState::Job(job) => {
            let (status, attempt) = (variant(&job.status), job.failures + 1);
            let once = if job.idempotent { "" } else { ", not idempotent" };
            format!(
                "job {} `{}`, {status}, attempt {attempt} of {}{once}",
                job.id, job.job_type, job.attempts
            )
        }
        NodeState::Task(task) => format!("task {} for {:?}", task.id, task.actors),
        other => variant(other),
    };
    let incident = token.incident.as_ref().map(|incident| format!(", incident {}", incident.kind.name()));
    format!("{}, {}, {state}{}", variant(&token.role), variant(&token.phase), incident.unwrap_or_default())
}

fn awaited<T: Debug>(awaits: Awaits, name: &Option<T>, key: &Option<T>) -> String {
    let what = if let Awaits::Timer(next) = awaits { format!("{:?}", next.due) } else { variant(&awaits) };
    [name, key].into_iter().flatten().fold(what, |text, part| format!("{text} {part:?}"))
}

/// The name of an enum's variant.
pub fn variant(value: &impl Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}
