//! Reads stored messages for a replay, a page at a time, on a read connection.

use entity::message::Column as Message;
use entity::{JsonText, MessageId, MessageKind, Timestamp, connector, message};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::message::clear_content;
use patchbay_core::routing::replay::ReplayContext;
use sea_orm::sea_query::{Asterisk, Expr, Func, Query, SelectStatement};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Select,
};
use serde::Deserialize;

use crate::Store;
use crate::database::{with_long_timeout, with_timeout};
use crate::query::{cast_to_bytes, equals_literal, get_json_array_functions, inline, load_by_ids};

/// Only the newest messages are replayed if there are more.
pub const MAX_REPLAYED_MESSAGES: i64 = 1_000_000;
const MAX_EDITED_MESSAGES: u64 = 100_000;
const MAX_PAGE_SIZE: u64 = 2000;
/// A message with more text and roles is read by its id, which bounds the size of a page.
const MAX_INLINE_BYTES: i32 = 4096;
const MAX_LARGE_MESSAGES_PER_PAGE: usize = 32;

/// The messages that remain to be read.
pub struct ReplayCursor {
    next_id: i64,
    last_id: i64,
    page_size: u64,
    /// Whether text is read. Without it, each message has its decisions.
    reads_text: bool,
    /// Hides the messages of a deletion that is in progress.
    is_visible: Option<Expr>,
    /// Whether older messages since the requested time were left out.
    pub is_truncated: bool,
}

/// One element of a page's JSON array. The fields are in the order of `select_page`.
#[derive(Deserialize)]
struct PageRow {
    id: MessageId,
    received_at: Timestamp,
    channel_type: String,
    account: String,
    platform_id: String,
    thread_id: Option<String>,
    thread_root: Option<String>,
    external_id: Option<String>,
    sender: Option<String>,
    space: Option<String>,
    is_mention: u8,
    is_group: Option<u8>,
    is_bot: u8,
    context_only: u8,
    is_large: u8,
    text: Option<String>,
    quotations: Option<JsonText<Vec<entity::Quotation>>>,
    sender_roles: Option<JsonText<Vec<String>>>,
    decisions: Option<JsonText<Vec<entity::Decision>>>,
}

impl Store {
    /// Returns the cursor for the chat messages since `since`.
    pub async fn begin_replay(
        &self,
        since: Timestamp,
        reads_text: bool,
    ) -> Result<(ReplayCursor, ReplayContext)> {
        let db = &self.node.readers;
        let ids = || message::Entity::find().select_only().column(Message::Id);
        let newest = ids().order_by_desc(Message::Id).into_tuple::<i64>().one(db);
        let last_id = with_timeout(newest).await?.unwrap_or(0);
        // `received_at` has no index, but it grows with the id.
        let (mut low, mut high) = (1, last_id + 1);
        while low < high {
            let middle = low + (high - low) / 2;
            let next = ids().column(Message::ReceivedAt).filter(Message::Id.gte(middle));
            let next = next.order_by_asc(Message::Id).into_tuple::<(i64, Timestamp)>();
            match with_timeout(next.one(db)).await? {
                Some((id, received_at)) if received_at < since => low = id + 1,
                _ => high = middle,
            }
        }
        let mut cursor = ReplayCursor {
            next_id: low,
            last_id,
            page_size: MAX_PAGE_SIZE,
            reads_text,
            is_visible: self.node.deletion_flag.build_filter("messages"),
            is_truncated: false,
        };
        if last_id - low >= MAX_REPLAYED_MESSAGES {
            let excess = cursor.select_messages().column(Message::Id).order_by_desc(Message::Id);
            let excess = excess.offset(MAX_REPLAYED_MESSAGES as u64).into_tuple::<i64>();
            if let Some(id) = with_long_timeout(excess.one(db)).await? {
                (cursor.next_id, cursor.is_truncated) = (id + 1, true);
            }
        }
        let edits = (cursor.select_messages().column(Message::ExternalId))
            .filter(Message::ContextOnly.eq(true))
            .filter(Message::ExternalId.is_not_null())
            .limit(MAX_EDITED_MESSAGES);
        let edited_ids: Vec<String> = with_long_timeout(edits.into_tuple().all(db)).await?;
        let accounts = connector::Entity::find()
            .select_only()
            .columns([connector::Column::ChannelType, connector::Column::Account]);
        let connector_accounts = with_timeout(accounts.into_tuple().all(db)).await?;
        Ok((
            cursor,
            ReplayContext { edited_ids: edited_ids.into_iter().collect(), connector_accounts },
        ))
    }

    /// Returns the next messages in order, with only the columns that routing reads. The page is
    /// empty at the end.
    pub async fn load_replay_page(&self, cursor: &mut ReplayCursor) -> Result<Vec<message::Model>> {
        let db = &self.node.readers;
        let row =
            with_timeout(db.query_one(&cursor.select_page(db.get_database_backend()))).await?;
        let bytes: Option<Vec<u8>> = row.map_or(Ok(None), |row| row.try_get_by_index(0))?;
        let json = String::from_utf8_lossy(bytes.as_deref().unwrap_or(b"[]"));
        let mut rows: Vec<PageRow> = serde_json::from_str(&json).map_err(Error::internal)?;
        rows.sort_unstable_by_key(|row| row.id);
        let mut large_indexes = (0..rows.len()).filter(|index| rows[*index].is_large != 0);
        rows.truncate(large_indexes.nth(MAX_LARGE_MESSAGES_PER_PAGE).unwrap_or(rows.len()));
        cursor.next_id = rows.last().map_or(cursor.last_id, |row| row.id.0) + 1;
        cursor.page_size = (2 * rows.len() as u64).clamp(1, MAX_PAGE_SIZE);

        let large_ids = rows.iter().filter(|row| row.is_large != 0).map(|row| row.id).collect();
        let mut large = load_by_ids::<message::Model>(db, large_ids).await?;
        let messages = rows.into_iter().map(|row| match large.remove(&row.id) {
            Some(mut whole) => {
                if !cursor.reads_text {
                    clear_content(&mut whole);
                }
                whole
            }
            None => row.into(),
        });
        Ok(messages.collect())
    }
}

impl ReplayCursor {
    fn select_messages(&self) -> Select<message::Entity> {
        message::Entity::find()
            .select_only()
            .filter(Message::Id.between(self.next_id, self.last_id))
            .filter(equals_literal(Message::Kind, MessageKind::Chat))
            .apply_if(self.is_visible.clone(), QueryFilter::filter)
    }

    /// Selects a page as one JSON array, because SQLite's driver copies each value between threads.
    fn select_page(&self, backend: DbBackend) -> SelectStatement {
        use Message::*;
        let count_bytes = |column: Message| {
            let length = Func::cust("octet_length").arg(column.into_expr());
            Expr::expr(Func::coalesce([length.into(), inline(0)]))
        };
        let is_large = count_bytes(Text)
            .add(count_bytes(Quotations))
            .add(count_bytes(SenderRoles))
            .gt(inline(MAX_INLINE_BYTES));
        let is_read = is_large.clone().not();
        let select_if =
            |condition: Expr, column: Message| Expr::case(condition, column.into_expr()).into();
        let scalars = [
            Id,
            ReceivedAt,
            ChannelType,
            Account,
            PlatformId,
            ThreadId,
            ThreadRoot,
            ExternalId,
            Sender,
            Space,
        ];
        let flags = [IsMention, IsGroup, IsBot, ContextOnly].map(Message::into_expr);
        let fields = (scalars.into_iter().map(Message::into_expr))
            .chain(flags.into_iter().chain([is_large]).map(|flag| flag.cast_as("INTEGER")))
            .chain([
                select_if(is_read.clone().and(inline(self.reads_text)), Text),
                select_if(is_read.clone().and(inline(self.reads_text)), Quotations),
                select_if(is_read, SenderRoles),
                select_if(Text.is_null().or(inline(!self.reads_text)), Decisions),
            ]);
        let (array, aggregate) = get_json_array_functions(backend);
        let page =
            self.select_messages().expr(Expr::col(Asterisk)).order_by_asc(Id).limit(self.page_size);
        let json = Func::cust(aggregate).arg(Func::cust(array).args(fields)).cast_as("TEXT");
        Query::select()
            .expr(cast_to_bytes(backend, json))
            .from_subquery(page.into_query(), message::Entity)
            .take()
    }
}

impl From<PageRow> for message::Model {
    fn from(row: PageRow) -> Self {
        Self {
            id: row.id,
            received_at: row.received_at,
            channel_type: row.channel_type,
            account: row.account,
            platform_id: row.platform_id,
            thread_id: row.thread_id,
            thread_root: row.thread_root,
            external_id: row.external_id,
            sender: row.sender,
            space: row.space,
            is_mention: row.is_mention != 0,
            is_group: row.is_group.map(|flag| flag != 0),
            is_bot: row.is_bot != 0,
            context_only: row.context_only != 0,
            text: row.text,
            quotations: row.quotations,
            sender_roles: row.sender_roles,
            decisions: row.decisions.unwrap_or_default(),
            ..Default::default()
        }
    }
}
