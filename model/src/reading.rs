//! The way in: bytes to definitions, whatever their format.

use std::borrow::Cow;

use encoding_rs::{UTF_16BE, UTF_16LE};

use crate::definition::Definition;
use crate::report::{Report, quoted};
use crate::{approval, bpmn, steps, xml, yaml};

/// Stored with each deployment. It rises when a reader would read an accepted file differently.
pub const DIALECT: u32 = 1;

const EXPECTED: &str = "expected BPMN 2.0 XML, a pipeline or an approval flow";

#[derive(Clone, Copy, Debug)]
pub struct ReadLimits {
    /// The size of a file, with its entities or aliases expanded.
    pub file_bytes: usize,
    /// The depth of elements, of lists and maps, and of expressions.
    pub nesting: usize,
    /// The length of an id, or of the name of a message, signal, job type or variable.
    pub name_bytes: usize,
}

/// What a file holds. Errors and warnings are in line order.
#[derive(Debug)]
pub struct Reading {
    /// Empty if there is any error: a file deploys whole or not at all.
    pub definitions: Vec<Definition>,
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Counted from 1.
    pub line: u32,
    /// The id of the element that it concerns.
    pub node: Option<String>,
    pub message: String,
    /// The source line, decoded, and cut to a readable length round the element.
    pub excerpt: Option<String>,
}

/// Reads and checks a file, whose format is known by its content.
pub fn read(source: &[u8], limits: ReadLimits) -> Reading {
    if source.len() > limits.file_bytes {
        let message = format!(
            "the file has {} bytes, and the limit is {}; split it, or raise the limit",
            source.len(),
            limits.file_bytes
        );
        return Report::new("").refuse(0, message);
    }
    let (text, fault) = decode(source);
    let report = Report::new(&text);
    let content = text.trim_start();
    match fault {
        Some(fault) if content.starts_with('<') => report.refuse(fault.offset, fault.message),
        Some(fault) if text[..fault.offset].contains("pipeline") || content.starts_with(['#', '{']) => report
            .refuse(fault.offset, "this line has bytes that are not UTF-8; save the file as UTF-8".into()),
        Some(_) => Report::new("").refuse(0, format!("{EXPECTED}, found bytes that are not UTF-8 text")),
        None if content.starts_with('<') => match xml::parse(&text, limits) {
            Ok(document) => {
                let definitions = bpmn::read(&document, &report, limits);
                report.finish(definitions)
            }
            Err(fault) => report.refuse(fault.offset, fault.message),
        },
        None if content.starts_with('{') => read_json(&text, report, limits),
        None => read_pipeline(&text, report, limits),
    }
}

/// The text that [`read`] sees in a file, for those who want more of it than its definitions.
pub fn text_of(source: &[u8]) -> Cow<'_, str> {
    decode(source).0
}

fn decode(source: &[u8]) -> (Cow<'_, str>, Option<xml::Fault>) {
    match source {
        // Without a byte order mark, UTF-16 shows in its first characters, which are ASCII.
        [1..128, 0, 1..128, 0, ..] => xml::decode_as(UTF_16LE, source),
        [0, 1..128, 0, 1..128, ..] => xml::decode_as(UTF_16BE, source),
        _ => xml::decode(source),
    }
}

fn read_json(text: &str, report: Report<'_>, limits: ReadLimits) -> Reading {
    match approval::Json::parse(text, limits.nesting) {
        Ok(root) if approval::is_flow(root) => {
            let definition = approval::read(root, &report, limits);
            report.finish(vec![definition])
        }
        // What is no JSON may still be a pipeline, in YAML's flow style.
        Err(error)
            if text.contains("\"nodes\"") && !begins_as_pipeline(text, limits)
                || !text.contains("pipeline") =>
        {
            let fault = if error.is_limit() { "this JSON nests too deeply" } else { "this is not JSON" };
            report.refuse(error.offset(), format!("{fault}: {error}"))
        }
        _ => read_pipeline(text, report, limits),
    }
}

fn yaml_documents(text: &str, limits: ReadLimits) -> impl Iterator<Item = yaml::Read<yaml::Node>> {
    yaml::documents(text, yaml::Limits { bytes: limits.file_bytes, depth: limits.nesting })
}

fn begins_as_pipeline(text: &str, limits: ReadLimits) -> bool {
    matches!(yaml_documents(text, limits).next(), Some(Ok(root)) if steps::is_pipeline(&root))
}

fn read_pipeline(text: &str, report: Report<'_>, limits: ReadLimits) -> Reading {
    let mut documents = yaml_documents(text, limits);
    match (documents.next(), documents.next()) {
        (Some(Ok(root)), None) if steps::is_pipeline(&root) => {
            let definition = steps::read(&root, &report, limits);
            report.finish(vec![definition])
        }
        (Some(Ok(root)), Some(second)) if steps::is_pipeline(&root) => {
            let offset = second.map_or_else(|fault| fault.offset, |node| node.offset);
            report.refuse(
                offset,
                "a second YAML document begins here; give each pipeline a file of its own".into(),
            )
        }
        (Some(Err(fault)), _) if text.contains("pipeline") => report.refuse(fault.offset, fault.message),
        _ => {
            let content = text.trim_start();
            report.refuse(text.len() - content.len(), format!("{EXPECTED}, found {}", appearance(content)))
        }
    }
}

fn appearance(content: &str) -> String {
    let Some(line) = content.lines().find(|line| !line.starts_with('#') && !line.trim().is_empty()) else {
        return "an empty file".into();
    };
    if line.starts_with(['{', '[']) {
        "what looks like JSON, without the key `pipeline` or `nodes` at its top".into()
    } else if line.starts_with("---") || line.trim_end().ends_with(':') || line.contains(": ") {
        "what looks like YAML, without the key `pipeline` at its top".into()
    } else {
        format!("text that begins {}", quoted(line))
    }
}
