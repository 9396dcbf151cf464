//! Converts a Linear event to a message.

use std::time::Duration;

use entity::{Quotation, QuotationKind, Timestamp};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Linear;
use super::model::{Comment, Entity, Issue, TeamChild};
use super::teams::track_team;
use crate::connector::Bot;
use crate::decode::{decode_value, format_scalar};
use crate::error::ConnectorError;
use crate::inbox::Inbox;
use crate::markdown;
use crate::text_format::{is_command, join};
use patchbay_core::limits::MAX_TEXT_BYTES;
use patchbay_core::routing::message::MessageInput;

/// Linear requires a response to a webhook within five seconds.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
/// The values of `actor.type` that are not programs.
const HUMAN_ACTOR_TYPES: [&str; 2] = ["user", "externaluser"];

/// `entity_type` is `Issue` or `Comment`.
pub fn format_external_id(entity_type: &str, id: &str) -> String {
    format!("{}/{id}", entity_type.to_lowercase())
}

impl Linear {
    pub(super) async fn parse_message(
        &self,
        json: &Value,
        inbox: &Inbox,
    ) -> Result<Option<MessageInput>, ConnectorError> {
        let entity_type: &str = decode_value(&json["type"])?;
        if !matches!(entity_type, "Issue" | "Comment") {
            return Ok(None);
        }
        let (event, bot): (Entity, _) = (decode_value(json)?, inbox.get_bot().await?);
        if event.actor.as_ref().is_some_and(|actor| bot.has_id(&actor.id)) {
            return Ok(None);
        }
        let parsed = match entity_type {
            "Issue" => parse_issue(&event, decode_value(&json["data"])?, &bot),
            _ => parse_comment(&event, decode_value(&json["data"])?, &bot),
        };
        let Some((mut message, team)) = parsed else { return Ok(None) };
        {
            let _guard = self.team_lock.lock().await;
            track_team(inbox, &team).await?;
        }
        let is_new_issue = entity_type == "Issue" && event.action == "create";
        if !is_new_issue && message.is_mention && !message.context_only {
            let issue_id = message.thread_id.as_deref().unwrap_or_default();
            message.quotations.push(self.quote_issue(issue_id).await);
        }
        let actor_type = event.actor.as_ref().and_then(|actor| actor.kind.as_deref());
        let actor_type = actor_type.unwrap_or_default().to_lowercase().replace('_', "");
        Ok(Some(MessageInput {
            chat: format!("linear:{}", team.key),
            chat_name: team.name,
            space: event.organization_id,
            is_group: Some(true),
            is_bot: !HUMAN_ACTOR_TYPES.contains(&actor_type.as_str()),
            sender: event.actor.as_ref().map(|actor| actor.id.clone()),
            sender_name: event.actor.and_then(|actor| actor.name),
            ..message
        }))
    }

    /// If the lookup fails, the quotation has only an id, for which the router copies the stored issue.
    async fn quote_issue(&self, id: &str) -> Quotation {
        let query =
            "query($id: String!) { issue(id: $id) { title description creator { id name } } }";
        let result = timeout(LOOKUP_TIMEOUT, self.execute(query, json!({ "id": id }))).await;
        let data = result.ok().and_then(Result::ok).unwrap_or_default();
        let issue = &data["issue"];
        let text = join([issue["title"].as_str(), issue["description"].as_str()], "\n\n");
        Quotation {
            kind: QuotationKind::ThreadRoot,
            external_id: Some(format_external_id("Issue", id)),
            sender: format_scalar(&issue["creator"]["id"]),
            sender_name: format_scalar(&issue["creator"]["name"]),
            text: text.filter(|text| text.len() <= MAX_TEXT_BYTES),
            ..Quotation::default()
        }
    }
}

fn parse_issue(event: &Entity, issue: Issue, bot: &Bot) -> Option<(MessageInput, TeamChild)> {
    let has_changed = |field: &str| event.updated_from.get(field).is_some();
    let is_created = event.action == "create";
    let is_assigned = [("assigneeId", &issue.assignee_id), ("delegateId", &issue.delegate_id)]
        .iter()
        .any(|(field, id)| id.as_ref() == Some(&bot.id) && (is_created || has_changed(field)));
    let mut external_id = format_external_id("Issue", &issue.id);
    let content =
        join([Some(&issue.title), issue.description.as_ref()], "\n\n").unwrap_or_default();
    let mut text = format!("{}: {content}", issue.identifier);
    let is_edit = match event.action.as_str() {
        "create" => false,
        "update" if is_assigned => {
            external_id += &format!("@{}", issue.updated_at.timestamp_millis());
            // Someone else may have written the issue, so its content is a quotation.
            text = format!("Assigned to you: {}", issue.identifier);
            false
        }
        "update" if has_changed("title") || has_changed("description") => true,
        _ => return None,
    };
    let time = if is_created { issue.created_at } else { issue.updated_at };
    let message = MessageInput {
        thread_id: Some(issue.id),
        external_id: Some(external_id),
        is_mention: is_assigned || contains_mention(&content, &bot.name),
        text,
        fingerprint_text: Some(content),
        context_only: is_edit,
        sent_at: Some(Timestamp(time.timestamp_millis())),
        ..MessageInput::default()
    };
    Some((message, issue.team))
}

fn parse_comment(event: &Entity, comment: Comment, bot: &Bot) -> Option<(MessageInput, TeamChild)> {
    let is_edit = match event.action.as_str() {
        "create" => false,
        "update" if event.updated_from.get("body").is_some() => true,
        _ => return None,
    };
    let issue = comment.issue.filter(|_| comment.user_id.as_ref() != Some(&bot.id))?;
    let answers_bot = comment.parent.is_some_and(|parent| parent.user_id.as_ref() == Some(&bot.id));
    let time =
        if is_edit { comment.edited_at.unwrap_or(comment.updated_at) } else { comment.created_at };
    let message = MessageInput {
        thread_id: Some(issue.id),
        external_id: Some(format_external_id("Comment", &comment.id)),
        subthread_id: Some(comment.parent_id.unwrap_or(comment.id)),
        is_mention: answers_bot || contains_mention(&comment.body, &bot.name),
        text: match is_command(&comment.body) {
            true => comment.body.clone(),
            false => format!("{}\n\n[on {}]", comment.body, issue.identifier),
        },
        fingerprint_text: Some(comment.body),
        context_only: is_edit,
        sent_at: Some(Timestamp(time.timestamp_millis())),
        ..MessageInput::default()
    };
    Some((message, issue.team))
}

/// Whether `text` has `@name`, or a link to that profile, outside code and quotations.
fn contains_mention(text: &str, name: &str) -> bool {
    let is_name_character =
        |character: char| character.is_alphanumeric() || "_-".contains(character);
    let name = name.to_lowercase();
    let pieces = markdown::split_literals(text, markdown::is_code_or_quote);
    pieces.into_iter().filter(|(_, is_literal)| !is_literal).any(|(prose, _)| {
        let prose = prose.to_lowercase();
        prose.match_indices(&name).any(|(index, _)| {
            let (before, after) = (&prose[..index], &prose[index + name.len()..]);
            let has_at_sign =
                before.strip_suffix('@').is_some_and(|it| !it.ends_with(is_name_character));
            let link = before.rsplit(char::is_whitespace).next().unwrap_or_default();
            let is_profile_link =
                link.ends_with("/profiles/") && link.contains("https://linear.app/");
            (has_at_sign || is_profile_link)
                && !after.trim_start_matches('.').starts_with(is_name_character)
        })
    })
}
