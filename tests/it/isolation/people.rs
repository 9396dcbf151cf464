//! Edits of people never merge them or lift a block as a side effect.

use serde_json::json;

use crate::support::*;

const LINK: &str = "mutation($i: [String!]!, $m: Boolean) \
    { linkIdentities(identities: $i, merge: $m) { id identities roles { role } } }";
const APPLY: &str = "mutation($d: String!, $p: Boolean) \
    { applyTopology(input: { document: $d, prune: $p }) { __typename } }";
const DELETE: &str = "mutation { deletePerson(id: $id) }";
const UNLINK: &str = "mutation { unlinkIdentity(identity: $id) { id } }";

async fn create_two_people() -> TestApp {
    let app = TestApp::new().await;
    app.grant_role("tg:42", "OWNER", None).await;
    app.grant_role("slack:U2", "MEMBER", None).await;
    app
}

async fn is_blocked(app: &TestApp, sender: &str) -> bool {
    app.route("irc:a", "hello", json!({ "sender": sender })).await["reason"] == "BLOCKED"
}

#[tokio::test]
async fn linking_identities_of_two_people_requires_merge() {
    let app = create_two_people().await;
    app.gql(LINK, json!({ "i": ["tg:42", "slack:U1"] })).await;
    let identities = ["slack:U1", "slack:U2"];
    assert_eq!(app.expect_error_code(LINK, json!({ "i": identities })).await, "CONFLICT");
    assert_eq!(app.get_total_count("people").await, 2);
    let merged = app.gql(LINK, json!({ "i": identities, "m": true })).await;
    assert_eq!(merged["identities"], json!(["slack:U1", "slack:U2", "tg:42"]));
}

#[tokio::test]
async fn topology_file_entry_for_two_people_requires_merge() {
    let app = create_two_people().await;
    let document = "people:\n  - identities: ['tg:42', 'slack:U2']\n";
    assert_eq!(app.expect_error_code(APPLY, json!({ "d": document })).await, "CONFLICT");
    assert_eq!(app.get_total_count("people").await, 2);
    app.gql(APPLY, json!({ "d": format!("{document}    merge: true\n") })).await;
    assert_eq!(app.get_total_count("people").await, 1);
}

#[tokio::test]
async fn blocked_person_stays_blocked_after_delete_unlink_and_prune() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let document = app.execute("{ exportTopology }").await;
    let person = json!({ "identities": ["irc:one", "irc:two"], "blocked": true });
    let person_id = app.create("Person", person).await;
    assert_eq!(app.get_error_code_with_id(person_id, DELETE).await, "CONFLICT");
    app.execute_with_id("irc:two", UNLINK).await;
    app.gql(APPLY, json!({ "d": document, "p": true })).await;
    assert_eq!([is_blocked(&app, "one").await, is_blocked(&app, "two").await], [true; 2]);
    assert!(!is_blocked(&app, "three").await);
}

#[tokio::test]
async fn block_in_one_chat_outlasts_the_link_that_extended_it() {
    for deletes_person in [false, true] {
        let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
        let person_id = app.create("Person", json!({ "identities": ["irc:one", "irc:two"] })).await;
        let block = r#"mutation { setChatSender(chat: "irc:a", sender: "irc:one", standing: BLOCKED) { id } }"#;
        app.execute(block).await;
        match deletes_person {
            true => app.execute_with_id(person_id, DELETE).await,
            false => app.execute_with_id("irc:two", UNLINK).await,
        };
        assert!(is_blocked(&app, "two").await, "deletes_person: {deletes_person}");
    }
}
