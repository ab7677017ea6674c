//! What an event names by number, looked up in its instance and put into a phrase.

use perdure_graph::{Instance, NodeState, ROOT_TOKEN, Role};
use perdure_journal::{Awaits, Due, FlowIx, NodeIx, NodeTable, Text, Time, TokenId, WaiterId};

use super::told::{Told, due_time, told};

pub(super) struct Teller<'a> {
    /// As it is before the event.
    pub instance: &'a Instance,
    pub name: &'a str,
    pub table: &'a NodeTable,
    /// How many flows leave each node.
    pub ways_out: &'a [usize],
    pub time: Time,
}

impl Teller<'_> {
    /// A node's id, with its name if that says more.
    pub fn called(&self, node: NodeIx) -> String {
        let row = self.table.node(node);
        called(&row.id, &row.name)
    }

    pub fn targets(&self, flows: &[FlowIx]) -> String {
        flows.iter().map(|flow| self.called(self.table.flow(*flow).target)).collect::<Vec<_>>().join(", ")
    }

    /// Where a node had a choice, it names the flows that it chose.
    pub fn onward(&self, token: TokenId, taken: &[FlowIx]) -> String {
        if taken.is_empty() {
            return "completed".into();
        }
        let node = self.instance.token(token).node;
        if self.ways_out[node as usize] <= taken.len() {
            return format!("completed, on to {}", self.targets(taken));
        }
        let chosen = taken.iter().map(|flow| self.table.flow(*flow));
        let chosen = chosen
            .map(|flow| format!("flow {} to {}", called(&flow.id, &flow.name), self.called(flow.target)));
        format!("chose {}", chosen.collect::<Vec<_>>().join(", "))
    }

    pub fn node(&self, node: NodeIx) -> Option<Text> {
        Some(self.table.node(node).id.clone())
    }

    pub fn token(&self, id: TokenId, kind: &'static str, text: impl Into<String>) -> Told {
        if id == ROOT_TOKEN {
            return told(kind, text);
        }
        let token = self.instance.token(id);
        let iteration = if let Role::Iteration(index) = token.role { Some(index) } else { None };
        let text = match iteration {
            Some(index) => format!("#{} {}", index + 1, text.into()),
            None => text.into(),
        };
        told(kind, text).at_row(self.table.node(token.node)).with("token", id).with("iteration", iteration)
    }

    /// A pipeline's step has waiters for several purposes, which stand in the place of a trigger's number.
    pub fn purpose(&self, trigger: u32) -> &'static str {
        match (self.instance.progress.is_some(), trigger) {
            (true, 1) => " its suspension's",
            (true, 2) => " its time limit's",
            (true, 3) => " its backoff's",
            _ => "",
        }
    }

    pub fn attempt(&self, token: TokenId, backoff_until_ms: Option<i64>) -> String {
        let next =
            backoff_until_ms.map(|at| format!(" (the next is at {})", due_time(Due::Elapsed(at), self.time)));
        match &self.instance.token(token).state {
            NodeState::Job(job) if job.attempts > 1 => {
                format!(" in attempt {} of {}{}", job.failures + 1, job.attempts, next.unwrap_or_default())
            }
            _ => String::new(),
        }
    }

    /// Of the token's job or task.
    pub fn work(&self, token: TokenId, kind: &'static str, what: &str) -> Told {
        let (noun, id) = match &self.instance.token(token).state {
            NodeState::Job(job) => ("job", job.id),
            NodeState::Task(task) => ("task", task.id),
            _ => return self.token(token, kind, format!("its work {what}")),
        };
        self.token(token, kind, format!("{noun} {id} {what}")).with(noun, id)
    }

    pub fn until(&self, token: TokenId, kind: &'static str, what: &str, elapsed_ms: i64) -> Told {
        let until = due_time(Due::Elapsed(elapsed_ms), self.time);
        self.work(token, kind, &format!("{what} until {until}")).with("until", until)
    }

    pub fn waiter(&self, id: WaiterId, kind: &'static str, lead: &str, next: Option<Awaits>) -> Told {
        let waiter = &self.instance.waiters[&id];
        let told = told(kind, format!("{lead}{}", self.purpose(waiter.trigger)))
            .at_row(self.table.node(waiter.node))
            .with("waiter", id);
        told.with_trigger(
            next.unwrap_or(waiter.awaits),
            waiter.name.as_deref(),
            waiter.key.as_deref(),
            self.time,
        )
    }
}

fn called(id: &str, name: &Option<Text>) -> String {
    match name.as_deref().filter(|name| *name != id) {
        Some(name) => format!("`{id}` ({})", name.split_whitespace().collect::<Vec<_>>().join(" ")),
        None => format!("`{id}`"),
    }
}
