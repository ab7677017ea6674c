//! The room that a node takes with its label and its boundary events.

use crate::geometry::{Point, Rect, at};
use crate::scene::{Figure, Fold, Shape};
use crate::text::{self, INNER_SIZE, OUTER_SIZE};

const EVENT: f64 = 36.0;
/// From an activity's right edge to the middle of its first boundary event.
const INSET: f64 = 24.0;

/// From the line through a vertex's middle.
#[derive(Clone, Copy, Default)]
pub struct Room {
    pub width: f64,
    pub above: f64,
    pub below: f64,
}

/// The stretch of its activity's lower edge that a boundary event takes, with its label to the left of its flow.
fn slot(event: &Shape) -> f64 {
    (text::outer(&event.label, 0.0).width + 14.0).max(EVENT + 10.0)
}

/// Grows the shape to hold its text and its boundary events.
pub fn reserve(shapes: &mut [Shape], place: usize, boundaries: &[usize]) -> Room {
    let slots: f64 = boundaries.iter().map(|&event| slot(&shapes[event])).sum();
    let last_slot = boundaries.last().map_or(0.0, |&event| slot(&shapes[event]));
    let labels = boundaries.iter().map(|&event| text::outer(&shapes[event].label, 0.0).height());
    let hanging = labels.reduce(f64::max).map_or(0.0, |height| EVENT / 2.0 + height);
    let Shape { figure, label, bounds, .. } = &mut shapes[place];
    let outer = text::outer(label, 0.0);
    let (mut width, mut beside) = (0.0, 0.0);
    match figure {
        Figure::Activity(activity) if activity.fold == Fold::Expanded => {
            bounds.width = bounds.width.max(slots + EVENT);
            bounds.height += if boundaries.is_empty() { 0.0 } else { 10.0 };
        }
        Figure::Activity(activity) => {
            // The middle of the lower edge is for the markers.
            let has_markers = !activity.markers.is_empty() || activity.fold == Fold::Collapsed;
            let least = if has_markers { 2.0 * (slots - last_slot + INSET + EVENT) } else { 0.0 };
            let lines = |width: f64| text::wrap(label, INNER_SIZE, width - 12.0, 6).height();
            bounds.width =
                (slots + EVENT).max(least).max(if lines(bounds.width) > 30.0 { 150.0 } else { bounds.width });
            bounds.height = bounds.height.max(lines(bounds.width) + 40.0);
        }
        Figure::Annotation => {
            let block = text::wrap(label, OUTER_SIZE, 160.0, 12);
            (bounds.width, bounds.height) = (block.width + 16.0, block.height().max(14.0) + 12.0);
        }
        _ => (width, beside) = (outer.width, outer.height() + 4.0),
    }
    let half = bounds.height / 2.0 + beside;
    Room { width: bounds.width.max(width), above: half, below: half + hanging }
}

/// The first boundary event is at the right, since its flow runs highest.
pub fn put(shapes: &mut [Shape], place: usize, boundaries: &[usize], centre: Point) {
    let bounds = Rect::around(centre, shapes[place].bounds.width, shapes[place].bounds.height);
    shapes[place].bounds = bounds;
    let mut x = bounds.right() - INSET;
    for &event in boundaries {
        shapes[event].bounds = Rect::around(at(x, bounds.bottom()), EVENT, EVENT);
        x -= slot(&shapes[event]);
    }
}
