//! The patterns of `$like`: `*` is any text, `?` is one character, and a backslash makes the next one plain.

use std::collections::BTreeMap;

/// A text is read once, whatever the pattern. Bit `n` of a set says that the pattern's first `n` characters match.
pub(super) struct Pattern {
    /// The places that each character, or any, leads on to.
    after_own: BTreeMap<char, u128>,
    after_any: u128,
    /// The places at which a `*` stands.
    stars: u128,
    end: u128,
}

impl Pattern {
    pub const EXPECTED: &str = "a pattern of at most 127 characters beside its `*`";

    pub fn new(text: &str) -> Option<Self> {
        let mut pattern = Self { after_own: BTreeMap::new(), after_any: 0, stars: 0, end: 1 };
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            if character == '*' {
                pattern.stars |= pattern.end;
                continue;
            }
            pattern.end = pattern.end.checked_mul(2)?;
            *match character {
                '?' => &mut pattern.after_any,
                '\\' => pattern.after_own.entry(characters.next().unwrap_or(character)).or_default(),
                _ => pattern.after_own.entry(character).or_default(),
            } |= pattern.end;
        }
        Some(pattern)
    }

    pub fn matches(&self, text: &str) -> bool {
        let step = |places: u128, character: char| {
            let fitting = self.after_any | self.after_own.get(&character).copied().unwrap_or(0);
            Some(places << 1 & fitting | places & self.stars).filter(|places| *places != 0)
        };
        text.chars().try_fold(1, step).is_some_and(|places| places & self.end != 0)
    }
}
