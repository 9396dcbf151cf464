//! The forms of addresses, message ids and chat ids.

use std::sync::LazyLock;

use lettre::Address;
use regex::Regex;

use crate::text_format::compute_id_bytes;
use patchbay_service::connector_chats::UNVERIFIED_CHAT_INFIX;

const MAX_MESSAGE_ID_BYTES: usize = 500;

/// Returns the address in lower case, with an ASCII domain. A quoted local part and an address
/// literal are rejected, so that one mailbox has one spelling.
pub fn normalize_address(text: &str) -> Option<Address> {
    let (user, domain) = text.trim().rsplit_once('@')?;
    let Ok(url::Host::Domain(domain)) = url::Host::parse(domain) else { return None };
    Address::new(user.to_ascii_lowercase(), domain).ok().filter(|_| !user.starts_with('"'))
}

/// Whether `id`, without its angle brackets, can be stored and written into a header.
pub fn is_valid_message_id(id: &str) -> bool {
    (1..=MAX_MESSAGE_ID_BYTES).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>\"\\".contains(&byte))
}

pub fn format_unverified_chat(address: &str, token: &str) -> String {
    format!("{address}{UNVERIFIED_CHAT_INFIX}{token}")
}

/// Returns the address of the chat `chat_id`, and its token if the chat is unverified.
pub fn parse_chat(chat_id: &str) -> Option<(Address, Option<&str>)> {
    match chat_id.rsplit_once(UNVERIFIED_CHAT_INFIX).filter(|(_, token)| is_token(token)) {
        Some((address, token)) => Some((normalize_address(address)?, Some(token))),
        None => Some((normalize_address(chat_id)?, None)),
    }
}

pub fn compute_token(parts: &[&str]) -> String {
    hex::encode(compute_id_bytes(parts))
}

/// Replaces the second half of `token` with a keyed hash of the first, so that a sender cannot
/// make up the token of a chat.
pub fn sign_chat_token(token: &str, address: &str, salt: &str) -> String {
    let nonce = &token[..16];
    format!("{nonce}{}", &compute_token(&[salt, address, nonce])[..16])
}

fn is_token(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the `Message-ID` of a reply. It carries `chat_token`, so that only someone who has
/// received the reply can continue an unverified chat.
pub fn format_reply_id(reply_token: &str, chat_token: Option<&str>, domain: &str) -> String {
    let suffix = chat_token.map_or_default(|token| format!(".{token}"));
    format!("patchbay.{reply_token}{suffix}@{domain}")
}

static REPLY_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^patchbay\.[0-9a-f]{32}(?:\.([0-9a-f]{32}))?@").expect("a valid pattern")
});

/// Whether `message_id` is the result of [`format_reply_id`], on any installation.
pub fn is_reply_id(message_id: &str) -> bool {
    REPLY_ID.is_match(message_id)
}

pub fn find_chat_token(message_id: &str) -> Option<&str> {
    Some(REPLY_ID.captures(message_id)?.get(1)?.as_str())
}
