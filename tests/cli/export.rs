//! `export`. That its lines can be checked is tested with the checker, by .ci/tamper.py.

use serde_json::json;

use crate::sandbox::*;

#[test]
fn a_line_tells_its_record_and_the_last_has_the_head() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&["--key", "k1", "--var", "total=120", "--actor", "u1", "--reason", "by\nphone"]);
    s.start(&[]);
    s.ok(&["cancel", "1"]);
    let before = s.read("perdure.db");
    let lines = s.lines(&["export"]);
    assert_eq!(s.read("perdure.db"), before);

    let told = &s.lines(&["history", "1"])[0];
    for field in ["position", "time", "actor", "authenticated", "reason"] {
        assert_eq!(lines[1][field], told[field], "{field}");
    }
    assert_eq!(
        (&lines[1]["stream"], &lines[1]["data"]),
        (&json!("instance 1"), &json!(["k1", "u1", "total", "120"]))
    );
    assert_eq!(s.json(&["verify"])["head"], format!("4:{}", lines[3]["chain"].as_str().unwrap()));

    s.ok(&["erase", "1"]);
    let own = s.lines(&["export", "1"]);
    assert_eq!(own.iter().map(|line| line["position"].clone()).collect::<Vec<_>>(), [2, 4, 5]);
    assert_eq!((&own[0]["hash"], &own[0]["data"]), (&lines[1]["hash"], &json!([])));
    s.refused(&["export", "9"], "there is no instance 9");
}

fn without_times(log: &str) -> Vec<String> {
    let row = |row: &str| row.split(',').filter(|cell| !cell.ends_with('Z')).collect::<Vec<_>>().join(",");
    log.split_terminator("\r\n").map(row).collect()
}

#[test]
fn the_event_log_has_each_completed_activity_once_and_no_formula() {
    let review = r#"<userTask id="review" name="=SUM(A1), &quot;twice&quot;"/>"#;
    let s = Sandbox::deployed(&chain(&[JOB, r#"<exclusiveGateway id="on"/>"#, review]));
    s.start(&["--actor", "u1"]);
    s.ok(&["job", "complete", "1", "--actor", "worker"]);
    s.ok(&["fork", "1", "--at", "3"]);
    s.ok(&["task", "approve", "2", "--actor", "@u2"]);
    s.write("run.yaml", "pipeline: run\nsteps:\n  - {id: a, bodyKey: a}\n  - {id: b, after: a, bodyKey: b}");
    s.ok(&["run", "run.yaml", "--exec", "*=true"]);

    let log = s.ok(&["export", "--format", "csv"]);
    assert_eq!(
        without_times(&log),
        [
            "case,activity,time,resource,definition,node",
            "1,job,worker,p,job",
            r#"1,"'=SUM(A1), ""twice""",'@u2,p,review"#,
            "3,a,,run,a",
            "3,b,,run,b",
        ]
    );
    assert_has(&log, s.show("1")["ended"].as_str().unwrap());
    assert_eq!(without_times(&s.ok(&["export", "3", "--format", "csv"])).len(), 3);
}
