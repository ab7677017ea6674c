//! Held messages.

use perdure::{HoldCause, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, Given, Operation, Page, Time, names};
use crate::Problem;

paged! {
    /// Lists the messages that are held or have joined an instance, oldest first, with why each waits.
    ListHeldMessages -> Page<HeldMessage> {
        /// Only those of this name.
        pub name: Option<String>,
    }
}

/// A message that is kept until something takes it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HeldMessage {
    /// Unique in its store. It is not the id that it was published with.
    #[serde(rename = "message")]
    pub id: u64,
    /// What it was published as.
    pub name: String,
    /// As it was published.
    pub key: Option<String>,
    /// What it brings.
    #[schema(value_type = Object)]
    pub variables: Json,
    /// When it came.
    pub since: Time,
    /// When its time to live ends. Null if that has passed, and it is kept only until there is room.
    pub expires: Option<Time>,
    /// Why it waits: once for each definition that names it and may yet take it, or else once for none.
    pub holds: Vec<Hold>,
}

/// Why a message has not been taken.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    /// Which sort of reason it is.
    #[schema(value_type = names::HoldCause)]
    pub cause: HoldCause,
    /// The id of the definition that it is kept for.
    pub definition: Option<String>,
    /// The message's own key, or the one that this definition derives.
    pub key: Option<String>,
    /// The unfinished instance that it seems to be for.
    pub instance: Option<u64>,
    /// A sentence, for people.
    pub text: String,
}

impl From<perdure::HeldMessage> for HeldMessage {
    fn from(
        perdure::HeldMessage { id, name, key, variables, since, expires, holds, .. }: perdure::HeldMessage,
    ) -> Self {
        let hold = |perdure::Hold { cause, definition, key, instance, text, .. }| Hold {
            cause,
            definition,
            key,
            instance,
            text,
        };
        let holds = holds.into_iter().map(hold).collect();
        Self { id, name, key, variables, since: Time(since), expires: expires.map(Time), holds }
    }
}

route!(ListHeldMessages: GET "/messages" () for [Reader]);

impl Operation for ListHeldMessages {
    type Answer = Page<HeldMessage>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let query = context.engine().held_messages().given(self.name, |query, name| query.name(name));
        let rows = |after, limit| query.after(after).limit(limit);
        Page::read(&context, (self.after, self.limit), rows, |message: &HeldMessage| message.id).await
    }
}
