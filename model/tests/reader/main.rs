//! The reader, through its public API. A case is a few elements of one process.

mod accepted;
mod approvals;
mod files;
mod refused;
mod warned;

use perdure_model::{Assignee, Definition, Finding, Node, ReadLimits, Reading, read};

const LIMITS: ReadLimits = ReadLimits { file_bytes: 16 << 20, nesting: 128, name_bytes: 1024 };

/// `body` begins on line 2, in the process `p`. A message, signal and error stand ready beside it.
fn document(body: &str) -> String {
    format!(
        "<definitions id='d' xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' xmlns:own='urn:own' \
         xmlns:z='http://camunda.org/schema/zeebe/1.0' xmlns:c='http://camunda.org/schema/1.0/bpmn' \
         xmlns:f='http://flowable.org/bpmn' xmlns:perdure='urn:perdure:bpmn'>\
         <process id='p' isExecutable='true'>\n{}\n</process>\
         <message id='m' name='paid'/><message id='computed' name='=topic'/><message id='nameless'/>\
         <signal id='s' name='stop'/><error id='e' errorCode='E1'/><globalTask id='global'/>\
         <timerEventDefinition id='hourly'><timeCycle>R/PT1H</timeCycle></timerEventDefinition>\
         </definitions>",
        body.replace("<ext>", "<extensionElements>").replace("</ext>", "</extensionElements>")
    )
}

fn reading(body: &str) -> Reading {
    read(document(body).as_bytes(), LIMITS)
}

#[track_caller]
fn definition(body: &str) -> Definition {
    let mut reading = reading(body);
    assert_eq!(reading.errors, [], "{body}");
    reading.definitions.remove(0)
}

fn node<'a>(definition: &'a Definition, id: &str) -> &'a Node {
    definition.nodes.iter().find(|node| node.id == id).unwrap()
}

#[track_caller]
fn assert_only(findings: &[Finding], node: &str, words: &str) {
    let fits = |finding: &Finding| finding.node.as_deref() == Some(node) && finding.message.contains(words);
    assert!(matches!(findings, [only] if fits(only)), "expected {words:?} at {node}, found {findings:#?}");
}

/// `@` is the initiator, and an expression stands in angle brackets.
fn people(list: &[Assignee]) -> Vec<String> {
    let spell = |entry: &Assignee| match entry {
        Assignee::Initiator => "@".into(),
        Assignee::Name(name) => name.clone(),
        Assignee::Computed(expression) => format!("<{}>", expression.source()),
    };
    list.iter().map(spell).collect()
}
