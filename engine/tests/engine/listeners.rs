use std::future::{pending, ready};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use perdure::{
    Builder, Engine, ErrorKind, IncidentKind, InstanceState, JobError, Notice, NoticeKind, TaskAction,
};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;

use crate::{LEAVE, Site, flow, gated, kind, task};

/// Adds a listener that passes all on to the test.
fn overheard(builder: Builder, name: Option<&str>) -> (Builder, UnboundedReceiver<Notice>) {
    let (tell, told) = unbounded_channel();
    let listener = move |notice, _| ready(tell.send(notice).map_err(JobError::new));
    match name {
        Some(name) => (builder.named_listener(name, listener), told),
        None => (builder.listener(listener), told),
    }
}

fn so_far<T>(told: &mut UnboundedReceiver<T>) -> Vec<T> {
    std::iter::from_fn(|| told.try_recv().ok()).collect()
}

/// The instances whose start was told.
fn starts(notices: &[Notice]) -> Vec<u64> {
    notices
        .iter()
        .filter(|notice| matches!(notice.kind, NoticeKind::InstanceStarted { .. }))
        .map(|notice| notice.instance)
        .collect()
}

#[tokio::test]
async fn all_six_notices_come_in_journal_order() {
    let site = Site::new();
    let (builder, mut told) = overheard(Engine::builder(), None);
    let nodes = [
        ("sign", "task", json!({"assignee": "u1,u2", "performType": 1})),
        ("file", "task", json!({"assignee": "${clerk}"})),
    ];
    let engine = site.with(builder, &flow(&nodes)).await;
    let id = engine.start("p").actor("u0").variables(&json!({"clerk": []})).await.unwrap();
    engine.send_copies(id, ["u8", "u9"]).await.unwrap();
    let tasks = engine.tasks().await.unwrap();
    engine.approve(tasks[0].id).actor("u1").await.unwrap();
    engine.act(tasks[1].id, TaskAction::Disagree).actor("u2").await.unwrap();
    engine.withdraw(id).actor("u0").await.unwrap();
    engine.shutdown().await.unwrap();

    let notices = so_far(&mut told);
    assert!(notices.is_sorted_by(|one, next| (one.position, one.index) < (next.position, next.index)));
    let kinds: Vec<_> = notices.into_iter().map(|notice| notice.kind).collect();
    let [
        NoticeKind::InstanceStarted { .. },
        NoticeKind::TaskCreated { task: first, .. },
        NoticeKind::TaskCreated { task: second, .. },
        NoticeKind::CopyCreated { user: one, .. },
        NoticeKind::CopyCreated { user: other, .. },
        NoticeKind::TaskCompleted { task: approved, action: TaskAction::Approve, .. },
        NoticeKind::TaskCompleted { task: disputed, action: TaskAction::Disagree, .. },
        NoticeKind::IncidentRaised { kind: IncidentKind::NoActor, .. },
        NoticeKind::InstanceEnded { state: InstanceState::Withdrawn, .. },
    ] = &kinds[..]
    else {
        panic!("{kinds:?}")
    };
    assert_eq!([[*first, *second], [*approved, *disputed]], [[tasks[0].id, tasks[1].id]; 2]);
    assert_eq!([one, other], ["u8", "u9"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_listener_finds_the_task_that_it_was_told_of_and_can_act_on_it() {
    let site = Site::new();
    let (tell, mut told) = unbounded_channel();
    let builder = Engine::builder().listener(move |notice: Notice, engine: Engine| {
        let tell = tell.clone();
        async move {
            if let NoticeKind::TaskCreated { task: id, .. } = notice.kind {
                let task = engine.task(id).await;
                tell.send(task.clone().map(|task| task.instance == notice.instance))?;
                engine.approve(id).actor(&task?.actors[0]).await?;
            }
            Ok(())
        }
    });
    let engine = site.with(builder, LEAVE).await;
    for _ in 0..10 {
        engine.start("leave").await.unwrap();
    }
    for _ in 0..20 {
        assert!(told.recv().await.unwrap().unwrap());
    }
    assert_eq!(engine.ended(10).await.unwrap().state, InstanceState::Completed);
}

#[tokio::test]
async fn a_listener_that_fails_or_panics_stops_nothing_else_and_a_named_one_hears_it_again() {
    let site = Site::new();
    let shaky = || {
        let ((tell, told), calls) = (unbounded_channel(), AtomicUsize::new(0));
        let listener = move |notice: Notice, _| {
            tell.send(notice.kind).unwrap();
            match calls.fetch_add(1, SeqCst) {
                0 => panic!("out of stamps"),
                1 => ready(Err(JobError::new("the post is closed").backoff(Duration::ZERO))),
                _ => ready(Ok(())),
            }
        };
        (listener, told)
    };
    let ((unnamed, mut told_unnamed), (named, mut told_named)) = (shaky(), shaky());
    let broken = |_, _| ready(Err(JobError::new("never").backoff(Duration::MAX)));
    let builder =
        Engine::builder().listener(unnamed).named_listener("post", named).named_listener("broken", broken);
    let (builder, mut told) = overheard(builder.shutdown_deadline(Duration::MAX), None);
    let engine = site.with(builder, LEAVE).await;
    let id = engine.start("leave").await.unwrap();
    engine.cancel(id).await.unwrap();
    for _ in 0..3 {
        assert!(matches!(told_named.recv().await.unwrap(), NoticeKind::InstanceStarted { .. }));
    }
    engine.shutdown().await.unwrap();

    let all: Vec<_> = so_far(&mut told).into_iter().map(|notice| notice.kind).collect();
    assert_eq!((all.len(), &so_far(&mut told_unnamed), &so_far(&mut told_named)[..]), (3, &all, &all[1..]));
    let (builder, mut told) = overheard(Engine::builder(), Some("broken"));
    site.open(builder).await.shutdown().await.unwrap();
    assert_eq!(so_far(&mut told).into_iter().map(|notice| notice.kind).collect::<Vec<_>>(), all);
}

/// A second listener runs ahead, while the stalled one has been handed a single notice: the rest wait in the journal.
#[tokio::test]
async fn a_stalled_listener_delays_no_instance_and_has_no_queue() {
    const INSTANCES: u64 = 2_000;
    let site = Site::new();
    let (gate, calls) = (Arc::new(Semaphore::new(0)), Arc::new(AtomicUsize::new(0)));
    let (waited_at, counted) = (Arc::clone(&gate), Arc::clone(&calls));
    let builder = Engine::builder().named_listener("slow", move |_, _| {
        counted.fetch_add(1, SeqCst);
        let gate = Arc::clone(&waited_at);
        async move { Ok(gate.acquire().await.map(drop)?) }
    });
    let (builder, mut told) = overheard(builder, None);
    let engine = site.with(builder, &flow(&[])).await;
    let before = engine.verify().await.unwrap().records;
    (0..INSTANCES).map(|_| engine.start("p").into_future()).collect::<JoinSet<_>>().join_all().await;
    for _ in 0..2 * INSTANCES {
        told.recv().await.unwrap();
    }
    assert_eq!(engine.instances().state(InstanceState::Active).await.unwrap(), []);
    assert!(calls.load(SeqCst) == 1 && engine.listeners().await.unwrap()[0].1 <= before);

    gate.add_permits(1);
    engine.shutdown().await.unwrap();
    assert_eq!(calls.load(SeqCst) as u64, 2 * INSTANCES);
}

#[tokio::test]
async fn a_stalled_listener_holds_neither_the_file_nor_a_shutdown_past_its_deadline() {
    let site = Site::new();
    for is_dropped in [true, false] {
        let (show, mut shown) = unbounded_channel();
        let builder = Engine::builder().lock_timeout(Duration::ZERO).shutdown_deadline(Duration::ZERO);
        let builder = builder.listener(move |_, engine| {
            show.send(engine).unwrap();
            pending()
        });
        let engine = site.with(builder, LEAVE).await;
        engine.start("leave").await.unwrap();
        let listeners_engine = shown.recv().await.unwrap();
        if is_dropped {
            drop(engine)
        } else {
            engine.shutdown().await.unwrap()
        }
        site.open(Engine::builder().lock_timeout(Duration::ZERO)).await;
        assert_eq!(kind(listeners_engine.tasks().await), ErrorKind::Closed);
        assert!(shown.recv().await.is_none(), "the listener has been dropped");
    }
}

#[tokio::test]
async fn a_named_listener_begins_when_first_named_and_goes_on_until_forgotten() {
    let site = Site::new();
    site.with(Engine::builder(), LEAVE).await.start("leave").await.unwrap();
    let session = async |builder, name| {
        let (builder, mut told) = overheard(builder, name);
        let engine = site.open(builder).await;
        let known = engine.listeners().await.unwrap().len();
        engine.start("leave").await.unwrap();
        engine.shutdown().await.unwrap();
        (known, starts(&so_far(&mut told)))
    };
    assert_eq!(session(Engine::builder(), Some("mail")).await, (1, vec![2]));
    assert_eq!(session(Engine::builder(), None).await, (1, vec![3]));
    assert_eq!(session(Engine::builder(), Some("mail")).await, (1, vec![3, 4]));
    assert_eq!(session(Engine::builder(), None).await, (1, vec![5]));
    assert_eq!(session(Engine::builder().forget_listener("mail"), Some("mail")).await, (1, vec![6]));
    assert_eq!(session(Engine::builder().forget_listener("mail"), None).await, (0, vec![7]));
}

#[tokio::test]
async fn an_idle_engine_saves_a_position_by_itself() {
    let site = Site::new();
    let (builder, _told) = overheard(Engine::builder(), Some("mail"));
    let engine = site.with(builder, LEAVE).await;
    let position = engine.instance(engine.start("leave").await.unwrap()).await.unwrap().position;
    let saved = async {
        while engine.listeners().await.unwrap()[0].1 < position {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), saved).await.unwrap();
}

#[tokio::test]
async fn a_listener_hears_of_what_recovery_finds() {
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder());
    let engine = site.with_order(builder, false).await;
    engine.start("order").await.unwrap();
    let _running = shown.recv().await;
    drop(engine);
    let (builder, mut told) = overheard(Engine::builder(), None);
    let _engine = site.open(builder).await;
    let kind = told.recv().await.unwrap().kind;
    assert!(matches!(kind, NoticeKind::IncidentRaised { kind: IncidentKind::Interrupted, .. }), "{kind:?}");
}

/// The test runs itself again as a process that works without end, and prints what its listener hears.
#[tokio::test]
async fn a_named_listener_misses_nothing_across_a_sigkill() {
    const STORE: &str = "PERDURE_TEST_KILLED_STORE";
    let line =
        |notice: &Notice| format!("heard {:08} {:02} {:?}", notice.position, notice.index, notice.kind);
    if let Some(path) = std::env::var_os(STORE) {
        let mail = move |notice: Notice, _| async move {
            // Slower than the engine, so that it is killed with a backlog.
            tokio::time::sleep(Duration::from_millis(5)).await;
            println!("{}", line(&notice));
            Ok(())
        };
        let builder =
            Engine::builder().named_listener("mail", mail).named_listener("witness", |_, _| pending());
        let engine = builder.open(path).await.unwrap();
        // Bounded, in case nobody is left to kill it.
        for _ in 0..10_000 {
            let id = engine.start("leave").await.unwrap();
            engine.reject(task(&engine, id).await.id).actor("manager").await.unwrap();
        }
        return;
    }

    let site = Site::new();
    site.with(Engine::builder(), LEAVE).await;
    let (mut heard, mut random) = (Vec::new(), fastrand::Rng::with_seed(5));
    for _ in 0..4 {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["misses_nothing_across_a_sigkill", "--nocapture"]).env(STORE, &site.path);
        let mut child = child.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut lines = lines.filter_map(|line| Some(line[line.find("heard ")?..].to_owned()));
        heard.extend(lines.by_ref().take(random.usize(10..40)));
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        heard.extend(lines);
    }

    // The witness has never taken a notice, so it now hears all that there ever was.
    let (builder, mut rest) = overheard(Engine::builder(), Some("mail"));
    let (builder, mut all) = overheard(builder, Some("witness"));
    site.open(builder).await.shutdown().await.unwrap();
    let (rest, all) = (so_far(&mut rest), so_far(&mut all));
    assert!(starts(&all)[0] == 1 && rest.len() < all.len(), "a position was saved before a kill");
    heard.extend(rest.iter().map(line));
    heard.sort();
    heard.dedup();
    assert_eq!(heard, all.iter().map(line).collect::<Vec<_>>());
}
