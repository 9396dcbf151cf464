//! E-mail: received over IMAP, sent over SMTP. A correspondent is a chat, and the first entry of
//! `References` is the thread.

mod address;
mod authentication;
mod automation;
mod body;
mod compose;
mod credentials;
mod cursor;
mod imap;
mod inbound;
mod lookup;
mod mail;
mod receive;
mod server;
mod smtp;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use entity::file;
use lettre::message::Mailbox;
use serde_json::Value;
use tokio::sync::Mutex;

use self::address::normalize_address;
use self::authentication::SenderVerifier;
use self::credentials::Credentials;
use self::imap::{ImapConnection, MailboxStatus};
use self::inbound::Payload;
use self::server::{Server, TrustedRoots};
use self::smtp::SmtpClient;
use crate::config::Settings;
use crate::connector::{Bot, Connector, Event, Limits, MessageChunk};
use crate::decode::decode_value;
use crate::error::ConnectorError;
use crate::inbox::Inbox;
use crate::platform::{Platform, Prompt, Setting};
use patchbay_core::limits::MAX_TEXT_BYTES;

const WITHOUT_PASSWORD: Prompt = Prompt::Without("password");

pub const PLATFORM: Platform = Platform {
    name: "email",
    base_url: "",
    file_domains: &[],
    settings: &[
        Setting::plain("address", "E-mail address"),
        Setting::plain("imap_server", "IMAP server, as HOST or HOST:PORT"),
        Setting::plain("smtp_server", "SMTP server, as HOST or HOST:PORT"),
        Setting::plain("username", "A user name other than the address").optional(),
        Setting::secret("password", "Password or app password").optional(),
        Setting::plain("oauth_token_url", "OAuth token URL")
            .optional()
            .with_prompt(WITHOUT_PASSWORD),
        Setting::plain("oauth_client_id", "OAuth client id")
            .optional()
            .with_prompt(WITHOUT_PASSWORD),
        Setting::secret("oauth_client_secret", "OAuth client secret")
            .optional()
            .with_prompt(WITHOUT_PASSWORD),
        Setting::secret("oauth_refresh_token", "OAuth refresh token")
            .optional()
            .with_prompt(WITHOUT_PASSWORD),
        Setting::advanced("display_name"),
        Setting::advanced("aliases"),
        Setting::advanced("mailbox"),
        Setting::advanced("poll_seconds"),
        Setting::advanced("ca_file"),
        Setting::advanced("dns_server"),
        Setting::advanced("trusted_authserv_id"),
    ],
    webhook_secret: None,
    connect: |settings| Ok(Box::new(Email::new(settings)?)),
};

const DEFAULT_POLL_SECONDS: u64 = 30;
/// A server may close a connection that has been idle for 30 minutes.
const MAX_POLL_SECONDS: u64 = 900;

struct Email {
    /// The account's own address.
    from: Mailbox,
    mailbox: String,
    imap_server: Server,
    roots: TrustedRoots,
    credentials: Arc<Credentials>,
    poll_interval: Duration,
    verifier: Arc<SenderVerifier>,
    smtp: SmtpClient,
    /// Limits lookups to one at a time, since each has a connection and a whole mail in memory.
    lookup_lock: Mutex<()>,
}

impl Email {
    fn new(settings: &Settings) -> Result<Self, String> {
        let address = normalize_address(settings.require_text("address")?);
        let address = address.ok_or("address must have the form NAME@DOMAIN")?;
        let mailbox = settings.get_text("mailbox").unwrap_or("INBOX");
        if !mailbox.is_ascii() {
            return Err("mailbox must be ASCII; write other characters in IMAP's UTF-7".into());
        }
        let poll_seconds =
            settings.get_text("poll_seconds").map_or(Ok(DEFAULT_POLL_SECONDS), str::parse).ok();
        let poll_seconds = (poll_seconds.filter(|it| (1..=MAX_POLL_SECONDS).contains(it)))
            .ok_or(format!("poll_seconds must be an integer from 1 to {MAX_POLL_SECONDS}"))?;
        let imap_server = Server::parse(settings, "imap_server", &server::IMAP)?;
        let smtp_server = Server::parse(settings, "smtp_server", &server::SMTP)?;
        let (roots, credentials) =
            (TrustedRoots::read(settings)?, Arc::new(Credentials::new(settings)?));
        Ok(Self {
            mailbox: mailbox.to_owned(),
            poll_interval: Duration::from_secs(poll_seconds),
            verifier: Arc::new(SenderVerifier::new(settings, address.as_ref())?),
            smtp: SmtpClient::new(smtp_server, &roots, credentials.clone())?,
            from: Mailbox::new(settings.get_text("display_name").map(str::to_owned), address),
            imap_server,
            roots,
            credentials,
            lookup_lock: Mutex::new(()),
        })
    }

    async fn open_mailbox(&self) -> Result<(ImapConnection, MailboxStatus), ConnectorError> {
        let mut connection =
            ImapConnection::open(&self.imap_server, &self.roots, &self.credentials).await?;
        let status = connection.examine(&self.mailbox).await?;
        Ok((connection, status))
    }

    async fn send_mail(
        &self,
        chunk: &MessageChunk<'_>,
        file: Option<&file::Model>,
    ) -> Result<Option<String>, ConnectorError> {
        let (message_id, message) = compose::build_reply(&self.from, chunk, file)?;
        self.smtp.send(&message, file.is_some()).await?;
        Ok(Some(message_id))
    }
}

#[async_trait]
impl Connector for Email {
    fn get_limits(&self) -> Limits {
        Limits {
            // No reply is split.
            max_chunk_length: 2 * MAX_TEXT_BYTES,
            chat_send_interval: Duration::ZERO,
            account_send_interval: Duration::from_millis(250),
            typing_interval: None,
            accepts_files: true,
            draft_intervals: None,
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        self.open_mailbox().await?.0.close().await;
        Ok(Bot::new(&self.from.email, None))
    }

    async fn find_setup_problem(&self) -> Result<Option<String>, ConnectorError> {
        let error = self.smtp.check_login().await.err();
        Ok(error.map(|error| format!("replies cannot be sent: {error}")))
    }

    async fn listen(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        receive::listen(self, inbox).await
    }

    async fn parse_event(&self, json: &Value, inbox: &Inbox) -> Result<Vec<Event>, ConnectorError> {
        let mail = match decode_value(json)? {
            Payload::Mail(mail) => *mail,
            Payload::Location(location) => self.read_mail_again(location, inbox).await?,
        };
        Ok(inbound::build_events(mail, self.from.email.as_ref(), inbox).await)
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        payload.pointer("/mail/from")
    }

    fn needs_answered_message(&self) -> bool {
        true
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        self.send_mail(chunk, None).await
    }

    async fn send_file(
        &self,
        chunk: &MessageChunk<'_>,
        file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        self.send_mail(chunk, Some(file)).await
    }

    async fn open_file(&self, file_id: &str) -> Result<reqwest::Response, ConnectorError> {
        Ok(axum::http::Response::new(self.fetch_attachment(file_id).await?).into())
    }
}
