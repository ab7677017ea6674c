//! An instance's birth and end, and the cancelling of tokens.

use perdure_journal::{
    Cause, DefinitionEvent, DefinitionId, InstanceEvent, InstanceId, InstanceState, NodeIx, Stream, Text,
    TokenId, Variables,
};

use super::Run;
use crate::nodes::human::copies;
use crate::nodes::{call, event_gateway};
use crate::pipeline::scheduler;
use crate::{Effect, Fault, NodeState, ROOT_TOKEN, Tally, Turn};

/// An instance that has passed the checks of its start, and is yet to be made.
pub(crate) struct NewInstance {
    pub definition: DefinitionId,
    pub cause: Cause,
    pub key: Option<Text>,
    /// The start node that it is born with passed. Without one it begins as an explicit start does.
    pub at: Option<NodeIx>,
    pub variables: Variables,
}

impl Turn<'_> {
    /// The id that the next instance will have.
    pub(crate) fn next_instance(&self) -> InstanceId {
        self.counters.instance + 1
    }

    /// Makes an instance of the latest version. The caller has seen to the guards and the key.
    pub(crate) fn create_instance(&mut self, planned: NewInstance) -> Result<InstanceId, Fault> {
        let latest = self.definition(planned.definition)?.latest();
        self.create_instance_in(latest, planned)
    }

    pub(crate) fn create_instance_in(
        &mut self,
        version: u32,
        planned: NewInstance,
    ) -> Result<InstanceId, Fault> {
        let NewInstance { definition, cause, key, at, mut variables } = planned;
        let is_counted = self.definition(definition)?.options().max_rate.is_some();
        let template = self.view.template(definition, version)?;
        self.counters.instance += 1;
        let (id, nonce, streak) = (self.counters.instance, self.random.bytes(), self.streak);
        let (initiator, copied) = match cause {
            Cause::Call { instance, .. } => (self.run(instance)?.instance().initiator.clone(), Vec::new()),
            // An explicit start has been refused for people who are none. A trigger cannot be.
            _ => (
                self.actor.clone(),
                copies::named_in(&variables, copies::AT_START, self.limits).unwrap_or_default(),
            ),
        };
        let slot = self.create(Stream::Instance(id), Some(template.clone()));
        let mut run = Run::new(self, slot);
        run.emit(InstanceEvent::Started { definition, version, nonce, cause, streak, key, initiator });
        run.turn.effects.push(Effect::Tally(Tally::Started(definition)));
        copies::send(&mut run, copied);

        // A start that needs all its triggers has only had the first, and waits for the rest.
        let is_triggered = matches!(cause, Cause::Starter { .. });
        let waits = is_triggered
            && at
                .and_then(|node| template.catch(node))
                .is_some_and(|catch| catch.needs_all && catch.triggers.len() > 1);
        // What a trigger brings is its node's result, and passes through that node's mappings.
        if (!is_triggered || waits || template.model.pipeline.is_some()) && !variables.is_empty() {
            run.emit(InstanceEvent::VariablesSet {
                scope: ROOT_TOKEN,
                variables: std::mem::take(&mut variables),
            });
        }
        let root = template.root();
        match at {
            _ if template.model.pipeline.is_some() => scheduler::begin(&mut run, at),
            Some(node) if root.starts.contains(&node) => {
                let token = run.place(ROOT_TOKEN, node);
                if template.catch(node).is_some() && !waits {
                    run.pass(token, variables)?;
                }
            }
            Some(arm) => {
                let gateway =
                    root.starts.iter().find(|start| template.catching_nodes(**start).contains(&arm));
                let gateway = run.place(ROOT_TOKEN, *gateway.expect("a start node or an arm of one"));
                event_gateway::take_arm(&mut run, gateway, arm, variables)?;
            }
            None if root.entry.is_empty() => {
                root.starts.iter().for_each(|node| _ = run.place(ROOT_TOKEN, *node))
            }
            None => {
                for node in &root.entry {
                    let token = run.place(ROOT_TOKEN, *node);
                    // A start event's mappings come before the arming of event subprocesses, which may need them.
                    if root.starts.contains(node) {
                        run.proceed(token)?;
                    }
                }
            }
        }
        if is_counted {
            self.emit_definition(definition, DefinitionEvent::StartCounted {})?;
        }
        Ok(id)
    }
}

impl Run<'_, '_> {
    pub(super) fn complete_instance(&mut self) -> Result<(), Fault> {
        self.end(InstanceState::Completed)?;
        call::report_to_caller(self)
    }

    /// Cancels all that is open, and tells its caller.
    pub fn end_as(&mut self, state: InstanceState) -> Result<(), Fault> {
        self.stop(state)?;
        call::report_to_caller(self)
    }

    pub fn stop(&mut self, state: InstanceState) -> Result<(), Fault> {
        self.cancel_others(ROOT_TOKEN, None)?;
        self.end(state)
    }

    pub fn set_last_actor(&mut self, by: Option<Text>) {
        if by.is_some() && by != self.instance().last_actor {
            self.emit(InstanceEvent::ActedLast { by });
        }
    }

    pub fn cancel_instance(&mut self) -> Result<(), Fault> {
        self.cancel_instances(vec![self.instance().id])?;
        call::report_to_caller(self)
    }

    /// Cancels tokens with all that is under them, called instances too.
    pub fn cancel(&mut self, tokens: Vec<TokenId>) -> Result<(), Fault> {
        let children = self.cancel_here(tokens);
        self.cancel_instances(children)
    }

    /// Cancels all under `scope` but the token `spared`.
    pub fn cancel_others(&mut self, scope: TokenId, spared: Option<TokenId>) -> Result<(), Fault> {
        self.cancel(
            self.token(scope).children.iter().copied().filter(|child| Some(*child) != spared).collect(),
        )
    }

    pub fn cancel_child(&mut self, call: TokenId) -> Result<(), Fault> {
        let child = self.let_go_of_child(call);
        self.cancel_instances(child.into_iter().collect())
    }

    fn let_go_of_child(&mut self, token: TokenId) -> Option<InstanceId> {
        let NodeState::Call { child: Some(child) } = self.token(token).state else { return None };
        self.emit(InstanceEvent::ChildEnded { token, state: InstanceState::Cancelled });
        Some(child)
    }

    fn cancel_instances(&mut self, mut instances: Vec<InstanceId>) -> Result<(), Fault> {
        while let Some(instance) = instances.pop() {
            let mut run = self.turn.run(instance)?;
            instances.extend(run.cancel_here(run.token(ROOT_TOKEN).children.iter().copied().collect()));
            run.end(InstanceState::Cancelled)?;
        }
        Ok(())
    }

    /// Gives the called instances that are left to cancel.
    fn cancel_here(&mut self, tokens: Vec<TokenId>) -> Vec<InstanceId> {
        let mut children = Vec::new();
        for top in tokens {
            for token in self.instance().subtree(top).into_iter().rev() {
                if let NodeState::Job(job) = &self.token(token).state {
                    self.turn.effects.push(Effect::JobEnded(job.id));
                }
                children.extend(self.let_go_of_child(token));
                self.close_waiters(token);
                self.emit(InstanceEvent::TokenCancelled { token });
            }
        }
        children
    }

    fn end(&mut self, state: InstanceState) -> Result<(), Fault> {
        let instance = self.instance();
        let (id, definition, version, key) =
            (instance.id, instance.definition, instance.version, instance.key.clone());
        self.close_waiters(ROOT_TOKEN);
        if let Some(key) = key {
            self.turn.release_joined(definition, key)?;
        }
        self.emit(InstanceEvent::Ended { state });
        self.turn.effects.extend([Effect::InstanceEnded(id), Effect::Tally(Tally::Ended(definition, state))]);
        self.turn.instance_left(definition, version)
    }
}
