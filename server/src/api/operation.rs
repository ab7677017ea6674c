//! What an operation is. Its route, its part of the OpenAPI document and its client all follow from that.

use std::fmt::Display;
use std::str::FromStr;

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use perdure::{Engine, Progress};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::Signature;
use crate::caller::Caller;
use crate::{Access, Problem, Role, Server};

pub(crate) const JSON: &str = "application/json";
pub(crate) const BYTES: &str = "application/octet-stream";

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A request, with the one function that performs it.
pub trait Operation: Routed + Serialize + DeserializeOwned + ToSchema + Send + 'static {
    /// What it gives.
    type Answer: Answer;

    /// Does it. The caller's role has been checked.
    fn perform(self, context: Context) -> impl Future<Output = Result<Self::Answer, Problem>> + Send;

    /// Takes what it needs from a request's headers, beyond the [`Signature`].
    #[doc(hidden)]
    fn read_headers(&mut self, _: &HeaderMap) -> Result<(), Problem> {
        Ok(())
    }

    /// The request that has a server perform it, but for the [`Signature`] and the token.
    fn into_call(mut self) -> Result<Call, Problem> {
        let (method, mut target) = (Self::ROUTE.method, format!("{}{}", super::BASE, Self::ROUTE.path));
        for (name, value) in self.parameters() {
            // These would make it the path of another route.
            if matches!(&*value, "" | "." | "..") {
                return Err(Problem::not_found(format_args!("there is no {name} `{value}`")));
            }
            target =
                target.replace(&format!("{{{name}}}"), &utf8_percent_encode(&value, ENCODED).to_string());
        }
        if Self::ROUTE.takes_json() {
            let body = serde_json::to_vec(&self).map_err(Problem::invalid)?;
            return Ok(Call { method, target, body: Some((JSON, body)) });
        }
        let query = serde_html_form::to_string(&self).map_err(Problem::invalid)?;
        let target = if query.is_empty() { target } else { format!("{target}?{query}") };
        Ok(Call { method, target, body: self.file().map(|file| (BYTES, std::mem::take(file))) })
    }
}

/// An HTTP request.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// Such as `POST`.
    pub method: &'static str,
    /// The path and the query.
    pub target: String,
    /// With its media type.
    pub body: Option<(&'static str, Vec<u8>)>,
}

/// Where an operation is performed, and for whom.
pub struct Context {
    pub(crate) server: Server,
    pub(crate) caller: Caller,
    pub(crate) progress: Option<Box<dyn FnMut(Progress) + Send + Sync>>,
}

impl Context {
    /// In this process, as an operator.
    pub fn new(engine: &Engine, signature: Signature) -> Self {
        let server = Server::new(engine.clone(), Access::Loopback);
        Self { server, caller: Caller::with_no_token(signature), progress: None }
    }

    /// Is told now and then how far long work has come.
    #[must_use]
    pub fn progress(self, watch: impl FnMut(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(watch)), ..self }
    }

    pub(crate) fn engine(&self) -> &Engine {
        self.server.engine()
    }

    /// Runs work that reads much or computes for long. It keeps its place among such work until it ends, which a caller
    /// who hangs up does not hasten.
    pub(crate) async fn at_length<T, Work>(&self, work: impl FnOnce(Engine) -> Work) -> Result<T, Problem>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Problem>> + Send + 'static,
    {
        let (place, work) = (self.server.long_read()?, work(self.engine().clone()));
        let task = tokio::spawn(async move {
            let _place = place;
            work.await
        });
        task.await.map_err(|error| Problem::internal(format_args!("a fault in Perdure: {error}")))?
    }

    pub(crate) fn sign<K>(&self, request: perdure::Request<K>) -> perdure::Request<K> {
        self.caller.sign(request)
    }
}

/// What an operation gives.
pub trait Answer: Send + Sized + 'static {
    #[doc(hidden)]
    const MEDIA_TYPES: &[&str];

    /// None if it is no JSON. It adds those that it refers to.
    #[doc(hidden)]
    fn describe(_: &mut Vec<(String, RefOr<Schema>)>) -> Option<RefOr<Schema>> {
        None
    }

    #[doc(hidden)]
    fn respond(self) -> Response;
}

impl<T: Serialize + ToSchema + Send + 'static> Answer for T {
    const MEDIA_TYPES: &[&str] = &[JSON];

    fn describe(schemas: &mut Vec<(String, RefOr<Schema>)>) -> Option<RefOr<Schema>> {
        T::schemas(schemas);
        Some(T::schema())
    }

    fn respond(self) -> Response {
        match serde_json::to_vec(&self) {
            Ok(json) => {
                ([(header::CONTENT_TYPE, header::HeaderValue::from_static(JSON))], json).into_response()
            }
            Err(error) => {
                Problem::internal(format_args!("the answer cannot be written: {error}")).into_response()
            }
        }
    }
}

/// Where an operation is in HTTP. Only `route!` implements it, so all operations are this crate's.
pub trait Routed {
    const ROUTE: Route;

    /// Of the fields that stand in the path.
    fn parameters(&self) -> Vec<(&'static str, String)>;

    fn set_parameter(&mut self, name: &str, text: &str) -> Result<(), Problem>;

    fn parameter_schemas() -> Vec<(&'static str, RefOr<Schema>)>;

    /// The field that is the body, if that is a file.
    fn file(&mut self) -> Option<&mut Vec<u8>>;
}

#[derive(Clone, Copy)]
pub struct Route {
    pub method: &'static str,
    /// Under `/api/v1`.
    pub path: &'static str,
    /// Those that may call it, beside the operator.
    pub roles: &'static [Role],
    pub takes_file: bool,
}

impl Route {
    /// If not, the fields are in the query.
    pub fn takes_json(&self) -> bool {
        !self.takes_file && !matches!(self.method, "GET" | "DELETE")
    }
}

pub(crate) fn parameter<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T, Problem> {
    text.parse().map_err(|error| Problem::invalid(format_args!("`{text}` in the path is no {name}: {error}")))
}

/// `route!(Retry: POST "/instances/{instance}/retry" (instance: u64) for [])`. The fields in the path are
/// `#[serde(skip)]`, and so is the one that `with FIELD` makes the body.
macro_rules! route {
    ($operation:ty: $method:ident $path:literal ($($field:ident: $type:ty),*) $(with $file:ident)? for [$($role:ident),*]) => {
        impl $crate::api::operation::Routed for $operation {
            const ROUTE: $crate::api::operation::Route = $crate::api::operation::Route {
                method: stringify!($method),
                path: $path,
                roles: &[$($crate::Role::$role),*],
                takes_file: !stringify!($($file)?).is_empty(),
            };

            fn parameters(&self) -> Vec<(&'static str, String)> {
                vec![$((stringify!($field), self.$field.to_string())),*]
            }

            fn set_parameter(&mut self, _name: &str, _text: &str) -> Result<(), $crate::Problem> {
                $(if _name == stringify!($field) {
                    self.$field = $crate::api::operation::parameter(_name, _text)?;
                })*
                Ok(())
            }

            fn parameter_schemas() -> Vec<(&'static str, utoipa::openapi::RefOr<utoipa::openapi::Schema>)> {
                vec![$((stringify!($field), <$type as utoipa::PartialSchema>::schema())),*]
            }

            fn file(&mut self) -> Option<&mut Vec<u8>> {
                None$(.or(Some(&mut self.$file)))?
            }
        }
    };
}
pub(crate) use route;
