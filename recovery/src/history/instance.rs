//! An instance's events in words.

use perdure_graph::{NodeState, ROOT_TOKEN, Role};
use perdure_journal::{Awaits, Cause, Due, InstanceEvent, StepStatus, TaskAction, Text, WorkId};

use super::teller::Teller;
use super::told::{Told, brief, due_time, listed, texts, told};

impl Teller<'_> {
    pub fn tell(&self, event: &InstanceEvent) -> Told {
        use InstanceEvent::*;
        match event {
            Started { version, cause, key, initiator, .. } => {
                self.started(*version, *cause, key.as_deref()).with("initiator", initiator.as_deref())
            }
            Ended { state } => {
                told("ended", format!("the instance is {}", state.name())).with("state", state.name())
            }
            Erased {} => told("erased", "its data is erased"),
            Forked { .. } => told("forked", "from here on it is its own, and suspended"),
            Moved { from, to } => {
                let (text, to) =
                    (format!("the token is moved to {}", self.called(*to)), &self.table.node(*to).id);
                told("moved", text).at_row(self.table.node(*from)).with("to", &**to)
            }
            Suspended {} => told("suspended", "the instance is suspended"),
            Resumed {} => told("resumed", "the instance is resumed"),
            VariablesSet { scope, variables } => {
                let text = if *scope == ROOT_TOKEN { "set" } else { "set locally" };
                self.token(*scope, "variables-set", text).with_variables("", variables)
            }
            IncidentRaised { token, kind, message } => self
                .token(*token, "incident-raised", format!("incident `{}`: {message}", kind.name()))
                .with("kind", kind.name())
                .with("message", &**message),
            IncidentResolved { token } => self.token(*token, "incident-resolved", "the incident is resolved"),

            TokenPlaced { node, .. } => {
                told("token-placed", "a token is placed").at_row(self.table.node(*node)).bookkeeping()
            }
            NodeEntered { token } => self.token(*token, "node-entered", "entered, to wait").bookkeeping(),
            Triggered { token, variables, .. } => {
                let triggered =
                    self.token(*token, "triggered", "has its result").with_variables(":", variables);
                triggered.bookkeeping_if(variables.is_empty())
            }
            ResultMerged { token } => self
                .token(*token, "result-merged", "wrote its result")
                .with_variables(":", &self.instance.token(*token).result.to_variables())
                .bookkeeping(),
            OutputsMapped { token } => {
                self.token(*token, "outputs-mapped", "mapped its outputs").bookkeeping()
            }
            NodeCompleted { token, taken } => {
                let flows = || taken.iter().map(|flow| self.table.flow(*flow));
                let targets = || flows().map(|flow| &self.table.node(flow.target).id);
                // A run's step is told of as it is settled.
                let is_step = self.instance.progress.is_some()
                    && !matches!(self.instance.token(*token).role, Role::Iteration(_));
                self.token(*token, "node-completed", self.onward(*token, taken))
                    .with("flows", texts(flows().map(|flow| &flow.id)))
                    .with("targets", texts(targets()))
                    .bookkeeping_if(is_step)
            }
            TokenCancelled { token } => self.token(*token, "token-cancelled", "cancelled"),
            Thrown { token, what } => {
                let text = format!("threw {}", listed(what));
                self.token(*token, "thrown", text.trim_end()).with("thrown", texts(what))
            }
            ErrorRaised { token, code, message, variables } => self
                .token(*token, "error-raised", format!("raised the error `{code}`"))
                .with("code", &**code)
                .with("message", message.as_deref())
                .with_variables(" with", variables),
            ScopeEntered { token } => {
                self.token(*token, "scope-entered", "entered").bookkeeping_if(*token == ROOT_TOKEN)
            }
            ScopeInterrupted { token } => self.token(*token, "scope-interrupted", "the scope is interrupted"),
            EscalationKept { token, code, .. } => self
                .token(*token, "escalation-kept", format!("keeps the escalation `{code}`"))
                .with("code", &**code),
            EscalationsReleased {} => {
                told("escalations-released", "the kept escalations climb on").bookkeeping()
            }
            Toiled { nodes } => told("toiled", format!("repeats work worth {nodes} nodes")).bookkeeping(),
            RanAway {} => told("ran-away", "it is halted as a runaway").bookkeeping(),
            HeldBack { token, until } => {
                let other = self.called(self.instance.token(*until).node);
                self.token(*token, "held-back", format!("waits for {other} to end"))
            }
            TokenArrived { flow, .. } => told("token-arrived", "a token is put back")
                .at_row(self.table.node(self.table.flow(*flow).target))
                .bookkeeping(),

            TokenParked { token } => self.token(*token, "token-parked", "a token waits at the join"),
            Joined { token, consumed, .. } => {
                self.token(*token, "join-fired", "the join fires").with("token_count", consumed.len() + 1)
            }
            TokenSwallowed { token } => {
                self.token(*token, "token-swallowed", "the join swallows a late token")
            }
            JoinReset { node, .. } => {
                told("join-reset", "the join is reset").at_row(self.table.node(*node)).bookkeeping()
            }

            WaiterOpened { node, trigger, awaits, persistent, name, key, .. } => {
                told("waiter-opened", format!("waits for{}", self.purpose(*trigger)))
                    .at_row(self.table.node(*node))
                    .with("waiter", self.instance.next_waiter())
                    .with("persistent", *persistent)
                    .with_trigger(*awaits, name.as_deref(), key.as_deref(), self.time)
            }
            WaiterFired { waiter, message } => {
                let lead = if message.is_some() { "took the held" } else { "got" };
                self.waiter(*waiter, "waiter-fired", lead, None).with("message_id", *message)
            }
            WaiterPrimed { waiter, message, variables } => self
                .waiter(*waiter, "waiter-primed", "got, as one of several triggers,", None)
                .with("message_id", *message)
                .with_variables(", bringing", variables),
            WaiterRearmed { waiter, next } => {
                self.waiter(*waiter, "waiter-rearmed", "waits again for", Some(Awaits::Timer(*next)))
            }
            ConditionChanged { waiter, holds } => {
                told("condition-changed", format!("its condition is now {holds}"))
                    .at_row(self.table.node(self.instance.waiters[waiter].node))
                    .with("waiter", *waiter)
                    .with("holds", *holds)
            }
            WaiterClosed { waiter } => self.waiter(*waiter, "waiter-closed", "no longer waits for", None),
            MessageJoined { message, name } => {
                told("message-joined", format!("message `{name}` is kept for a waiter"))
                    .with("message_id", *message)
                    .with("name", &**name)
            }
            MessageDropped { message, expired, name } => {
                let why = if *expired { "its time ran out" } else { "the instance is ending" };
                let dropped = told("message-dropped", format!("message `{name}` is dropped: {why}"));
                dropped.with("message_id", *message).with("name", &**name).with("expired", *expired)
            }

            JobCreated { token, job, attempts, idempotent, job_type } => {
                let of_node = &self.table.node(self.instance.token(*token).node).job_type;
                let job_type = job_type.as_deref().or(of_node.as_deref()).unwrap_or_default();
                let once = if *idempotent { "" } else { ", not idempotent" };
                self.token(*token, "job-created", format!("job {job} of type `{job_type}` is created{once}"))
                    .with("job", *job)
                    .with("job_type", job_type)
                    .with("max_attempts", *attempts)
                    .with("idempotent", *idempotent)
            }
            JobHandedOut { token, lease: None } => {
                self.work(*token, "job-handed-out", "is handed to a handler")
            }
            JobHandedOut { token, lease: Some(lease) } => {
                self.until(*token, "job-handed-out", "is leased", lease.until_ms)
            }
            LeaseExtended { token, until_ms } => {
                self.until(*token, "lease-extended", "stays leased", *until_ms)
            }
            JobCompleted { token, variables } => {
                self.work(*token, "job-completed", "is completed").with_variables(" with", variables)
            }
            JobFailed { token, backoff_until_ms, message } => self
                .work(
                    *token,
                    "job-failed",
                    &format!("failed{}: {message}", self.attempt(*token, *backoff_until_ms)),
                )
                .with("message", &**message)
                .with("until", backoff_until_ms.map(|at| due_time(Due::Elapsed(at), self.time))),
            JobReleased { token } => self.work(*token, "job-released", "is offered again"),
            JobInterrupted { token } => {
                self.work(*token, "job-interrupted", "is interrupted, and may have taken effect")
            }
            JobRenewed { token } => {
                self.work(*token, "job-renewed", "is offered again, with all its attempts")
            }
            JobSuspended { token } => self.token(*token, "job-suspended", "its handler has suspended it"),
            AttemptsSet { token, attempts } => self
                .work(*token, "attempts-set", &format!("has its attempts set to {attempts} in all"))
                .with("max_attempts", *attempts),

            TaskCreated { token, task, actors, form, .. } => self
                .token(*token, "task-created", format!("task {task} is created for {}", whom(actors)))
                .with("task", *task)
                .with("actors", texts(actors))
                .with("form", form.as_deref()),
            TaskActed { token, task, action, overridden, by, to, comment, variables } => {
                let who = by.as_ref().map_or("someone".into(), |by| format!("`{by}`"));
                let role = if *overridden { ", as an operator," } else { "" };
                let deed = deed(*action, *task, to.as_deref().unwrap_or("…"));
                let kind = if action.ends_task() { "task-completed" } else { "task-acted" };
                let mut acted = self
                    .token(*token, kind, format!("{who}{role} {deed}"))
                    .with_variables(" with", variables);
                acted.text.extend(comment.as_ref().map(|comment| format!(": {comment}")));
                let acted =
                    acted.with("task", *task).with("action", action.name()).with("overridden", *overridden);
                acted
                    .with("actor", by.as_deref())
                    .with("to", to.as_deref())
                    .with("comment", comment.as_deref())
            }
            TaskReassigned { token, actors, claimed_from } => self
                .work(*token, "task-reassigned", &format!("is now for {}", whom(actors)))
                .with("actors", texts(actors))
                .with("claimed", claimed_from.is_some()),
            Steered { token, actors } if actors.is_empty() => {
                self.token(*token, "steered", "the next task is assigned by its node").bookkeeping()
            }
            Steered { token, actors } => self
                .token(*token, "steered", format!("the next task goes to {}", listed(actors)))
                .with("actors", texts(actors)),
            TrailSet { token, trail } => {
                let nodes = texts(trail.iter().map(|(node, _)| &self.table.node(*node).id));
                self.token(*token, "trail-set", "keeps the way back for a return")
                    .with("trail", nodes)
                    .bookkeeping()
            }
            Asked { token, groups, .. } if groups.is_empty() => {
                self.token(*token, "asked", "asks its handler")
            }
            Asked { token, groups, .. } => self
                .token(*token, "asked", format!("asks for the members of {}", listed(groups)))
                .with("groups", texts(groups)),
            AskedAgain { token } => self.token(*token, "asked-again", "drops its handler's answer"),
            ActedLast { by } => told("acted-last", format!("{} acted last", listed(by)))
                .with("actor", by.as_deref())
                .bookkeeping(),
            CopyCreated { user } => {
                told("copy-created", format!("a copy goes to `{user}`")).with("user", &**user)
            }
            CopyRead { user } => {
                told("copy-read", format!("`{user}` has read their copy")).with("user", &**user)
            }
            CountersignBegan { token, sequential, signers } => {
                let how = if *sequential { "in turn" } else { "all at once" };
                self.token(*token, "countersign-began", format!("{} are to sign, {how}", listed(signers)))
                    .with("signers", texts(signers))
                    .with("sequential", *sequential)
            }
            SignersChanged { token, removed, added } => self
                .token(*token, "signers-changed", "its signers change")
                .with("removed", removed.as_deref())
                .with("added", added.as_deref()),
            CountersignTested { token } => {
                self.token(*token, "countersign-tested", "the countersign goes on").bookkeeping()
            }
            CountersignEnded { token } => self.token(*token, "countersign-ended", "the countersign is over"),
            ChildStarted { token, child } => {
                self.token(*token, "child-started", format!("calls instance {child}")).with("child", *child)
            }
            ChildEnded { token, state } => {
                let ended =
                    self.token(*token, "child-ended", format!("the called instance is {}", state.name()));
                match self.instance.token(*token).state {
                    NodeState::Call { child } => ended.with("child", child).with("state", state.name()),
                    _ => ended.with("state", state.name()),
                }
            }

            LoopBegan { token } => self.token(*token, "loop-began", "a loop begins"),
            MultiInstanceBegan { token, count, at_once, output, .. } => {
                let how = at_once.map_or("side by side".into(), |most| format!("{most} at a time"));
                self.token(*token, "multi-instance-began", format!("{count} iterations begin, {how}"))
                    .with("count", *count)
                    .with("at_once", *at_once)
                    .with("output", output.as_deref())
            }
            IterationBegan { token } => {
                self.token(*token, "iteration-began", "an iteration begins").bookkeeping()
            }
            SlotFilled { token, value } => self
                .token(
                    *token,
                    "slot-filled",
                    format!("the iteration gives {}", brief(value.as_deref().unwrap_or("nothing"))),
                )
                .with_json("value", value.clone()),
            LoopStopped { token } => self.token(*token, "loop-stopped", "its completion condition holds"),

            CompensationArmed { token } => {
                self.token(*token, "compensation-armed", "can be compensated from now on").bookkeeping()
            }
            CompensationThrown { token, activity, .. } => self
                .token(*token, "compensation-thrown", "threw compensation")
                .with("activity", activity.and_then(|node| self.node(node)).as_deref()),
            UndoBegan { token, by_handler, .. } => {
                self.token(*token, "undo-began", "compensates one completion").with("by_handler", *by_handler)
            }

            Delivered { delivery, sources, id } => {
                let mut text = format!("it came as delivery {delivery}");
                text.extend(id.as_ref().map(|id| format!(", with the id `{}`", brief(id))));
                text.extend(sources.last().map(|source| format!(", a replay of that of instance {source}")));
                told("delivered", text)
                    .with("delivery", *delivery)
                    .with("id", id.as_deref())
                    .with("source", sources.last().copied())
            }
            RunBegan { trigger } => told("run-began", "the run begins")
                .at(trigger.and_then(|node| self.node(node)))
                .bookkeeping_if(trigger.is_none()),
            StepSettled { node, status, taken, dead } => {
                let targets = |flows: &[u32]| {
                    texts(flows.iter().map(|flow| &self.table.node(self.table.flow(*flow).target).id))
                };
                let mut text = format!("the step is {}", status.name());
                if *status != StepStatus::Skipped {
                    text.extend((!taken.is_empty()).then(|| format!(", on to {}", self.targets(taken))));
                    text.extend((!dead.is_empty()).then(|| format!(", not to {}", self.targets(dead))));
                }
                let settled = told("step-settled", text).at_row(self.table.node(*node));
                settled
                    .with("status", status.name())
                    .with("taken", targets(taken))
                    .with("dead", targets(dead))
            }
            StepFailed { token, fails_run, message } => self
                .token(*token, "step-failed", format!("failed: {message}"))
                .with("message", &**message)
                .with("fails_run", *fails_run),
            AttemptFailed { token, message } => self
                .token(*token, "attempt-failed", format!("an attempt failed: {message}"))
                .with("message", &**message),
            CallInterrupted { token } => {
                self.token(*token, "call-interrupted", "its outcome is unknown, so it is not called again")
            }
            RunReopened {} => told("run-reopened", "the run is retried"),
            Spent { node, cost, tokens } => {
                let text = format!("has cost {} and {tokens} tokens so far", cost.as_deref().unwrap_or("0"));
                told("spent", text)
                    .at_row(self.table.node(*node))
                    .with_json("cost", cost.clone())
                    .with("tokens", *tokens)
            }
            ItemsAppended { name, items } => {
                let json = format!("[{}]", items.join(","));
                told("items-appended", format!("appended {} to `{name}`", items.len()))
                    .with("name", &**name)
                    .with_json("items", Some(json.into()))
            }
        }
    }

    fn started(&self, version: u32, cause: Cause, key: Option<&str>) -> Told {
        let keyed = key.map(|key| format!(" with key `{key}`")).unwrap_or_default();
        let text = format!("started `{}` version {version}{keyed}", self.name);
        let started = match cause {
            Cause::Explicit => told("started", text).with("cause", "explicit"),
            Cause::Webhook => told("started", format!("{text}, by its webhook")).with("cause", "webhook"),
            Cause::Fork { instance, position } => {
                let started = told(
                    "started",
                    format!("{text}, as a fork of instance {instance} at position {position}"),
                );
                started.with("cause", "fork").with("forked_from", instance).with("forked_at", position)
            }
            Cause::Starter { node, message, .. } => {
                let started = told("started", text).at_row(self.table.node(node));
                started.with("cause", "starter").with("message_id", message)
            }
            Cause::Call { instance, .. } => {
                let started = told("started", format!("{text}, called by instance {instance}"));
                started.with("cause", "call").with("parent", instance)
            }
        };
        started.with("definition", self.name).with("version", version).with("key", key)
    }
}

fn whom(actors: &[Text]) -> String {
    if actors.is_empty() { "anyone".into() } else { listed(actors) }
}

fn deed(action: TaskAction, task: WorkId, to: &str) -> String {
    match action {
        TaskAction::Approve => format!("approved task {task}"),
        TaskAction::Reject => format!("rejected task {task}"),
        TaskAction::Return => format!("returned task {task} to the previous one"),
        TaskAction::ReturnToInitiator => format!("returned task {task} to the initiator"),
        TaskAction::Jump => format!("jumped from task {task} to `{to}`"),
        TaskAction::Disagree => format!("disagreed at task {task}"),
        TaskAction::Transfer => format!("transferred task {task} to `{to}`"),
        TaskAction::AddActor => format!("added `{to}` at task {task}"),
        TaskAction::RemoveActor => format!("removed `{to}` at task {task}"),
        TaskAction::Claim => format!("claimed task {task}"),
        TaskAction::Release => format!("released task {task}"),
    }
}
