//! Reading the files that a command line names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The engine's default limit on a definition and on one command's variables. Reading stops there, so
/// that an endless file cannot fill memory.
pub const MOST_BYTES: usize = 16 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() <= MOST_BYTES,
        "{} is larger than the limit of {} MiB",
        path.display(),
        MOST_BYTES >> 20
    );
    Ok(bytes)
}
