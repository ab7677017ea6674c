//! A folder of its own for each test, and short ways to write models and to call the binary in it.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

pub const ORDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/order.bpmn");

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `model` written to p.bpmn and deployed.
    pub fn deployed(model: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("p.bpmn", model);
        sandbox.ok(&["deploy", "p.bpmn"]);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perdure"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_remove("PERDURE_STORE")
            .env_remove("PERDURE_TOKEN")
            .env_remove("PERDURE_LIMITS")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    /// Standard output and standard error of a command that exits with `status`.
    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &[&str]) -> (String, String) {
        let output = self.command(arguments).assert().code(status).get_output().clone();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.exits(0, arguments).0
    }

    #[track_caller]
    pub fn refused(&self, arguments: &[&str], cause: &str) {
        assert_has(&self.exits(1, arguments).1, cause);
    }

    #[track_caller]
    pub fn misused(&self, arguments: &[&str], cause: &str) {
        assert_has(&self.exits(2, arguments).1, cause);
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        parse(&self.ok(&[arguments, &["--json"]].concat()))
    }

    #[track_caller]
    pub fn lines(&self, arguments: &[&str]) -> Vec<Value> {
        self.ok(&[&["--json"], arguments].concat()).lines().map(parse).collect()
    }

    /// Starts `p`, and gives the instance's id.
    #[track_caller]
    pub fn start(&self, arguments: &[&str]) -> String {
        self.json(&[&["start", "p"], arguments].concat())["instance"].to_string()
    }

    pub fn show(&self, instance: &str) -> Value {
        self.json(&["show", instance])
    }
}

/// `cargo test` needs only Rust, so a test leaves out what needs another program, and says so. `.ci/run` allows no gap.
pub fn lacks(tool: &str, place: &str) -> bool {
    let found = std::process::Command::new("sh").args(["-c", &format!("command -v {tool}")]).output();
    let is_missing = !found.unwrap().status.success();
    if is_missing {
        assert!(std::env::var_os("EXPECT_EVERY_TOOL").is_none(), "{place} needs `{tool}`");
        #[expect(clippy::explicit_write, reason = "the harness would hide an `eprintln!`")]
        writeln!(std::io::stderr(), "{place}: no `{tool}`, so the rest is not run").unwrap();
    }
    is_missing
}

pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in {json}"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

/// A file with the process `p`, which may refer to the messages `placed` and `paid`, the signal `go` and the error `E`.
pub fn model(elements: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn"
  xmlns:camunda="http://camunda.org/schema/1.0/bpmn" id="d" targetNamespace="urn:test">
<message id="placed" name="placed"/><message id="paid" name="paid"/><signal id="go" name="go"/><error id="E" errorCode="E"/>
<process id="p" isExecutable="true">
{elements}
</process></definitions>"#
    )
}

pub fn flows(path: &[&str]) -> String {
    let flow = |ends: &[&str]| {
        format!(r#"<sequenceFlow id="{0}-{1}" sourceRef="{0}" targetRef="{1}"/>"#, ends[0], ends[1])
    };
    path.windows(2).map(flow).collect()
}

/// The elements in a row between `start` and `end`. Each is joined by the first id in it.
pub fn row(elements: &[&str]) -> String {
    let ids = elements.iter().map(|element| element.split('"').nth(1).unwrap());
    let path: Vec<_> = ["start"].into_iter().chain(ids).chain(["end"]).collect();
    format!(r#"<startEvent id="start"/>{}<endEvent id="end"/>{}"#, elements.concat(), flows(&path))
}

pub fn chain(elements: &[&str]) -> String {
    model(&row(elements))
}

pub fn timer(id: &str, duration: &str) -> String {
    format!(
        r#"<intermediateCatchEvent id="{id}"><timerEventDefinition><timeDuration>{duration}</timeDuration>
</timerEventDefinition></intermediateCatchEvent>"#
    )
}

pub const JOB: &str = r#"<serviceTask id="job"/>"#;
pub const CHARGE: &str = r#"<serviceTask id="charge" perdure:idempotent="false"/>"#;
pub const AWAIT_PAID: &str = r#"<receiveTask id="awaitPaid" messageRef="paid"/>"#;
pub const ON_PLACED: &str =
    r#"<startEvent id="onPlaced"><messageEventDefinition messageRef="placed"/></startEvent>"#;
