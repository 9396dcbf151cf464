//! The link that signs an operator in to the dashboard.

use std::io::IsTerminal;

use reqwest::Url;

use crate::server::Server;

/// The link holds the admin token, so it goes to a terminal and never to a pipe or a log file.
pub fn show_link(server: &Server) {
    if std::io::stdout().is_terminal()
        && let Some(link) = link(&server.url, &server.admin_token)
    {
        println!("\nOpen the dashboard: {link}\n");
    }
}

/// The token is in the fragment, which a browser sends to no server.
fn link(url: &str, token: &str) -> Option<String> {
    let with_query = Url::parse_with_params(url, [("token", token)]).ok()?;
    Some(format!("{url}/#{}", with_query.query()?))
}

#[test]
fn token_with_reserved_characters_is_percent_encoded() {
    let link = link("http://127.0.0.1:55765", "a+b/c=&d");
    assert_eq!(link.unwrap(), "http://127.0.0.1:55765/#token=a%2Bb%2Fc%3D%26d");
}
