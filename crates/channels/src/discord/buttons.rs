//! Buttons under a message. A press becomes a dispatch with an ordinary message.

use reqwest::Method;
use serde_json::{Value, json};

use super::Discord;
use super::inbound::MESSAGE_CREATE;
use crate::error::ConnectorError;
use crate::inbox::Inbox;
use patchbay_core::routing::tool_request::Button;

const ACTION_ROW: u8 = 1;
const BUTTON: u8 = 2;
const SECONDARY_STYLE: u8 = 2;
const DEFERRED_UPDATE_MESSAGE: u8 = 6;

pub fn build_components(buttons: &[Button]) -> Value {
    let build_component = |Button { label, command }: &Button| json!({ "type": BUTTON, "style": SECONDARY_STYLE, "label": label, "custom_id": command });
    json!([{ "type": ACTION_ROW, "components": Vec::from_iter(buttons.iter().map(build_component)) }])
}

/// Ignores an `interaction` that is not the press of a button.
pub async fn ingest_press(
    discord: &Discord,
    inbox: &Inbox,
    interaction: &Value,
) -> Result<(), ConnectorError> {
    let fields = [&interaction["id"], &interaction["token"], &interaction["data"]["custom_id"]];
    let [Some(id), Some(token), Some(command)] = fields.map(Value::as_str) else { return Ok(()) };
    let member = &interaction["member"];
    let message = json!({
        "id": id, "type": 0, "content": command, "timestamp": chrono::Utc::now(),
        "channel_id": interaction["channel_id"], "guild_id": interaction["guild_id"],
        "author": member.get("user").unwrap_or(&interaction["user"]), "member": member,
    });
    inbox.ingest(&[json!({ "t": MESSAGE_CREATE, "d": message })]).await?;
    // It only ends the button's spinner, so its failure does not matter.
    let request =
        discord.client.build_request(Method::POST, &["interactions", id, token, "callback"]);
    let _ = discord.call(request.json(&json!({ "type": DEFERRED_UPDATE_MESSAGE }))).await;
    Ok(())
}
