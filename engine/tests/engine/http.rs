use std::collections::BTreeMap;

use perdure::{Engine, Instance, InstanceState, Limits};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::{Site, assert_failed, awkward_values, run, step};

/// An engine whose pipeline makes one request, and the server on loopback that it is for.
struct Rig {
    engine: Engine,
    listener: TcpListener,
    _site: Site,
}

/// A request as it came over the wire.
struct Received {
    line: String,
    headers: BTreeMap<String, String>,
    body: String,
    stream: BufReader<TcpStream>,
}

impl Rig {
    /// In `with`, `SERVER` stands for the server's address.
    async fn new(with: &str) -> Self {
        let (site, listener) = (Site::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let mut limits = Limits::default();
        limits.variables_bytes = 100_000;
        let engine = site.open(Engine::builder().allow_http(true).limits(limits)).await;
        let with = with.replace("SERVER", &listener.local_addr().unwrap().to_string());
        let source =
            format!("pipeline: p\nsteps:\n  - {{id: call, bodyKey: http, outputKey: out, with: {with}}}");
        engine.deploy(source).await.unwrap();
        Self { engine, listener, _site: site }
    }

    async fn receive(&self) -> Received {
        let mut lines = BufReader::new(self.listener.accept().await.unwrap().0).lines();
        let (line, mut headers) = (lines.next_line().await.unwrap().unwrap(), BTreeMap::new());
        while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once(':') {
            headers.insert(name.to_owned(), value.trim_ascii().to_owned());
        }
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        let mut stream = lines.into_inner();
        stream.read_exact(&mut body).await.unwrap();
        Received { line, headers, body: String::from_utf8(body).unwrap(), stream }
    }

    /// Runs the pipeline, and answers its request if it makes one. `head` begins with the status.
    async fn exchange(&self, variables: Value, head: &str, body: &str) -> (Instance, Option<Received>) {
        let mut seen = None;
        let serve = async {
            let stream = &mut seen.insert(self.receive().await).stream;
            let answer = format!(
                "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
            stream.write_all(answer.as_bytes()).await.unwrap();
            std::future::pending().await
        };
        let ended = tokio::select! { ended = run(&self.engine, &variables) => ended, never = serve => never };
        (ended, seen)
    }
}

#[tokio::test]
async fn the_output_is_status_headers_and_body_and_json_loses_no_digit() {
    let rig = Rig::new("{url: 'http://SERVER/a', method: put, body: 'to {{ v }}'}").await;
    let exact = r#"{"id":9007199254740993,"rate":0.10000000000000000001}"#;
    let head = "201 Created\r\nContent-Type: application/json; charset=utf-8\r\nX-Tag: a\r\nX-Tag: b";
    let (done, seen) = rig.exchange(json!({"v": 1}), head, exact).await;
    let seen = seen.unwrap();
    assert_eq!((&*seen.line, &*seen.body), ("PUT /a HTTP/1.1", "to 1"));
    assert!(done.variables.as_str().contains(&format!(r#""body":{exact}"#)), "{}", done.variables);
    let out = &done.variables.to::<Value>().unwrap()["out"];
    assert_eq!((&out["status"], &out["headers"]["x-tag"]), (&json!(201), &json!("a, b")));

    for (head, body) in [("399 Odd\r\ncontent-type: text/plain", "1.10"), (head, "{cut")] {
        let (done, _) = rig.exchange(json!({"v": 1}), head, body).await;
        assert_eq!(done.variables.to::<Value>().unwrap()["out"]["body"], body);
    }
    let (failed, _) = rig.exchange(json!({"v": 1}), "400 Bad Request", "no such tag").await;
    assert_failed(&failed, "call", "400 Bad Request: no such tag");
}

#[tokio::test]
async fn an_object_is_sent_as_a_form_if_its_content_type_says_so() {
    let form = "headers: {Content-Type: application/x-www-form-urlencoded}";
    let rig =
        Rig::new(&format!("{{url: 'http://SERVER/', {form}, body: {{k: '{{{{ v }}}}', n: 1.5}}}}")).await;
    for (value, sent) in
        [(json!("a&b=é"), "k=a%26b%3D%C3%A9&n=1.5"), (json!([true, null, "x"]), "k=true&k=x&n=1.5")]
    {
        assert_eq!(rig.exchange(json!({"v": value}), "200 OK", "").await.1.unwrap().body, sent);
    }
    let (failed, seen) = rig.exchange(json!({"v": {"deep": 1}}), "200 OK", "").await;
    assert_failed(&failed, "call", "nested in `k`");
    assert!(seen.is_none());
}

#[tokio::test]
async fn an_endless_answer_is_cut_off() {
    let rig = Rig::new("{url: 'http://SERVER/'}").await;
    let serve = async {
        let mut stream = rig.receive().await.stream;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        while stream.write_all(&[b'y'; 4096]).await.is_ok() {}
    };
    let (failed, ()) = tokio::join!(run(&rig.engine, &()), serve);
    assert_failed(&failed, "call", "100000 bytes (variables_bytes)");
}

#[tokio::test]
async fn a_request_that_is_not_idempotent_is_sent_again_only_if_it_is_known_to_have_failed() {
    let settings =
        "{url: 'http://SERVER/', body: pay}, idempotent: false, retry: {maxAttempts: 2, initialDelay: 0s}";
    for (answer, attempts) in [
        ("HTTP/1.1 503 Busy\r\nconnection: close\r\n\r\n", 2),
        ("", 1),
        ("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\ncut", 1),
    ] {
        let rig = Rig::new(settings).await;
        let serve = async {
            loop {
                rig.receive().await.stream.write_all(answer.as_bytes()).await.unwrap();
            }
        };
        let failed = tokio::select! { ended = run(&rig.engine, &()) => ended, never = serve => never };
        assert_failed(&failed, "call", if attempts == 1 { "may or may not" } else { "503" });
        assert_eq!(step(&failed, "call").attempts, attempts, "{answer}");
    }
    let Rig { engine, listener, _site } = Rig::new(settings).await;
    drop(listener);
    assert_eq!(step(&run(&engine, &()).await, "call").attempts, 2);
}

#[tokio::test]
async fn a_cancellation_closes_the_connection() {
    let rig = Rig::new("{url: 'http://SERVER/'}").await;
    let id = rig.engine.start("p").await.unwrap();
    let mut seen = rig.receive().await;
    rig.engine.cancel(id).await.unwrap();
    assert_eq!(seen.stream.read(&mut [0]).await.unwrap(), 0);
    rig.engine.idle().await.unwrap();
}

#[tokio::test]
async fn https_begins_with_a_handshake_and_fails_without_one() {
    let rig = Rig::new("{url: 'https://SERVER/'}").await;
    let serve = async { rig.listener.accept().await.unwrap().0.read_u8().await.unwrap() };
    let (failed, record_type) = tokio::join!(run(&rig.engine, &()), serve);
    assert_eq!(record_type, 22);
    assert_failed(&failed, "call", "https://127.0.0.1");
}

/// As a server reads a query, in which `+` is a space.
fn decoded(text: &str) -> String {
    let text = text.replace('+', " ");
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

#[tokio::test]
async fn any_value_reaches_a_server_unchanged_unless_its_place_cannot_carry_it() {
    let with = "{url: 'http://SERVER/in/{{ v }}/end?q={{ v }}&last=1', headers: {X-Value: '{{ h }}'}, \
                body: {lone: '{{ v }}', deep: ['a {{ v }} b']}}";
    let rig = Rig::new(with).await;
    for v in awkward_values(4, 120) {
        let fits_header = !v.contains(['\r', '\n']) && v.trim() == v;
        if !fits_header {
            let (failed, seen) = rig.exchange(json!({"v": v, "h": v}), "200 OK", "").await;
            assert!(seen.is_none(), "{v:?}");
            assert_failed(&failed, "call", "X-Value");
        }
        let h = if fits_header { &v } else { "plain" };
        let (done, seen) = rig.exchange(json!({"v": v, "h": h}), "200 OK", "").await;
        assert_eq!(done.state, InstanceState::Completed, "{v:?}: {:?}", step(&done, "call"));
        let Received { line, headers, body, .. } = seen.unwrap();
        let parts: Vec<_> = line.split([' ', '/', '?', '&', '=', '#']).map(decoded).collect();
        assert_eq!(parts, ["POST", "", "in", &v, "end", "q", &v, "last", "1", "HTTP", "1.1"]);
        assert_eq!((&*headers["x-value"], &*headers["content-type"]), (h, "application/json"));
        assert_eq!(
            serde_json::from_str::<Value>(&body).unwrap(),
            json!({"lone": v, "deep": [format!("a {v} b")]})
        );
    }
    let (failed, seen) = rig.exchange(json!({"v": "..", "h": ""}), "200 OK", "").await;
    assert!(seen.is_none());
    assert_failed(&failed, "call", "another path");
}
