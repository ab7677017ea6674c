//! A document's own entities, expanded within a budget. Nothing outside the file is ever fetched.

use std::borrow::Cow;
use std::collections::HashMap;

use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::BytesRef;
use quick_xml::events::attributes::Attribute;
use quick_xml::name::QName;

use super::cause_of;
use crate::report::quoted;

/// Entities in entities. The expansion recurses, so this is small.
const MAX_DEPTH: usize = 16;

pub(super) struct Entities {
    declared: HashMap<String, String>,
    /// What expansion may still add to the file.
    spare_bytes: usize,
}

impl Entities {
    pub fn new(spare_bytes: usize) -> Entities {
        Entities { declared: HashMap::new(), spare_bytes }
    }

    /// Takes the entities that stand for plain text. Using any other is a fault.
    pub fn declare(&mut self, doctype: &str) {
        for (name, value) in doctype.split("<!ENTITY").skip(1).filter_map(text_entity) {
            self.declared.entry(name.into()).or_insert_with(|| value.into());
        }
    }

    pub fn attribute<'a>(&mut self, attribute: &Attribute<'a>) -> Result<Cow<'a, str>, String> {
        let Entities { declared, spare_bytes } = self;
        let mut refusal = None;
        let value = attribute.normalized_value_with(XmlVersion::Implicit1_0, MAX_DEPTH, |name| {
            if let Some(predefined) = resolve_predefined_entity(name) {
                return Some(predefined);
            }
            let Some(value) = declared.get(name) else {
                refusal = Some(format!(
                    "the entity {} is not declared as plain text in this file; write `&amp;` for `&`",
                    quoted(name)
                ));
                return None;
            };
            let Some(left) = spare_bytes.checked_sub(value.len()) else {
                refusal = Some("its entities expand past the limit on a file's size".into());
                return None;
            };
            *spare_bytes = left;
            Some(value.as_str())
        });
        value.map_err(|error| refusal.unwrap_or_else(|| cause_of(&error)))
    }

    pub fn append(&mut self, reference: &BytesRef<'_>, text: &mut String) -> Result<(), String> {
        let value = format!("&{};", &**reference).into();
        text.push_str(&self.attribute(&Attribute { key: QName(""), value })?);
        Ok(())
    }
}

fn text_entity(declaration: &str) -> Option<(&str, &str)> {
    let (name, rest) = declaration.trim_start().split_once(char::is_whitespace)?;
    let mut rest = rest.trim_start().chars();
    let quote = rest.next().filter(|quote| matches!(quote, '"' | '\''))?;
    let (value, _) = rest.as_str().split_once(quote)?;
    (!value.contains('<')).then_some((name, value))
}
