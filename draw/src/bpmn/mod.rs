//! BPMN: the file's own diagrams, and our layout for each scope that they do not show in full.

mod elements;
mod figures;
mod planes;

use std::collections::{BTreeMap, HashMap, HashSet};

use elements::Elements;
use perdure_model::xml::Element;

use crate::layout;
use crate::scene::{Figure, Fold, Line, Shape, Sheet, Stroke};
use crate::text::clean;

/// How a shape comes to be drawn.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// It belongs to a definition that was not asked for.
    Omitted,
    AsInFile,
    /// By our layout, on the sheet of that scope.
    LaidOut(usize),
}

pub fn sheets(root: Element<'_>, wanted: Option<&str>, deployed: &[&str]) -> Vec<Sheet> {
    let elements = Elements::read(root);
    let planes = planes::read(root, &elements);
    let deployed: HashSet<_> = deployed.iter().copied().collect();
    let wanted = wanted.and_then(|id| elements.shape(id));
    let unplaced = planes::unplaced_scopes(&planes, &elements);
    let fate = |place: usize| {
        let scopes = || elements.scopes_round(place);
        let outermost_unplaced = scopes().filter(|scope| unplaced.contains(scope)).last();
        // A partner's pool that does not deploy stays, if the file places it: it shows where messages go.
        let is_other = |process: usize| {
            wanted.is_some_and(|wanted| wanted != process)
                && (outermost_unplaced.is_some() || deployed.contains(&*elements.shapes[process].id))
        };
        match scopes().last() {
            Some(process) if is_other(process) => Fate::Omitted,
            _ => outermost_unplaced.map_or(Fate::AsInFile, Fate::LaidOut),
        }
    };
    let fates: Vec<_> = (0..elements.shapes.len()).map(fate).collect();
    let mut sheets: Vec<_> =
        planes.iter().flat_map(|plane| plane.sheets(&elements, &fates, &unplaced, wanted)).collect();
    sheets.extend(laid_out(&elements, &fates));
    // Processes come before the insides of collapsed subprocesses.
    sheets.sort_by_key(|(scope, _)| scope.is_some_and(|scope| elements.shapes[scope].figure.is_node()));
    let headed = |(scope, sheet): (Option<usize>, Sheet)| match scope.map(|scope| &elements.shapes[scope]) {
        Some(Shape { id, label, .. }) => {
            Sheet { heading: if label.is_empty() { id } else { label }.clone(), ..sheet }
        }
        None => sheet,
    };
    sheets.into_iter().map(headed).collect()
}

fn laid_out(elements: &Elements<'_>, fates: &[Fate]) -> Vec<(Option<usize>, Sheet)> {
    let mut sheets = BTreeMap::<usize, Sheet>::new();
    let mut places = HashMap::new();
    let is_named = |shape: &Shape| shape.figure.is_node() && !shape.label.is_empty();
    let has_names = elements.shapes.iter().any(is_named);
    for (place, shape) in elements.shapes.iter().enumerate() {
        let Fate::LaidOut(scope) = fates[place] else { continue };
        if shape.figure.is_node() || matches!(shape.figure, Figure::Annotation) {
            let shapes = &mut sheets.entry(scope).or_default().shapes;
            places.insert(place, shapes.len());
            let mut shape = shape.clone();
            // What is written by hand is known by its ids.
            if shape.label.is_empty() && (!has_names || matches!(shape.figure, Figure::Activity(_))) {
                shape.label = clean(&shape.id);
            }
            shapes.push(shape);
        }
    }
    for (&scope, Sheet { shapes, .. }) in &mut sheets {
        for place in 0..shapes.len() {
            let Shape { parent, host, .. } = &mut shapes[place];
            *parent =
                parent.filter(|&parent| parent != scope).and_then(|parent| places.get(&parent).copied());
            *host = host.and_then(|host| places.get(&host).copied());
            if let Some(Figure::Activity(activity)) = parent.map(|parent| &mut shapes[parent].figure) {
                activity.fold = Fold::Expanded;
            }
        }
    }
    for (line, condition) in elements.lines.iter().zip(&elements.conditions) {
        if let [Some(source), Some(target)] = line.ends
            && let Fate::LaidOut(scope) = fates[source]
            && elements.shapes[source].parent == elements.shapes[target].parent
            && line.stroke != Stroke::Message
            && let ends @ [Some(_), Some(_)] = [source, target].map(|end| places.get(&end).copied())
        {
            let label = if line.label.is_empty() { line.stroke.stand_in(condition) } else { &*line.label };
            sheets.entry(scope).or_default().lines.push(Line::new(&line.id, line.stroke, label, ends));
        }
    }
    sheets.values_mut().for_each(layout::arrange);
    sheets.into_iter().map(|(scope, sheet)| (Some(scope), sheet)).collect()
}
