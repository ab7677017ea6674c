//! Who makes a request, what they may do, and what the journal is told of them.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine as _;
use perdure::Request;

use crate::api::Signature;
use crate::{Access, Problem, Role, Server};

/// As an extractor it refuses a request with no valid token, before the body is read. With no tokens, all are operators.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub role: Role,
    /// The token's.
    authenticated: Option<Arc<str>>,
    signature: Signature,
}

impl Caller {
    pub fn with_no_token(signature: Signature) -> Self {
        Self { role: Role::Operator, authenticated: None, signature }
    }

    /// The token's or, if the server has no tokens, the one that the request claims.
    pub fn actor(&self) -> Option<&str> {
        self.authenticated.as_deref().or(self.signature.actor.as_deref())
    }

    pub fn is_authenticated(&self) -> bool {
        self.authenticated.is_some()
    }

    /// Their name, if they may see only what is their own.
    pub fn confined_to(&self) -> Option<&str> {
        self.actor().filter(|_| self.role == Role::User)
    }

    /// An operator always passes.
    pub fn must_be(&self, roles: &[Role]) -> Result<(), Problem> {
        if self.role == Role::Operator || roles.contains(&self.role) {
            return Ok(());
        }
        let roles: Vec<_> = roles.iter().chain([&Role::Operator]).map(Role::to_string).collect();
        let detail =
            format!("this needs the role {}, and the token has the role {}", roles.join(" or "), self.role);
        Err(Problem::new(StatusCode::FORBIDDEN, "wrong-role", detail))
    }

    /// Adds the actor, the reason and the request id.
    pub fn sign<K>(&self, request: Request<K>) -> Request<K> {
        self.sign_part("", request)
    }

    /// For a call that makes several requests, each of which needs an id of its own.
    pub fn sign_part<K>(&self, part: impl std::fmt::Display, mut request: Request<K>) -> Request<K> {
        let Signature { actor, reason, request_id } = &self.signature;
        request = match (&self.authenticated, actor) {
            (Some(actor), _) => request.authenticated_actor(actor),
            (None, Some(claimed)) => request.actor(claimed),
            (None, None) => request,
        };
        if let Some(reason) = reason {
            request = request.reason(reason);
        }
        match (request_id, &self.authenticated) {
            // Each actor has ids of their own, so that nobody gets another's answer, with its leases.
            (Some(id), Some(actor)) => request.request_id(format!("{}:{actor}:{id}{part}", actor.len())),
            (Some(id), None) => request.request_id(format!("{id}{part}")),
            (None, _) => request,
        }
    }
}

impl FromRequestParts<Server> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, Problem> {
        let Access::Tokens(tokens) = server.access() else {
            return Ok(Self::with_no_token(Signature::of(&parts.headers)?));
        };
        let refused = |detail| Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail);
        let token = token(&parts.headers)
            .ok_or_else(|| refused("this server needs a token, as `Authorization: Bearer TOKEN`"))?;
        let (actor, role) =
            tokens.holder(&token).ok_or_else(|| refused("this server does not know the token"))?;
        Ok(Self {
            role: *role,
            authenticated: Some(actor.clone()),
            signature: Signature::of(&parts.headers)?,
        })
    }
}

/// Some clients can send only a user and a password. There the password is the token.
fn token(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, credentials) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let pair = base64::prelude::BASE64_STANDARD.decode(credentials.trim()).ok()?;
        return pair.splitn(2, |byte| *byte == b':').nth(1).map(Vec::from);
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| credentials.trim().into())
}
