//! `verify`: the audit of a whole store.

use anyhow::{Result, ensure};
use perdure_server::api::{Head, Verify};

use crate::args::Global;
use crate::json;
use crate::output::{self, GOOD, count, paint};

pub async fn verify(global: &Global, noted: Option<Head>) -> Result<()> {
    let found = global.reading().await?.call_watched("verifying", Verify { head: noted }).await?;
    if global.json {
        json::print(&found);
    } else if found.ok {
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
    ensure!(found.ok, "{} does not verify: {}", global.place(), count(found.problems.len(), "problem"));
    Ok(())
}
