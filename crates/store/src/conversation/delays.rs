//! Tells a chat that no worker has claimed its message.

use std::collections::HashSet;

use entity::{MessageKind, NoticeKind, SessionId, Timestamp, delivery, message, session};
use patchbay_core::error::Result;
use patchbay_core::routing::notice::{DELAY_NOTICE_WINDOW, DELAY_THRESHOLD, Notice, render_text};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};

use crate::Store;
use crate::database::with_timeout;
use crate::outbox::notices::{find_origin, save_notices};
use crate::query::{has_any, load_by_ids};
use crate::turns::cancel::select_unanswered;
use crate::writer::{Actor, Tx};

const MAX_SESSIONS_PER_SCAN: u64 = 2000;
const SESSIONS_PER_TRANSACTION: usize = 20;
/// How many of a session's newest deliveries are searched, and how many of its chats are notified.
const MAX_SEARCHED_DELIVERIES: i64 = 200;
const MAX_CHATS_PER_SESSION: usize = 10;

/// Notifies the chats of sessions that have been due for [`DELAY_THRESHOLD`], if the session became
/// due or the message arrived after `scanned_until`. Returns the next `scanned_until`. No scan
/// reaches back further than the notice's rate limit, which is stored, so a restart or another node
/// sends no second notice.
pub async fn send_delay_notices(store: &Store, scanned_until: Timestamp) -> Result<Timestamp> {
    let (topology, db, now) = (store.topology(), &store.node.readers, store.node.clock.now());
    let (since, until) =
        (Ord::max(scanned_until, now - DELAY_NOTICE_WINDOW), now - DELAY_THRESHOLD);
    let text = render_text(topology.settings(), NoticeKind::Delayed, &[]);
    if text.is_empty() {
        return Ok(until);
    }
    let agent_ids: Vec<_> = topology.agents.iter().map(|agent| agent.id.clone()).collect();
    let select = session::Entity::find()
        .select_only()
        .column(session::Column::Id)
        .filter(has_any(db, session::Column::AgentGroupId, agent_ids))
        .filter(session::Column::ReadyAt.gt(since).or(session::Column::LastMessageAt.gt(since)))
        .filter(session::Column::ReadyAt.lte(until))
        .limit(MAX_SESSIONS_PER_SCAN);
    let session_ids: Vec<SessionId> = with_timeout(select.into_tuple().all(db)).await?;
    let actor = Actor::internal("maintenance");
    for ids in session_ids.chunks(SESSIONS_PER_TRANSACTION) {
        let (ids, text) = (ids.to_vec(), text.clone());
        store
            .writer
            .transact(&actor, move |tx| Box::pin(notify_chats(tx, ids, (since, until), text)))
            .await?;
    }
    Ok(until)
}

async fn notify_chats(
    tx: &mut Tx,
    ids: Vec<SessionId>,
    (since, until): (Timestamp, Timestamp),
    text: String,
) -> Result<()> {
    let mut notices = Vec::new();
    for session in load_by_ids::<session::Model>(&tx.db, ids).await?.into_values() {
        let Some(ready_at) = session.ready_at.filter(|it| *it <= until) else { continue };
        let received_after = if ready_at > since { Timestamp::default() } else { since };
        let select = select_unanswered(&session)
            .inner_join(message::Entity)
            .filter(delivery::Column::Seq.gt(session.last_wake_seq - MAX_SEARCHED_DELIVERIES))
            .filter(message::Column::ReceivedAt.gt(received_after))
            .filter(message::Column::ReceivedAt.lte(until));
        let (mut deliveries, mut group_hashes) = (select.all(&tx.db).await?, HashSet::new());
        deliveries.retain(|delivery| group_hashes.insert(delivery.turn_group_hash));
        for delivery in deliveries.iter().take(MAX_CHATS_PER_SESSION) {
            if let Some((message, mode)) =
                find_origin(tx, delivery.message_id, session.mode).await?
                && message.kind == MessageKind::Chat
            {
                notices.push(Notice::new(NoticeKind::Delayed, text.clone(), &message, mode));
            }
        }
    }
    save_notices(tx, UnitOfWork::new(tx.now), &notices).await
}
