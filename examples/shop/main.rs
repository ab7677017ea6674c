//! A busy little shop, and the console on it: `cargo run --example shop`, with an address if 127.0.0.1:8080 is taken.
//!
//! The store is new at each start. One payment in it was cut off by a crash, a large order and a refund wait for
//! approval, a pipeline restocks the shelves, and orders go on coming.

mod staff;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use perdure::Engine;
use perdure_server::{Access, Server};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;

const DEFINITIONS: [(&str, &str); 4] = [
    ("order.bpmn", include_str!("order.bpmn")),
    ("delivery.bpmn", include_str!("delivery.bpmn")),
    ("refund.json", include_str!("refund.json")),
    ("restock.yaml", include_str!("restock.yaml")),
];

const GOODS: [(&str, f64); 5] =
    [("teapot", 34.5), ("kettle", 59.0), ("cup", 7.25), ("green tea", 11.8), ("tray", 18.0)];

fn key(number: usize) -> String {
    format!("A-{}", 1000 + number)
}

fn order(number: usize) -> Value {
    let (item, price) = GOODS[number % GOODS.len()];
    let quantity = if number == 14 { 40 } else { 1 + number % 3 };
    let card = if number % 9 == 5 { "expired" } else { "valid" };
    let city = if number == 11 { "Atlantis" } else { ["Lisbon", "Oslo", "Ghent"][number % 3] };
    let items = [json!({"item": item, "price": price, "quantity": quantity})];
    json!({"order": key(number), "items": items, "card": card, "city": city, "collect": number == 1})
}

async fn place(engine: &Engine, number: usize) -> perdure::Result<u64> {
    engine.start("order").key(key(number)).variables(&order(number)).actor("webshop").await
}

async fn hand_over(engine: &Engine, number: usize) -> perdure::Result<()> {
    let receipt = json!({"signed": true});
    engine.publish("parcel delivered").key(key(number)).variables(&receipt).actor("carrier").await.map(drop)
}

/// The engine stops while the bank has yet to answer.
async fn crash_in_mid_payment(path: &Path) -> perdure::Result<()> {
    let is_charging = Arc::new(Notify::new());
    let tell = Arc::clone(&is_charging);
    let silent_bank = move |_| {
        tell.notify_one();
        std::future::pending::<Result<(), perdure::JobError>>()
    };
    let engine =
        staff::hired().handler("charge", silent_bank).shutdown_deadline(Duration::ZERO).open(path).await?;
    for (name, source) in DEFINITIONS {
        engine.deploy(source).file_name(name).actor("developer").await?;
    }
    place(&engine, 1).await?;
    is_charging.notified().await;
    engine.shutdown().await
}

async fn fill(engine: &Engine) -> perdure::Result<()> {
    for number in 2..=16 {
        place(engine, number).await?;
        engine.idle().await?;
        if number <= 10 && number != 5 {
            hand_over(engine, number).await?;
        }
    }
    let refund = json!({"order": key(3), "amount": 11.8, "complaint": "The packet was torn"});
    let refund = engine.start("refund").key(key(3)).variables(&refund).actor("support").await?;
    engine.send_copies(refund, ["accountant"]).actor("support").await?;
    for task in engine.tasks().for_user("support").await? {
        engine.approve(task.id).comment("The photo shows the tear").actor("support").await?;
    }
    for supplier in ["tea garden", "pottery"] {
        engine
            .start("restock")
            .key(supplier)
            .variables(&json!({"supplier": supplier}))
            .actor("buyer")
            .await?;
    }
    // Neither of these finds a taker: there is no such order, and no such node.
    let day = Duration::from_secs(24 * 60 * 60);
    engine.publish("parcel delivered").key("A-0999").variables(&json!({"signed": false})).ttl(day).await?;
    engine.publish("review posted").key(key(2)).variables(&json!({"stars": 5})).ttl(day).await?;
    engine.idle().await
}

async fn trade(engine: &Engine) -> perdure::Result<()> {
    for number in 17.. {
        tokio::time::sleep(Duration::from_secs(8)).await;
        place(engine, number).await?;
        if order(number - 4)["card"] == "valid" {
            hand_over(engine, number - 4).await?;
        }
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8080".into());
    let listener = TcpListener::bind(&address).await.map_err(|error| {
        format!("cannot listen on {address}: {error}; give another: cargo run --example shop 127.0.0.1:8081")
    })?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("shop.db");
    crash_in_mid_payment(&path).await?;
    let engine = staff::hired().open(path).await?;
    fill(&engine).await?;

    println!("The shop is open: http://{}/", listener.local_addr()?);
    let server = Server::new(engine.clone(), Access::Loopback);
    tokio::select! {
        served = server.serve(listener, async { drop(tokio::signal::ctrl_c().await) }) => served?,
        traded = trade(&engine) => traded?,
    }
    Ok(engine.shutdown().await?)
}
