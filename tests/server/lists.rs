//! The filters on instances, the counts, histories from their end, and held messages.

use serde_json::{Value, json};

use crate::rig::{Call, Rig, one_job};

const SHOP: [&str; 2] =
    [include_str!("../../examples/shop/order.bpmn"), include_str!("../../examples/shop/delivery.bpmn")];
const FAN: &str = "{pipeline: fan, steps: [
    {id: jobs, kind: forEach, iterableKey: list, concurrency: 1000, bodyKey: work},
    {id: pauses, kind: forEach, iterableKey: list, concurrency: 1000, bodyKey: delay, with: {duration: PT1H}}]}";

/// One field of every item, in pages of two. The same list from its end must be its reverse.
async fn listed(rig: &Rig, list: &str, field: &str) -> Vec<u64> {
    let mut ways = [Vec::new(), Vec::new()];
    for (found, newest_first) in ways.iter_mut().zip([false, true]) {
        let mut after = Some(String::new());
        while let Some(cursor) = after {
            let line = format!("GET /api/v1/{list}&newest_first={newest_first}&limit=2{cursor}");
            let page = rig.request(&line).ok().await;
            found.extend(page["items"].as_array().unwrap().iter().map(|item| item[field].as_u64().unwrap()));
            after = page["next"].as_str().map(|next| format!("&after={next}"));
        }
    }
    assert!(ways[0].iter().eq(ways[1].iter().rev()), "{list}: {ways:?}");
    std::mem::take(&mut ways[0])
}

async fn instances(rig: &Rig, filters: &str) -> Vec<u64> {
    listed(rig, &format!("instances?{filters}"), "instance").await
}

#[tokio::test]
async fn filters_combine_in_either_direction_however_sparse() {
    let rig = Rig::deployed(&one_job(r#"perdure:idempotent="false""#)).await;
    let engine = &rig.engine;
    for id in 1..=120 {
        if id == 41 {
            engine.deploy(one_job(r#"name="Work" perdure:idempotent="false""#)).await.unwrap();
        }
        engine.start("p").actor(if id % 2 == 0 { "even" } else { "odd" }).await.unwrap();
    }
    for job in [2, 3, 7, 90, 119] {
        engine.fail(job, "no").await.unwrap();
    }
    engine.retry(7).await.unwrap();
    engine.suspend(90).await.unwrap();
    engine.cancel(119).await.unwrap();
    assert_eq!(instances(&rig, "incident=true").await, [2, 3, 90]);
    assert_eq!(instances(&rig, "incident=true&state=active&initiator=even").await, [2]);
    assert_eq!(instances(&rig, "incident=true&version=2").await, [90]);
    assert_eq!(instances(&rig, "state=cancelled&initiator=odd").await, [119]);
    assert_eq!(instances(&rig, "definition=p&version=1&node=job").await, Vec::from_iter(1..=40));
    assert_eq!(instances(&rig, "definition=p&node=job&state=suspended").await, [90]);
    assert_eq!(instances(&rig, "version=1").await, Vec::from_iter(1..=40));
    rig.request("GET /api/v1/instances?node=job").refused(400, "invalid").await;
    rig.request("GET /api/v1/instances?definition=p&node=nope").refused(404, "not-found").await;
    assert_eq!(
        rig.request("GET /api/v1/unfinished").ok().await["versions"],
        json!([
            {"definition": "p", "version": 1, "active": 40, "suspended": 0, "with_incident": 2},
            {"definition": "p", "version": 2, "active": 78, "suspended": 1, "with_incident": 1},
        ])
    );
    assert_eq!(
        rig.request("GET /api/v1/instances?after=40").ok().await["items"][0]["node_names"],
        json!(["Work"])
    );
}

#[tokio::test]
async fn children_forks_and_runs_are_listed() {
    let rig = Rig::deployed(FAN).await;
    let engine = &rig.engine;
    for source in SHOP {
        engine.deploy(source).await.unwrap();
    }
    let order = json!({"order": "a", "collect": true, "items": [{"price": 1, "quantity": 1}]});
    engine.start("order").variables(&order).await.unwrap();
    let begun = engine.position().await.unwrap();
    for job in 1..=4 {
        engine.complete(job).await.unwrap();
    }
    engine.fork(1, begun).await.unwrap();
    engine.start("fan").variables(&json!({"list": [1]})).await.unwrap();
    assert_eq!(instances(&rig, "parent=1&state=completed").await, [2]);
    assert_eq!(instances(&rig, "forked_from=1").await, [3]);
    assert_eq!(instances(&rig, "runs=true").await, [4]);
    let run = &rig.request("GET /api/v1/instances?runs=true").ok().await["items"][0]["run"];
    assert_eq!(*run, json!({"step_count": 2, "done_count": 0, "cost": 0}));
}

#[tokio::test]
async fn tokens_are_counted_in_instances_of_every_size_as_they_shrink() {
    let rig = Rig::deployed(FAN).await;
    for items in [3, 40] {
        rig.engine.start("fan").variables(&json!({"list": vec![0; items]})).await.unwrap();
    }
    rig.engine.take("work").limit(5).await.unwrap();
    for (done, job) in (1..).zip(rig.engine.jobs().await.unwrap()).take(42) {
        rig.engine.complete(job.id).await.unwrap();
        let load = rig.engine.node_loads("fan", None).await.unwrap();
        let load: Vec<_> = load.iter().map(|load| (&*load.node, load.token_count)).collect();
        assert_eq!(load, [("jobs", 43 - done), ("pauses", 43)]);
    }
    assert_eq!(instances(&rig, "definition=fan&node=jobs").await, [2]);
    assert!(rig.engine.verify().await.unwrap().is_ok());
}

#[tokio::test]
async fn a_history_is_read_from_its_end_and_in_brief() {
    let rig = Rig::deployed(FAN).await;
    let mut positions = Vec::new();
    rig.engine.start("fan").variables(&json!({"list": vec![0; 20]})).await.unwrap();
    for _ in 0..80 {
        positions.push(rig.engine.instance(1).await.unwrap().position);
        rig.engine.publish("between").await.unwrap();
        rig.engine.set_variables(1, &json!({"text": "x".repeat(600)})).await.unwrap();
    }
    positions.push(rig.engine.position().await.unwrap());
    assert_eq!(listed(&rig, "instances/1/history?brief=true", "position").await, positions);
    let first = async |brief| {
        rig.request(&format!("GET /api/v1/instances/1/history?brief={brief}")).ok().await["items"][0].take()
    };
    let (brief, whole) = (first(true).await, first(false).await);
    let told: Vec<_> =
        whole["events"].as_array().unwrap().iter().filter(|event| event["bookkeeping"] == false).collect();
    assert_eq!((&brief["events"], &brief["more_event_count"]), (&json!(told[..12]), &json!(told.len() - 12)));
}

#[tokio::test]
async fn a_pruned_history_ends_where_pruning_has_left_it() {
    let rig = Rig::deployed(&one_job("")).await;
    let engine = &rig.engine;
    for _ in 0..140 {
        engine.disable("p").await.unwrap();
        engine.enable("p").await.unwrap();
    }
    engine.cancel(engine.start("p").await.unwrap()).await.unwrap();
    engine.prune(std::time::Duration::ZERO).await.unwrap();
    let positions = listed(&rig, "definitions/p/history?", "position").await;
    assert!(positions[0] > 200, "{positions:?}");
    for before in [0, 100, positions[0] - 1, positions[0]] {
        assert_eq!(engine.definition_history("p").before(before).await.unwrap(), []);
    }
}

#[tokio::test]
async fn each_held_message_says_why_it_waits() {
    let rig = Rig::deployed(SHOP[1]).await;
    let engine = &rig.engine;
    let inbound = one_job("").replace("<process", r#"<message id="m" name="placed"/><process"#).replace(
        r#"<startEvent id="start"/>"#,
        r#"<startEvent id="start"><messageEventDefinition messageRef="m"/></startEvent>"#,
    );
    engine.deploy(FAN).await.unwrap();
    engine.deploy(inbound).max_active(1).await.unwrap();
    for key in ["halted", "early"] {
        engine.start("delivery").key(key).variables(&json!({"order": key, "collect": false})).await.unwrap();
    }
    for job in [1, 2] {
        engine.complete(job).await.unwrap();
    }
    engine.suspend(1).await.unwrap();
    engine.publish("placed").key("a").await.unwrap();
    let messages = [
        ("unknown", "", json!(["no-catcher", null, null])),
        ("parcel delivered", "halted", json!(["halted", "delivery", 1])),
        ("parcel delivered", "early", json!(["no-waiter", "delivery", 2])),
        ("parcel delivered", "other", json!(["no-waiter", "delivery", null])),
        ("parcel delivered", "", json!(["no-key", "delivery", null])),
        ("placed", "a", json!(["joined", "p", 3])),
        ("placed", "b", json!(["no-room", "p", null])),
    ];
    for (name, key, _) in &messages {
        engine.publish(name).key(key).await.unwrap();
    }
    let held = async |query: &str| {
        let page = rig.request(&format!("GET /api/v1/messages?{query}")).ok().await;
        let why = |message: &Value| {
            json!(["cause", "definition", "instance"].map(|field| &message["holds"][0][field]))
        };
        page["items"].as_array().unwrap().iter().map(why).collect::<Vec<_>>()
    };
    let whys = messages.map(|(.., why)| why);
    assert_eq!(held("").await, whys);
    assert_eq!(held("name=placed&after=6").await, whys[6..]);
    engine.resume(1).await.unwrap();
    assert_eq!(held("limit=2").await, [whys[0].clone(), whys[2].clone()]);
}
