//! Reads of a pipeline's webhook.

use std::sync::Arc;

use perdure_journal::Text;

use super::{Query, answered, paged};
use crate::read::Page;
use crate::{Delivery, Engine, Result, Webhook, runtime};

/// # Reading webhooks
impl Engine {
    /// A pipeline's webhook, with its token. Show it only to those who may start runs and rotate it.
    pub async fn webhook(&self, definition: impl AsRef<str>) -> Result<Webhook> {
        let (definition, file) = (Text::from(definition.as_ref()), Arc::clone(self.file()));
        let secret = runtime::unblocked(move || file.secret()).await?;
        self.read(move |reading| reading.webhook(&definition, &secret)).await
    }

    /// Whether this is some webhook's token. Ask before reading a stranger's body, to [deliver](Self::deliver) it.
    pub async fn has_webhook_token(&self, token: impl AsRef<str>) -> Result<bool> {
        let token = Text::from(token.as_ref());
        self.read(move |reading| Ok(reading.credentials(&token)?.is_some())).await
    }

    /// The deliveries to a pipeline's webhook that are on record, newest first.
    pub fn deliveries(&self, definition: impl AsRef<str>) -> Query<Deliveries> {
        self.query(Deliveries { page: Page::FIRST, definition: definition.as_ref().into() })
    }
}

/// See [`Engine::deliveries`].
pub struct Deliveries {
    page: Page,
    definition: Text,
}

paged!(Deliveries);
answered! {
    Deliveries { page, definition } by deliveries -> Vec<Delivery>;
}
