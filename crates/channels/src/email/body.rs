//! Extracts what the sender wrote: HTML becomes text, quoted history is removed, and a forwarded
//! mail is separated.

use std::sync::LazyLock;

use mail_parser::{Message, PartKind, html_to_text};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::text_format::is_command;
use patchbay_core::limits::{MAX_NAME_BYTES, MAX_TEXT_BYTES};

/// The bytes of text and HTML that are read from one mail.
const MAX_SOURCE_BYTES: usize = 4 << 20;
/// Leaves room for the subject and the placeholders.
const MAX_BODY_BYTES: usize = MAX_TEXT_BYTES - 2 * MAX_NAME_BYTES;
const TRUNCATION_MARKER: &str = "[truncated]";
/// Lines that mark a `<blockquote>` while HTML is converted.
const QUOTE_START: &str = "\u{1}";
const QUOTE_END: &str = "\u{2}";

macro_rules! define_patterns {
    ($($name:ident = $pattern:expr;)+) => {$(
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));
    )+};
}

define_patterns! {
    HTML_LINK = r#"(?is)<a\s[^>]*?href\s*=\s*["']?(https?://[^"'\s<>]+)[^>]*>(.*?)</a\s*>"#;
    HTML_STRUCTURE = r"(?i)<(/?blockquote|li)(?:\s[^>]*)?>";
    FORWARD_SUBJECT = r"(?i)^(fwd?|wg|tr|rv|enc|转发|転送) ?[:：]";
    FORWARD_MARKER = r"(?i)^(-+ ?(forwarded message|weitergeleitete nachricht|message transféré) ?-+|begin forwarded message:)$";
    HISTORY_MARKER = r"(?i)^-+ ?(original message|ursprüngliche nachricht|message d'origine|mensaje original|原始邮件) ?-+$";
    // Outlook starts the history with the headers of the answered mail.
    FROM_LINE = r"^\*?(From|Von|De|Da|Van|Från|Od|От|差出人|发件人)[ \u{a0}]?[:：]";
    DATE_LINE = r"^\*?(Sent|Date|Gesendet|Datum|Envoyé|Enviad[oa]( el| em)?|Inviato|Verzonden|Skickat|Отправлено|送信日時|发送时间)[ \u{a0}]?[:：]";
    ATTRIBUTION = r"(@|[0-9]:[0-9]{2}|wrote|schrieb|écrit|escribió).*[:：]$";
    ATTRIBUTION_START = r"^(On|Am|Le|El|Il|Op|Em) ";
    SIGNATURE = r"^(--$|Sent from my |Get Outlook for )";
}

#[derive(Deserialize, Serialize)]
pub struct Body {
    pub text: String,
    pub forwarded_text: Option<String>,
}

impl Body {
    /// Returns the chat command, if the text has nothing else but a signature.
    pub fn find_command(&self) -> Option<&str> {
        let mut lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let first =
            lines.next().filter(|line| is_command(line) && self.forwarded_text.is_none())?;
        lines.next().is_none_or(|line| SIGNATURE.is_match(line)).then_some(first)
    }
}

pub fn extract_body(message: &Message, subject: &str, is_reply: bool) -> Body {
    let source = read_text_parts(message);
    let lines = Vec::from_iter(source.lines().map(str::trim_end));
    let is_forward = FORWARD_SUBJECT.is_match(subject);
    let (mut own_lines, mut forwarded_text) = (lines.as_slice(), None);
    if let Some(index) = (0..lines.len()).find(|&index| is_history_start(&lines[index..])) {
        if is_forward || FORWARD_MARKER.is_match(lines[index].trim_start()) {
            (own_lines, forwarded_text) = (&lines[..index], Some(join_lines(&lines[index..])));
        } else if is_reply {
            own_lines = &lines[..index];
        }
        while let [rest @ .., last] = own_lines
            && last.chars().all(|character| character == '_')
        {
            own_lines = rest;
        }
    }
    let text = match is_reply && !is_forward {
        true => join_lines(&remove_trailing_quote(own_lines)),
        false => join_lines(own_lines),
    };
    Body { text, forwarded_text }
}

fn read_text_parts(message: &Message) -> String {
    let (mut text, mut remaining_bytes) = (String::new(), MAX_SOURCE_BYTES);
    for part in message.text_body() {
        let is_html = matches!(part.kind(), PartKind::Html);
        let Some(source) = part.text_prefix_bytes(remaining_bytes) else { continue };
        text += &if is_html { convert_html(&source) } else { source.to_string() };
        text.push('\n');
        remaining_bytes = remaining_bytes.saturating_sub(source.len());
        // A prefix ends at a character boundary.
        if remaining_bytes < char::MAX.len_utf8() {
            text += TRUNCATION_MARKER;
            break;
        }
    }
    text
}

/// The library's conversion drops the targets of links and the extent of quotations.
fn convert_html(html: &str) -> String {
    let html = HTML_LINK.replace_all(html, |link: &Captures| match link[2].contains(&link[1]) {
        true => link[2].to_owned(),
        false => format!("{} ({})", &link[2], &link[1]),
    });
    let html = HTML_STRUCTURE.replace_all(&html, |tag: &Captures| match &*tag[1].to_lowercase() {
        "li" => "<li>- ".to_owned(),
        "blockquote" => format!("<div>{QUOTE_START}</div>"),
        _ => format!("<div>{QUOTE_END}</div>"),
    });
    let (mut text, mut quote_depth) = (String::new(), 0_usize);
    for line in html_to_text(&html).lines() {
        match line.trim() {
            QUOTE_START => quote_depth += 1,
            QUOTE_END => quote_depth = quote_depth.saturating_sub(1),
            line => text.extend([if quote_depth > 0 { "> " } else { "" }, line, "\n"]),
        }
    }
    text
}

fn is_history_start(lines: &[&str]) -> bool {
    let first = lines[0].trim_start();
    !first.is_empty()
        && (FORWARD_MARKER.is_match(first)
            || HISTORY_MARKER.is_match(first)
            || FROM_LINE.is_match(first) && lines.get(1).is_some_and(|it| DATE_LINE.is_match(it)))
}

/// Removes the quotation that ends the text or precedes the signature, with its attribution. A
/// quotation that is followed by an answer, or that the sender introduces with a colon, stays.
fn remove_trailing_quote<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let Some(last_quoted) = lines.iter().rposition(|line| line.starts_with('>')) else {
        return lines.to_vec();
    };
    let rest = &lines[last_quoted + 1..];
    let is_own_line = |line: &&str| !line.is_empty() && !line.starts_with('>');
    let last_own = lines[..last_quoted].iter().rposition(is_own_line);
    let is_trailing =
        rest.iter().find(|line| !line.is_empty()).is_none_or(|it| SIGNATURE.is_match(it));
    let Some(last_own) = last_own.filter(|_| is_trailing) else { return lines.to_vec() };
    let line = lines[last_own];
    // A long attribution is wrapped.
    let previous = lines[..last_own].last().filter(|previous| {
        ATTRIBUTION_START.is_match(previous)
            && !ATTRIBUTION_START.is_match(line)
            && previous.contains(|character: char| character.is_ascii_digit())
    });
    let end = if ATTRIBUTION.is_match(line) {
        last_own - usize::from(previous.is_some())
    } else if line.ends_with([':', '：']) {
        return lines.to_vec();
    } else {
        last_own + 1
    };
    [&lines[..end], rest].concat()
}

fn join_lines(lines: &[&str]) -> String {
    let joined = lines.join("\n").replace('\0', "\u{FFFD}");
    let text = joined.trim();
    match text.len() > MAX_BODY_BYTES {
        true => {
            format!("{}\n{TRUNCATION_MARKER}", &text[..text.floor_char_boundary(MAX_BODY_BYTES)])
        }
        false => text.to_owned(),
    }
}
