//! Standard loops and multi-instance, in each dialect.

use perdure_expr::Expression;

use super::file::File;
use super::values::{as_count, is_marked};
use crate::definition::{Items, LoopOutput, MultiInstance, Repeat, StandardLoop};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Bpmn, Zeebe};

pub(super) fn read<'d>(file: &File<'d>, activity: Element<'d>) -> Option<Repeat> {
    let mut loops = activity
        .all(Bpmn, "standardLoopCharacteristics")
        .chain(activity.all(Bpmn, "multiInstanceLoopCharacteristics"));
    let element = loops.next()?;
    if loops.next().is_some() {
        file.error(
            activity,
            "an activity can have one kind of loop, and this has two; put one on a subprocess",
        );
    }
    match element.name() {
        "standardLoopCharacteristics" => standard(file, element).map(Repeat::Standard),
        _ => multi_instance(file, activity, element).map(Repeat::MultiInstance),
    }
}

fn standard<'d>(file: &File<'d>, element: Element<'d>) -> Option<StandardLoop> {
    let condition = element.child("loopCondition").and_then(|text| file.formula_in(text, "loop condition"));
    let maximum = file.whole_number(element, "loopMaximum", 0);
    let test_before = file.flag(element, "testBefore", false);
    if condition.is_none() && element.attribute("loopMaximum").is_none() {
        file.warn(
            element,
            "the loop is ignored, and the activity runs once: it has no condition and no maximum",
        );
        return None;
    }
    Some(StandardLoop { condition, test_before, maximum })
}

fn multi_instance<'d>(file: &File<'d>, activity: Element<'d>, element: Element<'d>) -> Option<MultiInstance> {
    if let Some(behavior) = element.attribute("behavior").filter(|name| !name.eq_ignore_ascii_case("all")) {
        file.warn(
            element,
            format!("the `behavior` {} is ignored: iterations throw no events", quoted(behavior)),
        );
    }
    let zeebe = element.extension(Zeebe, "loopCharacteristics");
    let sequential = file.flag(element, "isSequential", false);
    let completion =
        element.child("completionCondition").and_then(|text| file.formula_in(text, "completion condition"));
    let item = zeebe
        .and_then(|zeebe| zeebe.attribute("inputElement"))
        .or_else(|| element.attribute_in(Activiti, "elementVariable"))
        .or_else(|| data_name(element.child("inputDataItem")?))
        .map(|name| file.variable_name(element, name));
    let output = match zeebe {
        Some(zeebe) => zeebe_output(file, zeebe),
        None => standard_output(file, activity, element),
    };
    let items = match (collection(file, activity, element, zeebe), cardinality(file, element)) {
        (Some(collection), count) => {
            if count.is_some() {
                file.warn(element, "`loopCardinality` is ignored: the collection gives the count");
            }
            Items::Collection(collection)
        }
        (None, Some(count)) => Items::Cardinality(count),
        (None, None) => {
            let message = "multi-instance is ignored, and the activity runs once: it has no collection and no \
                           `loopCardinality`";
            file.warn(element, message);
            return None;
        }
    };
    Some(MultiInstance {
        sequential,
        items,
        element: item,
        output,
        completion,
        first_counter: zeebe.is_some().into(),
    })
}

fn collection<'d>(
    file: &File<'d>,
    activity: Element<'d>,
    element: Element<'d>,
    zeebe: Option<Element<'d>>,
) -> Option<Expression> {
    if let Some(zeebe) = zeebe
        && let Some(text) = zeebe.attribute("inputCollection")
    {
        return Some(file.formula(zeebe, "collection", text));
    }
    let text = element.attribute_in(Activiti, "collection").or_else(|| {
        let reference = element.child("loopDataInputRef")?.text()?;
        Some(data_variable(file, activity, reference, "dataInputAssociation", ["targetRef", "sourceRef"]))
    })?;
    Some(if is_marked(text) {
        file.expression(element, "collection", text)
    } else {
        Expression::variable(text)
    })
}

fn cardinality<'d>(file: &File<'d>, element: Element<'d>) -> Option<Expression> {
    let holder = element.child("loopCardinality")?;
    let count = file.formula_in(holder, "loop cardinality")?;
    if count.constant().is_some_and(|value| as_count(value).is_none()) {
        let found = quoted(count.source());
        let message = format!(
            "`loopCardinality` must be a whole number of 0 or more, found {found}; a token that comes here \
             gets the incident `expression`"
        );
        file.warn(holder, message);
    }
    Some(count)
}

fn zeebe_output<'d>(file: &File<'d>, zeebe: Element<'d>) -> Option<LoopOutput> {
    match (zeebe.attribute("outputCollection"), zeebe.attribute("outputElement")) {
        (Some(collection), Some(element)) => Some(LoopOutput {
            collection: file.variable_name(zeebe, collection),
            element: file.formula(zeebe, "output element", element),
        }),
        (None, None) => None,
        _ => {
            file.warn(
                zeebe,
                "no output is collected: that needs both `outputCollection` and `outputElement`",
            );
            None
        }
    }
}

fn standard_output<'d>(file: &File<'d>, activity: Element<'d>, element: Element<'d>) -> Option<LoopOutput> {
    let reference = element.child("loopDataOutputRef")?.text()?;
    let Some(item) = element.child("outputDataItem").and_then(data_name) else {
        file.warn(element, "no output is collected: `loopDataOutputRef` needs an `outputDataItem`");
        return None;
    };
    let collection =
        data_variable(file, activity, reference, "dataOutputAssociation", ["sourceRef", "targetRef"]);
    Some(LoopOutput {
        collection: file.variable_name(element, collection),
        element: Expression::variable(item),
    })
}

/// The variable behind a reference to data. An association may lead on from the activity's own data to the
/// process's; a reference to nothing is the variable's name itself, as Activiti writes it.
fn data_variable<'d>(
    file: &File<'d>,
    activity: Element<'d>,
    reference: &'d str,
    association: &str,
    [near, far]: [&str; 2],
) -> &'d str {
    let end = |association: Element<'d>, name| association.child(name)?.text();
    let reference = activity
        .all(Bpmn, association)
        .find(|&association| end(association, near) == Some(reference))
        .and_then(|association| end(association, far))
        .unwrap_or(reference);
    let is_data = |data: &Element<'d>| data.name().starts_with("data") || data.name() == "property";
    let Some(data) = file.find(reference).filter(is_data).and_then(|data| file.reread(data)) else {
        return reference;
    };
    let object = || file.reread(file.find(data.attribute("dataObjectRef")?)?);
    data.attribute("name").or_else(|| data_name(object().unwrap_or(data))).unwrap_or(reference)
}

fn data_name(data: Element<'_>) -> Option<&str> {
    data.attribute("name").or_else(|| data.id())
}
