//! What a Discord message refers to: the messages that it replies to or forwards, and the people,
//! channels and roles that it mentions.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Duration;

use entity::{Quotation, QuotationKind};
use futures_util::future::join_all;
use patchbay_core::routing::message::{Attachment, MessageInput};
use regex::{Captures, Regex};
use serde_json::Value;

use super::Discord;
use super::content::{list_snapshots, render_body};
use super::model::User;
use crate::connector::Bot;
use crate::decode::{decode_value, format_scalar, get_elements};
use crate::error::{ConnectorError, default_if_permanent};
use crate::text_format::join;

/// Further channels in one message keep their ids.
const MAX_CHANNEL_LOOKUPS: usize = 10;
/// The gateway's later events wait for a lookup.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

static CHANNEL_OR_ROLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<(#|@&)([0-9]+)>").expect("a valid pattern"));

/// Renders `body` with the names of the users that it mentions.
pub fn render_with_user_names(body: &Value) -> Option<String> {
    let mut text = render_body(body)?;
    for user in get_elements(&body["mentions"]).iter().flat_map(decode_value::<User>) {
        let (id, name) = (&user.id, format!("@{}", user.get_display_name()));
        text = text.replace(&format!("<@{id}>"), &name).replace(&format!("<@!{id}>"), &name);
    }
    Some(text)
}

/// Returns the files of `body`, which is `message` or one of its snapshots.
pub fn list_attachments(message: &Value, body: &Value) -> Vec<Attachment> {
    let [channel_id, id] =
        ["channel_id", "id"].map(|key| message[key].as_str().unwrap_or_default());
    let to_attachment = |file: &Value| Attachment {
        file_id: format_scalar(&file["id"]).map(|file_id| format!("{channel_id}/{id}/{file_id}")),
        name: format_scalar(&file["filename"]),
        mime_type: format_scalar(&file["content_type"]),
        url: None,
    };
    get_elements(&body["attachments"]).iter().map(to_attachment).collect()
}

fn parse_quotation(kind: QuotationKind, message: &Value, body: &Value, bot: &Bot) -> Quotation {
    // Discord omits the author of a forwarded message at present.
    let author = decode_value::<User>(&body["author"]).ok();
    Quotation {
        kind,
        external_id: format_scalar(&body["id"]),
        is_own: author.as_ref().is_some_and(|author| bot.has_id(&author.id)),
        sender_name: author.as_ref().map(|author| author.get_display_name().to_owned()),
        sender: author.map(|author| author.id),
        text: render_with_user_names(body),
        attachments: list_attachments(message, body),
        ..Quotation::default()
    }
}

impl Discord {
    pub(super) async fn list_quotations(
        &self,
        message: &Value,
        bot: &Bot,
    ) -> Result<Vec<Quotation>, ConnectorError> {
        let mut quotations = Vec::new();
        let replied = &message["referenced_message"];
        if replied.is_object() && list_snapshots(message).next().is_none() {
            quotations.push(parse_quotation(QuotationKind::Reply, replied, replied, bot));
            quotations.extend(self.list_forwards(QuotationKind::Reply, replied, bot).await?);
        }
        quotations.extend(self.list_forwards(QuotationKind::Forward, message, bot).await?);
        Ok(quotations)
    }

    async fn list_forwards(
        &self,
        kind: QuotationKind,
        message: &Value,
        bot: &Bot,
    ) -> Result<Vec<Quotation>, ConnectorError> {
        let snapshots = list_snapshots(message);
        let mut forwards =
            Vec::from_iter(snapshots.map(|body| parse_quotation(kind, message, body, bot)));
        let source_id = format_scalar(&message["message_reference"]["channel_id"]);
        if let Some(source_id) = source_id.filter(|_| !forwards.is_empty()) {
            // A thread has the classification of its parent.
            let source = default_if_permanent(self.get_channel(&source_id).await)?;
            let chat = format!("discord:{}", source.parent_id.unwrap_or(source_id));
            forwards.iter_mut().for_each(|forward| forward.chat = Some(chat.clone()));
        }
        Ok(forwards)
    }

    /// Replaces the channel and role ids in the texts of `input`. A failed lookup leaves the id.
    pub(super) async fn replace_channels_and_roles(&self, input: &mut MessageInput) {
        let forwards = input.quotations.iter().filter(|it| it.kind == QuotationKind::Forward);
        let own_texts = [Some(&input.text)].into_iter().chain(forwards.map(|it| it.text.as_ref()));
        input.fingerprint_text = Some(join(own_texts, "\n").unwrap_or_default());
        let Some(guild_id) = &input.space else { return };

        let quoted_texts = input.quotations.iter_mut().flat_map(|quotation| &mut quotation.text);
        let texts = Vec::from_iter([&mut input.text].into_iter().chain(quoted_texts));
        let (mut channel_ids, mut has_roles) = (BTreeSet::new(), false);
        for captures in texts.iter().flat_map(|text| CHANNEL_OR_ROLE.captures_iter(text)) {
            has_roles |= &captures[1] != "#";
            channel_ids.extend((&captures[1] == "#").then(|| captures[2].to_owned()));
        }
        let lookups = self.look_up_names(guild_id, channel_ids, has_roles);
        let names = tokio::time::timeout(LOOKUP_TIMEOUT, lookups).await.unwrap_or_default();
        let get_name =
            |it: &Captures| names.get(&it[0]).cloned().unwrap_or_else(|| it[0].to_owned());
        for text in texts {
            *text = CHANNEL_OR_ROLE.replace_all(text, get_name).into_owned();
        }
    }

    /// Returns names by their markup, such as `<#10>`.
    async fn look_up_names(
        &self,
        guild_id: &str,
        channel_ids: BTreeSet<String>,
        has_roles: bool,
    ) -> HashMap<String, String> {
        let channel_ids = Vec::from_iter(channel_ids.into_iter().take(MAX_CHANNEL_LOOKUPS));
        let lookups = Vec::from_iter(channel_ids.iter().map(|id| self.get_channel(id)));
        let mut names = HashMap::new();
        for (id, channel) in channel_ids.iter().zip(join_all(lookups).await) {
            // The bot also sees the channels of other guilds, which the sender may not.
            let channel = channel.ok().filter(|it| it.guild_id.as_deref() == Some(guild_id));
            names.extend(
                channel.and_then(|it| Some((format!("<#{id}>"), format!("#{}", it.name?)))),
            );
        }
        if has_roles {
            for role in self.list_roles(guild_id).await.unwrap_or_default().iter() {
                names.extend(
                    role.name.as_ref().map(|name| (format!("<@&{}>", role.id), format!("@{name}"))),
                );
            }
        }
        names
    }
}
