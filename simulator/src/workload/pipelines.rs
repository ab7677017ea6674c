//! Random pipelines, over the names that the random commands use.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

const BODIES: &[&str] = &[
    "bodyKey: work",
    "bodyKey: work, timeout: PT7M",
    "bodyKey: work, retry: {maxAttempts: 2, initialDelay: PT1M}, timeout: PT7M",
    "bodyKey: pay, idempotent: false, retry: {maxAttempts: 2}",
    "bodyKey: pay, idempotent: false, timeout: PT7M",
    "bodyKey: set, with: {value: '{{ x }}'}",
    "bodyKey: set, with: {value: '{{ missing }}'}",
    "bodyKey: condition, with: {expression: x}",
    "bodyKey: delay, with: {duration: PT5M}",
    "bodyKey: wait, with: {message: m0}",
    "bodyKey: wait, with: {message: m1, key: a}, awaitApproval: true",
    "bodyKey: wait, with: {message: m0}, timeout: PT7M",
    "bodyKey: human.gate, with: {assignee: ann}",
    "bodyKey: human.gate, with: {candidateGroups: auditors}, timeout: PT20M",
    "bodyKey: pipeline, with: {id: child, inputs: {x: 1, y: 1, odd: true}}",
    "bodyKey: pipeline, with: {id: child}, retry: {maxAttempts: 2}, timeout: PT20M",
];
const KINDS: &[&str] = &[
    "listen",
    "listen",
    "router",
    "router",
    "join",
    "join",
    "forEach, iterableKey: list, concurrency: 2",
    "terminal",
];
const OUTPUTS: &[&str] =
    &["", ", outputKey: y", ", outputKey: list, reducer: append", ", outputKey: x, reducer: sum"];

/// The text of a pipeline with this id.
pub fn pipeline(id: &'static str) -> impl Strategy<Value = String> {
    let edges = vec((any::<Index>(), select(&["0", "1"][..])), 0..3);
    let step = (select(KINDS), select(BODIES), select(OUTPUTS), any::<bool>(), edges);
    (vec(step, 1..8), any::<bool>()).prop_map(move |(steps, has_webhook)| {
        let mut text = format!(
            "pipeline: {id}\nsuspendedStepTimeout: PT30M\ninputs: {{list: {{type: json, default: [1, 2, 3]}}}}\nsteps:\n"
        );
        if has_webhook {
            text += "  - {id: byHand, kind: trigger, manual: true}\n";
            text += "  - {id: hook, kind: trigger, webhook: true}\n";
        }
        for (number, (kind, body, output, goes_on, edges)) in steps.iter().enumerate() {
            let edges = edges.iter().filter(|_| number > 0).map(|(source, route)| match source.index(number) {
                source if steps[source].0 == "router" => format!("{{step: s{source}, route: '{route}'}}"),
                source => format!("s{source}"),
            });
            let after = edges.collect::<Vec<_>>().join(", ");
            let after = if has_webhook && after.is_empty() { "byHand, hook".into() } else { after };
            let work = match *kind {
                "terminal" => String::new(),
                _ => format!(", {body}{output}, continueOnFail: {goes_on}"),
            };
            text += &format!("  - {{id: s{number}, kind: {kind}, after: [{after}]{work}}}\n");
        }
        text
    })
}
