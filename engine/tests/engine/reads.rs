use std::time::{Duration, UNIX_EPOCH};

use perdure::{Engine, ErrorKind, Head, InstanceState};

use crate::{CASE, Site, json, kind};

#[tokio::test]
async fn an_instance_shows_what_it_waits_for() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    engine.deploy(CASE).await.unwrap();
    let id = engine
        .start("case")
        .key("7")
        .variables(&json(r#"{"patience":"P1D","reviewer":"ada"}"#))
        .await
        .unwrap();
    let case = engine.instance(id).await.unwrap();
    assert_eq!(
        (&*case.timers[0].node, case.timers[0].due),
        ("late", case.started + Duration::from_secs(86_400))
    );
    assert_eq!((&*case.messages[0].name, case.messages[0].key.as_deref()), ("note", Some("7")));
    let review = engine.instance(case.children[0]).await.unwrap();
    assert_eq!((review.parent, &review.waiting[..]), (Some(id), &["decide".to_owned()][..]));
    assert_eq!(review.tasks[0].actors, ["ada"]);
}

#[tokio::test]
async fn history_comes_in_pages_and_each_position_shows_the_state_then() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    let id = engine.start("order").variables(&json(r#"{"n":0}"#)).await.unwrap();
    for n in 1..4 {
        engine.set_variables(id, &serde_json::json!({"n": n})).actor("ada").reason("a typo").await.unwrap();
    }
    let history = engine.history(id).await.unwrap();
    assert_eq!((history[1].actor.as_deref(), history[1].reason.as_deref()), (Some("ada"), Some("a typo")));
    assert_eq!(engine.history(id).after(history[0].position).limit(2).await.unwrap(), history[1..3]);
    for (n, record) in history.iter().enumerate() {
        let then = engine.instance(id).at(record.position).await.unwrap();
        assert_eq!((then.position, then.variables), (record.position, json(&format!(r#"{{"n":{n}}}"#))));
    }
    assert_eq!(engine.instance(id).at(history[3].time).await.unwrap().position, history[3].position);
    assert_eq!(kind(engine.instance(id).at(UNIX_EPOCH).await), ErrorKind::NotFound);
    assert_eq!(kind(engine.history(id + 1).await), ErrorKind::NotFound);
    assert_eq!(kind(engine.ended(id + 1).await), ErrorKind::NotFound);
    let deployed = engine.definition_history("order").await.unwrap().remove(0);
    assert!(deployed.events.iter().any(|event| event.kind == "starter-opened"));
}

#[tokio::test]
async fn instances_are_filtered() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    for key in ["a", "b", "a"] {
        let id = engine.start("order").key(key).await.unwrap();
        if id == 1 {
            engine.cancel(id).await.unwrap();
        }
    }
    let all = || engine.instances();
    let cases = [
        (all().key("a"), vec![1, 3]),
        (all().key("a").state(InstanceState::Active), vec![3]),
        (all().definition("order").after(1).limit(1), vec![2]),
        (all().after(u64::MAX), vec![]),
        (all().limit(0), vec![]),
    ];
    for (query, expected) in cases {
        assert_eq!(query.await.unwrap().iter().map(|instance| instance.id).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn a_noted_head_holds_for_its_own_journal_only() {
    let (site, other) = (Site::new(), Site::new());
    let engine = site.with_order(Engine::builder(), true).await;
    engine.start("order").await.unwrap();
    let head: Head = engine.verify().await.unwrap().head.to_string().parse().unwrap();
    engine.start("order").await.unwrap();
    assert!(engine.verify().head(head).await.unwrap().is_ok());
    assert!(!other.with_order(Engine::builder(), true).await.verify().head(head).await.unwrap().is_ok());
    assert_eq!(kind("12:beef".parse::<Head>()), ErrorKind::Invalid);
}

#[tokio::test]
async fn the_conditions_on_a_list_hold_together_and_for_its_count_and_its_outlines() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), CASE).await;
    for _ in 0..3 {
        engine.start("case").variables(&json(r#"{"patience": "P1D", "reviewer": "ann"}"#)).await.unwrap();
    }
    let all = || engine.instances();
    for (query, ids) in [
        (
            (|all| all.called_by([3])) as fn(perdure::Query<_>) -> perdure::Query<perdure::query::Instances>,
            vec![4],
        ),
        (|all| all.called_by([5, 1, 1]), vec![2, 6]),
        (|all| all.called_by([]), vec![]),
        (|all| all.called_by([1, 5]).among([6, 4, 1]), vec![6]),
        (|all| all.definition("review").at_node("decide").among([4, 3, 2]).before(9), vec![4, 2]),
        (|all| all.definition("review").at_node("decide").called_by([1, 5]).before(6), vec![2]),
    ] {
        let summaries = query(all()).await.unwrap();
        assert_eq!(summaries.iter().map(|one| one.id).collect::<Vec<_>>(), ids);
        assert!(summaries.iter().all(|one| one.parent == Some(one.id - 1)));
        assert_eq!(query(all()).count().await.unwrap(), ids.len() as u64);
        let outlines = query(all()).outlines().await.unwrap();
        assert_eq!(outlines.into_iter().map(|one| one.summary).collect::<Vec<_>>(), summaries);
    }
}
