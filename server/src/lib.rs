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

#![warn(missing_docs)]

mod access;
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
pub use problem::Problem;
pub use server::Server;
pub use tokens::Tokens;
