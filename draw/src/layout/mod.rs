//! A layered layout from left to right, for what has no layout of its own.
//!
//! Each connected part of each scope is laid out alone, the innermost scopes first: [`ranks`] gives the columns,
//! [`graph`] cuts the edges into segments between neighbouring columns, [`order`] sorts each column, [`heights`]
//! straightens the edges, [`channels`] bends the rest, and [`routes`] puts it all on the sheet. No step recurses,
//! or compares all pairs.

mod channels;
mod graph;
mod heights;
mod order;
mod ranks;
mod room;
mod routes;

use std::collections::BTreeMap;

use crate::geometry::{Point, Rect, at};
use crate::scene::{Line, Shape, Sheet};

/// Between the parts of a scope.
const PART_GAP: f64 = 30.0;
/// Small parts stand side by side, in rows at least this wide.
const ROW_WIDTH: f64 = 600.0;
const PADDING: f64 = 24.0;
/// Above the inside of a subprocess, for its name.
const HEADER: f64 = 14.0;

/// Connected shapes of one scope, by their places on the sheet.
#[derive(Default)]
struct Part {
    /// Without boundary events.
    shapes: Vec<usize>,
    lines: Vec<usize>,
}

/// Both ends of each line must lie in one scope, as must a boundary event and its activity.
pub fn arrange(sheet: &mut Sheet) {
    let mut boundaries = vec![Vec::new(); sheet.shapes.len()];
    for (place, shape) in sheet.shapes.iter().enumerate() {
        shape.host.into_iter().for_each(|host| boundaries[host].push(place));
    }
    let scopes = parts(sheet);
    // Until the second loop, each part lies at the origin, and has its offset in its scope here.
    let mut offsets = Vec::new();
    for (&scope, parts) in scopes.iter().rev() {
        let extents: Vec<_> = parts.iter().map(|part| arrange_part(sheet, part, &boundaries)).collect();
        let (corners, size) = rows(&extents);
        offsets.extend(parts.iter().zip(corners).map(|(part, corner)| (scope, part, corner)));
        if let Some(scope) = scope {
            let bounds = &mut sheet.shapes[scope].bounds;
            bounds.width = size.x.max(bounds.width) + 2.0 * PADDING;
            bounds.height = size.y + 2.0 * PADDING + HEADER;
        }
    }
    for (scope, part, corner) in offsets.into_iter().rev() {
        let inside = |bounds: Rect| at(bounds.x + PADDING, bounds.y + PADDING + HEADER);
        let by = scope.map_or(corner, |scope| corner.plus(inside(sheet.shapes[scope].bounds)));
        for &place in part.shapes.iter().flat_map(|place| boundaries[*place].iter().chain([place])) {
            sheet.shapes[place].bounds = sheet.shapes[place].bounds.moved(by);
        }
        for &place in &part.lines {
            let Line { points, label_box, .. } = &mut sheet.lines[place];
            points.iter_mut().for_each(|point| *point = point.plus(by));
            *label_box = label_box.map(|label| label.moved(by));
        }
    }
}

/// The shapes that a line joins, with a boundary event standing for its activity.
fn anchors(shapes: &[Shape], line: &Line) -> [usize; 2] {
    line.ends.map(Option::unwrap_or_default).map(|end| shapes[end].host.unwrap_or(end))
}

fn parts(Sheet { shapes, lines, .. }: &Sheet) -> BTreeMap<Option<usize>, Vec<Part>> {
    let mut leaders: Vec<_> = (0..shapes.len()).collect();
    let leader = |leaders: &mut [usize], mut place: usize| {
        while leaders[place] != place {
            leaders[place] = leaders[leaders[place]];
            place = leaders[place];
        }
        place
    };
    for line in lines {
        let [a, b] = anchors(shapes, line).map(|end| leader(&mut leaders, end));
        leaders[a.max(b)] = a.min(b);
    }
    let mut parts = BTreeMap::<usize, Part>::new();
    for place in (0..shapes.len()).filter(|&place| shapes[place].host.is_none()) {
        parts.entry(leader(&mut leaders, place)).or_default().shapes.push(place);
    }
    for (place, line) in lines.iter().enumerate() {
        parts.entry(leader(&mut leaders, anchors(shapes, line)[0])).or_default().lines.push(place);
    }
    let mut scopes = BTreeMap::<_, Vec<Part>>::new();
    parts.into_iter().for_each(|(leader, part)| scopes.entry(shapes[leader].parent).or_default().push(part));
    scopes.values_mut().for_each(|parts| parts.sort_by_key(|part| part.lines.is_empty()));
    scopes
}

/// Gives the room that it takes.
fn arrange_part(sheet: &mut Sheet, part: &Part, boundaries: &[Vec<usize>]) -> Rect {
    let mut graph = graph::Graph::new(sheet, part, boundaries);
    order::sort(&mut graph);
    graph.add_corners();
    heights::assign(&mut graph);
    routes::draw(&graph, sheet, part, boundaries)
}

/// How far to move each extent so that they fill rows, and the size of the whole.
fn rows(extents: &[Rect]) -> (Vec<Point>, Point) {
    let area: f64 = extents.iter().map(|extent| (extent.width + PART_GAP) * (extent.height + PART_GAP)).sum();
    let width = extents.iter().map(|extent| extent.width).fold(ROW_WIDTH.max(area.sqrt()), f64::max);
    let (mut next, mut size) = (at(0.0, 0.0), at(0.0, 0.0));
    let place = |extent: &Rect| {
        if next.x + extent.width > width {
            next = at(0.0, size.y + PART_GAP);
        }
        let corner = at(next.x - extent.x, next.y - extent.y);
        size = at(size.x.max(next.x + extent.width), size.y.max(next.y + extent.height));
        next.x += extent.width + PART_GAP;
        corner
    };
    (extents.iter().map(place).collect(), size)
}
