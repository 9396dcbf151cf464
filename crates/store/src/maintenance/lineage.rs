//! Finds the rows that derive from a person's messages: the turns that held them, and their output.

use std::collections::{BTreeMap, BTreeSet};

use entity::{
    MessageId, MessageKind, OutboundId, SessionId, TurnId, delivery, message, outbound, turn,
};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Address;
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, Select,
};

use crate::database::with_long_timeout;
use crate::outbox::notices::is_approval_request;
use crate::query::has_any;
use crate::repositories::connector_messages::UNVERIFIED_CHAT_INFIX;
use crate::writer::Tx;

/// Includes the mail that only claims to be from `identity`, and therefore has no sender.
pub fn select_sent_by(identity: &Address) -> Select<message::Entity> {
    let prefix = format!("{}{UNVERIFIED_CHAT_INFIX}", identity.id);
    let chat_prefix = Func::cust("substr").args([
        message::Column::PlatformId.into_expr(),
        Expr::val(1),
        Expr::val(prefix.chars().count() as i32),
    ]);
    let is_claimed = message::Column::Sender.is_null().and(Expr::from(chat_prefix).eq(prefix));
    message::Entity::find()
        .filter(message::Column::Kind.eq(MessageKind::Chat))
        .filter(message::Column::ChannelType.eq(&identity.platform))
        .filter(message::Column::Sender.eq(&identity.id).or(is_claimed))
}

/// Returns the scheduled wakes, messages between agents and notices that `cause_ids` led to. These
/// are ids of messages, turns and replies, which share one counter and so cannot be confused.
pub async fn list_derived_messages(
    db: &impl ConnectionTrait,
    cause_ids: &[i64],
) -> Result<Vec<MessageId>> {
    let mut ids = Vec::new();
    for column in [message::Column::CauseId, message::Column::FromTurnId] {
        let select = message::Entity::find()
            .select_only()
            .column(message::Column::Id)
            .filter(message::Column::Id.gt(cause_ids.iter().min().copied()))
            .filter(has_any(db, column, cause_ids.to_vec()));
        ids.extend(with_long_timeout(select.into_tuple::<MessageId>().all(db)).await?);
    }
    Ok(ids)
}

/// Returns the notices that name the senders of `message_ids` to an owner.
pub async fn list_approval_requests(
    db: &impl ConnectionTrait,
    message_ids: &[MessageId],
) -> Result<Vec<OutboundId>> {
    let select = outbound::Entity::find()
        .select_only()
        .column(outbound::Column::Id)
        .filter(is_approval_request(db, message_ids.to_vec()));
    with_long_timeout(select.into_tuple().all(db)).await
}

/// Where some messages were when they were erased.
#[derive(Default)]
pub struct ErasedDeliveries {
    seqs_by_session: BTreeMap<SessionId, BTreeSet<i64>>,
    /// A turn with a higher id found the messages empty.
    last_id: i64,
}

impl ErasedDeliveries {
    pub async fn load(tx: &Tx, message_ids: Vec<MessageId>) -> Result<Self> {
        let select = delivery::Entity::find().filter(has_any(
            &tx.db,
            delivery::Column::MessageId,
            message_ids,
        ));
        let mut erased = Self { last_id: tx.ids.last_id, ..Self::default() };
        for delivery in select.all(&tx.db).await? {
            erased.seqs_by_session.entry(delivery.session_id).or_default().insert(delivery.seq);
        }
        Ok(erased)
    }

    pub fn extend(&mut self, later: Self) {
        self.last_id = later.last_id;
        for (session_id, seqs) in later.seqs_by_session {
            self.seqs_by_session.entry(session_id).or_default().extend(seqs);
        }
    }

    pub fn session_ids(&self) -> impl Iterator<Item = SessionId> {
        self.seqs_by_session.keys().copied()
    }

    /// Returns the turns that held the messages, and their replies.
    pub async fn list_turns_and_replies(
        &self,
        db: &impl ConnectionTrait,
    ) -> Result<(Vec<TurnId>, Vec<OutboundId>)> {
        let (mut all_turn_ids, mut reply_ids) = (Vec::new(), Vec::new());
        for (session_id, seqs) in &self.seqs_by_session {
            let turns = turn::Entity::find()
                .select_only()
                .columns([turn::Column::Id, turn::Column::FirstSeq, turn::Column::LastSeq])
                .filter(turn::Column::SessionId.eq(*session_id))
                .filter(turn::Column::Id.lte(self.last_id));
            let mut turns: Vec<(TurnId, i64, i64)> =
                with_long_timeout(turns.into_tuple().all(db)).await?;
            turns.retain(|&(_, first, last)| seqs.range(first..=last).next().is_some());
            let turn_ids: Vec<_> = turns.into_iter().map(|(id, ..)| id).collect();

            let replies = outbound::Entity::find()
                .select_only()
                .column(outbound::Column::Id)
                .filter(outbound::Column::SessionId.eq(*session_id))
                .filter(has_any(db, outbound::Column::TurnId, turn_ids.clone()));
            reply_ids.extend(with_long_timeout(replies.into_tuple::<OutboundId>().all(db)).await?);
            all_turn_ids.extend(turn_ids);
        }
        Ok((all_turn_ids, reply_ids))
    }
}
