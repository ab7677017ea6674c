//! Writing variables: of an instance, or at a token, which may be named by its node.

use perdure_graph::{Command, Error as Failure, Instance, Refusal, Role};
use perdure_journal::{NodeIx, Text, TokenId};
use perdure_recovery::{At, Seen};
use serde::Serialize;

use super::{Given, Request, done, text};
use crate::read::Reading;
use crate::{BoxFuture, Engine, ErrorKind, Result, input};

/// How many tokens a refusal names.
const MOST_NAMED: usize = 20;

/// # Writing variables
impl Engine {
    /// Writes an object's fields as variables of an instance. Those that it does not name stay.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # use serde_json::json;
    /// # let folder = tempfile::tempdir()?;
    /// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
    /// # engine.deploy(include_str!("../../tests/engine/order.bpmn")).await?;
    /// # let id = engine.start("order").await?;
    /// engine.set_variables(id, &json!({"total": 120})).await?;
    /// engine.set_variables(id, &json!({"total": 90})).at_node("charge").local(true).await?;
    ///
    /// let order = engine.instance(id).await?;
    /// assert_eq!(order.variables.as_str(), r#"{"total":120}"#);
    /// assert_eq!(order.locals[0].variables.as_str(), r#"{"total":90}"#);
    /// # Ok(())
    /// # }
    /// ```
    pub fn set_variables(
        &self,
        instance: u64,
        variables: &(impl Serialize + ?Sized),
    ) -> Request<SetVariables> {
        let variables = input::serialized(variables, self.inner_limits());
        self.request("set", SetVariables { instance, node: None, token: None, is_local: false, variables })
    }
}

/// See [`Engine::set_variables`].
pub struct SetVariables {
    instance: u64,
    node: Option<Text>,
    token: Option<TokenId>,
    is_local: bool,
    variables: Given,
}

impl Request<SetVariables> {
    /// Writes from where a [token](crate::Job::token) is: each variable to the nearest scope that has its name, and
    /// else to the instance.
    pub fn at_token(mut self, token: u64) -> Self {
        self.kind.token = Some(token);
        self
    }

    /// As [`at_token`](Self::at_token), for the token at this node. Of several it takes the one that has an incident,
    /// and else needs `at_token` too.
    pub fn at_node(mut self, node: impl AsRef<str>) -> Self {
        self.kind.node = Some(text(node));
        self
    }

    /// With this, they become that token's own, and hide others of their names from all that is inside it.
    pub fn local(mut self, local: bool) -> Self {
        self.kind.is_local = local;
        self
    }
}

impl IntoFuture for Request<SetVariables> {
    type Output = Result<()>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { envelope, kind: SetVariables { instance, node, token, is_local, variables } } = self;
        let at = move |token| {
            variables.map(|variables| match token {
                Some(token) => Command::SetVariablesAt { instance, token, is_local, variables },
                None => Command::SetVariables { instance, variables },
            })
        };
        let Some(node) = node else { return envelope.send(at(token), done) };
        Box::pin(async move {
            // A token never changes its node, and its number is not used again, so the writer can check what is found here.
            match envelope.engine.read(move |reading| find(reading, instance, &node, token)).await {
                Ok(token) => envelope.send(at(Some(token)), done).await,
                // A repeated request has its first answer, although its token has gone since.
                Err(error)
                    if envelope.origin.request_id.is_some()
                        && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Conflict) =>
                {
                    envelope.send(at(Some(TokenId::MAX)), done).await.map_err(|_| error)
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
