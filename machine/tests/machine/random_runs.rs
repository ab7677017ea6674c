//! Random commands on random models, with the rules checked after each.
//!
//! `PERDURE_SEED` chooses other cases, and `PROPTEST_CASES` more of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::index::Place;
use perdure_graph::{
    Act, Command, Instance, JobResult, Limits, NodeState, Offer, Origin, Publish, Request, Usage, Worker,
};
use perdure_journal::{Actor, DeployOptions, InstanceId, Rate, Stream, TaskAction, Text, Variables, WorkId};
use perdure_machine::{Failure, Output, Settings};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use crate::flows::flow;
use crate::models::model;
use crate::pipelines::pipeline;
use crate::rig::{HOUR, MINUTE, Rig, deployment, report, variables};
use crate::rules::{World, can_change, failing_again_changes_nothing, finished_steps_stand};

const CASES: u32 = 120;
/// Some models breed tokens for ever. Past this, replaying them after each command shows nothing new.
const MOST_JOURNAL_BYTES: usize = 100_000;

#[derive(Clone, Debug)]
enum Action {
    Start(Option<&'static str>, Variables),
    Submit(Command),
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
    Pass(i64),
    SetClock(i64),
    Crash(i64),
    FailCommit(bool),
}

fn values() -> impl Strategy<Value = Variables> {
    let number = || select(&["0", "1", "2"][..]);
    (number(), number(), select(&["true", "true", "true", "true", "true", "false", "7"][..]))
        .prop_map(|(x, y, odd)| variables(&[("odd", odd), ("x", x), ("y", y)]))
}

fn action(task_weight: u32) -> impl Strategy<Value = Action> {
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
        2 => select(&[r#"["u0","u1"]"#, r#""e1""#, r#""b2""#][..]).prop_map(|output| JobResult::Output { output: Some(output.into()), route: None }),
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
    });
    let switch = select(vec![
        Command::Undeploy("child".into()),
        Command::Disable("main".into()),
        Command::Enable("main".into()),
    ]);
    prop_oneof![
        8 => (key(), values()).prop_map(|(key, variables)| Action::Start(key, variables)),
        26 => prop_oneof![14 => message, 7 => signal, 4 => lease, 1 => switch].prop_map(Action::Submit),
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
        10 => select(&[MINUTE, 5 * MINUTE, 10 * MINUTE, HOUR][..]).prop_map(Action::Pass),
        1 => select(&[-HOUR, -4 * HOUR, HOUR][..]).prop_map(Action::SetClock),
        2 => select(&[0, HOUR][..]).prop_map(Action::Crash),
        1 => any::<bool>().prop_map(Action::FailCommit),
    ]
}

#[derive(Clone, Debug)]
struct Case {
    main: String,
    child: String,
    has_rate: bool,
    has_cache: bool,
    first: Variables,
    /// Each with whether it shares a batch with the next.
    actions: Vec<(Action, bool)>,
}

struct Run<'a> {
    case: &'a Case,
    rig: Rig,
    world: World,
    /// The non-idempotent jobs whose bodies have begun, with no failure reported and no retry asked for since.
    begun: BTreeSet<(InstanceId, WorkId)>,
    held: Vec<Offer>,
    deployments: u64,
}

impl Run<'_> {
    fn deploy(&mut self) {
        self.deployments += 1;
        let max_rate = self.case.has_rate.then_some(Rate { starts: 3, period_ms: 10 * MINUTE as u64 });
        let options = DeployOptions {
            max_active: Some(2 + self.deployments),
            max_rate,
            open_routing: true,
            ..DeployOptions::default()
        };
        for xml in [&self.case.child, &self.case.main] {
            self.rig.submit(deployment(xml, options.clone()));
        }
    }

    fn act(&mut self, action: Action) -> Option<()> {
        let unfinished = self.world.0.values().filter(|instance| can_change(instance));
        let instances: Vec<_> = unfinished.clone().map(|instance| instance.id).collect();
        let work = |is_job: bool| {
            let tokens = unfinished
                .clone()
                .flat_map(|instance| instance.tokens.iter().map(|token| (instance.id, token)));
            let places = tokens.filter_map(|(instance, (&token, found))| match &found.state {
                NodeState::Job(job) if is_job => Some(Place { id: job.id, instance, token }),
                NodeState::Task(task) if !is_job => Some(Place { id: task.id, instance, token }),
                _ => None,
            });
            places.collect::<Vec<_>>()
        };
        let mut actor = Some(Text::from("u0"));
        let command = match action {
            Action::Start(key, variables) => {
                Command::Start { definition: "main".into(), key: key.map(Into::into), at: None, variables }
            }
            Action::Submit(command) => command,
            Action::Take(job) => Command::HandOut(pick(job, &work(true))?),
            Action::Report(job, result) => {
                let offer = (!self.held.is_empty()).then(|| self.held.remove(job.index(self.held.len())))?;
                self.note_answer(offer.place, &result);
                match offer.lease {
                    Some(lease) => {
                        Command::Report { job: offer.place.id, worker: Worker::Leaseholder(lease.id), result }
                    }
                    None => report(offer.place, result),
                }
            }
            Action::Resolve(job, result) => {
                let place = pick(job, &work(true))?;
                self.note_answer(place, &result);
                Command::Report { job: place.id, worker: Worker::Anyone, result }
            }
            Action::Act(task, action, variables, to) => {
                let place = pick(task, &work(false))?;
                let NodeState::Task(task) = &self.world.0[&place.instance].token(place.token).state else {
                    return None;
                };
                actor = task.actors.last().cloned().or(actor);
                let to = match action {
                    TaskAction::Jump => Some(self.node_id(place.instance, |count| to.index(count))),
                    TaskAction::Transfer | TaskAction::AddActor | TaskAction::RemoveActor => {
                        Some(format!("u{}", to.index(4)).into())
                    }
                    _ => None,
                };
                Command::Act(Act { task: place.id, action, to, variables, comment: None, as_operator: true })
            }
            Action::Erase(one) => {
                Command::Erase(pick(one, &self.world.0.keys().copied().collect::<Vec<_>>())?)
            }
            Action::Withdraw(one) => Command::Withdraw(pick(one, &instances)?),
            Action::Move(one, from, to) => {
                let instance = pick(one, &instances)?;
                let from = pick(
                    from,
                    &self.world.0[&instance]
                        .tokens
                        .values()
                        .map(|token| token.node as usize)
                        .collect::<Vec<_>>(),
                )?;
                Command::Move {
                    instance,
                    from: self.node_id(instance, |_| from),
                    to: self.node_id(instance, |count| to.index(count)),
                }
            }
            Action::Fork(one, at) => {
                let instance = pick(one, &self.world.0.keys().copied().collect::<Vec<_>>())?;
                let history = self.rig.reader().history(Stream::Instance(instance), 0, usize::MAX).unwrap();
                Command::Fork { instance, at: at.get(&history).position }
            }
            Action::Set(one, variables) => {
                Command::SetVariables { instance: pick(one, &instances)?, variables }
            }
            Action::Retry(one) => {
                return self.retry(pick(one, &instances)?);
            }
            Action::Cancel(one) => Command::Cancel(pick(one, &instances)?),
            Action::Suspend(one) => Command::Suspend(pick(one, &instances)?),
            Action::Resume(one) => {
                let halted: Vec<_> =
                    unfinished.filter(|instance| instance.is_halted()).map(|instance| instance.id).collect();
                Command::Resume(pick(one, &halted)?)
            }
            other => return self.disturb(other),
        };
        let actor = actor.map(|name| Actor { name, authenticated: false });
        self.rig.submit(Request { command, origin: Origin { actor, ..Origin::default() } });
        Some(())
    }

    fn node_id(&self, instance: InstanceId, choose: impl Fn(usize) -> usize) -> Text {
        let Instance { definition, version, .. } = self.world.0[&instance];
        let table = self.rig.reader().table(definition, version).unwrap();
        table.nodes[choose(table.nodes.len())].id.clone()
    }

    fn disturb(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Serve => self.rig.machine.serve(None, 3),
            Action::Pass(ms) => self.rig.pass(ms),
            Action::SetClock(ms) => self.rig.clock.wall_ms += ms,
            Action::Crash(ms) => {
                self.rig.crash_until(self.rig.clock.wall_ms + ms);
                self.held.retain(|offer| offer.lease.is_some());
            }
            Action::FailCommit(is_durable) => drop(self.rig.fail_commit(is_durable)),
            _ => self.deploy(),
        }
        Some(())
    }

    fn note_answer(&mut self, place: Place, result: &JobResult) {
        if matches!(result, JobResult::Failed { .. }) {
            self.begun.remove(&(place.instance, place.id));
        }
    }

    fn retry(&mut self, instance: InstanceId) -> Option<()> {
        self.commit();
        self.world.0.get(&instance)?;
        self.begun.retain(|(of, _)| *of != instance);
        let before = (!self.rig.is_busy()).then(|| self.world.0[&instance].clone());
        self.rig.submit(Command::Retry(instance));
        self.commit();
        let (before, after) = (before?, &self.world.0[&instance]);
        match before.progress {
            Some(_) => finished_steps_stand(&before, after),
            None => failing_again_changes_nothing(&before, after),
        }
        Some(())
    }

    fn commit(&mut self) {
        self.rig.commit();
        let mut offers = std::mem::take(&mut self.rig.running);
        for output in self.rig.outputs.drain(..) {
            match output {
                Output::Reply((), Ok(reply)) => offers.extend(reply.offers),
                Output::Reply((), Err(failure)) => {
                    assert!(matches!(failure, Failure::Refused(_)), "{failure}")
                }
                _ => {}
            }
        }
        for Offer { place, .. } in offers.iter().filter(|offer| !offer.idempotent) {
            assert!(self.begun.insert((place.instance, place.id)), "{place:?} has begun twice");
        }
        self.held.extend(offers);
        self.world.check(&mut self.rig);
    }
}

fn pick<T: Copy>(index: Index, among: &[T]) -> Option<T> {
    (!among.is_empty()).then(|| *index.get(among))
}

/// Gives the kinds of event that it has come to.
fn run(case: &Case) -> Vec<&'static str> {
    let limits = Limits {
        nodes_without_waiting: 60,
        live_tokens: 40,
        call_depth: 2,
        held_messages: 20,
        ..Limits::default()
    };
    let rig = Rig::with(Settings {
        limits,
        cache_bytes: if case.has_cache { 1 << 20 } else { 0 },
        ..Settings::default()
    });
    let mut run =
        Run { case, rig, world: World::default(), begun: BTreeSet::new(), held: Vec::new(), deployments: 0 };
    run.deploy();
    run.act(Action::Start(None, case.first.clone()));
    run.commit();
    for (action, shares_batch) in &case.actions {
        if run.rig.journal_bytes > MOST_JOURNAL_BYTES {
            break;
        }
        match run.act(action.clone()) {
            Some(()) if *shares_batch => run.rig.machine.compare_with_replay().unwrap(),
            Some(()) => run.commit(),
            None => {}
        }
    }
    run.commit();
    let mut reader = run.rig.reader();
    let counters = reader.tip().unwrap().counters;
    let streams =
        (1..=counters.instance).map(Stream::Instance).chain((1..=counters.message).map(Stream::Message));
    let streams = streams.chain([Stream::Definition(1), Stream::Definition(2), Stream::Store]);
    let entries = streams.flat_map(|stream| reader.history(stream, 0, usize::MAX).unwrap());
    let kinds = entries.flat_map(|entry| entry.events).map(|told| told.kind).collect();
    run.rig.assert_sound();
    // Whatever has happened in an instance, it replays without its data.
    run.rig.machine.stop_serving();
    for command in [Command::Cancel, Command::Erase] {
        run.world.0.keys().for_each(|instance| run.rig.submit(command(*instance)));
    }
    run.commit();
    run.rig.assert_sound();
    kinds
}

#[test]
fn the_rules_hold_after_every_command() {
    let models = (model(2), model(1)).prop_map(|(main, child)| (main.to_xml("main"), child.to_xml("child")));
    check(
        CASES,
        8,
        models,
        &[
            "child-ended",
            "job-interrupted",
            "join-fired",
            "scope-interrupted",
            "slot-filled",
            "undo-began",
            "forked",
            "moved",
            "erased",
            "checkpoint",
        ],
    );
}

#[test]
fn the_rules_hold_for_pipelines_and_the_processes_that_call_them_or_are_called() {
    let process = |id| model(1).prop_map(move |model| model.to_xml(id));
    let models = prop_oneof![
    2 => (pipeline("main"), pipeline("child")),
    1 => (pipeline("main"), process("child")),
    1 => (process("main"), pipeline("child")),
    ];
    check(
        CASES / 2,
        8,
        models,
        &["attempt-failed", "child-ended", "run-reopened", "slot-filled", "step-failed"],
    );
}

#[test]
fn the_rules_hold_for_approval_flows() {
    check(
        CASES / 2,
        150,
        (flow("main"), flow("child")),
        &["asked-again", "countersign-ended", "signers-changed", "steered", "trail-set", "task-reassigned"],
    );
}

/// `models` gives the texts of `main` and `child`. Some run must come to each of the kinds of event in `reached`.
fn check(cases: u32, task_weight: u32, models: impl Strategy<Value = (String, String)>, reached: &[&str]) {
    let setting = |name| std::env::var(name).ok().map(|number| number.parse::<u32>().unwrap());
    let config = Config {
        cases: setting("PROPTEST_CASES").unwrap_or(cases),
        rng_seed: RngSeed::Fixed(setting("PERDURE_SEED").unwrap_or(1).into()),
        failure_persistence: None,
        ..Config::default()
    };
    let actions = vec((action(task_weight), proptest::bool::weighted(0.15)), 0..160);
    let cases = (actions, models, any::<[bool; 2]>(), values()).prop_map(
        |(actions, (main, child), [has_rate, has_cache], first)| Case {
            main,
            child,
            has_rate,
            has_cache,
            first,
            actions,
        },
    );
    let tally = RefCell::new(BTreeMap::<_, u64>::new());
    let outcome = TestRunner::new(config).run(&cases, |case| {
        run(&case).into_iter().for_each(|kind| *tally.borrow_mut().entry(kind).or_default() += 1);
        Ok(())
    });
    if let Err(TestError::Fail(cause, Case { main, child, first, actions, .. })) = &outcome {
        panic!("{cause}\n\n{main}\n\n{child}\n\nstarted with {first:?}, then {actions:?}");
    }
    outcome.unwrap();
    // Runs that all stopped at their first node would keep every rule too.
    let tally = tally.into_inner();
    for kind in reached {
        assert!(tally.contains_key(kind), "no run came to `{kind}`: {tally:?}");
    }
}
