//! Interceptors round the entering of a node, and what hooks are shown.

use perdure_journal::{IncidentKind, Text, TokenId};

use super::{Run, Site, StepResult, Stop};
use crate::{Locals, ROOT_TOKEN, Visit};

impl Run<'_, '_> {
    pub fn visit(&self, Site { token, pending }: Site) -> Visit {
        let (instance, table) = (self.instance(), &self.template.table);
        let node = table.node(self.token(token).node);
        let mut variables = Locals::from(instance.variables_at(token));
        variables.set_all(self.token(token).result.to_variables());
        variables.set_all(pending.map(Locals::to_variables).unwrap_or_default());
        Visit {
            instance: instance.id,
            definition: table.node(perdure_model::ROOT).id.clone(),
            version: instance.version,
            key: instance.key.clone(),
            token,
            node: node.id.clone(),
            name: node.name.clone(),
            element: node.element.clone(),
            initiator: instance.initiator.clone(),
            last_actor: instance.last_actor.clone(),
            variables: variables.to_variables(),
            flows: self.flows_out_of(token),
        }
    }

    pub fn flows_out_of(&self, token: TokenId) -> Vec<Text> {
        self.node_of(token).outgoing.iter().map(|flow| self.template.table.flow(*flow).id.clone()).collect()
    }

    pub(super) fn intercepted(
        &mut self,
        token: TokenId,
        enter: impl FnOnce(&mut Self) -> StepResult,
    ) -> StepResult {
        let Some(hooks) = self.turn.hooks.filter(|hooks| token != ROOT_TOKEN && hooks.interceptors() > 0)
        else {
            return enter(self);
        };
        let visit = self.visit(Site::at(token));
        let refusal = (0..hooks.interceptors()).find_map(|at| Some((at, hooks.before(at, &visit).err()?)));
        let (agreed, outcome) = match refusal {
            Some((at, reason)) => (at, Err(Stop::Incident(IncidentKind::Blocked, reason))),
            None => (hooks.interceptors(), enter(self)),
        };
        let failure = match &outcome {
            Ok(()) => None,
            Err(Stop::Incident(kind, message)) => Some((*kind, message.as_str())),
            Err(Stop::Fault(_)) => Some((IncidentKind::Internal, "the store could not be read")),
        };
        (0..agreed).rev().for_each(|at| hooks.after(at, &visit, failure));
        outcome
    }
}
