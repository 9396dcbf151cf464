//! Loads the messages of the turns that a transaction leases, up to a size.

use std::collections::{HashMap, HashSet};

use entity::{MessageId, Timestamp, delivery, message};
use patchbay_core::error::Result;
use patchbay_core::routing::turn::estimate_delivery_bytes;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use crate::query::{has_any, load_by_ids};
use crate::writer::Tx;

/// Further messages are read after the commit, on a read connection.
const MAX_LOADED_BYTES: usize = 4 << 20;

pub struct TurnMessages {
    loaded: HashMap<MessageId, message::Model>,
    deferred_ids: HashSet<MessageId>,
    /// The `received_at` of each deferred, waking message that is not erased.
    deferred_times: HashMap<MessageId, Timestamp>,
}

impl TurnMessages {
    pub async fn load(tx: &Tx, deliveries: &[&delivery::Model]) -> Result<Self> {
        let mut total_bytes = 0;
        let (loaded, deferred): (Vec<&delivery::Model>, _) = deliveries.iter().partition(|it| {
            total_bytes += estimate_delivery_bytes(it);
            total_bytes <= MAX_LOADED_BYTES
        });
        let mut deferred_times = HashMap::new();
        if !deferred.is_empty() {
            let waking_ids = deferred.iter().filter(|it| it.wake).map(|it| it.message_id);
            let select = message::Entity::find()
                .select_only()
                .columns([message::Column::Id, message::Column::ReceivedAt])
                .filter(has_any(&tx.db, message::Column::Id, waking_ids))
                .filter(message::Column::Text.is_not_null());
            deferred_times.extend(select.into_tuple::<(MessageId, Timestamp)>().all(&tx.db).await?);
        }
        Ok(Self {
            loaded: load_by_ids(&tx.db, loaded.iter().map(|it| it.message_id).collect()).await?,
            deferred_ids: deferred.iter().map(|it| it.message_id).collect(),
            deferred_times,
        })
    }

    /// Returns `None` if the message's row cannot be decoded.
    pub fn attach_to(
        &self,
        delivery: &delivery::Model,
    ) -> Option<(delivery::Model, Option<message::Model>)> {
        let message = self.loaded.get(&delivery.message_id).cloned();
        (message.is_some() || self.deferred_ids.contains(&delivery.message_id))
            .then(|| (delivery.clone(), message))
    }

    /// `delivery` must be a waking one.
    pub fn has_text(&self, delivery: &delivery::Model) -> bool {
        self.loaded.get(&delivery.message_id).is_some_and(|message| message.text.is_some())
            || self.deferred_times.contains_key(&delivery.message_id)
    }

    /// `delivery` must be a waking one.
    pub fn get_received_at(&self, delivery: &delivery::Model) -> Option<Timestamp> {
        let loaded = self.loaded.get(&delivery.message_id).map(|message| message.received_at);
        loaded.or_else(|| self.deferred_times.get(&delivery.message_id).copied())
    }
}
