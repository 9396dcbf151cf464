//! The gateway connection.
//!
//! The resume state has the sequence number of the last processed dispatch. A reconnect, a restart
//! or another node resumes there, and Discord replays the rest.

use std::sync::atomic::Ordering;
use std::time::Duration;

use entity::ConnectorState;
use futures_util::StreamExt;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tokio_tungstenite::tungstenite::Message;

use super::Discord;
use super::buttons::ingest_press;
use super::inbound::{MESSAGE_CREATE, MESSAGE_UPDATE};
use crate::decode::{decode_text, decode_value, format_scalar, get_elements, parse_payload};
use crate::error::{ConnectorError, Retry};
use crate::inbox::Inbox;
use crate::platform_client::REQUEST_TIMEOUT;
use crate::websocket::{self, Socket, send_json};

/// `GUILDS`, `GUILD_MESSAGES`, `DIRECT_MESSAGES` and `MESSAGE_CONTENT`.
const INTENTS: u32 = 1 | 1 << 9 | 1 << 12 | 1 << 15;
/// After this many consecutive resumes without `RESUMED`, the session is discarded.
const MAX_RESUME_ATTEMPTS: u32 = 3;
/// Dispatches are queued, so that a slow database does not delay heartbeats.
const DISPATCH_QUEUE_CAPACITY: usize = 1024;
const RATE_LIMIT_DELAY: Duration = Duration::from_secs(5);
/// Discord asks for a delay of at least one second after opcode 9.
const INVALID_SESSION_DELAY: Duration = Duration::from_secs(1);

mod opcode {
    pub const DISPATCH: u8 = 0;
    pub const HEARTBEAT: u8 = 1;
    pub const IDENTIFY: u8 = 2;
    pub const RESUME: u8 = 6;
    pub const RECONNECT: u8 = 7;
    pub const INVALID_SESSION: u8 = 9;
    pub const HELLO: u8 = 10;
    pub const HEARTBEAT_ACK: u8 = 11;
}

#[derive(Clone, Deserialize, Serialize)]
struct ResumeState {
    session: Session,
    url: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Session {
    id: String,
    sequence: u64,
}

#[derive(Deserialize)]
struct GatewayInfo {
    url: String,
    session_start_limit: Option<SessionStartLimit>,
}

#[derive(Deserialize)]
struct SessionStartLimit {
    remaining: u32,
    reset_after: u64,
}

#[derive(Deserialize)]
struct Frame {
    op: u8,
    #[serde(rename = "s")]
    sequence: Option<u64>,
    #[serde(rename = "t")]
    event_name: Option<String>,
    /// Raw, because most dispatches are ignored.
    #[serde(rename = "d")]
    data: Option<Box<RawValue>>,
}

impl Frame {
    fn parse_data(&self) -> Value {
        self.data.as_ref().map(|data| parse_payload(data.get())).unwrap_or_default()
    }
}

/// How a connection ended.
struct Disconnect {
    is_resumable: bool,
    /// `None` for a routine reconnect.
    error: Option<ConnectorError>,
}

impl From<ConnectorError> for Disconnect {
    fn from(error: ConnectorError) -> Self {
        Self { is_resumable: true, error: Some(error) }
    }
}

pub async fn listen(discord: &Discord, inbox: &Inbox) -> Result<(), ConnectorError> {
    let gateway: GatewayInfo = discord.get(&["gateway", "bot"]).await?;
    let mut state: Option<ResumeState> = inbox.load_resume_state().await?;
    if discord.resume_attempts.fetch_add(1, Ordering::Relaxed) >= MAX_RESUME_ATTEMPTS {
        state = None;
    }
    // Discord revokes the token of a bot that exceeds this limit.
    if let (None, Some(SessionStartLimit { remaining: 0, reset_after })) =
        (&state, gateway.session_start_limit)
    {
        let retry = Retry::AccountAfter(Duration::from_millis(reset_after));
        return Err(ConnectorError::new("Discord's daily session start limit is reached", retry));
    }
    let url = state.as_ref().and_then(|state| state.url.as_deref()).unwrap_or(&gateway.url);
    let url =
        Url::parse_with_params(url, [("v", "10"), ("encoding", "json")]).map_err(|error| {
            ConnectorError::transient("Discord returned an invalid gateway URL").with_source(error)
        })?;
    let socket = websocket::connect(url.as_str()).await?;

    let (sender, receiver) = mpsc::channel(DISPATCH_QUEUE_CAPACITY);
    let session = state.as_ref().map(|state| state.session.clone());
    let reader = read_frames(socket, discord.client.expose_token(), session, sender);
    let (disconnect, ()) = tokio::try_join!(
        async { Ok(reader.await.unwrap_or_else(Disconnect::from)) },
        process_dispatches(discord, inbox, receiver, &mut state),
    )?;
    inbox.save_resume_state(&state.filter(|_| disconnect.is_resumable)).await?;
    disconnect.error.map_or(Ok(()), Err)
}

/// Runs the gateway protocol, and queues each dispatch. The socket is dropped without a close
/// frame, because close code 1000 would end the session.
async fn read_frames(
    mut socket: Socket,
    token: &str,
    session: Option<Session>,
    dispatches: mpsc::Sender<Frame>,
) -> Result<Disconnect, ConnectorError> {
    let mut sequence = session.as_ref().map(|session| session.sequence);
    // Until `HELLO` arrives, the first deadline is its timeout.
    let (mut heartbeat_interval, mut is_acknowledged) = (REQUEST_TIMEOUT, false);
    let mut next_heartbeat = Instant::now() + heartbeat_interval;
    loop {
        let message = timeout_at(next_heartbeat, socket.next()).await;
        if message.is_err() && !is_acknowledged {
            return Err(ConnectorError::transient("Discord's gateway heartbeat timed out"));
        }
        if is_acknowledged && Instant::now() >= next_heartbeat {
            send_json(&mut socket, json!({ "op": opcode::HEARTBEAT, "d": sequence })).await?;
            (next_heartbeat, is_acknowledged) = (Instant::now() + heartbeat_interval, false);
        }
        let Ok(message) = message else { continue };
        let frame: Frame = match message.transpose()? {
            // The catch-up of the next session fetches a message that an invalid frame held.
            Some(Message::Text(text)) => match decode_text(&text) {
                Ok(frame) => frame,
                Err(error) => {
                    let error =
                        ConnectorError::transient("invalid gateway frame").with_source(error);
                    return Ok(Disconnect { is_resumable: false, error: Some(error) });
                }
            },
            Some(Message::Close(Some(frame))) => return Ok(classify_close_code(frame.code.into())),
            Some(Message::Close(None)) | None => break,
            Some(_) => continue,
        };
        match frame.op {
            opcode::DISPATCH => {
                sequence = frame.sequence.or(sequence);
                if dispatches.send(frame).await.is_err() {
                    break;
                }
            }
            opcode::HELLO => {
                let millis = frame.parse_data()["heartbeat_interval"].as_u64();
                heartbeat_interval = millis.map_or(heartbeat_interval, Duration::from_millis);
                (next_heartbeat, is_acknowledged) = (Instant::now() + heartbeat_interval / 2, true);
                send_json(&mut socket, build_handshake(token, session.as_ref())).await?;
            }
            opcode::HEARTBEAT => {
                send_json(&mut socket, json!({ "op": opcode::HEARTBEAT, "d": sequence })).await?;
            }
            opcode::HEARTBEAT_ACK => is_acknowledged = true,
            opcode::RECONNECT => break,
            opcode::INVALID_SESSION => {
                tokio::time::sleep(INVALID_SESSION_DELAY).await;
                return Ok(Disconnect { is_resumable: frame.parse_data() == true, error: None });
            }
            _ => {}
        }
    }
    Ok(Disconnect { is_resumable: true, error: None })
}

fn build_handshake(token: &str, session: Option<&Session>) -> Value {
    match session {
        Some(Session { id, sequence }) => json!({
            "op": opcode::RESUME, "d": { "token": token, "session_id": id, "seq": sequence },
        }),
        None => {
            let os = std::env::consts::OS;
            let properties = json!({ "os": os, "browser": "patchbay", "device": "patchbay" });
            let data = json!({ "token": token, "intents": INTENTS, "properties": properties });
            json!({ "op": opcode::IDENTIFY, "d": data })
        }
    }
}

fn classify_close_code(code: u16) -> Disconnect {
    let (is_resumable, retry, explanation) = match code {
        1000 | 1001 | 4000 => return Disconnect { is_resumable: true, error: None },
        4003 | 4007 | 4009 => (false, Retry::WithBackoff, "the session is no longer valid"),
        4004 => (false, Retry::Never, "the token was rejected"),
        4008 => (true, Retry::AccountAfter(RATE_LIMIT_DELAY), "the rate limit was exceeded"),
        4010 | 4011 => (false, Retry::Never, "the bot needs more than one shard"),
        4012 | 4013 => (false, Retry::Never, "the API version or the intents are invalid"),
        4014 => (
            false,
            Retry::Never,
            "enable Message Content Intent on the Bot page of Discord's developer portal",
        ),
        _ => (true, Retry::WithBackoff, "the session will be resumed"),
    };
    let message = format!("Discord closed the gateway with code {code}: {explanation}");
    Disconnect { is_resumable, error: Some(ConnectorError::new(message, retry)) }
}

/// Processes the queue until the connection has ended and the queue is empty.
async fn process_dispatches(
    discord: &Discord,
    inbox: &Inbox,
    mut dispatches: mpsc::Receiver<Frame>,
    state: &mut Option<ResumeState>,
) -> Result<(), ConnectorError> {
    while let Some(frame) = dispatches.recv().await {
        let event_name = frame.event_name.as_deref().unwrap_or_default();
        match event_name {
            "READY" => {
                let data = frame.parse_data();
                *state = format_scalar(&data["session_id"]).map(|id| ResumeState {
                    session: Session { id, sequence: 0 },
                    url: format_scalar(&data["resume_gateway_url"]),
                });
                discord.resume_attempts.store(0, Ordering::Relaxed);
                inbox.set_connected().await;
            }
            "RESUMED" => {
                discord.resume_attempts.store(0, Ordering::Relaxed);
                inbox.set_state(ConnectorState::Connected).await;
            }
            MESSAGE_CREATE | MESSAGE_UPDATE => {
                inbox.ingest(&[json!({ "t": event_name, "d": frame.parse_data() })]).await?;
            }
            "INTERACTION_CREATE" => ingest_press(discord, inbox, &frame.parse_data()).await?,
            "GUILD_CREATE" => {
                let guild = frame.parse_data();
                for channel in
                    ["channels", "threads"].iter().flat_map(|key| get_elements(&guild[key]))
                {
                    cache_channel(discord, channel, &guild["id"]);
                }
            }
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                let channel = frame.parse_data();
                cache_channel(discord, &channel, &channel["guild_id"]);
            }
            _ => {}
        }
        if let (Some(state), Some(sequence)) = (state.as_mut(), frame.sequence) {
            state.session.sequence = sequence;
        }
        // A replay of any other dispatch has no effect, so those are saved only at a disconnect.
        if matches!(event_name, "READY" | MESSAGE_CREATE | MESSAGE_UPDATE) {
            inbox.save_resume_state(state).await?;
        }
    }
    Ok(())
}

/// An invalid `channel` is not cached, and is fetched when a message needs it.
fn cache_channel(discord: &Discord, channel: &Value, guild_id: &Value) {
    if let Ok(channel) = decode_value(channel) {
        discord.cache_channel(super::Channel { guild_id: format_scalar(guild_id), ..channel });
    }
}
