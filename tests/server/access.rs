//! Tokens, and the guard of a server that has none.

use perdure_server::Access;

use crate::rig::{Call, Rig, tokens};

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
