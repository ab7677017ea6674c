//! `test`: runs scenarios.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use perdure::scenario::{self, Options, Outcome};

use crate::Status;
use crate::args::Global;
use crate::json::object;
use crate::output::{self, BAD, DIM, GOOD, escape, paint};

pub fn test(global: &Global, paths: &[PathBuf], restart_each_step: bool) -> Result<Status> {
    let mut files = Vec::new();
    for path in paths {
        let found = scenario::find(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!found.is_empty(), "there is no *.scenario.yaml under {}", path.display());
        files.extend(found);
    }
    let options = Options::default().restart_each_step(restart_each_step);
    let (mut passed, mut failures) = (0, Vec::new());
    for file in &files {
        for outcome in scenario::run_file(file, &options) {
            if !global.json {
                print(file, &outcome);
            }
            match outcome.failure {
                None => passed += 1,
                Some(failure) => failures.push(object! {
                    file: file.to_string_lossy(),
                    name: outcome.name,
                    line: failure.line,
                    message: failure.message,
                }),
            }
        }
    }
    let failed = failures.len();
    if failed > 0 {
        output::error(format_args!("{} failed", output::count(failed, "scenario")));
    }
    let json = object! { passed: passed, failed: failed, failures: failures };
    global.answer(json, format_args!("{passed} passed, {failed} failed"));
    Ok(if failed == 0 { Status::Done } else { Status::Failed })
}

fn print(file: &Path, outcome: &Outcome) {
    let name = escape(&outcome.name);
    match &outcome.failure {
        None => output::line(format_args!(
            "{}   {name} {}",
            paint(GOOD, "ok"),
            paint(DIM, format_args!("({})", file.display()))
        )),
        Some(failure) => {
            let (place, message) = (escape(file.display()), output::escape_lines(&failure.message));
            output::line(format_args!(
                "{} {name}\n    {place}:{}: {message}",
                paint(BAD, "FAIL"),
                failure.line
            ));
        }
    }
}
