use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Duration;

use perdure::{Engine, ErrorKind};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::{Site, kind};

/// Takes nothing until its gate is dropped.
struct Stalling(mpsc::Receiver<()>, UnboundedSender<Vec<u8>>);

impl Write for Stalling {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.send(bytes.to_vec()).map_err(io::Error::other)?;
        let _ = self.0.recv();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn an_export_to_a_stalled_writer_lets_go_of_the_store_and_loses_nothing() {
    let (site, killed) = (Site::new(), Site::new());
    let engine = site.with_order(Engine::builder(), true).await;
    for _ in 0..8 {
        engine.start("order").variables(&serde_json::json!({"text": "x".repeat(30_000)})).await.unwrap();
    }
    std::fs::copy(&site.path, &killed.path).unwrap();
    let plain = site.path.with_extension("jsonl");
    let count = engine.export(std::fs::File::create(&plain).unwrap()).await.unwrap();

    let reader = killed.open(Engine::builder().read_only(true)).await;
    let ((gate, held), (out, mut chunks)) = (mpsc::channel(), unbounded_channel());
    let export = tokio::spawn(reader.export(Stalling(held, out)).into_future());
    let mut written = chunks.recv().await.unwrap();
    killed.open(Engine::builder().lock_timeout(Duration::from_secs(60))).await.start("order").await.unwrap();
    drop(gate);
    assert_eq!(export.await.unwrap().unwrap(), count);
    while let Some(chunk) = chunks.recv().await {
        assert!(chunk.ends_with(b"\n"));
        written.extend(chunk);
    }
    assert!(written == std::fs::read(plain).unwrap());

    let (out, _) = unbounded_channel();
    assert_eq!(kind(engine.export(Stalling(mpsc::channel().1, out)).await), ErrorKind::Io);
}

#[test]
fn a_copy_that_is_dropped_comes_to_nothing() {
    let site = Site::new();
    let (link, backup) = (site.path.with_extension("link"), site.path.with_extension("backup"));
    for compacts in [false, true] {
        // Dropping the runtime waits for the copy's thread.
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let engine = site.with_order(Engine::builder(), true).await;
            let ((gate, held), (tell, mut told)) = (mpsc::channel::<()>(), unbounded_channel());
            let watch = move |_| _ = (tell.send(()), held.recv());
            let copy = if compacts {
                engine.shutdown().await.unwrap();
                std::fs::hard_link(&site.path, &link).unwrap();
                perdure::compact(&site.path).progress(watch).into_future()
            } else {
                engine.backup(&backup).progress(watch).into_future()
            };
            tokio::select! {
                done = copy => panic!("{done:?}"),
                _ = told.recv() => drop(gate),
            }
        });
    }
    assert!(std::fs::read(&site.path).unwrap() == std::fs::read(link).unwrap(), "it has been replaced");
    assert_eq!(std::fs::read_dir(site.path.parent().unwrap()).unwrap().count(), 2);
}

#[test]
fn a_runtime_without_timers_is_refused() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let error = runtime.block_on(Engine::builder().open(&Site::new().path)).unwrap_err();
    assert!(error.to_string().contains("enable_time"), "{error}");
}

#[tokio::test]
async fn erasing_a_key_is_safe_to_repeat_and_an_unknown_instance_is_not_found() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    let id = engine.start("order").key("42").await.unwrap();
    assert_eq!(kind(engine.erase_key("42").await), ErrorKind::Conflict);
    engine.cancel(id).await.unwrap();
    assert_eq!(engine.erase_key("42").await.unwrap().instances, [id]);
    let again = engine.erase_key("42").await.unwrap();
    assert_eq!((again.instances, again.message_count), (vec![], 0));
    assert_eq!(kind(engine.erase(id + 1).await), ErrorKind::NotFound);
}
