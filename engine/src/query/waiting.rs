//! Reads of what waits to be taken: jobs and messages.

use perdure_journal::Text;

use super::{Query, answered, paged};
use crate::read::Page;
use crate::{Engine, HeldMessage, OpenJob};

/// # Reading jobs and messages
impl Engine {
    /// The open jobs, oldest first.
    pub fn jobs(&self) -> Query<Jobs> {
        self.query(Jobs { page: Page::FIRST })
    }

    /// The messages that are held or have joined an instance, oldest first, with why each waits.
    pub fn held_messages(&self) -> Query<HeldMessages> {
        self.query(HeldMessages { page: Page::FIRST, name: None })
    }
}

/// See [`Engine::jobs`].
pub struct Jobs {
    page: Page,
}

/// See [`Engine::held_messages`].
pub struct HeldMessages {
    page: Page,
    name: Option<Text>,
}

impl Query<HeldMessages> {
    /// Only those of this name.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.kind.name = Some(name.as_ref().into());
        self
    }
}

paged!(Jobs, HeldMessages);
answered! {
    Jobs { page } by jobs -> Vec<OpenJob>;
    HeldMessages { page, name } by held_messages -> Vec<HeldMessage>;
}
