//! Dry runs.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, SimpleObject};
use tokio::sync::OnceCell;

use super::changes::{ChangeInput, apply_all};
use super::findings::FindingConnection;
use super::replay::Replay;
use super::sharing::{AgentChatConnection, ChatInput};
use super::{ChatLabel, Paging};
use crate::arguments::Time;
use crate::configuration::document::TopologyPlan;
use crate::connection::connection;
use crate::service;
use patchbay_core::draft::{Change, Draft};
use patchbay_core::error::Result;
use patchbay_core::isolation::{self, History, ReroutedChat, RouteIndex};
use patchbay_core::routing::topology::TableName;
use patchbay_service::isolation::{Owner, compare_draft};

pub struct ChangePreview {
    draft: Arc<Draft>,
    /// Loaded once, so that `fingerprint` describes exactly what the other fields return.
    history: OnceCell<Arc<History>>,
}

impl ChangePreview {
    pub fn new(draft: Arc<Draft>) -> Self {
        Self { draft, history: OnceCell::new() }
    }

    /// Calls `compare` with the route indexes from before and after the changes.
    async fn compare<T: Send + 'static>(
        &self,
        ctx: &Context<'_>,
        compare: impl for<'a> FnOnce(&RouteIndex<'a>, &RouteIndex<'a>) -> T + Send + 'static,
    ) -> Result<T> {
        let (service, draft) = (service(ctx), self.draft.clone());
        let load =
            || async { service.load_preview_history(self.draft.clone()).await.map(Arc::new) };
        let history = self.history.get_or_try_init(load).await?.clone();
        service.analyze_draft(move |_| Ok(compare_draft(&draft, &history, compare))).await
    }
}

/// What changes would do to isolation and to traffic.
#[Object]
impl ChangePreview {
    /// The rows that would change, as in a topology plan.
    async fn plan(&self, ctx: &Context<'_>) -> Result<TopologyPlan> {
        service(ctx).plan_draft(self.draft.clone()).await.map(TopologyPlan)
    }

    /// Routes stored messages under the configuration before and after the changes. Writes nothing.
    async fn replay(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "By default a week ago.")] since: Option<Time>,
    ) -> Result<Replay> {
        service(ctx).replay(self.draft.clone(), since.map(Into::into)).await.map(Replay)
    }

    /// A digest of `findingsAdded`, `newlyShared` and `fallenChats`. Pass it to `applyChanges` as
    /// `expectedFingerprint`.
    async fn fingerprint(&self, ctx: &Context<'_>) -> Result<String> {
        self.compare(ctx, isolation::compute_fingerprint).await
    }

    /// The findings that would be new, have a higher severity, or concern a further chat.
    async fn findings_added(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<FindingConnection> {
        let paging = Paging::new(first, after)?;
        self.compare(ctx, move |old, new| {
            FindingConnection::new(&isolation::find_added_findings(old, new), &paging)
        })
        .await
    }

    /// The findings that would be resolved.
    async fn findings_removed(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<FindingConnection> {
        let paging = Paging::new(first, after)?;
        self.compare(ctx, move |old, new| {
            FindingConnection::new(&isolation::find_removed_findings(old, new), &paging)
        })
        .await
    }

    /// The chats that would come to an agent or into a conversation, with what they would share.
    async fn newly_shared(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<AgentChatConnection> {
        let paging = Paging::new(first, after)?;
        self.compare(ctx, move |old, new| {
            let routes = isolation::find_newly_shared_routes(old, new);
            AgentChatConnection::new(&routes, &new.build_sharing_index(&routes), &paging)
        })
        .await
    }

    /// The chats that would lose their last wiring or their rule, and the rule that would then
    /// apply. Those that would open to everyone come first.
    async fn fallen_chats(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<FallenChatConnection> {
        let paging = Paging::new(first, after)?;
        self.compare(ctx, move |old, new| {
            let rerouted = isolation::find_rerouted_chats(old, new);
            FallenChatConnection(paging.build_page(
                &rerouted,
                |one| (u16::from(one.public_rule.is_none()), [&one.chat.id, ""]),
                FallenChat::new,
            ))
        })
        .await
    }
}

/// A chat that is rerouted by the routing rules. A rule for a sender, role or space may still come first.
#[derive(SimpleObject)]
pub struct FallenChat {
    /// The chat.
    chat: ChatLabel,
    /// The rule that would apply; null if none would.
    rule_id: Option<ID>,
    /// A description of that rule.
    rule: Option<String>,
    /// The slug of that rule's agent.
    agent: Option<String>,
    /// Whether the chat rejects unknown senders now, and would accept them.
    opens_to_everyone: bool,
    /// With `opensToEveryone`, a description of the rule that would accept them. It may be a rule
    /// for a space, which applies only if the chat is in that space.
    public_rule: Option<String>,
}

impl FallenChat {
    fn new(rerouted: &ReroutedChat) -> Self {
        Self {
            chat: ChatLabel::new(rerouted.chat),
            rule_id: rerouted.rule.map(|rule| ID::from(&rule.id)),
            rule: rerouted.rule.map(|rule| isolation::format_rule(rule)),
            agent: rerouted.agent.map(|agent| agent.slug.clone()),
            opens_to_everyone: rerouted.public_rule.is_some(),
            public_rule: rerouted.public_rule.map(|rule| isolation::format_rule(rule)),
        }
    }
}

connection! {
    /// A page of chats that fall to the routing rules.
    FallenChatConnection(FallenChat)
}

/// How many rows of each kind a deletion with `cascade` would remove.
#[derive(SimpleObject)]
pub struct DeletionPreview {
    /// Wirings.
    wirings: usize,
    /// An agent's routing rules.
    routing_rules: usize,
    /// Links from and to an agent.
    links: usize,
    /// Roles on an agent.
    roles: usize,
    /// An agent's tokens.
    tokens: usize,
    /// A chat's aliases.
    aliases: usize,
    /// A chat's admitted and blocked senders.
    senders: usize,
    /// Sessions. One that a chat shares with other chats stays, with what was said in it.
    sessions: i64,
    /// Those of the sessions that have unanswered messages.
    waiting_sessions: i64,
    /// Messages that no other session holds.
    messages: i64,
    /// Replies that wait in the outbox.
    unsent_replies: i64,
    /// Schedules of the agent, or those that post to the chat.
    schedules: i64,
    /// Every table that loses rows through a foreign key.
    rows: Vec<DeletedRows>,
    /// What it would do to isolation, and which chats would fall to which rule.
    effects: ChangePreview,
}

/// The number of rows that a deletion removes from one table.
#[derive(SimpleObject)]
struct DeletedRows {
    /// The table's name in SQL.
    table: &'static str,
    /// The number of rows.
    count: i64,
}

impl DeletionPreview {
    async fn of(ctx: &Context<'_>, deletion: ChangeInput, owner: Owner) -> Result<Self> {
        let draft = service(ctx).dry_run(|draft| deletion.apply(draft)).await?;
        let history = service(ctx).count_deleted_rows(&owner).await?;
        let deleted = |table| {
            let is_one =
                |change: &&Change| matches!(change, Change::Delete(row) if row.table() == table);
            draft.changes().iter().filter(is_one).count()
        };
        Ok(Self {
            wirings: deleted(TableName::Wiring),
            routing_rules: deleted(TableName::Rule),
            links: deleted(TableName::Link),
            roles: deleted(TableName::Grant),
            tokens: deleted(TableName::Token),
            aliases: deleted(TableName::Alias),
            senders: deleted(TableName::ChatSender),
            sessions: history.sessions,
            waiting_sessions: history.waiting_sessions,
            messages: history.messages,
            unsent_replies: history.unsent_replies,
            schedules: history.schedules,
            rows: history
                .rows
                .into_iter()
                .map(|(table, count)| DeletedRows { table, count })
                .collect(),
            effects: ChangePreview::new(draft),
        })
    }
}

#[derive(Default)]
pub struct PreviewQuery;

#[Object]
impl PreviewQuery {
    /// Makes up to 1,000 changes, in order, on a copy of the configuration. Writes nothing.
    async fn preview_changes(
        &self,
        ctx: &Context<'_>,
        changes: Vec<ChangeInput>,
    ) -> Result<ChangePreview> {
        let edit = |draft: &mut Draft| apply_all(changes, draft).map(drop);
        service(ctx).dry_run(edit).await.map(ChangePreview::new)
    }

    /// What deleting this agent would remove. Writes nothing.
    async fn preview_agent_deletion(
        &self,
        ctx: &Context<'_>,
        slug: String,
    ) -> Result<DeletionPreview> {
        let owner = Owner::Agent(service(ctx).get_configuration()?.agent(&slug)?.id.to_string());
        DeletionPreview::of(ctx, ChangeInput::DeleteAgentGroup(slug), owner).await
    }

    /// What deleting this chat would remove. Writes nothing.
    async fn preview_chat_deletion(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
    ) -> Result<DeletionPreview> {
        let chat = ChatInput { chat, account };
        let owner = Owner::Chat(chat.id(&*service(ctx).get_configuration()?)?);
        DeletionPreview::of(ctx, ChangeInput::DeleteMessagingGroup(chat), owner).await
    }
}
