//! Writing the local variables of a token that is named by its node.

use perdure_graph::{Command, Error as Failure, Instance, Refusal, Role};
use perdure_journal::{NodeIx, Text, TokenId};
use perdure_recovery::{At, Seen};
use serde::Serialize;

use super::{Given, Request, done, text};
use crate::read::Reading;
use crate::{BoxFuture, Engine, ErrorKind, Result, input};

/// How many tokens a refusal names.
const MOST_NAMED: usize = 20;

impl Engine {
    /// Writes an object's fields as local variables of the token at a node, where they hide the instance's own.
    /// Of several tokens it takes the one that has an incident, and else must be told [which](Request::token).
    pub fn set_locals(
        &self,
        instance: u64,
        node: impl AsRef<str>,
        variables: &(impl Serialize + ?Sized),
    ) -> Request<SetLocals> {
        let variables = input::serialized(variables, self.limits());
        self.request("set", SetLocals { instance, node: text(node), token: None, variables })
    }
}

/// See [`Engine::set_locals`].
pub struct SetLocals {
    instance: u64,
    node: Text,
    token: Option<TokenId>,
    variables: Given,
}

impl Request<SetLocals> {
    /// Which of the node's tokens is meant.
    pub fn token(mut self, token: u64) -> Self {
        self.kind.token = Some(token);
        self
    }
}

impl IntoFuture for Request<SetLocals> {
    type Output = Result<()>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { envelope, kind: SetLocals { instance, node, token, variables } } = self;
        Box::pin(async move {
            // A token never changes its node, and its number is not used again, so the writer can check what is found here.
            let found = envelope.engine.read(move |reading| find(reading, instance, &node, token)).await;
            let at = |token| {
                variables.map(|variables| Command::SetVariablesAt {
                    instance,
                    token,
                    is_local: true,
                    variables,
                })
            };
            match found {
                Ok(token) => envelope.send(at(token), done).await,
                // A repeated request has its first answer, although its token has gone since.
                Err(error)
                    if envelope.origin.request_id.is_some()
                        && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Conflict) =>
                {
                    envelope.send(at(TokenId::MAX), done).await.map_err(|_| error)
                }
                Err(error) => Err(error),
            }
        })
    }
}

/// Oldest first, but a loop's own token after its iterations.
pub(crate) fn tokens_at(instance: &Instance, node: NodeIx) -> Vec<TokenId> {
    let mut ids: Vec<_> =
        instance.tokens.iter().filter(|(_, token)| token.node == node).map(|(id, _)| *id).collect();
    ids.sort_by_key(|id| (instance.token(*id).role == Role::Loop, *id));
    ids
}

/// Likewise, by the node's id. It refuses a node that has none.
pub(crate) fn tokens_named(Seen { instance, table, .. }: &Seen, node: &str) -> Result<Vec<TokenId>, Refusal> {
    let id = instance.id;
    if instance.state.has_ended() {
        return Err(Refusal::conflict(format!("instance {id} is {}", instance.state.name())));
    }
    let Some(index) = table.nodes.iter().position(|row| *row.id == *node) else {
        return Err(Refusal::not_found(format!("instance {id} has no node `{node}`")));
    };
    let tokens = Some(tokens_at(instance, index as NodeIx)).filter(|tokens| !tokens.is_empty());
    tokens.ok_or_else(|| Refusal::not_found(format!("instance {id} has no token at `{node}`")))
}

fn find(reading: &mut Reading, id: u64, node: &str, wanted: Option<TokenId>) -> Result<TokenId, Failure> {
    let Some(seen) = reading.reader.instance(id, At::Latest)? else {
        return Err(reading.no_instance(id)?.into());
    };
    let all = tokens_named(&seen, node)?;
    let those = |fits: fn(&perdure_graph::Token) -> bool| -> Vec<_> {
        all.iter().copied().filter(|token| fits(seen.instance.token(*token))).collect()
    };
    let (stopped, plain) = (those(|token| token.incident.is_some()), those(|token| token.role != Role::Loop));
    let refusal = match (wanted, &stopped[..], &plain[..]) {
        (Some(token), ..) if all.contains(&token) => return Ok(token),
        (Some(token), ..) => Refusal::not_found(format!(
            "instance {id} has no token {token} at `{node}`, but {}",
            some_of(&all)
        )),
        (None, [only], _) | (None, [], [only]) => return Ok(*only),
        (None, [], []) => return Ok(all[0]),
        (None, [], several) => {
            Refusal::conflict(format!("`{node}` has the tokens {}; say which", some_of(several)))
        }
        (None, several, _) => Refusal::conflict(format!(
            "at `{node}` the tokens {} have incidents; say which",
            some_of(several)
        )),
    };
    Err(refusal.into())
}

fn some_of(tokens: &[TokenId]) -> String {
    let named = tokens.iter().take(MOST_NAMED).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if tokens.len() > MOST_NAMED { format!("{named} and more") } else { named }
}
