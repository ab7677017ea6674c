//! Bearer tokens, and their file.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Role;

const MOST_BYTES: u64 = 16 << 20;
const FORM: &str = "each line should be like `TOKEN: {actor: NAME, role: ROLE}`, with a token of its own in printable \
    ASCII, an actor that is not blank, and the role reader, worker, user or operator";

/// Bearer tokens, each with its actor and role.
///
/// Only their hashes are kept and compared, so the time that a check takes tells nothing of any token.
#[derive(Clone, Default)]
pub struct Tokens(HashMap<blake3::Hash, (Arc<str>, Role)>);

impl Tokens {
    /// Adds one.
    #[must_use]
    pub fn with(mut self, token: impl AsRef<str>, actor: impl AsRef<str>, role: Role) -> Self {
        self.0.insert(blake3::hash(token.as_ref().as_bytes()), (actor.as_ref().into(), role));
        self
    }

    /// Reads a YAML or JSON file: a map of each token to its `actor` and `role`, or a list of `token`, `actor` and
    /// `role`. An error names the line, and never a token.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))
            })?;
        let invalid = |place: String, what| {
            io::Error::new(io::ErrorKind::InvalidData, format!("{}{place}: {what}", path.display()))
        };
        if bytes.len() as u64 > MOST_BYTES {
            return Err(invalid(
                String::new(),
                format!("it is larger than the limit of {} MiB", MOST_BYTES >> 20),
            ));
        }
        match serde_saphyr::from_str::<Option<File>>(&encoding_rs::UTF_8.decode(&bytes).0) {
            Ok(Some(File(tokens))) if !tokens.0.is_empty() => Ok(tokens),
            Ok(_) => Err(invalid(String::new(), format!("it has no token; {FORM}"))),
            // The parser's own words may quote a token.
            Err(error) => {
                let line = error.location().map(|place| format!(":{}", place.line()));
                Err(invalid(line.unwrap_or_default(), format!("this is no file of tokens; {FORM}")))
            }
        }
    }

    pub(crate) fn holder(&self, token: &[u8]) -> Option<&(Arc<str>, Role)> {
        self.0.get(&blake3::hash(token))
    }
}

/// Shows no token.
impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.values()).finish()
    }
}

struct File(Tokens);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Holder {
    token: Option<String>,
    actor: String,
    role: Role,
}

impl File {
    fn add(self, token: Option<String>, Holder { actor, role, .. }: Holder) -> Option<Self> {
        let can_be_sent =
            |token: &String| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        let token = token.filter(|token| can_be_sent(token) && self.0.holder(token.as_bytes()).is_none())?;
        (!actor.trim().is_empty()).then(|| Self(self.0.with(token, actor.trim(), role)))
    }
}

impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Tokens::default()))
    }
}

impl<'de> Visitor<'de> for File {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("tokens")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((token, holder)) = map.next_entry::<String, Holder>()? {
            let token = holder.token.is_none().then_some(token);
            self = self.add(token, holder).ok_or_else(|| A::Error::custom(FORM))?;
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(mut holder) = list.next_element::<Holder>()? {
            self = self.add(holder.token.take(), holder).ok_or_else(|| A::Error::custom(FORM))?;
        }
        Ok(self)
    }
}
