//! Erasing, pruning, compacting, backing up and the store's size, on real files.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use perdure::{Engine, ErrorKind, Job, JobStatus};
use serde_json::json;
use tokio::task::JoinSet;

use crate::sandbox::*;

const STORE: &str = "perdure.db";
const MARKER: &str = "MARKER-7f3a";

/// Starts instances of `p` with a text of each size, and cancels those whose id `ends`.
async fn fill(s: &Sandbox, sizes: impl Iterator<Item = usize>, ends: fn(u64) -> bool) {
    let engine = Engine::builder().open(s.path(STORE)).await.unwrap();
    let sizes: Vec<_> = sizes.collect();
    for batch in sizes.chunks(100) {
        let mut clients = JoinSet::new();
        for size in batch {
            let start = engine.start("p").variables(&json!({"approver": "u1", "text": "x".repeat(*size)}));
            let engine = engine.clone();
            clients.spawn(async move {
                let id = start.await.unwrap();
                if ends(id) {
                    engine.cancel(id).await.unwrap();
                }
            });
        }
        clients.join_all().await;
    }
    engine.shutdown().await.unwrap();
}

fn contains(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

#[tokio::test]
async fn after_erase_and_compact_the_marker_is_nowhere_in_the_file() {
    let review = r#"<userTask id="review" camunda:assignee="${approver}"/>"#;
    let s = Sandbox::deployed(&chain(&[review, AWAIT_PAID, JOB]));
    let mut random = fastrand::Rng::with_seed(4);
    let mut others = async |count| {
        fill(&s, (0..count).map(|_| random.usize(..1 << 16) >> random.u8(..16)), |id| id % 2 == 0).await
    };
    let places =
        ["variable", "long", "key", "assignee", "second", "comment", "reason", "message", "held", "error"];
    let [variable, long, key, assignee, second, comment, reason, message, held, error] =
        places.map(|place| format!("{MARKER}-{place}"));

    others(700).await;
    let variables = json!({"approver": assignee, "name": variable, "long": long.repeat(2000)}).to_string();
    let id = s.start(&["--key", &key, "--vars", &variables, "--reason", &reason, "--request-id", &key]);
    s.refused(&["start", "p", "--key", &key, "--request-id", "again"], &key);
    s.ok(&["publish", "paid", "--key", &key, "--id", &key, "--var", &format!("note={message}")]);
    s.ok(&["publish", "unheard", "--key", &key, "--var", &format!("note={held}")]);
    others(700).await;

    // So many records that a snapshot has the marker too.
    let engine = Engine::builder().open(s.path(STORE)).await.unwrap();
    for round in 0..70 {
        engine.set_variables(id.parse().unwrap(), &json!({"round": round})).await.unwrap();
    }
    engine.shutdown().await.unwrap();
    let task = s.show(&id)["tasks"][0]["task"].to_string();
    let operator = ["--actor", "manager", "--as-operator", "--comment", &comment];
    s.ok(&[&["task", "add-actor", &task, "--to", &second][..], &operator].concat());
    s.ok(&[&["task", "approve", &task][..], &operator].concat());
    s.ok(&["cc", &id, "--to", &second]);
    s.ok(&["job", "fail", &s.show(&id)["jobs"][0]["job"].to_string(), "--message", &error]);
    s.refused(&["erase", &id], "cancel it first");
    s.ok(&["cancel", &id, "--reason", &reason]);
    others(599).await;

    let before = s.read(STORE);
    for place in places {
        assert!(contains(&before, &format!("{MARKER}-{place}")), "{place}");
    }
    let (head, neighbour) = (s.json(&["verify"])["head"].clone(), s.show("703"));
    assert_eq!(s.json(&["erase", "--key", &key]), json!({"instances": [701], "message_count": 2}));
    s.ok(&["compact"]);
    assert!(!contains(&s.read(STORE), MARKER));
    s.ok(&["verify", "--head", head.as_str().unwrap()]);
    assert_eq!((s.lines(&["list"]).len(), s.show("703")), (2000, neighbour));

    let shown = s.show(&id);
    assert_eq!(
        [&shown["erased"], &shown["state"], &shown["variables"]],
        [&json!(true), &json!("cancelled"), &json!({})]
    );
    assert_has(&s.ok(&["show", &id, "--at", head.as_str().unwrap().split(':').next().unwrap()]), "erased");
    let story = s.ok(&["history", &id]);
    for words in ["by manager (claimed), data erased", "is created for (erased)", "its data is erased"] {
        assert_has(&story, words);
    }
    assert!(!story.contains("``") && !story.contains("anyone"), "{story}");
    assert_has(&s.ok(&["list", "--state", "cancelled"]), "cancelled, erased");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_verifies_and_opens_with_its_payments_interrupted() {
    let s = Sandbox::deployed(&chain(&[CHARGE, JOB]));
    // Some payments stay in flight, some queue behind those, and the rest go on to wait at `job`.
    let charge = |job: Job| async move {
        if job.instance().is_multiple_of(10) {
            std::future::pending::<()>().await;
        }
        Ok(())
    };
    let builder =
        Engine::builder().handler("charge", charge).concurrency(8).shutdown_deadline(Duration::ZERO);
    let engine = builder.open(s.path(STORE)).await.unwrap();
    let (mut clients, (promise, mut promised)) = (JoinSet::new(), tokio::sync::watch::channel(0));
    for _ in 0..4 {
        let (engine, promise) = (engine.clone(), promise.clone());
        clients.spawn(async move {
            while let Ok(id) = engine.start("p").await {
                promise.send_modify(|last| *last = id.max(*last));
            }
        });
    }
    let first = *promised.wait_for(|last| *last >= 50).await.unwrap();
    let taken = engine.backup(s.path("own.db")).await.unwrap();
    let second = *promised.wait_for(|last| *last >= 150).await.unwrap();
    tokio::task::block_in_place(|| s.ok(&["backup", "other.db"]));
    assert_eq!(engine.backup(s.path("own.db")).await.unwrap_err().kind(), ErrorKind::Conflict);
    engine.shutdown().await.unwrap();
    s.ok(&["verify", "--head", &taken.head.to_string()]);

    for (name, promised) in [("own.db", first), ("other.db", second)] {
        s.ok(&["--store", name, "verify"]);
        s.ok(&["--store", name, "show", &promised.to_string()]);
        let statuses = async |engine: &Engine, of_payments| {
            let jobs = engine.jobs().limit(usize::MAX).await.unwrap();
            let (payments, others): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| !job.idempotent);
            assert!(
                !payments.is_empty() && payments.iter().all(|job| job.status == of_payments),
                "{payments:?}"
            );
            assert!(
                !others.is_empty() && others.iter().all(|job| job.status == JobStatus::Ready),
                "{others:?}"
            );
        };
        statuses(&Engine::builder().read_only(true).open(s.path(name)).await.unwrap(), JobStatus::Abandoned)
            .await;

        let restored =
            Engine::builder().handler("charge", |_| async { Ok(()) }).open(s.path(name)).await.unwrap();
        restored.idle().await.unwrap();
        statuses(&restored, JobStatus::Interrupted).await;
        assert_eq!(restored.handled().completed, 0);
        assert!(restored.verify().await.unwrap().is_ok());
    }
}

/// Says whether the command was still running.
async fn kill_when(s: &Sandbox, command: &[&str], is_under_way: impl AsyncFn() -> bool) -> bool {
    let mut child = s.command(command).stdout(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() && !is_under_way().await {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap().signal() == Some(9)
}

#[tokio::test]
async fn long_work_survives_being_killed() {
    const INSTANCES: usize = 500;
    let s = Sandbox::deployed(&chain(&[JOB]));
    fill(&s, std::iter::repeat_n(100_000, INSTANCES), |id| id > 1).await;
    let verified = s.json(&["verify"]);
    let partial_bytes = || {
        let files = std::fs::read_dir(s.path("")).unwrap().flatten();
        let partial = files.filter(|file| file.file_name().to_string_lossy().contains(".partial-"));
        partial.filter_map(|file| Some(file.metadata().ok()?.len())).max()
    };
    for command in [&["compact"][..], &["rebuild"], &["backup", "copy.db"]] {
        for bytes in [0, 20 << 20] {
            assert!(
                kill_when(&s, command, async || partial_bytes().is_some_and(|has| has >= bytes)).await,
                "{command:?}"
            );
            assert_eq!(s.json(&["verify"]), verified, "{command:?}");
            assert!(!s.path("copy.db").exists());
        }
        assert_eq!(s.json(command)["head"], verified["head"]);
        assert_eq!(partial_bytes(), None, "what the killed one left is removed");
    }
    assert_eq!(s.json(&["--store", "copy.db", "verify"]), verified);

    let (prune, reader) = (["prune", "--older-than", "0s"], Engine::builder().read_only(true));
    let reader = reader.open(s.path(STORE)).await.unwrap();
    assert!(kill_when(&s, &prune, async || reader.instance(2).await.is_err()).await);
    s.ok(&["verify"]);
    s.refused(&["show", "2"], "it has been pruned");
    let left = s.lines(&["list"]).len();
    assert_eq!(s.json(&prune)["instance_count"], left - 1);
    assert_eq!(s.lines(&["list"])[0]["state"], "active");
    assert!(s.json(&["compact"])["bytes"].as_u64().unwrap() < 2 << 20);
    s.ok(&["verify"]);
}

#[tokio::test]
async fn a_full_store_refuses_new_work_until_it_is_pruned() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let engine = Engine::builder().max_size(1 << 20).open(s.path(STORE)).await.unwrap();
    let (variables, mut started) = (json!({"text": "x".repeat(50_000)}), Vec::new());
    let refusal = loop {
        match engine.start("p").variables(&variables).await {
            Ok(id) if id < 30 => started.push(id),
            other => break other.unwrap_err(),
        }
    };
    assert_eq!(refusal.kind(), ErrorKind::NoRoom);
    engine.shutdown().await.unwrap();
    s.refused(&["start", "p", "--max-size", "1MiB"], "max_size");
    assert_eq!(s.json(&["work", "--max-size", "1MiB", "--exec", "job=true"])["completed"], started.len());

    let engine = Engine::builder().max_size(1 << 20).open(s.path(STORE)).await.unwrap();
    assert_eq!(engine.start("p").await.unwrap_err().kind(), ErrorKind::NoRoom);
    let told = Arc::new(AtomicU64::new(0));
    let watched = Arc::clone(&told);
    let pruned =
        engine.prune(Duration::ZERO).progress(move |now| watched.store(now.done, SeqCst)).await.unwrap();
    assert_eq!(pruned.instance_count, started.len() as u64);
    assert!(told.load(SeqCst) >= pruned.record_count);
    engine.start("p").await.unwrap();
    engine.shutdown().await.unwrap();
    s.start(&["--max-size", "1MiB"]);
}

#[test]
fn retention_prunes_unasked_and_only_what_is_old() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&[]);
    s.start(&[]);
    s.ok(&["cancel", "1"]);
    s.ok(&["work", "--retention", "1d"]);
    assert_has(&s.ok(&["prune", "--older-than", "1d"]), "Nothing");
    assert_eq!(s.lines(&["list"]).len(), 2);
    s.ok(&["work", "--retention", "0s"]);
    assert_eq!(s.lines(&["list"]).len(), 1);
    for command in ["show", "history", "export", "draw", "erase"] {
        s.refused(&[command, "1"], "it has been pruned");
    }
}

#[test]
fn compact_keeps_a_link_and_needs_a_store_with_no_writer() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    std::os::unix::fs::symlink(STORE, s.path("link.db")).unwrap();
    s.ok(&["--store", "link.db", "compact"]);
    assert!(s.path("link.db").is_symlink());
    s.refused(&["--store", "none.db", "compact"], "there is no store");
    s.refused(&["--store", "p.bpmn", "rebuild"], "not a Perdure store");
    s.refused(&["backup", "p.bpmn"], "overwrites nothing");
    s.refused(&["backup", "none/copy.db"], "no copy can be made in none");

    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let _writer = Engine::builder().open(s.path(STORE)).await.unwrap();
        let refusal = perdure::compact(s.path(STORE)).lock_timeout(Duration::ZERO).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Locked);
    });
}
