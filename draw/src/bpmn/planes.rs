//! The file's own layout: BPMN's diagram interchange.

use std::collections::{BTreeMap, HashMap, HashSet};

use perdure_model::xml::Element;

use super::Fate;
use super::elements::Elements;
use super::figures::flag;
use crate::connect::{MOST_PAIRS, connect, docked};
use crate::geometry::{Point, Rect, at, straightened, usable};
use crate::scene::{Figure, Fold, Line, Shape, Sheet};
use crate::text::clean;

/// A label or a flow's end that is further from its owner has coordinates of some other origin.
const REACH: f64 = 150.0;

pub struct Plane<'d> {
    name: &'d str,
    /// The process or subprocess that it shows.
    scope: Option<usize>,
    /// By their places among the elements. Only those with usable bounds.
    shapes: BTreeMap<usize, (Element<'d>, Rect)>,
    edges: HashMap<usize, Element<'d>>,
    /// Those that leave a shape which no earlier plane shows. A flow with no edge is drawn there.
    lines: Vec<usize>,
}

fn named<'d>(parent: Element<'d>, name: &str) -> impl Iterator<Item = Element<'d>> {
    parent.children().filter(move |child| child.name() == name)
}

fn point(element: Element<'_>, x: &str, y: &str) -> Option<Point> {
    let number = |name| usable(element.attribute(name)?.parse().ok()?);
    Some(at(number(x)?, number(y)?))
}

fn bounds(holder: Element<'_>) -> Option<Rect> {
    let bounds = named(holder, "Bounds").next()?;
    let (Point { x, y }, size) = (point(bounds, "x", "y")?, point(bounds, "width", "height")?);
    (size.x >= 1.0 && size.y >= 1.0).then_some(Rect { x, y, width: size.x, height: size.y })
}

fn label_box(holder: Element<'_>, owner: Rect) -> Option<Rect> {
    bounds(named(holder, "BPMNLabel").next()?).filter(|label| owner.grown(REACH).holds(label.centre()))
}

pub fn read<'d>(root: Element<'d>, elements: &Elements<'_>) -> Vec<Plane<'d>> {
    let mut seen = HashSet::new();
    let plane = |diagram: Element<'d>| {
        let plane = named(diagram, "BPMNPlane").next()?;
        let shown = |element: Element<'d>| elements.shape(element.attribute("bpmnElement")?);
        let shape = |shape| {
            Some((shown(shape).filter(|&place| !elements.is_process(place))?, (shape, bounds(shape)?)))
        };
        let edge = |edge: Element<'d>| Some((elements.line(edge.attribute("bpmnElement")?)?, edge));
        let shapes: BTreeMap<_, _> = named(plane, "BPMNShape").filter_map(shape).collect();
        let first_shown = shapes.keys().filter(|&&place| seen.insert(place));
        Some(Plane {
            name: diagram.attribute("name").unwrap_or_default(),
            scope: shown(plane),
            lines: first_shown.flat_map(|&place| &elements.leaving[place]).copied().collect(),
            shapes,
            edges: named(plane, "BPMNEdge").filter_map(edge).collect(),
        })
    };
    named(root, "BPMNDiagram").filter_map(plane).collect()
}

/// Those with a node that no plane places, or with many nodes heaped on one spot.
pub fn unplaced_scopes(planes: &[Plane<'_>], elements: &Elements<'_>) -> HashSet<usize> {
    let mut spots = HashMap::new();
    for (number, plane) in planes.iter().enumerate() {
        spots
            .extend(plane.shapes.iter().map(|(&place, (_, at))| (place, (number, at.x as i64, at.y as i64))));
    }
    let mut scopes = HashMap::<usize, Vec<_>>::new();
    for (place, shape) in elements.shapes.iter().enumerate() {
        if let Some(scope) = shape.parent.filter(|_| shape.figure.is_node()) {
            scopes.entry(scope).or_default().push(spots.get(&place));
        }
    }
    let is_unplaced = |spots: &[_]| {
        spots.contains(&None) || spots.iter().collect::<HashSet<_>>().len() * 3 <= spots.len() * 2
    };
    scopes.into_iter().filter(|(_, spots)| is_unplaced(spots)).map(|(scope, _)| scope).collect()
}

impl Plane<'_> {
    /// One sheet, and one more for each collapsed subprocess whose inside a tool has left on the same plane.
    pub(super) fn sheets(
        &self,
        elements: &Elements<'_>,
        fates: &[Fate],
        unplaced: &HashSet<usize>,
        wanted: Option<usize>,
    ) -> Vec<(Option<usize>, Sheet)> {
        let shown = self.shown(elements, fates);
        let is_wanted = |&place: &usize| wanted.is_none() || elements.scopes_round(place).last() == wanted;
        if !shown.iter().any(is_wanted) {
            return Vec::new();
        }
        let expanded = self.expanded(elements, unplaced);
        let filled: HashSet<_> = shown
            .iter()
            .filter(|&&place| !matches!(elements.shapes[place].figure, Figure::Pool { .. }))
            .filter_map(|&place| elements.shapes[place].parent)
            .collect();
        let mut sheets = BTreeMap::<Option<usize>, Sheet>::new();
        let mut places = HashMap::new();
        for place in shown {
            let is_collapsed = |scope: &usize| {
                self.shapes.contains_key(scope) && !expanded.contains(scope) && self.scope != Some(*scope)
            };
            let fold = elements.scopes_round(place).find(is_collapsed);
            let shapes = &mut sheets.entry(fold).or_default().shapes;
            places.insert(place, (fold, shapes.len()));
            let is_filled = elements.shapes[place].parent.is_some_and(|process| filled.contains(&process));
            shapes.push(self.shape(place, &elements.shapes[place], expanded.contains(&place), is_filled));
        }
        let mut lines: Vec<_> = self.lines.iter().chain(self.edges.keys()).copied().collect();
        lines.sort_unstable();
        lines.dedup();
        let looks_round = places.len().saturating_mul(lines.len() - self.edges.len()) <= MOST_PAIRS;
        for place in lines {
            let line = &elements.lines[place];
            let ends = line.ends.map(|end| places.get(&end?).copied());
            let is_hidden = |end: &usize| fates[*end] != Fate::AsInFile || self.shapes.contains_key(end);
            let lacks = |end: usize| ends[end].is_none() && line.ends[end].as_ref().is_some_and(is_hidden);
            let Some((fold, _)) = ends[0].or(ends[1]).filter(|_| !lacks(0) && !lacks(1)) else { continue };
            let ends = ends.map(|end| end.filter(|end| end.0 == fold).map(|end| end.1));
            let Sheet { shapes, lines, .. } = sheets.entry(fold).or_default();
            lines.extend(self.line(place, Line { ends, ..line.clone() }, shapes, looks_round));
        }
        let titled = |(fold, sheet): (Option<usize>, _)| {
            (fold.or(self.scope), Sheet { heading: clean(self.name), ..sheet })
        };
        sheets.into_iter().map(titled).collect()
    }

    /// Where a process is left out, the notes and groups between the pools stay only if they are near one that stays.
    fn shown(&self, elements: &Elements<'_>, fates: &[Fate]) -> Vec<usize> {
        let mut shown: Vec<_> =
            self.shapes.keys().copied().filter(|&place| fates[place] == Fate::AsInFile).collect();
        if shown.len() < self.shapes.len() {
            let is_owned = |place: &&usize| {
                let shape = &elements.shapes[**place];
                shape.parent.is_some() || matches!(shape.figure, Figure::Pool { .. })
            };
            let owned = shown.iter().filter(is_owned).map(|place| self.shapes[place].1).reduce(Rect::union);
            shown.retain(|place| owned.is_some_and(|owned| owned.meets(self.shapes[place].1)));
        }
        shown
    }

    /// Tools disagree on `isExpanded`, so what lies within a subprocess's bounds counts too.
    fn expanded(&self, elements: &Elements<'_>, unplaced: &HashSet<usize>) -> HashSet<usize> {
        let mut holds_all = HashMap::new();
        for (&place, (_, inner)) in &self.shapes {
            let shape = &elements.shapes[place];
            if let Some((scope, (_, outer))) =
                shape.parent.and_then(|scope| self.shapes.get_key_value(&scope))
                && shape.figure.is_node()
            {
                *holds_all.entry(*scope).or_insert(true) &= outer.holds(inner.centre());
            }
        }
        let is_expanded = |(place, (shape, _)): &(&usize, &(Element<'_>, Rect))| {
            !unplaced.contains(place)
                && (flag(*shape, "isExpanded") == Some(true) || holds_all.get(place) == Some(&true))
        };
        self.shapes.iter().filter(is_expanded).map(|(&place, _)| place).collect()
    }

    fn shape(&self, place: usize, shape: &Shape, is_expanded: bool, is_filled: bool) -> Shape {
        let (holder, bounds) = self.shapes[&place];
        let mut shape = Shape { bounds, label_box: label_box(holder, bounds), ..shape.clone() };
        let is_upright = !flag(holder, "isHorizontal").unwrap_or(true) && bounds.width < bounds.height * 2.0;
        match &mut shape.figure {
            Figure::Activity(activity) if is_expanded && activity.fold != Fold::None => {
                activity.fold = Fold::Expanded
            }
            figure @ Figure::Pool { .. } => *figure = Figure::Pool { is_upright, is_black_box: !is_filled },
            figure @ Figure::Lane { .. } => *figure = Figure::Lane { is_upright },
            _ => {}
        }
        shape
    }

    fn line(&self, place: usize, mut line: Line, shapes: &[Shape], looks_round: bool) -> Option<Line> {
        let edge = self.edges.get(&place).copied();
        let waypoints = |edge| named(edge, "waypoint").map(|waypoint| point(waypoint, "x", "y")).collect();
        let points: Vec<Point> = straightened(edge.and_then::<Vec<_>, _>(waypoints).unwrap_or_default());
        let is_near =
            |end: Option<usize>, point| end.is_none_or(|end| shapes[end].bounds.grown(REACH).holds(point));
        let ends = line.ends[0].zip(line.ends[1]).map(<[usize; 2]>::from);
        line.points = match points[..] {
            [first, .., last] if is_near(line.ends[0], first) && is_near(line.ends[1], last) => {
                let extent = points.iter().map(|&point| Rect::between(point, first)).reduce(Rect::union)?;
                line.label_box = label_box(edge?, extent);
                // Some tools draw from centre to centre, which would hide the arrow.
                ends.map_or(points.clone(), |ends| docked(points, ends.map(|end| &shapes[end])))
            }
            _ if line.stroke.is_flow() || edge.is_some() => connect(shapes, ends?, looks_round).0,
            _ => return None,
        };
        Some(line)
    }
}
