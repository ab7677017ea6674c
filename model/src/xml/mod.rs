//! XML as a flat tree, which remembers what a reader has looked at.

mod entities;
mod parse;
mod tree;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::encoding::DecodingReader;
use quick_xml::events::Event;
use quick_xml::name::NamespaceError;

pub use parse::parse;
pub(crate) use tree::Attribute;
pub use tree::{Document, Element, Namespace};

use crate::report::quoted;

/// Why a file is no XML that can be read, and where in its decoded text.
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

/// The parser's own message gives only the class of an error, and its source the cause.
fn cause_of(error: &quick_xml::Error) -> String {
    if let quick_xml::Error::Namespace(NamespaceError::TooManyBindings(limit)) = error {
        return format!("more than {limit} namespaces are declared here; remove those that are not used");
    }
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// The text is given even with a fault, so that the fault's line can be shown.
pub(crate) fn decode(source: &[u8]) -> (Cow<'_, str>, Option<Fault>) {
    match declared_encoding(source) {
        Ok(encoding) => decode_as(encoding, source),
        Err(label) => {
            let message = format!("the XML declares the unknown encoding {label}; save the file as UTF-8");
            (UTF_8.decode(source).0, Some(Fault { offset: 0, message }))
        }
    }
}

/// A byte order mark overrules `encoding`.
pub(crate) fn decode_as<'s>(encoding: &'static Encoding, source: &'s [u8]) -> (Cow<'s, str>, Option<Fault>) {
    let (text, encoding, malformed) = encoding.decode(source);
    let fault = malformed.then(|| Fault {
        offset: text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0),
        message: format!(
            "malformed XML: this line has bytes that are not {0}; save the file as {0}, or declare its real \
             encoding",
            encoding.name()
        ),
    });
    (text, fault)
}

fn declared_encoding(source: &[u8]) -> Result<&'static Encoding, String> {
    let mut reader = Reader::from_reader(DecodingReader::new(source));
    if let Ok(Event::Decl(declaration)) = reader.read_event_into(&mut Vec::new())
        && let Some(Ok(label)) = declaration.encoding()
        && reader.get_ref().encoding() == UTF_8
    {
        // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
        return declaration.encoder().map(Encoding::output_encoding).ok_or_else(|| quoted(&label));
    }
    Ok(reader.get_ref().encoding())
}
