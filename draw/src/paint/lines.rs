//! Flows and associations. Their ends are shapes, since a marker would need an `id` that is unique in its page.

use super::canvas::{Canvas, Escaped, FAINT, INK, PAPER};
use super::labels;
use super::status::GREEN;
use crate::geometry::{Point, Rect, at};
use crate::scene::{Line, Stroke};

const CORNER: f64 = 6.0;

/// Points given by how far they lie from `end` in the direction of `next`, and how far aside.
fn along<const N: usize>(end: Point, next: Point, offsets: [(f64, f64); N]) -> [Point; N] {
    let step = at(0.0, 0.0).towards(at(next.x - end.x, next.y - end.y), 1.0);
    offsets.map(|(on, aside)| end.plus(at(step.x * on - step.y * aside, step.y * on + step.x * aside)))
}

impl Canvas {
    pub fn line(&mut self, line: &Line, is_taken: bool) {
        let mut points = line.points.clone();
        points.dedup_by(|a, b| a.distance(*b) < 0.5);
        let (&[first, second, ..], &[.., before, last]) = (&points[..], &points[..]) else { return };
        let (class, colour, pen) = match line.stroke {
            Stroke::Message => ("message-flow", FAINT, r#"stroke-dasharray="8 5""#),
            Stroke::Association | Stroke::DirectedAssociation => {
                ("association", FAINT, r#"stroke-dasharray="0.5 4.5" stroke-linecap="round""#)
            }
            _ if is_taken => ("flow taken", GREEN, r#"stroke-width="2.5""#),
            _ => ("flow", INK, ""),
        };
        self.write(format_args!("\n<g class=\"{class}\" stroke=\"{colour}\" fill=\"{PAPER}\""));
        if line.stroke.is_flow() {
            self.write(format_args!(r#" data-flow="{}""#, Escaped(&line.id)));
        }
        self.write(format_args!(r#"><path d="M{first}"#));
        for &[from, corner, to] in points.array_windows() {
            let radius = CORNER.min(corner.distance(from) / 2.0).min(corner.distance(to) / 2.0);
            self.write(format_args!(
                "L{}Q{corner} {}",
                corner.towards(from, radius),
                corner.towards(to, radius)
            ));
        }
        self.write(format_args!(r#"L{}" fill="none" {pen}/>"#, last.towards(before, 2.0)));
        points.iter().for_each(|&point| self.cover(Rect::around(point, 10.0, 10.0)));

        let head = along(last, before, [(10.0, 4.0), (1.5, 0.0), (10.0, -4.0)]);
        match line.stroke {
            Stroke::Association => {}
            Stroke::DirectedAssociation => self.poly("polyline", &head, r#"fill="none""#),
            Stroke::Message => self.poly("polygon", &head, ""),
            _ => self.poly("polygon", &head, format_args!(r#"fill="{colour}""#)),
        }
        match line.stroke {
            Stroke::Message => self.circle(first.towards(second, 4.0), 3.5, ""),
            Stroke::DefaultFlow => {
                self.poly("polyline", &along(first, second, [(6.0, 5.0), (13.0, -5.0)]), "")
            }
            Stroke::ConditionalFlow => self.poly(
                "polygon",
                &along(first, second, [(1.0, 0.0), (9.0, 5.0), (17.0, 0.0), (9.0, -5.0)]),
                "",
            ),
            _ => {}
        }
        let (block, centre) = labels::of_line(line);
        self.label(&block, centre, INK);
        self.write("</g>");
    }
}
