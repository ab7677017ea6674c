//! How a frozen store came to be. An instance's key says what it is there for.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use perdure_graph::webhook::{self, Content, Credentials, Secret};
use perdure_graph::{Act, Command, JobResult, Limits, NodeState, Publish, Usage, Worker};
use perdure_journal::TaskAction::{self, *};
use perdure_journal::{Answer, DeployOptions, InstanceId, Position, Text};
use perdure_machine::Settings;
use perdure_store::Fresh;

use crate::driver::*;
use crate::frozen::StoreFile;
use crate::models;

/// 2030-01-26T00:00:00Z. Instances are parked on the 29th, which the next month lacks.
const BEGINNING: i64 = 1_895_616_000_000;
pub const WEBHOOK_SECRET: [u8; 64] = [7; 64];

pub fn write() -> StoreFile {
    let first = StoreFile::new();
    let mut d = Driver::open(&first, BEGINNING, Settings { hooks: None, ..settings() });
    deploy_the_scenarios_files(&mut d);
    for (source, options) in models::all() {
        d.ask(deployment(source.as_bytes(), options).unwrap());
    }
    prune_twice(&mut d);

    // The store's own events: hooks given and left out, a long downtime, a clock set back, and a backup restored.
    let d = Driver::open(&first, d.kill(), settings());
    let without_hooks = Settings { hooks: None, without_hooks: true, ..settings() };
    let mut d = Driver::open(&first, d.kill() + 3 * DAY, without_hooks);
    d.clock.wall_ms -= 4 * HOUR;
    d.start("one-payment", "payment from before the backup");
    let file = backup_of(&d);
    let mut d = Driver::open(&file, d.kill() + 5 * HOUR, settings());
    let interrupted = d.start("one-payment", "payment interrupted by a crash");
    d.ask(Command::HandOut(d.job(interrupted)));
    let mut d = Driver::open(&file, d.kill() + MINUTE, settings());

    finish_processes(&mut d);
    finish_approvals(&mut d);
    switch_definitions(&mut d);
    pass_messages(&mut d);
    deliver(&mut d);

    // From here on the clock stands still, so all that waits for it is still waiting.
    park_at_jobs(&mut d);
    park_at_events(&mut d);
    park_at_people(&mut d);
    park_inside(&mut d);
    park_at_incidents(&mut d);
    park_runs(&mut d);
    hold_messages(&mut d);

    // The writer is killed with a payment under way, and an instance in the middle of its steps.
    let paying = d.start("one-payment", "payment with a handler");
    d.ask(Command::HandOut(d.job(paying)));
    d.move_listener("audit", Some(d.position()));
    d.submit(start("long-run", "runnable"));
    d.commit().unwrap().unwrap();
    d.kill();
    file
}

fn settings() -> Settings {
    Settings { limits: Limits { repeated_work: 100, ..Limits::default() }, ..with_hooks() }
}

/// None if the file is refused.
fn deployment(source: &[u8], options: DeployOptions) -> Option<Command> {
    let reading = perdure_model::read(source, Limits::default().for_reading());
    let definitions: Vec<_> = reading.definitions.into_iter().map(Arc::new).collect();
    reading.errors.iter().for_each(|error| println!("{error:?}"));
    let (source, file_name) = (source.into(), Some("model".into()));
    (!definitions.is_empty()).then_some(Command::Deploy { source, file_name, definitions, options })
}

/// They have every element that the readers know, and later readers must find the same nodes and flows in them.
fn deploy_the_scenarios_files(d: &mut Driver) {
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios"));
    let files: BTreeSet<_> = folders.flat_map(|folder| entries(&folder)).collect();
    let manual = DeployOptions { manual_start: true, ..DeployOptions::default() };
    for file in files.iter().filter(|file| !file.to_string_lossy().ends_with(".scenario.yaml")) {
        deployment(&fs::read(file).unwrap(), manual.clone()).into_iter().for_each(|deploy| d.submit(deploy));
    }
    d.settle();
    for (name, _) in d.reader().definition_names().unwrap() {
        d.submit(Command::Undeploy(name));
    }
    d.settle();
}

/// The second pruning passes the first one's checkpoint, and a definition's restatement.
fn prune_twice(d: &mut Driver) {
    d.start("one-message", "older than the anchor");
    for _ in 0..2 {
        let pruned = d.start("one-job", "pruned");
        for _ in 0..35 {
            d.submit(Command::Disable("on-placed".into()));
            d.submit(Command::Enable("on-placed".into()));
        }
        d.ask(Command::Cancel(pruned));
        d.wait(MINUTE);
        d.ask(Command::Prune { older_than_ms: 0, up_to: Position::MAX, is_automatic: false });
    }
}

fn backup_of(d: &Driver) -> StoreFile {
    let (file, snapshot) = (StoreFile::new(), d.store.snapshot().unwrap());
    let fresh = Fresh::like(&snapshot, &file.path()).unwrap();
    fresh.copy_records(&snapshot, &mut |_| {}).unwrap();
    fresh.copy_rows(&snapshot, &mut |_| {}).unwrap();
    fresh.mark_as_backup(d.position()).unwrap();
    fresh.keep().unwrap();
    file
}

fn finish_processes(d: &mut Driver) {
    let retried = d.start("one-job", "completed at last");
    let lease = d.lease("completed at last");
    d.ask(Command::Release { job: d.job(retried).id, lease });
    d.ask(Command::SetAttempts { job: d.job(retried).id, worker: Worker::Anyone, left: 1 });
    d.report(retried, failure(None));
    d.ask(Command::Retry(retried));
    d.report(retried, done());

    let erased = d.start("one-message", "erased");
    d.try_to(once("refused, then erased", start("one-message", "erased"))).unwrap_err();
    d.ask(Command::Publish(message("unheard of", "erased")));
    d.ask(Command::Publish(message("paid", "erased")));
    assert!(d.instance(erased).state.has_ended());
    let mut erasure = by("ann", Command::EraseKey("erased".into()));
    erasure.origin.reason = Some("ticket 7".into());
    d.ask(erasure);

    let watched = d.start("watched-job", "interrupted by a signal");
    d.wait(10 * MINUTE);
    d.ask(set(watched, "urgent", "true"));
    d.ask(signal("stop"));
    d.report(watched, done());

    let caller = d.start("call-that-escalates", "escalated to");
    d.ask(Command::Suspend(caller));
    d.report(caller + 1, done());
    d.ask(Command::Resume(caller));
    d.report(caller, done());

    for definition in ["each-in-order", "first-branch"] {
        let id = d.start(definition, "completed");
        (0..2).for_each(|_| d.report(id, done()));
    }
    let moved = d.start("both-branches", "moved, then cancelled");
    d.ask(Command::Move { instance: moved, from: "a".into(), to: "b".into() });
    d.ask(Command::Cancel(moved));

    let rerun = d.start("one-step", "failed, then retried");
    d.report(rerun, failure(None));
    d.ask(Command::Retry(rerun));
    d.report(rerun, output("1"));
    d.start("call-in-time", "failed with an unknown outcome");
    d.wait(2 * MINUTE);
}

fn finish_approvals(d: &mut Driver) {
    let id = d.start("days-off", "approved");
    let steer = variables(&[("tf_nextNodeOperator", r#""ann,dee""#), ("tf_ccActors", r#""eve,fay""#)]);
    d.ask(by("ida", Command::Act(Act { variables: steer, ..action(d.task(id, "ida"), Approve) })));
    d.ask(by("eve", Command::ReadCopy(id)));
    for (user, action, to) in [
        ("ann", Claim, None),
        ("ann", Release, None),
        ("ann", Transfer, Some("bob")),
        ("bob", Approve, None),
        ("cy", Return, None),
        ("bob", Approve, None),
        ("ann", AddActor, Some("dee")),
        ("ann", Approve, None),
        ("bob", Disagree, None),
        ("dee", Approve, None),
    ] {
        d.act(id, user, action, to);
    }
    let rejected = d.start("signed-in-turn", "rejected");
    d.act(rejected, "ann", Reject, None);
    let withdrawn = d.start("days-off", "withdrawn");
    d.ask(by("ida", Command::Withdraw(withdrawn)));
    let caller = d.start("call-of-a-task", "completed by its child's task");
    d.act(caller + 1, "ann", Approve, None);

    let asking = d.start("by-rota", "assigned at the second try");
    d.report(asking, output("[]"));
    d.ask(Command::Retry(asking));
    d.report(asking, output(r#"["bob"]"#));
    d.act(asking, "bob", Approve, None);
}

fn switch_definitions(d: &mut Driver) {
    let anew = || deployment(models::cycle_anew().as_bytes(), DeployOptions::default()).unwrap();
    d.ask(anew());
    d.ask(Command::Undeploy("on-a-cycle".into()));
    d.ask(anew());
    (0..2).for_each(|_| d.wait(11 * MINUTE));
    d.ask(Command::Disable("switched-off".into()));
    d.ask(Command::SwitchTrigger { definition: "each-day".into(), trigger: "tagged".into(), enabled: false });
    // The second finds no room.
    (0..2).for_each(|_| _ = d.ask(signal("launch")));
}

fn pass_messages(d: &mut Driver) {
    let briefly = |name, key| Command::Publish(Publish { ttl_ms: Some(MINUTE as u64), ..message(name, key) });
    d.ask(briefly("paid", "nobody's"));
    // The last two wait for room past their time. Then one starts an instance, and the other joins it.
    let first = d.next_instance();
    for key in ["first in line", "second in line", "second in line"] {
        d.ask(briefly("queued", key));
    }
    d.wait(2 * MINUTE);
    d.report(first, done());
    d.wait(2 * MINUTE);
}

fn deliver(d: &mut Driver) {
    let hooked = || Text::from("on-a-hook");
    d.ask(Command::Webhook(Box::new(webhook::Command::Rotate(hooked()))));
    d.ask(Command::Webhook(Box::new(webhook::Command::SetSecret(hooked(), Some(Secret(WEBHOOK_SECRET))))));
    let run = d.next_instance();
    let Answer::Delivered { number: Some(first), .. } = d.ask(delivery(d, Some("delivery 1"))) else {
        panic!("it is not on record")
    };
    d.ask(delivery(d, Some("delivery 1")));
    d.ask(delivery(d, None));
    d.report(run, output("1"));
    let replay = webhook::Command::Replay { definition: hooked(), delivery: first, instance: run };
    d.ask(Command::Webhook(Box::new(replay)));
}

/// With no id, it has a bad signature.
pub fn delivery(d: &Driver, id: Option<&str>) -> Command {
    let content = id.map_or(Content::BadSignature, |id| Content::Signed {
        id: Some(id.into()),
        payload: Ok("a payload".into()),
    });
    Command::Webhook(Box::new(webhook::Command::Deliver { credentials: credentials(d), content }))
}

pub fn credentials(d: &Driver) -> Credentials {
    let mut reader = d.reader();
    let seed = reader.definition("on-a-hook").unwrap().unwrap().webhook.as_ref().unwrap().seed;
    Credentials::find(reader.index(), &webhook::token(&d.store.identity().secret, &seed)).unwrap().unwrap()
}

fn park_at_jobs(d: &mut Driver) {
    for (definition, noun) in [("one-job", "job"), ("one-payment", "payment")] {
        let (on_offer, leased) = (format!("{noun} on offer"), format!("{noun} leased"));
        d.ask(once(&on_offer, start(definition, &on_offer)));
        let id = d.start(definition, &leased);
        let worker = Worker::Leaseholder(d.lease(&leased));
        d.ask(Command::ExtendLease { job: d.job(id).id, worker, lease_ms: DAY as u64 });
        let id = d.start(definition, &format!("{noun} backing off"));
        d.report(id, failure(None));
    }
    d.try_to(once("refused", start("one-job", "job on offer"))).unwrap_err();

    let answered = d.start("one-job", "job answered while suspended");
    d.lease("job answered while suspended");
    d.ask(Command::Suspend(answered));
    d.report(answered, done());
    let failed = d.start("one-job", "job failed while suspended");
    d.report(failed, failure(Some(0)));
    d.lease("job failed while suspended");
    d.ask(Command::Suspend(failed));
    d.report(failed, failure(None));
    let watched = d.start("watched-job", "job with boundary events");
    d.lengthen(watched);
    d.ask(Command::Fork { instance: watched, at: d.position() });
}

fn park_at_events(d: &mut Driver) {
    for (definition, key) in [
        ("one-message", "message"),
        ("one-signal", "signal"),
        ("one-duration", "duration"),
        ("one-date", "date"),
        ("each-month", "cycle that keeps its day"),
        ("one-condition", "condition"),
        ("one-race", "event-based gateway"),
        ("two-triggers", "one of two triggers"),
    ] {
        d.start(definition, key);
    }
    d.ask(Command::Publish(Publish {
        id: Some("message 1".into()),
        ..message("paid", "one of two triggers")
    }));
    let suspended = d.start("one-message", "suspended at a message");
    d.ask(Command::Suspend(suspended));
}

fn park_at_people(d: &mut Driver) {
    d.start("one-task", "task for anyone but its initiator");
    let suspended = d.start("one-task", "suspended at a task");
    d.ask(Command::Suspend(suspended));
    let claimed = d.start("days-off", "task claimed");
    d.act(claimed, "ida", Approve, None);
    d.act(claimed, "bob", Claim, None);
    let voting = d.start("days-off", "countersign");
    ["ida", "ann", "bob"].into_iter().for_each(|user| d.act(voting, user, Approve, None));
    d.ask(by("ida", Command::Copy { instance: voting, to: vec!["eve".into()] }));
    d.lengthen(voting);
    d.start("signed-in-turn", "countersign in turn");
    d.start("by-rota", "assignment handler");
    d.start("by-risk", "decision handler");
    let returned = d.start("forks-at-once", "held back by a return");
    d.act(returned, "bob", ReturnToInitiator, None);
}

fn park_inside(d: &mut Driver) {
    d.start("one-call", "call");
    d.start("one-scope", "subprocess");
    d.start("each-of-many", "many iterations");
    for (definition, key) in [
        ("one-loop", "second pass"),
        ("each-in-order", "second iteration"),
        ("both-branches", "join"),
        ("first-branch", "join that has fired"),
        ("undoing", "compensation"),
    ] {
        let id = d.start(definition, key);
        d.report(id, done());
    }
    let caller = d.start("call-that-escalates", "escalation kept");
    d.ask(Command::Suspend(caller));
    d.report(caller + 1, done());
}

fn park_at_incidents(d: &mut Driver) {
    for (definition, key) in [
        ("bad-input", "expression on entering"),
        ("bad-output", "expression in an output"),
        ("bad-condition", "expression on leaving"),
        ("no-way-on", "no route"),
        ("call-of-nothing", "nothing to call"),
        ("guarded-join", "blocked"),
        ("half-a-join", "stuck"),
        ("spinning", "runaway"),
    ] {
        d.start(definition, key);
    }
    d.ask(Command::Publish(message("paid", "expression in an output")));
    let spent = d.start("one-job", "out of attempts");
    (0..2).for_each(|_| d.report(spent, failure(Some(0))));
    let threw = d.start("one-job", "uncaught error");
    d.report(
        threw,
        JobResult::Threw { code: "NO".into(), message: Some("no".into()), variables: Vec::new() },
    );
    let unassigned = d.start("by-rota", "no actor");
    d.report(unassigned, output("[]"));
    let instance = d.start("one-job", "halted by a fault");
    d.ask(Command::Halt { instance, cause: "a fault of the engine's".into() });
}

fn park_runs(d: &mut Driver) {
    let run = d.start("every-body", "every body");
    let usage = Usage { cost: Some("0.25".into()), tokens: 1200 };
    d.report(run, JobResult::Costing(usage, Box::new(output(r#""paid""#))));
    d.report(run, JobResult::Suspended { message: "woken".into(), key: None });
    d.ask(Command::HandOut(d.job(run)));
    d.lengthen(run);

    let failing = d.start("one-lone-step", "failing while suspended");
    d.lease("lone");
    d.ask(Command::Suspend(failing));
    d.report(failing, failure(None));
}

fn hold_messages(d: &mut Driver) {
    d.ask(Command::Publish(message("paid", "early")));
    d.ask(Command::Publish(message("queued", "waits for room")));
    for key in ["within the rate", "waits for the rate"] {
        d.ask(Command::Publish(message("rationed", key)));
    }
    for queue in [false, false, true] {
        d.ask(Command::Publish(Publish { queue, ..message("placed", "joined by messages") }));
    }
}

fn failure(backoff_ms: Option<u64>) -> JobResult {
    JobResult::Failed { message: "the bank is away".into(), backoff_ms }
}

impl Driver {
    fn position(&self) -> Position {
        self.reader().tip().unwrap().position
    }

    fn next_instance(&self) -> InstanceId {
        self.reader().tip().unwrap().counters.instance + 1
    }

    #[track_caller]
    fn start(&mut self, definition: &str, key: &str) -> InstanceId {
        let id = self.next_instance();
        assert_eq!(self.ask(by("ida", start(definition, key))), Answer::Started(id));
        id
    }

    #[track_caller]
    fn report(&mut self, instance: InstanceId, result: JobResult) {
        self.ask(report(self.job(instance), result));
    }

    #[track_caller]
    fn lease(&mut self, job_type: &str) -> [u8; 16] {
        let take =
            Command::Lease { job_type: job_type.into(), lease_ms: HOUR as u64, most: 1, is_poll: false };
        let Answer::Leased(jobs) = self.ask(once(&format!("take {job_type}"), take)) else { unreachable!() };
        jobs[0].lease
    }

    #[track_caller]
    fn task(&self, id: InstanceId, user: &str) -> u64 {
        let instance = self.instance(id);
        let found = instance.tokens.values().find_map(|token| match &token.state {
            NodeState::Task(task) if task.is_open_to(&user.into(), &instance) => Some(task.id),
            _ => None,
        });
        found.expect("an open task")
    }

    #[track_caller]
    fn act(&mut self, instance: InstanceId, user: &str, what: TaskAction, to: Option<&str>) {
        let act = Act { to: to.map(Text::from), ..action(self.task(instance, user), what) };
        self.ask(by(user, Command::Act(act)));
    }

    /// Until it has a snapshot, with records after that.
    fn lengthen(&mut self, instance: InstanceId) {
        for round in 0..70 {
            self.submit(set(instance, "note", &format!("\"{round} {}\"", "é𝄞 ".repeat(30))));
        }
        self.settle();
    }
}
