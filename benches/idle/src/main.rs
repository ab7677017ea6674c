//! Runs one instance up to a timer that is a month away, prints its id, and stays until its input is closed.

use perdure::Engine;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("expected the path of a store")?;
    let engine = Engine::builder().handler("work", |_| async { Ok(()) }).open(path).await?;
    engine.deploy(include_str!("idle.bpmn")).await?;
    let instance = engine.start("idle").await?;
    engine.idle().await?;
    println!("{instance}");
    tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new())).await??;
    Ok(engine.shutdown().await?)
}
