//! Measures and wraps labels, with no font at hand.

use unicode_width::UnicodeWidthChar;

/// Of a label inside a shape.
pub const INNER_SIZE: f64 = 12.0;
/// Of a label beside a shape or line.
pub const OUTER_SIZE: f64 = 11.0;
const OUTER_WIDTH: f64 = 96.0;
const OUTER_LINES: usize = 5;
const LEADING: f64 = 1.2;
const MOST_CHARACTERS: usize = 1000;

pub struct Block {
    pub lines: Vec<String>,
    pub size: f64,
    pub width: f64,
    /// Some text was left out, or a word had to be broken anywhere.
    is_cramped: bool,
}

impl Block {
    pub fn leading(&self) -> f64 {
        self.size * LEADING
    }

    pub fn height(&self) -> f64 {
        self.lines.len() as f64 * self.leading()
    }
}

/// Of bounded length, with single spaces, no blank lines, and nothing unprintable.
pub fn clean(text: &str) -> String {
    let end = text.char_indices().nth(MOST_CHARACTERS).map_or(text.len(), |(end, _)| end);
    let squeeze = |line: &str| {
        let line = line.replace(|character: char| character.is_control() && !character.is_whitespace(), "");
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let lines: Vec<_> =
        text[..end].split(['\n', '\r']).map(squeeze).filter(|line| !line.is_empty()).collect();
    lines.join("\n") + if end < text.len() { "…" } else { "" }
}

/// In ems, as in Arial and the fonts that stand in for it.
fn advance(character: char) -> f64 {
    match character {
        'i' | 'j' | 'l' | '\'' | '|' => 0.23,
        ' ' | 'f' | 't' | 'I' | '.' | ',' | ':' | ';' | '!' | '/' | '\\' | '[' | ']' => 0.28,
        'r' | '-' | '(' | ')' | '{' | '}' | '"' | '*' => 0.34,
        'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' | 'J' => 0.5,
        'm' | 'M' | '%' => 0.84,
        'W' | '@' | '…' => 1.0,
        _ if character.is_uppercase() || character == 'w' => 0.71,
        _ => match character.width() {
            Some(0) | None => 0.0,
            Some(1) => 0.57,
            Some(_) => 1.0,
        },
    }
}

fn measure(text: &str, size: f64) -> f64 {
    text.chars().map(advance).sum::<f64>() * size
}

/// How good a place for a new line lies between two characters: 2 between words, 1 inside an identifier.
fn break_quality(before: char, after: char) -> u8 {
    let is_wide = |character: char| character.width() == Some(2);
    if advance(after) == 0.0 || "，。、；：！？）」』》,.;:!?)".contains(after) || "（「『《".contains(before)
    {
        0
    } else if before == ' ' || before == '-' || is_wide(before) || is_wide(after) {
        2
    } else {
        u8::from("_./:$".contains(before) || (before.is_lowercase() && after.is_uppercase()))
    }
}

/// Where the first line of a paragraph ends, and how good a place that is.
fn first_line(paragraph: &str, ems: f64) -> (usize, u8) {
    let (mut used, mut best, mut before) = (0.0, (0, 0), None);
    for (at, character) in paragraph.char_indices() {
        if let Some(quality) = before.map(|before| break_quality(before, character))
            && quality >= best.1
        {
            best = (at, quality);
        }
        used += advance(character);
        if used > ems && at > 0 && character != ' ' {
            return best;
        }
        before = Some(character);
    }
    (paragraph.len(), 2)
}

pub fn wrap(text: &str, size: f64, width: f64, most_lines: usize) -> Block {
    let (mut lines, mut is_cramped) = (Vec::<String>::new(), false);
    'text: for mut rest in text.lines() {
        while !rest.is_empty() {
            if lines.len() >= most_lines
                && let Some(last) = lines.last_mut()
            {
                while measure(last, size) + size > width && last.pop().is_some() {}
                last.push('…');
                is_cramped = true;
                break 'text;
            }
            let (end, quality) = first_line(rest, width / size);
            is_cramped |= quality == 0;
            lines.push(rest[..end].trim_end().into());
            rest = rest[end..].trim_start();
        }
    }
    let width = lines.iter().map(|line| measure(line, size)).fold(0.0, f64::max);
    Block { lines, size, width, is_cramped }
}

/// In the largest type that shows it all in a box, else cut short.
pub fn fit(text: &str, width: f64, height: f64) -> Block {
    let set = |size: f64| wrap(text, size, width, (height / (size * LEADING)) as usize);
    [INNER_SIZE, 11.0, 10.0, 9.0]
        .into_iter()
        .map(set)
        .find(|block| !block.is_cramped)
        .unwrap_or_else(|| set(8.0))
}

/// A label beside a shape or line, at least as wide as the room that its file gives it.
pub fn outer(text: &str, room: f64) -> Block {
    let block = wrap(text, OUTER_SIZE, OUTER_WIDTH.max(room), OUTER_LINES);
    if block.is_cramped {
        wrap(text, OUTER_SIZE, (OUTER_WIDTH * 1.5).max(room), 2 * OUTER_LINES)
    } else {
        block
    }
}
