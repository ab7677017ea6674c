//! `--limit NAME=VALUE`: the limits of the engine and of the server, by name.

use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::parse;

const VARIABLE: &str = "PERDURE_LIMITS";
/// What a request's body may have besides its file or variables.
const ROOM_IN_A_BODY: usize = 1 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Limits {
    pub engine: perdure::Limits,
    pub server: perdure_server::Limits,
}

/// Each command has the flag for itself: a global one that is given before and after a command keeps only the latter.
pub fn declare(command: Command) -> Command {
    let flag = Arg::new("limit")
        .long("limit")
        .value_name("NAME=VALUE")
        .action(ArgAction::Append)
        .value_delimiter(',')
        .help_heading("Options of every command")
        .help(format!("Set a limit, such as variables_bytes=64MiB; it wins over those in ${VARIABLE}"));
    command.arg(flag).mut_subcommands(declare)
}

impl Limits {
    pub fn read(matches: &ArgMatches) -> Result<Self, String> {
        let inherited = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
        let inherited = inherited.split(',').map(str::trim).filter(|setting| !setting.is_empty());
        let levels = std::iter::successors(Some(matches), |level| Some(level.subcommand()?.1));
        let given = levels.flat_map(|level| level.get_many::<String>("limit").into_iter().flatten());
        let settings = inherited
            .map(|setting| ("$PERDURE_LIMITS", setting))
            .chain(given.map(|setting| ("--limit", &**setting)));

        let (mut limits, mut has_body_bytes) = (Self::default(), false);
        for (source, setting) in settings {
            let set = parse::assignment(setting).and_then(|(name, value)| limits.set(&name, &value));
            set.map_err(|cause| format!("`{setting}` in {source}: {cause}"))?;
            has_body_bytes |= setting.starts_with("body_bytes=");
        }
        if !has_body_bytes {
            let largest = limits.engine.definition_bytes.max(limits.engine.variables_bytes);
            limits.server.body_bytes = limits.server.body_bytes.max(largest.saturating_add(ROOM_IN_A_BODY));
        }
        Ok(limits)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let number = || match name.ends_with("_bytes") {
            true => parse::size(value),
            false => value.parse().map_err(|_| "expected a whole number".to_owned()),
        };
        if perdure::Limits::NAMES.contains(&name) {
            return self.engine.set(name, number()?).map_err(|error| error.to_string());
        }
        let mut of_server = self.of_server();
        match of_server.iter_mut().find(|(known, _)| *known == name) {
            Some((_, Field::Number(field))) => **field = number()?.try_into().unwrap_or(usize::MAX),
            Some((_, Field::Time(field))) => **field = parse::period(value)?,
            None => {
                let names = [perdure::Limits::NAMES, &of_server.map(|(name, _)| name)].concat();
                return Err(format!("there is no such limit; expected one of {}", names.join(", ")));
            }
        }
        Ok(())
    }

    fn of_server(&mut self) -> [(&'static str, Field<'_>); 10] {
        let server = &mut self.server;
        [
            ("body_bytes", Field::Number(&mut server.body_bytes)),
            ("body_time", Field::Time(&mut server.body_time)),
            ("header_time", Field::Time(&mut server.header_time)),
            ("send_time", Field::Time(&mut server.send_time)),
            ("waiters", Field::Number(&mut server.waiters)),
            ("longest_wait", Field::Time(&mut server.longest_wait)),
            ("long_reads", Field::Number(&mut server.long_reads)),
            ("downloads", Field::Number(&mut server.downloads)),
            ("download_pause", Field::Time(&mut server.download_pause)),
            ("stop_time", Field::Time(&mut server.stop_time)),
        ]
    }
}

enum Field<'a> {
    Number(&'a mut usize),
    Time(&'a mut Duration),
}

/// The names are taken from `Debug`, so that a new field which cannot be set shows.
#[test]
fn every_limit_is_set_by_its_name() {
    let Limits { engine, server } = Limits::default();
    let fields = format!("{engine:#?}{server:#?}");
    let names: Vec<_> = fields.lines().filter_map(|line| Some(line.trim().split_once(':')?.0)).collect();
    assert!(names.len() >= 19, "{fields}");
    for name in names {
        let mut limits = Limits::default();
        limits.set(name, "77").or_else(|_| limits.set(name, "77s")).unwrap();
        assert!(
            format!("{:?}{:?}", limits.engine, limits.server).contains(&format!(" {name}: 77")),
            "{name}"
        );
    }
}
