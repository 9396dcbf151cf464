//! Recognizes mail that no person wrote: auto-replies, list mail and bounces.

use std::sync::LazyLock;

use mail_parser::Message;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::address::is_reply_id;

/// Marks every mail that Patchbay sends, in case a provider replaces its `Message-ID`.
pub const PATCHBAY_HEADER: &str = "X-Patchbay";
const AUTOMATIC_HEADERS: [&str; 5] =
    ["List-Id", "List-Post", "List-Unsubscribe", "X-Autoreply", "X-Autorespond"];
const AUTOMATIC_USERS: [&str; 5] =
    ["mailer-daemon", "noreply", "no-reply", "donotreply", "do-not-reply"];
/// The status and the returned headers precede the returned body.
const SEARCHED_REPORT_BYTES: usize = 256 << 10;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Person,
    /// An auto-reply, a notification or list mail.
    Program,
    /// This or another installation.
    Patchbay,
    /// A delivery report about a reply.
    Report {
        reply_id: String,
        has_failed: bool,
        status: Option<String>,
    },
}

pub fn classify_origin(message: &Message) -> Origin {
    let headers = message.headers();
    // The first word, without parameters or comments.
    let get_keyword = |name: &str| {
        let value = String::from_utf8_lossy(headers.get(name)?.raw_value()).to_lowercase();
        Some(value.trim().split([' ', '\t', '\r', '\n', ';', '(']).next()?.to_owned())
    };
    let author = message.from().and_then(|list| list.first());
    let from = author.and_then(|it| it.address().or(it.name())).unwrap_or_default().to_lowercase();
    let user = from.split('@').next().unwrap_or_default();
    let report_type = message.content_type().and_then(|it| it.attribute("report-type"));
    let is_standard_report =
        report_type.is_some_and(|it| it.to_lowercase().ends_with("delivery-status"));
    let is_report =
        is_standard_report || user == "mailer-daemon" || headers.contains("X-Failed-Recipients");
    if is_report && let Some(report) = parse_report(message, is_standard_report) {
        return report;
    }
    if headers.contains(PATCHBAY_HEADER) || message.message_id().is_some_and(is_reply_id) {
        return Origin::Patchbay;
    }
    let is_automatic = is_report
        || report_type.is_some()
        || AUTOMATIC_USERS.contains(&user)
        || AUTOMATIC_HEADERS.iter().any(|name| headers.contains(*name))
        || get_keyword("Auto-Submitted").is_some_and(|value| value != "no")
        || get_keyword("Return-Path").is_some_and(|value| value == "<>")
        || get_keyword("Precedence")
            .is_some_and(|it| matches!(&*it, "bulk" | "list" | "junk" | "auto_reply"));
    if is_automatic { Origin::Program } else { Origin::Person }
}

/// Returns `None` unless the report is about a mail from Patchbay.
fn parse_report(message: &Message, is_standard: bool) -> Option<Origin> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?im-u)^Message-ID:\s*<(patchbay\.[!-;=?-~]{32,400})>",
            r"(?im-u)^Action:\s*(failed)",
            r"(?im-u)^Status:\s*([245]\.[0-9]{1,3}\.[0-9]{1,3})",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let body = message.root_part().raw_body();
    let body = &body[..body.len().min(SEARCHED_REPORT_BYTES)];
    let [returned_id, failed_action, status] = PATTERNS
        .each_ref()
        .map(|pattern| Some(String::from_utf8_lossy(&pattern.captures(body)?[1]).into_owned()));
    let reply_id = returned_id.or_else(|| Some(message.in_reply_to()?.first()?.to_owned()));
    let subject = message.subject().unwrap_or_default().to_lowercase();
    let has_failed = match is_standard {
        true => failed_action.is_some(),
        false => !subject.contains("delay") && !subject.contains("warning"),
    };
    Some(Origin::Report { reply_id: reply_id.filter(|id| is_reply_id(id))?, has_failed, status })
}
