//! What files mean.

use perdure_expr::Environment;
use perdure_model::{Body, Kind, ROOT, Reducer, Retry, Source, StepKind, read};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{LIMITS, definition, file, json, step};

const RELEASE: &str = "\
id: go, kind: trigger, event: Pushed, match: {branch: [main, 7]}
id: 1, kind: router, after: go, bodyKey: condition, with: {expression: a > 1}
id: true, after: [{step: 1, route: true}], bodyKey: job, retry: {maxAttempts: 3, backoff: linear}, idempotent: no
id: paid, after: [go, go], bodyKey: wait, with: {message: 404}, outputKey: all, reducer: append
id: more, after: go, bodyKey: wait, with: {message: '{{ topic }}'}
id: end, kind: terminal, after: [true, {step: 1, route: no}]";

#[test]
fn steps_are_nodes_and_edges_are_flows() {
    let release = definition(file(RELEASE));
    let nodes: Vec<_> = release.nodes.iter().map(|node| format!("{} {}", node.element, node.id)).collect();
    assert_eq!(
        nodes.join(","),
        "pipeline p,trigger go,router 1,listen true,listen paid,listen more,terminal end"
    );
    let flows: Vec<_> =
        release.flows.iter().map(|flow| (flow.source, flow.target, flow.route.as_deref())).collect();
    assert_eq!(
        flows,
        [(1, 2, None), (2, 3, Some("true")), (1, 4, None), (1, 5, None), (3, 6, None), (2, 6, Some("no"))]
    );
    let names: Vec<_> = release.messages.iter().map(|message| message.name.constant()).collect();
    assert_eq!(names, [Some(&"404".into()), None]);
    let retry = Retry { max_attempts: 3, exponential: false, initial_delay_ms: 1000, max_delay_ms: None };
    assert_eq!((step(&release, 3).retry, step(&release, 3).idempotent), (retry, false));
    assert_eq!(step(&release, 4).reducer, Reducer::Append);
    let manual =
        definition(file("id: a, bodyKey: x\nid: b, after: a, bodyKey: x\nid: c, bodyKey: human.gate"));
    assert!(
        matches!(&release.node(ROOT).kind, Kind::Scope(root) if root.starts == [1] && root.entry.is_empty())
    );
    assert!(
        matches!(&manual.node(ROOT).kind, Kind::Scope(root) if root.starts.is_empty() && root.entry == [1, 3])
    );
}

#[test]
fn schedules_become_cycles() {
    for (keys, expected) in [
        ("schedule: 0 9 * * MON, timezone: Europe/Paris", "0 9 * * MON [Europe/Paris]"),
        ("schedule: '@daily'", "@daily"),
        ("every: P1M", "R/P1M"),
        ("every: 5m", "R/PT300S"),
        ("every: 1500ms", "R/PT1.500S"),
    ] {
        let definition = definition(file(&format!("id: t, kind: trigger, {keys}")));
        let Kind::RunTrigger(trigger) = &definition.node(1).kind else { panic!() };
        assert!(
            matches!(&trigger.source, Source::Schedule { cycle, .. } if cycle == expected),
            "{trigger:?}"
        );
    }
}

#[test]
fn items_are_found_by_name_or_path() {
    let state = json(r#"{"my-list": 1, "a": {"b": 1, "c-d": 1, "in": 1}}"#);
    let variables = state.as_object().unwrap();
    let environment = Environment { variables, now_ms: 0, seed: [0; 32], max_steps: 100, max_depth: 9 };
    for (key, expected) in [("my-list", "1"), ("a.b", "1"), ("a.c-d", "1"), ("a.in", "1"), ("x.y", "null")] {
        let definition = definition(file(&format!("id: a, kind: forEach, iterableKey: {key}, bodyKey: x")));
        let StepKind::ForEach { items, .. } = &step(&definition, 1).kind else { panic!() };
        assert_eq!(items.evaluate(&environment).unwrap(), json(expected), "{key}");
    }
}

#[test]
fn a_declared_type_settles_what_a_default_means() {
    for (kind, default, expected) in [
        ("text", "1.10", r#""1.10""#),
        ("text", "no", r#""no""#),
        ("boolean", "no", "false"),
        ("number", "0.1000000000000000000000001", "0.1000000000000000000000001"),
        (
            "json",
            "[no, 08:00, 0x10, ~, 123456789012345678901234567890]",
            r#"["no","08:00",16,null,123456789012345678901234567890]"#,
        ),
    ] {
        let source =
            file("id: a, bodyKey: x") + &format!("inputs: {{i: {{type: {kind}, default: {default}}}}}");
        assert_eq!(definition(source).pipeline.unwrap().inputs[0].default, Some(json(expected)));
    }
}

#[test]
fn every_spelling_of_a_file_means_the_same() {
    let yaml = "pipeline: p\nsteps:\n- id: a\n  bodyKey: set\n  with:\n    value: |\n      é😀\n";
    let wide =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let sources: [Vec<u8>; 9] = [
        yaml.into(),
        format!("\u{feff}{yaml}").replace('\n', "\r\n").into(),
        format!("%YAML 1.2\n# c\n---\n{yaml}...\n---\n").into(),
        yaml.replace(": ", ":\t").into(),
        wide(&format!("\u{feff}{yaml}"), u16::to_le_bytes),
        wide(yaml, u16::to_le_bytes),
        wide(yaml, u16::to_be_bytes),
        "{\n\t\"pipeline\":\"p\",\n\t\"steps\":[\n\t\t{\"id\":\"a\",\"bodyKey\":\"set\",\"with\":{\"value\":\"\\u00e9\\ud83d\\ude00\\n\"}}]}".into(),
        "pipeline: p\nsteps:\n- {<<: &s {id: b, bodyKey: set, with: {value: \"é😀\\n\"}}, id: a}\n- *s".into(),
    ];
    for source in sources {
        let definition = definition(source);
        assert_eq!(definition.node(1).id, "a");
        let Some(Body::Set(value)) = &step(&definition, 1).body else { panic!() };
        assert_eq!(value.constant(), Some(&"é😀\n".into()));
    }
}

#[test]
fn a_long_chain_and_a_long_cycle_need_no_stack() {
    let chain: String = (1..20_000).map(|n| format!("id: {n}, kind: join, after: {}\n", n - 1)).collect();
    assert_eq!(definition(file(&(chain.clone() + "id: 0, kind: join"))).flows.len(), 19_999);
    assert_eq!(read(file(&(chain + "id: 0, kind: join, after: 19999")).as_bytes(), LIMITS).errors.len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused(edits in prop::collection::vec((0..400_usize, "[-\\[\\]{}&*:,#'\"\n\r\t é?|<0]?"), 1..4)) {
        let mut source = file(RELEASE);
        for (at, text) in edits {
            source.replace_range(source.floor_char_boundary(at)..source.ceil_char_boundary(at + 1), &text);
        }
        let reading = read(source.as_bytes(), LIMITS);
        prop_assert_eq!(reading.errors.is_empty(), reading.definitions.len() == 1);
    }
}
