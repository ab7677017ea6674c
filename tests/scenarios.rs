//! Every scenario under `tests/scenarios/` and `examples/`, as written, with the check of its history, and again with a crash after each step.

#[expect(dead_code, reason = "its `main`")]
#[path = "../examples/embed.rs"]
mod embed;
#[path = "scenarios/runner.rs"]
mod runner;

use std::path::Path;

use perdure::scenario::{self, Options};

fn check(folder: &str, restart_each_step: bool) {
    let options = Options::default().restart_each_step(restart_each_step).check_history(!restart_each_step);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let files = scenario::find(&folder).unwrap();
    assert!(!files.is_empty(), "{} holds no scenarios", folder.display());
    let mut failures = Vec::new();
    for file in files {
        for outcome in scenario::run_file(&file, &options) {
            let name = outcome.name;
            // A refusal is allowed only for the causes that the manual names.
            for refusal in outcome.repeats.iter().filter_map(|repeat| repeat.refusal.as_ref()) {
                if !["uuid()", "random number()"].iter().any(|cause| refusal.contains(cause)) {
                    failures.push(format!("{}: {name}\n{refusal}", file.display()));
                }
            }
            failures.extend(outcome.failure.map(|failure| format!("{}: {name}\n{failure}", file.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

macro_rules! folders {
    ($parent:literal: $($folder:ident),*) => {$(
        mod $folder {
            #[test]
            fn as_written() {
                super::check(concat!($parent, "/", stringify!($folder)), false);
            }

            #[test]
            fn with_a_crash_after_each_step() {
                super::check(concat!($parent, "/", stringify!($folder)), true);
            }
        }
    )*};
}

folders!(".": examples);
folders!("tests/scenarios": approvals, core, corners, gateways, loops, messages, pipelines, runs, scopes, time);
