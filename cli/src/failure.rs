//! Telling why a command failed: in words, and under `--json` by a code too.

use std::fmt;

use perdure_server::Problem;

use crate::json::object;
use crate::output;

/// A refusal of the command line's own, with a code as the API's have.
#[derive(Debug)]
struct Refusal {
    code: &'static str,
    message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

pub fn refusal(code: &'static str, message: impl fmt::Display) -> anyhow::Error {
    Refusal { code, message: message.to_string() }.into()
}

pub fn report(error: anyhow::Error, is_json: bool) {
    output::error(format_args!("{error:#}"));
    if is_json {
        output::aside(serde_json::to_string(&object! { code: code(error) }).expect("its key is text"));
    }
}

fn code(error: anyhow::Error) -> String {
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        return refusal.code.into();
    }
    let problem =
        error.downcast::<Problem>().or_else(|error| error.downcast::<perdure::Error>().map(Problem::from));
    problem.map_or("failed".into(), |problem| output::escape(problem.code))
}
