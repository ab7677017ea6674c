//! Too much work slows its own source, and nobody else. The mailbox's bounds are tested beside it.

use perdure::{Engine, InstanceState, Limits};
use serde_json::json;
use tokio::task::JoinSet;

use crate::limits::{flow, process};
use crate::{ORDER, Site};

#[tokio::test]
async fn others_finish_beside_an_instance_that_loops_for_ever() {
    let mut limits = Limits::default();
    (limits.nodes_without_waiting, limits.repeated_work) = (u32::MAX, u64::MAX);
    for looping in [
        r#"<task id="a"/>"#,
        // Its jobs compete with the others' for the handler's one slot.
        r#"<serviceTask id="a"><extensionElements><z:taskDefinition type="charge"/></extensionElements></serviceTask>"#,
        r#"<intermediateCatchEvent id="a"><timerEventDefinition><timeDuration>PT0S</timeDuration>
           </timerEventDefinition></intermediateCatchEvent>"#,
        r#"<scriptTask id="a"><extensionElements>
           <z:script expression="=count(for i in 1..20000 return i)" resultVariable="x"/></extensionElements></scriptTask>"#,
    ] {
        let site = Site::new();
        let builder = Engine::builder().limits(limits).concurrency(1).handler("charge", |_| async { Ok(()) });
        let engine = site.with(builder, ORDER).await;
        engine.deploy(process(&(looping.to_owned() + &flow("again", "a", "a")))).await.unwrap();
        let spinner = engine.start("p").await.unwrap();
        for _ in 0..2 {
            let id = engine.start("order").await.unwrap();
            assert_eq!(engine.ended(id).await.unwrap().state, InstanceState::Completed);
        }
        engine.cancel(spinner).await.unwrap();
        let spun = engine.instance(spinner).await.unwrap();
        assert!(spun.state == InstanceState::Cancelled && spun.position > 6, "{spun:?}");
    }
}

#[tokio::test]
async fn more_callers_than_the_mailbox_holds_wait_and_are_all_served() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), ORDER).await;
    let mut callers = JoinSet::new();
    for nth in 0..6000 {
        let padding = "x".repeat(if nth % 100 == 0 { 100_000 } else { 0 });
        callers.spawn(engine.start("order").variables(&json!({"padding": padding})).into_future());
    }
    let mut ids: Vec<_> = callers.join_all().await.into_iter().map(Result::unwrap).collect();
    ids.sort_unstable();
    assert!(ids.into_iter().eq(1..=6000));
}
