//! Errors, as RFC 9457 has them.

use std::borrow::Cow;
use std::fmt;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use perdure::ErrorKind;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::Finding;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request failed. Unless its code is `outcome-unknown`, the request changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Problem {
    /// Always `about:blank`: `code` tells problems apart.
    #[serde(rename = "type", skip_deserializing)]
    #[schema(value_type = String, required = true)]
    kind: Blank,
    /// The status, in words.
    #[schema(value_type = String)]
    pub title: Cow<'static, str>,
    /// The HTTP status.
    pub status: u16,
    /// For programs, and stable. The manual lists them.
    #[schema(value_type = String)]
    pub code: Cow<'static, str>,
    /// For people.
    pub detail: String,
    /// All that is wrong with a refused definition.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
enum Blank {
    #[default]
    #[serde(rename = "about:blank")]
    Blank,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, detail: impl fmt::Display) -> Self {
        Self {
            kind: Blank::Blank,
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code: code.into(),
            detail: detail.to_string(),
            errors: Vec::new(),
        }
    }

    pub(crate) fn invalid(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", detail)
    }

    pub(crate) fn forbidden(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub(crate) fn not_found(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not-found", detail)
    }

    pub(crate) fn too_large(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too-large", detail)
    }

    pub(crate) fn internal(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", detail)
    }
}

impl From<perdure::Error> for Problem {
    fn from(error: perdure::Error) -> Self {
        let detail = error.to_string();
        let (status, code) = match error.kind() {
            ErrorKind::NotFound => return Self::not_found(detail),
            ErrorKind::Invalid => return Self::invalid(detail),
            ErrorKind::Forbidden => return Self::forbidden(detail),
            ErrorKind::Limit => return Self::too_large(detail),
            ErrorKind::NoRoom => (StatusCode::TOO_MANY_REQUESTS, "limit"),
            ErrorKind::StaleLease => (StatusCode::CONFLICT, "stale-lease"),
            ErrorKind::Conflict => (StatusCode::CONFLICT, "conflict"),
            ErrorKind::Definition => (StatusCode::UNPROCESSABLE_ENTITY, "bad-definition"),
            ErrorKind::Expression => (StatusCode::UNPROCESSABLE_ENTITY, "bad-expression"),
            ErrorKind::ReadOnly => (StatusCode::FORBIDDEN, "read-only"),
            ErrorKind::OutcomeUnknown => (StatusCode::SERVICE_UNAVAILABLE, "outcome-unknown"),
            ErrorKind::Closed | ErrorKind::Io | ErrorKind::Locked => {
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
            ErrorKind::Damaged => (StatusCode::INTERNAL_SERVER_ERROR, "damaged"),
            _ => return Self::internal(detail),
        };
        Self {
            errors: error.errors().iter().cloned().map(Finding::from).collect(),
            ..Self::new(status, code, detail)
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::error!(code = %self.code, "a request failed");
        }
        let body = serde_json::to_vec(&self).unwrap_or_default();
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], body).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            StatusCode::REQUEST_TIMEOUT => (header::CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}
