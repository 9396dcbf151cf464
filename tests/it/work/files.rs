//! Files in replies, as a worker uploads them and a bridge sends them.

use patchbay_core::limits::{MAX_FILE_BYTES, MAX_FILES_PER_TURN};
use patchbay_core::routing::{DAY, MINUTE};
use serde_json::{Value, json};

use crate::support::*;

const CONTENT: &[u8] = b"\x89PNG\0\xff\r\n";
const SEND: &str =
    "mutation($t: ID!, $r: [ReplyInput!]!) { sendReplies(turnId: $t, replies: $r) { id } }";

async fn start_turn(app: &TestApp) -> Value {
    app.route("irc:a", "question", json!({})).await;
    app.claim_single_turn("wren").await
}

async fn complete_with_file(app: &TestApp, text: &str) -> Vec<Value> {
    let turn = start_turn(app).await;
    let file_id = app.upload_file(&turn, "chart.png", CONTENT).await;
    app.complete(&turn, json!([{ "text": text, "files": [file_id] }])).await
}

/// Returns the content, or the error code.
async fn download_file(api: &Api, reply: &Value) -> Result<Vec<u8>, String> {
    let path = format!("/outbox/{}/file", as_string(&reply["id"]));
    api.client.download(&path, TIMEOUT).await.map_err(|error| error.code().unwrap().to_owned())
}

#[tokio::test]
async fn file_follows_its_text_and_any_node_serves_it_to_those_who_may_read_it() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let replies = complete_with_file(&app, "Here it is.").await;
    assert_eq!(select_strings(&replies, "/text"), ["Here it is.", "[file: chart.png]"]);
    let node = app.start_second_node().await;
    let bridge = node.create_token("CHANNEL", json!({ "channelType": "irc" })).await;
    assert_eq!(download_file(&bridge, &replies[1]).await.unwrap_err(), "NOT_FOUND");

    bridge.ack(&bridge.claim_outbound_with_features("irc").await[0]).await;
    let claimed = bridge.claim_outbound_with_features("irc").await.remove(0);
    let path = format!("/outbox/{}/file", as_string(&claimed["id"]));
    let expected =
        json!({ "name": "chart.png", "mimeType": "image/png", "byteCount": 8, "path": path });
    assert_eq!(claimed["file"], expected);
    assert_eq!(download_file(&bridge, &claimed).await.unwrap(), CONTENT);
    for (role, scope, expected) in [
        ("AGENT", json!({ "agent": "wren" }), Ok(CONTENT.to_vec())),
        ("AGENT", json!({ "agent": "moss" }), Err("NOT_FOUND".to_owned())),
        ("CHANNEL", json!({ "channelType": "xmpp" }), Err("NOT_FOUND".to_owned())),
        ("VIEWER", json!({}), Err("FORBIDDEN".to_owned())),
    ] {
        let name = json!({ "name": format!("{role} {scope}") });
        let caller = app.create_token(role, merge_json(scope, name)).await;
        assert_eq!(download_file(&caller, &claimed).await, expected, "{role}");
    }
}

#[tokio::test]
async fn file_fails_visibly_on_a_bridge_without_files_and_can_be_retried() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let replies = complete_with_file(&app, "Here it is.").await;
    let mut texts = Vec::new();
    for _ in 0..3 {
        for reply in app.claim_outbound("irc").await {
            app.ack(&reply).await;
            texts.push(as_string(&reply["text"]));
        }
    }
    assert_eq!(texts, ["Here it is.", "[file: chart.png] could not be sent."]);
    let errors = app.query_column("outboundMessages(filter: { status: FAILED })", "error").await;
    assert_eq!(errors, ["the channel does not accept files"]);
    assert_contains_all(&as_string(&start_turn(&app).await["prompt"]), &["does not accept files"]);

    app.execute_with_id(replies[1]["id"].clone(), "mutation { retryOutbound(ids: [$id]) { id } }")
        .await;
    assert_eq!(app.claim_outbound_with_features("irc").await[0]["file"]["name"], "chart.png");
}

#[tokio::test]
async fn invalid_uploads_and_foreign_files_are_rejected() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let earlier_turn = start_turn(&app).await;
    let earlier_file = app.upload_file(&earlier_turn, "a.txt", b"a").await;
    app.complete(&earlier_turn, json!([])).await;
    let turn = start_turn(&app).await;
    let [wren, moss] = ["wren", "moss"].map(|agent| json!({ "agent": agent, "name": agent }));
    let (wren, moss) =
        (app.create_token("AGENT", wren).await, app.create_token("AGENT", moss).await);
    let upload = async |api: &Api, turn: &Value, name: &str, length| {
        let result = api.client.upload_file(turn["id"].as_str(), name, vec![1; length]).await;
        result.map_or_else(|error| error.code().unwrap().to_owned(), |_| "stored".to_owned())
    };
    for name in ["", "../a", "a\r\nb"] {
        assert_eq!(upload(&wren, &turn, name, 1).await, "BAD_INPUT", "{name:?}");
    }
    assert_eq!(upload(&wren, &turn, "a", 0).await, "BAD_INPUT");
    assert_eq!(upload(&wren, &Value::Null, "a", 1).await, "BAD_INPUT");
    assert_eq!(upload(&wren, &earlier_turn, "a", 1).await, "LEASE_LOST");
    assert_eq!(upload(&moss, &turn, "a", 1).await, "FORBIDDEN");
    assert_eq!(upload(&wren, &turn, "a", MAX_FILE_BYTES + 1).await, "LIMIT_EXCEEDED");
    assert_eq!(upload(&wren, &turn, "a", MAX_FILE_BYTES).await, "stored");
    for length in 1..MAX_FILES_PER_TURN {
        assert_eq!(upload(&wren, &turn, "a", length).await, "stored");
    }
    assert_eq!(upload(&wren, &turn, "b", 1).await, "LIMIT_EXCEEDED");

    let own_file = app.upload_file(&turn, "a", &[1]).await;
    for reply in [
        json!({ "text": "x", "files": [earlier_file] }),
        json!({ "text": "x", "files": [own_file], "agent": "moss" }),
    ] {
        let variables = json!({ "t": turn["id"], "r": [reply] });
        assert_eq!(app.expect_error_code(SEND, variables).await, "BAD_INPUT");
    }
    assert_eq!(app.db.count("outbox").await, 0);
}

#[tokio::test]
async fn retried_turn_sends_an_identical_file_once_and_a_changed_one_again() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let mut turn = start_turn(&app).await;
    for (content, expected_count) in [(b"one", 1), (b"one", 1), (b"two", 2)] {
        let reply =
            json!({ "text": "", "files": [app.upload_file(&turn, "a.txt", content).await] });
        app.gql(SEND, json!({ "t": turn["id"], "r": [reply] })).await;
        assert_eq!(app.db.count("outbox WHERE file_id IS NOT NULL").await, expected_count);
        app.clock.advance(2 * MINUTE);
        turn = app.claim_single_turn("wren").await;
    }
}

#[tokio::test]
async fn files_obey_the_reply_policy_retention_and_erasure() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.execute("mutation { updateSettings(input: { retentionDays: 2 }) { version } }").await;
    complete_with_file(&app, "").await;
    app.ack(&app.claim_outbound_with_features("irc").await[0]).await;
    app.update_chat("irc:a", json!({ "listenOnly": true })).await;
    assert_eq!(reply_statuses(&complete_with_file(&app, "").await), ["LISTEN_ONLY"]);
    app.upload_file(&Value::Null, "unused.txt", b"x").await;

    // The unused file expires, then the sent one. The blocked one is unfinished work.
    for (elapsed, expected_count) in [(0, 3), (DAY, 2), (2 * DAY, 1)] {
        app.clock.advance(elapsed);
        app.run_maintenance().await;
        assert_eq!(app.db.count("files").await, expected_count);
    }
    assert_eq!(complete_with_file(&app, "").await.len(), 1);
    app.erase_person("irc:u1").await;
    assert_eq!(app.db.count("files WHERE id > (SELECT max(id) FROM turns)").await, 0);

    app.update_chat("irc:a", json!({ "listenOnly": false })).await;
    complete_with_file(&app, "").await;
    app.cli("agent delete wren --cascade --yes").await;
    wait_until("the deletion", async || app.db.count("files").await == 0).await;
}

#[tokio::test]
async fn operator_file_from_the_command_line_is_in_a_backup() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let message_id = as_string(&app.route("irc:a", "question", json!({})).await["messageId"]);
    let directory = tempfile::tempdir().unwrap();
    let [file, snapshot] = ["a.png", "snapshot.db"].map(|name| directory.path().join(name));
    std::fs::write(&file, CONTENT).unwrap();
    app.cli(&format!("reply {message_id} --file {}", file.display())).await;

    patchbay_store::transfer::snapshot(&app.db.database(), &snapshot).await.unwrap();
    let (source, target) =
        (patchbay_store::database::Database::sqlite(&snapshot), TestDatabase::new().await);
    patchbay_store::transfer::copy(&source, &target.database(), &|_, _| ()).await.unwrap();
    let restored = TestApp::on(target.into(), app.clock.clone(), directory.into()).await;
    let reply = restored.claim_outbound_with_features("irc").await.remove(0);
    assert_eq!(download_file(&restored, &reply).await.unwrap(), CONTENT);
}
