//! Converts a GitHub event to a message.

use super::mentions::contains_mention;
use super::model::{Payload, Post, User};
use crate::connector::Bot;
use crate::error::ConnectorError;
use crate::text_format::{format_placeholder, join};
use patchbay_core::routing::message::MessageInput;

/// The values of `X-GitHub-Event` that can hold a message.
pub const MESSAGE_EVENTS: [&str; 8] = [
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "discussion",
    "discussion_comment",
    "commit_comment",
];

/// A repository's webhook and its organisation's each deliver an event, under different delivery
/// ids, so the external id is derived from the content.
pub fn format_post_id(event_name: &str, post_id: impl std::fmt::Display) -> String {
    format!("{event_name}/{post_id}")
}

/// The external id of an assignment or a review request, which has no id of its own.
pub fn format_request_id(subject_id: impl std::fmt::Display, unix_seconds: i64) -> String {
    format!("{subject_id}@{unix_seconds}")
}

/// `repository_name` is the current name of the payload's repository.
pub fn parse_message(
    event_name: &str,
    delivery_id: &str,
    payload: &Payload,
    repository_name: &str,
    bot: &Bot,
) -> Result<Option<MessageInput>, ConnectorError> {
    let Payload { action, sender, issue: subject, comment, .. } = payload;
    if bot.has_id(sender.id) {
        return Ok(None);
    }
    let is_own_bot = |user: &Option<User>| user.as_ref().is_some_and(|user| bot.has_id(user.id));
    let missing_field =
        || ConnectorError::permanent(format!("{event_name} has no issue or comment"));
    let require_comment = || comment.as_ref().ok_or_else(missing_field);
    let description = (subject.as_ref())
        .and_then(|subject| join([subject.title.as_ref(), subject.body.as_ref()], "\n\n"));
    let (post, text) = match (event_name, action.as_str()) {
        ("pull_request_review", "submitted") => match render_review(require_comment()?) {
            Some(text) => (comment.as_ref(), Some(text)),
            None => return Ok(None),
        },
        // GitHub also reports an edit without changes immediately after each review.
        ("pull_request_review", "edited") if payload.changes["body"].is_null() => return Ok(None),
        ("pull_request_review", "edited") => (comment.as_ref(), render_review(require_comment()?)),
        (_, "created" | "edited") if event_name.ends_with("_comment") => {
            (comment.as_ref(), render_comment(require_comment()?))
        }
        (_, "opened" | "created" | "edited") => {
            (Some(subject.as_ref().ok_or_else(missing_field)?), description)
        }
        (_, "review_requested") if is_own_bot(&payload.requested_reviewer) => {
            (None, join([Some("Review requested"), description.as_deref()], ": "))
        }
        (_, "assigned") if is_own_bot(&payload.assignee) => {
            (None, join([Some("Assigned to you"), description.as_deref()], ": "))
        }
        _ => return Ok(None),
    };
    let number = subject.as_ref().and_then(|subject| subject.number);
    let thread_id = match event_name {
        "commit_comment" => {
            post.and_then(|post| Some(format!("commit/{}", post.commit_id.as_ref()?)))
        }
        "discussion" | "discussion_comment" => number.map(|number| format!("discussion/{number}")),
        _ => Some(number.ok_or_else(missing_field)?.to_string()),
    };
    let request_id = (subject.as_ref())
        .and_then(|subject| Some(format_request_id(subject.id, subject.updated_at?.timestamp())));
    let external_id = post.map(|post| format_post_id(event_name, post.id)).or(request_id);
    let (text, is_edit) = (text.unwrap_or_default(), action == "edited");
    let time = post.and_then(|post| post.updated_at.or(post.submitted_at));
    Ok(Some(MessageInput {
        chat: format!("github:{repository_name}"),
        chat_name: Some(repository_name.to_owned()),
        space: repository_name.split_once('/').map(|(owner, _)| owner.to_owned()),
        thread_id,
        subthread_id: (post.filter(|_| event_name == "pull_request_review_comment"))
            .map(|comment| comment.in_reply_to_id.unwrap_or(comment.id).to_string()),
        // A redelivery has the same delivery id.
        external_id: Some(external_id.unwrap_or_else(|| delivery_id.to_owned())),
        // Not the login, which can be released and registered by someone else.
        sender: Some(sender.id.to_string()),
        sender_name: Some(sender.login.clone()),
        // `author_association` describes the author, who need not be the editor.
        sender_roles: Vec::from_iter(
            (post.filter(|post| !is_edit || post.is_by(sender)))
                .and_then(|post| post.author_association.clone()),
        ),
        is_mention: post.is_none() || contains_mention(&text, &bot.name),
        text,
        is_group: Some(true),
        is_bot: sender.kind.as_deref() == Some("Bot"),
        context_only: is_edit,
        sent_at: time.map(|time| entity::Timestamp(time.timestamp_millis())),
        ..MessageInput::default()
    }))
}

/// The location follows the body, so that a pattern still matches at the start of the text.
fn render_comment(comment: &Post) -> Option<String> {
    let location = comment.path.as_ref().map(|path| match comment.line {
        Some(line) => format!("[on {path}:{line}]"),
        None => format!("[on {path}]"),
    });
    join([comment.body.clone(), location], "\n\n")
}

/// A review without a body or a verdict only groups comments, which have their own events.
fn render_review(review: &Post) -> Option<String> {
    let state = review.state.as_ref().map(|state| state.to_lowercase().replace('_', " "));
    let verdict = state.filter(|state| state != "commented");
    let verdict = verdict.map(|verdict| format_placeholder("review", Some(verdict)));
    join([review.body.clone(), verdict], "\n\n")
}
