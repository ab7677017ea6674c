//! The web console: one page and its files, which are in `console/`. It reads and acts only through `/api/v1`.

use std::sync::LazyLock;

use axum::Router;
use axum::extract::{OriginalUri, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::api::{Answer, Context, Operation, WhoAmI};
use crate::caller::Caller;
use crate::{Access, Problem, Server};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types diagram";

const PAGE: &str = include_str!("../console/index.html");

macro_rules! files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../console/", $path)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "core/address.js",
    "core/api.js",
    "core/dom.js",
    "core/json.js",
    "core/live.js",
    "core/screen.js",
    "core/session.js",
    "core/storage.js",
    "diagram/camera.js",
    "diagram/drawing.js",
    "diagram/viewer.js",
    "frame/frame.js",
    "frame/routes.js",
    "frame/search.js",
    "frame/sign-in.js",
    "frame/theme.js",
    "icon.svg",
    "instance/changes.js",
    "instance/history.js",
    "instance/load.js",
    "instance/naming.js",
    "instance/page.js",
    "instance/repair.js",
    "instance/slider.js",
    "instance/tables.js",
    "instance/waiting.js",
    "main.js",
    "pages/definition.js",
    "pages/definitions.js",
    "pages/inbox.js",
    "pages/instances.js",
    "pages/messages.js",
    "parts/blocks.js",
    "parts/dialog.js",
    "parts/filters.js",
    "parts/format.js",
    "parts/icons.js",
    "parts/task-actions.js",
    "parts/unfolding.js",
    "parts/variables.js",
    "style/content.css",
    "style/controls.css",
    "style/diagram.css",
    "style/frame.css",
    "style/instance.css",
    "style/theme.css",
];

/// One for all the files, so that a browser never mixes those of two releases.
static TAG: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = blake3::Hasher::new();
    FILES.iter().for_each(|(_, text)| _ = hasher.update(text.as_bytes()));
    format!("\"{}\"", &hasher.finalize().to_hex()[..16])
});

pub(crate) fn router() -> Router<Server> {
    let router = Router::new().route("/", get(page)).route("/console/session", get(session));
    FILES.iter().fold(router, |router, &(path, text)| {
        router.route(
            &format!("/console/{path}"),
            get(async move |headers: HeaderMap| file(path, text, &headers)),
        )
    })
}

fn document(media_type: &'static str, body: impl IntoResponse) -> Response {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers.map(|(name, value)| (name, HeaderValue::from_static(value))), body).into_response()
}

fn file(path: &str, text: &'static str, headers: &HeaderMap) -> Response {
    let tag = [(header::ETAG, TAG.as_str())];
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == *TAG) {
        return (StatusCode::NOT_MODIFIED, tag).into_response();
    }
    let media_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    document(media_type, (tag, text))
}

async fn page(State(server): State<Server>, OriginalUri(uri): OriginalUri) -> Response {
    // Nested at `/workflows`, with no slash after it, the page's relative URLs begin beside that name.
    let base = match uri.path().rsplit('/').next().unwrap_or_default() {
        "" => ".".to_owned(),
        name => format!("./{}", escaped(name)),
    };
    // All that a browser without scripts gets to see.
    let definitions = match server.access() {
        Access::Tokens(_) => Vec::new(),
        _ => server.engine().definitions().await.unwrap_or_default(),
    };
    let item = |definition: perdure::Definition| {
        format!("<li>{} {}</li>", escaped(&definition.id), escaped(&definition.name.unwrap_or_default()))
    };
    let items: String = definitions.into_iter().map(item).collect();
    document("text/html; charset=utf-8", PAGE.replace("{base}", &base).replace("{definitions}", &items))
}

fn escaped(text: &str) -> String {
    let one = |character| match character {
        '&' | '<' | '>' | '"' | '\'' | '{' => format!("&#{};", u32::from(character)),
        _ => character.to_string(),
    };
    text.chars().map(one).collect()
}

/// As `/api/v1/me`, but null for a stranger: a browser logs every 401 as an error.
async fn session(State(server): State<Server>, caller: Result<Caller, Problem>) -> Result<Response, Problem> {
    match caller {
        Ok(caller) => Ok(WhoAmI {}.perform(Context { server, caller, progress: None }).await?.respond()),
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => {
            Ok(document("application/json", "null"))
        }
        Err(problem) => Err(problem),
    }
}
