//! Text files, as editors on any system save them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use perdure_model::yaml::Fault;

/// Reads UTF-8 or UTF-16, with or without a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [1..128, 0, ..] => (UTF_16LE, 0),
        [0, 1..128, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    let (text, is_malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    let line = u32::try_from(text[..offset].matches('\n').count() + 1).unwrap_or(u32::MAX);
    let message = format!("this line has bytes that are not {}; save the file as UTF-8", encoding.name());
    Err(Fault { line, offset, message })
}
