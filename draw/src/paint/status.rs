//! What an instance has done at a node. Its colour shows the most pressing thing, and badges the numbers.

use super::canvas::{Align, Canvas, Escaped, INK, PAPER};
use crate::Marks;
use crate::geometry::{Rect, at};
use crate::scene::{Figure, Shape};
use crate::text;

pub const GREEN: &str = "#1a7f37";
pub const RED: &str = "#c4262e";
const BLUE: &str = "#0b62d6";
const GREY: &str = "#a0a7b0";

#[derive(Default)]
pub struct Status<'m> {
    passed: u64,
    is_loop: bool,
    is_passed: bool,
    tokens: u64,
    incident: Option<&'m str>,
    is_skipped: bool,
}

impl<'m> Status<'m> {
    pub fn of(shape: &Shape, marks: &'m Marks) -> Status<'m> {
        let id = &shape.id;
        let (passed, loop_ended) = (marks.passed.get(id).copied().unwrap_or(0), marks.loops.get(id).copied());
        let status = Status {
            passed,
            is_loop: loop_ended.is_some(),
            is_passed: loop_ended.unwrap_or(passed > 0),
            tokens: marks.tokens.get(id).copied().unwrap_or(0),
            incident: marks.incidents.get(id).map(String::as_str),
            is_skipped: marks.skipped.contains(id),
        };
        if shape.figure.is_node() { status } else { Status::default() }
    }

    /// Of the outline, the inside and the text.
    pub fn colours(&self) -> [&'static str; 3] {
        match self {
            Status { incident: Some(_), .. } => [RED, "#fdeceb", INK],
            Status { tokens: 1.., .. } => [BLUE, "#e3effe", INK],
            Status { is_passed: true, .. } => [GREEN, "#e9f7ec", INK],
            Status { is_skipped: true, .. } => [GREY, "#f6f7f8", "#7d858f"],
            _ => [INK, PAPER, INK],
        }
    }
}

impl Canvas {
    /// Opens the group of a shape.
    pub fn begin(&mut self, shape: &Shape, status: &Status<'_>) {
        let [ink, inside, _] = status.colours();
        self.write(format_args!("\n<g stroke=\"{ink}\" fill=\"{inside}\" "));
        if !shape.figure.is_node() {
            return self.write(r#"class="decor">"#);
        }
        let Status { passed, is_loop, is_passed, tokens, incident, is_skipped } = *status;
        let states = [
            (is_passed, " passed"),
            (tokens > 0, " active"),
            (incident.is_some(), " incident"),
            (is_skipped, " skipped"),
        ];
        let classes: String = states.into_iter().filter(|state| state.0).map(|state| state.1).collect();
        let (id, name) = (Escaped(&shape.id), Escaped(&shape.label));
        self.write(format_args!(r#"class="node{classes}" data-node="{id}" data-name="{name}"><title>{id}"#));
        let facts = [
            (shape.label != shape.id).then(|| shape.label.clone()),
            Some(shape.note.clone()),
            (passed > 0).then(|| format!("{}completed: {passed}", if is_loop { "iterations " } else { "" })),
            (tokens > 0).then(|| format!("tokens: {tokens}")),
            is_skipped.then(|| "skipped".into()),
            incident.map(|message| format!("incident: {}", text::clean(message))),
        ];
        for fact in facts.iter().flatten().filter(|fact| !fact.is_empty()) {
            self.write(format_args!("&#10;{}", Escaped(fact)));
        }
        self.write("</title>");
    }

    /// In a row at the upper right corner, which grows inwards on an activity and outwards on what is small.
    pub fn badges(&mut self, shape: &Shape, status: &Status<'_>) {
        let (inset, direction) = match shape.figure {
            Figure::Gateway(_) => (shape.bounds.width / 7.0, 1.0),
            Figure::Event(_) => (0.0, 1.0),
            _ => (2.0, -1.0),
        };
        let mut edge = at(shape.bounds.right() - inset - 9.0 * direction, shape.bounds.y + inset);
        let badges = [
            status.incident.map(|_| ("incident", RED, "!".into())),
            (status.tokens > 0).then(|| ("tokens", BLUE, status.tokens.to_string())),
            (status.passed > 1).then(|| ("count", GREEN, format!("{}×", status.passed))),
        ];
        for (class, colour, words) in badges.into_iter().flatten() {
            let block = text::wrap(&words, 11.0, f64::MAX, 1);
            let far = edge.x + (block.width + 10.0).max(18.0) * direction;
            let bounds = Rect::between(at(edge.x, edge.y - 9.0), at(far, edge.y + 9.0));
            self.rect(bounds, 9.0, format_args!(r#"class="badge-{class}" fill="{colour}" stroke="{PAPER}""#));
            self.text(
                &block,
                at(bounds.centre().x, bounds.y + 2.5),
                Align::Centre,
                PAPER,
                r#"font-weight="bold""#,
            );
            edge.x = far;
        }
    }
}
