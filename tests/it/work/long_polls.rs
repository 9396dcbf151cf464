//! Claims that wait for work.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn failing_claim_does_not_lose_the_message() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.db.add_trigger("refuse", "INSERT ON turns", "UPDATE id_counter SET last_id = NULL").await;
    let poll = r#"mutation { claimTurns(agent: "wren", waitSeconds: 20) { id } }"#;
    let (first, second, routed) =
        tokio::join!(app.get_error_code(poll), app.get_error_code(poll), async {
            app.claim("moss").await;
            app.route("irc:a", "hi", json!({})).await
        });
    assert_eq!(
        [first, second, as_string(&routed["outcome"])],
        ["INTERNAL", "INTERNAL", "DELIVERED"]
    );
    assert_eq!((app.db.count("deliveries").await, app.db.count("turns").await), (1, 0));
}

#[tokio::test]
async fn no_turn_is_handed_out_for_a_message_that_was_not_committed() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.db.add_trigger("refuse", "UPDATE ON id_counter", "UPDATE messages SET hops = NULL").await;
    let poll = r#"mutation { claimTurns(agent: "wren", waitSeconds: 2) { id } }"#;
    let route = r#"mutation { routeMessage(input: { chat: "irc:a", text: "hi" }) { outcome } }"#;
    let (turns, code) = tokio::join!(app.execute(poll), async {
        app.claim("moss").await;
        app.get_error_code(route).await
    });
    assert_eq!((turns, code.as_str()), (json!([]), "INTERNAL"));
    assert_eq!((app.db.count("messages").await, app.db.count("turns").await), (0, 0));
}
