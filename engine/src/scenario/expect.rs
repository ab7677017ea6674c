//! Compares what a scenario expects with what the store holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use perdure_expr::Value;
use perdure_graph::{NodeState, Phase, Progress, ROOT_TOKEN, Token};
use perdure_journal::{InstanceId, NodeRow, NodeTable, StepStatus, Text};
use perdure_recovery::Seen;

use super::rig::{Rig, Stop};
use super::script::{Check, Expected};

/// What was looked at, what was expected of it, and what was found.
type Difference = (String, String, String);

pub(super) fn check(rig: &mut Rig, expected: &Expected) -> Result<(), Stop> {
    let mut lines = Vec::new();
    for check in &expected.checks {
        for (what, expected, found) in differences(rig, expected.instance, check)? {
            lines.push(format!("{what}: expected {expected:.2000}, found {found:.2000}"));
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    // An incident that nobody asked about is the usual reason why the rest is not as expected.
    if !expected.checks.iter().any(|check| matches!(check, Check::Incidents(_))) {
        let incidents = at_tokens(&instances(rig, expected.instance)?, |token| token.incident.clone());
        let note = |(node, incident): &(Text, perdure_graph::Incident)| {
            format!("note: `{node}` has the incident {}: {}", incident.kind.name(), incident.message)
        };
        lines.extend(incidents.iter().take(3).map(note));
    }
    let runs = instances(rig, expected.instance)?;
    lines.extend(runs.iter().filter_map(|seen| why_failed(seen)).take(3));
    Err(Stop::Failed(lines.join("\n")))
}

fn why_failed(seen: &Seen) -> Option<String> {
    let (node, step) = seen.instance.progress.as_ref()?.culprit()?;
    let (id, node) = (seen.instance.id, &seen.table.node(node).id);
    Some(format!("note: run {id} failed at `{node}`: {}", step.error.as_ref()?))
}

fn progress(seen: &Seen) -> Result<&Progress, Stop> {
    let found =
        || format!("expected a pipeline's run, found an instance of the process `{}`", seen.definition);
    seen.instance.progress.as_deref().ok_or_else(|| Stop::Failed(found()))
}

fn differences(rig: &mut Rig, instance: Option<InstanceId>, check: &Check) -> Result<Vec<Difference>, Stop> {
    let one = |rig: &mut Rig| existing(rig, instance.unwrap_or(1));
    let difference = match check {
        Check::Instances(count) => differ("instances", *count, rig.instance_count()?, u64::to_string),
        Check::Held(count) => differ("held", *count, rig.reader()?.held_messages()?, u64::to_string),
        Check::State(state) => differ("state", &**state, one(rig)?.instance.state.name(), <&str>::to_string),
        Check::Version(version) => {
            differ("version", *version, one(rig)?.instance.version.into(), u64::to_string)
        }
        Check::Key(key) => {
            let show = |key: &&Option<Text>| key.as_ref().map_or("none".into(), |key| format!("{key:?}"));
            differ("key", key, &one(rig)?.instance.key, show)
        }
        Check::Cost(cost) => {
            differ("cost", cost, &Value::from_json(&progress(&*one(rig)?)?.cost(), 1)?, |cost| cost.to_json())
        }
        Check::Tokens(tokens) => differ("tokens", *tokens, progress(&*one(rig)?)?.tokens(), u64::to_string),
        Check::Skipped(steps) => {
            let seen = one(rig)?;
            let skipped =
                progress(&seen)?.steps.iter().filter(|(_, step)| step.status == StepStatus::Skipped);
            let found = tally(skipped.map(|(node, _)| seen.table.node(*node).id.clone()));
            differ("skipped", tally(steps.iter().cloned()), found, show_tally)
        }
        Check::Copies(users) => {
            let found = tally(one(rig)?.instance.copies.keys().cloned());
            differ("copies", tally(users.iter().cloned()), found, show_tally)
        }
        Check::Variables(named) if named.is_empty() => None,
        Check::Variables(named) => return variables(&*one(rig)?, named),
        Check::Waiting(nodes) => {
            let found = at_tokens(&instances(rig, instance)?, |token| token.is_waiting().then_some(()));
            let found = tally(found.into_iter().map(|(node, ())| node));
            differ("waiting", tally(nodes.iter().cloned()), found, show_tally)
        }
        Check::Incidents(incidents) => {
            let found = at_tokens(&instances(rig, instance)?, |token| token.incident.clone());
            let kinds =
                found.iter().map(|(node, incident)| (node.clone(), incident.kind.name().into())).collect();
            let show = |kinds: &&BTreeSet<(Text, Text)>| {
                format!("{{{}}}", join(kinds.iter().map(|(node, kind)| format!("{node}: {kind}"))))
            };
            let causes = found
                .iter()
                .take(3)
                .map(|(node, incident)| format!("\nnote: at `{node}`: {}", incident.message));
            differ("incidents", incidents, &kinds, show)
                .map(|(what, expected, found)| (what, expected, found + &causes.collect::<String>()))
        }
        Check::Tasks(tasks) => {
            let mut found = BTreeMap::<_, BTreeSet<_>>::new();
            for (node, actors) in at_tokens(&instances(rig, instance)?, actors) {
                found.entry(node).or_default().extend(actors);
            }
            let show = |tasks: &&BTreeMap<Text, BTreeSet<Text>>| {
                format!(
                    "{{{}}}",
                    join(tasks.iter().map(|(node, actors)| format!("{node}: [{}]", join(actors.iter()))))
                )
            };
            differ("tasks", tasks, &found, show)
        }
        Check::Passed(named) => return passed(rig, instance, named),
    };
    Ok(difference.into_iter().collect())
}

fn variables(seen: &Seen, named: &[(Text, Value)]) -> Result<Vec<Difference>, Stop> {
    let stored: HashMap<_, _> = seen.instance.variables_at(ROOT_TOKEN).into_iter().collect();
    let mut differences = Vec::new();
    for (name, expected) in named {
        let found = stored.get(name).map(|json| Value::from_json(json, usize::MAX)).transpose()?;
        if found.as_ref().unwrap_or(&Value::Null) != expected {
            let found = found.map_or("no such variable".into(), |found| found.to_json());
            differences.push((format!("variable `{name}`"), expected.to_json(), found));
        }
    }
    Ok(differences)
}

fn passed(
    rig: &mut Rig,
    instance: Option<InstanceId>,
    named: &[(Text, u64)],
) -> Result<Vec<Difference>, Stop> {
    let instances = instances(rig, instance)?;
    let tables = match instance {
        Some(_) => instances.iter().map(|seen| seen.table.clone()).collect(),
        None => all_tables(rig)?,
    };
    let nodes = || tables.iter().flat_map(|table| &table.nodes);
    let mut differences = Vec::new();
    for (key, expected) in named {
        let is_id = nodes().any(|node| node.id == *key);
        let is_meant = |node: &NodeRow| if is_id { node.id == *key } else { node.name.as_ref() == Some(key) };
        if !nodes().any(is_meant) {
            return Err(Stop::Failed(format!("passed: no node has the id or the name `{key}`")));
        }
        let counts = instances.iter().flat_map(|seen| {
            seen.instance
                .passed
                .iter()
                .filter(|(node, _)| is_meant(seen.table.node(**node)))
                .map(|(_, count)| count)
        });
        differences.extend(differ(&format!("passed `{key}`"), *expected, counts.sum(), u64::to_string));
    }
    Ok(differences)
}

/// Of every version that was ever deployed.
pub(super) fn all_tables(rig: &mut Rig) -> Result<Vec<Arc<NodeTable>>, Stop> {
    let reader = rig.reader()?;
    let mut tables = Vec::new();
    for definition in reader.definitions()? {
        for version in 1..=definition.versions.len() as u32 {
            tables.push(reader.table(definition.id, version)?);
        }
    }
    Ok(tables)
}

fn existing(rig: &mut Rig, id: InstanceId) -> Result<Rc<Seen>, Stop> {
    let count = rig.instance_count()?;
    rig.instance(id)?
        .ok_or_else(|| Stop::Failed(format!("expected an instance {id}, found {count} instances")))
}

/// The one named, or else all.
fn instances(rig: &mut Rig, named: Option<InstanceId>) -> Result<Vec<Rc<Seen>>, Stop> {
    (named.unwrap_or(1)..=named.unwrap_or(rig.instance_count()?)).map(|id| existing(rig, id)).collect()
}

/// What `pick` finds at each token, with the id of that token's node.
fn at_tokens<T>(instances: &[Rc<Seen>], pick: impl Fn(&Token) -> Option<T>) -> Vec<(Text, T)> {
    let tokens =
        instances.iter().flat_map(|seen| seen.instance.tokens.values().map(move |token| (seen, token)));
    tokens
        .filter_map(|(seen, token)| pick(token).map(|found| (seen.table.node(token.node).id.clone(), found)))
        .collect()
}

fn actors(token: &Token) -> Option<Vec<Text>> {
    match &token.state {
        NodeState::Task(task) if token.phase == Phase::Active => Some(task.actors.clone()),
        _ => None,
    }
}

fn differ<T: PartialEq>(
    what: &str,
    expected: T,
    found: T,
    show: impl Fn(&T) -> String,
) -> Option<Difference> {
    (expected != found).then(|| (what.to_owned(), show(&expected), show(&found)))
}

fn tally(nodes: impl Iterator<Item = Text>) -> BTreeMap<Text, usize> {
    let mut tally = BTreeMap::new();
    nodes.for_each(|node| *tally.entry(node).or_default() += 1);
    tally
}

fn show_tally(tally: &BTreeMap<Text, usize>) -> String {
    let show = |(node, count): (&Text, &usize)| match count {
        ..=3 => join(std::iter::repeat_n(node, *count)),
        _ => format!("{node} × {count}"),
    };
    format!("[{}]", join(tally.iter().map(show)))
}

fn join(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
