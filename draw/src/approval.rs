//! An approval flow, placed as in its designer where that gives a readable picture.

use perdure_model::{Assignee, Definition, Human, Kind, Node};
use serde_json::Value;

use crate::connect::{MOST_PAIRS, connect, docked};
use crate::geometry::{Point, Rect, at, straightened, usable};
use crate::layout;
use crate::scene::{Border, Figure, Glyph, Ring, Shape, Sheet};
use crate::text::clean;

/// Flows that were written by hand often have their nodes touch. These are tried in turn to part them.
const SPREADS: [f64; 4] = [1.0, 1.3, 1.6, 2.0];
const LEAST_GAP: f64 = 24.0;

pub fn sheet(definition: &Definition, text: &str) -> Sheet {
    let file: Value = serde_json::from_str(text).unwrap_or_default();
    let labelled = || {
        let mut sheet = Sheet::of_flat(definition, shape);
        for (place, line) in sheet.lines.iter_mut().enumerate() {
            let edge = &file["edges"][place];
            let stand_in = line.stroke.stand_in(edge["properties"]["expr"].as_str().unwrap_or_default());
            let texts = [edge["text"]["value"].as_str(), edge["text"].as_str(), Some(stand_in)];
            line.label =
                texts.into_iter().flatten().map(clean).find(|label| !label.is_empty()).unwrap_or_default();
        }
        sheet
    };
    SPREADS.into_iter().find_map(|spread| placed(labelled(), &file, spread)).unwrap_or_else(|| {
        let mut sheet = labelled();
        layout::arrange(&mut sheet);
        sheet
    })
}

fn shape(node: &Node) -> Shape {
    let (figure, note) = match (&node.kind, &*node.element) {
        (Kind::Human(human), _) => {
            let marker = |sequential| if sequential { Glyph::SequentialLoop } else { Glyph::ParallelLoop };
            let marker = human.countersign.as_ref().map(|countersign| marker(countersign.sequential));
            (Figure::task(Some(Glyph::User), Border::Plain, marker), actors(human))
        }
        (Kind::Job(job), _) => {
            let class = job.job_type.source().rsplit('.').next().unwrap_or_default();
            (Figure::task(Some(Glyph::Service), Border::Plain, None), class.into())
        }
        (Kind::Call(call), _) => {
            (Figure::task(None, Border::Call, Some(Glyph::Collapsed)), call.target.source().into())
        }
        (Kind::Exclusive, _) => (Figure::Gateway(Some(Glyph::Exclusive)), String::new()),
        (_, "start") => (Figure::event(Ring::Start, None), String::new()),
        (_, "end") => (Figure::event(Ring::End, None), String::new()),
        _ => (Figure::Gateway(Some(Glyph::Parallel)), String::new()),
    };
    Shape { note: clean(&note), ..Shape::new(&node.id, figure, node.name.as_ref().unwrap_or(&node.id)) }
}

fn actors(human: &Human) -> String {
    let names = human.users.iter().map(|user| match user {
        Assignee::Initiator => "applicant",
        Assignee::Name(name) => name,
        Assignee::Computed(expression) => expression.source(),
    });
    let handler = human.handler.as_deref().filter(|_| human.users.is_empty());
    names.chain(handler.and_then(|name| name.rsplit('.').next())).collect::<Vec<_>>().join(", ")
}

fn number(value: &Value) -> Option<f64> {
    usable(value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?)
}

/// None if a node has no place, nodes touch, or an edge without points finds no free way.
fn placed(mut sheet: Sheet, file: &Value, spread: f64) -> Option<Sheet> {
    let Sheet { shapes, lines, .. } = &mut sheet;
    if shapes.len().saturating_mul(shapes.len().max(lines.len())) > MOST_PAIRS {
        return None;
    }
    let point = |value: &Value| Some(at(number(&value["x"])? * spread, number(&value["y"])? * spread));
    for place in 0..shapes.len() {
        let (node, mut size) = (&file["nodes"][place], shapes[place].bounds);
        if let Figure::Activity(_) = shapes[place].figure {
            let given = |key| number(&node["properties"][key]).map(|length| length.min(400.0));
            size.width = given("width").map_or(size.width, |width| width.max(100.0));
            size.height = given("height").map_or(size.height, |height| height.max(size.height));
        }
        let bounds = Rect::around(point(node)?, size.width, size.height);
        if shapes[..place].iter().any(|other| other.bounds.grown(LEAST_GAP).meets(bounds)) {
            return None;
        }
        shapes[place].bounds = bounds;
    }
    for (place, line) in lines.iter_mut().enumerate() {
        let (edge, ends) = (&file["edges"][place], [line.ends[0]?, line.ends[1]?]);
        // A curve's list holds its control points.
        let is_curve = edge["type"].as_str().is_some_and(|kind| kind.contains("bezier"));
        let list = edge["pointsList"].as_array().filter(|_| !is_curve);
        let points = list.and_then(|list| list.iter().map(point).collect::<Option<Vec<_>>>());
        line.points = match points.and_then(|points| extended(points, ends.map(|end| &shapes[end]))) {
            Some(points) => {
                let near = |centre: &Point| {
                    points.windows(2).any(|leg| Rect::between(leg[0], leg[1]).grown(60.0).holds(*centre))
                };
                line.label_box =
                    point(&edge["text"]).filter(near).map(|centre| Rect::around(centre, 1.0, 1.0));
                points
            }
            None => Some(connect(shapes, ends, true)).filter(|(_, is_free)| *is_free)?.0,
        };
    }
    Some(sheet)
}

/// The designer's shapes differ in size from ours, so each end is led on into its shape and cut at the outline.
fn extended(points: Vec<Point>, shapes: [&Shape; 2]) -> Option<Vec<Point>> {
    let mut points = straightened(points);
    for shape in [shapes[1], shapes[0]] {
        let [.., before, end] = points[..] else { return None };
        let centre = shape.bounds.centre();
        let is_level = (end.x - before.x).abs() > (end.y - before.y).abs();
        let ahead = if is_level { at(centre.x, end.y) } else { at(end.x, centre.y) };
        shape.bounds.grown(80.0).holds(end).then_some(())?;
        points.push(if shape.holds(ahead) { ahead } else { centre });
        points.reverse();
    }
    Some(docked(straightened(points), shapes))
}
