//! Cross-origin requests.

use std::process::Stdio;

use reqwest::Method;

use crate::support::*;

const ALLOW_ORIGIN: &str = "access-control-allow-origin";

async fn send_from(origin: &str, method: Method, url: &str) -> reqwest::Response {
    let client = patchbay_client::http_builder_for(url).build().unwrap();
    let request = client.request(method, format!("{url}/graphql")).header("Origin", origin);
    let request = request.header("Access-Control-Request-Method", "POST");
    request.header("Access-Control-Request-Headers", "authorization").send().await.unwrap()
}

#[tokio::test]
async fn only_listed_origins_get_cors_headers() {
    let directory = tempfile::tempdir().unwrap();
    let mut command = patchbay_command(&["serve", "--listen", "127.0.0.1:0", "--data-dir"]);
    command.arg(directory.path()).stdout(Stdio::null()).stderr(Stdio::null());
    for invalid in ["*", "https://*.example", "https://admin.example/page", "admin.example"] {
        let status = command.env("PATCHBAY_ALLOWED_ORIGINS", invalid).status().await.unwrap();
        assert_eq!(status.code(), Some(2), "{invalid}");
    }
    command.env("PATCHBAY_ALLOWED_ORIGINS", "http://localhost:5173, https://Admin.example:443/");
    let _server = command.spawn().unwrap();
    let data_dir = patchbay_workspace::data_dir::DataDir::locate(Some(directory.path().into()));
    let url_file = data_dir.unwrap().server_url();
    let url =
        wait_until("the server's URL", async || std::fs::read_to_string(&url_file).ok()).await;

    let preflight = send_from("https://admin.example", Method::OPTIONS, url.trim()).await;
    assert_eq!(preflight.headers()[ALLOW_ORIGIN], "https://admin.example");
    assert_eq!(preflight.headers()["access-control-allow-headers"], "authorization");
    let rejected = send_from("http://localhost:5173", Method::POST, url.trim()).await;
    assert_eq!(rejected.status(), 401);
    assert_eq!(rejected.headers()[ALLOW_ORIGIN], "http://localhost:5173");

    let default_app = TestApp::empty().await;
    for url in [url.trim(), &default_app.server.url] {
        let preflight = send_from("https://other.example", Method::OPTIONS, url).await;
        assert_eq!(preflight.headers().get(ALLOW_ORIGIN), None);
    }
}
