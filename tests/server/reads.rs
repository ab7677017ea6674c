//! Pages, diagrams and metrics.

use serde_json::json;

use crate::rig::{Call, LEAVE, ORDER, Rig, one_job};

#[tokio::test]
async fn a_list_comes_whole_by_its_cursors() {
    let rig = Rig::deployed(&one_job("")).await;
    for source in [LEAVE, ORDER] {
        rig.engine.deploy(source).await.unwrap();
    }
    for _ in 0..5 {
        rig.engine.start("p").await.unwrap();
    }
    let five = json!([1, 2, 3, 4, 5]);
    for (list, field, all) in [
        ("instances", "instance", &five),
        ("jobs", "job", &five),
        ("definitions", "definition", &json!(["leave", "order", "p"])),
    ] {
        let (mut found, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = rig.request(&format!("GET /api/v1/{list}?limit=2{cursor}")).ok().await;
            assert!(page["items"].as_array().unwrap().len() <= 2);
            found.extend(page["items"].as_array().unwrap().iter().map(|item| item[field].clone()));
            after = page["next"].as_str().map(|next| format!("&after={next}"));
        }
        assert_eq!(json!(found), *all);
    }
}

#[tokio::test]
async fn a_definition_shows_where_the_tokens_of_one_version_rest() {
    let (first, second) = (one_job(r#"perdure:idempotent="false""#), one_job(r#"name="&lt;script&gt;""#));
    let rig = Rig::deployed(&first).await;
    for _ in 0..3 {
        rig.engine.start("p").await.unwrap();
    }
    rig.engine.fail(1, "no").await.unwrap();
    rig.engine.complete(2).await.unwrap();
    rig.request("POST /api/v1/deployments").body(second).ok().await;
    let read = async |what: &str| rig.request(&format!("GET /api/v1/definitions/p/{what}")).ok().await;
    assert_eq!(
        read("tokens?version=1").await,
        json!({"nodes": [{"node": "job", "token_count": 2, "incident_count": 1}]})
    );
    assert_eq!(read("tokens").await, json!({"nodes": []}));
    assert_eq!(read("source?version=1").await, first);
    assert!(read("diagram?version=1").await.as_str().unwrap().contains("open incidents: 1"));
    assert!(!read("diagram").await.as_str().unwrap().contains("<script"));
    rig.request("GET /api/v1/definitions/p/diagram?version=3").refused(404, "not-found").await;
}

#[tokio::test]
async fn the_metrics_count_what_has_happened_and_pruning_lowers_no_total() {
    let rig =
        Rig::deployed(&one_job(r#"perdure:idempotent="false""#).replace(r#"id="p""#, r#"id="a\b&quot;""#))
            .await;
    for _ in 0..4 {
        rig.engine.start("a\\b\"").await.unwrap();
    }
    rig.engine.complete(1).await.unwrap();
    rig.engine.fail(2, "no").await.unwrap();
    for ttl in ["0s", "1h"] {
        rig.request("POST /api/v1/messages").with(json!({"name": "m", "ttl": ttl})).ok().await;
    }
    rig.engine.publish("m").ttl(std::time::Duration::from_millis(1)).await.unwrap();
    while rig.engine.metrics().await.unwrap().timer_lateness.count == 0 {}
    rig.engine.prune(std::time::Duration::ZERO).await.unwrap();
    let metrics = rig.request("GET /metrics").ok().await;
    let lines: Vec<_> = metrics.as_str().unwrap().lines().collect();
    for line in [
        r#"instances_started_total{process="a\\b\""} 4"#,
        r#"instances_ended_total{process="a\\b\"",state="completed"} 1"#,
        r#"instances_active{process="a\\b\""} 3"#,
        r#"incidents_total{process="a\\b\"",kind="job"} 1"#,
        r#"incidents_open{process="a\\b\""} 1"#,
        r#"jobs_waiting{type="job"} 2"#,
        "messages_held 1",
        "messages_dropped_total 2",
        r#"timer_lateness_seconds_bucket{le="+Inf"} 1"#,
    ] {
        assert!(lines.contains(&line), "{line} in {lines:#?}");
    }
    for name in ["commit_duration_seconds_sum ", "commit_batch_size_count ", "store_size_bytes "] {
        assert!(lines.iter().find_map(|line| line.strip_prefix(name)).unwrap().parse::<f64>().unwrap() > 0.0);
    }
    let open = async || rig.engine.metrics().await.unwrap().definitions[0].open_incidents;
    rig.engine.suspend(2).await.unwrap();
    assert_eq!(open().await, 1);
    rig.engine.resume(2).await.unwrap();
    rig.engine.retry(2).await.unwrap();
    assert_eq!(open().await, 0);
}

#[tokio::test]
async fn the_openapi_document_has_all_that_it_refers_to() {
    let document = Rig::deployed(LEAVE).await.request("GET /api/v1/openapi.json").ok().await;
    let text = document.to_string();
    let references: Vec<_> =
        text.split(r##""$ref":"#"##).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(references.len() > 100);
    for reference in references {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}
