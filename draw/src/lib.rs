//! SVG diagrams of definitions, and of instances on them.
//!
//! A file becomes sheets of shapes and lines, placed by its own layout or by ours, and the sheets are painted one
//! below the other. The SVG has no script, style, `id` or reference, so any number can stand in one page under a
//! strict content security policy.
//!
//! Each node is a group with `data-node`, `data-name` and the classes `node`, and `passed`, `active`, `incident` or
//! `skipped` as they apply. Each flow is a group with `data-flow` and the classes `flow` and perhaps `taken`.

mod approval;
mod bpmn;
mod connect;
mod geometry;
mod layout;
mod paint;
mod pipeline;
mod scene;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use perdure_model::{Finding, ReadLimits, read, text_of, xml};

/// What to show on the diagram. Ids that the file does not have mark nothing.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub caption: Option<String>,
    /// How often each node was completed.
    pub passed: BTreeMap<String, u64>,
    /// Whether each loop has ever come to its end. Its count in `passed` is of iterations, which does not tell that.
    pub loops: BTreeMap<String, bool>,
    /// The ids of flows.
    pub taken: BTreeSet<String>,
    /// How many tokens rest at each node.
    pub tokens: BTreeMap<String, u64>,
    /// The message of each node's incident.
    pub incidents: BTreeMap<String, String>,
    pub skipped: BTreeSet<String>,
}

/// Draws one definition of a file, or with `None` all that the file holds. Fails with the errors of a file that
/// would not deploy.
pub fn svg(
    source: &[u8],
    definition: Option<&str>,
    limits: ReadLimits,
    marks: &Marks,
) -> Result<String, Vec<Finding>> {
    let reading = read(source, limits);
    let Some(first) = reading.definitions.first() else { return Err(reading.errors) };
    let refusal = |message| vec![Finding { line: 1, node: None, message, excerpt: None }];
    let ids: Vec<_> = reading.definitions.iter().map(|definition| &*definition.id).collect();
    if let Some(wanted) = definition.filter(|wanted| !ids.contains(wanted)) {
        let known = ids.join("`, `");
        return Err(refusal(format!("expected one of the file's definitions, `{known}`, found `{wanted}`")));
    }
    let sheets = if first.pipeline.is_some() {
        vec![pipeline::sheet(first)]
    } else if first.is_approval_flow {
        vec![approval::sheet(first, &text_of(source))]
    } else {
        let document = xml::parse(&text_of(source), limits).map_err(|fault| refusal(fault.message))?;
        bpmn::sheets(document.root(), definition, &ids)
    };
    Ok(paint::page(&sheets, definition.unwrap_or(&first.id), marks))
}
