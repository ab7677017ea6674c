//! The definitions that a scenario needs: their files, and how they stood when it begins.

use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::{Definition, Fault, Stamp, Template};
use perdure_journal::{
    Awaits, DefinitionEvent, DefinitionId, Deployment, InstanceId, Position, Record, Stream,
};
use perdure_model::Kind;
use perdure_recovery::Reader;

use super::cast::Cast;
use super::yaml::{self, Line};

/// More of a starter's firings than this are not worth a step each.
const MOST_FIRINGS: usize = 100;

/// One definition.
pub(super) struct Part {
    pub state: Definition,
    /// Those that the scenario repeats. `state` is as it was before them.
    pub records: Vec<Record>,
    /// Its starters would start other instances too, so it is deployed with no starters, and its instances start by hand.
    pub is_muted: bool,
}

impl Part {
    /// `first` is the command that starts the cast's first instance.
    pub fn of(reader: &Reader, id: DefinitionId, cast: &Cast, first: Position) -> Result<Self, Fault> {
        let mut records = reader.records_of(Stream::Definition(id))?;
        let is_pruned = records.first().is_some_and(Record::restates);
        if is_pruned && records[0].header.command >= first {
            records = [deployments(reader, &records[0])?, records].concat();
        }
        records.retain(|record| record.header.command <= cast.until);
        let in_force = records.iter().rposition(|record| record.header.command < first && deploys(record));
        let (mut has_timers, mut firings, mut started) = (false, 0, BTreeSet::<InstanceId>::new());
        for (index, record) in records.iter().enumerate() {
            for event in record.events()? {
                match event {
                    _ if index < in_force.unwrap_or(0) => {}
                    DefinitionEvent::StarterOpened { awaits: Awaits::Timer(_), .. } => has_timers = true,
                    DefinitionEvent::StarterRearmed { .. } => firings += 1,
                    DefinitionEvent::Restated { state } => {
                        has_timers |=
                            state.starters.values().any(|starter| matches!(starter.awaits, Awaits::Timer(_)))
                    }
                    DefinitionEvent::StarterFired { instance, .. } => _ = started.insert(instance),
                    _ => {}
                }
            }
        }
        // A schedule's run is told when the one before was due, in whichever version.
        let follows_others = records[..in_force.unwrap_or(0)].iter().any(|record| {
            record.events().is_ok_and(|events| {
                events.iter().any(|event| matches!(event, DefinitionEvent::TriggerDue { .. }))
            })
        });
        let is_muted = cast.starts_by_hand
            || has_timers
                && (is_pruned
                    || follows_others
                    || firings > MOST_FIRINGS
                    || started.iter().any(|id| !cast.members.contains_key(id)));
        // Timers count from the deployment, so that is repeated at its own time.
        let begins = match in_force {
            Some(deployed) if has_timers && !is_muted => deployed,
            _ => records.partition_point(|record| record.header.command < first),
        };
        let mut state = Definition::blank(id);
        for record in records.drain(..begins) {
            record.events()?.into_iter().for_each(|event| state.apply(event, Stamp::from(&record.header)));
        }
        Ok(Self { state, records, is_muted })
    }

    /// Whether its first record in the scenario deploys it, in this command or an earlier one.
    pub fn deploys_by(&self, command: Position) -> bool {
        let opens = |event: &DefinitionEvent| {
            matches!(event, DefinitionEvent::Deployed { .. } | DefinitionEvent::Redeployed {})
        };
        let first = self.records.first().filter(|record| record.header.command <= command);
        first.is_some_and(|record| record.events().is_ok_and(|events| events.iter().any(opens)))
    }
}

/// Of all that a restatement stands for, pruning has left only these.
fn deployments(reader: &Reader, restatement: &Record) -> Result<Vec<Record>, Fault> {
    let Some(DefinitionEvent::Restated { state }) = restatement.events()?.into_iter().next() else {
        return Ok(Vec::new());
    };
    state.versions.iter().map(|version| reader.record(restatement.header.stream, version.position)).collect()
}

fn deploys(record: &Record) -> bool {
    record
        .events()
        .is_ok_and(|events| events.iter().any(|event| matches!(event, DefinitionEvent::Deployed { .. })))
}

/// What operators had switched, where that is not what a first deployment of the latest version gives.
pub(super) fn switches(state: &Definition, template: &Template) -> Vec<Line> {
    let mut lines = Vec::new();
    if state.enabled != template.model.pipeline.as_ref().is_none_or(|pipeline| pipeline.enabled) {
        lines.push(switch(&state.name, state.enabled));
    }
    for node in &template.model.nodes {
        if let Kind::RunTrigger(trigger) = &node.kind
            && state.triggers.get(node.id.as_str()) == Some(&!(trigger.enabled || trigger.always_enabled))
        {
            let enabled = state.triggers[node.id.as_str()];
            lines.push(switch(&state.name, enabled).text("trigger", Some(&node.id)));
        }
    }
    lines.extend((!state.deployed).then(|| Line::of("undeploy", "definition", &state.name)));
    lines
}

pub(super) fn switch(definition: &str, enabled: bool) -> Line {
    Line::of(if enabled { "enable" } else { "disable" }, "definition", definition)
}

/// The sources, by the names that they get beside the scenario.
#[derive(Default)]
pub(super) struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    pub fn deploy(&mut self, deployment: &Deployment, version: u32, is_muted: bool) -> Line {
        let options = &deployment.options;
        let rate = options.max_rate.map(|rate| format!("{}/{}", rate.starts, yaml::duration(rate.period_ms)));
        let job_types = options.non_idempotent.iter().map(|job_type| yaml::text(job_type));
        let line = Line::of("deploy", "file", &self.name(deployment, version))
            .flag("manual_start", options.manual_start || is_muted)
            .with("max_active", options.max_active.map(|most| most.to_string()))
            .with("max_rate", rate)
            .flag("open_routing", options.open_routing)
            .with("non_idempotent", (!options.non_idempotent.is_empty()).then(|| yaml::list(job_types)));
        if is_muted { line.remark("with no starters, which would start other instances too") } else { line }
    }

    /// The stored name is anyone's text, so only plain characters of its last part are kept.
    fn name(&mut self, deployment: &Deployment, version: u32) -> String {
        if let Some((name, _)) = self.0.iter().find(|(_, source)| **source == deployment.source) {
            return name.clone();
        }
        let stored = deployment.file_name.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
        let (stem, ending) =
            stored.map_or((&*deployment.id, ""), |name| name.split_once('.').unwrap_or((name, "")));
        let plain = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
        let stem: String = stem.chars().take(48).map(plain).collect();
        let stem =
            Some(stem.trim_matches(['-', '_'])).filter(|stem| !stem.is_empty()).unwrap_or("definition");
        let ending = match ending.rsplit('.').next().unwrap_or_default() {
            known @ ("bpmn" | "xml" | "json" | "yaml" | "yml") => match ending {
                "pipeline.yaml" | "pipeline.json" | "flow.json" => ending,
                _ => known,
            },
            _ => match deployment.source.iter().find(|byte| byte.is_ascii_graphic()) {
                Some(b'<') => "bpmn",
                Some(b'{') => "json",
                _ => "yaml",
            },
        };
        let version = if version > 1 { format!(".v{version}") } else { String::new() };
        let copies = (1..).map(|copy| if copy > 1 { format!("-{copy}") } else { String::new() });
        let mut names = copies.map(|copy| format!("{stem}{copy}{version}.{ending}"));
        let is_free = |name: &String| self.0.keys().all(|taken| taken.to_lowercase() != name.to_lowercase());
        let name = names.find(is_free).expect("the numbers do not end");
        self.0.insert(name.clone(), deployment.source.clone());
        name
    }

    pub fn into_sources(self) -> Vec<(String, Vec<u8>)> {
        self.0.into_iter().collect()
    }
}
