//! Each account's pairing code.

use entity::{message, pairing_code};
use patchbay_core::error::Result;
use patchbay_core::routing::message::{Inbound, clear_content};
use patchbay_core::routing::pairing::{Pairing, PairingAttempt};
use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, IntoActiveModel, Iterable};

use crate::query::insert_models;
use crate::writer::Tx;

impl Tx {
    /// Replaces the account's code.
    pub async fn put_pairing_code(&mut self, code: &pairing_code::Model) -> Result<()> {
        let mut replace =
            OnConflict::columns([pairing_code::Column::ChannelType, pairing_code::Column::Account]);
        replace.update_columns(pairing_code::Column::iter());
        let upsert =
            pairing_code::Entity::insert(code.clone().into_active_model()).on_conflict(replace);
        upsert.exec_without_returning(&self.db).await?;
        Ok(())
    }

    /// If `attempt` has the right code, makes the sender the owner and wires the chat.
    pub async fn pair(&mut self, attempt: &PairingAttempt, message: &Inbound) -> Result<Pairing> {
        let key = (message.chat.platform.clone(), message.chat.account.clone());
        let Some(before) = pairing_code::Entity::find_by_id(key).one(&self.db).await? else {
            return Ok(Pairing::Refused);
        };
        let mut code = before.clone();
        let pairing = attempt.verify_code(&mut code, self.now);
        if code != before {
            self.put_pairing_code(&code).await?;
        }
        if pairing == Pairing::Paired {
            self.edit(|draft| {
                draft.edit_within_policies(|it| it.welcome_owner(message, &code.agent_group_id))
            })
            .await?;
            self.record_pairing(message).await?;
        }
        Ok(pairing)
    }

    /// Stores `message` without its code. Requests for approval find the owner's chat through it.
    async fn record_pairing(&mut self, message: &Inbound) -> Result<()> {
        let mut row = message::Model {
            id: self.ids.allocate(),
            messaging_group_id: Some(self.topology.chat(&message.chat)?.id.clone()),
            sent_at: message.sent_at.unwrap_or(self.now),
            received_at: self.now,
            ..message.row.clone()
        };
        clear_content(&mut row);
        row.text = Some("[Pairing code]".to_owned());
        insert_models(&self.db, &[row]).await
    }
}
