//! What the embedding program offers and asks for, against which each file is checked as it is deployed.

use std::collections::BTreeSet;
use std::sync::Arc;

use perdure_graph::Command;
use perdure_journal::Text;
use perdure_model::{Body, Definition, Kind, RunTrigger, Source};

use crate::{Error, Finding, Result};

pub(crate) struct Host {
    /// The types that have a handler. None stands for all others.
    pub served: BTreeSet<Option<Text>>,
    /// None allows all.
    pub event_names: Option<BTreeSet<String>>,
}

impl Host {
    /// Refuses a deployment that names an unknown event, and adds a warning for each body that nothing serves.
    pub fn admit(&self, command: &Command, mut warnings: Vec<Finding>) -> Result<Vec<Finding>> {
        let Command::Deploy { definitions, file_name, options, .. } = command else { return Ok(warnings) };
        warnings.extend(unused_types(definitions, &options.non_idempotent));
        let mut errors = Vec::new();
        for definition in definitions {
            let Some(pipeline) = &definition.pipeline else { continue };
            for (node, &line) in definition.nodes.iter().zip(&pipeline.lines) {
                let finding = |message| Finding { line, node: Some(node.id.clone()), message, excerpt: None };
                match &node.kind {
                    Kind::RunTrigger(RunTrigger { source: Source::Event { name, .. }, .. }) => {
                        errors.extend(self.unknown_event(name).map(finding));
                    }
                    Kind::Step(step) if let Some(Body::Job { job_type, .. }) = &step.body => {
                        warnings.extend(self.unserved(job_type).map(finding));
                    }
                    _ => {}
                }
            }
        }
        warnings.sort_by_key(|warning| warning.line);
        if errors.is_empty() {
            Ok(warnings)
        } else {
            Err(Error::definition(file_name.as_deref(), errors, warnings))
        }
    }

    fn unknown_event(&self, name: &str) -> Option<String> {
        let known = self.event_names.as_ref().filter(|known| !known.contains(name))?;
        let known: Vec<_> = known.iter().map(|known| format!("`{known}`")).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        Some(format!("this host sends no event `{name}`; it sends {known}"))
    }

    fn unserved(&self, body: &str) -> Option<String> {
        if self.served.contains(&None) || self.served.contains(&Some(body.into())) {
            return None;
        }
        Some(match body {
            "shell" | "http" => format!(
                "the body `{body}` is switched off here, so its job waits for an engine that allows it"
            ),
            _ => format!(
                "nothing here serves the body `{body}`, so its job waits for a handler or an outside worker"
            ),
        })
    }
}

/// A mistyped one would let the job that it was meant for run twice.
fn unused_types(definitions: &[Arc<Definition>], non_idempotent: &[Text]) -> Vec<Finding> {
    let mut unused: BTreeSet<&str> = non_idempotent.iter().map(|job_type| &**job_type).collect();
    for node in definitions.iter().flat_map(|definition| &definition.nodes) {
        match &node.kind {
            Kind::Job(job) => match job.job_type.constant().and_then(|constant| constant.as_text()) {
                Some(job_type) => _ = unused.remove(job_type),
                // A computed type may be any of them.
                None => unused.clear(),
            },
            Kind::Step(step) if let Some(Body::Job { job_type, .. }) = &step.body => {
                _ = unused.remove(&**job_type)
            }
            _ => {}
        }
    }
    let warning = |job_type| {
        let message = format!(
            "no job in this file has the type `{job_type}`, so calling it non-idempotent protects none; a step's type is its `bodyKey`"
        );
        Finding { line: 1, node: None, message, excerpt: None }
    };
    unused.into_iter().map(warning).collect()
}
