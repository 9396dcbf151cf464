//! Converts a Discord dispatch to a message. A Discord thread is a channel, and here it is a thread
//! of its parent channel.

use serde_json::Value;

use super::content::list_snapshots;
use super::model::Message;
use super::references::{list_attachments, render_with_user_names};
use super::{CachedChannel, Discord};
use crate::connector::Bot;
use crate::decode::decode_value;
use crate::error::{ConnectorError, default_if_permanent};
use crate::text_format::{format_command, format_placeholder};
use patchbay_core::routing::message::MessageInput;

pub const MESSAGE_CREATE: &str = "MESSAGE_CREATE";
pub const MESSAGE_UPDATE: &str = "MESSAGE_UPDATE";

/// Whether a message `type` is a notice, such as a join or a pin. Any other type is delivered.
fn is_notice(message_type: u32) -> bool {
    matches!(message_type, 1..=12 | 14..=18 | 21 | 22 | 24..=29 | 31 | 32 | 36..=39 | 44 | 46)
}

/// `dispatch` has the event name in `t` and the message in `d`.
pub async fn parse_dispatch(
    discord: &Discord,
    dispatch: &Value,
    bot: &Bot,
) -> Result<Option<MessageInput>, ConnectorError> {
    let (json, is_update) = (&dispatch["d"], dispatch["t"] == MESSAGE_UPDATE);
    // Without `edited_timestamp`, an update adds a link preview or a pin, or is the content of
    // another bot's deferred response.
    if is_update && json["edited_timestamp"].is_null() && json["author"]["bot"] != true {
        return Ok(None);
    }
    let message: Message = decode_value(json)?;
    let Message { id, channel_id, guild_id, author, member, .. } = &message;
    if is_notice(message.kind) || bot.has_id(&author.id) {
        return Ok(None);
    }

    let (mut channel, mut own_role) = (CachedChannel::default(), None);
    if let Some(guild_id) = guild_id {
        // An error is not ignored: a thread must not bypass the wirings and level of its parent.
        channel = (discord.get_channel(channel_id).await)
            .map_err(|error| error.with_context(&format!("cannot read channel {channel_id}")))?;
        // Discord's apps offer the bot's role under the same name as the bot.
        if !message.mention_roles.is_empty() {
            own_role = discord.get_own_role(guild_id, bot).await?;
        }
    }
    let (chat, thread_id, channel_name) = match channel.parent_id {
        Some(parent_id) => {
            let parent = default_if_permanent(discord.get_channel(&parent_id).await)?;
            (parent_id, Some(channel_id.clone()), parent.name)
        }
        None => (channel_id.clone(), None, channel.name),
    };
    let own_role = own_role.filter(|role| message.mention_roles.contains(role));
    let replied_author = message.referenced_message.as_ref().map(|replied| &replied.author);
    let nickname = member.as_ref().and_then(|member| member.nick.as_deref());
    let sender_name = nickname.unwrap_or(author.get_display_name()).to_owned();
    let attachments = list_attachments(json, json);
    let quotations = discord.list_quotations(json, bot).await?;
    let mut text = render_with_user_names(json).unwrap_or_default();
    if text.is_empty() && attachments.is_empty() && list_snapshots(json).next().is_none() {
        text = format_placeholder("unsupported message", Some(format!("type {}", message.kind)));
    }
    if let Some(role) = &own_role {
        text = text.replace(&format!("<@&{role}>"), &format!("@{}", bot.name));
    }
    let own_mentions = [format!("<@{}>", bot.id), format!("<@!{}>", bot.id)];
    let own_mentions =
        own_mentions.into_iter().chain(own_role.iter().map(|id| format!("<@&{id}>")));
    let content = json["content"].as_str().unwrap_or_default();
    text = format_command(content, own_mentions, &bot.name).unwrap_or(text);
    let mut input = MessageInput {
        chat: format!("discord:{chat}"),
        chat_name: match guild_id {
            Some(_) => channel_name.map(|name| format!("#{name}")),
            None => Some(sender_name.clone()),
        },
        thread_id,
        sender: Some(author.id.clone()),
        sender_name: Some(sender_name),
        sender_roles: member.as_ref().map(|member| member.roles.clone()).unwrap_or_default(),
        text,
        quotations,
        attachments,
        external_id: Some(id.clone()),
        is_mention: own_role.is_some()
            || message.mentions.iter().chain(replied_author).any(|user| bot.has_id(&user.id)),
        is_group: Some(guild_id.is_some()),
        is_bot: author.bot || message.webhook_id.is_some(),
        context_only: is_update,
        sent_at: Some(entity::Timestamp(
            message.edited_timestamp.unwrap_or(message.timestamp).timestamp_millis(),
        )),
        space: guild_id.clone(),
        ..MessageInput::default()
    };
    discord.replace_channels_and_roles(&mut input).await;
    Ok(Some(input))
}
