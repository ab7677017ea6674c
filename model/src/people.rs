//! Who gets a human task, as every format writes it: lists of people, and the names of handlers.

use perdure_expr::Expression;

use crate::definition::Assignee;

pub(crate) const NAMES_NOBODY: &str =
    "this list has only blanks, so it names nobody; fill it in, or remove it";

const JEEFLOW_PACKAGE: &str = "com.mldong.jeeflow.interceptor.impl.";

const JEEFLOW_HANDLERS: [(&str, &str); 7] = [
    ("OperatorAssignmentHandler", "initiator"),
    ("FormFieldAssigneeHandler", "formField"),
    ("OrgUserAssignmentHandlers$DeptLeaderAssignmentHandler", "deptLeader"),
    ("OrgUserAssignmentHandlers$DeptMainLeaderAssignmentHandler", "deptMainLeader"),
    ("OrgUserAssignmentHandlers$ApplicantDeptLeaderAssignmentHandler", "applicantDeptLeader"),
    ("OrgUserAssignmentHandlers$ApplicantDeptMainLeaderAssignmentHandler", "applicantDeptMainLeader"),
    ("OrgUserAssignmentHandlers$TaskRoleAssigneeHandler", "taskRole"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Of {
    Users,
    Groups,
}

pub(crate) fn short_handler_name(name: &str) -> &str {
    let class = name.strip_prefix(JEEFLOW_PACKAGE);
    JEEFLOW_HANDLERS.iter().find(|&&(long, _)| Some(long) == class).map_or(name, |&(_, short)| short)
}

/// Splits at the commas outside `${…}`, and drops blanks. FEEL has no closing mark, so it takes all the rest.
pub(crate) fn entries(text: &str) -> Vec<&str> {
    let (mut entries, mut start) = (Vec::new(), 0);
    let (mut is_blank, mut in_marks, mut quote) = (true, false, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '=' if is_blank => break,
            '\\' if quote.is_some() => _ = characters.next(),
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            '\'' | '"' if in_marks => quote = Some(character),
            '{' => in_marks |= text[..at].ends_with(['$', '#']),
            '}' => in_marks = false,
            ',' if !in_marks => {
                entries.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
        is_blank = start > at || (is_blank && character.is_whitespace());
    }
    entries.push(&text[start..]);
    entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty()).collect()
}

/// A list that is set is never empty, since that would open its task to anyone.
pub(crate) fn assignees(entries: Vec<&str>, of: Of, parse: impl Fn(&str) -> Expression) -> Vec<Assignee> {
    if entries.is_empty() {
        return vec![Assignee::Computed(Expression::list(Vec::new()))];
    }
    let assignee = |entry: &str| {
        let expression = parse(entry);
        match expression.constant().and_then(|value| value.as_text()) {
            Some("applicant") if of == Of::Users && entry == "applicant" => Assignee::Initiator,
            Some(name) if name == entry => Assignee::Name(name.into()),
            _ => Assignee::Computed(expression),
        }
    };
    entries.into_iter().map(assignee).collect()
}
