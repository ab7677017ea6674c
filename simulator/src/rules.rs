//! What is always true, checked against what the store holds and not against the engine's own bookkeeping.

use std::collections::BTreeMap;

use perdure_graph::index::{prefix, query};
use perdure_graph::{Instance, NodeState, Phase, ROOT_TOKEN, Role, Token};
use perdure_journal::{Cause, IncidentKind, InstanceId, InstanceState, StepStatus, Time};
use perdure_machine::{Clock, Machine};
use perdure_recovery::{At, Filter, Reader};

/// Every instance, as last read.
#[derive(Default)]
pub struct World(pub BTreeMap<InstanceId, Instance>);

impl World {
    /// Panics if a rule is broken. `reader` has the machine's last commit.
    pub fn check<T>(&mut self, machine: &mut Machine<T>, clock: Clock, reader: &mut Reader) {
        if let Err(fault) = machine.compare_with_replay() {
            panic!("live state differs from replayed state: {fault}");
        }
        let ids = reader.instances(Filter::default(), 0, usize::MAX).unwrap();
        self.0.retain(|id, _| ids.contains(id));
        for id in ids {
            if self.0.get(&id).is_none_or(can_change) {
                self.0.insert(id, reader.instance(id, At::Latest).unwrap().unwrap().instance);
            }
        }
        for instance in self.0.values() {
            self.waits_or_has_an_incident(instance);
            self.ended_scopes_own_nothing(instance);
            failed_entries_arm_nothing(instance);
        }
        for place in [reader.jobs(0, usize::MAX).unwrap(), reader.tasks(0, usize::MAX).unwrap()].concat() {
            let state = self.0[&place.instance].tokens.get(&place.token).map(|token| &token.state);
            assert!(
                matches!(state, Some(NodeState::Job(_) | NodeState::Task(_))),
                "{place:?} outlives its token"
            );
        }
        if machine.next_work_in(clock) != Some(0) {
            nothing_is_overdue(reader, machine.time(clock));
        }
    }

    fn waits_or_has_an_incident(&self, instance: &Instance) {
        let kinds = || instance.tokens.values().filter_map(|token| Some(token.incident.as_ref()?.kind));
        assert!(kinds().all(|kind| kind != IncidentKind::Internal), "the engine is at fault: {instance:#?}");
        if instance.state != InstanceState::Active || instance.is_runnable() {
            return;
        }
        let waits = |token: &Token| match token.state {
            NodeState::Job(_) | NodeState::Task(_) => token.phase == Phase::Active,
            NodeState::Catching => !token.waiters.is_empty(),
            NodeState::Call { child: Some(child) } => !self.0[&child].state.has_ended(),
            _ => false,
        };
        if !instance.tokens.values().any(|token| waits(token))
            && kinds().all(|kind| kind == IncidentKind::Stuck)
        {
            let is_marked = |token: &Token| token.phase != Phase::Parked || token.incident.is_some();
            assert!(kinds().count() > 0, "it waits for nothing, and has no incident: {instance:#?}");
            assert!(
                instance.tokens.values().all(|token| is_marked(token)),
                "one is not `stuck`: {instance:#?}"
            );
        }
    }

    fn ended_scopes_own_nothing(&self, instance: &Instance) {
        let Instance { id, tokens, waiters, .. } = instance;
        if instance.state.has_ended() {
            assert!(
                tokens.len() == 1 && waiters.is_empty(),
                "it has ended, and owns something: {instance:#?}"
            );
            return;
        }
        for (id, token) in tokens.iter().filter(|(id, _)| **id != ROOT_TOKEN) {
            let is_owned = tokens.get(&token.scope).is_some_and(|scope| scope.children.contains(id));
            assert!(is_owned, "token {id} outlives its scope: {instance:#?}");
        }
        for (id, waiter) in waiters.iter() {
            let is_owned = tokens.get(&waiter.token).is_some_and(|owner| owner.waiters.contains(id));
            assert!(is_owned, "waiter {id} outlives its token: {instance:#?}");
        }
        if let Cause::Call { instance: parent, token, .. } = instance.cause {
            let call = self.0[&parent].tokens.get(&token).map(|token| &token.state);
            assert_eq!(call, Some(&NodeState::Call { child: Some(*id) }), "instance {id} outlives its call");
        }
    }
}

/// A failed run can be retried.
pub fn can_change(instance: &Instance) -> bool {
    !instance.state.has_ended() || instance.state == InstanceState::Failed
}

fn failed_entries_arm_nothing(instance: &Instance) {
    for token in
        instance.tokens.values().filter(|token| token.incident.is_some() && token.role == Role::Plain)
    {
        if matches!(token.phase, Phase::Arrived | Phase::Joined) {
            let is_bare = token.waiters.is_empty() && token.state == NodeState::None;
            assert!(is_bare, "a failed entry has left something behind: {instance:#?}");
        }
    }
}

/// Where a retry has met the very same failures in expressions, it must have changed nothing else.
pub fn failing_again_changes_nothing(before: &Instance, after: &Instance) {
    let incidents = |instance: &Instance| {
        let tokens = instance.tokens.iter();
        tokens
            .filter_map(|(id, token)| Some((*id, token.phase.clone(), token.incident.clone()?)))
            .collect::<Vec<_>>()
    };
    let rest = |instance: &Instance| {
        let tokens =
            instance.tokens.iter().map(|(id, token)| (*id, token.locals.clone(), token.state.clone()));
        (tokens.collect::<Vec<_>>(), instance.waiters.clone(), instance.passed.clone())
    };
    let failed = incidents(before);
    let is_repeatable =
        |kind| matches!(kind, IncidentKind::Expression | IncidentKind::NoRoute | IncidentKind::Stuck);
    if !before.is_runnable()
        && failed == incidents(after)
        && failed.iter().all(|(.., incident)| is_repeatable(incident.kind))
    {
        assert_eq!(rest(before), rest(after), "a step that failed again did something");
    }
}

/// A run has no incidents: its retry begins steps anew, but none that has completed or was skipped.
pub fn finished_steps_stand(before: &Instance, after: &Instance) {
    let of = |run: &Instance, node| {
        let step = &run.progress.as_ref().unwrap().steps[node];
        (step.status, step.started_ms, step.ended_ms, run.passed.get(node).copied())
    };
    for (node, step) in &before.progress.as_ref().unwrap().steps {
        if matches!(step.status, StepStatus::Completed | StepStatus::Skipped) {
            assert_eq!(of(before, node), of(after, node), "a retry has touched a finished step");
        }
    }
}

/// A machine at rest has set nothing aside.
fn nothing_is_overdue(reader: &Reader, time: Time) {
    assert_eq!(query::first(reader.index(), &prefix::runnable()).unwrap(), None);
    for (by_wall_clock, now_ms) in [(false, time.elapsed_ms), (true, time.wall_ms)] {
        // A wall clock that has not been set fires nothing.
        if by_wall_clock && !time.is_trusted() {
            continue;
        }
        let first = query::timers(reader.index(), by_wall_clock, &[], 1).unwrap().pop();
        assert!(first.as_ref().is_none_or(|timer| timer.due_ms > now_ms), "{first:?} has not fired");
    }
}
