//! The pages of reference have all that the product has, and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use perdure::IncidentKind;

use super::page::{Page, root};

type Names = BTreeSet<String>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
}

fn flags(text: &str) -> Names {
    words(text).filter(|word| word.starts_with("--") && word.len() > 2).map(String::from).collect()
}

/// `job take` of `job take TYPE [--lease D]`.
fn command(synopsis: &str) -> String {
    let is_name = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_lowercase());
    synopsis.split(' ').take_while(is_name).collect::<Vec<_>>().join(" ")
}

/// Each command's own flags, from the snapshot that is held to the real grammar. Those of every command are under "".
fn grammar() -> BTreeMap<String, Names> {
    let (mut grammar, mut name) = (BTreeMap::<_, Names>::new(), "");
    for line in include_str!("../../snapshots/commands.txt").lines() {
        name = line.strip_prefix("perdure").map_or(name, str::trim);
        grammar.entry(name.to_owned()).or_default().extend(flags(line.split(',').next().unwrap()));
    }
    grammar
}

/// As `job` is, which does nothing without a further word.
fn is_only_a_family(grammar: &BTreeMap<String, Names>, name: &str) -> bool {
    grammar[name].is_empty() && grammar.keys().any(|other| other.starts_with(&format!("{name} ")))
}

fn first_column(page: &Page, table: &str) -> Vec<String> {
    page.table(table).iter().flat_map(|row| row.cells[0].spans.clone()).collect()
}

#[test]
fn every_command_is_listed_with_its_flags() {
    let page = Page::read("docs/cli.md");
    let mut listed = BTreeMap::from([(String::new(), flags(&first_column(&page, "option").join(" ")))]);
    let actions = first_column(&Page::read("docs/approvals.md"), "action");
    for synopsis in first_column(&page, "command") {
        let mut own = flags(&synopsis);
        for group in ["VARIABLES", "DEPLOYING", "WORKING"].iter().filter(|group| synopsis.contains(*group)) {
            own.extend(flags(&first_column(&page, group).join(" ")));
        }
        let names = match synopsis.starts_with("task ACTION") {
            true => actions.iter().map(|action| format!("task {}", command(action))).collect(),
            false => vec![command(&synopsis)],
        };
        names.into_iter().for_each(|name| listed.entry(name).or_default().extend(own.clone()));
    }
    let grammar = grammar();
    for (name, flags) in &grammar {
        if !is_only_a_family(&grammar, name) {
            assert_eq!(listed.remove(name).as_ref(), Some(flags), "`perdure {name}` in docs/cli.md");
        }
    }
    assert!(listed.is_empty(), "there are no such commands: {listed:?}");
}

#[test]
fn the_commands_in_sentences_exist_with_their_flags() {
    let grammar = grammar();
    for page in Page::all() {
        for span in page.spans.iter().filter_map(|span| span.strip_prefix("perdure ")) {
            // An argument may look like a further word of the name.
            let words = command(span) + " ";
            let named = grammar.iter().rfind(|(name, _)| words.starts_with(&format!("{name} ")));
            let named = named.filter(|(name, _)| words.trim() == *name || !is_only_a_family(&grammar, name));
            let (name, own) = named.unwrap_or_else(|| panic!("{}: there is no `perdure {span}`", page.path));
            let unknown = &(&flags(span) - own) - &grammar[""];
            let is_pattern = name.is_empty() || span.contains("ACTION");
            assert!(unknown.is_empty() || is_pattern, "{}: `perdure {span}` has {unknown:?}", page.path);
        }
    }
}

/// As `Debug` writes it.
fn plain(default: &str) -> String {
    let (number, unit) = default.split_once(' ').unwrap_or((default, ""));
    let number: u64 = number.replace(',', "").parse().unwrap();
    match unit {
        "" => number.to_string(),
        "MiB" => (number << 20).to_string(),
        "s" => format!("{number}s"),
        "minutes" => format!("{}s", number * 60),
        _ => panic!("`{default}` has an unknown unit"),
    }
}

#[test]
fn every_limit_is_listed_with_its_default() {
    let defaults = format!("{:#?}\n{:#?}", perdure::Limits::default(), perdure_server::Limits::default());
    let fields = defaults.lines().filter_map(|line| line.trim().trim_end_matches(',').split_once(": "));
    let real: BTreeMap<_, _> = fields.map(|(name, value)| (name, value.to_owned())).collect();
    let page = Page::read("docs/settings.md");
    let rows = page.table("limit").into_iter();
    assert_eq!(
        rows.map(|row| (&*row.cells[0].text, plain(&row.cells[1].text))).collect::<BTreeMap<_, _>>(),
        real
    );
}

fn variables_in(path: &Path) -> Names {
    if path.is_dir() {
        return std::fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| variables_in(&entry.unwrap().path()))
            .collect();
    }
    let source = std::fs::read_to_string(path).unwrap();
    words(&source).filter(|word| word.starts_with("PERDURE_")).map(String::from).collect()
}

#[test]
fn every_environment_variable_is_listed() {
    let sources = ["cli/src", "engine/src", "server/src"];
    let real: Names = sources.iter().flat_map(|folder| variables_in(&root().join(folder))).collect();
    let listed = first_column(&Page::read("docs/settings.md"), "variable");
    assert_eq!(listed.into_iter().filter(|name| name.starts_with("PERDURE_")).collect::<Names>(), real);
}

#[test]
fn every_kind_of_incident_is_listed_with_a_cause_and_a_remedy() {
    let page = Page::read("docs/incidents.md");
    let rows =
        page.table("kind").into_iter().filter(|row| row.cells[1..3].iter().all(|cell| !cell.text.is_empty()));
    let listed: Names = rows.map(|row| row.cells[0].text.clone()).collect();
    assert_eq!(listed, IncidentKind::ALL.iter().map(ToString::to_string).collect());
}
