//! Copies (CC) of instances.

use perdure::InstanceState;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, Operation, Page, Time, names};
use crate::Problem;

/// One person's copy of an instance.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CarbonCopy {
    /// The id of the instance.
    pub instance: u64,
    /// Whose it is.
    pub user: String,
    /// The id of the instance's definition.
    pub definition: String,
    /// Where the instance is in its life.
    #[schema(value_type = names::InstanceState)]
    pub state: InstanceState,
    /// Who started the instance.
    pub initiator: Option<String>,
    /// Whether they have marked it read.
    pub read: bool,
    /// When it was sent.
    pub sent: Time,
}

impl From<perdure::CarbonCopy> for CarbonCopy {
    fn from(copy: perdure::CarbonCopy) -> Self {
        let perdure::CarbonCopy { instance, user, definition, state, initiator, read, sent, .. } = copy;
        Self { instance, user, definition, state, initiator, read, sent: Time(sent) }
    }
}

paged! {
    /// Lists the copies that a user has been sent.
    ListCopies -> Page<CarbonCopy> {
        /// The caller by default.
        #[serde(rename = "for")]
        pub user: Option<String>,
        /// Only those that are not marked read.
        #[serde(default)]
        pub unread: bool,
    }
}

route!(ListCopies: GET "/copies" () for [Reader, User]);

impl Operation for ListCopies {
    type Answer = Page<CarbonCopy>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let query = context.engine().copies(context.whose_or_own(self.user)?).unread(self.unread);
        let rows = |after, limit| query.after(after).limit(limit);
        Page::read(&context, (self.after, self.limit), rows, |copy: &CarbonCopy| copy.instance).await
    }
}

/// Sends copies of an instance, which lets their users see it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SendCopies {
    /// Its id.
    #[serde(skip)]
    pub instance: u64,
    /// Who gets one. Blanks and those who have one are left out.
    pub to: Vec<String>,
}

/// Who has a copy of an instance.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Copies {
    /// Its id.
    pub instance: u64,
    /// Their users.
    pub users: Vec<String>,
}

route!(SendCopies: POST "/instances/{instance}/copies" (instance: u64) for [User]);

impl Operation for SendCopies {
    type Answer = Copies;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let Self { instance, to } = self;
        context.must_be_concerned_with(instance).await?;
        context.sign(context.engine().send_copies(instance, to)).await?;
        let copies = context.engine().instance(instance).await?.copies;
        Ok(Copies { instance, users: copies.into_iter().map(|copy| copy.user).collect() })
    }
}
