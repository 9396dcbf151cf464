//! When each token was last used.

use entity::token_use::{Column, Entity, Model};
use entity::{Timestamp, TokenId, token};
use sea_orm::sea_query::{Expr, ExprTrait, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, QueryTrait};

use crate::Store;
use crate::database::with_timeout;
use crate::writer::{Actor, Tx};
use patchbay_core::error::Result;

const ROWS_PER_TRANSACTION: usize = 1000;

impl Store {
    pub async fn get_token_use(&self, id: TokenId) -> Result<Option<Timestamp>> {
        let row = with_timeout(Entity::find_by_id(id).one(&self.node.readers)).await?;
        Ok(row.map(|row| row.last_used_at))
    }

    /// Stores `uses`, except where another node has stored a later time. Deletes the rows of revoked tokens.
    pub async fn save_token_uses(&self, uses: Vec<Model>) -> Result<()> {
        let actor = Actor::internal("maintenance");
        for rows in uses.chunks(ROWS_PER_TRANSACTION).map(<[Model]>::to_vec) {
            self.writer.transact(&actor, |tx| Box::pin(upsert_uses(tx, rows))).await?;
        }
        let token_ids = token::Entity::find().select_only().column(token::Column::Id).into_query();
        let revoked = Entity::find().filter(Column::TokenId.not_in_subquery(token_ids));
        let revoked = revoked.limit(ROWS_PER_TRANSACTION as u64).all(&self.node.readers);
        let ids = Vec::from_iter(with_timeout(revoked).await?.into_iter().map(|row| row.token_id));
        if ids.is_empty() {
            return Ok(());
        }
        self.writer.transact(&actor, |tx| Box::pin(delete_uses(tx, ids))).await
    }
}

async fn upsert_uses(tx: &mut Tx, rows: Vec<Model>) -> Result<()> {
    let is_later =
        Expr::col(("excluded", Column::LastUsedAt)).gt(Expr::col((Entity, Column::LastUsedAt)));
    let mut update = OnConflict::column(Column::TokenId);
    update.update_column(Column::LastUsedAt).action_and_where(is_later);
    let insert = Entity::insert_many(rows.into_iter().map(IntoActiveModel::into_active_model));
    insert.on_conflict(update).exec_without_returning(&tx.db).await?;
    Ok(())
}

async fn delete_uses(tx: &mut Tx, ids: Vec<TokenId>) -> Result<()> {
    Entity::delete_many().filter(Column::TokenId.is_in(ids)).exec(&tx.db).await?;
    Ok(())
}
