//! Perdure over HTTP: `/api/v1` with its OpenAPI document, the console at `/`, `/health` and `/metrics`.
//!
//! [`Server::serve`] does all that `perdure serve` does with its socket. [`Server::router`] is for an axum app:
//!
//! ```
//! use perdure::Engine;
//! use perdure_server::{Access, Role, Server, Tokens};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let (path, secret) = (folder.path().join("perdure.db"), "a secret from the environment");
//! let engine = Engine::builder().open(path).await?;
//! let tokens = Tokens::default().with(secret, "billing", Role::Worker);
//! let server = Server::new(engine, Access::Tokens(tokens));
//! let app: axum::Router = axum::Router::new().nest("/workflows", server.router());
//! // Before the app's graceful shutdown, so that no long poll or event stream holds it up:
//! server.stop();
//! # Ok(())
//! # }
//! ```
//!
//! # What stays
//!
//! All that is documented here is kept by later releases, and so are the routes and their JSON. [`Server::router`] gives
//! a router of axum 0.8, so a move to an incompatible axum is a new major version of this crate, and of this crate alone.
//! What it exports besides, undocumented, is for the `perdure` command, and may change in any release.

#![warn(missing_docs)]

mod access;
#[doc(hidden)]
pub mod api;
mod caller;
mod camunda;
mod console;
mod extract;
mod limits;
mod listen;
mod metrics;
mod problem;
mod routes;
mod server;
mod tokens;
mod webhooks;

pub use access::{Access, Role};
pub use limits::Limits;
#[doc(hidden)]
pub use problem::Problem;
pub use server::Server;
pub use tokens::Tokens;
