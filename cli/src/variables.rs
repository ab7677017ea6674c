//! `--var` and `--vars`. Values stay JSON text all the way, so that a number keeps every digit.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use serde_json::value::{RawValue, to_raw_value};

use crate::args::{Global, exit_at_misuse};
use crate::{input, parse};

pub type Variables = BTreeMap<String, Box<RawValue>>;

#[derive(clap::Args)]
pub struct VariableArgs {
    /// A variable: JSON if it parses, else text
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse::assignment)]
    var: Vec<(String, String)>,
    /// Variables as a JSON object, or a file that holds one; --var wins over it
    #[arg(long, value_name = "JSON|@FILE")]
    vars: Vec<String>,
}

impl VariableArgs {
    pub fn json(&self, global: &Global) -> Result<perdure::Json> {
        Ok(perdure::Json::of(&self.read(global)?)?)
    }

    pub fn read(&self, global: &Global) -> Result<Variables> {
        let mut variables = Variables::new();
        for argument in &self.vars {
            variables.extend(match argument.strip_prefix('@') {
                Some(path) => object(&input::read(
                    Path::new(path),
                    "variables_bytes",
                    global.limits.engine.variables_bytes,
                )?)
                .with_context(|| format!("{path} must hold a JSON object of variables, in UTF-8"))?,
                None => object(argument.as_bytes()).unwrap_or_else(|cause| {
                    exit_at_misuse(
                        ErrorKind::InvalidValue,
                        &format!("--vars must be a JSON object, or @FILE: {cause}"),
                    )
                }),
            });
        }
        for (name, value) in &self.var {
            let value = serde_json::from_str(value).or_else(|_| to_raw_value(value))?;
            variables.insert(name.clone(), value);
        }
        Ok(variables)
    }
}

/// Reads a JSON object, with or without the byte order mark that Windows tools write.
pub fn object(json: &[u8]) -> serde_json::Result<Variables> {
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
}
