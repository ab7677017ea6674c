//! Malformed, oversized and slow requests.

use std::time::Duration;

use perdure::Engine;
use perdure_server::{Access, Limits};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::rig::{Call, Rig, one_job};

const START: &str = "POST /api/v1/instances HTTP/1.1\r\nhost: localhost\r\n";

async fn limited(change: impl FnOnce(&mut Limits)) -> Rig {
    let mut limits = Limits::default();
    change(&mut limits);
    Rig::with(Engine::builder(), Access::Loopback, limits).await
}

async fn assert_closed_with(mut connection: TcpStream, status: u16, code: &str) {
    let mut text = String::new();
    connection.read_to_string(&mut text).await.unwrap();
    assert!(text.starts_with(&format!("HTTP/1.1 {status} ")) && text.contains(code), "{text}");
}

#[tokio::test]
async fn each_gets_a_problem_that_says_what_is_wrong_and_changes_nothing() {
    let rig = Rig::deployed(&one_job("")).await;
    let position = rig.engine.position().await.unwrap();
    let deep = format!(
        r#"{{"definition": "p", "variables": {{"a": {}{}}}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let long_key = json!({"definition": "p", "key": "k".repeat(2000)}).to_string();
    let many = json!({"reports": vec![json!({"job": 1}); 1001]}).to_string();
    for (line, body, status, code, words) in [
        ("GET nothing", "", 404, "no-route", "openapi.json"),
        ("DELETE instances", "", 405, "wrong-method", "DELETE"),
        ("GET instances/9", "", 404, "not-found", "no instance 9"),
        ("GET instances/-1", "", 400, "invalid", "`-1`"),
        ("GET instances/99999999999999999999", "", 400, "invalid", "too large"),
        ("GET definitions/%ff", "", 400, "invalid", "UTF-8"),
        ("GET instances?state=lost", "", 400, "invalid", "expected one of active"),
        ("GET instances?stat=active", "", 400, "invalid", "unknown field `stat`"),
        ("GET instances?after=x", "", 400, "invalid", "`after`"),
        ("GET instances?limit=0", "", 400, "invalid", "at least 1"),
        ("GET instances?limit=1001", "", 413, "too-large", "1000"),
        ("GET instances/1/diff?from=1", "", 400, "invalid", "missing field `to`"),
        ("GET export?instance=9", "", 404, "not-found", "no instance 9"),
        ("GET backup?file=copy.db", "", 400, "invalid", "unknown field"),
        ("POST instances", "", 400, "invalid", "missing field `definition`"),
        ("POST instances?key=k", r#"{"definition": "p"}"#, 400, "invalid", "no query"),
        ("POST instances", r#"["p"]"#, 400, "invalid", "a JSON object"),
        ("POST instances", r#"{"definition": "p""#, 400, "invalid", "line 1"),
        ("POST instances", r#"{"definition": "p", "key": 7}"#, 400, "invalid", "key: invalid type"),
        ("POST instances", r#"{"definition": "p", "actor": "u1"}"#, 400, "invalid", "unknown field `actor`"),
        ("POST instances", r#"{"definition": "p", "variables": [1]}"#, 400, "invalid", "a JSON object"),
        ("POST instances", &deep, 413, "too-large", "nesting"),
        ("POST instances", &long_key, 413, "too-large", "name_bytes"),
        ("POST jobs/take", r#"{"type": "job", "wait": "soon"}"#, 400, "invalid", "wait: expected a duration"),
        ("POST jobs/take", r#"{"type": "job", "lease": "0s"}"#, 400, "invalid", "a millisecond"),
        ("POST jobs/take", r#"{"type": "job", "limit": 1001}"#, 413, "too-large", "1000"),
        ("POST jobs/1/complete", r#"{"lease": "mine"}"#, 400, "invalid", "a UUID"),
        ("POST jobs/reports", &many, 413, "too-large", "1000"),
        ("POST tasks/1/sign", "", 400, "invalid", "expected one of approve"),
        ("POST erasures", "", 400, "invalid", "either"),
        ("POST evaluations", r#"{"expression": "1 +"}"#, 422, "bad-expression", ""),
        ("POST deployments?max_starts=1", "", 400, "invalid", "together"),
        ("POST deployments?file_name=cut.bpmn", "<definitions>", 422, "bad-definition", "cut.bpmn:1: "),
    ] {
        let detail =
            rig.request(&line.replace(' ', " /api/v1/")).body(body.to_owned()).refused(status, code).await;
        assert!(detail.contains(words), "{line}: {detail}");
    }
    rig.request("POST /api/v1/instances")
        .body(&b"{\"definition\": \"\xff\"}"[..])
        .refused(400, "invalid")
        .await;
    assert_eq!(rig.request("POST /api/v1/deployments").body("<x").answer().await.1["errors"][0]["line"], 1);
    assert_eq!(rig.request("PUT /api/v1/jobs/take").send().await.unwrap().headers()["allow"], "POST");
    assert_closed_with(rig.raw("\0 is no request\r\n\r\n").await, 400, "").await;
    assert_closed_with(rig.raw(format!("{START}x: {}\r\n\r\n", "x".repeat(200_000))).await, 431, "").await;
    assert_eq!(rig.engine.position().await.unwrap(), position);
}

#[tokio::test]
async fn a_body_may_be_large_or_have_a_byte_order_mark() {
    let rig = Rig::deployed(&one_job("")).await;
    let large = json!({"definition": "p", "variables": {"text": "x".repeat(1 << 20)}});
    rig.request("POST /api/v1/instances").with(large).ok().await;
    rig.request("POST /api/v1/instances").body("\u{feff}{\"definition\": \"p\"}\r\n").ok().await;
}

#[tokio::test]
async fn a_body_past_the_limit_is_refused_before_it_has_come() {
    let rig = limited(|limits| limits.body_bytes = 1000).await;
    assert_closed_with(rig.raw(format!("{START}content-length: 1001\r\n\r\n")).await, 413, "too-large").await;
    let chunks = format!(
        "{START}transfer-encoding: chunked\r\n\r\n{}",
        format!("100\r\n{}\r\n", " ".repeat(256)).repeat(4)
    );
    assert_closed_with(rig.raw(chunks).await, 413, "too-large").await;
    // One who sends it all before they read gets the answer too.
    let whole = format!("{START}content-length: 8000000\r\n\r\n{}", " ".repeat(8_000_000));
    assert_closed_with(rig.raw(whole).await, 413, "too-large").await;
}

#[tokio::test]
async fn slow_headers_and_slow_bodies_get_408() {
    let rig = limited(|limits| {
        (limits.header_time, limits.body_time) = (Duration::from_millis(300), Duration::from_millis(1))
    })
    .await;
    let (mut idle, headers) = (rig.raw("").await, rig.raw(START).await);
    assert_closed_with(rig.raw(format!("{START}content-length: 9\r\n\r\n{{")).await, 408, "too-slow").await;
    assert_closed_with(headers, 408, "too-slow").await;
    assert_eq!(idle.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn slow_callers_hold_up_nobody() {
    let rig = Rig::deployed(&one_job("")).await;
    let mut slow = Vec::new();
    for _ in 0..100 {
        slow.extend([rig.raw(START).await, rig.raw(format!("{START}content-length: 9\r\n\r\n{{")).await]);
    }
    rig.request("POST /api/v1/instances").with(json!({"definition": "p"})).ok().await;
    assert!(
        slow.iter().all(|connection| connection.try_read(&mut [0]).is_err()),
        "they are still waited for"
    );
}

#[tokio::test]
async fn past_the_limits_on_waiting_and_on_instances_comes_429() {
    let rig = limited(|limits| (limits.waiters, limits.long_reads, limits.downloads) = (1, 0, 0)).await;
    rig.engine.deploy(one_job("")).max_active(1).await.unwrap();
    let _stream = rig.request("GET /api/v1/events").send().await.unwrap();
    let start = |body| rig.request("POST /api/v1/instances").with(body);
    rig.request("POST /api/v1/jobs/take")
        .with(json!({"type": "job", "wait": "1m"}))
        .refused(429, "busy")
        .await;
    start(json!({"definition": "p", "wait": "1m"})).refused(429, "busy").await;
    for path in ["events", "verification", "export", "backup"] {
        rig.request(&format!("GET /api/v1/{path}")).refused(429, "busy").await;
    }
    assert_eq!(start(json!({"definition": "p"})).ok().await["instance"], 1);
    start(json!({"definition": "p"})).refused(429, "limit").await;
    rig.engine.shutdown().await.unwrap();
    start(json!({"definition": "p"})).refused(503, "unavailable").await;
    rig.request("GET /health").refused(503, "unavailable").await;
}

#[tokio::test]
async fn a_name_in_a_refusal_does_not_change_its_status() {
    let rig = Rig::new(Access::Loopback).await;
    rig.engine.deploy(one_job("").replace(r#"id="p""#, r#"id="nesting""#)).max_active(1).await.unwrap();
    let start = || rig.request("POST /api/v1/instances").with(json!({"definition": "nesting"}));
    start().ok().await;
    start().refused(429, "limit").await;
}

#[tokio::test]
async fn a_wait_past_the_limit_is_refused_and_a_default_one_never_is() {
    let rig = limited(|limits| limits.longest_wait = Duration::from_millis(5)).await;
    rig.engine.deploy(one_job("")).await.unwrap();
    rig.engine.start("p").await.unwrap();
    let position = rig.engine.position().await.unwrap();
    let activate = |wait| {
        let asked =
            json!({"type": "job", "timeout": 600_000, "maxJobsToActivate": 1, "requestTimeout": wait});
        rig.v2("POST jobs/activation", asked)
    };
    let start = |wait| {
        let asked = json!({"processDefinitionId": "p", "awaitCompletion": true, "requestTimeout": wait});
        rig.v2("POST process-instances", asked)
    };
    for request in [
        rig.request("POST /api/v1/jobs/take").with(json!({"type": "job", "wait": "6ms"})),
        rig.request("POST /api/v1/instances").with(json!({"definition": "p", "wait": "6ms"})),
        rig.request("GET /api/v1/instances/1?wait=6ms"),
        activate(6),
        start(i64::MAX),
    ] {
        assert!(request.refused(413, "too-large").await.contains("5ms"));
    }
    assert_eq!(rig.engine.position().await.unwrap(), position);
    assert_eq!(activate(0).ok().await["jobs"][0]["jobKey"], "1");
    start(0).refused(504, "not-ended").await;
}
