//! GraphQL over WebSocket, for subscriptions.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_graphql::http::{WebSocket as Protocol, WebSocketProtocols, WsMessage};
use async_graphql::{Data, Executor, Request, Response};
use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::sync::{Semaphore, SetOnce};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::App;
use super::auth::{Credential, SessionSecret, get_authorization};
use super::error::HttpError;
use patchbay_core::error::Error;
use patchbay_graphql::Api;
use patchbay_service::Service;

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_OPERATIONS: usize = 100;
const SESSION_CHECK_PERIOD: Duration = Duration::from_secs(5);
/// For `connection_init`, and for sending each message.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Once upgraded, a connection is no longer among those that the listener counts.
static SOCKET_PERMITS: Semaphore = Semaphore::const_new(2048);

/// A browser cannot send a header here, so the `authorization` may be in the `connection_init` payload instead.
pub fn accept(app: App, upgrade: WebSocketUpgrade, headers: HeaderMap) -> axum::response::Response {
    let Ok(permit) = SOCKET_PERMITS.try_acquire() else {
        return HttpError::from(Error::unavailable("too many WebSockets are open")).into_response();
    };
    let upgrade = upgrade
        .protocols(["graphql-transport-ws"])
        .max_message_size(MAX_MESSAGE_BYTES)
        .read_buffer_size(8 << 10);
    upgrade.on_upgrade(move |socket| async move {
        serve(app, socket, headers).await;
        drop(permit);
    })
}

#[derive(Clone)]
struct Connection {
    app: App,
    caller: Arc<SetOnce<Service>>,
    /// Set if the caller is a browser's session.
    session: Arc<SetOnce<SessionSecret>>,
    /// Whether `connection_init` had no valid token.
    is_rejected: Arc<AtomicBool>,
    operations: Arc<Semaphore>,
}

async fn serve(app: App, socket: WebSocket, headers: HeaderMap) {
    let connection = Connection {
        app,
        caller: Arc::default(),
        session: Arc::default(),
        is_rejected: Arc::default(),
        operations: Arc::new(Semaphore::new(MAX_OPERATIONS)),
    };
    let (mut sink, frames) = socket.split();
    let incoming =
        frames.take_while(|frame| std::future::ready(frame.is_ok())).filter_map(async |frame| {
            match frame {
                Ok(Message::Text(text)) => Some(text.as_str().to_owned()),
                _ => None,
            }
        });
    let initializing = connection.clone();
    let protocol = Protocol::new(connection.clone(), incoming, WebSocketProtocols::GraphQLWS)
        .on_connection_init(move |payload| initializing.initialize(payload, headers));

    let exchange_messages = async {
        let mut protocol = pin!(protocol);
        loop {
            match protocol.next().await? {
                WsMessage::Text(text) => {
                    timeout(TIMEOUT, sink.send(text.into())).await.ok()?.ok()?
                }
                // The library closes with a protocol error where the specification has Forbidden.
                WsMessage::Close(_, reason) if connection.is_rejected.load(Relaxed) => {
                    return Some((4403, reason));
                }
                WsMessage::Close(code, reason) => return Some((code, reason)),
            }
        }
    };
    let closing = tokio::select! {
        closing = exchange_messages => closing,
        (code, reason) = connection.wait_for_close() => Some((code, reason.to_owned())),
    };
    let frame = closing.map(|(code, reason)| CloseFrame {
        code,
        reason: reason[..reason.floor_char_boundary(120)].into(),
    });
    let _ = timeout(TIMEOUT, sink.send(Message::Close(frame))).await;
}

impl Connection {
    async fn initialize(
        self,
        payload: serde_json::Value,
        headers: HeaderMap,
    ) -> async_graphql::Result<Data> {
        let from_payload =
            ["authorization", "Authorization"].into_iter().find_map(|key| payload[key].as_str());
        let authenticated = async {
            let credential =
                Credential::parse(from_payload.or(get_authorization(&headers)), &headers)?;
            let service = credential.authenticate(&self.app.authenticator).await?;
            if let Credential::Session(secret) = credential {
                let _ = self.session.set(secret);
            }
            service.refresh().await.map(|()| service)
        };
        let service = authenticated.await.inspect_err(|error| {
            self.is_rejected.store(matches!(error, Error::Unauthenticated), Relaxed);
        })?;
        self.caller
            .set(service)
            .map_err(|_| Error::bad_input("type", "connection_init was already sent"))?;
        Ok(Data::default())
    }

    /// Returns a close code and reason once the connection must be closed.
    async fn wait_for_close(&self) -> (u16, &'static str) {
        let Ok(service) = timeout(TIMEOUT, self.caller.wait()).await else {
            return (4408, "Connection initialisation timeout");
        };
        tokio::select! {
            result = service.wait_for_revocation_or_shutdown() => match result {
                Ok(()) => (1001, "The server is stopping"),
                Err(_) => (4403, "The token was revoked"),
            },
            () = self.wait_for_session_end() => (4403, "The session has ended"),
        }
    }

    async fn wait_for_session_end(&self) {
        let secret = self.session.wait().await.join_parts();
        loop {
            tokio::time::sleep(SESSION_CHECK_PERIOD).await;
            let result = self.app.authenticator.authenticate_session(&secret).await;
            if matches!(result, Err(Error::Unauthenticated)) {
                return;
            }
        }
    }
}

impl Executor for Connection {
    async fn execute(&self, request: Request) -> Response {
        self.execute_stream(request, None).next().await.unwrap_or_default()
    }

    fn execute_stream(
        &self,
        request: Request,
        _: Option<Arc<Data>>,
    ) -> BoxStream<'static, Response> {
        let Self { app, caller, operations, .. } = self.clone();
        let start = async move {
            let permit = operations.try_acquire_owned();
            let permit = permit.map_err(|_| {
                Error::limit_exceeded("operations", None, MAX_OPERATIONS, "on one connection")
            })?;
            let service = caller.get().ok_or(Error::Unauthenticated)?.clone();
            let responses = app.api.stream(service, app.api.prepare(request)?).await?;
            Ok(responses.inspect(move |_| _ = &permit).boxed())
        };
        let to_error_stream = |error| stream::iter([Api::error_response(error)]).boxed();
        // The socket's task stops polling while its client does not read.
        let start = AbortOnDropHandle::new(tokio::spawn(start))
            .map(|joined| joined.unwrap_or_else(|error| Err(Error::internal(error))));
        stream::once(start).flat_map(move |started| started.unwrap_or_else(to_error_stream)).boxed()
    }
}
