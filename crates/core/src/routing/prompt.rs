//! Messages as the XML that an agent reads.

use entity::{MessageKind, Quotation, QuotationKind, SessionMode, Timestamp, message, outbound};

use super::SECOND;
use super::address::jid;
use super::message::Attachment;
use super::quotation::get_quotations;
use super::session_key::thread_of;

/// One `<external_message>` element. `message` must be restricted to the reading session.
pub fn message(message: &message::Model, wake: bool, mode: SessionMode) -> String {
    let mut xml = String::from("<external_message");
    if !wake {
        xml += r#" context="true""#;
    }
    // An attribute, because no text from a chat can reach one.
    if message.kind != MessageKind::Chat {
        xml += &format!(r#" kind="{}""#, message.kind);
    }
    xml += ">\n";
    place(&mut xml, &message.channel_type, &message.platform_id, thread_of(message, mode));
    element(&mut xml, "sender", message.sender.as_deref());
    element(&mut xml, "sender_name", message.sender_name.as_deref());
    for quotation in get_quotations(message) {
        write_quotation(&mut xml, quotation);
    }
    element(&mut xml, "content", Some(message.text.as_deref().unwrap_or_default()));
    attachments(&mut xml, message.attachments.as_deref().map_or(&[], Vec::as_slice));
    timestamp(&mut xml, message.sent_at);
    xml + "</external_message>"
}

/// Returns the element that stands for context which exceeded the limit of a turn, if any did.
pub fn render_omitted_context(omitted_count: i32) -> Option<String> {
    (omitted_count > 0).then(|| format!(r#"<omitted_messages count="{omitted_count}"/>"#))
}

/// One of the agent's own earlier replies, as an `<agent_reply>` element.
pub fn reply(reply: &outbound::Model) -> String {
    let mut xml = format!("<agent_reply status=\"{}\">\n", reply.status);
    place(&mut xml, &reply.channel_type, &reply.platform_id, reply.thread_id.as_deref());
    element(
        &mut xml,
        if reply.file_id.is_some() { "sent_file" } else { "content" },
        Some(&reply.text),
    );
    timestamp(&mut xml, reply.created_at);
    xml + "</agent_reply>"
}

fn write_quotation(xml: &mut String, quotation: &Quotation) {
    let name = match quotation.kind {
        QuotationKind::Reply => "quoted_message",
        QuotationKind::Forward => "forwarded_message",
        QuotationKind::ThreadRoot => "thread_root",
    };
    // Only a quotation that has content and that this session may read lists any session.
    if quotation.session_ids.is_empty() {
        if quotation.kind != QuotationKind::ThreadRoot {
            *xml += &format!("  <{name} unavailable=\"true\"/>\n");
        }
        return;
    }
    *xml += &format!("  <{name}{}>\n", if quotation.is_own { r#" own="true""# } else { "" });
    // The names differ from those of the enclosing message, so that a search for `<sender>` or
    // `<content>` never finds a quoted one.
    for (name, text) in [
        ("author", &quotation.sender),
        ("author_name", &quotation.sender_name),
        ("text", &quotation.text),
    ] {
        xml.extend(text.as_ref().map(|_| "  "));
        element(xml, name, text.as_deref());
    }
    attachments(xml, &quotation.attachments);
    *xml += &format!("  </{name}>\n");
}

fn place(xml: &mut String, platform: &str, id: &str, thread: Option<&str>) {
    element(xml, "channel", Some(platform));
    element(xml, "chat_jid", Some(&jid(platform, id)));
    element(xml, "thread_id", thread);
}

fn timestamp(xml: &mut String, time: Timestamp) {
    element(xml, "timestamp", Some(&time.0.div_euclid(SECOND).to_string()));
}

fn attachments(xml: &mut String, attachments: &[Attachment]) {
    if attachments.is_empty() {
        return;
    }
    *xml += "  <attachments>\n";
    for Attachment { name, mime_type, url, file_id } in attachments {
        *xml += "    <attachment";
        for (key, value) in [("name", name), ("type", mime_type), ("url", url)] {
            xml.extend(value.as_deref().map(|value| attribute(key, value)));
        }
        xml.extend(file_id.as_deref().map(file_id_attribute));
        *xml += "/>\n";
    }
    *xml += "  </attachments>\n";
}

pub fn attribute(name: &str, value: &str) -> String {
    format!(r#" {name}="{}""#, escape(value).replace('"', "&quot;"))
}

/// The last attribute of an `<attachment>`, by which the runner finds the tag.
pub fn file_id_attribute(file_id: &str) -> String {
    attribute("file_id", file_id)
}

fn element(xml: &mut String, name: &str, text: Option<&str>) {
    if let Some(text) = text {
        *xml += &format!("  <{name}>{}</{name}>\n", escape(text));
    }
}

/// Escapes markup, and replaces the characters that XML 1.0 has no way to write.
pub fn escape(text: &str) -> String {
    let forbidden = |c| matches!(c, '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}');
    quick_xml::escape::partial_escape(text).replace(forbidden, "\u{FFFD}").replace('\r', "&#13;")
}
