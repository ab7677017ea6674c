//! Entering a node: what all kinds share.

use perdure_journal::{InstanceEvent, TokenId};
use perdure_model::Repeat;

use super::waiters::Arming;
use super::{Run, Site, StepResult};
use crate::nodes::{self, join, multi_instance, standard_loop};
use crate::{Locals, Phase, Role};

/// An entry that has been worked out and not yet made. Each kind adds its own part, then commits it.
pub(crate) struct Entry {
    pub token: TokenId,
    pub inputs: Locals,
    pub armings: Vec<Arming>,
}

impl Entry {
    /// Inside the node, with its inputs.
    pub fn site(&self) -> Site<'_> {
        Site::with(self.token, &self.inputs)
    }

    /// Whether committing it would change nothing.
    pub fn is_bare(&self) -> bool {
        self.inputs.is_empty() && self.armings.is_empty()
    }

    /// Nothing may fail after this.
    pub fn commit(self, run: &mut Run) -> TokenId {
        if !self.inputs.is_empty() {
            run.emit(InstanceEvent::VariablesSet {
                scope: self.token,
                variables: self.inputs.to_variables(),
            });
        }
        run.open_waiters(self.token, self.armings);
        self.token
    }
}

impl Run<'_, '_> {
    pub(super) fn enter(&mut self, token: TokenId) -> StepResult {
        if self.token(token).phase == Phase::Arrived && !join::arrive(self, token) {
            return Ok(());
        }
        self.intercepted(token, |run| run.enter_node(token))
    }

    fn enter_node(&mut self, token: TokenId) -> StepResult {
        let template = self.template.clone();
        let (node, role, scope) =
            (template.node(self.token(token).node), self.token(token).role, self.token(token).scope);
        let mut entry = Entry { token, inputs: Locals::default(), armings: Vec::new() };
        if role == Role::Plain {
            for boundary in &node.boundaries {
                entry.armings.extend(self.plan_waiters(*boundary, Site::at(scope))?);
            }
            match &node.repeat {
                Some(Repeat::Standard(_)) => return standard_loop::enter(self, entry),
                Some(Repeat::MultiInstance(each)) => return multi_instance::enter(self, entry, each),
                None => {}
            }
        }
        entry.inputs = self.map(&node.inputs, Site::at(token), Some(token))?;
        nodes::enter(self, entry, node)
    }
}
