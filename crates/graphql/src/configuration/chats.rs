//! Reading chats.

use std::sync::{Arc, Mutex, PoisonError};

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::rules::RoutingRule;
use super::wirings::{WiringConnection, WiringFilter};
use crate::arguments::{Search, Time, platform, time};
use crate::connection::{Connection, connection};
use crate::enums::{Classification, SenderPolicy, Standing};
use crate::ordering::{
    ConfigurationOrder, RouteOrder, SessionOrder, TimeRangeInput, is_created_within,
};
use crate::service;
use crate::traffic::sessions::{SessionConnection, SessionFilter};
use patchbay_core::error::Result;
use patchbay_core::limits;
use patchbay_core::routing::address::{ChatAddress, jid, prefix};
use patchbay_core::routing::candidate::{find_fallback_rule, has_route};
use patchbay_core::routing::topology::{
    self, Chat, Id, Key, QuickMap, QuickSet, Selection, Topology, is_paused,
};

/// A second address of a chat.
#[derive(SimpleObject)]
pub struct ChatAlias {
    /// The address.
    pub jid: String,
    /// The bot that sees the chat under it.
    pub account: String,
}

pub struct ChatSender(Arc<topology::ChatSender>);

/// A sender who is admitted to one chat, or blocked there.
#[Object]
impl ChatSender {
    /// Their address.
    async fn sender(&self) -> String {
        jid(&self.0.channel_type, &self.0.platform_id)
    }

    /// Which of the two.
    async fn standing(&self) -> Standing {
        self.0.standing.into()
    }

    /// Since when.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of a chat's admitted and blocked senders.
    ChatSenderConnection(ChatSender)
}

pub struct MessagingGroup(pub Arc<Chat>);

/// A chat, as one bot sees it.
#[Object]
impl MessagingGroup {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Its address, such as `tg:123`.
    async fn jid(&self) -> String {
        jid(&self.0.channel_type, &self.0.platform_id)
    }

    /// Its platform, such as `telegram`.
    async fn channel_type(&self) -> &str {
        &self.0.channel_type
    }

    /// The bot that sees it.
    async fn account(&self) -> &str {
        &self.0.account
    }

    /// Its id on the platform.
    async fn platform_id(&self) -> &str {
        &self.0.platform_id
    }

    /// Its name for people.
    async fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// False for a direct message. While null it counts as a group, and the first message that says so sets it.
    async fn is_group(&self) -> Option<bool> {
        self.0.is_group
    }

    /// What its wirings do with an unknown sender: its own policy, else REQUEST_APPROVAL.
    async fn sender_policy(&self) -> SenderPolicy {
        self.0.sender_policy.unwrap_or_default().into()
    }

    /// The policy that is set on it. Under a routing rule, it applies only if stricter than the rule's.
    async fn own_sender_policy(&self) -> Option<SenderPolicy> {
        self.0.sender_policy.map(Into::into)
    }

    /// Its own level, else its account's, else PUBLIC.
    async fn classification(&self, ctx: &Context<'_>) -> Classification {
        service(ctx).topology().classification(&self.0).into()
    }

    /// The level that is set on it.
    async fn own_classification(&self) -> Option<Classification> {
        self.0.classification.map(Into::into)
    }

    /// Whether every reply to it is blocked.
    async fn listen_only(&self) -> bool {
        self.0.listen_only
    }

    /// Whether it shows drafts while an agent writes.
    async fn streaming(&self) -> bool {
        self.0.streaming
    }

    /// Whether every message from it is dropped.
    async fn blocked(&self) -> bool {
        self.0.blocked
    }

    /// Whether a person has taken it over at present.
    async fn paused(&self, ctx: &Context<'_>) -> bool {
        is_paused(&self.0, service(ctx).now())
    }

    /// When the pause ends by itself.
    async fn paused_until(&self) -> Option<Time> {
        self.0.paused_until.map(time)
    }

    /// Why it was paused.
    async fn pause_reason(&self) -> Option<&str> {
        self.0.pause_reason.as_deref()
    }

    /// Its own limit for each sender, in place of the installation's.
    async fn sender_wakes_per_minute(&self) -> Option<i32> {
        self.0.sender_wakes_per_minute
    }

    /// Its own limit, in place of the installation's.
    async fn chat_wakes_per_minute(&self) -> Option<i32> {
        self.0.chat_wakes_per_minute
    }

    /// Whether it has a wiring, or a routing rule that matches any sender.
    async fn has_route(&self, ctx: &Context<'_>) -> bool {
        has_route(&service(ctx).topology(), &self.0)
    }

    /// The rule that routes any sender while it has no wiring. Null for an AGENT token.
    async fn routing_rule(&self, ctx: &Context<'_>) -> Option<RoutingRule> {
        let topology = service(ctx).get_configuration().ok()?;
        find_fallback_rule(&topology, &self.0).map(RoutingRule)
    }

    /// Its other addresses.
    async fn aliases(&self, ctx: &Context<'_>) -> Vec<ChatAlias> {
        let alias = |row: &Arc<topology::Alias>| ChatAlias {
            jid: jid(&row.channel_type, &row.platform_id),
            account: row.account.clone(),
        };
        service(ctx).topology().aliases_of(&self.0.id).map(alias).collect()
    }

    /// The senders who are admitted or blocked here.
    async fn senders(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        standing: Option<Standing>,
        search: Option<String>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<ChatSenderConnection> {
        let senders = Selection::from(service(ctx).get_configuration()?.senders_of(&self.0.id))
            .keep(standing, |row, standing| row.standing == (*standing).into())
            .keep(Search::new(search.as_deref())?, |row, search| {
                search.finds([row.platform_id.as_str()])
            });
        Connection::in_order(senders, first, after, order_by, ChatSender).map(ChatSenderConnection)
    }

    /// Its wirings.
    async fn wirings(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<WiringFilter>,
        order_by: Option<RouteOrder>,
    ) -> Result<WiringConnection> {
        let filter = filter.unwrap_or_default();
        Box::pin(filter.page(ctx, None, Some(self.0.id.clone()), first, after, order_by)).await
    }

    /// The sessions that this chat alone feeds, newest first.
    async fn sessions(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<SessionFilter>,
        order_by: Option<SessionOrder>,
    ) -> Result<SessionConnection> {
        let filter = filter.unwrap_or_default();
        Box::pin(filter.page(ctx, None, Some(self.0.id.clone()), first, after, order_by)).await
    }

    /// Rises with every change; pass it as `expectedVersion` to reject a stale edit.
    async fn version(&self) -> i64 {
        self.0.version
    }

    /// When it was created.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of chats.
    MessagingGroupConnection(MessagingGroup)
}

/// Narrows a list of chats.
#[derive(Default, InputObject)]
pub struct MessagingGroupFilter {
    /// Text in the address, account or name.
    pub search: Option<String>,
    /// Its platform.
    pub channel_type: Option<String>,
    /// Its bot.
    pub account: Option<String>,
    /// Its level.
    pub classification: Option<Classification>,
    /// Whether it has a wiring.
    pub wired: Option<bool>,
    /// False lists the chats that wait to be wired: they have no wiring, and no rule takes them.
    pub has_route: Option<bool>,
    /// Whether a person has taken it over.
    pub paused: Option<bool>,
    /// Whether it is blocked.
    pub blocked: Option<bool>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

/// Whether a search finds this chat. One look through all its texts is quicker than one through
/// each, and a match cannot span two, since no search contains a NUL.
pub fn is_found(chat: &Chat, search: &Search) -> bool {
    let (platform, name) = (chat.channel_type.as_str(), chat.name.as_deref().unwrap_or(""));
    let (id, account) = (chat.platform_id.as_str(), chat.account.as_str());
    let texts = [prefix(platform), ":", id, "\0", platform, "\0", account, "\0", name];
    search.finds([texts.concat().as_str()])
}

/// Tells of many chats whether they have a route.
struct Routes {
    topology: Arc<Topology>,
    wired: QuickSet<Id>,
    /// The rules treat one bot's unwired chats of one kind alike, so the first answers for all.
    by_rule: Mutex<QuickMap<(Key, Option<bool>), bool>>,
}

impl Routes {
    fn new(topology: Arc<Topology>) -> Self {
        Self { wired: topology.wired_chats(), topology, by_rule: Mutex::default() }
    }

    fn serve(&self, chat: &Chat) -> bool {
        self.wired.contains(&Id::of(&chat.id)) || {
            let alike = (Key::of(&[&chat.channel_type, &chat.account]), chat.is_group);
            let mut by_rule = self.by_rule.lock().unwrap_or_else(PoisonError::into_inner);
            *by_rule.entry(alike).or_insert_with(|| has_route(&self.topology, chat))
        }
    }
}

#[derive(Default)]
pub struct ChatQuery;

#[Object]
impl ChatQuery {
    /// The chat that has this address, as its own or as an alias.
    async fn messaging_group(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
    ) -> Result<Option<MessagingGroup>> {
        Ok(service(ctx)
            .get_chat(&ChatAddress::parse(&chat, account.as_deref())?)?
            .map(MessagingGroup))
    }

    /// Chats, by platform, account and id.
    async fn messaging_groups(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<MessagingGroupFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<MessagingGroupConnection> {
        let (filter, now, topology) =
            (filter.unwrap_or_default(), service(ctx).now(), service(ctx).topology());
        let chats = service(ctx)
            .list_chats()?
            .keep(platform(filter.channel_type.as_deref())?, |chat, platform| {
                chat.channel_type == *platform
            })
            .keep(
                limits::parse_optional_id("account", filter.account.as_deref())?,
                |chat, account| chat.account == *account,
            )
            .keep(filter.paused, move |chat, paused| is_paused(chat, now) == *paused)
            .keep(filter.blocked, |chat, blocked| chat.blocked == *blocked)
            .keep(Search::new(filter.search.as_deref())?, is_found)
            .keep(filter.classification.zip(Some(topology.clone())), |chat, (level, topology)| {
                topology.classification(chat) == (*level).into()
            })
            .keep(filter.wired.map(|is| (is, topology.wired_chats())), |chat, (is, wired)| {
                wired.contains(&Id::of(&chat.id)) == *is
            })
            .keep(
                filter.has_route.map(|has| (has, Routes::new(topology))),
                |chat, (has, routes)| routes.serve(chat) == *has,
            )
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(chats, first, after, order_by, MessagingGroup)
            .map(MessagingGroupConnection)
    }
}
