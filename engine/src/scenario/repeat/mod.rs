//! An instance's history, written as a scenario that repeats it.
//!
//! The journal holds events and not commands, so each step is inferred: [`cast`] gathers the records that matter,
//! [`facts`] reads them beside the state that they met, [`cause`] says what had been asked, and [`plot`] puts that
//! in order on a clock. The expectations come from the store alone. Every draft is run before it is handed over,
//! so a wrong inference ends in a refusal, never in a wrong scenario.

mod arrival;
mod birth;
mod cast;
mod cause;
mod clock;
mod facts;
mod held;
mod page;
mod plot;
#[cfg(test)]
mod random_histories;
mod repair;
mod sight;
mod stage;
#[cfg(test)]
mod upkept_histories;
mod yaml;

use std::path::{Path, PathBuf};
use std::{fs, io};

use perdure_graph::{Fault, Refusal};
use perdure_journal::{InstanceId, Malformed, StoreEvent, Stream};
use perdure_recovery::{At, Reader};
use tempfile::TempDir;

use super::{Options, run_file};
use crate::{Engine, Error, ErrorKind, Limits, Result, text};
use cast::Cast;
use clock::Pace;

/// A draft whose definitions draw random values must pass with so many seeds, so that it does not pass by luck.
const DRAWS: u64 = 16;

/// A scenario that repeats an instance's history, and the files that it deploys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// Such as `instance-7.scenario.yaml`.
    pub file_name: String,
    /// The scenario.
    pub text: String,
    /// The file name by which it deploys each definition, and the bytes that were stored.
    pub definitions: Vec<(String, Vec<u8>)>,
    /// The ids of the instances that it repeats. In the scenario they are numbered from 1, in this order.
    pub instances: Vec<u64>,
}

impl Written {
    /// Writes all its files into a folder, which is made if need be, and gives the scenario's path.
    ///
    /// If another file is there under a definition's name, it writes nothing: that may be an edited model.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        for (name, source) in &self.definitions {
            if fs::read(folder.join(name)).is_ok_and(|found| found != *source) {
                let message =
                    "this file is not the stored definition, and would be overwritten; name another folder";
                return Err(Error::at(&folder.join(name), ErrorKind::Conflict, message));
            }
        }
        self.write_into(folder).map_err(|error| Error::at(folder, ErrorKind::Io, error))
    }

    fn write_into(&self, folder: &Path) -> io::Result<PathBuf> {
        fs::create_dir_all(folder)?;
        self.definitions.iter().try_for_each(|(name, source)| fs::write(folder.join(name), source))?;
        let path = folder.join(&self.file_name);
        fs::write(&path, &self.text).map(|()| path)
    }
}

/// # Turning history into a test
///
/// This needs the cargo feature `scenarios`.
impl Engine {
    /// A scenario that repeats an instance's history, with the instances that it called. For a called instance, it
    /// begins at the outermost caller. The scenario has been run once, under this engine's limits, and has passed.
    ///
    /// A history that cannot be repeated is refused as [`ErrorKind::Conflict`], with the cause: a move, a fork,
    /// random values, interceptors or erased data.
    pub async fn as_scenario(&self, instance: u64) -> Result<Written> {
        let limits = self.limits();
        self.read(move |reading| {
            if reading.reader.instance(instance, At::Latest)?.is_none() {
                return Err(reading.no_instance(instance)?.into());
            }
            write(&mut reading.reader, instance, limits).map_err(|cause| match cause {
                Unrepeatable::Fault(fault) => fault.into(),
                Unrepeatable::Because(why) | Unrepeatable::Differs(why) => {
                    Refusal::conflict(format!("instance {instance} cannot be repeated as a scenario: {why}"))
                        .into()
                }
            })
        })
        .await
    }
}

pub(super) enum Unrepeatable {
    /// For a cause that has a name.
    Because(String),
    /// No draft passed, and nothing in the history says why.
    Differs(String),
    Fault(Fault),
}

impl From<Fault> for Unrepeatable {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Malformed> for Unrepeatable {
    fn from(malformed: Malformed) -> Self {
        Self::Fault(malformed.into())
    }
}

type Attempt<T> = std::result::Result<T, Unrepeatable>;

/// Tries the drafts that read best first.
pub(super) fn write(reader: &mut Reader, instance: InstanceId, limits: Limits) -> Attempt<Written> {
    let mut first_failure = None;
    let mut tried = Vec::new();
    for cast in Cast::choices(reader, instance)? {
        for pace in [Pace::Rounded, Pace::Exact] {
            let draft = match plot::draft(reader, &cast, pace) {
                Err(Unrepeatable::Because(why)) => {
                    first_failure.get_or_insert(Unrepeatable::Because(why));
                    break;
                }
                draft => draft?,
            };
            if tried.contains(&draft.text) {
                continue;
            }
            let Some(difference) = rehearse(&draft, limits)? else { return Ok(draft) };
            if first_failure.is_none() {
                first_failure = Some(blame(reader, &draft, difference)?);
            }
            tried.push(draft.text);
        }
    }
    Err(first_failure.expect("there is always one cast"))
}

/// Where the draft goes another way than the history did, if it does.
fn rehearse(draft: &Written, limits: Limits) -> Attempt<Option<String>> {
    let io_fault = |error| Fault::Io(format!("the scenario cannot be tried in a temporary folder: {error}"));
    let folder = TempDir::with_prefix("perdure-repeat-").map_err(io_fault)?;
    let path = draft.write_into(folder.path()).map_err(io_fault)?;
    let runs = if random_functions(draft).is_empty() { 1 } else { DRAWS };
    // Not 0, with which the history itself may have been made.
    let failure = (1..=runs)
        .find_map(|luck| run_file(&path, &Options { luck, limits, ..Options::default() }).pop()?.failure);
    Ok(failure.map(|failure| {
        let mut steps =
            draft.text.lines().take(failure.line as usize).filter(|line| line.starts_with("  - "));
        let step = steps.by_ref().filter(|line| !line.starts_with("  - expect")).last().unwrap_or_default();
        format!("after `{:.200}`, {:.400}", step.trim_start_matches("  - "), failure.message)
    }))
}

fn random_functions(draft: &Written) -> Vec<&'static str> {
    let squeezed = |(_, source): &(String, Vec<u8>)| {
        let text = text::decode(source).unwrap_or_else(|_| String::from_utf8_lossy(source).into_owned());
        text.split_whitespace().collect::<String>()
    };
    let sources: Vec<_> = draft.definitions.iter().map(squeezed).collect();
    let functions = [("uuid(", "`uuid()`"), ("randomnumber(", "`random number()`")].into_iter();
    functions
        .filter(|(call, _)| sources.iter().any(|source| source.contains(call)))
        .map(|(_, name)| name)
        .collect()
}

fn blame(reader: &Reader, draft: &Written, difference: String) -> Attempt<Unrepeatable> {
    let functions = random_functions(draft);
    if !functions.is_empty() {
        let why = format!("it depends on {}, which gives another value each time", functions.join(" or "));
        return Ok(Unrepeatable::Because(format!("{why}: {difference}")));
    }
    let (mut hooks, mut is_restored) = (Vec::new(), false);
    for record in reader.records_of(Stream::Store)? {
        for event in record.events()? {
            match event {
                StoreEvent::HooksRemembered { kinds } => hooks = kinds.names(),
                StoreEvent::Restored { .. } => is_restored = true,
                StoreEvent::Checkpoint { state } => {
                    (hooks, is_restored) = (state.hooks.names(), state.restoration.is_some())
                }
                _ => {}
            }
        }
    }
    Ok(match hooks.is_empty() {
        true if is_restored => Unrepeatable::Because(format!(
            "its store was restored from a backup, which a scenario's cannot be: {difference}"
        )),
        true => Unrepeatable::Differs(format!(
            "it depends on something outside its own history, such as other instances or other limits than these: {difference}"
        )),
        false => Unrepeatable::Because(format!(
            "it ran with {}, which a scenario does not have: {difference}",
            hooks.join(" and ")
        )),
    })
}
