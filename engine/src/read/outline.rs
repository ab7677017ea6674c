//! Instances as a search shows them: with their callers, and all their incidents and variables.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use perdure_graph::{Error as Failure, Fault};
use perdure_journal::{Cause, InstanceId};
use perdure_recovery::{At, Seen};

use super::instance::summary;
use super::list::InstancesWanted;
use super::{Page, Reading, owned};
use crate::time::system_time;
use crate::{IncidentKind, InstanceState, Json, Summary};

/// An instance in brief, with what ties it to its definition and its callers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// As a list shows it.
    pub summary: Summary,
    /// See [`Version::definition_number`](crate::Version::definition_number).
    pub definition_number: u32,
    /// The name of its version, for people.
    pub definition_name: Option<String>,
    /// The token of its [parent](Summary::parent) that called it.
    pub parent_token: Option<u64>,
    /// Its outermost caller, or else itself. None if a caller has been pruned.
    pub root: Option<u64>,
    /// Since when it is suspended, if it is.
    pub suspended_since: Option<SystemTime>,
    /// All that it has had, oldest first, if they were [asked for](crate::Query::include_incidents).
    pub incidents: Vec<IncidentEntry>,
    /// Its own and those of its live tokens, if they were [asked for](crate::Query::include_variables).
    pub variables: Vec<Variable>,
}

/// An incident, open or not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IncidentEntry {
    /// Which of its instance's it is, from 1. [`Engine::resolve_incident`](crate::Engine::resolve_incident) takes it.
    pub number: u64,
    /// The token that it stopped.
    pub token: u64,
    /// Where that was.
    pub node: String,
    /// The job that it holds up, if that is still without an answer.
    pub job: Option<u64>,
    /// Which sort it is.
    pub kind: IncidentKind,
    /// What went wrong.
    pub message: String,
    /// When.
    pub raised: SystemTime,
    /// Whether it still stops its token.
    pub open: bool,
}

/// A variable of one scope.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// The token whose local it is. Token 0 stands for the instance.
    pub token: u64,
    /// Tells it from the others of that token, whatever is written later.
    pub number: u32,
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Json,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Extras {
    pub incidents: bool,
    pub variables: bool,
}

/// The outermost callers that one read has found, so that a deep chain of calls is climbed once.
pub(super) type Roots = BTreeMap<InstanceId, Option<InstanceId>>;

impl Reading {
    pub fn outlines(
        &mut self,
        page: Page,
        wanted: InstancesWanted,
        extras: Extras,
    ) -> Result<Vec<Outline>, Failure> {
        self.selected(page, wanted, |reading, ids| {
            let (mut found, mut roots) = (Vec::new(), Roots::new());
            for id in ids {
                let read = reading.indexed(id).and_then(|seen| reading.detailed(&seen, extras, &mut roots));
                found.extend(reading.unless_damaged(|| format!("instance {id}"), read)?);
            }
            Ok(found)
        })
    }

    fn detailed(&mut self, seen: &Seen, extras: Extras, roots: &mut Roots) -> Result<Outline, Fault> {
        let (mut outline, instance) = (self.outline(seen, roots)?, &seen.instance);
        if extras.incidents && instance.incidents_raised > 0 {
            let open = instance.tokens.values().filter_map(|token| Some(token.incident.as_ref()?.number));
            let open: BTreeSet<_> = open.collect();
            outline.incidents.extend(self.reader.incidents(instance.id)?.into_iter().map(|raised| {
                IncidentEntry {
                    number: raised.number,
                    token: raised.token,
                    node: seen.table.node(raised.node).id.to_string(),
                    job: raised.job,
                    kind: IncidentKind::of(raised.kind),
                    message: raised.message.to_string(),
                    raised: system_time(raised.wall_ms),
                    open: open.contains(&raised.number),
                }
            }));
        }
        if extras.variables {
            for (&token, scope) in instance.tokens.iter() {
                outline.variables.extend(scope.locals.numbered().map(|(number, name, json)| Variable {
                    token,
                    number,
                    name: name.to_string(),
                    value: Json::written(json),
                }));
            }
        }
        Ok(outline)
    }

    pub(super) fn outline(&mut self, seen: &Seen, roots: &mut Roots) -> Result<Outline, Fault> {
        let summary = summary(seen);
        let parent_token = match seen.instance.cause {
            Cause::Call { token, .. } => Some(token),
            _ => None,
        };
        let suspended_ms = match summary.state {
            InstanceState::Suspended => self.reader.suspended_ms(summary.id)?,
            _ => None,
        };
        Ok(Outline {
            definition_number: seen.instance.definition,
            definition_name: owned(&seen.table.node(perdure_model::ROOT).name),
            parent_token,
            root: summary.parent.map_or(Ok(Some(summary.id)), |parent| self.root(parent, roots))?,
            suspended_since: suspended_ms.map(system_time),
            incidents: Vec::new(),
            variables: Vec::new(),
            summary,
        })
    }

    fn root(&mut self, mut id: InstanceId, roots: &mut Roots) -> Result<Option<InstanceId>, Fault> {
        let mut climbed = Vec::new();
        let root = loop {
            if let Some(root) = roots.get(&id) {
                break *root;
            }
            climbed.push(id);
            match self.reader.instance(id, At::Latest)?.map(|seen| seen.instance.cause) {
                Some(Cause::Call { instance, .. }) => id = instance,
                found => break found.map(|_| id),
            }
        };
        roots.extend(climbed.into_iter().map(|id| (id, root)));
        Ok(root)
    }
}
