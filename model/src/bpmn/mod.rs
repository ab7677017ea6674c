//! The BPMN 2.0 reader.
//!
//! It never stops at an error: it reports it, goes on with a harmless stand-in, and the report then
//! withholds the definitions. What it does not ask the document for, [`ignored`] warns of at the end.

mod calls;
mod catchers;
mod compensation;
mod events;
mod file;
mod flows;
mod gateways;
mod human;
mod ignored;
mod jobs;
mod links;
mod loops;
mod mappings;
mod messages;
mod process;
mod scopes;
mod settings;
mod timers;
mod triggers;
mod values;
mod vocabulary;
mod xpath;

use file::File;
use process::Process;
use vocabulary::Role;

use crate::definition::Definition;
use crate::reading::ReadLimits;
use crate::report::{Report, quoted};
use crate::xml::Namespace::Bpmn;
use crate::xml::{Document, Element};

pub(crate) fn read(document: &Document, report: &Report<'_>, limits: ReadLimits) -> Vec<Definition> {
    let root = document.root();
    let file = File::index(document, report, limits);
    if !root.is(Bpmn, "definitions") {
        let message = format!(
            "expected BPMN 2.0 XML, whose root is `definitions` in the namespace \
             http://www.omg.org/spec/BPMN/20100524/MODEL, found XML with the root {}; check its name \
             and `xmlns`",
            quoted(root.written_name())
        );
        file.error(root, message);
        return Vec::new();
    }
    for choreography in root.all(Bpmn, "choreography") {
        file.error(choreography, "a choreography cannot be run; model each participant as a process");
    }
    let (processes, executable) = deployable(&file, root);
    let definitions =
        processes.into_iter().map(|element| Process::read(&file, element, executable)).collect();
    ignored::report(&file, root);
    definitions
}

/// The processes to deploy, and whether the file marks them executable.
fn deployable<'d>(file: &File<'d>, root: Element<'d>) -> (Vec<Element<'d>>, bool) {
    let processes = || root.children().filter(|child| child.is(Bpmn, "process"));
    let marked: Vec<_> = processes().filter(|&process| file.flag(process, "isExecutable", false)).collect();
    if !marked.is_empty() {
        return (marked, true);
    }
    let drawn: Vec<_> =
        processes().filter(|process| process.children().any(|child| Role::of(child).is_node())).collect();
    for &process in &drawn {
        file.warn(
            process,
            "no process is marked executable, so this one deploys; set `isExecutable=\"true\"`",
        );
    }
    if drawn.is_empty() {
        file.error(root, "expected a process with at least one node, found none; there is nothing to deploy");
    }
    (drawn, false)
}
