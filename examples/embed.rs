//! The engine inside a program: `cargo run --example embed`.
//!
//! It places two orders with the model beside this file. The second one's card is declined.

use perdure::{Engine, Job, JobError};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Order {
    card: String,
}

#[derive(Serialize)]
struct Receipt {
    receipt: String,
}

/// The model marks this job as not idempotent: after a crash in here, it is not run again unasked.
async fn charge(job: Job) -> Result<Receipt, JobError> {
    let order: Order = job.variables()?;
    if order.card == "expired" {
        return Err(JobError::throw("DECLINED"));
    }
    Ok(Receipt { receipt: format!("paid-{}", job.idempotency_key()) })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let engine = Engine::builder()
        .handler("charge", charge)
        .fallback_handler(|job: Job| async move {
            println!("order {}: {} the goods", job.instance(), job.job_type());
            Ok(())
        })
        .open(folder.path().join("perdure.db"))
        .await?;

    engine.deploy(include_str!("order.bpmn")).await?;
    for card in ["valid", "expired"] {
        let id = engine.start("order").variables(&Order { card: card.into() }).await?;
        let order = engine.ended(id).await?;
        println!("order {id}: {} with {}", order.state, order.variables);
    }
    Ok(engine.shutdown().await?)
}
