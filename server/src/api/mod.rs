//! The operations of `/api/v1`. Each is a request with a typed answer, and one function that performs it on an engine.
//!
//! The routes, the OpenAPI document and the `perdure` command are all made of these, so a command does the same on a
//! file as through a server, and its `--json` is the API's JSON.

mod binding;
mod definitions;
mod openapi;
pub(crate) mod operation;
mod session;
mod signature;

pub use definitions::*;
pub use operation::{Answer, Call, Context, Operation};
pub use session::*;
pub use signature::Signature;

const BASE: &str = "/api/v1";

pub(crate) fn router() -> axum::Router<crate::Server> {
    binding::Bindings::default().add::<WhoAmI>().into_router()
}
