//! Who may call.

use std::fmt;
use std::io;
use std::net::{IpAddr, SocketAddr};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use serde::{Deserialize, Serialize};

use crate::{Problem, Server, Tokens};

/// Who may call a [`Server`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Access {
    /// Any program on this machine, as an operator. A request with a foreign `Host` or `Origin` is refused, so that a
    /// web page cannot drive it.
    Loopback,
    /// Whoever has one of these, as its actor and in its role.
    Tokens(Tokens),
    /// Whoever can reach it, as an operator. Only a foreign `Origin` is refused.
    Insecure,
}

impl Access {
    /// Refuses an address that other machines can reach, if this is [`Loopback`](Self::Loopback).
    pub fn check_address(&self, address: SocketAddr) -> io::Result<()> {
        if matches!(self, Self::Loopback) && !address.ip().to_canonical().is_loopback() {
            let cause = format!(
                "{address} is no loopback address, and with no tokens anyone who reaches it could do anything"
            );
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
        }
        Ok(())
    }
}

/// What a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Reads everything, and changes nothing.
    Reader,
    /// Does jobs, sends messages and signals, and starts instances.
    Worker,
    /// Starts instances, and sees and acts on their own tasks, copies and instances.
    User,
    /// Does everything.
    Operator,
}

impl Role {
    pub(crate) const ALL: [Self; 4] = [Self::Reader, Self::Worker, Self::User, Self::Operator];
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reader => "reader",
            Self::Worker => "worker",
            Self::User => "user",
            Self::Operator => "operator",
        })
    }
}

/// With no tokens, keeps web pages out: by `Origin`, and by `Host` those whose name has been pointed at this machine.
pub(crate) async fn guard(State(server): State<Server>, request: Request) -> Result<Request, Problem> {
    if matches!(server.access(), Access::Tokens(_)) {
        return Ok(request);
    }
    let text = |value: &header::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let named = request.uri().authority().map(Authority::to_string);
    let host = request.headers().get(header::HOST).map(text).or(named);
    if let (Access::Loopback, Some(host)) = (server.access(), &host)
        && !is_loopback(host)
    {
        let detail =
            format!("with no tokens, only localhost and loopback addresses are served; the Host is `{host}`");
        return Err(Problem::new(StatusCode::FORBIDDEN, "foreign-host", detail));
    }
    let is_own = |origin: &String| {
        origin
            .split_once("://")
            .zip(host.as_ref())
            .is_some_and(|((_, own), host)| own.eq_ignore_ascii_case(host))
    };
    if let Some(origin) =
        request.headers().get_all(header::ORIGIN).iter().map(text).find(|origin| !is_own(origin))
    {
        let detail =
            format!("with no tokens, only this server's own pages may call it; the Origin is `{origin}`");
        return Err(Problem::new(StatusCode::FORBIDDEN, "foreign-origin", detail));
    }
    Ok(request)
}

fn is_loopback(host: &str) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}
