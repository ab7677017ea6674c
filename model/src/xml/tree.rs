//! The elements of a document, in one table in document order: nothing that walks or drops it recurses.

use std::cell::Cell;
use std::collections::HashSet;
use std::ops::Range;

/// The vocabularies that readers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// Of an attribute with no prefix.
    None,
    Bpmn,
    Zeebe,
    /// Activiti and its descendants, Camunda 7, Operaton and Flowable, which share their extensions.
    Activiti,
    Perdure,
    Other,
}

impl Namespace {
    pub(super) fn of(uri: &str) -> Namespace {
        let address = uri.strip_prefix("http://").or_else(|| uri.strip_prefix("https://")).unwrap_or(uri);
        match address.trim_end_matches('/') {
            "www.omg.org/spec/BPMN/20100524/MODEL" => Namespace::Bpmn,
            "camunda.org/schema/zeebe/1.0" => Namespace::Zeebe,
            "camunda.org/schema/1.0/bpmn"
            | "operaton.org/schema/1.0/bpmn"
            | "flowable.org/bpmn"
            | "activiti.org/bpmn" => Namespace::Activiti,
            "urn:perdure:bpmn" => Namespace::Perdure,
            _ => Namespace::Other,
        }
    }
}

#[derive(Default)]
pub struct Document {
    /// Never empty: the first is the root.
    pub(super) elements: Vec<Stored>,
    pub(super) attributes: Vec<Attribute>,
    pub(super) prefixes: HashSet<String>,
}

pub(super) struct Stored {
    pub name: Name,
    pub parent: usize,
    /// One past its last descendant.
    pub end: usize,
    pub bytes: Range<usize>,
    pub attributes: Range<usize>,
    pub text: String,
    pub used: Cell<bool>,
}

pub(crate) struct Name {
    pub namespace: Namespace,
    /// With its prefix.
    pub written: Box<str>,
    local_start: usize,
}

impl Name {
    pub(super) fn new(namespace: Namespace, written: &str) -> Name {
        Name { namespace, written: written.into(), local_start: written.find(':').map_or(0, |at| at + 1) }
    }

    pub fn local(&self) -> &str {
        &self.written[self.local_start..]
    }

    fn is(&self, namespace: Namespace, local: &str) -> bool {
        self.namespace == namespace && self.local() == local
    }
}

pub(crate) struct Attribute {
    pub name: Name,
    pub value: Box<str>,
    pub used: Cell<bool>,
}

impl Document {
    pub fn root(&self) -> Element<'_> {
        Element { document: self, index: 0 }
    }

    pub(crate) fn declares_prefix(&self, prefix: &str) -> bool {
        self.prefixes.contains(prefix)
    }
}

/// Asking for a child or attribute by name marks it as used. What stays unmarked was not understood.
#[derive(Clone, Copy)]
pub struct Element<'d> {
    document: &'d Document,
    index: usize,
}

impl<'d> Element<'d> {
    fn stored(self) -> &'d Stored {
        &self.document.elements[self.index]
    }

    fn at(self, index: usize) -> Element<'d> {
        Element { index, ..self }
    }

    /// Its place in document order, which identifies it.
    pub fn index(self) -> usize {
        self.index
    }

    /// Where it lies in the text.
    pub fn bytes(self) -> Range<usize> {
        self.stored().bytes.clone()
    }

    pub fn namespace(self) -> Namespace {
        self.stored().name.namespace
    }

    pub fn name(self) -> &'d str {
        self.stored().name.local()
    }

    pub(crate) fn written_name(self) -> &'d str {
        &self.stored().name.written
    }

    pub(crate) fn is(self, namespace: Namespace, name: &str) -> bool {
        self.stored().name.is(namespace, name)
    }

    pub(crate) fn is_used(self) -> bool {
        self.stored().used.get()
    }

    pub(crate) fn mark_used(self) -> Self {
        self.stored().used.set(true);
        self
    }

    pub fn parent(self) -> Option<Element<'d>> {
        (self.index > 0).then(|| self.at(self.stored().parent))
    }

    pub fn children(self) -> impl Iterator<Item = Element<'d>> {
        let inside = move |index| (index < self.stored().end).then(|| self.at(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.stored().end))
    }

    /// Itself and, in document order, what lies in each element for which `visit` says so.
    pub fn walk(self, mut visit: impl FnMut(Element<'d>) -> bool) {
        let mut index = self.index;
        while index < self.stored().end {
            let element = self.at(index);
            index = if visit(element) { index + 1 } else { element.stored().end };
        }
    }

    pub fn all(self, namespace: Namespace, name: &str) -> impl Iterator<Item = Element<'d>> {
        self.children().filter(move |child| child.is(namespace, name)).map(Element::mark_used)
    }

    pub fn first(self, namespace: Namespace, name: &str) -> Option<Element<'d>> {
        self.all(namespace, name).next()
    }

    pub(crate) fn attributes(self) -> &'d [Attribute] {
        &self.document.attributes[self.stored().attributes.clone()]
    }

    /// The value as it is written, even if blank.
    pub fn verbatim(self, namespace: Namespace, name: &str) -> Option<&'d str> {
        let attribute = self.attributes().iter().find(|attribute| attribute.name.is(namespace, name))?;
        attribute.used.set(true);
        Some(&attribute.value)
    }

    /// Trimmed. An empty attribute is unset.
    pub(crate) fn attribute_in(self, namespace: Namespace, name: &str) -> Option<&'d str> {
        self.verbatim(namespace, name).and_then(filled)
    }

    pub fn attribute(self, name: &str) -> Option<&'d str> {
        self.attribute_in(Namespace::None, name)
    }

    /// Its own text, trimmed, unless it is blank.
    pub fn text(self) -> Option<&'d str> {
        filled(&self.stored().text)
    }
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}
