use perdure::{Engine, ErrorKind, InstanceState, TaskAction};
use serde_json::json;
use tokio::task::JoinSet;

use crate::{LEAVE, Site, flow, kind, task};

#[tokio::test]
async fn a_task_says_what_it_is_and_shows_a_claim_and_a_suspension() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), LEAVE).await;
    let id = engine.start("leave").actor("u1").await.unwrap();
    let review = task(&engine, id).await;
    assert_eq!(engine.task(review.id).await.unwrap(), review);
    assert_eq!((&*review.definition, review.initiator.as_deref()), ("leave", Some("u1")));
    assert_eq!(
        (review.name.as_deref(), review.form.as_deref()),
        (Some("Review the request"), Some("leave-form"))
    );
    assert_eq!(review.created, engine.instance(id).await.unwrap().started);

    engine.approve(review.id).actor("manager").await.unwrap();
    assert_eq!(kind(engine.task(review.id).await), ErrorKind::NotFound);
    let record = task(&engine, id).await;
    engine.act(record.id, TaskAction::Claim).actor("hr2").await.unwrap();
    let claimed = engine.task(record.id).await.unwrap();
    assert!(claimed.claimed && claimed.actors == ["hr2"]);
    assert_eq!(engine.tasks().for_user("hr1").await.unwrap(), []);
    engine.act(record.id, TaskAction::Release).actor("hr2").await.unwrap();
    assert_eq!(engine.tasks().for_user("hr1").await.unwrap(), std::slice::from_ref(&record));

    engine.suspend(id).await.unwrap();
    assert!(engine.task(record.id).await.unwrap().suspended);
    assert_eq!(engine.tasks().for_user("hr1").await.unwrap(), []);
}

#[tokio::test]
async fn a_bad_action_is_refused_with_its_reason_and_changes_nothing() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), LEAVE).await;
    let id = engine.start("leave").actor("u1").await.unwrap();
    let review = task(&engine, id).await.id;
    let head = engine.verify().await.unwrap().head;
    let act = |action| {
        engine.act(review, action).actor("manager").variables(&json!({"seen": 1, "tf_ccActors": "u9"}))
    };
    for (request, words) in [
        (act(TaskAction::Approve).actor("u1"), "manager"),
        (engine.approve(review), "manager"),
        (act(TaskAction::RemoveActor).to("manager"), "last"),
        (act(TaskAction::Jump).to("record"), "open routing"),
        (act(TaskAction::Approve).variables(&json!({"tf_nextNodeOperator": "u1"})), "open routing"),
        (act(TaskAction::Transfer), "to"),
        (act(TaskAction::Return), "task"),
        (act(TaskAction::Disagree), "countersign"),
        (act(TaskAction::Release), "claim"),
        (engine.approve(review + 1).actor("manager"), "no open task"),
    ] {
        let refusal = request.await.unwrap_err().to_string();
        assert!(refusal.contains(words), "expected `{words}` in: {refusal}");
    }
    assert_eq!(kind(engine.withdraw(id).actor("manager").await), ErrorKind::Forbidden);
    assert_eq!(kind(engine.mark_read(id).actor("u9").await), ErrorKind::NotFound);
    assert_eq!(engine.verify().await.unwrap().head, head);

    act(TaskAction::Approve).await.unwrap();
    let head = engine.verify().await.unwrap().head;
    assert_eq!(kind(act(TaskAction::Approve).await), ErrorKind::NotFound);
    assert_eq!(engine.verify().await.unwrap().head, head);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_who_act_at_once_exactly_one_wins() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), &flow(&[("sign", "task", json!({"assignee": "u1,u2"}))])).await;
    for _ in 0..20 {
        let id = engine.start("p").await.unwrap();
        let sign = task(&engine, id).await.id;
        let race = [engine.approve(sign).actor("u1"), engine.reject(sign).actor("u2")];
        let [approved, rejected] = race.map(|request| tokio::spawn(request.into_future()));
        let winner = match (approved.await.unwrap(), rejected.await.unwrap()) {
            (Ok(_), Err(_)) => (InstanceState::Completed, "u1"),
            (Err(_), Ok(_)) => (InstanceState::Rejected, "u2"),
            both => panic!("{both:?}"),
        };
        let instance = engine.instance(id).await.unwrap();
        let [done] = &instance.done_tasks[..] else { panic!("{instance:?}") };
        assert_eq!((instance.state, done.actor.as_deref().unwrap()), winner);
    }
}

#[tokio::test]
async fn an_operator_overrides_on_record_and_open_routing_allows_a_jump() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    engine.deploy(LEAVE).open_routing(true).await.unwrap();
    let id = engine.start("leave").actor("u1").await.unwrap();
    let jump = engine.act(task(&engine, id).await.id, TaskAction::Jump).to("end");
    jump.actor("admin").as_operator(true).comment("agreed by phone").await.unwrap();
    let done = engine.done_tasks("admin").await.unwrap().remove(0);
    assert_eq!((done.action, done.overridden, &*done.node), (TaskAction::Jump, true, "review"));
    assert_eq!(done.comment.as_deref(), Some("agreed by phone"));
    assert_eq!(engine.instance(id).await.unwrap().state, InstanceState::Completed);
}

#[tokio::test]
async fn each_persons_lists_come_in_pages() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), LEAVE).await;
    let start =
        |n| engine.start("leave").actor(format!("u{}", n % 2)).variables(&json!({"f_ccActors": ["boss"]}));
    (0..9).map(|n| start(n).into_future()).collect::<JoinSet<_>>().join_all().await;
    let reviews = engine.tasks().await.unwrap();
    for review in &reviews[..5] {
        engine.approve(review.id).actor("manager").await.unwrap();
        engine.mark_read(review.instance).actor("boss").await.unwrap();
    }
    let open = || engine.tasks().for_user("manager").limit(3);
    assert_eq!(open().await.unwrap(), reviews[5..8]);
    assert_eq!(open().after(reviews[7].id).await.unwrap(), reviews[8..]);

    let done = engine.done_tasks("manager").after(reviews[0].id).limit(2).await.unwrap();
    assert_eq!(done.iter().map(|task| task.id).collect::<Vec<_>>(), [reviews[1].id, reviews[2].id]);
    assert_eq!(engine.done_tasks("hr1").await.unwrap(), []);

    for (unread, expected) in
        [(false, [(4, true), (5, true), (6, false)]), (true, [(6, false), (7, false), (8, false)])]
    {
        let copies = engine.copies("boss").unread(unread).after(3).limit(3).await.unwrap();
        assert_eq!(copies.iter().map(|copy| (copy.instance, copy.read)).collect::<Vec<_>>(), expected);
    }

    let own = engine.instances().initiator("u1").await.unwrap();
    assert!(own.len() == 4 && own.iter().all(|instance| instance.initiator.as_deref() == Some("u1")));
    engine.withdraw(own[1].id).actor("u1").await.unwrap();
    let active = engine.instances().initiator("u1").state(InstanceState::Active).after(own[0].id).limit(1);
    assert_eq!(active.await.unwrap(), own[2..3]);
    assert_eq!(engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn copies_by_hand_leave_out_blanks_and_repeats() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), LEAVE).await;
    let id = engine.start("leave").await.unwrap();
    engine.send_copies(id, ["u2", "", "u1", "u2"]).await.unwrap();
    engine.mark_read(id).actor("u2").await.unwrap();
    engine.send_copies(id, ["u2"]).await.unwrap();
    let copies = engine.instance(id).await.unwrap().copies;
    assert_eq!(
        copies.iter().map(|copy| (&*copy.user, copy.read)).collect::<Vec<_>>(),
        [("u1", false), ("u2", true)]
    );
}

#[tokio::test]
async fn a_token_is_moved_and_the_past_is_forked() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), LEAVE).await;
    let id = engine.start("leave").key("k").await.unwrap();
    let at_review = engine.instance(id).await.unwrap().position;
    engine.move_token(id, "review", "record").await.unwrap();
    assert_eq!(task(&engine, id).await.node, "record");

    let original = engine.instance(id).await.unwrap();
    let fork = engine.instance(engine.fork(id, at_review).await.unwrap()).await.unwrap();
    assert_eq!(
        (fork.state, fork.key, fork.waiting),
        (InstanceState::Suspended, None, vec!["review".to_owned()])
    );
    assert_eq!(engine.instance(id).await.unwrap(), original);
}
