//! Where a command's operations are performed: on the store's file, or by a server. The command cannot tell which.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use perdure::{Builder, Engine};
use perdure_server::Problem;
use perdure_server::api::{Context, Instance, Operation, Paged, ShowInstance, Signature, Whole};
use serde::Serialize;

use crate::args::Global;
use crate::client::Client;
use crate::table::{Cell, Table};
use crate::{json, meter, output};

pub struct Session<'a> {
    global: &'a Global,
    pub place: Place,
    damaged: Mutex<BTreeSet<String>>,
}

pub enum Place {
    File(Engine),
    Server(Client),
}

impl Global {
    /// One read.
    pub async fn ask<O: Operation<Answer: Whole>>(&self, operation: O) -> Result<O::Answer> {
        self.reading().await?.call(operation).await
    }

    /// One change.
    pub async fn tell<O: Operation<Answer: Whole>>(&self, operation: O) -> Result<O::Answer> {
        self.change(async |session| session.call(operation).await).await
    }

    /// Prints a list: as JSON, or as the rows of a table.
    pub async fn list<O: Paged<Answer: Whole, Item: Serialize>, const COLUMNS: usize>(
        &self,
        list: O,
        heading: [&'static str; COLUMNS],
        row: impl Fn(O::Item) -> [Cell; COLUMNS],
        otherwise: &str,
    ) -> Result<()> {
        let (session, mut table) = (self.reading().await?, Table::new(heading));
        session.visit(list, |item| if self.json { json::print(item) } else { table.row(row(item)) }).await?;
        if !self.json {
            table.finish(otherwise);
        }
        session.warn_of_damage();
        Ok(())
    }

    pub async fn reading(&self) -> Result<Session<'_>> {
        Ok(match &self.server {
            Some(url) => Session::new(self, Place::Server(Client::new(url)?)),
            None => self.on(&self.read().await?),
        })
    }

    /// Changes a store that exists, and runs no jobs but the directory's.
    pub async fn change<T>(&self, act: impl AsyncFnOnce(&Session) -> Result<T>) -> Result<T> {
        self.change_with(Engine::builder().create(false), act).await
    }

    pub async fn change_with<T>(
        &self,
        builder: Builder,
        act: impl AsyncFnOnce(&Session) -> Result<T>,
    ) -> Result<T> {
        if self.server.is_none() {
            return self.write(builder, async |engine, _| act(&self.on(engine)).await).await;
        }
        if self.directory.is_some() || self.without_hooks {
            let note =
                "note: --directory and --without-hooks are the server's to give, and have no effect here";
            output::aside(output::paint(output::DIM, note));
        }
        act(&self.reading().await?).await
    }

    /// For a command that has opened the file itself.
    pub fn on(&self, engine: &Engine) -> Session<'_> {
        Session::new(self, Place::File(engine.clone()))
    }
}

impl<'a> Session<'a> {
    fn new(global: &'a Global, place: Place) -> Self {
        Self { global, place, damaged: Mutex::default() }
    }

    pub async fn call<O: Operation<Answer: Whole>>(&self, operation: O) -> Result<O::Answer> {
        self.call_part("", operation).await
    }

    /// For a command that makes several changes, each of which needs a request id of its own.
    pub async fn call_part<O: Operation<Answer: Whole>>(
        &self,
        part: &str,
        operation: O,
    ) -> Result<O::Answer> {
        let signature = self.signature(part);
        match &self.place {
            Place::File(engine) => Ok(operation.perform(Context::new(engine, signature)).await?),
            Place::Server(client) => client.call(operation, &signature).await,
        }
    }

    /// On a file, it shows how far the work has come.
    pub async fn call_watched<O: Operation<Answer: Whole>>(
        &self,
        doing: &'static str,
        operation: O,
    ) -> Result<O::Answer> {
        let Place::File(engine) = &self.place else { return self.call(operation).await };
        let context = Context::new(engine, self.signature("")).progress(meter::watch(self.global, doing));
        Ok(operation.perform(context).await?)
    }

    pub async fn instance(&self, id: u64) -> Result<Instance> {
        self.call(ShowInstance { instance: id, ..Default::default() }).await
    }

    /// Visits a list until it ends, or nobody reads our output any more.
    pub async fn visit<O: Paged<Answer: Whole>>(
        &self,
        list: O,
        mut visit: impl FnMut(O::Item),
    ) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.call(list.page(after)).await?;
            self.damaged.lock().unwrap_or_else(PoisonError::into_inner).extend(page.damaged);
            page.items.into_iter().for_each(&mut visit);
            after = page.next;
            if after.is_none() || output::is_closed() {
                return Ok(());
            }
        }
    }

    fn signature(&self, part: &str) -> Signature {
        let Global { actor, reason, request_id, .. } = self.global;
        Signature {
            actor: actor.clone(),
            reason: reason.clone(),
            request_id: request_id.as_ref().map(|id| format!("{id}{part}")),
        }
    }

    /// Says what is missing from the lists that it has read.
    pub fn warn_of_damage(&self) {
        let damaged: Vec<_> = match &self.place {
            Place::File(engine) => engine.passed_over(),
            Place::Server(_) => {
                self.damaged.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
            }
        };
        if !damaged.is_empty() {
            let (warning, names) = (output::paint(output::NOTICE, "warning:"), output::some_of(&damaged));
            let advice =
                format!("left out for damage: {names}; `{} verify` tells more", self.global.invocation());
            output::aside(format_args!("{warning} {}", output::escape(advice)));
        }
    }
}

pub fn is_refusal(error: &anyhow::Error, code: &str) -> bool {
    error.downcast_ref::<Problem>().is_some_and(|problem| problem.code == code)
}

/// For what only adds advice to an answer, and may be more than the token's role can read.
pub fn if_allowed<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if is_refusal(&error, "wrong-role") || is_refusal(&error, "forbidden") => Ok(None),
        read => read.map(Some),
    }
}
