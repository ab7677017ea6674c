//! `test`: runs scenarios.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use perdure::scenario::{self, Options, Outcome};

use crate::Status;
use crate::args::{Global, Test};
use crate::global::Given;
use crate::json::object;
use crate::output::{self, BAD, DIM, GOOD, escape, paint};

pub fn test(global: &Global, arguments: &Test) -> Result<Status> {
    let mut files = Vec::new();
    for path in &arguments.paths {
        let found = scenario::find(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!found.is_empty(), "there is no *.scenario.yaml under {}", path.display());
        files.extend(found);
    }
    let options = Options::default()
        .limits(global.limits.engine)
        .restart_each_step(arguments.restart_each_step)
        .check_history(arguments.check_history)
        .given(arguments.keep.as_ref(), Options::keep);
    let (mut repeated, mut refusals, mut stores) = (0, Vec::new(), Vec::new());
    let (mut passed, mut failures) = (0, Vec::new());
    for file in &files {
        for outcome in scenario::run_file(file, &options) {
            if !global.json {
                print(file, &outcome);
            }
            for repeat in &outcome.repeats {
                match &repeat.refusal {
   None => repeated += 1,
   Some(why) => refusals.push(object! { file: file.to_string_lossy(), name: outcome.name, instance: repeat.instance, message: why }),
 }
            }
            stores.extend(outcome.store.as_ref().map(|store| object! { file: file.to_string_lossy(), name: outcome.name, store: store.to_string_lossy() }));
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
    let mut json = object! { passed: passed, failed: failed, failures: failures };
    if arguments.keep.is_some() {
        json = json.with("stores", &stores);
    }
    if arguments.check_history {
        json = json.with("repeated", &repeated).with("refusals", &refusals);
        if !global.json {
            output::say(format_args!(
                "Histories as scenarios: {repeated} repeated, {} refused",
                refusals.len()
            ));
        }
    }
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
    for repeat in &outcome.repeats {
        if let Some(why) = &repeat.refusal {
            output::line(format_args!(
                "    instance {} is not repeated: {}",
                repeat.instance,
                output::escape_lines(why)
            ));
        }
    }
    if let Some(store) = &outcome.store {
        output::line(paint(
            DIM,
            format_args!("    perdure --store {} history 1", output::quote(&store.to_string_lossy())),
        ));
    }
}
