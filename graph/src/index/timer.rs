//! The rows of timers, which sort by when they are due.

use perdure_journal::{DefinitionId, Due, Stream, TokenId, WaiterId};

use super::{Key, prefix};

/// What in a stream a timer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    /// A message's time to live. It sorts first, so that nothing due at the same instant takes the message.
    Expiry,
    /// A waiter or starter.
    Waiter(WaiterId),
    /// The lease or backoff of this token's job.
    Job(TokenId),
    /// A definition may have room again.
    Admission,
}

/// Flipping the sign bit makes times sort as unsigned numbers.
const SIGN: u64 = 1 << 63;

pub(super) fn timer_key(due: Due, stream: Stream, alarm: Alarm) -> Key {
    let (Due::Wall(at) | Due::Elapsed(at)) = due;
    let (kind, stream, part) = match (stream, alarm) {
        (Stream::Message(id), Alarm::Expiry) => (0_u64, id, 0),
        (Stream::Instance(id), Alarm::Waiter(waiter)) => (1, id, waiter),
        (Stream::Instance(id), Alarm::Job(token)) => (2, id, token),
        (Stream::Definition(id), Alarm::Admission) => (3, id.into(), 0),
        (Stream::Definition(id), Alarm::Waiter(starter)) => (4, id.into(), starter),
        _ => unreachable!("{stream} has no alarm {alarm:?}"),
    };
    prefix::timers(matches!(due, Due::Wall(_)))
        .number(at.cast_unsigned() ^ SIGN)
        .number(kind)
        .number(stream)
        .number(part)
}

/// The time, stream and alarm of a timer's row.
pub(super) fn read_timer(key: &Key) -> (i64, Stream, Alarm) {
    let [at, kind, stream, part] = key.tail();
    let (stream, alarm) = match kind {
        0 => (Stream::Message(stream), Alarm::Expiry),
        1 => (Stream::Instance(stream), Alarm::Waiter(part)),
        2 => (Stream::Instance(stream), Alarm::Job(part)),
        3 => (Stream::Definition(stream as DefinitionId), Alarm::Admission),
        _ => (Stream::Definition(stream as DefinitionId), Alarm::Waiter(part)),
    };
    ((at ^ SIGN).cast_signed(), stream, alarm)
}
