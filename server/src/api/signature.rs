//! What any change may carry for the record, as headers.

use axum::http::HeaderMap;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};

use crate::Problem;

pub(super) const ACTOR: &str = "Perdure-Actor";
pub(super) const REASON: &str = "Perdure-Reason";
pub(super) const REQUEST_ID: &str = "Idempotency-Key";

const ENCODED: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

/// Who asks, why, and under which id. In its header each is UTF-8, which may be percent-encoded.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// `Perdure-Actor`. A server with tokens takes no notice of it.
    pub actor: Option<String>,
    /// `Perdure-Reason`.
    pub reason: Option<String>,
    /// `Idempotency-Key`.
    pub request_id: Option<String>,
}

impl Signature {
    /// As headers.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let all = [(ACTOR, &self.actor), (REASON, &self.reason), (REQUEST_ID, &self.request_id)];
        all.into_iter()
            .filter_map(|(name, text)| Some((name, utf8_percent_encode(text.as_ref()?, ENCODED).to_string())))
    }

    pub(crate) fn of(headers: &HeaderMap) -> Result<Self, Problem> {
        let text = |name: &str| {
            // An empty key would make all requests that have one the same request.
            let Some(value) = headers.get(name).filter(|value| !value.is_empty()) else { return Ok(None) };
            let text = percent_decode(value.as_bytes()).decode_utf8();
            text.map(|text| Some(text.into_owned()))
                .map_err(|_| Problem::invalid(format_args!("the header {name} is not UTF-8")))
        };
        Ok(Self { actor: text(ACTOR)?, reason: text(REASON)?, request_id: text(REQUEST_ID)? })
    }
}
