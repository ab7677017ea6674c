//! Verifying, erasing and pruning.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Given, Head, Operation, Span};
use crate::Problem;

/// Checks the journal's hash chain, replays all of it, and compares the indexes with what that gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    /// A head that was noted earlier, to find a journal that was cut short or rewritten since.
    pub head: Option<Head>,
}

/// What a verification has found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    /// Whether nothing is wrong.
    pub ok: bool,
    /// How many were read.
    pub records: u64,
    /// To be kept somewhere else.
    pub head: Head,
    /// All that is wrong.
    pub problems: Vec<Damage>,
}

/// Something in the store that is not as it was written.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Damage {
    /// Of the record that it concerns.
    pub position: Option<u64>,
    /// What is wrong.
    pub message: String,
    /// Those that it touches.
    pub instances: Vec<u64>,
    /// The id of the definition whose record or index row it is.
    pub definition: Option<String>,
}

route!(Verify: GET "/verification" () for [Reader]);

impl Operation for Verify {
    type Answer = Verification;

    async fn perform(self, mut context: Context) -> Result<Verification, Problem> {
        let query = context.engine().verify().given(self.head, |query, head| query.head(head.0));
        let query = query.given(context.progress.take(), |query, watch| query.progress(watch));
        let found = context.at_length(async |_| Ok(query.await?)).await?;
        let damage = |perdure::Problem { position, message, instances, definition, .. }| Damage {
            position,
            message,
            instances,
            definition,
        };
        let (ok, records, head) = (found.is_ok(), found.records, Head(found.head));
        Ok(Verification { ok, records, head, problems: found.problems.into_iter().map(damage).collect() })
    }
}

/// Removes the data of ended instances, and of their children, forks and messages. It takes an `instance` or a `key`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Erase {
    /// This one.
    pub instance: Option<u64>,
    /// Every instance and message that has this key.
    pub key: Option<String>,
}

/// What an erasure has reached. What was erased before is not counted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Erased {
    /// Their ids, rising.
    pub instances: Vec<u64>,
    /// How many messages.
    pub message_count: u64,
}

route!(Erase: POST "/erasures" () for []);

impl Operation for Erase {
    type Answer = Erased;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let request = match (self.instance, self.key) {
            (Some(instance), None) => context.engine().erase(instance),
            (None, Some(key)) => context.engine().erase_key(key),
            _ => return Err(Problem::invalid("expected either `instance` or `key`")),
        };
        let perdure::Erased { instances, message_count, .. } = context.sign(request).await?;
        Ok(Erased { instances, message_count })
    }
}

/// Removes the instances that ended long ago. If it is cut off, what it has pruned stays so, and it is safe to repeat.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Prune {
    /// How long ago.
    pub older_than: Span,
}

/// What a pruning has removed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    /// How many instances.
    pub instance_count: u64,
    /// How many records.
    pub record_count: u64,
    /// The named listener that has yet to hear of what comes next.
    pub held_by: Option<String>,
}

route!(Prune: POST "/prunings" () for []);

impl Operation for Prune {
    type Answer = Pruned;

    async fn perform(self, mut context: Context) -> Result<Pruned, Problem> {
        let request = context.sign(context.engine().prune(self.older_than.0));
        let request = request.given(context.progress.take(), |request, watch| request.progress(watch));
        tokio::select! {
            pruned = request.into_future() => {
                let perdure::Pruned { instance_count, record_count, held_by, .. } = pruned?;
                Ok(Pruned { instance_count, record_count, held_by })
            }
            () = context.server.stopped() => {
                let detail = "the server is stopping, or the caller has hung up; what has been pruned stays so, and a repeat goes on from there";
                Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "outcome-unknown", detail))
            }
        }
    }
}
