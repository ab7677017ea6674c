//! Deliveries and their replays. One command checks a delivery's id, starts its run and puts it on record.
//!
//! The caller has checked the signature and read the body, so that a large one holds up nobody else.

use perdure_expr::Value;
use perdure_journal::{
    Answer, Cause, DefinitionEvent, DefinitionId, Delivery, DeliveryOutcome, InstanceEvent, InstanceId,
    Position, RefusalKind, Stream, Text, Variables,
};

use super::{Content, Credentials, Trigger, unknown_token};
use crate::pipeline::triggers::{TRIGGER, first_state};
use crate::run::NewInstance;
use crate::{Error, Fault, Locals, Refusal, State, Template, Turn};

/// So many are put on record from one accepted delivery, token or secret to the next: enough to show a sender that is
/// set up wrongly, while a flood of them adds nothing to the store.
const MOST_BAD_SIGNATURES: u32 = 20;

/// Pruning spares a delivery's id for so long, which outlasts the days for which senders try again.
const ID_MEMORY_MS: u64 = 7 * 24 * 3_600_000;

impl Turn<'_> {
    pub(super) fn take_delivery(
        &mut self,
        credentials: Credentials,
        content: Content,
    ) -> Result<Answer, Error> {
        use DeliveryOutcome::*;
        let definition = credentials.definition;
        let trigger = Trigger::of(&*self.latest_template(definition)?).map_err(|_| unknown_token())?;
        let stored = self.definition(definition)?;
        let webhook =
            stored.webhook.as_ref().filter(|webhook| webhook.fingerprint == credentials.fingerprint);
        let webhook = webhook.ok_or_else(unknown_token)?;
        let turned_away = |outcome| Delivery { outcome, instance: None, repeats: None };
        let why_off = trigger.why_off(stored);

        let (id, payload) = match content {
            Content::Signed { id, payload } if webhook.secret == credentials.secret => (id, payload),
            _ => {
                let wrong = "the signature is missing, or is not that of the body under the webhook's secret";
                let (outcome, why) = why_off.map_or((BadSignature, wrong), |why| (Disabled, why));
                if why_off.is_some() || webhook.bad_signatures >= MOST_BAD_SIGNATURES {
                    return Ok(Answer::Delivered {
                        number: None,
                        delivery: turned_away(outcome),
                        why: why.into(),
                    });
                }
                return self.turn_away(definition, turned_away(outcome), why);
            }
        };
        if let Some(why) = why_off {
            return self.turn_away(definition, turned_away(Disabled), why);
        }

        // One event has the same id at all the webhooks that it is sent to, so each pipeline has its own.
        let id = id.filter(|id| !id.is_empty()).or_else(|| trigger.id_in(payload.as_ref().ok()?));
        let receipt = id.as_ref().map(|id| self.receipt_id(&["delivery", &definition.to_string(), id]));
        // An expired receipt counts too, until it is pruned.
        if let Some(receipt) = receipt
            && let Some(slot) = self.find(Stream::Receipt(receipt))?
            && let State::Receipt(receipt) = &self.slots[slot].state
            && let Some(Answer::Delivered { number, delivery, .. }) = receipt.answer
        {
            let duplicate = Delivery { outcome: Duplicate, instance: delivery.instance, repeats: number };
            return self.turn_away(definition, duplicate, "");
        }

        let template = self.latest_template(definition)?;
        let variables =
            match payload.and_then(|payload| state_from(&template, &payload).map_err(Refusal::invalid)) {
                Ok(variables) => variables,
                Err(Refusal { kind, message }) => {
                    let outcome = if kind == RefusalKind::Limit { TooLarge } else { Invalid };
                    return self.turn_away(definition, turned_away(outcome), &message);
                }
            };
        if let Some(guard) = self.lack_of_room_or_space(definition)? {
            return self.turn_away(definition, turned_away(NoRoom), &guard.to_string());
        }
        let answer = self.accept(definition, &trigger, variables, id, None)?;
        if let Some(receipt) = receipt {
            self.issue_receipt(receipt, ID_MEMORY_MS, answer.clone())?;
        }
        Ok(answer)
    }

    /// Starts a run of the latest version with an accepted delivery's payload.
    pub(super) fn replay_delivery(
        &mut self,
        name: &str,
        delivery: Position,
        run: InstanceId,
    ) -> Result<Answer, Error> {
        let (definition, trigger) = self.webhook_named(name)?;
        let cannot = |why: &str| format!("delivery {delivery} cannot be replayed: {why}");
        let gone = |how| Refusal::conflict(cannot(&format!("its payload was {how} with instance {run}")));
        let source = self.find_run(run)?.ok_or_else(|| gone("pruned"))?;
        let mut sources: Vec<_> = source.instance().sources.iter().map(|(source, _)| *source).collect();
        sources.push(run);

        let (mut payload, mut id) = (None, None);
        for event in self.view.past(run, delivery + 1)?.map(|past| past.events).unwrap_or_default() {
            match event {
                InstanceEvent::VariablesSet { variables, .. } if payload.is_none() => {
                    payload = Some(Locals::from(variables).value(TRIGGER));
                }
                InstanceEvent::Delivered { id: given, .. } => id = given,
                _ => {}
            }
        }
        let payload = payload.flatten().ok_or_else(|| gone("erased"))?;
        if let Some(why) = trigger.why_off(self.definition(definition)?) {
            return Err(Refusal::conflict(cannot(why)).into());
        }
        let variables = state_from(&*self.latest_template(definition)?, &payload);
        let variables = variables.map_err(|why| Refusal::invalid(cannot(&why)))?;
        if let Some(guard) = self.lack_of_room_or_space(definition)? {
            return Err(Refusal::no_room(cannot(&guard.to_string())).into());
        }
        Ok(self.accept(definition, &trigger, variables, id, Some((delivery, sources)))?)
    }

    /// The delivery's record comes first and the run's next, which is how a list finds the one from the other.
    fn accept(
        &mut self,
        definition: DefinitionId,
        trigger: &Trigger,
        variables: Variables,
        id: Option<Text>,
        replayed: Option<(Position, Vec<InstanceId>)>,
    ) -> Result<Answer, Fault> {
        let (repeats, sources) = replayed.unzip();
        let delivery =
            Delivery { outcome: DeliveryOutcome::Accepted, instance: Some(self.next_instance()), repeats };
        let number = self.record_delivery(definition, delivery, "")?;
        let planned =
            NewInstance { definition, cause: Cause::Webhook, key: None, at: Some(trigger.node), variables };
        let instance = self.create_instance(planned)?;
        self.run(instance)?.emit(InstanceEvent::Delivered {
            delivery: number,
            sources: sources.unwrap_or_default(),
            id,
        });
        Ok(Answer::Delivered { number: Some(number), delivery, why: Text::default() })
    }

    /// A store that is full keeps no record of it.
    fn turn_away(
        &mut self,
        definition: DefinitionId,
        delivery: Delivery,
        why: &str,
    ) -> Result<Answer, Error> {
        let has_space = self.view.exceeded_size().is_none();
        let number = has_space.then(|| self.record_delivery(definition, delivery, why)).transpose()?;
        Ok(Answer::Delivered { number, delivery, why: why.into() })
    }

    fn record_delivery(
        &mut self,
        id: DefinitionId,
        delivery: Delivery,
        why: &str,
    ) -> Result<Position, Fault> {
        self.emit_definition(id, DefinitionEvent::DeliveryCame { delivery, why: why.into() })?;
        let number = self.definition(id)?.webhook.as_ref().and_then(|webhook| webhook.last_delivery);
        Ok(number.expect("it has just been applied"))
    }
}

/// The state that a run begins with. A payload that is no object gives no inputs.
fn state_from(template: &Template, payload: &Value) -> Result<Variables, String> {
    let pipeline = template.model.pipeline.as_ref().expect("only a pipeline has a webhook");
    let mut given = Locals::default();
    for input in &pipeline.inputs {
        if let Some(value) = payload.as_object().and_then(|members| members.get(&*input.name)) {
            given.set(input.name.as_str().into(), value.to_json().into());
        }
    }
    first_state(pipeline, &given, vec![(TRIGGER.into(), payload.to_json().into())].into())
}
