use perdure::{Engine, ErrorKind, InstanceState, Job, JobError, Json, StepOutput, StepStatus};
use serde_json::{Value, json};

use crate::{Site, assert_failed, json, kind, run, step};

const ONE_STEP: &str = "pipeline: p\nsteps:\n  - {id: only, bodyKey: work, outputKey: out}";

#[tokio::test]
async fn a_body_reads_its_with_and_chooses_a_route_and_a_handler_gives_any_json() {
    let site = Site::new();
    let builder = Engine::builder()
        .body("classify", |job: Job| async move { Ok(StepOutput::new(&job.with::<Value>()?).route("b")) })
        .handler("list", |job: Job| async move { Ok((job.is_step(), job.with::<Value>()?)) });
    let engine = site.open(builder).await;
    let source = "
pipeline: p
steps:
  - {id: pick, kind: router, bodyKey: classify, with: {n: '{{ n }}'}, outputKey: seen}
  - {id: a, after: [{step: pick, route: a}], bodyKey: list, outputKey: a}
  - {id: b, after: [{step: pick, route: b}], bodyKey: list, outputKey: b}";
    assert_eq!(perdure::check(source, &Default::default()).kind, Some(perdure::DefinitionKind::Pipeline));
    assert_eq!(engine.deploy(source).await.unwrap().warnings, []);
    let done = run(&engine, &json!({"n": 7, "with": 1})).await;
    assert_eq!(done.variables.as_str(), r#"{"b":[true,{}],"n":7,"seen":{"n":7},"with":1}"#);
    let steps = done.run.unwrap().steps;
    let steps: Vec<_> =
        steps.iter().map(|step| (&*step.id, step.kind.name(), step.status.name(), step.attempts)).collect();
    assert_eq!(
        steps,
        [("pick", "router", "completed", 1), ("a", "listen", "skipped", 0), ("b", "listen", "completed", 1)]
    );
}

#[tokio::test]
async fn totals_are_exact_and_take_in_failed_attempts_and_called_runs() {
    let site = Site::new();
    let builder = Engine::builder().body("ask", |job: Job| async move {
        match job.attempt() {
            1 => Err(JobError::new("busy").cost(0.1).tokens(1)),
            _ => Ok(StepOutput::new("yes").cost("0.2").tokens(10)),
        }
    });
    let engine = site.open(builder).await;
    let ask = "{id: ask, bodyKey: ask, retry: {maxAttempts: 2, initialDelay: PT0S}}";
    let call = |id| format!("{{id: call, bodyKey: pipeline, with: {{id: {id}}}}}");
    engine.deploy(format!("pipeline: inner\nsteps: [{ask}]")).await.unwrap();
    engine.deploy(format!("pipeline: middle\nsteps: [{ask}, {}]", call("inner"))).await.unwrap();
    engine.deploy(format!("pipeline: p\nsteps: [{ask}, {}]", call("middle"))).await.unwrap();
    let done = run(&engine, &()).await;
    let totals = |id| (step(&done, id).cost.as_str(), step(&done, id).tokens, step(&done, id).attempts);
    assert_eq!([totals("ask"), totals("call")], [("0.3", 11, 2), ("0.6", 22, 1)]);
    let whole = done.run.unwrap();
    assert_eq!((whole.cost.as_str(), whole.tokens), ("0.9", 33));
}

#[tokio::test]
async fn a_suspended_step_outlives_its_engine_and_has_the_message_for_its_output() {
    let site = Site::new();
    let builder =
        Engine::builder().body("work", |_| async { Ok(StepOutput::suspend("done").key("k").cost(2)) });
    let engine = site.open(builder).await;
    engine.deploy(ONE_STEP).await.unwrap();
    let id = engine.start("p").await.unwrap();
    engine.idle().await.unwrap();
    engine.shutdown().await.unwrap();

    let engine = site.open(Engine::builder()).await;
    let waiting = engine.instance(id).await.unwrap();
    assert_eq!((waiting.jobs.len(), step(&waiting, "only").status), (0, StepStatus::Running));
    engine.publish("done").key("k").variables(&json!({"url": "here"})).await.unwrap();
    let done = engine.ended(id).await.unwrap();
    assert_eq!(
        (done.variables.as_str(), step(&done, "only").cost.as_str()),
        (r#"{"out":{"url":"here"}}"#, "2")
    );
}

#[tokio::test]
async fn an_answer_that_cannot_be_recorded_fails_the_step_and_says_why() {
    for (answer, words) in [
        (StepOutput::new(&1).cost(f64::NAN), "a decimal number, found `NaN`"),
        (StepOutput::suspend(""), "needs a name"),
        (StepOutput::suspend("m").key("k".repeat(2000)), "name_bytes"),
        (StepOutput::suspend("m").route("r"), "cannot choose a route"),
    ] {
        let site = Site::new();
        let engine =
            site.open(Engine::builder().body("work", move |_| std::future::ready(Ok(answer.clone())))).await;
        engine.deploy(ONE_STEP).await.unwrap();
        assert_failed(&run(&engine, &()).await, "only", words);
    }
}

#[tokio::test]
async fn an_unserved_body_is_warned_of_and_waits_for_an_outside_worker() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    let source = "pipeline: p
steps:
  - {id: pick, kind: router, bodyKey: work, outputKey: out, retry: {maxAttempts: 2, initialDelay: PT0S}}
  - {id: next, after: [{step: pick, route: on}], bodyKey: shell, with: {run: 'true'}}";
    let warnings = engine.deploy(source).await.unwrap().warnings;
    let places: Vec<_> =
        warnings.iter().map(|warning| (warning.line, warning.node.as_deref().unwrap())).collect();
    assert_eq!(places, [(3, "pick"), (4, "next")]);

    let id = engine.start("p").await.unwrap();
    let job = engine.take("work").await.unwrap()[0].id();
    engine.fail(job, "busy").cost("0.5").tokens(1).await.unwrap();
    assert_eq!(kind(engine.complete(job).cost("cheap").await), ErrorKind::Invalid);
    assert_eq!(kind(engine.complete(job).output(&1).variables(&json!({"a": 1})).await), ErrorKind::Invalid);
    engine.complete(job).output(&json("[9007199254740993]")).route("on").cost(1).tokens(2).await.unwrap();
    engine.idle().await.unwrap();
    let now = engine.instance(id).await.unwrap();
    assert_eq!((now.variables.as_str(), &*now.jobs[0].job_type), (r#"{"out":[9007199254740993]}"#, "shell"));
    assert_eq!((step(&now, "pick").cost.as_str(), step(&now, "pick").tokens), ("1.5", 3));
}

#[tokio::test]
async fn a_rejection_at_a_gate_is_an_output() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    let source = "pipeline: p\nsteps: [{id: gate, bodyKey: human.gate, with: {assignee: ada}, outputKey: v}]";
    engine.deploy(source).await.unwrap();
    let id = engine.start("p").await.unwrap();
    engine.reject(engine.tasks().await.unwrap()[0].id).actor("ada").comment("not yet").await.unwrap();
    let done = engine.ended(id).await.unwrap();
    assert_eq!(done.state, InstanceState::Completed);
    assert_eq!(
        done.variables,
        Json::of(&json!({"v": {"decision": "rejected", "reason": "not yet"}})).unwrap()
    );
}

#[tokio::test]
async fn triggers_are_listed_and_switched_and_only_declared_events_deploy() {
    let site = Site::new();
    let engine = site.open(Engine::builder().event_names(["Pushed"])).await;
    let source = "pipeline: p
steps:
  - {id: pushed, kind: trigger, event: Pushed}
  - {id: daily, kind: trigger, every: P1D}
  - {id: end, kind: terminal, after: [pushed, daily]}";
    let refusal = engine.deploy(source.replace("Pushed", "Pulled")).file_name("p.yaml").await.unwrap_err();
    assert_eq!(refusal.to_string(), "p.yaml:3: pushed: this host sends no event `Pulled`; it sends `Pushed`");
    assert_eq!(kind(engine.triggers("p").await), ErrorKind::NotFound);

    engine.deploy(source).await.unwrap();
    engine.disable_trigger("p", "pushed").await.unwrap();
    let triggers = engine.triggers("p").await.unwrap();
    let triggers: Vec<_> =
        triggers.iter().map(|one| (&*one.id, one.kind.name(), one.enabled, one.due.is_some())).collect();
    assert_eq!(triggers, [("pushed", "event", false, false), ("daily", "schedule", true, true)]);
    assert_eq!(engine.signal("Pushed").await.unwrap().len(), 0);
    engine.enable_trigger("p", "pushed").await.unwrap();
    assert_eq!(engine.signal("Pushed").await.unwrap().len(), 1);
}
