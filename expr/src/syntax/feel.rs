//! FEEL's operators, by precedence climbing.

use std::collections::HashSet;

use super::Parsed;
use super::cursor::{Cursor, Depth, Language};
use crate::error::excerpt;
use crate::tree::{Arithmetic, Comparison, Link, Logic, Name, Node, Test};

pub(super) fn parse(text: &str, start: usize, max_depth: usize) -> Parsed<Node> {
    let mut parser = Feel {
        cursor: Cursor::new(text, start, Language::Feel),
        depth: Depth::new(max_depth),
        declared: HashSet::new(),
        mentions: Vec::new(),
        local_calls: Vec::new(),
        tested_mentions: 0,
    };
    let root = parser.operators(Binding::Loosest)?;
    if !parser.cursor.rest().is_empty() {
        return Err(parser.cursor.expected(match parser.cursor.peek_word() {
            Some(_) => "an operator or the end (a name with spaces goes in backticks)",
            None => "an operator or the end",
        }));
    }
    // A variable holds JSON, never a function, so a name that the expression does not declare cannot be called.
    match parser.local_calls.iter().find(|(name, _)| !parser.declared.contains(name)) {
        Some((name, place)) => Err(place.error("the name of a known function", &excerpt(name))),
        None => Ok(root),
    }
}

pub(super) struct Feel<'a> {
    pub cursor: Cursor<'a>,
    pub depth: Depth,
    /// The keys, parameters and loop variables so far, whatever their scope.
    pub declared: HashSet<Name>,
    /// The names read so far, in order.
    pub mentions: Vec<Name>,
    /// Calls of functions that are not built in.
    pub local_calls: Vec<(Name, Cursor<'a>)>,
    /// How often `?` has been read in the test that is open.
    pub tested_mentions: usize,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Binding {
    Loosest,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

#[derive(Clone, Copy)]
enum Operator {
    Logic(Logic),
    Compare(Comparison),
    Arithmetic(Arithmetic),
    Between,
    In,
    InstanceOf,
}

/// A sign comes before any that it starts with.
const OPERATORS: &[(&str, Binding, Operator)] = &[
    ("or", Binding::Or, Operator::Logic(Logic::Or)),
    ("and", Binding::And, Operator::Logic(Logic::And)),
    ("=", Binding::Comparison, Operator::Compare(Comparison::Equal)),
    ("!=", Binding::Comparison, Operator::Compare(Comparison::NotEqual)),
    ("<=", Binding::Comparison, Operator::Compare(Comparison::LessOrEqual)),
    ("<", Binding::Comparison, Operator::Compare(Comparison::Less)),
    (">=", Binding::Comparison, Operator::Compare(Comparison::GreaterOrEqual)),
    (">", Binding::Comparison, Operator::Compare(Comparison::Greater)),
    ("between", Binding::Comparison, Operator::Between),
    ("in", Binding::Comparison, Operator::In),
    ("instance", Binding::Comparison, Operator::InstanceOf),
    ("+", Binding::Sum, Operator::Arithmetic(Arithmetic::Add)),
    ("-", Binding::Sum, Operator::Arithmetic(Arithmetic::Subtract)),
    ("**", Binding::Power, Operator::Arithmetic(Arithmetic::Power)),
    ("*", Binding::Product, Operator::Arithmetic(Arithmetic::Multiply)),
    ("/", Binding::Product, Operator::Arithmetic(Arithmetic::Divide)),
];

impl Feel<'_> {
    /// A whole expression, one level further in.
    pub fn nested(&mut self) -> Parsed<Node> {
        self.depth.enter(1, &self.cursor)?;
        let node = self.operators(Binding::Loosest);
        self.depth.leave(1);
        node
    }

    fn right_side(&mut self, binding: Binding) -> Parsed<Node> {
        self.depth.enter(0, &self.cursor)?;
        let node = self.operators(binding);
        self.depth.leave(0);
        node
    }

    /// An operand with the operators that bind tighter than `floor`. All of them group from the left.
    fn operators(&mut self, floor: Binding) -> Parsed<Node> {
        let mut node = self.signed()?;
        while let Some((binding, operator)) = self.operator(floor) {
            node = node.then(self.link(binding, operator)?);
        }
        Ok(node)
    }

    fn operator(&mut self, floor: Binding) -> Option<(Binding, Operator)> {
        let &(token, binding, operator) = OPERATORS.iter().find(|(token, ..)| self.cursor.sees(token))?;
        (binding > floor && self.cursor.eat(token)).then_some((binding, operator))
    }

    fn link(&mut self, binding: Binding, operator: Operator) -> Parsed<Link> {
        match operator {
            Operator::Logic(logic) => self.right_side(binding).map(|right| Link::Logic(logic, right)),
            Operator::Compare(how) => self.right_side(binding).map(|right| Link::Compare(how, right)),
            Operator::Arithmetic(how) => self.right_side(binding).map(|right| Link::Arithmetic(how, right)),
            Operator::Between => self.between(),
            Operator::In => self.tests().map(Link::In),
            Operator::InstanceOf => {
                self.cursor.expect("of").and_then(|()| self.type_name()).map(Link::InstanceOf)
            }
        }
    }

    fn between(&mut self) -> Parsed<Link> {
        let low = self.right_side(Binding::Comparison)?;
        self.cursor.expect("and")?;
        Ok(Link::Between(Box::new((low, self.right_side(Binding::Comparison)?))))
    }

    /// A minus sign binds tighter than `**` and looser than a path.
    fn signed(&mut self) -> Parsed<Node> {
        let mut signs = 0;
        while self.cursor.eat("-") {
            signs += 1;
        }
        let mut node = self.operand()?;
        while let Some(link) = self.suffix()? {
            node = node.then(link);
        }
        Ok((0..signs).fold(node, |node, _| node.negated(Link::Negate)))
    }

    fn suffix(&mut self) -> Parsed<Option<Link>> {
        if !self.cursor.sees("..") && self.cursor.eat(".") {
            self.property_name().map(|name| Some(Link::Property(name)))
        } else if self.cursor.eat("(") {
            self.arguments().map(|arguments| Some(Link::Call(arguments)))
        } else if self.sees_filter() && self.cursor.eat("[") {
            let filter = self.nested()?;
            self.cursor.expect("]").map(|()| Some(Link::Filter(filter)))
        } else {
            Ok(None)
        }
    }

    /// With no operand after it, `[` is the open end of a range such as `[1..5[`.
    fn sees_filter(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.eat("[")
            && !ahead.rest().is_empty()
            && !ahead.rest().starts_with([')', ']', '}', ',', '=', '!', '<', '>'])
            && !ahead.peek_word().is_some_and(super::feel_names::follows_operand)
    }

    /// What follows `in`: one test, or several in brackets.
    fn tests(&mut self) -> Parsed<Vec<Test>> {
        if !self.cursor.eat("(") {
            return Ok(vec![self.test(Binding::Comparison)?]);
        }
        self.depth.enter(1, &self.cursor)?;
        let mut tests = vec![self.test(Binding::Loosest)?];
        if let [Test::Match(start)] = &mut tests[..]
            && self.cursor.sees("..")
        {
            *start = self.range_from(std::mem::replace(start, Node::List(Vec::new())), false)?;
        } else {
            while self.cursor.more_until(")")? {
                tests.push(self.test(Binding::Loosest)?);
            }
        }
        self.depth.leave(1);
        Ok(tests)
    }

    fn test(&mut self, floor: Binding) -> Parsed<Test> {
        let before = self.cursor;
        if let Some((_, Operator::Compare(how))) = self.operator(Binding::And) {
            return self.right_side(Binding::Comparison).map(|bound| Test::Compare(how, bound));
        }
        self.cursor = before;
        let outer_mentions = std::mem::take(&mut self.tested_mentions);
        let node = self.right_side(floor)?;
        let mentions = std::mem::replace(&mut self.tested_mentions, outer_mentions);
        Ok(if mentions > 0 { Test::Condition(node) } else { Test::Match(node) })
    }
}
