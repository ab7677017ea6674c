//! `--server`: the same commands, with the same output.

use std::collections::BTreeSet;

use crate::sandbox::{AWAIT_PAID, JOB, ORDER, Sandbox, assert_has, chain};
use crate::serve::Serving;

const LEAVE: &str = include_str!("../../engine/tests/engine/leave.json");
const PIPELINE: &str = "pipeline: a pipe/line\nsteps:\n  - {id: go, kind: trigger, manual: true}\n  - {id: think, after: [go], bodyKey: think}\n";

/// Words are parted by `|` where one has a space. `TASK` and `JOB` are the newest that are open.
const COMMANDS: &str = r#"
deploy p.bpmn leave.json --request-id first
deploy p.bpmn --max-active 9 --max-rate 100/1m --non-idempotent a,b --non-idempotent c --open-routing
deploy pipe.yaml
deploy missing.bpmn
definitions
disable p
start p
enable p
start nothing
start|p|--key|k 1&x=é|--vars|{"n": 9007199254740993, "r": 0.10000000000000000001, "z": null}|--actor|é u|--reason|two\nlines, 100%25
start p --request-id r
start p --request-id r
list|--key|k 1&x=é
list --state active --definition p
list --key=
show 1
show 1 --at 2000-01-01T00:00:00Z
show 99
job list
job take job --lease 1h
job take none --request-id none
job take job --request-id none
job|fail|1|--message|out of stock
job complete 1 --var z=1
job complete 1
job throw 2 E --var why=1
retry 2
set 2 --var a=null
diff 1 0 999
diff 2 9 999
diff 1 999 999
suspend 2
resume 2
set 2 --node job --var local=1
set 2 --node job --token 99 --var local=1
move 2 --from job --to awaitPaid
history 2 --all
history 1
history --definition p
publish|paid|--key|k 1&x=é|--id|m|--ttl|90s|--var|paid=true
publish nobody --ttl 0s
signal go
fork 1 --at 9
cancel 2
cancel 2
start leave --actor u1
task list
task list --for nobody
task approve TASK
task transfer TASK --to deputy --actor manager
cc 4 --to u2,u3
cc list --for u2 --unread
cc read 4 --actor u2
cc list
task approve TASK --actor deputy --comment fine
task claim TASK --actor hr1
task approve TASK --as-operator --actor u9
task list --done --actor deputy
show 4
start leave --actor u1
withdraw 5 --actor u2
withdraw 5 --actor u1
trigger|list|a pipe/line
trigger|disable|a pipe/line|go
trigger|enable|a pipe/line|go
start|a pipe/line
job complete JOB --output null --cost 0.10 --tokens 7
show 6
diff 6 0 999
draw 1
draw 1 --at 9
export --format csv
export 99
erase 1
erase 2
show 2
erase --key nothing
show 1
verify
undeploy p
prune --older-than 1h
"#;

/// Leaves out what differs from one store to the next: times, durations and random ids.
fn steady(text: &str) -> String {
    let word = |word: &str| {
        let is_time = word.contains('T') && word.contains("Z") && word.starts_with("20");
        let is_duration = word.strip_suffix('s').is_some_and(|number| number.parse::<f32>().is_ok());
        let is_random =
            word.len() >= 36 && word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-:".contains(&byte));
        if is_time || is_duration || is_random { "*".to_owned() } else { word.to_owned() }
    };
    let lines = text.lines().map(|line| line.split([' ', '"', ',']).map(word).collect::<Vec<_>>().join(" "));
    lines.collect::<Vec<_>>().join("\n")
}

fn compare(options: &[&str]) {
    let [on_file, on_server] = [(); 2].map(|()| {
        let s = Sandbox::new();
        s.write("p.bpmn", chain(&[JOB, AWAIT_PAID]));
        s.write("leave.json", LEAVE);
        s.write("pipe.yaml", PIPELINE);
        s
    });
    let serving = Serving::start(&on_server, &["--store", "served.db"]);
    let (server, mut statuses) = (["--server", &serving.url], BTreeSet::new());
    for line in COMMANDS.trim().lines() {
        let mut line = line.replace("\\n", "\n");
        for (word, noun) in [("TASK", "task"), ("JOB", "job")] {
            if line.contains(word) {
                line = line.replace(word, &on_file.lines(&[noun, "list"]).pop().unwrap()[noun].to_string());
            }
        }
        let words: Vec<_> =
            line.split(if line.contains('|') { '|' } else { ' ' }).chain(options.iter().copied()).collect();
        let [expected, found] = [(&on_file, &[][..]), (&on_server, &server)].map(|(s, server)| {
            let output = s.command(&[&words, server].concat()).output().unwrap();
            let text = |bytes| {
                steady(&String::from_utf8(bytes).unwrap().replace(&format!(" --server {}", serving.url), ""))
            };
            (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
        });
        assert_eq!(found, expected, "{line}");
        println!("{line}: {} {}", found.0, found.2);
        statuses.insert(found.0);
    }
    assert_eq!(statuses, [0, 1, 2].into());
    let states: Vec<_> =
        on_file.lines(&["list"]).iter().map(|instance| instance["state"].to_string()).collect();
    assert_eq!(
        states.join("").replace("\"\"", " "),
        r#""completed cancelled suspended completed withdrawn completed""#
    );
    assert!(!on_server.path("perdure.db").exists());
}

#[test]
fn commands_say_the_same_to_people() {
    compare(&[]);
}

#[test]
fn commands_say_the_same_in_json() {
    compare(&["--json"]);
}

#[test]
fn a_scenario_an_export_and_a_backup_come_whole_to_the_callers_side() {
    let (s, caller) = (Sandbox::new(), Sandbox::new());
    let serving = Serving::start(&s, &[ORDER]);
    let server = |arguments: &[&'static str]| [arguments, &["--server", &serving.url]].concat();
    caller.ok(&server(&["start", "order"]));
    caller.ok(&server(&["history", "1", "--as-scenario", "--out", "case"]));
    assert_eq!(
        caller.read("case/instance-1.scenario.yaml"),
        s.ok(&["history", "1", "--as-scenario"]).as_bytes()
    );
    caller.ok(&["test", "case"]);

    caller.write("large.json", format!(r#"{{"text": "{}"}}"#, "é".repeat(500_000)));
    caller.ok(&server(&["start", "order", "--vars", "@large.json"]));
    assert_eq!(caller.ok(&server(&["export"])), s.ok(&["export"]));

    let backup = caller.json(&server(&["backup", "copy.db"]));
    assert_eq!(backup["bytes"], caller.read("copy.db").len());
    assert_eq!(caller.json(&["verify", "--store", "copy.db"])["head"], backup["head"]);
    caller.refused(&server(&["backup", "copy.db"]), "overwrites nothing");
    assert_eq!(std::fs::read_dir(s.path("")).unwrap().count(), 1, "nothing is left beside the store");
}

#[test]
fn a_name_cannot_lead_to_another_route() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let serving = Serving::start(&s, &[]);
    for id in ["..", ".", "", "p/disable?", "x/../p", "%70"] {
        s.refused(&["disable", id, "--server", &serving.url], "there is no definition");
    }
    assert_eq!(s.lines(&["definitions"])[0]["enabled"], true);
}

#[test]
fn the_token_says_who_acts() {
    let s = Sandbox::new();
    s.write("leave.json", LEAVE);
    s.write(
        "tokens.yaml",
        "a: {actor: u1, role: user}\nb: {actor: manager, role: user}\nc: {actor: robot, role: worker}",
    );
    s.write("p.bpmn", chain(&[JOB]));
    let serving = Serving::start(&s, &["leave.json", "p.bpmn", "--tokens", "tokens.yaml"]);
    let by = |token: &str, status, line: &str| {
        let words: Vec<_> = line.split(' ').chain(["--server", &serving.url]).collect();
        let output = s.command(&words).env("PERDURE_TOKEN", token).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {text}");
        text
    };
    assert_has(&by("", 1, "list"), "$PERDURE_TOKEN");
    assert_has(&by("a", 0, "start leave --actor manager"), "Started instance 1");
    assert_has(&by("c", 0, "start leave"), "Started instance 2");
    assert_has(&by("a", 1, "cancel 1"), "this needs the role operator");
    by("a", 1, "task approve 1 --actor manager");
    assert_has(&by("b", 0, "task list"), "manager");
    by("b", 0, "task approve 1");
    assert_has(&by("b", 0, "task list --done"), "approve");
    assert_has(&by("a", 0, "history 1"), "by u1 (authenticated)");

    by("c", 0, "start p");
    let taken = by("c", 0, "job take job");
    let next = &taken[taken.find("job complete").unwrap()..];
    let (bare, lease) = next.trim_end().split_once(" --lease ").unwrap();
    assert_has(&by("c", 1, bare), "needs the `lease`");
    by("c", 0, &format!("{bare} --lease {}", &lease[..36]));
}

#[test]
fn what_needs_the_file_is_refused_by_name_and_so_is_a_server_that_is_gone() {
    let s = Sandbox::new();
    let url = Serving::start(&s, &["--store", "served.db"]).url.clone();
    for command in [&["run", ORDER][..], &["work"], &["serve"], &["compact"], &["rebuild"]] {
        s.misused(
            &[command, &["--server", &url]].concat(),
            &format!("`{}` works on the store's file", command[0]),
        );
    }
    s.exits(2, &["list", "--server", "ftp://localhost"]);
    assert!(!s.path("perdure.db").exists());

    // Bound and not listening, so that no other test can come to have the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    s.refused(&["start", "p", "--server", &closed.local_addr().unwrap().to_string()], "cannot reach");
}
