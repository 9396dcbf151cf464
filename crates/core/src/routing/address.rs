//! The one parser for `platform:id`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::error::{Error, Result};
use crate::limits;

pub const DEFAULT_ACCOUNT: &str = "default";

/// The canonical spelling of a platform: `TG` is `telegram`.
pub fn platform(field: &'static str, name: &str) -> Result<String> {
    canonical(name).ok_or_else(|| {
        let rule = "a platform is a letter, then up to 63 letters, digits, `_` or `-`";
        Error::bad_input(field, rule)
    })
}

fn canonical(name: &str) -> Option<String> {
    let name = name.trim();
    let valid = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-');
    valid.then(|| name.to_ascii_lowercase()).map(|name| match name.as_str() {
        "tg" => "telegram".to_owned(),
        "wa" => "whatsapp".to_owned(),
        _ => name,
    })
}

pub fn account(name: Option<&str>) -> Result<String> {
    Ok(limits::parse_optional_id("account", name)?.unwrap_or_else(|| DEFAULT_ACCOUNT.to_owned()))
}

/// An address as it is printed.
pub fn jid(platform: &str, id: &str) -> String {
    [prefix(platform), ":", id].concat()
}

/// A platform as an address spells it.
pub fn prefix(platform: &str) -> &str {
    if platform == "telegram" { "tg" } else { platform }
}

/// Whether chat ids and spaces on `platform` are compared without regard to ASCII letter case.
pub fn is_case_insensitive(platform: &str) -> bool {
    platform == "github"
}

/// The form in which a chat id or a space on `platform` is compared.
pub fn fold_case<'a>(platform: &str, name: &'a str) -> Cow<'a, str> {
    if is_case_insensitive(platform) { name.to_ascii_lowercase().into() } else { name.into() }
}

/// A chat or an identity on a platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub platform: String,
    pub id: String,
}

impl Address {
    /// From parts that are canonical already, such as a row's.
    pub fn new(platform: &str, id: &str) -> Self {
        Self { platform: platform.to_owned(), id: id.to_owned() }
    }

    /// Reads what a person typed; `field` names it in an error.
    pub fn parse(field: &'static str, typed: &str) -> Result<Self> {
        let Some((prefix, mut id)) = typed.split_once(':') else {
            let typed: String = typed.chars().take(64).collect();
            let hint = format!("{typed:?} has no platform; write it like `tg:123` or `slack:C01`");
            return Err(Error::bad_input(field, hint));
        };
        let platform = platform(field, prefix)?;
        limits::check_limit(field, id.trim().len(), limits::MAX_NAME_BYTES, "bytes")?;
        while let Some((again, rest)) = id.split_once(':')
            && canonical(again).as_ref() == Some(&platform)
        {
            id = rest;
        }
        let id = limits::parse_optional_id(field, Some(id))?;
        let id = id.ok_or_else(|| Error::bad_input(field, "the id after the platform is empty"))?;
        Ok(Self { platform, id })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&jid(&self.platform, &self.id))
    }
}

/// A chat as one bot sees it. `id` keeps its letter case, and is compared by [`fold_case`].
#[derive(Clone, Debug)]
pub struct ChatAddress {
    pub platform: String,
    pub account: String,
    pub id: String,
}

impl ChatAddress {
    /// From parts that are canonical already, such as a row's.
    pub fn new(platform: &str, account: &str, id: &str) -> Self {
        Self { platform: platform.to_owned(), account: account.to_owned(), id: id.to_owned() }
    }

    pub fn parse(chat: &str, account_name: Option<&str>) -> Result<Self> {
        let Address { platform, id } = Address::parse("chat", chat)?;
        Ok(Self { platform, account: account(account_name)?, id })
    }

    /// The address without its account.
    pub fn jid(&self) -> String {
        jid(&self.platform, &self.id)
    }

    fn to_comparison_key(&self) -> (&str, &str, Cow<'_, str>) {
        (&self.platform, &self.account, fold_case(&self.platform, &self.id))
    }
}

impl PartialEq for ChatAddress {
    fn eq(&self, other: &Self) -> bool {
        self.to_comparison_key() == other.to_comparison_key()
    }
}

impl Eq for ChatAddress {}

impl Ord for ChatAddress {
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_comparison_key().cmp(&other.to_comparison_key())
    }
}

impl PartialOrd for ChatAddress {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for ChatAddress {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_comparison_key().hash(state);
    }
}

impl fmt::Display for ChatAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.account.as_str() {
            DEFAULT_ACCOUNT => f.write_str(&self.jid()),
            account => write!(f, "{} (account {account})", self.jid()),
        }
    }
}

/// A row that names a chat in the columns `channel_type`, `account` and `platform_id`.
pub trait Addressed {
    fn address(&self) -> ChatAddress;
}

macro_rules! addressed {
    ($($table:ident),+) => {$(
        impl Addressed for entity::$table::Model {
            fn address(&self) -> ChatAddress {
                ChatAddress::new(&self.channel_type, &self.account, &self.platform_id)
            }
        }
    )+};
}

addressed!(messaging_group, chat_alias, draft, message, outbound, schedule);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_meet() {
        for (typed, printed) in [
            (" TG:-100 ", "tg:-100"),
            ("telegram:tg: -100", "tg:-100"),
            ("wa:+44", "whatsapp:+44"),
            ("matrix:@Kai:example.org", "matrix:@Kai:example.org"),
            ("irc:tg:1", "irc:tg:1"),
        ] {
            assert_eq!(Address::parse("chat", typed).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn nonsense_is_bad_input() {
        for typed in ["", "100", ":1", "tg:", "tg:tg:", "1x:1", "a b:1", "tg:a\0b"] {
            assert_eq!(Address::parse("chat", typed).unwrap_err().code(), "BAD_INPUT", "{typed}");
        }
    }
}
