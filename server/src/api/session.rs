//! The caller.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Operation};
use crate::{Problem, Role};

/// Tells who the caller is.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WhoAmI {}

/// The caller, as the server sees them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    /// The token's or, if the server has no tokens, the one that the request claims.
    pub actor: Option<String>,
    /// What they may do.
    #[schema(value_type = super::names::Role)]
    pub role: Role,
    /// Whether a token has proved the actor.
    pub authenticated: bool,
    /// The server's release.
    pub version: String,
}

route!(WhoAmI: GET "/me" () for [Reader, Worker, User]);

impl Operation for WhoAmI {
    type Answer = Identity;

    async fn perform(self, Context { caller, .. }: Context) -> Result<Identity, Problem> {
        Ok(Identity {
            actor: caller.actor().map(str::to_owned),
            role: caller.role,
            authenticated: caller.is_authenticated(),
            version: env!("CARGO_PKG_VERSION").into(),
        })
    }
}
