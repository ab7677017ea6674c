//! What is refused, and what earns a warning.

use perdure_model::{Finding, read};

use crate::{LIMITS, file};

fn is_only(findings: &[Finding], line: usize, step: Option<&str>, words: &str) -> bool {
    matches!(findings, [only] if only.line as usize == line && only.node.as_deref() == step && only.message.contains(words))
}

/// In each case the last step is `a`, and is at fault.
const REFUSED: &[(&str, &str)] = &[
    ("id: a, bodyKey: x, after: a", "cycle: `a` after `a`"),
    ("id: a, bodyKey: x\nid: a, bodyKey: x", "used on line 3"),
    ("id: build, bodyKey: x\nid: a, bodyKey: x, after: biuld", "did you mean `build`"),
    ("id: b, bodyKey: x\nid: a, bodyKey: x, after: [{step: b, route: r}]", "no router"),
    ("id: b, kind: router, bodyKey: x\nid: a, bodyKey: x, after: [{step: b, rout: r}]", "`route`"),
    ("id: a", "needs `bodyKey`"),
    ("id: a, bodyKey:x", "space after the colon"),
    ("id: a, bodyKey: x, needs: b", "in `after`"),
    ("id: a, bodyKey: x, run: y", "under `with`"),
    ("id: a, bodyKey: x, after: 'b, c'", "in brackets"),
    ("id: a, bodykey: x", "did you mean `bodyKey`"),
    ("id: a, kind: foreach", "nearest is `forEach`"),
    ("id: a, kind: forEach, bodyKey: x", "needs `iterableKey`"),
    ("id: a, kind: forEach, bodyKey: x, iterableKey: '{{ l }}'", "only in `with`"),
    ("id: a, kind: forEach, bodyKey: x, iterableKey: l, concurrency: 0", "whole number"),
    ("id: a, kind: terminal, bodyKey: x", "does not belong"),
    ("id: a, bodyKey: x, event: E", "`kind` is `trigger`"),
    ("id: a, bodyKey: x, outputKey: o, reducer: summ", "nearest is `sum`"),
    ("id: a, bodyKey: x, retry: 3", "expected a map"),
    ("id: a, bodyKey: x, retry: {maxAtempts: 3}", "`maxAttempts`"),
    ("id: a, bodyKey: x, timeout: 30", "duration"),
    ("id: a, bodyKey: x, timeout: 0s", "at least"),
    ("id: a, bodyKey: x, idempotent: maybe", "true or false"),
    ("id: a, bodyKey: x, with: [1]", "expected a map"),
    ("id: a, bodyKey: x, with: {n: .inf}", "finite"),
    ("id: a, bodyKey: shell", "needs `with: {run"),
    ("id: a, bodyKey: shell, with: {run: x, cdw: y}", "`cwd`"),
    ("id: a, bodyKey: shell, with: {run: x, env: {PERDURE_ARG_1: y}}", "choose another"),
    ("id: a, bodyKey: delay, with: {duration: 08:00 am}", "duration"),
    ("id: a, bodyKey: wait, with: {key: k}", "needs `message`"),
    ("id: a, bodyKey: condition, with: {expression: 1 +}", "does not parse"),
    ("id: a, bodyKey: condition, with: {expression: '{{ x }} > 1'}", "FEEL reads"),
    ("id: a, kind: trigger, manual: false", "needs one of"),
    ("id: a, kind: trigger, manual: true, every: 1h", "one source"),
    ("id: a, kind: trigger, every: 1h, timezone: UTC", "only with `schedule`"),
    ("id: a, kind: trigger, schedule: 08:00", "five fields"),
    ("id: a, kind: trigger, schedule: R/PT1H", "expected cron"),
    ("id: a, kind: trigger, schedule: 0 8 * * *, timezone: Mars", "time zone"),
    ("id: b, kind: trigger, event: E\nid: a, kind: trigger, event: E", "already"),
    ("id: b, kind: trigger, webhook: true\nid: a, kind: trigger, webhook: true", "at most one"),
];

const WARNED: &[(&str, &str)] = &[
    ("id: t, kind: trigger, manual: true\nid: a, bodyKey: x", "no trigger reaches"),
    ("id: a, bodyKey: human.gate, retry: {maxAttempts: 2}", "no effect"),
    ("id: a, bodyKey: delay, with: {duration: 2h}, timeout: 1h", "no effect"),
    ("id: a, bodyKey: set, with: {value: }, retry: {maxAttempts: 2}", "no effect"),
    ("id: a, bodyKey: set, with: {value: 1}, idempotent: false", "`idempotent`"),
    ("id: a, bodyKey: x, with: {text: hello, world}", "`world`: a comma"),
    ("id: a, bodyKey: Shel, with: {run: x}", "did you mean `shell`"),
    ("id: a, bodyKey: human_gate", "did you mean `human.gate`"),
    ("id: a, kind: trigger, event: E, match: {draft: no, land: 'no', open: True}", "write `false`"),
    (
        "id: r, kind: router, bodyKey: condition, with: {expression: n > 1}\nid: a, bodyKey: x, after: {step: r, route: yes}",
        "write `true`",
    ),
    ("id: a, bodyKey: x, retry: {backoff: linear}", "`maxAttempts`"),
    ("id: a, kind: join, outputKey: o", "without a `bodyKey`"),
    ("id: a, bodyKey: x, with: {version: 1.10, count: 10}", "the number `1.1`"),
    ("id: end, kind: terminal\nid: a, bodyKey: x, after: end", "never taken"),
    (
        "id: r, kind: router, bodyKey: x\nid: a, bodyKey: x, after: [{step: r, route: 1}, {step: r, route: 2}]",
        "always skipped",
    ),
];

#[test]
fn a_faulty_step_is_named_with_its_line() {
    for (steps, words) in REFUSED {
        let errors = read(file(steps).as_bytes(), LIMITS).errors;
        assert!(is_only(&errors, 2 + steps.lines().count(), Some("a"), words), "{steps}: {errors:#?}");
    }
}

#[test]
fn what_has_no_effect_earns_a_warning() {
    for (steps, words) in WARNED {
        let reading = read(file(steps).as_bytes(), LIMITS);
        assert_eq!(reading.errors, []);
        assert!(
            is_only(&reading.warnings, 2 + steps.lines().count(), Some("a"), words),
            "{steps}: {:#?}",
            reading.warnings
        );
    }
}

#[test]
fn a_comment_that_looks_like_the_rest_of_a_text_earns_a_warning() {
    for (value, is_warned) in [
        ("#general", true),
        ("fixes #12", true),
        (r#"echo "a # b""#, true),
        ("make # it's slow", false),
        ("'#general' #quoted", false),
        ("a#b", false),
        ("# to come", false),
    ] {
        let source = format!("pipeline: p\nsteps:\n- id: a\n  bodyKey: relay\n  with:\n    text: {value}\n");
        let warnings = read(source.as_bytes(), LIMITS).warnings;
        let holds =
            if is_warned { is_only(&warnings, 6, Some("a"), "as a comment") } else { warnings.is_empty() };
        assert!(holds, "{value}: {warnings:#?}");
    }
}

#[test]
fn a_schedule_that_cannot_fill_an_input_earns_a_warning() {
    let inputs = "inputs: {due: {type: text, required: true}, n: {type: number, required: true}}";
    let warnings = read((file("id: a, kind: trigger, every: 1h") + inputs).as_bytes(), LIMITS).warnings;
    assert!(is_only(&warnings, 3, Some("a"), "the input `n` is required"), "{warnings:#?}");
}

#[test]
fn all_errors_come_at_once() {
    let steps = "id: a, kind: join, after: a\nid: b, timeout: x\nid: c, kind: join, after: [c, d]";
    let lines: Vec<_> = read(file(steps).as_bytes(), LIMITS).errors.iter().map(|error| error.line).collect();
    assert_eq!(lines, [3, 4, 4, 5, 5]);
}

#[test]
fn a_faulty_file_has_its_cause_named() {
    let bomb: String = (1..40).map(|n| format!(", &a{n} [*a{0}, *a{0}]", n - 1)).collect();
    let deep_aliases: String = (1..200).map(|n| format!(", &a{n} [*a{}]", n - 1)).collect();
    // Each follows a sound pipeline of three lines.
    for (rest, line, words) in [
        ("input: {}", 4, "did you mean `inputs`"),
        ("inputs: {i: text}", 4, "`{type: text}`"),
        ("inputs: {i: {type: string}}", 4, "`text`"),
        ("inputs: {i: {type: number, default: '5'}}", 4, "a number"),
        ("inputs: {i: {type: text, default: [a]}}", 4, "expected text"),
        ("inputs: {i: {type: text, default: a, options: [b]}}", 4, "`options`"),
        ("  - {bodyKey: x}", 4, "needs `id`"),
        ("  - build", 4, "expected a step"),
        ("pipeline: q", 4, "twice, first on line 1"),
        ("inputs:\n\ti: {type: text}", 5, "tabs"),
        ("x-shared: &shared {}", 4, "anchor on the first step"),
        ("\u{a0}\u{a0}enabled: true", 4, "no-break space"),
        ("enabled:\u{a0}true\ninputs: {}", 4, "no-break space"),
        ("enabled:true\ninputs: {}", 4, "space after the colon"),
        ("```", 4, "Markdown"),
        ("enabled: {{ x }}", 4, "in quotes"),
        ("enabled: {{ x }} y", 4, "in quotes"),
        ("  - {id: b, with: {run: echo {{ x }}}}", 4, "in quotes"),
        ("  - schedule: */5 * * * *", 4, "in quotes"),
        ("  - run: echo a: b", 4, "in quotes"),
        ("enabled: !env X", 4, "`!env`"),
        ("---\npipeline: q", 5, "second YAML document"),
        ("x: &x [*x]", 4, "own anchor"),
        (&format!("x: [&a0 x{bomb}]"), 4, "aliases expanded"),
        (&format!("x: [&a0 x{deep_aliases}]"), 4, "limit of 128"),
        (&format!("x: {}", "[".repeat(100_000)), 4, "limit of 128"),
        (&format!("x:\n{}", "- ".repeat(100_000)), 5, "limit of 128"),
    ] {
        let errors = read((file("id: a, bodyKey: x") + rest).as_bytes(), LIMITS).errors;
        assert!(is_only(&errors, line, None, words), "{rest:.80}: {errors:#?}");
    }
    assert!(is_only(&read(b"pipeline: p\n# caf\xe9", LIMITS).errors, 2, None, "not UTF-8"));
    assert!(is_only(&read(b"pipeline: p\nsteps: []", LIMITS).errors, 2, None, "at least one"));
}

/// If each edge read the expression, that would be ten gigabytes.
#[test]
fn a_long_router_with_many_edges_is_read_once() {
    let router =
        format!("id: r, kind: router, bodyKey: x, with: {{expression: {} > 1}}", "n".repeat(2 << 20));
    let edges = vec!["{step: r, route: yes}"; 5_000].join(", ");
    let reading = read(file(&format!("{router}\nid: a, bodyKey: x, after: [{edges}]")).as_bytes(), LIMITS);
    assert_eq!((reading.errors.len(), reading.warnings.len()), (0, 5_000));
    assert!(reading.warnings[0].message.contains("write `true`"));
}
