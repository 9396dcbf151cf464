//! `<@SENDER>` in a reply, which mentions a participant of the chat on every platform.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A reply with more mentions than this mentions nobody.
const MAX_MENTION_COUNT: usize = 20;

/// It matches no role (`<@&1>`) and no group (`<!channel>`).
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<@([\w.+@:=-]{1,128})>").expect("a valid pattern"));

/// A sender who has written in a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Participant {
    pub sender: String,
    pub name: Option<String>,
}

/// Returns the range and the sender id of each mention in `text`.
pub fn find_mentions(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    MENTION.find_iter(text).map(|it| (it.range(), &text[it.start() + 2..it.end() - 1]))
}

/// Returns the sender id of each mention in the whole `reply_text`, including repeats.
pub fn list_mentioned_senders(reply_text: &str) -> Vec<&str> {
    let mentions = find_mentions(reply_text).take(MAX_MENTION_COUNT + 1);
    let senders = Vec::from_iter(mentions.map(|(_, sender)| sender));
    if senders.len() > MAX_MENTION_COUNT { Vec::new() } else { senders }
}
