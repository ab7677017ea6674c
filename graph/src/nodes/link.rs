//! A link's throw event carries its token over to the catch event.

use perdure_journal::NodeIx;

use super::human::path;
use crate::run::{Entry, Run, StepResult};

pub(super) fn enter(run: &mut Run, entry: Entry, target: NodeIx) -> StepResult {
    let token = entry.commit(run);
    let (scope, trail) = (run.token(token).scope, path::trail(run.token(token)));
    run.complete(token, Vec::new());
    let token = run.place(scope, target);
    path::set_trail(run, token, trail);
    Ok(())
}
