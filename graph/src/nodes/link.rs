//! A link's throw event carries its token over to the catch event.

use perdure_journal::NodeIx;

use crate::run::{Entry, Run, Step};

pub(super) fn enter(run: &mut Run, entry: Entry, target: NodeIx) -> Step {
    let token = entry.commit(run);
    let scope = run.token(token).scope;
    run.complete(token, Vec::new());
    run.place(scope, target);
    Ok(())
}
