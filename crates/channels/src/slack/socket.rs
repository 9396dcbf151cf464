//! Socket Mode: events arrive in envelopes, which Slack sends again until they are acknowledged.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::Slack;
use super::buttons::convert_press;
use crate::decode::{decode_text, parse_payload};
use crate::error::ConnectorError;
use crate::inbox::Inbox;
use crate::websocket;

/// After this long without a frame a ping is sent, and after as long again the connection is closed.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct ConnectionInfo {
    url: String,
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    envelope_id: Option<String>,
    /// Raw, so that an envelope with an invalid payload can be stored and acknowledged.
    payload: Option<Box<RawValue>>,
    reason: Option<String>,
}

pub async fn listen(
    slack: &Slack,
    app_token: &SecretString,
    inbox: &Inbox,
) -> Result<(), ConnectorError> {
    let connection: ConnectionInfo =
        slack.call_with_token(app_token.expose_secret(), "apps.connections.open", &[]).await?;
    let mut socket = websocket::connect(&connection.url).await?;
    let mut is_ping_pending = false;
    loop {
        let frame = match timeout(HEARTBEAT_INTERVAL, socket.next()).await {
            Ok(Some(frame)) => frame?,
            Ok(None) => return Ok(()),
            Err(_) if is_ping_pending => {
                return Err(ConnectorError::transient("Slack's socket did not respond to a ping"));
            }
            Err(_) => {
                is_ping_pending = true;
                socket.send(Message::Ping(Default::default())).await?;
                continue;
            }
        };
        is_ping_pending = false;
        let Message::Text(text) = frame else { continue };
        let Ok(envelope) = decode_text::<Envelope>(&text) else {
            inbox.ingest(&[parse_payload(text.as_str())]).await?;
            continue;
        };
        match (envelope.kind.as_str(), envelope.payload) {
            ("hello", _) => inbox.set_connected().await,
            ("events_api", Some(payload)) => inbox.ingest(&[parse_payload(payload.get())]).await?,
            ("interactive", Some(payload)) => {
                inbox.ingest(convert_press(&parse_payload(payload.get())).as_slice()).await?;
            }
            ("disconnect", _) if envelope.reason.as_deref() == Some("link_disabled") => {
                return Err(ConnectorError::transient(
                    "Socket Mode is disabled in the app's settings",
                ));
            }
            // Slack replaces each connection every few hours.
            ("disconnect", _) => return Ok(()),
            _ => {}
        }
        if let Some(id) = envelope.envelope_id {
            websocket::send_json(&mut socket, json!({ "envelope_id": id })).await?;
        }
    }
}
