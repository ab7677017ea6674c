//! The operations of `/api/v1`. Each is a request with a typed answer, and one function that performs it on an engine.
//!
//! The routes, the OpenAPI document and the `perdure` command are all made of these, so a command does the same on a
//! file as through a server, and its `--json` is the API's JSON. They are public for that command alone, and promise nothing.

mod binding;
mod copies;
mod definitions;
mod deployments;
mod diff;
mod documents;
mod downloads;
mod events;
mod history;
mod instance;
mod instances;
mod jobs;
mod lists;
mod messages;
mod names;
mod openapi;
pub(crate) mod operation;
mod own;
pub(crate) mod page;
mod repair;
mod reports;
mod scenarios;
mod session;
mod signature;
mod tasks;
mod text;
mod tools;
mod triggers;
mod upkeep;
mod webhooks;

pub use copies::*;
pub use definitions::*;
pub use deployments::*;
pub use diff::*;
pub use documents::{File, Svg, Whole};
pub use downloads::*;
pub use events::*;
pub use history::*;
pub use instance::*;
pub use instances::*;
pub use jobs::*;
pub use lists::*;
pub use messages::*;
pub use operation::{Answer, Call, Context, Operation};
pub use page::{Page, Paged};
pub use repair::*;
pub use reports::*;
pub use scenarios::*;
pub use session::*;
pub use signature::Signature;
pub use tasks::*;
pub use text::*;
pub use tools::*;
pub use triggers::*;
pub use upkeep::*;
pub use webhooks::*;

const BASE: &str = "/api/v1";

pub(crate) fn router() -> axum::Router<crate::Server> {
    binding::Bindings::default()
        .add::<WhoAmI>()
        .add::<Deploy>()
        .add::<ListDefinitions>()
        .add::<ShowDefinition>()
        .add::<DefinitionHistory>()
        .add::<ReadSource>()
        .add::<DrawDefinition>()
        .add::<CountTokens>()
        .add::<Undeploy>()
        .add::<Enable>()
        .add::<Disable>()
        .add::<ListTriggers>()
        .add::<SwitchTrigger>()
        .add::<ShowWebhook>()
        .add::<RotateWebhook>()
        .add::<SetWebhookSecret>()
        .add::<ClearWebhookSecret>()
        .add::<ListDeliveries>()
        .add::<ReplayDelivery>()
        .add::<Start>()
        .add::<Publish>()
        .add::<ListHeldMessages>()
        .add::<Signal>()
        .add::<ListInstances>()
        .add::<CountUnfinished>()
        .add::<ShowInstance>()
        .add::<InstanceHistory>()
        .add::<DiffInstance>()
        .add::<DrawInstance>()
        .add::<WriteScenario>()
        .add::<Retry>()
        .add::<Cancel>()
        .add::<Suspend>()
        .add::<Resume>()
        .add::<SetVariables>()
        .add::<Move>()
        .add::<Fork>()
        .add::<ListJobs>()
        .add::<TakeJobs>()
        .add::<CompleteJob>()
        .add::<FailJob>()
        .add::<ThrowError>()
        .add::<ExtendLease>()
        .add::<ReleaseJob>()
        .add::<ReportJobs>()
        .add::<ListTasks>()
        .add::<ListDoneTasks>()
        .add::<ShowTask>()
        .add::<Act>()
        .add::<Withdraw>()
        .add::<ListCopies>()
        .add::<SendCopies>()
        .add::<MarkRead>()
        .add::<StreamEvents>()
        .add::<ShowPosition>()
        .add::<Verify>()
        .add::<Export>()
        .add::<Backup>()
        .add::<Erase>()
        .add::<Prune>()
        .add::<Check>()
        .add::<DrawFile>()
        .add::<Evaluate>()
        .add::<ReadPipelineSchema>()
        .into_router()
}

fn each<T>(items: Vec<impl Into<T>>) -> Vec<T> {
    items.into_iter().map(Into::into).collect()
}

/// Passes an optional field on to a builder.
pub(crate) trait Given: Sized {
    fn given<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> Given for B {}
