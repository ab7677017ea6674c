//! What is drawn, in BPMN's terms, whatever format it came from.

use perdure_model::{Definition, Node};

use crate::geometry::{Point, Rect};
use crate::text::clean;

#[derive(Default)]
pub struct Sheet {
    pub heading: String,
    /// A subprocess comes before what lies in it.
    pub shapes: Vec<Shape>,
    pub lines: Vec<Line>,
}

impl Sheet {
    /// Of a definition without nested scopes, not yet placed. Shapes and lines keep its order.
    pub fn of_flat(definition: &Definition, shape: impl Fn(&Node) -> Shape) -> Sheet {
        let lines = definition.flows.iter().map(|flow| {
            let is_default =
                definition.node(flow.source).default_flow.map(|default| definition.flow(default));
            let is_default = is_default.is_some_and(|default| std::ptr::eq(default, flow));
            let ends = [flow.source, flow.target].map(|node| Some(node as usize - 1));
            let stroke = if is_default { Stroke::DefaultFlow } else { Stroke::Flow };
            Line::new(&flow.id, stroke, flow.route.as_deref().unwrap_or_default(), ends)
        });
        let shapes = definition.nodes[1..].iter().map(shape).collect();
        Sheet { heading: String::new(), shapes, lines: lines.collect() }
    }
}

#[derive(Clone)]
pub struct Shape {
    pub id: String,
    pub figure: Figure,
    pub label: String,
    /// A smaller line under an activity's label.
    pub note: String,
    /// The expanded subprocess that it lies in.
    pub parent: Option<usize>,
    /// The activity of a boundary event.
    pub host: Option<usize>,
    pub bounds: Rect,
    /// For a label that stands outside the shape, if the file places it.
    pub label_box: Option<Rect>,
}

impl Shape {
    /// Of its figure's usual size.
    pub fn new(id: &str, figure: Figure, label: &str) -> Shape {
        let (width, height) = match figure {
            Figure::Event(_) => (36.0, 36.0),
            Figure::Gateway(_) => (50.0, 50.0),
            _ => (120.0, 70.0),
        };
        let bounds = Rect { x: 0.0, y: 0.0, width, height };
        let (id, label, note) = (id.into(), clean(label), String::new());
        Shape { id, figure, label, note, parent: None, host: None, bounds, label_box: None }
    }

    pub fn holds(&self, point: Point) -> bool {
        let (centre, Rect { width, height, .. }) = (self.bounds.centre(), self.bounds);
        let (across, down) = ((point.x - centre.x).abs() * 2.0, (point.y - centre.y).abs() * 2.0);
        match self.figure {
            Figure::Event(_) => across.hypot(down) <= width.min(height),
            Figure::Gateway(_) => across / width + down / height <= 1.0,
            _ => self.bounds.holds(point),
        }
    }
}

#[derive(Clone)]
pub enum Figure {
    Event(Event),
    Activity(Activity),
    Gateway(Option<Glyph>),
    /// A black box has its name in the middle.
    Pool {
        is_upright: bool,
        is_black_box: bool,
    },
    Lane {
        is_upright: bool,
    },
    Annotation,
    Group,
    DataObject {
        arrow: Option<(Glyph, bool)>,
        is_collection: bool,
    },
    DataStore,
    Message,
}

impl Figure {
    /// Whether a token can rest there.
    pub fn is_node(&self) -> bool {
        matches!(self, Figure::Event(_) | Figure::Activity(_) | Figure::Gateway(_))
    }

    pub fn event(ring: Ring, glyph: Option<Glyph>) -> Figure {
        Figure::Event(Event { ring, glyph, throws: ring == Ring::End, interrupts: true })
    }

    pub fn task(icon: Option<Glyph>, border: Border, marker: Option<Glyph>) -> Figure {
        Figure::Activity(Activity { icon, border, markers: marker.into_iter().collect(), fold: Fold::None })
    }
}

#[derive(Clone)]
pub struct Event {
    pub ring: Ring,
    pub glyph: Option<Glyph>,
    pub throws: bool,
    pub interrupts: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ring {
    Start,
    Intermediate,
    End,
}

#[derive(Clone)]
pub struct Activity {
    pub icon: Option<Glyph>,
    pub border: Border,
    pub markers: Vec<Glyph>,
    pub fold: Fold,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Border {
    Plain,
    Call,
    Transaction,
    EventSubprocess,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    /// It has no inside.
    None,
    Collapsed,
    Expanded,
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq)]
pub enum Glyph {
    Message, Timer, Signal, Conditional, Error, Escalation, Compensation, Cancel, Link, Terminate, Multiple,
    ParallelMultiple,
    User, Service, Script, Send, Manual, Rule,
    Loop, ParallelLoop, SequentialLoop, AdHoc, Collapsed,
    Exclusive, Parallel, Inclusive, Complex, EventBased, EventStart, ParallelEventStart,
}

#[derive(Clone)]
pub struct Line {
    pub id: String,
    pub stroke: Stroke,
    pub label: String,
    /// The shapes at its source and target, where the sheet has them.
    pub ends: [Option<usize>; 2],
    pub points: Vec<Point>,
    pub label_box: Option<Rect>,
}

impl Line {
    pub fn new(id: &str, stroke: Stroke, label: &str, ends: [Option<usize>; 2]) -> Line {
        Line { id: id.into(), stroke, label: clean(label), ends, points: Vec::new(), label_box: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stroke {
    Flow,
    DefaultFlow,
    /// One that leaves an activity. A gateway's have no mark.
    ConditionalFlow,
    Message,
    Association,
    DirectedAssociation,
}

impl Stroke {
    /// For a flow with no name. Flows that we lay share their first stretch, so a mark there does not tell them apart.
    pub fn stand_in(self, condition: &str) -> &str {
        if self == Stroke::DefaultFlow { "default" } else { condition }
    }

    pub fn is_flow(self) -> bool {
        matches!(self, Stroke::Flow | Stroke::DefaultFlow | Stroke::ConditionalFlow)
    }
}
