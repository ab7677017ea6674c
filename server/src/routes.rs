//! The router: every part of the server, behind the guard.

use axum::extract::{OriginalUri, State};
use axum::http::{Method, StatusCode};
use axum::routing::get;
use axum::{Router, middleware};

use crate::{Problem, Server, access, api, camunda, console, metrics, webhooks};

impl Server {
    /// Every route. It has a fallback of its own, so [nest](Router::nest) it in an app that has one too.
    pub fn router(&self) -> Router {
        Router::new()
            .merge(api::router())
            .merge(webhooks::router())
            .merge(camunda::router())
            .merge(console::router())
            .route("/health", get(health))
            .route("/metrics", get(metrics::scrape))
            .fallback(no_route)
            .method_not_allowed_fallback(wrong_method)
            .layer(middleware::map_request_with_state(self.clone(), access::guard))
            .layer(middleware::from_fn(camunda::reword_problems))
            .with_state(self.clone())
    }
}

/// Open to all, for load balancers. It reads the store, so that one which cannot be read shows.
async fn health(State(server): State<Server>) -> Result<&'static str, Problem> {
    let unavailable = |detail| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail);
    match server.engine().position().await {
        Err(_) => Err(unavailable("the store cannot be read")),
        Ok(_) if server.is_stopping() => Err(unavailable("the server is stopping")),
        Ok(_) => Ok("ok\n"),
    }
}

async fn no_route(OriginalUri(uri): OriginalUri) -> Problem {
    let detail = format!("there is no route {}; /api/v1/openapi.json lists them", uri.path());
    Problem::new(StatusCode::NOT_FOUND, "no-route", detail)
}

async fn wrong_method(method: Method) -> Problem {
    let detail = format!("this route does not take {method}; the header Allow says what it takes");
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "wrong-method", detail)
}
