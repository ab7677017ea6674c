//! The actions that take an instance somewhere other than along its flows.

use perdure_journal::{InstanceEvent, NodeIx, Text, TokenId, Trail};

use super::{config, first_task, path};
use crate::run::Run;
use crate::{Fault, ROOT_TOKEN, Refusal};

pub(super) struct Reroute {
    /// The token that makes way. With none, all do.
    from: Option<TokenId>,
    to: NodeIx,
    actors: Vec<Text>,
    trail: Trail,
    restores_branches: bool,
}

impl Reroute {
    pub fn carry_out(mut self, run: &mut Run, steer: Vec<Text>) -> Result<(), Fault> {
        let scope = self.from.map_or(ROOT_TOKEN, |from| run.token(from).scope);
        match self.from {
            Some(from) => run.cancel(vec![from])?,
            None => {
                run.cancel_others(ROOT_TOKEN, None)?;
                for node in run.token(ROOT_TOKEN).state.scope().joins.keys().copied().collect::<Vec<_>>() {
                    run.emit(InstanceEvent::JoinReset { scope, node });
                }
            }
        }
        if !steer.is_empty() {
            self.actors = steer;
        }
        let token = run.place_within(scope, self.to);
        path::set_trail(run, token, self.trail);
        path::set_steer(run, token, self.actors);
        if self.restores_branches {
            first_task::restore_branches(run, token);
        }
        Ok(())
    }
}

fn check_not_pipeline(run: &Run, what: &str) -> Result<(), Refusal> {
    match run.instance().progress {
        Some(_) => Err(Refusal::invalid(format!(
            "a pipeline runs only along its edges, so its gate takes no `{what}`"
        ))),
        None => Ok(()),
    }
}

pub(super) fn check_open_routing(run: &Run, what: &str) -> Result<(), Refusal> {
    let id = &run.template.model.id;
    if !run.template.options.open_routing {
        return Err(Refusal::forbidden(format!(
            "`{what}` needs open routing, and this version of `{id}` was deployed without it (--open-routing)"
        )));
    }
    check_not_pipeline(run, what)
}

pub(super) fn back(run: &Run, token: TokenId) -> Result<Reroute, Refusal> {
    check_not_pipeline(run, "return")?;
    let from = path::owner(run.instance(), token);
    let mut trail = path::trail(run.token(from));
    let (to, actors) = trail.pop().ok_or_else(|| {
        let id = &run.node_of(token).id;
        Refusal::conflict(format!(
            "`{id}` has no previous human task to return to; a return crosses no fork, join, subprocess or call"
        ))
    })?;
    Ok(Reroute { from: Some(from), to, actors, trail, restores_branches: false })
}

pub(super) fn to_initiator(run: &Run) -> Result<Reroute, Refusal> {
    check_not_pipeline(run, "return-to-initiator")?;
    let instance = run.instance();
    let initiator = instance.initiator.clone();
    let initiator =
        initiator.ok_or_else(|| Refusal::conflict(format!("instance {} has no initiator", instance.id)))?;
    let to = instance.first_task.as_ref().expect("a task is open").node;
    if config(&run.template, to).is_some_and(|human| human.exclude_initiator) {
        let id = &run.template.node(to).id;
        return Err(Refusal::forbidden(format!(
            "the first task, `{id}`, excludes the initiator (excludeInitiator)"
        )));
    }
    run.check_way_in(perdure_model::ROOT, to)?;
    Ok(Reroute { from: None, to, actors: vec![initiator], trail: Trail::new(), restores_branches: true })
}

pub(super) fn jump(run: &Run, token: TokenId, id: &str) -> Result<Reroute, Refusal> {
    check_open_routing(run, "jump")?;
    let to = run.enterable_node(id)?;
    if run.template.node(to).scope != perdure_model::ROOT {
        return Err(Refusal::invalid(format!(
            "a jump can enter only a top-level node, and `{id}` lies in a subprocess"
        )));
    }
    // A return can undo the jump only if that has cancelled nothing else.
    let from = path::owner(run.instance(), token);
    let mut trail = Trail::new();
    if run.token(ROOT_TOKEN).children.iter().eq([&from]) {
        let task = run.token(token).state.task();
        let doers =
            run.turn.actor.iter().filter(|actor| from == token && task.actors.contains(actor)).cloned();
        let jumper = path::Path {
            trail: path::trail(run.token(from)),
            doers: Some(doers.collect()),
            ..Default::default()
        };
        trail = jumper.trail_past(run.token(from).node);
    }
    Ok(Reroute { from: None, to, actors: Vec::new(), trail, restores_branches: false })
}
