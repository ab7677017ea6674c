use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use perdure::{Directory, Engine, ErrorKind, FileDirectory, IncidentKind, InstanceState, Job, JobError};
use serde_json::json;

use crate::{Site, flow, incident, kind, task};

const PEOPLE: &str = "users:
  u1: {department: \" sales \"}
  007: {department: 10, roles: [audit, 5]}
  u3:
departments:
  sales: {leaders: [007], main_leaders: director}
  10: {leaders: [u3, u4], main_leaders: [chair]}
";

fn people() -> FileDirectory {
    FileDirectory::parse(PEOPLE).unwrap()
}

fn handled_by(handler: &str) -> String {
    flow(&[("audit", "task", json!({"assignmentHandler": handler}))])
}

#[tokio::test]
async fn the_directory_serves_each_built_in_handler() {
    let site = Site::new();
    let engine = site.open(Engine::builder().directory(people())).await;
    for (handler, actors) in [
        ("applicantDeptLeader", &["007"][..]),
        ("applicantDeptMainLeader", &["director"]),
        ("deptLeader", &["u3", "u4"]),
        ("deptMainLeader", &["chair"]),
        ("taskRole", &["007"]),
    ] {
        let first = ("first", "task", json!({"assignee": "007"}));
        engine
            .deploy(flow(&[first, ("audit", "task", json!({"assignmentHandler": handler}))]))
            .await
            .unwrap();
        let id = engine.start("p").actor("u1").await.unwrap();
        engine.approve(task(&engine, id).await.id).actor("007").await.unwrap();
        assert_eq!(task(&engine, id).await.actors, actors, "{handler}");
    }
    engine.deploy(handled_by("applicantDeptLeader")).await.unwrap();
    for start in [engine.start("p"), engine.start("p").actor("stranger"), engine.start("p").actor("u3")] {
        assert_eq!(incident(&engine, start.await.unwrap()).await.0, IncidentKind::NoActor);
    }
}

#[tokio::test]
async fn a_task_waits_for_an_engine_with_a_directory_and_a_handler_of_the_same_name_wins() {
    let site = Site::new();
    let builder = Engine::builder().fallback_handler(|_| async { Ok(json!({"actors": "intruder"})) });
    let engine = site.with(builder, &handled_by("applicantDeptLeader")).await;
    let id = engine.start("p").actor("u1").await.unwrap();
    engine.idle().await.unwrap();
    let waiting = engine.instance(id).await.unwrap();
    assert!(waiting.tasks.is_empty() && waiting.jobs[0].asks_directory());
    drop(engine);

    assert_eq!(task(&site.open(Engine::builder().directory(people())).await, id).await.actors, ["007"]);
    let own = Engine::builder().assignment_handler("applicantDeptLeader", |_| async { Ok(["own"]) });
    let engine = site.open(own.directory(people())).await;
    assert_eq!(task(&engine, engine.start("p").actor("u1").await.unwrap()).await.actors, ["own"]);
}

#[tokio::test]
async fn a_directory_that_fails_or_panics_is_asked_again() {
    struct Shaky(AtomicU32);
    impl Directory for Shaky {
        async fn leaders(&self, _: &str) -> Result<Vec<String>, JobError> {
            Err(JobError::new("the server is down"))
        }
        async fn main_leaders(&self, user: &str) -> Result<Vec<String>, JobError> {
            self.leaders(user).await
        }
        async fn holders(&self, role: &str) -> Result<Vec<String>, JobError> {
            assert!(self.0.fetch_add(1, SeqCst) > 0, "a cold start");
            Ok(vec![format!("{role}-holder")])
        }
    }
    let site = Site::new();
    let engine = site.with(Engine::builder().directory(Shaky(0.into())), &handled_by("taskRole")).await;
    assert_eq!(task(&engine, engine.start("p").await.unwrap()).await.actors, ["audit-holder"]);
    engine.deploy(handled_by("applicantDeptLeader")).await.unwrap();
    let (kind, message) = incident(&engine, engine.start("p").actor("u1").await.unwrap()).await;
    assert!(kind == IncidentKind::Job && message.contains("the server is down"), "{message}");
}

#[tokio::test]
async fn handlers_see_who_acted_and_a_panic_in_one_stops_only_its_own_token() {
    let site = Site::new();
    let builder = Engine::builder()
        .assignment_handler("pair", |job: Job| async move {
            assert_ne!(job.key(), Some("assign"), "no rota");
            Ok([job.initiator(), job.last_actor()].map(|user| format!("{}-buddy", user.unwrap())))
        })
        .decision_handler("way", |job: Job| async move {
            assert_ne!(job.key(), Some("decide"), "no map");
            Ok(if job.key() == Some("lost") { "nowhere".into() } else { job.flows().remove(0) })
        });
    let nodes = [
        ("first", "task", json!({})),
        ("way", "decision", json!({"handleClass": "way"})),
        ("second", "task", json!({"assignmentHandler": "pair"})),
    ];
    let engine = site.with(builder, &flow(&nodes)).await;
    let begin = async |key: &str| {
        let id = engine.start("p").key(key).actor("u1").await.unwrap();
        engine.approve(task(&engine, id).await.id).actor("u2").await.unwrap()
    };
    for (key, kind, words) in [
        ("assign", IncidentKind::Job, "no rota"),
        ("decide", IncidentKind::Job, "no map"),
        ("lost", IncidentKind::NoRoute, "nowhere"),
    ] {
        let found = incident(&engine, begin(key).await).await;
        assert!(found.0 == kind && found.1.contains(words), "{found:?}");
    }
    let second = task(&engine, begin("fine").await).await;
    assert_eq!(second.actors, ["u1-buddy", "u2-buddy"]);
    engine.approve(second.id).actor("u2-buddy").await.unwrap();
    assert_eq!(engine.instance(second.instance).await.unwrap().state, InstanceState::Completed);
}

#[test]
fn a_directory_reads_the_same_in_any_encoding() {
    let windows = PEOPLE.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    for text in [&windows, &marked] {
        let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(FileDirectory::parse(bytes).unwrap(), people());
        }
    }
}

#[test]
fn a_mistake_in_a_directory_is_told_by_its_line() {
    for (source, words) in [
        (&b"users:\n  u1: {dept: sales}"[..], "line 2: unknown key `dept` in the user `u1`"),
        (b"people: {}", "line 1: unknown key `people`"),
        (b"users: [u1]", "line 1: expected a map of users by id, found a list"),
        (b"users:\n  u1: sales", "line 2: expected the user `u1` as a map"),
        (b"users:\n  u1: {department: [a, b]}", "line 2: expected one department's name"),
        (b"departments:\n  a:\n    leaders: [{id: 1}]", "line 3: expected a name, found a map"),
        (b"users:\n  u1: {}\n  u1: {}", "line 3: `u1` is given twice"),
        (b"users: {}\n---\nusers: {}", "line 3: a second YAML document"),
        (b"users:\n  caf\xe9: {}", "line 2: this line has bytes that are not UTF-8"),
        (b"", "found an empty file"),
    ] {
        let error = FileDirectory::parse(source).unwrap_err().to_string();
        assert!(error.contains(words), "expected `{words}` in: {error}");
    }
    assert_eq!(kind(FileDirectory::open(Site::new().path)), ErrorKind::Io);
}
