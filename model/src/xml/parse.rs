//! Builds the tree from the parser's events, and checks what the parser leaves to its caller.

use std::cell::Cell;

use quick_xml::NsReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{NamespaceResolver, PrefixDeclaration, QName, ResolveResult};

use super::entities::Entities;
use super::tree::{Attribute, Document, Name, Namespace, Stored};
use super::{Fault, cause_of};
use crate::reading::ReadLimits;
use crate::report::quoted;

/// On one element. Attributes are found by a scan, which this keeps short.
const MAX_ATTRIBUTES: usize = 256;

pub fn parse(text: &str, limits: ReadLimits) -> Result<Document, Fault> {
    if let Some(offset) = text.bytes().position(|byte| byte < b' ' && !b"\t\n\r".contains(&byte)) {
        let cause = format!("the control character U+{:04X} is not allowed", text.as_bytes()[offset]);
        return Err(malformed(offset, &cause));
    }
    let mut reader = NsReader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut builder = Builder {
        document: Document::default(),
        open: Vec::new(),
        entities: Entities::new(limits.file_bytes.saturating_sub(text.len())),
    };
    loop {
        let offset = reader.buffer_position() as usize;
        let event = reader
            .read_event()
            .map_err(|error| malformed(offset.max(reader.error_position() as usize), &cause_of(&error)))?;
        let step = match event {
            Event::Start(_) if builder.open.len() >= limits.nesting => {
                let message = format!(
                    "the XML's nesting is deeper than the limit of {}; flatten it, or raise the limit",
                    limits.nesting
                );
                return Err(Fault { offset, message });
            }
            Event::Start(tag) => builder.start(&tag, reader.resolver(), offset),
            Event::End(_) => {
                builder.end(reader.buffer_position() as usize);
                Ok(())
            }
            Event::Text(text) => builder.text(&text.xml10_content()),
            Event::CData(text) => builder.text(&text.xml10_content()),
            Event::GeneralRef(reference) => {
                let mut text = String::new();
                builder.entities.append(&reference, &mut text).and_then(|()| builder.text(&text))
            }
            Event::DocType(doctype) => {
                builder.entities.declare(&doctype);
                Ok(())
            }
            Event::Eof => return builder.finish(),
            Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) => Ok(()),
        };
        step.map_err(|cause| malformed(text.len() - text[offset..].trim_start().len(), &cause))?;
    }
}

fn malformed(offset: usize, cause: &str) -> Fault {
    // The parser's messages quote the file, at any length.
    let cause = &cause[..cause.floor_char_boundary(400)];
    Fault { offset, message: format!("malformed XML: {cause}") }
}

struct Builder {
    document: Document,
    open: Vec<usize>,
    entities: Entities,
}

impl Builder {
    fn start(
        &mut self,
        tag: &BytesStart<'_>,
        scope: &NamespaceResolver,
        offset: usize,
    ) -> Result<(), String> {
        let name = resolve(tag.name(), scope.resolve_element(tag.name()).0)?;
        if self.open.is_empty() && !self.document.elements.is_empty() {
            return Err(format!("expected one root element, found a second, {}", quoted(&name.written)));
        }
        let first_attribute = self.document.attributes.len();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| format!("in {}, {error}", quoted(&name.written)))?;
            if self.document.attributes.len() - first_attribute >= MAX_ATTRIBUTES {
                return Err(format!("{} has more than {MAX_ATTRIBUTES} attributes", quoted(&name.written)));
            }
            if attribute.value.contains('<') {
                return Err(format!(
                    "the attribute {} holds a `<`; close its quotes, or write `&lt;`",
                    quoted(attribute.key.0)
                ));
            }
            match attribute.key.as_namespace_binding() {
                Some(PrefixDeclaration::Named(prefix)) => drop(self.document.prefixes.insert(prefix.into())),
                Some(PrefixDeclaration::Default) => {}
                None => self.document.attributes.push(Attribute {
                    name: resolve(attribute.key, scope.resolve_attribute(attribute.key).0)?,
                    value: self.entities.attribute(&attribute)?.into(),
                    used: Cell::new(false),
                }),
            }
        }
        let index = self.document.elements.len();
        self.document.elements.push(Stored {
            name,
            parent: self.open.last().copied().unwrap_or(0),
            end: index + 1,
            bytes: offset..offset,
            attributes: first_attribute..self.document.attributes.len(),
            text: String::new(),
            used: Cell::new(false),
        });
        self.open.push(index);
        Ok(())
    }

    fn end(&mut self, offset: usize) {
        if let Some(index) = self.open.pop() {
            self.document.elements[index].end = self.document.elements.len();
            self.document.elements[index].bytes.end = offset;
        }
    }

    fn text(&mut self, text: &str) -> Result<(), String> {
        let blank = text.trim().is_empty();
        match self.open.last().map(|&index| &mut self.document.elements[index].text) {
            None if blank => {}
            None => return Err(format!("found the text {} outside the root element", quoted(text.trim()))),
            // Indentation is most of a file's text, and no reader wants it.
            Some(held) if blank && held.is_empty() => {}
            Some(held) => held.push_str(text),
        }
        Ok(())
    }

    fn finish(self) -> Result<Document, Fault> {
        if let Some(&index) = self.open.last() {
            let Stored { name, bytes, .. } = &self.document.elements[index];
            let cause = format!("the file ends before {} is closed; is it cut short?", quoted(&name.written));
            return Err(malformed(bytes.start, &cause));
        }
        if self.document.elements.is_empty() {
            return Err(malformed(0, "expected a root element, found none"));
        }
        Ok(self.document)
    }
}

fn resolve(name: QName<'_>, binding: ResolveResult<'_>) -> Result<Name, String> {
    let begins = |first: char| first.is_alphabetic() || first == '_';
    let continues = |next: char| !next.is_ascii() || next.is_ascii_alphanumeric() || "_-.:".contains(next);
    if !name.0.starts_with(begins) || !name.0.chars().all(continues) {
        return Err(format!("expected a name, found {}; in text, write `&lt;` for `<`", quoted(name.0)));
    }
    match binding {
        ResolveResult::Unbound => Ok(Name::new(Namespace::None, name.0)),
        ResolveResult::Bound(uri) => Ok(Name::new(Namespace::of(uri.0), name.0)),
        ResolveResult::Unknown(_) => {
            Err(format!("the prefix of {} is not declared; add its `xmlns:` attribute", quoted(name.0)))
        }
    }
}
