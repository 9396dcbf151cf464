//! `--dry-run`, `history`, `diff`, `revert` and `policy`.

use serde_json::json;

use super::*;

#[tokio::test]
async fn every_editing_command_has_a_dry_run_that_writes_nothing() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:paused"], json!({})).await;
    app.route("irc:a", "invoice", json!({})).await;
    let rule_id = app.create_rule("moss", json!({ "channelType": "slack" })).await;
    app.link_identities(&["irc:u1", "irc:u2"]).await;
    app.grant_role("irc:u1", "ADMIN", None).await;
    apply(&app, json!([
        { "linkAgents": { "from": "wren", "to": "moss" } },
        { "pauseChat": { "chat": "irc:paused" } },
        { "createIsolationPolicy": { "name": "p", "first": { "chats": ["x:1"] }, "second": { "chats": ["x:2"] } } },
    ])).await;
    std::fs::write(
        app.data_dir.path().join("file.yaml"),
        "chats: [{chat: 'irc:a', blocked: true}]",
    )
    .unwrap();
    let revision = get_revision(&app).await;
    let unanswered = "Of last week's 1 message, 1 is no longer answered.";
    for (command, expected) in [
        ("wire irc:a moss --priority 1 --pattern invoice", "1 goes to another agent"),
        ("wiring edit irc:a wren --mode per-person", "wakes wren (per-person"),
        ("wiring delete irc:a wren", unanswered),
        ("apply file.yaml", unanswered),
        ("agent create fern", "none changes"),
        ("agent edit wren --model m", "model: (default) => m"),
        ("agent delete wren --cascade", "permanently deleted: 1 session"),
        ("agent link moss wren", "+ link moss -> wren"),
        ("agent unlink wren moss", "- link wren -> moss"),
        ("chat create irc:b", "+ chat irc:b"),
        ("chat edit irc:a --blocked", unanswered),
        ("chat delete irc:a --cascade", unanswered),
        ("chat pause irc:a", unanswered),
        ("chat resume irc:paused", "paused: true => (default)"),
        ("chat block irc:a irc:u1", unanswered),
        ("rule create moss --platform irc", "+ rule"),
        (&format!("rule edit {rule_id} --priority 2"), "priority: (default) => 2"),
        (&format!("rule delete {rule_id}"), "- rule"),
        ("person grant irc:u3 owner", "+ role"),
        ("person revoke irc:u1 admin", "- role"),
        ("person link irc:u1 irc:u3", "+ identity irc:u3"),
        ("person unlink irc:u2", "- identity irc:u2"),
        ("person block irc:u1", unanswered),
        ("person delete irc:u1", "- person"),
        ("policy create q --first x:1 --second all", "+ policy q"),
        ("policy edit p --min-level 2", "minLevel: (default) => 2"),
        ("settings --time-zone Europe/Berlin", "Europe/Berlin"),
        ("policy delete p", "- policy p"),
        (&format!("revert {revision}"), "- policy p"),
    ] {
        assert_contains_all(&app.cli(&format!("{command} --dry-run")).await, &[expected]);
    }
    assert_eq!(app.try_cli("person erase irc:u1 --yes --dry-run").await.exit_code, 2);
    let plan = app.cli_json("wiring delete irc:a wren --dry-run").await;
    assert_eq!(
        (&plan["applied"], &plan["effects"]["replay"]["changedCount"]),
        (&json!(false), &json!(1))
    );
    assert_eq!(get_revision(&app).await, revision);
}

#[tokio::test]
async fn diff_export_and_revert_follow_the_history() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let exported = app.cli("export").await;
    app.cli("wiring edit irc:a wren --priority 4").await;
    app.cli("agent delete moss --yes").await;
    assert_contains_all(
        &app.cli("history").await,
        &["admin", "changed 1 wiring", "deleted 1 agent"],
    );
    assert_contains_all(&app.cli("diff 4").await, &["priority: (default) => 4", "- agent moss"]);
    assert_contains_all(&app.cli("diff 6 4").await, &["priority: 4 => (default)", "+ agent moss"]);
    assert_eq!(app.cli("export --revision 4").await, exported);

    assert_eq!(app.try_cli("revert 5..6").await.exit_code, 2, "it needs a confirmation");
    assert_eq!(app.try_cli("revert 99 --yes").await.exit_code, 3);
    assert_contains_all(&app.cli("revert 5..6 --yes").await, &["Not restored", "Reverted."]);
    assert_eq!(
        (app.cli("export").await, app.cli("diff 4").await),
        (exported, "No difference.\n".to_owned())
    );
}

#[tokio::test]
async fn policy_from_the_command_line_rejects_a_wiring_until_it_is_deleted() {
    let app = TestApp::with_wren_in(&["slack:FINANCE"], json!({})).await;
    app.cli("policy create customers --first platform=wa --second slack:FINANCE --second slack:HR")
        .await;
    assert_contains_all(
        &app.cli("policy list").await,
        &["platform=whatsapp", "slack:FINANCE slack:HR"],
    );
    let rejected = app.try_cli("wire wa:1 wren").await;
    assert_eq!(rejected.exit_code, 1);
    assert_contains_all(&rejected.stderr, &["isolation policy `customers`"]);
    for invalid in [
        "--first all",
        "--first color=red --second all",
        "--first platform=a --first platform=b --second all",
    ] {
        assert_eq!(app.try_cli(&format!("policy create other {invalid}")).await.exit_code, 2);
    }
    app.cli("policy delete customers --yes").await;
    app.cli("wire wa:1 wren").await;
}
