//! Where the labels go that stand outside a shape or beside a line.

use crate::geometry::{Point, Rect, at};
use crate::scene::{Line, Shape, Sheet};
use crate::text::{self, Block};

/// Where lines meet a shape.
#[derive(Clone, Copy, Default)]
pub struct Sides {
    top: bool,
    bottom: bool,
}

pub fn used_sides(sheet: &Sheet) -> Vec<Sides> {
    let mut sides = vec![Sides::default(); sheet.shapes.len()];
    for line in &sheet.lines {
        for (end, point) in line.ends.into_iter().zip([line.points.first(), line.points.last()]) {
            let Some((end, point)) = end.zip(point) else { continue };
            let centre = sheet.shapes[end].bounds.centre();
            let aside = (point.x - centre.x).abs();
            sides[end].top |= centre.y - point.y > aside;
            sides[end].bottom |= point.y - centre.y > aside;
        }
    }
    sides
}

/// The text and its centre. In a box that is too low for it, it grows upwards or downwards.
fn boxed(label: &str, room: Rect, grows_up: bool) -> (Block, Point) {
    let block = text::outer(label, room.width + 4.0);
    // A box with no height only gives a point.
    let excess = if room.height > 8.0 { (block.height() - room.height).max(0.0) / 2.0 } else { 0.0 };
    (block, room.centre().plus(at(0.0, if grows_up { -excess } else { excess })))
}

pub fn of_shape(shape: &Shape, used: Sides) -> (Block, Point) {
    if let Some(room) = shape.label_box.filter(|room| !shape.bounds.grown(-2.0).holds(room.centre())) {
        return boxed(&shape.label, room, room.centre().y < shape.bounds.y);
    }
    let (block, bounds) = (text::outer(&shape.label, 0.0), shape.bounds);
    let (x, aside, half) = (bounds.centre().x, block.width / 2.0 + 6.0, block.height() / 2.0 + 3.0);
    let centre = match used {
        Sides { bottom: false, .. } => at(x, bounds.bottom() + half),
        _ if shape.host.is_some() => at(x - aside, bounds.bottom() + half),
        Sides { top: false, .. } => at(x, bounds.y - half),
        _ => at(x - aside - 4.0, bounds.y - half + 6.0),
    };
    (block, centre)
}

/// Above its longest level stretch, or else beside the longest.
pub fn of_line(line: &Line) -> (Block, Point) {
    if let Some(room) = line.label_box {
        return boxed(&line.label, room, false);
    }
    let block = text::outer(&line.label, 0.0);
    let legs = line.points.array_windows().map(|&[a, b]| Rect::between(a, b));
    let leg = legs
        .max_by_key(|leg| (leg.width >= block.width, (leg.width + leg.height) as i64))
        .unwrap_or_default();
    let aside = match leg.width >= leg.height {
        true => at(0.0, -block.height() / 2.0 - 3.0),
        false => at(block.width / 2.0 + 5.0, 0.0),
    };
    (block, leg.centre().plus(aside))
}
