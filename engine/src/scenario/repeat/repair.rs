//! The steps `set` and `retry`, which may name one token.

use perdure_journal::InstanceEvent;

use super::cause::Beat;
use super::facts::{Fact, Met, Spot};
use super::yaml::{self, Line};

impl Beat<'_> {
    pub fn write(&self, fact: &Fact) -> Option<Line> {
        let (InstanceEvent::VariablesSet { variables, .. }, Met::Written(spot)) = (&fact.event, &fact.met)
        else {
            return None;
        };
        Some(self.on_token(
            Line::new("set").with("variables", yaml::variables(variables)),
            fact,
            spot.as_ref(),
        ))
    }

    /// It names a node only if some incident is left.
    pub fn retry(&self, first: &Fact) -> Line {
        let is_resolution = |fact: &&Fact| {
            fact.instance == first.instance && matches!(fact.event, InstanceEvent::IncidentResolved { .. })
        };
        let spot = match &first.met {
            Met::Incident(spot, open) if self.facts.iter().filter(is_resolution).count() < *open => {
                Some(spot)
            }
            _ => None,
        };
        self.on_token(Line::new("retry"), first, spot)
    }

    fn on_token(&self, line: Line, fact: &Fact, spot: Option<&Spot>) -> Line {
        line.with("instance", self.numbers.named(fact.instance))
            .text("node", spot.map(|spot| &*fact.template.table.node(spot.node).id))
            .with("nth", spot.filter(|spot| spot.nth > 1).map(|spot| spot.nth.to_string()))
            .text("actor", self.actor)
    }
}
