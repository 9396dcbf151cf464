//! PostgreSQL's roles, schemas and poolers.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use serde_json::json;

use super::start_server;
use crate::support::*;

async fn assert_conversation_works(app: &TestApp) {
    app.create_agent("wren", json!({})).await;
    app.create_rule("wren", json!({})).await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "yes" }])).await;
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["yes"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn role_with_the_three_core_tables_edits_them_and_cannot_alter_the_audit_log() {
    let app = start_server(&Arc::new(TestDatabase::postgres().await)).await;
    let role = format!("editor_{}", uuid::Uuid::new_v4().simple());
    app.db
        .sql(&format!(
            "CREATE ROLE {role}; GRANT SELECT, INSERT, UPDATE, DELETE
         ON agent_groups, messaging_groups, messaging_group_agents TO {role}"
        ))
        .await;
    let run_as_role =
        async |script: &str| app.db.try_sql(&format!("SET ROLE {role}; {script}")).await;
    let wire = "CREATE TEMPORARY TABLE audit_log (shadow INT);
        INSERT INTO agent_groups (slug) VALUES ('ash'), ('unused'); DELETE FROM agent_groups WHERE slug = 'unused';
        INSERT INTO messaging_groups (channel_type, platform_id, sender_policy) VALUES ('irc', 'a', 'public');
        INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id) SELECT a.id, m.id FROM agent_groups a, messaging_groups m;
        UPDATE messaging_group_agents SET trigger_rules = trigger_rules || '{\"engage\": \"always\"}'";
    run_as_role(wire).await.unwrap();
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "ash WOKE");
    assert_eq!(app.db.count("audit_log").await, 6);
    for forbidden in [
        "DELETE FROM audit_log",
        "UPDATE topology_revision SET actor = 'admin'",
        "CREATE TEMPORARY TABLE tokens (id TEXT); CREATE TRIGGER forge AFTER INSERT ON tokens
         REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION patchbay_audit()",
    ] {
        let error = run_as_role(forbidden).await.unwrap_err().to_string();
        assert!(error.contains("permission denied"), "{forbidden}: {error}");
    }
    app.db.sql(&format!("DROP OWNED BY {role}; DROP ROLE {role}")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn installations_in_two_schemas_share_no_lock() {
    let db = Arc::new(TestDatabase::postgres().await);
    let first = start_server(&db).await;
    db.sql("CREATE SCHEMA second").await;
    let release = db.hold_writes().await;
    let second_url = format!("{}?options=-csearch_path%3Dsecond", db.url);
    assert_conversation_works(&start_server(&Arc::new(TestDatabase::at(&second_url))).await).await;
    release.await;
    assert_eq!(first.get_total_count("agentGroups").await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn server_works_behind_pgbouncer_in_session_mode() {
    let db = TestDatabase::postgres().await;
    let mut url = url::Url::parse(&db.url).unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let directory = tempfile::tempdir().unwrap();
    std::fs::set_permissions(directory.path(), std::fs::Permissions::from_mode(0o755)).unwrap();
    let (config, users) = (directory.path().join("pgbouncer.ini"), directory.path().join("users"));
    std::fs::write(
        &users,
        format!("\"{}\" \"{}\"\n", url.username(), url.password().unwrap_or("")),
    )
    .unwrap();
    let settings = format!(
        "[databases]\n* = host={} port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\npool_mode = session\nauth_type = trust\nauth_file = {}\n",
        url.host_str().unwrap(),
        url.port().unwrap_or(5432),
        users.display()
    );
    std::fs::write(&config, settings).unwrap();
    let mut command = tokio::process::Command::new("/usr/sbin/pgbouncer");
    // PgBouncer does not run as root.
    let user = rustix::process::geteuid().is_root().then_some(["-u", "nobody"]);
    let _pooler = command
        .arg("-q")
        .args(user.iter().flatten())
        .arg(config)
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    wait_until("PgBouncer listens", async || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
    .await;

    url.set_port(Some(port)).unwrap();
    let app = start_server(&Arc::new(TestDatabase::at(url.as_str()))).await;
    assert_conversation_works(&app).await;
    assert_eq!(
        app.restart().await.route_and_get_verdicts("irc:b", "x", json!({})).await,
        "wren WOKE"
    );
}
