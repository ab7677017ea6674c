//! Gives the columns their places, and writes the shapes and lines to the sheet.

use std::collections::HashMap;

use super::channels::{self, Bend};
use super::graph::{Edge, Graph, Port, Role};
use super::{Part, anchors, room};
use crate::connect::{docked, self_loop};
use crate::geometry::{Point, Rect, at, straightened};
use crate::scene::{Shape, Sheet};

const CHANNEL: f64 = 24.0;
const TRACK: f64 = 14.0;
/// Kept free of tracks at the end of a channel.
const ARROW: f64 = 8.0;
const WIDEST_CHANNEL: f64 = 240.0;

struct Column {
    left: f64,
    right: f64,
    /// The width and the tracks of the channel after it.
    channel: f64,
    tracks: usize,
}

struct Router<'g> {
    graph: &'g Graph,
    columns: Vec<Column>,
    bends: Vec<Bend>,
    /// Whether lines that go back use the left and the right of a node's top (false) or bottom (true).
    returns: HashMap<(usize, bool), [bool; 2]>,
    /// The height of the way round the outside.
    bypass: f64,
}

/// Gives the room that it all takes.
pub(super) fn draw(graph: &Graph, sheet: &mut Sheet, part: &Part, boundaries: &[Vec<usize>]) -> Rect {
    let mut router = Router::new(graph, &sheet.shapes);
    let rooms = graph.vertices.iter().enumerate().map(|(place, vertex)| {
        let (Point { x, y }, room) = (router.centre(place), vertex.room);
        Rect {
            x: x - room.width / 2.0,
            y: y - room.above,
            width: room.width,
            height: room.above + room.below,
        }
    });
    let rooms: Vec<_> = rooms.collect();
    let mut extent = rooms.iter().copied().reduce(Rect::union).unwrap_or_default();
    router.bypass = extent.bottom() + CHANNEL;
    let Sheet { shapes, lines, .. } = sheet;
    for (vertex, &shape) in part.shapes.iter().enumerate() {
        room::put(shapes, shape, &boundaries[shape], router.centre(vertex));
    }
    for edge in &graph.edges {
        let line = &mut lines[edge.line];
        line.points = router.points(edge, line.ends.map(|end| &shapes[end.unwrap_or_default()]));
        line.label_box = Some(rooms[edge.label].moved(at(0.0, -3.0)));
    }
    for &line in &part.lines {
        let line = &mut lines[line];
        let [host, other] = anchors(shapes, line);
        if host == other {
            let [source, target] = line.ends.map(|end| &shapes[end.unwrap_or_default()]);
            line.points =
                if line.ends[0] == line.ends[1] { self_loop(source) } else { back_to_host(source, target) };
        }
        extent = line.points.iter().fold(extent, |extent, &point| extent.union(Rect::between(point, point)));
    }
    extent
}

fn back_to_host(event: &Shape, host: &Shape) -> Vec<Point> {
    let (start, x) = (event.bounds.centre(), host.bounds.x + 10.0);
    let y = event.bounds.bottom() + 16.0;
    docked(vec![start, at(start.x, y), at(x, y), at(x, host.bounds.centre().y)], [event, host])
}

impl<'g> Router<'g> {
    fn new(graph: &'g Graph, shapes: &[Shape]) -> Router<'g> {
        let (bends, tracks) = channels::bends(graph, shapes);
        let mut next = 0.0;
        let column = |(vertices, tracks): (&Vec<usize>, usize)| {
            let width = vertices.iter().map(|&vertex| graph.vertices[vertex].room.width).fold(0.0, f64::max);
            let channel = (CHANNEL + tracks as f64 * TRACK).min(WIDEST_CHANNEL);
            let (left, right) = (next, next + (width / 2.0).ceil() * 2.0);
            next = right + channel;
            Column { left, right, channel, tracks }
        };
        let columns = graph.columns.iter().zip(tracks).map(column).collect();
        let mut returns = HashMap::<_, [bool; 2]>::new();
        for segment in &graph.segments {
            for end in (0..2).filter(|&end| matches!(segment.ports[end], Port::Return { .. })) {
                let corner = &graph.vertices[segment.ends[end]];
                if let Role::Corner(node) = corner.role {
                    returns.entry((node, corner.y > graph.vertices[node].y)).or_default()[1 - end] = true;
                }
            }
        }
        Router { graph, columns, bends, returns, bypass: 0.0 }
    }

    fn centre(&self, vertex: usize) -> Point {
        let vertex = &self.graph.vertices[vertex];
        at(self.columns[vertex.column].left.midpoint(self.columns[vertex.column].right), vertex.y)
    }

    fn points(&self, edge: &Edge, ends: [&Shape; 2]) -> Vec<Point> {
        let [left, right] = if edge.is_back { [ends[1], ends[0]] } else { ends };
        let mut points = self.way_out(edge.segments[0], 0, left).to_vec();
        let mut reached = None;
        for &segment in &edge.segments {
            let vertices = self.graph.segments[segment].ends;
            let [from, to] = vertices.map(|vertex| self.centre(vertex));
            let column = |vertex: usize| &self.columns[self.graph.vertices[vertex].column];
            if let Some(reached) = reached.replace(vertices[1]).filter(|&reached| reached != vertices[0]) {
                let (down, up) = (column(reached).right + 5.0, column(vertices[0]).left - 5.0);
                points.extend([
                    at(down, self.centre(reached).y),
                    at(down, self.bypass),
                    at(up, self.bypass),
                    at(up, from.y),
                ]);
            }
            let Column { right: start, channel, tracks, .. } = *column(vertices[0]);
            let [first, second] = match self.bends[segment] {
                Bend::None => continue,
                Bend::AtEnd(end) => [[from.x, to.x][end]; 2],
                Bend::Track(track) => {
                    [(start + (channel - ARROW) * (track + 1) as f64 / (tracks + 1) as f64).round(); 2]
                }
                Bend::Slant => [start + 4.0, start + channel - 4.0],
            };
            points.extend([at(first, from.y), at(second, to.y)]);
        }
        points.extend(self.way_out(edge.segments[edge.segments.len() - 1], 1, right).into_iter().rev());
        if edge.is_back {
            points.reverse();
        }
        docked(straightened(points), ends)
    }

    /// From the middle of the shape at that end of a segment to the segment's height.
    fn way_out(&self, segment: usize, end: usize, shape: &Shape) -> [Point; 2] {
        let (vertex, mut centre) =
            (&self.graph.vertices[self.graph.segments[segment].ends[end]], shape.bounds.centre());
        if let Role::Corner(node) = vertex.role
            && shape.host.is_none()
        {
            let (is_below, aside) = (vertex.y > centre.y, (shape.bounds.width / 6.0).min(20.0).round());
            if is_below && self.graph.vertices[node].room.below > self.graph.vertices[node].room.above {
                // Boundary events take the lower edge, but for its left end.
                centre.x = shape.bounds.x + 10.0 + 6.0 * (1 - end) as f64;
            } else if self.returns.get(&(node, is_below)) == Some(&[true; 2]) {
                centre.x += [aside, -aside][end];
            }
        }
        [centre, at(centre.x, vertex.y)]
    }
}
