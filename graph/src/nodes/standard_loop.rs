//! A standard loop repeats its activity while a condition holds.

use perdure_journal::{InstanceEvent, TokenId};
use perdure_model::Repeat;

use crate::Locals;
use crate::run::{Entry, Run, Site, StepResult};

pub(crate) fn enter(run: &mut Run, entry: Entry) -> StepResult {
    let token = entry.commit(run);
    run.emit(InstanceEvent::LoopBegan { token });
    Ok(())
}

pub(super) fn step(run: &mut Run, token: TokenId, passes: u64) -> StepResult {
    let template = run.template.clone();
    let Some(Repeat::Standard(repeat)) = &template.node(run.token(token).node).repeat else {
        unreachable!("it loops")
    };
    let counter = Locals::from(vec![("loopCounter".into(), passes.to_string().into())]);
    let goes_on = repeat.maximum.is_none_or(|maximum| passes < maximum)
        && match &repeat.condition {
            Some(condition) if repeat.test_before || passes > 0 => {
                run.holds(condition, Site::with(token, &counter))?
            }
            _ => true,
        };
    if !goes_on {
        return run.leave(token);
    }
    super::multi_instance::begin_iteration(run, token, counter.to_variables());
    Ok(())
}
