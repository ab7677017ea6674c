//! How the console is served. `.ci/console` drives it in a browser.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::rig::{Call, ORDER, Rig, tokens};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn every_file_is_in_the_binary_under_a_strict_policy() {
    let rig = Rig::new(tokens()).await;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("server/console");
    let mut files = files_under(&folder);
    files.retain(|path| ["js", "css", "svg"].iter().any(|end| path.extension().unwrap() == *end));
    assert!(files.len() > 30);
    for path in files {
        let line = format!("GET /console/{}", path.strip_prefix(&folder).unwrap().display());
        let response = rig.request(&line).send().await.unwrap();
        let again = rig.request(&line).header("If-None-Match", &response.headers()["etag"]);
        assert_eq!(again.send().await.unwrap().status(), 304, "{line}");
        assert_eq!(response.text().await.unwrap(), std::fs::read_to_string(&path).unwrap(), "{line}");
    }
    let page = rig.request("GET /").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"));
}

#[tokio::test]
async fn a_stranger_learns_only_that_a_token_is_needed() {
    let (open, closed) = (
        Rig::deployed(&ORDER.replace(r#"name="Order""#, r#"name="&lt;b>""#)).await,
        Rig::new(tokens()).await,
    );
    closed.engine.deploy(ORDER).await.unwrap();
    assert!(open.request("GET /").ok().await.as_str().unwrap().contains("<li>order &#60;b&#62;</li>"));
    assert!(!closed.request("GET /").ok().await.as_str().unwrap().contains("order"));
    let line = "GET /console/session";
    assert_eq!(
        [closed.request(line).ok().await, closed.by("nobody", line).ok().await],
        [Value::Null, Value::Null]
    );
    assert_eq!(closed.by("u1", line).ok().await["role"], "user");
    assert_eq!(open.request(line).ok().await["authenticated"], json!(false));
}

#[tokio::test]
async fn nested_under_a_prefix_the_page_finds_its_files() {
    let mut rig = Rig::deployed(ORDER).await;
    let app = axum::Router::new().nest("/a/b", rig.server.router()).nest_service("/c", rig.server.router());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    rig.address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());
    for (path, prefix) in [("/a/b", "/a/b"), ("/c", "/c"), ("/c/", "/c")] {
        let response = rig.request(&format!("GET {path}")).send().await.unwrap();
        let (url, page) = (response.url().clone(), response.text().await.unwrap());
        let script = url.join(page.split("src=\"").nth(1).unwrap().split('"').next().unwrap()).unwrap();
        assert_eq!(script.path(), format!("{prefix}/console/main.js"));
        rig.request(&format!("GET {}", script.path())).ok().await;
    }
}
