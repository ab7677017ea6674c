//! User tasks: who may do them, and with which form.

use perdure_expr::Expression;

use super::file::File;
use super::values::is_marked;
use crate::definition::Human;
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Bpmn, Zeebe};

pub(super) fn read<'d>(file: &File<'d>, task: Element<'d>) -> Human {
    let assignment = task.extension(Zeebe, "assignmentDefinition");
    let people = |name| {
        let zeebe = assignment.and_then(|assignment| Some((assignment, assignment.attribute(name)?)));
        let (at, text) = zeebe.or_else(|| Some((task, task.attribute_in(Activiti, name)?)))?;
        Some(file.expression(at, "assignment", text))
    };
    let mut human = Human {
        assignee: people("assignee"),
        candidate_users: people("candidateUsers"),
        candidate_groups: people("candidateGroups"),
        form: form(task).map(String::from),
    };
    read_roles(file, task, &mut human);
    human
}

fn form(task: Element<'_>) -> Option<&str> {
    let zeebe = task.extension(Zeebe, "formDefinition").and_then(|form| {
        ["formId", "formKey", "externalReference"].into_iter().find_map(|name| form.attribute(name))
    });
    zeebe.or_else(|| ["formKey", "formRef"].into_iter().find_map(|name| task.attribute_in(Activiti, name)))
}

/// The standard's own assignments, which give way to an extension's.
fn read_roles<'d>(file: &File<'d>, task: Element<'d>, human: &mut Human) {
    let is_assigned =
        human.assignee.is_some() || human.candidate_users.is_some() || human.candidate_groups.is_some();
    let named = |role: Element<'d>| {
        let formula = role
            .child("resourceAssignmentExpression")
            .and_then(|holder| holder.children().find_map(Element::text));
        // Beside an extension, a resource only documents the assignment.
        let resource = || file.reread(file.find(role.child("resourceRef")?.text()?)?)?.attribute("name");
        formula.or_else(|| if is_assigned { None } else { resource() })
    };
    let performers: Vec<_> = task.all(Bpmn, "humanPerformer").filter_map(named).collect();
    let (mut users, mut groups) = (Vec::new(), Vec::new());
    for owners in task.all(Bpmn, "potentialOwner").filter_map(named) {
        let entries =
            if is_marked(owners) { vec![owners] } else { owners.split(',').map(str::trim).collect() };
        for entry in entries {
            let inside = |kind: &str| entry.strip_prefix(kind)?.strip_suffix(')').map(str::trim);
            match inside("user(") {
                Some(user) => users.push(user),
                None => groups.push(inside("group(").unwrap_or(entry)),
            }
        }
    }
    let fill = |field: &mut Option<Expression>, names: Vec<&str>| match field {
        _ if names.is_empty() => {}
        None => *field = Some(file.expression(task, "assignment", &names.join(","))),
        Some(_) => {
            file.warn(task, "a performer or potential owner is ignored, since an extension names others")
        }
    };
    fill(&mut human.assignee, performers);
    fill(&mut human.candidate_users, users);
    fill(&mut human.candidate_groups, groups);
}
