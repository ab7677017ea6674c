//! Every route with every role, and what is a user's own.

use serde_json::{Value, json};

use crate::rig::{Call, LEAVE, ORDER, Rig, tokens};

/// The rule, written apart from the server's own table.
fn may(role: &str, method: &str, path: &str) -> bool {
    let is_read = method == "GET";
    let is_among = |ends: &[&str]| ends.iter().any(|end| path.ends_with(end));
    let is_start = !is_read && path == "/instances";
    match role {
        _ if path == "/me" => true,
        "reader" => {
            is_read && !is_among(&["/backup", "/webhook"])
                || is_among(&["/checks", "/diagrams", "/evaluations"])
        }
        "worker" => is_start || path.starts_with("/jobs") || !is_read && is_among(&["/messages", "/signals"]),
        "user" if path == "/position" => true,
        "user" if is_read && path.starts_with("/instances") => !path.ends_with("/scenario"),
        "user" => {
            is_start || path.contains("tasks") || path.contains("/copies") || path.ends_with("/withdraw")
        }
        _ => true,
    }
}

#[tokio::test]
async fn every_route_lets_in_just_its_roles_and_no_get_adds_a_record() {
    let rig = Rig::new(tokens()).await;
    for source in [LEAVE, ORDER] {
        rig.engine.deploy(source).await.unwrap();
    }
    rig.engine.start("leave").actor("manager").await.unwrap();
    rig.engine.start("order").await.unwrap();
    let document = rig.request("GET /api/v1/openapi.json").ok().await;
    let mut routes = vec![("GET".to_owned(), "/metrics".to_owned(), Value::Null)];
    for (path, methods) in document["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().iter();
        routes.extend(methods.map(|(method, about)| (method.to_uppercase(), path.clone(), about.clone())));
    }
    assert!(routes.len() > 50);
    // The reads first, while all that they name is there.
    routes.sort_by_key(|(method, ..)| method != "GET");
    for (method, template, about) in routes {
        let mut path =
            template.replace("{definition}", "leave").replace("{action}", "claim").replace("{trigger}", "t");
        path = ["{instance}", "{task}", "{job}"].iter().fold(path, |path, name| path.replace(name, "1"));
        let line = format!("{method} {path}{}", if path.ends_with("/diff") { "?from=0&to=9" } else { "" });
        let position = rig.engine.position().await.unwrap();
        for request in [rig.request(&line), rig.by("nobody", &line)] {
            request.refused(401, "unauthenticated").await;
        }
        assert_eq!(rig.engine.position().await.unwrap(), position, "{line} with no token");
        for (actor, role) in
            [("reader", "reader"), ("worker", "worker"), ("manager", "user"), ("operator", "operator")]
        {
            let may = may(role, &method, template.trim_start_matches("/api/v1"));
            let position = rig.engine.position().await.unwrap();
            let request = rig.by(actor, &line).header("Idempotency-Key", &line);
            if !may {
                request.refused(403, "wrong-role").await;
            } else if method == "GET" {
                // Not the body: that of the event stream has no end.
                let status = request.send().await.unwrap().status();
                assert!(
                    status == 200 || status == 404 && path.contains("webhook"),
                    "{line} as {role}: {status}"
                );
            } else {
                let (status, body) = request.answer().await;
                assert!(
                    status < 500 && status != 401 && body["code"] != "wrong-role",
                    "{line} as {role}: {body}"
                );
            }
            if !may || method == "GET" || role == "reader" {
                assert_eq!(rig.engine.position().await.unwrap(), position, "{line} as {role}");
            }
            let documented = about["x-roles"].as_array().map(|roles| roles.contains(&role.into()));
            assert!(documented.is_none_or(|documented| documented == may), "{line} as {role}");
        }
    }
}

#[tokio::test]
async fn a_user_sees_and_acts_on_only_their_own() {
    let rig = Rig::new(tokens()).await;
    rig.engine.deploy(LEAVE).await.unwrap();
    rig.by("u1", "POST /api/v1/instances").with(json!({"definition": "leave"})).ok().await;
    let count = async |user, list: &str| {
        rig.by(user, &format!("GET /api/v1/{list}")).ok().await["items"].as_array().unwrap().len()
    };
    assert_eq!([count("u1", "instances").await, count("u2", "instances").await], [1, 0]);
    assert_eq!([count("manager", "tasks").await, count("u2", "tasks").await], [1, 0]);

    let views = ["", "?at=2", "/history", "/diagram", "/diff?from=0&to=9"]
        .map(|end| format!("GET /api/v1/instances/1{end}"));
    for line in &views {
        rig.by("u1", line).ok().await;
        rig.by("manager", line).ok().await;
        rig.by("u2", line).refused(403, "forbidden").await;
    }
    for list in
        ["instances?initiator=u1", "tasks?for=manager", "done-tasks?for=manager", "copies?for=u1", "tasks/1"]
    {
        rig.by("u2", &format!("GET /api/v1/{list}")).refused(403, "forbidden").await;
    }
    let position = rig.engine.position().await.unwrap();
    let stranger =
        |path: &str| rig.by("u2", &format!("POST /api/v1/{path}")).header("Perdure-Actor", "manager");
    for action in perdure::TaskAction::ALL {
        let body = if action.name().contains("actor") || action.name() == "transfer" {
            json!({"to": "u2"})
        } else {
            json!({})
        };
        assert!(stranger(&format!("tasks/1/{action}")).with(body).answer().await.0 >= 400, "{action}");
    }
    stranger("tasks/1/approve").refused(403, "forbidden").await;
    stranger("tasks/1/approve").with(json!({"as_operator": true})).refused(403, "wrong-role").await;
    stranger("instances/1/withdraw").refused(403, "forbidden").await;
    stranger("instances/1/copies").with(json!({"to": ["u2"]})).refused(403, "forbidden").await;
    rig.by("manager", "POST /api/v1/instances/1/withdraw").refused(403, "forbidden").await;
    assert_eq!(rig.engine.position().await.unwrap(), position);

    rig.by("u1", "POST /api/v1/instances/1/copies").with(json!({"to": ["u2"]})).ok().await;
    rig.by("u2", &views[0]).ok().await;
    assert_eq!(count("u2", "copies?unread=true").await, 1);
    rig.by("u2", "POST /api/v1/copies/1/read").ok().await;
    assert_eq!(count("u2", "copies?unread=true").await, 0);
    rig.by("manager", "POST /api/v1/tasks/1/approve").ok().await;
    assert_eq!([count("manager", "done-tasks").await, count("u2", "done-tasks").await], [1, 0]);
    assert_eq!(rig.by("manager", &views[0]).ok().await["waiting"], json!(["record"]));
}
