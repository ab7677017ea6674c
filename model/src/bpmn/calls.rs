//! Call activities: what they call, and which variables go and come back.

use perdure_expr::Expression;

use super::file::File;
use super::mappings;
use super::values::{is_marked, literal};
use crate::definition::{Call, Items, Node, Passes, Repeat};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Zeebe};

/// `node` has its mappings already, and gains those of `camunda:out`.
pub(super) fn read<'d>(file: &File<'d>, element: Element<'d>, node: &mut Node) -> Call {
    let called = element.extension(Zeebe, "calledElement");
    let propagates = |name| called.is_none_or(|called| file.flag(called, name, true));
    let (to_child, from_child) =
        (propagates("propagateAllParentVariables"), propagates("propagateAllChildVariables"));
    let inherits = element
        .attribute_in(Activiti, "inheritVariables")
        .and_then(|text| file.boolean(element, "inheritVariables", text));

    let going = mappings::read_passed(file, element, "in");
    let coming = mappings::read_passed(file, element, "out");
    let only_named = going.is_given || coming.is_given;
    let passes = if going.all && going.local {
        Passes::Locals
    } else if going.all || inherits == Some(true) {
        Passes::All
    } else if only_named {
        Passes::Nothing
    } else if to_child && inherits.is_none() {
        Passes::All
    } else {
        Passes::Locals
    };
    if let (Passes::All, Some(Repeat::MultiInstance(each))) = (passes, &node.repeat)
        && let Items::Collection(collection) = &each.items
        && collection.root_name().is_some()
    {
        let remedy = match called {
            Some(_) => r#"set propagateAllParentVariables="false", and map what it needs"#,
            None => {
                r#"name what it needs in `camunda:in`, or set propagateAllParentVariables="false" on a `zeebe:calledElement`"#
            }
        };
        let cost = "each called instance stores all variables, the collection too, so twice the items take four times the space";
        file.warn(element, format!("{cost}; for a long collection, {remedy}"));
    }
    let returns_all = coming.all || (from_child && !only_named && node.outputs.is_empty());
    node.outputs.splice(0..0, coming.named);

    let target = target(file, element, called).unwrap_or_else(|| {
        file.warn(
            element,
            format!("no process is named, so this calls the one with the id {}", quoted(&node.id)),
        );
        literal(&node.id)
    });
    Call { target, passes, arguments: going.named, returns_all }
}

fn target<'d>(file: &File<'d>, element: Element<'d>, called: Option<Element<'d>>) -> Option<Expression> {
    if let Some(called) = called
        && let Some(id) = called.attribute("processId")
    {
        return Some(file.name(called, "called process's id", id));
    }
    let reference = element.attribute("calledElement")?;
    if is_marked(reference) {
        return Some(file.name(element, "called process's id", reference));
    }
    let id = match (file.find(reference), reference.split_once(':')) {
        (Some(task), _) if task.name().starts_with("global") => {
            let message = format!(
                "{} is a global task (`{}`), and only a process can be called; use a task here instead",
                quoted(reference),
                task.name()
            );
            file.error(element, message);
            reference
        }
        (Some(process), _) if process.name() == "process" => process.id()?,
        // Anything else lies in another file, where its id may well be that of a node here.
        (_, Some((prefix, id))) if file.document.declares_prefix(prefix) => id,
        _ => reference,
    };
    file.check_length(element, "called process's id", id);
    Some(literal(id))
}
