//! The responses and webhook signatures of each platform, according to its documentation.

use axum::response::{IntoResponse, Response};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::mock_server::{MockServer, MockState, RecordedRequest, RequestHandler, json_response};
use super::payloads::*;
use crate::support::merge_json;

pub const TOKEN: &str = "4711:the-bots-token";
pub const SECRET: &str = "the-shared-secret";
pub const FILE: &str = "the file's bytes";

pub struct Platform {
    pub name: &'static str,
    pub settings: &'static str,
    pub handler: RequestHandler,
}

pub const TELEGRAM: Platform = Platform { name: "telegram", settings: "", handler: telegram };
pub const SLACK_EVENTS: Platform =
    Platform { name: "slack", settings: "signing_secret.file = 'secret'", handler: slack };
pub const SLACK_SOCKET: Platform =
    Platform { name: "slack", settings: "app_token.file = 'secret'", handler: slack };
pub const DISCORD: Platform = Platform { name: "discord", settings: "", handler: discord };
pub const GITHUB: Platform =
    Platform { name: "github", settings: "webhook_secret.file = 'secret'", handler: github };
pub const LINEAR: Platform = Platform {
    name: "linear",
    settings: "webhook_secret.file = 'secret'",
    handler: super::linear::respond,
};
pub const WHATSAPP: Platform = Platform {
    name: "whatsapp",
    settings: "phone_number_id = 100\napp_secret.file = 'secret'\nverify_token.file = 'secret'",
    handler: whatsapp,
};

impl Platform {
    /// An account's table in `patchbay.toml`.
    pub fn format_account(&self, name: &str, server: &MockServer) -> String {
        format!(
            "[{}.{name}]\nbase_url = '{}'\ntoken.file = 'token'\n{}\n",
            self.name, server.url, self.settings
        )
    }
}

fn count_utf16_units(text: &Value) -> usize {
    text.as_str().unwrap_or_default().encode_utf16().count()
}

fn split_path(request: &RecordedRequest) -> Vec<&str> {
    request.path.split('/').skip(1).collect()
}

pub fn telegram_error(status: u16, description: &str, parameters: Value) -> Response {
    json_response(
        status,
        json!({ "ok": false, "error_code": status, "description": description, "parameters": parameters }),
    )
}

fn telegram(request: &RecordedRequest, state: &mut MockState) -> Option<Response> {
    let (bot, body) = (format!("bot{TOKEN}"), &request.body);
    let result = match split_path(request)[..] {
        ["file", token, "documents", "file_1.pdf"] if token == bot => {
            return Some(FILE.into_response());
        }
        [token, ..] if token != bot => return Some(telegram_error(401, "Unauthorized", json!({}))),
        [_, "getMe"] => {
            merge_json(telegram_user(4711, "Wren", true), json!({ "username": "wren_bot" }))
        }
        [_, "getUpdates"] => {
            state
                .pending_updates
                .retain(|update| update["update_id"].as_i64() >= body["offset"].as_i64());
            if state.pending_updates.is_empty() && body["timeout"] != 0 {
                return None;
            }
            json!(state.pending_updates)
        }
        [_, "sendMessage"] if count_utf16_units(&body["text"]) > 4096 => {
            return Some(telegram_error(400, "Bad Request: message is too long", json!({})));
        }
        [_, "sendMessage"] if body["message_thread_id"] == 1 => {
            return Some(telegram_error(400, "Bad Request: message thread not found", json!({})));
        }
        [_, "sendMessage" | "editMessageText" | "sendPhoto" | "sendDocument"] => {
            json!({ "message_id": 900, "date": 1_700_000_000, "text": body["text"], "chat": { "id": -100, "type": "group" } })
        }
        [_, "sendChatAction" | "deleteMessage" | "answerCallbackQuery"] => json!(true),
        [_, "getChat"] if body["chat_id"] == "-200" => json!({ "id": -200, "linked_chat_id": -5 }),
        [_, "getChat"] => json!({ "id": -100 }),
        [_, "getFile"] if body["file_id"] == "F1" => {
            telegram_file("F1", json!({ "file_path": "documents/file_1.pdf" }))
        }
        _ => return Some(telegram_error(404, "Not Found", json!({}))),
    };
    Some(json_response(200, json!({ "ok": true, "result": result })))
}

fn slack(request: &RecordedRequest, state: &mut MockState) -> Option<Response> {
    let token = if request.path == "/apps.connections.open" { SECRET } else { TOKEN };
    let mut body = match &request.path[1..] {
        "upload/v1" if request.authorization.is_empty() => return Some("OK".into_response()),
        _ if request.authorization != format!("Bearer {token}") => {
            json!({ "error": "invalid_auth" })
        }
        "auth.test" => {
            json!({ "user": "wren", "user_id": "UBOT", "bot_id": "BBOT", "team_id": "T1", "team": "Acme", "url": state.url })
        }
        "apps.connections.open" => json!({ "url": state.get_socket_url() + "?ticket=1" }),
        "users.info" => {
            json!({ "user": { "id": request.body["user"], "name": "ada", "real_name": "Ada L", "profile": { "display_name": "", "fields": [] } } })
        }
        "conversations.info" => {
            json!({ "channel": { "id": request.body["channel"], "name": "general", "created": 1_700_000_000 } })
        }
        "chat.postMessage" => {
            json!({ "channel": request.body["channel"], "ts": "900.1", "message": { "ts": "900.1", "text": request.body["text"] } })
        }
        "assistant.threads.setStatus"
        | "chat.update"
        | "chat.delete"
        | "files.completeUploadExternal" => json!({}),
        "files.getUploadURLExternal" => {
            json!({ "upload_url": format!("{}/upload/v1", state.url), "file_id": "F9" })
        }
        "usergroups.list" => json!({ "usergroups": [{ "id": "S1", "handle": "oncall" }] }),
        "files.info" => {
            json!({ "file": { "id": "F1", "url_private": format!("{}/files-pri/T1-F1/a.pdf", state.url) } })
        }
        "files-pri/T1-F1/a.pdf" => return Some(FILE.into_response()),
        _ => json!({ "error": "unknown_method" }),
    };
    body["ok"] = body["error"].is_null().into();
    Some(json_response(200, body))
}

/// Channel 10 is in a category, and has the thread 11. Channel 20 has the thread 21.
fn discord(request: &RecordedRequest, state: &mut MockState) -> Option<Response> {
    let body = match split_path(request)[..] {
        ["attachments", "a.pdf"] if request.authorization.is_empty() => {
            return Some(FILE.into_response());
        }
        _ if request.authorization != format!("Bot {TOKEN}") => {
            return Some(json_response(401, json!({ "message": "401: Unauthorized", "code": 0 })));
        }
        ["channels", _, "messages"] if request.query.contains_key("limit") => json!([]),
        ["users", "@me"] => discord_bot(),
        ["users", "@me", "channels"] => {
            json!({ "id": format!("50{}", request.body["recipient_id"].as_str()?), "type": 1 })
        }
        ["gateway", "bot"] => {
            let limit =
                json!({ "total": 1000, "remaining": 999, "reset_after": 0, "max_concurrency": 1 });
            json!({ "url": state.get_socket_url(), "shards": 1, "session_start_limit": limit })
        }
        ["guilds", _, "roles"] => {
            let own = json!({ "managed": true, "tags": { "bot_id": "99" } });
            json!([discord_role("70", json!({ "icon": "unknown_type" })), discord_role("77", own)])
        }
        ["channels", "10"] => discord_channel("10", 0, "general", "5"),
        ["channels", "11"] => {
            merge_json(discord_channel("11", 11, "a thread", "10"), json!({ "member_count": 300 }))
        }
        ["channels", "21"] => discord_channel("21", 11, "another", "20"),
        ["channels", _, "messages"]
            if count_utf16_units(&request.body["content"]) > 2000
                || count_utf16_units(&request.body["nonce"]) > 25 =>
        {
            return Some(json_response(
                400,
                json!({ "message": "Invalid Form Body", "code": 50035 }),
            ));
        }
        ["channels", _, "messages"] => discord_message(900, json!({ "author": discord_bot() })),
        ["channels", _, "messages", _] => {
            let file = discord_file(&format!("{}/attachments/a.pdf?ex=1", state.url));
            discord_message(1, json!({ "attachments": [file] }))
        }
        ["channels", _, "typing"] => {
            return Some(axum::http::StatusCode::NO_CONTENT.into_response());
        }
        _ => {
            return Some(json_response(
                404,
                json!({ "message": "Unknown Channel", "code": 10003 }),
            ));
        }
    };
    Some(json_response(200, body))
}

pub fn whatsapp_error(code: u32, message: &str) -> Response {
    json_response(
        400,
        json!({ "error": { "message": message, "type": "OAuthException", "code": code } }),
    )
}

fn whatsapp(request: &RecordedRequest, state: &mut MockState) -> Option<Response> {
    let body = match split_path(request)[..] {
        // Meta repeats a token that it cannot read.
        _ if request.authorization != format!("Bearer {TOKEN}") => {
            return Some(whatsapp_error(
                190,
                &format!("Malformed access token {}", &request.authorization[7..]),
            ));
        }
        ["F1"] => json!({ "url": format!("{}/whatsapp_business/attachments", state.url) }),
        ["whatsapp_business", "attachments"] => return Some(FILE.into_response()),
        [_, "media"] if request.body["messaging_product"] == "whatsapp" => json!({ "id": "M9" }),
        [id] => json!({ "id": id, "display_phone_number": "+1 555 0100" }),
        [_, "messages"]
            if request.body["messaging_product"] == "whatsapp"
                && count_utf16_units(&request.body["text"]["body"]) <= 4096 =>
        {
            json!({ "messages": [{ "id": "wamid.900" }] })
        }
        _ => return Some(whatsapp_error(100, "Invalid parameter")),
    };
    Some(json_response(200, body))
}

fn github(request: &RecordedRequest, _: &mut MockState) -> Option<Response> {
    Some(match split_path(request)[..] {
        _ if request.authorization != format!("Bearer {TOKEN}") => {
            json_response(401, json!({ "message": "Bad credentials" }))
        }
        ["user"] => json_response(200, github_user(99, "wren-bot")),
        ["repos", _, _, "issues", _, "comments"]
        | ["repos", _, _, "pulls", _, "comments", "501", "replies"]
            if count_utf16_units(&request.body["body"]) <= 65_536 =>
        {
            json_response(201, json!({ "id": 900 }))
        }
        _ => json_response(404, json!({ "message": "Not Found" })),
    })
}

pub fn compute_signature(text: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
    hex::encode(mac.chain_update(text).finalize().into_bytes())
}

pub fn create_http_client(server: &str) -> reqwest::Client {
    patchbay_client::http_builder_for(server).build().unwrap()
}

/// As GitHub and WhatsApp sign. `account` is `PLATFORM/ACCOUNT`.
pub fn build_hub_webhook(server: &str, account: &str, body: String) -> RequestBuilder {
    let request = create_http_client(server).post(format!("{server}/webhooks/{account}"));
    request.header("x-hub-signature-256", format!("sha256={}", compute_signature(&body))).body(body)
}

pub fn build_github_webhook(
    server: &str,
    kind: &str,
    delivery: &str,
    payload: &Value,
) -> RequestBuilder {
    let request = build_hub_webhook(server, "github/default", format!("{payload:#}"));
    request.header("x-github-event", kind).header("x-github-delivery", delivery)
}

pub fn build_slack_webhook(server: &str, payload: &Value, age_seconds: i64) -> RequestBuilder {
    sign_slack_body(server, format!("{payload:#}"), age_seconds)
}

pub fn sign_slack_body(server: &str, body: String, age_seconds: i64) -> RequestBuilder {
    let timestamp = chrono::Utc::now().timestamp() - age_seconds;
    (create_http_client(server).post(format!("{server}/webhooks/slack/default")))
        .header("x-slack-request-timestamp", timestamp)
        .header(
            "x-slack-signature",
            format!("v0={}", compute_signature(&format!("v0:{timestamp}:{body}"))),
        )
        .body(body)
}

pub async fn send_and_get_status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}
