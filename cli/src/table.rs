//! Aligned columns.

use std::fmt::Display;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::output::{self, DIM, PLAIN};

/// One long cell shifts its own row, and does not widen every other.
const WIDEST_COLUMN: usize = 48;

pub struct Cell(Style, String);

pub fn cell(text: impl Display) -> Cell {
    styled(PLAIN, text)
}

pub fn styled(style: Style, text: impl Display) -> Cell {
    Cell(style, output::escape(text))
}

/// Rows are printed a page at a time, so that a long list needs no memory. Columns only ever widen.
pub struct Table<const COLUMNS: usize> {
    heading: Option<[&'static str; COLUMNS]>,
    indent: &'static str,
    widths: [usize; COLUMNS],
    unprinted: Vec<[Cell; COLUMNS]>,
    rows: usize,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(heading: [&'static str; COLUMNS]) -> Self {
        Self { heading: Some(heading), indent: "", ..Self::indented() }
    }

    pub fn indented() -> Self {
        Self { heading: None, indent: "  ", widths: [0; COLUMNS], unprinted: Vec::new(), rows: 0 }
    }

    pub fn row(&mut self, cells: [Cell; COLUMNS]) {
        if let Some(heading) = self.heading.take() {
            self.unprinted.push(heading.map(|title| styled(DIM, title)));
        }
        self.unprinted.push(cells);
        self.rows += 1;
        if self.unprinted.len() >= 1_000 {
            self.print();
        }
    }

    /// Prints what is left, or `otherwise` if there was no row at all.
    pub fn finish(mut self, otherwise: &str) {
        self.print();
        if self.rows == 0 {
            output::say(otherwise);
        }
    }

    pub fn print(&mut self) {
        self.take_lines().into_iter().for_each(output::line);
    }

    pub fn take_lines(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for row in &self.unprinted {
            for (width, Cell(_, text)) in self.widths.iter_mut().zip(row) {
                *width = text.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        for row in self.unprinted.drain(..) {
            let (mut line, mut gap) = (self.indent.to_string(), 0);
            for (Cell(style, text), width) in row.iter().zip(self.widths) {
                if !text.is_empty() {
                    line += &format!("{:gap$}{style}{text}{style:#}", "");
                    gap = 0;
                }
                gap += width.saturating_sub(text.width()) + if width == 0 { 0 } else { 2 };
            }
            lines.push(line);
        }
        lines
    }
}
