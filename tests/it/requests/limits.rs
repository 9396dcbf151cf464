//! Requests that are too large, too deep or too costly.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn documents_that_would_crash_or_stall_the_parser_are_refused() {
    let app = TestApp::new().await;
    let deep = |open: &str, close: &str| open.repeat(3000) + &close.repeat(3000);
    let chain = |length: usize, body: &dyn Fn(usize) -> String| {
        let fragments: String = (0..length)
            .map(|at| format!("fragment f{at} on Query {{ {} }} ", body(at + 1)))
            .collect();
        format!("{fragments} fragment f{length} on Query {{ __typename }}")
    };
    let doubling = chain(25, &|next| format!("...f{next} ...f{next}"));
    let round = |down: &str, up: &str| {
        format!("{{ turn(id: 1) {{ {} id {} }} }}", down.repeat(4), up.repeat(4))
    };
    for query in [
        round("history { ... on Delivery { session { turns(first: 1) { nodes {", "}}}}}"),
        round("deliveries { session { turns(first: 1) { nodes {", "}}}}"),
        format!("{{ node(id: {}) {{ id }} }}", deep("[", "]")),
        format!("{{ node(id: {}) {{ id }} }}", deep("{a:", "}")),
        format!("query($v: {}) {{ __typename }}", deep("[", "]")),
        format!("# \"\r{{ node(id: {}) {{ id }} }}", deep("[", "]")),
        format!(r#"{{ node(a: """ \""" """, b: "\\", id: {}) {{ id }} }}"#, deep("[", "]")),
        deep("{ ... ", "}"),
        format!("{{ ...f0 }} {doubling}"),
        format!("{{ __typename }} {doubling}"),
        format!("{{ ...f0 }} {}", chain(3000, &|next| format!("...f{next}"))),
        "{ ...a } fragment a on Query { ...a }".to_owned(),
        format!("{{ {} }}", "__typename ".repeat(6000)),
        format!("{{ __typename {} }}", "@skip(if: false) ".repeat(6000)),
        "query($n: Int = 100) { agentGroups(first: $n) { nodes { wirings(first: $n) { nodes { agentGroup {
            wirings(first: $n) { nodes { id } } } } } } } }".to_owned(),
    ] {
        assert_eq!(app.get_error_code(&query).await, "LIMIT_EXCEEDED", "{}", &query[..30]);
    }
    let brackets = format!("{{ agentGroup(slug: \"{0}\") {{ id }} }} # {0}", deep("[", "{"));
    assert_eq!(app.execute(&brackets).await, json!(null));
}

#[tokio::test]
async fn a_hundred_agents_with_a_hundred_wirings_may_be_asked_for() {
    let app = TestApp::new().await;
    let query =
        "{ agentGroups(first: 100) { nodes { id slug wirings(first: 100) { totalCount nodes {
        id sessionMode priority version messagingGroup { id jid name }
        triggerRules { engage pattern names includeSenders } } } } } }";
    assert_eq!(
        select_strings(&as_array(&app.execute(query).await["nodes"]), "/slug"),
        ["moss", "wren"]
    );
}

#[tokio::test]
async fn each_size_is_accepted_up_to_its_limit_and_no_further() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let one = "mutation($m: MessageInput!) { routeMessage(input: $m) { outcome } }";
    let longest = "é".repeat(128 << 10);
    assert_eq!(app.route_and_get_verdicts("irc:a", &longest, json!({})).await, "wren WOKE");
    assert_eq!(
        app.expect_error_code(one, json!({ "m": { "chat": "irc:a", "text": longest + "x" } }))
            .await,
        "LIMIT_EXCEEDED"
    );

    let many = "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome } }";
    let batch = |count| json!({ "m": vec![json!({ "chat": "irc:a", "text": "" }); count] });
    assert_eq!(app.expect_error_code(many, batch(1001)).await, "LIMIT_EXCEEDED");
    for count in [0, 1000] {
        assert_eq!(as_array(&app.gql(many, batch(count)).await).len(), count);
    }
    assert_eq!(app.db.count("messages").await, 1001);

    let nested =
        format!(r#"{{"query":"{{__typename}}","variables":{{"v":{}}}}}"#, "[".repeat(100_000));
    for (body, status) in [(" ".repeat((16 << 20) + 1), 413), (nested, 400)] {
        let request = app.client.request(reqwest::Method::POST, "/graphql");
        let response = request.header("content-type", "application/json").body(body).send().await;
        assert_eq!(response.unwrap().status(), status);
    }
}

#[tokio::test]
async fn the_longest_ids_fit_every_index() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sessionMode": "PER_THREAD", "senderPolicy": null })).await;
    // Random, since PostgreSQL compresses what it indexes.
    let id = || (0..32).map(|_| uuid::Uuid::new_v4().simple().to_string()).collect::<String>();
    let more = json!({ "account": id(), "threadId": id(), "sender": id(), "externalId": id() });
    assert_eq!(app.route(&format!("irc:{}", id()), "x", more).await["outcome"], "HELD");
    let approval = app.query_column("approvals", "id").await.remove(0);
    app.execute_with_id(approval, "mutation { approveSender(id: $id) { outcome } }").await;
    assert_eq!(
        reply_statuses(
            &app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "y" }])).await
        ),
        ["PENDING"]
    );
}
