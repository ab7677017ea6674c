//! The life of one store: its making, a script of actions with faults among them, and a calm end.

use std::fmt;

use fastrand::Rng;
use perdure_graph::{Command, Request};
use perdure_machine::{Clock, Settings};
use perdure_store::simulated::SimulatedDisk;

use crate::Tally;
use crate::callers::Callers;
use crate::calm::{is_probe, start_probe};
use crate::copies::Backup;
use crate::ledger::Ledger;
use crate::rules::{World, failing_again_changes_nothing, finished_steps_stand};
use crate::workload::actions::Action;
use crate::workload::requests::request;
use crate::workload::shorthand::{HOUR, MINUTE, NEW_YEAR, deployment, start};
use crate::workload::{deploy_options, limits};
use crate::writer::{Process, reader};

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
    pub process: Option<Process>,
    pub backup: Option<Backup>,
    pub callers: Callers,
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
            cache_bytes: if random.u8(..4) == 0 { 0 } else { 1 << 20 },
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
            process: None,
            backup: None,
            callers: Callers::default(),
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
        self.plan_fault(8);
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
        if self.random.u8(..if self.disk.has_plan() { 8 } else { 2 }) == 0 {
            self.plan_fault(2);
        }
        if self.random.u8(..3) > 0 {
            self.ask_again();
        }
        match self.random.u8(..100) {
            _ if self.store().is_none() => {}
            0..8 => self.repeat_a_request(),
            8..13 => {
                let key = format!("p{}", self.random.u32(..));
                self.ask(start_probe(key.into()));
            }
            13..16 => self.flip_bits(),
            16..18 => self.back_up(),
            18..20 => self.restore(),
            20 => self.compact(false),
            21 => self.compact(true),
            22..25 => self.look_from_outside(),
            25..28 => {
                let ms = self.random.i64(-5 * HOUR..5 * HOUR);
                self.set_clock(ms);
            }
            28..30 => self.cut_power(),
            30..50 => self.disk.mend(),
            50..56 => self.ask(Command::Lease {
                job_type: "pay".into(),
                lease_ms: MINUTE as u64,
                most: 1,
                is_poll: false,
            }),
            _ => {}
        }
    }

    fn act(&mut self, action: Action, script: &Script) {
        match action {
            Action::Report(job, result) if !self.callers.working.is_empty() => {
                self.report(job.index(self.callers.working.len()), result)
            }
            Action::Redeploy => self.deployments_of(script).into_iter().for_each(|command| self.ask(command)),
            Action::Serve => self.up().machine.serve(None, 3),
            Action::BeginCommit => self.round(true),
            Action::Pass(ms) => self.pass(ms),
            Action::SetClock(ms) => self.set_clock(ms),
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
                    Some(request) => self.ask(request),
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
