//! `draw`: an SVG of a file or an instance.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use perdure_server::api::DrawInstance;

use super::check;
use crate::args::{Draw, Global, exit_at_misuse};
use crate::json::{self, object};
use crate::output::Document;

pub async fn draw(global: &Global, Draw { subject, at, out }: &Draw) -> Result<()> {
    if let Some(out) = out {
        let is_read = [subject, &global.store].iter().any(|read| is_same_file(read, out));
        ensure!(!is_read, "--out would overwrite {}; give it another name", out.display());
    }
    let svg = match subject.to_str().and_then(|text| text.parse().ok()) {
        Some(instance) => global.ask(DrawInstance { instance, at: *at }).await?.0,
        None if at.is_some() => {
            exit_at_misuse(ErrorKind::ArgumentConflict, "--at is for an instance; a file has no past")
        }
        None => perdure::draw(
            &check::read_all(global, std::slice::from_ref(subject))?[0].bytes,
            &global.limits.engine,
        )?,
    };
    match out {
        Some(out) => {
            std::fs::write(out, svg).with_context(|| format!("cannot write {}", out.display()))?;
            global.answer(object! { file: out.to_string_lossy() }, format_args!("Wrote {}.", out.display()));
        }
        None if global.json => json::print(object! { svg: svg }),
        // A failure is reported as the command ends.
        None => _ = Document.write_all(svg.as_bytes()),
    }
    Ok(())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
