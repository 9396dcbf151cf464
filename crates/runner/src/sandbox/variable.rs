//! Environment variables that the operator passes to the command.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, PartialEq)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) value: OsString,
}

/// `NAME=VALUE`, or `NAME` for the runner's own value.
impl FromStr for Variable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value.into())),
            None => (text, std::env::var_os(text)),
        };
        if name.is_empty() {
            return Err("expected NAME or NAME=VALUE".into());
        }
        if name == "HOME" || name.starts_with("PATCHBAY_") {
            return Err("HOME and the PATCHBAY_ variables belong to the runner".into());
        }
        Ok(Self { name: name.into(), value: value.ok_or_else(|| format!("{name} is not set"))? })
    }
}

/// The value is often a key.
impl fmt::Debug for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}
