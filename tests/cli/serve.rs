//! `serve`: starting, stopping, and what it runs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::exec::send;
use crate::sandbox::{JOB, ORDER, Sandbox, assert_has, chain, lacks, parse};

pub struct Serving {
    child: Child,
    pub url: String,
}

impl Serving {
    pub fn start(s: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = s.command(&[&["serve", "--json", "--listen", "127.0.0.1:0"], arguments].concat());
        let (mut child, mut line) =
            (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { child, url: parse(&line)["url"].as_str().unwrap().into() }
    }

    /// Sends all of a request but its last `held` bytes.
    fn begin(&self, line: &str, body: &str, held: usize) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let head = format!(
            "{line} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{}", &body[..body.len() - held]).as_bytes()).unwrap();
        stream
    }

    pub fn get(&self, path: &str) -> Value {
        parse(rest(self.begin(&format!("GET {path}"), "", 0)).split_once("\r\n\r\n").unwrap().1)
    }

    fn ended(&self, instance: u64) -> Value {
        self.get(&format!("/api/v1/instances/{instance}?wait=1m"))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn sigterm_ends_polls_and_streams_and_finishes_what_is_in_flight() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let mut serving = Serving::start(&s, &[]);
    let mut start = serving.begin("POST /api/v1/instances", r#"{"definition": "p"}"#, 1);
    let _idle = TcpStream::connect(serving.url.trim_start_matches("http://")).unwrap();
    let poll = serving.begin("POST /api/v1/jobs/take", r#"{"type": "other", "wait": "5m"}"#, 0);
    let events = serving.begin("GET /api/v1/events", "", 0);
    while !rest(serving.begin("GET /metrics", "", 0)).contains("long_polls_open 2") {}

    send("TERM", &serving.child);
    assert_has(&rest(poll), r#"{"jobs":[]}"#);
    assert!(rest(events).ends_with("0\r\n\r\n"));
    start.write_all(b"}").unwrap();
    assert_has(&rest(start), r#"{"instance":1}"#);
    assert!(serving.child.wait().unwrap().success());
    assert_eq!(s.show("1")["state"], "active");
    s.ok(&["verify"]);
}

#[test]
fn it_runs_its_commands_and_only_the_bodies_that_are_allowed() {
    let s = Sandbox::new();
    s.write(
        "touch.yaml",
        "pipeline: touch\nsteps:\n  - {id: touch, bodyKey: shell, with: {run: touch touched}}\n",
    );
    s.write("p.bpmn", chain(&[JOB]));
    let serving = Serving::start(&s, &["touch.yaml", "p.bpmn", "--exec", r#"job=echo '{"done": true}'"#]);
    s.ok(&["start", "touch", "--server", &serving.url]);
    s.ok(&["start", "p", "--server", &serving.url]);
    assert_eq!(serving.ended(2)["variables"]["done"], true);
    drop(serving);
    assert_eq!(s.show("1")["jobs"][0]["status"], "ready");
    assert!(!s.path("touched").exists());

    assert_eq!(Serving::start(&s, &["--allow", "shell"]).ended(1)["state"], "completed");
    assert!(s.path("touched").exists());
}

#[test]
fn what_is_unsafe_or_wrong_is_refused_before_a_store_is_made() {
    let s = Sandbox::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    s.write("bad.yaml", "secret: {actor: u1, role: king}");
    let free = ["--listen", "127.0.0.1:0"];
    for (arguments, cause) in [
        (&["--listen", "0.0.0.0:0"][..], "give --tokens FILE, or --insecure"),
        (&["--listen", "127.0.0.1:0", "--insecure", "--allow", "shell"], "give --tokens FILE"),
        (&["--listen", &taken.local_addr().unwrap().to_string()], "cannot listen"),
        (&[free[0], free[1], "--tokens", "bad.yaml"], "bad.yaml:1"),
        (&[free[0], free[1], "--tokens", "missing.yaml"], "cannot read missing.yaml"),
        (&[free[0], free[1], "missing.bpmn"], "cannot read missing.bpmn"),
    ] {
        s.refused(&[&["serve"], arguments].concat(), cause);
    }
    for address in ["zz", "8080", ":8080", "127.0.0.1:65536"] {
        assert_has(&s.exits(2, &["serve", "--listen", address]).1, "a host and a port");
    }
    assert!(!s.path("perdure.db").exists());
}

#[test]
fn the_manuals_python_worker_ships_an_order() {
    let worker = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/worker.py");
    assert_has(include_str!("../../docs/server.md"), &std::fs::read_to_string(worker).unwrap());
    if lacks("python3", "examples/worker.py") {
        return;
    }
    let s = Sandbox::new();
    let serving = Serving::start(&s, &[ORDER, "--exec", "charge=true", "--exec", "ship=true"]);
    let mut python = Command::new("python3");
    python.arg(worker).env("PERDURE_URL", &serving.url).env("no_proxy", "*");
    python.stdout(Stdio::null()).stderr(Stdio::null());
    let _worker = Serving { child: python.spawn().unwrap(), url: String::new() };
    s.ok(&["start", "order", "--server", &serving.url]);
    let order = serving.ended(1);
    assert_eq!((&order["state"], &order["variables"]["reserved"]), (&"completed".into(), &59.97.into()));
}
