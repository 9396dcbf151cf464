//! Messaging groups.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessagingGroup")]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    pub jid: String,
    pub account: String,
    pub name: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: SenderPolicy,
    pub classification: Classification,
    pub listen_only: bool,
    pub streaming: bool,
    pub blocked: bool,
    pub paused: bool,
    pub paused_until: Option<Timestamp>,
    pub pause_reason: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessagingGroup")]
pub struct ChatDetails {
    #[cynic(spread)]
    #[serde(flatten)]
    pub chat: Chat,
    pub aliases: Vec<ChatAlias>,
    #[arguments(first: 100)]
    pub senders: ChatSenderConnection,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct ChatAlias {
    pub jid: String,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct ChatSenderConnection {
    pub nodes: Vec<ChatSender>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct ChatSender {
    pub sender: String,
    pub standing: Standing,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessagingGroup")]
#[serde(rename_all = "camelCase")]
pub struct ChatSummary {
    pub jid: String,
    pub account: String,
    pub name: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: SenderPolicy,
    pub classification: Classification,
    pub listen_only: bool,
    pub blocked: bool,
    pub paused: bool,
    pub has_route: bool,
    #[arguments(first: 20)]
    pub wirings: WiredAgents,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "WiringConnection")]
pub struct WiredAgents {
    pub nodes: Vec<WiredAgent>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Wiring")]
#[serde(rename_all = "camelCase")]
pub struct WiredAgent {
    pub agent_group: AgentSlug,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessagingGroup")]
pub struct ChatJid {
    pub jid: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessagingGroup")]
pub struct ChatAddress {
    pub jid: String,
    pub account: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatIsolation {
    pub level: i32,
    pub closest_level: i32,
    pub reasons: Vec<String>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct MessagingGroupFilter {
    pub search: Option<String>,
    pub channel_type: Option<String>,
    pub has_route: Option<bool>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone)]
pub struct ChatInput {
    pub chat: String,
    pub account: Option<String>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct CreateMessagingGroupInput {
    pub chat: String,
    pub account: Option<String>,
    pub name: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: Option<SenderPolicy>,
    pub classification: Option<Classification>,
    pub listen_only: Option<bool>,
    pub streaming: Option<bool>,
    pub blocked: Option<bool>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct UpdateMessagingGroupInput {
    pub name: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: Option<SenderPolicy>,
    pub classification: Option<Classification>,
    pub listen_only: Option<bool>,
    pub streaming: Option<bool>,
    pub blocked: Option<bool>,
}

list_operation! {
    ListChats: messaging_groups(MessagingGroupFilter) -> "MessagingGroupConnection" of ChatSummary ordered by ConfigurationOrder
}

operation! {
    query GetChat { pub chat: String, pub account: Option<String> }
    messaging_group(chat: $chat, account: $account) -> Option<ChatDetails>
}

operation! {
    query GetChatIsolation { pub first: ChatInput, pub second: ChatInput }
    chat_isolation(first: $first, second: $second) -> ChatIsolation
}

operation! {
    mutation CreateChat { pub input: CreateMessagingGroupInput }
    create_messaging_group(input: $input) -> Chat
}

operation! {
    mutation UpdateChat {
        pub chat: String,
        pub account: Option<String>,
        pub input: UpdateMessagingGroupInput,
    }
    update_messaging_group(chat: $chat, account: $account, input: $input) -> Chat
}

operation! {
    mutation DeleteChat { pub chat: String, pub account: Option<String>, pub cascade: bool }
    delete_messaging_group(chat: $chat, account: $account, cascade: $cascade) -> Id
}

operation! {
    mutation PauseChat {
        pub chat: String,
        pub account: Option<String>,
        pub minutes: Option<i32>,
        pub reason: Option<String>,
    }
    pause_chat(chat: $chat, account: $account, minutes: $minutes, reason: $reason) -> Chat
}

operation! {
    mutation ResumeChat { pub chat: String, pub account: Option<String> }
    resume_chat(chat: $chat, account: $account) -> Chat
}

operation! {
    mutation SetChatSender {
        pub chat: String,
        pub account: Option<String>,
        pub sender: String,
        pub standing: Option<Standing>,
    }
    set_chat_sender(chat: $chat, account: $account, sender: $sender, standing: $standing) -> Chat
}
