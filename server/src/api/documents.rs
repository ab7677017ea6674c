//! The answers that are no JSON.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

use super::Answer;
use super::operation::BYTES;

/// Whatever a user has put in a document, a browser that opens it runs nothing.
pub(super) fn document(media_type: &'static str, body: impl Into<Body>) -> Response {
    let headers: [(HeaderName, _); 3] = [
        (header::CONTENT_TYPE, media_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    ];
    (headers.map(|(name, value)| (name, HeaderValue::from_static(value))), body.into()).into_response()
}

/// An answer that is read at once, and not as a stream.
pub trait Whole: Answer {
    /// From the body of a response.
    fn read(body: &[u8]) -> std::io::Result<Self>;
}

impl<T: Answer + DeserializeOwned> Whole for T {
    fn read(body: &[u8]) -> std::io::Result<Self> {
        Ok(serde_json::from_slice(body)?)
    }
}

/// A diagram.
#[derive(Clone, Debug)]
pub struct Svg(pub String);

impl Answer for Svg {
    const MEDIA_TYPES: &[&str] = &["image/svg+xml"];

    fn respond(self) -> Response {
        document(Self::MEDIA_TYPES[0], self.0)
    }
}

impl Whole for Svg {
    fn read(body: &[u8]) -> std::io::Result<Self> {
        String::from_utf8(body.into()).map(Self).map_err(std::io::Error::other)
    }
}

/// A file, as it was given.
#[derive(Clone, Debug)]
pub struct File(pub Vec<u8>);

impl Answer for File {
    const MEDIA_TYPES: &[&str] = &[BYTES];

    fn respond(self) -> Response {
        document(BYTES, self.0)
    }
}
