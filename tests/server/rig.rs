//! A server in this process on a free port of loopback, and short ways to call it.

use std::net::SocketAddr;

use perdure::{Builder, Engine};
use perdure_server::{Access, Limits, Role, Server, Tokens};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

pub const ORDER: &str = include_str!("../../examples/order.bpmn");
/// Its first task is for `manager`.
pub const LEAVE: &str = include_str!("../../engine/tests/engine/leave.json");
pub const ONCE_ONLY: &str = r#"perdure:idempotent="false""#;

/// The process `p`: one job of the type `job`, whose element has these further attributes.
pub fn one_job(attributes: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn" id="d" targetNamespace="t">
<process id="p" isExecutable="true"><startEvent id="start"/><serviceTask id="job" {attributes}/><endEvent id="end"/>
<sequenceFlow id="a" sourceRef="start" targetRef="job"/><sequenceFlow id="b" sourceRef="job" targetRef="end"/>
</process></definitions>"#
    )
}

pub struct Rig {
    pub engine: Engine,
    pub server: Server,
    pub address: SocketAddr,
    client: reqwest::Client,
    _folder: tempfile::TempDir,
}

/// Each token is its actor's name with `-token` after it.
pub fn tokens() -> Access {
    let holders = [
        ("reader", Role::Reader),
        ("worker", Role::Worker),
        ("u1", Role::User),
        ("u2", Role::User),
        ("manager", Role::User),
        ("operator", Role::Operator),
    ];
    let add = |tokens: Tokens, (actor, role)| tokens.with(format!("{actor}-token"), actor, role);
    Access::Tokens(holders.into_iter().fold(Tokens::default(), add))
}

impl Rig {
    pub async fn new(access: Access) -> Self {
        Self::with(Engine::builder(), access, Limits::default()).await
    }

    pub async fn with(engine: Builder, access: Access, limits: Limits) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let engine = engine.open(folder.path().join("perdure.db")).await.unwrap();
        let server = Server::with_limits(engine.clone(), access, limits);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, serving) = (listener.local_addr().unwrap(), server.clone());
        tokio::spawn(async move { serving.serve(listener, std::future::pending()).await });
        Self { engine, server, address, client: client(), _folder: folder }
    }

    /// `line` is like `GET /api/v1/me`.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.client.request(method.parse::<Method>().unwrap(), format!("http://{}{path}", self.address))
    }

    /// With no tokens, and this deployed.
    pub async fn deployed(source: &str) -> Self {
        let rig = Self::new(Access::Loopback).await;
        rig.engine.deploy(source).await.unwrap();
        rig
    }

    /// A connection on which these bytes have been sent.
    pub async fn raw(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(bytes.as_ref()).await.unwrap();
        stream
    }

    /// Returns when so many long polls and streams are open.
    pub async fn waiters_are(&self, count: usize) {
        let line = format!("\nlong_polls_open {count}\n");
        while !self.by("reader", "GET /metrics").ok().await.as_str().unwrap().contains(&line) {}
    }

    /// With the token of this actor.
    pub fn by(&self, actor: &str, line: &str) -> RequestBuilder {
        self.request(line).bearer_auth(format!("{actor}-token"))
    }
}

fn client() -> reqwest::Client {
    #[allow(deprecated, reason = "the provider that the product has")]
    let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(rustls::RootCertStore::empty());
    reqwest::Client::builder()
        .no_proxy()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        .build()
        .unwrap()
}

pub trait Call: Sized {
    fn with(self, body: Value) -> Self;

    /// The status, and the body as JSON, or else as a string.
    async fn answer(self) -> (u16, Value);

    async fn ok(self) -> Value {
        let (status, body) = self.answer().await;
        assert!((200..300).contains(&status), "{status}: {body}");
        body
    }

    /// Gives the problem's detail.
    async fn refused(self, status: u16, code: &str) -> String {
        let (found, body) = self.answer().await;
        assert_eq!((found, body["code"].as_str()), (status, Some(code)), "{body}");
        body["detail"].as_str().unwrap().into()
    }
}

impl Call for RequestBuilder {
    fn with(self, body: Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    async fn answer(self) -> (u16, Value) {
        let response = self.send().await.unwrap();
        let status = response.status().as_u16();
        if status >= 400 {
            assert_eq!(response.headers()["content-type"], "application/problem+json");
        }
        let text = String::from_utf8_lossy(&response.bytes().await.unwrap()).into_owned();
        (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }
}
