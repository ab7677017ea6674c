//! How each kind of row begins.

use perdure_journal::{DefinitionId, InstanceId, InstanceState};

use super::Key;

pub fn definitions() -> Key {
    Key::new(b'd')
}

pub(crate) fn definition(name: &str) -> Key {
    definitions().text(name)
}

pub fn version(definition: DefinitionId, version: u32) -> Key {
    Key::new(b'v').number(definition).number(version)
}

pub(crate) fn webhook(fingerprint: &[u8]) -> Key {
    Key::new(b'8').bytes(fingerprint)
}

pub fn catchers(message: &str) -> Key {
    Key::new(b'c').text(message)
}

pub(crate) fn signal_starters(signal: &str) -> Key {
    Key::new(b'a').text(signal)
}

pub fn all_instances() -> Key {
    Key::new(b'i')
}

pub fn instances(definition: DefinitionId, state: InstanceState) -> Key {
    all_instances().number(definition).byte(state as u8)
}

pub fn keyed(key: &str) -> Key {
    Key::new(b'k').text(key)
}

pub fn runnable() -> Key {
    Key::new(b'r')
}

/// The empty key is no key, so it can stand for none.
pub(crate) fn message_waiters(definition: DefinitionId, message: &str, key: Option<&str>) -> Key {
    Key::new(b'w').number(definition).text(message).text(key.unwrap_or_default())
}

pub fn halted_waiters(definition: DefinitionId, message: &str, key: &str) -> Key {
    Key::new(b'x').number(definition).text(message).text(key)
}

pub(crate) fn signal_waiters(signal: &str) -> Key {
    Key::new(b's').text(signal)
}

pub fn timers(by_wall_clock: bool) -> Key {
    Key::new(b't').byte(u8::from(by_wall_clock))
}

pub fn ready_jobs() -> Key {
    Key::new(b'j')
}

pub fn jobs_in_flight() -> Key {
    Key::new(b'f')
}

pub fn busy_jobs() -> Key {
    Key::new(b'b')
}

pub fn tasks() -> Key {
    Key::new(b'u')
}

pub fn halted_tasks() -> Key {
    Key::new(b'y')
}

pub fn tasks_for(user: Option<&str>) -> Key {
    Key::new(b'p').text(user.unwrap_or_default())
}

pub fn done_tasks(user: &str) -> Key {
    Key::new(b'o').text(user)
}

pub fn all_done_tasks() -> Key {
    Key::new(b'0').byte(b'o')
}

pub fn troubled() -> Key {
    Key::new(b'0').byte(b'i')
}

pub fn stopped() -> Key {
    Key::new(b'0').byte(b's')
}

pub fn resting(definition: DefinitionId, version: u32) -> Key {
    Key::new(b'9').byte(b'r').number(definition).number(version)
}

pub fn crowded(definition: DefinitionId, version: u32) -> Key {
    Key::new(b'9').byte(b'c').number(definition).number(version)
}

pub fn copies(user: &str, is_read: bool) -> Key {
    Key::new(b'e').text(user).byte(u8::from(is_read))
}

pub fn initiated(user: &str) -> Key {
    Key::new(b'l').text(user)
}

pub fn called(caller: InstanceId) -> Key {
    Key::new(b'0').byte(b'c').number(caller)
}

pub fn forks(source: InstanceId) -> Key {
    Key::new(b'1').number(source)
}

pub(crate) fn forks_of_key(key: &str) -> Key {
    Key::new(b'7').text(key)
}

pub(crate) fn messages_keyed(key: &str) -> Key {
    Key::new(b'2').text(key)
}

pub(crate) fn messages_of(instance: InstanceId) -> Key {
    Key::new(b'3').number(instance)
}

pub fn receipt_expiries() -> Key {
    Key::new(b'4')
}

pub(crate) fn refusals() -> Key {
    Key::new(b'5')
}

pub fn anchor() -> Key {
    Key::new(b'6')
}

pub fn messages() -> Key {
    Key::new(b'm')
}

pub(crate) fn held(definition: DefinitionId, name: &str, key: Option<&str>) -> Key {
    Key::new(b'h').number(definition).text(name).text(key.unwrap_or_default())
}

pub(crate) fn guarded(definition: DefinitionId) -> Key {
    Key::new(b'g').number(definition)
}

pub(crate) fn joined(definition: DefinitionId, key: &str, name: &str) -> Key {
    Key::new(b'n').number(definition).text(key).text(name)
}

pub(crate) fn joined_until_end(definition: DefinitionId, key: &str, queue: bool) -> Key {
    Key::new(b'q').number(definition).text(key).byte(u8::from(queue))
}
