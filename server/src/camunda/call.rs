//! One request under `/v2`, read in the order in which it may be refused: the token, the role, the key, the body.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::Response;
use perdure::Engine;
use serde::de::DeserializeOwned;

use super::keys::Key;
use super::problems::unsupported;
use crate::caller::Caller;
use crate::{Problem, Role, Server, extract};

pub(super) type Answer = Result<Response, Problem>;

pub(super) struct Call {
    pub context: Context,
    pub parts: Parts,
    body: Body,
}

/// What is left of a call once it has been read.
pub(super) struct Context {
    pub server: Server,
    pub caller: Caller,
    key: Option<String>,
}

impl FromRequest<Server> for Call {
    type Rejection = Problem;

    async fn from_request(request: Request, server: &Server) -> Result<Self, Problem> {
        let (mut parts, body) = request.into_parts();
        let caller = Caller::from_request_parts(&mut parts, server).await?;
        let key = extract::path(&mut parts)
            .await?
            .iter()
            .find(|(name, _)| *name == "key")
            .map(|(_, key)| key.to_owned());
        Ok(Self { context: Context { server: server.clone(), caller, key }, parts, body })
    }
}

impl Call {
    /// For a route that has no parameters in its query.
    pub fn admit(&self, roles: &[Role]) -> Result<(), Problem> {
        self.context.caller.must_be(roles)?;
        match self.parts.uri.query().filter(|query| !query.is_empty()) {
            Some(query) => Err(unsupported(format_args!("this route takes no query, found `{query}`"))),
            None => Ok(()),
        }
    }

    pub async fn bytes(self) -> Result<(Context, Parts, Vec<u8>), Problem> {
        let bytes = extract::body(self.body, self.context.server.limits()).await?;
        Ok((self.context, self.parts, bytes))
    }

    /// Admits the caller, and performs their JSON body.
    pub async fn json<T: DeserializeOwned + 'static, F: Future<Output = Answer> + Send + 'static>(
        self,
        roles: &[Role],
        perform: impl FnOnce(Context, T) -> F + Send + 'static,
    ) -> Answer {
        self.admit(roles)?;
        let (context, _, bytes) = self.bytes().await?;
        extract::aside_if_large(bytes.len(), async move {
            let performing = perform(context, extract::json(&bytes)?);
            performing.await
        })
        .await
    }
}

impl Context {
    pub fn engine(&self) -> &Engine {
        self.server.engine()
    }

    /// What the key in the path leads to.
    pub fn key<T>(&self, what: &str, read: impl FnOnce(Key) -> Option<T>) -> Result<T, Problem> {
        let text = self.key.as_deref().unwrap_or_default();
        let digits = text.strip_prefix('-').unwrap_or(text);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Problem::invalid(format_args!(
                "expected a key (decimal digits) in the path, found `{text}`"
            )));
        }
        Key::parse(text).and_then(read).ok_or_else(|| self.missing(what))
    }

    pub fn missing(&self, what: &str) -> Problem {
        Problem::not_found(format_args!(
            "there is no {what} with the key {}",
            self.key.as_deref().unwrap_or_default()
        ))
    }

    /// Signs a request. An `operationReference` is its reason, unless a header gives one.
    pub fn sign<K>(&self, request: perdure::Request<K>, reference: Option<i64>) -> perdure::Request<K> {
        self.sign_part("", request, reference)
    }

    pub fn sign_part<K>(
        &self,
        part: &str,
        mut request: perdure::Request<K>,
        reference: Option<i64>,
    ) -> perdure::Request<K> {
        if let Some(reference) = reference {
            request = request.reason(format!("operation reference {reference}"));
        }
        self.caller.sign_part(part, request)
    }

    pub fn is_operator(&self) -> bool {
        self.caller.role == Role::Operator
    }
}
