//! All of a file that can be drawn, not yet placed.
//!
//! Only the processes that deploy have been checked, so any reference may lead nowhere.

use std::collections::HashMap;

use perdure_model::xml::Element;
use perdure_model::xml::Namespace::Bpmn;

use super::figures::figure;
use crate::scene::{Figure, Line, Shape, Stroke};

/// A process is among the shapes, as the parent of its pool and of what lies in it, but is never drawn.
#[derive(Default)]
pub struct Elements<'d> {
    pub shapes: Vec<Shape>,
    pub lines: Vec<Line>,
    /// Of each line.
    pub conditions: Vec<&'d str>,
    /// The lines that begin at each shape.
    pub leaving: Vec<Vec<usize>>,
    shape_places: HashMap<&'d str, usize>,
    line_places: HashMap<&'d str, usize>,
    sources: Vec<Element<'d>>,
}

/// A reference is an id, perhaps behind a prefix.
pub fn find<T: Copy>(ids: &HashMap<&str, T>, reference: &str) -> Option<T> {
    ids.get(reference).or_else(|| ids.get(reference.split_once(':')?.1)).copied()
}

impl<'d> Elements<'d> {
    pub fn read(root: Element<'d>) -> Elements<'d> {
        let (mut all, mut ids) = (Vec::new(), HashMap::new());
        root.walk(|element| {
            let is_model = element.namespace() == Bpmn && element.name() != "extensionElements";
            if is_model {
                all.push(element);
                ids.extend(element.attribute("id").map(|id| (id, element)));
            }
            is_model
        });
        let mut elements = Elements::default();
        // The scope that each element lies in or is, by its index.
        let mut scopes = HashMap::new();
        for &element in &all {
            let parent = element.parent().and_then(|parent| scopes.get(&parent.index()).copied());
            let place = elements.add_shape(element, parent, &ids);
            let is_scope =
                matches!(element.name(), "process" | "subProcess" | "transaction" | "adHocSubProcess");
            scopes.extend(place.filter(|_| is_scope).or(parent).map(|scope| (element.index(), scope)));
        }
        (0..elements.shapes.len()).for_each(|place| elements.attach(place));
        for element in all {
            elements.add_line(element);
        }
        elements
    }

    pub fn shape(&self, reference: &str) -> Option<usize> {
        find(&self.shape_places, reference)
    }

    pub fn line(&self, reference: &str) -> Option<usize> {
        find(&self.line_places, reference)
    }

    pub fn is_process(&self, place: usize) -> bool {
        self.sources[place].name() == "process"
    }

    /// From the innermost to the process.
    pub fn scopes_round(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.shapes[place].parent, |&scope| self.shapes[scope].parent)
    }

    fn add_shape(
        &mut self,
        element: Element<'d>,
        parent: Option<usize>,
        ids: &HashMap<&str, Element<'d>>,
    ) -> Option<usize> {
        let (id, figure) = (element.attribute("id")?, figure(element, ids)?);
        let referred = |reference, name| find(ids, element.attribute(reference)?)?.attribute(name);
        let label = match figure {
            Figure::Annotation => element.first(Bpmn, "text").and_then(Element::text),
            Figure::Group => referred("categoryValueRef", "value"),
            _ => element.attribute("name").or_else(|| {
                ["dataObjectRef", "dataStoreRef", "processRef"]
                    .into_iter()
                    .find_map(|key| referred(key, "name"))
            }),
        };
        // A process lies in nothing, wherever it stands, so that no chain of parents is a circle.
        let parent = parent.filter(|_| element.name() != "process");
        self.shape_places.entry(id).or_insert(self.shapes.len());
        self.shapes.push(Shape { parent, ..Shape::new(id, figure, label.unwrap_or_default()) });
        self.sources.push(element);
        self.leaving.push(Vec::new());
        Some(self.shapes.len() - 1)
    }

    fn attach(&mut self, place: usize) {
        let (source, parent) = (self.sources[place], self.shapes[place].parent);
        let referred = |key| self.shape(source.attribute(key)?);
        match source.name() {
            "participant" => {
                self.shapes[place].parent =
                    referred("processRef").filter(|&process| self.is_process(process));
            }
            "boundaryEvent" => {
                let fits = |host: &Shape| matches!(host.figure, Figure::Activity(_)) && host.parent == parent;
                self.shapes[place].host = referred("attachedToRef").filter(|&host| fits(&self.shapes[host]));
            }
            _ => {}
        }
    }

    fn add_line(&mut self, element: Element<'d>) {
        let (id, owner) = (element.attribute("id"), element.parent().and_then(|owner| owner.attribute("id")));
        let inner = |name| element.first(Bpmn, name).and_then(Element::text);
        let mut references = [element.attribute("sourceRef"), element.attribute("targetRef")];
        let mut stroke = match element.name() {
            "sequenceFlow" => Stroke::Flow,
            "messageFlow" => Stroke::Message,
            "association" if matches!(element.attribute("associationDirection"), Some("One" | "Both")) => {
                Stroke::DirectedAssociation
            }
            "association" => Stroke::Association,
            "dataInputAssociation" => {
                references = [inner("sourceRef"), owner];
                Stroke::DirectedAssociation
            }
            "dataOutputAssociation" => {
                references = [owner, inner("targetRef")];
                Stroke::DirectedAssociation
            }
            _ => return,
        };
        let ends = references.map(|reference| self.shape(reference?));
        let condition = inner("conditionExpression");
        if let (Stroke::Flow, Some(source)) = (stroke, ends[0]) {
            let default = self.sources[source].attribute("default");
            if default.is_some_and(|default| id == Some(default) || id == default.split(':').nth(1)) {
                stroke = Stroke::DefaultFlow;
            } else if condition.is_some() && matches!(self.shapes[source].figure, Figure::Activity(_)) {
                stroke = Stroke::ConditionalFlow;
            }
        }
        // As the model names a flow that has no id.
        let unnamed = || ends.map(|end| end.map_or("", |end| &self.shapes[end].id)).join("->");
        let label = element.attribute("name").unwrap_or_default();
        let line = Line::new(&id.map_or_else(unnamed, String::from), stroke, label, ends);
        self.line_places.extend(id.map(|id| (id, self.lines.len())));
        if let Some(source) = ends[0] {
            self.leaving[source].push(self.lines.len());
        }
        self.lines.push(line);
        self.conditions.push(condition.unwrap_or_default());
    }
}
