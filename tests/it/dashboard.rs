//! How the dashboard's files are served. Its pages are tested in a browser, in `dashboard/tests`.

use reqwest::Response;

use crate::support::*;

async fn fetch(app: &TestApp, path: &str, header: (&str, &str)) -> Response {
    let request = reqwest::Client::new().get(format!("{}{path}", app.server.url));
    request.header(header.0, header.1).send().await.unwrap()
}

#[tokio::test]
async fn a_browser_gets_the_dashboard_at_any_page_and_other_clients_still_need_a_token() {
    let app = TestApp::empty().await;
    let home = fetch(&app, "/", ("accept", "*/*")).await;
    assert_eq!(home.headers()["cache-control"], "no-cache");
    let policy = home.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{policy}");
    let home = home.text().await.unwrap();

    let linked = fetch(&app, "/agents/wren", ("accept", "text/html,*/*")).await;
    assert_eq!(linked.text().await.unwrap(), home);
    assert_eq!(fetch(&app, "/agents/wren", ("accept", "*/*")).await.status(), 401);

    let script = home.split('"').find(|part| part.ends_with(".js")).unwrap();
    let script = fetch(&app, script, ("accept-encoding", "gzip")).await;
    assert_eq!(script.headers()["content-encoding"], "gzip");
    assert_eq!(script.headers()["content-type"], "text/javascript");
    assert!(script.headers()["cache-control"].to_str().unwrap().ends_with("immutable"));
    assert_eq!(fetch(&app, "/assets/gone.js", ("accept", "*/*")).await.status(), 404);
}
