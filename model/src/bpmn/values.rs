//! Flags, numbers, names and expressions, each checked as it is read.

use std::cell::Cell;

use perdure_expr::{Environment, Expression, SyntaxError, Value, Variables};

use super::file::File;
use super::xpath;
use crate::report::quoted;
use crate::xml::Element;

/// Enough for any name or time that is worked out from literals.
const CONSTANT_STEPS: u64 = 10_000;

impl<'d> File<'d> {
    pub fn flag(&self, element: Element<'d>, name: &str, default: bool) -> bool {
        element.attribute(name).and_then(|text| self.boolean(element, name, text)).unwrap_or(default)
    }

    pub fn boolean(&self, at: Element<'d>, field: &str, text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" => return Some(true),
            "false" | "0" => return Some(false),
            _ => self.error(at, format!("`{field}` must be `true` or `false`, found {}", quoted(text))),
        }
        None
    }

    pub fn whole_number<N>(&self, element: Element<'d>, name: &str, least: N) -> Option<N>
    where
        N: std::str::FromStr + PartialOrd + std::fmt::Display,
    {
        let text = element.attribute(name)?;
        let number = text.parse().ok().filter(|number| *number >= least);
        if number.is_none() {
            let found = quoted(text);
            self.error(element, format!("`{name}` must be a whole number of {least} or more, found {found}"));
        }
        number
    }

    pub fn required(&self, element: Element<'d>, name: &str) -> Option<&'d str> {
        let value = element.attribute(name);
        if value.is_none() {
            self.error(element, format!("{} needs the attribute `{name}`", quoted(element.written_name())));
        }
        value
    }

    /// The attribute without which an extension's entry means nothing. Modelers save such empty rows.
    pub fn essential(&self, entry: Element<'d>, name: &str) -> Option<&'d str> {
        let value = entry.attribute(name);
        if value.is_none() {
            self.warn(entry, format!("{} is ignored: it has no `{name}`", quoted(entry.written_name())));
        }
        value
    }

    pub fn check_length(&self, at: Element<'d>, what: &str, name: &str) {
        let (length, limit) = (name.len(), self.limits.name_bytes);
        if length > limit {
            self.error(at, format!("the {what} has {length} bytes, and the limit is {limit}; shorten it"));
        }
    }

    pub fn variable_name(&self, at: Element<'d>, name: &str) -> String {
        self.check_length(at, "variable's name", name);
        name.into()
    }

    /// Text with neither mark stands for itself.
    pub fn expression(&self, at: Element<'d>, what: &str, text: &str) -> Expression {
        self.parsed(at, what, text, Expression::parse(text, self.limits.nesting))
    }

    /// Text with neither mark is FEEL.
    pub fn formula(&self, at: Element<'d>, what: &str, text: &str) -> Expression {
        self.parsed(at, what, text, Expression::parse_condition(text, self.limits.nesting))
    }

    fn parsed(
        &self,
        at: Element<'d>,
        what: &str,
        text: &str,
        parsed: Result<Expression, SyntaxError>,
    ) -> Expression {
        parsed.unwrap_or_else(|error| {
            self.error(at, format!("the {what} {} does not parse: {error}", quoted(text)));
            // Not a constant, so that no check of constants finds fault with it again.
            Expression::list(Vec::new())
        })
    }

    /// The formula in an element such as `conditionExpression`, unless it is empty.
    pub fn formula_in(&self, element: Element<'d>, what: &str) -> Option<Expression> {
        let text = element.text()?;
        if !is_marked(text)
            && let Some(feel) = xpath::to_feel(self, text)
        {
            self.warn(
                element,
                format!(
                    "the XPath is read as the FEEL {}, with a variable for each data object",
                    quoted(&feel)
                ),
            );
            return Some(self.formula(element, what, &feel));
        }
        if let Some(language) = element.attribute("language")
            && !is_marked(text)
            && !is_feel(language)
        {
            self.warn(
                element,
                format!("the language {} is ignored: the {what} is read as FEEL", quoted(language)),
            );
        }
        Some(self.formula(element, what, text))
    }

    /// An expression for the name of a message, signal or job type, or for a code.
    pub fn name(&self, at: Element<'d>, what: &str, text: &str) -> Expression {
        let name = self.expression(at, what, text);
        match name.constant().map(|value| (value, value.as_text())) {
            Some((_, Some(text))) => self.check_length(at, what, text),
            Some((value, None)) => {
                self.error(at, format!("the {what} must be text, found {}", value.type_name()))
            }
            None => {}
        }
        name
    }

    pub fn needs_variables(&self, expression: &Expression) -> bool {
        let asked = Asked(Cell::new(false));
        let environment = Environment {
            variables: &asked,
            now_ms: 0,
            seed: [0; 32],
            max_steps: CONSTANT_STEPS,
            max_depth: self.limits.nesting,
        };
        _ = expression.evaluate(&environment);
        asked.0.get()
    }
}

struct Asked(Cell<bool>);

impl Variables for Asked {
    fn get(&self, _name: &str) -> Option<Value> {
        self.0.set(true);
        None
    }
}

pub(super) fn literal(text: &str) -> Expression {
    Expression::literal(text.into())
}

/// A number, or text that is one.
pub(super) fn as_count(value: &Value) -> Option<u64> {
    match value {
        Value::Number(number) => number.to_u64(),
        _ => value.as_text()?.trim().parse().ok(),
    }
}

pub(super) fn is_marked(text: &str) -> bool {
    text.starts_with('=') || text.contains("${") || text.contains("#{")
}

/// By its name, a media type, or any of the addresses that DMN has given it.
pub(super) fn is_feel(language: &str) -> bool {
    let language = language.to_ascii_lowercase();
    language.contains("feel") || language.contains("/spec/dmn/")
}

/// Whether the engine evaluates a script itself.
pub(super) fn is_own_script(format: Option<&str>, script: &str) -> bool {
    match format {
        Some(format) => is_feel(format) || format.eq_ignore_ascii_case("juel"),
        None => ["=", "${", "#{"].iter().any(|mark| script.starts_with(mark)),
    }
}
