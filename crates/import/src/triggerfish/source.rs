//! The keys of `triggerfish.yaml` that are imported.

use std::collections::BTreeMap;
use std::path::Path;

use entity::Classification;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::files;
use patchbay_core::document;

pub type UnknownKeys = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
pub struct Source {
    pub agents: Option<Agents>,
    pub channels: Option<BTreeMap<String, Channel>>,
    /// The whole file, including its secrets.
    #[serde(skip)]
    pub tree: Value,
    #[serde(flatten)]
    pub unknown_keys: UnknownKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Agents {
    pub default: Option<String>,
    pub list: Vec<AgentEntry>,
    #[serde(flatten)]
    pub unknown_keys: UnknownKeys,
}

#[derive(Default, Deserialize)]
pub struct AgentEntry {
    pub id: String,
    pub enabled: Option<bool>,
    pub name: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub channels: Vec<String>,
    pub tools: Option<Tools>,
    pub model: Option<String>,
    pub classification_ceiling: Option<Level>,
    #[serde(flatten)]
    pub unknown_keys: UnknownKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tools {
    pub profile: Option<String>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    #[serde(flatten)]
    pub unknown_keys: UnknownKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Channel {
    pub enabled: Option<bool>,
    pub classification: Option<Level>,
    #[serde(alias = "ownerId", alias = "ownerPhone", alias = "ownerEmail", alias = "owner_email")]
    pub owner_id: Option<String>,
    pub user_classifications: BTreeMap<String, IgnoredAny>,
    pub respond_to_unclassified: Option<bool>,
    pub pairing: bool,
    #[serde(alias = "defaultGroupMode")]
    pub default_group_mode: Option<GroupMode>,
    pub groups: BTreeMap<String, Group>,
    #[serde(flatten)]
    pub unknown_keys: UnknownKeys,
}

#[derive(Deserialize)]
pub struct Group {
    pub enabled: Option<bool>,
    pub mode: Option<GroupMode>,
    pub classification: Option<Level>,
    #[serde(flatten)]
    pub unknown_keys: UnknownKeys,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GroupMode {
    Always,
    MentionedOnly,
    OwnerOnly,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Level(pub Classification);

impl TryFrom<String> for Level {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(Self(match name.trim().to_ascii_uppercase().as_str() {
            "PUBLIC" => Classification::Public,
            "INTERNAL" | "PERSONAL" => Classification::Internal,
            "CONFIDENTIAL" | "PRIVATE" => Classification::Confidential,
            "RESTRICTED" | "SENSITIVE" => Classification::Restricted,
            _ => {
                return Err(format!(
                    "`{name}` is not PUBLIC, INTERNAL, CONFIDENTIAL or RESTRICTED"
                ));
            }
        }))
    }
}

pub fn read(path: &Path) -> anyhow::Result<Source> {
    let (name, yaml) = (path.display().to_string(), files::read_text(path)?);
    let add_location = |error: document::ValidationError| {
        anyhow::anyhow!(
            "{}",
            error.in_file(&name, &yaml).to_string().trim_start_matches("document: ")
        )
    };
    let source: Source = document::parse_yaml(&yaml).map_err(add_location)?;
    let mut tree: Value = document::parse_yaml(&yaml).map_err(add_location)?;
    tree.sort_all_objects();
    anyhow::ensure!(
        source.agents.is_some() || source.channels.is_some() || tree["models"].is_object(),
        "{name} has none of `agents`, `channels` and `models`; is it triggerfish.yaml?"
    );
    Ok(Source { tree, ..source })
}
