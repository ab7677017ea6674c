//! Approval flows. A case is the node `x`, on line 3, between a start and an end.

use perdure_expr::{Environment, Object};
use perdure_model::{CountersignEnd, Definition, Human, Kind, Passes, ROOT, Reading, read};

use crate::{LIMITS, assert_only, node, people};

/// Single quotes stand for double ones.
fn flow(x: &str, more_edges: &str) -> String {
    format!(
        "{{'name': 'leave', 'displayName': '请假', 'preInterceptors': '', 'nodes': [
           {{'id': 's', 'type': 'snaker:start', 'text': '\\ud83d\\ude00'}}, {{'id': 7, 'type': 'end', 'properties': null}},
           {{'id': 'x', {x}}}],
         'edges': [{{'sourceNodeId': 's', 'targetNodeId': 'x'}},
           {{'id': 'e', 'sourceNodeId': 'x', 'targetNodeId': 7}}{more_edges}]}}"
    )
    .replace('\'', "\"")
}

fn reading(x: &str, more_edges: &str) -> Reading {
    read(flow(x, more_edges).as_bytes(), LIMITS)
}

#[track_caller]
fn definition(x: &str) -> Definition {
    let mut reading = reading(x, "");
    assert_eq!((&reading.errors, &reading.warnings), (&vec![], &vec![]), "{x}");
    reading.definitions.remove(0)
}

#[track_caller]
fn task(properties: &str) -> Human {
    match definition(&format!("'type': 'task', 'properties': {{{properties}}}")).nodes.remove(3).kind {
        Kind::Human(human) => human,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_flow_reads_alike_in_any_encoding() {
    let text = flow("'type': 'snaker:fork', 'text': {'x': 1, 'value': ' 并行 '}", "");
    let definition = &read(text.as_bytes(), LIMITS).definitions[0];
    assert!(definition.is_approval_flow);
    assert_eq!((&*definition.id, definition.name.as_deref()), ("leave", Some("请假")));
    assert_eq!(
        ["s", "x", "7"].map(|id| node(definition, id).name.as_deref()),
        [Some("😀"), Some("并行"), None]
    );
    assert!(matches!(&definition.node(ROOT).kind, Kind::Scope(scope) if scope.entry == [1]));
    assert!(matches!(node(definition, "x").kind, Kind::Pass));
    assert_eq!(definition.flow(0).id, "s->x");

    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n\t"));
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for source in [marked.into_bytes(), little, big] {
        assert_eq!(format!("{:?}", read(&source, LIMITS).definitions), format!("[{definition:?}]"));
    }
}

#[test]
fn a_field_comes_before_a_property_unless_it_is_empty() {
    let human = task(
        "'assignee': 'u9', 'form': 'f', 'excludeInitiator': true, 'candidateUsers': 'u8', 'taskType': 1,
         'assignmentHandler': 'com.mldong.jeeflow.interceptor.impl.OrgUserAssignmentHandlers$TaskRoleAssigneeHandler',
         'autoExecute': 'N', 'field': {'assignee': ['applicant, u1', 42, null, '${[a, b]}'], 'form': ' '}",
    );
    assert_eq!(people(&human.users), ["@", "u1", "42", "<${[a, b]}>"]);
    assert_eq!((human.form.as_deref(), human.handler.as_deref()), (Some("f"), Some("taskRole")));
    assert!(human.exclude_initiator && human.groups.is_empty() && human.countersign.is_none());
    for unset in ["null", "''", "[ ]"] {
        assert!(task(&format!("'assignee': {unset}, 'field': {unset}")).users.is_empty());
    }
}

#[test]
fn countersigns() {
    for spelling in ["1", "'1'", "'ALL'", "'COUNTERSIGN'"] {
        let countersign = task(&format!("'performType': {spelling}")).countersign.unwrap();
        assert!(!countersign.sequential && matches!(countersign.ends, CountersignEnd::AllDone));
    }
    for spelling in ["0", "'ANY'", "null"] {
        assert!(
            task(&format!("'performType': {spelling}, 'countersignType': 'PARALLEL'")).countersign.is_none()
        );
    }
    let ending = |condition: &str| {
        let properties =
            "'performType': 1, 'countersignType': 'SEQUENTIAL', 'countersignCompletionCondition'";
        task(&format!("{properties}: '{condition}'")).countersign.filter(|sign| sign.sequential).unwrap().ends
    };
    assert!(matches!(ending("ONE_VOTE_VETO"), CountersignEnd::Veto));
    assert!(matches!(ending("#nrOfCompletedInstances==2"), CountersignEnd::When(_)));
}

#[test]
fn a_mistyped_name_in_a_countersigns_condition_earns_a_warning() {
    for (condition, meant) in
        [("ONE_VOTE_VETTO", "`ONE_VOTE_VETO`"), ("#nrOfCompletedInstance >= 1", "`nrOfCompletedInstances`")]
    {
        let properties = format!("{{'performType': 1, 'countersignCompletionCondition': '{condition}'}}");
        let warnings = reading(&format!("'type': 'task', 'properties': {properties}"), "").warnings;
        assert!(matches!(&warnings[..], [only] if only.message.contains(meant)), "{warnings:?}");
    }
}

#[test]
fn jobs_calls_and_joins() {
    let custom = definition(
        "'type': 'custom', 'properties': {'clazz': 'a.B$C', 'methodName': 'run', 'args': [1, 'a'], 'val': 'out'}",
    );
    let Kind::Job(job) = &node(&custom, "x").kind else { panic!() };
    assert_eq!((job.job_type.source(), job.result.as_deref()), ("a.B$C", Some("out")));
    assert_eq!(job.headers, [("methodName".into(), "run".into()), ("args".into(), "[1,\"a\"]".into())]);
    let parent = definition("'type': 'wfSubProcess', 'properties': {'form': 'child'}");
    let Kind::Call(call) = &node(&parent, "x").kind else { panic!() };
    assert_eq!((call.target.source(), call.passes, call.returns_all), ("child", Passes::All, true));
    assert!(matches!(node(&definition("'type': 'join'"), "x").kind, Kind::Parallel));
}

#[test]
fn a_decisions_first_edge_without_an_expr_is_its_default() {
    let reading = reading(
        "'type': 'decision', 'properties': {'expr': '?!', 'handleClass': 'risk'}",
        ", {'id': 'f', 'sourceNodeId': 'x', 'targetNodeId': 7, 'properties': {'expr': '#amount > 1000'}},
           {'id': 'g', 'sourceNodeId': 'x', 'targetNodeId': 7, 'properties': {'expr': 'missing'}},
           {'id': 'h', 'sourceNodeId': 'x', 'targetNodeId': 7, 'properties': {'expr': ''}}",
    );
    let definition = &reading.definitions[0];
    let decision = node(definition, "x");
    assert_eq!((decision.default_flow, decision.decision_handler.as_deref()), (Some(1), Some("risk")));
    let variables = Object::from([("amount".into(), "5000".into())]);
    let environment =
        Environment { variables: &variables, now_ms: 0, seed: [0; 32], max_steps: 1000, max_depth: 16 };
    let holds = |flow| definition.flow(flow).condition.as_ref()?.evaluate(&environment).ok()?.as_bool();
    assert_eq!([1, 2, 3, 4].map(holds), [None, Some(true), Some(false), Some(false)]);
}

#[rustfmt::skip]
const REFUSED: &[(&str, &str, &str)] = &[
    ("found `snaker:teleport`", "'type': 'snaker:teleport'", ""),
    ("`type` is missing", "'type': ''", ""),
    ("text as `type`", "'type': ['task']", ""),
    ("already used on line 3", "'type': 'task'}, {'id': 'x', 'type': 'end'", ""),
    ("an object as `properties`", "'type': 'task', 'properties': 'assignee=u1'", ""),
    ("list of texts", "'type': 'task', 'properties': {'assignee': {'id': 1}}", ""),
    ("does not parse", "'type': 'task', 'properties': {'assignee': '${a +}'}", ""),
    ("`performType`", "'type': 'task', 'properties': {'performType': 'ALLL'}", ""),
    ("`countersignType`", "'type': 'task', 'properties': {'performType': 1, 'countersignType': 'SERIAL'}", ""),
    ("`form` is missing", "'type': 'subProcess'", ""),
    ("id of none", "'type': 'task'", ", {'id': 'x', 'sourceNodeId': 'x', 'targetNodeId': 'y'}"),
    ("lead to a start", "'type': 'task'", ", {'id': 'x', 'sourceNodeId': 'x', 'targetNodeId': 's'}"),
    ("`sourceNodeId` is missing", "'type': 'task'", ", {'id': 'x', 'targetNodeId': 'x'}"),
    ("such as `==`", "'type': 'decision'", ", {'id': 'x', 'sourceNodeId': 'x', 'targetNodeId': 7, 'properties': {'expr': 'a = 1'}}"),
];

#[rustfmt::skip]
const WARNED: &[(&str, &str, &str)] = &[
    ("PERMISSION_days", "'type': 'task', 'properties': {'field': {'PERMISSION_days': 2}}", ""),
    ("interceptors", "'type': 'fork', 'properties': {'postInterceptors': ['a.B']}", ""),
    ("deadlines", "'type': 'task', 'properties': {'expireTime': '2h'}", ""),
    ("misspelling of `assignee`", "'type': 'task', 'properties': {'asignee': 'u1'}", ""),
    ("names nobody", "'type': 'task', 'properties': {'assignee': ','}", ""),
    ("makes it a countersign", "'type': 'task', 'properties': {'countersignCompletionCondition': 'true'}", ""),
    ("node's id", "'type': 'custom'", ""),
    ("leaves a `decision`", "'type': 'task'", ", {'id': 'x', 'sourceNodeId': 'x', 'targetNodeId': 7, 'properties': {'expr': 'a'}}"),
    ("never taken", "'type': 'decision'", ", {'id': 'x', 'sourceNodeId': 'x', 'targetNodeId': 7}"),
];

#[test]
fn each_fault_is_one_finding() {
    for (words, x, edges) in REFUSED {
        assert_only(&reading(x, edges).errors, "x", words);
    }
    for (words, x, edges) in WARNED {
        let reading = reading(x, edges);
        assert_eq!(reading.definitions.len(), 1);
        assert_only(&reading.warnings, "x", words);
    }
    let long = format!("'type': 'custom', 'properties': {{'clazz': '{}'}}", "é".repeat(600));
    assert_only(&reading(&long, "").errors, "x", "limit is 1024");
}

#[test]
fn all_errors_come_at_once_by_line() {
    let text = "{\"nodes\": [\r\n{\"id\": \"a\", \"type\": \"x\"},\n7,\n{\"type\": \"end\"}],\n\"edges\": 1}";
    let errors = read(text.as_bytes(), LIMITS).errors;
    let expected =
        [(1, "`name`"), (1, "`start`"), (2, "node type"), (3, "a node"), (4, "`id`"), (5, "a list")];
    assert_eq!(errors.len(), expected.len(), "{errors:#?}");
    for (line, words) in expected {
        assert!(errors.iter().any(|error| error.line == line && error.message.contains(words)), "{words}");
    }
}

#[test]
fn broken_json_names_its_line_and_cause() {
    let deep = format!("'a': {}", "[".repeat(100_000));
    for (x, words) in
        [("'type': 'pipeline',", "a name in double quotes"), ("'a': 1 'b': 2", "`,` or `}`"), (&deep, "128")]
    {
        let errors = reading(x, "").errors;
        assert!(
            matches!(&errors[..], [only] if only.line == 3 && only.message.contains(words)),
            "{errors:?}"
        );
    }
    let whole = flow("'type': 'task'", "");
    for end in 0..whole.len() {
        assert!(!read(&whole.as_bytes()[..end], LIMITS).errors.is_empty());
    }
}
