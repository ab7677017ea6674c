//! A line on standard error that shows how far long work has come, if a person is watching.

use std::io::Write;
use std::time::{Duration, Instant};

use perdure::Progress;

use crate::args::Global;
use crate::output;

const PAUSE: Duration = Duration::from_millis(100);
const CELLS: u64 = 30;
const ERASE_LINE: &str = "\r\x1b[2K";

/// Dropped, it erases its line.
struct Meter {
    doing: &'static str,
    began: Instant,
    drawn: Instant,
}

pub fn watch(global: &Global, doing: &'static str) -> impl FnMut(Progress) + Send + Sync + 'static {
    let is_seen = global.shows_progress() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    let mut meter = is_seen.then(|| Meter { doing, began: Instant::now(), drawn: Instant::now() });
    meter.iter_mut().for_each(|meter| meter.draw(0));
    move |Progress { done, total, .. }| {
        if let Some(meter) = meter.as_mut().filter(|meter| meter.drawn.elapsed() >= PAUSE) {
            meter.draw(done.saturating_mul(100) / total.max(1));
        }
    }
}

impl Meter {
    fn draw(&mut self, percent: u64) {
        let bar: String =
            (0..CELLS).map(|cell| if cell < percent * CELLS / 100 { '#' } else { '-' }).collect();
        let line = format!(
            "{ERASE_LINE}{} [{bar}] {percent:>3}%  {}",
            self.doing,
            output::span(self.began.elapsed())
        );
        let _ = std::io::stderr().write_all(line.as_bytes());
        self.drawn = Instant::now();
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let _ = std::io::stderr().write_all(ERASE_LINE.as_bytes());
    }
}
