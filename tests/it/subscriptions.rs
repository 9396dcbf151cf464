//! Subscriptions over graphql-transport-ws.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::support::{Api, TestApp, as_array};

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    async fn open(url: &str, token: &str) -> Self {
        let mut request =
            format!("{}/graphql", url.replace("http", "ws")).into_client_request().unwrap();
        request
            .headers_mut()
            .insert("Sec-WebSocket-Protocol", "graphql-transport-ws".parse().unwrap());
        let mut socket = Self(tokio_tungstenite::connect_async(request).await.unwrap().0);
        socket.send(json!({ "type": "connection_init", "payload": { "authorization": format!("Bearer {token}") } })).await;
        socket
    }

    /// Returns once the subscription is live: a query that is sent after it has been answered twice.
    pub async fn subscribed(api: &Api, selection: &str) -> Self {
        let mut socket = Self::signed_in(api).await;
        socket.start("feed", &format!("subscription {{ {selection} }}")).await;
        for _ in 0..2 {
            socket.start("probe", "{ viewer { role } }").await;
            assert_eq!(socket.receive().await["id"], "probe");
            assert_eq!(socket.receive().await["type"], "complete");
        }
        socket
    }

    pub async fn signed_in(api: &Api) -> Self {
        let mut socket = Self::open(api.client.url(), api.client.token()).await;
        assert_eq!(socket.receive().await["type"], "connection_ack");
        socket
    }

    pub async fn start(&mut self, id: &str, query: &str) {
        self.send(json!({ "type": "subscribe", "id": id, "payload": { "query": query } })).await;
    }

    async fn send(&mut self, message: Value) {
        self.0.send(message.to_string().into()).await.unwrap();
    }

    /// A message, or `{"closed": CODE}`.
    pub async fn receive(&mut self) -> Value {
        match tokio::time::timeout(Duration::from_secs(30), self.0.next())
            .await
            .unwrap()
            .unwrap()
            .unwrap()
        {
            Message::Close(frame) => json!({ "closed": u16::from(frame.unwrap().code) }),
            message => serde_json::from_str(message.to_text().unwrap()).unwrap(),
        }
    }

    pub async fn event(&mut self) -> Value {
        let message = self.receive().await;
        message["payload"]["data"]
            .as_object()
            .unwrap_or_else(|| panic!("{message}"))
            .values()
            .next()
            .unwrap()
            .clone()
    }
}

#[tokio::test]
async fn each_role_hears_of_decisions_what_it_could_query() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "channelType": "slack" })).await;
    app.create_rule("moss", json!({})).await;
    let selection = "messageRouted { text decisions { agent } }";
    let mut admin = Socket::subscribed(&app, selection).await;
    let mut viewer =
        Socket::subscribed(&app.create_token("VIEWER", json!({})).await, selection).await;
    let mut moss =
        Socket::subscribed(&app.create_token("AGENT", json!({ "agent": "moss" })).await, selection)
            .await;

    app.route("slack:C1", "for wren", json!({})).await;
    app.route("tg:1", "for moss", json!({})).await;
    assert_eq!(
        admin.event().await,
        json!({ "text": "for wren", "decisions": [{ "agent": "wren" }] })
    );
    assert_eq!(viewer.event().await, json!({ "text": null, "decisions": [{ "agent": "wren" }] }));
    assert_eq!(moss.event().await["text"], "for moss");
}

#[tokio::test]
async fn sessions_approvals_failures_and_escalations_are_told() {
    let app = TestApp::empty().await;
    app.create_agent("desk", json!({ "escalationMarker": "[HELP]" })).await;
    app.create_chat("tg:1", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.create_wiring("desk", "tg:1", json!({})).await;
    // On PostgreSQL the events have to cross to another node.
    let other = if app.db.is_postgres() { Some(app.start_second_node().await) } else { None };
    let listener = other.as_ref().unwrap_or(&app);
    let mut sessions = Socket::subscribed(listener, "sessionChanged { status }").await;
    let mut approvals =
        Socket::subscribed(listener, "approvalChanged { id approval { sender } }").await;
    let mut failures =
        Socket::subscribed(listener, "failureRaised { ... on OutboundMessage { blockReason } }")
            .await;
    let mut escalations =
        Socket::subscribed(listener, "chatEscalated { messagingGroup { jid paused } }").await;

    app.route("tg:1", "hello", json!({})).await;
    let waiting = approvals.event().await;
    assert_eq!(waiting["approval"]["sender"], "tg:u1");
    app.gql(
        "mutation($i: ID!) { approveSender(id: $i) { outcome } }",
        json!({ "i": waiting["id"] }),
    )
    .await;
    assert_eq!(approvals.event().await, json!({ "id": waiting["id"], "approval": null }));
    assert_eq!(sessions.event().await["status"], "ACTIVE");

    let replies = json!([{ "text": "psst", "chat": "tg:2" }, { "text": "One moment [HELP]" }]);
    app.complete(&app.claim("desk").await[0], replies).await;
    assert_eq!(failures.event().await["blockReason"], "NOT_PERMITTED");
    assert_eq!(
        escalations.event().await["messagingGroup"],
        json!({ "jid": "tg:1", "paused": true })
    );
}

#[tokio::test]
async fn topology_changes_include_plain_sql() {
    let app = TestApp::empty().await;
    let mut socket = Socket::subscribed(&app, "topologyChanged { action table after }").await;
    app.create_agent("wren", json!({})).await;
    app.db.sql("UPDATE agent_groups SET model = 'small'").await;
    assert_eq!(socket.event().await["action"], "CREATE");
    let change = socket.event().await;
    assert_eq!(
        (&change["table"], &change["after"]["model"]),
        (&json!("agent_groups"), &json!("small"))
    );
}

#[tokio::test]
async fn a_bad_or_revoked_token_ends_the_connection_and_the_long_poll() {
    let app = TestApp::new().await;
    assert_eq!(
        Socket::open(&app.server.url, "wrong").await.receive().await,
        json!({ "closed": 4403 })
    );

    let wren = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    let mut socket = Socket::subscribed(&wren, "sessionChanged { id }").await;
    let poll = wren.expect_error_code("mutation { claimTurns(waitSeconds: 60) { id } }", json!({}));
    let revoke = async {
        let token = &as_array(&app.gql("{ tokens { nodes { id } } }", json!({})).await["nodes"])[0];
        app.gql("mutation($i: ID!) { revokeToken(id: $i) }", json!({ "i": token["id"] })).await;
    };
    assert_eq!(tokio::join!(poll, revoke).0, "UNAUTHENTICATED");
    assert_eq!(socket.receive().await, json!({ "closed": 4403 }));
}

#[tokio::test]
async fn the_query_guard_covers_the_socket() {
    let app = TestApp::empty().await;
    let mut socket = Socket::signed_in(&app).await;
    socket
        .start("deep", &format!("{{ agentGroups(first: {}) {{ totalCount }} }}", "[".repeat(5000)))
        .await;
    assert_eq!(
        socket.receive().await["payload"]["errors"][0]["extensions"]["code"],
        "LIMIT_EXCEEDED"
    );
}

#[tokio::test]
async fn a_subscriber_that_never_reads_holds_up_no_one() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    let copies: String = (0..50).map(|n| format!("t{n}: text ")).collect();
    let _stalled = Socket::subscribed(&app, &format!("messageRouted {{ {copies} }}")).await;
    let mut reader = Socket::subscribed(&app, "messageRouted { externalId }").await;
    // Fifty megabytes for the stalled one: far more than its socket holds.
    for n in 0..20 {
        app.route("tg:1", &"x".repeat(50_000), json!({ "externalId": n.to_string() })).await;
        assert_eq!(reader.event().await["externalId"], n.to_string());
    }
}

#[tokio::test]
async fn each_subscription_is_for_the_roles_in_its_row() {
    let rights = [
        ("VG", "messageRouted sessionChanged failureRaised chatEscalated"),
        ("V", "approvalChanged topologyChanged"),
    ];
    let app = TestApp::new().await;
    let fields = as_array(
        &app.gql(r#"{ __type(name: "Subscription") { fields { name } } }"#, json!({})).await["fields"],
    );
    for (role, api) in crate::access::callers(&app).await {
        for name in fields.iter().map(|field| field["name"].as_str().unwrap()) {
            let (allowed, _) = rights
                .iter()
                .find(|(_, names)| names.contains(name))
                .unwrap_or_else(|| panic!("{name} has no row"));
            let selection = format!("{name} {{ __typename }}");
            if allowed.contains(role) {
                Socket::subscribed(&api, &selection).await;
                continue;
            }
            let mut socket = Socket::signed_in(&api).await;
            socket.start("feed", &format!("subscription {{ {selection} }}")).await;
            assert_eq!(
                socket.receive().await["payload"]["errors"][0]["extensions"]["code"],
                "FORBIDDEN",
                "{role} {name}"
            );
        }
    }
}
