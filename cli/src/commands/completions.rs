//! `completions`: a script for a shell.

use std::io::Write;

use clap_complete::Shell;

use crate::args::Cli;
use crate::output::Document;

pub fn print(shell: Shell) {
    // The generator panics if a write fails, as it does when the reader of a pipe has gone.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::grammar(), "perdure", &mut script);
    // A failure is reported as the command ends.
    _ = Document.write_all(&script);
}
