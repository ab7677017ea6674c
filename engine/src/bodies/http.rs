//! The body `http`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use perdure_graph::Limits;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, Response, Url};
use rustls_platform_verifier::BuilderVerifierExt;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use crate::{Job, JobError, Json, StepOutput};

const CONNECT_TIME: Duration = Duration::from_secs(30);
const FORM: &str = "application/x-www-form-urlencoded";

/// How much of a refusing answer's body goes into the step's error.
const MESSAGE_BYTES: usize = 2_000;

#[derive(Deserialize)]
struct With {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Output {
    status: u16,
    headers: BTreeMap<String, String>,
    body: Json,
}

/// Each is made at its first use, since that reads the system's certificates.
#[derive(Default)]
pub(crate) struct Clients {
    /// A proxy that the environment names could not reach this machine's own addresses.
    loopback: OnceCell<Client>,
    others: OnceCell<Client>,
}

impl Clients {
    async fn for_url(&self, url: &Url) -> Result<&Client, JobError> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let cell = if is_loopback { &self.loopback } else { &self.others };
        cell.get_or_try_init(|| async { tokio::task::spawn_blocking(move || client(is_loopback)).await? })
            .await
    }
}

fn client(is_direct: bool) -> Result<Client, JobError> {
    // The provider is named, not installed: the default one is the embedding program's to choose.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = rustls::ClientConfig::builder_with_provider(provider.into());
    let tls = tls.with_safe_default_protocol_versions()?;
    let tls = tls.clone().with_platform_verifier().unwrap_or_else(|error| {
        tracing::warn!(%error, "the system's certificates cannot be read, so no https server will be trusted");
        tls.with_root_certificates(rustls::RootCertStore::empty())
    });
    let builder = Client::builder()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        .user_agent(concat!("perdure/", env!("CARGO_PKG_VERSION")))
        .referer(false)
        .connect_timeout(CONNECT_TIME);
    Ok(if is_direct { builder.no_proxy() } else { builder }.build()?)
}

pub(crate) async fn run(clients: Arc<Clients>, job: Job, limits: Limits) -> Result<StepOutput, JobError> {
    let request = request(job.with()?)?;
    let exchange = async {
        let url = request.url().clone();
        let response = clients.for_url(&url).await?.execute(request).await.map_err(|error| {
            // After a redirect, the first server has had the request.
            if error.is_connect() && error.url() == Some(&url) { error.into() } else { unanswered(error) }
        })?;
        output(response, limits.variables_bytes).await
    };
    tokio::select! {
        biased;
        () = job.cancelled() => Err(super::cancelled()),
        output = exchange => Ok(StepOutput::new(&output?)),
    }
}

/// The server may have acted on the request.
fn unanswered(error: reqwest::Error) -> JobError {
    JobError::interrupted(JobError::from(error))
}

fn request(With { url, method, headers, body }: With) -> Result<Request, JobError> {
    let method = match method {
        Some(name) => Method::from_bytes(name.to_ascii_uppercase().as_bytes())
            .map_err(|_| JobError::new(format_args!("{name:?} is no HTTP method")))?,
        None if body.is_some() => Method::POST,
        None => Method::GET,
    };
    let mut request = Request::new(method, parse_url(&url)?);
    for (name, value) in &headers {
        let (name, value) = header(name, value).map_err(|why| {
            JobError::new(format_args!("the header `{}` cannot be sent: {why}", name.escape_debug()))
        })?;
        request.headers_mut().append(name, value);
    }
    if let Some(body) = body {
        let declared = request.headers().get(CONTENT_TYPE).map(|value| value.as_bytes().to_ascii_lowercase());
        let (media_type, bytes) = match serde_json::from_str::<String>(body.get()) {
            Ok(text) => ("text/plain; charset=utf-8", text),
            Err(_) if declared.is_some_and(|declared| declared.starts_with(FORM.as_bytes())) => {
                (FORM, form(&body)?)
            }
            Err(_) => ("application/json", body.get().to_owned()),
        };
        request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
        *request.body_mut() = Some(bytes.into());
    }
    Ok(request)
}

/// A list repeats its name, and a null is left out.
fn form(body: &RawValue) -> Result<String, JobError> {
    let unfit = |what: &str| JobError::new(format_args!("a form cannot carry {what}; send it as JSON"));
    let fields: BTreeMap<String, &RawValue> =
        serde_json::from_str(body.get()).map_err(|_| unfit("a body that is neither text nor an object"))?;
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, value) in fields {
        for item in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            match item.get() {
                "null" => {}
                json if json.starts_with(['[', '{']) => {
                    return Err(unfit(&format!("what is nested in `{name}`")));
                }
                json => {
                    _ = form
                        .append_pair(&name, &serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))
                }
            }
        }
    }
    Ok(form.finish())
}

fn parse_url(text: &str) -> Result<Url, JobError> {
    let invalid =
        |why: &dyn std::fmt::Display| JobError::new(format_args!("the URL `{text}` cannot be used: {why}"));
    let url = Url::parse(text).map_err(|error| invalid(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(&"it must begin with http:// or https://"));
    }
    Ok(url)
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let name = name.parse().map_err(|_| "its name has a character that HTTP does not allow")?;
    let carried = HeaderValue::from_bytes(value.as_bytes())
        .map_err(|_| "its value has a line break or another control character")?;
    if value.trim_ascii() != value {
        return Err("its value begins or ends with white space, which the server would drop");
    }
    Ok((name, carried))
}

async fn output(mut response: Response, most_bytes: usize) -> Result<Output, JobError> {
    let (status, headers) = (response.status(), joined(response.headers()));
    if status.as_u16() >= 400 {
        let start = read_past(&mut response, MESSAGE_BYTES).await.unwrap_or_default();
        let start = String::from_utf8_lossy(&start[..start.len().min(MESSAGE_BYTES)]);
        let colon = if start.trim().is_empty() { "" } else { ": " };
        return Err(JobError::new(format_args!("the server answered {status}{colon}{}", start.trim())));
    }
    let bytes = read_past(&mut response, most_bytes).await.map_err(unanswered)?;
    if bytes.len() > most_bytes {
        let message =
            format!("the answer's body is larger than the limit of {most_bytes} bytes (variables_bytes)");
        return Err(JobError::interrupted(message));
    }
    let text = String::from_utf8_lossy(&bytes);
    let json = headers
        .get(CONTENT_TYPE.as_str())
        .filter(|media_type| is_json(media_type))
        .and_then(|_| Json::parse(&text).ok());
    Ok(Output { status: status.as_u16(), headers, body: json.map_or_else(|| Json::of(&text), Ok)? })
}

fn is_json(content_type: &str) -> bool {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    media_type.ends_with("/json") || media_type.ends_with("+json")
}

/// Reads to the end of the body, or until there is more than `most`.
async fn read_past(response: &mut Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() <= most
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// By their names in lower case, with commas between the values of a repeated one.
fn joined(headers: &HeaderMap) -> BTreeMap<String, String> {
    let values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    headers.keys().map(|name| (name.to_string(), values(name).collect::<Vec<_>>().join(", "))).collect()
}
