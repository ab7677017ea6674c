//! Reading the files that a command line names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::failure::refusal;

/// Reading stops at the limit, so that an endless file cannot fill memory.
pub fn read(path: &Path, limit: &str, most_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((most_bytes as u64).saturating_add(1)).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() <= most_bytes {
        return Ok(bytes);
    }
    let most = match most_bytes.is_multiple_of(1 << 20) {
        true => format!("{} MiB", most_bytes >> 20),
        false => format!("{most_bytes} bytes"),
    };
    Err(refusal("too-large", format_args!("{} is larger than the limit of {most} ({limit})", path.display())))
}
