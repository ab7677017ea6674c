//! From one command's events back to the messages and signals that came from outside.

use std::collections::BTreeSet;

use perdure_journal::{Awaits, InstanceEvent, Text, Variables};

use super::cause::Beat;
use super::facts::Met;
use super::yaml::{self, Line};

/// A message or signal that was taken at once, and so is on record only where it came.
pub(super) struct Arrival {
    pub is_signal: bool,
    pub name: Text,
    key: Option<Text>,
    variables: Variables,
}

impl Beat<'_> {
    /// The messages and signals that none of the cast threw. `starters` has what each start by a starter came of.
    pub fn arrivals(&self, starters: &[(usize, Awaits, Text)]) -> Vec<Arrival> {
        let mut arrivals = Vec::<Arrival>::new();
        let thrown: BTreeSet<_> = self
            .facts
            .iter()
            .flat_map(|fact| match &fact.event {
                InstanceEvent::Thrown { what, .. } => &what[..],
                _ => &[],
            })
            .collect();
        // One delivery reaches only waiters that were there before it, and each of them once.
        let mut fired = BTreeSet::new();
        let mut has_opened = BTreeSet::new();
        for (index, fact) in self.facts.iter().enumerate() {
            let (awaits, name, key, is_another) = match (&fact.event, &fact.met) {
                (InstanceEvent::WaiterOpened { token, node, trigger, .. }, _) => {
                    has_opened.insert((fact.instance, *token, *node, *trigger));
                    continue;
                }
                (
                    InstanceEvent::WaiterFired { waiter, message: None }
                    | InstanceEvent::WaiterPrimed { waiter, message: None, .. },
                    Met::Waiter(met),
                ) => {
                    let is_new = has_opened.contains(&(fact.instance, met.token, met.node, met.trigger));
                    (
                        met.awaits,
                        met.name.as_ref(),
                        &met.key,
                        !fired.insert((fact.instance, *waiter)) || is_new,
                    )
                }
                (InstanceEvent::Started { key, .. }, _) => {
                    match starters.iter().find(|(at, ..)| *at == index) {
                        Some((_, awaits, name)) => (*awaits, Some(name), key, false),
                        None => continue,
                    }
                }
                _ => continue,
            };
            let (Awaits::Message | Awaits::Signal, Some(name)) = (awaits, name) else { continue };
            let is_signal = awaits == Awaits::Signal;
            if thrown.contains(name) && index > 0 {
                continue;
            }
            match arrivals.iter_mut().rfind(|same| same.is_signal == is_signal && same.name == *name) {
                Some(same) if !is_another => same.key = same.key.take().or(key.clone()),
                _ => arrivals.push(Arrival {
                    is_signal,
                    name: name.clone(),
                    key: key.clone(),
                    variables: self.brought(index),
                }),
            }
        }
        arrivals
    }
}

impl Arrival {
    /// With `could_be_kept`, another definition would have a claim on it, which it was not kept for.
    pub fn line(&self, actor: Option<&str>, could_be_kept: bool) -> Line {
        let line = match self.is_signal {
            true => Line::of("signal", "name", &self.name),
            false => Line::of("publish", "name", &self.name).text("key", self.key.as_deref()),
        };
        let ttl = (could_be_kept && !self.is_signal).then(|| yaml::duration(0));
        line.variables(&self.variables).with("ttl", ttl).text("actor", actor)
    }
}
