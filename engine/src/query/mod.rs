//! Reads. The types here only tell one [`Query`] from another.

mod definitions;
#[cfg(feature = "draw")]
mod drawing;
mod history;
mod instances;
mod people;
mod upkeep;
mod waiting;
mod webhooks;

use std::fmt;

use crate::Engine;
pub use crate::upkeep::export::Export;
pub use definitions::Versions;
#[cfg(feature = "draw")]
pub use drawing::Draw;
pub use history::{History, Journal};
pub use instances::{Instances, Outlines, Show};
pub use people::{Copies, DoneTasks, TaskEntries, Tasks};
pub use upkeep::{Backup, Verify};
pub use waiting::{HeldMessages, Jobs};
pub use webhooks::Deliveries;

/// A read that is made by awaiting it. It sees the store as of one commit, and never waits for the writer.
///
/// Lists come in pages, and a page that is shorter than its limit is the last. They leave out what is
/// damaged, and [`Engine::passed_over`] names that.
///
/// ```
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
/// # engine.deploy(include_str!("../../tests/engine/order.bpmn")).await?;
/// # for _ in 0..3 { engine.start("order").await?; }
/// let active = || engine.instances().state(perdure::InstanceState::Active).limit(2);
/// let first = active().await?;
/// let second = active().after(first[1].id).await?;
/// assert_eq!(second.len(), 1);
/// # Ok(())
/// # }
/// ```
#[must_use = "a query does nothing until it is awaited"]
pub struct Query<K> {
    engine: Engine,
    kind: K,
}

impl Engine {
    fn query<K>(&self, kind: K) -> Query<K> {
        Query { engine: self.clone(), kind }
    }
}

impl<K> fmt::Debug for Query<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").finish_non_exhaustive()
    }
}

macro_rules! paged {
    ($($kind:ident),*) => {$(
        impl Query<$kind> {
            /// Goes on after the last id, or for records the last position, of the page before.
            pub fn after(mut self, last: u64) -> Self {
                self.kind.page.after = last;
                self
            }

            /// The length of the page: 1,000 by default.
            pub fn limit(mut self, limit: usize) -> Self {
                self.kind.page.limit = limit;
                self
            }
        }
    )*};
}
use paged;

/// Each kind is answered by the method of `Reading` that takes its fields.
macro_rules! answered {
    ($($kind:ident { $($field:ident),* } by $read:ident -> $answer:ty;)*) => {$(
        impl IntoFuture for Query<$kind> {
            type Output = crate::Result<$answer>;
            type IntoFuture = crate::BoxFuture<Self::Output>;

            fn into_future(self) -> Self::IntoFuture {
                let Self { engine, kind: $kind { $($field),* } } = self;
                Box::pin(async move { engine.read(move |reading| reading.$read($($field),*)).await })
            }
        }
    )*};
}
use answered;
