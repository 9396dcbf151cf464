//! Agents write Markdown, which only Discord and GitHub show as such.
//!
//! For the others, only markup that cannot be meant literally is translated. So `2*3*4`,
//! `__init__` and `<div>` arrive as they were formatted.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

#[derive(Debug, PartialEq)]
pub enum Span<'a> {
    Plain(&'a str),
    Bold(String),
    Code(&'a str),
    Block {
        language: &'a str,
        code: &'a str,
    },
    /// As `label (url)`, so that the reader sees the target.
    Link(String),
}

/// The whole text as consecutive spans.
pub fn parse_spans(text: &str) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    let mut offset = 0;
    for (event, range) in Parser::new(text).into_offset_iter() {
        if range.start < offset || !matches!(event, Event::Start(_) | Event::Code(_)) {
            continue;
        }
        let source = text[range.clone()].trim_end();
        if let Some(span) = parse_span(&event, source) {
            spans.extend([Span::Plain(&text[offset..range.start]), span]);
            offset = range.start + source.len();
        }
    }
    spans.push(Span::Plain(&text[offset..]));
    spans
}

fn parse_span<'a>(event: &Event, source: &'a str) -> Option<Span<'a>> {
    let strip_delimiters = |delimiter| source.strip_circumfix(delimiter, delimiter);
    match event {
        Event::Code(_) => strip_delimiters("`").filter(|code| !code.contains('`')).map(Span::Code),
        Event::Start(Tag::Strong) => {
            strip_delimiters("**").map(|inner| Span::Bold(expand_links(inner)))
        }
        Event::Start(Tag::Heading { .. }) => {
            let title = source.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?;
            (!title.contains(['*', '`', '['])).then_some(Span::Bold(title.to_owned()))
        }
        Event::Start(Tag::CodeBlock(_)) => {
            let (language, code) = strip_delimiters("```")?.split_once('\n')?;
            let code = code.trim_end();
            let simple = !code.is_empty() && !language.contains('`');
            simple.then_some(Span::Block { language: language.trim(), code })
        }
        Event::Start(Tag::Link { link_type: LinkType::Inline, .. }) => {
            expand_link(source).map(Span::Link)
        }
        _ => None,
    }
}

fn expand_links(text: &str) -> String {
    let pieces = split_literals(text, |event| matches!(event, Event::Start(Tag::Link { .. })));
    let expand = |(piece, is_link): (&str, bool)| {
        expand_link(piece).filter(|_| is_link).unwrap_or_else(|| piece.to_owned())
    };
    pieces.into_iter().map(expand).collect()
}

fn expand_link(link: &str) -> Option<String> {
    let (label, url) = link.strip_circumfix('[', ')')?.rsplit_once("](")?;
    url.starts_with("http").then(|| format!("{label} ({url})"))
}

/// The text in the markup that Slack and WhatsApp have in common.
pub fn to_chat_markup(text: &str) -> String {
    let formatted = parse_spans(text).into_iter().map(|span| match span {
        Span::Plain(text) => text.to_owned(),
        Span::Bold(text) => format!("*{text}*"),
        Span::Code(code) => format!("`{code}`"),
        Span::Block { code, .. } => format!("```\n{code}\n```"),
        Span::Link(text) => text,
    });
    formatted.collect()
}

/// The text in consecutive pieces, each with whether it is `literal`, such as code.
pub fn split_literals(text: &str, literal: fn(&Event) -> bool) -> Vec<(&str, bool)> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    // These extensions of GitHub change where a code span ends.
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    for (event, Range { start, end }) in Parser::new_ext(text, options).into_offset_iter() {
        if start >= offset && literal(&event) {
            pieces.extend([(&text[offset..start], false), (&text[start..end], true)]);
            offset = end;
        }
    }
    pieces.push((&text[offset..], false));
    pieces
}

pub fn is_code(event: &Event) -> bool {
    matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)))
}

pub fn is_code_or_quote(event: &Event) -> bool {
    is_code(event) || matches!(event, Event::Start(Tag::BlockQuote(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unambiguous_markup_is_translated() {
        let text = "## Plan\n**Run** `a**b**`, see [docs](https://a.test).\n```sh\n# x\n```\nEnd";
        let expected = "*Plan*\n*Run* `a**b**`, see docs (https://a.test).\n```\n# x\n```\nEnd";
        assert_eq!(to_chat_markup(text), expected);
        assert_eq!(to_chat_markup("**See [docs](https://a.test)**"), "*See docs (https://a.test)*");
    }

    #[test]
    fn ambiguous_markup_is_unchanged() {
        for text in
            ["2*3*4 and __init__", "<div>a & b</div>", "f[i](x)", "1. a\n1. b", "#7", "```\nopen"]
        {
            assert_eq!(to_chat_markup(text), text);
        }
    }
}
