//! The command's own reading stops at the engine's default limits. `.ci/far-over.sh` tries what is far over them.

use crate::sandbox::*;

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
