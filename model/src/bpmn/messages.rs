//! Messages, their keys, and the tasks that send and receive them.

use perdure_expr::{Expression, Value};

use super::jobs;
use super::process::Process;
use super::values::is_marked;
use crate::definition::{Catch, Kind, Message, MessageIx, NodeIx, Thrown, Trigger};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::Zeebe;

impl<'d> Process<'_, 'd> {
    pub fn read_send_task(&mut self, place: NodeIx) -> Kind {
        let task = self.element(place);
        if let Some(job) = jobs::read_named(self.file, task, task) {
            self.file.shared(task, "messageRef", "message");
            return Kind::Job(job);
        }
        match self.message(task) {
            Some(message) => Kind::Throw(vec![Thrown::Message(message)]),
            None => self.read_job(place),
        }
    }

    pub fn read_receive_task(&mut self, place: NodeIx) -> Kind {
        let triggers = vec![Trigger::Message(self.awaited_message(place, self.element(place)))];
        Kind::Catch(Catch { triggers, needs_all: false, interrupting: true, attached_to: None })
    }

    pub fn awaited_message(&mut self, place: NodeIx, holder: Element<'d>) -> MessageIx {
        self.message(holder).unwrap_or_else(|| {
            let name = self.own_id_as_name(place, holder, "message");
            self.add_message(Message { name, subscription: None, properties: Vec::new() })
        })
    }

    /// The message that the `messageRef` of `holder` names.
    pub fn message(&mut self, holder: Element<'d>) -> Option<MessageIx> {
        let element = self.file.shared(holder, "messageRef", "message")?;
        if let Some(&known) = self.message_places.get(&element.index()) {
            return Some(known);
        }
        self.file.reread(element)?;
        let place = self.add_message(Message {
            name: self.name_or_id(element),
            subscription: self.subscription(element),
            properties: self.file.retrievals(element).iter().map_while(|&entry| self.path(entry)).collect(),
        });
        self.message_places.insert(element.index(), place);
        Some(place)
    }

    fn add_message(&mut self, message: Message) -> MessageIx {
        self.messages.push(message);
        self.messages.len() as MessageIx - 1
    }

    fn subscription(&self, message: Element<'d>) -> Option<Expression> {
        let subscription = message.extension(Zeebe, "subscription")?;
        let key = subscription.attribute("correlationKey")?;
        if !is_marked(key) {
            let warning =
                format!("the key is the fixed text {}; to read a variable, begin with `=`", quoted(key));
            self.file.warn(subscription, warning);
        }
        Some(self.file.expression(subscription, "correlation key", key))
    }

    fn path(&self, retrieval: Element<'d>) -> Option<Expression> {
        let path = self.file.reread(retrieval)?.child("messagePath");
        let path = path.and_then(|path| self.file.formula_in(path, "message path"));
        Some(path.unwrap_or_else(|| {
            self.file.warn(retrieval, "the `messagePath` is empty, so no key is derived from this property");
            Expression::literal(Value::Null)
        }))
    }
}
