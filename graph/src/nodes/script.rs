//! A script task in FEEL or `${…}`.

use perdure_expr::Expression;

use crate::run::{Entry, Run, StepResult};

pub(super) fn enter(
    run: &mut Run,
    entry: Entry,
    expression: &Expression,
    result: Option<&str>,
) -> StepResult {
    let value = run.evaluate(expression, entry.site())?;
    let variables = match result {
        Some(name) => vec![(name.into(), run.stored(&value, expression)?)],
        None => Vec::new(),
    };
    let token = entry.commit(run);
    run.give_result(token, variables);
    Ok(())
}
