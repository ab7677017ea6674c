//! What many requests and answers share.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use perdure::Outline;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::call::Answer;
use super::keys::Key;
use super::problems::unsupported;
use crate::Problem;

/// Camunda's name for the only tenant of a cluster that has no others.
pub(super) const TENANT: &str = "<default>";

/// The clients refuse a longer one.
const BUSINESS_ID_LENGTH: usize = 256;

pub(super) fn answer(body: &impl Serialize) -> Answer {
    let json = serde_json::to_vec(body).map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

pub(super) fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// A body that says no more than its route.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Bare {
    pub operation_reference: Option<i64>,
}

pub(super) fn check_tenant(tenant: Option<&str>) -> Result<(), Problem> {
    match tenant {
        None | Some("" | TENANT) => Ok(()),
        Some(other) => Err(unsupported(format_args!(
            "there are no tenants: expected `{TENANT}` or none, found `{other}`"
        ))),
    }
}

/// For a field that would change what a request means.
pub(super) fn refuse_if(is_given: bool, field: &str) -> Result<(), Problem> {
    match is_given {
        true => Err(unsupported(format_args!("Perdure does not honour `{field}`; leave it out"))),
        false => Ok(()),
    }
}

pub(super) fn has_any(list: &Option<Vec<IgnoredAny>>) -> bool {
    list.as_ref().is_some_and(|list| !list.is_empty())
}

/// The variables to fetch. With none named, that is all.
#[derive(Default, Deserialize)]
pub(super) struct Fetched(Option<BTreeSet<String>>);

impl Fetched {
    pub fn includes(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.is_empty() || names.contains(name))
    }
}

pub(super) fn millis(span: Option<u64>) -> Duration {
    Duration::from_millis(span.unwrap_or(0))
}

pub(super) fn date(time: SystemTime) -> String {
    format!("{:.3}", jiff::Timestamp::try_from(time).unwrap_or_default())
}

pub(super) fn business_id(key: Option<&str>) -> Option<&str> {
    key.filter(|key| key.encode_utf16().count() <= BUSINESS_ID_LENGTH)
}

pub(super) fn definition_key(instance: &Outline) -> Key {
    Key::of_definition(instance.definition_number, instance.summary.version)
}
