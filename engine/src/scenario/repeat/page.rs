//! The scenario's text. What is expected after a step is written once the next step is known, since the engine's
//! own commands in between belong to it.

use std::collections::BTreeMap;

use perdure_journal::InstanceId;

use super::facts::Numbers;
use super::sight::Sight;
use super::yaml::{self, Line};
use super::{Attempt, Unrepeatable};
use crate::scenario::YAML_LIMITS;

pub(super) struct Page<'a> {
    numbers: &'a Numbers,
    /// Each step with its expectations.
    steps: Vec<String>,
    bytes: usize,
    last_step: Option<&'static str>,
    /// What has been expected of each instance, and what has been seen of it since.
    expected: BTreeMap<InstanceId, Sight>,
    seen: BTreeMap<InstanceId, Sight>,
    /// The step that last suspended each.
    suspensions: BTreeMap<InstanceId, usize>,
}

impl<'a> Page<'a> {
    pub fn new(numbers: &'a Numbers) -> Self {
        let (expected, seen, suspensions) = Default::default();
        Self { numbers, steps: Vec::new(), bytes: 0, last_step: None, expected, seen, suspensions }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn last_step(&self) -> Option<&'static str> {
        self.last_step
    }

    pub fn see(&mut self, instance: InstanceId, sight: Sight) {
        self.seen.insert(instance, sight);
    }

    pub fn steps(&mut self, lines: impl IntoIterator<Item = Line>) -> Attempt<()> {
        for line in lines {
            self.close_step()?;
            self.last_step = Some(line.name);
            self.steps.push(line.written());
        }
        Ok(())
    }

    /// For a command that takes two steps, between which nothing is known.
    pub fn add_to_step(&mut self, line: Line) {
        if let Some(step) = self.steps.last_mut() {
            *step += &line.written();
        }
    }

    pub fn mark_suspension(&mut self, instance: InstanceId) {
        self.suspensions.insert(instance, self.steps.len().saturating_sub(1));
    }

    /// For a step that changes nothing, so that what was expected before it holds after it.
    pub fn insert_before_suspension(&mut self, instance: InstanceId, line: Line) {
        if let Some(before) = self.suspensions.get(&instance).and_then(|index| index.checked_sub(1)) {
            let expectation = self.steps[before].lines().next_back().unwrap_or_default().to_owned();
            self.steps[before] += &format!("{}{expectation}\n", line.written());
        }
    }

    /// Expects the first instance after every step, and the others where they have changed.
    fn close_step(&mut self) -> Attempt<()> {
        let Some(step) = self.steps.last_mut() else { return Ok(()) };
        if let Some((first, sight)) = self.expected.first_key_value() {
            self.seen.entry(*first).or_insert_with(|| sight.clone());
        }
        if self.seen.is_empty() {
            *step += &Sight::of_nothing().written();
        }
        for (id, sight) in std::mem::take(&mut self.seen) {
            let before = self.expected.entry(id).or_default();
            *step += &sight.expectation(id, before, self.numbers).written();
            *before = sight;
        }
        self.bytes += step.len();
        if self.bytes > YAML_LIMITS.bytes {
            let limit = YAML_LIMITS.bytes >> 20;
            return Err(Unrepeatable::Because(format!(
                "its size would be past a scenario's limit of {limit} MiB"
            )));
        }
        Ok(())
    }

    pub fn finish(mut self, name: &str, now_ms: i64) -> Attempt<String> {
        self.close_step()?;
        let now = jiff::Timestamp::from_millisecond(now_ms).unwrap_or_default();
        let renumbered = self
            .expected
            .keys()
            .filter_map(|id| Some((self.numbers.get(*id).filter(|number| number != id)?, id)));
        let legend: String = renumbered
            .map(|(number, id)| format!("# Instance {number} here is instance {id} of the store.\n"))
            .collect();
        Ok(format!("{legend}name: {}\nnow: \"{now:.3}\"\nsteps:\n{}", yaml::text(name), self.steps.concat()))
    }
}
