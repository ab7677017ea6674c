//! A message start, a gateway, two jobs and a message awaited under a timer, with a kilobyte of variables.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState, Job, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{
    RUNS, Result, chains_per_second, count, folder, in_parallel, median, per_second, random_key, scaled,
    share,
};

const INSTANCES: u64 = 100_000;
const CALLERS: u64 = 512;
/// Placed, and not yet charged.
const IN_FLIGHT: usize = 1024;
/// An order is delivered once so many later ones have been charged, so its message finds it waiting.
const WAITING: usize = 2 * IN_FLIGHT;
const CHECKED_IN_FULL: usize = 100;

#[derive(Serialize)]
struct Order {
    #[serde(skip)]
    key: String,
    parcel: String,
    total: u64,
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    article: String,
    price: u64,
    quantity: u64,
}

#[derive(Deserialize)]
struct Bill {
    parcel: String,
    total: u64,
}

struct Shop {
    orders: Vec<Order>,
    room: Semaphore,
    /// The parcels of the orders that have been charged and not yet delivered.
    underway: Mutex<VecDeque<String>>,
}

pub fn run() -> Result<Value> {
    let (chains, instances) = (chains_per_second()?, scaled(INSTANCES));
    let runs = (0..RUNS).map(|_| {
        let time = many_at_once(instances)?;
        eprintln!("order: {} instances a second", per_second(instances, time));
        Ok(time)
    });
    let orders = per_second(instances, median(runs.collect::<Result<_>>()?));
    Ok(json!({
        "instances": instances,
        "per_second": orders,
        "chain_per_second": chains,
        "chain_ratio": share(orders, chains),
    }))
}

fn order(number: u64) -> Order {
    let mut random = fastrand::Rng::with_seed(number);
    let mut item = || Item {
        article: random_key(random.u64(..)),
        price: random.u64(10..100),
        quantity: random.u64(1..10),
    };
    let items = (0..14).map(|_| item()).collect();
    Order { key: random_key(number), parcel: random_key(!number), total: random.u64(..1000), items }
}

/// From the first message until the last instance's end is on disk.
#[tokio::main]
async fn many_at_once(instances: u64) -> Result<Duration> {
    let orders = (0..instances).map(order).collect();
    let shop = Arc::new(Shop { orders, room: Semaphore::new(IN_FLIGHT), underway: Mutex::default() });
    let (folder, till) = (folder()?, shop.clone());
    let builder = Engine::builder()
        .concurrency(IN_FLIGHT)
        .handler("book", |job: Job| async move { Ok(json!({"by": job.node()})) });
    let builder = builder.handler("charge", move |job: Job| {
        let shop = till.clone();
        async move {
            assert!(!job.is_idempotent());
            let Bill { parcel, total } = job.variables()?;
            shop.underway.lock().unwrap().push_back(parcel);
            shop.room.add_permits(1);
            Ok(json!({"charged": total}))
        }
    });
    let engine = builder.open(folder.path().join("order.db")).await?;
    engine.deploy(include_str!("order.bpmn")).await?;

    let began = Instant::now();
    let both = (engine.clone(), shop.clone());
    in_parallel(CALLERS, instances, move |number| {
        let (engine, shop) = both.clone();
        async move {
            shop.room.acquire().await?.forget();
            tokio::try_join!(
                place(&engine, &shop.orders[number as usize]),
                deliver(&engine, &shop, WAITING)
            )?;
            Ok(())
        }
    })
    .await?;
    engine.idle().await?;
    let (both, left) = ((engine.clone(), shop.clone()), shop.underway.lock().unwrap().len());
    in_parallel(CALLERS, left as u64, move |_| {
        let (engine, shop) = both.clone();
        async move { deliver(&engine, &shop, 0).await }
    })
    .await?;
    engine.idle().await?;
    let time = began.elapsed();

    check(&engine, &shop.orders).await?;
    engine.shutdown().await?;
    Ok(time)
}

async fn place(engine: &Engine, order: &Order) -> Result<()> {
    assert_eq!(engine.publish("placed").key(&order.key).variables(order).await?.outcome, Outcome::Started);
    Ok(())
}

/// The oldest parcel, if more than so many are under way.
async fn deliver(engine: &Engine, shop: &Shop, kept: usize) -> Result<()> {
    let parcel = {
        let mut underway = shop.underway.lock().unwrap();
        if underway.len() > kept { underway.pop_front() } else { None }
    };
    let Some(parcel) = parcel else { return Ok(()) };
    // On a busy machine the charge may still be on its way. A held message would spare its order the wait.
    let message = || engine.publish("delivered").key(&parcel).ttl(Duration::ZERO);
    for _ in 0..1000 {
        if message().variables(&json!({"signed": true})).await?.outcome == Outcome::Delivered {
            return Ok(());
        }
    }
    Err(format!("no order waits for the parcel {parcel}").into())
}

async fn check(engine: &Engine, orders: &[Order]) -> Result<()> {
    assert_eq!(count(engine, InstanceState::Completed).await?, orders.len() as u64);
    assert_eq!((engine.handled().completed, engine.handled().failed), (2 * orders.len() as u64, 0));
    for order in orders.iter().step_by(orders.len().div_ceil(CHECKED_IN_FULL)) {
        let mut expected = serde_json::to_value(order)?;
        assert!(expected.to_string().len() >= 1024);
        expected["by"] = if order.total > 500 { "freight" } else { "post" }.into();
        (expected["charged"], expected["signed"]) = (order.total.into(), true.into());
        let found = engine.instance(engine.instances().key(&order.key).await?[0].id).await?;
        assert_eq!(found.variables.to::<Value>()?, expected);
    }
    Ok(())
}
