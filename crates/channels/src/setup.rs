//! Adds an account to `patchbay.toml`, with each secret in a private file of its own.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use toml::Value;

use super::config::{Config, FILE_NAME};
use super::platform::Platform;
use patchbay_workspace::data_dir::write_private;

pub(crate) const SECRETS_DIRECTORY: &str = "secrets";

pub struct NewAccount<'a> {
    pub platform: &'static Platform,
    pub name: &'a str,
    pub base_url: Option<&'a str>,
    pub values: BTreeMap<&'static str, String>,
}

impl NewAccount<'_> {
    pub fn save(&self, directory: &Path) -> io::Result<()> {
        let mut table = format!("\n[{}.{}]\n", self.platform.name, self.name);
        if let Some(url) = self.base_url {
            table += &format!("base_url = {}\n", Value::from(url));
        }
        for setting in self.platform.settings {
            let (key, Some(value)) = (setting.key, self.values.get(setting.key)) else { continue };
            if setting.is_secret {
                let name = format!("{}.{}.{key}", self.platform.name, self.name);
                table += &format!("{key} = {}\n", save_secret(directory, &name, value)?);
            } else {
                table += &format!("{key} = {}\n", Value::from(value.as_str()));
            }
        }
        append_table(directory, &table)
    }
}

/// Returns the TOML value that refers to the new file.
pub fn save_secret(directory: &Path, name: &str, secret: &str) -> io::Result<String> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory.join(SECRETS_DIRECTORY))?;
    let file = format!("{SECRETS_DIRECTORY}/{name}");
    write_private(&directory.join(&file), secret)?;
    Ok(format!("{{ file = {} }}", Value::from(file)))
}

/// Appends, so that the operator's own layout and comments are preserved.
pub fn append_table(directory: &Path, table: &str) -> io::Result<()> {
    let mut file = OpenOptions::new()
        .mode(0o600)
        .create(true)
        .read(true)
        .append(true)
        .open(directory.join(FILE_NAME))?;
    Config::parse(&(io::read_to_string(&file)? + table), directory).map_err(io::Error::other)?;
    file.write_all(table.as_bytes())?;
    file.sync_all()
}
