//! Every kind of row, and its key.

use perdure_journal::{
    DefinitionId, Due, InstanceId, InstanceState, MessageId, NodeIx, Nonce, Position, SealedSecret, Stream,
    Text, WaiterId, WorkId,
};

use super::timer::timer_key;
use super::{Alarm, Key, Place, prefix};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Row {
    DefinitionName {
        name: Text,
        definition: DefinitionId,
    },
    /// The record of its deployment.
    Version {
        definition: DefinitionId,
        version: u32,
        position: Position,
    },
    /// It has the secret too, so that a signature is checked without loading the definition.
    Webhook {
        fingerprint: Nonce,
        secret: Option<Box<SealedSecret>>,
        definition: DefinitionId,
    },
    /// Some version has a node that catches the message.
    Catcher {
        message: Text,
        definition: DefinitionId,
    },
    SignalStarter {
        signal: Text,
        definition: DefinitionId,
        starter: WaiterId,
    },

    Instance {
        definition: DefinitionId,
        state: InstanceState,
        version: u32,
        instance: InstanceId,
    },
    InstanceKey {
        key: Text,
        ended: bool,
        definition: DefinitionId,
        instance: InstanceId,
    },
    /// It has tokens that can move.
    Runnable {
        instance: InstanceId,
    },
    MessageWaiter {
        definition: DefinitionId,
        message: Text,
        key: Option<Text>,
        since: Position,
        instance: InstanceId,
        waiter: WaiterId,
    },
    /// A keyed waiter of a halted instance: its message is held, and goes to no other waiter or starter.
    HaltedWaiter {
        definition: DefinitionId,
        message: Text,
        key: Text,
        instance: InstanceId,
        waiter: WaiterId,
    },
    SignalWaiter {
        signal: Text,
        instance: InstanceId,
        waiter: WaiterId,
    },
    Timer {
        due: Due,
        stream: Stream,
        alarm: Alarm,
    },
    /// An open job has just one of the next three rows, since each row costs a write at both ends of its life.
    ReadyJob {
        job_type: Text,
        place: Place,
        node: NodeIx,
    },
    /// Non-idempotent, and with a handler in the process.
    JobInFlight(Place),
    /// Leased, backing off, suspended or stopped by an incident.
    BusyJob(Place, NodeIx),
    /// An open task has just one of the next two.
    Task(Place),
    HaltedTask(Place),
    /// With no user, for anyone.
    TaskFor {
        user: Option<Text>,
        place: Place,
    },
    /// It is for anyone but this user.
    TaskBarredTo {
        user: Text,
        task: WorkId,
    },
    DoneTask {
        user: Text,
        task: WorkId,
        instance: InstanceId,
    },
    /// Whoever did it.
    AnyDoneTask {
        task: WorkId,
        instance: InstanceId,
    },
    /// It has or has had an incident.
    Troubled {
        definition: DefinitionId,
        state: InstanceState,
        version: u32,
        instance: InstanceId,
    },
    /// It has an incident now.
    Stopped {
        definition: DefinitionId,
        state: InstanceState,
        version: u32,
        instance: InstanceId,
    },
    /// What an instance has at a node, but for the tokens that a ready or a busy job's row shows there.
    Resting {
        definition: DefinitionId,
        version: u32,
        node: NodeIx,
        tokens: u8,
        incidents: u8,
        instance: InstanceId,
    },
    /// In place of those, if it has too many tokens to go through at each turn.
    Crowded {
        definition: DefinitionId,
        version: u32,
        instance: InstanceId,
    },
    Copy {
        user: Text,
        is_read: bool,
        instance: InstanceId,
    },
    Initiated {
        user: Text,
        instance: InstanceId,
    },
    Called {
        caller: InstanceId,
        instance: InstanceId,
    },
    Fork {
        source: InstanceId,
        instance: InstanceId,
    },
    Message {
        name: Text,
        message: MessageId,
    },
    ForkOfKey {
        key: Text,
        instance: InstanceId,
    },
    /// The next two are there for as long as the message's records are.
    MessageKey {
        key: Text,
        message: MessageId,
    },
    /// The instance has thrown or taken it.
    MessageOf {
        instance: InstanceId,
        message: MessageId,
    },
    /// In elapsed time.
    ReceiptExpiry {
        at_ms: i64,
        receipt: Nonce,
    },
    /// Its words may quote what is to be erased.
    Refusal(Nonce),
    /// The last record that pruning has passed.
    Anchor(Position),
    /// For a definition's waiters: once under its key, and once under none, for the keyless ones.
    Held {
        definition: DefinitionId,
        name: Text,
        key: Option<Text>,
        message: MessageId,
    },
    Guarded {
        definition: DefinitionId,
        message: MessageId,
    },
    /// By the instance's key and not its id, so that a queue passes to the next instance without being rewritten.
    Joined {
        definition: DefinitionId,
        key: Text,
        name: Text,
        message: MessageId,
    },
    /// The same messages, by what happens to them when the instance ends.
    JoinedUntilEnd {
        definition: DefinitionId,
        key: Text,
        queue: bool,
        message: MessageId,
    },
}

impl Row {
    pub fn key(&self) -> Key {
        match self {
            Self::DefinitionName { name, definition } => prefix::definition(name).number(*definition),
            Self::Version { definition, version, position } => {
                prefix::version(*definition, *version).number(*position)
            }
            Self::Webhook { fingerprint, secret, definition } => prefix::webhook(fingerprint)
                .bytes(&perdure_journal::codec::to_bytes(secret))
                .number(*definition),
            Self::Catcher { message, definition } => prefix::catchers(message).number(*definition),
            Self::SignalStarter { signal, definition, starter } => {
                prefix::signal_starters(signal).number(*definition).number(*starter)
            }
            Self::Instance { definition, state, version, instance } => {
                prefix::instances(*definition, *state).number(*version).number(*instance)
            }
            Self::InstanceKey { key, ended, definition, instance } => {
                prefix::keyed(key).byte(u8::from(*ended)).number(*definition).number(*instance)
            }
            Self::Runnable { instance } => prefix::runnable().number(*instance),
            Self::MessageWaiter { definition, message, key, since, instance, waiter } => {
                prefix::message_waiters(*definition, message, key.as_deref())
                    .number(*since)
                    .number(*instance)
                    .number(*waiter)
            }
            Self::HaltedWaiter { definition, message, key, instance, waiter } => {
                prefix::halted_waiters(*definition, message, key).number(*instance).number(*waiter)
            }
            Self::SignalWaiter { signal, instance, waiter } => {
                prefix::signal_waiters(signal).number(*instance).number(*waiter)
            }
            Self::Timer { due, stream, alarm } => timer_key(*due, *stream, *alarm),
            Self::ReadyJob { job_type, place, node } => {
                prefix::ready_jobs().text(job_type).place_at(*place, *node)
            }
            Self::JobInFlight(place) => prefix::jobs_in_flight().place(*place),
            Self::BusyJob(place, node) => prefix::busy_jobs().place_at(*place, *node),
            Self::Task(place) => prefix::tasks().place(*place),
            Self::HaltedTask(place) => prefix::halted_tasks().place(*place),
            Self::TaskFor { user, place } => prefix::tasks_for(user.as_deref()).place(*place),
            Self::TaskBarredTo { user, task } => Key::new(b'z').text(user).number(*task),
            Self::DoneTask { user, task, instance } => {
                prefix::done_tasks(user).number(*task).number(*instance)
            }
            Self::AnyDoneTask { task, instance } => prefix::all_done_tasks().number(*task).number(*instance),
            Self::Troubled { definition, state, version, instance } => {
                prefix::troubled().number(*definition).byte(*state as u8).number(*version).number(*instance)
            }
            Self::Stopped { definition, state, version, instance } => {
                prefix::stopped().number(*definition).byte(*state as u8).number(*version).number(*instance)
            }
            Self::Resting { definition, version, node, tokens, incidents, instance } => {
                prefix::resting(*definition, *version)
                    .bytes(&[*tokens, *incidents])
                    .number(*node)
                    .number(*instance)
            }
            Self::Crowded { definition, version, instance } => {
                prefix::crowded(*definition, *version).number(*instance)
            }
            Self::Copy { user, is_read, instance } => prefix::copies(user, *is_read).number(*instance),
            Self::Initiated { user, instance } => prefix::initiated(user).number(*instance),
            Self::Called { caller, instance } => prefix::called(*caller).number(*instance),
            Self::ForkOfKey { key, instance } => prefix::forks_of_key(key).number(*instance),
            Self::Fork { source, instance } => prefix::forks(*source).number(*instance),
            Self::Message { name, message } => prefix::messages().text(name).number(*message),
            Self::Held { definition, name, key, message } => {
                prefix::held(*definition, name, key.as_deref()).number(*message)
            }
            Self::MessageKey { key, message } => prefix::messages_keyed(key).number(*message),
            Self::MessageOf { instance, message } => prefix::messages_of(*instance).number(*message),
            Self::ReceiptExpiry { at_ms, receipt } => {
                prefix::receipt_expiries().number(at_ms.cast_unsigned()).bytes(receipt)
            }
            Self::Refusal(receipt) => prefix::refusals().bytes(receipt),
            Self::Anchor(position) => prefix::anchor().number(*position),
            Self::Guarded { definition, message } => prefix::guarded(*definition).number(*message),
            Self::Joined { definition, key, name, message } => {
                prefix::joined(*definition, key, name).number(*message)
            }
            Self::JoinedUntilEnd { definition, key, queue, message } => {
                prefix::joined_until_end(*definition, key, *queue).number(*message)
            }
        }
    }
}
