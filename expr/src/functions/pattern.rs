//! Regular expressions whose work is paid for before it is done.
//!
//! One search is linear, but it may read far past its match, which makes finding all matches quadratic. So a
//! lazy DFA goes first, byte by byte, to learn how far the search will read and to charge for that.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::util::captures::Captures;
use regex_automata::util::syntax;

use super::pattern_dialect::translate;
use crate::error::excerpt;
use crate::limits::MAX_PATTERN_BYTES;
use crate::meter::{Evaluated, Meter};
use crate::{EvalError, Value};

const KEPT_PATTERNS: usize = 16;
const STEPS_PER_SOURCE_BYTE: usize = 64;
const STEPS_PER_STATE: usize = 4;
/// A search may visit each state of the automaton at each byte.
const STATE_VISITS_PER_STEP: usize = 32;
/// Groups multiply the memory and the work of every state.
const MAX_GROUPS: usize = 100;

/// The patterns that an evaluation compiled last.
#[derive(Default)]
pub(crate) struct Patterns(Vec<(String, String, Option<Rc<Pattern>>)>);

impl Patterns {
    /// `None` if the pattern or its flags are not well formed.
    pub fn get(&mut self, source: &str, flags: &str, meter: &mut Meter) -> Evaluated<Option<Rc<Pattern>>> {
        if let Some((.., pattern)) = self.0.iter().find(|kept| kept.0 == source && kept.1 == flags) {
            return Ok(pattern.clone());
        }
        let pattern = Pattern::compile(source, flags, meter)?.map(Rc::new);
        self.0.insert(0, (source.into(), flags.into(), pattern.clone()));
        self.0.truncate(KEPT_PATTERNS);
        Ok(pattern)
    }
}

pub(crate) struct Pattern {
    scout: DFA,
    searcher: PikeVM,
    caches: RefCell<(dfa::Cache, pikevm::Cache)>,
    /// The most work that one byte of text can cause.
    visits_per_byte: usize,
    /// With the flag `q`, a replacement is plain text too.
    is_plain: bool,
}

impl Pattern {
    fn compile(source: &str, flags: &str, meter: &mut Meter) -> Evaluated<Option<Pattern>> {
        meter.charge((source.len() + 1).saturating_mul(STEPS_PER_SOURCE_BYTE))?;
        if !flags.chars().all(|flag| "smixq".contains(flag)) {
            return Ok(None);
        }
        let options = syntax::Config::new()
            .dot_matches_new_line(flags.contains('s'))
            .multi_line(flags.contains('m'))
            .case_insensitive(flags.contains('i'))
            .nest_limit(32);
        let compiled = NFA::compiler()
            .syntax(options)
            .configure(thompson::Config::new().nfa_size_limit(Some(MAX_PATTERN_BYTES)))
            .build(&translate(source, flags)?);
        let nfa = match compiled {
            Ok(nfa) if nfa.group_info().all_group_len() <= MAX_GROUPS + 1 => nfa,
            Err(error) if error.size_limit().is_none() => return Ok(None),
            _ => {
                let limits = format!("at most {MAX_GROUPS} groups and {MAX_PATTERN_BYTES} compiled bytes");
                return Err(EvalError::limit(format!(
                    "expected a pattern of {limits}, found {}",
                    excerpt(source)
                )));
            }
        };
        let visits_per_byte = nfa.states().len() * nfa.group_info().all_group_len().div_ceil(4);
        meter.charge(visits_per_byte * STEPS_PER_STATE)?;
        let scout = DFA::builder()
            .configure(DFA::config().skip_cache_capacity_check(true))
            .build_from_nfa(nfa.clone());
        Ok(scout.ok().zip(PikeVM::new_from_nfa(nfa).ok()).map(|(scout, searcher)| Pattern {
            caches: RefCell::new((scout.create_cache(), searcher.create_cache())),
            scout,
            searcher,
            visits_per_byte,
            is_plain: flags.contains('q'),
        }))
    }

    /// Reads as far as the search will. False if it is sure that nothing matches.
    fn pay_for_search(&self, input: &Input<'_>, meter: &mut Meter) -> Evaluated<bool> {
        let cache = &mut self.caches.borrow_mut().0;
        // The DFA has no limit at which to give up, so its errors cannot happen.
        let gave_up =
            |error: &dyn std::error::Error| EvalError::limit(format!("a pattern could not be run: {error}"));
        let mut state = self.scout.start_state_forward(cache, input).map_err(|error| gave_up(&error))?;
        let (mut matched, mut unpaid) = (false, 0);
        meter.charge(1 + self.visits_per_byte / STATE_VISITS_PER_STEP)?;
        for &byte in &input.haystack()[input.start()..] {
            unpaid += self.visits_per_byte;
            meter.charge(unpaid / STATE_VISITS_PER_STEP)?;
            unpaid %= STATE_VISITS_PER_STEP;
            state = self.scout.next_state(cache, state, byte).map_err(|error| gave_up(&error))?;
            matched |= state.is_match();
            if state.is_dead() {
                return Ok(matched);
            }
        }
        Ok(matched || self.scout.next_eoi_state(cache, state).map_err(|error| gave_up(&error))?.is_match())
    }

    fn search(
        &self,
        text: &str,
        from: usize,
        groups: &mut Captures,
        meter: &mut Meter,
    ) -> Evaluated<Option<Range<usize>>> {
        let input = Input::new(text).range(from..);
        if !self.pay_for_search(&input, meter)? {
            return Ok(None);
        }
        self.searcher.search(&mut self.caches.borrow_mut().1, &input, groups);
        Ok(groups.get_match().map(|found| found.range()))
    }

    fn each_match(
        &self,
        text: &str,
        meter: &mut Meter,
        mut visit: impl FnMut(Range<usize>, &Captures, &mut Meter) -> Evaluated<()>,
    ) -> Evaluated<()> {
        let (mut groups, mut from) = (self.searcher.create_captures(), 0);
        while let Some(found) = self.search(text, from, &mut groups, meter)? {
            visit(found.clone(), &groups, meter)?;
            from = match text[found.end..].chars().next() {
                _ if !found.is_empty() => found.end,
                Some(next) => found.end + next.len_utf8(),
                None => break,
            };
        }
        Ok(())
    }

    pub fn is_match(&self, text: &str, meter: &mut Meter) -> Evaluated<bool> {
        Ok(self.search(text, 0, &mut self.searcher.create_captures(), meter)?.is_some())
    }

    pub fn extract(&self, text: &str, meter: &mut Meter) -> Evaluated<Vec<Value>> {
        let mut all = Vec::new();
        self.each_match(text, meter, |found, _, meter| meter.text(&text[found]).map(|part| all.push(part)))?;
        Ok(all)
    }

    /// As in Java, an empty match at the very start makes no part.
    pub fn split(&self, text: &str, meter: &mut Meter) -> Evaluated<Vec<Value>> {
        let (mut parts, mut start) = (Vec::new(), 0);
        self.each_match(text, meter, |found, _, meter| {
            if found.end > 0 {
                parts.push(meter.text(&text[start..found.start])?);
                start = found.end;
            }
            Ok(())
        })?;
        parts.push(meter.text(&text[start..])?);
        Ok(parts)
    }

    /// `None` if the replacement names a group that the pattern lacks.
    pub fn replace(&self, text: &str, replacement: &str, meter: &mut Meter) -> Evaluated<Option<String>> {
        meter.charge(replacement.matches(['$', '\\']).count() * 2)?;
        let Some(pieces) = self.pieces(replacement) else { return Ok(None) };
        let (mut replaced, mut start) = (String::new(), 0);
        self.each_match(text, meter, |found, groups, meter| {
            meter.append(&mut replaced, &text[start..found.start])?;
            start = found.end;
            pieces.iter().try_for_each(|piece| match *piece {
                Piece::Plain(plain) => meter.append(&mut replaced, plain),
                Piece::Group(index) => {
                    meter.append(&mut replaced, groups.get_group(index).map_or("", |at| &text[at]))
                }
            })
        })?;
        meter.append(&mut replaced, &text[start..])?;
        Ok(Some(replaced))
    }

    /// `$1` and `${name}` stand for groups, and a backslash makes the next character plain.
    fn pieces<'r>(&self, mut rest: &'r str) -> Option<Vec<Piece<'r>>> {
        let groups = self.searcher.get_nfa().group_info();
        let mut pieces = Vec::new();
        while let Some(at) = rest.find(['$', '\\']).filter(|_| !self.is_plain) {
            let (sign, after) = rest[at..].split_at(1);
            let (piece, length) = if sign == "\\" {
                let length = after.chars().next()?.len_utf8();
                (Piece::Plain(&after[..length]), length)
            } else if let Some(named) = after.strip_prefix('{') {
                let (name, _) = named.split_once('}')?;
                (Piece::Group(groups.to_index(regex_automata::PatternID::ZERO, name)?), name.len() + 2)
            } else {
                // The longest number that is a group.
                [2, 1].into_iter().find_map(|length| {
                    let index =
                        after.get(..length).filter(|digits| !digits.starts_with('+'))?.parse().ok()?;
                    (index < groups.all_group_len()).then_some((Piece::Group(index), length))
                })?
            };
            pieces.extend([Piece::Plain(&rest[..at]), piece]);
            rest = &after[length..];
        }
        pieces.push(Piece::Plain(rest));
        Some(pieces)
    }
}

enum Piece<'r> {
    Plain(&'r str),
    Group(usize),
}
