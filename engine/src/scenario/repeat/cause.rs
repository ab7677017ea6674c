//! From one command's events back to what had been asked of the engine.

use perdure_graph::JobStatus;
use perdure_journal::{
    Awaits, Cause as Birth, IncidentKind, InstanceEvent, InstanceId, InstanceState, NodeIx, Stream,
    TaskAction, Text, Time, Variables,
};
use perdure_model::Kind;

use super::clock::Timer;
use super::facts::{Fact, Met, Numbers, Work};
use super::yaml::{self, Line};

/// How the machine begins to say why it interrupted a job as it opened the store.
const AFTER_A_CRASH: [&str; 2] = ["the engine stopped", "a commit failed"];

pub(super) enum Cause {
    Asked(Line),
    /// By the same command as the step before.
    AlsoAsked(Line),
    /// A result for a job that a handler had begun, off the record, before its instance was suspended.
    AskedLate {
        instance: InstanceId,
        take: Line,
        report: Line,
    },
    Timer(Stream, Timer),
    Crash,
}

/// One command, as the cast saw it.
pub(super) struct Beat<'a> {
    pub facts: &'a [Fact],
    pub time: Time,
    pub actor: Option<&'a str>,
    pub numbers: &'a Numbers,
    /// Some instance had tokens left to move, so the engine may have gone on by itself.
    pub was_busy: bool,
}

/// What no scenario can do.
pub(super) fn obstacle(fact: &Fact) -> Option<String> {
    let (id, node) = (fact.instance, |node: &NodeIx| &fact.template.table.node(*node).id);
    Some(match &fact.event {
        InstanceEvent::Started { cause: Birth::Fork { instance, .. }, .. } => {
            format!(
                "instance {id} is a `fork` of instance {instance}, and a scenario cannot fork; repeat that one"
            )
        }
        InstanceEvent::Erased {} => format!("the data of instance {id} has been erased"),
        InstanceEvent::Moved { from, to } => {
            format!(
                "instance {id} had a `move` from `{}` to `{}`, and a scenario cannot move a token",
                node(from),
                node(to)
            )
        }
        InstanceEvent::IncidentRaised { kind: IncidentKind::Blocked, .. } => {
            format!("an interceptor blocked instance {id}, and a scenario has no interceptors")
        }
        InstanceEvent::IncidentRaised { kind: IncidentKind::Internal, .. } => {
            format!("instance {id} was halted by the incident `internal`, a fault of the engine's")
        }
        _ => return None,
    })
}

impl Beat<'_> {
    /// Empty if the command began elsewhere, or changed nothing that a scenario looks at.
    pub fn causes(&self) -> Vec<Cause> {
        let mut writes = self.facts.iter().filter_map(|fact| self.write(fact));
        match self.facts.first().map(|first| &first.met) {
            // The engine goes on in nobody's name.
            Some(Met::Written(_)) if self.was_busy && self.actor.is_none() => Vec::new(),
            Some(Met::Written(_)) => {
                writes.next().map(Cause::Asked).into_iter().chain(writes.map(Cause::AlsoAsked)).collect()
            }
            // Those of a failure go first, since it may end their token.
            _ => writes.map(Cause::Asked).chain(self.causes_with_attempts()).collect(),
        }
    }

    fn causes_with_attempts(&self) -> Vec<Cause> {
        // A job's attempts are set just before its failure, or just after its incident is resolved.
        let set = |fact: &Fact| match (&fact.event, &fact.met) {
            (InstanceEvent::AttemptsSet { attempts, .. }, Met::Work(work)) => {
                let left = attempts - work.job.as_ref()?.failures;
                Some(self.at("attempts", fact, work).with("left", left.to_string()).text("actor", self.actor))
            }
            _ => None,
        };
        match self.facts.first().and_then(set) {
            Some(first) => [Cause::Asked(first)]
                .into_iter()
                .chain(Beat { facts: &self.facts[1..], ..*self }.main_causes())
                .collect(),
            None => self
                .main_causes()
                .into_iter()
                .chain(self.facts.iter().filter_map(set).map(Cause::AlsoAsked))
                .collect(),
        }
    }

    fn main_causes(&self) -> Vec<Cause> {
        use InstanceEvent::*;
        // What a command clears away, or counts, before the event that says what it is.
        let is_preamble = |fact: &Fact| {
            matches!(
                fact.event,
                WaiterClosed { .. } | IncidentResolved { .. } | Spent { .. } | ChildStarted { .. }
            )
        };
        let Some(first) = self.facts.first() else { return Vec::new() };
        let index = self.facts.iter().position(|fact| !is_preamble(fact)).unwrap_or(0);
        let (fact, rest) = (&self.facts[index], &self.facts[index + 1..]);
        let stream = Stream::Instance(fact.instance);
        let line = match (&fact.event, &fact.met) {
            (JobHandedOut { .. }, _) => {
                return self.facts.iter().filter_map(|fact| self.hand_out(fact)).collect();
            }
            (JobReleased { token } | JobInterrupted { token }, Met::Work(work)) => {
                let cause = rest.iter().find_map(|fact| match &fact.event {
                    IncidentRaised { message, .. } | StepFailed { message, .. } => {
                        message.split("; the job is not").next()
                    }
                    _ => None,
                });
                match cause {
                    _ if status(work) != Some(JobStatus::WithHandler) => {
                        return vec![Cause::Timer(stream, Timer::Job(*token))];
                    }
                    Some(cause) if !AFTER_A_CRASH.iter().any(|words| cause.starts_with(words)) => {
                        self.at("fail", fact, work).text("message", Some(cause)).flag("panic", true)
                    }
                    _ => return vec![Cause::Crash],
                }
            }
            (LeaseExtended { until_ms, .. }, Met::Work(work)) => {
                self.at("extend", fact, work).with("lease", self.until(*until_ms))
            }
            (TaskActed { action, overridden, by, to, comment, variables, .. }, Met::Work(work)) => self
                .at("act", fact, work)
                .text("actor", by.as_deref())
                .text("action", (*action != TaskAction::Approve).then(|| action.name()))
                .text("to", to.as_deref())
                .variables(variables)
                .text("comment", comment.as_deref())
                .flag("operator", *overridden || by.is_none()),
            (_, Met::Work(work)) => return vec![self.report(fact, work)],
            (WaiterFired { waiter, .. } | WaiterPrimed { waiter, .. }, Met::Waiter(met))
                if matches!(met.awaits, Awaits::Timer(_)) =>
            {
                return vec![Cause::Timer(stream, Timer::Waiter(*waiter))];
            }
            // A start at the trigger, with the same variables, does what a delivery does.
            (Started { cause: Birth::Explicit | Birth::Webhook, .. }, _) => self.start(index),
            (RunReopened {}, _) => self.on("retry", fact.instance),
            _ if matches!(first.event, IncidentResolved { .. }) && !self.was_busy => self.retry(first),
            (Suspended {}, _) => self.on("suspend", fact.instance),
            (Resumed {}, _) => self.on("resume", fact.instance),
            _ if self.was_busy => return Vec::new(),
            _ => match self.facts.iter().filter(|other| other.instance == fact.instance).find_map(ending) {
                _ if !matches!(
                    fact.event,
                    TokenCancelled { .. } | ChildEnded { .. } | MessageDropped { .. } | Ended { .. }
                ) =>
                {
                    return Vec::new();
                }
                Some(InstanceState::Cancelled) => self.on("cancel", fact.instance),
                Some(InstanceState::Withdrawn) => self.on("withdraw", fact.instance),
                _ => return Vec::new(),
            },
        };
        vec![Cause::Asked(line)]
    }

    fn on(&self, name: &'static str, instance: InstanceId) -> Line {
        Line::new(name).with("instance", self.numbers.named(instance)).text("actor", self.actor)
    }

    fn at(&self, name: &'static str, fact: &Fact, work: &Work) -> Line {
        Line::of(name, "node", &fact.template.table.node(work.node).id)
            .with("instance", self.numbers.named(fact.instance))
            .with("nth", (work.nth > 1).then(|| work.nth.to_string()))
    }

    fn until(&self, elapsed_ms: i64) -> String {
        yaml::duration(elapsed_ms.abs_diff(self.time.elapsed_ms))
    }

    fn hand_out(&self, fact: &Fact) -> Option<Cause> {
        let (InstanceEvent::JobHandedOut { lease, .. }, Met::Work(work)) = (&fact.event, &fact.met) else {
            return None;
        };
        Some(Cause::Asked(
            self.at("take", fact, work).with("lease", lease.map(|lease| self.until(lease.until_ms))),
        ))
    }

    fn report(&self, fact: &Fact, work: &Work) -> Cause {
        let line = match &fact.event {
            InstanceEvent::JobCompleted { variables, .. } => {
                let (line, part) = (self.at("complete", fact, work), |name| {
                    named(variables, name).map(|json| yaml::json(json))
                });
                match work.is_asking || fact.template.model.pipeline.is_some() {
                    true if variables.is_empty() => line.flag("no_output", true),
                    true => line.with("output", part("output")).with("route", part("route")),
                    false => line.variables(variables),
                }
            }
            InstanceEvent::JobFailed { message, backoff_until_ms, .. } => {
                let backoff_ms =
                    backoff_until_ms.map_or(0, |until_ms| until_ms.abs_diff(self.time.elapsed_ms));
                let asked = backoff_of_model(fact, work).is_some_and(|model_ms| model_ms != backoff_ms);
                let line = self.at("fail", fact, work).text("message", Some(message));
                line.with("backoff", asked.then(|| yaml::duration(backoff_ms)))
            }
            InstanceEvent::ErrorRaised { code, message, variables, .. } => self
                .at("throw", fact, work)
                .text("code", Some(code))
                .text("message", message.as_deref())
                .variables(variables),
            _ => {
                let awaited = self.facts.iter().find_map(|fact| match &fact.event {
                    InstanceEvent::WaiterOpened { awaits: Awaits::Message, name, key, .. } => {
                        Some((name, key))
                    }
                    _ => None,
                });
                let (name, key) = awaited.unwrap_or((&None, &None));
                self.at("await", fact, work).text("message", name.as_deref()).text("key", key.as_deref())
            }
        };
        let line = match self.facts.first().map(|first| &first.met) {
            Some(Met::Usage { cost, tokens }) if line.name != "throw" => {
                line.with("cost", cost.clone()).with("tokens", (*tokens > 0).then(|| tokens.to_string()))
            }
            _ => line,
        };
        let cannot_be_taken = work.has_incident
            || work.job.as_ref().is_some_and(|job| job.failures >= job.attempts)
            || matches!(status(work), Some(JobStatus::BackingOff { .. } | JobStatus::Interrupted(_)));
        let is_implied = line.name == "complete" && matches!(status(work), Some(JobStatus::Interrupted(_)));
        let report = line.text("actor", self.actor).flag("operator", cannot_be_taken && !is_implied);
        match status(work) {
            Some(JobStatus::Ready) if work.is_halted && !cannot_be_taken => {
                Cause::AskedLate { instance: fact.instance, take: self.at("take", fact, work), report }
            }
            _ => Cause::Asked(report),
        }
    }
}

fn status(work: &Work) -> Option<JobStatus> {
    work.job.as_ref().map(|job| job.status)
}

fn ending(fact: &Fact) -> Option<InstanceState> {
    if let InstanceEvent::Ended { state } = fact.event { Some(state) } else { None }
}

/// None if no attempt follows.
fn backoff_of_model(fact: &Fact, work: &Work) -> Option<u64> {
    let job = work.job.as_ref().filter(|job| job.failures + 1 < job.attempts)?;
    Some(match &fact.template.model.node(work.node).kind {
        Kind::Job(config) if !work.is_asking => config.backoff_ms,
        Kind::Step(step) if !work.is_asking => step.retry.delay_ms(job.failures + 1),
        _ => 0,
    })
}

pub(super) fn named<'a>(variables: &'a Variables, name: &str) -> Option<&'a Text> {
    variables.iter().find(|(given, _)| **given == *name).map(|(_, json)| json)
}
