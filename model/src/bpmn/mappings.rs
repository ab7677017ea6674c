//! Input and output mappings, in each dialect.

use perdure_expr::{Expression, Value};

use super::file::File;
use super::values::is_own_script;
use crate::definition::Mapping;
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Zeebe};

/// Lists and maps in parameters are read and evaluated by recursion, whatever nesting the XML may have.
const MAX_PARAMETER_DEPTH: usize = 128;

/// A node's inputs and outputs.
pub(super) fn read<'d>(file: &File<'d>, node: Element<'d>) -> (Vec<Mapping>, Vec<Mapping>) {
    let side = |zeebe_name, activiti_name| {
        let mapped = node.extensions(Zeebe, "ioMapping").flat_map(|list| list.all(Zeebe, zeebe_name));
        let mapped = mapped.filter_map(|entry| {
            let source = text_value(file, entry, entry.attribute("source"));
            mapping(file, entry, "target", source)
        });
        let parameters =
            node.extensions(Activiti, "inputOutput").flat_map(|list| list.all(Activiti, activiti_name));
        let parameters =
            parameters.filter_map(|entry| mapping(file, entry, "name", parameter(file, entry, 0)));
        mapped.chain(parameters).collect()
    };
    (side("input", "inputParameter"), side("output", "outputParameter"))
}

/// What the `camunda:in` or `camunda:out` entries of an element pass.
#[derive(Default)]
pub(super) struct Passed {
    pub is_given: bool,
    pub all: bool,
    /// With `all`, it means the local variables alone.
    pub local: bool,
    pub named: Vec<Mapping>,
}

pub(super) fn read_passed<'d>(file: &File<'d>, holder: Element<'d>, direction: &str) -> Passed {
    let mut passed = Passed::default();
    for entry in holder.extensions(Activiti, direction) {
        passed.is_given = true;
        let source = entry.attribute("source").map(Expression::variable).or_else(|| {
            entry.attribute("sourceExpression").map(|text| file.expression(entry, "mapping's source", text))
        });
        if let Some(source) = source {
            passed.named.extend(mapping(file, entry, "target", source));
        } else if holder.name() == "callActivity"
            && let Some(variables) = entry.attribute("variables")
        {
            if variables != "all" {
                file.error(entry, format!("`variables` must be `all`, found {}", quoted(variables)));
            }
            passed.all = true;
            passed.local = direction == "in" && file.flag(entry, "local", false);
        }
    }
    passed
}

fn mapping<'d>(file: &File<'d>, entry: Element<'d>, attribute: &str, source: Expression) -> Option<Mapping> {
    let path = file.essential(entry, attribute)?;
    file.check_length(entry, "mapping's target", path);
    let target: Vec<String> = path.split('.').map(|part| part.trim().into()).collect();
    if target.len() > file.limits.nesting {
        file.error(entry, format!("the target's nesting passes the limit of {}", file.limits.nesting));
    } else if target.iter().any(String::is_empty) || path.starts_with('=') {
        let found = quoted(path);
        file.warn(
            entry,
            format!("the mapping is ignored: expected a target such as `order.total`, found {found}"),
        );
        return None;
    }
    Some(Mapping { target, source })
}

fn text_value<'d>(file: &File<'d>, at: Element<'d>, text: Option<&str>) -> Expression {
    text.map_or(Expression::literal(Value::Null), |text| file.expression(at, "mapping's source", text))
}

/// The value in a parameter or map entry: its text, or the list, map or script that it holds.
fn parameter<'d>(file: &File<'d>, holder: Element<'d>, depth: usize) -> Expression {
    match holder.children().find(|child| child.namespace() == Activiti) {
        Some(inner) => structured(file, inner, depth + 1),
        None => text_value(file, holder, holder.text()),
    }
}

fn structured<'d>(file: &File<'d>, element: Element<'d>, depth: usize) -> Expression {
    let null = || Expression::literal(Value::Null);
    if depth > MAX_PARAMETER_DEPTH {
        file.error(
            element,
            format!("the nesting of lists and maps passes the limit of {MAX_PARAMETER_DEPTH}"),
        );
        return null();
    }
    match element.mark_used().name() {
        "value" => parameter(file, element, depth),
        "list" => {
            Expression::list(element.children().map(|item| structured(file, item, depth + 1)).collect())
        }
        "map" => {
            let entry = |entry| Some((file.essential(entry, "key")?.into(), parameter(file, entry, depth)));
            Expression::object(element.all(Activiti, "entry").filter_map(entry).collect())
        }
        "script" => {
            match (element.attribute("scriptFormat"), element.attribute("resource"), element.text()) {
                (format, None, Some(text)) if is_own_script(format, text) => {
                    file.formula(element, "script", text)
                }
                _ => {
                    file.warn(
                        element,
                        "the script is not run, and gives null; write it in FEEL or as `${…}`",
                    );
                    null()
                }
            }
        }
        "null" => null(),
        _ => {
            let found = quoted(element.written_name());
            file.error(element, format!("expected a value, list, map or script, found {found}"));
            null()
        }
    }
}
