//! `patchbay.toml`: the accounts to connect, and where their secrets are.
//!
//! No error quotes a value from the file, because the value may be a token.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use secrecy::SecretString;
use toml::{Table, Value};

use super::platform::Platform;
use super::platform_client::PlatformClient;

pub const FILE_NAME: &str = "patchbay.toml";
const DEFAULT_TAKEOVER_SECONDS: u64 = 10;
const DEFAULT_ATTACHMENT_MIB: u64 = 20;

pub struct Config {
    /// How long an unresponsive node keeps its accounts.
    pub lease_duration: Duration,
    pub max_attachment_bytes: u64,
    pub accounts: Vec<AccountConfig>,
    /// By slug. The runner reads these tables.
    pub agents: Table,
}

pub struct AccountConfig {
    pub platform: &'static Platform,
    pub name: String,
    /// An error here is only this account's state, so that the other accounts start.
    pub settings: Result<Settings, String>,
}

/// An account's settings, with its secrets read.
#[derive(Clone, PartialEq)]
pub struct Settings {
    /// `None` if the platform has no HTTP API.
    base_url: Option<Url>,
    /// The data directory.
    directory: PathBuf,
    file_domains: &'static [&'static str],
    values: BTreeMap<&'static str, String>,
}

impl Config {
    /// Reads the file in `directory`. Without one there are no accounts.
    pub fn load(directory: &Path) -> Result<Self, String> {
        let path = directory.join(FILE_NAME);
        let parsed = match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text, directory),
            Err(error) if error.kind() == ErrorKind::NotFound => Self::parse("", directory),
            Err(error) => Err(error.to_string()),
        };
        parsed.map_err(|cause| format!("{}: {cause}", path.display()))
    }

    pub fn parse(text: &str, directory: &Path) -> Result<Self, String> {
        let mut file: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            format!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        let mut read_integer = |key: &str, default, maximum: i64| match file.remove(key) {
            None => Ok(default),
            Some(Value::Integer(value)) if (1..=maximum).contains(&value) => Ok(value as u64),
            Some(_) => Err(format!("{key} must be an integer from 1 to {maximum}")),
        };
        let lease_duration =
            Duration::from_secs(read_integer("takeover_seconds", DEFAULT_TAKEOVER_SECONDS, 600)?);
        let max_attachment_bytes =
            read_integer("max_attachment_mib", DEFAULT_ATTACHMENT_MIB, 1024)? << 20;
        let agents = match file.remove("agents") {
            None => Table::new(),
            Some(Value::Table(agents)) if agents.values().all(Value::is_table) => agents,
            Some(_) => return Err("[agents] lacks an agent's slug; write [agents.SLUG]".into()),
        };
        let mut config =
            Self { lease_duration, max_attachment_bytes, accounts: Vec::new(), agents };
        for (configured, accounts) in &file {
            let accounts =
                accounts.as_table().ok_or_else(|| format!("unknown setting {configured:?}"))?;
            let platform = Platform::named(configured)?;
            for (name, settings) in accounts {
                let settings = settings.as_table().filter(|_| !platform.accepts_setting(name));
                let settings = settings.ok_or_else(|| {
                    format!("[{configured}] lacks an account's name; write [{configured}.default]")
                })?;
                check_account_name(name)?;
                if config.account(platform, name).is_some() {
                    return Err(format!("[{}.{name}] is defined twice", platform.name));
                }
                let settings = Settings::read(platform, settings, directory)
                    .map_err(|cause| format!("{FILE_NAME}, [{configured}.{name}]: {cause}"));
                config.accounts.push(AccountConfig { platform, name: name.clone(), settings });
            }
        }
        Ok(config)
    }

    pub fn account(&self, platform: &Platform, name: &str) -> Option<&AccountConfig> {
        self.accounts
            .iter()
            .find(|account| account.platform.name == platform.name && account.name == name)
    }
}

/// The name is part of a webhook's URL and of the names of files.
pub fn check_account_name(name: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if (1..=64).contains(&name.len()) && name.chars().all(allowed) {
        return Ok(());
    }
    Err(format!("the account name {name:?} must be 1 to 64 letters, digits, - or _"))
}

impl Settings {
    pub fn new(
        platform: &Platform,
        base_url: Option<&str>,
        values: BTreeMap<&'static str, String>,
        directory: &Path,
    ) -> Result<Self, String> {
        let base_url = match (platform.base_url, base_url) {
            ("", None) => None,
            ("", Some(_)) => return Err(format!("{} has no base_url", platform.name)),
            (default, configured) => {
                Some(parse_http_url("base_url", configured.unwrap_or(default))?)
            }
        };
        Ok(Self {
            base_url,
            directory: directory.to_owned(),
            file_domains: platform.file_domains,
            values,
        })
    }

    fn read(platform: &Platform, table: &Table, directory: &Path) -> Result<Self, String> {
        if let Some(unknown) = table.keys().find(|key| !platform.accepts_setting(key)) {
            let keys = platform.settings.iter().map(|setting| setting.key).chain(["base_url"]);
            let known = Vec::from_iter(keys.filter(|key| platform.accepts_setting(key)));
            return Err(format!("unknown setting {unknown:?}; there are {}", known.join(", ")));
        }
        let mut values = BTreeMap::new();
        for setting in platform.settings {
            if let Some(configured) = table.get(setting.key) {
                let value = read_value(setting.is_secret, configured, directory);
                values.insert(
                    setting.key,
                    value.map_err(|cause| format!("{}: {cause}", setting.key))?,
                );
            }
        }
        Self::new(
            platform,
            table.get("base_url").map(|url| url.as_str().unwrap_or_default()),
            values,
            directory,
        )
    }

    pub fn has_base_url(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| Some(url) == self.base_url)
    }

    pub fn get(&self, key: &str) -> Option<SecretString> {
        self.values.get(key).map(|value| value.as_str().into())
    }

    pub fn require(&self, key: &str) -> Result<SecretString, String> {
        self.require_text(key).map(SecretString::from)
    }

    /// Returns a setting that is not a secret.
    pub fn get_text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn require_text(&self, key: &str) -> Result<&str, String> {
        self.get_text(key).ok_or_else(|| format!("the setting {key} is missing"))
    }

    /// A relative `path` starts in the data directory.
    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.directory.join(path)
    }

    pub fn create_client(&self) -> Result<PlatformClient, String> {
        let base_url = self.base_url.clone().ok_or("the platform has no HTTP API")?;
        PlatformClient::new(base_url, self.file_domains, self.require("token")?)
    }
}

pub(crate) fn parse_http_url(key: &str, text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{key} must be a URL that starts with https:// or http://"))
}

pub fn read_value(is_secret: bool, configured: &Value, directory: &Path) -> Result<String, String> {
    let source = |key| configured.as_table().filter(|table| table.len() == 1)?.get(key)?.as_str();
    let value = match (configured, source("env"), source("file")) {
        (_, Some(variable), _) => read_variable(variable)?,
        (_, _, Some(file)) => read_private_file(&directory.join(file))?,
        (Value::String(text), ..) if !is_secret => text.clone(),
        (Value::Integer(integer), ..) if !is_secret => integer.to_string(),
        _ => {
            return Err(
                r#"write { env = "NAME" } or { file = "PATH" }; secrets stay out of this file"#
                    .into(),
            );
        }
    };
    match value.trim_start_matches('\u{feff}').trim() {
        "" => Err("it is empty".into()),
        value if value.contains(char::is_control) => Err("it must be one line".into()),
        value => Ok(value.to_owned()),
    }
}

fn read_variable(name: &str) -> Result<String, String> {
    let is_plain_name = name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
    let display_name = if is_plain_name { name } else { "that it names" };
    std::env::var(name).map_err(|_| format!("the environment variable {display_name} is not set"))
}

fn read_private_file(path: &Path) -> Result<String, String> {
    let display_name = path.display();
    let to_read_error = |error| format!("cannot read {display_name}: {error}");
    if std::fs::metadata(path).map_err(to_read_error)?.permissions().mode() & 0o007 != 0 {
        return Err(format!("{display_name} is accessible to all users; run chmod 600 on it"));
    }
    std::fs::read_to_string(path).map_err(to_read_error)
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;

    use secrecy::ExposeSecret;

    use super::*;

    fn load_token(text: &str) -> Result<String, String> {
        let directory = tempfile::tempdir().unwrap();
        for (name, content, mode) in [
            ("private", "\u{feff}1:abc\r\n", 0o600),
            ("open", "1:abc", 0o644),
            ("empty", "\n", 0o600),
        ] {
            std::fs::write(directory.path().join(name), content).unwrap();
            std::fs::set_permissions(directory.path().join(name), Permissions::from_mode(mode))
                .unwrap();
        }
        let settings = Config::parse(text, directory.path())?.accounts.remove(0).settings?;
        Ok(settings.require("token")?.expose_secret().to_owned())
    }

    #[test]
    fn file_with_bom_and_crlf_is_parsed() {
        assert_eq!(
            load_token("\u{feff}[Telegram.default]\r\ntoken.file = 'private'\r\n").unwrap(),
            "1:abc"
        );
    }

    #[test]
    fn secret_is_read_from_an_environment_variable() {
        assert_eq!(
            load_token("[tg.work]\ntoken = { env = 'CARGO_PKG_NAME' }").unwrap(),
            env!("CARGO_PKG_NAME")
        );
    }

    #[test]
    fn validation_error_names_the_cause_and_omits_the_token() {
        for (text, expected) in [
            ("[telegram.default]\ntoken = '1:abc'", "secrets stay out of this file"),
            ("[telegram.default]\ntoken = 1:abc", "line 2"),
            ("[telegram.default]\ntoken.env = '1:abc'", "variable that it names is not set"),
            ("[telegram.default]\ntoken.env = 'PATCHBAY_UNSET'", "PATCHBAY_UNSET is not set"),
            ("[telegram.default]\ntoken.file = 'open'", "chmod 600"),
            ("[telegram.default]\ntoken.file = 'empty'", "token: it is empty"),
            ("[telegram.default]\ntokn = '1:abc'", "unknown setting \"tokn\""),
            ("[telegram.default]\nbase_url = 'localhost:80'", "base_url must be"),
            ("[telegram.default]", "token is missing"),
            ("[telegram]\ntoken.file = 'private'", "write [telegram.default]"),
            ("[telegram.'a/b']", "account name"),
            ("[telegram.a]\n[tg.a]", "defined twice"),
            ("[irc.default]", "choose from telegram, slack"),
            ("takeover_seconds = 0", "from 1 to 600"),
        ] {
            let error = load_token(text).unwrap_err();
            assert!(error.contains(expected) && !error.contains("1:abc"), "{text}: {error}");
        }
    }
}
