//! The namespace REST API.

use serde_json::{Value, json};

use crate::support::*;

async fn call(api: &Api, request: &str, body: Value) -> (u16, Value) {
    let (method, path) = request.split_once(' ').unwrap();
    let request = api.client.request(method.parse().unwrap(), &format!("/api/v1/{path}"));
    let response = request.body(body.to_string()).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn get(api: &Api, path: &str) -> Value {
    let (status, answer) = call(api, &format!("GET {path}"), Value::Null).await;
    assert_eq!(status, 200, "{answer}");
    answer
}

#[tokio::test]
async fn a_namespace_is_an_agent() {
    let app = TestApp::empty().await;
    let desk = json!({ "name": "desk", "description": "Front desk" });
    let (status, created) = call(&app, "POST container/namespaces", desk).await;
    assert_eq!((status, get(&app, "container/namespaces").await), (201, json!([created])));
    for (name, text) in [("desk", "Be kind."), ("global", "Be brief.")] {
        let (path, body) =
            (format!("container/namespaces/{name}/instructions"), json!({ "instructions": text }));
        assert_eq!(call(&app, &format!("PUT {path}"), body.clone()).await, (200, body.clone()));
        assert_eq!(get(&app, &path).await, body);
    }
    let merge =
        call(&app, "POST container/namespaces/merge-instructions", json!({ "groupName": "desk" }));
    assert_eq!(merge.await.1["instructions"], "Be brief.\n\nBe kind.");
    let agent = app.gql(r#"{ agentGroup(slug: "desk") { id description } }"#, json!({})).await;
    assert_eq!(agent, json!({ "id": created["id"], "description": "Front desk" }));
}

#[tokio::test]
async fn errors_are_json_and_roles_are_enforced() {
    let app = TestApp::new().await;
    let (viewer, wren) = (
        app.create_token("VIEWER", json!({})).await,
        app.create_token("AGENT", json!({ "agent": "wren" })).await,
    );
    let nobody = Api::new(&app.server.url, "wrong");
    let session = json!({ "group": "moss", "sessionId": "s" });
    for (api, request, body, status) in [
        (&*app, "POST container/namespaces", json!({ "name": "wren" }), 409),
        (&*app, "POST container/namespaces", json!({ "name": "global" }), 400),
        (&*app, "POST container/namespaces", json!({ "nom": "x" }), 400),
        (&*app, "GET container/namespaces/fern/instructions", Value::Null, 404),
        (&*app, "GET container/namespaces/%FF/instructions", Value::Null, 400),
        (&*app, "GET container/audit-log?limit=many", Value::Null, 400),
        (&*app, "DELETE channels", Value::Null, 405),
        (&*app, "GET nothing", Value::Null, 404),
        (&nobody, "GET channels", Value::Null, 401),
        (&viewer, "POST container/namespaces", json!({ "name": "fern" }), 403),
        (&viewer, "POST container/ipc/directories", session.clone(), 403),
        (&wren, "POST container/ipc/directories", session, 404),
        (&wren, "GET container/namespaces/moss/instructions", Value::Null, 404),
        (&wren, "PUT container/namespaces/wren/instructions", json!({ "instructions": "x" }), 403),
        (&wren, "GET channels/sender-allowlist", Value::Null, 403),
    ] {
        let (actual, answer) = call(api, request, body).await;
        assert_eq!(
            (actual, answer["errors"][0]["message"].is_string()),
            (status, true),
            "{request}"
        );
    }
    assert_eq!(
        select_values(&as_array(&get(&wren, "container/namespaces").await), "/name"),
        ["wren"]
    );
}

#[tokio::test]
async fn session_id_cannot_escape_its_directory() {
    let app = TestApp::new().await;
    let make = async |id: &str| {
        call(&app, "POST container/ipc/directories", json!({ "group": "wren", "sessionId": id }))
            .await
            .0
    };
    let (data, long) = (app.data_dir.path(), "x".repeat(300));
    for id in
        ["", ".", "..", "../moss", "a/b", "a\\b", "a\0", &long, data.join("out").to_str().unwrap()]
    {
        assert_eq!(make(id).await, 400, "{id}");
    }
    assert_eq!([make("s.1").await, make("s.1").await], [201, 201]);
    let wren = data.join("sessions/wren");
    assert!(
        ["input", "messages", "tasks"].iter().all(|name| wren.join("s.1/ipc").join(name).is_dir())
    );

    std::os::unix::fs::symlink(data, wren.join("link")).unwrap();
    assert_eq!((make("link").await, data.join("ipc").exists()), (409, false));
}

#[tokio::test]
async fn accounts_senders_and_changes_are_listed() {
    let app = TestApp::new().await;
    app.create("ChannelAccount", json!({ "channelType": "tg", "classification": "INTERNAL" }))
        .await;
    app.create_chat("slack:C1", json!({ "account": "work" })).await;
    let rules =
        json!({ "includeSenders": ["slack:U1", "slack:U2"], "excludeSenders": ["slack:U2"] });
    app.create_wiring("wren", "slack:C1", json!({ "account": "work", "triggerRules": rules }))
        .await;

    let accounts = as_array(&get(&app, "channels").await);
    assert_eq!(select_values(&accounts, "/account"), ["work", "default"]);
    assert_eq!(select_values(&accounts, "/classification"), ["public", "internal"]);
    let admitted = json!({ "sender": "slack:U1", "by": "wiring", "chat": "slack:C1", "account": "work", "agent": "wren" });
    assert_eq!(get(&app, "channels/sender-allowlist").await, json!([admitted]));
    let newest = get(&app, "container/audit-log?limit=1").await[0].take();
    let older = get(&app, &format!("container/audit-log?before={}", newest["revision"])).await;
    assert_eq!(
        [&newest["table"], &older[0]["table"]],
        ["messaging_group_agents", "messaging_groups"]
    );
}
