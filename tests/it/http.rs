//! The HTTP server's limits on requests and connections, and its request log.

use std::process::Stdio;
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::faults::node::Node;
use crate::support::*;

pub async fn connect(api: &Api) -> TcpStream {
    TcpStream::connect(&api.client.url()["http://".len()..]).await.unwrap()
}

/// Sends a request whose `Content-Length` exceeds `body` by `missing_bytes`.
pub async fn send_post(api: &Api, body: &[u8], missing_bytes: usize) -> TcpStream {
    let mut stream = connect(api).await;
    let head = format!(
        "POST /graphql HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        body.len() + missing_bytes
    );
    stream.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    stream
}

pub async fn read_status(stream: &mut TcpStream) -> u16 {
    let mut prefix = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut prefix).await.unwrap();
    String::from_utf8_lossy(&prefix["HTTP/1.1 ".len()..]).parse().unwrap()
}

#[tokio::test]
async fn request_head_is_accepted_up_to_64_kib_and_rejected_with_431_above() {
    let app = TestApp::empty().await;
    let build_head = |length: usize| {
        let start = "GET /healthz HTTP/1.1\r\nHost: test\r\nPadding: ";
        format!("{start}{}\r\n\r\n", "x".repeat(length - start.len() - 4))
    };
    let mut stream = connect(&app).await;
    // The limit applies to each request, not to the connection.
    for _ in 0..3 {
        stream.write_all(build_head(64 << 10).as_bytes()).await.unwrap();
        assert_eq!(read_status(&mut stream).await, 200);
        let mut rest = Vec::new();
        while !rest.ends_with(b"ok\n") {
            rest.push(stream.read_u8().await.unwrap());
        }
    }
    stream.write_all(build_head((64 << 10) + 1).as_bytes()).await.unwrap();
    assert_eq!(read_status(&mut stream).await, 431);
}

#[tokio::test]
async fn body_bytes_do_not_count_towards_the_head_limit() {
    let app = TestApp::empty().await;
    // hyper's reads grow on a reused connection, until one holds the head and 64 KiB of the body.
    for _ in 0..20 {
        let response = app.gql("{ __typename }", json!({ "padding": "x".repeat(300_000) })).await;
        assert_eq!(response, "Query");
    }
}

#[tokio::test]
async fn body_that_pauses_for_ten_seconds_gets_408() {
    let app = TestApp::empty().await;
    let started_at = Instant::now();
    assert_eq!(read_status(&mut send_post(&app, b"{", 1).await).await, 408);
    assert!((10..20).contains(&started_at.elapsed().as_secs()), "{:?}", started_at.elapsed());
}

#[tokio::test]
async fn requests_above_the_concurrency_limit_get_503_but_healthz_responds() {
    let db = TestDatabase::migrated().await;
    // 200 files allow 150 connections, and so 75 requests.
    let node = Node::start_with_prelude("ulimit -n 200", &db.url).await;
    let (api, mut long_polls) = (node.api(), Vec::new());
    let body = json!({ "query": "mutation { claimTurns(waitSeconds: 300) { id } }" }).to_string();
    for _ in 0..74 {
        long_polls.push(send_post(&api, body.as_bytes(), 0).await);
    }
    assert_eq!(node.get_status("/metrics").await, 200);
    for _ in 0..2 {
        long_polls.push(send_post(&api, body.as_bytes(), 0).await);
    }
    wait_until("a request is rejected", async || {
        // A probe can take the last permit from a long poll, which must then be replaced.
        long_polls.push(send_post(&api, body.as_bytes(), 0).await);
        node.get_status("/metrics").await == 503
    })
    .await;
    assert_eq!(node.get_status("/healthz").await, 200);
    drop(long_polls);
    wait_until("requests are accepted", async || node.get_status("/metrics").await == 200).await;
}

#[tokio::test]
async fn at_the_connection_limit_stalled_clients_are_evicted_but_not_websockets() {
    // With the lower limit, file descriptors run out before the connection limit is reached.
    for max_files in [100, 60] {
        let db = TestDatabase::migrated().await;
        let node = Node::start_with_prelude(&format!("ulimit -n {max_files}"), &db.url).await;
        let api = node.api();
        api.create_agent("wren", json!({})).await;
        api.create_rule("wren", json!({})).await;
        let url = format!("{}/graphql", api.client.url().replace("http:", "ws:"));
        let mut request = url.into_client_request().unwrap();
        let protocol = "graphql-transport-ws".parse().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", protocol);
        let (mut socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
        let mut exchange = async |message: Value| {
            socket.send(message.to_string().into()).await.unwrap();
            socket.next().await.unwrap().unwrap().to_string()
        };
        let payload = json!({ "authorization": format!("Bearer {ADMIN_TOKEN}") });
        let ack = exchange(json!({ "type": "connection_init", "payload": payload })).await;
        assert_contains_all(&ack, &["connection_ack"]);

        let mut stalled = Vec::new();
        for _ in 0..max_files + 10 {
            stalled.push(connect(&api).await);
        }
        stalled[1].write_all(b"GET /healthz HTTP/1.1\r\nHo").await.unwrap();
        let new_client = Api::new(api.client.url(), ADMIN_TOKEN);
        let routed = new_client.route("slack:C1", "hello", json!({}));
        let routed = tokio::time::timeout(Duration::from_secs(30), routed).await.unwrap();
        assert_eq!(routed["outcome"], "DELIVERED");
        for stream in &mut stalled[..2] {
            assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
        }
        assert_contains_all(&exchange(json!({ "type": "ping" })).await, &["pong"]);
    }
}

#[tokio::test]
async fn request_span_has_the_request_id_and_no_text_or_token() {
    let directory = tempfile::tempdir().unwrap();
    let arguments =
        ["serve", "--listen", "127.0.0.1:0", "--log-format", "json", "--log-level", "debug"];
    let mut command = patchbay_command(&arguments);
    command.env("PATCHBAY_DATA_DIR", directory.path()).env("PATCHBAY_ADMIN_TOKEN", ADMIN_TOKEN);
    let mut server = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stderr.take().unwrap()).lines();
    let mut read_event = async |message: &str| loop {
        let line = lines.next_line().await.unwrap().expect("the server is running");
        assert!(!line.contains("confidential") && !line.contains(ADMIN_TOKEN), "{line}");
        let event: Value = serde_json::from_str(&line).unwrap();
        if event["message"] == message {
            break event;
        }
    };
    let api = Api::new(&as_string(&read_event("serving").await["url"]), ADMIN_TOKEN);

    let query = r#"{ explainRoute(input: {chat: "irc:a", text: "confidential"}) { outcome } }"#;
    let request = api.client.request(Method::GET, "/graphql").query(&[("query", query)]);
    let response = request.send().await.unwrap();
    let id = response.headers()["x-request-id"].to_str().unwrap();
    let event = read_event("response").await;
    let span = json!({ "name": "request", "id": id, "method": "GET", "route": "/graphql" });
    assert_eq!((&event["span"], &event["status"]), (&span, &json!(200)));

    let request = api.client.request(Method::GET, "/confidential");
    request.header("x-request-id", "from-proxy").send().await.unwrap();
    assert_eq!(read_event("response").await["span"]["id"], "from-proxy");
}
