//! Definitions.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An error or a warning about a definition's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// Counted from 1.
    pub line: u32,
    /// The id of the element that it concerns.
    pub node: Option<String>,
    /// What is wrong.
    pub message: String,
    /// The source line, cut to a readable length.
    pub excerpt: Option<String>,
}

impl From<perdure::Finding> for Finding {
    fn from(perdure::Finding { line, node, message, excerpt, .. }: perdure::Finding) -> Self {
        Self { line, node, message, excerpt }
    }
}
