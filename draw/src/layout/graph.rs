//! The layered graph. Nodes stand in the even columns; an edge has a vertex in each column that it passes, so at
//! least one, which holds its label.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::ranks::rank;
use super::room::{self, Room};
use super::{Part, anchors};
use crate::scene::{Figure, Sheet};
use crate::text;

/// Vertices for long edges, for each node and edge. The edges beyond that share one way round the outside.
const VERTICES_PER_ELEMENT: usize = 2;
const VERTICES_FOR_FREE: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// With its place on the sheet.
    Node(usize),
    Passage,
    /// Where an edge turns, straight above or below that node's vertex.
    Corner(usize),
}

pub struct Vertex {
    pub role: Role,
    pub column: usize,
    /// Its place in the column.
    pub row: usize,
    pub room: Room,
    pub y: f64,
    /// The segments on its left, and on its right.
    pub segments: [Vec<usize>; 2],
}

/// Joins vertices of neighbouring columns, from left to right.
pub struct Segment {
    pub ends: [usize; 2],
    pub ports: [Port; 2],
    /// How much it matters that it is level.
    pub weight: u32,
}

/// Where a segment meets a vertex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Port {
    Side,
    /// The top or the bottom, for an edge that goes back. It tends to the one that it names.
    Return {
        below: bool,
    },
    /// The boundary event with that number, from the right.
    Boundary(usize),
}

pub struct Edge {
    /// Its place on the sheet.
    pub line: usize,
    /// From left to right. One that goes round the outside has only its first and last.
    pub segments: Vec<usize>,
    pub is_back: bool,
    pub label: usize,
}

#[derive(Default)]
pub struct Graph {
    pub vertices: Vec<Vertex>,
    pub segments: Vec<Segment>,
    pub columns: Vec<Vec<usize>>,
    pub edges: Vec<Edge>,
    /// Where a depth-first walk would put each vertex.
    pub first_order: Vec<usize>,
    known_segments: HashMap<([usize; 2], [Port; 2]), usize>,
    /// The shared vertices, by their hub, which end of their edges it is, its port, and their column.
    trunks: HashMap<(usize, usize, Port, usize), usize>,
}

/// A line from its source's vertex to its target's.
#[derive(Clone, Copy)]
struct Link {
    line: usize,
    ends: [usize; 2],
    ports: [Port; 2],
}

impl Graph {
    pub(super) fn new(sheet: &mut Sheet, part: &Part, boundaries: &[Vec<usize>]) -> Graph {
        let local = |shape| part.shapes.partition_point(|&other| other < shape);
        let is_note = |shape: usize| matches!(sheet.shapes[shape].figure, Figure::Annotation);
        let (mut lines, mut loops) = (Vec::new(), vec![false; part.shapes.len()]);
        for &line in &part.lines {
            let ends = anchors(&sheet.shapes, &sheet.lines[line]);
            let port = |end: usize| match sheet.lines[line].ends[end].filter(|&shape| shape != ends[end]) {
                Some(event) => Port::Boundary(boundaries[ends[end]].partition_point(|&other| other < event)),
                None if is_note(ends[1 - end]) && !is_note(ends[end]) => Port::Return { below: false },
                None => Port::Side,
            };
            match ends.map(local) {
                [source, target] if source == target => loops[source] = true,
                ends => lines.push(Link { line, ends, ports: [port(0), port(1)] }),
            }
        }
        let ranked =
            |lines: &[Link]| rank(part.shapes.len(), &lines.iter().map(|link| link.ends).collect::<Vec<_>>());
        // The branch that goes on longest comes first, and so lies on top and runs straight.
        let depths = ranked(&lines).depths;
        lines.sort_by_key(|link| (link.ports[0] != Port::Side, Reverse(depths[link.ends[1]])));
        let ranking = ranked(&lines);
        let mut graph = Graph::default();
        for (node, &shape) in part.shapes.iter().enumerate() {
            let mut room = room::reserve(&mut sheet.shapes, shape, &boundaries[shape]);
            room.above += if loops[node] { 30.0 } else { 0.0 };
            graph.add_vertex(Role::Node(shape), 2 * ranking.ranks[node], room, ranking.visits[node]);
        }
        let span = |[source, target]: [usize; 2]| ranking.ranks[source].abs_diff(ranking.ranks[target]);
        let mut long_edges = vec![[0; 2]; part.shapes.len()];
        for &Link { ends, .. } in lines.iter().filter(|link| span(link.ends) > 1) {
            (0..2).for_each(|end| long_edges[ends[end]][end] += 1);
        }
        lines.sort_by_key(|link| span(link.ends));
        let mut budget = VERTICES_FOR_FREE + VERTICES_PER_ELEMENT * (part.shapes.len() + lines.len());
        for link in lines {
            let label = text::outer(&sheet.lines[link.line].label, 0.0);
            let room = Room { width: label.width, above: label.height(), below: 0.0 };
            let hub = usize::from(long_edges[link.ends[1]][1] >= long_edges[link.ends[0]][0]);
            budget = budget.saturating_sub(2 * span(link.ends));
            graph.add_edge(link, hub, room, budget > 0);
        }
        graph
    }

    fn add_vertex(&mut self, role: Role, column: usize, room: Room, first_order: usize) -> usize {
        self.columns.resize(self.columns.len().max(column + 1), Vec::new());
        self.columns[column].push(self.vertices.len());
        self.first_order.push(first_order);
        self.vertices.push(Vertex { role, column, row: 0, room, y: 0.0, segments: Default::default() });
        self.vertices.len() - 1
    }

    fn add_segment(&mut self, ends: [usize; 2], ports: [Port; 2], weight: u32) -> usize {
        *self.known_segments.entry((ends, ports)).or_insert_with(|| {
            (0..2).for_each(|end| self.vertices[ends[end]].segments[1 - end].push(self.segments.len()));
            self.segments.push(Segment { ends, ports, weight });
            self.segments.len() - 1
        })
    }

    /// Walks from the edge's own end, where its label is, to its hub, whose long edges share their vertices.
    fn add_edge(&mut self, link: Link, hub: usize, room: Room, has_budget: bool) {
        let Link { line, ends, ports } = link;
        let is_back = self.vertices[ends[0]].column > self.vertices[ends[1]].column;
        // A way back from a lower branch stays below. Only on the top branch is each node visited right after the last.
        let [columns, visits] =
            [ends.map(|end| self.vertices[end].column / 2), ends.map(|end| self.first_order[end])];
        let below = ports[0] != Port::Side || visits[0] + columns[1] > visits[1] + columns[0];
        let ports =
            ports.map(|port| if is_back && port == Port::Side { Port::Return { below } } else { port });
        let (own, far) = (ends[1 - hub], ends[hub]);
        let (start, goal) = (self.vertices[own].column, self.vertices[far].column);
        let (steps, column) =
            (start.abs_diff(goal), |step| if start < goal { start + step } else { start - step });
        let order = self.first_order[own].max(self.first_order[far]);
        let label = self.add_vertex(Role::Passage, column(1), room, order);
        let mut stops = vec![(own, ports[1 - hub]), (label, Port::Side)];
        for step in if has_budget { 2 } else { (steps - 1).max(2) }..steps {
            let key = (far, hub, ports[hub], column(step));
            let known = self.trunks.get(&key).copied();
            let vertex =
                known.unwrap_or_else(|| self.add_vertex(Role::Passage, column(step), Room::default(), order));
            self.trunks.insert(key, vertex);
            stops.push((vertex, Port::Side));
        }
        stops.push((far, ports[hub]));
        if start > goal {
            stops.reverse();
        }
        let mut segments = Vec::new();
        for &[(left, left_port), (right, right_port)] in stops.array_windows() {
            if self.vertices[left].column + 1 == self.vertices[right].column {
                let weight = match [left, right].map(|end| (self.vertices[end].role, end == label)) {
                    _ if steps == 2 => 3,
                    [(Role::Passage, false), (Role::Passage, false)] => 8,
                    [(Role::Passage, _), (Role::Passage, _)] => 4,
                    _ => 2,
                };
                segments.push(self.add_segment([left, right], [left_port, right_port], weight));
            }
        }
        self.edges.push(Edge { line, segments, is_back, label });
    }

    /// Once the columns are sorted, moves each segment that does not meet its node's side to a corner next to it.
    pub fn add_corners(&mut self) {
        for column in 0..self.columns.len() {
            for vertex in std::mem::take(&mut self.columns[column]) {
                let mut turns = self.turns(vertex);
                turns.sort_unstable();
                let first_below = turns.partition_point(|turn| !turn.0);
                let mut corners = Vec::new();
                for (_, _, side, segment) in turns {
                    let corner = self.add_vertex(Role::Corner(vertex), column, Room::default(), 0);
                    self.columns[column].pop();
                    self.vertices[corner].segments[side].push(segment);
                    self.segments[segment].ends[1 - side] = corner;
                    self.segments[segment].weight = 4;
                    corners.push(corner);
                }
                for (side, segments) in self.vertices[vertex].segments.iter_mut().enumerate() {
                    segments.retain(|&segment| self.segments[segment].ends[1 - side] == vertex);
                }
                corners.insert(first_below, vertex);
                self.columns[column].extend(corners);
            }
            self.number_rows(column);
        }
    }

    /// Of each such segment: whether it turns below the node, the row of its far end, its side, and itself.
    fn turns(&self, vertex: usize) -> Vec<(bool, usize, usize, usize)> {
        let mut turns = Vec::new();
        for (side, segments) in self.vertices[vertex].segments.iter().enumerate() {
            let port = |segment: usize| self.segments[segment].ports[1 - side];
            let row = |segment: usize| self.vertices[self.segments[segment].ends[side]].row;
            let (straight, turning): (Vec<_>, Vec<_>) =
                segments.iter().partition(|&&segment| port(segment) == Port::Side);
            let highest = straight.into_iter().map(row).min();
            let is_below = |segment| match port(segment) {
                Port::Return { below } => highest.map_or(below, |highest| row(segment) > highest),
                _ => true,
            };
            let turn = |segment| (is_below(segment), row(segment), side, segment);
            turns.extend(turning.into_iter().map(turn));
        }
        turns
    }

    pub fn number_rows(&mut self, column: usize) {
        self.columns[column].iter().enumerate().for_each(|(row, &vertex)| self.vertices[vertex].row = row);
    }

    /// Between a column and the next.
    pub fn segments_after(&self, column: usize) -> impl Iterator<Item = usize> {
        self.columns[column].iter().flat_map(|&vertex| self.vertices[vertex].segments[1].iter().copied())
    }

    pub fn rows(&self, segment: usize) -> [usize; 2] {
        self.segments[segment].ends.map(|end| self.vertices[end].row)
    }
}
