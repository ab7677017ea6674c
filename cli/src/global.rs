//! The options that every command has: opening the store by them, and answering by them.

use std::fmt::Display;
use std::io::IsTerminal;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perdure::{Builder, Engine, ErrorKind, FileDirectory};
use serde::Serialize;

use crate::args::{Global, exit_at_misuse};
use crate::failure::refusal;
use crate::output::{self, DIM};
use crate::session::is_refusal;
use crate::stop::Stop;
use crate::{client, json};

impl Global {
    /// Opens the store so that no byte of it changes, whether or not another process is writing.
    pub async fn read(&self) -> Result<Engine> {
        self.open(Engine::builder().read_only(true)).await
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
        let builder = builder.given(self.profile, Builder::profile);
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
        builder
            .limits(self.limits.engine)
            .open(&self.store)
            .await
            .map_err(|error| self.explain_opening(error))
    }

    pub fn explain_opening(&self, error: perdure::Error) -> anyhow::Error {
        match error.kind() {
            ErrorKind::StoreMissing => refusal(
                "no-store",
                format_args!(
                    "there is no store at {}; `deploy` or `run` creates one, and --store names another",
                    self.store.display()
                ),
            ),
            _ => error.into(),
        }
    }

    /// Whose list is meant. With none, it is that of the token's actor.
    pub fn user(&self, named: Option<String>) -> Option<String> {
        let user = named.or_else(|| self.actor.clone());
        if user.is_none() && !self.has_token() {
            exit_at_misuse(
                clap::error::ErrorKind::MissingRequiredArgument,
                "say whose to list, with --for USER",
            )
        }
        user
    }

    pub fn has_token(&self) -> bool {
        self.server.is_some() && client::token().is_some()
    }

    /// Adds, to a refusal of someone with no name, how to give one.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match is_refusal(&error, "forbidden") && self.actor.is_none() && !self.has_token() {
            true => refusal("forbidden", format_args!("{error} (no --actor NAME was given)")),
            false => error,
        }
    }

    /// The server, or else the store's file.
    pub fn place(&self) -> String {
        self.server.clone().unwrap_or_else(|| self.store.display().to_string())
    }

    pub fn answer(&self, json: impl Serialize, sentence: impl Display) {
        if self.json { json::print(json) } else { output::say(sentence) }
    }

    /// Offers the next command to try.
    pub fn suggest(&self, arguments: impl Display) {
        if !self.json {
            output::line(output::paint(DIM, format_args!("Next: {} {arguments}", self.invocation())));
        }
    }

    /// How a command on this store, and with this directory, begins.
    pub fn invocation(&self) -> String {
        if let Some(url) = &self.server {
            return format!("perdure --server {}", output::quote(url));
        }
        let default = std::env::var_os("PERDURE_STORE")
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| "perdure.db".into());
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
