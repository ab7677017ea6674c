//! Callers who close their side, stop reading, or are midway when the server stops.

use std::time::Duration;

use perdure::{Engine, JobStatus};
use perdure_server::{Access, Limits};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::rig::{Call, ONCE_ONLY, Rig, one_job};

fn request(line: &str, body: &str) -> String {
    format!("{line} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

async fn rest(mut connection: TcpStream) -> String {
    let mut bytes = Vec::new();
    connection.read_to_end(&mut bytes).await.unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Its store and its export are larger than what a connection can have under way.
async fn large(change: impl FnOnce(&mut Limits)) -> Rig {
    let mut limits = Limits::default();
    change(&mut limits);
    let rig = Rig::with(Engine::builder(), Access::Loopback, limits).await;
    rig.engine.deploy(one_job("")).await.unwrap();
    let variables = json!({"text": "x".repeat(1 << 20)});
    for _ in 0..12 {
        rig.engine.start("p").variables(&variables).await.unwrap();
    }
    rig
}

/// A connection on which the answer has begun, and is read no further.
async fn stalled(rig: &Rig, path: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(128 << 10).unwrap();
    let mut connection = socket.connect(rig.address).await.unwrap();
    connection.write_all(request(&format!("GET /api/v1/{path}"), "").as_bytes()).await.unwrap();
    let mut status = [0; 12];
    connection.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    connection
}

#[tokio::test]
async fn a_caller_who_closes_their_side_is_answered_but_given_no_job() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    let ask = async |line, body| {
        let mut connection = rig.raw(request(line, body)).await;
        connection.shutdown().await.unwrap();
        rest(connection).await
    };
    assert!(ask("POST /api/v1/instances", r#"{"definition": "p"}"#).await.ends_with(r#"{"instance":1}"#));
    assert!(ask("GET /api/v1/export", "").await.ends_with("\r\n0\r\n\r\n"));
    assert!(ask("GET /api/v1/instances/1?wait=5m", "").await.contains(r#""state":"active""#));
    assert!(ask("GET /api/v1/events", "").await.starts_with("HTTP/1.1 200"));
    assert!(ask("POST /api/v1/jobs/take", r#"{"type": "job"}"#).await.contains("given no job"));
    while rig.engine.instance(1).await.unwrap().jobs[0].status != JobStatus::Ready {}
}

#[tokio::test]
async fn half_sent_headers_do_not_hold_up_a_stop() {
    let mut limits = Limits::default();
    limits.header_time = Duration::from_secs(3600);
    let rig = Rig::with(Engine::builder(), Access::Loopback, limits).await;
    let first = rig.raw("GET /hea").await;
    let mut later = rig.raw(request("GET /health", "") + "GET /hea").await;
    later.read_exact(&mut [0]).await.unwrap();
    rig.server.stop();
    assert_eq!(rest(first).await, "");
    assert!(rest(later).await.ends_with("ok\n"));
}

#[tokio::test]
async fn a_caller_who_reads_no_more_loses_their_place() {
    let rig = large(|limits| limits.send_time = Duration::from_millis(200)).await;
    let _stream = stalled(&rig, "events").await;
    rig.waiters_are(0).await;
}

#[tokio::test]
async fn a_stalled_download_holds_up_nothing_and_gives_way_to_a_new_one() {
    let rig = large(|limits| {
        (limits.long_reads, limits.downloads, limits.download_pause) = (1, 1, Duration::from_millis(50));
        limits.send_time = Duration::from_secs(3600);
    })
    .await;
    for path in ["backup", "export"] {
        let mut connection = stalled(&rig, path).await;
        rig.request("POST /api/v1/evaluations").with(json!({"expression": "1"})).ok().await;
        let whole = loop {
            let response = rig.request(&format!("GET /api/v1/{path}")).send().await.unwrap();
            if response.status() != 429 {
                break response.bytes().await.unwrap().len();
            }
        };
        let mut part = Vec::new();
        let _ = connection.read_to_end(&mut part).await;
        assert!(part.len() < whole && !part.ends_with(b"\r\n0\r\n\r\n"), "{path}");
    }
}
