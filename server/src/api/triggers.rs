//! The triggers of pipelines.

use perdure::TriggerKind;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Operation, Time, names};
use crate::Problem;

/// Lists the triggers of a pipeline's latest version. A process has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTriggers {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
}

/// A pipeline's triggers.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Triggers {
    /// In the order of its file.
    pub triggers: Vec<Trigger>,
}

/// A step that starts runs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Trigger {
    /// As in the file.
    #[serde(rename = "trigger")]
    pub id: String,
    /// What sets it off.
    #[schema(value_type = names::TriggerKind)]
    pub kind: TriggerKind,
    /// An event's name, or the text of a schedule.
    pub name: Option<String>,
    /// Its own switch. Its definition has another.
    pub enabled: bool,
    /// When a schedule is next due, even if it is switched off.
    pub due: Option<Time>,
}

route!(ListTriggers: GET "/definitions/{definition}/triggers" (definition: String) for [Reader]);

impl Operation for ListTriggers {
    type Answer = Triggers;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let trigger = |perdure::Trigger { id, kind, name, enabled, due, .. }| Trigger {
            id,
            kind,
            name,
            enabled,
            due: due.map(Time),
        };
        Ok(Triggers {
            triggers: context.engine().triggers(self.definition).await?.into_iter().map(trigger).collect(),
        })
    }
}

/// Lets a trigger start runs, or keeps it from that. The setting survives deployments.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SwitchTrigger {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
    /// The trigger's id.
    #[serde(skip)]
    pub trigger: String,
    /// Whether it is to start runs.
    pub enabled: bool,
}

/// A trigger that has been switched.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SwitchedTrigger {
    /// The pipeline's id.
    pub definition: String,
    /// The trigger's id.
    pub trigger: String,
    /// Whether it starts runs.
    pub enabled: bool,
}

route!(SwitchTrigger: PATCH "/definitions/{definition}/triggers/{trigger}" (definition: String, trigger: String) for []);

impl Operation for SwitchTrigger {
    type Answer = SwitchedTrigger;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let (Self { definition, trigger, enabled }, engine) = (self, context.engine());
        let request = if enabled {
            engine.enable_trigger(&definition, &trigger)
        } else {
            engine.disable_trigger(&definition, &trigger)
        };
        context.sign(request).await?;
        Ok(SwitchedTrigger { definition, trigger, enabled })
    }
}
