//! The event stream.

use reqwest::{RequestBuilder, Response};
use serde_json::Value;

use crate::rig::{Call, Rig, one_job};

struct Events(Response, String);

impl Events {
    async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(response, String::new())
    }

    async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.1.find("\n\n") else {
                self.1 += str::from_utf8(&self.0.chunk().await.unwrap()?).unwrap();
                continue;
            };
            let event: String = self.1.drain(..end + 2).collect();
            if let Some((id, data)) = event.split_once("\ndata: ") {
                let data: Value = serde_json::from_str(data).unwrap();
                assert_eq!(id, format!("id: {}", data["position"]));
                return Some(data);
            }
        }
    }
}

#[tokio::test]
async fn it_has_each_record_once_and_in_order_and_resumes_where_it_stopped() {
    let rig = Rig::deployed(&one_job("")).await;
    let starts: Vec<_> =
        (0..300).map(|_| tokio::spawn(rig.engine.start("p").reason("a\n\ndata: b").into_future())).collect();
    let mut events = Events::of(rig.request("GET /api/v1/events")).await;
    assert_eq!(events.next().await.unwrap()["definition"], "p");
    for position in 2..=301 {
        let event = events.next().await.unwrap();
        assert_eq!((&event["position"], &event["instance"]), (&position.into(), &(position - 1).into()));
        assert_eq!(event["reason"], "a\n\ndata: b");
    }
    drop((starts, events));
    rig.waiters_are(0).await;

    let mut by_query = Events::of(rig.request("GET /api/v1/events?after=300")).await;
    let mut by_header =
        Events::of(rig.request("GET /api/v1/events?after=0").header("Last-Event-ID", "301")).await;
    assert_eq!(by_query.next().await.unwrap()["position"], 301);
    rig.engine.cancel(7).await.unwrap();
    let mut live = by_header.next().await.unwrap();
    assert_eq!(by_query.next().await.unwrap(), live);
    live.as_object_mut().unwrap().retain(|name, _| name != "instance" && name != "definition");
    assert_eq!(rig.request("GET /api/v1/instances/7/history").ok().await["items"][1], live);

    rig.request("GET /api/v1/events").header("Last-Event-ID", "soon").refused(400, "invalid").await;
    rig.server.stop();
    assert_eq!(by_header.next().await, None);
}

#[tokio::test]
async fn it_passes_over_what_was_pruned_and_shows_nothing_that_was_erased() {
    let rig = Rig::deployed(&one_job("")).await;
    for id in [1, 2] {
        rig.engine.start("p").key("private").request_id(id.to_string()).await.unwrap();
        rig.engine.publish("m").key("private").await.unwrap();
        rig.engine.cancel(id).await.unwrap();
        if id == 1 {
            rig.engine.prune(std::time::Duration::ZERO).await.unwrap();
        }
    }
    rig.engine.erase_key("private").await.unwrap();
    let last = rig.request("GET /api/v1/position").ok().await["position"].take();
    let mut events = Events::of(rig.request("GET /api/v1/events")).await;
    loop {
        let event = events.next().await.unwrap();
        assert!(!event.to_string().contains("private"), "{event}");
        if event["position"] == last {
            break;
        }
    }
}
