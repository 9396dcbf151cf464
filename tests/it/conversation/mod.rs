//! What a person in a chat experiences: bursts, commands, notices and time zones.

mod approvals;
mod budgets;
mod bursts;
mod commands;
mod notices;
mod steering;
mod time_zones;
mod tool_approvals;

use serde_json::{Value, json};

use crate::support::*;

const CANCEL_TURN: &str = "mutation { cancelTurn(id: $id) { status } }";
const FAIL_TURN: &str = "mutation { failTurn(id: $id, error: \"secret detail\") { status } }";

/// Claims and acknowledges every pending message on `irc`, and returns them oldest first.
async fn drain_outbox(app: &TestApp) -> Vec<Value> {
    let mut sent = Vec::new();
    while let replies @ [_, ..] = app.claim_outbound("irc").await.as_slice() {
        for reply in replies {
            app.ack(reply).await;
        }
        sent.extend_from_slice(replies);
    }
    sent.sort_by_key(|reply| as_string(&reply["id"]).parse::<i64>().unwrap());
    sent
}

async fn drain_texts(app: &TestApp) -> Vec<String> {
    select_strings(&drain_outbox(app).await, "/text")
}

async fn claim_texts(app: &TestApp) -> Vec<Vec<String>> {
    app.claim("wren").await.iter().map(delivery_texts).collect()
}

async fn route_from(app: &TestApp, sender: &str, chat: &str, text: &str) -> Value {
    app.route(chat, text, json!({ "sender": sender })).await
}
