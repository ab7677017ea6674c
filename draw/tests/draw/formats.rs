//! Files with a layout of their own, marks, and users' text.

use perdure_draw::{Marks, svg};

use crate::{LIMITS, Picture, bpmn, holds, overlap, process};

const TWO_TASKS: &str = "<task id='a'/><task id='b'/><sequenceFlow id='f' sourceRef='a' targetRef='b'/>";

fn shape(id: &str, x: &str, y: u32) -> String {
    format!(
        "<di:BPMNShape bpmnElement='{id}'><di:Bounds x='{x}' y='{y}' width='100' height='80'/></di:BPMNShape>"
    )
}

fn plane(of: &str, content: &[String]) -> String {
    format!(
        "<di:BPMNDiagram><di:BPMNPlane bpmnElement='{of}'>{}</di:BPMNPlane></di:BPMNDiagram>",
        content.concat()
    )
}

#[test]
fn a_files_layout_is_kept_and_its_flows_end_at_the_outlines() {
    let edge = "<di:BPMNEdge bpmnElement='f'><di:waypoint x='350' y='540'/><di:waypoint x='50' y='540'/></di:BPMNEdge>";
    for edge in [edge, ""] {
        let layout = plane("p", &[shape("a", "300", 500), shape("b", "0", 500), edge.into()]);
        let picture = Picture::of(&bpmn(&(process("p", TWO_TASKS) + &layout)));
        assert_eq!(picture.nodes()["a"], [300.0, 500.0, 400.0, 580.0]);
        let path = &picture.flows()["f"];
        let ends =
            if edge.is_empty() { [[350.0, 500.0], [50.0, 498.0]] } else { [[300.0, 540.0], [102.0, 540.0]] };
        assert_eq!([path[0], path[path.len() - 1]], ends);
    }
}

#[test]
fn a_partial_or_absurd_layout_gives_way_to_ours() {
    let ours = Picture::of(&bpmn(&process("p", TWO_TASKS))).svg;
    for (id, x) in [("b", "NaN"), ("b", "1e300"), ("b", "-inf"), ("b", ""), ("b", "0"), ("nothing", "200")] {
        let layout = plane("p", &[shape("a", "0", 0), shape(id, x, 0)]);
        assert_eq!(Picture::of(&bpmn(&(process("p", TWO_TASKS) + &layout))).svg, ours, "{x}");
    }
}

#[test]
fn the_inside_of_a_collapsed_subprocess_gets_a_sheet() {
    let model = process("p", &format!("<subProcess id='s' name='Inner'>{TWO_TASKS}</subProcess>"));
    let inside = [shape("a", "200", 0), shape("b", "400", 0)];
    let outside = shape("s", "0", 0);
    for layout in [
        plane("p", std::slice::from_ref(&outside)) + &plane("s", &inside),
        plane("p", &[outside.clone(), inside.concat()]),
        plane("p", std::slice::from_ref(&outside)),
    ] {
        let picture = Picture::of(&bpmn(&(model.clone() + &layout)));
        let nodes = picture.by("data-node");
        let sheet = |id| nodes[id].parent().unwrap().index();
        assert!(sheet("s") < sheet("a") && sheet("a") == sheet("b"));
        assert!(picture.flows().contains_key("f"));
    }
    let expanded = Picture::of(&bpmn(&model));
    assert!(holds(expanded.nodes()["s"], expanded.nodes()["b"]));
}

#[test]
fn one_definition_of_several() {
    let source = bpmn(&(process("p", TWO_TASKS) + &process("q", "<task id='c'/>")));
    let ids = |definition| {
        Picture::marked(&source, definition, &Marks::default()).nodes().into_keys().collect::<String>()
    };
    assert_eq!([None, Some("p"), Some("q")].map(ids), ["abc", "ab", "c"]);
    let errors = svg(source.as_bytes(), Some("r"), LIMITS, &Marks::default()).unwrap_err();
    assert!(errors[0].message.contains("`p`, `q`, found `r`"));
    assert_eq!(svg(b"\n<a>", None, LIMITS, &Marks::default()).unwrap_err()[0].line, 2);
}

#[test]
fn a_process_that_does_not_deploy_may_be_broken() {
    let sketch = "<process id='q'><boundaryEvent id='x' attachedToRef='x'/><boundaryEvent id='y' attachedToRef='a'/>
        <subProcess id='s'><task id='c'/><participant id='in' processRef='r'><process id='r'/></participant></subProcess>
        <sequenceFlow sourceRef='x' targetRef='c'/><sequenceFlow sourceRef='y' targetRef='q'/><sequenceFlow/></process>";
    let picture = Picture::of(&bpmn(&(process("p", TWO_TASKS) + sketch)));
    assert_eq!(picture.nodes().into_keys().collect::<String>(), "abcsxy");
}

#[test]
fn marks_become_classes_and_badges() {
    let source = "pipeline: p\nsteps: [{id: a, bodyKey: work}, {id: b, bodyKey: work, after: [a]},
        {id: c, bodyKey: work, after: [a]}, {id: d, kind: join, after: [b, c]}]";
    let marks = Marks {
        caption: Some("run 7".into()),
        passed: [("a".into(), 3), ("d".into(), 1)].into(),
        loops: [("d".into(), false)].into(),
        taken: ["a->b".into()].into(),
        tokens: [("b".into(), 12)].into(),
        incidents: [("b".into(), "exit code 2".into())].into(),
        skipped: ["c".into()].into(),
    };
    let picture = Picture::marked(source, Some("p"), &marks);
    let classes =
        |key| picture.by(key).into_values().filter_map(|group| group.attribute("class")).collect::<Vec<_>>();
    assert_eq!(classes("data-node"), ["node passed", "node active incident", "node skipped", "node"]);
    assert_eq!(classes("data-flow"), ["flow taken", "flow", "flow", "flow"]);
    for words in [">run 7<", ">3×<", ">12<", ">b: exit code 2<"] {
        assert!(picture.svg.contains(words), "{words}");
    }
}

fn approval(second: &str, edge: &str) -> String {
    format!(
        r#"{{"name": "p", "nodes": [{{"id": "s", "type": "start", "x": 100, "y": 100}}, {{"type": "task", {second}}}],
            "edges": [{{"id": "f", "sourceNodeId": "s", {edge}}}]}}"#
    )
}

#[test]
fn an_approval_flow_keeps_its_places_where_they_are_usable() {
    let points = r#""targetNodeId": "t", "pointsList": [{"x": 125, "y": 100}, {"x": 400, "y": 100}, {"x": 400, "y": 260}]"#;
    let source = approval(r#""id": "t", "x": "400", "y": 300"#, points);
    let picture = Picture::of(&source);
    assert_eq!(picture.nodes()["t"], [340.0, 265.0, 460.0, 335.0]);
    let path = &picture.flows()["f"];
    assert_eq!([path[0], path[2], path[path.len() - 1]], [[118.0, 100.0], [400.0, 100.0], [400.0, 263.0]]);

    let wide: Vec<u8> = format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(svg(&wide, None, LIMITS, &Marks::default()).unwrap(), picture.svg);
    for place in
        [r#""x": 100, "y": 100"#, r#""x": 160, "y": 100"#, r#""x": 1e30, "y": "NaN""#, r#""x": null"#]
    {
        let picture = Picture::of(&approval(&format!(r#""id": "t", {place}"#), points));
        assert!(
            !overlap(picture.nodes()["s"], picture.nodes()["t"]) && picture.flows().len() == 1,
            "{place}"
        );
    }
}

#[test]
fn users_text_stays_text() {
    let (json, text) = (r#""\"'><script>&\u0000\uffff]]>""#, "\"'><script>&]]>");
    let source = approval(&format!(r#""id": {json}"#), &format!(r#""targetNodeId": {json}, "text": {json}"#));
    let raw = "\"'><script>&\0\u{ffff}]]>";
    let marks =
        Marks { caption: Some(raw.into()), incidents: [(raw.into(), raw.into())].into(), ..Marks::default() };
    let picture = Picture::marked(&source, None, &marks);
    assert_eq!(picture.label(text).concat(), text);
    for barred in ["<script", "<style", "style=", " id=", "href", "url(", "\0", "\u{ffff}"] {
        assert!(!picture.svg.contains(barred), "{barred}");
    }
}

#[test]
fn labels_wrap_at_words_and_between_ideographs() {
    let lines = |name: &str| {
        let model =
            process("p", &format!("<task id='a' name='{name}'/>")) + &plane("p", &[shape("a", "0", 0)]);
        Picture::of(&bpmn(&model)).label("a").join("|")
    };
    assert_eq!(lines("Check the order&#10;twice"), "Check the order|twice");
    assert_eq!(lines("sendReminderMessage"), "sendReminder|Message");
    assert_eq!(lines("部门经理审批后，交财务复核"), "部门经理审批|后，交财务复核");
    assert!(lines(&"word ".repeat(100_000)).ends_with('…'));
}
