//! Values with `{{ name }}` in their text. What is syntax is settled at deployment, so no value can become it.

mod pieces;
pub(crate) mod shell;
mod url;

use perdure_expr::{Object, Value, Variables};
pub(crate) use pieces::{Path, Piece, has_placeholder, pieces};
use smol_str::SmolStr;

/// Values from the state are within their own limit already.
const ANY_DEPTH: usize = u16::MAX as usize;

/// A value, or part of one, from a step's `with`.
#[derive(Debug)]
pub struct Template(pub(crate) Part);

#[derive(Debug)]
pub(crate) enum Part {
    Constant(Value),
    /// A placeholder that stands alone, and so keeps its type.
    Lone(Path),
    Text(Vec<Piece>, Carrier),
    List(Vec<Part>),
    Object(Vec<(SmolStr, Part)>),
}

/// Where a text goes, which decides what it can hold and how values are written into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Carrier {
    Plain,
    /// An argument, variable or directory of a process.
    Process,
    Header,
    /// An HTTP method, or a header's name.
    Token,
    Url,
    /// A body of the type `application/x-www-form-urlencoded`.
    Form,
}

impl Template {
    /// Fills in the placeholders. It fails on a missing name, on a value that its place cannot carry, and once
    /// the result is past about `max_bytes`.
    pub fn render(&self, variables: &dyn Variables, max_bytes: usize) -> Result<Value, String> {
        Renderer { variables, max_bytes, left: max_bytes }.part(&self.0)
    }

    /// Its value, if it is a scalar with no placeholder.
    pub fn constant(&self) -> Option<&Value> {
        if let Part::Constant(value) = &self.0 { Some(value) } else { None }
    }
}

impl Part {
    /// Text, whatever the types of the values in it.
    pub fn text(pieces: Vec<Piece>, carrier: Carrier) -> Result<Part, String> {
        if carrier == Carrier::Url {
            url::check_start(&pieces)?;
        }
        for piece in &pieces {
            if let Piece::Literal(text) = piece {
                carrier.check(text).map_err(|cause| format!("the text {cause}"))?;
            }
        }
        Ok(match &pieces[..] {
            [] => Part::Constant("".into()),
            [Piece::Literal(text)] => Part::Constant(text.as_str().into()),
            _ => Part::Text(pieces, carrier),
        })
    }

    /// As [`Part::text`], but a lone placeholder keeps its type.
    pub fn typed(pieces: Vec<Piece>, carrier: Carrier) -> Result<Part, String> {
        match &pieces[..] {
            [Piece::Placeholder(path)] => Ok(Part::Lone(path.clone())),
            _ => Part::text(pieces, carrier),
        }
    }

    pub fn object<const N: usize>(members: [(&str, Part); N]) -> Part {
        Part::Object(members.map(|(key, part)| (key.into(), part)).into())
    }
}

impl Carrier {
    /// Fails with the rest of a sentence about `text`.
    pub fn check(self, text: &str) -> Result<(), &'static str> {
        let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
        match self {
            Carrier::Process if text.contains('\0') => {
                Err("holds a NUL character, which no process can be given")
            }
            Carrier::Header if text.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') => {
                Err("holds a newline or another control character, which no header can carry")
            }
            Carrier::Token if text.is_empty() || !text.bytes().all(is_token) => {
                Err("must be one word, such as `POST` or `Content-Type`")
            }
            _ => Ok(()),
        }
    }
}

struct Renderer<'a> {
    variables: &'a dyn Variables,
    max_bytes: usize,
    left: usize,
}

impl Renderer<'_> {
    fn part(&mut self, part: &Part) -> Result<Value, String> {
        match part {
            Part::Constant(value) => self.admit(value.clone()),
            Part::Lone(path) => self.admit(path.find(self.variables)?),
            Part::Text(pieces, carrier) => self.text(pieces, *carrier).map(Value::from),
            Part::List(items) => {
                items.iter().map(|item| self.part(item)).collect::<Result<Vec<_>, _>>().map(Value::from)
            }
            Part::Object(members) => {
                let mut object = Object::new();
                for (key, part) in members {
                    self.spend(key.len())?;
                    let value = self.part(part).map_err(|cause| match part {
                        Part::Text(_, Carrier::Header) => format!("in the header `{key}`, {cause}"),
                        _ => cause,
                    });
                    object.insert(key.clone(), value?);
                }
                Ok(object.into())
            }
        }
    }

    fn text(&mut self, pieces: &[Piece], carrier: Carrier) -> Result<String, String> {
        let (mut text, mut url) = (String::new(), url::Writer::default());
        for piece in pieces {
            let length = text.len();
            match piece {
                Piece::Literal(literal) if carrier == Carrier::Url => url.syntax(&mut text, literal)?,
                Piece::Literal(literal) => text.push_str(literal),
                Piece::Placeholder(path) => {
                    let value = self.spell(&path.find(self.variables)?)?;
                    carrier.check(&value).map_err(|cause| format!("the value of {path} {cause}"))?;
                    match carrier {
                        Carrier::Url => url.value(&mut text, path, &value)?,
                        Carrier::Form => text.extend(url::encoded(&value)),
                        _ => text.push_str(&value),
                    }
                }
            }
            self.spend(text.len() - length)?;
        }
        url.end_segment(&text)?;
        Ok(text)
    }

    /// Text as it is, a time in ISO 8601, and all else as JSON.
    fn spell(&self, value: &Value) -> Result<SmolStr, String> {
        match value {
            Value::Text(text) => Ok(text.clone()),
            _ => value.temporal_text().map_or_else(|| self.json(value), Ok).map(SmolStr::from),
        }
    }

    fn json(&self, value: &Value) -> Result<String, String> {
        let json = value.to_stored_json(ANY_DEPTH, self.left);
        json.map_err(|error| if error.is_limit() { self.too_large() } else { error.to_string() })
    }

    fn admit(&mut self, value: Value) -> Result<Value, String> {
        self.spend(self.spell(&value)?.len())?;
        Ok(value)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.left = self.left.checked_sub(bytes).ok_or_else(|| self.too_large())?;
        Ok(())
    }

    fn too_large(&self) -> String {
        format!("with its placeholders filled in, `with` is past the limit of {} bytes", self.max_bytes)
    }
}
