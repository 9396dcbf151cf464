//! A platform's mock server on loopback. It records each request, responds with a queued response
//! or through a `RequestHandler`, and passes each WebSocket to the test.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::mock_history::serve_history;
use crate::support::{TIMEOUT, wait_until};

#[derive(Clone, Debug)]
pub struct RecordedRequest {
    pub path: String,
    pub query: HashMap<String, String>,
    pub authorization: String,
    pub method: Method,
    /// JSON, a form as an object, or bytes as an array.
    pub body: Value,
    pub raw_body: Bytes,
    pub headers: HeaderMap,
    pub at: Instant,
    pub status: StatusCode,
}

/// Returns the response to a request. `None` keeps the request open, as a long poll does.
pub type RequestHandler = fn(&RecordedRequest, &mut MockState) -> Option<Response>;

#[derive(Default)]
pub struct MockState {
    pub url: String,
    /// What the platform holds for the bot until it is confirmed.
    pub pending_updates: Vec<Value>,
    /// The resources that `mock_history` serves, by path. Lists are newest first.
    pub history: HashMap<String, Value>,
    requests: Vec<RecordedRequest>,
    queued_responses: HashMap<String, VecDeque<Option<Response>>>,
    sockets: VecDeque<WebSocket>,
}

impl MockState {
    pub fn get_socket_url(&self) -> String {
        format!("{}/socket/", self.url.replace("http", "ws"))
    }
}

pub struct MockServer {
    pub url: String,
    state: Arc<Mutex<MockState>>,
    _server: AbortOnDropHandle<()>,
}

pub fn json_response(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

pub fn add_header(name: &'static str, value: &str, response: Response) -> Response {
    ([(name, value)], response).into_response()
}

impl MockServer {
    pub async fn start(handler: RequestHandler) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(MockState { url: url.clone(), ..MockState::default() }));
        let router = Router::new()
            .route("/socket/", get(open_socket))
            .fallback(handle_request)
            .with_state((state.clone(), handler));
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, state, _server: AbortOnDropHandle::new(server) }
    }

    pub fn lock_state(&self) -> std::sync::MutexGuard<'_, MockState> {
        self.state.lock().unwrap()
    }

    /// Queues responses for the next requests whose path ends with `path`. `None` defers to the handler.
    pub fn queue_responses(
        &self,
        path: &str,
        responses: impl IntoIterator<Item = Option<Response>>,
    ) {
        self.lock_state().queued_responses.entry(path.to_owned()).or_default().extend(responses);
    }

    pub fn get_requests(&self, path: &str) -> Vec<RecordedRequest> {
        self.lock_state()
            .requests
            .iter()
            .filter(|request| request.path.ends_with(path))
            .cloned()
            .collect()
    }

    pub async fn wait_for_requests(&self, path: &str, count: usize) -> Vec<RecordedRequest> {
        let poll =
            async || Some(self.get_requests(path)).filter(|requests| requests.len() >= count);
        wait_until(&format!("{count} calls to {path}"), poll).await
    }

    pub async fn wait_for_socket(&self) -> Socket {
        Socket(wait_until("a socket", async || self.lock_state().sockets.pop_front()).await)
    }
}

type Shared = State<(Arc<Mutex<MockState>>, RequestHandler)>;

async fn open_socket(State((state, _)): Shared, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async move |socket| state.lock().unwrap().sockets.push_back(socket))
}

/// A file becomes an object with its `name`, `type` and `content`.
async fn parse_multipart(body: Bytes, boundary: String) -> Value {
    let chunks = futures_util::stream::iter([Ok::<_, std::io::Error>(body)]);
    let (mut multipart, mut form) = (multer::Multipart::new(chunks, boundary), json!({}));
    while let Some(field) = multipart.next_field().await.unwrap() {
        let key = field.name().unwrap().to_owned();
        let file_name = field.file_name().map(str::to_owned);
        let mime_type = field.content_type().map(ToString::to_string);
        form[key] = match file_name {
            Some(name) => {
                json!({ "name": name, "type": mime_type, "content": field.bytes().await.unwrap().to_vec() })
            }
            None => field.text().await.unwrap().into(),
        };
    }
    form
}

async fn handle_request(
    State((state, handler)): Shared,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let content_type = headers.get("content-type").map_or("", |value| value.to_str().unwrap());
    let parsed_body = match multer::parse_boundary(content_type) {
        Ok(boundary) => parse_multipart(body.clone(), boundary).await,
        Err(_) if content_type == "application/octet-stream" => json!(body.to_vec()),
        Err(_) => serde_json::from_slice(&body).unwrap_or_else(|_| {
            json!(url::form_urlencoded::parse(&body).collect::<HashMap<_, _>>())
        }),
    };
    let mut request = RecordedRequest {
        path: uri.path().to_owned(),
        query: url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes())
            .into_owned()
            .collect(),
        authorization: headers
            .get("authorization")
            .map_or("", |value| value.to_str().unwrap())
            .to_owned(),
        method,
        body: parsed_body,
        raw_body: body,
        headers,
        at: Instant::now(),
        status: StatusCode::OK,
    };
    loop {
        {
            let mut state = state.lock().unwrap();
            let queue =
                state.queued_responses.iter_mut().find(|(path, _)| request.path.ends_with(*path));
            let queued = queue.and_then(|(_, responses)| responses.pop_front()).flatten();
            if let Some(response) = queued
                .or_else(|| serve_history(&request, &state))
                .or_else(|| handler(&request, &mut state))
            {
                request.status = response.status();
                state.requests.push(request);
                return response;
            }
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// The platform's end of a socket.
pub struct Socket(pub WebSocket);

impl Socket {
    pub async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// The next JSON frame, or `None` once the socket is closed.
    pub async fn receive(&mut self) -> Option<Value> {
        loop {
            let frame = tokio::time::timeout(TIMEOUT, self.0.recv()).await.expect("a frame");
            if let Message::Text(text) = frame?.ok()? {
                return Some(serde_json::from_str(&text).unwrap());
            }
        }
    }
}
