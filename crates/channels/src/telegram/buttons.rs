//! Inline keyboards. A press becomes an update with an ordinary message.

use serde_json::{Value, json};

use patchbay_core::routing::tool_request::Button;

/// Returns null if there are no `buttons`.
pub fn build_keyboard(buttons: &[Button]) -> Value {
    let build_key =
        |button: &Button| json!({ "text": button.label, "callback_data": button.command });
    let row = Vec::from_iter(buttons.iter().map(build_key));
    if row.is_empty() { Value::Null } else { json!({ "inline_keyboard": [row] }) }
}

/// If `update` is a press, rewrites it and returns the id with which to acknowledge it.
pub fn convert_press(update: &mut Value) -> Option<Value> {
    let query = update.get("callback_query").filter(|it| it["message"]["chat"].is_object())?;
    let mut message = json!({ "from": query["from"], "text": query["data"] });
    for key in ["chat", "message_thread_id", "is_topic_message", "direct_messages_topic"] {
        if let Some(value) = query["message"].get(key) {
            message[key] = value.clone();
        }
    }
    let query_id = query["id"].clone();
    *update = json!({ "update_id": update["update_id"], "message": message });
    Some(query_id)
}
