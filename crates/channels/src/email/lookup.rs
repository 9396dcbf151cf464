//! Fetches one mail again, on a connection of its own: for an attachment or a failed event.

use mail_parser::MessageParser;

use super::Email;
use super::address::is_valid_message_id;
use super::cursor::Cursor;
use super::imap::{ImapConnection, MailSummary};
use super::mail::{FileId, Location, Mail, compute_mail_id, list_attachment_parts, read_mail};
use crate::error::{ConnectorError, Retry};
use crate::inbox::Inbox;

/// The number of mails with the right `Message-ID` that are compared with a file id.
const MAX_SEARCH_RESULTS: usize = 5;

impl Email {
    /// Returns a connection and the current `UIDVALIDITY`. A failed login says nothing about the
    /// mail, so every error is transient.
    async fn open_for_lookup(&self) -> Result<(ImapConnection, u32), ConnectorError> {
        let result = self.open_mailbox().await;
        let (connection, status) = result.map_err(|error| error.with_retry(Retry::WithBackoff))?;
        Ok((connection, status.uid_validity))
    }

    /// An error of the mail itself is permanent.
    pub(super) async fn read_mail_again(
        &self,
        location: Location,
        inbox: &Inbox,
    ) -> Result<Mail, ConnectorError> {
        let _guard = self.lookup_lock.lock().await;
        let salt = Cursor::load(inbox).await?.map(|cursor| cursor.salt);
        let salt =
            salt.ok_or_else(|| ConnectorError::transient("the account has not connected yet"))?;
        let (mut connection, uid_validity) = self.open_for_lookup().await?;
        let fetched = match uid_validity == location.uid_validity {
            true => fetch_mail(&mut connection, location.uid).await?,
            false => None,
        };
        connection.close().await;
        let (summary, content) = fetched.ok_or_else(build_missing_mail_error)?;
        (read_mail(content, location, summary.stored_at, self.verifier.clone(), salt).await)
            .map_err(|error| error.with_retry(Retry::Never))
    }

    pub(super) async fn fetch_attachment(&self, file_id: &str) -> Result<Vec<u8>, ConnectorError> {
        let file_id = FileId::parse(file_id).ok_or_else(|| {
            ConnectorError::permanent("the file id is not that of a mail attachment")
        })?;
        let _guard = self.lookup_lock.lock().await;
        let (mut connection, uid_validity) = self.open_for_lookup().await?;
        let mut content = None;
        if uid_validity == file_id.location.uid_validity {
            content = extract_attachment(&mut connection, file_id.location.uid, &file_id).await?;
        }
        // The mail has a new UID after a migration, or after it was moved out and back.
        if content.is_none() && is_valid_message_id(file_id.message_id) {
            let mut uids = connection
                .search_uids(&format!("HEADER Message-ID \"{}\"", file_id.message_id))
                .await?;
            uids.truncate(MAX_SEARCH_RESULTS);
            for uid in uids {
                content = extract_attachment(&mut connection, uid, &file_id).await?;
                if content.is_some() {
                    break;
                }
            }
        }
        connection.close().await;
        content.ok_or_else(build_missing_mail_error)
    }
}

fn build_missing_mail_error() -> ConnectorError {
    ConnectorError::permanent("the mail is no longer in the mailbox")
}

/// Returns `None` if there is no such mail. Its content is `None` if the server does not deliver it.
async fn fetch_mail(
    connection: &mut ImapConnection,
    uid: u32,
) -> Result<Option<(MailSummary, Option<Vec<u8>>)>, ConnectorError> {
    let summaries = connection.list_by_uid(&uid.to_string()).await?;
    let Some(summary) = summaries.into_iter().find(|mail| mail.uid == uid) else { return Ok(None) };
    summary.check_size()?;
    Ok(Some((summary, connection.fetch_mails(&[summary]).await?.remove(&uid))))
}

/// Returns `None` unless the mail at `uid` has the id in `file_id`. A caller that makes up a file id
/// can therefore read no other mail.
async fn extract_attachment(
    connection: &mut ImapConnection,
    uid: u32,
    file_id: &FileId<'_>,
) -> Result<Option<Vec<u8>>, ConnectorError> {
    let Some((_, Some(content))) = fetch_mail(connection, uid).await? else { return Ok(None) };
    let (mail_id, index) = (file_id.mail_id.to_owned(), file_id.index);
    let extract = move || {
        let message = MessageParser::new().parse(&content)?;
        let part = list_attachment_parts(&message).nth(index)?;
        (compute_mail_id(&message) == mail_id).then(|| part.decoded().into_owned())
    };
    (tokio::task::spawn_blocking(extract).await)
        .or(Err(ConnectorError::permanent("the mail cannot be parsed")))
}
