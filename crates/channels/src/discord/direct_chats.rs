//! Finds direct chats in which no message has been stored yet.
//!
//! A bot cannot list its direct chats. Create DM returns the chat with one user, so catch-up calls
//! it for the users that Patchbay knows. The call sends the user nothing.

use std::collections::HashSet;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use super::Discord;
use super::model::Identified;
use crate::catch_up::retry_request;
use crate::error::{ConnectorError, default_if_permanent};
use crate::inbox::Inbox;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::topology::Topology;

/// Marks a catch-up source that is a user id. It sorts after the channel ids, which are read first.
pub const USER_SOURCE_PREFIX: &str = "user/";
/// Discord may block a bot that opens many direct chats quickly.
const OPEN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_CONFIGURED_USERS: usize = 1000;
const MAX_RECENT_SENDERS: usize = 100;
/// The id of a direct chat does not change.
const CHAT_ID_TTL: Duration = Duration::from_hours(30 * 24);

/// Returns a catch-up source for each known user.
pub async fn list_user_sources(inbox: &Inbox) -> Result<Vec<String>, ConnectorError> {
    let mut user_ids = list_configured_users(&inbox.service.topology(), &inbox.key.platform);
    if user_ids.len() > MAX_CONFIGURED_USERS {
        user_ids.truncate(MAX_CONFIGURED_USERS);
        let message =
            format!("catch-up finds new direct chats of only {MAX_CONFIGURED_USERS} users");
        inbox.record_error(&message).await;
    }
    user_ids.extend(inbox.service.list_recent_senders(&inbox.key, MAX_RECENT_SENDERS).await?);
    Ok(user_ids.iter().map(|id| format!("{USER_SOURCE_PREFIX}{id}")).collect())
}

/// Returns the users that are not blocked and have an identity, a rule, an entry in
/// `includeSenders` or an approval, in that order.
fn list_configured_users(topology: &Topology, platform: &str) -> Vec<String> {
    let people =
        topology.identities.iter().map(|it| Address::new(&it.channel_type, &it.platform_id));
    let contacts = topology.rules.iter().filter_map(|rule| rule.contact.clone());
    let triggers = (topology.rules.iter().map(|rule| &rule.trigger))
        .chain(topology.wirings.iter().map(|wiring| &wiring.trigger));
    let included = (triggers.flatten().flat_map(|trigger| &trigger.include))
        .filter(|address| address.platform == platform)
        .cloned();
    let admitted = (topology.chat_senders.iter())
        .filter(|it| it.standing == entity::Standing::Admitted)
        .map(|it| Address::new(&it.channel_type, &it.platform_id));
    let mut seen = HashSet::new();
    (people.chain(contacts).chain(included).chain(admitted))
        .filter(|address| address.platform == platform && seen.insert(address.id.clone()))
        .filter(|address| !topology.person_of(address).is_some_and(|person| person.blocked))
        .map(|address| address.id)
        .collect()
}

impl Discord {
    /// Returns the id of the direct chat with `user_id`, or `None` if Discord has no such user.
    pub(super) async fn open_direct_chat(
        &self,
        user_id: &str,
    ) -> Result<Option<String>, ConnectorError> {
        if let Some(chat_id) = self.direct_chat_ids.get(user_id) {
            return Ok(chat_id);
        }
        let mut next_open_at = self.next_open_at.lock().await;
        tokio::time::sleep_until(*next_open_at).await;
        let send = || {
            let request = self.client.build_request(Method::POST, &["users", "@me", "channels"]);
            self.call(request.json(&json!({ "recipient_id": user_id })))
        };
        let result = retry_request(send).await.and_then(|it| it.decode::<Identified>());
        *next_open_at = tokio::time::Instant::now() + OPEN_INTERVAL;
        let chat_id = default_if_permanent(result.map(|chat| Some(chat.id)))?;
        let ttl = if chat_id.is_some() { CHAT_ID_TTL } else { super::CACHE_TTL };
        Ok(self.direct_chat_ids.insert(user_id, chat_id, ttl))
    }
}
