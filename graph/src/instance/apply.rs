//! How events change an instance. What belongs to one kind of node is in that kind's file.

use perdure_journal::{Awaits, FlowIx, IncidentKind, InstanceEvent, InstanceState, NodeTable, TokenId};

use super::{Incident, Instance, Phase, ROOT_TOKEN, Role, Token, Waiter};
use crate::nodes::human::path::{self, Path};
use crate::nodes::human::{self, FirstTask, countersign};
use crate::nodes::question::Question;
use crate::nodes::{compensation, job, join, multi_instance};
use crate::run::Effort;
use crate::{CopyOf, DoneTask, Locals, NodeState, Progress, Stamp, Task};

impl Instance {
    pub fn apply(&mut self, event: InstanceEvent, stamp: Stamp, table: &NodeTable) {
        use InstanceEvent::*;
        self.track_progress(&event, stamp, table);
        self.count_effort(&event);
        match event {
            Started { definition, version, nonce, cause, streak, key, initiator } => {
                let started_ms = stamp.time.wall_ms;
                *self = Self {
                    definition,
                    version,
                    nonce,
                    cause,
                    key,
                    last_actor: initiator.clone(),
                    initiator,
                    started_ms,
                    effort: Effort::inheriting(streak),
                    ..Self::blank(self.id)
                };
                self.add_token(Token { streak, ..Token::default() });
            }
            Ended { state } => {
                (self.state, self.ended_ms) = (state, Some(stamp.time.wall_ms));
                self.open_incidents = 0;
                self.joining.clear();
                self.change(ROOT_TOKEN, |root| {
                    *root = Token {
                        phase: Phase::Active,
                        locals: std::mem::take(&mut root.locals),
                        ..Token::default()
                    }
                });
            }
            Suspended {} => self.state = InstanceState::Suspended,
            Resumed {} => self.state = InstanceState::Active,
            Erased {} => self.erased_at = Some(stamp.position),
            Forked { source, source_key } => {
                self.sources.push((source, source_key));
                self.state = InstanceState::Suspended;
                self.done.clear();
                self.copies.clear();
            }
            VariablesSet { scope, variables } => self.token_mut(scope).locals.set_all(variables),
            IncidentRaised { token, kind, message } => {
                self.incidents_raised += 1;
                self.open_incidents += u64::from(self.token(token).incident.is_none());
                let number = self.incidents_raised;
                self.change(token, |token| {
                    token.incident = Some(Incident { number, kind, message });
                    // A job whose failure was kept is open again, for a retry or an operator's result.
                    if let (Phase::Failing { .. }, IncidentKind::Job) = (&token.phase, kind) {
                        token.phase = Phase::Active;
                    }
                });
            }
            IncidentResolved { token } => {
                self.open_incidents -= u64::from(self.token(token).incident.is_some());
                self.change(token, |token| (token.incident, token.streak) = (None, 0))
            }

            TokenPlaced { scope, node, streak } => {
                self.add_token(Token { scope, node, streak, ..Token::default() })
            }
            TokenArrived { scope, flow } => self.add_token(Token {
                scope,
                node: table.flow(flow).target,
                via: Some(flow),
                ..Token::default()
            }),
            HeldBack { token, until } => {
                self.held_back.entry(until).or_default().push(token);
                self.change(token, |token| token.is_held_back = true);
            }
            NodeEntered { token } | JobSuspended { token } => self.activate(token, NodeState::Catching),
            Triggered { token, streak, variables } => self.give_result(token, variables.into(), streak),
            ResultMerged { token } => {
                for (name, json) in self.token(token).result.to_variables() {
                    self.token_mut(self.owner_of(token, &name)).locals.set(name, json);
                }
                self.change(token, Token::drop_result);
            }
            OutputsMapped { token } => self.change(token, Token::drop_result),
            NodeCompleted { token, taken } => self.complete(token, &taken, table),
            TokenCancelled { token } => {
                let cancelled = self.remove_token(token);
                compensation::give_back(self, *cancelled);
            }
            Thrown { token, .. } => {
                self.passed.count(self.token(token).node);
                self.activate(token, NodeState::Thrown(Box::default()));
            }
            ErrorRaised { token, code, message, variables } => self.change(token, |token| {
                (token.phase, token.result, token.streak) =
                    (Phase::Raising { code, message }, variables.into(), 0);
            }),
            ScopeEntered { token } => {
                path::end_trail(self.token_mut(token));
                self.activate(token, NodeState::Scope(Box::default()));
                self.token(token).children.clone().iter().for_each(|child| self.refresh(*child));
            }
            ScopeInterrupted { token } => self.token_mut(token).state.scope_mut().interrupted = true,

            EscalationKept { token, code, variables } => self.kept_escalations.push((token, code, variables)),
            EscalationsReleased {} => self.kept_escalations.clear(),

            TokenParked { token } => join::park(self, token),
            Joined { token, consumed, latches } => join::fire(self, token, &consumed, latches),
            TokenSwallowed { token } => join::swallow(self, token),
            JoinReset { scope, node } => join::reset(self, scope, node),

            WaiterOpened { token, node, trigger, awaits, persistent, name, key } => {
                let (since, holds, primed) = (stamp.command, false, None);
                self.open_waiter(Waiter {
                    token,
                    node,
                    trigger,
                    awaits,
                    persistent,
                    name,
                    key,
                    since,
                    holds,
                    primed,
                });
            }
            WaiterFired { waiter, .. } => {
                self.siblings_of(waiter)
                    .into_iter()
                    .for_each(|sibling| self.waiter_mut(sibling).primed = None);
            }
            WaiterPrimed { waiter, variables, .. } => self.waiter_mut(waiter).primed = Some(variables),
            WaiterRearmed { waiter, next } => self.waiter_mut(waiter).awaits = Awaits::Timer(next),
            ConditionChanged { waiter, holds } => self.waiter_mut(waiter).holds = holds,
            WaiterClosed { waiter } => self.close_waiter(waiter),
            MessageJoined { .. } | MessageDropped { .. } | Moved { .. } | Toiled { .. } | RanAway {} => {}

            JobCreated { token, job, attempts, idempotent, job_type } => {
                let job_type = job_type.or_else(|| table.node(self.token(token).node).job_type.clone());
                job::create(self, token, job, job_type.unwrap_or_default(), attempts, idempotent);
            }
            JobHandedOut { token, lease } => {
                self.change(token, |token| token.state.job_mut().hand_out(lease))
            }
            LeaseExtended { token, until_ms } => self.token_mut(token).state.job_mut().extend(until_ms),
            JobFailed { token, backoff_until_ms, message } => {
                job::apply_failure(self, token, backoff_until_ms, message)
            }
            JobReleased { token } => self.token_mut(token).state.job_mut().release(),
            JobInterrupted { token } => self.token_mut(token).state.job_mut().interrupt(),
            AttemptsSet { token, attempts } => self.token_mut(token).state.job_mut().attempts = attempts,
            JobRenewed { token } => self.change(token, |token| {
                (token.phase, token.result) = (Phase::Active, Locals::default());
                token.state.job_mut().renew();
            }),
            JobCompleted { token, variables } => self.give_result(token, variables.into(), 0),
            TaskCreated { token, task: id, bars_initiator, form, actors } => {
                let created_ms = stamp.time.wall_ms;
                let task = Task {
                    id,
                    actors,
                    claimed_from: None,
                    created_ms,
                    form,
                    is_countersign: false,
                    bars_initiator,
                    brought: Locals::default(),
                };
                human::create(self, token, task);
            }
            TaskActed { token, action, variables, .. } if !action.ends_task() => {
                self.token_mut(token).state.task_mut().brought.set_all(variables)
            }
            TaskActed { token, task, action, overridden, by, comment, variables, .. } => {
                let (node, done_ms) = (self.token(token).node, stamp.time.wall_ms);
                let Task { created_ms, form, .. } = self.token(token).state.task();
                let (created_ms, form) = (*created_ms, form.clone());
                let done = DoneTask {
                    task,
                    token,
                    node,
                    form,
                    action,
                    overridden,
                    by,
                    comment,
                    created_ms,
                    done_ms,
                };
                human::end(self, token, done, variables);
            }
            TaskReassigned { token, actors, claimed_from } => {
                let task = self.token_mut(token).state.task_mut();
                (task.actors, task.claimed_from) = (actors, claimed_from);
            }
            Steered { token, actors } => self.path_mut(token).steer = actors,
            TrailSet { token, trail } => self.path_mut(token).trail = trail,
            Asked { token, is_for_task, found, groups, last_actor } => {
                if is_for_task {
                    FirstTask::note(self, token);
                }
                self.path_mut(token).question = Some(Question { found, groups, last_actor });
            }
            AskedAgain { token } => {
                self.path_mut(token).question = None;
                self.change(token, |token| {
                    (token.phase, token.state, token.result) =
                        (Phase::Joined, NodeState::None, Locals::default())
                });
            }
            ActedLast { by } => self.last_actor = by,
            // An empty name is one that has been erased.
            CopyCreated { user } if user.is_empty() => {}
            CopyCreated { user } => {
                _ = self.copies.insert(user, CopyOf { is_read: false, sent_ms: stamp.time.wall_ms })
            }
            CopyRead { user } => _ = self.copies.entry(user).and_modify(|copy| copy.is_read = true),
            CountersignBegan { token, sequential, signers } => {
                countersign::apply_beginning(self, token, sequential, signers)
            }
            SignersChanged { token, removed, added } => {
                self.change(token, |token| token.state.countersign_mut().change_signers(removed, added))
            }
            CountersignTested { token } => self.change(token, |token| token.state.countersign_mut().tested()),
            CountersignEnded { token } => countersign::apply_end(self, token),

            ChildStarted { token, child } => {
                path::end_trail(self.token_mut(token));
                self.activate(token, NodeState::Call { child: Some(child) });
            }
            ChildEnded { token, .. } => {
                self.change(token, |token| token.state = NodeState::Call { child: None })
            }

            LoopBegan { token } => {
                self.token_mut(token).role = Role::Loop;
                self.activate(token, NodeState::StandardLoop { passes: 0 });
            }
            MultiInstanceBegan { token, count, at_once, items, output } => {
                multi_instance::begin(self, token, count, at_once, items, output);
            }
            IterationBegan { token } => self.begin_iteration(token),
            SlotFilled { token, value } => multi_instance::fill_slot(self, token, value),
            LoopStopped { token } => self.change(token, |token| token.state.multi_instance_mut().stop()),

            CompensationArmed { token } => compensation::remember(self, token),
            CompensationThrown { token, scopes, activity } => {
                compensation::cover(self, token, scopes, activity)
            }
            UndoBegan { token, scope, completion, by_handler } => {
                compensation::revive(self, token, scope, completion, by_handler);
            }

            RunBegan { trigger } => self.progress = Some(Box::new(Progress::new(trigger, table))),
            Delivered { sources, .. } => self.sources.extend(sources.into_iter().map(|run| (run, None))),
            StepSettled { taken, .. } => taken.iter().for_each(|flow| self.note_taken(*flow)),
            Spent { .. } | CallInterrupted { .. } => {}
            StepFailed { token, fails_run, message } => {
                self.change(token, |token| token.phase = Phase::Failing { message, fails_run })
            }
            AttemptFailed { token, .. } => {
                self.token_mut(token).failed_calls += 1;
                self.activate(token, NodeState::Catching);
            }
            RunReopened {} => {
                (self.state, self.ended_ms) = (InstanceState::Active, None);
                self.change(ROOT_TOKEN, |root| root.phase = Phase::Arrived);
            }
            ItemsAppended { name, .. } if name.is_empty() => {}
            ItemsAppended { name, items } => self.token_mut(ROOT_TOKEN).locals.append(name, &items),
        }
    }

    fn note_taken(&mut self, flow: FlowIx) {
        let (number, bit) = (flow / u64::BITS, 1 << (flow % u64::BITS));
        match self.taken.get_mut(&number) {
            Some(word) => *word |= bit,
            None => self.taken.insert(number, bit),
        }
    }

    fn path_mut(&mut self, token: TokenId) -> &mut Path {
        self.token_mut(token).path.get_or_insert_default()
    }

    fn begin_iteration(&mut self, scope: TokenId) {
        let (parent, mut path) = (self.token_mut(scope), None);
        let (index, streak) = match &mut parent.state {
            NodeState::MultiInstance(each) => each.next_iteration(),
            NodeState::StandardLoop { passes } => (std::mem::replace(passes, *passes + 1), parent.streak + 1),
            NodeState::Countersign(countersign) => {
                let (index, signer) = countersign.next_iteration();
                path = Some(Box::new(Path { steer: signer.into_iter().collect(), ..Path::default() }));
                (index, parent.streak)
            }
            _ => unreachable!("only a loop has iterations"),
        };
        let node = parent.node;
        self.add_token(Token { scope, node, role: Role::Iteration(index), streak, path, ..Token::default() });
    }

    fn complete(&mut self, token: TokenId, taken: &[FlowIx], table: &NodeTable) {
        let Token { node, scope, role, state, streak, path, .. } = *self.remove_token(token);
        // A throw counted when it threw.
        if matches!(role, Role::Plain | Role::Iteration(_)) && !matches!(state, NodeState::Thrown(_)) {
            self.passed.count(node);
        }
        // When the scope completes, it goes on where its last token stopped.
        self.token_mut(scope).streak = streak;
        if let NodeState::Countersign(_) = self.token(scope).state {
            self.change(scope, |parent| parent.state.countersign_mut().count_signature());
        }
        let mut path = path.filter(|_| taken.len() == 1).and_then(|path| Path::along(path.trail_past(node)));
        for &flow in taken {
            self.note_taken(flow);
            let (node, streak) = (table.flow(flow).target, streak.saturating_add(1));
            self.add_token(Token {
                scope,
                node,
                via: Some(flow),
                streak,
                path: path.take(),
                ..Token::default()
            });
        }
    }
}

impl Token {
    fn drop_result(&mut self) {
        (self.phase, self.result) = (Phase::Leaving, Locals::default());
    }
}
