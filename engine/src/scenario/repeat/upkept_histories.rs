//! Histories in a store that has been erased from or pruned.

use perdure_graph::Command;
use perdure_journal::{Answer, Position, Stream};

use super::super::rig::Rig;
use super::super::script::Action;
use super::super::{Options, act};
use super::{Unrepeatable, write};

const ONE_STEP: &str = "pipeline: p\nsteps: [{id: a, bodyKey: work}]";

struct Store(Rig, tempfile::TempDir);

impl Store {
    fn new() -> Self {
        Self(
            Rig::new(1_900_000_000_000, None, &Options::default()).ok().unwrap(),
            tempfile::tempdir().unwrap(),
        )
    }

    fn perform(&mut self, action: Action) {
        assert_eq!(
            act::perform(&mut self.0, &action, None, self.1.path()).map_err(|stop| stop.to_string()),
            Ok(())
        );
    }

    fn deploy(&mut self, source: &str) {
        std::fs::write(self.1.path().join("p.yaml"), source).unwrap();
        self.perform(Action::Deploy { file: "p.yaml".into(), options: Default::default() });
    }

    fn start(&mut self) {
        self.perform(Action::Start {
            definition: "p".into(),
            key: None,
            at: None,
            variables: r#"{"a":1}"#.into(),
        });
    }

    fn repeat(&mut self, instance: u64) -> Result<String, String> {
        write(self.0.reader().ok().unwrap(), instance, Default::default())
            .map(|written| written.text)
            .map_err(|cause| match cause {
                Unrepeatable::Because(why) => why,
                Unrepeatable::Differs(how) => panic!("{how}"),
                Unrepeatable::Fault(fault) => panic!("{fault}"),
            })
    }
}

#[test]
fn an_erased_instance_is_refused_by_name() {
    let mut store = Store::new();
    store.deploy(ONE_STEP);
    store.start();
    store.perform(Action::Plain(Command::Cancel(1)));
    assert!(store.repeat(1).is_ok());
    store.perform(Action::Plain(Command::Erase(1)));
    assert_eq!(store.repeat(1), Err("the data of instance 1 has been erased".into()));
}

#[test]
fn instances_from_before_and_after_a_pruning_of_their_definition_are_repeated() {
    let mut store = Store::new();
    store.deploy(ONE_STEP);
    store.start();
    store.deploy(&ONE_STEP.replace("work", "other"));
    for _ in 0..150 {
        store.perform(Action::Plain(Command::Disable("p".into())));
        store.perform(Action::Plain(Command::Enable("p".into())));
    }
    store.perform(Action::Advance { span_ms: 60_000 });
    let prune = Command::Prune { older_than_ms: 1000, up_to: Position::MAX, is_automatic: false };
    while matches!(store.0.command(prune.clone(), None), Ok(Answer::Pruned(pruned)) if !pruned.is_done) {}
    assert!(store.0.reader().ok().unwrap().records_of(Stream::Definition(1)).unwrap()[0].restates());
    store.start();
    store.perform(Action::Plain(Command::Cancel(1)));

    assert!(store.repeat(1).unwrap().contains("steps:\n  - deploy: p.yaml\n"));
    assert!(store.repeat(2).unwrap().contains("steps:\n  - deploy: p.v2.yaml\n"));
}
