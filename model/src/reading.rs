//! The way in: bytes to definitions, whatever their format.

use crate::definition::Definition;
use crate::report::{Report, quoted};
use crate::{bpmn, xml};

/// Stored with each deployment. It rises when a reader would read an accepted file differently.
pub const DIALECT: u32 = 1;

#[derive(Clone, Copy, Debug)]
pub struct ReadLimits {
    /// The size of a file, with its entities expanded.
    pub file_bytes: usize,
    /// The depth of elements, and of expressions.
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
    let (text, fault) = xml::decode(source);
    let report = Report::new(&text);
    let content = text.trim_start();
    match fault {
        Some(fault) if content.starts_with('<') => report.refuse(fault.offset, fault.message),
        Some(_) => {
            Report::new("").refuse(0, "expected BPMN 2.0 XML, found bytes that are not UTF-8 text".into())
        }
        None if content.starts_with('<') => match xml::parse(&text, limits) {
            Ok(document) => {
                let definitions = bpmn::read(&document, &report, limits);
                report.finish(definitions)
            }
            Err(fault) => report.refuse(fault.offset, fault.message),
        },
        None => {
            let message = format!("expected BPMN 2.0 XML, found {}", appearance(content));
            report.refuse(text.len() - content.len(), message)
        }
    }
}

fn appearance(content: &str) -> String {
    let Some(line) = content.lines().find(|line| !line.starts_with('#') && !line.trim().is_empty()) else {
        return "an empty file".into();
    };
    if line.starts_with(['{', '[']) {
        "what looks like JSON".into()
    } else if line.starts_with("---") || line.trim_end().ends_with(':') || line.contains(": ") {
        "what looks like YAML".into()
    } else {
        format!("text that begins {}", quoted(line))
    }
}
