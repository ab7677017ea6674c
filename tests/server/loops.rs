//! What is told and drawn of a loop's iterations.

use serde_json::json;

use crate::rig::{Call, Rig};

/// The process `p`: the subprocess `each`, with the job `job` for each of `xs`, and then what is given.
fn each(after: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn"
xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" id="d" targetNamespace="t"><process id="p" isExecutable="true">
<subProcess id="each"><multiInstanceLoopCharacteristics><extensionElements>
<zeebe:loopCharacteristics inputCollection="=xs" inputElement="x"/></extensionElements></multiInstanceLoopCharacteristics>
<serviceTask id="job" perdure:idempotent="false"><extensionElements><zeebe:ioMapping>
<zeebe:input source="=assert(x, x != 0)" target="y"/></zeebe:ioMapping></extensionElements></serviceTask>
</subProcess>{after}</process></definitions>"#
    )
}

const TO_THE_END: &str = r#"<endEvent id="end"/><sequenceFlow id="f" sourceRef="each" targetRef="end"/>"#;

async fn is_green(rig: &Rig, instance: u64, query: &str) -> bool {
    let svg = rig.request(&format!("GET /api/v1/instances/{instance}/diagram{query}")).ok().await;
    let (before, _) = svg.as_str().unwrap().split_once(r#" data-node="each""#).unwrap();
    before.rsplit_once("class=").unwrap().1.contains("passed")
}

#[tokio::test]
async fn an_incident_names_its_token_and_the_job_that_it_holds_up() {
    let rig = Rig::deployed(&each("")).await;
    rig.engine.start("p").variables(&json!({"xs": [0, 1]})).await.unwrap();
    rig.engine.fail(1, "no").await.unwrap();
    let shown = rig.request("GET /api/v1/instances/1").ok().await;
    let [without, with] = [&shown["incidents"][0], &shown["incidents"][1]];
    assert_eq!([&without["job"], &with["job"]], [&json!(null), &json!(1)]);
    assert_ne!(without["token"], with["token"]);
    assert_eq!(with["token"], shown["jobs"][0]["token"]);
    assert_eq!(rig.request("GET /api/v1/jobs").ok().await["items"], shown["jobs"]);
}

#[tokio::test]
async fn a_loop_is_drawn_as_passed_only_once_it_has_come_to_its_end() {
    let pipeline =
        "pipeline: p\nsteps: [{id: each, kind: forEach, iterableKey: xs, concurrency: 2, bodyKey: job}]";
    for source in [&each(TO_THE_END), &each(""), pipeline] {
        let rig = Rig::deployed(source).await;
        for _ in 0..2 {
            rig.engine.start("p").variables(&json!({"xs": [1, 2]})).await.unwrap();
        }
        for job in [1, 3] {
            rig.engine.complete(job).await.unwrap();
        }
        let halfway = format!("?at={}", rig.engine.instance(1).await.unwrap().position);
        rig.engine.complete(2).await.unwrap();
        rig.engine.cancel(2).await.unwrap();
        let green =
            [is_green(&rig, 1, &halfway).await, is_green(&rig, 1, "").await, is_green(&rig, 2, "").await];
        assert_eq!(green, [false, true, false], "{source}");
    }
}

#[tokio::test]
async fn a_loop_with_no_items_is_drawn_as_passed() {
    let rig = Rig::deployed(&each(TO_THE_END)).await;
    rig.engine.start("p").variables(&json!({"xs": []})).await.unwrap();
    assert!(is_green(&rig, 1, "").await);
}
