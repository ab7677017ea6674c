//! User tasks: who may do them, and with which form.

use super::file::File;
use super::settings;
use crate::definition::{Assignee, Human};
use crate::people::{self, Of};
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Bpmn, Zeebe};

/// The assignee, the candidate users and the candidate groups.
type Lists = [Vec<Assignee>; 3];

const LISTS: [(&str, Of); 3] =
    [("assignee", Of::Users), ("candidateUsers", Of::Users), ("candidateGroups", Of::Groups)];

pub(super) fn read<'d>(file: &File<'d>, task: Element<'d>) -> Human {
    let assignment = task.extension(Zeebe, "assignmentDefinition");
    let mut lists = LISTS.map(|(name, of)| {
        let zeebe = assignment.and_then(|assignment| Some((assignment, assignment.attribute(name)?)));
        let given = zeebe.or_else(|| Some((task, task.attribute_in(Activiti, name)?)));
        given.map_or_else(Vec::new, |(at, text)| assignees(file, at, people::entries(text), of))
    });
    let handler = settings::assignment_handler(file, task);
    read_roles(file, task, &mut lists, handler.is_some());
    let [mut users, candidates, groups] = lists;
    users.extend(candidates);
    Human {
        users,
        groups,
        handler,
        exclude_initiator: settings::exclude_initiator(file, task).unwrap_or(false),
        countersign: None,
        form: form(task).map(String::from),
    }
}

fn assignees<'d>(file: &File<'d>, at: Element<'d>, entries: Vec<&str>, of: Of) -> Vec<Assignee> {
    if entries.is_empty() {
        file.warn(at, people::NAMES_NOBODY);
    }
    people::assignees(entries, of, |entry| {
        let expression = file.expression(at, "assignment", entry);
        if expression.constant().is_some() {
            file.check_length(at, "id of a user or group", entry);
        }
        expression
    })
}

fn form(task: Element<'_>) -> Option<&str> {
    let zeebe = task.extension(Zeebe, "formDefinition").and_then(|form| {
        ["formId", "formKey", "externalReference"].into_iter().find_map(|name| form.attribute(name))
    });
    zeebe.or_else(|| ["formKey", "formRef"].into_iter().find_map(|name| task.attribute_in(Activiti, name)))
}

/// The standard's own assignments, which give way to an extension's.
fn read_roles<'d>(file: &File<'d>, task: Element<'d>, lists: &mut Lists, has_handler: bool) {
    let is_assigned = has_handler || lists.iter().any(|list| !list.is_empty());
    let named = |role: Element<'d>| {
        let formula = role
            .child("resourceAssignmentExpression")
            .and_then(|holder| holder.children().find_map(Element::text));
        // Beside an extension, a resource only documents the assignment.
        let resource = || file.reread(file.find(role.child("resourceRef")?.text()?)?)?.attribute("name");
        formula.or_else(|| if is_assigned { None } else { resource() })
    };
    let performers: Vec<_> =
        task.all(Bpmn, "humanPerformer").filter_map(named).flat_map(people::entries).collect();
    let (mut users, mut groups) = (Vec::new(), Vec::new());
    for entry in task.all(Bpmn, "potentialOwner").filter_map(named).flat_map(people::entries) {
        let inside = |kind: &str| entry.strip_prefix(kind)?.strip_suffix(')');
        match inside("user(") {
            Some(user) => users.extend(people::entries(user)),
            None => groups.extend(people::entries(inside("group(").unwrap_or(entry))),
        }
    }
    for ((list, entries), (_, of)) in lists.iter_mut().zip([performers, users, groups]).zip(LISTS) {
        match (list.is_empty(), entries.is_empty()) {
            (_, true) => {}
            (true, _) => *list = assignees(file, task, entries, of),
            _ => {
                file.warn(task, "a performer or potential owner is ignored, since an extension names others")
            }
        }
    }
}
