//! More request and response bytes than a node can hold.
#![cfg(target_os = "linux")]

use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::node::Node;
use crate::http::{read_status, send_post};
use crate::support::*;

pub const ROUTE_BATCH: &str =
    "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome } }";

/// Starts a node that routes every message to `wren`.
pub async fn start_routing_node() -> (TestDatabase, Node, Api) {
    let db = TestDatabase::migrated().await;
    let node = Node::start(&db.url).await;
    let api = node.api();
    api.create_agent("wren", json!({})).await;
    api.create_rule("wren", json!({})).await;
    (db, node, api)
}

#[tokio::test]
async fn large_uploads_share_a_budget_and_do_not_block_small_requests() {
    let (_db, node, api) = start_routing_node().await;
    let (body, mut uploads) = (vec![b' '; 10 << 20], Vec::new());
    for _ in 0..30 {
        uploads.push(send_post(&api, &body, 1).await);
    }
    assert_eq!(api.route("slack:C1", "hello", json!({})).await["outcome"], "DELIVERED");
    assert!(node.peak_megabytes() < 256, "{} MB", node.peak_megabytes());
    let mut rejected_count = 0;
    for upload in &mut uploads {
        let _ = upload.write_all(b" ").await;
        rejected_count += usize::from(read_status(upload).await == 503);
    }
    assert!(rejected_count > 10, "{rejected_count}");
    assert_eq!(read_status(&mut send_post(&api, &body, 0).await).await, 400);
}

#[tokio::test]
async fn body_with_too_many_json_values_is_rejected_before_parsing() {
    let (_db, node, api) = start_routing_node().await;
    let body = format!(r#"{{"query":"","variables":{{"a":[{}0]}}}}"#, "0,".repeat(4 << 20));
    assert_eq!(read_status(&mut send_post(&api, body.as_bytes(), 0).await).await, 413);
    assert!(node.peak_megabytes() < 256, "{} MB", node.peak_megabytes());
    let commas = json!({ "chat": "slack:C1", "text": format!("\"{}", ",".repeat(200_000)) });
    api.gql(ROUTE_BATCH, json!({ "m": vec![commas; 3] })).await;
}

/// Requests `response_count` responses of 30 MB without reading them. Returns the growth of the
/// node's peak memory, in megabytes.
async fn leave_responses_unread(response_count: usize) -> usize {
    let (_db, node, api) = start_routing_node().await;
    api.route("slack:C1", &"\u{1}".repeat(250_000), json!({})).await;
    let aliases: String = (0..20).map(|index| format!("text{index}: text ")).collect();
    let query = json!({ "query": format!("{{ messages {{ nodes {{ {aliases} }} }} }}") });
    let (initial_megabytes, mut streams) = (node.peak_megabytes(), Vec::new());
    for _ in 0..response_count {
        let mut stream = send_post(&api, query.to_string().as_bytes(), 0).await;
        assert_eq!(read_status(&mut stream).await, 200);
        assert_eq!(api.route("slack:C2", "hello", json!({})).await["outcome"], "DELIVERED");
        streams.push(stream);
    }
    // `streams` is still open, so this requires the node to close some of those connections.
    wait_until("memory is released", async || {
        api.read_metric("patchbay_response_memory_bytes").await < 100e6
    })
    .await;
    node.peak_megabytes() - initial_megabytes
}

#[tokio::test]
async fn clients_that_do_not_read_their_responses_are_evicted() {
    leave_responses_unread(4).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_unread_responses_keep_memory_bounded() {
    let growth = leave_responses_unread(40).await;
    // The node's limit, the response that is being encoded, and allocator overhead.
    assert!(growth < 160 + 30 + 60, "{growth} MB more, for responses of 1,200 MB");
}
