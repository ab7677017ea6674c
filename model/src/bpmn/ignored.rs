//! Warns of whatever would act, but was not read.
//!
//! It works by exclusion, so an extension that nobody has heard of yet gets its warning too.

use super::file::File;
use super::settings;
use crate::report::quoted;
use crate::xml::Namespace::{self, Activiti, Bpmn, Other, Perdure, Zeebe};
use crate::xml::{Attribute, Element};

/// Extension elements that only describe, or that ask for what Perdure does anyway.
const INERT_ELEMENTS: &[&str] =
    &["properties", "property", "userTask", "userTaskForm", "versionTag", "localization", "design"];

/// The same for attributes. Every step is durable, so asking for an asynchronous one changes nothing.
#[rustfmt::skip]
const INERT_ATTRIBUTES: &[&str] = &[
    "id", "async", "asyncBefore", "asyncAfter", "asyncLeave", "exclusive", "versionTag", "diagramRelationId",
    "isStartableInTasklist", "modelerTemplate", "modelerTemplateVersion", "modelerTemplateIcon",
    "formFieldValidation",
];

/// Looks through the deployed processes, and the shared elements that they use.
pub(super) fn report<'d>(file: &File<'d>, root: Element<'d>) {
    for top in root.children().filter(|top| top.is_used()) {
        top.walk(|element| {
            let is_read = check_element(file, element);
            if is_read {
                element.attributes().iter().for_each(|attribute| check_attribute(file, element, attribute));
            }
            is_read
        });
    }
}

/// Whether what lies in the element needs a look of its own.
fn check_element<'d>(file: &File<'d>, element: Element<'d>) -> bool {
    let name = element.name();
    let ignore = |reason: &str| {
        file.warn(element, format!("{} is ignored: {reason}", quoted(element.written_name())));
        false
    };
    match element.namespace() {
        Bpmn if matches!(name, "assignment" | "transformation") && has_content(element) => {
            ignore("data associations move no data; use input and output mappings")
        }
        Bpmn if name == "correlationSubscription" => {
            ignore("a waiter's key is its message's, or its instance's")
        }
        Bpmn => name != "documentation",
        Perdure => {
            let found = quoted(element.written_name());
            file.error(element, format!("Perdure's settings are attributes, but {found} is an element"));
            false
        }
        Zeebe | Activiti if name == "properties" => {
            element.children().for_each(|property| check_property(file, property));
            false
        }
        Zeebe | Activiti if INERT_ELEMENTS.contains(&name) => false,
        Zeebe | Activiti if element.is_used() => true,
        Zeebe | Activiti if has_content(element) || !element.attributes().is_empty() => {
            ignore(if name.contains("Listener") {
                "listeners are not run"
            } else {
                "Perdure does not run it here"
            })
        }
        Other if is_foreign_code(name) && has_content(element) => ignore("it is code for another engine"),
        _ => false,
    }
}

fn check_property<'d>(file: &File<'d>, property: Element<'d>) {
    for (setting, _) in settings::ALL {
        if !property.is_used() && settings::is_entry_for(property, setting) {
            file.warn(property, settings::misplaced(setting));
        }
    }
}

fn check_attribute<'d>(file: &File<'d>, element: Element<'d>, attribute: &Attribute) {
    let (name, value) = (attribute.name.local(), attribute.value.trim());
    let is_extension = |namespace| matches!(namespace, Zeebe | Activiti);
    if attribute.used.get() || value.is_empty() {
        return;
    }
    let written = || quoted(&attribute.name.written);
    let acts = || !INERT_ATTRIBUTES.contains(&name) && !is_default(name, value);
    match attribute.name.namespace {
        Perdure if settings::is_known(name) => file.warn(element, settings::misplaced(name)),
        Perdure => {
            let known = settings::ALL.map(|(setting, _)| setting).join("`, `");
            file.error(element, format!("expected one of the settings `{known}`, found {}", written()));
        }
        Namespace::None if element.namespace() == Bpmn && settings::is_known(name) => {
            let message = format!(
                "`{name}` needs a prefix that is bound to urn:perdure:bpmn, such as `perdure:{name}`"
            );
            file.error(element, message);
        }
        Namespace::None if is_extension(element.namespace()) && acts() => {
            file.warn(element, format!("{} of {} is ignored", written(), quoted(element.written_name())));
        }
        Zeebe | Activiti if acts() => {
            file.warn(element, format!("{} is ignored: Perdure does not act on it here", written()));
        }
        _ => {}
    }
}

/// A switch that is off, or a binding to the latest version, which is the only kind there is.
fn is_default(name: &str, value: &str) -> bool {
    value == "false" || (value == "latest" && (name == "bindingType" || name.ends_with("Binding")))
}

fn is_foreign_code(name: &str) -> bool {
    name.ends_with("Listener") || name.ends_with("-script")
}

fn has_content(element: Element<'_>) -> bool {
    element.text().is_some() || element.children().next().is_some()
}
