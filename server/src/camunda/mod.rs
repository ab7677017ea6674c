//! `/v2`: the routes that Camunda 8's REST clients call, with the answers and the defaults that they expect.

mod call;
mod definitions;
mod deployments;
mod incidents;
mod instances;
mod jobs;
mod keys;
mod messages;
mod problems;
mod search;
mod tasks;
mod topology;
mod variables;
mod wire;

use axum::Router;
use axum::routing::{any, get, patch, post, put};

pub(crate) use problems::reword_problems;

use crate::Server;
use definitions::Definitions;
use incidents::Incidents;
use instances::Instances;
use search::{one, search};
use tasks::Tasks;
use variables::Variables;

pub(crate) fn router() -> Router<Server> {
    Router::new()
        .route("/v2/topology", get(topology::topology))
        .route("/v2/deployments", post(deployments::deploy))
        .route("/v2/process-definitions/search", post(search::<Definitions>))
        .route("/v2/process-definitions/{key}", get(one::<Definitions>))
        .route("/v2/process-instances", post(instances::start))
        .route("/v2/process-instances/search", post(search::<Instances>))
        .route("/v2/process-instances/{key}", get(one::<Instances>))
        .route("/v2/process-instances/{key}/cancellation", post(instances::cancel))
        .route("/v2/jobs/activation", post(jobs::activate))
        .route("/v2/jobs/search", any(problems::not_served))
        .route("/v2/jobs/{key}", patch(jobs::update))
        .route("/v2/jobs/{key}/completion", post(jobs::complete))
        .route("/v2/jobs/{key}/failure", post(jobs::fail))
        .route("/v2/jobs/{key}/error", post(jobs::throw))
        .route("/v2/messages/publication", post(messages::publish))
        .route("/v2/messages/correlation", post(messages::correlate))
        .route("/v2/signals/broadcast", post(messages::broadcast))
        .route("/v2/element-instances/{key}/variables", put(variables::set))
        .route("/v2/variables/search", post(search::<Variables>))
        .route("/v2/variables/{key}", get(one::<Variables>))
        .route("/v2/incidents/search", post(search::<Incidents>))
        .route("/v2/incidents/{key}", get(one::<Incidents>))
        .route("/v2/incidents/{key}/resolution", post(incidents::resolve))
        .route("/v2/user-tasks/search", post(search::<Tasks>))
        .route("/v2/user-tasks/{key}", get(one::<Tasks>))
        .route("/v2/user-tasks/{key}/assignment", post(tasks::assign))
        .route("/v2/user-tasks/{key}/completion", post(tasks::complete))
        .route("/v2/{*rest}", any(problems::not_served))
}
