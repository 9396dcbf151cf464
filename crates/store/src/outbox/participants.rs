//! What a channel reads about a reply's chat: who may be mentioned, and what is answered.

use entity::{MessageId, MessageKind, message};
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::participant_mentions::Participant;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::Store;
use crate::database::with_timeout;

/// A participant wrote one of this many newest messages of the chat.
const PARTICIPANT_WINDOW: u64 = 1000;

impl Store {
    /// Returns those of `senders` who are participants of `chat`, with their latest names.
    pub async fn list_participants(
        &self,
        chat: &ChatAddress,
        senders: &[&str],
    ) -> Result<Vec<Participant>> {
        use message::Column::{Account, ChannelType, Id, Kind, PlatformId, Sender, SenderName};
        if senders.is_empty() {
            return Ok(Vec::new());
        }
        let recent = message::Entity::find()
            .select_only()
            .columns([Sender, SenderName])
            .filter(PlatformId.eq(&chat.id))
            .filter(ChannelType.eq(&chat.platform))
            .filter(Account.eq(&chat.account))
            .filter(Kind.eq(MessageKind::Chat))
            .order_by_desc(Id)
            .limit(PARTICIPANT_WINDOW);
        let rows: Vec<(Option<String>, Option<String>)> =
            with_timeout(recent.into_tuple().all(&self.node.readers)).await?;
        let mut participants = Vec::from_iter(senders.iter().filter_map(|&sender| {
            let (_, name) = rows.iter().find(|row| row.0.as_deref() == Some(sender))?;
            Some(Participant { sender: sender.to_owned(), name: name.clone() })
        }));
        participants.sort_by(|a, b| a.sender.cmp(&b.sender));
        participants.dedup();
        Ok(participants)
    }

    pub async fn find_external_id(&self, message_id: MessageId) -> Result<Option<String>> {
        let message = self.reads.load_by_id::<message::Model>(message_id).await?;
        Ok(message.and_then(|message| message.external_id))
    }
}
