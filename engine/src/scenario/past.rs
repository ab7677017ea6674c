//! The check of a scenario's history: the past reads as it was, the index follows from it, and each instance can be repeated.

use std::rc::Rc;

use perdure_journal::{Cause, InstanceId, Position, Stream};
use perdure_recovery::{At, Seen};

use super::repeat::{self, Unrepeatable};
use super::rig::{Rig, Stop};

/// Each repeat is a scenario's run of its own, and a store may have thousands of instances.
const MOST_REPEATS: usize = 8;

/// Whether an instance's history, written as a scenario, passed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repeat {
    /// One that no other has called.
    pub instance: u64,
    /// Why no scenario could be written, if none could.
    pub refusal: Option<String>,
}

/// The instances as they were live after each step.
#[derive(Default)]
pub(super) struct Witness {
    moments: Vec<Moment>,
}

struct Moment {
    position: Position,
    wall_ms: i64,
    /// By id, from 1.
    instances: Vec<Rc<Seen>>,
}

impl Witness {
    /// The rig has compared what it reads here with the states that the machine holds.
    pub fn note(&mut self, rig: &mut Rig) -> Result<(), Stop> {
        let position = rig.reader()?.tip()?.position;
        if self.moments.last().is_some_and(|last| last.position == position) {
            return Ok(());
        }
        let earlier = self.moments.last().map_or(&[][..], |last| &last.instances);
        let mut instances = Vec::new();
        for id in 1..=rig.instance_count()? {
            let seen = rig.instance(id)?.ok_or_else(|| fault(format!("instance {id} has no records")))?;
            let unchanged = earlier.get(instances.len()).filter(|old| old.position == seen.position);
            instances.push(unchanged.cloned().unwrap_or(seen));
        }
        self.moments.push(Moment { position, wall_ms: rig.wall_ms(), instances });
        Ok(())
    }

    /// Every check that needs the finished store.
    pub fn check(&self, rig: &mut Rig) -> Result<Vec<Repeat>, Stop> {
        self.check_the_past(rig)?;
        self.check_the_telling(rig)?;
        if let Some(key) = rig.row_that_rebuilding_changes()? {
            return Err(fault(format!("rebuilding the index changes the row `{}`", key.escape_ascii())));
        }
        self.check_repeats(rig)
    }

    fn instances(&self) -> &[Rc<Seen>] {
        self.moments.last().map_or(&[], |last| &last.instances)
    }

    fn check_the_past(&self, rig: &mut Rig) -> Result<(), Stop> {
        for (index, moment) in self.moments.iter().enumerate() {
            let is_last_at_its_time =
                self.moments.get(index + 1).is_none_or(|next| next.wall_ms > moment.wall_ms);
            let by_time = is_last_at_its_time.then_some(At::Time(moment.wall_ms));
            for at in [At::Position(moment.position)].into_iter().chain(by_time) {
                for (id, place) in (1..).zip(0..self.instances().len()) {
                    let (live, read) = (moment.instances.get(place), rig.reader()?.instance(id, at)?);
                    if live.map(|live| &live.instance) != read.as_ref().map(|read| &read.instance) {
                        return Err(fault(format!(
                            "instance {id} does not read at {at:?} as it was live then"
                        )));
                    }
                }
            }
        }
        Ok(())
    }

    fn check_the_telling(&self, rig: &mut Rig) -> Result<(), Stop> {
        for seen in self.instances() {
            let id = seen.instance.id;
            let told = rig.reader()?.history(Stream::Instance(id), 0, usize::MAX)?;
            if told.last().map(|last| last.position) != Some(seen.position) {
                return Err(fault(format!("the history of instance {id} does not end at its last record")));
            }
        }
        Ok(())
    }

    /// Where instances are several, one may depend on others in ways that its own history does not show.
    fn check_repeats(&self, rig: &mut Rig) -> Result<Vec<Repeat>, Stop> {
        let roots = self.instances().iter().filter(|seen| !matches!(seen.instance.cause, Cause::Call { .. }));
        let roots: Vec<InstanceId> = roots.map(|seen| seen.instance.id).collect();
        let repeat = |&instance: &InstanceId| {
            let limits = crate::Limits::of(&rig.limits);
            let refusal = match repeat::write(rig.reader()?, instance, limits) {
                Ok(_) => None,
                Err(Unrepeatable::Fault(fault)) => return Err(fault.into()),
                Err(Unrepeatable::Differs(how)) if roots.len() == 1 => {
                    return Err(fault(format!("instance {instance} cannot be repeated: {how}")));
                }
                Err(Unrepeatable::Because(why) | Unrepeatable::Differs(why)) => Some(why),
            };
            Ok(Repeat { instance, refusal })
        };
        roots.iter().take(MOST_REPEATS).map(repeat).collect()
    }
}

fn fault(what: String) -> Stop {
    Stop::Failed(format!("a fault of the engine's: {what}"))
}

#[cfg(test)]
mod tests {
    use perdure_graph::Command;

    use super::super::{Options, act, script::Action};
    use super::*;

    #[test]
    fn a_past_that_differs_from_what_was_live_is_found() {
        let mut rig =
            Rig::new(1_900_000_000_000, None, &Options::default().check_history(true)).ok().unwrap();
        let start = Action::Start { definition: "order".into(), key: None, at: None, variables: "{}".into() };
        let deploy = Action::Deploy { file: "tests/engine/order.bpmn".into(), options: Default::default() };
        let mut witness = Witness::default();
        for action in [deploy, start, Action::Plain(Command::Suspend(1))] {
            assert!(act::perform(&mut rig, &action, None, env!("CARGO_MANIFEST_DIR").as_ref()).is_ok());
            assert!(witness.note(&mut rig).is_ok());
        }
        assert_eq!(witness.check(&mut rig).ok(), Some(vec![Repeat { instance: 1, refusal: None }]));

        witness.moments[1].instances = witness.moments[2].instances.clone();
        let failure = witness.check(&mut rig).err().unwrap().to_string();
        assert!(failure.contains("instance 1 does not read at Position"), "{failure}");
    }
}
