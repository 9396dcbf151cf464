//! Loads the chats that stored sessions have received messages from, for the isolation report.

use std::collections::{BTreeSet, HashMap, HashSet};

use entity::{
    MessageKind, SessionMode, SessionStatus, audit_entry, delivery, message, messaging_group,
    session,
};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, FromQueryResult, JoinType, QueryFilter,
    QuerySelect, QueryTrait, Select,
};

use crate::Store;
use crate::query::{exists, has_any};
use crate::writer::Tx;
use patchbay_core::error::{Error, Result};
use patchbay_core::isolation::{History, HistoryScope, SessionRecord};
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::topology::TableName;

#[derive(FromQueryResult)]
struct SessionChat {
    agent_group_id: String,
    mode: SessionMode,
    status: SessionStatus,
    has_untrusted_sender: bool,
    label: Option<String>,
    chat_id: String,
    channel_type: String,
    account: String,
    platform_id: String,
}

impl Store {
    pub async fn load_session_history(&self, scope: &HistoryScope) -> Result<History> {
        load_history(&self.node.readers, scope).await
    }
}

impl Tx {
    pub async fn load_session_history(&self, scope: &HistoryScope) -> Result<History> {
        load_history(&self.db, scope).await
    }
}

async fn load_history(db: &impl ConnectionTrait, scope: &HistoryScope) -> Result<History> {
    let mut records = Vec::new();
    match scope {
        HistoryScope::ActiveAgentShared => {
            let sessions = Condition::all()
                .add(session::Column::Status.eq(SessionStatus::Active))
                .add(session::Column::Mode.eq(SessionMode::AgentShared));
            records.extend(load_records(db, select_cross_chat(sessions), true).await?);
        }
        HistoryScope::Agents(agent_ids) => {
            let has_agent = has_any(db, session::Column::AgentGroupId, agent_ids.iter().cloned());
            let sessions = Condition::all().add(has_agent);
            records.extend(load_records(db, select_single_chat(sessions.clone()), false).await?);
            records.extend(load_records(db, select_cross_chat(sessions), true).await?);
            records.extend(load_deleted_chats(db, agent_ids).await?);
        }
    }
    Ok(History::new(records))
}

async fn load_records(
    db: &impl ConnectionTrait,
    select: Select<session::Entity>,
    is_cross_chat: bool,
) -> Result<Vec<SessionRecord>> {
    let rows = select.into_model::<SessionChat>().all(db).await?;
    let records = rows.into_iter().map(|row| SessionRecord {
        agent_id: row.agent_group_id,
        chat_address: ChatAddress::new(&row.channel_type, &row.account, &row.platform_id),
        chat_id: row.chat_id,
        mode: row.mode,
        is_cross_chat,
        label: row.label,
        is_active: row.status == SessionStatus::Active,
        has_untrusted_sender: row.has_untrusted_sender,
    });
    Ok(records.collect())
}

/// A deleted chat's sessions are deleted with it, but its agents' memory is not. The audit log is
/// then the only record, so every agent that the chat was wired to counts.
async fn load_deleted_chats(
    db: &impl ConnectionTrait,
    agent_ids: &[String],
) -> Result<Vec<SessionRecord>> {
    if agent_ids.is_empty() {
        return Ok(Vec::new());
    }
    let tables = [TableName::Chat.as_str(), TableName::Wiring.as_str()];
    let deletions = audit_entry::Entity::find()
        .filter(audit_entry::Column::NewRow.is_null())
        .filter(audit_entry::Column::TableName.is_in(tables))
        .all(db)
        .await?;
    let agent_ids: HashSet<_> = agent_ids.iter().collect();
    let (mut addresses, mut wirings) = (HashMap::new(), BTreeSet::new());
    for deletion in deletions {
        let Some(json) = deletion.old_row else { continue };
        let row: serde_json::Value = serde_json::from_str(&json).map_err(Error::internal)?;
        let get_text = |column: &str| row[column].as_str().unwrap_or_default();
        if deletion.table_name == TableName::Chat.as_str() {
            let [platform, account, id] = ["channel_type", "account", "platform_id"].map(get_text);
            addresses.insert(deletion.row_id, ChatAddress::new(platform, account, id));
        } else if let Some(&agent_id) = agent_ids.get(&get_text("agent_group_id").to_owned()) {
            wirings.insert((agent_id, get_text("messaging_group_id").to_owned()));
        }
    }
    let records = wirings.into_iter().filter_map(|(agent_id, chat_id)| {
        Some(SessionRecord {
            agent_id: agent_id.clone(),
            chat_address: addresses.get(&chat_id)?.clone(),
            chat_id,
            mode: SessionMode::Shared,
            is_cross_chat: false,
            label: None,
            is_active: false,
            has_untrusted_sender: false,
        })
    });
    Ok(records.collect())
}

fn select_session_columns() -> Select<session::Entity> {
    session::Entity::find()
        .select_only()
        .distinct()
        .columns([session::Column::AgentGroupId, session::Column::Mode, session::Column::Status])
        .column(session::Column::HasUntrustedSender)
}

/// Selects the sessions whose key has a chat. All threads of one chat collapse into one row.
fn select_single_chat(sessions: Condition) -> Select<session::Entity> {
    use messaging_group::Column as Chat;
    select_session_columns()
        .column_as(Expr::cust("CAST(NULL AS TEXT)"), "label")
        .column_as(Chat::Id, "chat_id")
        .columns([Chat::ChannelType, Chat::Account, Chat::PlatformId])
        .inner_join(messaging_group::Entity)
        .filter(sessions)
}

/// Selects the sessions whose key has no chat, with the chats of their messages. The deliveries
/// of one chat and thread have the same hash, so only one message of each is read.
fn select_cross_chat(sessions: Condition) -> Select<session::Entity> {
    use message::Column as Message;
    const SAMPLES: &str = "samples";
    let samples = delivery::Entity::find()
        .select_only()
        .columns([delivery::Column::SessionId, delivery::Column::TurnGroupHash])
        .column_as(delivery::Column::MessageId.min(), "message_id")
        .inner_join(session::Entity)
        .filter(sessions)
        .filter(session::Column::MessagingGroupId.is_null())
        .group_by(delivery::Column::SessionId)
        .group_by(delivery::Column::TurnGroupHash)
        .into_query();
    // A notice names the chat of a failed reply, and holds nothing from that chat.
    let is_content = || Message::Kind.ne(MessageKind::Notice);
    let content_of_group = delivery::Entity::find()
        .inner_join(message::Entity)
        .filter(delivery::Column::SessionId.into_expr().equals((SAMPLES, "session_id")))
        .filter(delivery::Column::TurnGroupHash.into_expr().equals((SAMPLES, "turn_group_hash")))
        .filter(is_content());
    let mut select = select_session_columns()
        .filter(is_content().or(exists(content_of_group)))
        .column(session::Column::Label)
        .column_as(Message::MessagingGroupId, "chat_id")
        .columns([Message::ChannelType, Message::Account, Message::PlatformId])
        .filter(Message::MessagingGroupId.is_not_null())
        .filter(session::Column::Mode.is_in([SessionMode::AgentShared, SessionMode::PerPerson]));
    let is_session = Expr::col((SAMPLES, "session_id")).equals(session::Column::Id.as_column_ref());
    let is_message = Expr::col((SAMPLES, "message_id")).equals(Message::Id.as_column_ref());
    QuerySelect::query(&mut select)
        .join_subquery(JoinType::InnerJoin, samples, SAMPLES, is_session)
        .inner_join(message::Entity, is_message);
    select
}
