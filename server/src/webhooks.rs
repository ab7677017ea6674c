//! `POST /webhooks/TOKEN`. It takes no bearer token: the signature says who sends.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use perdure::{DeliveryOutcome, ErrorKind};

use crate::api::{Answer, Delivered, Given};
use crate::{Problem, Server, extract};

const SIGNATURE: &str = "X-Hub-Signature-256";

/// The first that a request has gives its id.
const IDS: [&str; 2] = ["X-GitHub-Delivery", "Idempotency-Key"];

pub(crate) fn router() -> Router<Server> {
    Router::new().route("/webhooks/{token}", post(receive))
}

async fn receive(State(server): State<Server>, request: Request) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let path = extract::path(&mut parts).await.map_err(|_| unknown())?;
    let token = path.iter().find_map(|(name, text)| (name == "token").then_some(text)).unwrap_or_default();
    // Before the body is read, so that a stranger can make the server hold nothing.
    if !server.engine().has_webhook_token(token).await.map_err(for_a_stranger)? {
        return Err(unknown());
    }
    let body = extract::body(body, server.limits()).await?;
    let request = server.engine().deliver(token, body);
    let request = request.given(text(&parts.headers, SIGNATURE), |request, text| request.signature(text));
    let request =
        request.given(IDS.iter().find_map(|name| text(&parts.headers, name)), |request, id| request.id(id));
    let delivered = request.await.map_err(for_a_stranger)?;

    let why = delivered.message.clone().unwrap_or_default();
    match delivered.outcome {
        DeliveryOutcome::Accepted => {
            Ok((StatusCode::ACCEPTED, Delivered::from(delivered).respond()).into_response())
        }
        DeliveryOutcome::Duplicate => Ok(Delivered::from(delivered).respond()),
        DeliveryOutcome::BadSignature => {
            let detail =
                format!("{why}; expected {SIGNATURE} as `sha256=` and the body's HMAC-SHA256 in hexadecimal");
            let challenge = [(header::WWW_AUTHENTICATE, HeaderValue::from_static("HMAC-SHA256"))];
            Ok((challenge, Problem::new(StatusCode::UNAUTHORIZED, "bad-signature", detail)).into_response())
        }
        DeliveryOutcome::Disabled => Err(unknown()),
        DeliveryOutcome::TooLarge => Err(Problem::too_large(why)),
        DeliveryOutcome::NoRoom => Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "limit", why)),
        _ => Err(Problem::invalid(why)),
    }
}

/// A webhook that is switched off looks the same as none.
fn unknown() -> Problem {
    Problem::not_found("no webhook that is enabled has this token")
}

/// The engine's own words may name the store's file.
fn for_a_stranger(error: perdure::Error) -> Problem {
    if error.kind() == ErrorKind::NotFound {
        return unknown();
    }
    tracing::error!(%error, "a delivery could not be decided");
    let mut problem = Problem::from(error);
    problem.detail = "the delivery could not be decided; send it again, with the same id".into();
    problem
}

/// Bytes that are no UTF-8 are escaped, so that ids which differ stay different.
fn text(headers: &HeaderMap, name: &str) -> Option<String> {
    let bytes = headers.get(name).filter(|value| !value.is_empty())?.as_bytes();
    Some(str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned))
}
