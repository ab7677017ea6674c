//! Each figure of the notation.

use super::canvas::{Align, Canvas, FAINT, INK, PAPER};
use super::labels::{self, Sides};
use super::status::Status;
use crate::Marks;
use crate::geometry::{Rect, at};
use crate::scene::{Activity, Border, Event, Figure, Fold, Glyph, Ring, Shape};
use crate::text::{self, OUTER_SIZE};

/// The strip of a pool or lane that holds its name.
const BAND: f64 = 30.0;

impl Canvas {
    pub fn shape(&mut self, shape: &Shape, sides: Sides, marks: &Marks) {
        let (status, bounds) = (Status::of(shape, marks), shape.bounds);
        let [ink, inside, words] = status.colours();
        self.begin(shape, &status);
        match shape.figure {
            Figure::Event(ref event) => self.event(event, bounds, [ink, inside]),
            Figure::Activity(ref activity) => self.activity(activity, shape, [ink, inside], words),
            Figure::Gateway(glyph) => self.gateway(glyph, bounds, [ink, inside]),
            Figure::Pool { is_black_box: true, .. } if !shape.label.is_empty() => {
                self.rect(bounds, 0.0, r##"fill="#f6f7f8""##);
                self.inscribe(&shape.label, bounds.grown(-2.0), bounds.height > 2.0 * bounds.width);
            }
            Figure::Pool { is_upright, .. } => self.band(shape, is_upright, true),
            Figure::Lane { is_upright } => self.band(shape, is_upright, false),
            Figure::Annotation => self.annotation(shape),
            Figure::Group => self.group(shape),
            Figure::DataObject { arrow, is_collection } => self.data_object(bounds, arrow, is_collection),
            Figure::DataStore => self.data_store(bounds),
            Figure::Message => self.glyph(Glyph::Message, bounds.centre(), 1.4, false, [ink, inside]),
        }
        if let Figure::Event(_)
        | Figure::Gateway(_)
        | Figure::DataObject { .. }
        | Figure::DataStore
        | Figure::Message = shape.figure
        {
            self.cover(bounds);
            let (block, centre) = labels::of_shape(shape, sides);
            self.label(&block, centre, words);
        }
        self.badges(shape, &status);
        self.write("</g>");
    }

    fn event(&mut self, event: &Event, bounds: Rect, colours: [&str; 2]) {
        let (centre, radius) = (bounds.centre(), bounds.width.min(bounds.height) / 2.0);
        let dashes = if event.interrupts { "" } else { r#"stroke-dasharray="5 3""# };
        match event.ring {
            Ring::Start => self.circle(centre, radius, dashes),
            Ring::Intermediate => {
                for radius in [radius, radius - 3.0] {
                    self.circle(centre, radius, format_args!(r#"stroke-width="1.1" {dashes}"#));
                }
            }
            Ring::End => self.circle(centre, radius - 1.0, r#"stroke-width="3.5""#),
        }
        if let Some(glyph) = event.glyph {
            self.glyph(glyph, centre, radius / 18.0, event.throws, colours);
        }
    }

    fn gateway(&mut self, glyph: Option<Glyph>, bounds: Rect, colours: [&str; 2]) {
        let centre = bounds.centre();
        let (top, bottom) = (at(centre.x, bounds.y), at(centre.x, bounds.bottom()));
        self.poly("polygon", &[top, at(bounds.right(), centre.y), bottom, at(bounds.x, centre.y)], "");
        if let Some(glyph) = glyph {
            self.glyph(glyph, centre, bounds.width.min(bounds.height) / 50.0, false, colours);
        }
    }

    fn activity(&mut self, activity: &Activity, shape: &Shape, colours: [&str; 2], words: &str) {
        let (bounds, is_expanded) = (shape.bounds, activity.fold == Fold::Expanded);
        let pen = match activity.border {
            Border::Call => r#"stroke-width="3.5""#,
            Border::EventSubprocess => r#"stroke-dasharray="2 3""#,
            _ => "",
        };
        let wash = if is_expanded { r#" fill-opacity="0.35""# } else { "" };
        self.rect(bounds, 10.0, format_args!("{pen}{wash}"));
        if activity.border == Border::Transaction {
            self.rect(bounds.grown(-3.5), 7.0, r#"fill="none""#);
        }
        if let Some(icon) = activity.icon {
            self.glyph(icon, at(bounds.x + 13.0, bounds.y + 12.0), 0.8, false, colours);
        }
        let plus = (activity.fold == Fold::Collapsed).then_some(Glyph::Collapsed);
        let markers: Vec<_> = activity.markers.iter().copied().chain(plus).collect();
        for (place, &marker) in markers.iter().enumerate() {
            let x = bounds.centre().x + 17.0 * (place as f64 - (markers.len() - 1) as f64 / 2.0);
            self.glyph(marker, at(x, bounds.bottom() - 10.0), 0.7, false, colours);
        }
        if is_expanded {
            let block = text::wrap(&shape.label, text::INNER_SIZE, bounds.width - 20.0, 2);
            return self.text(&block, at(bounds.x + 10.0, bounds.y + 6.0), Align::Left, words, "");
        }
        let note = text::wrap(&shape.note, 10.0, bounds.width - 10.0, 1);
        let top = if activity.icon.is_some() { 17.0 } else { 2.0 };
        let foot = if markers.is_empty() { 2.0 } else { 17.0 } + note.height();
        let block = text::fit(&shape.label, bounds.width - 8.0, bounds.height - top - foot);
        // In the middle, unless that would bring it too near the icon or the markers.
        let middle = (bounds.height - block.height() - note.height()) / 2.0;
        let y = bounds.y + middle.max(top).min(bounds.height - foot - block.height()).max(1.0);
        self.text(&block, at(bounds.centre().x, y), Align::Centre, words, "");
        self.text(&note, at(bounds.centre().x, y + block.height()), Align::Centre, FAINT, "");
    }

    fn band(&mut self, shape: &Shape, is_upright: bool, is_pool: bool) {
        let bounds = shape.bounds;
        let band = match is_upright {
            true => Rect { height: BAND.min(bounds.height), ..bounds },
            false => Rect { width: BAND.min(bounds.width), ..bounds },
        };
        if is_pool {
            self.rect(band, 0.0, format_args!(r##"fill="#f6f7f8" stroke="{FAINT}" stroke-width="1""##));
        }
        self.rect(bounds, 0.0, format_args!(r#"fill="none" stroke="{FAINT}" stroke-width="1""#));
        self.inscribe(&shape.label, band, !is_upright);
    }

    /// In the middle of a box, and if `is_turned` to be read upwards.
    fn inscribe(&mut self, label: &str, room: Rect, is_turned: bool) {
        let (length, depth) = if is_turned { (room.height, room.width) } else { (room.width, room.height) };
        let (block, centre, extent) = (text::fit(label, length - 8.0, depth), room.centre(), self.extent);
        let turn = if is_turned { format!(r#"transform="rotate(-90 {centre})""#) } else { String::new() };
        self.text(&block, at(centre.x, centre.y - block.height() / 2.0), Align::Centre, INK, &turn);
        self.extent = extent;
    }

    fn annotation(&mut self, Shape { bounds, label, .. }: &Shape) {
        let (left, tip, bottom) = (bounds.x, bounds.x + 10.0, bounds.bottom());
        let bracket = [at(tip, bounds.y), at(left, bounds.y), at(left, bottom), at(tip, bottom)];
        self.poly("polyline", &bracket, format_args!(r#"fill="none" stroke="{FAINT}" stroke-width="1""#));
        let block = text::wrap(label, OUTER_SIZE, (bounds.width - 6.0).max(80.0), 40);
        let y = bounds.y + ((bounds.height - block.height()) / 2.0).max(0.0);
        self.text(&block, at(left + 5.0, y), Align::Left, FAINT, "");
    }

    fn group(&mut self, Shape { bounds, label, label_box, .. }: &Shape) {
        self.rect(
            *bounds,
            10.0,
            format_args!(r#"fill="none" stroke="{FAINT}" stroke-width="1" stroke-dasharray="8 4 1 4""#),
        );
        let block = text::outer(label, bounds.width - 20.0);
        let inside = at(bounds.centre().x, bounds.y + 5.0 + block.height() / 2.0);
        self.label(&block, label_box.filter(|room| room.height < 60.0).map_or(inside, Rect::centre), FAINT);
    }

    fn data_object(&mut self, bounds: Rect, arrow: Option<(Glyph, bool)>, is_collection: bool) {
        let (right, bottom, ear) = (bounds.right(), bounds.bottom(), bounds.width.min(bounds.height) / 3.0);
        let (a, b) = (at(right - ear, bounds.y), at(right, bounds.y + ear));
        let pen = r#"stroke-width="1.1""#;
        self.poly("polygon", &[at(bounds.x, bounds.y), a, b, at(right, bottom), at(bounds.x, bottom)], pen);
        self.poly("polyline", &[a, at(a.x, b.y), b], pen);
        if let Some((glyph, is_filled)) = arrow {
            self.glyph(glyph, at(bounds.x + 10.0, bounds.y + 9.0), 0.7, is_filled, [INK, PAPER]);
        }
        if is_collection {
            self.glyph(Glyph::ParallelLoop, at(bounds.centre().x, bottom - 8.0), 0.7, false, [INK, PAPER]);
        }
    }

    fn data_store(&mut self, bounds: Rect) {
        let radii = at(bounds.width / 2.0, bounds.height / 8.0);
        let left = |rims: f64| at(bounds.x, bounds.y + radii.y * rims);
        let right = |rims: f64| at(bounds.right(), left(rims).y);
        let arc = |to| format!("A{radii} 0 0 0 {to}");
        let body = format!("M{}{}L{}{}Z", right(1.0), arc(left(1.0)), left(7.0), arc(right(7.0)));
        let rims = [1.0, 1.7, 2.4].map(|rims| format!("M{}{}", left(rims), arc(right(rims)))).concat();
        self.write(format_args!(
            r#"<g stroke-width="1.1"><path d="{body}"/><path d="{rims}" fill="none"/></g>"#
        ));
    }
}
