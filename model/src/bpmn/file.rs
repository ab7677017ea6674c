//! What all the processes of a file share: its ids, the references between them, and the report.

use std::cell::Cell;
use std::collections::HashMap;

use super::vocabulary::Role;
use crate::reading::ReadLimits;
use crate::report::{Report, Severity, quoted};
use crate::xml::Namespace::Bpmn;
use crate::xml::{Document, Element};

/// A shared element is read anew for each use. All that reading may cost as much as this many whole files.
const REREAD_FILES: usize = 4;

pub(super) struct File<'d> {
    pub document: &'d Document,
    pub limits: ReadLimits,
    report: &'d Report<'d>,
    ids: HashMap<&'d str, Element<'d>>,
    /// The far ends of each element's associations, by [`Element::index`].
    associations: HashMap<usize, Vec<Element<'d>>>,
    /// For each element, the far end of an association, if no element has that id.
    dangling: HashMap<usize, &'d str>,
    /// The retrieval expressions of each message, by [`Element::index`].
    retrievals: HashMap<usize, Vec<Element<'d>>>,
    reread_bytes_left: Cell<Option<usize>>,
}

impl<'d> File<'d> {
    pub fn index(document: &'d Document, report: &'d Report<'d>, limits: ReadLimits) -> File<'d> {
        let mut file = File {
            document,
            limits,
            report,
            ids: HashMap::new(),
            associations: HashMap::new(),
            dangling: HashMap::new(),
            retrievals: HashMap::new(),
            reread_bytes_left: Cell::new(Some(limits.file_bytes.saturating_mul(REREAD_FILES))),
        };
        let mut connectors = Vec::new();
        document.root().walk(|element| {
            if element.namespace() != Bpmn || element.name() == "extensionElements" {
                return false;
            }
            file.add_id(element);
            if matches!(element.name(), "association" | "correlationPropertyRetrievalExpression") {
                connectors.push(element);
            }
            true
        });
        for connector in connectors {
            match connector.name() {
                "association" => file.add_association(connector),
                _ => file.add_retrieval(connector),
            }
        }
        file
    }

    fn add_id(&mut self, element: Element<'d>) {
        let Some(id) = element.id() else { return };
        self.check_length(element, "id", id);
        let first = *self.ids.entry(id).or_insert(element);
        if first.index() != element.index() {
            let (id, line) = (quoted(id), self.report.line(first.bytes().start));
            self.error(element, format!("the id {id} is already used on line {line}; give each its own"));
        }
    }

    fn add_association(&mut self, association: Element<'d>) {
        for (near, far) in [("sourceRef", "targetRef"), ("targetRef", "sourceRef")] {
            let near = association.attribute(near).and_then(|id| self.find(id));
            let (Some(near), Some(id)) = (near, association.attribute(far)) else { continue };
            match self.find(id) {
                Some(far) => self.associations.entry(near.index()).or_default().push(far),
                None => _ = self.dangling.insert(near.index(), id),
            }
        }
    }

    fn add_retrieval(&mut self, retrieval: Element<'d>) {
        if let Some(message) = self.shared(retrieval, "messageRef", "message") {
            self.retrievals.entry(message.index()).or_default().push(retrieval);
        }
    }

    pub fn associated(&self, element: Element<'d>) -> &[Element<'d>] {
        self.associations.get(&element.index()).map_or(&[], Vec::as_slice)
    }

    pub fn dangling_association(&self, element: Element<'d>) -> Option<&'d str> {
        self.dangling.get(&element.index()).copied()
    }

    pub fn retrievals(&self, message: Element<'d>) -> &[Element<'d>] {
        self.retrievals.get(&message.index()).map_or(&[], Vec::as_slice)
    }

    /// A reference is an id, perhaps behind a prefix.
    pub fn find(&self, reference: &str) -> Option<Element<'d>> {
        self.ids.get(reference).or_else(|| self.ids.get(reference.split_once(':')?.1)).copied()
    }

    /// Follows a reference, and reports one that leads nowhere or to something that `fits` refuses.
    pub fn resolve(
        &self,
        at: Element<'d>,
        field: &str,
        reference: &str,
        expected: &str,
        fits: impl FnOnce(Element<'d>) -> bool,
    ) -> Option<Element<'d>> {
        let found = match self.find(reference) {
            Some(target) if fits(target) => return Some(target),
            Some(target) => {
                format!("the {} on line {}", quoted(target.name()), self.report.line(target.bytes().start))
            }
            None => "the id of nothing in this file".into(),
        };
        self.error(at, format!("`{field}` must name {expected}, but {} is {found}", quoted(reference)));
        None
    }

    /// The message, signal, error or escalation that an attribute names, if it is set.
    pub fn shared(&self, at: Element<'d>, attribute: &str, kind: &str) -> Option<Element<'d>> {
        let expected = format!("one of the file's {kind}s");
        self.resolve(at, attribute, at.attribute(attribute)?, &expected, |target| target.name() == kind)
    }

    /// Allows one more reading of a shared element, so that references cannot multiply the work.
    pub fn reread(&self, shared: Element<'d>) -> Option<Element<'d>> {
        let left = self.reread_bytes_left.get()?.checked_sub(shared.bytes().len());
        self.reread_bytes_left.set(left);
        if left.is_none() {
            self.error(shared, "written out at each reference, this passes the limit on a file's size");
        }
        left.map(|_| shared.mark_used())
    }

    pub fn error(&self, at: Element<'d>, message: impl Into<String>) {
        self.add(Severity::Error, at, message.into());
    }

    pub fn warn(&self, at: Element<'d>, message: impl Into<String>) {
        self.add(Severity::Warning, at, message.into());
    }

    fn add(&self, severity: Severity, at: Element<'d>, message: String) {
        self.report.add(severity, at.bytes().start, owner_id(at).map(|id| self.copy_id(id)), message);
    }

    /// An id past the limit is an error already. It is cut, since it may be copied many times.
    pub fn copy_id(&self, id: &str) -> String {
        id[..id.floor_char_boundary(self.limits.name_bytes)].into()
    }
}

/// The id that a modeler shows: of the node or flow that holds the element, else of what lies round it.
fn owner_id(element: Element<'_>) -> Option<&str> {
    let stands_alone = |element: &Element<'_>| {
        element.parent().is_none_or(|parent| {
            parent.parent().is_none() || Role::of(*element).is_node() || Role::of(*element) == Role::Flow
        })
    };
    std::iter::successors(Some(element), |element| element.parent())
        .filter(stands_alone)
        .find_map(Element::id)
}
