//! The life of one store: its making, a script of actions with faults among them, and a calm end.

use std::fmt;

use fastrand::Rng;
use perdure_graph::{Command, JobResult, Origin, Request};
use perdure_journal::Actor;
use perdure_machine::{Clock, Settings};
use perdure_store::simulated::{Call, Fault, Plan, SimulatedDisk};

use crate::Tally;
use crate::callers::Callers;
use crate::calm::{CROWD, TILL, is_probe, start_probe};
use crate::copies::Backup;
use crate::damage::Written;
use crate::faults::REACH_OF_MAKING;
use crate::ledger::Ledger;
use crate::rules::{World, failing_again_changes_nothing, finished_steps_stand};
use crate::workers::Workers;
use crate::workload::actions::Action;
use crate::workload::requests::request;
use crate::workload::shorthand::{HOUR, NEW_YEAR, deployment, start};
use crate::workload::{deploy_options, limits};
use crate::writer::{HANDLER_SLOTS, Process, reader};

/// Some models breed tokens for ever. Past this, checking them after each fault shows nothing new.
const MOST_JOURNAL_BYTES: usize = 60_000;

#[derive(Debug)]
pub(crate) struct Script {
    pub main: String,
    pub child: String,
    pub actions: Vec<Action>,
}

pub(crate) struct Run {
    pub random: Rng,
    pub disk: SimulatedDisk,
    pub clock: Clock,
    pub true_wall_ms: i64,
    pub settings: Settings,
    pub page_cache_bytes: usize,
    /// So many of four processes write as the flash profile does.
    pub quarters_on_flash: u8,
    /// Whether the present one does.
    pub spares_writes: bool,
    /// Or else all jobs go to workers.
    pub has_handlers: bool,
    /// With more, processes live longer.
    pub rarity_of_trouble: u8,
    /// Whether one is still to come.
    has_burst: bool,
    pub process: Option<Process>,
    pub backup: Option<Backup>,
    pub callers: Callers,
    pub workers: Workers,
    pub written: Written,
    pub ledger: Ledger,
    pub world: World,
    pub has_faults: bool,
    /// A fault has struck since the store was last opened on a sound disk, so errors are to be expected.
    pub is_shaken: bool,
    /// A sync may have failed since the store was last recovered.
    pub has_lost_sync: bool,
    pub tally: Tally,
    deployments: u64,
    trace: blake3::Hasher,
    tells: bool,
}

impl Run {
    pub fn new(seed: u64, tells: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let settings = Settings {
            limits: limits(),
            cache_bytes: [0, 8 << 10, 1 << 20, 1 << 20][random.usize(..4)],
            retention_ms: (random.u8(..4) == 0).then_some(HOUR as u64),
            ..Settings::default()
        };
        Self {
            disk: SimulatedDisk::new(random.u64(..)),
            clock: Clock::default(),
            true_wall_ms: NEW_YEAR,
            settings,
            // With a small cache, deciding reads from the disk, and pages are written before their commit.
            page_cache_bytes: if random.u8(..3) == 0 { 16 << 10 } else { 4 << 20 },
            quarters_on_flash: [0, 0, 0, 2, 4][random.usize(..5)],
            spares_writes: false,
            has_handlers: random.u8(..3) > 0,
            rarity_of_trouble: [1, 1, 1, 4, 30][random.usize(..5)],
            has_burst: random.u8(..8) == 0,
            process: None,
            backup: None,
            callers: Callers::default(),
            workers: Workers::default(),
            written: Written::default(),
            ledger: Ledger::default(),
            world: World::default(),
            has_faults: true,
            is_shaken: false,
            has_lost_sync: false,
            tally: Tally::default(),
            deployments: 0,
            trace: blake3::Hasher::new(),
            tells,
            random,
        }
    }

    pub fn note(&mut self, what: fmt::Arguments) {
        let line = what.to_string();
        self.trace.update(line.as_bytes());
        if self.tells {
            eprintln!("{line}");
        }
    }

    pub fn trace(&self) -> String {
        format!("{:08x}{:.24}", self.disk.trace(), self.trace.finalize().to_hex().as_str())
    }

    pub fn play(&mut self, mut script: Script) {
        self.note(format_args!("{}\n{}", script.main, script.child));
        self.plan_fault(REACH_OF_MAKING);
        self.deploy_probes();
        for command in self.deployments_of(&script) {
            self.insist(command);
        }
        self.ask(start("main", &[("odd", "true"), ("x", "0"), ("y", "1")]));
        for action in std::mem::take(&mut script.actions) {
            if self.ledger.journal_bytes > MOST_JOURNAL_BYTES {
                break;
            }
            self.come_back();
            self.intervene();
            self.come_back();
            self.act(action, &script);
            match self.random.u8(..10) {
                0..2 => {}
                2..5 => self.round(true),
                _ => self.flush(),
            }
            if self.random.u8(..3) == 0 {
                self.check_rules();
            }
        }
        self.finish_in_calm();
    }

    fn deployments_of(&mut self, script: &Script) -> [Command; 2] {
        self.deployments += 1;
        let options = deploy_options(self.deployments, self.random.bool());
        [&script.child, &script.main].map(|text| deployment(text, options.clone()))
    }

    /// What happens between two actions of the script.
    fn intervene(&mut self) {
        if self.random.u8(..if self.disk.has_plan() { 8 } else { 2 }) == 0 && self.is_time_for_trouble() {
            self.plan_fault(2);
        }
        if self.random.u8(..3) > 0 {
            self.ask_again();
        }
        let choice = self.random.u8(..100);
        let is_trouble = matches!(choice, 16..22 | 28..30) && self.is_time_for_trouble();
        match choice {
            _ if self.store().is_none() => {}
            0..8 => self.repeat_a_request(),
            8..13 => {
                let key = format!("p{}", self.random.u32(..));
                self.ask(start_probe(key.into()));
            }
            13..16 => self.flip_bits(),
            16..18 if is_trouble => self.back_up(),
            18..20 if is_trouble => self.restore(),
            20 if is_trouble => self.compact(false),
            21 if is_trouble => self.compact(true),
            22..25 => self.look_from_outside(),
            25..28 => {
                let ms = self.random.i64(-5 * HOUR..5 * HOUR);
                self.set_clock(ms);
            }
            28..30 if is_trouble => self.cut_power(),
            30..50 => self.disk.mend(),
            50..56 => self.lease(),
            56..62 => self.use_a_lease(),
            62..66 if self.has_burst => self.burst(),
            66 => self.copy_an_instance(),
            67..75 => _ = self.ask(start(TILL, &[])),
            75.. if !self.has_handlers => self.use_a_lease(),
            75..80 => self.cancel_under_a_handler(),
            _ => {}
        }
    }

    /// Many starts in one batch, and many reports in the next while that is being committed.
    fn burst(&mut self) {
        self.has_burst = false;
        for number in 0..self.random.u8(32..80) {
            match number % 8 {
                0 => _ = self.ask(start(CROWD, &[])),
                _ => self.submit(start(CROWD, &[]).into()),
            }
        }
        self.plan_fault(4);
        for _ in 0..4 {
            self.round(true);
            self.come_back();
            while let Some(at) = self.workers.working.iter().position(|offer| offer.lease.is_none()) {
                self.report(at, JobResult::Completed(Vec::new()));
            }
        }
    }

    /// Often in a commit that fails, and may be on disk.
    fn cancel_under_a_handler(&mut self) {
        let Some(offer) = self.workers.working.iter().find(|offer| offer.lease.is_none()) else { return };
        self.ask(Command::Cancel(offer.place.instance));
        if self.is_time_for_trouble() {
            let after = self.random.u32(..2);
            self.disk.plan(Plan { fault: Fault::FalseError, at: Some(Call::Sync), after });
        }
        self.flush();
        self.come_back();
        self.flush();
        self.check_rules();
    }

    fn copy_an_instance(&mut self) {
        let Some(&instance) = self.random.choice(self.world.0.keys()) else { return };
        let origin =
            Origin { actor: Some(Actor { name: "u1".into(), authenticated: false }), ..Origin::default() };
        for command in [Command::Copy { instance, to: vec!["u1".into()] }, Command::ReadCopy(instance)] {
            self.ask(Request { command, origin: origin.clone() });
        }
    }

    fn act(&mut self, action: Action, script: &Script) {
        match action {
            Action::Report(job, result) if !self.workers.working.is_empty() => {
                self.report(job.index(self.workers.working.len()), result)
            }
            // Only the engine itself can say so, of a handler that is gone.
            Action::Resolve(_, JobResult::Panicked(_)) => {}
            Action::Redeploy => {
                self.deployments_of(script).into_iter().for_each(|command| _ = self.ask(command))
            }
            Action::Serve | Action::Take(_) if !self.has_handlers => self.lease(),
            Action::Serve => self.up().machine.serve(None, HANDLER_SLOTS),
            Action::BeginCommit => self.round(true),
            Action::Pass(ms) => self.pass(ms),
            Action::SetClock(ms) => self.set_clock(ms),
            Action::Crash(_) | Action::FailCommit(_) if !self.is_time_for_trouble() => {}
            Action::Crash(ms) => {
                self.cut_power();
                self.pass(ms);
            }
            Action::FailCommit(_) => self.plan_fault(1),
            action => {
                let aimed =
                    self.disk.spared(|| request(action, &self.world.0, &mut reader(self.store()?).ok()?));
                match aimed {
                    Some(request @ Request { command: Command::HandOut(_), .. }) => self.submit(request),
                    Some(Request {
                        command: Command::Move { instance, .. } | Command::Fork { instance, .. },
                        ..
                    }) if is_probe(&self.world.0[&instance]) => {}
                    Some(Request { command: Command::Retry(instance), .. }) => self.retry(instance),
                    Some(request) => _ = self.ask(request),
                    None => {}
                }
            }
        }
    }

    /// Alone in its commit, so that all that it has changed can be seen.
    fn retry(&mut self, instance: u64) {
        self.flush();
        let is_known = self.check_rules() && !self.disk.spared(|| self.is_busy());
        let before = self.world.0.get(&instance).filter(|_| is_known).cloned();
        self.ask(Command::Retry(instance));
        self.flush();
        if self.check_rules()
            && let (Some(before), Some(after)) = (before, self.world.0.get(&instance))
        {
            match before.progress {
                Some(_) => finished_steps_stand(&before, after),
                None => failing_again_changes_nothing(&before, after),
            }
        }
    }
}
