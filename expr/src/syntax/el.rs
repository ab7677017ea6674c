//! `${…}` and `#{…}`, and the text around them.

use super::cursor::{Cursor, Depth, Language};
use super::{Names, Parsed};
use crate::functions;
use crate::tree::{Arguments, Arithmetic, Call, Comparison, ElLink, Link, Logic, Node};

/// Where the first `${` or `#{` starts.
pub(super) fn find_mark(text: &str) -> Option<usize> {
    text.as_bytes().windows(2).position(|pair| matches!(pair, [b'$' | b'#', b'{']))
}

pub(super) fn parse_lenient_condition(text: &str, max_depth: usize) -> Parsed<Node> {
    let cursor = Cursor::new(text, 0, Language::El);
    let mut parser = El { cursor, depth: Depth::new(max_depth), awaits_colon: false, names: Names::Lenient };
    let node = parser.conditional()?;
    match parser.cursor.rest() {
        "" => Ok(node.then(Link::El(ElLink::ToBoolean))),
        _ => Err(parser.cursor.expected("an operator, such as `==` or `&&`, or the end")),
    }
}

pub(super) fn parse_template(text: &str, max_depth: usize, names: Names) -> Parsed<Node> {
    let (mut pieces, mut plain, mut rest) = (Vec::new(), String::new(), text);
    let (mut expressions, mut has_words) = (0, false);
    while let Some(mark) = find_mark(rest) {
        let (before, after) = (&rest[..mark], &rest[mark + 2..]);
        has_words |= !before.trim().is_empty();
        if let Some(before) = before.strip_suffix('\\') {
            plain.extend([before, &rest[mark..mark + 2]]);
            rest = after;
            continue;
        }
        plain.push_str(before);
        pieces.push(Node::Literal(std::mem::take(&mut plain).into()));
        let cursor = Cursor::new(text, text.len() - after.len(), Language::El);
        let mut parser = El { cursor, depth: Depth::new(max_depth), awaits_colon: false, names };
        pieces.push(parser.conditional()?);
        rest = parser
            .cursor
            .rest()
            .strip_prefix('}')
            .ok_or_else(|| parser.cursor.expected("an operator or `}`"))?;
        expressions += 1;
    }
    let last = Node::Literal((plain + rest).into());
    Ok(match expressions {
        0 => last,
        1 if !has_words && rest.trim().is_empty() => pieces.swap_remove(1),
        _ => Node::Template(pieces.into_iter().chain([last]).collect()),
    })
}

struct El<'a> {
    cursor: Cursor<'a>,
    depth: Depth,
    /// Between `?` and `:`, where `a:b()` is not a function with a prefix.
    awaits_colon: bool,
    names: Names,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Loosest,
    Or,
    And,
    Equality,
    Order,
    Concatenation,
    Sum,
    Product,
}

type MakeLink = fn(Node) -> ElLink;

/// A sign comes before any that it starts with.
const OPERATORS: &[(&[&str], Binding, MakeLink)] = &[
    (&["||", "or"], Binding::Or, |right| ElLink::Logic(Logic::Or, right)),
    (&["&&", "and"], Binding::And, |right| ElLink::Logic(Logic::And, right)),
    (&["==", "eq"], Binding::Equality, |right| ElLink::Compare(Comparison::Equal, right)),
    (&["!=", "ne"], Binding::Equality, |right| ElLink::Compare(Comparison::NotEqual, right)),
    (&["<=", "le"], Binding::Order, |right| ElLink::Compare(Comparison::LessOrEqual, right)),
    (&["<", "lt"], Binding::Order, |right| ElLink::Compare(Comparison::Less, right)),
    (&[">=", "ge"], Binding::Order, |right| ElLink::Compare(Comparison::GreaterOrEqual, right)),
    (&[">", "gt"], Binding::Order, |right| ElLink::Compare(Comparison::Greater, right)),
    (&["+="], Binding::Concatenation, ElLink::Concatenate),
    (&["+"], Binding::Sum, |right| ElLink::Arithmetic(Arithmetic::Add, right)),
    (&["-"], Binding::Sum, |right| ElLink::Arithmetic(Arithmetic::Subtract, right)),
    (&["*"], Binding::Product, |right| ElLink::Arithmetic(Arithmetic::Multiply, right)),
    (&["/", "div"], Binding::Product, |right| ElLink::Arithmetic(Arithmetic::Divide, right)),
    (&["%", "mod"], Binding::Product, |right| ElLink::Arithmetic(Arithmetic::Remainder, right)),
];

const PREFIXES: [(&str, ElLink); 4] =
    [("-", ElLink::Negate), ("!", ElLink::Not), ("not", ElLink::Not), ("empty", ElLink::Empty)];

impl El<'_> {
    fn nested(&mut self, awaits_colon: bool) -> Parsed<Node> {
        self.depth.enter(1, &self.cursor)?;
        let outer = std::mem::replace(&mut self.awaits_colon, awaits_colon);
        let node = self.conditional();
        self.awaits_colon = outer;
        self.depth.leave(1);
        node
    }

    fn conditional(&mut self) -> Parsed<Node> {
        let mut arms = Vec::new();
        loop {
            let node = self.operators(Binding::Loosest)?;
            if !self.cursor.eat("?") {
                return Ok(if arms.is_empty() { node } else { Node::If(arms, Box::new(node)) });
            }
            arms.push((node.then(Link::El(ElLink::ToBoolean)), self.nested(true)?));
            self.cursor.expect(":")?;
        }
    }

    /// An operand with the operators that bind tighter than `floor`.
    fn operators(&mut self, floor: Binding) -> Parsed<Node> {
        let mut node = self.prefixed()?;
        while let Some((token, binding, link)) =
            self.peek_operator().filter(|(_, binding, _)| *binding > floor)
        {
            self.cursor.eat(token);
            self.depth.enter(0, &self.cursor)?;
            node = node.then(Link::El(link(self.operators(binding)?)));
            self.depth.leave(0);
        }
        Ok(node)
    }

    fn peek_operator(&self) -> Option<(&'static str, Binding, MakeLink)> {
        OPERATORS.iter().find_map(|&(tokens, binding, link)| {
            tokens.iter().find(|token| self.cursor.sees(token)).map(|&token| (token, binding, link))
        })
    }

    fn prefixed(&mut self) -> Parsed<Node> {
        let prefixes: Vec<_> = std::iter::from_fn(|| self.prefix()).collect();
        let mut node = self.operand()?;
        while let Some(link) = self.suffix()? {
            node = with_suffix(node, link);
        }
        Ok(prefixes.into_iter().rev().fold(node, |node, prefix| match prefix {
            ElLink::Negate => node.negated(Link::El(prefix)),
            _ => node.then(Link::El(prefix)),
        }))
    }

    fn prefix(&mut self) -> Option<ElLink> {
        PREFIXES.into_iter().find(|(token, _)| self.cursor.eat(token)).map(|(_, link)| link)
    }

    fn suffix(&mut self) -> Parsed<Option<ElLink>> {
        if self.cursor.eat("[") {
            let index = self.nested(false)?;
            return self.cursor.expect("]").map(|()| Some(ElLink::Index(index)));
        }
        if !self.cursor.eat(".") {
            return Ok(None);
        }
        let name = self.cursor.word().ok_or_else(|| self.cursor.expected("a name"))?.into();
        if self.cursor.eat("(") {
            self.members(")").map(|arguments| Some(ElLink::Method(name, arguments)))
        } else {
            Ok(Some(ElLink::Property(name)))
        }
    }

    fn operand(&mut self) -> Parsed<Node> {
        if let Some(literal) = self.cursor.literal()? {
            Ok(Node::Literal(literal))
        } else if self.cursor.eat("(") {
            let inner = self.nested(false)?;
            self.cursor.expect(")").map(|()| inner)
        } else if self.cursor.eat("[") {
            self.members("]").map(Node::List)
        } else if self.names == Names::Lenient && (self.cursor.eat("${") || self.cursor.eat("#{")) {
            let inner = self.nested(false)?;
            self.cursor.expect("}").map(|()| inner)
        } else if self.names == Names::Lenient && self.cursor.eat("#") {
            self.cursor
                .word()
                .map(|name| Node::Name(name.into()))
                .ok_or_else(|| self.cursor.expected("a name"))
        } else {
            let name = self.name()?;
            match self.cursor.eat("(") {
                true => self.members(")").map(|arguments| function(&name, arguments)),
                false if self.names == Names::Lenient => Ok(Node::Name(name.into())),
                false => Ok(Node::RequiredName(name.into())),
            }
        }
    }

    /// One word, or a function with a prefix such as `vars:get`.
    fn name(&mut self) -> Parsed<String> {
        let word = self.peek_operator().is_none().then(|| self.cursor.word()).flatten();
        let word = word.ok_or_else(|| self.cursor.expected("a value"))?;
        let mut ahead = self.cursor;
        if !self.awaits_colon
            && ahead.eat(":")
            && let Some(function) = ahead.word()
            && ahead.sees("(")
        {
            self.cursor = ahead;
            return Ok(format!("{word}:{function}"));
        }
        Ok(word.to_owned())
    }

    fn members(&mut self, close: &str) -> Parsed<Vec<Node>> {
        let mut members = Vec::new();
        let mut more = !self.cursor.eat(close);
        while more {
            members.push(self.nested(false)?);
            more = self.cursor.more_until(close)?;
        }
        Ok(members)
    }
}

/// The methods of `execution` and `task` that read variables are the functions of the same names.
fn with_suffix(node: Node, link: ElLink) -> Node {
    match (node, link) {
        (Node::RequiredName(scope) | Node::Name(scope), ElLink::Method(method, arguments))
            if matches!(&*scope, "execution" | "task")
                && matches!(&*method, "getVariable" | "hasVariable") =>
        {
            function(&method, arguments)
        }
        (node, link) => node.then(Link::El(link)),
    }
}

fn function(name: &str, arguments: Vec<Node>) -> Node {
    // A second argument of `getVariable` only says whether to deserialise a Java object.
    match (name, arguments.into_iter().next()) {
        ("getVariable", Some(variable)) => Node::GetVariable(Box::new(variable)),
        ("hasVariable", Some(variable)) => Node::HasVariable(Box::new(variable)),
        ("now", None) => {
            let builtin = functions::find(name);
            Node::Call(Box::new(Call { name: name.into(), builtin, arguments: Arguments::default() }))
        }
        _ => Node::JavaFunction(name.into()),
    }
}
