//! What FEEL's operators work on: literals, brackets, constructs that start with a keyword, names and calls.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Parsed;
use super::feel::Feel;
use crate::functions;
use crate::temporal::Kind;
use crate::tree::{Arguments, Call, Interval, Iteration, Lambda, Logic, Loop, Name, Node, TESTED};

impl Feel<'_> {
    pub fn operand(&mut self) -> Parsed<Node> {
        if self.cursor.eat("(") {
            self.parenthesis()
        } else if self.cursor.eat("[") {
            self.list_or_range()
        } else if self.cursor.eat("{") {
            self.context()
        } else if self.cursor.sees("]") {
            self.range_with_open_start()
        } else if self.cursor.eat("if") {
            self.conditional()
        } else if self.eat_loop_keyword("for") {
            self.repetition(None, "return")
        } else if self.eat_loop_keyword("some") {
            self.repetition(Some(Logic::Or), "satisfies")
        } else if self.eat_loop_keyword("every") {
            self.repetition(Some(Logic::And), "satisfies")
        } else if self.cursor.eat_phrase("function (") {
            self.function()
        } else if let Some(literal) = self.literal()? {
            Ok(literal)
        } else {
            self.name_or_call()
        }
    }

    fn literal(&mut self) -> Parsed<Option<Node>> {
        if !self.cursor.eat("@") {
            return Ok(self.cursor.literal()?.map(Node::Literal));
        }
        if !self.cursor.sees("\"") {
            return Err(self.cursor.expected("a date, time or duration in double quotes"));
        }
        Ok(Some(Node::Literal(Kind::parse(&self.cursor.string()?).into())))
    }

    fn parenthesis(&mut self) -> Parsed<Node> {
        let inner = self.nested()?;
        if self.cursor.sees("..") {
            return self.range_from(inner, false);
        }
        self.cursor.expect(")").map(|()| inner)
    }

    fn list_or_range(&mut self) -> Parsed<Node> {
        let mut ahead = self.cursor;
        // `[]1..2[]` is a list of one range.
        if ahead.eat("]") && !ahead.rest().starts_with(|c: char| c.is_ascii_digit() || c == '"' || c == '@') {
            self.cursor = ahead;
            return self.empty(Node::List(Vec::new()));
        }
        let first = self.nested()?;
        if self.cursor.sees("..") {
            return self.range_from(first, true);
        }
        let mut items = vec![first];
        while self.cursor.more_until("]")? {
            items.push(self.nested()?);
        }
        Ok(Node::List(items))
    }

    /// Empty brackets are a level too.
    fn empty(&mut self, node: Node) -> Parsed<Node> {
        self.depth.enter(1, &self.cursor)?;
        self.depth.leave(1);
        Ok(node)
    }

    fn range_with_open_start(&mut self) -> Parsed<Node> {
        let bracket = self.cursor;
        self.cursor.eat("]");
        match self.nested() {
            Ok(start) if self.cursor.sees("..") => self.range_from(start, false),
            Err(error) if error.is_limit() => Err(error),
            _ => Err(bracket.expected("a value")),
        }
    }

    pub fn range_from(&mut self, start: Node, start_included: bool) -> Parsed<Node> {
        self.cursor.expect("..")?;
        let end = self.nested()?;
        let end_included = self.cursor.eat("]");
        if !end_included && !self.cursor.eat(")") && !self.cursor.eat("[") {
            return Err(self.cursor.expected("`]`, `)` or `[` to close the range"));
        }
        Ok(Node::Range(Box::new(Interval { start, end, start_included, end_included })))
    }

    fn context(&mut self) -> Parsed<Node> {
        let mut entries = Vec::new();
        if self.cursor.eat("}") {
            return self.empty(Node::Context(entries));
        }
        loop {
            let key = self.key()?;
            let mut value = self.nested()?;
            if let Node::Function(lambda) = &mut value {
                Arc::make_mut(lambda).own_name = Some(key.clone());
            }
            entries.push((key, value));
            if !self.cursor.more_until("}")? {
                return Ok(Node::Context(entries));
            }
        }
    }

    fn conditional(&mut self) -> Parsed<Node> {
        let mut arms = Vec::new();
        loop {
            let condition = self.nested()?;
            self.cursor.expect("then")?;
            arms.push((condition, self.nested()?));
            self.cursor.expect("else")?;
            if !self.cursor.eat("if") {
                return Ok(Node::If(arms, Box::new(self.nested()?)));
            }
        }
    }

    /// Without a name after it, the word is a variable.
    fn eat_loop_keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = self.cursor;
        ahead.eat(keyword)
            && (ahead.sees("`")
                || ahead.peek_word().is_some_and(|word| !super::feel_names::follows_operand(word)))
            && self.cursor.eat(keyword)
    }

    fn repetition(&mut self, quantifier: Option<Logic>, keyword: &str) -> Parsed<Node> {
        let mut iterations = vec![self.iteration()?];
        // Each further iteration is a loop inside the one before.
        while self.cursor.eat(",") {
            self.depth.enter(1, &self.cursor)?;
            iterations.push(self.iteration()?);
        }
        self.cursor.expect(keyword)?;
        let body = self.nested()?;
        (1..iterations.len()).for_each(|_| self.depth.leave(1));
        Ok(Node::Loop(Box::new(Loop { quantifier, iterations, body })))
    }

    fn iteration(&mut self) -> Parsed<Iteration> {
        let name = self.declaration()?;
        self.cursor.expect("in")?;
        let source = self.nested()?;
        let end = if self.cursor.eat("..") { Some(self.nested()?) } else { None };
        Ok(Iteration { name, source, end })
    }

    fn function(&mut self) -> Parsed<Node> {
        let mut parameters = Vec::new();
        let mut more = !self.cursor.eat(")");
        while more {
            parameters.push(self.declaration()?);
            // As in Camunda, a parameter's type is not checked.
            if self.cursor.eat(":") {
                self.type_name()?;
            }
            more = self.cursor.more_until(")")?;
        }
        let first_mention = self.mentions.len();
        let body = self.nested()?;
        let mentions = Vec::from_iter(BTreeSet::from_iter(self.mentions.drain(first_mention..)));
        self.mentions.extend(mentions.iter().cloned());
        Ok(Node::Function(Arc::new(Lambda { own_name: None, parameters, mentions, body })))
    }

    fn name_or_call(&mut self) -> Parsed<Node> {
        let place = self.cursor;
        let name = self.reference()?;
        self.mentions.push(name.clone());
        self.tested_mentions += usize::from(&*name == TESTED);
        if !self.cursor.eat("(") {
            return Ok(Node::Name(name));
        }
        let builtin = functions::find(&name);
        if builtin.is_none() {
            self.local_calls.push((name.clone(), place));
        }
        self.arguments().map(|arguments| Node::Call(Box::new(Call { name, builtin, arguments })))
    }

    /// What follows the opening bracket of a call.
    pub fn arguments(&mut self) -> Parsed<Arguments> {
        let mut arguments = Arguments::default();
        let mut more = !self.cursor.eat(")");
        while more {
            let name = self.argument_label(&arguments)?;
            arguments.names.extend(name);
            arguments.values.push(self.nested()?);
            more = self.cursor.more_until(")")?;
        }
        Ok(arguments)
    }

    fn argument_label(&mut self, earlier: &Arguments) -> Parsed<Option<Name>> {
        let place = self.cursor;
        let name = self.label();
        if !earlier.values.is_empty() && name.is_some() == earlier.names.is_empty() {
            return Err(place.error("arguments all by name or all by position", "a mixture"));
        }
        Ok(name)
    }
}
