//! The cluster, which is this one process.

use axum::http::header;
use axum::http::uri::Authority;
use serde_json::json;

use super::call::{Answer, Call};
use super::wire::answer;
use crate::Role;

/// The release of Camunda's API that is served. Tools choose their requests by it.
const API_VERSION: &str = "8.8.0";

pub(super) async fn topology(call: Call) -> Answer {
    call.admit(&[Role::Reader, Role::Worker, Role::User])?;
    let host =
        call.parts.headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    answer(&json!({
        "brokers": [{
            "nodeId": 0,
            "brokerId": "0",
            "host": host.as_ref().map_or("localhost", Authority::host),
            "port": host.as_ref().and_then(Authority::port_u16).unwrap_or(80),
            "partitions": [{"partitionId": 1, "role": "leader", "health": "healthy", "state": "active"}],
            "version": API_VERSION,
        }],
        "clusterId": null,
        "clusterSize": 1,
        "partitionsCount": 1,
        "replicationFactor": 1,
        "gatewayVersion": API_VERSION,
        "lastCompletedChangeId": "0",
    }))
}
