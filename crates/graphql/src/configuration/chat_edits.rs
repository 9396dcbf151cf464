//! Editing chats.

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object};
use entity::MessagingGroupId;

use super::chats::MessagingGroup;
use super::{edited, referred};
use crate::arguments::{set, set_or_clear};
use crate::enums::{Classification, SenderPolicy, Standing};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::MINUTE;
use patchbay_core::routing::address::{Address, ChatAddress};
use patchbay_core::routing::topology::{Alias, Chat, defaults};

/// A new chat.
#[derive(InputObject)]
pub struct CreateMessagingGroupInput {
    /// Its address, such as `tg:123` or `slack:C01`.
    pub chat: String,
    /// The bot that sees it; by default `default`.
    pub account: Option<String>,
    /// Its name for people.
    pub name: MaybeUndefined<String>,
    /// False for a direct message.
    pub is_group: MaybeUndefined<bool>,
    /// By default REQUEST_APPROVAL.
    pub sender_policy: MaybeUndefined<SenderPolicy>,
    /// By default its account's level, else PUBLIC.
    pub classification: MaybeUndefined<Classification>,
    /// Blocks every reply to it.
    pub listen_only: Option<bool>,
    /// False shows no drafts in it. A new chat has true.
    pub streaming: Option<bool>,
    /// Drops every message from it.
    pub blocked: Option<bool>,
    /// How often one sender may wake agents here each minute.
    pub sender_wakes_per_minute: MaybeUndefined<i32>,
    /// How often it may wake agents each minute.
    pub chat_wakes_per_minute: MaybeUndefined<i32>,
}

/// An omitted field stays as it is; null unsets one that has a fallback.
#[derive(InputObject)]
pub struct UpdateMessagingGroupInput {
    /// Its name for people.
    pub name: MaybeUndefined<String>,
    /// False for a direct message.
    pub is_group: MaybeUndefined<bool>,
    /// What happens to unknown senders.
    pub sender_policy: MaybeUndefined<SenderPolicy>,
    /// Its own level.
    pub classification: MaybeUndefined<Classification>,
    /// Blocks every reply to it.
    pub listen_only: Option<bool>,
    /// False shows no drafts in it. A new chat has true.
    pub streaming: Option<bool>,
    /// Drops every message from it.
    pub blocked: Option<bool>,
    /// How often one sender may wake agents here each minute.
    pub sender_wakes_per_minute: MaybeUndefined<i32>,
    /// How often it may wake agents each minute.
    pub chat_wakes_per_minute: MaybeUndefined<i32>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl CreateMessagingGroupInput {
    pub fn apply(self, draft: &mut Draft) -> Result<MessagingGroupId> {
        let mut chat = defaults::chat(&ChatAddress::parse(&self.chat, self.account.as_deref())?);
        self.into_update().write_to(&mut chat);
        draft.create(chat)
    }

    pub(super) fn into_update(self) -> UpdateMessagingGroupInput {
        UpdateMessagingGroupInput {
            name: self.name,
            is_group: self.is_group,
            sender_policy: self.sender_policy,
            classification: self.classification,
            listen_only: self.listen_only,
            streaming: self.streaming,
            blocked: self.blocked,
            sender_wakes_per_minute: self.sender_wakes_per_minute,
            chat_wakes_per_minute: self.chat_wakes_per_minute,
            expected_version: None,
        }
    }
}

impl UpdateMessagingGroupInput {
    pub fn apply(self, draft: &mut Draft, id: &str) -> Result<()> {
        draft.update(id, self.expected_version, |chat: &mut Chat| {
            self.write_to(chat);
            Ok(())
        })
    }

    fn write_to(self, chat: &mut Chat) {
        set_or_clear(&mut chat.name, self.name);
        set_or_clear(&mut chat.is_group, self.is_group);
        set_or_clear(&mut chat.sender_policy, self.sender_policy);
        set_or_clear(&mut chat.classification, self.classification);
        set(&mut chat.listen_only, self.listen_only);
        set(&mut chat.streaming, self.streaming);
        set(&mut chat.blocked, self.blocked);
        set_or_clear(&mut chat.sender_wakes_per_minute, self.sender_wakes_per_minute);
        set_or_clear(&mut chat.chat_wakes_per_minute, self.chat_wakes_per_minute);
    }
}

/// The arguments of `pauseChat`.
#[derive(InputObject)]
pub struct PauseChange {
    /// The chat's address.
    chat: String,
    /// Its account; by default `default`.
    account: Option<String>,
    /// After how many minutes the pause ends; by default never.
    minutes: Option<i32>,
    /// A reason, for other operators.
    reason: Option<String>,
}

impl PauseChange {
    pub fn apply(self, draft: &mut Draft) -> Result<MessagingGroupId> {
        let id = get_chat_id(draft, &self.chat, self.account.as_deref())?;
        let minutes =
            self.minutes.map(|minutes| limits::check_range("minutes", minutes, 1..=i32::MAX));
        let until = minutes.transpose()?.map(|minutes| draft.now() + i64::from(minutes) * MINUTE);
        draft.pause(&id, until, self.reason).map(|()| id)
    }
}

/// The arguments of `addChatAlias`.
#[derive(InputObject)]
pub struct AliasChange {
    /// The chat's address.
    chat: String,
    /// Its account; by default `default`.
    account: Option<String>,
    /// The second address.
    alias: String,
    /// The account of `alias`; by default `account`.
    alias_account: Option<String>,
}

impl AliasChange {
    pub fn apply(self, draft: &mut Draft) -> Result<MessagingGroupId> {
        let id = get_chat_id(draft, &self.chat, self.account.as_deref())?;
        let address =
            ChatAddress::parse(&self.alias, self.alias_account.or(self.account).as_deref())?;
        draft.create(defaults::alias(&id, &address)).map(|_| id)
    }
}

/// Returns the id of the chat that had the alias.
pub fn remove_alias(
    draft: &mut Draft,
    alias: &str,
    account: Option<&str>,
) -> Result<MessagingGroupId> {
    let address = ChatAddress::parse(alias, account)?;
    let alias =
        draft.alias_at(&address).ok_or_else(|| Error::not_found("alias", &address))?.clone();
    draft.delete::<Alias>(&alias.id, None).map(|()| alias.messaging_group_id.clone())
}

/// The arguments of `setChatSender`.
#[derive(InputObject)]
pub struct ChatSenderChange {
    /// The chat's address.
    chat: String,
    /// Its account; by default `default`.
    account: Option<String>,
    /// The sender's whole address.
    sender: String,
    /// Null makes them an unknown sender again.
    standing: Option<Standing>,
}

impl ChatSenderChange {
    pub fn apply(self, draft: &mut Draft) -> Result<()> {
        let id = get_chat_id(draft, &self.chat, self.account.as_deref())?;
        draft.set_standing(
            &id,
            &Address::parse("sender", &self.sender)?,
            self.standing.map(Into::into),
        )
    }
}

fn get_chat_id(draft: &Draft, chat: &str, account: Option<&str>) -> Result<MessagingGroupId> {
    Ok(draft.chat(&ChatAddress::parse(chat, account)?)?.id.clone())
}

/// Runs `edit` with the id of an existing chat, and gives that id.
async fn edit_chat(
    ctx: &Context<'_>,
    chat: String,
    account: Option<String>,
    edit: impl FnOnce(&mut Draft, &str) -> Result<()> + Send + 'static,
) -> Result<MessagingGroupId> {
    let with_id = move |draft: &mut Draft| {
        let id = get_chat_id(draft, &chat, account.as_deref())?;
        edit(draft, &id).map(|()| id)
    };
    service(ctx).edit(with_id).await
}

fn read_back(ctx: &Context<'_>, id: Result<MessagingGroupId>) -> Result<MessagingGroup> {
    referred::<Chat>(ctx, &id?).map(MessagingGroup)
}

#[derive(Default)]
pub struct ChatMutation;

#[Object]
impl ChatMutation {
    /// Creates a chat.
    async fn create_messaging_group(
        &self,
        ctx: &Context<'_>,
        input: CreateMessagingGroupInput,
    ) -> Result<MessagingGroup> {
        edited::<Chat>(ctx, |draft| input.apply(draft)).await.map(MessagingGroup)
    }

    /// Changes a chat.
    async fn update_messaging_group(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
        input: UpdateMessagingGroupInput,
    ) -> Result<MessagingGroup> {
        read_back(ctx, edit_chat(ctx, chat, account, |draft, id| input.apply(draft, id)).await)
    }

    /// Deletes a chat. Refused with CONFLICT while it has wirings or sessions of its own, unless `cascade`.
    async fn delete_messaging_group(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
        cascade: Option<bool>,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        let delete = move |draft: &mut Draft, id: &str| {
            draft.delete_chat(id, expected_version, cascade.unwrap_or(false))
        };
        edit_chat(ctx, chat, account, delete).await.map(ID::from)
    }

    /// Takes a chat over, for `minutes` or until it is resumed. Its agents keep collecting context.
    async fn pause_chat(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
        minutes: Option<i32>,
        reason: Option<String>,
    ) -> Result<MessagingGroup> {
        edited::<Chat>(ctx, move |draft| {
            PauseChange { chat, account, minutes, reason }.apply(draft)
        })
        .await
        .map(MessagingGroup)
    }

    /// Ends the pause of a chat, so that its agents wake and reply again.
    async fn resume_chat(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
    ) -> Result<MessagingGroup> {
        read_back(ctx, edit_chat(ctx, chat, account, Draft::resume).await)
    }

    /// Adds a second address to a chat; by default on the same account.
    async fn add_chat_alias(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
        alias: String,
        alias_account: Option<String>,
    ) -> Result<MessagingGroup> {
        let change = AliasChange { chat, account, alias, alias_account };
        edited::<Chat>(ctx, |draft| change.apply(draft)).await.map(MessagingGroup)
    }

    /// Removes an alias, and returns the chat that had it.
    async fn remove_chat_alias(
        &self,
        ctx: &Context<'_>,
        alias: String,
        account: Option<String>,
    ) -> Result<MessagingGroup> {
        let remove = move |draft: &mut Draft| remove_alias(draft, &alias, account.as_deref());
        edited::<Chat>(ctx, remove).await.map(MessagingGroup)
    }

    /// Admits or blocks `sender`, a whole address, in one chat; null makes them an unknown sender again.
    /// What is held from them there is routed or dropped.
    async fn set_chat_sender(
        &self,
        ctx: &Context<'_>,
        chat: String,
        account: Option<String>,
        sender: String,
        standing: Option<Standing>,
    ) -> Result<MessagingGroup> {
        let (chat, sender) =
            (ChatAddress::parse(&chat, account.as_deref())?, Address::parse("sender", &sender)?);
        read_back(ctx, service(ctx).set_standing(chat, sender, standing.map(Into::into)).await)
    }
}
