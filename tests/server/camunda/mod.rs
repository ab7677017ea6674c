//! `/v2`, and short ways to call it. The real clients are run by `.ci/clients`.

mod instances;
mod jobs;
mod routes;
mod search;
mod snapshot;
mod tasks;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::rig::{Call, Rig};

const ORDER: &str = include_str!("../../../.ci/clients/order.bpmn");
const REVIEW: &str = include_str!("../../../.ci/clients/review.bpmn");

impl Rig {
    /// `line` is like `POST jobs/activation`. It is an operator's.
    pub fn v2(&self, line: impl AsRef<str>, body: Value) -> RequestBuilder {
        self.v2_by("operator", line, body)
    }

    pub fn v2_by(&self, actor: &str, line: impl AsRef<str>, body: Value) -> RequestBuilder {
        self.by(actor, &line.as_ref().replacen(' ', " /v2/", 1)).with(body)
    }

    pub async fn found(&self, subject: &str, filter: Value) -> Vec<Value> {
        let answer = self.v2(format!("POST {subject}/search"), json!({"filter": filter})).ok().await;
        answer["items"].as_array().unwrap().clone()
    }

    pub async fn activate(&self, job_type: &str) -> Vec<Value> {
        let asked = json!({"type": job_type, "timeout": 600_000, "maxJobsToActivate": 9, "requestTimeout": -1, "withLease": true});
        self.v2("POST jobs/activation", asked).ok().await["jobs"].as_array().unwrap().clone()
    }

    /// The index agrees with the journal, and the instance's history can be repeated.
    async fn is_sound(&self, instance: u64) -> String {
        assert_eq!(self.engine.verify().await.unwrap().problems, []);
        self.engine.as_scenario(instance).await.unwrap().text
    }
}

fn key<'a>(item: &'a Value, name: &str) -> &'a str {
    item[name].as_str().unwrap_or_else(|| panic!("no {name} in {item}"))
}
