//! Changing the tree of tokens, and with it the sets that say which can move and which rest.

use perdure_journal::TokenId;

use super::{Instance, Phase, ROOT_TOKEN, Role, Token};
use crate::nodes::{compensation, join};
use crate::{Locals, NodeState};

impl Instance {
    /// Every change that bears on whether a token can move goes through here.
    pub(crate) fn change(&mut self, token: TokenId, change: impl FnOnce(&mut Token)) {
        change(self.token_mut(token));
        self.refresh(token);
    }

    pub(crate) fn activate(&mut self, token: TokenId, state: NodeState) {
        self.change(token, |token| (token.phase, token.state) = (Phase::Active, state));
    }

    pub(crate) fn add_token(&mut self, token: Token) {
        let (id, scope) = (self.next_token, token.scope);
        self.next_token += 1;
        self.tokens.insert(id, Box::new(token));
        if id != ROOT_TOKEN {
            self.change(scope, |scope| scope.children.insert(id));
        }
        self.refresh(id);
    }

    pub(crate) fn remove_token(&mut self, id: TokenId) -> Box<Token> {
        if self.token(id).phase == Phase::Parked {
            join::unpark(self, id);
        }
        let token = self.tokens.remove(&id).expect("events name live tokens");
        self.open_incidents -= u64::from(token.incident.is_some());
        self.ready.remove(&id);
        self.resting.remove(&id);
        self.change(token.scope, |scope| scope.children.remove(&id));
        if token.role == Role::Undoing {
            compensation::forget(self, &token);
        }
        if token.state.has_joins() {
            self.joining.remove(&id);
        }
        if !self.held_back.is_empty() {
            self.release_held_back(id, token.streak);
        }
        token
    }

    fn release_held_back(&mut self, ended: TokenId, streak: u32) {
        for id in self.held_back.remove(&ended).unwrap_or_default() {
            if self.tokens.contains_key(&id) {
                self.change(id, |token| (token.is_held_back, token.streak) = (false, streak));
            }
        }
    }

    pub(super) fn refresh(&mut self, id: TokenId) {
        let token = self.token(id);
        // A scope whose entry has failed holds back the start that it was born with.
        let ready = token.can_move() && (id == ROOT_TOKEN || self.token(token.scope).phase == Phase::Active);
        let resting = token.is_resting();
        for (set, is_in) in [(&mut self.ready, ready), (&mut self.resting, resting)] {
            if is_in { set.insert(id) } else { set.remove(&id) }
        }
    }

    pub(crate) fn give_result(&mut self, token: TokenId, result: Locals, streak: u32) {
        self.change(token, |token| {
            (token.phase, token.result, token.streak) = (Phase::Finishing, result, streak);
            // An event that has not been entered shows it by having no state.
            if token.state != NodeState::None {
                token.state = NodeState::Done;
            }
        });
    }
}
