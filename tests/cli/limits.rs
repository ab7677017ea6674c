//! `--limit`, and that the command's own reading stops at the limits. `.ci/far-over.sh` tries what is far over them.

use assert_cmd::assert::OutputAssertExt;

use crate::sandbox::*;
use crate::serve::Serving;

const MOST: usize = 16 << 20;

#[test]
fn a_definition_of_16_mib() {
    let (s, model) = (Sandbox::new(), chain(&[JOB]));
    let sized = |bytes: usize| format!("{model}<!--{}-->", "x".repeat(bytes - model.len() - "<!---->".len()));
    s.write("p.bpmn", sized(MOST));
    s.ok(&["check", "p.bpmn"]);
    s.write("p.bpmn", sized(MOST + 1));
    s.refused(&["deploy", "p.bpmn"], "limit of 16 MiB");
    assert!(!s.path("perdure.db").exists());
    s.ok(&["check", "p.bpmn", "--limit", "definition_bytes=17MiB"]);
}

#[test]
fn variables_of_16_mib() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let sized = |bytes: usize| format!(r#"{{"v":"{}"}}"#, "x".repeat(bytes - r#"{"v":""}"#.len()));
    s.write("over.json", sized(MOST + 1));
    s.refused(&["start", "p", "--vars", "@over.json"], "limit of 16 MiB");
    s.write("most.json", sized(MOST));
    assert_eq!(s.start(&["--vars", "@most.json"]), "1");
}

#[test]
fn limits_are_set_before_and_after_the_command_and_by_the_environment() {
    let s = Sandbox::deployed(&chain(&[AWAIT_PAID]));
    s.ok(&["publish", "paid"]);
    s.refused(&["--limit", "held_messages=1", "publish", "paid", "--limit", "nesting=9"], "held_messages");
    let inheriting =
        |arguments| s.command(arguments).env("PERDURE_LIMITS", "nesting=9, held_messages=1").assert();
    inheriting(&["publish", "paid"]).code(1);
    inheriting(&["publish", "paid", "--limit", "held_messages=2"]).code(0);

    s.refused(&["eval", "[[[1]]]", "--limit", "nesting=2"], "nest");
    s.misused(&["list", "--limit", "depth=2"], "call_depth");
    s.misused(&["list", "--limit", "nesting=deep"], "whole number");
}

#[test]
fn scenarios_and_servers_have_their_limits() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.write("p.scenario.yaml", "steps:\n- deploy: p.bpmn\n- start: {definition: p, variables: {a: abcdef}}\n  refused: [variables_bytes]");
    s.ok(&["test", "p.scenario.yaml", "--limit", "variables_bytes=9"]);

    let serving = Serving::start(&s, &["--limit", "variables_bytes=9,body_bytes=1kB"]);
    let start = |value: &str, cause| {
        s.refused(&["start", "p", "--server", &serving.url, "--var", &format!("a={value}")], cause)
    };
    start("abcdef", "variables_bytes");
    start(&"x".repeat(1000), "1000");
}
