//! Erases the quotations of an erased person's messages, and of the replies that were erased.
//! The quoting message keeps its own text.

use std::collections::HashSet;

use entity::{JsonText, MessageId, OutboundId, Quotation, message};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::quotation::erase_quotation;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::ROWS_PER_TRANSACTION;
use crate::database::with_long_timeout;
use crate::query::load_by_ids;
use crate::writer::Tx;

/// The authors and the replies whose quotations are erased.
#[derive(Clone, Default)]
pub struct ErasedSources {
    pub authors: Vec<Address>,
    pub reply_ids: HashSet<OutboundId>,
}

impl ErasedSources {
    fn contains(&self, platform: &str, quotation: &Quotation) -> bool {
        let is_author =
            |it: &Address| it.platform == platform && quotation.sender.as_ref() == Some(&it.id);
        self.authors.iter().any(is_author)
            || quotation.reply_id.is_some_and(|id| self.reply_ids.contains(&id))
    }

    /// Returns the ids of the messages that quote any of these sources.
    pub async fn list_quoting_messages(&self, db: &impl ConnectionTrait) -> Result<Vec<MessageId>> {
        use message::Column::{ChannelType, Id, Quotations};
        let mut ids = Vec::new();
        // A reply is quoted only by a later message.
        let first_reply_id = self.reply_ids.iter().min().map_or(i64::MAX, |id| id.0);
        let mut after_id = MessageId(if self.authors.is_empty() { first_reply_id } else { 0 });
        loop {
            let page = message::Entity::find()
                .select_only()
                .columns([Id, ChannelType, Quotations])
                .filter(Quotations.is_not_null())
                .filter(Id.gt(after_id))
                .order_by_asc(Id)
                .limit(ROWS_PER_TRANSACTION as u64);
            let rows: Vec<(MessageId, String, JsonText<Vec<Quotation>>)> =
                with_long_timeout(page.into_tuple().all(db)).await?;
            let Some((last_id, ..)) = rows.last() else { return Ok(ids) };
            after_id = *last_id;
            for (id, platform, quotations) in rows {
                ids.extend(quotations.iter().any(|it| self.contains(&platform, it)).then_some(id));
            }
        }
    }

    /// With `keeps_source`, a repeat of an interrupted erasure finds the quotations again.
    pub async fn erase_quotations(
        &self,
        tx: &Tx,
        ids: Vec<MessageId>,
        keeps_source: bool,
    ) -> Result<()> {
        for message in load_by_ids::<message::Model>(&tx.db, ids).await?.into_values() {
            let Some(mut quotations) = message.quotations else { continue };
            let erased =
                quotations.iter_mut().filter(|it| self.contains(&message.channel_type, it));
            for quotation in erased {
                let source = (quotation.sender.take(), quotation.reply_id);
                erase_quotation(quotation);
                if keeps_source {
                    (quotation.sender, quotation.reply_id) = source;
                }
            }
            message::Entity::update_many()
                .col_expr(message::Column::Quotations, quotations.into())
                .filter(message::Column::Id.eq(message.id))
                .exec(&tx.db)
                .await?;
        }
        Ok(())
    }
}
