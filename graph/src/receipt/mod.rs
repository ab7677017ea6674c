//! The memory that makes a repeated request id or message id harmless.

mod kind;

use perdure_journal::{Answer, Nonce, Position, ReceiptEvent, RefusalKind, Stream, Text};
use serde::{Deserialize, Serialize};

use crate::index::Row;
use crate::limits::REQUEST_MEMORY_MS;
use crate::nodes::job;
use crate::{Command, Error, Fault, Refusal, Stamp, State, Turn};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    id: Nonce,
    /// In elapsed time.
    pub(crate) expires_ms: i64,
    command: Text,
    pub(crate) answer: Option<Answer>,
    refusal: Text,
    /// Some record of it has the words of a refusal.
    has_words: bool,
    pub(crate) erased_at: Option<Position>,
}

impl Receipt {
    pub(crate) fn blank(id: Nonce) -> Self {
        Self { id, ..Self::default() }
    }

    pub(crate) fn apply(&mut self, event: ReceiptEvent, stamp: Stamp) {
        match event {
            ReceiptEvent::Issued { lasts_ms, command, answer, refusal } => {
                self.command = command;
                self.has_words |= !refusal.is_empty();
                (self.expires_ms, self.answer, self.refusal) =
                    (stamp.time.after(lasts_ms), Some(answer), refusal);
            }
            ReceiptEvent::Erased {} => self.erased_at = Some(stamp.position),
        }
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        let expiry =
            self.answer.as_ref().map(|_| Row::ReceiptExpiry { at_ms: self.expires_ms, receipt: self.id });
        expiry.into_iter().chain(self.has_words.then_some(Row::Refusal(self.id))).collect()
    }
}

impl Turn<'_> {
    /// Keyed, so that the journal gives away nothing of the ids that callers choose.
    pub(crate) fn receipt_id(&self, parts: &[&str]) -> Nonce {
        let mut hasher = blake3::Hasher::new_keyed(self.secret);
        for part in parts {
            hasher.update(&(part.len() as u64).to_be_bytes()).update(part.as_bytes());
        }
        let mut id = Nonce::default();
        hasher.finalize_xof().fill(&mut id);
        id
    }

    /// The receipt, unless there is none or it has expired.
    pub(crate) fn receipt(&mut self, id: Nonce) -> Result<Option<Receipt>, Fault> {
        Ok(match self.find(Stream::Receipt(id))?.map(|slot| &self.slots[slot].state) {
            Some(State::Receipt(receipt)) if receipt.expires_ms > self.time.elapsed_ms => {
                Some(Receipt::clone(receipt))
            }
            _ => None,
        })
    }

    /// For the id of a message or a delivery.
    pub(crate) fn issue_receipt(&mut self, id: Nonce, lasts_ms: u64, answer: Answer) -> Result<(), Fault> {
        self.emit_receipt(
            id,
            ReceiptEvent::Issued { lasts_ms, command: Text::default(), answer, refusal: Text::default() },
        )
    }

    fn remember(&mut self, id: Nonce, command: &str, answer: Answer, refusal: &str) -> Result<(), Fault> {
        let (lasts_ms, command, refusal) = (REQUEST_MEMORY_MS, command.into(), refusal.into());
        self.emit_receipt(id, ReceiptEvent::Issued { lasts_ms, command, answer, refusal })
    }

    pub(crate) fn emit_receipt(&mut self, id: Nonce, event: ReceiptEvent) -> Result<(), Fault> {
        let slot = self.find_or_create(Stream::Receipt(id))?;
        if let (State::Receipt(receipt), stamp) = self.record(slot, &event) {
            receipt.apply(event, stamp);
        }
        Ok(())
    }

    pub(crate) fn execute_once(&mut self, id: Nonce, command: Command) -> Result<Answer, Error> {
        let (request, mut earlier_slices) = (self.name_request(&command), None);
        if let Some(Receipt { command: first, answer: Some(answer), refusal, .. }) = self.receipt(id)? {
            match answer {
                _ if *first != *request => {
                    let first = first.split(kind::DIGEST_MARK).next().unwrap_or_default();
                    let words = format!(
                        "the request id has been used for another request ({first}); choose a new one"
                    );
                    return Err(Refusal::conflict(words).into());
                }
                Answer::Refused(kind) => {
                    let words = if refusal.is_empty() { "this request was refused before" } else { &refusal };
                    return Err(Refusal { kind, message: words.into() }.into());
                }
                Answer::Pruned(so_far) if !so_far.is_done => earlier_slices = Some(so_far),
                Answer::Leased(ref jobs) => return Ok(job::offer_again(self, jobs).map(|()| answer.clone())?),
                _ => return Ok(answer),
            }
        }
        let is_poll = matches!(command, Command::Lease { is_poll: true, .. });
        let mut answer = self.execute(command);
        if let (Ok(Answer::Pruned(total)), Some(earlier)) = (&mut answer, earlier_slices) {
            total.instances += earlier.instances;
            total.records += earlier.records;
        }
        match &answer {
            Ok(Answer::Leased(jobs)) if is_poll && jobs.is_empty() => {}
            Ok(answer) => self.remember(id, &request, answer.clone(), "")?,
            Err(Error::Fault(_)) => {}
            // Or refusals would go on filling a store that is full.
            Err(Error::Refused(Refusal { kind: RefusalKind::Limit | RefusalKind::NoRoom, .. }))
                if self.view.exceeded_size().is_some() => {}
            Err(Error::Refused(refusal)) => {
                self.remember(id, &request, Answer::Refused(refusal.kind), &refusal.message)?;
            }
        }
        answer
    }
}
