//! Routes the rows of `inbound_messages`. A row is deleted in the transaction that routes it, so it
//! is routed once on any number of nodes.

use entity::inbound_message::{Column, Entity, Model};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{MAX_BODY_BYTES, check_limit};
use patchbay_core::routing::address::Address;
use patchbay_core::routing::batch::RoutingResult;
use patchbay_core::routing::message::{Inbound, MessageInput};
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Select,
};

use crate::Store;
use crate::database::{with_long_timeout, with_timeout};
use crate::query::{cast_to_bytes, has_any, inline};
use crate::writer::{Actor, MAX_TRANSACTION_WEIGHT, Operation, Tx};

const ROWS_PER_TRANSACTION: usize = 200;
const MAX_SINGLE_ROW_ATTEMPTS: usize = 3;
const BYTES_PER_TRANSACTION: usize = 4 << 20;

impl Store {
    /// Routes the oldest pending rows, and returns their results. None are pending if it is empty.
    pub async fn route_inbound_rows(&self) -> Result<Vec<Result<RoutingResult>>> {
        let actor = &Actor::internal("router");
        let oldest_id = select_pending_ids().into_tuple::<i64>().one(&self.node.readers);
        let Some(oldest_id) = with_timeout(oldest_id).await? else { return Ok(Vec::new()) };
        let route =
            |only_id| self.writer.transact(actor, move |tx| Box::pin(route_rows(tx, only_id)));
        // A row that keeps failing its transaction must not block the rows after it.
        let mut result = route(None).await;
        for _ in 0..MAX_SINGLE_ROW_ATTEMPTS {
            if matches!(result, Ok(_) | Err(Error::Unavailable { .. })) {
                return result;
            }
            result = route(Some(oldest_id)).await;
        }
        match result {
            Err(error) if !matches!(error, Error::Unavailable { .. }) => {
                let message = error.to_string();
                let save = self
                    .writer
                    .transact(actor, move |tx| Box::pin(save_error(tx, oldest_id, message)));
                save.await.map(|()| vec![Err(error)])
            }
            results => results,
        }
    }

    /// Deletes the rows that `identities` sent, and their quotations in other rows. If a row's `chat`
    /// is invalid, the sender's id decides.
    pub async fn erase_inbound_rows(&self, actor: &Actor, identities: &[Address]) -> Result<()> {
        let db = &self.node.readers;
        for identity in identities {
            let is_sender = Func::cust("trim").arg(Column::Sender.into_expr()).eq(&identity.id);
            let texts = [Column::Chat, Column::Quotations].map(ColumnTrait::into_expr);
            let select = Entity::find()
                .select_only()
                .column(Column::Id)
                .expr(is_sender.clone())
                .exprs(texts.map(|text| cast_to_bytes(db.get_database_backend(), text)))
                .filter(is_sender.or(Column::Quotations.contains(&identity.id)));
            let rows = select.into_tuple::<(i64, Option<bool>, Vec<u8>, Option<Vec<u8>>)>();
            let mut own_ids = Vec::new();
            for (id, is_sender, chat, quotations) in with_long_timeout(rows.all(db)).await? {
                let chat = Address::parse("chat", &String::from_utf8_lossy(&chat));
                if chat.is_ok_and(|chat| chat.platform != identity.platform) {
                    continue;
                }
                if is_sender == Some(true) {
                    own_ids.push(id);
                    continue;
                }
                let kept = remove_quotations_of(&identity.id, &quotations.unwrap_or_default());
                let update = Entity::update_many().col_expr(Column::Quotations, kept.into());
                self.execute_in_transaction(update.filter(Column::Id.eq(id))).await?;
            }
            for ids in own_ids.chunks(ROWS_PER_TRANSACTION).map(<[i64]>::to_vec) {
                self.writer.transact(actor, |tx| Box::pin(delete_rows(tx, ids))).await?;
            }
        }
        Ok(())
    }
}

/// Returns `None` if `json` is not a list, because its quotations cannot then be told apart.
fn remove_quotations_of(sender: &str, json: &[u8]) -> Option<String> {
    let mut quotations: Vec<serde_json::Value> = serde_json::from_slice(json).ok()?;
    quotations.retain(|quotation| quotation["sender"].as_str().map(str::trim) != Some(sender));
    serde_json::to_string(&quotations).ok()
}

fn select_pending_ids() -> Select<Entity> {
    let pending = Entity::find().filter(Column::Error.is_null()).order_by_asc(Column::Id);
    pending.select_only().column(Column::Id)
}

async fn route_rows(tx: &mut Tx, only_id: Option<i64>) -> Result<Vec<Result<RoutingResult>>> {
    let (mut ids, mut messages, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    let mut weight = 0;
    for (id, message) in load_messages(tx, only_id).await? {
        if weight >= MAX_TRANSACTION_WEIGHT {
            break;
        }
        match message {
            Ok(mut message) => {
                tx.topology.resolve_letter_case(&mut message);
                weight += message.estimate_rows(&tx.topology);
                ids.push(id);
                messages.push(message);
            }
            Err(error) => {
                save_error(tx, id, error.to_string()).await?;
                errors.push(Err(error));
            }
        }
    }
    if messages.is_empty() {
        return Ok(errors);
    }
    let mut results = Inbound::perform(tx, &Vec::from_iter(&messages)).await?;
    delete_rows(tx, ids).await?;
    results.extend(errors);
    Ok(results)
}

/// Returns the oldest pending rows, each with its message or the reason why it is invalid.
async fn load_messages(tx: &Tx, only_id: Option<i64>) -> Result<Vec<(i64, Result<Inbound>)>> {
    let sizes = [Column::Text, Column::Attachments, Column::Metadata].map(|column| {
        let size = Func::cust("octet_length").arg(column.into_expr());
        Func::coalesce([size.into(), inline(0)]).cast_as("BIGINT")
    });
    let size = sizes.into_iter().fold(inline(0), Expr::add);
    let pending = select_pending_ids()
        .apply_if(only_id, |select, id| select.filter(Column::Id.eq(id)))
        .expr(size)
        .limit(ROWS_PER_TRANSACTION as u64);
    let (mut messages, mut ids, mut total_bytes) = (Vec::new(), Vec::new(), 0);
    for (id, size) in pending.into_tuple::<(i64, i64)>().all(&tx.db).await? {
        match check_limit("row", size as usize, MAX_BODY_BYTES, "bytes") {
            Ok(()) => ids.push(id),
            Err(error) => messages.push((id, Err(error))),
        }
        total_bytes += size as usize;
        if total_bytes >= BYTES_PER_TRANSACTION {
            break;
        }
    }
    // On PostgreSQL, the lock keeps the application from changing a row while it is routed.
    let rows = Entity::find().filter(has_any(&tx.db, Column::Id, ids)).lock_exclusive();
    for row in tx.db.query_all(&rows.order_by_asc(Column::Id).into_query()).await? {
        let message = Model::from_query_result(&row, "")
            .map_err(|error| Error::bad_input("row", format!("cannot be decoded: {error}")))
            .and_then(|model| MessageInput::try_from(model)?.validate());
        messages.push((row.try_get("", "id")?, message));
    }
    Ok(messages)
}

async fn save_error(tx: &Tx, id: i64, message: String) -> Result<()> {
    let update = Entity::update_many().col_expr(Column::Error, message.into());
    Ok(update.filter(Column::Id.eq(id)).exec(&tx.db).await.map(drop)?)
}

async fn delete_rows(tx: &Tx, ids: Vec<i64>) -> Result<()> {
    let delete = Entity::delete_many().filter(has_any(&tx.db, Column::Id, ids));
    Ok(delete.exec(&tx.db).await.map(drop)?)
}
