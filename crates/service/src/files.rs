//! The files of replies.

use entity::{FileId, OutboundId, OutboundStatus, TurnId, file, outbound};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{self, MAX_FILE_BYTES};
use patchbay_core::routing::reply_file::{check_file_name, check_mime_type};
use patchbay_store::outbox::files::FileUpload;
use sha2::{Digest, Sha256};

use super::{Access, Service};

pub struct FileInput {
    /// `None` for an operator's file.
    pub turn_id: Option<TurnId>,
    pub name: String,
    /// `None` derives it from the extension of `name`.
    pub mime_type: Option<String>,
    pub content: Vec<u8>,
}

impl Service {
    pub async fn upload_file(&self, input: FileInput) -> Result<FileId> {
        let FileInput { turn_id, name, mime_type, content } = input;
        let only_agent = self.access.require_worker()?;
        if only_agent.is_some() && turn_id.is_none() {
            return Err(Error::bad_input("turnId", "is required with an AGENT token"));
        }
        check_file_name(&name)?;
        let guess_type = || mime_guess::from_path(&name).first_or_octet_stream().to_string();
        let mime_type = mime_type.unwrap_or_else(guess_type).to_ascii_lowercase();
        check_mime_type(&mime_type)?;
        limits::check_limit("file", content.len(), MAX_FILE_BYTES, "bytes")?;
        if content.is_empty() {
            return Err(Error::bad_input("file", "is empty, which the platforms reject"));
        }
        let (byte_count, sha256) = (content.len() as i64, hex::encode(Sha256::digest(&content)));
        let file = file::Model {
            turn_id,
            name,
            mime_type,
            byte_count,
            sha256,
            content,
            ..Default::default()
        };
        self.write(FileUpload { file, only_agent }).await
    }

    /// Returns the file of `reply`, which the caller has read.
    pub async fn get_file_metadata(
        &self,
        reply: &outbound::Model,
    ) -> Result<Option<file::Metadata>> {
        match reply.file_id.filter(|_| self.access.can_read_text()) {
            Some(id) => self.store.get_file_metadata(id).await,
            None => Ok(None),
        }
    }

    /// A channel reads only the file of a pending reply that was leased for its platform.
    pub async fn download_file(&self, reply_id: OutboundId) -> Result<file::Model> {
        let reply = if let Access::Channel(platform) = &self.access {
            self.read::<outbound::Model>(reply_id).await?.filter(|reply| {
                reply.channel_type == *platform
                    && reply.status == OutboundStatus::Pending
                    && reply.attempts > 0
            })
        } else {
            self.access.require_worker()?;
            self.get_outbound_message(reply_id).await?
        };
        let not_found = || Error::not_found("file of outbound message", reply_id);
        let file_id = reply.and_then(|reply| reply.file_id).ok_or_else(not_found)?;
        self.store.get_file(file_id).await?.ok_or_else(not_found)
    }
}
