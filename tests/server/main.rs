//! The server, called over loopback as its users would.

mod access;
mod bad_input;
mod camunda;
mod connections;
mod console;
mod events;
mod lists;
mod loops;
mod reads;
mod rig;
mod roles;
mod webhooks;
mod workers;
