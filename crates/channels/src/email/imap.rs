//! A read-only IMAP connection. `EXAMINE` and `BODY.PEEK` cannot change a flag or delete a mail.
//!
//! async-imap's `uid_fetch` and `uid_search` report success after a `NO` response and after a lost
//! connection, which would skip mail. Commands therefore run through [`ImapConnection::run`].

use std::collections::BTreeMap;
use std::time::Duration;

use async_imap::error::Error;
use async_imap::imap_proto::{AttributeValue, MailboxDatum, Response, Status};
use async_imap::{Authenticator, Client, Session};
use chrono::DateTime;
use entity::Millis;
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::ServerName;

use super::credentials::Credentials;
use super::server::{Server, TrustedRoots};
use crate::error::ConnectorError;
use crate::platform_client::REQUEST_TIMEOUT;

pub const MAX_MAIL_BYTES: usize = 64 << 20;
/// The most mail content that one command requests.
pub const MAX_FETCH_BYTES: usize = 2 << 20;
const RESPONSE_TIMEOUT: Duration = Duration::from_mins(1);
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct ImapConnection {
    session: Session<TlsStream<TcpStream>>,
    /// Whether the server has announced mail since the last [`Self::wait_for_mail`].
    has_new_mail: bool,
}

pub struct MailboxStatus {
    pub uid_validity: u32,
    pub uid_next: Option<u32>,
    pub mail_count: u32,
}

#[derive(Clone, Copy, Default)]
pub struct MailSummary {
    pub uid: u32,
    pub byte_count: usize,
    /// `INTERNALDATE`.
    pub stored_at: Millis,
}

impl MailSummary {
    pub fn check_size(&self) -> Result<(), ConnectorError> {
        let Self { uid, byte_count, .. } = self;
        (*byte_count <= MAX_MAIL_BYTES).ok_or_else(|| {
            ConnectorError::permanent(format!(
                "the mail with UID {uid} has {byte_count} bytes, and the limit is {MAX_MAIL_BYTES}"
            ))
        })
    }
}

/// The initial response of XOAUTH2. A further challenge is an error, and gets an empty response.
struct OAuthResponse(String);

impl Authenticator for OAuthResponse {
    type Response = String;

    fn process(&mut self, _challenge: &[u8]) -> String {
        std::mem::take(&mut self.0)
    }
}

/// A `NO` response is permanent.
fn convert_error(error: impl Into<Error>) -> ConnectorError {
    match error.into() {
        Error::No(text) => {
            ConnectorError::permanent(format!("the IMAP server responded NO: {text}"))
        }
        // The message of a syntax error quotes the response, which may be a mail.
        Error::Io(error) if error.kind() == std::io::ErrorKind::Other => {
            ConnectorError::transient("cannot parse the IMAP server's response")
        }
        error => ConnectorError::transient("the IMAP connection failed").with_source(error),
    }
}

async fn run_with_timeout<T>(
    duration: Duration,
    operation: impl Future<Output = Result<T, impl Into<Error>>>,
) -> Result<T, ConnectorError> {
    let result = timeout(duration, operation).await.map_err(|_| {
        ConnectorError::transient(format!("the IMAP server did not respond within {duration:?}"))
    });
    result?.map_err(convert_error)
}

async fn connect(
    server: &Server,
    roots: &TrustedRoots,
) -> Result<Client<TlsStream<TcpStream>>, Error> {
    let mut stream = TcpStream::connect((server.host.as_str(), server.port)).await?;
    stream.set_nodelay(true)?;
    if server.uses_starttls {
        let mut client = Client::new(stream);
        client.read_response().await?.ok_or(Error::ConnectionLost)?;
        client.run_command_and_check_ok("STARTTLS", None).await?;
        stream = client.into_inner();
    }
    let name = ServerName::try_from(server.host.clone())
        .map_err(|error| std::io::Error::new(std::io::ErrorKind::InvalidInput, error))?;
    let mut client = Client::new(roots.imap_connector.connect(name, stream).await?);
    if !server.uses_starttls {
        client.read_response().await?.ok_or(Error::ConnectionLost)?;
    }
    Ok(client)
}

impl ImapConnection {
    pub async fn open(
        server: &Server,
        roots: &TrustedRoots,
        credentials: &Credentials,
    ) -> Result<Self, ConnectorError> {
        let secret = credentials.get_secret().await?;
        let (username, secret) = (&credentials.username, secret.expose_secret());
        let client = (run_with_timeout(REQUEST_TIMEOUT, connect(server, roots)).await)
            .map_err(|error| error.with_context(&format!("cannot connect to {server}")))?;
        let login = async {
            let result = if credentials.uses_oauth() {
                let response = format!("user={username}\x01auth=Bearer {secret}\x01\x01");
                client.authenticate("XOAUTH2", OAuthResponse(response)).await
            } else {
                client.login(username, secret).await
            };
            result.map_err(|(error, _)| error)
        };
        match run_with_timeout(REQUEST_TIMEOUT, login).await {
            Ok(session) => Ok(Self { session, has_new_mail: false }),
            Err(error) => {
                credentials.discard_access_token().await;
                let cause = error.message.replace(secret, "[secret]");
                Err(ConnectorError::new(format!("cannot log in at {server}: {cause}"), error.retry))
            }
        }
    }

    pub async fn examine(&mut self, mailbox: &str) -> Result<MailboxStatus, ConnectorError> {
        let status = (run_with_timeout(RESPONSE_TIMEOUT, self.session.examine(mailbox)).await)
            .map_err(|error| error.with_context(&format!("cannot open the mailbox {mailbox}")))?;
        // A lost connection yields a partial status, and fails this command.
        self.run("NOOP", |_| {}).await?;
        let uid_validity = status.uid_validity;
        let uid_validity = uid_validity
            .ok_or_else(|| ConnectorError::transient("the mailbox has no UIDVALIDITY"))?;
        Ok(MailboxStatus { uid_validity, uid_next: status.uid_next, mail_count: status.exists })
    }

    pub async fn close(mut self) {
        let _ = timeout(LOGOUT_TIMEOUT, self.session.logout()).await;
    }

    pub async fn supports_idle(&mut self) -> Result<bool, ConnectorError> {
        Ok(run_with_timeout(RESPONSE_TIMEOUT, self.session.capabilities()).await?.has_str("IDLE"))
    }

    /// Runs `command`, and passes each untagged response to `visit`.
    async fn run(
        &mut self,
        command: &str,
        visit: impl FnMut(&Response<'_>),
    ) -> Result<(), ConnectorError> {
        run_with_timeout(RESPONSE_TIMEOUT, self.session.run_command(command)).await?;
        self.read_until_done(visit).await
    }

    async fn read_until_done(
        &mut self,
        mut visit: impl FnMut(&Response<'_>),
    ) -> Result<(), ConnectorError> {
        while !run_with_timeout(RESPONSE_TIMEOUT, self.read_response(&mut visit)).await? {}
        Ok(())
    }

    /// Returns whether the response completes the current command.
    async fn read_response(&mut self, visit: impl FnOnce(&Response<'_>)) -> Result<bool, Error> {
        let response = self.session.read_response().await?.ok_or(Error::ConnectionLost)?;
        match response.parsed() {
            Response::Done { status: Status::Ok, .. } => return Ok(true),
            Response::Done { status, outcome, .. } => {
                let text = outcome.information.as_deref().unwrap_or_default().to_owned();
                return Err(if *status == Status::No { Error::No(text) } else { Error::Bad(text) });
            }
            Response::MailboxData(MailboxDatum::Exists(_)) => self.has_new_mail = true,
            other => visit(other),
        }
        Ok(false)
    }

    /// Returns when the server announces mail, or when `deadline` completes.
    pub async fn wait_for_mail(
        &mut self,
        uses_idle: bool,
        deadline: impl Future<Output = ()>,
    ) -> Result<(), ConnectorError> {
        if !self.has_new_mail && uses_idle {
            self.run_idle(deadline).await?;
        } else if !self.has_new_mail {
            deadline.await;
            self.run("NOOP", |_| {}).await?;
        }
        self.has_new_mail = false;
        Ok(())
    }

    async fn run_idle(&mut self, deadline: impl Future<Output = ()>) -> Result<(), ConnectorError> {
        run_with_timeout(RESPONSE_TIMEOUT, self.session.run_command("IDLE")).await?;
        let mut is_idling = false;
        while !is_idling {
            let visit =
                |response: &Response<'_>| is_idling = matches!(response, Response::Continue(_));
            if run_with_timeout(RESPONSE_TIMEOUT, self.read_response(visit)).await? {
                return Ok(());
            }
        }
        let wait = async {
            while !self.has_new_mail {
                if self.read_response(|_| {}).await? {
                    return Ok(true);
                }
            }
            Ok::<_, Error>(false)
        };
        let is_done = tokio::select! {
            result = wait => result.map_err(convert_error)?,
            () = deadline => false,
        };
        if !is_done {
            run_with_timeout(RESPONSE_TIMEOUT, self.session.run_command_untagged("DONE")).await?;
            self.read_until_done(|_| {}).await?;
        }
        Ok(())
    }

    /// Returns the mails in `uid_set`, by ascending UID. `N:*` always includes the last mail.
    pub async fn list_by_uid(&mut self, uid_set: &str) -> Result<Vec<MailSummary>, ConnectorError> {
        self.list_summaries(&format!("UID FETCH {uid_set}")).await
    }

    /// As [`Self::list_by_uid`], for the mails from the sequence number `first` on.
    pub async fn list_from_sequence_number(
        &mut self,
        first: u32,
    ) -> Result<Vec<MailSummary>, ConnectorError> {
        self.list_summaries(&format!("FETCH {first}:*")).await
    }

    async fn list_summaries(&mut self, command: &str) -> Result<Vec<MailSummary>, ConnectorError> {
        let mut summaries = BTreeMap::new();
        let collect = |response: &Response<'_>| {
            let Some((uid, attributes)) = parse_fetch(response) else { return };
            let summary = summaries.entry(uid).or_insert(MailSummary { uid, ..Default::default() });
            for attribute in attributes {
                match attribute {
                    AttributeValue::Rfc822Size(size) => summary.byte_count = *size as usize,
                    AttributeValue::InternalDate(date) => {
                        let date = DateTime::parse_from_str(date.trim(), "%d-%b-%Y %H:%M:%S %z");
                        summary.stored_at = date.map_or(0, |date| date.timestamp_millis());
                    }
                    _ => {}
                }
            }
        };
        self.run(&format!("{command} (UID RFC822.SIZE INTERNALDATE)"), collect).await?;
        Ok(summaries.into_values().collect())
    }

    /// Returns the content of `mails` by UID, without those that the server does not deliver.
    pub async fn fetch_mails(
        &mut self,
        mails: &[MailSummary],
    ) -> Result<BTreeMap<u32, Vec<u8>>, ConnectorError> {
        let mut contents = BTreeMap::new();
        let result = match mails {
            [] => Ok(()),
            [mail] if mail.byte_count > MAX_FETCH_BYTES => self
                .fetch_in_parts(mail)
                .await
                .map(|it| contents.extend(it.map(|it| (mail.uid, it)))),
            _ => {
                let uids = Vec::from_iter(mails.iter().map(|mail| mail.uid.to_string())).join(",");
                let collect = |response: &Response<'_>| {
                    contents.extend(find_body(response).map(|(uid, body)| (uid, body.to_vec())));
                };
                self.run(&format!("UID FETCH {uids} (UID BODY.PEEK[])"), collect).await
            }
        };
        match result {
            Err(error) if !error.is_permanent() => Err(error),
            _ => Ok(contents),
        }
    }

    /// Keeps the connection's buffer small. `byte_count` may be an estimate, so the mail ends with
    /// the first short part.
    async fn fetch_in_parts(
        &mut self,
        mail: &MailSummary,
    ) -> Result<Option<Vec<u8>>, ConnectorError> {
        let mut content = Vec::with_capacity(mail.byte_count.min(MAX_MAIL_BYTES));
        while content.len() <= MAX_MAIL_BYTES {
            let (uid, offset, mut has_part) = (mail.uid, content.len(), false);
            let append = |response: &Response<'_>| {
                if let Some((_, part)) = find_body(response).filter(|it| it.0 == uid) {
                    content.extend_from_slice(part);
                    has_part = true;
                }
            };
            self.run(
                &format!("UID FETCH {uid} (UID BODY.PEEK[]<{offset}.{MAX_FETCH_BYTES}>)"),
                append,
            )
            .await?;
            if content.len() - offset < MAX_FETCH_BYTES {
                return Ok((has_part || offset == mail.byte_count).then_some(content));
            }
        }
        Ok(None)
    }

    /// Returns the UIDs of the mails that match `criteria`, in ascending order.
    pub async fn search_uids(&mut self, criteria: &str) -> Result<Vec<u32>, ConnectorError> {
        let mut uids = Vec::new();
        let collect = |response: &Response<'_>| {
            if let Response::MailboxData(MailboxDatum::Search(found)) = response {
                uids.extend_from_slice(found);
            }
        };
        self.run(&format!("UID SEARCH {criteria}"), collect).await?;
        uids.sort_unstable();
        Ok(uids)
    }
}

fn parse_fetch<'a>(response: &'a Response<'_>) -> Option<(u32, &'a [AttributeValue<'a>])> {
    let Response::Fetch(_, attributes) = response else { return None };
    attributes.iter().find_map(|attribute| match attribute {
        AttributeValue::Uid(uid) => Some((*uid, attributes.as_slice())),
        _ => None,
    })
}

fn find_body<'a>(response: &'a Response<'_>) -> Option<(u32, &'a [u8])> {
    let (uid, attributes) = parse_fetch(response)?;
    attributes.iter().find_map(|attribute| match attribute {
        AttributeValue::BodySection { data: Some(data), .. } => Some((uid, &**data)),
        _ => None,
    })
}
