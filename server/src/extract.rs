//! Reading a request's body, query and path within the limits. Every refusal is a [`Problem`].

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use crate::limits::BODY_BYTES_PER_SECOND;
use crate::{Limits, Problem};

/// A larger body takes milliseconds to read and check, which other requests on that thread would feel.
const QUICK_BYTES: usize = 256 << 10;

/// Call it once the caller's role has been checked, so that a stranger can make the server hold nothing.
pub(crate) async fn body(mut body: Body, limits: &Limits) -> Result<Vec<u8>, Problem> {
    let (began, mut bytes) = (Instant::now(), Vec::new());
    loop {
        // A Content-Length is believed at once, if it is too large.
        if (bytes.len() as u64).saturating_add(body.size_hint().lower()) > limits.body_bytes as u64 {
            return Err(Problem::too_large(format_args!(
                "the body is larger than the limit of {} bytes",
                limits.body_bytes
            )));
        }
        if body.is_end_stream() {
            return Ok(bytes);
        }
        let allowed =
            limits.body_time.saturating_add(Duration::from_secs(bytes.len() as u64 / BODY_BYTES_PER_SECOND));
        let Ok(frame) = timeout_at(began + allowed, body.frame()).await else {
            let detail =
                format!("the body came too slowly: {} bytes in {:.1} s", bytes.len(), allowed.as_secs_f32());
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "too-slow", detail));
        };
        let Some(frame) = frame else { return Ok(bytes) };
        let frame =
            frame.map_err(|error| Problem::invalid(format_args!("the body cannot be read: {error}")))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
    }
}

/// Reads a JSON object, whatever the `Content-Type`. No body at all is an empty object.
pub(crate) fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(body);
    let text = match text.trim_ascii() {
        _ if is_malformed => return Err(Problem::invalid("the body is not UTF-8")),
        "" => "{}",
        text if text.starts_with('{') => text,
        _ => return Err(Problem::invalid("expected a JSON object as the body")),
    };
    serde_json::from_str(text).map_err(|error| {
        // Keeping track of the path costs, so it is done only to say where the fault is.
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let cause = again.err().map_or_else(|| error.to_string(), |placed| placed.to_string());
        Problem::invalid(format_args!("the body cannot be read: {cause}"))
    })
}

pub(crate) fn query<T: DeserializeOwned>(parts: &Parts) -> Result<T, Problem> {
    let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    serde_path_to_error::deserialize(serde_html_form::Deserializer::new(pairs))
        .map_err(|error| Problem::invalid(format_args!("the query cannot be read: {error}")))
}

/// The values of the path's parameters, by name.
pub(crate) async fn path(parts: &mut Parts) -> Result<RawPathParams, Problem> {
    RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|rejection| Problem::invalid(rejection.body_text()))
}

/// For a large body, does all that comes before the first wait, which is reading and checking it, on a thread that may
/// block. The rest is awaited here, so that it keeps no thread and ends if the caller hangs up.
pub(crate) async fn aside_if_large<T: Send + 'static>(
    body_bytes: usize,
    work: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, Problem> {
    if body_bytes <= QUICK_BYTES {
        return work.await;
    }
    let mut work = Box::pin(work);
    match unblocked(move || (work.as_mut().now_or_never(), work)).await? {
        (Some(done), _) => done,
        (None, work) => work.await,
    }
}

pub(crate) async fn unblocked<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Problem::internal(format_args!("a fault in Perdure: {error}")))
}
