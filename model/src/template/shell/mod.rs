//! Replaces the placeholders of a shell script with references to environment variables.
//!
//! A value is never in the script's text, so the shell never parses it. The script is scanned to choose the quotes
//! that keep a value one word, and to refuse the places where the shell would evaluate what a variable holds.

mod scan;

use std::collections::HashMap;

use scan::{HOLE, Place, TOO_DEEP};

use super::{Carrier, Part, Piece};

pub(crate) const ARGUMENT_PREFIX: &str = "PERDURE_ARG_";

/// The script, and the object of variables that it refers to.
pub(crate) fn rewrite(pieces: Vec<Piece>) -> Result<(String, Part), String> {
    let mut text = Vec::new();
    for piece in &pieces {
        match piece {
            Piece::Literal(literal) => {
                Carrier::Process.check(literal).map_err(|cause| format!("the script {cause}"))?;
                text.extend(literal.bytes());
            }
            Piece::Placeholder(_) => text.push(HOLE),
        }
    }
    let mut places = scan::places(&text).into_iter();
    let (mut script, mut names, mut arguments) = (String::new(), HashMap::new(), Vec::new());
    for piece in pieces {
        let path = match piece {
            Piece::Literal(literal) => {
                script.push_str(&literal);
                continue;
            }
            Piece::Placeholder(path) => path,
        };
        let (open, close) = match places.next().unwrap_or(Place::Refused(TOO_DEEP)) {
            Place::Bare => ("\"", "\""),
            Place::SingleQuotes => ("'\"", "\"'"),
            Place::DoubleQuotes => ("", ""),
            Place::AfterBackslash => ("\\", ""),
            // A line that is commented out must not fail its step for want of a name.
            Place::Comment => {
                script.extend(["{{ ", path.as_str(), " }}"]);
                continue;
            }
            Place::Refused(cause) => {
                return Err(match script.matches('\n').count() {
                    0 => format!("{path} {cause}"),
                    before => format!("{path}, on line {} of the script, {cause}", before + 1),
                });
            }
        };
        let name = names.entry(path.clone()).or_insert_with(|| {
            let name = format!("{ARGUMENT_PREFIX}{}", arguments.len() + 1);
            arguments
                .push((name.as_str().into(), Part::Text(vec![Piece::Placeholder(path)], Carrier::Process)));
            name
        });
        script.extend([open, "${", name, "}", close]);
    }
    Ok((script, Part::Object(arguments)))
}
