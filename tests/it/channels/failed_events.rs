//! Events that cannot be read or routed are stored, listed, retried, discarded and erased.

use patchbay_core::routing::DAY;
use serde_json::{Value, json};

use super::platforms::*;
use super::whatsapp::{build_message, post_event};
use super::{ConnectorFixture, assert_has_fields, slack, write_config};
use crate::support::{TestDatabase, as_string, assert_contains_all, select_values};

fn build_invalid_message(id: &str, sender: &str) -> Value {
    build_message(id, json!({ "from": sender, "type": "image", "image": "private text" }))
}

async fn post_messages(fixture: &ConnectorFixture, messages: impl IntoIterator<Item = Value>) {
    post_event(fixture, "100", json!({ "messages": Value::from_iter(messages) })).await;
}

#[tokio::test]
async fn unreadable_and_unroutable_events_are_stored_once_and_hidden_from_a_viewer() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let messages = [
        build_invalid_message("a", "44"),
        build_message("b", json!({ "text": { "body": "x".repeat(300_000) } })),
        build_message("c", json!({ "group_id": "G1" })),
        build_message("d", json!({ "from": null })),
    ];
    for _ in 0..2 {
        post_messages(&fixture, messages.clone()).await;
    }
    let events = fixture.wait_for_failed_events(4).await;
    for (event, cause) in events.iter().zip(["no `from`", "groups", "text", "cannot decode"]) {
        assert!(as_string(&event["error"]).contains(cause), "{}", event["error"]);
    }
    assert!(as_string(&events[3]["payload"]).contains("private text"));

    let viewer = fixture.create_token("VIEWER", json!({})).await;
    let page =
        viewer.execute("{ failedEvents(first: 1) { totalCount nodes { payload error } } }").await;
    assert_eq!(page, json!({ "totalCount": 4, "nodes": [{ "payload": null, "error": null }] }));
    for field in ["retryFailedEvents", "discardFailedEvents"] {
        let mutation = format!("mutation {{ {field}(ids: [$id]) {{ payload }} }}");
        assert_eq!(
            viewer.get_error_code_with_id(events[0]["id"].clone(), &mutation).await,
            "FORBIDDEN"
        );
        assert_eq!(fixture.get_error_code_with_id("0", &mutation).await, "NOT_FOUND");
    }
    let search = r#"failedEvents(filter: { search: "GROUPS" })"#;
    assert_eq!(
        (fixture.get_total_count(search).await, viewer.get_total_count(search).await),
        (1, 0)
    );
    let agent = fixture.create_token("AGENT", json!({ "agent": "wren" })).await;
    assert_eq!(agent.get_error_code("{ failedEvents { totalCount } }").await, "FORBIDDEN");
}

#[tokio::test]
async fn event_is_not_acknowledged_while_it_cannot_be_stored() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let payload = slack::build_callback("1.1", json!({ "text": 5 }));
    for (from, to, expected) in
        [("failed_events", "renamed", 503), ("renamed", "failed_events", 200)]
    {
        fixture.db.sql(&format!("ALTER TABLE {from} RENAME TO {to}")).await;
        let request = build_slack_webhook(&fixture.server.url, &payload, 0);
        assert_eq!(send_and_get_status(request).await, expected);
    }
    assert_eq!(fixture.wait_for_failed_events(1).await[0]["sender"], "U1");
}

#[tokio::test]
async fn retry_fails_again_until_the_cause_is_fixed() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    post_event(&fixture, "200", json!({ "messages": [build_message("hello", json!({}))] })).await;
    let event = fixture.wait_for_failed_events(1).await.remove(0);
    fixture.retry_failed_event(&event).await;
    let expected = json!({ "attempts": 2, "error": "no account has phone_number_id 200" });
    assert_has_fields(&fixture.wait_for_failed_events(1).await[0], expected);

    let [default, sales] =
        ["default", "sales"].map(|name| WHATSAPP.format_account(name, &fixture.platform));
    write_config(fixture.data_dir.path(), &(default + &sales.replace("= 100", "= 200")));
    let fixture = fixture.restart().await;
    fixture.retry_failed_event(&event).await;
    fixture.wait_for_failed_events(0).await;
    assert_has_fields(
        &fixture.wait_for_messages(1).await[0],
        json!({ "text": "hello", "account": "sales" }),
    );
}

#[tokio::test]
async fn erasure_deletes_only_the_events_of_that_person() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let without_sender = |id: &str| json!({ "author": id });
    let messages = [
        build_invalid_message("a", "44"),
        without_sender("44"),
        build_invalid_message("b", "55"),
        without_sender("4455"),
        crate::support::merge_json(
            build_invalid_message("c", "66"),
            json!({ "context": { "from": "44" } }),
        ),
    ];
    post_messages(&fixture, messages).await;
    fixture.execute(r#"mutation { erasePerson(identity: "wa:44") { __typename } }"#).await;
    let events = fixture.wait_for_failed_events(3).await;
    assert_eq!(select_values(&events, "/sender"), [json!("66"), Value::Null, json!("55")]);
    assert!(as_string(&events[1]["payload"]).contains("4455"));
    let is_marked = |event: &Value| as_string(&event["error"]).contains("names an erased person");
    assert_eq!(Vec::from_iter(events.iter().map(is_marked)), [true, false, false]);
}

#[tokio::test]
async fn failed_events_are_bounded_in_size_count_and_age() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    post_messages(
        &fixture,
        [build_message("a", json!({ "text": { "body": "x".repeat(1 << 20) } }))],
    )
    .await;
    let oversized = fixture.wait_for_failed_events(1).await.remove(0);
    assert!(
        oversized["payload"].is_null() && as_string(&oversized["error"]).contains("was not stored")
    );
    let retry = "mutation { retryFailedEvents(ids: [$id]) { id } }";
    assert_eq!(fixture.get_error_code_with_id(oversized["id"].clone(), retry).await, "CONFLICT");

    post_messages(&fixture, (0..1000).map(|id| build_invalid_message(&id.to_string(), "44"))).await;
    fixture.wait_for_connector("default", "CONNECTED", "evicted 1 older").await;
    fixture.clock.advance(6 * DAY);
    fixture.run_maintenance().await;
    assert_eq!(fixture.get_total_count("failedEvents").await, 1000);
    fixture.clock.advance(2 * DAY);
    fixture.run_maintenance().await;
    assert_eq!(fixture.get_total_count("failedEvents").await, 0);
}

#[tokio::test]
async fn command_line_reports_lists_retries_and_discards_failed_events() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    post_messages(&fixture, [build_invalid_message("a", "44")]).await;
    let id = as_string(&fixture.wait_for_failed_events(1).await[0]["id"]);
    let doctor = fixture.try_cli("doctor").await;
    assert_eq!(doctor.exit_code, 6);
    assert_contains_all(&doctor.stdout, &["Failed platform events: 1"]);
    assert_contains_all(
        &fixture.cli("failure list").await,
        &["event", "whatsapp/default", "cannot decode"],
    );
    fixture.cli(&format!("failure retry {id}")).await;
    assert_eq!(fixture.wait_for_failed_events(1).await[0]["attempts"], 2);
    fixture.cli("failure discard --all").await;
    fixture.wait_for_failed_events(0).await;
}

#[tokio::test]
async fn database_copy_includes_failed_events() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    post_messages(&fixture, [build_invalid_message("a", "44")]).await;
    let target = TestDatabase::new().await;
    patchbay_store::transfer::copy(&fixture.db.database(), &target.database(), &|_, _| ())
        .await
        .unwrap();
    let query = "SELECT payload FROM failed_events";
    assert_eq!(
        target.sql(query).await,
        [as_string(&fixture.wait_for_failed_events(1).await[0]["payload"])]
    );
}
