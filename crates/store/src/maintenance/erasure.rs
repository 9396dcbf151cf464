//! Erases what one person wrote, and the agents' output that may quote it.
//!
//! The rows stay, without content, so that sequences keep no gaps. The sender is cleared last, so
//! an interrupted erasure can be repeated.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use entity::{
    DropReason, MessageId, MessageOutcome, MessagingGroupId, OutboundId, OutboundStatus, SessionId,
    SessionMode, TurnId, audit_entry, erased_message, file, message, outbound, schedule, session,
    tool_approval, topology_revision, turn,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::Address;
use patchbay_core::routing::duplicates::build_erased_row;
use patchbay_core::routing::reply::finish_reply;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};

use super::erased_quotations::ErasedSources;
use super::lineage::{self, ErasedDeliveries};
use super::{ROWS_PER_TRANSACTION, erased_names, expiry};
use crate::database::with_long_timeout;
use crate::query::{has_any, insert_models, load_by_ids, track_by_ids};
use crate::repositories::{approvals, sessions};
use crate::snapshot::ERASURES_TABLE_NAME;
use crate::writer::{Actor, Tx};
use crate::{Store, outbox, turns};

#[derive(Debug, Default)]
pub struct Erased {
    pub messages: usize,
    /// The sessions that held any of them, or anything that derives from them.
    pub sessions: Vec<session::Model>,
}

impl Store {
    pub async fn erase(&self, actor: &Actor, identities: &[Address]) -> Result<Erased> {
        use message::Column::{
            Id, IsGroup, MessagingGroupId as ChatId, Sender, SenderName, SenderRoles,
        };
        let (db, mut own_ids, mut chats) = (&self.node.readers, Vec::new(), HashSet::new());
        for identity in identities {
            let select =
                lineage::select_sent_by(identity).select_only().columns([Id, ChatId, IsGroup]);
            let rows: Vec<(MessageId, Option<MessagingGroupId>, Option<bool>)> =
                with_long_timeout(select.into_tuple().all(db)).await?;
            own_ids.extend(rows.iter().map(|row| row.0));
            chats.extend(
                rows.into_iter().filter_map(|(_, chat_id, is_group)| Some((chat_id?, is_group))),
            );
        }
        let session_ids = self.erase_content(actor, identities, own_ids.clone()).await?;
        erased_names::erase_names(self, actor, identities, chats).await?;
        let counts = (own_ids.len(), session_ids.len());
        self.writer.transact(actor, move |tx| Box::pin(write_audit_entry(tx, counts))).await?;
        let sources = ErasedSources { authors: identities.to_vec(), ..Default::default() };
        for ids in split_ids(&sources.list_quoting_messages(db).await?) {
            let sources = sources.clone();
            let write = self.writer.transact(actor, |tx| {
                Box::pin(async move { sources.erase_quotations(tx, ids, false).await })
            });
            write.await?;
        }
        for ids in split_ids(&own_ids) {
            let update = message::Entity::update_many()
                .col_expr(Sender, Expr::null())
                .col_expr(SenderName, Expr::null())
                .col_expr(SenderRoles, Expr::null());
            self.execute_in_transaction(update.filter(has_any(db, Id, ids))).await?;
        }
        self.purge_search_index().await?;
        self.node.checkpoints.truncate_wal().await;
        let sessions = load_by_ids::<session::Model>(db, session_ids.into_iter().collect()).await?;
        Ok(Erased { messages: own_ids.len(), sessions: sessions.into_values().collect() })
    }

    /// Erases these messages, the quotations of `authors`, and all that derives from either.
    /// Returns the affected sessions.
    async fn erase_content(
        &self,
        actor: &Actor,
        authors: &[Address],
        mut message_ids: Vec<MessageId>,
    ) -> Result<BTreeSet<SessionId>> {
        let db = &self.node.readers;
        let (mut seen_ids, mut session_ids) =
            (HashSet::<_>::from_iter(message_ids.clone()), BTreeSet::new());
        let mut sources =
            Arc::new(ErasedSources { authors: authors.to_vec(), ..Default::default() });
        loop {
            let quoting_ids = sources.list_quoting_messages(db).await?;
            if message_ids.is_empty() && quoting_ids.is_empty() {
                break;
            }
            let mut erased = ErasedDeliveries::default();
            for ids in split_ids(&quoting_ids) {
                let sources = sources.clone();
                let write =
                    self.writer.transact(actor, |tx| Box::pin(erase_quotations(tx, sources, ids)));
                erased.extend(write.await?);
            }
            for ids in split_ids(&message_ids) {
                erased.extend(
                    self.writer.transact(actor, |tx| Box::pin(erase_messages(tx, ids))).await?,
                );
            }
            session_ids.extend(erased.session_ids());
            let (turn_ids, mut reply_ids) = erased.list_turns_and_replies(db).await?;
            reply_ids.extend(lineage::list_approval_requests(db, &message_ids).await?);
            for ids in split_ids(&reply_ids) {
                self.writer.transact(actor, |tx| Box::pin(erase_replies(tx, ids))).await?;
            }
            for ids in split_ids(&turn_ids) {
                self.delete_files(has_any(db, file::Column::TurnId, ids)).await?;
            }
            sources = Arc::new(ErasedSources {
                reply_ids: reply_ids.iter().copied().collect(),
                ..Default::default()
            });
            let mut cause_ids =
                Vec::from_iter(message_ids.into_iter().chain(quoting_ids).map(i64::from));
            cause_ids.extend(turn_ids.into_iter().map(i64::from));
            cause_ids.extend(reply_ids.into_iter().map(i64::from));
            for ids in split_ids(&cause_ids) {
                let is_derived = has_any(db, schedule::Column::CauseId, ids.clone()).or(has_any(
                    db,
                    schedule::Column::FromTurnId,
                    ids,
                ));
                self.execute_in_transaction(schedule::Entity::delete_many().filter(is_derived))
                    .await?;
            }
            message_ids = lineage::list_derived_messages(db, &cause_ids).await?;
            message_ids.retain(|id| seen_ids.insert(*id));
        }
        let turns_with_output = turn::Entity::find()
            .select_only()
            .column(turn::Column::Id)
            .filter(has_any(db, turn::Column::SessionId, session_ids.iter().copied()))
            .filter(turn::Column::Log.is_not_null().or(turn::Column::Error.is_not_null()));
        let turn_ids: Vec<TurnId> =
            with_long_timeout(turns_with_output.into_tuple().all(db)).await?;
        for ids in split_ids(&turn_ids) {
            let clear_logs = turn::Entity::update_many()
                .col_expr(turn::Column::Log, Expr::null())
                .col_expr(turn::Column::Error, Expr::null())
                .filter(has_any(db, turn::Column::Id, ids));
            self.execute_in_transaction(clear_logs).await?;
        }
        let tool_requests = tool_approval::Entity::find()
            .select_only()
            .column(tool_approval::Column::Id)
            .filter(has_any(db, tool_approval::Column::SessionId, session_ids.iter().copied()));
        let request_ids: Vec<i64> = with_long_timeout(tool_requests.into_tuple().all(db)).await?;
        for ids in split_ids(&request_ids) {
            let clear_calls = tool_approval::Entity::update_many()
                .col_expr(tool_approval::Column::Title, "".into())
                .col_expr(tool_approval::Column::Detail, Expr::null())
                // A call that nobody can read must not be approved.
                .col_expr(
                    tool_approval::Column::ExpiresAt,
                    tool_approval::Column::CreatedAt.into_expr(),
                )
                .filter(has_any(db, tool_approval::Column::Id, ids));
            self.execute_in_transaction(clear_calls).await?;
        }
        Ok(session_ids)
    }
}

fn split_ids<Id: Clone>(ids: &[Id]) -> Vec<Vec<Id>> {
    ids.chunks(ROWS_PER_TRANSACTION).map(<[Id]>::to_vec).collect()
}

async fn erase_messages(tx: &mut Tx, ids: Vec<MessageId>) -> Result<ErasedDeliveries> {
    let approval_ids = expiry::list_approvals_of(tx, ids.clone()).await?;
    let has_id = has_any(&tx.db, message::Column::Id, ids.clone());
    let is_held = message::Column::Outcome.eq(MessageOutcome::Held);
    let drop_held = approvals::build_drop_update(DropReason::NotTaken).filter(is_held);
    drop_held.filter(has_id.clone()).exec(&tx.db).await?;
    approvals::delete_empty_approvals(tx, approval_ids).await?;
    approvals::build_clear_content_update().filter(has_id).exec(&tx.db).await?;
    record_erased_messages(tx, ids.clone()).await?;
    let erased = ErasedDeliveries::load(tx, ids).await?;
    clear_sessions(tx, erased.session_ids().collect()).await?;
    Ok(erased)
}

async fn erase_quotations(
    tx: &mut Tx,
    sources: Arc<ErasedSources>,
    ids: Vec<MessageId>,
) -> Result<ErasedDeliveries> {
    sources.erase_quotations(tx, ids.clone(), true).await?;
    let erased = ErasedDeliveries::load(tx, ids).await?;
    clear_sessions(tx, erased.session_ids().collect()).await?;
    Ok(erased)
}

async fn record_erased_messages(tx: &Tx, ids: Vec<MessageId>) -> Result<()> {
    // An interrupted erasure may have recorded them already.
    let has_id = has_any(&tx.db, erased_message::Column::Id, ids.clone());
    erased_message::Entity::delete_many().filter(has_id).exec(&tx.db).await?;
    let messages = load_by_ids::<message::Model>(&tx.db, ids).await?;
    insert_models(&tx.db, &Vec::from_iter(messages.values().filter_map(build_erased_row))).await
}

/// Empties these replies, and discards those that have not been sent.
async fn erase_replies(tx: &mut Tx, ids: Vec<OutboundId>) -> Result<()> {
    outbound::Entity::update_many()
        .col_expr(outbound::Column::Text, "".into())
        .col_expr(outbound::Column::Error, Expr::null())
        .filter(has_any(&tx.db, outbound::Column::Id, ids.clone()))
        .exec(&tx.db)
        .await?;
    let (mut work, mut session_ids) = (UnitOfWork::new(tx.now), BTreeSet::new());
    for mut reply in load_by_ids::<outbound::Model>(&tx.db, ids).await?.into_values() {
        work.replies.track(reply.clone());
        if reply.status != OutboundStatus::Sent {
            finish_reply(&mut reply, OutboundStatus::Discarded, tx.now);
        }
        session_ids.extend(reply.session_id);
        work.replies.put(reply);
    }
    outbox::save_replies(tx, work, &HashSet::new()).await?;
    clear_sessions(tx, session_ids.into_iter().collect()).await
}

/// Removes from these sessions everything that leads to a worker's own copy of the conversation.
async fn clear_sessions(tx: &mut Tx, ids: Vec<SessionId>) -> Result<()> {
    sessions::delete_states(tx, ids.clone()).await?;
    outbox::drafts::retract_drafts_of_sessions(tx, ids.clone()).await?;
    let mut work = UnitOfWork::new(tx.now);
    track_by_ids(&tx.db, &mut work.sessions, ids.clone()).await?;
    turns::requeue_turns(tx, &mut work, &ids).await?;
    for id in ids {
        let Some(session) = work.sessions.get_mut(id) else { continue };
        // It must increase, or a runner would treat this erasure as one that it has applied.
        session.erased_at = Ord::max(Some(tx.now), session.erased_at.map(|last| last + 1));
        if session.mode == SessionMode::PerPerson {
            work.close_session(id);
        }
    }
    turns::save_turns(tx, work).await
}

/// Records who erased how much. The entry does not identify the erased person.
async fn write_audit_entry(tx: &Tx, (message_count, session_count): (usize, usize)) -> Result<()> {
    let revision = topology_revision::Column::Revision;
    let increment =
        topology_revision::Entity::update_many().col_expr(revision, revision.into_expr().add(1));
    let row = increment.exec_with_returning(&tx.db).await?.pop();
    let counts =
        serde_json::json!({ "message_count": message_count, "session_count": session_count });
    let entry = audit_entry::Model {
        revision: row.ok_or_else(|| Error::internal("table topology_revision is empty"))?.revision,
        changed_at: tx.now,
        actor: tx.actor.to_string(),
        table_name: ERASURES_TABLE_NAME.to_owned(),
        row_id: uuid::Uuid::now_v7().to_string(),
        old_row: None,
        new_row: Some(counts.to_string()),
    };
    insert_models(&tx.db, &[entry]).await
}
