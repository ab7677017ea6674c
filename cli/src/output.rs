//! All that reaches the terminal passes through here, so that no user's text can steer it.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use crate::live;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();

/// Once set, nothing more is written. The command still ends as it would have, with the store closed cleanly.
static WRITE_FAILURE: OnceLock<std::io::Error> = OnceLock::new();

/// Writes a line whose foreign parts have been through [`escape`] or [`paint`].
pub fn line(text: impl Display) {
    let _erased = live::erase();
    if !is_closed()
        && let Err(error) = writeln!(anstream::stdout(), "{text}")
    {
        let _ = WRITE_FAILURE.set(error);
    }
}

/// Writes a line for people on standard output.
pub fn say(text: impl Display) {
    line(escape(text));
}

pub fn json(value: impl Display) {
    // JSON allows these raw, and they can stand only inside its strings.
    let is_raw = |c| c >= '\u{7f}' && is_unsafe(c);
    line(replace(value.to_string(), is_raw, |c| format!("\\u{:04x}", c as u32)));
}

/// Standard output, for a document in which every byte counts. Only a terminal gets it escaped, so each write must be
/// whole characters.
pub struct Document;

impl Write for Document {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let mut out = std::io::stdout().lock();
        let written = if out.is_terminal() {
            let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
            out.write_all(
                replace(text, |c| c != '\n' && is_unsafe(c), |c| c.escape_default().to_string()).as_bytes(),
            )
        } else {
            out.write_all(bytes)
        };
        written.and_then(|()| out.flush()).map(|()| bytes.len()).map_err(|error| {
            let kind = error.kind();
            let _ = WRITE_FAILURE.set(error);
            kind.into()
        })
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn is_closed() -> bool {
    WRITE_FAILURE.get().is_some()
}

/// A reader that has seen enough, as `head` has, is no failure.
pub fn write_failure() -> Option<&'static std::io::Error> {
    WRITE_FAILURE.get().filter(|error| error.kind() != ErrorKind::BrokenPipe)
}

/// As [`line`], on standard error.
pub fn aside(text: impl Display) {
    let _erased = live::erase();
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn error(cause: impl Display) {
    aside(format_args!("{} {}", paint(BAD, "error:"), escape_lines(cause)));
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", escape(text))
}

pub fn escape(text: impl Display) -> String {
    replace(text.to_string(), is_unsafe, |c| c.escape_default().to_string())
}

/// Keeps line breaks, and indents what follows one, so that it cannot pass for a line of ours.
pub fn escape_lines(text: impl Display) -> String {
    text.to_string().lines().map(escape).collect::<Vec<_>>().join("\n    ")
}

/// Control characters, and the marks that reorder text.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace(text: String, matches: fn(char) -> bool, with: fn(char) -> String) -> String {
    if !text.contains(matches) {
        return text;
    }
    text.chars().map(|c| if matches(c) { with(c) } else { c.to_string() }).collect()
}

/// Cuts a value down to what fits beside its name.
pub fn shorten(text: &str) -> String {
    const MOST_CHARS: usize = 200;
    match text.char_indices().nth(MOST_CHARS) {
        Some((end, _)) => format!("{}… ({} bytes; --json has all)", &text[..end], text.len()),
        None => text.into(),
    }
}

pub fn span(span: Duration) -> String {
    match span.as_secs() {
        ..60 => format!("{:.1}s", span.as_secs_f32()),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{:.0} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.2} GB", bytes as f64 / 1e9),
    }
}

/// The beginning of a list that may be long.
pub fn some_of(items: &[impl ToString]) -> String {
    const MOST_ITEMS: usize = 20;
    let named = items.iter().take(MOST_ITEMS).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(MOST_ITEMS) {
        0 => named,
        rest => format!("{named} and {rest} more"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Makes one word of `text` for a shell, in a command that is offered for pasting.
pub fn quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:=@,".contains(c)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
