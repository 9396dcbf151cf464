//! Browser sessions, and the expiry and last use of tokens. `dashboard/tests` covers OpenID Connect.

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::support::*;
use patchbay_core::routing::{DAY, MINUTE};

struct Session {
    cookie: String,
    authorization: String,
}

impl Session {
    async fn create(api: &Api) -> Self {
        let request = Client::new().post(format!("{}/auth/session", api.client.url()));
        let request =
            request.bearer_auth(api.client.token()).header("origin", "https://example.org");
        let response = request.send().await.unwrap().error_for_status().unwrap();
        let cookie = response.headers()["set-cookie"].to_str().unwrap().to_owned();
        assert!(cookie.ends_with("; HttpOnly; SameSite=Strict; Secure"), "{cookie}");
        let body: Value = response.json().await.unwrap();
        Self {
            cookie: cookie.split(';').next().unwrap().to_owned(),
            authorization: format!("Session {}", as_string(&body["csrfToken"])),
        }
    }

    async fn send(&self, request: RequestBuilder) -> u16 {
        get_status(
            request.header("cookie", &self.cookie).header("authorization", &self.authorization),
        )
        .await
    }
}

fn build_query(app: &TestApp) -> RequestBuilder {
    Client::new()
        .post(format!("{}/graphql", app.server.url))
        .json(&json!({ "query": "{ viewer { name } }" }))
}

async fn get_status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn session_needs_both_parts_and_ends_at_sign_out_revocation_or_expiry() {
    let app = TestApp::empty().await;
    let node = app.start_second_node().await;
    let session_url = format!("{}/auth/session", app.server.url);
    let admin = Session::create(&app).await;
    assert_eq!(admin.send(build_query(&node)).await, 200);
    assert_eq!(get_status(build_query(&app).header("cookie", &admin.cookie)).await, 401);
    assert_eq!(
        get_status(build_query(&app).header("authorization", &admin.authorization)).await,
        401
    );
    assert_eq!(admin.send(Client::new().post(&session_url)).await, 401);

    let signed_out = Session::create(&app).await;
    assert_eq!(signed_out.send(Client::new().delete(&session_url)).await, 200);
    assert_eq!(signed_out.send(build_query(&node)).await, 401);

    let viewer = Session::create(&app.create_token("VIEWER", json!({})).await).await;
    assert_eq!(viewer.send(build_query(&node)).await, 200);
    assert_eq!(
        viewer.send(Client::new().post(format!("{}/files?name=a", app.server.url))).await,
        403
    );
    app.db.sql("UPDATE tokens SET secret_hash = 'rotated'").await;
    assert_eq!(viewer.send(build_query(&node)).await, 401);

    let channel = app.create_token("CHANNEL", json!({ "channelType": "irc" })).await;
    assert_eq!(
        get_status(Client::new().post(&session_url).bearer_auth(channel.client.token())).await,
        403
    );

    app.clock.advance(7 * DAY);
    assert_eq!(admin.send(build_query(&app)).await, 401);
    Session::create(&app).await;
    assert_eq!(app.db.count("browser_sessions").await, 1);
}

#[tokio::test]
async fn token_records_its_last_use_and_expires_with_its_sessions() {
    let app = TestApp::empty().await;
    let node = app.start_second_node().await;
    let created = app.cli_json("token create display --role viewer --expires-in 1h").await;
    let token = Api::new(&app.server.url, &as_string(&created["secret"]));
    let get_last_use = async |api: &Api| {
        api.execute("{ tokens { nodes { lastUsedAt } } }").await["nodes"][0]["lastUsedAt"].clone()
    };
    assert_eq!(get_last_use(&app).await, Value::Null);

    let session = Session::create(&token).await;
    let last_use = get_last_use(&app).await;
    assert!(last_use.is_string());
    let service =
        app.server.authenticator.create_internal_service("test", patchbay_service::Access::Admin);
    service.save_token_uses().await.unwrap();
    assert_eq!(get_last_use(&node).await, last_use);

    app.clock.advance(61 * MINUTE);
    for server in [&app, &node] {
        assert_eq!(get_status(build_query(server).bearer_auth(token.client.token())).await, 401);
        assert_eq!(session.send(build_query(server)).await, 401);
    }
    let expired = r#"mutation { createToken(input: {name: "a", role: VIEWER, expiresAt: "2020-01-01T00:00:00Z"}) { id } }"#;
    assert_eq!(app.get_error_code(expired).await, "BAD_INPUT");
}
