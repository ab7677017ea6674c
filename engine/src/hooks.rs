//! The quick functions that the writer calls while it decides: interceptors and the two fallbacks.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use perdure_journal::{HookKinds, Text};
use serde::de::DeserializeOwned;

use crate::error::panic_text;
use crate::job_error::shortened;
use crate::{Incident, IncidentKind, Json, Result, json};

/// Wraps the entering of every node. It runs on the engine's one thread, so it must be quick, and must not wait
/// for the engine. It runs before the commit: what it sees may yet be lost in a crash, and is then seen again.
///
/// ```
/// use perdure::{Interceptor, Visit};
///
/// struct Freeze;
///
/// impl Interceptor for Freeze {
///     fn before(&self, visit: &Visit) -> Result<(), String> {
///         if visit.node() == "pay" { Err("payments are frozen".into()) } else { Ok(()) }
///     }
/// }
/// let builder = perdure::Engine::builder().interceptor(10, Freeze);
/// ```
#[expect(unused_variables)]
pub trait Interceptor: Send + Sync + 'static {
    /// An error or a panic stops the node: its token stays, with the incident `blocked` and this reason, until the
    /// instance is [retried](crate::Engine::retry).
    fn before(&self, visit: &Visit) -> Result<(), String> {
        Ok(())
    }

    /// Called if `before` said yes, once the node has been entered or has failed to be. A panic is logged.
    fn after(&self, visit: &Visit, failure: Option<&Incident>) {}
}

/// A token at a node, as an [`Interceptor`] or a fallback sees it.
pub struct Visit<'a>(&'a perdure_graph::Visit);

impl Visit<'_> {
    /// The id of its instance.
    pub fn instance(&self) -> u64 {
        self.0.instance
    }

    /// The id of its instance's definition.
    pub fn definition(&self) -> &str {
        &self.0.definition
    }

    /// The version of that definition.
    pub fn version(&self) -> u32 {
        self.0.version
    }

    /// Its instance's key.
    pub fn key(&self) -> Option<&str> {
        self.0.key.as_deref()
    }

    /// The node's id.
    pub fn node(&self) -> &str {
        &self.0.node
    }

    /// The node's name, for people.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// What the node is in its file, such as `userTask`.
    pub fn element(&self) -> &str {
        &self.0.element
    }

    /// Who started the instance.
    pub fn initiator(&self) -> Option<&str> {
        self.0.initiator.as_deref()
    }

    /// Who ended a task last in the instance, or else started it.
    pub fn last_actor(&self) -> Option<&str> {
        self.0.last_actor.as_deref()
    }

    /// The ids of the flows that leave the node.
    pub fn flows(&self) -> Vec<&str> {
        self.0.flows.iter().map(|flow| &**flow).collect()
    }

    /// The variables that the node sees, read as a `T`.
    pub fn variables<T: DeserializeOwned>(&self) -> Result<T> {
        json::read_variables(&self.0.variables)
    }

    /// The variables that the node sees, as one object.
    pub fn variables_json(&self) -> Json {
        Json::object(&self.0.variables)
    }
}

/// Shows no key or variable, so that it is safe in a log.
impl fmt::Debug for Visit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut visit = f.debug_struct("Visit");
        visit.field("instance", &self.instance()).field("node", &self.node()).finish_non_exhaustive()
    }
}

type Fallback<T> = Box<dyn Fn(&Visit) -> T + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    /// By rising order.
    interceptors: Vec<(i32, Box<dyn Interceptor>)>,
    pub assignment: Option<Fallback<Vec<String>>>,
    pub decision: Option<Fallback<Option<String>>>,
}

impl Hooks {
    pub fn add(&mut self, order: i32, interceptor: impl Interceptor) {
        let place = self.interceptors.partition_point(|(other, _)| *other <= order);
        self.interceptors.insert(place, (order, Box::new(interceptor)));
    }

    /// None if there are none, so that no visit is ever described for them.
    pub fn into_setting(self) -> Option<Arc<dyn perdure_graph::Hooks>> {
        let is_empty = self.interceptors.is_empty() && self.assignment.is_none() && self.decision.is_none();
        if is_empty { None } else { Some(Arc::new(self)) }
    }
}

impl perdure_graph::Hooks for Hooks {
    fn kinds(&self) -> HookKinds {
        HookKinds {
            interceptors: !self.interceptors.is_empty(),
            assignment: self.assignment.is_some(),
            decision: self.decision.is_some(),
        }
    }

    fn interceptors(&self) -> usize {
        self.interceptors.len()
    }

    fn before(&self, interceptor: usize, visit: &perdure_graph::Visit) -> Result<(), String> {
        let verdict =
            guarded("an interceptor", visit, |visit| self.interceptors[interceptor].1.before(visit))?;
        verdict.map_err(|reason| shortened(&reason).to_string())
    }

    fn after(
        &self,
        interceptor: usize,
        visit: &perdure_graph::Visit,
        failure: Option<(perdure_journal::IncidentKind, &str)>,
    ) {
        let failure = failure.map(|(kind, message)| Incident {
            node: visit.node.to_string(),
            token: visit.token,
            job: None,
            kind: IncidentKind::of(kind),
            message: message.to_owned(),
        });
        let after = |visit: &Visit| self.interceptors[interceptor].1.after(visit, failure.as_ref());
        let _ = guarded("an interceptor", visit, after);
    }

    fn assign(&self, visit: &perdure_graph::Visit) -> Result<Vec<Text>, String> {
        let Some(assign) = &self.assignment else { return Ok(Vec::new()) };
        Ok(guarded("the fallback assignment handler", visit, assign)?.into_iter().map(Text::from).collect())
    }

    fn decide(&self, visit: &perdure_graph::Visit) -> Result<Option<Text>, String> {
        let Some(decide) = &self.decision else { return Ok(None) };
        Ok(guarded("the fallback decision handler", visit, decide)?.map(Text::from))
    }
}

/// The host's panic must not reach the machine, which would take it for a fault of its own.
fn guarded<T>(hook: &str, visit: &perdure_graph::Visit, call: impl FnOnce(&Visit) -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(|| call(&Visit(visit)))).map_err(|panic| {
        tracing::warn!(instance = visit.instance, node = &*visit.node, "{hook} panicked");
        shortened(&format!("{hook} panicked: {}", panic_text(&*panic))).to_string()
    })
}
