//! The parameters that address and format a message to Telegram.

use serde_json::{Map, Value, json};

use crate::connector::MessageChunk;
use crate::error::ConnectorError;
use crate::markdown::{self, Span};
use crate::mentions::{get_label, split_mentions};

/// Starts the thread id of one person's direct messages to a channel.
pub const DIRECT_TOPIC_PREFIX: &str = "direct/";
/// Telegram rejects this topic id in `sendMessage`.
const GENERAL_TOPIC: &str = "1";

pub fn parse_number(id: &str) -> Result<i64, ConnectorError> {
    id.parse().map_err(|error| {
        ConnectorError::permanent("a Telegram thread id must be a topic number").with_source(error)
    })
}

pub fn build_destination(chunk: &MessageChunk) -> Result<Map<String, Value>, ConnectorError> {
    let mut parameters = Map::from_iter([("chat_id".to_owned(), chunk.chat.into())]);
    if let Some(thread) = chunk.thread.filter(|&id| id != GENERAL_TOPIC) {
        let (name, topic) = match thread.strip_prefix(DIRECT_TOPIC_PREFIX) {
            Some(topic) => ("direct_messages_topic_id", topic),
            None => ("message_thread_id", thread),
        };
        parameters.insert(name.to_owned(), parse_number(topic)?.into());
    }
    // Only a reply to a message of a post's comments appears among those comments.
    let answered_id = chunk.answered_id.and_then(|id| id.rsplit('/').next());
    if let Some(id) = answered_id.or(chunk.subthread).and_then(|id| id.parse::<i64>().ok()) {
        let reply = json!({ "message_id": id, "allow_sending_without_reply": true });
        parameters.insert("reply_parameters".to_owned(), reply);
    }
    Ok(parameters)
}

/// Returns plain text and its entities. Unlike a `parse_mode`, entities cannot fail to parse.
pub fn build_text_parameters(chunk: &MessageChunk) -> Map<String, Value> {
    let mut output = FormattedText::default();
    for span in markdown::parse_spans(chunk.text) {
        let start = output.length;
        match span {
            Span::Plain(piece) => output.push_prose(piece, chunk),
            Span::Link(piece) => output.push_prose(&piece, chunk),
            Span::Bold(piece) => {
                output.push_prose(&piece, chunk);
                output.add_entity(start, json!({ "type": "bold" }));
            }
            Span::Code(code) => output.push_entity(code, json!({ "type": "code" })),
            Span::Block { language, code } => {
                output.push_entity(code, json!({ "type": "pre", "language": language }));
            }
        }
    }
    Map::from_iter([
        ("text".to_owned(), output.text.into()),
        ("entities".to_owned(), output.entities.into()),
        ("link_preview_options".to_owned(), json!({ "is_disabled": true })),
    ])
}

#[derive(Default)]
struct FormattedText {
    text: String,
    /// Of `text`, in UTF-16 code units.
    length: usize,
    entities: Vec<Value>,
}

impl FormattedText {
    fn push_text(&mut self, text: &str) {
        self.text += text;
        self.length += text.encode_utf16().count();
    }

    /// Applies `entity` to the text from `start` on.
    fn add_entity(&mut self, start: usize, mut entity: Value) {
        entity["offset"] = start.into();
        entity["length"] = (self.length - start).into();
        self.entities.push(entity);
    }

    fn push_entity(&mut self, text: &str, entity: Value) {
        let start = self.length;
        self.push_text(text);
        self.add_entity(start, entity);
    }

    fn push_prose(&mut self, text: &str, chunk: &MessageChunk) {
        for (piece, participant) in split_mentions(text, chunk.participants) {
            let label = participant.map_or(piece, get_label);
            // A negative id is a chat that wrote under its own name, and cannot be mentioned.
            match participant.and_then(|it| it.sender.parse::<u64>().ok()) {
                Some(id) => {
                    let user = json!({ "id": id, "is_bot": false, "first_name": label });
                    self.push_entity(label, json!({ "type": "text_mention", "user": user }));
                }
                None => self.push_text(label),
            }
        }
    }
}
