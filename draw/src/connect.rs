//! Joins shapes that are placed already.

use crate::geometry::{Point, Rect, at, straightened};
use crate::scene::{Figure, Shape};

/// The most pairs of a shape with another, or with a line, that are tested for meeting.
pub const MOST_PAIRS: usize = 1_000_000;
const CLEARANCE: f64 = 30.0;

/// A line of few bends between two shapes, and whether it avoids all the others.
pub fn connect(shapes: &[Shape], [source, target]: [usize; 2], looks_round: bool) -> (Vec<Point>, bool) {
    let (from, to) = (&shapes[source], &shapes[target]);
    let (a, b, both) = (from.bounds.centre(), to.bounds.centre(), from.bounds.union(to.bounds));
    if source == target {
        return (self_loop(from), true);
    }
    let by_y = |y| vec![a, at(a.x, y), at(b.x, y), b];
    let by_x = |x| vec![a, at(x, a.y), at(x, b.y), b];
    let turns_at_once = |shape: &Shape| matches!(shape.figure, Figure::Gateway(_)) || shape.host.is_some();
    let mut ways = vec![by_y(b.y), by_x(b.x), by_x(a.halfway(b).x), by_y(a.halfway(b).y)];
    if !turns_at_once(from) {
        ways.rotate_left(if turns_at_once(to) { 1 } else { 2 });
    }
    // A line that goes back along a row would lie on the one that came.
    let detours =
        [1.0, 2.0].map(|far| [by_y(both.y - far * CLEARANCE), by_y(both.bottom() + far * CLEARANCE)]);
    let place = if b.x < a.x && (a.y - b.y).abs() < CLEARANCE { 0 } else { ways.len() };
    ways.splice(place..place, detours.into_iter().flatten());
    let obstacles = || {
        let others = shapes.iter().filter(|shape| shape.figure.is_node());
        others.map(|shape| shape.bounds.grown(4.0)).filter(|bounds| !bounds.holds(a) && !bounds.holds(b))
    };
    let is_free = |way: &&Vec<Point>| {
        way.windows(2).all(|leg| !obstacles().any(|bounds| bounds.meets(Rect::between(leg[0], leg[1]))))
    };
    let free = looks_round.then(|| ways.iter().find(is_free)).flatten();
    (docked(straightened(free.unwrap_or(&ways[0]).iter().copied()), [from, to]), free.is_some())
}

/// Round the upper right corner.
pub fn self_loop(shape: &Shape) -> Vec<Point> {
    let (bounds, centre) = (shape.bounds, shape.bounds.centre());
    let (x, y) = (centre.x + bounds.width / 5.0, centre.y - bounds.height / 5.0);
    let (right, top) = (bounds.right() + 14.0, bounds.y - 18.0);
    docked(vec![at(centre.x, y), at(right, y), at(right, top), at(x, top), at(x, centre.y)], [shape, shape])
}

/// Cuts off what lies inside the shapes at its ends.
pub fn docked(mut points: Vec<Point>, [source, target]: [&Shape; 2]) -> Vec<Point> {
    for shape in [target, source] {
        if let Some(last) = points.iter().rposition(|&point| !shape.holds(point))
            && let Some(&(mut inside)) = points.get(last + 1)
        {
            let mut outside = points[last];
            for _ in 0..32 {
                let middle = inside.halfway(outside);
                *(if shape.holds(middle) { &mut inside } else { &mut outside }) = middle;
            }
            points.truncate(last + 1);
            points.push(inside);
        }
        points.reverse();
    }
    points
}
