//! Definitions: reading and switching them.

use perdure::{DefinitionKind, StarterKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, File, Operation, Page, Svg, Time, each, names};
use crate::Problem;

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
    /// What its latest version is written as.
    #[schema(value_type = names::DefinitionKind)]
    pub kind: DefinitionKind,
}

/// A node that starts an instance each time it fires.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Starter {
    /// The node's id.
    pub node: String,
    /// What it waits for.
    #[schema(value_type = names::StarterKind)]
    pub kind: StarterKind,
    /// A message's or signal's name, or the text of a cycle.
    pub name: Option<String>,
    /// When a timer fires next.
    pub due: Option<Time>,
}

impl From<perdure::Definition> for Definition {
    fn from(definition: perdure::Definition) -> Self {
        let perdure::Definition {
            id, name, kind, version, deployed, enabled, manual_start, starters, ..
        } = definition;
        let starter =
            |perdure::Starter { node, kind, name, due, .. }| Starter { node, kind, name, due: due.map(Time) };
        let starters = starters.into_iter().map(starter).collect();
        Self { id, version, deployed, enabled, manual_start, starters, name, kind }
    }
}

paged! {
    /// Lists every definition that has ever been deployed, by id.
    ListDefinitions -> Page<Definition> {}
}

route!(ListDefinitions: GET "/definitions" () for [Reader]);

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
            .at_length(async move |engine| Ok(engine.node_loads(self.definition, self.version).await?))
            .await?;
        let node = |perdure::NodeLoad { node, token_count, incident_count, .. }| NodeLoad {
            node,
            token_count,
            incident_count,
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
