//! Diagrams of files, and of instances.

use perdure_draw::Marks;
use perdure_graph::{Error as Failure, ROOT_TOKEN};
use perdure_journal::{NodeIx, StepStatus};
use perdure_model::ReadLimits;
use perdure_recovery::{At, Seen};

use crate::read::Reading;
use crate::{Error, Finding, Limits, NodeLoad, Result};

/// An SVG of all that a definition's file holds. It has no script, style or reference, so it can stand in any page.
/// It needs the cargo feature `draw`.
///
/// ```
/// let svg = perdure::draw(include_str!("../tests/engine/order.bpmn"), &Default::default())?;
/// assert!(svg.contains(r#"data-node="charge""#));
/// # Ok::<(), perdure::Error>(())
/// ```
pub fn draw(source: impl AsRef<[u8]>, limits: &Limits) -> Result<String> {
    perdure_draw::svg(source.as_ref(), None, limits.inner().for_reading(), &Marks::default()).map_err(refused)
}

fn refused(errors: Vec<perdure_model::Finding>) -> Error {
    Error::definition(None, Finding::all(errors), Vec::new())
}

impl Reading {
    pub fn draw_definition(
        &mut self,
        name: &str,
        version: Option<u32>,
        limits: ReadLimits,
    ) -> Result<Result<String>, Failure> {
        let (id, version) = self.version(name, version)?;
        let mut marks = Marks { caption: Some(format!("{name}, version {version}")), ..Marks::default() };
        for NodeLoad { node, token_count: tokens, incident_count: incidents } in
            self.load(name, Some(version))?
        {
            if incidents > 0 {
                marks.incidents.insert(node.clone(), format!("open incidents: {incidents}"));
            }
            if tokens > 0 {
                marks.tokens.insert(node, tokens);
            }
        }
        let deployment = self.reader.deployment(id, version)?;
        Ok(perdure_draw::svg(&deployment.source, Some(name), limits, &marks).map_err(refused))
    }

    pub fn draw(&mut self, id: u64, at: At, limits: ReadLimits) -> Result<Result<String>, Failure> {
        let Some(Seen { instance, table, definition, position }) = self.reader.instance(id, at)? else {
            return Err(self.no_instance(id)?.into());
        };
        let name = |node: NodeIx| table.node(node).id.to_string();
        let (version, state) = (instance.version, instance.state.name());
        let steps = instance.progress.iter().flat_map(|progress| &progress.steps);
        let with = |status| steps.clone().filter(move |(_, step)| step.status == status);
        let taken = (0..).zip(&table.flows).filter(|(flow, _)| instance.has_taken(*flow));
        let mut marks = Marks {
            caption: Some(format!(
                "Instance {id} of {definition}, version {version}, at position {position}: {state}"
            )),
            passed: instance.passed.iter().map(|(node, times)| (name(*node), *times)).collect(),
            taken: taken.map(|(_, flow)| flow.id.to_string()).collect(),
            skipped: with(StepStatus::Skipped).map(|(node, _)| name(*node)).collect(),
            ..Marks::default()
        };
        for (node, step) in with(StepStatus::Failed) {
            marks.incidents.insert(name(*node), step.error.as_deref().unwrap_or("failed").into());
        }
        for (_, token) in instance.tokens.iter().filter(|(id, _)| **id != ROOT_TOKEN) {
            // A scope's or a loop's own token is shown by those inside it.
            if token.children.is_empty() {
                *marks.tokens.entry(name(token.node)).or_default() += 1;
            }
            if let Some(incident) = &token.incident {
                marks
                    .incidents
                    .insert(name(token.node), format!("{}: {}", incident.kind.name(), incident.message));
            }
        }
        let deployment = self.reader.deployment(instance.definition, version)?;
        Ok(perdure_draw::svg(&deployment.source, Some(&definition), limits, &marks).map_err(refused))
    }
}
