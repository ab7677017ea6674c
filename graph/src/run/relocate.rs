//! Putting a token at a node that no flow has led it to.

use perdure_journal::{InstanceEvent, NodeIx, StepStatus, TokenId};
use perdure_model::{Kind, ROOT};

use super::Run;
use crate::pipeline::scheduler;
use crate::{Error, ROOT_TOKEN, Refusal, Role, Template};

/// The scopes between `outer` and `node`, outermost first. None if `node` does not lie in `outer`.
fn scopes_between(template: &Template, outer: NodeIx, node: NodeIx) -> Option<Vec<NodeIx>> {
    let mut scopes = Vec::new();
    let mut scope = template.node(node).scope;
    while scope != outer {
        if scope == ROOT {
            return None;
        }
        scopes.insert(0, scope);
        scope = template.node(scope).scope;
    }
    Some(scopes)
}

impl Run<'_, '_> {
    fn node_named(&self, id: &str) -> Result<NodeIx, Refusal> {
        let found = (1..).zip(&self.template.model.nodes[1..]).find(|(_, node)| node.id == id);
        found
            .map(|(node, _)| node)
            .ok_or_else(|| Refusal::not_found(format!("`{}` has no node `{id}`", self.template.model.id)))
    }

    pub fn enterable_node(&self, id: &str) -> Result<NodeIx, Refusal> {
        let node = self.node_named(id)?;
        self.entered_only_as(node).map_or(Ok(node), |what| {
            Err(Refusal::invalid(format!(
                "`{id}` is {what}, which only its event can enter; name the node after it"
            )))
        })
    }

    /// What the node is, if only its event can enter it.
    pub fn entered_only_as(&self, node: NodeIx) -> Option<&'static str> {
        let undoes = self.template.model.nodes.iter().any(|other| other.compensation_handler == Some(node));
        let starts_by_event = || {
            let scope = self.template.scope(self.template.node(node).scope);
            scope.is_some_and(|scope| scope.triggered && scope.starts.contains(&node))
        };
        Some(match &self.template.node(node).kind {
            _ if undoes => "a compensation handler",
            Kind::Catch(catch) if catch.attached_to.is_some() => "a boundary event",
            Kind::Catch(_) if starts_by_event() => "the start of an event subprocess",
            Kind::Scope(scope) if scope.triggered => "an event subprocess",
            Kind::RunTrigger(_) => "a trigger",
            _ => return None,
        })
    }

    /// A loop's iteration cannot be made up, since it has an item of its own.
    pub fn check_way_in(&self, outer: NodeIx, node: NodeIx) -> Result<(), Refusal> {
        let scopes = scopes_between(&self.template, outer, node).unwrap_or_default();
        match scopes.into_iter().map(|scope| self.template.node(scope)).find(|scope| scope.repeat.is_some()) {
            Some(scope) => Err(Refusal::conflict(format!(
                "`{}` lies in `{}`, which loops, and so cannot be entered from outside",
                self.template.node(node).id,
                scope.id
            ))),
            None => Ok(()),
        }
    }

    /// Places a token at a node anywhere under `scope`. A subprocess on the way is entered, unless it is running.
    pub fn place_within(&mut self, mut scope: TokenId, node: NodeIx) -> TokenId {
        for inner in scopes_between(&self.template, self.token(scope).node, node).unwrap_or_default() {
            let is_running = |token: &TokenId| {
                let token = self.token(*token);
                token.node == inner && token.role == Role::Plain && !token.children.is_empty()
            };
            let running = self.token(scope).children.iter().copied().find(is_running);
            scope = running.unwrap_or_else(|| self.place(scope, inner));
        }
        self.place(scope, node)
    }

    /// Cancels the oldest token at one node, with the subprocesses that it alone keeps alive, and enters another.
    pub fn move_token(&mut self, from: &str, to: &str) -> Result<(), Error> {
        let (source, target) = (self.node_named(from)?, self.enterable_node(to)?);
        let instance = self.instance();
        let token = instance.tokens.iter().find(|(_, token)| token.node == source).map(|(id, _)| *id);
        let token = token.ok_or_else(|| {
            let mut waiting: Vec<_> =
                instance.waiting().map(|token| self.template.node(token.node).id.as_str()).collect();
            waiting.dedup();
            waiting.truncate(10);
            Refusal::conflict(format!(
                "instance {} has no token at `{from}`; it waits at: {}",
                instance.id,
                waiting.join(", ")
            ))
        })?;
        if instance.progress.is_some() {
            return self.move_step(token, target);
        }
        let holds_target = |id: &TokenId| {
            let token = self.token(*id);
            matches!(token.role, Role::Plain | Role::Iteration(_))
                && scopes_between(&self.template, token.node, target).is_some()
        };
        let scope = instance.chain(token).skip(1).map(|(id, _)| id).find(holds_target).unwrap_or(ROOT_TOKEN);
        self.check_way_in(self.token(scope).node, target)?;
        let is_kept = |outer: TokenId| outer == scope || self.token(outer).children.len() > 1;
        let (cancelled, _) =
            instance.chain(token).find(|(_, token)| is_kept(token.scope)).expect("it lies in the scope");

        self.emit(InstanceEvent::Moved { from: source, to: target });
        self.cancel(vec![cancelled])?;
        self.place_within(scope, target);
        Ok(())
    }

    /// In a run, the step that is left counts as skipped, and so does what only it leads to.
    fn move_step(&mut self, token: TokenId, target: NodeIx) -> Result<(), Error> {
        let source = self.token(token).node;
        let step = self.instance().progress.as_ref().and_then(|progress| progress.steps.get(&target));
        if source != target && step.is_none_or(|step| step.status != StepStatus::Pending) {
            let (id, status) =
                (&self.template.node(target).id, step.map_or("not in this run", |step| step.status.name()));
            let message =
                format!("a run can move only to a pending step, and `{id}` is {status}; to go back, fork it");
            return Err(Refusal::conflict(message).into());
        }
        self.emit(InstanceEvent::Moved { from: source, to: target });
        self.cancel(vec![token])?;
        self.place(ROOT_TOKEN, target);
        if source != target {
            scheduler::settle(self, source, StepStatus::Skipped, None);
        }
        Ok(())
    }
}
