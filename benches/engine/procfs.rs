//! What Linux counts of a process.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;

pub fn resident_bytes(process: u32) -> Result<u64> {
    Ok(field(format!("/proc/{process}/status"), "VmRSS")? * 1024)
}

pub fn peak_resident_bytes() -> Result<u64> {
    Ok(field("/proc/self/status", "VmHWM")? * 1024)
}

/// By this process: the bytes sent to the disk, which are whole pages, and those given to `write`.
pub fn written_bytes() -> Result<[u64; 2]> {
    Ok([field("/proc/self/io", "write_bytes")?, field("/proc/self/io", "wchar")?])
}

/// How often each thread has gone to sleep. Being made to give way to another program is not counted.
pub fn sleeps(process: u32) -> Result<BTreeMap<PathBuf, u64>> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))?.map(|thread| {
        let status = thread?.path().join("status");
        let sleeps = field(&status, "voluntary_ctxt_switches")?;
        Ok((status, sleeps))
    });
    threads.collect()
}

fn field(path: impl AsRef<Path>, name: &str) -> Result<u64> {
    let expected = format!("expected `{name}` in {}, as on Linux", path.as_ref().display());
    let text = fs::read_to_string(path).map_err(|error| format!("{expected}: {error}"))?;
    let value =
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split_whitespace().next());
    Ok(value.ok_or(expected)?.parse()?)
}
