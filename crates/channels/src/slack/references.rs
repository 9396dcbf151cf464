//! Looks up what a Slack message refers to: its thread's first message, and the names of the
//! people, channels and groups that it mentions.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use entity::{Quotation, QuotationKind};
use futures_util::future::join_all;
use patchbay_core::routing::message::MessageInput;
use serde_json::Value;

use super::content::{list_files, render_attachments, render_body};
use super::inbound::{REFERENCE, convert_markup};
use super::{CHANNEL_NAME, MISSING_NAME_TTL, NAME_TTL, Slack, USER_NAME};
use crate::connector::Bot;
use crate::decode::{format_scalar, get_elements};
use crate::text_format::join;

/// Further references in one message keep their ids.
const MAX_NAME_LOOKUPS: usize = 20;
const THREAD_ROOT_TTL: Duration = Duration::from_mins(1);

impl Slack {
    /// Adds the root of the thread, if `message` is addressed to the bot.
    pub(super) async fn add_thread_root(&self, message: &mut MessageInput, bot: &Bot) {
        let is_addressed = message.is_mention || message.is_group == Some(false);
        let Some(thread) = message.thread_id.clone().filter(|_| is_addressed) else { return };
        let channel = message.chat.trim_start_matches("slack:");
        let cache_key = format!("{channel}/{thread}");
        let root = match self.thread_roots.get(&cache_key) {
            Some(root) => root,
            None => {
                let form = [("channel", channel), ("ts", &thread), ("limit", "1")];
                let response = self.call_optional("conversations.replies", &form).await;
                let root = get_elements(&response["messages"]).iter().find(|it| it["ts"] == thread);
                self.thread_roots.insert(
                    &cache_key,
                    root.cloned().unwrap_or_default(),
                    THREAD_ROOT_TTL,
                )
            }
        };
        // Without a response, routing still finds the bot's own post by its id.
        let sender = format_scalar(&root["user"]).or(format_scalar(&root["bot_id"]));
        message.quotations.push(Quotation {
            kind: QuotationKind::ThreadRoot,
            external_id: Some(thread),
            is_own: sender.as_ref().is_some_and(|id| bot.has_id(id)),
            sender,
            text: join([render_body(&root), render_attachments(&root)], "\n"),
            attachments: list_files(&root),
            ..Quotation::default()
        });
    }

    /// Converts the texts of `message` from Slack's markup, with names in place of ids.
    pub(super) async fn convert_references(&self, message: &mut MessageInput, bot: &Bot) {
        let quoted_texts = message.quotations.iter().flat_map(|quotation| &quotation.text);
        let references = [&message.text].into_iter().chain(quoted_texts);
        let mut targets: BTreeSet<_> = (references.flat_map(|text| REFERENCE.captures_iter(text)))
            .filter(|it| it[1].starts_with('@') || it.get(2).is_none_or(|label| label.is_empty()))
            .map(|captures| captures[1].to_owned())
            .filter(|target| target.starts_with(['@', '#', '!']))
            .collect();
        let unnamed = message.quotations.iter().filter(|quotation| quotation.sender_name.is_none());
        targets.extend(unnamed.filter_map(|it| Some(format!("@{}", it.sender.as_ref()?))));
        targets.remove(&format!("@{}", bot.id));
        let lookups = targets.into_iter().take(MAX_NAME_LOOKUPS).map(async |target| {
            let name = self.look_up_reference(&target).await?;
            Some((target, name))
        });
        let names: HashMap<_, _> =
            join_all(Vec::from_iter(lookups)).await.into_iter().flatten().collect();

        let forwards = message.quotations.iter().filter(|it| it.kind == QuotationKind::Forward);
        let own_texts =
            [Some(&message.text)].into_iter().chain(forwards.map(|it| it.text.as_ref()));
        let own_text = join(own_texts, "\n").unwrap_or_default();
        message.fingerprint_text = Some(convert_markup(&own_text, bot, &HashMap::new()));
        message.text = convert_markup(&message.text, bot, &names);
        for quotation in &mut message.quotations {
            quotation.text = quotation.text.as_ref().map(|text| convert_markup(text, bot, &names));
            let name = quotation.sender.as_ref().and_then(|id| names.get(&format!("@{id}")));
            quotation.sender_name =
                quotation.sender_name.take().or(name.map(|it| it[1..].to_owned()));
            // A message that is shared within its own chat can be one of the bot's replies.
            quotation.chat.take_if(|chat| *chat == message.chat);
        }
    }

    /// Returns `@NAME` or `#NAME`.
    async fn look_up_reference(&self, target: &str) -> Option<String> {
        if let Some(id) = target.strip_prefix("!subteam^") {
            return self.look_up_group(id).await.map(|handle| format!("@{handle}"));
        }
        let (sigil, id) = target.split_at_checked(1)?;
        let lookup = match sigil {
            "@" => &USER_NAME,
            "#" => &CHANNEL_NAME,
            _ => return None,
        };
        self.look_up_name(lookup, Some(id)).await.map(|name| format!("{sigil}{name}"))
    }

    async fn look_up_group(&self, id: &str) -> Option<String> {
        if let Some(cached) = self.names.get(id) {
            return cached;
        }
        let response: Value = self.call_optional("usergroups.list", &[]).await;
        let group = get_elements(&response["usergroups"]).iter().find(|group| group["id"] == id);
        let handle = group.and_then(|group| format_scalar(&group["handle"]));
        let ttl = if handle.is_some() { NAME_TTL } else { MISSING_NAME_TTL };
        self.names.insert(id, handle, ttl)
    }
}
