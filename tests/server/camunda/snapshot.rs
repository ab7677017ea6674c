//! Every route of `/v2`, with the fields that it takes and those that it gives, against a file in `tests/snapshots/`.

#[path = "../../snapshots/shape.rs"]
mod shape;

use std::collections::BTreeMap;

use perdure_server::Access;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::routes::routes;
use super::{ORDER, REVIEW, key};
use crate::rig::{Call, Rig};
use shape::Shape;

#[tokio::test]
async fn snapshot_of_camundas_routes() {
    let mut tour = Tour { rig: Rig::new(Access::Loopback).await, answers: BTreeMap::new() };
    tour.call_every_route().await;
    let mut routes = routes();
    routes.sort_by_key(|(line, ..)| line.split_once(' ').unwrap().1);

    let mut text = String::new();
    for (line, roles, body) in routes {
        let route = line.replace(['1', '2'], "{key}");
        text += &format!("{}\n", route.replacen(' ', " /v2/", 1));
        text += &format!("  roles: {}\n", format!("{roles} operator").trim().replace("u1", "user"));
        if !line.starts_with("GET") && line != "POST deployments" {
            text += &fields_taken(&tour.rig, line, &body).await;
        }
        let (status, shape) = tour.answers.get(&route).unwrap_or_else(|| panic!("{route} was not called"));
        text += &format!("  answers {status}\n{}", shape.to_string().replace("  ", "    "));
    }
    expect_test::expect_file!["../../snapshots/camunda.txt"].assert_eq(&text);
}

/// A route that meets an unknown field names those that it knows.
async fn fields_taken(rig: &Rig, line: &str, body: &Value) -> String {
    let unheard = json!({"unheard": 1});
    let mut probes = vec![("the body", unheard.clone())];
    for (name, value) in body.as_object().unwrap() {
        let probe = match value {
            _ if name == "variables" => continue,
            _ if name == "sort" => json!([{"field": "unheard"}]),
            Value::Object(_) => unheard.clone(),
            Value::Array(items) if items.iter().any(Value::is_object) => json!([unheard]),
            _ => continue,
        };
        probes.push((name, json!({name: probe})));
    }
    let mut text = String::new();
    for (part, probe) in probes {
        let (_, problem) = rig.v2(line, probe).answer().await;
        let detail = key(&problem, "detail").split(" at line").next().unwrap();
        let known =
            ["expected one of", "expected", "it can by"].iter().find_map(|lead| detail.split_once(lead));
        let known = known.unwrap_or_else(|| panic!("{line}: {detail}")).1;
        let mut names: Vec<_> =
            known.split([' ', ',', '`']).filter(|word| !["", "or"].contains(word)).collect();
        names.sort_unstable();
        text += &format!("  {part} takes: {}\n", names.join(" "));
    }
    text
}

struct Tour {
    rig: Rig,
    /// By route.
    answers: BTreeMap<String, (u16, Shape)>,
}

impl Tour {
    async fn note(&mut self, route: &str, request: RequestBuilder) -> Value {
        let (status, answer) = request.answer().await;
        assert!(status < 300, "{route}: {answer}");
        self.answers.entry(route.into()).or_insert_with(|| (status, Shape::default())).1.add(&answer);
        answer
    }

    async fn call(&mut self, route: &str, body: Value) -> Value {
        self.call_at(route, "", body).await
    }

    async fn call_at(&mut self, route: &str, key: &str, body: Value) -> Value {
        self.note(route, self.rig.v2(route.replace("{key}", key), body)).await
    }

    /// Gives the key of the first that it finds, after reading that one by itself.
    async fn search(&mut self, subject: &str, key_name: &str) -> String {
        let found = self.call(&format!("POST {subject}/search"), json!({})).await;
        let first = key(&found["items"][0], key_name);
        self.call_at(&format!("GET {subject}/{{key}}"), first, json!({})).await;
        first.into()
    }

    async fn activate(&mut self) -> String {
        let asked = json!({"type": "charge", "timeout": 600_000, "maxJobsToActivate": 1, "withLease": true});
        key(&self.call("POST jobs/activation", asked).await["jobs"][0], "jobKey").into()
    }

    async fn call_every_route(&mut self) {
        self.call("GET topology", json!({})).await;
        let deploy = self.rig.upload(&[("order.bpmn", ORDER), ("review.bpmn", REVIEW)]);
        self.note("POST deployments", deploy).await;
        self.search("process-definitions", "processDefinitionKey").await;
        for (definition, id) in [("review", "r"), ("order", "a"), ("order", "b")] {
            let start =
                json!({"processDefinitionId": definition, "businessId": id, "variables": {"orderId": id}});
            self.call("POST process-instances", start).await;
        }

        let job = self.activate().await;
        self.call_at("POST jobs/{key}/failure", &job, json!({"retries": 0})).await;
        let incident = self.search("incidents", "incidentKey").await;
        self.call_at("PATCH jobs/{key}", &job, json!({"changeset": {"retries": 1}})).await;
        self.call_at("POST incidents/{key}/resolution", &incident, json!({})).await;
        let job = self.activate().await;
        self.call_at("POST jobs/{key}/completion", &job, json!({})).await;
        let job = self.activate().await;
        self.call_at("POST jobs/{key}/error", &job, json!({"errorCode": "declined"})).await;
        for route in ["POST messages/correlation", "POST messages/publication"] {
            self.call(route, json!({"name": "paid", "correlationKey": "a"})).await;
        }

        let task = self.search("user-tasks", "userTaskKey").await;
        self.call_at("POST user-tasks/{key}/assignment", &task, json!({"assignee": "u1"})).await;
        self.search("user-tasks", "userTaskKey").await;
        self.call_at("POST user-tasks/{key}/completion", &task, json!({})).await;
        self.search("user-tasks", "userTaskKey").await;
        self.call("POST signals/broadcast", json!({"signalName": "go"})).await;

        let instance = self.search("process-instances", "processInstanceKey").await;
        self.call_at("PUT element-instances/{key}/variables", &instance, json!({"variables": {"a": 1}}))
            .await;
        self.search("variables", "variableKey").await;
        self.call_at("POST process-instances/{key}/cancellation", &instance, json!({})).await;
        self.search("process-instances", "processInstanceKey").await;
    }
}
