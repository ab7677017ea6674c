//! `--exec`. Tests and commands meet at named pipes: a pipe ends when the last process that holds it is dead.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::sandbox::*;

/// Says that it has begun, and leaves a grandchild that holds the pipe `alive` too.
pub const LINGER: &str = "exec 3>alive; sleep 600 & echo begun >&3; wait";

pub fn spawn(s: &Sandbox, arguments: &[&str]) -> (Child, BufReader<File>) {
    assert!(
        Command::new("mkfifo").args(["alive", "gate"].map(|name| s.path(name))).status().unwrap().success()
    );
    let engine = s.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut alive = BufReader::new(File::open(s.path("alive")).unwrap());
    alive.read_line(&mut String::new()).unwrap();
    (engine, alive)
}

pub fn await_death(mut alive: BufReader<File>) {
    alive.read_to_end(&mut Vec::new()).unwrap();
}

pub fn send(signal: &str, engine: &Child) {
    assert!(
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -s {signal} {}", engine.id()))
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_command_gets_its_job_in_the_environment_and_the_exact_type_wins() {
    let s = Sandbox::deployed(&chain(&[JOB, CHARGE]));
    let id = s.start(&[]);
    let job = s.json(&["job", "list"])["job"].to_string();
    let tell = r#"job=echo "{\"told\": \"$PERDURE_JOB $PERDURE_NODE $PERDURE_INSTANCE ${PERDURE_IDEMPOTENCY_KEY:+key}\"}""#;
    assert_eq!(s.json(&["work", "--exec", r#"*=echo '{"other": true}'"#, "--exec", tell])["completed"], 2);
    assert_eq!(s.show(&id)["variables"], json!({"told": format!("{job} job {id} key"), "other": true}));
}

#[test]
fn failures_use_up_the_attempts_and_retry_gives_them_back() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let id = s.start(&[]);
    for (command, message) in [
        ("job=seq 100000 >&2; echo the end >&2; exit 9", "100000\nthe end"),
        ("job=exit 9", "exit status: 9"),
        ("job=echo done", "must print a JSON object or nothing, but printed `done`"),
        ("job=yes", "larger than the limit"),
        ("job=kill -9 $$", "killed by signal: 9"),
    ] {
        assert_eq!(s.json(&["work", "--exec", command])["failed"], 3);
        let incident = &s.show(&id)["incidents"][0];
        assert_eq!((&incident["node"], &incident["kind"]), (&json!("job"), &json!("job")));
        assert_has(incident["message"].as_str().unwrap(), message);
        s.ok(&["retry", &id]);
    }
    s.ok(&["work", "--exec", "job=true"]);
    assert_eq!(s.show(&id)["state"], "completed");
}

#[test]
fn a_payment_is_repeated_only_after_a_failure_that_its_command_reported() {
    let charge = r#"<serviceTask id="charge" perdure:idempotent="false"><extensionElements>
        <taskDefinition xmlns="http://camunda.org/schema/zeebe/1.0" type="charge" retries="2"/>
        </extensionElements></serviceTask>"#;
    for (ending, kind, payments) in [
        ("exit 1", "job", "paid\npaid\n"),
        ("kill -9 $$", "interrupted", "paid\n"),
        ("kill 0", "interrupted", "paid\n"),
        ("echo nonsense", "interrupted", "paid\n"),
        ("yes", "interrupted", "paid\n"),
    ] {
        let s = Sandbox::deployed(&chain(&[charge]));
        let id = s.start(&[]);
        s.ok(&["work", "--exec", &format!("charge=echo paid >>bank; {ending}")]);
        assert_eq!(s.show(&id)["incidents"][0]["kind"], kind, "{ending}");
        assert_eq!(s.read("bank"), payments.as_bytes(), "{ending}");
    }
}

#[test]
fn large_variables_do_not_deadlock_whether_or_not_they_are_read() {
    let s = Sandbox::deployed(&chain(&[JOB, CHARGE]));
    s.write("vars.json", json!({"text": "x".repeat(1 << 20)}).to_string());
    let id = s.start(&["--vars", "@vars.json"]);
    s.ok(&["work", "--exec", "job=tee /dev/stderr", "--exec", "charge=true"]);
    assert_eq!(s.show(&id)["state"], "completed");
}

#[test]
fn what_a_command_leaves_behind_dies_with_it() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let id = s.start(&[]);
    let (mut engine, alive) = spawn(&s, &["work", "--exec", "job=exec 3>alive; sleep 600 & echo begun >&3"]);
    await_death(alive);
    assert!(engine.wait().unwrap().success());
    assert_eq!(s.show(&id)["state"], "completed");
}

#[test]
fn sigkill_in_mid_payment_kills_the_command_and_interrupts_the_job() {
    let s = Sandbox::new();
    let (mut engine, alive) =
        spawn(&s, &["run", ORDER, "--exec", &format!("charge={LINGER}"), "--exec", "*=true"]);
    assert_eq!(s.json(&["job", "list"])["status"], "running");
    engine.kill().unwrap();
    engine.wait().unwrap();
    await_death(alive);

    let crashed = s.read("perdure.db");
    assert_has(&s.ok(&["show", "1"]), "the next writer will find it interrupted");
    assert!(s.read("perdure.db") == crashed);
    assert_eq!(s.json(&["work", "--exec", "*=true"])["completed"], 0);
    assert_eq!(s.show("1")["incidents"][0]["kind"], "interrupted");
    s.ok(&["job", "complete", &s.json(&["job", "list"])["job"].to_string()]);
    s.ok(&["work", "--exec", "*=true"]);
    assert_eq!(s.show("1")["state"], "completed");
}

#[test]
fn a_cancelled_job_is_killed_while_the_engine_goes_on() {
    let race = format!(
        r#"<subProcess id="race"><startEvent id="both"/><serviceTask id="slow"/><serviceTask id="quick"/>
        <endEvent id="stop"><terminateEventDefinition/></endEvent>{}{}</subProcess>"#,
        flows(&["both", "slow"]),
        flows(&["both", "quick", "stop"])
    );
    let s = Sandbox::deployed(&chain(&[&race, JOB]));
    let id = s.start(&[]);
    let slow = format!("slow={LINGER}");
    let (mut engine, alive) = spawn(&s, &["work", "--exec", &slow, "--exec", "*=cat gate"]);
    s.write("gate", "");
    await_death(alive);
    assert!(engine.try_wait().unwrap().is_none());
    s.write("gate", "");
    assert!(engine.wait().unwrap().success());
    assert_eq!(s.show(&id)["state"], "completed");
}

#[test]
fn a_signal_lets_the_running_job_finish_and_begins_no_other() {
    for signal in ["INT", "TERM"] {
        let s = Sandbox::new();
        s.write("p.bpmn", chain(&[CHARGE, JOB]));
        let (mut engine, _) = spawn(&s, &["run", "p.bpmn", "--exec", "*=echo begun >alive; cat gate"]);
        send(signal, &engine);
        BufReader::new(engine.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        s.write("gate", "");
        assert_eq!(engine.wait().unwrap().code(), Some(3));
        let instance = s.show("1");
        assert_eq!((&instance["waiting"], &instance["incidents"]), (&json!(["job"]), &json!([])));
    }
}

#[test]
fn work_says_once_that_it_is_stopping() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&[]);
    let (mut engine, _) = spawn(&s, &["work", "--exec", "*=echo begun >alive; cat gate"]);
    send("INT", &engine);
    let mut said = BufReader::new(engine.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert_has(&said.next().unwrap(), "Stopping");
    s.write("gate", "");
    assert_eq!(said.next(), None);
    assert!(engine.wait().unwrap().success());
}

#[test]
fn a_second_signal_ends_it_at_once() {
    let s = Sandbox::new();
    let (mut engine, alive) = spawn(&s, &["run", ORDER, "--exec", &format!("*={LINGER}")]);
    send("TERM", &engine);
    BufReader::new(engine.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    send("TERM", &engine);
    assert_eq!(engine.wait().unwrap().code(), Some(130));
    await_death(alive);
}
