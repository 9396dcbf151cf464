//! The WebSocket client of Slack's Socket Mode and Discord's gateway.

use futures_util::SinkExt;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::error::ConnectorError;
use crate::platform_client::REQUEST_TIMEOUT;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub async fn connect(url: &str) -> Result<Socket, ConnectorError> {
    let result = timeout(REQUEST_TIMEOUT, tokio_tungstenite::connect_async(url)).await;
    let (socket, _) = result.map_err(|error| {
        ConnectorError::transient("the WebSocket handshake timed out").with_source(error)
    })??;
    Ok(socket)
}

pub async fn send_json(socket: &mut Socket, frame: Value) -> Result<(), ConnectorError> {
    Ok(socket.send(Message::text(frame.to_string())).await?)
}

impl From<Error> for ConnectorError {
    fn from(error: Error) -> Self {
        match error {
            // This error contains the URL, and Slack's URL contains a ticket.
            Error::Url(_) => Self::transient("cannot connect to the platform's WebSocket URL"),
            error => Self::transient("the WebSocket connection failed").with_source(error),
        }
    }
}
