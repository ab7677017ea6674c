//! One command's events, each with what it needs of the state that it met.

use std::collections::BTreeMap;
use std::rc::Rc;

use perdure_expr::Number;
use perdure_graph::{Instance, Job, JobStatus, NodeState, Phase, ROOT_TOKEN, Template, Token, Waiter};
use perdure_journal::{InstanceEvent, InstanceId, NodeIx, Text, TokenId};

use crate::request::variables;

/// The number that each instance has in the scenario.
pub(super) struct Numbers(BTreeMap<InstanceId, u64>);

impl Numbers {
    pub fn of(ids: impl Iterator<Item = InstanceId>) -> Self {
        Self(ids.zip(1..).collect())
    }

    pub fn get(&self, id: InstanceId) -> Option<u64> {
        self.0.get(&id).copied()
    }

    /// For a step's `instance`, which a scenario of one does without.
    pub fn named(&self, id: InstanceId) -> Option<String> {
        self.get(id).filter(|_| self.0.len() > 1).map(|number| number.to_string())
    }
}

pub(super) struct Fact {
    pub instance: InstanceId,
    pub template: Rc<Template>,
    pub event: InstanceEvent,
    pub met: Met,
}

pub(super) enum Met {
    Nothing,
    /// That of the token that is given a result.
    Node(NodeIx),
    Waiter(Box<Waiter>),
    Work(Box<Work>),
    /// The scope of variables that a caller may have written. None for the instance's own.
    Written(Option<Spot>),
    /// The first incident that a command resolves, and how many its instance had.
    Incident(Spot, usize),
    /// What the attempt cost, as against the totals that the event has.
    Usage {
        cost: Option<String>,
        tokens: u64,
    },
}

/// A token, as a step names it.
pub(super) struct Spot {
    pub node: NodeIx,
    pub nth: usize,
}

/// A job or task that is acted on.
pub(super) struct Work {
    pub node: NodeIx,
    /// None for a task.
    pub job: Option<Job>,
    /// Among those at its node that the step for this event would count.
    pub nth: usize,
    pub is_asking: bool,
    pub has_incident: bool,
    pub is_halted: bool,
}

impl Met {
    /// `before` has the facts of its command so far.
    pub fn by(event: &InstanceEvent, instance: &Instance, before: &[Fact]) -> Self {
        use InstanceEvent::*;
        let job = |token: &TokenId| work(instance, *token, |other| matches!(other.state, NodeState::Job(_)));
        match event {
            VariablesSet { scope, .. } if may_be_asked(*scope, instance.id, before) => {
                Self::Written((*scope != ROOT_TOKEN).then(|| spot(instance, *scope, |_| true)))
            }
            IncidentResolved { token } if before.is_empty() => {
                let is_stopped = |token: &Token| token.incident.is_some();
                let open = instance.tokens.values().filter(|token| is_stopped(token)).count();
                Self::Incident(spot(instance, *token, is_stopped), open)
            }
            Triggered { token, .. } => Self::Node(instance.token(*token).node),
            WaiterFired { waiter, .. } | WaiterPrimed { waiter, .. } => {
                Self::Waiter(Box::new(instance.waiters[waiter].clone()))
            }
            JobHandedOut { token, .. } => work(
                instance,
                *token,
                |other| matches!(&other.state, NodeState::Job(job) if !matches!(job.status, JobStatus::WithHandler | JobStatus::Leased(_))),
            ),
            JobCompleted { token, .. } => work(instance, *token, |_| true),
            AttemptsSet { token, .. }
            | LeaseExtended { token, .. }
            | JobFailed { token, .. }
            | JobReleased { token }
            | JobInterrupted { token }
            | JobSuspended { token }
            | ErrorRaised { token, .. } => job(token),
            TaskActed { token, overridden, by, .. } => work(instance, *token, |other| {
                let is_open_to = |actors: &[Text], by| actors.is_empty() || actors.contains(by);
                matches!(&other.state, NodeState::Task(task) if *overridden || by.as_ref().is_none_or(|by| is_open_to(&task.actors, by)))
            }),
            Spent { node, cost, tokens } => {
                let before = instance.progress.as_ref().and_then(|run| run.steps.get(node));
                let (paid, used) = before.map_or((None, 0), |step| (step.cost.as_deref(), step.tokens));
                Self::Usage {
                    cost: cost.as_deref().and_then(|cost| less(cost, paid)),
                    tokens: tokens.saturating_sub(used),
                }
            }
            _ => Self::Nothing,
        }
    }
}

/// A caller's variables open their command, or come with a job's failure. The engine writes all others.
fn may_be_asked(scope: TokenId, instance: InstanceId, before: &[Fact]) -> bool {
    let is_its_failure = |fact: &Fact| {
        fact.instance == instance
            && matches!(fact.event, InstanceEvent::JobFailed { token, .. } if token == scope)
    };
    before.iter().all(|fact| matches!(fact.met, Met::Written(_))) || before.iter().take(2).any(is_its_failure)
}

fn spot(instance: &Instance, id: TokenId, counts: impl Fn(&Token) -> bool) -> Spot {
    let node = instance.token(id).node;
    let earlier = variables::tokens_at(instance, node).into_iter().take_while(|other| *other != id);
    Spot { node, nth: earlier.filter(|other| counts(instance.token(*other))).count() + 1 }
}

fn less(total: &str, before: Option<&str>) -> Option<String> {
    let before = before.unwrap_or("0");
    let negated = before.strip_prefix('-').map_or_else(|| format!("-{before}"), str::to_owned);
    let difference = Number::parse(total)?.add(&Number::parse(&negated)?)?;
    Some(perdure_expr::Value::Number(difference).to_json())
}

fn work(instance: &Instance, id: TokenId, counts: impl Fn(&Token) -> bool) -> Met {
    let open = |token: &Token| match &token.state {
        _ if token.phase != Phase::Active => None,
        NodeState::Job(job) => Some(job.id),
        NodeState::Task(task) => Some(task.id),
        _ => None,
    };
    let token = instance.token(id);
    let Some(own) = open(token) else { return Met::Nothing };
    let is_older =
        |other: &&Token| other.node == token.node && open(other).is_some_and(|id| id < own) && counts(other);
    Met::Work(Box::new(Work {
        node: token.node,
        job: if let NodeState::Job(job) = &token.state { Some(Job::clone(job)) } else { None },
        nth: instance.tokens.values().map(|other| &**other).filter(is_older).count() + 1,
        is_asking: token.is_asking(),
        has_incident: token.incident.is_some(),
        is_halted: instance.is_halted(),
    }))
}
