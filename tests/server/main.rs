//! The server, called over loopback as its users would.

mod access;
mod rig;
mod webhooks;
