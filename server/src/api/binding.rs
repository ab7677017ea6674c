//! Operations as routes.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::response::Response;
use axum::routing::{MethodFilter, get, on};

use super::openapi::Document;
use super::operation::JSON;
use super::{Answer, BASE, Context, Operation};
use crate::caller::Caller;
use crate::{Problem, Server, extract};

#[derive(Default)]
pub(super) struct Bindings {
    router: Router<Server>,
    document: Document,
}

impl Bindings {
    pub fn add<O: Operation>(mut self) -> Self {
        let method =
            O::ROUTE.method.parse::<Method>().ok().and_then(|method| MethodFilter::try_from(method).ok());
        let route = on(method.expect("a route names a method of HTTP"), answer::<O>);
        self.document.add::<O>();
        Self { router: self.router.route(&format!("{BASE}{}", O::ROUTE.path), route), ..self }
    }

    /// The document is open to all: it says nothing of this store.
    pub fn into_router(self) -> Router<Server> {
        let document = ([(header::CONTENT_TYPE, JSON)], axum::body::Bytes::from(self.document.into_json()));
        self.router.route(&format!("{BASE}/openapi.json"), get(document))
    }
}

async fn answer<O: Operation>(
    State(server): State<Server>,
    caller: Caller,
    request: Request,
) -> Result<Response, Problem> {
    caller.must_be(O::ROUTE.roles)?;
    let (mut parts, body) = request.into_parts();
    let path = extract::path(&mut parts).await?;
    if O::ROUTE.takes_json() && parts.uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Problem::invalid("this route takes its fields as a JSON body, and no query"));
    }
    let body = extract::body(body, server.limits()).await?;
    extract::aside_if_large(body.len(), async move {
        let mut operation: O =
            if O::ROUTE.takes_json() { extract::json(&body)? } else { extract::query(&parts)? };
        path.iter().try_for_each(|(name, text)| operation.set_parameter(name, text))?;
        if let Some(file) = operation.file() {
            *file = body;
        }
        operation.read_headers(&parts.headers)?;
        Ok(operation.perform(Context { server, caller, progress: None }).await?.respond())
    })
    .await
}
