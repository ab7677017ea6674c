//! Short ways to write commands and models.

use std::sync::Arc;

use perdure_graph::index::Place;
use perdure_graph::{Command, JobResult, Limits, Offer, Publish, Worker};
use perdure_journal::{DeployOptions, Variables};

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
/// 2030-01-01T00:00:00Z.
pub const NEW_YEAR: i64 = 1_893_456_000_000;

pub fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, json)| (name.into(), json.into())).collect()
}

pub fn start(definition: &str, pairs: &[(&str, &str)]) -> Command {
    Command::Start { definition: definition.into(), key: None, at: None, variables: variables(pairs) }
}

pub fn publish(name: &str) -> Command {
    Command::Publish(Publish { name: name.into(), ..Publish::default() })
}

pub fn report(place: Place, result: JobResult) -> Command {
    Command::Report { job: place.id, worker: Worker::Handler(place), result }
}

pub fn complete(offer: &Offer) -> Command {
    report(offer.place, JobResult::Completed(Vec::new()))
}

pub fn deployment(xml: &str, options: DeployOptions) -> Command {
    let reading = perdure_model::read(xml.as_bytes(), Limits::default().for_reading());
    assert_eq!(reading.errors, [], "{xml}");
    let definitions = reading.definitions.into_iter().map(Arc::new).collect();
    Command::Deploy { source: xml.as_bytes().into(), file_name: None, definitions, options }
}

/// A file that declares two each of messages, signals, errors and escalations: `m0`, `m1`, `s0`, `e0`, `x0`…
pub fn file(id: &str, body: &str) -> String {
    let declared = [0, 1].map(|n| {
        format!(
            r#"<message id="m{n}" name="m{n}"/><signal id="s{n}" name="s{n}"/>
<error id="e{n}" errorCode="e{n}"/><escalation id="x{n}" escalationCode="x{n}"/>"#
        )
    });
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" xmlns:perdure="urn:perdure:bpmn">{}
<process id="{id}" isExecutable="true">{body}</process></definitions>"#,
        declared.concat()
    )
}

/// A process whose nodes follow one another. They get the ids `n0`, `n1`… and the flows `f1`, `f2`…
pub fn chain(id: &str, nodes: &[&str]) -> String {
    let linked = nodes.iter().enumerate().map(|(at, node)| {
        let (element, rest) = node.split_at(node.find([' ', '/', '>']).unwrap());
        let flow = at
            .checked_sub(1)
            .map(|from| format!(r#"<sequenceFlow id="f{at}" sourceRef="n{from}" targetRef="n{at}"/>"#));
        format!(r#"{element} id="n{at}"{rest}{}"#, flow.unwrap_or_default())
    });
    file(id, &linked.collect::<String>())
}

pub const START: &str = "<startEvent/>";
pub const JOB: &str = "<serviceTask/>";
pub const PAYMENT: &str = r#"<serviceTask perdure:idempotent="false"/>"#;
pub const RECEIVE: &str = r#"<receiveTask messageRef="m0"/>"#;

/// `form` is `Date`, `Duration` or `Cycle`.
pub fn timer(element: &str, form: &str, text: &str) -> String {
    format!(
        "<{element}><timerEventDefinition><time{form}>{text}</time{form}></timerEventDefinition></{element}>"
    )
}

pub fn pause(form: &str, text: &str) -> String {
    timer("intermediateCatchEvent", form, text)
}
