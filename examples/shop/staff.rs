//! The shop's handlers. They only pretend to work.

use std::time::Duration;

use perdure::{Builder, Engine, Job, JobError, StepOutput};
use serde_json::{Value, json};

pub fn hired() -> Builder {
    Engine::builder()
        .handler("reserve", async |job: Job| Ok(json!({"shelf": format!("B{}", job.instance() % 12 + 1)})))
        .handler("charge", charge)
        .handler("book", book)
        .body("forecast", forecast)
        .body("quote", quote)
        .fallback_handler(async |_: Job| Ok(()))
}

async fn charge(job: Job) -> Result<Value, JobError> {
    if job.variables::<Value>()?["card"] == "expired" {
        return Err(JobError::throw("DECLINED"));
    }
    Ok(json!({"receipt": format!("R-{}", 7000 + job.instance())}))
}

async fn book(job: Job) -> Result<Value, JobError> {
    if job.variables::<Value>()?["city"] == "Atlantis" {
        return Err(JobError::new("the carrier does not deliver to Atlantis"));
    }
    Ok(json!({"tracking": format!("T-{}", 52_000 + job.instance())}))
}

async fn forecast(job: Job) -> Result<StepOutput, JobError> {
    tokio::time::sleep(Duration::from_millis(120)).await;
    if job.attempt() == 1 {
        return Err(JobError::new("the forecasting service is overloaded"));
    }
    Ok(StepOutput::new(&["teapot", "cup", "green tea"]).cost("0.042").tokens(1_850))
}

async fn quote(_: Job) -> Result<StepOutput, JobError> {
    tokio::time::sleep(Duration::from_millis(60)).await;
    Ok(StepOutput::new(&240).cost("0.005"))
}
