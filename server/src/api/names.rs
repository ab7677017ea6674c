//! The schemas of the public enums, which know nothing of OpenAPI.

use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

macro_rules! names {
    ($($name:ident: $all:expr,)*) => {$(
        pub struct $name;

        impl ToSchema for $name {}

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                let names = $all.iter().map(ToString::to_string);
                ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names)).into()
            }
        }
    )*};
}

names! {
    DefinitionKind: perdure::DefinitionKind::ALL,
    DeliveryOutcome: perdure::DeliveryOutcome::ALL,
    HoldCause: perdure::HoldCause::ALL,
    IncidentKind: perdure::IncidentKind::ALL,
    InstanceState: perdure::InstanceState::ALL,
    JobStatus: perdure::JobStatus::ALL,
    Outcome: perdure::Outcome::ALL,
    StarterKind: perdure::StarterKind::ALL,
    StepKind: perdure::StepKind::ALL,
    StepStatus: perdure::StepStatus::ALL,
    TaskAction: perdure::TaskAction::ALL,
    TriggerKind: perdure::TriggerKind::ALL,
    Role: crate::Role::ALL,
}
