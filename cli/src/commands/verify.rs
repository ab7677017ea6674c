//! `verify`: the audit of a whole store.

use anyhow::{Result, ensure};
use perdure::Head;

use crate::args::Global;
use crate::json::{self, object};
use crate::meter;
use crate::output::{self, GOOD, count, paint};
use crate::session::Given;

pub async fn verify(global: &Global, noted: Option<Head>) -> Result<()> {
    let engine = global.read().await?;
    let query = engine.verify().given(noted, |query, head| query.head(head));
    let found = query.progress(meter::watch(global, "verifying")).await?;
    if global.json {
        let problems = json::each(
            &found.problems,
            |p| object! { position: p.position, message: p.message, instances: p.instances, definition: p.definition },
        );
        output::json(
            object! { ok: found.is_ok(), records: found.records, head: found.head.to_string(), problems: problems },
        );
    } else if found.is_ok() {
        let records = count(found.records as usize, "record");
        output::line(format_args!(
            "{}: {records}; the chain, the replay and the indexes agree.",
            paint(GOOD, "ok")
        ));
        output::say(
            "Keep this head elsewhere, to learn later whether the journal was cut short or rewritten:",
        );
        global.suggest(format_args!("verify --head {}", found.head));
    }
    for problem in &found.problems {
        let place = problem.position.map(|position| format!("position {position}: ")).unwrap_or_default();
        let touched = match &problem.instances[..] {
            _ if problem.definition.is_none() => String::new(),
            [] => "; it has no instances".into(),
            [only] => format!("; this touches instance {only}"),
            all => format!("; this touches instances {}", output::some_of(all)),
        };
        output::error(format_args!("{place}{}{touched}", problem.message));
    }
    ensure!(
        found.is_ok(),
        "{} does not verify: {}",
        global.store.display(),
        count(found.problems.len(), "problem")
    );
    Ok(())
}
