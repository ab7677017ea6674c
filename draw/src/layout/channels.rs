//! How each segment gets from its left end's height to its right end's, in the channel between two columns.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Graph, Role};
use crate::scene::{Figure, Shape};

/// How far a line must be from a gateway's middle to use its top or bottom.
const LEAST_RISE: f64 = 36.0;
const MOST_CROSSED: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Bend {
    None,
    /// Straight up or down at the gateway that is that end.
    AtEnd(usize),
    /// On the upright track of that number in the channel.
    Track(usize),
    /// Where a track would make it run along another line.
    Slant,
}

/// For each segment, and for each channel its number of tracks.
pub fn bends(graph: &Graph, shapes: &[Shape]) -> (Vec<Bend>, Vec<usize>) {
    let mut bends = vec![Bend::None; graph.segments.len()];
    // A gateway's top, and its bottom, serve either lines that come or lines that go.
    let mut claims = HashMap::new();
    for end in 0..2 {
        for (segment, bend) in graph.segments.iter().zip(&mut bends) {
            let (vertex, y) = (segment.ends[end], graph.vertices[segment.ends[1 - end]].y);
            if *bend == Bend::None
                && matches!(graph.vertices[vertex].role, Role::Node(shape) if matches!(shapes[shape].figure, Figure::Gateway(_)))
                && is_clear(graph, vertex, y)
                && *claims.entry((vertex, y > graph.vertices[vertex].y)).or_insert(end) == end
            {
                *bend = Bend::AtEnd(end);
            }
        }
    }
    let tracks = (0..graph.columns.len()).map(|column| assign_tracks(graph, column, &mut bends)).collect();
    (bends, tracks)
}

/// Whether a line can go from a vertex to that height within its column.
fn is_clear(graph: &Graph, vertex: usize, y: f64) -> bool {
    let vertex = &graph.vertices[vertex];
    let (column, is_down) = (&graph.columns[vertex.column], y > vertex.y);
    let other = |far| column.get(if is_down { vertex.row + far } else { vertex.row.checked_sub(far)? });
    for other in (1..=MOST_CROSSED).map(other) {
        let Some(other) = other.map(|&other| &graph.vertices[other]) else {
            return (y - vertex.y).abs() >= LEAST_RISE;
        };
        let spare = if is_down { other.y - other.room.above - y } else { y - other.y - other.room.below };
        if spare > 8.0 {
            return (y - vertex.y).abs() >= LEAST_RISE;
        } else if other.role != Role::Passage || spare > -8.0 {
            break;
        }
    }
    false
}

/// Segments that fan out from one vertex, or into one.
struct Fan {
    top: f64,
    bottom: f64,
    segments: Vec<usize>,
}

fn assign_tracks(graph: &Graph, column: usize, bends: &mut [Bend]) -> usize {
    let heights = |segment: usize| graph.segments[segment].ends.map(|end| graph.vertices[end].y);
    let mut fans = BTreeMap::new();
    for segment in graph.segments_after(column) {
        let ([left, right], [from, to]) = (graph.segments[segment].ends, heights(segment));
        if from != to && bends[segment] == Bend::None {
            let hub = if graph.vertices[left].segments[1].len() > 1 { left } else { right };
            let fan = fans.entry(hub).or_insert(Fan { top: from, bottom: from, segments: Vec::new() });
            (fan.top, fan.bottom) = (fan.top.min(from).min(to), fan.bottom.max(from).max(to));
            fan.segments.push(segment);
        }
    }
    let mut fans: Vec<_> = fans.into_values().collect();
    fans.sort_by(|a, b| a.top.total_cmp(&b.top));
    let mut clusters: Vec<(f64, Vec<Fan>)> = Vec::new();
    for fan in fans {
        match clusters.last_mut().filter(|(bottom, _)| fan.top <= *bottom) {
            Some((bottom, cluster)) => {
                *bottom = bottom.max(fan.bottom);
                cluster.push(fan);
            }
            None => clusters.push((fan.bottom, vec![fan])),
        }
    }
    for (_, cluster) in &mut clusters {
        // Of lines that go the same way, the one that is furthest along turns first, and so crosses none.
        cluster.sort_by_key(|fan| match heights(fan.segments[0]) {
            [from, to] if from < to => (0, -from as i64),
            [from, _] => (1, from as i64),
        });
        let tracked = || {
            cluster.iter().enumerate().flat_map(|(track, fan)| fan.segments.iter().map(move |&s| (track, s)))
        };
        let last_tracks: HashMap<_, _> =
            tracked().map(|(track, segment)| (heights(segment)[0] as i64, track)).collect();
        for (track, segment) in tracked() {
            let is_shared = last_tracks.get(&(heights(segment)[1] as i64)).is_some_and(|&last| last > track);
            bends[segment] = if is_shared { Bend::Slant } else { Bend::Track(track) };
        }
    }
    clusters.iter().map(|(_, cluster)| cluster.len()).max().unwrap_or(0)
}
