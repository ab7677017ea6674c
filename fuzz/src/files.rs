//! A file gives sound definitions, or findings that can be shown.

use perdure_model::{Finding, ReadLimits, Reading, read, text_of};

use crate::{NESTING, nodes, tables};

const LIMITS: ReadLimits = ReadLimits { file_bytes: 1 << 20, nesting: NESTING, name_bytes: 1024 };
/// A deployed file is read again with these.
const NO_LIMITS: ReadLimits =
    ReadLimits { file_bytes: usize::MAX, nesting: usize::MAX, name_bytes: usize::MAX };

/// The character by which the reader chooses a format.
pub fn first_character(source: &[u8]) -> Option<char> {
    text_of(source).trim_start().chars().next()
}

pub fn check(source: &[u8]) {
    let (reading, text) = (read(source, LIMITS), text_of(source));
    assert_ne!(reading.errors.is_empty(), reading.definitions.is_empty());
    check_findings(&reading.errors, &text);
    check_findings(&reading.warnings, &text);
    for definition in &reading.definitions {
        tables::check(definition);
        nodes::check(definition);
    }
    if reading.errors.is_empty() {
        // Each costs a whole reading, so an input gets one of them.
        let again = match source.len() % 4 {
            0 => read(&utf16(&text), LIMITS),
            1 if !text.contains('\r') => {
                read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes(), LIMITS)
            }
            2 => read(source, NO_LIMITS),
            _ => return,
        };
        assert_eq!(again.errors, []);
        assert_eq!(outline(&again), outline(&reading));
    }
}

fn check_findings(findings: &[Finding], text: &str) {
    let lines = text.matches(['\n', '\r']).count() + 1;
    assert!(findings.is_sorted_by_key(|finding| finding.line));
    for finding in findings {
        assert!((1..=lines).contains(&(finding.line as usize)), "{finding:?}");
        assert!(!finding.message.is_empty(), "{finding:?}");
        // A finding is printed on a terminal, one to a line.
        let mut shown = [&finding.message].into_iter().chain(&finding.excerpt);
        assert!(!shown.any(|text| text.contains(char::is_control)), "{finding:?}");
    }
}

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// What stored events point into, and the lines of the warnings.
fn outline(reading: &Reading) -> impl PartialEq + std::fmt::Debug {
    let nodes = reading.definitions.iter().flat_map(|definition| &definition.nodes);
    let flows = reading.definitions.iter().flat_map(|definition| &definition.flows);
    (
        Vec::from_iter(nodes.map(|node| (&node.id, &node.name, &node.element, node.scope))),
        Vec::from_iter(flows.map(|flow| (&flow.id, &flow.name, flow.source, flow.target))),
        Vec::from_iter(reading.warnings.iter().map(|warning| warning.line)),
    )
}
