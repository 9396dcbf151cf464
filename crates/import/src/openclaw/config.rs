//! The keys of `openclaw.json` that are imported. Their list for the plan is in `schema`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

pub type UnknownKeys = BTreeMap<String, IgnoredAny>;

macro_rules! sections {
    ($($section:item)+) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $section
    )+};
}

sections! {
    pub struct Config {
        pub agents: Agents,
        pub bindings: Vec<Binding>,
        pub session: Session,
        pub broadcast: BTreeMap<String, Broadcast>,
        /// Each plugin defines the structure of its channel, so each channel is parsed separately.
        pub channels: BTreeMap<String, Value>,
        pub access_groups: BTreeMap<String, AccessGroup>,
        pub messages: Messages,
        pub commands: Commands,
        pub browser: Value,
        pub tools: ToolPolicy,
        /// Releases before `bindings` kept their routing here.
        pub routing: Option<IgnoredAny>,
    }

    pub struct Agents {
        pub entries: BTreeMap<String, AgentEntry>,
        pub list: Vec<AgentEntry>,
        pub defaults: AgentDefaults,
        pub ownership: Option<String>,
    }

    pub struct AgentDefaults {
        pub model: Option<Model>,
        pub workspace: Option<String>,
        pub sandbox: Sandbox,
        pub system_agent: SystemAgent,
        pub user_timezone: Option<String>,
    }

    pub struct SystemAgent {
        pub agent_id: Option<String>,
    }

    pub struct AgentEntry {
        pub id: String,
        pub default: bool,
        pub name: Option<String>,
        pub description: Option<String>,
        pub identity: Identity,
        pub model: Option<Model>,
        pub workspace: Option<String>,
        pub sandbox: Sandbox,
        pub tools: ToolPolicy,
        pub group_chat: GroupChat,
    }

    pub struct Identity {
        pub name: Option<String>,
    }

    /// One level of tool policy, with the levels nested in it.
    pub struct ToolPolicy {
        pub profile: Option<String>,
        pub allow: Option<Vec<String>>,
        pub also_allow: Option<Vec<String>>,
        pub deny: Option<Vec<String>>,
        pub by_provider: BTreeMap<String, ToolPolicy>,
        pub tools_by_sender: BTreeMap<String, ToolPolicy>,
        pub sandbox: SandboxTools,
        pub gateway_policy: Option<GatewayPolicy>,
        pub exec: Value,
        pub web: Value,
        #[serde(flatten)]
        pub unknown_keys: UnknownKeys,
    }

    pub struct SandboxTools {
        pub tools: Option<Box<ToolPolicy>>,
    }

    pub struct GatewayPolicy {
        pub allow: Vec<String>,
        pub actions: UnknownKeys,
    }

    pub struct Sandbox {
        pub mode: Option<String>,
    }

    pub struct Commands {
        pub owner_allow_from: Vec<Id>,
    }

    pub struct Messages {
        pub group_chat: GroupChat,
    }

    pub struct GroupChat {
        pub mention_patterns: Option<Vec<String>>,
        pub history_limit: Option<u64>,
    }

    pub struct Binding {
        pub r#type: Option<String>,
        pub agent_id: String,
        pub r#match: Match,
        pub session: Scopes,
        #[serde(flatten)]
        pub unknown_keys: UnknownKeys,
    }

    pub struct Match {
        pub channel: String,
        pub account_id: Option<Id>,
        pub peer: Option<Peer>,
        pub guild_id: Option<Id>,
        pub team_id: Option<Id>,
        pub roles: Vec<Id>,
        #[serde(flatten)]
        pub unknown_keys: UnknownKeys,
    }

    pub struct Peer {
        pub kind: String,
        pub id: Id,
        #[serde(flatten)]
        pub unknown_keys: UnknownKeys,
    }

    pub struct Session {
        pub dm_scope: Option<DmScope>,
        pub group_scope: Option<GroupScope>,
        pub identity_links: BTreeMap<String, Vec<Id>>,
        pub reset: Reset,
    }

    pub struct Scopes {
        pub dm_scope: Option<DmScope>,
        pub group_scope: Option<GroupScope>,
    }

    pub struct Reset {
        pub mode: Option<String>,
        pub at_hour: Option<i32>,
        pub idle_minutes: Option<i32>,
    }

    pub struct AccessGroup {
        pub members: Option<BTreeMap<String, Vec<Id>>>,
    }

    /// A channel's settings, or those of one account merged over them.
    pub struct Channel {
        pub enabled: Option<bool>,
        pub dm_policy: Option<Policy>,
        pub group_policy: Option<Policy>,
        pub allow_from: Option<Vec<Id>>,
        pub group_allow_from: Option<Vec<Id>>,
        pub require_mention: Option<bool>,
        pub allow_bots: Value,
        pub direct: BTreeMap<String, Map<String, Value>>,
        pub dms: BTreeMap<String, Map<String, Value>>,
        pub groups: BTreeMap<String, Room>,
        pub guilds: BTreeMap<String, Room>,
        #[serde(flatten)]
        pub unknown_keys: UnknownKeys,
    }

    /// A group, a Slack or Discord channel, or a guild.
    pub struct Room {
        pub enabled: Option<bool>,
        pub allow: Option<bool>,
        pub group_policy: Option<Policy>,
        pub require_mention: Option<bool>,
        pub allow_from: Option<Vec<Id>>,
        pub users: Option<Vec<Id>>,
        pub roles: Option<Vec<Id>>,
        pub channels: BTreeMap<String, Room>,
        pub topics: BTreeMap<String, Map<String, Value>>,
        #[serde(flatten)]
        pub unknown_keys: UnknownKeys,
    }
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a model's name, or an object with `primary`")]
pub enum Model {
    Name(String),
    WithFallbacks { primary: Option<String> },
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a list of agents, or an object with `agents`")]
pub enum Broadcast {
    Agents(Vec<String>),
    Thread { agents: Vec<String> },
    Strategy(#[expect(dead_code, reason = "it only orders the agents' runs")] String),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    Pairing,
    Allowlist,
    Open,
    Disabled,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DmScope {
    Main,
    PerPeer,
    PerChannelPeer,
    PerAccountChannelPeer,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GroupScope {
    Main,
    PerGroup,
}

/// An id, which people also write as a number.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Id(pub String);

impl TryFrom<Value> for Id {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text.trim().to_owned())),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            _ => Err("expected an id; put it in quotes"),
        }
    }
}
