//! Writes SVG, and keeps track of the room that it takes.

use std::fmt::{self, Display, Write};

use crate::geometry::{Point, Rect, at};
use crate::text::Block;

pub const INK: &str = "#22262b";
pub const FAINT: &str = "#666e78";
pub const PAPER: &str = "#fff";

/// Text that stays text in an attribute or an element. What XML cannot hold is dropped.
pub struct Escaped<'t>(pub &'t str);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' | '\'' | '\t' | '\n' | '\r' => write!(out, "&#{};", u32::from(character)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => Ok(()),
            _ => out.write_char(character),
        })
    }
}

/// To a tenth of a pixel.
pub fn short(length: f64) -> f64 {
    (length * 10.0).round() / 10.0 + 0.0
}

impl Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", short(self.x), short(self.y))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Centre,
}

#[derive(Default)]
pub struct Canvas {
    pub svg: String,
    pub extent: Option<Rect>,
}

impl Canvas {
    pub fn write(&mut self, markup: impl Display) {
        _ = write!(self.svg, "{markup}");
    }

    pub fn cover(&mut self, bounds: Rect) {
        self.extent = Some(self.extent.map_or(bounds, |extent| extent.union(bounds)));
    }

    pub fn rect(&mut self, bounds: Rect, radius: f64, attributes: impl Display) {
        self.cover(bounds);
        let [x, y, width, height] = [bounds.x, bounds.y, bounds.width, bounds.height].map(short);
        self.write(format_args!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}" {attributes}/>"#
        ));
    }

    pub fn circle(&mut self, centre: Point, radius: f64, attributes: impl Display) {
        self.cover(Rect::around(centre, 2.0 * radius, 2.0 * radius));
        let [x, y, radius] = [centre.x, centre.y, radius.max(0.0)].map(short);
        self.write(format_args!(r#"<circle cx="{x}" cy="{y}" r="{radius}" {attributes}/>"#));
    }

    /// `element` is `polyline` or `polygon`.
    pub fn poly(&mut self, element: &str, points: &[Point], attributes: impl Display) {
        points.iter().for_each(|&point| self.cover(Rect::between(point, point)));
        let points = points.iter().map(Point::to_string).collect::<Vec<_>>().join(" ");
        self.write(format_args!(r#"<{element} points="{points}" {attributes}/>"#));
    }

    /// `top` is the middle or the left end of the block's upper edge.
    pub fn text(&mut self, block: &Block, top: Point, align: Align, colour: &str, attributes: &str) {
        if block.lines.is_empty() {
            return;
        }
        let (anchor, x) =
            if align == Align::Left { ("start", top.x) } else { ("middle", top.x - block.width / 2.0) };
        self.cover(Rect { x, y: top.y, width: block.width, height: block.height() });
        let (size, stroke) =
            (block.size, if attributes.contains("stroke=") { "" } else { r#" stroke="none""# });
        self.write(format_args!(
            r#"<text font-size="{size}" text-anchor="{anchor}" fill="{colour}"{stroke} {attributes}>"#
        ));
        for (number, line) in block.lines.iter().enumerate() {
            let (x, y) = (short(top.x), short(top.y + number as f64 * block.leading() + size * 0.95));
            self.write(format_args!(r#"<tspan x="{x}" y="{y}">{}</tspan>"#, Escaped(line)));
        }
        self.write("</text>");
    }

    /// With a rim of paper, so that it can be read where a line crosses it.
    pub fn label(&mut self, block: &Block, centre: Point, colour: &str) {
        let rim = format!(r#"stroke="{PAPER}" stroke-width="3" paint-order="stroke""#);
        self.text(block, at(centre.x, centre.y - block.height() / 2.0), Align::Centre, colour, &rim);
    }
}
