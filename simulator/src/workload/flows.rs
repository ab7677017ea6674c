//! Random approval flows: any node may lead to any other.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

const NODES: [(&str, &str); 14] = [
    ("task", r#""assignee": "u0""#),
    ("task", r#""assignee": "u1,u2""#),
    ("task", r#""assignee": "applicant,x", "excludeInitiator": true"#),
    ("task", ""),
    ("task", r#""assignmentHandler": "rota""#),
    ("task", r#""assignmentHandler": "rota", "performType": 1"#),
    (
        "task",
        r#""assignee": "u0,u1,u2", "performType": 1, "countersignCompletionCondition": "ONE_VOTE_VETO""#,
    ),
    ("task", r#""assignee": "u0,u1", "performType": 1, "countersignType": "SEQUENTIAL""#),
    (
        "task",
        r#""assignee": "u1,u2", "performType": 1, "countersignCompletionCondition": "nrOfCompletedInstances > x""#,
    ),
    ("decision", ""),
    ("decision", r#""handleClass": "risk""#),
    ("fork", ""),
    ("join", ""),
    ("subProcess", r#""form": "child""#),
];

pub fn flow(name: &'static str) -> impl Strategy<Value = String> {
    vec((select(&NODES[..]), any::<Index>()), 2..7).prop_map(move |drawn| {
        let node = |at: usize, (kind, properties): (&str, &str)| {
            format!(r#"{{"id": "n{at}", "type": "{kind}", "properties": {{{properties}}}}}"#)
        };
        let edge = |id: String, from: usize, to: usize, properties: &str| {
            format!(r#"{{"id": "{id}", "sourceNodeId": "n{from}", "targetNodeId": "n{to}", "properties": {{{properties}}}}}"#)
        };
        let mut nodes = vec![node(0, ("start", ""))];
        let mut edges = vec![edge("e0".into(), 0, 1, "")];
        for (at, (kind, other)) in (1..).zip(&drawn) {
            nodes.push(node(at, *kind));
            edges.push(edge(format!("e{at}"), at, at + 1, ""));
            let condition = if kind.0 == "decision" { r#""expr": "x > 1""# } else { "" };
            if matches!(kind.0, "decision" | "fork") {
                edges.push(edge(format!("b{at}"), at, 1 + other.index(drawn.len() + 1), condition));
            }
        }
        nodes.push(node(nodes.len(), ("end", "")));
        format!(r#"{{"name": "{name}", "nodes": [{}], "edges": [{}]}}"#, nodes.join(","), edges.join(","))
    })
}
