//! The server, called over loopback as its users would.

mod access;
mod bad_input;
mod camunda;
mod connections;
mod events;
mod reads;
mod rig;
mod roles;
mod webhooks;
mod workers;
