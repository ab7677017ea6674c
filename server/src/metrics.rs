//! `/metrics`, in Prometheus's text format.

use std::fmt::{Display, Write};

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use perdure::{Histogram, Metrics};

use crate::caller::Caller;
use crate::{Problem, Role, Server};

pub(crate) async fn scrape(
    State(server): State<Server>,
    caller: Caller,
) -> Result<impl IntoResponse, Problem> {
    caller.must_be(&[Role::Reader])?;
    Ok((
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        text(&server.engine().metrics().await?, server.waiters()),
    ))
}

fn text(metrics: &Metrics, waiters: usize) -> String {
    let (mut out, definitions) = (Text::default(), &metrics.definitions);
    out.begin("instances_started_total", "counter", "Instances started since the store was opened.");
    definitions.iter().for_each(|of| out.sample("", &[("process", &of.id)], of.started));
    out.begin("instances_ended_total", "counter", "Instances ended since the store was opened.");
    for of in definitions {
        of.ended.iter().for_each(|(state, count)| {
            out.sample("", &[("process", &of.id), ("state", state.name())], count)
        });
    }
    out.begin("instances_active", "gauge", "Instances that are active.");
    definitions.iter().for_each(|of| out.sample("", &[("process", &of.id)], of.active));
    out.begin("instances_suspended", "gauge", "Instances that are suspended.");
    definitions.iter().for_each(|of| out.sample("", &[("process", &of.id)], of.suspended));
    out.begin("incidents_total", "counter", "Incidents raised since the store was opened.");
    for of in definitions {
        of.incidents
            .iter()
            .for_each(|(kind, count)| out.sample("", &[("process", &of.id), ("kind", kind.name())], count));
    }
    out.begin("incidents_open", "gauge", "Incidents that are open.");
    definitions.iter().for_each(|of| out.sample("", &[("process", &of.id)], of.open_incidents));
    out.begin("jobs_waiting", "gauge", "Jobs that are on offer.");
    metrics.jobs_waiting.iter().for_each(|(job_type, count)| out.sample("", &[("type", job_type)], count));
    out.begin("messages_held", "gauge", "Messages that are held or joined.");
    out.sample("", &[], metrics.messages_held);
    out.begin("messages_dropped_total", "counter", "Messages dropped or expired with no taker.");
    out.sample("", &[], metrics.messages_dropped);
    out.histogram("timer_lateness_seconds", "How late timers have fired.", &metrics.timer_lateness);
    out.histogram("commit_duration_seconds", "How long commits have taken.", &metrics.commit_time);
    out.histogram("commit_batch_size", "How many records commits have had.", &metrics.batch_size);
    out.begin("store_size_bytes", "gauge", "The length of the store's file.");
    out.sample("", &[], metrics.store_bytes);
    out.begin("long_polls_open", "gauge", "Long polls and event streams that are open.");
    out.sample("", &[], waiters);
    out.lines
}

#[derive(Default)]
struct Text {
    lines: String,
    family: &'static str,
}

impl Text {
    fn begin(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        let _ = writeln!(self.lines, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: Vec<_> =
            labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        let _ = writeln!(self.lines, "{}{suffix}{labels} {value}", self.family);
    }

    fn histogram(&mut self, name: &'static str, help: &str, values: &Histogram) {
        self.begin(name, "histogram", help);
        values
            .buckets
            .iter()
            .for_each(|(bound, count)| self.sample("_bucket", &[("le", &bound.to_string())], count));
        self.sample("_bucket", &[("le", "+Inf")], values.count);
        self.sample("_sum", &[], values.sum);
        self.sample("_count", &[], values.count);
    }
}
