//! The lists and their filters. A field that is `None` filters nothing.

use entity::*;
use patchbay_core::routing::address::ChatAddress;
use sea_orm::sea_query::{Condition, Expr};
use sea_orm::{
    ColumnTrait, DbBackend, EntityTrait, ExprTrait, Iterable, QueryFilter, QuerySelect, QueryTrait,
    Value,
};

use super::history::is_received_within;
use super::text_match::contains;
use super::{Listing, ReadableModel, TimeRange};
use crate::query::{equals_literal, exists, get_id_column, inline, is_in_list_on};
use crate::repositories::schedules::ScheduleScope;

/// A search's text, with the ids of the chats and agents that the caller finds by it.
#[derive(Clone)]
pub struct Search {
    pub text: String,
    pub chat_ids: Vec<String>,
    pub agent_ids: Vec<String>,
}

pub(super) fn list_newest_first<M: ReadableModel>(
    needs_scan: bool,
    conditions: impl IntoIterator<Item = Option<Expr>>,
) -> Listing<M> {
    let condition = conditions.into_iter().fold(Condition::all(), Condition::add_option);
    Listing {
        condition,
        id_column: get_id_column::<M>(),
        sort_column: None,
        is_ascending: false,
        needs_scan,
        index_query: None,
    }
}

pub(super) fn equals(column: impl ColumnTrait, value: Option<impl Into<Value>>) -> Option<Expr> {
    value.map(|value| column.eq(value))
}

pub(super) fn has_any_address(addresses: &[ChatAddress]) -> Option<Expr> {
    let has_address = |chat: &ChatAddress| {
        (Expr::col("platform_id").eq(&chat.id))
            .and(Expr::col("channel_type").eq(&chat.platform))
            .and(Expr::col("account").eq(&chat.account))
    };
    // With several addresses, only this condition can use an index.
    let has_id = Expr::col("platform_id").is_in(addresses.iter().map(|chat| &chat.id));
    addresses.iter().map(has_address).reduce(ExprTrait::or).map(|any| has_id.and(any))
}

fn belongs_to_agent(session_id: impl ColumnTrait, agent_id: Option<&str>) -> Option<Expr> {
    let sessions_agent = session::Entity::find()
        .select_only()
        .column(session::Column::AgentGroupId)
        .filter(session::Column::Id.into_expr().eq(session_id.into_expr()));
    agent_id.map(|agent_id| Expr::val(agent_id).eq(sessions_agent.into_query()))
}

/// Selects the last waking message of the enclosing query's turn.
pub(super) fn select_message_of_turn() -> sea_orm::Select<message::Entity> {
    message::Entity::find()
        .filter(message::Column::Id.into_expr().eq(turn::Column::MessageId.into_expr()))
}

/// The condition of the partial index `outbox_stuck`.
pub(crate) fn is_undeliverable() -> Expr {
    let statuses = [OutboundStatus::Failed, OutboundStatus::Blocked];
    outbound::Column::Status.into_expr().is_in(statuses.map(inline))
}

/// The condition of the partial index `messages_undelivered`.
pub(crate) fn is_undelivered() -> Expr {
    message::Column::Outcome.into_expr().ne(inline(MessageOutcome::Delivered))
}

#[derive(Clone, Default)]
pub struct SessionFilter {
    pub agent_id: Option<AgentGroupId>,
    pub chat_id: Option<MessagingGroupId>,
    pub status: Option<SessionStatus>,
    pub mode: Option<SessionMode>,
    pub waiting: Option<bool>,
    pub ids: Option<Vec<SessionId>>,
    pub erased_since: Option<Timestamp>,
    pub range: TimeRange,
    pub search: Option<Search>,
}

impl SessionFilter {
    pub fn listing(self, backend: DbBackend) -> Listing<session::Model> {
        use session::Column;
        let ready_at = Column::ReadyAt;
        let is_found = self.search.as_ref().and_then(|Search { text, chat_ids, agent_ids }| {
            let has_label = contains(backend, &[Column::Label], Some(text))?;
            let has_chat = is_in_list_on(backend, Column::MessagingGroupId.into_expr(), chat_ids);
            let has_agent = is_in_list_on(backend, Column::AgentGroupId.into_expr(), agent_ids);
            Some(has_label.or(has_chat).or(has_agent))
        });
        let is_indexed = self.chat_id.is_some() || self.waiting == Some(true);
        list_newest_first(
            !is_indexed && self.search.is_some(),
            [
                equals(Column::AgentGroupId, self.agent_id),
                equals(Column::MessagingGroupId, self.chat_id),
                self.status.map(|value| equals_literal(Column::Status, value)),
                equals(Column::Mode, self.mode),
                self.ids.map(|ids| Column::Id.is_in(ids)),
                self.erased_since.map(|since| Column::ErasedAt.gte(since)),
                self.waiting.map(
                    |waiting| if waiting { ready_at.is_not_null() } else { ready_at.is_null() },
                ),
                is_found,
            ],
        )
        .restrict_to(Column::CreatedAt, self.range)
    }
}

#[derive(Clone, Default)]
pub struct TurnFilter {
    pub agent_id: Option<AgentGroupId>,
    pub session_id: Option<SessionId>,
    /// Of the last message that woke the turn.
    pub addresses: Vec<ChatAddress>,
    pub status: Option<TurnStatus>,
    pub range: TimeRange,
    pub search: Option<String>,
}

impl TurnFilter {
    pub fn listing(self, backend: DbBackend) -> Listing<turn::Model> {
        use turn::Column;
        let is_in_chat = has_any_address(&self.addresses)
            .map(|has_address| exists(select_message_of_turn().filter(has_address)));
        let is_indexed = self.session_id.is_some()
            || matches!(self.status, Some(TurnStatus::Dead | TurnStatus::Leased));
        list_newest_first(
            !is_indexed
                && (self.agent_id.is_some()
                    || self.status.is_some()
                    || self.search.is_some()
                    || is_in_chat.is_some()),
            [
                equals(Column::SessionId, self.session_id),
                self.status.map(|value| equals_literal(Column::Status, value)),
                belongs_to_agent(Column::SessionId, self.agent_id.as_deref()),
                is_in_chat,
                contains(backend, &[Column::Error, Column::Log], self.search.as_deref()),
            ],
        )
        .restrict_by_index(Column::ClaimedAt, self.range)
    }
}

#[derive(Clone, Copy)]
pub enum ToolApprovalStatus {
    Pending,
    Approved,
    Denied,
    Expired,
}

#[derive(Clone, Default)]
pub struct ToolApprovalFilter {
    pub agent_id: Option<AgentGroupId>,
    pub turn_id: Option<TurnId>,
    pub status: Option<ToolApprovalStatus>,
    pub range: TimeRange,
    pub search: Option<String>,
}

impl ToolApprovalFilter {
    pub fn listing(self, backend: DbBackend, now: Timestamp) -> Listing<tool_approval::Model> {
        use tool_approval::Column;
        let running_turn = turn::Entity::find()
            .filter(turn::Column::Id.into_expr().eq(Column::TurnId.into_expr()))
            .filter(equals_literal(turn::Column::Status, TurnStatus::Leased));
        let is_open = Column::ExpiresAt.gt(now).and(exists(running_turn));
        let has_status = self.status.map(|status| match status {
            ToolApprovalStatus::Pending => Column::IsApproved.is_null().and(is_open),
            ToolApprovalStatus::Expired => Column::IsApproved.is_null().and(is_open.not()),
            ToolApprovalStatus::Approved => Column::IsApproved.eq(true),
            ToolApprovalStatus::Denied => Column::IsApproved.eq(false),
        });
        list_newest_first(
            self.search.is_some() && self.turn_id.is_none(),
            [
                equals(Column::TurnId, self.turn_id),
                has_status,
                belongs_to_agent(Column::SessionId, self.agent_id.as_deref()),
                contains(backend, &[Column::Title, Column::Detail], self.search.as_deref()),
            ],
        )
        .restrict_to(Column::CreatedAt, self.range)
    }
}

#[derive(Clone, Default)]
pub struct OutboundFilter {
    pub agent_id: Option<AgentGroupId>,
    pub session_id: Option<SessionId>,
    pub platform: Option<String>,
    pub addresses: Vec<ChatAddress>,
    pub status: Option<OutboundStatus>,
    pub range: TimeRange,
    pub search: Option<String>,
}

impl OutboundFilter {
    pub fn listing(self, backend: DbBackend) -> Listing<outbound::Model> {
        use outbound::Column;
        let is_failure =
            matches!(self.status, Some(OutboundStatus::Failed | OutboundStatus::Blocked));
        let is_indexed =
            is_failure || self.session_id.is_some() || self.status == Some(OutboundStatus::Pending);
        let is_filtered =
            self.agent_id.is_some() || self.platform.is_some() || self.search.is_some();
        list_newest_first(
            !is_indexed && (is_filtered || self.status.is_some() || !self.addresses.is_empty()),
            [
                equals(Column::SessionId, self.session_id),
                equals(Column::ChannelType, self.platform),
                has_any_address(&self.addresses),
                self.status.map(|value| equals_literal(Column::Status, value)),
                is_failure.then(is_undeliverable),
                belongs_to_agent(Column::SessionId, self.agent_id.as_deref()),
                contains(backend, &[Column::Text, Column::Error], self.search.as_deref()),
            ],
        )
        .restrict_by_index(Column::CreatedAt, self.range)
    }
}

#[derive(Clone, Default)]
pub struct ScheduleFilter {
    pub agent_id: Option<AgentGroupId>,
    pub session_id: Option<SessionId>,
    pub status: Option<ScheduleStatus>,
    pub range: TimeRange,
    pub search: Option<String>,
}

impl ScheduleFilter {
    pub fn listing(self, backend: DbBackend, scope: ScheduleScope) -> Listing<schedule::Model> {
        use schedule::Column;
        let levels = Classification::iter().filter(|level| *level <= scope.level);
        let of_session = |own: session::Model| {
            Column::SessionId.eq(own.id).or(Column::SessionKey.eq(own.session_key))
        };
        list_newest_first(
            false,
            [
                equals(Column::AgentGroupId, scope.agent_id),
                scope.session.map(of_session),
                Some(Column::Taint.is_in(levels)),
                equals(Column::AgentGroupId, self.agent_id),
                equals(Column::SessionId, self.session_id),
                equals(Column::Status, self.status),
                contains(backend, &[Column::Prompt], self.search.as_deref()),
            ],
        )
        .restrict_to(Column::CreatedAt, self.range)
    }
}

pub fn approvals(
    backend: DbBackend,
    chat_id: Option<MessagingGroupId>,
    search: Option<&str>,
    range: TimeRange,
) -> Listing<approval::Model> {
    use approval::Column;
    list_newest_first(
        false,
        [
            equals(Column::MessagingGroupId, chat_id),
            contains(backend, &[Column::Sender, Column::SenderName], search),
        ],
    )
    .restrict_to(Column::CreatedAt, range)
}

pub fn held_messages(approval_id: ApprovalId) -> Listing<message::Model> {
    let is_held = equals(message::Column::ApprovalId, Some(approval_id));
    Listing { is_ascending: true, ..list_newest_first(false, [is_held]) }
}

pub fn deliveries(
    session_id: SessionId,
    wake: Option<bool>,
    range: TimeRange,
) -> Listing<delivery::Model> {
    use delivery::Column;
    let conditions = [
        equals(Column::SessionId, Some(session_id)),
        equals(Column::Wake, wake),
        is_received_within(range),
    ];
    Listing { id_column: Column::Seq, is_ascending: true, ..list_newest_first(false, conditions) }
}

pub fn deliveries_of_turn(turn: &turn::Model) -> Listing<delivery::Model> {
    use delivery::Column::{CancelledTurnId, Seq, Wake};
    let all = deliveries(turn.session_id, None, TimeRange::default());
    let is_in_range = Seq.between(turn.first_seq, turn.last_seq);
    let is_included = if turn.was_leased() {
        let was_in_queue = CancelledTurnId.is_null().or(CancelledTurnId.gt(turn.id));
        Wake.eq(true).or(Seq.gte(turn.context_seq)).and(was_in_queue)
    } else {
        CancelledTurnId.eq(turn.id)
    };
    Listing { condition: all.condition.add(is_in_range).add(is_included), ..all }
}

/// `searches_error` says whether `search` may look at the error, which can quote the payload.
pub fn list_failed_events(
    backend: DbBackend,
    search: Option<&str>,
    searches_error: bool,
    range: TimeRange,
) -> Listing<failed_event::Model> {
    use failed_event::Column::{Account, ChannelType, CreatedAt, Error, Sender};
    let columns = &[ChannelType, Account, Sender, Error][..3 + usize::from(searches_error)];
    list_newest_first(false, [contains(backend, columns, search)]).restrict_to(CreatedAt, range)
}
