//! `check`, and the reading of files that `deploy` and `run` begin with.

use std::path::{Path, PathBuf};

use anyhow::Result;
use perdure_server::api::{Checked, Finding};
use serde::Serialize;

use crate::args::{BUILT_IN, Global};
use crate::failure::refusal;
use crate::output::{self, BAD, BOLD, DIM, GOOD, NOTICE, count, escape, paint};
use crate::{Status, input, json};

pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    pub checked: Checked,
    pub is_pipeline: bool,
}

impl Source {
    fn read(global: &Global, path: &Path) -> Result<Self> {
        let bytes = input::read(path, "definition_bytes", global.limits.engine.definition_bytes)?;
        let checked = perdure::check(&bytes, &global.limits.engine);
        Ok(Self {
            name: path.display().to_string(),
            is_pipeline: checked.kind == Some(perdure::DefinitionKind::Pipeline),
            checked: checked.into(),
            bytes,
        })
    }

    fn is_ok(&self) -> bool {
        self.checked.errors.is_empty()
    }

    fn report_findings(&self) {
        self.checked.errors.iter().for_each(|error| self.report(&paint(BAD, "error:"), error));
        self.checked.warnings.iter().for_each(|warning| self.report(&paint(NOTICE, "warning:"), warning));
    }

    /// Those that only a deployment gives: of bodies that nothing serves. `run` and `work` do serve the built-in ones.
    pub fn report_further(&self, warnings: &[Finding]) {
        let is_built_in = |warning: &Finding| {
            BUILT_IN.iter().any(|body| warning.message.contains(&format!("body `{body}`")))
        };
        let further = warnings
            .iter()
            .filter(|warning| !self.checked.warnings.contains(warning) && !is_built_in(warning));
        further.for_each(|warning| self.report(&paint(NOTICE, "warning:"), warning));
    }

    fn report(&self, severity: &str, finding: &Finding) {
        let place = paint(BOLD, format_args!("{}:{}:", self.name, finding.line));
        let node = finding.node.as_ref().map(|node| format!("{}: ", escape(node))).unwrap_or_default();
        output::aside(format_args!("{place} {severity} {node}{}", output::escape_lines(&finding.message)));
        if let Some(excerpt) = finding.excerpt.as_deref().map(str::trim).filter(|excerpt| !excerpt.is_empty())
        {
            output::aside(paint(DIM, format_args!("{:>6} | {excerpt}", finding.line)));
        }
    }
}

pub fn check(global: &Global, files: &[PathBuf]) -> Result<Status> {
    let mut status = Status::Done;
    for path in files {
        let source = Source::read(global, path);
        match &source {
            Ok(source) => source.report_findings(),
            Err(error) => output::error(format_args!("{error:#}")),
        }
        if !source.as_ref().is_ok_and(Source::is_ok) {
            status = Status::Failed;
        }
        if global.json {
            json::print(Verdict::of(path, source));
        } else {
            output::line(format_args!("{}: {}", escape(path.display()), verdict(&source)));
        }
    }
    Ok(status)
}

fn verdict(source: &Result<Source>) -> String {
    let Ok(Source { checked, .. }) = source else { return paint(BAD, "refused") };
    let verdict = match checked.errors.len() {
        0 => format!("{}, defines {}", paint(GOOD, "ok"), escape(checked.definitions.join(", "))),
        errors => format!("{}, {}", paint(BAD, "refused"), count(errors, "error")),
    };
    match checked.warnings.len() {
        0 => verdict,
        warnings => format!("{verdict} ({})", count(warnings, "warning")),
    }
}

#[derive(Serialize)]
struct Verdict {
    file: String,
    #[serde(flatten)]
    checked: Checked,
}

impl Verdict {
    fn of(path: &Path, source: Result<Source>) -> Self {
        let checked = source.map(|source| source.checked).unwrap_or_else(|error| {
            let errors = vec![Finding { line: 1, node: None, message: format!("{error:#}"), excerpt: None }];
            Checked { ok: false, definitions: Vec::new(), errors, warnings: Vec::new() }
        });
        Self { file: path.to_string_lossy().into(), checked }
    }
}

/// Reads every file before the store is opened, so that a bad one neither creates nor changes it.
pub fn read_all(global: &Global, files: &[PathBuf]) -> Result<Vec<Source>> {
    let sources = files.iter().map(|path| Source::read(global, path)).collect::<Result<Vec<_>>>()?;
    sources.iter().for_each(Source::report_findings);
    let refused: Vec<_> =
        sources.iter().filter(|source| !source.is_ok()).map(|source| source.name.as_str()).collect();
    if !refused.is_empty() {
        return Err(refusal(
            "bad-definition",
            format_args!("refused {}; nothing was deployed", refused.join(", ")),
        ));
    }
    Ok(sources)
}
