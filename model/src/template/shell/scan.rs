//! Reads enough of the shell's grammar to say where each placeholder of a script stands.

use std::ops::Range;

/// Stands for a placeholder in the scanned text. No script can hold one of its own.
pub(super) const HOLE: u8 = 0;
const MAX_DEPTH: usize = 32;
const SHELLS: [&[u8]; 6] = [b"sh", b"bash", b"dash", b"zsh", b"ksh", b"ash"];
/// Words after which a command's name is still to come.
const LEADERS: [&[u8]; 13] = [
    b"if", b"then", b"elif", b"else", b"while", b"until", b"do", b"!", b"{", b"time", b"command", b"builtin",
    b"exec",
];
const COMPARISONS: [&[u8]; 7] = [b"-eq", b"-ne", b"-lt", b"-le", b"-gt", b"-ge", b"-v"];

const ARITHMETIC: &str = "is in shell arithmetic, which would evaluate its value; use `expr` or `[ … ]`, or compute in a `condition` step";
const EVALUATED: &str = "is in text that a shell would run as code; pass it as an argument, as in `sh -c 'echo \"$1\"' sh {{ name }}`";
const IN_PARAMETER: &str = "is inside `${…}`, where shells differ on quotes; assign it to a variable first";
const IN_ESCAPES: &str = "is inside `$'…'`, which not every shell knows; close the quotes before it";
const IN_QUOTED_DOCUMENT: &str =
    "is in a quoted here-document, which no value can reach; take the quotes off its delimiter";
const IN_DELIMITER: &str = "is in the delimiter of a here-document, which must be fixed";
const IN_BACKTICKS: &str =
    "follows a backslash inside backticks, where shells differ on quotes; write `$(…)` instead";
const AFTER_DOLLAR: &str = "follows a `$`; remove that, or write `\\$` for a dollar sign";
const AFTER_BACKSLASH: &str = "follows a backslash; remove that, or write two for a backslash";
pub(super) const TOO_DEEP: &str = "is in a script whose substitutions nest too deeply to be checked";

#[derive(Clone, Copy)]
pub(super) enum Place {
    Bare,
    SingleQuotes,
    /// Or a here-document, which expands alike.
    DoubleQuotes,
    /// In double quotes, after a backslash that stands for itself.
    AfterBackslash,
    Comment,
    Refused(&'static str),
}

/// One for each [`HOLE`] in the script, in order.
pub(super) fn places(text: &[u8]) -> Vec<Place> {
    let mut scanner = Scanner { text, at: 0, depth: 0, places: Vec::new() };
    scanner.commands(false);
    scanner.places
}

struct Word<'t> {
    text: &'t [u8],
    /// Its placeholders, in [`Scanner::places`].
    holes: Range<usize>,
}

struct HereDocument {
    delimiter: Vec<u8>,
    is_quoted: bool,
    strips_tabs: bool,
    /// It is the script of another shell.
    is_code: bool,
}

struct Scanner<'t> {
    text: &'t [u8],
    at: usize,
    depth: usize,
    /// One for each placeholder so far.
    places: Vec<Place>,
}

impl<'t> Scanner<'t> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, start: &[u8]) -> bool {
        let found = self.text[self.at..].starts_with(start);
        self.at += if found { start.len() } else { 0 };
        found
    }

    /// Passes over text in which nothing is special.
    fn pass_to(&mut self, end: usize, place: Place) {
        self.places.extend(self.text[self.at..end].iter().filter(|&&byte| byte == HOLE).map(|_| place));
        self.at = end;
    }

    fn find(&self, from: usize, wanted: u8) -> usize {
        self.text[from..]
            .iter()
            .position(|&byte| byte == wanted)
            .map_or(self.text.len(), |found| from + found)
    }

    fn find_unescaped(&self, wanted: u8) -> usize {
        let mut at = self.at;
        while let Some(&byte) = self.text.get(at).filter(|&&byte| byte != wanted) {
            at += if byte == b'\\' { 2 } else { 1 };
        }
        at.min(self.text.len())
    }

    fn refuse(&mut self, holes: Range<usize>, cause: &'static str) {
        for place in self.places[holes].iter_mut().filter(|place| !matches!(place, Place::Comment)) {
            *place = Place::Refused(cause);
        }
    }

    /// Scans what is nested, which cannot reach past `end`, and gives its placeholders.
    fn nested(&mut self, end: usize, scan: impl FnOnce(&mut Self)) -> Range<usize> {
        let (whole, first) = (self.text, self.places.len());
        (self.text, self.depth) = (&whole[..end], self.depth + 1);
        if self.depth > MAX_DEPTH {
            self.pass_to(end, Place::Refused(TOO_DEEP))
        } else {
            scan(self)
        }
        (self.text, self.depth) = (whole, self.depth - 1);
        first..self.places.len()
    }

    /// Up to the end, or to the `)` that closes a substitution.
    fn commands(&mut self, in_substitution: bool) {
        // What is open: `(`, or `c` for a `case`, whose patterns end in a `)` that closes nothing.
        let mut open = Vec::new();
        let (mut words, mut documents) = (Vec::<Word>::new(), Vec::new());
        let mut in_test = false;
        while let Some(byte) = self.peek() {
            match byte {
                b' ' | b'\t' => self.at += 1,
                b'\\' if self.eat(b"\\\n") => {}
                b'#' => self.pass_to(self.find(self.at, b'\n'), Place::Comment),
                b'<' if self.eat(b"<<<") => {}
                b'<' if self.eat(b"<<") => documents.push(self.delimiter(&words)),
                b'<' | b'>' => self.at += if self.text.get(self.at + 1) == Some(&b'&') { 2 } else { 1 },
                b'&' | b'|' | b'(' | b')' if in_test => self.at += 1,
                b'(' if self.eat(b"((") => self.enclosed(b'(', b')', 2, ARITHMETIC),
                b'\n' | b';' | b'&' | b'|' | b'(' | b')' => {
                    self.at += 1;
                    self.check_command(&std::mem::take(&mut words));
                    in_test = false;
                    match (byte, open.last()) {
                        (b'\n', _) => documents.drain(..).for_each(|document| self.here_document(&document)),
                        (b'(', _) => open.push(byte),
                        (b')', Some(b'(')) => _ = open.pop(),
                        (b')', None) if in_substitution => return,
                        _ => {}
                    }
                }
                _ => {
                    let word = self.word();
                    match (word.text, words.is_empty()) {
                        (b"case", true) => open.push(b'c'),
                        (b"esac", true) => _ = open.pop_if(|last| *last == b'c'),
                        (b"[[", true) => in_test = true,
                        (b"]]", _) => in_test = false,
                        _ => {}
                    }
                    if !(words.is_empty() && (LEADERS.contains(&word.text) || is_assignment(word.text))) {
                        words.push(word);
                    }
                }
            }
        }
        self.check_command(&words);
    }

    fn word(&mut self) -> Word<'t> {
        let (start, first) = (self.at, self.places.len());
        while let Some(byte) = self.peek().filter(|&byte| !ends_word(byte)) {
            self.at += 1;
            self.unquoted(byte);
        }
        let word = Word { text: &self.text[start..self.at], holes: first..self.places.len() };
        // The index of an array is arithmetic.
        if let [b'[', rest @ ..] = after_name(word.text)
            && let Some(end) = rest.windows(2).position(|pair| pair == b"]=" || pair == b"]+")
        {
            let holes = rest[..end].iter().filter(|&&byte| byte == HOLE).count();
            self.refuse(first..first + holes, ARITHMETIC);
        }
        word
    }

    fn unquoted(&mut self, byte: u8) {
        match byte {
            HOLE => self.places.push(Place::Bare),
            b'\\' => self.pass_to(self.text.len().min(self.at + 1), Place::Refused(AFTER_BACKSLASH)),
            b'\'' => {
                self.pass_to(self.find(self.at, byte), Place::SingleQuotes);
                self.next();
            }
            b'$' if self.eat(b"'") => {
                self.pass_to(self.find_unescaped(b'\''), Place::Refused(IN_ESCAPES));
                self.next();
            }
            b'"' => self.expanding(Some(byte)),
            _ => self.expansion(byte),
        }
    }

    /// Double quotes, or the body of a here-document.
    fn expanding(&mut self, close: Option<u8>) {
        while let Some(byte) = self.next().filter(|&byte| Some(byte) != close) {
            match byte {
                HOLE => self.places.push(Place::DoubleQuotes),
                b'\\' => self.pass_to(self.text.len().min(self.at + 1), Place::AfterBackslash),
                _ => self.expansion(byte),
            }
        }
    }

    fn expansion(&mut self, byte: u8) {
        match byte {
            b'`' => self.backticks(),
            b'$' if self.eat(b"$") => {}
            b'$' if self.eat(&[HOLE]) => self.places.push(Place::Refused(AFTER_DOLLAR)),
            b'$' if self.eat(b"((") => self.enclosed(b'(', b')', 2, ARITHMETIC),
            b'$' if self.eat(b"[") => self.enclosed(b'[', b']', 1, ARITHMETIC),
            b'$' if self.eat(b"{") => self.enclosed(b'{', b'}', 1, IN_PARAMETER),
            b'$' if self.eat(b"(") => _ = self.nested(self.text.len(), |scanner| scanner.commands(true)),
            _ => {}
        }
    }

    /// Passes brackets in which no placeholder may stand.
    fn enclosed(&mut self, open: u8, close: u8, mut level: usize, cause: &'static str) {
        let holes = self.nested(self.text.len(), |scanner| {
            while level > 0
                && let Some(byte) = scanner.next()
            {
                level = level + usize::from(byte == open) - usize::from(byte == close);
                // An apostrophe is a quote only where it has a partner: "${name:-it's}" has none.
                let rest = &scanner.text[scanner.at..];
                if byte != b'\'' || rest.iter().find(|byte| b"'\"\n".contains(byte)) == Some(&b'\'') {
                    scanner.unquoted(byte);
                }
            }
        });
        self.refuse(holes, cause);
    }

    fn backticks(&mut self) {
        let end = self.find_unescaped(b'`');
        // The shell takes one layer of these escapes off before it reads the command.
        let inner = &self.text[self.at..end];
        let escape = inner.windows(2).position(|pair| pair[0] == b'\\' && b"\\`$\"".contains(&pair[1]));
        let holes_after = inner[escape.unwrap_or(inner.len())..].iter().filter(|&&byte| byte == HOLE).count();
        let holes = self.nested(end, |scanner| scanner.commands(false));
        self.refuse(holes.end - holes_after..holes.end, IN_BACKTICKS);
        self.next();
    }

    fn delimiter(&mut self, command: &[Word]) -> HereDocument {
        let strips_tabs = self.eat(b"-");
        while self.eat(b" ") || self.eat(b"\t") {}
        let word = self.word();
        self.refuse(word.holes, IN_DELIMITER);
        let delimiter: Vec<u8> = word.text.iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect();
        let is_code = match command {
            [.., name, options] if options.text.starts_with(b"-") => is_shell(name),
            [.., name] => is_shell(name),
            [] => false,
        };
        HereDocument { is_quoted: delimiter.len() < word.text.len(), delimiter, strips_tabs, is_code }
    }

    fn here_document(&mut self, document: &HereDocument) {
        let (mut end, mut after) = (self.at, self.at);
        while end < self.text.len() {
            let line = &self.text[end..self.find(end, b'\n')];
            after = self.text.len().min(end + line.len() + 1);
            let tabs = line.iter().take_while(|&&byte| document.strips_tabs && byte == b'\t').count();
            if line[tabs..] == document.delimiter {
                break;
            }
            end = after;
        }
        if document.is_quoted {
            self.pass_to(end, Place::Refused(IN_QUOTED_DOCUMENT));
        } else if document.is_code {
            self.pass_to(end, Place::Refused(EVALUATED));
        } else {
            self.nested(end, |scanner| scanner.expanding(None));
        }
        self.pass_to(after, Place::Refused(IN_DELIMITER));
    }

    /// Some commands evaluate their arguments, however those are quoted.
    fn check_command(&mut self, words: &[Word]) {
        let [name, ..] = words else { return };
        for (index, word) in words.iter().enumerate().skip(1) {
            let (before, after) = (&words[index - 1], words.get(index + 1));
            let is_comparison = |word: &Word| COMPARISONS.contains(&word.text);
            let is_script = || {
                let mut earlier = words[..index - 1].iter().rev().take(4);
                matches!(before.text, [b'-', options @ ..] if !options.starts_with(b"-") && options.contains(&b'c'))
                    && earlier.any(is_shell)
            };
            let cause = match name.text {
                b"eval" | b"alias" => EVALUATED,
                // The script of a trap is read again when it fires.
                b"trap" => EVALUATED,
                b"let" => ARITHMETIC,
                b"[[" if is_comparison(before) || after.is_some_and(is_comparison) => ARITHMETIC,
                _ if is_script() => EVALUATED,
                _ => continue,
            };
            self.refuse(word.holes.clone(), cause);
        }
    }
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

fn after_name(word: &[u8]) -> &[u8] {
    &word[word.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()..]
}

fn is_assignment(word: &[u8]) -> bool {
    after_name(word).starts_with(b"=")
}

fn is_shell(word: &Word) -> bool {
    word.text.rsplit(|&byte| byte == b'/').next().is_some_and(|name| SHELLS.contains(&name))
}
