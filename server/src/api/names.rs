//! The schemas of the engine's enums, which know nothing of OpenAPI.

use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

macro_rules! names {
    ($($name:ident),*) => {$(
        pub struct $name;

        impl ToSchema for $name {}

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                let names = perdure::$name::ALL.iter().map(|variant| variant.name());
                ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names)).into()
            }
        }
    )*};
}

names!(DeliveryOutcome, HoldCause, IncidentKind, InstanceState, JobStatus, Outcome, StepStatus, TaskAction);
