//! Pipelines' runs as they go: a table that is redrawn on a terminal, and a line for each change in a pipe.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use perdure::{Engine, StepStatus};
use perdure_server::api::{Instance, Step};

use super::steps;
use crate::args::Global;
use crate::live;
use crate::output::{self, BOLD, DIM, paint};
use crate::table::Table;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

pub struct Progress {
    runs: Vec<u64>,
    /// The status and attempt last told of each step.
    told: HashMap<(u64, String), (&'static str, u32)>,
}

impl Progress {
    pub fn of_new(run: u64) -> Self {
        Self { runs: vec![run], told: HashMap::new() }
    }

    /// Tells nothing of the steps that have ended already.
    pub fn of_resumed(runs: &[Instance]) -> Self {
        let mut progress = Self { runs: runs.iter().map(|run| run.id).collect(), told: HashMap::new() };
        for run in runs {
            for step in steps::of(run).iter().filter(|step| step.status != StepStatus::Running) {
                progress.is_news(run, step);
            }
        }
        progress
    }

    pub async fn show_during(
        &mut self,
        global: &Global,
        engine: &Engine,
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mut work = std::pin::pin!(work);
        while !global.json && !self.runs.is_empty() {
            let began = Instant::now();
            self.show(engine).await?;
            // A run of many items takes long to read, and watching must not hold it up.
            if let Ok(result) =
                tokio::time::timeout(SHORTEST_PAUSE.max(began.elapsed() * 10), &mut work).await
            {
                self.show(engine).await?;
                if !live::is_possible() && !self.told.is_empty() {
                    output::line("");
                }
                return result;
            }
        }
        work.await
    }

    async fn show(&mut self, engine: &Engine) -> Result<()> {
        let mut runs = Vec::new();
        for id in &self.runs {
            runs.extend(Some(Instance::from(engine.instance(*id).await?)).filter(Instance::is_run));
        }
        self.runs = runs.iter().map(|run| run.id).collect();
        if live::is_possible() {
            let room = live::room();
            let open = runs.iter().filter(|run| run.ended.is_none());
            live::draw(&open.flat_map(|run| table(run, room)).take(room).collect::<Vec<_>>());
        } else {
            runs.iter().for_each(|run| self.tell_changes(run));
        }
        Ok(())
    }

    fn tell_changes(&mut self, run: &Instance) {
        let mut changed: Vec<_> = steps::of(run).iter().filter(|step| self.is_news(run, step)).collect();
        changed.sort_by_key(|step| (step.ended.is_none(), step.ended, step.started));
        for step in changed {
            let mut line = format!("run {}: {} {}", run.id, step.id, steps::status(run, step).1);
            line.extend(steps::attempt(step).map(|attempt| format!(", {attempt}")));
            line.extend(step.ended.and(steps::duration(run, step)).map(|duration| format!(", {duration}")));
            let error =
                step.error.as_deref().filter(|_| steps::status(run, step).1 != StepStatus::Running.name());
            line.extend(error.map(|error| format!(": {}", steps::last_line(error))));
            output::say(line);
        }
    }

    fn is_news(&mut self, run: &Instance, step: &Step) -> bool {
        let now = (steps::status(run, step).1, step.attempts);
        step.status != StepStatus::Pending && self.told.insert((run.id, step.id.clone()), now) != Some(now)
    }
}

/// Of a long pipeline, the steps from just before the first open one.
fn table(run: &Instance, lines: usize) -> Vec<String> {
    let (all, room) = (steps::of(run), lines.saturating_sub(1));
    let first_open = all.iter().position(|step| step.status == StepStatus::Running).unwrap_or(0);
    let first = first_open.saturating_sub(room / 4).min(all.len().saturating_sub(room));
    let mut table = Table::indented();
    all.iter().skip(first).take(room).for_each(|step| table.row(steps::row(run, step)));
    let done =
        all.iter().filter(|step| !matches!(step.status, StepStatus::Pending | StepStatus::Running)).count();
    let title = paint(BOLD, format_args!("Run {} of {}", run.id, run.definition));
    let count = paint(DIM, format_args!("{done} of {} steps done", all.len()));
    [vec![format!("{title}  {count}")], table.take_lines()].concat()
}
