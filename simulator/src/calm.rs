//! Once faults stop, everything finishes. The process is not restarted for it.

use perdure_graph::index::{prefix, query};
use perdure_graph::{Command, Instance, JobResult, Publish};
use perdure_journal::{Answer, DeployOptions, InstanceId, Outcome, Text};
use perdure_recovery::{Filter, Reader};

use crate::run::Run;
use crate::workload::shorthand::{
    HOUR, JOB, MINUTE, PAYMENT, RECEIVE, START, chain, deployment, pause, timer,
};
use crate::writer::{reader, verify};

/// Definitions whose outcome is known, beside the random ones.
pub(crate) const PROBE: &str = "probe";
pub(crate) const CROWD: &str = "crowd";
pub(crate) const TILL: &str = "till";
const CYCLES: [(&str, &str); 2] = [("by-wall-clock", "0 * * * *"), ("by-elapsed-time", "R/PT1H")];
/// After the wall clock has been set back by up to three hours, a cycle waits for it.
const HOURS_TO_FIRE: usize = 5;
const MOST_ROUNDS: usize = 50;

/// They are deployed first. Moved or forked, one need not come to an end.
pub(crate) fn is_probe(instance: &Instance) -> bool {
    instance.definition as usize <= CYCLES.len() + 3
}

pub(crate) fn start_probe(key: Text) -> Command {
    Command::Publish(Publish { name: "begin".into(), key: Some(key), ..Publish::default() })
}

impl Run {
    pub fn deploy_probes(&mut self) {
        let starter = r#"<startEvent><messageEventDefinition messageRef="m1"/></startEvent>"#;
        let probe = chain(PROBE, &[starter, RECEIVE, &pause("Duration", "PT1M"), PAYMENT]);
        let probe =
            probe.replace(r#"name="m1""#, r#"name="begin""#).replace(r#"name="m0""#, r#"name="go on""#);
        let cycles = CYCLES.map(|(id, cycle)| chain(id, &[&timer("startEvent", "Cycle", cycle)]));
        for xml in
            cycles.iter().chain([&probe, &chain(CROWD, &[START, JOB]), &chain(TILL, &[START, PAYMENT])])
        {
            self.insist(deployment(xml, DeployOptions::default()));
        }
    }

    pub fn finish_in_calm(&mut self) {
        self.note(format_args!("faults stop"));
        self.has_faults = false;
        self.disk.cancel_plan();
        self.disk.mend();
        self.come_back();
        self.clock.wall_ms = self.true_wall_ms;
        // A failure that is still on its way may cost one more try.
        for _ in 0..2 {
            self.pass(MINUTE);
            self.ask_again();
            self.flush();
            self.come_back();
        }
        self.count_faults();
        self.is_shaken = false;
        self.ask_again();
        self.up().machine.serve(None, 1000);
        self.flush();
        self.check_rules();
        if !self.is_busy() {
            self.assert_all_jobs_are_handed_out();
        }
        self.cancel_random_instances();
        self.finish_probes();
        self.assert_cycles_fire();
        self.assert_nothing_is_left();
    }

    fn reader(&self) -> Reader {
        reader(self.store().expect("it stays open")).expect("it can be read")
    }

    fn settle(&mut self) {
        for _ in 0..MOST_ROUNDS {
            self.flush();
            if !self.is_busy() {
                self.check_rules();
                return;
            }
        }
        panic!("the machine never comes to rest");
    }

    fn instances_of(&self, definition: &str, after: InstanceId) -> Vec<InstanceId> {
        let filter = Filter { definition: Some(definition.into()), ..Filter::default() };
        self.reader().instances(filter, after, usize::MAX).expect("it can be read")
    }

    fn unfinished(&self, definition: &str) -> Vec<Instance> {
        let instances = self.instances_of(definition, 0).into_iter().map(|id| &self.world.0[&id]);
        instances.filter(|instance| !instance.state.has_ended()).cloned().collect()
    }

    fn assert_all_jobs_are_handed_out(&mut self) {
        let reader = self.reader();
        let types = query::ready_job_types(reader.index()).expect("it can be read");
        for job_type in
            types.iter().filter(|job_type| !perdure_graph::DIRECTORY_JOBS.contains(&&job_type[..]))
        {
            for place in query::ready_jobs(reader.index(), job_type, 0, usize::MAX).expect("it can be read") {
                let is_worked_on = self.workers.working.iter().any(|offer| offer.place == place);
                assert!(is_worked_on, "{place:?} is on offer, and no handler gets it");
            }
        }
        for row in query::all(reader.index(), &prefix::jobs_in_flight()).expect("it can be read") {
            let is_worked_on = self.workers.working.iter().any(|offer| offer.place == row.to_place());
            assert!(is_worked_on, "{:?} is on record as with a handler, and none has it", row.to_place());
        }
    }

    /// A random model need not have an end.
    fn cancel_random_instances(&mut self) {
        let random = ["main", "child"];
        random.into_iter().for_each(|definition| _ = self.ask(Command::Disable(definition.into())));
        for _ in 0..MOST_ROUNDS {
            self.flush();
            self.check_rules();
            let unfinished = random.map(|definition| self.unfinished(definition)).concat();
            if unfinished.is_empty() {
                return;
            }
            unfinished.iter().for_each(|instance| self.submit(Command::Cancel(instance.id).into()));
        }
        panic!("instances cannot be cancelled");
    }

    /// Those that have lived through the faults and the operators, and a new one.
    fn finish_probes(&mut self) {
        let answer = self.insist(start_probe("the last".into()));
        assert!(
            matches!(answer, Answer::Published { outcome: Outcome::Started, .. }),
            "a starter is deaf: {answer:?}"
        );
        for _ in 0..MOST_ROUNDS {
            while !self.workers.working.is_empty() {
                self.report(0, JobResult::Completed(Vec::new()));
            }
            self.pass(2 * MINUTE);
            self.settle();
            let unfinished = [PROBE, CROWD, TILL].map(|definition| self.unfinished(definition)).concat();
            if unfinished.is_empty() && self.workers.working.is_empty() {
                return;
            }
            for Instance { id, key, tokens, .. } in unfinished {
                self.submit(Command::Resume(id).into());
                if tokens.values().any(|token| token.incident.is_some()) {
                    self.ask(Command::Retry(id));
                }
                self.submit(
                    Command::Publish(Publish {
                        name: "go on".into(),
                        key,
                        ttl_ms: Some(0),
                        ..Publish::default()
                    })
                    .into(),
                );
            }
        }
        panic!("these never finish: {:#?}", self.unfinished(PROBE));
    }

    fn assert_cycles_fire(&mut self) {
        let mut silent: Vec<_> = CYCLES.iter().map(|(definition, _)| *definition).collect();
        let before = self.reader().tip().expect("it can be read").counters.instance;
        for _ in 0..HOURS_TO_FIRE {
            self.pass(HOUR);
            self.settle();
            silent.retain(|definition| self.instances_of(definition, before).is_empty());
            if silent.is_empty() {
                return;
            }
        }
        panic!("the timer starters of {silent:?} fire no more");
    }

    fn assert_nothing_is_left(&mut self) {
        let mut reader = self.reader();
        assert!(self.callers.unanswered.is_empty(), "requests are never answered");
        assert!(
            self.world.0.values().all(|instance| instance.state.has_ended()),
            "an instance is unfinished"
        );
        assert_eq!((reader.jobs(0, 1), reader.tasks(0, 1)), (Ok(vec![]), Ok(vec![])), "work is left");
        assert_eq!(self.up().machine.running(), 0, "handlers' slots are never freed");
        let store = self.process.as_ref().and_then(|process| process.store.as_ref()).expect("it stays open");
        self.ledger.compare(store).expect("it can be read");
        verify(store).expect("it can be read");
    }
}
