//! Nodes that wait for a trigger: catch events, receive tasks and event-based gateways.

use perdure_journal::{Cause, IncidentKind, InstanceEvent};

use crate::run::{Entry, Run, StepResult, Stop};

pub(super) fn enter(run: &mut Run, mut entry: Entry) -> StepResult {
    let own = run.token(entry.token).node;
    let mut armings = Vec::new();
    for node in run.template.catching_nodes(own) {
        armings.extend(run.plan_waiters(node, entry.site())?);
    }
    // A start that needs all its triggers has had the one that its instance was born of.
    if let Cause::Starter { node, trigger, .. } = run.instance().cause
        && node == own
        && run.token(entry.token).via.is_none()
    {
        armings.retain(|arming| arming.trigger != trigger);
    }
    if armings.is_empty() {
        let message = "it would wait for ever: it has no trigger that can still come".into();
        return Err(Stop::Incident(IncidentKind::Expression, message));
    }
    entry.armings.extend(armings);
    let token = entry.commit(run);
    run.emit(InstanceEvent::NodeEntered { token });
    Ok(())
}
