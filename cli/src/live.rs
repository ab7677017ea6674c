//! Lines at the foot of a terminal that are drawn again and again. Whatever else is printed erases them first.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A line that wrapped would put the count of lines out.
const NO_WRAPPING: &str = "\x1b[?7l";
const WRAPPING: &str = "\x1b[?7h";
const ERASE_LINE: &str = "\x1b[2K";
const ERASE_BELOW: &str = "\x1b[J";
const USUAL_HEIGHT: u16 = 24;

static LINES_DRAWN: Mutex<usize> = Mutex::new(0);

pub fn is_possible() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// How many lines can be drawn. One that scrolled off the top could not be erased.
pub fn room() -> usize {
    let size = terminal_size::terminal_size_of(std::io::stdout());
    usize::from(size.map_or(USUAL_HEIGHT, |(_, height)| height.0)).saturating_sub(1)
}

pub fn draw(lines: &[String]) {
    replace(&mut lock(), lines);
}

/// Nothing is drawn while the guard is held.
pub fn erase() -> MutexGuard<'static, usize> {
    let mut drawn = lock();
    replace(&mut drawn, &[]);
    drawn
}

fn lock() -> MutexGuard<'static, usize> {
    LINES_DRAWN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn replace(drawn: &mut usize, lines: &[String]) {
    if *drawn == 0 && lines.is_empty() {
        return;
    }
    let up = if *drawn == 0 { String::new() } else { format!("\r\x1b[{drawn}A") };
    let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
    let shown =
        |line: &String| if is_plain { anstream::adapter::strip_str(line).to_string() } else { line.clone() };
    // Line by line: some terminals keep a copy of a screen that is erased whole.
    let text: String = lines.iter().map(|line| format!("{ERASE_LINE}{}\n", shown(line))).collect();
    // All at once, so that it does not flicker.
    let (frame, mut terminal) =
        (format!("{up}{NO_WRAPPING}{text}{ERASE_BELOW}{WRAPPING}"), std::io::stdout().lock());
    let _ = terminal.write_all(frame.as_bytes()).and_then(|()| terminal.flush());
    *drawn = lines.len();
}
