//! Webhooks, as a sender and an operator meet them.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use perdure::{DeliveryOutcome, Engine, ErrorKind};
use perdure_server::Limits;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::rig::{Call, Rig, tokens};

const PIPELINE: &str = "
pipeline: ci
inputs:
  ref: {type: text, required: true}
steps:
  - {id: pushed, kind: trigger, webhook: true, dedupeKey: commits.0.id}
  - {id: note, after: [pushed], bodyKey: set, with: {value: '{{ ref }}'}, outputKey: built}
";
const PUSH: &str = r#"{ "ref": "main" }"#;
const API: &str = "/api/v1/definitions/ci/webhook";

fn sign(secret: &str, body: impl AsRef<[u8]>) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body);
    mac.finalize().into_bytes().iter().fold("sha256=".into(), |text, byte| format!("{text}{byte:02x}"))
}

async fn deployed() -> (Rig, String) {
    let rig = Rig::new(tokens()).await;
    rig.engine.deploy(PIPELINE).await.unwrap();
    let token = token_in(rig.by("operator", &format!("GET {API}")).ok().await);
    (rig, token)
}

fn token_in(webhook: Value) -> String {
    webhook["token"].as_str().unwrap().into()
}

fn unsigned(rig: &Rig, token: &str, body: impl AsRef<[u8]>) -> RequestBuilder {
    rig.request(&format!("POST /webhooks/{token}")).body(body.as_ref().to_vec())
}

fn signed_by(rig: &Rig, token: &str, secret: &str, body: impl AsRef<[u8]>) -> RequestBuilder {
    unsigned(rig, token, &body).header("X-Hub-Signature-256", sign(secret, body))
}

fn signed(rig: &Rig, token: &str, body: impl AsRef<[u8]>) -> RequestBuilder {
    signed_by(rig, token, token, body)
}

async fn status(request: RequestBuilder) -> u16 {
    request.answer().await.0
}

async fn runs(engine: &Engine) -> usize {
    engine.instances().await.unwrap().len()
}

async fn variables(engine: &Engine, run: u64) -> Value {
    engine.instance(run).await.unwrap().variables.to().unwrap()
}

/// Oldest first.
async fn outcomes(engine: &Engine) -> Vec<&'static str> {
    engine.deliveries("ci").await.unwrap().iter().rev().map(|delivery| delivery.outcome.name()).collect()
}

async fn deliver(engine: &Engine, token: &str, secret: &str, id: &str) -> DeliveryOutcome {
    engine.deliver(token, PUSH).signature(sign(secret, PUSH)).id(id).await.unwrap().outcome
}

async fn assert_verifies(engine: &Engine) {
    assert_eq!(engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn a_signed_body_is_the_payload_of_a_run() {
    let (rig, token) = deployed().await;
    let (status, answer) = signed(&rig, &token, r#"{"ref": "main", "n": 9007199254740993}"#).answer().await;
    assert_eq!((status, &answer["instance"], &answer["outcome"]), (202, &json!(1), &json!("accepted")));
    let payload = json!({"ref": "main", "n": 9007199254740993_u64});
    assert_eq!(variables(&rig.engine, 1).await, json!({"ref": "main", "built": "main", "trigger": payload}));
    assert!(rig.engine.as_scenario(1).await.unwrap().text.contains("at: pushed"));
    assert_verifies(&rig.engine).await;
}

#[tokio::test]
async fn only_the_signature_of_the_raw_body_passes() {
    let (rig, token) = deployed().await;
    let right = sign(&token, PUSH);
    unsigned(&rig, &token, PUSH).refused(401, "bad-signature").await;
    unsigned(&rig, &token, PUSH).bearer_auth("operator-token").refused(401, "bad-signature").await;
    let same_json = sign(&token, r#"{"ref":"main"}"#);
    for wrong in
        [&same_json, &sign("other", PUSH), &right[7..], &right[..69], "sha256=", "sha256=é", "sha1=00"]
    {
        unsigned(&rig, &token, PUSH)
            .header("X-Hub-Signature-256", wrong.as_bytes())
            .refused(401, "bad-signature")
            .await;
    }
    assert_eq!(runs(&rig.engine).await, 0);
    assert_eq!(status(unsigned(&rig, &token, PUSH).header("x-hub-signature-256", right)).await, 202);
}

#[tokio::test]
async fn a_webhook_that_is_off_looks_like_none_and_keeps_a_record() {
    let (rig, token) = deployed().await;
    let unknown = signed(&rig, &"0".repeat(64), PUSH).refused(404, "not-found").await;
    let is_off = async || {
        assert_eq!(
            signed(&rig, &token, PUSH).header("Idempotency-Key", "a").refused(404, "not-found").await,
            unknown
        );
        assert_eq!(unsigned(&rig, &token, PUSH).refused(404, "not-found").await, unknown);
    };
    rig.engine.disable("ci").await.unwrap();
    is_off().await;
    rig.engine.enable("ci").await.unwrap();
    rig.engine.disable_trigger("ci", "pushed").await.unwrap();
    is_off().await;
    rig.engine.enable_trigger("ci", "pushed").await.unwrap();
    rig.engine.undeploy("ci").await.unwrap();
    is_off().await;
    rig.engine.deploy(PIPELINE).manual_start(true).await.unwrap();
    is_off().await;
    rig.engine.deploy("{pipeline: ci, steps: [{id: a, bodyKey: work}]}").await.unwrap();
    is_off().await;

    // The token has lasted through all these versions, and the id is not used up.
    rig.engine.deploy(PIPELINE).await.unwrap();
    assert_eq!(status(signed(&rig, &token, PUSH).header("Idempotency-Key", "a")).await, 202);
    assert_eq!(outcomes(&rig.engine).await, ["disabled", "disabled", "disabled", "disabled", "accepted"]);
}

#[tokio::test]
async fn the_id_is_a_header_or_else_the_value_at_the_dedupe_key() {
    let (rig, token) = deployed().await;
    let commit = |id: Value| json!({"ref": "main", "commits": [{"id": id}]}).to_string();
    let (github, key) = ("X-GitHub-Delivery", "Idempotency-Key");
    for (headers, body, expected) in [
        (&[(github, "a")][..], PUSH.into(), 202),
        (&[(github, "a"), (key, "b")], commit(json!("c")), 200),
        (&[(key, "b")], commit(json!("c")), 202),
        (&[(github, ""), (key, "b")], PUSH.into(), 200),
        (&[], commit(json!("c")), 202),
        (&[], commit(json!("c")), 200),
        (&[], commit(json!(7)), 202),
        (&[], commit(json!(7)), 200),
        (&[], commit(Value::Null), 202),
        (&[], commit(Value::Null), 202),
        (&[], PUSH.into(), 202),
        (&[], PUSH.into(), 202),
    ] {
        let request = headers
            .iter()
            .fold(signed(&rig, &token, &body), |request, (name, id)| request.header(*name, *id));
        assert_eq!(status(request).await, expected, "{headers:?} {body}");
    }
    assert_eq!(runs(&rig.engine).await, 8);

    rig.engine.deploy(PIPELINE.replace("pipeline: ci", "pipeline: other")).await.unwrap();
    let other = rig.engine.webhook("other").await.unwrap().token;
    assert_eq!(
        status(signed(&rig, &other, PUSH).header(github, "a")).await,
        202,
        "each pipeline has its own ids"
    );
}

#[tokio::test]
async fn only_an_accepted_delivery_uses_up_its_id() {
    let (rig, token) = deployed().await;
    let with_id = |request: RequestBuilder| request.header("X-GitHub-Delivery", "a");
    rig.engine.deploy(PIPELINE).max_active(0).await.unwrap();
    with_id(signed(&rig, &token, PUSH)).refused(429, "limit").await;
    rig.engine.deploy(PIPELINE).await.unwrap();
    with_id(unsigned(&rig, &token, PUSH)).refused(401, "bad-signature").await;
    assert!(with_id(signed(&rig, &token, "{}")).refused(400, "invalid").await.contains("`ref` is required"));
    assert_eq!(status(with_id(signed(&rig, &token, PUSH))).await, 202);
    with_id(unsigned(&rig, &token, PUSH)).refused(401, "bad-signature").await;
    assert_eq!(status(with_id(signed(&rig, &token, PUSH))).await, 200);
    let all = ["no-room", "bad-signature", "invalid", "accepted", "bad-signature", "duplicate"];
    assert_eq!(outcomes(&rig.engine).await, all);

    for delivery in rig.engine.deliveries("ci").await.unwrap() {
        let replay =
            rig.by("operator", &format!("POST {API}/replay")).with(json!({"delivery": delivery.number}));
        assert_eq!(delivery.replayable, delivery.outcome == DeliveryOutcome::Accepted);
        assert_eq!(status(replay).await, if delivery.replayable { 200 } else { 409 });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_delivery_sent_50_times_at_once_gives_one_run() {
    let (rig, token) = deployed().await;
    let send = |_| signed(&rig, &token, PUSH).header("X-GitHub-Delivery", "a").send();
    let sent: tokio::task::JoinSet<_> = (0..50).map(send).collect();
    let mut statuses: Vec<_> =
        sent.join_all().await.into_iter().map(|answer| answer.unwrap().status().as_u16()).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200; 49].as_slice(), &[202]].concat());
    assert_eq!(runs(&rig.engine).await, 1);
}

#[tokio::test]
async fn a_rotation_ends_the_old_token_and_keeps_the_ids_and_the_secret() {
    let (rig, old) = deployed().await;
    let rotate = || rig.by("operator", &format!("POST {API}/rotate"));
    assert_eq!(status(signed(&rig, &old, PUSH).header("X-GitHub-Delivery", "a")).await, 202);
    let new = token_in(rotate().header("Idempotency-Key", "once").ok().await);
    assert_eq!(token_in(rotate().header("Idempotency-Key", "once").ok().await), new);
    assert_eq!(status(signed(&rig, &old, PUSH)).await, 404);
    assert_eq!(status(signed_by(&rig, &new, &old, PUSH)).await, 401);
    assert_eq!(status(signed(&rig, &new, PUSH).header("X-GitHub-Delivery", "a")).await, 200);

    // HMAC treats a key of more than 64 bytes differently.
    let set = |secret: &str| rig.by("operator", &format!("PUT {API}/secret")).with(json!({"secret": secret}));
    for secret in ["s".repeat(64), "s".repeat(65), "é".into()] {
        set(&secret).ok().await;
        let token = token_in(rotate().ok().await);
        assert_eq!(status(signed(&rig, &token, PUSH)).await, 401);
        assert_eq!(status(signed_by(&rig, &token, &secret, PUSH)).await, 202);
    }
    set("").refused(400, "invalid").await;
    let token = token_in(rig.by("operator", &format!("DELETE {API}/secret")).ok().await);
    assert_eq!(status(signed_by(&rig, &token, "é", PUSH)).await, 401);
    assert_eq!(status(signed(&rig, &token, PUSH)).await, 202);
    assert_verifies(&rig.engine).await;
}

#[tokio::test]
async fn a_replay_runs_the_latest_version_and_is_erased_with_its_source() {
    let (rig, token) = deployed().await;
    let replay = |body| rig.by("operator", &format!("POST {API}/replay")).with(body);
    replay(json!({})).refused(404, "not-found").await;
    let first = signed(&rig, &token, r#"{"ref": "private-ref"}"#)
        .header("X-GitHub-Delivery", "private-id")
        .ok()
        .await;
    signed(&rig, &token, "private-text").refused(400, "invalid").await;
    rig.engine.deploy(PIPELINE.replace("built", "again")).await.unwrap();

    let second = replay(json!({"delivery": first["delivery"]})).ok().await;
    assert_eq!(variables(&rig.engine, 2).await["again"], "private-ref");
    assert_eq!(replay(json!({})).ok().await["instance"], 3);
    let last = &rig.by("reader", &format!("GET {API}/deliveries")).ok().await["items"][0];
    assert_eq!((&last["repeats"], &last["id"]), (&second["delivery"], &json!("private-id")));
    for none in [0, 1, u64::MAX] {
        replay(json!({"delivery": none})).refused(404, "not-found").await;
    }
    rig.engine.disable("ci").await.unwrap();
    assert!(replay(json!({})).refused(409, "conflict").await.contains("disabled"));
    rig.engine.enable("ci").await.unwrap();

    assert!(export(&rig.engine).await.contains("private"));
    assert_eq!(rig.engine.erase(1).await.unwrap().instances, [1, 2, 3]);
    assert!(!export(&rig.engine).await.contains("private"));
    assert!(replay(json!({"delivery": first["delivery"]})).refused(409, "conflict").await.contains("erased"));
    assert!(
        rig.engine.deliveries("ci").await.unwrap().iter().all(|gone| !gone.replayable && gone.id.is_none())
    );
    assert_eq!(status(signed(&rig, &token, PUSH).header("X-GitHub-Delivery", "private-id")).await, 200);
    assert_verifies(&rig.engine).await;
}

async fn export(engine: &Engine) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    engine.export(file.reopen().unwrap()).await.unwrap();
    std::fs::read_to_string(file.path()).unwrap()
}

#[tokio::test]
async fn only_an_operator_sees_the_token_and_nobody_the_secret() {
    let (rig, token) = deployed().await;
    let secret = "correct-horse-battery";
    let set = rig.by("operator", &format!("PUT {API}/secret")).with(json!({"secret": secret})).ok().await;
    assert!(!set.to_string().contains(secret));
    signed_by(&rig, &token, secret, PUSH).ok().await;
    let mut seen =
        signed(&rig, &token, PUSH).refused(401, "bad-signature").await + &export(&rig.engine).await;
    seen +=
        &format!("{:?} {:?}", rig.engine.journal().await.unwrap(), rig.engine.webhook("ci").await.unwrap());
    let definition = "/api/v1/definitions/ci";
    for path in ["/metrics", definition, &format!("{definition}/triggers"), &format!("{API}/deliveries")] {
        seen += &rig.by("reader", &format!("GET {path}")).ok().await.to_string();
    }
    seen += &String::from_utf8_lossy(&std::fs::read(rig.engine.path()).unwrap());
    for text in [&token, secret] {
        let in_hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
        assert!(!seen.contains(text) && !seen.contains(&in_hex));
    }
    for actor in ["reader", "worker", "u1"] {
        for (method, path) in
            [("GET", ""), ("POST", "/rotate"), ("PUT", "/secret"), ("DELETE", "/secret"), ("POST", "/replay")]
        {
            rig.by(actor, &format!("{method} {API}{path}")).refused(403, "wrong-role").await;
        }
    }
}

#[tokio::test]
async fn an_unsigned_flood_adds_twenty_records() {
    let (rig, token) = deployed().await;
    for _ in 0..2 {
        let before = rig.engine.position().await.unwrap();
        for _ in 0..40 {
            assert_eq!(status(unsigned(&rig, &token, PUSH).header("Idempotency-Key", "a")).await, 401);
            assert_eq!(status(unsigned(&rig, "guess", PUSH)).await, 404);
        }
        assert_eq!(rig.engine.position().await.unwrap(), before + 20);
        signed(&rig, &token, PUSH).ok().await;
    }
}

#[tokio::test]
async fn bad_input_gets_its_4xx() {
    let (mut engine_limits, mut limits) = (perdure::Limits::default(), Limits::default());
    (engine_limits.variables_bytes, limits.body_bytes) = (1000, 2000);
    let rig = Rig::with(Engine::builder().limits(engine_limits), tokens(), limits).await;
    rig.engine.deploy(PIPELINE).await.unwrap();
    let token = rig.engine.webhook("ci").await.unwrap().token;
    let long = |bytes| json!({"ref": "x".repeat(bytes)}).to_string().into_bytes();
    for (body, expected, words) in [
        (b"{\"ref\": ".to_vec(), 400, "line 1, column 8"),
        (b"payload=%7B%7D".to_vec(), 400, "application/json"),
        (b"{\"ref\": \"\xff\"}".to_vec(), 400, "UTF-8"),
        (b"{\"ref\": 1}".to_vec(), 400, "must be text"),
        (b"[1]".to_vec(), 400, "required"),
        (Vec::new(), 400, "required"),
        ([[b'['; 200], [b']'; 200]].concat(), 413, "nesting"),
        (long(1500), 413, "variables_bytes"),
        (long(2500), 413, "2000 bytes"),
    ] {
        let (status, problem) = signed(&rig, &token, &body).answer().await;
        assert!(
            status == expected && problem["detail"].as_str().unwrap().contains(words),
            "{status} {problem}"
        );
    }
    for token in ["%ff", "%00", &"a".repeat(5000), &token[1..], &token.to_uppercase()] {
        assert_eq!(status(signed(&rig, token, PUSH)).await, 404);
    }
    assert_eq!(status(rig.request(&format!("GET /webhooks/{token}"))).await, 405);
    assert_eq!(runs(&rig.engine).await, 0);

    assert_eq!(status(signed(&rig, &token, format!("\u{feff}{PUSH}\r\n"))).await, 202);
    for id in [b"\xfe", b"\xff"] {
        assert_eq!(status(signed(&rig, &token, PUSH).header("X-GitHub-Delivery", &id[..])).await, 202);
    }
    // Any JSON will do for a pipeline that needs no input.
    rig.engine.deploy(PIPELINE.replace("required: true", "default: main")).await.unwrap();
    let run = signed(&rig, &token, "[1]").ok().await["instance"].as_u64().unwrap();
    assert_eq!(variables(&rig.engine, run).await["trigger"], json!([1]));
}

#[tokio::test]
async fn the_token_the_secret_and_the_ids_outlast_a_restart_and_all_upkeep() {
    let folder = tempfile::tempdir().unwrap();
    let (path, backup) = (folder.path().join("perdure.db"), folder.path().join("backup.db"));
    let engine = Engine::builder().open(&path).await.unwrap();
    engine.deploy(PIPELINE).await.unwrap();
    engine.set_webhook_secret("ci", "secret").await.unwrap();
    let token = engine.webhook("ci").await.unwrap().token;
    let first =
        engine.deliver(&token, PUSH).signature(sign("secret", PUSH)).id("a").await.unwrap().number.unwrap();

    // Enough for the definition to be restated, so that pruning takes the records that set the token and the secret.
    for _ in 0..300 {
        assert_eq!(deliver(&engine, &token, "secret", "a").await, DeliveryOutcome::Duplicate);
    }
    let (mut listed, mut after) = (0, 0);
    while let page @ [.., last] = &engine.deliveries("ci").after(after).limit(7).await.unwrap()[..] {
        (listed, after) = (listed + page.len(), last.number);
    }
    assert_eq!((listed, after), (301, first));
    assert_eq!(engine.prune(Duration::ZERO).await.unwrap().instance_count, 1);
    assert!((1..100).contains(&outcomes(&engine).await.len()));
    assert_eq!(engine.replay_delivery("ci").number(first).await.unwrap_err().kind(), ErrorKind::NotFound);
    engine.backup(&backup).await.unwrap();
    engine.shutdown().await.unwrap();

    for (upkeep, path) in [("restart", &path), ("compact", &path), ("rebuild", &path), ("restore", &backup)] {
        match upkeep {
            "compact" => drop(perdure::compact(path).await.unwrap()),
            "rebuild" => drop(perdure::rebuild(path).await.unwrap()),
            _ => {}
        }
        let engine = Engine::builder().open(path).await.unwrap();
        assert_eq!(engine.webhook("ci").await.unwrap().token, token);
        assert_eq!(deliver(&engine, &token, "secret", "a").await, DeliveryOutcome::Duplicate, "{upkeep}");
        assert_eq!(deliver(&engine, &token, &token, upkeep).await, DeliveryOutcome::BadSignature);
        assert_eq!(deliver(&engine, &token, "secret", upkeep).await, DeliveryOutcome::Accepted);
        assert_verifies(&engine).await;
        engine.shutdown().await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_does_the_same_through_a_server_and_on_a_file() {
    for through_server in [true, false] {
        let (rig, token) = deployed().await;
        signed(&rig, &token, PUSH).header("X-GitHub-Delivery", "a").ok().await;
        let (url, path) = (format!("http://{}", rig.address), rig.engine.path());
        let place = if through_server { ["--server", &url] } else { ["--store", path.to_str().unwrap()] };
        let run = |words: &str, input: &str| {
            let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_perdure"));
            command.env("PERDURE_TOKEN", "operator-token").args(place).arg("webhook").args(words.split(' '));
            command.write_stdin(input).assert()
        };
        let text = |words| String::from_utf8(run(words, "").success().get_output().stdout.clone()).unwrap();
        let json = |words| serde_json::from_str::<Value>(&text(words)).unwrap();

        assert_eq!(token_in(json("show ci --json")), token);
        assert!(text("show ci").contains(&format!("/webhooks/{token}")));
        if !through_server {
            rig.engine.shutdown().await.unwrap();
        }
        let delivery = json("deliveries ci --json");
        assert_eq!((&delivery["id"], &delivery["instance"]), (&json!("a"), &json!(1)));
        run(&format!("replay ci {}", delivery["delivery"]), "").success();
        assert_eq!(json("replay ci --json")["instance"], 3);
        assert!(text("deliveries ci").contains(&format!("a replay of {}", delivery["delivery"])));
        assert_eq!(json("secret ci first --json")["has_own_secret"], true);
        assert_eq!(json("secret ci --clear --json")["has_own_secret"], false);
        run("secret ci", "").code(1);
        run("show other", "").code(1);
        run("secret ci", "\u{feff}second\r\n").success();
        let token = token_in(json("rotate ci --json"));

        let engine =
            if through_server { rig.engine.clone() } else { Engine::builder().open(path).await.unwrap() };
        assert_eq!(deliver(&engine, &token, "second", "b").await, DeliveryOutcome::Accepted);
    }
}
