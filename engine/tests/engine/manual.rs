//! The Rust of the README and of docs/embedding.md, word for word, with what it needs to run.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use perdure::{
    Engine, ErrorKind, FileDirectory, IncidentKind, InstanceState, Interceptor, Job, Notice, NoticeKind,
    Result, Task, Visit,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{LEAVE, ORDER, Site, flow, incident, task};

#[test]
fn every_rust_snippet_stands_where_a_test_runs_it() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let read = |name| std::fs::read_to_string(root.join(name)).unwrap();
    let tested = squeezed(&(read("examples/embed.rs") + include_str!("manual.rs")));
    for name in ["README.md", "docs/embedding.md"] {
        let page = read(name);
        let snippets: Vec<_> =
            page.split("```rust").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!snippets.is_empty(), "{name} has no Rust");
        for snippet in snippets {
            assert!(tested.contains(&squeezed(snippet)), "no test runs this of {name}:{snippet}");
        }
    }
}

/// For a test that names files in the working folder, which all threads share. It runs the test again, in a process
/// and a folder of its own, and is true only there.
fn is_in_own_folder(test: &str) -> bool {
    const MARK: &str = "PERDURE_TEST_HAS_OWN_FOLDER";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    let output = again.args(["--exact", test]).env(MARK, "").current_dir(&folder).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    false
}

#[derive(Serialize, Deserialize)]
struct Order {
    total: u64,
}

#[tokio::test]
async fn the_readme_starts_an_order_whose_handler_charges_it() -> Result<()> {
    #[derive(Serialize)]
    struct Receipt {
        paid: u64,
    }
    async fn charge(order: &Order, _idempotency_key: &str) -> io::Result<u64> {
        Ok(order.total)
    }
    if !is_in_own_folder("manual::the_readme_starts_an_order_whose_handler_charges_it") {
        return Ok(());
    }
    let order = Order { total: 120 };

    let engine = Engine::builder()
        .handler("charge", |job: Job| async move {
            let order: Order = job.variables()?;
            Ok(Receipt { paid: charge(&order, job.idempotency_key()).await? })
        })
        .open("perdure.db")
        .await?;

    engine.deploy(include_str!("order.bpmn")).await?;
    let id = engine.start("order").key("42").variables(&order).await?; // on disk when this returns

    assert_eq!(engine.ended(id).await?.variables.as_str(), r#"{"paid":120,"total":120}"#);
    Ok(())
}

#[tokio::test]
async fn a_key_in_use_leads_to_its_instance() -> Result<()> {
    let site = Site::new();
    let engine = site.with(Engine::builder(), ORDER).await;
    for _ in 0..2 {
        let id = match engine.start("order").key("42").await {
            Err(error) if error.kind() == ErrorKind::Conflict => {
                let latest = engine.instances().definition("order").key("42").before(u64::MAX).limit(1);
                latest.await?.pop().ok_or(error)?.id
            }
            started => started?,
        };
        assert_eq!(id, 1);
    }
    Ok(())
}

#[cfg(feature = "http")]
#[tokio::test]
async fn a_body_gives_an_output_a_route_and_its_cost() -> Result<()> {
    use perdure::StepOutput;

    #[derive(Deserialize)]
    struct Prompt {
        text: String,
    }
    struct Answer {
        text: String,
        label: String,
        cost: f64,
        tokens: u64,
    }
    async fn ask(prompt: &Prompt) -> io::Result<Answer> {
        Ok(Answer { text: prompt.text.to_uppercase(), label: "spam".into(), cost: 0.25, tokens: 7 })
    }

    let builder = Engine::builder()
        .allow_shell(true)
        .allow_http(true) // needs the cargo feature `http`
        .event_names(["TagPushed"]) // a trigger on any other event is refused at deployment
        .body("classify", |job: Job| async move {
            let answer = ask(&job.with::<Prompt>()?).await?;
            Ok(StepOutput::new(&answer.text).route(&answer.label).cost(answer.cost).tokens(answer.tokens))
        });

    let site = Site::new();
    let source = "pipeline: p\nsteps:\n\
        - {id: sort, kind: router, bodyKey: classify, with: {text: buy}, outputKey: said}\n\
        - {id: drop, kind: terminal, after: [{step: sort, route: spam}]}";
    let done = crate::run(&site.with(builder, source).await, &()).await;
    assert_eq!(crate::step(&done, "drop").status, perdure::StepStatus::Completed);
    assert!(done.variables.as_str().contains(r#""said":"BUY""#), "{}", done.variables);
    assert_eq!(done.run.map(|run| (run.cost.to_string(), run.tokens)), Some(("0.25".into(), 7)));
    Ok(())
}

#[tokio::test]
async fn the_handlers_find_a_flow_and_an_actor() -> Result<()> {
    async fn on_duty(node: &str, _last_actor: Option<&str>) -> io::Result<Vec<String>> {
        Ok(vec![format!("{node}-duty")])
    }
    async fn is_risky(order: &Order) -> io::Result<bool> {
        Ok(order.total > 1_000)
    }
    if !is_in_own_folder("manual::the_handlers_find_a_flow_and_an_actor") {
        return Ok(());
    }
    std::fs::write("people.yaml", "users: {u1: {}}").unwrap();

    let builder = Engine::builder()
        .directory(FileDirectory::open("people.yaml")?)
        .assignment_handler("rota", |job: Job| async move {
            let users = on_duty(job.node(), job.last_actor()).await?;
            Ok(users)
        })
        .decision_handler("risk", |job: Job| async move {
            Ok(if is_risky(&job.variables()?).await? { "to_audit" } else { "to_payment" })
        });

    let source = flow(&[
        ("check", "decision", json!({"decisionHandler": "risk"})),
        ("audit", "task", json!({"assignmentHandler": "rota"})),
    ]);
    let site = Site::new();
    let engine = site.with(builder, &source).await;
    let id = engine.start("p").variables(&Order { total: 5_000 }).await?;
    assert_eq!(task(&engine, id).await.actors, ["audit-duty"]);
    Ok(())
}

#[tokio::test]
async fn an_interceptor_stops_a_node() -> Result<()> {
    struct Freeze;

    impl Interceptor for Freeze {
        fn before(&self, visit: &Visit) -> Result<(), String> {
            if visit.node() == "charge" { Err("payments are frozen".into()) } else { Ok(()) }
        }
    }

    let builder = Engine::builder().interceptor(10, Freeze);

    let site = Site::new();
    let engine = site.with(builder, ORDER).await;
    let (kind, message) = incident(&engine, engine.start("order").await?).await;
    assert!(kind == IncidentKind::Blocked && message.contains("payments are frozen"), "{message}");
    assert_eq!(engine.instance(1).await?.state, InstanceState::Active);
    Ok(())
}

#[tokio::test]
async fn a_listener_mails_the_actors_of_a_task() -> Result<()> {
    static MAILED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    async fn send_mail(task: Option<&Task>) -> io::Result<()> {
        MAILED.lock().unwrap().extend(task.unwrap().actors.clone());
        Ok(())
    }

    let builder = Engine::builder().named_listener("mail", |notice: Notice, engine: Engine| async move {
        if let NoticeKind::TaskCreated { task: id, .. } = notice.kind {
            let then = engine.instance(notice.instance).at(notice.position).await?;
            send_mail(then.tasks.iter().find(|task| task.id == id)).await?;
        }
        Ok(())
    });

    let site = Site::new();
    let engine = site.with(builder, LEAVE).await;
    engine.start("leave").await?;
    engine.shutdown().await?;
    assert_eq!(*MAILED.lock().unwrap(), ["manager"]);
    Ok(())
}
