//! The instance itself and its subprocesses: embedded, event and transaction. A scope completes with its last token.

use std::collections::BTreeMap;

use perdure_journal::{InstanceEvent, NodeIx, TokenId, Variables};
use serde::{Deserialize, Serialize};

use super::join::Join;
use crate::run::{Entry, Run, StepResult};
use crate::{Fault, Phase, ROOT_TOKEN};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Its event subprocesses are disarmed.
    pub(crate) interrupted: bool,
    /// Those of its joins that have a token or have fired.
    pub(crate) joins: BTreeMap<NodeIx, Join>,
}

pub(super) fn enter(run: &mut Run, mut entry: Entry, scope: &perdure_model::Scope) -> StepResult {
    let template = run.template.clone();
    for inner in scope.event_subprocesses.iter().filter_map(|inner| template.scope(*inner)) {
        for start in &inner.starts {
            let armings = run.plan_waiters(*start, entry.site())?;
            entry.armings.extend(armings);
        }
    }
    let token = entry.commit(run);
    run.emit(InstanceEvent::ScopeEntered { token });
    // The others are born with their first token, as is one that a token was moved into.
    if token != ROOT_TOKEN && !scope.triggered && run.token(token).children.is_empty() {
        scope.entry.iter().for_each(|node| _ = run.place(token, *node));
    }
    Ok(())
}

/// Cancels all in a scope but the token `spared`, and lets nothing more start there.
pub(super) fn interrupt(run: &mut Run, scope: TokenId, spared: Option<TokenId>) -> Result<(), Fault> {
    run.close_inner_waiters(scope);
    run.emit(InstanceEvent::ScopeInterrupted { token: scope });
    run.cancel_others(scope, spared)
}

pub(crate) fn start_event_subprocess(
    run: &mut Run,
    scope: TokenId,
    start: NodeIx,
    interrupting: bool,
    variables: Variables,
) -> Result<(), Fault> {
    if interrupting {
        interrupt(run, scope, None)?;
    }
    let (subprocess, start) = place_event_subprocess(run, scope, start, variables);
    run.proceed(subprocess)?;
    if run.token(subprocess).phase == Phase::Active { run.proceed(start) } else { Ok(()) }
}

/// Gives its token and that of its start, which keeps what the trigger brought should the entry fail.
pub(super) fn place_event_subprocess(
    run: &mut Run,
    scope: TokenId,
    start: NodeIx,
    variables: Variables,
) -> (TokenId, TokenId) {
    let subprocess = run.place(scope, run.template.node(start).scope);
    let start = run.place(subprocess, start);
    run.give_result(start, variables);
    (subprocess, start)
}
