//! Tokens, and the guard of a server that has none.

use perdure_server::{Access, Tokens};
use serde_json::json;

use crate::rig::{Call, LEAVE, Rig, tokens};

#[tokio::test]
async fn the_token_says_who_calls_whatever_the_request_claims() {
    let rig = Rig::new(tokens()).await;
    let me = rig.by("u1", "GET /api/v1/me").header("Perdure-Actor", "manager").ok().await;
    assert_eq!(
        (&me["actor"], &me["role"], &me["authenticated"]),
        (&"u1".into(), &"user".into(), &true.into())
    );
    assert_eq!(rig.request("GET /api/v1/me").basic_auth("any", Some("u2-token")).ok().await["actor"], "u2");
    rig.request("GET /api/v1/me").refused(401, "unauthenticated").await;
    rig.by("nobody", "GET /api/v1/me").refused(401, "unauthenticated").await;
    rig.request("GET /health").ok().await;
}

#[tokio::test]
async fn with_no_tokens_a_web_page_cannot_call() {
    let rig = Rig::new(Access::Loopback).await;
    let me = || rig.request("GET /api/v1/me");
    for host in ["localhost", "LOCALHOST:1", "127.0.0.2:8080", "[::1]:8080"] {
        me().header("host", host).header("origin", format!("http://{host}")).ok().await;
    }
    for host in
        ["site.example", "localhost.site.example", "127.0.0.1.site.example", "site.example@localhost", ""]
    {
        me().header("host", host).refused(403, "foreign-host").await;
    }
    for origin in ["http://site.example", "null", "http://127.0.0.1:1", ""] {
        me().header("origin", origin).refused(403, "foreign-origin").await;
    }
    let rig = Rig::new(Access::Insecure).await;
    rig.request("GET /api/v1/me").header("host", "site.example").ok().await;
    rig.request("GET /api/v1/me")
        .header("origin", "http://site.example")
        .refused(403, "foreign-origin")
        .await;
}

#[test]
fn a_file_of_tokens_is_a_map_or_a_list_and_its_errors_show_none() {
    let folder = tempfile::tempdir().unwrap();
    let open = |bytes: &[u8]| {
        std::fs::write(folder.path().join("tokens"), bytes).unwrap();
        Tokens::open(folder.path().join("tokens"))
            .map(|tokens| format!("{tokens:?}"))
            .map_err(|error| error.to_string())
    };
    let map = "secret: {actor: u1, role: user}\r\n";
    let utf16: Vec<_> =
        "\u{feff}".encode_utf16().chain(map.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let list = br#"[{"token": "secret", "actor": "u1", "role": "user"}]"#;
    for good in [map.as_bytes(), &utf16, list, b"12345: {actor: u1, role: user}"] {
        assert_eq!(open(good).unwrap(), r#"[("u1", User)]"#);
    }
    for bad in [
        "",
        "{}",
        "secret",
        "secret: {actor: u1, role: king}",
        "secret: {actor: ' ', role: user}",
        "secret: {role: user}",
        "'': {actor: u1, role: user}",
        &map.repeat(2),
        "secret: [",
    ] {
        let error = open(bad.as_bytes()).unwrap_err();
        assert!(error.contains("TOKEN: {actor") && !error.contains("secret"), "{bad}: {error}");
    }
    assert!(
        open(format!("{map}other: {{actor: u2, role: king}}").as_bytes()).unwrap_err().contains("tokens:2: ")
    );
}

#[tokio::test]
async fn the_journal_has_the_tokens_actor_and_a_request_id_is_that_actors_own() {
    let rig = Rig::new(tokens()).await;
    rig.engine.deploy(LEAVE).await.unwrap();
    let start = |actor| {
        let request = rig.by(actor, "POST /api/v1/instances").with(json!({"definition": "leave"}));
        request
            .header("Perdure-Actor", "manager")
            .header("Perdure-Reason", "caf%C3%A9, 100% sure")
            .header("Idempotency-Key", "k")
    };
    for (actor, instance) in [("u1", 1), ("u1", 1), ("u2", 2)] {
        assert_eq!(start(actor).ok().await, json!({"instance": instance}));
    }
    let first = rig.engine.history(1).await.unwrap().remove(0);
    assert_eq!((first.actor.as_deref(), first.authenticated), (Some("u1"), true));
    assert_eq!(first.reason.as_deref(), Some("café, 100% sure"));

    let rig = Rig::deployed(LEAVE).await;
    rig.request("POST /api/v1/instances")
        .with(json!({"definition": "leave"}))
        .header("Perdure-Actor", "u1")
        .ok()
        .await;
    let first = rig.engine.history(1).await.unwrap().remove(0);
    assert_eq!((first.actor.as_deref(), first.authenticated), (Some("u1"), false));
}

#[tokio::test]
async fn the_router_works_inside_another_app() {
    let rig = Rig::deployed(LEAVE).await;
    let app = axum::Router::new().nest("/workflows", rig.server.router());
    let mut inner = Rig::new(Access::Loopback).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    inner.address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());
    assert_eq!(inner.request("GET /workflows/api/v1/definitions/leave").ok().await["version"], 1);
    inner.request("GET /workflows/nothing").refused(404, "no-route").await;
    inner
        .request("GET /workflows/api/v1/me")
        .header("host", "site.example")
        .refused(403, "foreign-host")
        .await;
}
