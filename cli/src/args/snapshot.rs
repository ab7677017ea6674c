//! Every command with its flags and arguments, against a file in `tests/snapshots/`.

use clap::{Arg, ArgAction, Command};

use super::Cli;

#[test]
fn snapshot_of_commands() {
    let mut grammar = Cli::grammar();
    // This also checks that every command is well declared.
    grammar.build();
    let mut text = String::new();
    describe(&grammar, "", &mut text);
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/commands.txt")]
        .assert_eq(&text);
}

fn describe(command: &Command, parents: &str, text: &mut String) {
    let name = format!("{parents}{}", command.get_name());
    *text += &format!("{name}\n");
    let is_shared = |arg: &Arg| arg.is_global_set() || matches!(arg.get_long(), Some("help" | "limit"));
    let (positional, mut flags): (Vec<_>, Vec<_>) = command
        .get_arguments()
        .filter(|arg| parents.is_empty() || !is_shared(arg))
        .partition(|arg| arg.is_positional());
    flags.sort_by_key(|flag| flag.get_long());
    positional.into_iter().chain(flags).for_each(|arg| *text += &format!("  {}\n", argument(command, arg)));
    let mut inner: Vec<_> = command.get_subcommands().filter(|inner| inner.get_name() != "help").collect();
    inner.sort_by_key(|inner| inner.get_name());
    inner.into_iter().for_each(|inner| describe(inner, &format!("{name} "), text));
}

fn argument(command: &Command, arg: &Arg) -> String {
    let listed =
        |lead: &str, items: Vec<String>| (!items.is_empty()).then(|| format!("{lead} {}", items.join(" ")));
    let values = arg.get_possible_values().into_iter().map(|value| value.get_name().to_owned());
    let defaults = arg.get_default_values().iter().map(|value| value.display().to_string());
    let facts = [
        Some(arg.to_string()),
        arg.get_short().map(|short| format!("or -{short}")),
        arg.is_required_set().then(|| "required".into()),
        matches!(arg.get_action(), ArgAction::Append).then(|| "repeatable".into()),
        listed("one of", values.collect()),
        listed("default", defaults.filter(|_| arg.get_action().takes_values()).collect()),
        arg.get_env().map(|name| format!("from ${}", name.display())),
        listed("not with", command.get_arg_conflicts_with(arg).iter().map(ToString::to_string).collect()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
