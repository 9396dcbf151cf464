//! The part of an unfinished reply that a chat may see, whatever text follows it.

use std::sync::LazyLock;

use regex::Regex;

use super::hidden_spans::{
    SpanKind, Token, find_span_end, find_token, iterate_tokens, strip_hidden_spans,
};
use super::reply::{NO_REPLY, cut_marker};

const TAG_NAMES: [&str; 2] = ["internal", "thinking"];

/// What follows `<` in a tag that lacks only attributes or its `>`.
static UNFINISHED_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(internal|think(ing)?)(\s[^<>]*|/)?$").expect("the pattern is valid")
});

/// Returns the longest prefix of the stripped `text` that further text cannot make hidden.
///
/// Further text can complete a tag, or close Markdown code around one. The result therefore ends
/// before an unfinished tag, a tag in code, and a span whose end may still move.
pub fn strip_unfinished_spans(text: &str) -> String {
    let (mut settled, mut position) = (String::new(), 0);
    while let Some((token, range)) = find_token(text, position, false) {
        settled += &text[position..range.start];
        position = match token {
            Token::OpeningTag(kind) => {
                find_settled_end(text, range.end, kind).unwrap_or(text.len())
            }
            Token::ClosingTag(SpanKind::Reasoning) => {
                settled.clear();
                range.end
            }
            _ => range.end,
        };
    }
    settled += &text[position..];

    let stripped = strip_hidden_spans(text);
    let pairs = stripped.chars().zip(settled.trim_start().chars());
    let common_length = pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let mut visible = &stripped[..common_length];
    // Removing a span can join an earlier fragment to the text that follows.
    while let Some((before, fragment)) = visible.rsplit_once('<')
        && is_unfinished_tag(fragment)
    {
        visible = before;
    }
    visible.trim_end().to_owned()
}

/// Returns the end of the span whose content begins at `start`, unless a backtick in it is still
/// unmatched: a later one could turn the closing tag into code.
fn find_settled_end(text: &str, start: usize, kind: SpanKind) -> Option<usize> {
    let end = find_span_end(text, start, kind, true)?;
    let mut position = start;
    for (_, range) in iterate_tokens(text, start, true).take_while(|(_, range)| range.end <= end) {
        if text[position..range.start].contains('`') {
            return None;
        }
        position = range.end;
    }
    Some(end)
}

fn is_unfinished_tag(fragment: &str) -> bool {
    let fragment = fragment.strip_prefix('/').unwrap_or(fragment);
    let is_prefix_of =
        |name: &str| name.get(..fragment.len()).is_some_and(|it| it.eq_ignore_ascii_case(fragment));
    TAG_NAMES.into_iter().any(is_prefix_of) || UNFINISHED_TAG.is_match(fragment)
}

/// Returns `text` without the escalation `marker` or a beginning of it. A text that may still
/// become `NO_REPLY` is empty.
pub fn cut_unfinished_markers(text: &str, marker: Option<&str>) -> String {
    let (text, _) = cut_marker(text, marker);
    let marker = marker.unwrap_or_default();
    let mut prefixes = marker.char_indices().rev().map(|(index, _)| &marker[..index]);
    let visible = prefixes.find_map(|prefix| text.strip_suffix(prefix)).unwrap_or(&text).trim_end();
    if NO_REPLY.starts_with(visible) { String::new() } else { visible.to_owned() }
}
