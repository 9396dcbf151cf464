//! The lease and state that the built-in connectors keep for each account.

use entity::{
    MessageId, MessageKind, SessionId, SessionMode, Timestamp, TurnStatus, connector, delivery,
    message, session, turn,
};
use patchbay_core::error::Result;
use patchbay_core::routing::session_key::thread_of;
use sea_orm::sea_query::OnConflict;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, FromQueryResult, IntoActiveModel, Iterable,
    JoinType, QueryFilter, QueryOrder, QuerySelect, QueryTrait, RelationTrait,
};

use crate::Store;
use crate::database::with_timeout;
use crate::query::equals_literal;
use crate::writer::Tx;

/// One bot on one platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccountKey {
    pub platform: String,
    pub account: String,
}

impl AccountKey {
    pub fn new(platform: &str, account: &str) -> Self {
        Self { platform: platform.to_owned(), account: account.to_owned() }
    }

    pub(crate) fn to_primary_key(&self) -> (String, String) {
        (self.platform.clone(), self.account.clone())
    }
}

impl Store {
    pub async fn connector(&self, key: &AccountKey) -> Result<Option<connector::Model>> {
        with_timeout(connector::Entity::find_by_id(key.to_primary_key()).one(&self.node.readers))
            .await
    }

    /// Returns every connector, and the time by the database's clock, which their leases use.
    pub async fn connectors(&self) -> Result<(Vec<connector::Model>, Timestamp)> {
        let db = &self.node.readers;
        let select = connector::Entity::find()
            .expr_as(self.node.clock.build_now_expression(db.get_database_backend()), "now")
            .order_by_asc(connector::Column::ChannelType)
            .order_by_asc(connector::Column::Account);
        let (mut connectors, mut now) = (Vec::new(), self.node.clock.now());
        for row in with_timeout(db.query_all(&select.into_query())).await? {
            connectors.push(connector::Model::from_query_result(&row, "")?);
            now = row.try_get("", "now")?;
        }
        Ok((connectors, now))
    }

    /// Returns this account's messages that agents are answering now, each with its reply's thread.
    pub async fn messages_in_turn(
        &self,
        key: &AccountKey,
        limit: i64,
    ) -> Result<Vec<(message::Model, Option<String>)>> {
        let select = turn::Entity::find()
            .select_only()
            .columns(message::Column::iter())
            .column(session::Column::Mode)
            .join(JoinType::InnerJoin, turn::Relation::Message.def())
            .join(JoinType::InnerJoin, turn::Relation::Session.def())
            .filter(equals_literal(turn::Column::Status, TurnStatus::Leased))
            .filter(turn::Column::LeaseUntil.gt(self.node.clock.now()))
            .filter(message::Column::ChannelType.eq(&key.platform))
            .filter(message::Column::Account.eq(&key.account))
            .filter(message::Column::Kind.eq(MessageKind::Chat))
            .limit(limit as u64);
        let decode = |row| {
            let message = message::Model::from_query_result(row, "")?;
            let thread = thread_of(&message, row.try_get::<SessionMode>("", "mode")?);
            let thread = thread.map(str::to_owned);
            Ok((message, thread))
        };
        let rows = with_timeout(self.node.readers.query_all(&select.into_query())).await?;
        rows.iter().map(decode).collect()
    }

    /// Returns the sessions of the agent that hold the message.
    pub async fn list_receiving_sessions(
        &self,
        agent_id: &str,
        message_id: MessageId,
    ) -> Result<Vec<SessionId>> {
        let deliveries = delivery::Entity::find()
            .filter(delivery::Column::MessageId.eq(message_id))
            .find_also_related(session::Entity);
        let deliveries = with_timeout(deliveries.all(&self.node.readers)).await?;
        Ok(deliveries
            .iter()
            .flat_map(|(_, session)| session)
            .filter(|it| it.agent_group_id == agent_id)
            .map(|it| it.id)
            .collect())
    }
}

impl Tx {
    /// Edits a connector's row, which is created if necessary. An unchanged row is not written.
    pub async fn edit_connector<T>(
        &mut self,
        key: &AccountKey,
        edit: impl FnOnce(&mut connector::Model, Timestamp) -> T,
    ) -> Result<T> {
        let (channel_type, account) = key.to_primary_key();
        let stored = connector::Entity::find_by_id(key.to_primary_key()).one(&self.db).await?;
        let before =
            stored.unwrap_or(connector::Model { channel_type, account, ..Default::default() });
        let mut after = before.clone();
        let output = edit(&mut after, self.now);
        if after != before {
            let mut replace =
                OnConflict::columns([connector::Column::ChannelType, connector::Column::Account]);
            replace.update_columns(connector::Column::iter());
            let upsert = connector::Entity::insert(after.into_active_model()).on_conflict(replace);
            upsert.exec_without_returning(&self.db).await?;
        }
        Ok(output)
    }

    /// Deletes the connectors that no node has leased, except those in `keep`.
    pub async fn forget_connectors(&mut self, keep: &[AccountKey]) -> Result<()> {
        let idle = connector::Entity::find().filter(connector::Column::LeaseUntil.lte(self.now));
        for row in idle.all(&self.db).await? {
            let key = AccountKey { platform: row.channel_type, account: row.account };
            if !keep.contains(&key) {
                connector::Entity::delete_by_id(key.to_primary_key()).exec(&self.db).await?;
            }
        }
        Ok(())
    }
}
