//! New rows, with the defaults that the database would give them.

use entity::{Classification, SenderPolicy};

use super::entries::*;
use crate::routing::address::ChatAddress;

/// Separate agents.
pub const POLICY_LEVEL: i32 = 3;

pub fn settings() -> Settings {
    Settings { singleton: true, loop_guard_limit: 10, ..Default::default() }
}

pub fn agent(slug: &str) -> Agent {
    Agent {
        slug: slug.to_owned(),
        classification_ceiling: Classification::Restricted,
        reset_time_zone: "UTC".to_owned(),
        ..Default::default()
    }
}

pub fn chat(address: &ChatAddress) -> Chat {
    let ChatAddress { platform: channel_type, account, id: platform_id } = address.clone();
    Chat { channel_type, account, platform_id, streaming: true, ..Default::default() }
}

pub fn alias(chat_id: &str, address: &ChatAddress) -> Alias {
    let ChatAddress { platform: channel_type, account, id: platform_id } = address.clone();
    Alias {
        messaging_group_id: chat_id.into(),
        channel_type,
        account,
        platform_id,
        ..Default::default()
    }
}

pub fn wiring(agent_id: &str, chat_id: &str) -> WiringRow {
    WiringRow {
        agent_group_id: agent_id.into(),
        messaging_group_id: chat_id.into(),
        enabled: true,
        ..Default::default()
    }
}

pub fn rule(agent_id: &str) -> RuleRow {
    RuleRow {
        agent_group_id: agent_id.into(),
        sender_policy: SenderPolicy::RequestApproval,
        enabled: true,
        ..Default::default()
    }
}
