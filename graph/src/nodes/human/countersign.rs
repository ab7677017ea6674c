//! A countersign: a loop that gives each signer a task of their own, all at once or in turn.

use perdure_journal::{InstanceEvent, Text, TokenId};
use perdure_model::CountersignEnd;
use serde::{Deserialize, Serialize};

use super::{config, path};
use crate::run::{Run, Site, StepResult};
use crate::{Instance, Locals, NodeState, Role};

pub(super) const DISAGREE_FLAG: &str = "countersignDisagreeFlag";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Countersign {
    pub(super) signers: Vec<Text>,
    /// So many of the first signers have had their turn, or have it now.
    pub(super) begun: u64,
    pub(super) completed: u64,
    pub(super) has_dissent: bool,
    iterations: u64,
    sequential: bool,
    /// Its counts have changed since its condition was last tested.
    is_untested: bool,
}

impl Countersign {
    fn has_more(&self) -> bool {
        self.begun < self.signers.len() as u64
    }

    pub(crate) fn wants_step(&self, running: u64) -> bool {
        self.is_untested || running == 0 || self.has_more() && !self.sequential
    }

    /// Its number, and its signer.
    pub(crate) fn next_iteration(&mut self) -> (u64, Option<Text>) {
        (self.begun, self.iterations) = (self.begun + 1, self.iterations + 1);
        (self.iterations - 1, self.signers.get(self.begun as usize - 1).cloned())
    }

    pub(crate) fn count_signature(&mut self) {
        (self.completed, self.is_untested) = (self.completed + 1, true);
    }

    pub(crate) fn tested(&mut self) {
        self.is_untested = false;
    }

    pub(crate) fn change_signers(&mut self, removed: Option<Text>, added: Option<Text>) {
        let place = removed.and_then(|removed| self.signers.iter().position(|signer| *signer == removed));
        self.is_untested |= place.is_some() != added.is_some();
        match (place, added) {
            (Some(place), Some(added)) => self.signers[place] = added,
            (Some(place), None) => {
                self.signers.remove(place);
                self.begun -= u64::from((place as u64) < self.begun);
            }
            (None, added) => self.signers.extend(added),
        }
    }

    fn counts(&self) -> Locals {
        let all = self.signers.len() as u64;
        let counts = [
            ("nrOfInstances", all),
            ("nrOfCompletedInstances", self.completed),
            ("nrOfActivateInstances", all - self.completed),
            (DISAGREE_FLAG, u64::from(self.has_dissent)),
        ];
        counts.map(|(name, count)| (name.into(), count.to_string().into())).to_vec().into()
    }
}

pub(super) fn begin(run: &mut Run, token: TokenId, sequential: bool, signers: Vec<Text>) {
    run.emit(InstanceEvent::CountersignBegan { token, sequential, signers });
    set_flag(run, token);
}

/// At both ends of a visit, since a countersign in another branch has the same variable.
fn set_flag(run: &mut Run, token: TokenId) {
    let flag = if run.token(token).state.countersign().has_dissent { "1" } else { "0" };
    let scope = run.instance().owner_of(token, DISAGREE_FLAG);
    if run.token(scope).locals.json(DISAGREE_FLAG).is_none_or(|json| **json != *flag) {
        run.emit(InstanceEvent::VariablesSet { scope, variables: vec![(DISAGREE_FLAG.into(), flag.into())] });
    }
}

/// Ends it, or gives the next signer their turn.
pub(crate) fn step(run: &mut Run, token: TokenId) -> StepResult {
    let template = run.template.clone();
    let config = config(&template, run.token(token).node).and_then(|human| human.countersign.as_ref());
    let state = run.token(token).state.countersign();
    let is_untested = state.is_untested;
    let is_over = match &config.expect("it is a countersign").ends {
        _ if !state.has_more() && run.token(token).children.is_empty() => true,
        CountersignEnd::Veto if is_untested => state.has_dissent,
        CountersignEnd::When(condition) if is_untested => {
            let counts = state.counts();
            run.holds(condition, Site::with(token, &counts))?
        }
        _ => false,
    };
    if is_over {
        run.cancel_others(token, None)?;
        set_flag(run, token);
        run.emit(InstanceEvent::CountersignEnded { token });
    } else if is_untested {
        run.emit(InstanceEvent::CountersignTested { token });
    } else {
        run.make_room(1, 0)?;
        run.emit(InstanceEvent::IterationBegan { token });
    }
    Ok(())
}

pub(crate) fn apply_beginning(instance: &mut Instance, id: TokenId, sequential: bool, signers: Vec<Text>) {
    let token = instance.token_mut(id);
    (token.role, token.result) = (Role::Loop, Locals::default());
    path::use_up(token);
    let state = Countersign { signers, sequential, ..Countersign::default() };
    instance.activate(id, NodeState::Countersign(Box::new(state)));
}

pub(crate) fn apply_end(instance: &mut Instance, id: TokenId) {
    let token = instance.token_mut(id);
    token.path.get_or_insert_default().doers =
        Some(std::mem::take(&mut token.state.countersign_mut().signers));
    instance.give_result(id, Locals::default(), 0);
}
