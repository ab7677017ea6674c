//! Our own layout.

use std::fmt::Write;

use crate::{Bounds, Picture, bpmn, holds, overlap, process};

fn flow(number: usize, source: usize, target: usize) -> String {
    format!("<sequenceFlow id='f{number}' sourceRef='n{source}' targetRef='n{target}'/>")
}

fn grown(bounds: Bounds, by: f64) -> Bounds {
    [bounds[0] - by, bounds[1] - by, bounds[2] + by, bounds[3] + by]
}

fn span(a: [f64; 2], b: [f64; 2]) -> Bounds {
    [a[0].min(b[0]), a[1].min(b[1]), a[0].max(b[0]), a[1].max(b[1])]
}

fn tasks(count: usize, edges: &[[usize; 2]]) -> Picture {
    let nodes = (0..count).map(|node| format!("<task id='n{node}'/>"));
    let flows = edges.iter().enumerate().map(|(number, &[source, target])| flow(number, source, target));
    Picture::of(&bpmn(&process("p", &nodes.chain(flows).collect::<String>())))
}

#[test]
fn in_any_graph_nodes_stay_apart_and_flows_go_round_them() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut body, mut hosts, mut activities) = (String::new(), Vec::new(), vec![0]);
        body.push_str("<task id='n0'/>");
        hosts.push(0);
        for node in 1..random.usize(2..25) {
            let (name, kind) = ("word ".repeat(random.usize(..6)), random.usize(..5));
            hosts.push(if kind == 0 { activities[random.usize(..activities.len())] } else { node });
            activities.extend((kind > 2).then_some(node));
            let (element, inside) = [
                ("boundaryEvent", "<signalEventDefinition/>"),
                ("parallelGateway", ""),
                ("intermediateThrowEvent", ""),
                ("userTask", ""),
                ("subProcess", ""),
            ][kind];
            let attached = format!("attachedToRef='n{}'", hosts[node]);
            write!(body, "<{element} id='n{node}' name='{name}' {attached}>{inside}</{element}>").unwrap();
        }
        let count = hosts.len();
        let edges: Vec<_> = (0..random.usize(..2 * count))
            .map(|_| [random.usize(..count), hosts[random.usize(..count)]])
            .collect();
        body.extend(edges.iter().enumerate().map(|(number, &[source, target])| flow(number, source, target)));
        let picture = Picture::of(&bpmn(&process("p", &body)));
        let (nodes, flows) = (picture.nodes(), picture.flows());
        let bounds = |node: usize| nodes[&*format!("n{node}")];
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert_eq!(overlap(bounds(a), bounds(b)), hosts[a] == b, "seed {seed}: n{a} and n{b}");
        }
        for (number, ends) in edges.iter().enumerate() {
            let path = &flows[&*format!("f{number}")];
            for (&end, point) in ends.iter().zip([path[0], path[path.len() - 1]]) {
                assert!(
                    holds(grown(bounds(end), 4.0), span(point, point)),
                    "seed {seed}: f{number} misses n{end}"
                );
            }
            for node in (0..count).filter(|node| !ends.contains(node)) {
                let is_clear = path.windows(2).all(|leg| !overlap(span(leg[0], leg[1]), bounds(node)));
                assert!(is_clear, "seed {seed}: f{number} crosses n{node}");
            }
        }
    }
}

#[test]
fn the_longest_way_runs_straight_and_branches_do_not_cross() {
    let picture = tasks(8, &[[0, 1], [0, 2], [2, 3], [1, 7], [3, 4], [4, 2], [4, 5], [2, 6]]);
    let nodes = picture.nodes();
    for [left, right] in [["n0", "n2"], ["n2", "n3"], ["n3", "n4"], ["n4", "n5"]] {
        assert!(nodes[left][1] == nodes[right][1] && nodes[left][2] < nodes[right][0], "{left} {right}");
    }
    assert!(nodes["n3"][1] < nodes["n6"][1] && nodes["n6"][1] < nodes["n7"][1]);
}

#[test]
fn scopes_nest_as_deep_as_a_file_can() {
    let opening: String = (0..120).map(|depth| format!("<subProcess id='n{depth}'>")).collect();
    let body = format!("{opening}<task id='n120'/>{}", "</subProcess>".repeat(120));
    let picture = Picture::of(&bpmn(&process("p", &body)));
    let nodes = picture.nodes();
    assert!((0..120).all(|depth| holds(nodes[&*format!("n{depth}")], nodes[&*format!("n{}", depth + 1)])));
}

/// A vertex in each column that an edge passes would be fifty million here.
#[test]
fn ten_thousand_nodes_with_long_edges() {
    const COUNT: usize = 10_000;
    let mut random = fastrand::Rng::with_seed(1);
    let chain = (1..COUNT).map(|node| [node - 1, node]);
    let tangle = (0..COUNT).map(|node| [node, if node % 2 == 0 { COUNT - 1 } else { random.usize(..COUNT) }]);
    let fan = (1..COUNT - 1).flat_map(|node| [[0, node], [node, COUNT - 1]]);
    for edges in [chain.chain(tangle).collect::<Vec<_>>(), fan.collect()] {
        let picture = tasks(COUNT, &edges);
        assert_eq!((picture.nodes().len(), picture.flows().len()), (COUNT, edges.len()));
        assert!(picture.svg.len() < 1500 * COUNT, "{}", picture.svg.len());
    }
}
