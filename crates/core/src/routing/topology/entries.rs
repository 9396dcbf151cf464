//! What each table keeps in memory, and how it is indexed.

use std::ops::Deref;

use entity::*;

use super::key::{Id, Key};
use super::table::Indexed;
use crate::routing::address::{Address, fold_case};
use crate::routing::trigger::{Compiled, Trigger};

pub type Settings = settings::Model;
pub type Agent = agent_group::Model;
pub type Link = agent_link::Model;
pub type Account = channel_account::Model;
pub type Chat = messaging_group::Model;
pub type Alias = chat_alias::Model;
pub type ChatSender = chat_sender::Model;
pub type WiringRow = messaging_group_agent::Model;
pub type RuleRow = routing_rule::Model;
pub type Person = person::Model;
pub type Identity = identity::Model;
pub type Grant = person_role::Model;
pub type Token = token::Model;
pub type Budget = budget::Model;

#[derive(Debug)]
pub struct Wiring {
    row: WiringRow,
    pub agent: Id,
    pub chat: Id,
    pub trigger: Compiled,
}

#[derive(Debug)]
pub struct Rule {
    row: RuleRow,
    pub trigger: Compiled,
    /// The parsed `sender`. A rule whose sender does not parse matches nobody.
    pub contact: Option<Address>,
    /// The better of two rules has the lesser rank.
    pub rank: String,
    /// `space` in lower case, which is its form in the index.
    lowercase_space: Option<String>,
}

/// The narrowest field that a rule sets.
#[derive(Clone, Copy)]
pub enum RuleField<'a> {
    Sender(&'a Address),
    Role(&'a str),
    Space(&'a str),
    Account(&'a str),
    Platform(&'a str),
    None,
}

impl<'a> RuleField<'a> {
    pub(super) fn parts(self) -> [&'a str; 3] {
        match self {
            Self::Sender(Address { platform, id }) => ["sender", platform, id],
            Self::Role(role) => ["role", role, ""],
            Self::Space(space) => ["space", space, ""],
            Self::Account(account) => ["account", account, ""],
            Self::Platform(platform) => ["platform", platform, ""],
            Self::None => ["none", "", ""],
        }
    }
}

impl From<WiringRow> for Wiring {
    fn from(row: WiringRow) -> Self {
        let (agent, chat) = (Id::of(&row.agent_group_id), Id::of(&row.messaging_group_id));
        Self { agent, chat, trigger: Trigger::compile(&row.trigger_rules), row }
    }
}

impl From<RuleRow> for Rule {
    fn from(row: RuleRow) -> Self {
        let fields = [&row.sender, &row.sender_role, &row.space, &row.account, &row.channel_type];
        let unset = fields.map(Option::is_none).into_iter().chain([row.is_group.is_none()]);
        let breadth: String = unset.map(|unset| if unset { '1' } else { '0' }).collect();
        let (priority, age) =
            (i32::MAX.abs_diff(row.priority), row.created_at.0.abs_diff(i64::MIN));
        Self {
            rank: format!("{priority:08x}{breadth}{age:016x}{}", row.id),
            trigger: Trigger::compile(&row.trigger_rules),
            contact: row.sender.as_ref().and_then(|sender| Address::parse("sender", sender).ok()),
            lowercase_space: row.space.as_deref().map(str::to_ascii_lowercase),
            row,
        }
    }
}

impl Rule {
    /// Whether the rule's `space` condition holds for a message on `platform` in `space`.
    pub fn matches_space(&self, platform: &str, space: Option<&str>) -> bool {
        let fold = |space| fold_case(platform, space);
        self.space.is_none() || self.space.as_deref().map(fold) == space.map(fold)
    }

    fn filed_under(&self) -> [&str; 3] {
        if self.sender.is_some() {
            return self
                .contact
                .as_ref()
                .map_or(["nobody", "", ""], |contact| RuleField::Sender(contact).parts());
        }
        let narrowest = (self.sender_role.as_deref().map(RuleField::Role))
            .or(self.lowercase_space.as_deref().map(RuleField::Space))
            .or(self.account.as_deref().map(RuleField::Account))
            .or(self.channel_type.as_deref().map(RuleField::Platform));
        narrowest.unwrap_or(RuleField::None).parts()
    }
}

macro_rules! compiled_from {
    ($($entry:ty: $row:ty),+) => {$(
        impl Deref for $entry {
            type Target = $row;

            fn deref(&self) -> &$row {
                &self.row
            }
        }

        impl std::borrow::Borrow<$row> for $entry {
            fn borrow(&self) -> &$row {
                &self.row
            }
        }
    )+};
}

compiled_from!(Wiring: WiringRow, Rule: RuleRow);
pub(super) use compiled_from;

pub(super) fn allows_bots(trigger: &Compiled) -> bool {
    trigger.as_ref().is_ok_and(|trigger| trigger.allow_bots)
}

macro_rules! indexes {
    ($($entry:ty: |$row:ident| $([$($part:expr),*]),+;)+) => {$(
        impl Indexed for $entry {
            fn keys(&self) -> Vec<Key> {
                let $row = self;
                vec![$(Key::of(&[$($part),*])),+]
            }
        }
    )+};
}

// The first key of each is also what the database holds unique.
indexes! {
    Settings: |_row| ["settings"];
    Agent: |row| [&row.slug], [if row.is_main { "main" } else { "" }, &row.id];
    Link: |row| [&row.from_agent_group_id, &row.to_agent_group_id], [&row.to_agent_group_id, &row.id];
    Account: |row| [&row.channel_type, &row.account];
    ChatSender: |row| [&row.messaging_group_id, &row.channel_type, &row.platform_id];
    Rule: |row|
        [&row.rank],
        [&row.agent_group_id, &row.rank],
        [row.filed_under()[0], row.filed_under()[1], row.filed_under()[2], &row.rank],
        [if allows_bots(&row.trigger) { "bots" } else { "" }, &row.id];
    Person: |row| [&row.id];
    Identity: |row| [&row.channel_type, &row.platform_id], [&row.person_id, &row.channel_type, &row.platform_id];
    Grant: |row|
        [&row.person_id, row.agent_group_id.as_deref().unwrap_or(""), row.role.as_str()],
        [row.agent_group_id.as_deref().unwrap_or(""), &row.id];
    Budget: |row| [row.scope.as_str(), row.get_subject().unwrap_or(""), row.period.as_str()];
    Token: |row| [&row.id], [&row.secret_hash];
}

impl Indexed for Wiring {
    /// Only the agent-shared ones are in the last index.
    fn keys(&self) -> Vec<Key> {
        let (id, agent) = (Id::of(&self.id), self.agent);
        let mut keys =
            [&[self.chat, agent][..], &[agent, id], &[id]].map(|ids| Key::new(ids, &[])).to_vec();
        if self.session_mode == SessionMode::AgentShared {
            keys.push(Key::new(&[agent], &[self.session_name.as_deref().unwrap_or(""), &self.id]));
        }
        keys
    }
}
