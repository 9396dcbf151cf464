//! Edits of one chat that several use cases share.

use entity::{MessagingGroupId, Standing, Timestamp};

use super::Draft;
use crate::error::Result;
use crate::routing::address::{Address, ChatAddress};
use crate::routing::topology::{Chat, ChatSender, defaults};

impl Draft {
    /// The id of the chat at this address, which is made if need be.
    pub fn ensure_chat(&mut self, address: &ChatAddress) -> Result<MessagingGroupId> {
        match self.chat_at(address) {
            Some(chat) => Ok(chat.id.clone()),
            None => self.create(defaults::chat(address)),
        }
    }

    /// Admits or blocks a sender in one chat; `None` makes them an unknown sender there again.
    pub fn set_standing(
        &mut self,
        chat_id: &str,
        sender: &Address,
        standing: Option<Standing>,
    ) -> Result<()> {
        match (self.chat_sender(chat_id, sender).map(|row| row.id.clone()), standing) {
            (None, None) => Ok(()),
            (Some(id), None) => self.delete::<ChatSender>(&id, None),
            (Some(id), Some(standing)) => self.update(&id, None, |row: &mut ChatSender| {
                row.standing = standing;
                Ok(())
            }),
            (None, Some(standing)) => {
                let Address { platform: channel_type, id: platform_id } = sender.clone();
                let messaging_group_id = chat_id.to_owned();
                let row = ChatSender {
                    messaging_group_id: messaging_group_id.into(),
                    channel_type,
                    platform_id,
                    standing,
                    ..Default::default()
                };
                self.create(row).map(drop)
            }
        }
    }

    pub fn pause(
        &mut self,
        chat_id: &str,
        until: Option<Timestamp>,
        reason: Option<String>,
    ) -> Result<()> {
        self.update(chat_id, None, |chat: &mut Chat| {
            (chat.paused, chat.paused_until, chat.pause_reason) = (true, until, reason);
            Ok(())
        })
    }

    pub fn resume(&mut self, chat_id: &str) -> Result<()> {
        self.update(chat_id, None, |chat: &mut Chat| {
            (chat.paused, chat.paused_until, chat.pause_reason) = (false, None, None);
            Ok(())
        })
    }
}
