//! The events and fields that docs/json.md promises, as they are seen in the journals of some scenarios and of a tour.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use perdure::scenario::{self, Options};
use perdure::{Engine, Result, TaskAction};
use serde_json::json;

use super::shape::Shape;
use crate::sandbox::{AWAIT_PAID, JOB, Sandbox, chain, model, row};

/// Under `tests/scenarios/`. Each shows an event or a field that the others and the tour do not.
const SCENARIOS: [&str; 12] = [
    "approvals/fork-first",
    "approvals/gates",
    "approvals/returns",
    "corners/escalation-kept",
    "gateways/branch-leaves",
    "messages/resolution",
    "pipelines/continue",
    "runs/each-call",
    "runs/zoned",
    "scopes/error-ladder",
    "scopes/settings",
    "time/reminders",
];

#[tokio::test]
async fn snapshot_of_events() -> Result<()> {
    let (s, mut events) = (Sandbox::new(), promised());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios");
    for name in SCENARIOS {
        let file = folder.join(format!("{name}.scenario.yaml"));
        for outcome in scenario::run_file(file, &Options::default().keep(s.path("stores"))) {
            assert_eq!(outcome.failure, None, "{name}");
            note(&Engine::builder().read_only(true).open(outcome.store.unwrap()).await?, &mut events).await?;
        }
    }
    let engine = Engine::builder().open(s.path("tour.db")).await?;
    tour(&engine).await?;
    note(&engine, &mut events).await?;
    engine.erase_key("k").await?;
    note(&engine, &mut events).await?;

    let mut text = String::new();
    for ((whose, kind), Promise { seen, .. }) in events {
        let seen = seen.unwrap_or_else(|| panic!("no {whose} had the event `{kind}`, which is promised"));
        text += &format!("{whose} {kind}\n{seen}");
    }
    expect_test::expect_file!["../../snapshots/events.txt"].assert_eq(&text);
    Ok(())
}

/// By whose event it is, and its type.
type Events = BTreeMap<(&'static str, &'static str), Promise>;

struct Promise {
    /// All that its row has in backticks, and so some values too.
    fields: BTreeSet<&'static str>,
    seen: Option<Shape>,
}

fn promised() -> Events {
    let quoted = |cell: &'static str| cell.split('`').skip(1).step_by(2);
    let (_, section) = include_str!("../../../docs/json.md").split_once("\n## Events\n").unwrap();
    let (mut events, mut whose) = (Events::new(), "");
    for (kinds, fields) in section.lines().filter_map(|line| line.strip_prefix("| ")?.split_once(" |")) {
        if kinds.starts_with("of ") {
            whose = kinds.rsplit(' ').next().unwrap();
        }
        let awaited = ["awaits", "name", "key", "due"].into_iter().filter(|_| fields.contains("awaited"));
        let fields: BTreeSet<_> = quoted(fields).chain(awaited).chain(["token", "iteration"]).collect();
        events.extend(
            quoted(kinds).map(|kind| ((whose, kind), Promise { fields: fields.clone(), seen: None })),
        );
    }
    events
}

async fn note(engine: &Engine, events: &mut Events) -> Result<()> {
    for entry in engine.journal().limit(usize::MAX).await? {
        let whose = match (entry.instance, entry.definition) {
            (Some(_), _) => "instance",
            (_, Some(_)) => "definition",
            _ => "message",
        };
        for event in entry.record.events {
            let Some(Promise { fields, seen }) = events.get_mut(&(whose, event.kind)) else { continue };
            let details = event.details.into_iter().filter(|(name, _)| fields.contains(name));
            seen.get_or_insert_default().add(&json!(BTreeMap::from_iter(details)));
        }
    }
    Ok(())
}

/// What those scenarios do not do.
async fn tour(engine: &Engine) -> Result<()> {
    let deploy = engine.deploy(chain(&[JOB, AWAIT_PAID])).file_name("p.bpmn").non_idempotent("job");
    deploy.max_active(9).max_rate(9, Duration::from_secs(60)).await?;
    let id = engine.start("p").key("k").actor("ann").await?;
    let job = engine.take("job").await?.remove(0);
    engine.extend_lease(job.id(), Duration::from_secs(60)).await?;
    engine.set_attempts(job.id(), 2).await?;
    engine.release(job.id(), job.lease().unwrap()).await?;
    engine.send_copies(id, ["bob"]).await?;
    engine.mark_read(id).actor("bob").await?;
    engine.move_token(id, "job", "awaitPaid").await?;
    let fork = engine.fork(id, engine.position().await?).await?;
    engine.publish("unheard").key("k").await?;
    engine.cancel(id).await?;
    engine.cancel(fork).await?;

    let catch = r#"<boundaryEvent id="caught" attachedToRef="job"><errorEventDefinition/></boundaryEvent>"#;
    engine.deploy(model(&(row(&[r#"<userTask id="sign" camunda:formKey="slip"/>"#, JOB]) + catch))).await?;
    let id = engine.start("p").await?;
    let task = engine.instance(id).await?.tasks[0].id;
    for action in [TaskAction::Claim, TaskAction::Approve] {
        engine.act(task, action).actor("ann").comment("seen").await?;
    }
    engine.throw(engine.instance(id).await?.jobs[0].id, "E").message("declined").await?;

    engine.deploy("{pipeline: ci, steps: [{id: pushed, kind: trigger, webhook: true}]}").await?;
    engine.rotate_webhook("ci").await?;
    engine.set_webhook_secret("ci", "key").await?;
    let token = engine.webhook("ci").await?.token;
    let signature = "sha256=a777724d943eb48dc69bca8a4a6d57a04db3f9ec7e1de4e581e860265bdf3032";
    for signature in [signature, signature, "wrong"] {
        engine.deliver(&token, "{}").signature(signature).id("d-1").await?;
    }
    engine.clear_webhook_secret("ci").await
}
