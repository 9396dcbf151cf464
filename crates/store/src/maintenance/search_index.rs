//! Keeps the message index up to date, in short transactions that yield to routing.
//!
//! A block is registered once all its ids are allocated. A trigger raises its `version` when one of
//! its messages changes, and a document is saved only for the version that it was built from.

use std::time::{Duration, Instant};

use entity::{MessageKind, Timestamp, message};
use patchbay_core::error::Result;
use patchbay_core::search::{IndexField, IndexKey, push_text_keys};
use sea_orm::sea_query::{Expr, Func, OnConflict, Order, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Statement,
};

use crate::Store;
use crate::database::with_timeout;
use crate::query::{cast_to_bytes, equals_literal, inline};
use crate::repositories::lists::message_index::{
    BLOCK_SIZE, BLOCKS_TABLE, WILDCARD_TERM, build_header_parts, build_text_parts, is_stale,
    select_unindexed_id,
};
use crate::writer::{Actor, Tx};

const TERMS_TABLE: &str = "message_search_terms";
const IDLE_INTERVAL: Duration = Duration::from_secs(2);
/// Above this many new ids per second, indexing takes only a fortieth of the time.
const BUSY_ID_RATE: f64 = 200.0;
const BUSY_PAUSE_FACTOR: u32 = 40;
const REGISTERED_MESSAGES_PER_STEP: u64 = 16_384;
const REGISTERED_BLOCKS_PER_STEP: u64 = 256;
const INDEXED_BLOCKS_PER_STEP: u64 = 8;
const KEYS_PER_TRANSACTION: usize = 3000;
/// A block that exceeds one of these two is searched directly.
const MAX_TEXT_CHARS: usize = 16_384;
const MAX_KEYS_PER_BLOCK: usize = 16_384;
const MERGED_PAGES_PER_TRANSACTION: i32 = 100;

struct Document {
    block: i64,
    version: i64,
    /// The earliest and the latest `received_at`, unless the block has no message from a chat.
    times: Option<(Timestamp, Timestamp)>,
    keys: Vec<IndexKey>,
    is_complete: bool,
}

impl Store {
    /// Runs until it is dropped. A failure has been logged, and the step is repeated.
    pub async fn maintain_search_index(&self) {
        let (mut sampled_id, mut sampled_at) = (0, Instant::now());
        let mut pause = IDLE_INTERVAL;
        loop {
            tokio::time::sleep(pause).await;
            let started_at = Instant::now();
            let last_id = self.load_last_id().await.unwrap_or(sampled_id);
            let id_rate = (last_id - sampled_id) as f64 / sampled_at.elapsed().as_secs_f64();
            (sampled_id, sampled_at) = (last_id, started_at);
            pause = match self.advance_search_index(last_id).await {
                Ok(true) if id_rate > BUSY_ID_RATE => {
                    IDLE_INTERVAL.min(started_at.elapsed() * BUSY_PAUSE_FACTOR)
                }
                Ok(true) => started_at.elapsed() / 4,
                _ => IDLE_INTERVAL,
            };
        }
    }

    /// Indexes every complete block now.
    pub async fn update_search_index(&self) -> Result<()> {
        let last_id = self.load_last_id().await?;
        while self.advance_search_index(last_id).await? {}
        Ok(())
    }

    /// Removes the keys of changed and deleted messages from the index's storage.
    pub(super) async fn purge_search_index(&self) -> Result<()> {
        let mut last_block = Some(-1);
        while let Some(block) = last_block {
            let has_document = Expr::col("indexed_version").gt(0);
            last_block =
                self.index_stale_blocks(has_document.and(Expr::col("block").gt(block))).await?;
        }
        if self.node.database.backend() == DbBackend::Sqlite {
            // FTS5 keeps deleted entries until a merge. A negative count starts one of all segments.
            let (actor, mut page_count) =
                (Actor::internal("maintenance"), -MERGED_PAGES_PER_TRANSACTION);
            while self
                .writer
                .transact(&actor, move |tx| Box::pin(merge_segments(tx, page_count)))
                .await?
            {
                page_count = MERGED_PAGES_PER_TRANSACTION;
            }
        }
        Ok(())
    }

    /// Does one step, and returns whether there was work.
    async fn advance_search_index(&self, last_id: i64) -> Result<bool> {
        Ok(self.index_stale_blocks(inline(true)).await?.is_some()
            || self.register_blocks(last_id).await?)
    }

    async fn register_blocks(&self, last_id: i64) -> Result<bool> {
        use message::Column::{Id, Kind};
        let ids = message::Entity::find()
            .select_only()
            .column(Id)
            .filter(equals_literal(Kind, MessageKind::Chat))
            .filter(Id.into_expr().gte(select_unindexed_id()))
            .filter(Id.lt((last_id + 1) / BLOCK_SIZE * BLOCK_SIZE))
            .order_by_asc(Id)
            .limit(REGISTERED_MESSAGES_PER_STEP);
        let blocks = Query::select()
            .distinct()
            .expr_as(Expr::col("id").div(inline(BLOCK_SIZE)), "block")
            .from_subquery(ids.into_query(), "ids")
            .order_by("block", Order::Asc)
            .limit(REGISTERED_BLOCKS_PER_STEP)
            .take();
        let rows = with_timeout(self.node.readers.query_all(&blocks)).await?;
        if rows.is_empty() {
            return Ok(false);
        }
        let mut insert = Query::insert();
        insert.into_table(BLOCKS_TABLE).columns(["block"]);
        for row in rows {
            insert.values_panic([row.try_get_by_index::<i64>(0)?.into()]);
        }
        insert.on_conflict(OnConflict::column("block").do_nothing().to_owned());
        let (actor, statement) =
            (Actor::internal("maintenance"), self.node.database.backend().build(&insert));
        let write = self.writer.transact(&actor, |tx| {
            Box::pin(async { Ok(tx.db.execute_raw(statement).await.map(|_| true)?) })
        });
        write.await
    }

    /// Indexes the first few stale blocks that match `condition`, and returns the last of them.
    async fn index_stale_blocks(&self, condition: Expr) -> Result<Option<i64>> {
        let stale = Query::select()
            .columns(["block", "version"])
            .from(BLOCKS_TABLE)
            .and_where(is_stale().and(condition))
            .order_by("block", Order::Asc)
            .limit(INDEXED_BLOCKS_PER_STEP)
            .take();
        let rows = with_timeout(self.node.readers.query_all(&stale)).await?;
        let (actor, mut documents) = (Actor::internal("maintenance"), Vec::new());
        let mut last_block = None;
        for (index, row) in rows.iter().enumerate() {
            let (block, version) = row.try_get_many_by_index()?;
            documents.push(self.build_document(block, version).await?);
            let key_count: usize = documents.iter().map(|document| document.keys.len()).sum();
            if key_count >= KEYS_PER_TRANSACTION || index + 1 == rows.len() {
                let documents = std::mem::take(&mut documents);
                self.writer.transact(&actor, |tx| Box::pin(save_documents(tx, documents))).await?;
            }
            last_block = Some(block);
        }
        Ok(last_block)
    }

    async fn build_document(&self, block: i64, version: i64) -> Result<Document> {
        use message::Column::*;
        let (db, backend) = (&self.node.readers, self.node.database.backend());
        let length = inline(MAX_TEXT_CHARS as i32 + 1);
        let text = Func::cust("concat").args(build_text_parts(backend));
        let text = Func::cust("substr").args([text.into(), inline(1), length]);
        let texts = [Func::cust("concat").args(build_header_parts()), text].map(Expr::from);
        let values = [Decisions, ChannelType, PlatformId, Sender, ThreadId, ExternalId];
        let columns = texts.into_iter().chain(values.map(ColumnTrait::into_expr));
        let select = message::Entity::find()
            .select_only()
            .column(ReceivedAt)
            .exprs(columns.map(|column| cast_to_bytes(backend, column)))
            .filter(equals_literal(Kind, MessageKind::Chat))
            .filter(Id.between(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE - 1));
        let mut document =
            Document { block, version, times: None, keys: Vec::new(), is_complete: true };
        for row in with_timeout(db.query_all(&select.into_query())).await? {
            let mut columns: [String; 8] = Default::default();
            for (index, column) in columns.iter_mut().enumerate() {
                let bytes: Option<Vec<u8>> = row.try_get_by_index(index + 1)?;
                *column = String::from_utf8_lossy_owned(bytes.unwrap_or_default());
            }
            document.add_message(row.try_get_by_index(0)?, columns);
        }
        document.keys.sort_unstable();
        document.keys.dedup();
        document.is_complete &= document.keys.len() <= MAX_KEYS_PER_BLOCK;
        Ok(document)
    }
}

impl Document {
    fn add_message(
        &mut self,
        time: Timestamp,
        [header, text, decisions, values @ ..]: [String; 8],
    ) {
        use IndexField::*;
        let (earliest, latest) = self.times.unwrap_or((time, time));
        self.times = Some((Ord::min(earliest, time), Ord::max(latest, time)));
        let decisions = serde_json::from_str::<Vec<entity::Decision>>(&decisions);
        self.is_complete &= decisions.is_ok() && text.chars().count() <= MAX_TEXT_CHARS;
        if !self.is_complete {
            return;
        }
        push_text_keys(Header, &header, &mut self.keys);
        push_text_keys(Text, &text, &mut self.keys);
        for (field, value) in [Platform, Chat, Sender, Thread, ExternalId].into_iter().zip(values) {
            self.keys.push(IndexKey::new(field, value.chars()));
        }
        for decision in decisions.unwrap_or_default() {
            let (agent, verdict) = (Some(&*decision.agent), Some(decision.verdict.as_str()));
            let pairs = [(agent, None), (None, verdict), (agent, verdict)];
            self.keys.extend(pairs.map(|(agent, verdict)| IndexKey::of_decision(agent, verdict)));
        }
    }

    fn format_terms(&self) -> String {
        match self.is_complete {
            true => Vec::from_iter(self.keys.iter().map(IndexKey::to_string)).join(" "),
            false => WILDCARD_TERM.to_owned(),
        }
    }
}

async fn save_documents(tx: &Tx, documents: Vec<Document>) -> Result<()> {
    let is_postgres = tx.db.get_database_backend() == DbBackend::Postgres;
    let block_column = if is_postgres { "block" } else { "rowid" };
    for document in documents {
        let Document { block, version, times, .. } = document;
        let is_current = Expr::col("block").eq(block).and(Expr::col("version").eq(version));
        let saved = match times {
            Some((earliest, latest)) => {
                let update = Query::update()
                    .table(BLOCKS_TABLE)
                    .value("indexed_version", version)
                    .value("min_received_at", earliest)
                    .value("max_received_at", latest)
                    .and_where(is_current)
                    .to_owned();
                tx.db.execute(&update).await?
            }
            None => {
                tx.db
                    .execute(&Query::delete().from_table(BLOCKS_TABLE).and_where(is_current).take())
                    .await?
            }
        };
        if saved.rows_affected() == 0 {
            continue;
        }
        let has_block = Expr::col(block_column).eq(block);
        tx.db.execute(&Query::delete().from_table(TERMS_TABLE).and_where(has_block).take()).await?;
        if times.is_some() {
            let terms = Expr::val(document.format_terms());
            let terms = if is_postgres { terms.cast_as("tsvector") } else { terms };
            let mut insert = Query::insert();
            insert.into_table(TERMS_TABLE).columns([block_column, "terms"]);
            insert.values_panic([block.into(), terms]);
            tx.db.execute(&insert).await?;
        }
    }
    Ok(())
}

/// Returns whether there was anything to merge, which FTS5 reports through `total_changes`.
async fn merge_segments(tx: &Tx, page_count: i32) -> Result<bool> {
    let sql = format!(
        "SELECT total_changes();
         INSERT INTO {TERMS_TABLE} ({TERMS_TABLE}, rank) VALUES ('merge', {page_count});
         SELECT total_changes()"
    );
    let rows = tx.db.query_all_raw(Statement::from_string(DbBackend::Sqlite, sql)).await?;
    Ok(rows[1].try_get_by_index::<i64>(0)? - rows[0].try_get_by_index::<i64>(0)? >= 2)
}
