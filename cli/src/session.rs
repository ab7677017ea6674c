//! One command's use of the store, and of the options that every command has.

use std::fmt::Display;
use std::io::IsTerminal;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perdure::{Builder, Engine, ErrorKind, FileDirectory, Request};

use crate::args::{Global, exit_at_misuse};
use crate::json::Object;
use crate::output::{self, DIM};
use crate::stop::Stop;

/// How many rows of a list are read at a time.
pub const PAGE: usize = 1_000;

impl Global {
    /// Opens the store so that no byte of it changes, whether or not another process is writing.
    pub async fn read(&self) -> Result<Engine> {
        self.open(Engine::builder().read_only(true)).await
    }

    /// Changes a store that exists, and runs no jobs but the directory's.
    pub async fn change<T>(&self, act: impl AsyncFnOnce(&Engine) -> Result<T>) -> Result<T> {
        self.write(Engine::builder().create(false), async |engine, _| act(engine).await).await
    }

    /// Fires what is due, acts, lets all that follows from it happen, and closes the store cleanly.
    ///
    /// `builder` may have handlers, which are at work from the start.
    pub async fn write<T>(
        &self,
        builder: Builder,
        act: impl AsyncFnOnce(&Engine, &Stop) -> Result<T>,
    ) -> Result<T> {
        let directory = self.directory.as_ref().map(FileDirectory::open).transpose()?;
        self.write_without_directory(builder.given(directory, Builder::directory), act).await
    }

    /// As [`write`](Self::write), with only the handlers that `builder` has.
    pub async fn write_without_directory<T>(
        &self,
        builder: Builder,
        act: impl AsyncFnOnce(&Engine, &Stop) -> Result<T>,
    ) -> Result<T> {
        let builder = builder.without_hooks(self.without_hooks).given(self.max_size, Builder::max_size);
        let stop = Stop::listen().context("cannot listen for signals")?;
        let engine =
            stop.unless_stopped(self.open(builder)).await.context("stopped before the store was open")??;
        let result = act(&engine, &stop).await;
        let idle = stop.unless_stopped(engine.idle()).await.transpose();
        let closed = engine.shutdown().await;
        let answer = result?;
        idle.and(closed)?;
        Ok(answer)
    }

    async fn open(&self, builder: Builder) -> Result<Engine> {
        builder.open(&self.store).await.map_err(|error| self.explain_opening(error))
    }

    pub fn explain_opening(&self, error: perdure::Error) -> anyhow::Error {
        match error.kind() {
            ErrorKind::StoreMissing => anyhow::anyhow!(
                "there is no store at {}; `deploy` or `run` creates one, and --store names another",
                self.store.display()
            ),
            _ => error.into(),
        }
    }

    /// Says what is missing from the lists that were read.
    fn warn_of_damage(&self, engine: &Engine) {
        let damaged = engine.passed_over();
        if !damaged.is_empty() {
            let (warning, names) = (output::paint(output::NOTICE, "warning:"), output::some_of(&damaged));
            let advice = format!("left out for damage: {names}; `{} verify` tells more", self.invocation());
            output::aside(format_args!("{warning} {}", output::escape(advice)));
        }
    }

    /// As [`read`](Self::read), for a list.
    pub async fn list(&self) -> Result<Listing<'_>> {
        Ok(Listing { global: self, engine: self.read().await? })
    }

    /// Adds the actor, the reason and the request id.
    pub fn signed<K>(&self, request: Request<K>) -> Request<K> {
        self.signed_part("", request)
    }

    /// For a command that makes several requests, each of which needs an id of its own.
    pub fn signed_part<K>(&self, part: &str, request: Request<K>) -> Request<K> {
        request
            .given(self.actor.as_ref(), Request::actor)
            .given(self.reason.as_ref(), Request::reason)
            .given(self.request_id.as_ref().map(|id| format!("{id}{part}")), Request::request_id)
    }

    /// Whose list is meant.
    pub fn user<'a>(&'a self, named: Option<&'a str>) -> &'a str {
        named.or(self.actor.as_deref()).unwrap_or_else(|| {
            exit_at_misuse(
                clap::error::ErrorKind::MissingRequiredArgument,
                "say whose to list, with --for USER",
            )
        })
    }

    /// Adds, to a refusal of someone with no name, how to give one.
    pub fn explain(&self, error: perdure::Error) -> anyhow::Error {
        match error.kind() {
            ErrorKind::Forbidden if self.actor.is_none() => {
                anyhow::anyhow!("{error} (no --actor NAME was given)")
            }
            _ => error.into(),
        }
    }

    pub fn answer(&self, json: Object, sentence: impl Display) {
        if self.json { output::json(json) } else { output::say(sentence) }
    }

    /// Offers the next command to try.
    pub fn suggest(&self, arguments: impl Display) {
        if !self.json {
            output::line(output::paint(DIM, format_args!("Next: {} {arguments}", self.invocation())));
        }
    }

    /// How a command on this store, and with this directory, begins.
    pub fn invocation(&self) -> String {
        let default = std::env::var_os("PERDURE_STORE").unwrap_or_else(|| "perdure.db".into());
        let store = Some(&self.store).filter(|store| *store != Path::new(&default));
        let option = |name, path: Option<&PathBuf>| {
            path.map(|path| format!(" {name} {}", output::quote(&path.to_string_lossy()))).unwrap_or_default()
        };
        format!("perdure{}{}", option("--store", store), option("--directory", self.directory.as_ref()))
    }

    /// Whether a person is watching.
    pub fn shows_progress(&self) -> bool {
        !self.json && std::io::stderr().is_terminal()
    }
}

/// An engine that says, once the list is printed, what is missing from it.
pub struct Listing<'a> {
    global: &'a Global,
    engine: Engine,
}

impl Deref for Listing<'_> {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.global.warn_of_damage(&self.engine);
    }
}

/// Passes an optional argument on to a builder.
pub trait Given: Sized {
    fn given<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> Given for B {}

/// Visits a list that is read in pages, until it ends or nobody reads our output any more.
pub async fn visit<T, Page: IntoFuture<Output = perdure::Result<Vec<T>>>>(
    page_after: impl Fn(u64) -> Page,
    id: impl Fn(&T) -> u64,
    mut visit: impl FnMut(T),
) -> Result<()> {
    let mut after = 0;
    loop {
        let page = page_after(after).await?;
        let is_last = page.len() < PAGE;
        after = page.last().map_or(after, &id);
        page.into_iter().for_each(&mut visit);
        if is_last || output::is_closed() {
            return Ok(());
        }
    }
}
