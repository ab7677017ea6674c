//! What a catching node does once its trigger has come.

use perdure_journal::{InstanceEvent, NodeIx, TokenId, Variables};
use perdure_model::Kind;

use super::Run;
use crate::nodes::human::path;
use crate::nodes::{event_gateway, scope};
use crate::{Fault, NodeState, ROOT_TOKEN, Token};

impl Run<'_, '_> {
    /// `owner` is the token on whose behalf `node` was listening.
    pub fn react(&mut self, owner: TokenId, node: NodeIx, variables: Variables) -> Result<(), Fault> {
        let catch = self.template.catch(node).expect("only a catching node reacts");
        let (interrupting, is_boundary) = (catch.interrupting, catch.attached_to.is_some());
        if is_boundary {
            // That is its owner's scope, but for a compensation handler's, which lives under what it undoes.
            let is_scope = |(id, outer): &(TokenId, &Token)| {
                *id == ROOT_TOKEN || matches!(outer.state, NodeState::Scope(_))
            };
            let (scope, _) =
                self.instance().chain(owner).skip(1).find(is_scope).expect("all lies in the root");
            let mut trail = Vec::new();
            if interrupting {
                trail = path::trail(self.token(owner));
                self.cancel(vec![owner])?;
            }
            let token = self.place(scope, node);
            path::set_trail(self, token, trail);
            return self.pass(token, variables);
        }
        if let Kind::Scope(_) = self.node_of(owner).kind {
            return scope::start_event_subprocess(self, owner, node, interrupting, variables);
        }
        self.win_race(owner)?;
        if self.token(owner).node == node {
            self.pass(owner, variables)
        } else {
            event_gateway::take_arm(self, owner, node, variables)
        }
    }

    /// Gives a token its result, and writes that before anything else can.
    pub fn pass(&mut self, token: TokenId, variables: Variables) -> Result<(), Fault> {
        self.give_result(token, variables);
        self.proceed(token)
    }

    pub fn give_result(&mut self, token: TokenId, variables: Variables) {
        self.clear_incident(token);
        self.emit(InstanceEvent::Triggered { token, streak: self.turn.streak, variables });
    }

    /// Where a manual start waits at several start nodes, the first to fire wins.
    fn win_race(&mut self, winner: TokenId) -> Result<(), Fault> {
        let is_start = |token: TokenId| self.template.root().starts.contains(&self.token(token).node);
        if !is_start(winner) {
            return Ok(());
        }
        let losers = self
            .token(ROOT_TOKEN)
            .children
            .iter()
            .copied()
            .filter(|other| *other != winner && is_start(*other));
        self.cancel(losers.collect())
    }
}
