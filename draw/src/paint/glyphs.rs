//! The small signs in events, activities and gateways. Each is drawn round the origin, about 20 wide.

use super::canvas::Canvas;
use crate::geometry::Point;
use crate::scene::Glyph;

const ENVELOPE: &str = "M-8.5-6H8.5V6H-8.5Z";
const FLAP: &str = "M-8.5-6L0 1L8.5-6";
const PENTAGON: &str = "M0-9.5L9.5-2.5L6 8.5H-6L-9.5-2.5Z";
const PLUS: &str = "M-2.5-9H2.5V-2.5H9V2.5H2.5V9H-2.5V2.5H-9V-2.5H-2.5Z";
const DISC: &str = "M0-10A10 10 0 1 0 0 10A10 10 0 1 0 0-10Z";

/// Its outline, which is filled if it throws; the lines on that; and their width.
fn paths(glyph: Glyph) -> (&'static str, &'static str, f64) {
    match glyph {
        Glyph::Message | Glyph::Send => (ENVELOPE, FLAP, 1.2),
        Glyph::Timer => {
            (DISC, "M2-6.5L0 0H4.5M0-10V-8M0 10V8M-10 0H-8M10 0H8M7 7L6 6M-7 7L-6 6M-7-7L-6-6M7-7L6-6", 1.2)
        }
        Glyph::Signal => ("M0-10L9 6H-9Z", "", 1.2),
        Glyph::Conditional => ("M-7-8.5H7V8.5H-7Z", "M-4.5-5H4.5M-4.5-1.7H4.5M-4.5 1.7H4.5M-4.5 5H4.5", 1.2),
        Glyph::Error => ("M-8 8L-3.5-8L2.5 1L8-8L3.5 8L-2.5-1Z", "", 1.2),
        Glyph::Escalation => ("M0-9.5L7 8L0 2L-7 8Z", "", 1.2),
        Glyph::Compensation => ("M-10 0L-1.5-6V6ZM-1.5 0L7-6V6Z", "", 1.2),
        Glyph::Cancel => ("M-8-5L-5-8L0-3L5-8L8-5L3 0L8 5L5 8L0 3L-5 8L-8 5L-3 0Z", "", 1.2),
        Glyph::Link => ("M-8-3.5H2V-7.5L9 0L2 7.5V3.5H-8Z", "", 1.2),
        Glyph::Terminate => (DISC, "", 1.2),
        Glyph::Multiple => (PENTAGON, "", 1.2),
        Glyph::ParallelMultiple => (PLUS, "", 1.2),
        Glyph::User => ("M0-9A4.3 4.3 0 1 0 0-0.4A4.3 4.3 0 1 0 0-9ZM-8 9C-8-1.5 8-1.5 8 9Z", "", 1.3),
        Glyph::Service => (
            "M-1.8-9H1.8L2.3-6.4L4.4-5.2L6.9-6.1L8.7-2.9L6.7-1.2V1.2L8.7 2.9L6.9 6.1L4.4 5.2L2.3 6.4L1.8 9H-1.8L-2.3 6.4\
             L-4.4 5.2L-6.9 6.1L-8.7 2.9L-6.7 1.2V-1.2L-8.7-2.9L-6.9-6.1L-4.4-5.2L-2.3-6.4Z",
            "M0-3A3 3 0 1 0 0 3A3 3 0 1 0 0-3Z",
            1.3,
        ),
        Glyph::Script => ("M-4-9H8C0-3 11 3 4 9H-8C-1 3-12-3-4-9Z", "M-4-4.5H2M-3 0H3M-2.5 4.5H3", 1.2),
        Glyph::Manual => (
            "M-9-2L-4-7H1Q3-5 0-4H8Q11-2.5 8-1Q11 0.5 7.5 2Q10 3.5 6 5Q8 7.5 4 7.5H-6L-9 5Z",
            "M8-1H1M7.5 2H1M6 5H1",
            1.2,
        ),
        Glyph::Rule => ("M-9-7H9V7H-9Z", "M-9-3.5H9M-9-2.5H9M-9 2.3H9M-4-2.5V7", 1.2),
        Glyph::Loop => ("", "M3 7A7.5 7.5 0 1 0-5 5.5M-10 6H-4.5V0.5", 1.8),
        Glyph::ParallelLoop => ("", "M-5.5-7V7M0-7V7M5.5-7V7", 2.6),
        Glyph::SequentialLoop => ("", "M-7-5.5H7M-7 0H7M-7 5.5H7", 2.6),
        Glyph::AdHoc => ("", "M-8 2Q-4-6 0 0T8-2", 2.4),
        Glyph::Collapsed => ("M-9-9H9V9H-9Z", "M-5 0H5M0-5V5", 1.5),
        Glyph::Exclusive => ("", "M-7-8L7 8M7-8L-7 8", 3.5),
        Glyph::Parallel => ("", "M-12 0H12M0-12V12", 3.5),
        Glyph::Inclusive => ("", DISC, 2.8),
        Glyph::Complex => ("", "M-12 0H12M0-12V12M-8.5-8.5L8.5 8.5M8.5-8.5L-8.5 8.5", 3.0),
        Glyph::EventBased => (
            "M0-14A14 14 0 1 0 0 14A14 14 0 1 0 0-14Z",
            "M0-11.5A11.5 11.5 0 1 0 0 11.5A11.5 11.5 0 1 0 0-11.5ZM0-7.5L7.2-2.3L4.4 6.1H-4.4L-7.2-2.3Z",
            1.1,
        ),
        Glyph::EventStart => ("M0-13A13 13 0 1 0 0 13A13 13 0 1 0 0-13Z", PENTAGON, 1.1),
        Glyph::ParallelEventStart => ("M0-13A13 13 0 1 0 0 13A13 13 0 1 0 0-13Z", PLUS, 1.1),
    }
}

impl Canvas {
    /// `colours` are those of the shape's outline and of its inside.
    pub fn glyph(&mut self, glyph: Glyph, centre: Point, scale: f64, throws: bool, [ink, inside]: [&str; 2]) {
        let (outline, lines, width) = paths(glyph);
        let [fill, stroke] = if throws || glyph == Glyph::Send { [ink, inside] } else { ["none", ink] };
        self.write(format_args!(
            r#"<g transform="translate({centre}) scale({scale:.2})" stroke-width="{width}">"#
        ));
        if !outline.is_empty() {
            self.write(format_args!(r#"<path d="{outline}" fill="{fill}"/>"#));
        }
        if !lines.is_empty() {
            self.write(format_args!(r#"<path d="{lines}" fill="none" stroke="{stroke}"/>"#));
        }
        self.write("</g>");
    }
}
