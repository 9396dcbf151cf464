//! The conditions of a routing rule, which identify it because a rule has no name.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::model as file;
use crate::routing::address::{self, Address};
use crate::routing::topology::RuleRow;

/// All values are in canonical form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Conditions {
    channel_type: Option<String>,
    account: Option<String>,
    space: Option<String>,
    sender_role: Option<String>,
    sender: Option<String>,
    is_group: Option<bool>,
}

impl Conditions {
    pub fn of_row(row: &RuleRow) -> Self {
        Self {
            channel_type: row.channel_type.clone(),
            account: row.account.clone(),
            space: row.space.clone(),
            sender_role: row.sender_role.clone(),
            sender: row.sender.as_deref().map(normalize_identity),
            is_group: row.is_group,
        }
    }

    /// An invalid value is kept as written. Applying the entry reports the error.
    pub fn of_entry(entry: &file::Rule) -> Self {
        let trim = |text: &Option<String>| text.as_deref().map(|text| text.trim().to_owned());
        let normalize_platform =
            |name: &str| address::platform("channelType", name).unwrap_or_else(|_| name.to_owned());
        Self {
            channel_type: entry.channel_type.as_deref().map(normalize_platform),
            account: trim(&entry.account),
            space: trim(&entry.space),
            sender_role: trim(&entry.sender_role),
            sender: entry.sender.as_deref().map(normalize_identity),
            is_group: entry.is_group,
        }
    }

    /// Rules with equal keys can match one message at the same rank.
    pub fn get_tie_key(row: &RuleRow) -> (Self, i32) {
        let sender_role = row.sender_role.as_ref().map(|_| String::new());
        (Self { sender_role, ..Self::of_row(row) }, row.priority)
    }

    pub fn assign_to(self, entry: &mut file::Rule) {
        entry.channel_type = self.channel_type;
        entry.account = self.account;
        entry.space = self.space;
        entry.sender_role = self.sender_role;
        entry.sender = self.sender;
        entry.is_group = self.is_group;
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.is_group {
            Some(true) => "for groups",
            Some(false) => "for DMs",
            None => "for chats",
        })?;
        let conditions = [
            ("on", &self.channel_type),
            ("of account", &self.account),
            ("in space", &self.space),
            ("from role", &self.sender_role),
            ("from", &self.sender),
        ];
        conditions.iter().try_for_each(|(label, value)| match value {
            Some(value) => write!(f, " {label} {value}"),
            None => Ok(()),
        })
    }
}

/// Returns the canonical form of an identity, or `text` if it is invalid.
pub(super) fn normalize_identity(text: &str) -> String {
    Address::parse("identity", text).map_or_else(|_| text.to_owned(), |address| address.to_string())
}
