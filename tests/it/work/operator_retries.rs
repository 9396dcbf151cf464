//! An operator's reply whose request is repeated.

use serde_json::json;

use crate::support::*;
use patchbay_core::routing::DAY;

#[tokio::test]
async fn repeated_request_with_an_idempotency_key_writes_one_reply() {
    let app = TestApp::with_wren_in(&["tg:1"], json!({})).await;
    let node = app.start_second_node().await;
    let send = async |api: &Api, key: &str, text: &str| {
        let input = json!({ "chat": "tg:1", "text": text, "idempotencyKey": key });
        let mutation = "mutation($i: OperatorReplyInput!) { sendOperatorReply(input: $i) { id } }";
        api.gql(mutation, json!({ "i": input })).await
    };
    let first = send(&app, "a", "On it.").await;
    assert_eq!(send(&node, "a", "On it.").await, first);
    assert_eq!((app.db.count("outbox").await, app.db.count("messages").await), (1, 1));

    send(&app, "b", "On it.").await;
    send(&app, "a", "Done.").await;
    app.clock.advance(DAY + 1);
    send(&app, "a", "On it.").await;
    assert_eq!(app.db.count("outbox").await, 4);
}
