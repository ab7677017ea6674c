//! Deciding one command: checking it, carrying it out, and doing all that it sets going.

mod commands;
mod errands;
mod rows;
mod streams;
mod workbench;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use perdure_journal::{
    Answer, Counters, Draft, InstanceId, MessageId, Nonce, Position, Stream, Text, Time, Tip, WorkId,
};

pub(crate) use errands::Errand;
use rows::ChangedParts;
pub(crate) use streams::Slot;
pub use workbench::{Change, Workbench};

use crate::index::Key;
use crate::limits::STEPS_PER_TURN;
use crate::{
    Command, Effect, Error, Fault, Hooks, Limits, Offer, ROOT_TOKEN, Random, Refusal, Request, State, View,
};

/// All that one command touches. It may be dropped at any point, if what it has staged is dropped too.
pub struct Turn<'a> {
    pub(crate) view: &'a mut dyn View,
    pub(crate) limits: &'a Limits,
    pub(crate) hooks: Option<&'a dyn Hooks>,
    pub(crate) random: &'a mut Random,
    pub(crate) secret: &'a [u8; 32],
    pub(crate) time: Time,
    /// What timers are armed from: the furthest that the wall clock has come, so that one set back fires nothing twice.
    pub(crate) schedule_time: Time,
    pub(crate) counters: Counters,
    pub(crate) actor: Option<Text>,
    pub(crate) effects: &'a mut Vec<Effect>,
    pub(crate) offers: Vec<Offer>,
    /// The [streak](crate::Token::streak) of the token that acts now, or 0 if the cause came from outside.
    pub(crate) streak: u32,
    pub(crate) steps_left: u32,
    /// The instances that have something to do, by their slots.
    pub(crate) awake: &'a mut VecDeque<usize>,
    /// What is to be done once they have done it.
    pub(crate) errands: VecDeque<Errand>,
    pub(crate) slots: &'a mut Vec<Slot>,
    drafts: &'a mut Vec<Draft>,
    /// No held message up to these is left under each prefix, which spares going over the removed rows again.
    pub(crate) held_cursors: BTreeMap<Key, MessageId>,
    /// The instance that was last at work.
    pub(crate) suspect: Option<InstanceId>,
    /// Of the slots past the first few, which most commands never have.
    by_stream: BTreeMap<Stream, usize>,
    changed: &'a mut ChangedParts,
    /// Of the command's first record, and of its next.
    pub(crate) first_position: Position,
    next_position: Position,
    /// The keyed hash of the request id.
    pub(crate) request: Option<Nonce>,
}

/// The rest of a turn's outcome is on its [`Workbench`].
pub struct Decided {
    pub answer: Result<Answer, Refusal>,
    pub offers: Vec<Offer>,
    pub counters: Counters,
    /// The keyed hash of the request id.
    pub request: Option<Nonce>,
}

/// What all turns of one engine go by.
pub struct Setup {
    pub limits: Limits,
    pub hooks: Option<Arc<dyn Hooks>>,
    /// Keys the hashes that stand for request ids and message ids.
    pub secret: [u8; 32],
}

impl<'a> Turn<'a> {
    /// The command's records will follow `tip`.
    pub fn new(
        view: &'a mut dyn View,
        bench: &'a mut Workbench,
        Setup { limits, hooks, secret }: &'a Setup,
        random: &'a mut Random,
        time: Time,
        tip: &Tip,
    ) -> Self {
        bench.clear();
        let Workbench { slots, drafts, effects, awake, changed } = bench;
        Self {
            view,
            limits,
            hooks: hooks.as_deref(),
            random,
            secret,
            time,
            schedule_time: Time { wall_ms: time.wall_ms.max(tip.furthest_wall_ms), ..time },
            counters: tip.counters,
            actor: None,
            effects,
            offers: Vec::new(),
            streak: 0,
            steps_left: STEPS_PER_TURN,
            awake,
            errands: VecDeque::new(),
            slots,
            drafts,
            held_cursors: BTreeMap::new(),
            suspect: None,
            by_stream: BTreeMap::new(),
            changed,
            first_position: tip.position + 1,
            next_position: tip.position + 1,
            request: None,
        }
    }

    /// After a fault or a panic, this turn is good only for [`Self::suspects`].
    pub fn decide(&mut self, request: Request) -> Result<Decided, Fault> {
        let answer = match self.answer(request) {
            Ok(answer) => Ok(answer),
            Err(Error::Refused(refusal)) => Err(refusal),
            Err(Error::Fault(fault)) => return Err(fault),
        };
        self.update_index();
        for slot in self.slots.iter_mut() {
            if let State::Instance(instance) = &mut slot.state
                && let Some(root) = instance.tokens.get_mut(&ROOT_TOKEN)
            {
                root.locals.forget_short_parses();
            }
        }
        Ok(Decided {
            answer,
            offers: std::mem::take(&mut self.offers),
            counters: self.counters,
            request: self.request,
        })
    }

    /// The instances that may have made this turn fail, the likeliest first.
    pub fn suspects(&self) -> Vec<InstanceId> {
        let touched = self.slots.iter().filter_map(|slot| match slot.stream {
            Stream::Instance(id) => Some(id),
            _ => None,
        });
        self.suspect.into_iter().chain(touched).collect()
    }

    fn answer(&mut self, request: Request) -> Result<Answer, Error> {
        for (what, name) in request.names() {
            self.limits.check_name(what, name).map_err(Refusal::limit)?;
        }
        let Request { command, origin } = request;
        self.actor = origin.actor.map(|actor| Text::from(actor.name.trim())).filter(|name| !name.is_empty());
        match origin.request_id.filter(|id| !id.is_empty()) {
            None => self.execute(command),
            Some(id) => {
                let receipt = self.receipt_id(&["request", &id]);
                self.request = Some(receipt);
                self.execute_once(receipt, command)
            }
        }
    }

    pub(crate) fn execute(&mut self, command: Command) -> Result<Answer, Error> {
        let answer = self.dispatch(command);
        if answer.is_ok() {
            self.run_to_rest()?;
        }
        let is_refused = matches!(answer, Err(Error::Refused(_)));
        assert!(
            !is_refused || self.next_position == self.first_position,
            "a command is refused before its first event"
        );
        answer
    }

    /// The id of a new job or task.
    pub(crate) fn next_work(&mut self) -> WorkId {
        self.counters.work += 1;
        self.counters.work
    }
}
