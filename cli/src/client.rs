//! `--server`: operations over HTTP.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use perdure_server::Problem;
use perdure_server::api::{Call, Operation, Signature, Whole};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Response, Url, redirect};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::failure::refusal;

const CONNECT_TIME: Duration = Duration::from_secs(10);

pub struct Client {
    http: reqwest::Client,
    url: String,
}

pub fn token() -> Option<String> {
    let token = std::env::var_os("PERDURE_TOKEN")?;
    Some(token.to_string_lossy().trim().to_owned()).filter(|token| !token.is_empty())
}

impl Client {
    pub fn new(url: &str) -> Result<Self> {
        let parsed: Url = url.parse()?;
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = rustls::ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        let tls = match parsed.scheme() {
            "https" => tls.with_platform_verifier().context("cannot read the system's certificates")?,
            _ => tls.with_root_certificates(rustls::RootCertStore::empty()),
        };
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.with_no_client_auth())
            .user_agent(concat!("perdure/", env!("CARGO_PKG_VERSION")))
            // Following one would turn a change into a read.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIME);
        // A proxy that the environment names could not reach this machine's own addresses.
        let host = parsed.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        Ok(Self { http: if is_loopback { builder.no_proxy() } else { builder }.build()?, url: url.into() })
    }

    pub async fn call<O: Operation<Answer: Whole>>(
        &self,
        operation: O,
        signature: &Signature,
    ) -> Result<O::Answer> {
        let body = self.open(operation, signature).await?.bytes().await.with_context(|| self.broken_off())?;
        O::Answer::read(&body)
            .with_context(|| format!("the answer of {} is not that of `perdure serve`", self.url))
    }

    /// Gives a response that is no refusal, with its body yet to be read.
    pub async fn open(&self, operation: impl Operation, signature: &Signature) -> Result<Response> {
        let (Call { method, target, body, .. }, url) = (operation.into_call()?, &self.url);
        let mut request = self.http.request(method.parse::<Method>()?, format!("{url}{target}"));
        request = signature.headers().fold(request, |request, (name, value)| request.header(name, value));
        if let Some(token) = token() {
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "$PERDURE_TOKEN must be printable ASCII, with no space"
            );
            request = request.bearer_auth(token);
        }
        if let Some((media_type, body)) = body {
            request = request.header(CONTENT_TYPE, media_type).body(body);
        }
        let response = request.send().await.map_err(|error| {
            let is_unsent = error.is_connect() || error.is_builder();
            let cause = anyhow::Error::from(error).root_cause().to_string();
            match is_unsent || method == "GET" {
                true => refusal("unavailable", format_args!("cannot reach {url}: {cause}; is `perdure serve` running there?")),
                false => refusal("outcome-unknown", format_args!("outcome unknown: {url} did not answer: {cause}; look before you repeat the command, or repeat it with the same --request-id")),
            }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match serde_json::from_slice::<Problem>(&response.bytes().await.unwrap_or_default()) {
            Ok(problem) if problem.code == "unauthenticated" => Err(refusal(
                "unauthenticated",
                format_args!("{problem} ({status}); $PERDURE_TOKEN gives the token"),
            )),
            Ok(problem) => Err(problem.into()),
            Err(_) => Err(anyhow!("{url} answered {status}, and not as `perdure serve` does")),
        }
    }

    pub fn broken_off(&self) -> String {
        format!("the answer of {} was broken off", self.url)
    }
}
