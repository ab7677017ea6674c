//! The engine inside a program: `cargo run --example embed`.
//!
//! It books two seats with the model `booking.bpmn` beside this file: it prices them, waits for the customer's
//! message, and charges a card, which must not happen twice.

use std::path::Path;
use std::sync::Arc;

use perdure::{Engine, Job, JobError};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize)]
struct Booking {
    seats: u64,
}

#[derive(Serialize)]
struct Price {
    cents: u64,
}

#[derive(Deserialize)]
struct Payment {
    cents: u64,
    card: String,
}

#[derive(Serialize, Deserialize)]
struct Paid {
    receipt: String,
}

async fn price(job: Job) -> Result<Price, JobError> {
    let booking: Booking = job.variables()?; // reads the variables that it has fields for
    Ok(Price { cents: booking.seats * 1200 }) // and each of these fields becomes one
}

async fn charge(bank: Arc<Bank>, job: Job) -> Result<Paid, JobError> {
    match bank.charge(&job.variables()?, job.idempotency_key()).await {
        Ok(receipt) => Ok(Paid { receipt }),
        Err(BankError::Declined) => Err(JobError::throw("DECLINED")), // the model catches this
        Err(BankError::NoAnswer) => Err(JobError::interrupted("the bank did not answer")), // it may have paid
    }
}

async fn book(store: &Path, bank: Arc<Bank>) -> perdure::Result<Paid> {
    let engine = Engine::builder()
        .handler("price", price)
        .handler("charge", move |job| charge(Arc::clone(&bank), job))
        .open(store)
        .await?;
    engine.deploy(include_str!("booking.bpmn")).await?; // at every start: the same bytes change nothing

    let id = engine.start("booking").key("42").variables(&Booking { seats: 2 }).await?;
    engine.publish("confirmed").key("42").variables(&json!({"card": "valid"})).await?; // held if it is early
    let booking = engine.ended(id).await?;

    engine.shutdown().await?;
    booking.variables.to()
}

/// Stands for the client of a payment service.
struct Bank;

enum BankError {
    Declined,
    NoAnswer,
}

impl Bank {
    async fn charge(&self, payment: &Payment, idempotency_key: &str) -> Result<String, BankError> {
        match payment.card.as_str() {
            "valid" => Ok(format!("{} cents, as {idempotency_key}", payment.cents)),
            "expired" => Err(BankError::Declined),
            _ => Err(BankError::NoAnswer),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let paid = book(&folder.path().join("perdure.db"), Arc::new(Bank)).await?;
    println!("paid {}", paid.receipt);
    Ok(())
}

#[test]
fn the_model_does_as_its_scenario_says() {
    perdure::scenario::assert_passes("examples/booking.scenario.yaml", &Default::default());
}

#[tokio::test]
async fn two_seats_are_paid_for() {
    let folder = tempfile::tempdir().unwrap();
    let paid = book(&folder.path().join("perdure.db"), Arc::new(Bank)).await.unwrap();
    assert!(paid.receipt.starts_with("2400 cents"), "{}", paid.receipt);
}
