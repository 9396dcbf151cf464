//! A session as a conversation: its deliveries and its replies, in one order.

use entity::{SessionId, delivery, message, outbound, session_state};
use patchbay_core::error::Result;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::{Page, PageRequest, Reads, TimeRange};
use crate::query::{are_equal, exists, inline};

/// A delivery's position is its `seq` and 0. A reply's is its `after_seq` and its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub seq: i64,
    pub reply: i64,
}

impl Position {
    pub fn parse(cursor: &str) -> Option<Self> {
        let (seq, reply) = cursor.split_once('.')?;
        Some(Self { seq: seq.parse().ok()?, reply: reply.parse().ok()? })
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.seq, self.reply)
    }
}

pub struct HistoryRequest {
    pub page: PageRequest<Position>,
    pub is_ascending: bool,
    pub range: TimeRange,
}

pub enum HistoryEntry {
    Delivery(delivery::Model),
    Reply(Box<outbound::Model>),
}

impl Reads {
    pub async fn load_history(
        &self,
        session_id: SessionId,
        HistoryRequest { page, is_ascending, range }: &HistoryRequest,
    ) -> Result<Page<HistoryEntry, Position>> {
        use delivery::Column::Seq;
        use outbound::Column::{AfterSeq, CreatedAt, Id};
        let (order, start_seq) =
            if *is_ascending { (Order::Asc, -1) } else { (Order::Desc, i64::MAX) };
        let Position { seq, reply } = page.after.unwrap_or(Position { seq: start_seq, reply: 0 });
        let position = Expr::tuple([AfterSeq.into_expr(), Id.into_expr()]);
        let cursor = Expr::tuple([Expr::val(seq), Expr::val(reply)]);
        let (is_next_delivery, is_next_reply) = match is_ascending {
            true => (Seq.gt(seq), position.gt(cursor)),
            false => (if reply == 0 { Seq.lt(seq) } else { Seq.lte(seq) }, position.lt(cursor)),
        };
        let limit = page.size as u64 + 1;
        let deliveries = delivery::Entity::find()
            .filter(delivery::Column::SessionId.eq(session_id))
            .filter(is_next_delivery)
            .filter(is_delivered_again().not())
            .apply_if(is_received_within(*range), QueryFilter::filter)
            .order_by(Seq, order.clone());
        let replies = outbound::Entity::find()
            .filter(outbound::Column::SessionId.eq(session_id))
            .filter(outbound::Column::NoticeKind.is_null())
            .filter(is_next_reply)
            .filter(range.overlaps(CreatedAt.into_expr(), CreatedAt.into_expr()))
            .order_by(AfterSeq, order.clone())
            .order_by(Id, order);
        let (deliveries, replies) = tokio::try_join!(
            self.load_rows::<delivery::Model>(deliveries.limit(limit)),
            self.load_rows::<outbound::Model>(replies.limit(limit))
        )?;

        let deliveries = deliveries
            .into_iter()
            .map(|row| (Position { seq: row.seq, reply: 0 }, HistoryEntry::Delivery(row)));
        let replies = replies.into_iter().map(|row| {
            (Position { seq: row.after_seq, reply: row.id.0 }, HistoryEntry::Reply(Box::new(row)))
        });
        let mut entries: Vec<_> = deliveries.chain(replies).collect();
        entries.sort_by_key(|(position, _)| *position);
        if !is_ascending {
            entries.reverse();
        }
        Ok(Page::of(entries, page.size))
    }

    pub async fn load_session_state(&self, session_id: SessionId) -> Result<Option<String>> {
        let select = session_state::Entity::find_by_id(session_id);
        Ok(self.load_rows::<session_state::Model>(select).await?.pop().map(|row| row.state))
    }
}

/// Returns the condition, if `range` has a bound, on the message of the enclosing query's delivery.
pub(super) fn is_received_within(range: TimeRange) -> Option<Expr> {
    let received_at = || message::Column::ReceivedAt.into_expr();
    let messages = message::Entity::find()
        .filter(are_equal(message::Column::Id, delivery::Column::MessageId))
        .filter(range.overlaps(received_at(), received_at()));
    range.is_bounded().then(|| exists(messages))
}

/// Whether the enclosing query's delivery has a later copy, which the retry of a dead turn appends.
fn is_delivered_again() -> Expr {
    use delivery::Column::{MessageId, Seq, SessionId};
    let get_later = |column: delivery::Column| Expr::col(("later", column));
    let mut later = Query::select();
    later.expr(inline(1)).from_as(delivery::Entity, "later");
    later.and_where(get_later(MessageId).eq(MessageId.into_expr()));
    // The addition excludes the primary key, whose range is the whole rest of the session.
    later.and_where(get_later(SessionId).add(inline(0)).eq(SessionId.into_expr()));
    Expr::exists(later.and_where(get_later(Seq).gt(Seq.into_expr())).take())
}
