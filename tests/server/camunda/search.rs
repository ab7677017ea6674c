//! Filters, sorting and paging.

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{ORDER, REVIEW, key};
use crate::rig::{Call, Rig, one_job};

fn keys(items: &[Value]) -> Vec<u64> {
    items.iter().map(|item| key(item, "processInstanceKey").parse().unwrap()).collect()
}

/// Instances 1 to 12: the even ones of `order`, the others of `review`. Every third is cancelled, 2 has an incident,
/// and 5 is suspended.
async fn twelve() -> Rig {
    let rig = Rig::deployed(ORDER).await;
    rig.engine.deploy(REVIEW).await.unwrap();
    for n in 1..=12 {
        let definition = if n % 2 == 0 { "order" } else { "review" };
        rig.engine.start(definition).key(format!("k*{n}")).variables(&json!({"rest": n % 4})).await.unwrap();
        if n % 3 == 0 {
            rig.engine.cancel(n).await.unwrap();
        }
    }
    rig.engine.fail(2, "no").attempts_left(0).await.unwrap();
    rig.engine.suspend(5).await.unwrap();
    rig
}

#[tokio::test]
async fn each_form_of_filter_finds_just_its_instances() {
    let rig = twelve().await;
    let order =
        rig.found("process-definitions", json!({"name": "Order", "isLatestVersion": true})).await.remove(0);
    for (filter, expected) in [
        (json!({"state": "TERMINATED", "processDefinitionId": "order"}), &[6, 12][..]),
        (json!({"state": {"$neq": "ACTIVE"}, "processDefinitionId": {"$eq": "review"}}), &[3, 5, 9]),
        (json!({"state": {"$like": "SUS*"}, "tags": [], "endDate": null}), &[5]),
        (json!({"suspendedDate": {"$gte": "2020-01-01T01:00:00+01:00"}}), &[5]),
        (json!({"endDate": {"$exists": true, "$lt": "2020-01-01T00:00:00Z"}}), &[]),
        (json!({"processInstanceKey": {"$in": ["4", "3", "99"], "$notIn": ["3"]}}), &[4]),
        (
            json!({"processDefinitionKey": order["processDefinitionKey"], "endDate": {"$exists": true}}),
            &[6, 12],
        ),
        (json!({"processDefinitionKey": "77"}), &[]),
        (json!({"processDefinitionVersion": {"$gt": 1}}), &[]),
        (json!({"hasIncident": true}), &[2]),
        (json!({"businessId": "k*7"}), &[7]),
        (json!({"businessId": "k*7", "processDefinitionId": "order"}), &[]),
        (json!({"businessId": {"$like": "k\\*1?"}}), &[10, 11, 12]),
        (json!({"businessId": {"$like": "*2**"}}), &[2, 12]),
        (json!({"variables": [{"name": "rest", "value": "3"}], "state": "ACTIVE"}), &[7, 11]),
        (
            json!({"$or": [{"hasIncident": true}, {"variables": [{"name": "rest", "value": "0"}]}]}),
            &[2, 4, 8, 12],
        ),
        (json!({"tenantId": "other"}), &[]),
    ] {
        let answer = rig.v2("POST process-instances/search", json!({"filter": filter})).ok().await;
        assert_eq!(keys(answer["items"].as_array().unwrap()), expected, "{filter}");
        assert_eq!(answer["page"]["totalItems"], expected.len(), "{filter}");
    }
    assert_eq!(keys(&rig.found("user-tasks", json!({"state": "CREATED"})).await), [1, 5, 7, 11]);
}

#[tokio::test]
async fn pages_by_offset_and_by_cursor_in_both_directions_make_up_the_whole() {
    let rig = twelve().await;
    let down = |field| json!({"field": field, "order": "DESC"});
    for (subject, sort, expected) in [
        ("process-instances", json!([]), &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12][..]),
        ("process-instances", json!([down("startDate")]), &[12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]),
        (
            "process-instances",
            json!([{"field": "state"}, down("processInstanceKey")]),
            &[11, 10, 8, 7, 4, 2, 1, 5, 12, 9, 6, 3],
        ),
        ("variables", json!([down("value")]), &[3, 7, 11, 2, 6, 10, 1, 5, 9, 4, 8, 12]),
        ("user-tasks", json!([down("creationDate")]), &[11, 7, 5, 1]),
        ("user-tasks", json!([]), &[1, 5, 7, 11]),
    ] {
        let page = async |page| {
            let answer =
                rig.v2(format!("POST {subject}/search"), json!({"sort": sort, "page": page})).ok().await;
            assert_eq!(answer["page"]["totalItems"], expected.len());
            (keys(answer["items"].as_array().unwrap()), answer["page"].clone())
        };
        let (mut cursor, mut earlier) = (Value::Null, &[][..]);
        for (number, part) in expected.chunks(3).enumerate() {
            assert_eq!(page(json!({"from": 3 * number, "limit": 3})).await.0, part, "{sort}");
            let (found, about) = page(json!({"after": cursor, "limit": 3})).await;
            assert_eq!(found, part, "{sort}");
            assert_eq!(page(json!({"before": about["startCursor"], "limit": 3})).await.0, earlier, "{sort}");
            (cursor, earlier) = (about["endCursor"].clone(), part);
        }
        assert!(page(json!({"after": cursor})).await.0.is_empty());
        assert!(page(json!({"limit": 0})).await.0.is_empty());
    }
    for page in [json!({"after": "e30="}), json!({"limit": -1})] {
        rig.v2("POST process-instances/search", json!({"page": page})).refused(400, "invalid").await;
    }
    for asked in [
        json!({"page": {"limit": 10_001}}),
        json!({"page": {"from": 9_999, "limit": 2}}),
        json!({"filter": {"$or": vec![json!({}); 101]}}),
    ] {
        rig.v2("POST process-instances/search", asked).refused(413, "too-large").await;
    }
}

#[tokio::test]
async fn a_rare_match_is_found_and_counted_among_many_batches() {
    let rig = Rig::deployed(&one_job("")).await;
    let starts =
        (0..1_200).map(|n| rig.engine.start("p").variables(&json!({"rare": n % 500 == 499})).into_future());
    starts.collect::<JoinSet<_>>().join_all().await;
    let asked = json!({"filter": {"variables": [{"name": "rare", "value": "true"}]}, "sort": [{"field": "startDate", "order": "DESC"}], "page": {"limit": 1}});
    let answer = rig.v2("POST process-instances/search", asked).ok().await;
    let all = keys(&rig.found("variables", json!({"value": "true"})).await);
    assert_eq!(
        (keys(answer["items"].as_array().unwrap()), &answer["page"]["totalItems"]),
        (vec![all[1]], &json!(2))
    );
}

#[tokio::test]
async fn a_called_instance_and_its_job_name_their_callers() {
    let rig = Rig::deployed(&one_job("")).await;
    for (id, called) in [("middle", "p"), ("outer", "middle")] {
        let source = one_job(&format!(r#"calledElement="{called}""#)).replace("serviceTask", "callActivity");
        rig.engine.deploy(source.replace(r#"id="p""#, &format!(r#"id="{id}""#))).await.unwrap();
    }
    rig.engine.start("outer").await.unwrap();
    let job = rig.activate("job").await.remove(0);
    assert_eq!((key(&job, "processInstanceKey"), key(&job, "rootProcessInstanceKey")), ("3", "1"));
    let called = rig.found("process-instances", json!({"parentProcessInstanceKey": "2"})).await;
    assert_eq!((keys(&called), key(&called[0], "rootProcessInstanceKey")), (vec![3], "1"));
    let call = key(&called[0], "parentElementInstanceKey");
    rig.v2(format!("PUT element-instances/{call}/variables"), json!({"variables": {"a": 1}})).ok().await;
    assert_eq!(keys(&rig.found("variables", json!({})).await), [2]);
}

#[tokio::test]
async fn a_word_that_is_not_among_a_fields_choices_is_refused() {
    let rig = Rig::deployed(ORDER).await;
    for (subject, field) in [
        ("incidents", "errorType"),
        ("incidents", "state"),
        ("process-instances", "state"),
        ("process-definitions", "state"),
        ("user-tasks", "state"),
    ] {
        for value in [json!("ODD"), json!({"$in": ["ODD"]}), json!({"$neq": "ODD"})] {
            let search = rig.v2(format!("POST {subject}/search"), json!({"filter": {field: value}}));
            assert!(search.refused(400, "invalid").await.contains("ODD"));
        }
    }
    assert!(rig.found("incidents", json!({"errorType": "FORM_NOT_FOUND"})).await.is_empty());
}
