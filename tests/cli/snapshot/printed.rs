//! The JSON that only the command line prints. The rest of `--json` is that of the routes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::shape::Shape;
use crate::sandbox::{JOB, Sandbox, chain, parse};

const SCENARIOS: &str = "\
steps: [deploy: p.bpmn, start: p, expect: {instances: 1}]
---
steps: [deploy: p.bpmn, expect: {instances: 1}]
---
steps:
  - deploy: random.bpmn
  - start: p
  - expect: {instances: 1}";
const RANDOM: &str = r#"<scriptTask id="draw" scriptFormat="feel" camunda:resultVariable="id"><script>uuid()</script></scriptTask>"#;

/// Each with its exit status, in the order in which they are run.
const COMMANDS: [(&str, i32); 15] = [
    ("check p.bpmn bad.bpmn", 1),
    ("job fail 1", 0),
    ("job complete 1", 0),
    ("job throw 2 E", 0),
    ("work --exec job=true", 0),
    ("history 1 --as-scenario", 0),
    ("history 1 --as-scenario --out folder", 0),
    ("draw 1", 0),
    ("draw p.bpmn --out p.svg", 0),
    ("backup copy.db", 0),
    ("compact", 0),
    ("rebuild", 0),
    ("test p.scenario.yaml", 1),
    ("test p.scenario.yaml --check-history --keep stores", 1),
    ("show 99", 1),
];

#[test]
fn snapshot_of_printed_json() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.write("bad.bpmn", chain(&[r#"<adHocSubProcess id="loose"/>"#]));
    s.write("random.bpmn", chain(&[RANDOM]));
    s.write("p.scenario.yaml", SCENARIOS);
    (0..3).for_each(|_| drop(s.start(&[])));

    let mut text = String::new();
    let mut describe = |command: &str, printed: &str| {
        let mut shape = Shape::default();
        printed.lines().for_each(|line| shape.add(&parse(line)));
        text += &format!("perdure {command}\n{shape}");
    };
    for (command, status) in COMMANDS {
        let (answer, errors) = s.exits(status, &command.split(' ').chain(["--json"]).collect::<Vec<_>>());
        match answer.is_empty() {
            true => describe(&format!("{command}, on standard error"), errors.lines().last().unwrap()),
            false => describe(command, &answer),
        }
    }

    let mut serve = s.command(&["serve", "p.bpmn", "--json", "--listen", "127.0.0.1:0"]);
    let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let first = BufReader::new(server.stdout.take().unwrap()).lines().next();
    server.kill().unwrap();
    server.wait().unwrap();
    describe("serve p.bpmn", &first.unwrap().unwrap());

    expect_test::expect_file!["../../snapshots/printed.txt"].assert_eq(&text);
}
