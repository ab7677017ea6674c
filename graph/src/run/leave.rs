//! Leaving a node: writing its result, then choosing its flows. Either can fail and be retried without the other.

use std::collections::BTreeMap;

use perdure_journal::{FlowIx, IncidentKind, InstanceEvent, TokenId, Variables};
use perdure_model::{Kind, Node};

use super::{Run, Site, StepResult, Stop};
use crate::nodes::human::path;
use crate::nodes::{compensation, gateway, multi_instance};
use crate::pipeline::step;
use crate::{Locals, NodeState, ROOT_TOKEN, Role};

impl Run<'_, '_> {
    pub fn finish(&mut self, id: TokenId) -> StepResult {
        let template = self.template.clone();
        if let Some(step) = step::step_at(&template, self, id) {
            return step::finish(self, id, step);
        }
        let token = self.token(id);
        let node = template.node(token.node);
        let takes_all = node.outputs.is_empty() || matches!(&node.kind, Kind::Call(call) if call.returns_all);
        let merges = takes_all && !token.result.is_empty();
        let destination = token.scope;
        // A node that was passed and never entered, such as a gateway's arm, has not had its inputs yet.
        let inputs = match token.state {
            NodeState::None if !node.outputs.is_empty() => self.map(&node.inputs, Site::at(id), Some(id))?,
            _ => Locals::default(),
        };
        let outputs = self.map(&node.outputs, Site::with(id, &inputs), Some(destination))?;

        if merges {
            self.emit(InstanceEvent::ResultMerged { token: id });
        }
        if !outputs.is_empty() {
            self.write_outputs(id, outputs.to_variables());
        }
        self.leave(id)
    }

    pub fn write_outputs(&mut self, token: TokenId, outputs: Variables) {
        self.write_outside(token, outputs);
        self.close_inner_waiters(token);
        self.emit(InstanceEvent::OutputsMapped { token });
    }

    /// Writes each variable to the nearest scope round the token that has its name, else to the instance.
    pub fn write_outside(&mut self, token: TokenId, outputs: Variables) {
        let mut by_scope = BTreeMap::<TokenId, Variables>::new();
        for (name, json) in outputs {
            let stays = matches!(self.token(token).role, Role::Iteration(_))
                && multi_instance::is_local(self.node_of(token), &name);
            let from = if stays { token } else { self.token(token).scope };
            by_scope.entry(self.instance().owner_of(from, &name)).or_default().push((name, json));
        }
        for (scope, variables) in by_scope {
            self.emit(InstanceEvent::VariablesSet { scope, variables });
        }
    }

    pub fn leave(&mut self, token: TokenId) -> StepResult {
        if token == ROOT_TOKEN {
            return Ok(self.complete_instance()?);
        }
        let template = self.template.clone();
        let node = template.node(self.token(token).node);
        if let Role::Iteration(_) = self.token(token).role {
            return multi_instance::end_iteration(self, token, node);
        }
        let flows = self.choose_flows(token, node)?;
        self.leave_by(token, flows)
    }

    pub fn leave_by(&mut self, token: TokenId, flows: Vec<FlowIx>) -> StepResult {
        let quantity = self.node_of(token).completion_quantity;
        self.make_room(flows.len() as u64 * u64::from(quantity), 1)?;
        self.complete(token, if quantity == 1 { flows } else { flows.repeat(quantity as usize) });
        Ok(())
    }

    /// Ends a token that has done its work.
    pub fn complete(&mut self, token: TokenId, taken: Vec<FlowIx>) {
        self.close_waiters(token);
        compensation::arm(self, token);
        path::end_trail_at_fork(self, token);
        let (steer, first) = (path::steer_onward(self, token), self.instance().next_token);
        self.emit(InstanceEvent::NodeCompleted { token, taken });
        if let Some(actors) = steer {
            (first..self.instance().next_token).for_each(|next| path::set_steer(self, next, actors.clone()));
        }
    }

    /// Fails unless `new` tokens fit in the place of `old` ones.
    pub fn make_room(&self, new: u64, old: u64) -> StepResult {
        let (live, limit) = (self.instance().tokens.len() as u64 - 1, self.turn.limits.live_tokens);
        if new > 0 && live.saturating_add(new) - old > limit {
            let message =
                format!("{new} more tokens would take the instance past the limit of {limit} (live_tokens)");
            return Err(Stop::Incident(IncidentKind::Limit, message));
        }
        Ok(())
    }

    fn choose_flows(&mut self, token: TokenId, node: &Node) -> StepResult<Vec<FlowIx>> {
        // A compensation handler leads nowhere, whatever is drawn.
        if self.token(self.token(token).scope).role == Role::Undoing {
            return Ok(Vec::new());
        }
        let flows = gateway::choose(self, token, node)?;
        if flows.is_empty() && !node.outgoing.is_empty() {
            let message =
                format!("no condition holds on the flows out of `{}`, and it has no default flow", node.id);
            return Err(Stop::Incident(IncidentKind::NoRoute, message));
        }
        Ok(flows)
    }
}
