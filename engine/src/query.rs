//! Reads. The types here only tell one [`Query`] from another.

mod instances;
mod survey;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use perdure_journal::Text;
use perdure_recovery::At;

use crate::progress::Watcher;
use crate::read::Page;
use crate::read::audit::Subject;
pub use crate::upkeep::export::Export;
use crate::{
    BoxFuture, CarbonCopy, Copied, Definition, Delivery, Diff, DoneTask, Engine, Entry, Error, ErrorKind,
    ExportFormat, Head, HeldMessage, Instance, Moment, NodeLoad, OpenJob, Progress, Record, Result, Summary,
    Task, Trigger, Unfinished, Verification, Webhook, runtime, time, upkeep,
};
pub use instances::Instances;
pub use survey::{Outlines, TaskEntries, Versions};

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
/// # engine.deploy(include_str!("../tests/engine/order.bpmn")).await?;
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

/// See [`Engine::instance`].
pub struct Show(u64, At);
/// See [`Engine::history`].
pub struct History(Page, Subject, Option<u64>);
/// See [`Engine::held_messages`].
pub struct HeldMessages(Page, Option<Text>);
/// See [`Engine::journal`].
pub struct Journal(Page);
/// See [`Engine::jobs`].
pub struct Jobs(Page);
/// See [`Engine::tasks`].
pub struct Tasks(Page, Option<Text>);
/// See [`Engine::done_tasks`].
pub struct DoneTasks(Page, Text);
/// See [`Engine::copies`].
pub struct Copies(Page, Text, bool);
/// See [`Engine::deliveries`].
pub struct Deliveries(Page, Text);
/// See [`Engine::verify`].
pub struct Verify(Option<Head>, Watcher);
/// See [`Engine::backup`].
pub struct Backup(PathBuf, Watcher);
/// See [`Engine::draw`].
#[cfg(feature = "draw")]
pub struct Draw(u64, At);

impl Engine {
    /// An instance, as it is or as it was.
    pub fn instance(&self, id: u64) -> Query<Show> {
        self.query(Show(id, At::Latest))
    }

    /// All that has happened in an instance, oldest first.
    pub fn history(&self, instance: u64) -> Query<History> {
        self.query(History(Page::FIRST, Subject::Instance(instance), None))
    }

    /// All that has happened to a definition and its starters, oldest first.
    pub fn definition_history(&self, definition: impl AsRef<str>) -> Query<History> {
        self.query(History(Page::FIRST, Subject::Definition(definition.as_ref().into()), None))
    }

    /// Every record, oldest first. [`written_after`](Self::written_after) waits for more.
    pub fn journal(&self) -> Query<Journal> {
        self.query(Journal(Page::FIRST))
    }

    /// What changed in an instance between two positions or times. At one before its start it counts as empty.
    pub async fn diff(&self, instance: u64, from: impl Into<Moment>, to: impl Into<Moment>) -> Result<Diff> {
        let (from, to) = (from.into().stored(), to.into().stored());
        self.read(move |reading| reading.diff(instance, from, to)).await
    }

    /// The messages that are held or have joined an instance, oldest first, with why each waits.
    pub fn held_messages(&self) -> Query<HeldMessages> {
        self.query(HeldMessages(Page::FIRST, None))
    }

    /// The open jobs, oldest first.
    pub fn jobs(&self) -> Query<Jobs> {
        self.query(Jobs(Page::FIRST))
    }

    /// The open human tasks, oldest first. Those of suspended instances are left out.
    pub fn tasks(&self) -> Query<Tasks> {
        self.query(Tasks(Page::FIRST, None))
    }

    /// One open human task. Once it has been done or cancelled, it is not found.
    pub async fn task(&self, id: u64) -> Result<Task> {
        self.read(move |reading| reading.task(id)).await
    }

    /// The tasks that a user has ended by an action, by id.
    pub fn done_tasks(&self, user: impl AsRef<str>) -> Query<DoneTasks> {
        self.query(DoneTasks(Page::FIRST, user.as_ref().into()))
    }

    /// The copies that a user has been sent, by the id of their instance.
    pub fn copies(&self, user: impl AsRef<str>) -> Query<Copies> {
        self.query(Copies(Page::FIRST, user.as_ref().into(), false))
    }

    /// The named listeners that the store knows, each with the position up to which it is known to have heard all.
    pub async fn listeners(&self) -> Result<Vec<(String, u64)>> {
        let file = Arc::clone(self.file());
        runtime::unblocked(move || file.listeners()).await
    }

    /// Checks the journal's hash chain, replays all of it, and compares the indexes with what that gives.
    pub fn verify(&self) -> Query<Verify> {
        self.query(Verify(None, Watcher::default()))
    }

    /// Writes out the journal, and gives how many records or rows that was. It holds little of it in memory.
    ///
    /// Once `out` has kept it waiting for a second, the rest goes through a temporary file, so that the store is let go of.
    pub fn export(&self, out: impl Write + Send + 'static) -> Query<Export> {
        let (format, watcher) = Default::default();
        self.query(Export { out: Box::new(out), instance: None, format, watcher })
    }

    /// Copies the store, as of one commit, to a new file, while work goes on. An existing file is refused.
    /// Dropped before it is done, it leaves no file.
    ///
    /// The copy is a store. It cannot know what has run since, so the first engine that writes to it interrupts its
    /// non-idempotent jobs.
    pub fn backup(&self, path: impl AsRef<Path>) -> Query<Backup> {
        self.query(Backup(path.as_ref().into(), Watcher::default()))
    }

    /// An SVG of an instance, with its path, tokens and incidents. It needs the cargo feature `draw`.
    #[cfg(feature = "draw")]
    pub fn draw(&self, instance: u64) -> Query<Draw> {
        self.query(Draw(instance, At::Latest))
    }

    /// Every definition that has ever been deployed, by id.
    pub async fn definitions(&self) -> Result<Vec<Definition>> {
        self.read(|reading| reading.definitions()).await
    }

    /// Where the tokens of a definition's unfinished instances rest, by node: in one version, or else the latest.
    /// It goes through index rows, and reads only the instances that have 64 tokens or more.
    pub async fn load(&self, definition: impl AsRef<str>, version: Option<u32>) -> Result<Vec<NodeLoad>> {
        let definition = Text::from(definition.as_ref());
        self.read(move |reading| reading.load(&definition, version)).await
    }

    /// How many unfinished instances each version has, of those that have any. It reads only the index.
    pub async fn unfinished(&self) -> Result<Vec<Unfinished>> {
        self.read(|reading| reading.unfinished()).await
    }

    /// The file that a version of a definition, or else the latest, was deployed from.
    pub async fn source(&self, definition: impl AsRef<str>, version: Option<u32>) -> Result<Vec<u8>> {
        let definition = Text::from(definition.as_ref());
        self.read(move |reading| reading.source(&definition, version)).await
    }

    /// An SVG of a version of a definition, or else the latest, with its [load](Self::load). It needs the cargo
    /// feature `draw`.
    #[cfg(feature = "draw")]
    pub async fn draw_definition(&self, definition: impl AsRef<str>, version: Option<u32>) -> Result<String> {
        let (definition, limits) = (Text::from(definition.as_ref()), self.limits().for_reading());
        self.read(move |reading| reading.draw_definition(&definition, version, limits)).await?
    }

    /// The triggers of a pipeline's latest version, in the order of its file. A process has none.
    pub async fn triggers(&self, definition: impl AsRef<str>) -> Result<Vec<Trigger>> {
        let definition = Text::from(definition.as_ref());
        self.read(move |reading| reading.triggers(&definition)).await
    }

    /// A pipeline's webhook, with its token. Show it only to those who may start runs and rotate it.
    pub async fn webhook(&self, definition: impl AsRef<str>) -> Result<Webhook> {
        let (definition, secret) = (Text::from(definition.as_ref()), self.store_secret().await?);
        self.read(move |reading| reading.webhook(&definition, &secret)).await
    }

    /// Whether this is some webhook's token. Ask before reading a stranger's body, to [deliver](Self::deliver) it.
    pub async fn has_webhook_token(&self, token: impl AsRef<str>) -> Result<bool> {
        let token = Text::from(token.as_ref());
        self.read(move |reading| Ok(reading.credentials(&token)?.is_some())).await
    }

    /// The deliveries to a pipeline's webhook that are on record, newest first.
    pub fn deliveries(&self, definition: impl AsRef<str>) -> Query<Deliveries> {
        self.query(Deliveries(Page::FIRST, definition.as_ref().into()))
    }

    async fn store_secret(&self) -> Result<[u8; 32]> {
        let file = Arc::clone(self.file());
        runtime::unblocked(move || file.secret()).await
    }

    fn query<K>(&self, kind: K) -> Query<K> {
        Query { engine: self.clone(), kind }
    }
}

impl Query<Show> {
    /// As it was at a position of the journal. A position inside one command's records means that command's end.
    pub fn at(mut self, position: u64) -> Self {
        self.kind.1 = At::Position(position);
        self
    }

    /// As it was at a position or a time.
    pub fn at_moment(mut self, moment: Moment) -> Self {
        self.kind.1 = moment.stored();
        self
    }

    /// As it was at a time.
    pub fn at_time(mut self, time: SystemTime) -> Self {
        self.kind.1 = At::Time(time::wall_ms(time));
        self
    }
}

impl Query<History> {
    /// Newest first, from below this position. It takes the place of [`after`](Self::after).
    pub fn before(mut self, position: u64) -> Self {
        self.kind.2 = Some(position);
        self
    }
}

impl Query<HeldMessages> {
    /// Only those of this name.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.kind.1 = Some(name.as_ref().into());
        self
    }
}

impl Query<Tasks> {
    /// Only those that this user may act on: their own, and those that are open to anyone.
    pub fn for_user(mut self, user: impl AsRef<str>) -> Self {
        self.kind.1 = Some(user.as_ref().into());
        self
    }
}

impl Query<Copies> {
    /// With this, only those that they have not marked read.
    pub fn unread(mut self, unread_only: bool) -> Self {
        self.kind.2 = unread_only;
        self
    }
}

impl Query<Verify> {
    /// A head that was noted earlier. With it, a journal that has been cut short or rewritten is found too.
    pub fn head(mut self, head: Head) -> Self {
        self.kind.0 = Some(head);
        self
    }
}

impl Query<Export> {
    /// Only this instance.
    pub fn instance(mut self, id: u64) -> Self {
        self.kind.instance = Some(id);
        self
    }

    /// JSON lines by default.
    pub fn format(mut self, format: ExportFormat) -> Self {
        self.kind.format = format;
        self
    }
}

#[cfg(feature = "draw")]
impl Query<Draw> {
    /// As it was at a position or a time.
    pub fn at(mut self, moment: impl Into<Moment>) -> Self {
        self.kind.1 = moment.into().stored();
        self
    }
}

macro_rules! watched {
    ($($kind:ident.$watcher:tt),*) => {$(
        impl Query<$kind> {
            /// Is told now and then how far it has come.
            pub fn progress(mut self, watch: impl FnMut(Progress) + Send + 'static) -> Self {
                self.kind.$watcher = Watcher::new(watch);
                self
            }
        }
    )*};
}

watched!(Verify.1, Backup.1, Export.watcher);

macro_rules! paged {
    ($($kind:ident),*) => {$(
        impl Query<$kind> {
            /// Goes on after the last id, or for history the last position, of the page before.
            pub fn after(mut self, last: u64) -> Self {
                self.kind.0.after = last;
                self
            }

            /// The length of the page: 1,000 by default.
            pub fn limit(mut self, limit: usize) -> Self {
                self.kind.0.limit = limit;
                self
            }
        }
    )*};
}
paged!(
    Outlines,
    TaskEntries,
    Instances,
    History,
    HeldMessages,
    Journal,
    Jobs,
    Tasks,
    DoneTasks,
    Copies,
    Deliveries
);

macro_rules! answered {
    ($($kind:ident($($part:ident),*) by $read:ident -> $answer:ty;)*) => {$(
        impl IntoFuture for Query<$kind> {
            type Output = Result<$answer>;
            type IntoFuture = BoxFuture<Self::Output>;

            fn into_future(self) -> Self::IntoFuture {
                let Self { engine, kind: $kind($($part),*) } = self;
                Box::pin(async move { engine.read(move |reading| reading.$read($($part),*)).await })
            }
        }
    )*};
}
answered! {
    Show(id, at) by instance -> Instance;
    Instances(page, wanted) by instances -> Vec<Summary>;
    History(page, subject, before) by history -> Vec<Record>;
    HeldMessages(page, name) by held_messages -> Vec<HeldMessage>;
    Journal(page) by journal -> Vec<Entry>;
    Versions(wanted) by versions -> Vec<crate::Version>;
    Outlines(page, wanted) by outlines -> Vec<crate::Outline>;
    TaskEntries(page, wanted) by task_entries -> Vec<crate::TaskEntry>;
    Jobs(page) by jobs -> Vec<OpenJob>;
    Tasks(page, user) by tasks -> Vec<Task>;
    DoneTasks(page, user) by done_tasks -> Vec<DoneTask>;
    Copies(page, user, unread_only) by copies -> Vec<CarbonCopy>;
    Deliveries(page, definition) by deliveries -> Vec<Delivery>;
}

impl IntoFuture for Query<Verify> {
    type Output = Result<Verification>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind: Verify(head, watcher) } = self;
        let file = Arc::clone(engine.file());
        Box::pin(async move {
            let mut found = engine.read(move |reading| reading.verify(head, watcher)).await?;
            // A damaged record or row is on a damaged page too, which would be no news.
            if found.is_ok() {
                let damage = runtime::unblocked(move || file.damage_to_pages()).await?;
                found.problems.extend(damage.map(crate::Problem::of_pages));
            }
            Ok(found)
        })
    }
}

impl IntoFuture for Query<Backup> {
    type Output = Result<Copied>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind: Backup(path, watcher) } = self;
        let file = Arc::clone(engine.file());
        Box::pin(async move {
            let copied = upkeep::copy::while_awaited(move |caller| {
                upkeep::copy::backup(&file, &path, watcher, caller)
            })
            .await;
            // This may be the last clone, which keeps the file open.
            drop(engine);
            copied
        })
    }
}

impl IntoFuture for Query<Export> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind } = self;
        Box::pin(async move {
            let outlet = engine.read(|reading| reading.export(kind)).await?;
            let written =
                runtime::unblocked(|| Ok(outlet.and_then(|(count, spool)| spool.finish().map(|()| count))))
                    .await?;
            written.map_err(|error| {
                Error::new(ErrorKind::Io, format_args!("the export cannot be written: {error}"))
            })
        })
    }
}

#[cfg(feature = "draw")]
impl IntoFuture for Query<Draw> {
    type Output = Result<String>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind: Draw(id, at) } = self;
        let limits = engine.limits().for_reading();
        Box::pin(async move { engine.read(move |reading| reading.draw(id, at, limits)).await? })
    }
}

impl<K> fmt::Debug for Query<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").finish_non_exhaustive()
    }
}
