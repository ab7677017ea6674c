//! Starting instances, sending them things, and reading them.

use perdure::{InstanceState, Json, Outcome};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Given, Instance, Moment, Operation, Span, Svg, names};
use crate::Problem;

/// Starts an instance of a definition's latest version. The caller is its initiator.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// The definition's id.
    #[schema(example = "order")]
    pub definition: String,
    /// What messages find it by. No other unfinished instance of the definition may have it.
    pub key: Option<String>,
    /// The start node to pass.
    pub at: Option<String>,
    /// Its first variables.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
    /// Answers only once the instance has ended, or after this long.
    pub wait: Option<Span>,
}

/// An instance that has been started.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Started {
    /// Its id.
    pub instance: u64,
    /// Only if it has ended within `wait`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<names::InstanceState>)]
    pub state: Option<InstanceState>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
}

route!(Start: POST "/instances" () for [Worker, User]);

impl Operation for Start {
    type Answer = Started;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        // Before the start, so that a refusal to wait has changed nothing.
        let patience = self.wait.map(|wait| context.server.patience(wait.0)).transpose()?;
        let request = context
            .engine()
            .start(self.definition)
            .given(self.variables, |request, variables| request.variables(&variables))
            .given(self.key, |request, key| request.key(key))
            .given(self.at, |request, node| request.at(node));
        let instance = context.sign(request).await?;
        let ended = match patience {
            Some(patience) => ended(&context, instance, patience).await,
            None => None,
        };
        let (state, variables) = ended.map(|ended| (ended.state, ended.variables)).unzip();
        Ok(Started { instance, state, variables })
    }
}

async fn ended(context: &Context, id: u64, patience: impl Future<Output = ()>) -> Option<perdure::Instance> {
    tokio::select! {
        ended = context.engine().ended(id) => ended.ok(),
        () = patience => None,
    }
}

/// Sends a message, which reaches a waiting instance, starts one, or is held. None of those is an error.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// The message's name.
    #[schema(example = "order placed")]
    pub name: String,
    /// Which instance it is for. With none, each definition derives one from the variables, if its model says how.
    pub key: Option<String>,
    /// While its time to live lasts, another with this name, key and id is a duplicate.
    pub id: Option<String>,
    /// How long it is held if nothing takes it: an hour by default.
    pub ttl: Option<Span>,
    /// If it joins an instance that ends without it, it starts the next one.
    #[serde(default)]
    pub queue: bool,
    /// What it brings.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
}

/// What became of a message.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Published {
    /// Whether anything took it.
    #[schema(value_type = names::Outcome)]
    pub outcome: Outcome,
    /// Those that it started, reached or joined.
    pub instances: Vec<u64>,
}

route!(Publish: POST "/messages" () for [Worker]);

impl Operation for Publish {
    type Answer = Published;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let request = context
            .engine()
            .publish(self.name)
            .variables(&self.variables)
            .queue(self.queue)
            .given(self.key, |request, key| request.key(key))
            .given(self.id, |request, id| request.id(id))
            .given(self.ttl, |request, ttl| request.ttl(ttl.0));
        let perdure::Published { outcome, instances, .. } = context.sign(request).await?;
        Ok(Published { outcome, instances })
    }
}

/// Sends a signal to all that wait for it now.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    /// The signal's name.
    pub name: String,
    /// What it brings.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
}

/// What became of a signal.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Signalled {
    /// Those that it reached or started.
    pub instances: Vec<u64>,
}

route!(Signal: POST "/signals" () for [Worker]);

impl Operation for Signal {
    type Answer = Signalled;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        Ok(Signalled {
            instances: context.sign(context.engine().signal(self.name).variables(&self.variables)).await?,
        })
    }
}

/// Shows an instance, as it is or as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowInstance {
    /// Its id.
    #[serde(skip)]
    pub instance: u64,
    /// Now, by default.
    pub at: Option<Moment>,
    /// Answers only once it has ended, or after this long.
    pub wait: Option<Span>,
}

route!(ShowInstance: GET "/instances/{instance}" (instance: u64) for [Reader, User]);

impl Operation for ShowInstance {
    type Answer = Instance;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        context.must_be_concerned_with(self.instance).await?;
        if let Some(wait) = self.wait
            && let Some(ended) = ended(&context, self.instance, context.server.patience(wait.0)?).await
            && self.at.is_none()
        {
            return Ok(ended.into());
        }
        Ok(context.engine().instance(self.instance).given(self.at, |query, at| query.at(at.0)).await?.into())
    }
}

/// Draws an instance with its path, tokens and incidents, as it is or as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DrawInstance {
    /// Its id.
    #[serde(skip)]
    pub instance: u64,
    /// Now, by default.
    pub at: Option<Moment>,
}

route!(DrawInstance: GET "/instances/{instance}/diagram" (instance: u64) for [Reader, User]);

impl Operation for DrawInstance {
    type Answer = Svg;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        context.must_be_concerned_with(self.instance).await?;
        Ok(Svg(context.engine().draw(self.instance).given(self.at, |query, at| query.at(at.0)).await?))
    }
}
