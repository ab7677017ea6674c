//! Diagrams of files, and of instances.

use std::collections::{BTreeMap, BTreeSet};

use perdure_draw::Marks;
use perdure_graph::{Error as Failure, Fault, ROOT_TOKEN, Template};
use perdure_journal::{NodeIx, StepStatus};
use perdure_model::{Kind, Node, ReadLimits, StepKind};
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
        let Some(seen) = self.reader.instance(id, at)? else {
            return Err(self.no_instance(id)?.into());
        };
        let Seen { instance, table, definition, position } = &seen;
        let deployment = self.reader.deployment(instance.definition, instance.version)?;
        let template = Template::read((*deployment).clone())?;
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
            loops: self
                .loops(&seen, &template)?
                .into_iter()
                .map(|(node, ended)| (name(node), ended))
                .collect(),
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
        Ok(perdure_draw::svg(&deployment.source, Some(definition), limits, &marks).map_err(refused))
    }

    /// Whether each loop has ever come to its end. The state counts only iterations, but a step's status or a taken
    /// flow mostly tells. The history is read only for one that has gone and left neither.
    fn loops(&mut self, seen: &Seen, template: &Template) -> Result<BTreeMap<NodeIx, bool>, Fault> {
        let instance = &seen.instance;
        let nodes = (0..).zip(&template.model.nodes).filter(|(_, node)| is_loop(node));
        let has_ended = |index, node: &Node| match &instance.progress {
            Some(run) => run.steps.get(&index).is_some_and(|step| step.status == StepStatus::Completed),
            None => node.outgoing.iter().any(|flow| instance.has_taken(*flow)),
        };
        let mut loops: BTreeMap<_, _> = nodes.map(|(index, node)| (index, has_ended(index, node))).collect();
        let open: BTreeSet<_> = instance.tokens.values().map(|token| token.node).collect();
        let has_gone = |node| instance.passed.get(node).is_some() && !open.contains(node);
        if instance.progress.is_none() && loops.iter().any(|(node, ended)| !ended && has_gone(node)) {
            let ended = self.reader.ended_loops(instance.id, seen.position)?;
            loops.extend(ended.into_iter().map(|node| (node, true)));
        }
        Ok(loops)
    }
}

fn is_loop(node: &Node) -> bool {
    match &node.kind {
        Kind::Step(step) => matches!(step.kind, StepKind::ForEach { .. }),
        Kind::Human(human) if human.countersign.is_some() => true,
        _ => node.repeat.is_some(),
    }
}
