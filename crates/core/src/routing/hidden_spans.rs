//! Removes an agent's private text from a reply: `<internal>`, `<think>` and `<thinking>` spans.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A longer run of backticks opens no inline code. This bounds the searches for a closing run.
const MAX_INLINE_DELIMITER_LENGTH: usize = 16;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?mx)
          (?<tag> </? (?i: (?<internal>internal) | think(?:ing)? ) (?: \s[^<>]* | / )? > )
        | ^ [\ \t>]* (?: (?: [-*+] | [0-9]+[.)] ) [\ \t]+ )? (?<fence> `{3,} | ~{3,} )
        | \\ (?: \\ | `+ )
        | (?<backticks> `+ )",
    )
    .expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SpanKind {
    Internal,
    /// `<think>` or `<thinking>`. Either closing tag ends either span.
    Reasoning,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    OpeningTag(SpanKind),
    ClosingTag(SpanKind),
    EmptyTag,
    InlineCode,
    FencedCode,
    UnclosedFence,
}

/// Returns `text`, trimmed, without its hidden spans.
///
/// Spans nest, and an unclosed one extends to the end. A tag inside Markdown code is text. An
/// unmatched `</think>` removes all text before it, because some models receive the opening tag as
/// part of their prompt. As a word of a sentence, it is text.
pub fn strip_hidden_spans(text: &str) -> String {
    let mut output = String::new();
    let mut position = 0;
    let (mut parse_code, mut parse_code_in_spans) = (true, true);
    // A stray backtick can make an `<internal>` look like code; its closing tag then reveals it.
    let mut internal_in_code = None;
    while let Some((token, range)) = find_token(text, position, parse_code) {
        output += &text[position..range.start];
        position = range.end;
        match token {
            Token::OpeningTag(kind) => {
                let mut end = None;
                if parse_code_in_spans {
                    end = find_span_end(text, position, kind, true);
                    parse_code_in_spans = end.is_some();
                }
                // Unbalanced backticks inside the span must not hide its end, and the reply with it.
                position = end
                    .or_else(|| find_span_end(text, position, kind, false))
                    .unwrap_or(text.len());
            }
            Token::ClosingTag(SpanKind::Reasoning) if is_inside_sentence(text, &range) => {
                output += &text[range];
            }
            Token::ClosingTag(SpanKind::Reasoning) => {
                output.clear();
                internal_in_code = None;
            }
            Token::ClosingTag(SpanKind::Internal) => {
                output.truncate(internal_in_code.take().unwrap_or(output.len()));
            }
            Token::EmptyTag => {}
            // A missing closing fence must not expose the spans that follow.
            Token::UnclosedFence => {
                (parse_code, parse_code_in_spans) = (false, false);
                output += &text[range];
            }
            Token::InlineCode | Token::FencedCode => {
                let code = &text[range];
                if token == Token::InlineCode
                    && let Some((_, tag)) = iterate_tokens(code, 0, false)
                        .find(|(token, _)| *token == Token::OpeningTag(SpanKind::Internal))
                {
                    internal_in_code = Some(output.len() + tag.start);
                }
                output += code;
            }
        }
    }
    output += &text[position..];

    // Removing a span can join two fragments into a new opening tag.
    let is_opening_tag = |(token, _): &(Token, _)| matches!(token, Token::OpeningTag(_));
    let joined_tag = iterate_tokens(&output, 0, true).find(is_opening_tag);
    output[..joined_tag.map_or(output.len(), |(_, range)| range.start)].trim().to_owned()
}

fn is_inside_sentence(text: &str, tag: &Range<usize>) -> bool {
    let follows_word = text[..tag.start]
        .strip_suffix(' ')
        .is_some_and(|before| before.ends_with(char::is_alphanumeric));
    follows_word && text[tag.end..].starts_with([' ', ',', '.'])
}

/// Returns the index after the tag that closes the span whose content begins at `start`.
pub(super) fn find_span_end(
    text: &str,
    start: usize,
    kind: SpanKind,
    parse_code: bool,
) -> Option<usize> {
    let mut depth = 1_usize;
    for (token, range) in iterate_tokens(text, start, parse_code) {
        if text[..range.start].ends_with('`') && text[range.end..].starts_with('`') && !parse_code {
            continue;
        }
        if token == Token::UnclosedFence {
            break;
        } else if token == Token::OpeningTag(kind) {
            depth += 1;
        } else if token == Token::ClosingTag(kind) {
            depth -= 1;
            if depth == 0 {
                return Some(range.end);
            }
        }
    }
    None
}

pub(super) fn iterate_tokens(
    text: &str,
    start: usize,
    parse_code: bool,
) -> impl Iterator<Item = (Token, Range<usize>)> {
    let mut parse_code = parse_code;
    std::iter::successors(find_token(text, start, parse_code), move |(token, range)| {
        parse_code &= *token != Token::UnclosedFence;
        find_token(text, range.end, parse_code)
    })
}

/// Returns the first tag at or after `position` or, with `parse_code`, the first piece of code.
pub(super) fn find_token(
    text: &str,
    mut position: usize,
    parse_code: bool,
) -> Option<(Token, Range<usize>)> {
    loop {
        let captures = TOKEN.captures_at(text, position)?;
        position = captures.get_match().end();
        if let Some(tag) = captures.name("tag") {
            let kind =
                captures.name("internal").map_or(SpanKind::Reasoning, |_| SpanKind::Internal);
            let token = match tag.as_str() {
                source if source.starts_with("</") => Token::ClosingTag(kind),
                source if source.ends_with("/>") => Token::EmptyTag,
                _ => Token::OpeningTag(kind),
            };
            return Some((token, tag.range()));
        }
        let fence = captures.name("fence");
        let Some(delimiter) = fence.or(captures.name("backticks")).filter(|_| parse_code) else {
            continue;
        };
        let rest = &text[position..];
        let is_backticks = delimiter.as_str().starts_with('`');
        let has_backtick_on_line =
            || rest.bytes().take_while(|byte| *byte != b'\n').any(|byte| byte == b'`');
        if fence.is_some() && !(is_backticks && has_backtick_on_line()) {
            return Some(match find_fence_end(rest, delimiter.as_str()) {
                Some(length) => (Token::FencedCode, delimiter.start()..position + length),
                None => (Token::UnclosedFence, delimiter.range()),
            });
        }
        if let Some(length) = find_inline_code_end(rest, delimiter.len()) {
            return Some((Token::InlineCode, delimiter.start()..position + length));
        }
    }
}

/// Returns the end of the first line that ends with `fence`.
fn find_fence_end(text: &str, fence: &str) -> Option<usize> {
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        if line.trim_end().ends_with(fence) {
            return Some(end);
        }
    }
    None
}

/// Returns the end of the first run of exactly `delimiter_length` backticks. A run of one or two
/// must close on the same line, so that two stray backticks do not turn a span into code.
fn find_inline_code_end(text: &str, delimiter_length: usize) -> Option<usize> {
    if delimiter_length > MAX_INLINE_DELIMITER_LENGTH {
        return None;
    }
    let mut end = 0;
    for run in text.as_bytes().chunk_by(|left, right| left == right) {
        end += run.len();
        match run[0] {
            b'`' if run.len() == delimiter_length => return Some(end),
            b'\n' if delimiter_length < 3 => break,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn assert_outputs(cases: &[(&str, &str)]) {
        for (text, expected) in cases {
            assert_eq!(strip_hidden_spans(text), *expected, "{text:?}");
        }
    }

    #[test]
    fn spans_are_removed_in_any_letter_case_and_with_attributes() {
        for tag in ["internal", "think", "thinking"] {
            let upper = tag.to_uppercase();
            assert_outputs(&[
                (&format!("<{tag}>a\nb</{tag}> one"), "one"),
                (&format!("two <{upper}>never closed"), "two"),
                (&format!("a<{tag}>b<{tag}>c</{tag}>d</{tag}>e"), "ae"),
                (&format!("a <{tag} why=\"x\">b</{upper} > c"), "a  c"),
                (&format!("a<{tag}/>b<{tag} />c"), "abc"),
                (&format!("a<{}<{tag}>b</{tag}>{}>c", &tag[..2], &tag[2..]), "a"),
            ]);
        }
        assert_outputs(&[
            ("<think>a</thinking>b", "b"),
            ("<internal>a</think>b</internal>c", "c"),
            ("<internals> and <thinker>", "<internals> and <thinker>"),
        ]);
    }

    #[test]
    fn unmatched_closing_tag_removes_preceding_text_only_for_reasoning() {
        assert_outputs(&[("plan\n</think>\nreply", "reply"), ("a</internal>b", "ab")]);
    }

    #[test]
    fn closing_tag_inside_a_sentence_is_text() {
        for text in ["The model ends with </think> and answers.", "Write </think>."] {
            assert_eq!(strip_hidden_spans(text), text);
        }
    }

    #[test]
    fn span_after_an_unclosed_fence_is_removed() {
        assert_outputs(&[("```\nls\n<internal>secret</internal>b", "```\nls\nb")]);
    }

    /// With a search from each delimiter, these would take hours.
    #[test]
    fn largest_reply_of_unmatched_delimiters_is_unchanged() {
        for unit in ["\\``x", "```x\n"] {
            let text = unit.repeat((256 << 10) / unit.len());
            assert_eq!(strip_hidden_spans(&text), text.trim());
        }
    }

    #[test]
    fn tags_inside_code_are_text() {
        for text in [
            "Use `<think>` and `</think>`, or ``a ` <internal>``.",
            "Example:\n```xml\n<think>a</think>\n<internal>\n```\nDone.",
            "~~~\n</think>\n~~~\nDone.",
            "````\n```\n<think>\n```\n````\nDone.",
            "1. Step\n   ```\r\n   <thinking>\r\n   ```\r\nDone.",
            "> ```\n> <think>\n> ```",
            "See ```a\n<think>\nb``` here.",
        ] {
            assert_eq!(strip_hidden_spans(text), text);
        }
    }

    #[test]
    fn spans_next_to_code_or_stray_backticks_are_removed() {
        assert_outputs(&[
            ("`a`<think>x</think>`b`", "`a``b`"),
            ("```\na\n```\n<think>x</think>b", "```\na\n```\nb"),
            ("```\na```\n<think>x</think>b", "```\na```\nb"),
            ("```a``` <think>x</think>b", "```a``` b"),
            ("a `\n<think>x</think>\n`b`", "a `\n\n`b`"),
            (r"\`<think>x</think>\`", r"\`\`"),
            ("a ` <internal>x ` y</internal>b", "a ` b"),
            ("a ` <think>x ` y</think>b", "b"),
        ]);
    }

    #[test]
    fn backticks_inside_span_neither_end_it_nor_hide_its_end() {
        assert_outputs(&[
            ("<think>a ` b</think>Run `ls`.", "Run `ls`."),
            ("<think>\n```\na</think>Run:\n```\nls\n```", "Run:\n```\nls\n```"),
            ("<think>asks about `<think>`</think>It is a tag.", "It is a tag."),
            ("<internal>write `</internal>` x</internal>b", "b"),
            ("<internal>\n```\n</internal>\n```\nx</internal>b", "b"),
            ("<think>write `</think>` and never close", ""),
        ]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn span_without_nested_tags_is_removed_and_reply_is_kept(
            tag in "internal|think|thinking",
            content in "(`|```|~~~|\n| |é|x|<|\\\\){0,12}",
            reply in "(`ls`|\n```\nls\n```\n| |é|y){0,6}",
        ) {
            let text = format!("<{tag}>x{content}x</{tag}>{reply}");
            prop_assert_eq!(strip_hidden_spans(&text), reply.trim());
        }
    }
}
