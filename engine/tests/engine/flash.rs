use std::time::{Duration, Instant};

use perdure::{Builder, Engine, ErrorKind, InstanceState, Profile};

use crate::{Site, kind};

fn flash() -> Builder {
    Engine::builder().profile(Profile::Flash).handler("charge", |_| async { Ok(()) })
}

#[tokio::test]
async fn commits_keep_their_distance_under_load() {
    let site = Site::new();
    let engine = site.with_order(flash(), true).await;
    let began = Instant::now();
    let mut callers = tokio::task::JoinSet::new();
    for _ in 0..100 {
        let engine = engine.clone();
        callers.spawn(async move {
            for _ in 0..4 {
                engine.start("order").await.unwrap();
            }
        });
    }
    callers.join_all().await;
    // Each caller has waited for four commits.
    assert!(began.elapsed() >= Duration::from_millis(300));
    engine.idle().await.unwrap();
    assert_eq!(engine.instance(400).await.unwrap().state, InstanceState::Completed);
    assert_eq!(engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn either_profile_opens_what_the_other_has_left_and_only_a_live_store_keeps_readers_out() {
    let (site, killed) = (Site::new(), Site::new());
    let reader = || Engine::builder().read_only(true).lock_timeout(Duration::ZERO);
    site.with_order(Engine::builder(), true).await.shutdown().await.unwrap();
    let engine = site.open(flash()).await;
    let id = engine.start("order").await.unwrap();
    engine.idle().await.unwrap();
    assert_eq!(kind(reader().open(&site.path).await), ErrorKind::Locked);
    assert_eq!(kind(flash().lock_timeout(Duration::ZERO).open(&site.path).await), ErrorKind::Locked);
    std::fs::copy(&site.path, &killed.path).unwrap();
    engine.shutdown().await.unwrap();

    for site in [site, killed] {
        for builder in [reader(), Engine::builder(), flash()] {
            let engine = site.open(builder).await;
            assert_eq!(engine.instance(id).await.unwrap().state, InstanceState::Completed);
            assert_eq!(engine.verify().await.unwrap().problems, []);
        }
    }
}
