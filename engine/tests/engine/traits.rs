//! The traits that the compiler gives unasked, which a change of a private field could take away.

use std::fmt::Debug;

use perdure::*;

const fn shared<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
const fn sent<T: Debug + Send + 'static>() {}
const fn awaited<T: IntoFuture<IntoFuture: Send + 'static> + Debug + Send + 'static>() {}

macro_rules! each {
    ($check:ident: $($type:ty),*) => { const _: () = { $($check::<$type>();)* }; };
}

each!(shared: Engine, Error, Job, JobError, Json, Lease, Head, Limits, StepOutput, FileDirectory, Notice);
each!(shared: Instance, Summary, Outline, Definition, Version, Trigger, Task, TaskEntry, HeldMessage, JournalEntry);
each!(shared: Diff, Verification, Metrics, Deployment, Published, Delivered, Delivery, Webhook, Checked, Copied);
each!(sent: Builder, Script);
each!(awaited: Rewrite, Request<request::Plain>, Request<request::Deploy>, Request<request::Start>);
each!(awaited: Request<request::Publish>, Request<request::Take>, Request<request::Prune>, Request<request::Act>);
each!(awaited: Query<query::Show>, Query<query::Instances>, Query<query::Verify>, Query<query::Export>);

/// So that a program can make these calls in a task that it spawns.
#[expect(dead_code, reason = "it only has to compile")]
fn futures_are_sent(engine: &Engine) -> impl Send {
    let opened = Engine::builder().open("perdure.db");
    (
        opened,
        engine.ended(1),
        engine.idle(),
        engine.shutdown(),
        engine.definitions(),
        engine.instances().count(),
    )
}
