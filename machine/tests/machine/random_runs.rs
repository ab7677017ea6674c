//! Random commands on random models, with the rules checked after each.
//!
//! `PERDURE_SEED` chooses other cases, and `PROPTEST_CASES` more of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::{Command, JobResult, Offer, Worker};
use perdure_journal::{InstanceId, Stream, Variables, WorkId};
use perdure_machine::{Failure, Output, Settings};
use perdure_simulator::rules::{World, failing_again_changes_nothing, finished_steps_stand};
use perdure_simulator::workload::actions::{Action, action, values};
use perdure_simulator::workload::requests::{answer, request};
use perdure_simulator::workload::{
    approval_flows, deploy_options, limits, pipelines_and_processes, processes,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use crate::rig::{Rig, deployment};

const CASES: u32 = 120;
/// Some models breed tokens for ever. Past this, replaying them after each command shows nothing new.
const MOST_JOURNAL_BYTES: usize = 100_000;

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
        let options = deploy_options(self.deployments, self.case.has_rate);
        for xml in [&self.case.child, &self.case.main] {
            self.rig.submit(deployment(xml, options.clone()));
        }
    }

    fn act(&mut self, action: Action) -> Option<()> {
        let request = match action {
            Action::Report(job, result) => {
                let offer = (!self.held.is_empty()).then(|| self.held.remove(job.index(self.held.len())))?;
                self.note_answer(offer.place.id, &result);
                answer(&offer, result).into()
            }
            Action::BeginCommit
            | Action::Serve
            | Action::Pass(_)
            | Action::SetClock(_)
            | Action::Crash(_)
            | Action::FailCommit(_)
            | Action::Redeploy => return self.disturb(action),
            _ => request(action, &self.world.0, &mut self.rig.reader())?,
        };
        match &request.command {
            Command::Retry(instance) => return self.retry(*instance),
            Command::Report { job, worker: Worker::Anyone, result } => self.note_answer(*job, result),
            _ => {}
        }
        self.rig.submit(request);
        Some(())
    }

    fn disturb(&mut self, action: Action) -> Option<()> {
        match action {
            Action::BeginCommit => {
                self.rig.machine.work(self.rig.clock);
                self.rig.begin_commit();
            }
            Action::Serve => self.rig.machine.serve(None, 3),
            Action::Pass(ms) => self.rig.pass(ms),
            Action::SetClock(ms) => self.rig.clock.wall_ms += ms,
            Action::Crash(ms) => {
                self.take_offers();
                self.rig.crash_until(self.rig.clock.wall_ms + ms);
                self.held.retain(|offer| offer.lease.is_some());
            }
            Action::FailCommit(is_durable) => drop(self.rig.fail_commit(is_durable)),
            _ => self.deploy(),
        }
        Some(())
    }

    fn note_answer(&mut self, job: WorkId, result: &JobResult) {
        if matches!(result, JobResult::Failed { .. }) {
            self.begun.retain(|(_, begun)| *begun != job);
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
        self.take_offers();
        let mut reader = self.rig.reader();
        self.world.check(&mut self.rig.machine, self.rig.clock, &mut reader);
    }

    fn take_offers(&mut self) {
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
    }
}

/// Gives the kinds of event that it has come to.
fn run(case: &Case) -> Vec<&'static str> {
    let rig = Rig::with(Settings {
        limits: limits(),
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
            Some(()) if *shares_batch || matches!(action, Action::BeginCommit) => {
                run.rig.machine.compare_with_replay().unwrap()
            }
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
    check(
        CASES,
        8,
        processes(),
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
    check(
        CASES * 2 / 3,
        8,
        pipelines_and_processes(),
        &["attempt-failed", "child-ended", "run-reopened", "slot-filled", "step-failed"],
    );
}

#[test]
fn the_rules_hold_for_approval_flows() {
    check(
        CASES / 2,
        150,
        approval_flows(),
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
