//! `--secret`: a key that a command can use and cannot read.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};

use super::sandbox::start_mock_server;
use super::*;

const KEY: &str = "the-real-key-4711";

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn key_reaches_only_its_url_and_never_the_command() {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let build_router = |name: &'static str, location: String| {
        let requests = requests.clone();
        Router::new().fallback(move |uri: Uri, headers: HeaderMap| {
            let key = headers["authorization"].to_str().unwrap().to_owned();
            requests.lock().unwrap().push(format!("{name} {uri} {key}"));
            let is_moved = uri.path().ends_with("moved");
            let status = if is_moved { StatusCode::TEMPORARY_REDIRECT } else { StatusCode::OK };
            async move { (status, [("location", location), ("x-echo", key.clone())], key) }
        })
    };
    let other = start_mock_server(build_router("other", String::new())).await;
    let api = start_mock_server(build_router("api", format!("http://{other}/"))).await;
    let app = start_wired_app().await;
    let options =
        [&*format!("--secret=API_KEY:API_URL=http://{api}/v1"), &format!("--allow-host={other}")];
    let mut command = build_shell_runner_command(&app, "wren", &options).await;
    let _runner = command.env("API_KEY", KEY).spawn().unwrap();

    let script = format!(
        r#"for url in "$API_URL/a?b=c" $API_URL/moved $API_URL/../admin $API_URL/%2e%2e%2fadmin http://{other}/b; do
             curl -si --path-as-is -H "Authorization: Bearer $API_KEY" "$url"
           done; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\0' '\n'"#
    );
    let output = run_shell(&app, "tg:1", &script).await;
    assert!(
        output.contains("Bearer ****") && output.contains("403") && !output.contains(KEY),
        "{output}"
    );
    let expected = [
        format!("api /v1/a?b=c Bearer {KEY}"),
        format!("api /v1/moved Bearer {KEY}"),
        "other /b Bearer patchbay-placeholder-key".to_owned(),
    ];
    assert_eq!(*requests.lock().unwrap(), expected);
}
