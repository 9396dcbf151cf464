//! The objects that several of a platform's answers and events hold, with each field that its
//! documentation requires.

use serde_json::{Value, json};

use crate::support::merge_json;

pub fn telegram_user(id: i64, first_name: &str, is_bot: bool) -> Value {
    json!({ "id": id, "is_bot": is_bot, "first_name": first_name })
}

pub fn telegram_file(id: &str, fields: Value) -> Value {
    merge_json(
        json!({ "file_id": id, "file_unique_id": format!("u{id}"), "file_size": 16 }),
        fields,
    )
}

pub fn discord_user(id: &str, name: &str) -> Value {
    json!({ "id": id, "username": name, "discriminator": "0", "global_name": null, "avatar": null })
}

pub fn discord_bot() -> Value {
    merge_json(discord_user("99", "wren"), json!({ "bot": true, "discriminator": "4711" }))
}

pub fn discord_channel(id: &str, kind: u8, name: &str, parent: &str) -> Value {
    json!({ "id": id, "type": kind, "guild_id": "1", "name": name, "parent_id": parent, "flags": 0 })
}

pub fn discord_role(id: &str, fields: Value) -> Value {
    let role = json!({
        "id": id, "name": "a role", "color": 0, "hoist": false, "position": 1, "permissions": "0",
        "colors": { "primary_color": 0, "secondary_color": null, "tertiary_color": null },
        "managed": false, "mentionable": true, "flags": 0,
    });
    merge_json(role, fields)
}

pub fn discord_file(url: &str) -> Value {
    json!({ "id": "41", "filename": "a.pdf", "size": 16, "url": url, "proxy_url": url })
}

/// From Ada in channel 10.
pub fn discord_message(id: u64, fields: Value) -> Value {
    let message = json!({
        "id": id.to_string(), "type": 0, "channel_id": "10", "author": discord_user("7", "ada"),
        "content": "hello", "timestamp": "2026-01-01T00:00:00.250000+00:00", "edited_timestamp": null,
        "tts": false, "pinned": false, "mention_everyone": false, "mentions": [], "mention_roles": [],
        "attachments": [], "embeds": [], "components": [], "flags": 0,
    });
    merge_json(message, fields)
}

pub fn github_user(id: u64, login: &str) -> Value {
    let url = format!("https://github.test/{login}");
    json!({
        "id": id, "login": login, "node_id": format!("U_{id}"), "type": "User", "site_admin": false,
        "gravatar_id": null, "url": url, "html_url": url, "avatar_url": url,
    })
}
