//! Reading the files that users write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};

use patchbay_core::limits::MAX_BODY_BYTES;

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let read = || decode(File::open(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Decodes UTF-8, or the encoding of a byte order mark, and converts CRLF to LF.
pub fn decode(source: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BODY_BYTES, "it is over the limit of {} MiB", MAX_BODY_BYTES >> 20);
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    Ok(text.replace("\r\n", "\n"))
}
