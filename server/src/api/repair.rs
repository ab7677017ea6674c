//! Changes to one instance.

use perdure::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Given, Operation};
use crate::Problem;

/// The instance that a request has changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    /// Its id.
    pub instance: u64,
}

macro_rules! plain {
    ($($(#[$doc:meta])* $name:ident: $path:literal, $request:ident, $roles:tt;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// Its id.
            #[serde(skip)]
            pub instance: u64,
        }

        route!($name: POST $path (instance: u64) for $roles);

        impl Operation for $name {
            type Answer = Changed;

            async fn perform(self, context: Context) -> Result<Changed, Problem> {
                context.must_be_concerned_with(self.instance).await?;
                context.sign(context.engine().$request(self.instance)).await?;
                Ok(Changed { instance: self.instance })
            }
        }
    )*};
}

plain! {
    /// Tries again at each incident of an instance, or reopens a failed run.
    Retry: "/instances/{instance}/retry", retry, [];
    /// Ends an instance and those that it called.
    Cancel: "/instances/{instance}/cancel", cancel, [];
    /// Stops an instance until it is resumed.
    Suspend: "/instances/{instance}/suspend", suspend, [];
    /// Goes on with a suspended instance.
    Resume: "/instances/{instance}/resume", resume, [];
    /// Takes back an active instance. The caller must be its initiator.
    Withdraw: "/instances/{instance}/withdraw", withdraw, [User];
    /// Marks as read the copy that the caller has of an instance.
    MarkRead: "/copies/{instance}/read", mark_read, [User];
}

/// Writes variables of an instance, or local ones at a node. The others stay.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetVariables {
    /// Its id.
    #[serde(skip)]
    pub instance: u64,
    /// Those to write.
    #[schema(value_type = Object)]
    pub variables: Json,
    /// Makes them locals of the token at this node: of several, the one that has an incident.
    pub node: Option<String>,
    /// Which of the node's tokens, as the instance's `locals` and history number them.
    pub token: Option<u64>,
}

route!(SetVariables: PATCH "/instances/{instance}" (instance: u64) for []);

impl Operation for SetVariables {
    type Answer = Changed;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let Self { instance, variables, node, token } = self;
        if token.is_some() && node.is_none() {
            return Err(Problem::invalid("expected a `node` with the `token`"));
        }
        let request = context
            .engine()
            .set_variables(instance, &variables)
            .given(node, |request, node| request.at_node(node).local(true))
            .given(token, |request, token| request.at_token(token));
        context.sign(request).await?;
        Ok(Changed { instance })
    }
}

/// Cancels the token at one node, and enters another.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// The instance's id.
    #[serde(skip)]
    pub instance: u64,
    /// The node where the token is.
    pub from: String,
    /// The node to enter.
    pub to: String,
}

route!(Move: POST "/instances/{instance}/move" (instance: u64) for []);

impl Operation for Move {
    type Answer = Changed;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        context.sign(context.engine().move_token(self.instance, self.from, self.to)).await?;
        Ok(Changed { instance: self.instance })
    }
}

/// Starts a new, suspended instance from another's state in the past.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    /// The source's id.
    #[serde(skip)]
    pub instance: u64,
    /// A position in the journal.
    pub at: u64,
}

/// A fork that has been made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Forked {
    /// Its id.
    pub instance: u64,
    /// Its source.
    pub forked_from: u64,
    /// The position of the source's last record that it has copied.
    pub forked_at: u64,
}

route!(Fork: POST "/instances/{instance}/fork" (instance: u64) for []);

impl Operation for Fork {
    type Answer = Forked;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let instance = context.sign(context.engine().fork(self.instance, self.at)).await?;
        let source = context
            .engine()
            .instance(instance)
            .await
            .ok()
            .and_then(|fork| fork.forked_from.zip(fork.forked_at));
        let (forked_from, forked_at) = source.unwrap_or((self.instance, self.at));
        Ok(Forked { instance, forked_from, forked_at })
    }
}
