//! Definitions: deploying, reading and switching them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, File, Finding, Given, Operation, Page, Span, Svg, Time, each};
use crate::Problem;

/// Deploys all the definitions in a file, or none. The same bytes with the same options change nothing. Whoever may
/// deploy can use every body that the server allows, `shell` too.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deploy {
    /// The file.
    #[serde(skip)]
    pub source: Vec<u8>,
    /// What errors and history call the file.
    pub file_name: Option<String>,
    /// Opens no starters: an instance is started explicitly, and waits at its start nodes.
    #[serde(default)]
    pub manual_start: bool,
    /// Lets whoever acts on a task steer past later approvers.
    #[serde(default)]
    pub open_routing: bool,
    /// The most unfinished instances that each definition may have.
    pub max_active: Option<u64>,
    /// The most starts that each definition may have in any `period`.
    pub max_starts: Option<u64>,
    /// Of `max_starts`.
    pub period: Option<Span>,
    /// The types whose jobs must never run twice unasked, whatever the model says.
    #[serde(default)]
    pub non_idempotent: Vec<String>,
}

/// What deploying a file did.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    /// In the order of the file.
    pub definitions: Vec<Deployed>,
    /// What in the file will not act as its author may expect.
    pub warnings: Vec<Finding>,
}

/// One definition of a deployed file.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployed {
    /// The id of its process or pipeline.
    #[serde(rename = "definition")]
    pub id: String,
    /// Counted from 1.
    pub version: u32,
    /// False if the same bytes were deployed already, with the same options.
    pub changed: bool,
}

route!(Deploy: POST "/deployments" () with source for []);

impl Operation for Deploy {
    type Answer = Deployment;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let rate = match (self.max_starts, self.period) {
            (None, None) => None,
            (Some(starts @ 1..), Some(Span(period))) if !period.is_zero() => Some((starts, period)),
            _ => {
                return Err(Problem::invalid("expected `max_starts` and `period` together, both above zero"));
            }
        };
        let request = context
            .engine()
            .deploy(self.source)
            .manual_start(self.manual_start)
            .open_routing(self.open_routing)
            .given(self.file_name, |request, name| request.file_name(name))
            .given(self.max_active, |request, most| request.max_active(most))
            .given(rate, |request, (starts, period)| request.max_rate(starts, period));
        let request = self.non_idempotent.iter().fold(request, |request, name| request.non_idempotent(name));
        let deployment = context.sign(request).await?;
        let deployed = |perdure::Deployed { id, version, changed, .. }| Deployed { id, version, changed };
        Ok(Deployment {
            definitions: deployment.definitions.into_iter().map(deployed).collect(),
            warnings: each(deployment.warnings),
        })
    }
}

/// A definition, as of its latest version.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Definition {
    /// The id of its process or pipeline.
    #[serde(rename = "definition")]
    pub id: String,
    /// Its latest, counted from 1.
    pub version: u32,
    /// False from an undeployment until the next deployment.
    pub deployed: bool,
    /// Its switch, which survives deployments.
    pub enabled: bool,
    /// Whether it was deployed to have no starters.
    pub manual_start: bool,
    /// What would start an instance now.
    pub starters: Vec<Starter>,
    /// For people.
    pub name: Option<String>,
    /// `process`, `pipeline` or `approval`.
    pub kind: String,
}

/// A node that starts an instance each time it fires.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Starter {
    /// The node's id.
    pub node: String,
    /// `message`, `signal`, `timer` or `condition`.
    pub kind: String,
    /// A message's or signal's name, or the text of a cycle.
    pub name: Option<String>,
    /// When a timer fires next.
    pub due: Option<Time>,
}

impl From<perdure::Definition> for Definition {
    fn from(definition: perdure::Definition) -> Self {
        let perdure::Definition {
            id,
            name,
            is_pipeline,
            is_approval_flow,
            version,
            deployed,
            enabled,
            manual_start,
            starters,
            ..
        } = definition;
        let starter = |perdure::Starter { node, kind, name, due, .. }| Starter {
            node,
            kind: kind.into(),
            name,
            due: due.map(Time),
        };
        let starters = starters.into_iter().map(starter).collect();
        let kind = match (is_pipeline, is_approval_flow) {
            (true, _) => "pipeline",
            (_, true) => "approval",
            _ => "process",
        };
        Self { id, version, deployed, enabled, manual_start, starters, name, kind: kind.into() }
    }
}

/// Lists every definition that has ever been deployed, by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDefinitions {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The length of the page: 100 by default.
    #[schema(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

route!(ListDefinitions: GET "/definitions" () for [Reader]);
paged!(ListDefinitions => Definition);

impl Operation for ListDefinitions {
    type Answer = Page<Definition>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let all = each(context.engine().definitions().await?);
        Page::cut(&context, (self.after, self.limit), all, |definition: &Definition| &definition.id)
    }
}

/// Shows a definition.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowDefinition {
    /// Its id.
    #[serde(skip)]
    pub definition: String,
}

route!(ShowDefinition: GET "/definitions/{definition}" (definition: String) for [Reader]);

impl Operation for ShowDefinition {
    type Answer = Definition;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let found =
            context.engine().definitions().await?.into_iter().find(|found| found.id == self.definition);
        found
            .map(Into::into)
            .ok_or_else(|| Problem::not_found(format_args!("there is no definition `{}`", self.definition)))
    }
}

macro_rules! of_a_version {
    ($($(#[$doc:meta])* $name:ident: $path:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// Its id.
            #[serde(skip)]
            pub definition: String,
            /// The latest by default.
            pub version: Option<u32>,
        }

        route!($name: GET $path (definition: String) for [Reader]);
    )*};
}

of_a_version! {
    /// Gives the file that a definition was deployed from.
    ReadSource: "/definitions/{definition}/source";
    /// Draws a definition, with how many tokens and incidents rest at each node.
    DrawDefinition: "/definitions/{definition}/diagram";
    /// Counts the tokens and incidents at each node of a definition.
    CountTokens: "/definitions/{definition}/tokens";
}

impl Operation for ReadSource {
    type Answer = File;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        Ok(File(context.engine().source(self.definition, self.version).await?))
    }
}

impl Operation for DrawDefinition {
    type Answer = Svg;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        context
            .at_length(async move |engine| {
                Ok(Svg(engine.draw_definition(self.definition, self.version).await?))
            })
            .await
    }
}

/// Where a definition's tokens rest.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Load {
    /// Those that have any.
    pub nodes: Vec<NodeLoad>,
}

/// What rests at one node, over all instances.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeLoad {
    /// The node's id.
    pub node: String,
    /// A subprocess or loop is counted by the tokens inside it.
    pub token_count: u64,
    /// How many are open there.
    pub incident_count: u64,
}

impl Operation for CountTokens {
    type Answer = Load;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let nodes = context
            .at_length(async move |engine| Ok(engine.load(self.definition, self.version).await?))
            .await?;
        let node = |perdure::NodeLoad { node, tokens, incidents, .. }| NodeLoad {
            node,
            token_count: tokens,
            incident_count: incidents,
        };
        Ok(Load { nodes: nodes.into_iter().map(node).collect() })
    }
}

/// A definition that has been switched.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Switched {
    /// Its id.
    pub definition: String,
    /// False from an undeployment until the next deployment.
    pub deployed: bool,
    /// Its switch, which survives deployments.
    pub enabled: bool,
}

macro_rules! switches {
    ($($(#[$doc:meta])* $name:ident: $path:literal, $request:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// Its id.
            #[serde(skip)]
            pub definition: String,
        }

        route!($name: POST $path (definition: String) for []);

        impl Operation for $name {
            type Answer = Switched;

            async fn perform(self, context: Context) -> Result<Switched, Problem> {
                context.sign(context.engine().$request(&self.definition)).await?;
                let show = ShowDefinition { definition: self.definition };
                let Definition { id, deployed, enabled, .. } = show.perform(context).await?;
                Ok(Switched { definition: id, deployed, enabled })
            }
        }
    )*};
}

switches! {
    /// Refuses new instances of a definition until it is deployed again.
    Undeploy: "/definitions/{definition}/undeploy", undeploy;
    /// Allows new instances of a disabled definition.
    Enable: "/definitions/{definition}/enable", enable;
    /// Refuses new instances of a definition until it is enabled.
    Disable: "/definitions/{definition}/disable", disable;
}
