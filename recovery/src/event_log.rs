//! Completed activities as CSV, for process mining.

use std::collections::{HashMap, HashSet};

use perdure_graph::{Fault, Role};
use perdure_journal::{InstanceEvent, InstanceId, NodeIx, NodeRow, Position, StepStatus, Text};

use crate::Reader;
use crate::export::time;
use crate::trace::Moment;

pub const EVENT_LOG_HEADING: &str = "case,activity,time,resource,definition,node\r\n";

impl Reader {
    /// One instance's rows. What a fork has copied is in its source's.
    pub fn event_log(&mut self, id: InstanceId) -> Result<Vec<String>, Fault> {
        // By token or, in a run, by step.
        let mut workers = HashMap::<u64, Option<Text>>::new();
        let (mut rows, mut logged) = (Vec::new(), HashSet::new());
        self.trace(id, Position::MAX, &mut |moment| {
            let Moment { instance, event, header, definition, table, is_copied } = moment;
            let is_run = instance.progress.is_some();
            let place = |token| if is_run { instance.token(token).node.into() } else { token };
            let mut log = |node: NodeIx, resource: Option<Text>| {
                let node = table.node(node);
                let name = node.name.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>();
                let activity = if name.is_empty() { node.id.to_string() } else { name.join(" ") };
                let resource = resource.unwrap_or_default();
                let cells = [
                    &*id.to_string(),
                    &activity,
                    &time(header.time.wall_ms),
                    &resource,
                    definition,
                    &node.id,
                ];
                rows.extend((!is_copied).then(|| cells.map(cell).join(",") + "\r\n"));
            };
            let actor = || header.actor.as_ref().map(|actor| actor.name.clone());
            match event {
                InstanceEvent::JobCompleted { token, .. } => _ = workers.insert(place(*token), actor()),
                InstanceEvent::TaskActed { token, action, by, .. } if action.ends_task() => {
                    let by = by.clone().or_else(actor);
                    if is_run {
                        workers.insert(place(*token), by);
                    } else {
                        // A rejection or a return is work done too, although its node never completes.
                        logged.insert(*token);
                        log(instance.token(*token).node, by);
                    }
                }
                InstanceEvent::NodeCompleted { token, .. } if !is_run => {
                    let (done, worker) = (instance.token(*token), workers.remove(token).flatten());
                    if !logged.remove(token)
                        && matches!(done.role, Role::Plain | Role::Iteration(_))
                        && is_activity(table.node(done.node))
                    {
                        log(done.node, worker);
                    }
                }
                InstanceEvent::StepSettled { node, status: StepStatus::Completed, .. }
                    if !matches!(&*table.node(*node).element, "trigger" | "terminal") =>
                {
                    log(*node, workers.remove(&(*node).into()).flatten())
                }
                _ => {}
            }
        })?;
        Ok(rows)
    }
}

fn is_activity(node: &NodeRow) -> bool {
    let element = &*node.element;
    !(element.ends_with("Event") || element.ends_with("Gateway") || NOT_WORK.contains(&element))
}

/// The elements of approval flows that stand for events and gateways.
const NOT_WORK: [&str; 5] = ["start", "end", "decision", "fork", "join"];

/// A spreadsheet takes a cell for a formula by its first character, and some pass over blanks before that.
fn cell(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula { "'" } else { "" };
    match text.contains([',', ';', '"', '\t', '\r', '\n']) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
    }
}

#[test]
fn no_cell_is_a_formula_or_ends_early() {
    for (text, written) in [
        ("plain", "plain"),
        ("=1+1", "'=1+1"),
        (" @a", "' @a"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("\tx", "\"'\tx\""),
        ("\rx", "\"'\rx\""),
        ("a,\"b\"\n", "\"a,\"\"b\"\"\n\""),
    ] {
        assert_eq!(cell(text), written);
    }
}
