//! Buttons under a message. A press becomes a callback with an ordinary message in its thread.

use serde_json::{Value, json};

use crate::decode::parse_payload;
use patchbay_core::routing::tool_request::Button;

/// They go into an attachment, because top-level blocks would replace the message's text.
pub fn format_attachments(buttons: &[Button]) -> Option<String> {
    let build_element = |Button { label, command }: &Button| json!({ "type": "button", "action_id": label, "value": command, "text": { "type": "plain_text", "text": label } });
    let elements = Vec::from_iter(buttons.iter().map(build_element));
    let attachments = json!([{ "blocks": [{ "type": "actions", "elements": elements }] }]);
    (!buttons.is_empty()).then(|| attachments.to_string())
}

/// Returns the payload of a request to the Interactivity URL, which is a form.
pub fn parse_interaction_form(body: &[u8]) -> Option<Value> {
    let (_, payload) =
        url::form_urlencoded::parse(body).next().filter(|(name, _)| name == "payload")?;
    Some(parse_payload(&*payload))
}

/// Returns `None` unless `interaction` is the press of a button.
pub fn convert_press(interaction: &Value) -> Option<Value> {
    let (action, message) = (&interaction["actions"][0], &interaction["message"]);
    let event = json!({
        "type": "message", "channel": interaction["channel"]["id"].as_str()?,
        "user": interaction["user"]["id"], "text": action["value"].as_str()?, "ts": action["action_ts"],
        "thread_ts": message.get("thread_ts").unwrap_or(&message["ts"]),
    });
    Some(json!({ "type": "event_callback", "team_id": interaction["team"]["id"], "event": event }))
}
