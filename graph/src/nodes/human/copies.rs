//! Copies: people who are told of an instance, and hold nothing up.

use perdure_journal::{InstanceEvent, Text, Variables};
use serde::{Deserialize, Serialize};

use super::assign::people;
use crate::run::Run;
use crate::variables::parse;
use crate::{Limits, Refusal};

/// The variables that name them.
pub(crate) const AT_START: &str = "f_ccActors";
pub(super) const WITH_ACTION: &str = "tf_ccActors";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopyOf {
    pub is_read: bool,
    /// By the wall clock.
    pub sent_ms: i64,
}

/// The people in one of the variables that a command brings.
pub(crate) fn named_in(variables: &Variables, name: &str, limits: &Limits) -> Result<Vec<Text>, Refusal> {
    let Some((_, json)) = variables.iter().rfind(|(given, _)| **given == *name) else {
        return Ok(Vec::new());
    };
    people(&parse(json), limits).map_err(|cause| Refusal::invalid(format!("in `{name}`: {cause}")))
}

pub(crate) fn send(run: &mut Run, users: Vec<Text>) {
    for user in users {
        if !run.instance().copies.contains_key(&user) {
            run.emit(InstanceEvent::CopyCreated { user });
        }
    }
}

pub(crate) fn send_by_hand(run: &mut Run, users: Vec<Text>) -> Result<(), Refusal> {
    if run.instance().erased_at.is_some() {
        return Err(Refusal::conflict(format!("the data of instance {} was erased", run.instance().id)));
    }
    let users: Vec<_> = users.into_iter().map(perdure_expr::Value::Text).collect();
    match people(&users.into(), run.turn.limits).map_err(Refusal::limit)? {
        users if users.is_empty() => Err(Refusal::invalid("a copy needs someone to go to".into())),
        users => {
            send(run, users);
            Ok(())
        }
    }
}

pub(crate) fn mark_read(run: &mut Run) -> Result<(), Refusal> {
    let user = run
        .turn
        .actor
        .clone()
        .ok_or_else(|| Refusal::invalid("name the actor who has read the copy".into()))?;
    let copy = run.instance().copies.get(&user);
    let copy = copy.ok_or_else(|| {
        Refusal::not_found(format!("`{user}` has no copy of instance {}", run.instance().id))
    })?;
    if !copy.is_read {
        run.emit(InstanceEvent::CopyRead { user });
    }
    Ok(())
}
