//! Problems as Camunda's clients read them.

use std::fmt;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Map, Value};

use crate::Problem;

/// For what Camunda would do and Perdure does not.
pub(super) fn unsupported(what: impl fmt::Display) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "unsupported", what)
}

pub(super) async fn not_served(method: Method, uri: Uri) -> Problem {
    let detail = format!(
        "Perdure does not serve {method} {}; its manual lists the routes of Camunda's that it does",
        uri.path()
    );
    Problem::new(StatusCode::NOT_FOUND, "no-route", detail)
}

/// The clients demand `instance`, tell back-pressure by the title, and know a bad model only as 400.
pub(crate) async fn reword_problems(request: Request, next: Next) -> Response {
    let uri = request.uri().path().starts_with("/v2/").then(|| request.uri().clone());
    let response = next.run(request).await;
    let Some(uri) = uri.filter(|_| response.status().as_u16() >= 400) else { return response };
    let (mut parts, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let Ok(mut problem) = serde_json::from_slice::<Map<String, Value>>(&bytes) else {
        return Response::from_parts(parts, bytes.into());
    };
    if parts.status == StatusCode::UNPROCESSABLE_ENTITY {
        parts.status = StatusCode::BAD_REQUEST;
    }
    let title = match parts.status.as_u16() {
        400 => Some("INVALID_ARGUMENT"),
        403 => Some("FORBIDDEN"),
        404 => Some("NOT_FOUND"),
        409 => Some("INVALID_STATE"),
        429 => Some("RESOURCE_EXHAUSTED"),
        504 => Some("DEADLINE_EXCEEDED"),
        _ => None,
    };
    problem.extend(title.map(|title| ("title".into(), title.into())));
    problem.insert("status".into(), parts.status.as_u16().into());
    problem.insert("instance".into(), uri.path().into());
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(parts, Body::from(Value::Object(problem).to_string()))
}
