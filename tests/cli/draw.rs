//! `draw`: what is marked on an instance's diagram. The crate `draw` tests the diagram itself.

use crate::sandbox::*;

/// The ids of the nodes or flows that have a class.
fn marked(svg: &str, class: &str) -> Vec<String> {
    let value =
        |tag: &str, name: &str| Some(tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?.to_owned());
    let has_class =
        |tag: &&str| value(tag, "class").is_some_and(|all| all.split(' ').any(|one| one == class));
    let id = |tag| value(tag, "data-node").or_else(|| value(tag, "data-flow"));
    let mut ids: Vec<_> = svg.split('<').filter(has_class).filter_map(id).collect();
    ids.sort();
    ids
}

#[test]
fn an_instance_is_drawn_as_it_is_or_was() {
    let s = Sandbox::deployed(&chain(&[JOB, CHARGE]));
    assert_eq!(marked(&s.ok(&["draw", "p.bpmn"]), "node"), ["charge", "end", "job", "start"]);
    s.start(&[]);
    s.ok(&["work", "--exec", "job=true", "--exec", "charge=kill -9 $$"]);

    let then = s.ok(&["draw", "1", "--at", "2"]);
    assert_eq!([marked(&then, "taken"), marked(&then, "active")], [["start-job"], ["job"]]);
    s.ok(&["draw", "1", "--out", "now.svg"]);
    let now = String::from_utf8(s.read("now.svg")).unwrap();
    assert_eq!(
        [marked(&now, "taken"), marked(&now, "passed")],
        [["job-charge", "start-job"], ["job", "start"]]
    );
    assert_eq!(marked(&now, "incident"), ["charge"]);

    s.refused(&["draw", "1", "--at", "1"], "had not begun");
    s.refused(&["draw", "1", "--out", "./perdure.db"], "would overwrite");
    s.exits(2, &["draw", "p.bpmn", "--at", "1"]);
    s.write("bad.bpmn", "<definitions>");
    s.refused(&["draw", "bad.bpmn"], "bad.bpmn:1");
}

#[test]
fn a_run_shows_its_taken_edges_and_skipped_steps() {
    let s = Sandbox::new();
    let steps = "
  - {id: choose, kind: router, bodyKey: choose}
  - {id: yes_, after: {step: choose, route: go}, bodyKey: work}
  - {id: no_, after: {step: choose, route: stop}, bodyKey: work}";
    s.write("run.yaml", format!("pipeline: p\nsteps:{steps}"));
    s.ok(&["deploy", "run.yaml"]);
    s.start(&[]);
    s.ok(&["job", "complete", "1", "--route", "go"]);
    let svg = s.ok(&["draw", "1"]);
    assert_eq!([marked(&svg, "active"), marked(&svg, "skipped")], [["yes_"], ["no_"]]);
    assert_eq!(marked(&svg, "taken").len(), 1);
}
