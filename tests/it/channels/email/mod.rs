//! The e-mail connector against Dovecot and Postfix.

mod authentication;
mod content;
mod conversation;
mod dns_server;
mod mail_servers;
mod recovery;
mod setup;

use std::ops::Deref;

use reqwest::Method;
use serde_json::{Value, json};

use self::mail_servers::MailServers;
use super::ConnectorFixture;
use super::mock_server::MockServer;
use super::platforms::LINEAR;
use crate::support::{Api, as_string};

/// A server with the account `work`, whose every mail wakes the agent `wren`.
struct MailFixture {
    node: ConnectorFixture,
    servers: MailServers,
}

impl MailFixture {
    /// `settings` is appended to the account's table.
    async fn start(servers: MailServers, settings: &str) -> Self {
        let toml = servers.format_account("work") + settings;
        let node = ConnectorFixture::start_on(MockServer::start(LINEAR.handler).await, &toml).await;
        node.wait_for_connector("work", "CONNECTED", "").await;
        Self { node, servers }
    }

    /// Sends `mail` to `work`, and returns its message.
    async fn receive(&self, mail: &str) -> Value {
        let count = self.list_messages().await.len();
        self.servers.send("work", mail).await;
        self.wait_for_messages(count + 1).await.remove(count)
    }

    async fn receive_signed(&self, mail: &str) -> Value {
        self.receive(&self.servers.sign("partner.test", mail).await).await
    }
}

impl Deref for MailFixture {
    type Target = ConnectorFixture;

    fn deref(&self) -> &ConnectorFixture {
        &self.node
    }
}

/// Returns a mail from Ada to `work`. Each line of `headers` replaces the default with its name.
fn build_mail(id: &str, headers: &str, body: &str) -> String {
    let defaults = format!(
        "From: Ada <Ada@Partner.test>\nTo: work@patchbay.test\nSubject: Plan\n\
         Date: Mon, 4 Jan 2027 10:00:00 +0000\nMessage-ID: <{id}@partner.test>"
    );
    let is_replaced = |line: &str| {
        let name = line.split_inclusive(':').next().unwrap();
        headers.lines().any(|header| header.starts_with(name))
    };
    let lines = defaults.lines().filter(|line| !is_replaced(line)).chain(headers.lines());
    lines.chain([""]).chain(body.lines()).flat_map(|line| [line, "\r\n"]).collect()
}

/// Returns a mail with the attachment `data.bin`, whose content is `base64`.
fn build_mail_with_attachment(id: &str, base64: &str) -> String {
    let body = format!(
        "--b\nContent-Type: text/plain\n\nSee the file.\n--b\nContent-Type: application/octet-stream\n\
         Content-Disposition: attachment; filename=data.bin\nContent-Transfer-Encoding: base64\n\n{base64}\n--b--"
    );
    build_mail(id, "Content-Type: multipart/mixed; boundary=b", &body)
}

async fn fetch_first_attachment(api: &Api, message_id: &Value) -> (u16, Vec<u8>) {
    let path = format!("/attachments/{}/0", as_string(message_id));
    let response = api.client.request(Method::GET, &path).send().await.unwrap();
    (response.status().as_u16(), response.bytes().await.unwrap().to_vec())
}

fn build_text_reply(text: &str) -> Value {
    json!({ "text": text })
}
