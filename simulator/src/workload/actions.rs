//! What callers, workers and operators do at random, before it is known to what.

use perdure_graph::{Command, JobResult, Publish, Usage, webhook};
use perdure_journal::{TaskAction, Variables};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::shorthand::{HOUR, MINUTE, variables};

#[derive(Clone, Debug)]
pub enum Action {
    Start(Option<&'static str>, Variables),
    Submit(Command),
    /// To the webhook of `main`: with an id or none, and signed or not.
    Deliver(Option<&'static str>, bool),
    /// The last accepted delivery.
    Replay,
    Take(Index),
    /// By a handler or a leaseholder.
    Report(Index, JobResult),
    /// By an operator, on any open job.
    Resolve(Index, JobResult),
    /// By one of the task's actors, or an operator. The last index chooses a person or a node.
    Act(Index, TaskAction, Variables, Index),
    Withdraw(Index),
    Move(Index, Index, Index),
    Fork(Index, Index),
    Erase(Index),
    Set(Index, Variables),
    Retry(Index),
    Cancel(Index),
    Suspend(Index),
    Resume(Index),
    Redeploy,
    Serve,
    BeginCommit,
    Pass(i64),
    SetClock(i64),
    Crash(i64),
    FailCommit(bool),
}

pub fn values() -> impl Strategy<Value = Variables> {
    let number = || select(&["0", "1", "2"][..]);
    (number(), number(), select(&["true", "true", "true", "true", "true", "false", "7"][..]))
        .prop_map(|(x, y, odd)| variables(&[("odd", odd), ("x", x), ("y", y)]))
}

pub fn action(task_weight: u32) -> impl Strategy<Value = Action> {
    let deed = prop_oneof![Just(TaskAction::Approve), select(&TaskAction::ALL[..])];
    let steering = variables(&[("tf_nextNodeOperator", r#""u0,u3""#), ("tf_ccActors", r#"["u1"]"#)]);
    let (one, key) = (any::<Index>, || proptest::option::of(select(&["a", "b"][..])));
    let result = || {
        prop_oneof![
            4 => Just(JobResult::Completed(Vec::new())),
            4 => values().prop_map(JobResult::Completed),
            2 => Just(JobResult::Failed { message: "no".into(), backoff_ms: None }),
            2 => select(&["e0", "e1"][..])
                .prop_map(|code| JobResult::Threw { code: code.into(), message: None, variables: Vec::new() }),
            1 => Just(JobResult::Panicked("oh".into())),
            2 => select(&[r#"["u0","u1"]"#, r#""e1""#, r#""b2""#][..])
                .prop_map(|output| JobResult::Output { output: Some(output.into()), route: None }),
            1 => Just(JobResult::Suspended { message: "m0".into(), key: None }),
            1 => select(&["0", "1"][..]).prop_map(|output| {
                let result = JobResult::Output { output: Some(output.into()), route: None };
                JobResult::Costing(Usage { cost: Some("0.1".into()), tokens: 1 }, Box::new(result))
            }),
        ]
    };
    let ttl_ms = select(&[None, Some(0), Some(10 * MINUTE as u64)][..]);
    let message = (select(&["m0", "m1"][..]), key(), key(), ttl_ms, any::<bool>(), values()).prop_map(
        |(name, key, id, ttl_ms, queue, variables)| {
            let (key, id) = (key.map(Into::into), id.filter(|id| *id == "a").map(Into::into));
            Command::Publish(Publish { name: name.into(), key, id, ttl_ms, queue, variables })
        },
    );
    let signal = select(&["s0", "s1"][..])
        .prop_map(|name| Command::Signal { name: name.into(), variables: Vec::new() });
    let lease = select(&["work", "pay"][..]).prop_map(|job_type| Command::Lease {
        job_type: job_type.into(),
        lease_ms: 5 * MINUTE as u64,
        most: 2,
        is_poll: false,
    });
    let switch = select(vec![
        Command::Undeploy("child".into()),
        Command::Disable("main".into()),
        Command::Enable("main".into()),
    ]);
    prop_oneof![
        8 => (key(), values()).prop_map(|(key, variables)| Action::Start(key, variables)),
        26 => prop_oneof![14 => message, 7 => signal, 4 => lease, 1 => switch].prop_map(Action::Submit),
        3 => prop_oneof![
            4 => (key(), any::<bool>()).prop_map(|(id, is_signed)| Action::Deliver(id, is_signed)),
            1 => Just(Action::Replay),
            1 => Just(Action::Submit(Command::Webhook(Box::new(webhook::Command::Rotate("main".into()))))),
        ],
        10 => one().prop_map(Action::Take),
        18 => (one(), result()).prop_map(|(job, result)| Action::Report(job, result)),
        20 => (one(), result()).prop_map(|(job, result)| Action::Resolve(job, result)),
        task_weight => (one(), deed, prop_oneof![4 => values(), 1 => Just(steering)], one())
            .prop_map(|(task, deed, variables, to)| Action::Act(task, deed, variables, to)),
        1 => one().prop_map(Action::Withdraw),
        2 => one().prop_map(Action::Erase),
        1 => select(&["a", "b"][..]).prop_map(|key| Action::Submit(Command::EraseKey(key.into()))),
        2 => select(&[0, 10 * MINUTE as u64][..])
            .prop_map(|older_than_ms| Action::Submit(Command::Prune { older_than_ms, up_to: u64::MAX, is_automatic: false })),
        3 => (one(), one(), one()).prop_map(|(instance, from, to)| Action::Move(instance, from, to)),
        2 => (one(), one()).prop_map(|(instance, at)| Action::Fork(instance, at)),
        7 => (one(), values()).prop_map(|(instance, variables)| Action::Set(instance, variables)),
        9 => one().prop_map(Action::Retry),
        1 => one().prop_map(Action::Cancel),
        2 => one().prop_map(Action::Suspend),
        4 => one().prop_map(Action::Resume),
        1 => Just(Action::Redeploy),
        2 => Just(Action::Serve),
        6 => Just(Action::BeginCommit),
        10 => select(&[MINUTE, 5 * MINUTE, 10 * MINUTE, HOUR][..]).prop_map(Action::Pass),
        1 => select(&[-HOUR, -4 * HOUR, HOUR][..]).prop_map(Action::SetClock),
        2 => select(&[0, HOUR][..]).prop_map(Action::Crash),
        1 => any::<bool>().prop_map(Action::FailCommit),
    ]
}
