//! Deploying a file.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Finding, Given, Operation, Span, each};
use crate::Problem;

/// Deploys all the definitions in a file, or none. The same bytes with the same options change nothing. Whoever may
/// deploy can use every body that the server allows, `shell` too.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deploy {
    /// The file.
    #[serde(skip)]
    pub source: Vec<u8>,
    /// What errors and history call the file.
    pub file_name: Option<String>,
    /// Opens no starters: an instance is started explicitly, and waits at its start nodes.
    #[serde(default)]
    pub manual_start: bool,
    /// Lets whoever acts on a task steer past later approvers.
    #[serde(default)]
    pub open_routing: bool,
    /// The most unfinished instances that each definition may have.
    pub max_active: Option<u64>,
    /// The most starts that each definition may have in any `period`.
    pub max_starts: Option<u64>,
    /// Of `max_starts`.
    pub period: Option<Span>,
    /// The types whose jobs must never run twice unasked, whatever the model says.
    #[serde(default)]
    pub non_idempotent: Vec<String>,
}

/// What deploying a file did.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    /// In the order of the file.
    pub definitions: Vec<Deployed>,
    /// What in the file will not act as its author may expect.
    pub warnings: Vec<Finding>,
}

/// One definition of a deployed file.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployed {
    /// The id of its process or pipeline.
    #[serde(rename = "definition")]
    pub id: String,
    /// Counted from 1.
    pub version: u32,
    /// False if the same bytes were deployed already, with the same options.
    pub changed: bool,
}

route!(Deploy: POST "/deployments" () with source for []);

impl Operation for Deploy {
    type Answer = Deployment;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let rate = match (self.max_starts, self.period) {
            (None, None) => None,
            (Some(starts @ 1..), Some(Span(period))) if !period.is_zero() => Some((starts, period)),
            _ => {
                return Err(Problem::invalid("expected `max_starts` and `period` together, both above zero"));
            }
        };
        let request = context
            .engine()
            .deploy(self.source)
            .manual_start(self.manual_start)
            .open_routing(self.open_routing)
            .given(self.file_name, |request, name| request.file_name(name))
            .given(self.max_active, |request, most| request.max_active(most))
            .given(rate, |request, (starts, period)| request.max_rate(starts, period));
        let request = self.non_idempotent.iter().fold(request, |request, name| request.non_idempotent(name));
        let deployment = context.sign(request).await?;
        let deployed = |perdure::Deployed { id, version, changed, .. }| Deployed { id, version, changed };
        Ok(Deployment {
            definitions: deployment.definitions.into_iter().map(deployed).collect(),
            warnings: each(deployment.warnings),
        })
    }
}
