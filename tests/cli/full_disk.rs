//! A real file that may not grow, by `RLIMIT_FSIZE`.

use std::process::Command;
use std::time::Duration;

use assert_cmd::assert::OutputAssertExt;
use perdure::{Engine, ErrorKind, InstanceState};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::sandbox::*;

/// More than a new store has room for.
fn large() -> Value {
    json!({"text": "x".repeat(4 << 20)})
}

#[test]
fn the_command_says_why_and_reads_go_on() {
    if lacks("prlimit", file!()) {
        return;
    }
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&[]);
    s.write("large.json", large().to_string());
    // The first limit stops only growth. The second stops nearly every write.
    for bytes in [s.read("perdure.db").len(), 1024] {
        let limited = |arguments: &[&str]| {
            let mut command = Command::new("prlimit");
            command.arg(format!("--fsize={bytes}")).arg(env!("CARGO_BIN_EXE_perdure")).args(arguments);
            command.current_dir(s.path("")).env_remove("PERDURE_STORE").assert()
        };
        let refused = limited(&["start", "p", "--vars", "@large.json"]).code(1);
        assert_has(&String::from_utf8_lossy(&refused.get_output().stderr), "File too large");
        for read in [&["list"][..], &["show", "1"], &["history", "1"], &["verify"]] {
            limited(read).success();
        }
    }
    assert_eq!(s.start(&["--vars", "@large.json"]), "2");
    s.ok(&["verify"]);
}

/// The limit holds for a whole process, so the test runs itself in another, which ignores the signal.
#[test]
fn a_host_lives_and_goes_on_once_there_is_room() {
    const IS_HOST: &str = "PERDURE_TEST_IS_HOST";
    if std::env::var_os(IS_HOST).is_some() {
        return [JOB, CHARGE].into_iter().for_each(host);
    }
    if lacks("prlimit", file!()) {
        return;
    }
    let host = Command::new("sh")
        .args([
            "-c",
            r#"trap '' XFSZ; exec "$0" --exact full_disk::a_host_lives_and_goes_on_once_there_is_room"#,
        ])
        .arg(std::env::current_exe().unwrap())
        .env(IS_HOST, "1")
        .assert()
        .success();
    assert_has(&String::from_utf8_lossy(&host.get_output().stdout), "1 passed");
}

fn limit_files(bytes: impl std::fmt::Display) {
    let arguments = [format!("--pid={}", std::process::id()), format!("--fsize={bytes}:")];
    Command::new("prlimit").args(arguments).assert().success();
}

#[tokio::main]
async fn host(task: &str) {
    let s = Sandbox::new();
    let (begin, mut begun) = mpsc::unbounded_channel();
    let handler = move |_| {
        let (answer, answered) = oneshot::channel::<Value>();
        begin.send(answer).unwrap();
        async { Ok(answered.await?) }
    };
    let engine = Engine::builder().fallback_handler(handler).open(s.path("perdure.db")).await.unwrap();
    engine.deploy(chain(&[task])).await.unwrap();
    let id = engine.start("p").await.unwrap();
    let answer = begun.recv().await.unwrap();

    limit_files(s.read("perdure.db").len());
    let start = || engine.start("p").variables(&large()).request_id("r");
    let error = start().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
    assert_has(&error.to_string(), "File too large");
    assert_eq!(engine.instances().await.unwrap().len(), 1);

    // The result does not fit either, and then the file cannot even be opened to write.
    answer.send(large()).unwrap();
    assert_eq!(engine.idle().await.unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    limit_files(0);
    while start().await.unwrap_err().kind() != ErrorKind::Io {}
    assert_eq!(engine.instance(id).await.unwrap().state, InstanceState::Active);

    limit_files("unlimited");
    let ended = tokio::time::timeout(Duration::from_secs(60), engine.ended(id)).await.unwrap().unwrap();
    assert!(ended.state == InstanceState::Completed && ended.variables.to::<Value>().unwrap() == large());
    assert!(begun.is_empty(), "the handler has run again");
    assert_eq!(start().await.unwrap(), id + 1);
    begun.recv().await.unwrap().send(json!({})).unwrap();
    engine.shutdown().await.unwrap();
    s.ok(&["verify"]);
}
