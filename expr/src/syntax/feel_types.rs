//! The names of FEEL's types.

use super::Parsed;
use super::feel::Feel;
use crate::tree::Type;

/// A name comes before any that it starts with.
const SIMPLE_TYPES: [(&str, Type); 13] = [
    ("Any", Type::Any),
    ("Null", Type::Null),
    ("boolean", Type::Boolean),
    ("number", Type::Number),
    ("string", Type::Text),
    ("date and time", Type::DateTime),
    ("dateTime", Type::DateTime),
    ("date", Type::Date),
    ("time", Type::Time),
    ("years and months duration", Type::Months),
    ("yearMonthDuration", Type::Months),
    ("days and time duration", Type::Nanos),
    ("dayTimeDuration", Type::Nanos),
];

impl Feel<'_> {
    pub fn type_name(&mut self) -> Parsed<Type> {
        if let Some((_, simple)) = SIMPLE_TYPES.into_iter().find(|(name, _)| self.cursor.eat_phrase(name)) {
            Ok(simple)
        } else if self.cursor.eat("list") {
            self.element_type().map(Type::List)
        } else if self.cursor.eat("range") {
            self.element_type().map(Type::Range)
        } else if self.cursor.eat("context") {
            self.context_type()
        } else if self.cursor.eat("function") {
            self.function_type()
        } else {
            Err(self.cursor.expected("a type, such as `number`, `string` or `list`"))
        }
    }

    fn inner_type(&mut self) -> Parsed<Type> {
        self.depth.enter(1, &self.cursor)?;
        let inner = self.type_name();
        self.depth.leave(1);
        inner
    }

    fn element_type(&mut self) -> Parsed<Option<Box<Type>>> {
        if !self.cursor.eat("<") {
            return Ok(None);
        }
        let element = self.inner_type()?;
        self.cursor.expect(">").map(|()| Some(Box::new(element)))
    }

    fn context_type(&mut self) -> Parsed<Type> {
        let mut entries = Vec::new();
        let mut more = self.cursor.eat("<") && !self.cursor.eat(">");
        while more {
            entries.push((self.key()?, self.inner_type()?));
            more = self.cursor.more_until(">")?;
        }
        Ok(Type::Context(entries))
    }

    /// Functions keep no types, so a signature is read and dropped.
    fn function_type(&mut self) -> Parsed<Type> {
        if self.cursor.eat("<") {
            let mut more = !self.cursor.eat(">");
            while more {
                self.inner_type()?;
                more = self.cursor.more_until(">")?;
            }
            self.cursor.expect("->")?;
            self.inner_type()?;
        }
        Ok(Type::Function)
    }
}
