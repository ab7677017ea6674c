//! Runs scenarios: YAML files that test a definition against the real engine and store, on a virtual clock.
//!
//! It needs the cargo feature `scenarios`. In a `#[test]`, which cargo runs in the folder of your `Cargo.toml`:
//!
//! ```
//! use perdure::scenario::{self, Options};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # std::fs::create_dir("processes")?;
//! # std::fs::write("processes/order.bpmn", include_str!("../../tests/engine/order.bpmn"))?;
//! # let steps = "steps: [deploy: order.bpmn, start: order, expect: {waiting: [charge]}]";
//! # std::fs::write("processes/order.scenario.yaml", steps)?;
//! scenario::assert_passes("processes", &Options::default());
//! scenario::assert_passes("processes", &Options::default().restart_each_step(true));
//! # Ok::<(), std::io::Error>(())
//! ```

mod act;
mod expect;
mod past;
mod read;
mod repeat;
mod rig;
mod script;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

pub use past::Repeat;
use past::Witness;
use perdure_model::yaml;
pub use repeat::Written;
use rig::{Rig, Stop};
use script::{Scenario, Step};

use crate::{Limits, text};

/// Above the engine's limits for values, so that a scenario can show those at work.
const YAML_LIMITS: yaml::Limits = yaml::Limits { bytes: 32 << 20, depth: 160 };

/// How scenarios are run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    restart_each_step: bool,
    check_history: bool,
    keep: Option<PathBuf>,
    limits: Limits,
    luck: u64,
}

impl Options {
    /// Crashes and recovers after every step, except while a job is in flight.
    #[must_use]
    pub fn restart_each_step(mut self, restart: bool) -> Self {
        self.restart_each_step = restart;
        self
    }

    /// After a scenario has passed, checks that each instance reads at every step's position and time as it was live
    /// then, and that rebuilding gives the same index. Then it tries to
    /// [repeat](crate::Engine::as_scenario) the first few that no other has called. With only one
    /// such, the scenario fails unless that one is repeated or refused for a named cause.
    #[must_use]
    pub fn check_history(mut self, check: bool) -> Self {
        self.check_history = check;
        self
    }

    /// Replaces the engine's default limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Leaves each scenario's store in this folder, under a name that is not yet taken, whether it passes or not.
    #[must_use]
    pub fn keep(mut self, folder: impl Into<PathBuf>) -> Self {
        self.keep = Some(folder.into());
        self
    }
}

/// How one scenario went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Its own, or else that of its file.
    pub name: String,
    /// None if it passed.
    pub failure: Option<Failure>,
    /// What [`Options::check_history`] found of each instance that it tried to repeat.
    pub repeats: Vec<Repeat>,
    /// Where [`Options::keep`] has left its store.
    pub store: Option<PathBuf>,
}

/// The first thing that was wrong in a scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// In the file, from 1.
    pub line: u32,
    /// What was expected beside what was found, a line for each difference.
    pub message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Failure {}

/// Runs the file at `path`, or else the `*.scenario.yaml` files under that folder.
///
/// # Panics
///
/// If any scenario fails, with the file, line and cause of each; and if there is none.
#[track_caller]
pub fn assert_passes(path: impl AsRef<Path>, options: &Options) {
    let path = path.as_ref();
    let files = match find(path) {
        Ok(files) => files,
        Err(error) => panic!("cannot read {}: {error}", path.display()),
    };
    assert!(!files.is_empty(), "there is no *.scenario.yaml under {}", path.display());
    let mut failures = Vec::new();
    for file in files {
        for Outcome { name, failure, .. } in run_file(&file, options) {
            let told = |Failure { line, message }| format!("{}:{line}: {name}\n{message}", file.display());
            failures.extend(failure.map(told));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// The file at `path`, or else the `*.scenario.yaml` files under that folder, sorted.
pub fn find(path: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
    let path = path.as_ref();
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut found, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // A link to a folder is not followed, since it may lead in a circle.
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if entry.file_name().as_encoded_bytes().ends_with(b".scenario.yaml") {
                found.push(entry.path());
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Stops at the limit on a scenario, so that an endless file cannot fill memory.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    use io::Read as _;
    let (mut bytes, most) = (Vec::new(), YAML_LIMITS.bytes);
    match fs::File::open(path)?.take(most as u64 + 1).read_to_end(&mut bytes)? > most {
        true => Err(io::Error::other(format!("it is larger than the limit of {} MiB", most >> 20))),
        false => Ok(bytes),
    }
}

/// Runs each YAML document of a file, on a store of its own. An unreadable or empty file is one failure.
#[must_use = "a scenario that fails says so in its outcome; `assert_passes` panics instead"]
pub fn run_file(path: impl AsRef<Path>, options: &Options) -> Vec<Outcome> {
    let path = path.as_ref();
    let file_name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let named = |name: &str| Outcome { name: name.into(), failure: None, repeats: Vec::new(), store: None };
    let failed = |failure| Outcome { failure: Some(failure), ..named(&file_name) };
    let documents = match read_bounded(path).map(|bytes| text::decode(&bytes)) {
        Ok(Err(fault)) => return vec![failed(failure(fault))],
        Ok(Ok(text)) => {
            yaml::documents(&text, YAML_LIMITS).map(|document| document.map_err(failure)).collect::<Vec<_>>()
        }
        Err(error) => {
            return vec![failed(Failure { line: 1, message: format!("it cannot be read: {error}") })];
        }
    };
    if documents.is_empty() {
        return vec![failed(Failure { line: 1, message: "the file holds no scenario".into() })];
    }
    let outcome = |document: yaml::Node| {
        let mut outcome = named(read::name(&document).unwrap_or(&file_name));
        let scenario = read::scenario(&document).map_err(failure);
        outcome.failure = scenario.and_then(|scenario| run(&scenario, path, options, &mut outcome)).err();
        outcome
    };
    documents.into_iter().map(|document| document.map_or_else(failed, outcome)).collect()
}

fn failure(fault: yaml::Fault) -> Failure {
    Failure { line: fault.line, message: fault.message }
}

fn at(line: u32) -> impl Fn(Stop) -> Failure {
    move |stop| Failure { line, message: stop.to_string() }
}

fn run(scenario: &Scenario, path: &Path, options: &Options, outcome: &mut Outcome) -> Result<(), Failure> {
    let mut rig =
        Rig::new(scenario.now_ms, scenario.directory.clone(), options).map_err(at(scenario.line))?;
    let played = play(&mut rig, scenario, path.parent().unwrap_or(Path::new("")), options);
    if let Some(folder) = &options.keep {
        let cannot =
            |error| Stop::Failed(format!("its store cannot be kept in {}: {error}", folder.display()));
        outcome.store = Some(keep(rig, path, folder).map_err(cannot).map_err(at(scenario.line))?);
    }
    outcome.repeats = played?;
    Ok(())
}

fn play(
    rig: &mut Rig,
    scenario: &Scenario,
    folder: &Path,
    options: &Options,
) -> Result<Vec<Repeat>, Failure> {
    let mut witness = options.check_history.then(Witness::default);
    for step in &scenario.steps {
        run_step(rig, step, folder).map_err(at(step.line))?;
        if options.restart_each_step && !rig.has_job_in_flight() {
            rig.restart(0).map_err(at(step.line))?;
        }
        if let Some(witness) = &mut witness {
            witness.note(rig).map_err(at(step.line))?;
        }
    }
    rig.verify().map_err(at(scenario.line))?;
    witness.map_or(Ok(Vec::new()), |witness| witness.check(rig)).map_err(at(scenario.line))
}

/// The stores of `order.scenario.yaml` are `order-1.db`, `order-2.db` and so on.
fn keep(rig: Rig, scenario: &Path, folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let stem = scenario.file_prefix().unwrap_or_default().to_string_lossy();
    let mut names = (1_u64..).map(|number| folder.join(format!("{stem}-{number}.db")));
    let path = names.find(|path| !path.exists()).expect("the numbers do not end");
    rig.keep(&path).map(|()| path)
}

fn run_step(rig: &mut Rig, step: &Step, folder: &Path) -> Result<(), Stop> {
    match (act::perform(rig, &step.action, step.actor.as_ref(), folder), &step.refused) {
        (Ok(()), Some(_)) => Err(Stop::Failed("expected a refusal, found that the step was accepted".into())),
        (Err(Stop::Refused(message)), Some(words)) => {
            let missing: Vec<_> = words.iter().filter(|word| !message.contains(&***word)).collect();
            if missing.is_empty() {
                return Ok(());
            }
            Err(Stop::Failed(format!("expected a refusal that contains {missing:?}, found: {message}")))
        }
        (result, _) => result,
    }
}
