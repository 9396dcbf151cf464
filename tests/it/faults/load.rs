//! Channels, workers and an admin that keep nodes busy, retry, and note what they were acknowledged.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::future::join_all;
use patchbay_client::ClientError;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::invariants;
use super::node::{Address, Node};
use crate::support::wait_until;
use crate::support::{TestDatabase, as_array, as_string};

const MODES: [&str; 4] = ["SHARED", "PER_THREAD", "AGENT_SHARED", "PER_PERSON"];

/// The messages, turns and replies by which the load advances between two faults.
const PROGRESS_PER_FAULT: [usize; 3] = [100, 25, 25];
const STREAM_COUNT: usize = 8;
const BATCH_SIZE: usize = 5;

pub const ROUTE: &str =
    "mutation($m: MessageInput!) { routeMessage(input: $m) { outcome messageId } }";
const ROUTE_BATCH: &str =
    "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome messageId } }";
pub const COMPLETE: &str =
    "mutation($t: ID!, $r: [ReplyInput!]) { completeTurn(id: $t, replies: $r) { id } }";
pub const ACK: &str = "mutation($i: ID!) { ackOutbound(id: $i) { id } }";

/// What the clients have received a successful response for.
#[derive(Clone, Default)]
pub struct Acknowledged {
    /// Message ids by external id.
    pub messages: HashMap<String, String>,
    pub claimed: HashSet<String>,
    pub completed: HashSet<String>,
    pub sent: HashSet<String>,
}

impl Acknowledged {
    fn counts(&self) -> [usize; 3] {
        [self.messages.len(), self.completed.len(), self.sent.len()]
    }
}

#[derive(Default)]
struct Clients {
    nodes: Vec<Address>,
    calls: AtomicUsize,
    acknowledged: Mutex<Acknowledged>,
    interrupted_counts: Mutex<HashMap<&'static str, usize>>,
}

pub struct Load {
    clients: Arc<Clients>,
    producers: JoinSet<()>,
    consumers: JoinSet<()>,
}

impl Load {
    pub async fn start(nodes: &[&Node]) -> Self {
        let nodes = nodes.iter().map(|node| node.address.clone()).collect();
        let clients = Arc::new(Clients { nodes, ..Clients::default() });
        let api = clients.nodes[0].lock().unwrap().clone().unwrap();
        api.create_agent("wren", json!({})).await;
        api.create_agent("moss", json!({})).await;
        api.create_rule("moss", json!({})).await;
        for (index, mode) in MODES.iter().enumerate() {
            api.create_chat(&format!("slack:C{index}"), json!({})).await;
            api.create_wiring("wren", &format!("slack:C{index}"), json!({ "sessionMode": mode }))
                .await;
        }
        let wiring = api.create_wiring("moss", "slack:C0", json!({})).await;
        let (mut producers, mut consumers) = (JoinSet::new(), JoinSet::new());
        producers.spawn(clients.clone().rewire(wiring));
        // Each stream is sent twice, so every message races with its duplicate.
        for _ in 0..2 {
            producers.spawn(clients.clone().send_batches(0));
            for stream in 1..STREAM_COUNT {
                producers.spawn(clients.clone().send(stream));
            }
        }
        for _ in 0..4 {
            consumers.spawn(clients.clone().work());
            consumers.spawn(clients.clone().deliver());
        }
        let mut load = Self { clients, producers, consumers };
        load.advance().await;
        load
    }

    pub fn acknowledged(&self) -> Acknowledged {
        self.clients.lock_acknowledged().clone()
    }

    /// How many calls of this operation have lost their connection.
    pub fn count_interrupted(&self, operation: &'static str) -> usize {
        self.clients.interrupted_counts.lock().unwrap().get(operation).copied().unwrap_or(0)
    }

    /// Waits until [`PROGRESS_PER_FAULT`] more of every kind of work has been acknowledged.
    pub async fn advance(&mut self) {
        let start = self.clients.lock_acknowledged().counts();
        wait_until("more work is acknowledged", async || {
            self.propagate_panics();
            let now = self.clients.lock_acknowledged().counts();
            (0..PROGRESS_PER_FAULT.len())
                .all(|kind| now[kind] >= start[kind] + PROGRESS_PER_FAULT[kind])
        })
        .await;
    }

    /// Stops the messages, drains the queues, and checks the database.
    pub async fn finish(mut self, db: &TestDatabase) {
        self.advance().await;
        self.producers.shutdown().await;
        let open = "(SELECT id FROM sessions WHERE done_seq < last_wake_seq \
                    UNION ALL SELECT id FROM outbox WHERE status = 'pending') waiting";
        // One session's backlog is processed turn by turn, so the timeout applies to progress, not to completion.
        while db.count(open).await > 0 {
            let before = self.clients.lock_acknowledged().counts();
            tokio::time::sleep(Duration::from_millis(250)).await;
            wait_until("the work goes on", async || {
                self.propagate_panics();
                let has_progressed = self.clients.lock_acknowledged().counts() != before;
                has_progressed || db.count(open).await == 0
            })
            .await;
        }
        self.consumers.shutdown().await;
        let acknowledged = self.acknowledged();
        invariants::check(db, &acknowledged).await;
        let [messages, turns, replies] = acknowledged.counts();
        println!("{messages} messages, {turns} turns and {replies} replies");
    }

    fn propagate_panics(&mut self) {
        for clients in [&mut self.producers, &mut self.consumers] {
            clients.try_join_next().transpose().unwrap();
        }
    }
}

impl Clients {
    fn lock_acknowledged(&self) -> MutexGuard<'_, Acknowledged> {
        self.acknowledged.lock().unwrap()
    }

    /// Retries on the nodes in rotation. Returns null for a lost lease; any other permanent error fails the test.
    async fn call(&self, query: &'static str, variables: Value) -> Value {
        loop {
            let node = &self.nodes[self.calls.fetch_add(1, Relaxed) % self.nodes.len()];
            let api = node.lock().unwrap().clone();
            if let Some(api) = api {
                match api.try_gql(query, variables.clone()).await {
                    Ok(value) => return value,
                    Err(error) if error.code() == Some("LEASE_LOST") => return Value::Null,
                    Err(ClientError::Transport(error)) if !error.is_connect() => {
                        *self.interrupted_counts.lock().unwrap().entry(query).or_default() += 1;
                    }
                    Err(error) => assert!(error.is_transient(), "{query}: {error:?}"),
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn send(self: Arc<Self>, stream: usize) {
        for n in 0..usize::MAX {
            let message = message(stream, n);
            let routed = self.call(ROUTE, json!({ "m": message })).await;
            self.record_routed(&message, &routed);
        }
    }

    async fn send_batches(self: Arc<Self>, stream: usize) {
        for first in (0..).step_by(BATCH_SIZE) {
            let messages: Vec<_> =
                (first..first + BATCH_SIZE).map(|n| message(stream, n)).collect();
            let routed = as_array(&self.call(ROUTE_BATCH, json!({ "m": messages })).await);
            assert_eq!(routed.len(), BATCH_SIZE);
            messages
                .iter()
                .zip(&routed)
                .for_each(|(message, routed)| self.record_routed(message, routed));
        }
    }

    fn record_routed(&self, message: &Value, routed: &Value) {
        assert!(["DELIVERED", "DUPLICATE"].contains(&&*as_string(&routed["outcome"])), "{routed}");
        let (external_id, id) =
            (as_string(&message["externalId"]), as_string(&routed["messageId"]));
        let earlier = self.lock_acknowledged().messages.insert(external_id, id);
        assert!(earlier.is_none_or(|earlier| routed["messageId"] == earlier), "stored twice");
    }

    async fn work(self: Arc<Self>) {
        let claim = "mutation { claimTurns(limit: 12, leaseSeconds: 2, waitSeconds: 1) { id } }";
        loop {
            let mut completions = Vec::new();
            for turn in as_array(&self.call(claim, json!({})).await) {
                completions.push(self.complete(as_string(&turn["id"])));
            }
            join_all(completions).await;
        }
    }

    /// The reply's text is the turn's id.
    async fn complete(&self, id: String) {
        assert!(
            self.lock_acknowledged().claimed.insert(id.clone()),
            "turn {id} went to two workers"
        );
        if !self.call(COMPLETE, json!({ "t": id, "r": [{ "text": id }] })).await.is_null() {
            self.lock_acknowledged().completed.insert(id);
        }
    }

    async fn deliver(self: Arc<Self>) {
        let claim = r#"mutation { claimOutbound(channelType: "slack", leaseSeconds: 2, waitSeconds: 1) { id } }"#;
        loop {
            let mut acks = Vec::new();
            for reply in as_array(&self.call(claim, json!({})).await) {
                acks.push(self.call(ACK, json!({ "i": reply["id"] })));
            }
            let sent = join_all(acks).await;
            self.lock_acknowledged().sent.extend(sent.iter().map(|reply| as_string(&reply["id"])));
        }
    }

    async fn rewire(self: Arc<Self>, wiring: String) {
        let update =
            "mutation($w: ID!, $i: UpdateWiringInput!) { updateWiring(id: $w, input: $i) { id } }";
        for n in 0..usize::MAX {
            let input = json!({ "sessionMode": MODES[n % 4], "enabled": n % 5 != 0 });
            self.call(update, json!({ "w": wiring, "i": input })).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

/// Every fifth goes to a chat that is new, and threads keep opening. All streams meet in both.
fn message(stream: usize, n: usize) -> Value {
    let id = format!("{stream}-{n}");
    let chat = if n % 5 == 4 { format!("slack:N{n}") } else { format!("slack:C{}", n % 5) };
    json!({
        "chat": chat, "threadId": format!("t{}", n / 5), "sender": format!("u{}", n % 7),
        "externalId": id, "text": format!("message {id}"),
    })
}
