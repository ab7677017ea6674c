//! Writes values into a URL, each as its place demands.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use super::{Path, Piece};
use crate::report::quoted;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn encoded(value: &str) -> PercentEncode<'_> {
    utf8_percent_encode(value, ALL_BUT_UNRESERVED)
}

pub(super) fn check_start(pieces: &[Piece]) -> Result<(), String> {
    let start = match pieces.first() {
        Some(Piece::Placeholder(_)) => return Ok(()),
        Some(Piece::Literal(start)) => start.as_str(),
        None => "",
    };
    match start.to_ascii_lowercase().split_once("://") {
        Some(("http" | "https", _)) => Ok(()),
        _ => Err(format!(
            "expected `http://`, `https://` or a placeholder at the start, found {}",
            quoted(start)
        )),
    }
}

/// Follows the URL as it grows, since only a base URL's value tells what place comes after it.
#[derive(Default)]
pub(super) struct Writer<'t> {
    has_begun: bool,
    /// The third begins the path.
    slashes: usize,
    is_past_path: bool,
    segment_start: usize,
    /// The last placeholder in the segment that is being written.
    in_segment: Option<&'t Path>,
}

impl<'t> Writer<'t> {
    pub fn syntax(&mut self, url: &mut String, text: &str) -> Result<(), String> {
        self.has_begun = true;
        for character in text.chars() {
            if matches!(character, '/' | '?' | '#') {
                self.end_segment(url)?;
                self.segment_start = url.len() + 1;
                self.slashes += usize::from(character == '/');
                self.is_past_path |= character != '/';
            }
            url.push(character);
        }
        Ok(())
    }

    pub fn value(&mut self, url: &mut String, path: &'t Path, value: &str) -> Result<(), String> {
        if !self.has_begun {
            return self.syntax(url, value);
        }
        if self.is_past_path || self.slashes > 2 {
            self.in_segment = (!self.is_past_path).then_some(path);
            url.extend(encoded(value));
        } else if !value.is_empty()
            && value.chars().all(|sign| sign.is_alphanumeric() || ".-_:[]".contains(sign))
        {
            url.push_str(value);
        } else {
            let found = quoted(value);
            return Err(format!(
                "{path} stands in the URL's host, so it may hold only a host and port, but is {found}"
            ));
        }
        Ok(())
    }

    /// Clients resolve `.` and `..` before they send a path, however the dots are encoded.
    pub fn end_segment(&mut self, url: &str) -> Result<(), String> {
        let Some(path) = self.in_segment.take() else { return Ok(()) };
        match url[self.segment_start..].to_ascii_lowercase().replace("%2e", ".").as_str() {
            dots @ ("." | "..") => {
                Err(format!("{path} puts `{dots}` in the URL's path, which would name another path"))
            }
            _ => Ok(()),
        }
    }
}
