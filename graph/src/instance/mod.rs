//! An instance: a tree of tokens, and the waiters that they own.

mod apply;
mod prefetch;
mod rows;
mod token;
mod tree;
mod waiter;

use std::collections::{BTreeMap, BTreeSet};

use perdure_expr::Value;
use perdure_journal::{
    Cause, DefinitionId, FlowIx, IncidentKind, InstanceId, InstanceState, NodeIx, Nonce, Position, Text,
    TokenId, Variables, WaiterId,
};
use serde::{Deserialize, Serialize};

pub use prefetch::prefetch;
pub(crate) use rows::{Part, Rows};
pub use token::{Incident, Phase, Role, Token};
pub use waiter::Waiter;

use crate::nodes::human::FirstTask;
use crate::run::Effort;
use crate::{CopyOf, DoneTask, Locals, Progress, SmallMap, SmallSet};

/// Stands for the instance itself. It holds the instance's variables, and outlives its end.
pub const ROOT_TOKEN: TokenId = 0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub id: InstanceId,
    pub definition: DefinitionId,
    pub version: u32,
    pub state: InstanceState,
    pub key: Option<Text>,
    pub cause: Cause,
    /// All that it is a fork or a replay of, at any remove, with their keys. It is erased with each, even a pruned one.
    pub(crate) sources: Vec<(InstanceId, Option<Text>)>,
    pub initiator: Option<Text>,
    /// Whoever last ended a task, and before that the initiator.
    pub last_actor: Option<Text>,
    pub done: Vec<DoneTask>,
    pub copies: BTreeMap<Text, CopyOf>,
    pub(crate) first_task: Option<Box<FirstTask>>,
    /// By the wall clock.
    pub started_ms: i64,
    pub ended_ms: Option<i64>,
    /// Set if the data of its records before this one is gone.
    pub erased_at: Option<Position>,
    pub tokens: SmallMap<TokenId, Box<Token>, 2>,
    pub waiters: SmallMap<WaiterId, Waiter, 0>,
    /// How often each node has completed.
    pub passed: SmallMap<NodeIx, u64, 6>,
    /// A bit for each flow that has been taken, in words by their number.
    taken: SmallMap<FlowIx, u64, 1>,
    pub incidents_raised: u64,
    /// Set if it is a pipeline's run.
    pub progress: Option<Box<Progress>>,

    /// Makes its jobs' idempotency keys unlike those of any other store.
    pub(crate) nonce: Nonce,
    /// How many jobs each node has made.
    pub(crate) visits: SmallMap<NodeIx, u64, 3>,
    pub(crate) next_token: TokenId,
    next_waiter: WaiterId,
    pub(crate) next_completion: u64,
    pub(crate) effort: Effort,
    /// What its children have escalated while it was halted: the call, the code and the variables.
    pub(crate) kept_escalations: Vec<(TokenId, Text, Variables)>,
    /// The tokens that are held back, under the one whose end each waits for. Some may have been cancelled since.
    held_back: BTreeMap<TokenId, Vec<TokenId>>,

    // These follow from the tokens and waiters. They spare each step a pass over all of those.
    open_incidents: u64,
    /// The tokens that can move. The oldest moves first.
    pub(crate) ready: SmallSet,
    /// The tokens that wait for something outside the instance, or for a retry.
    pub(crate) resting: SmallSet,
    pub(crate) message_waiters: BTreeSet<(Text, Option<Text>, NodeIx, WaiterId)>,
    pub(crate) condition_waiters: BTreeSet<(NodeIx, WaiterId)>,
    /// The scopes that have a join with something to remember.
    pub(crate) joining: BTreeSet<TokenId>,
    /// The undoing tokens, by the scope that had their completion and its number.
    pub(crate) undoing: BTreeMap<(TokenId, u64), TokenId>,
}

impl Instance {
    pub fn blank(id: InstanceId) -> Self {
        Self { id, ..Self::default() }
    }

    #[inline]
    pub fn token(&self, token: TokenId) -> &Token {
        &self.tokens[&token]
    }

    #[inline]
    pub(crate) fn token_mut(&mut self, token: TokenId) -> &mut Token {
        self.tokens.get_mut(&token).expect("events name live tokens")
    }

    /// A halted instance does nothing: it is suspended, has run away, or a fault of the engine's has stopped it.
    pub fn is_halted(&self) -> bool {
        let incident = self.tokens.get(&ROOT_TOKEN).and_then(|root| root.incident.as_ref());
        self.state == InstanceState::Suspended
            || self.effort.has_run_away
            || incident.is_some_and(|incident| incident.kind == IncidentKind::Internal)
    }

    /// Whether a job's last failure must wait to become an incident. In a pipeline's run it never becomes one.
    pub(crate) fn keeps_failures(&self) -> bool {
        self.is_halted() && self.progress.is_none()
    }

    /// Whether it has tokens that can move with nothing coming from outside.
    pub fn is_runnable(&self) -> bool {
        !self.ready.is_empty() && !self.is_halted()
    }

    pub fn has_taken(&self, flow: FlowIx) -> bool {
        self.taken.get(&(flow / u64::BITS)).is_some_and(|word| word >> (flow % u64::BITS) & 1 == 1)
    }

    /// The token, then each scope round it.
    pub(crate) fn chain(&self, token: TokenId) -> impl Iterator<Item = (TokenId, &Token)> {
        let outwards = |(id, token): &(TokenId, &Token)| {
            (*id != ROOT_TOKEN).then(|| (token.scope, self.token(token.scope)))
        };
        std::iter::successors(Some((token, self.token(token))), outwards)
    }

    /// The token and all under it, each before those under it.
    pub(crate) fn subtree(&self, token: TokenId) -> Vec<TokenId> {
        let mut found = vec![token];
        let mut next = 0;
        while let Some(token) = found.get(next) {
            found.extend(self.token(*token).children.iter());
            next += 1;
        }
        found
    }

    /// All of `candidates` that are `scope` or lie under it, and perhaps other tokens there. It goes through the
    /// candidates or the scope, whichever has fewer.
    pub(crate) fn those_within(
        &self,
        scope: TokenId,
        candidates: impl Iterator<Item = TokenId>,
    ) -> Vec<TokenId> {
        let (mut found, mut walked) = (Vec::new(), vec![scope]);
        let (mut next, mut children) = (1, self.token(scope).children.iter());
        for candidate in candidates {
            found.extend(self.chain(candidate).any(|(id, _)| id == scope).then_some(candidate));
            match (children.next(), walked.get(next)) {
                (Some(child), _) => walked.push(*child),
                (None, Some(token)) => (next, children) = (next + 1, self.token(*token).children.iter()),
                (None, None) => return walked,
            }
        }
        found
    }

    pub(crate) fn variable(&self, from: TokenId, name: &str) -> Option<Value> {
        self.chain(from).find_map(|(_, token)| token.variable(name))
    }

    /// Where a variable that is written at `from` goes: the nearest scope that has the name, else the instance.
    pub(crate) fn owner_of(&self, from: TokenId, name: &str) -> TokenId {
        self.chain(from).find(|(_, token)| token.has_variable(name)).map_or(ROOT_TOKEN, |(id, _)| id)
    }

    /// All that is visible from a token.
    pub fn variables_at(&self, from: TokenId) -> Variables {
        let scopes: Vec<_> =
            self.chain(from).map(|(_, token)| &token.locals).filter(|locals| !locals.is_empty()).collect();
        match scopes[..] {
            [] => Variables::new(),
            [only] => only.to_variables(),
            _ => {
                Locals::from(scopes.iter().rev().flat_map(|locals| locals.to_variables()).collect::<Vec<_>>())
                    .to_variables()
            }
        }
    }

    /// The tokens that rest on a job, person, message, signal, timer, condition or incident.
    pub fn waiting(&self) -> impl Iterator<Item = &Token> {
        self.tokens.values().map(|token| &**token).filter(|token| token.is_waiting())
    }
}
