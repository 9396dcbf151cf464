//! Downloads a turn's attachments to its session directory, and adds their paths to the prompt.

use std::path::{Path, PathBuf};

use anyhow::bail;
use futures_util::StreamExt;

use crate::api::{Api, File, Turn};
use patchbay_core::routing::prompt::{attribute, file_id_attribute};
use patchbay_workspace::SessionDirectory;

/// A turn can hold hundreds of messages as context; only the newest files are fetched.
const MAX_FILE_COUNT: usize = 20;
const MAX_CONCURRENT_DOWNLOADS: usize = 4;
/// From this attempt on, the agent runs without a file that the platform does not deliver.
const LAST_ATTEMPT: i32 = 3;
const MAX_NAME_BYTES: usize = 100;

pub struct DownloadedPrompt {
    /// The turn's prompt, with a `path` or an `error` on each attachment.
    pub text: String,
    /// On the host, newest first.
    pub file_paths: Vec<PathBuf>,
}

/// `session_path` is the session directory as the command sees it.
pub async fn download_all(
    api: &Api,
    turn: &Turn,
    session: &SessionDirectory,
    session_path: &Path,
) -> anyhow::Result<DownloadedPrompt> {
    let mut newest_first = turn.files().into_iter().rev();
    let downloads: Vec<_> = (newest_first.by_ref().take(MAX_FILE_COUNT))
        .map(|file| async { (api.download_file(&file).await, file) })
        .collect();
    let mut downloads = futures_util::stream::iter(downloads).buffered(MAX_CONCURRENT_DOWNLOADS);
    let (mut prompt, mut file_paths) = (turn.prompt.clone(), Vec::new());
    while let Some((download, file)) = downloads.next().await {
        let outcome = match download {
            Ok(content) => {
                let path = session.save_attachment(&build_file_name(&file), content).await?;
                file_paths.push(session.dir().join(&path));
                attribute("path", &session_path.join(path).to_string_lossy())
            }
            Err(error) if error.is_transient() && turn.attempt < LAST_ATTEMPT => {
                bail!("cannot download an attachment: {error}")
            }
            Err(error) => attribute("error", &error.to_string()),
        };
        prompt = add_attribute(&prompt, &file, &outcome);
    }
    let error = format!("not downloaded: only a turn's newest {MAX_FILE_COUNT} files are");
    let text = newest_first
        .fold(prompt, |prompt, file| add_attribute(&prompt, &file, &attribute("error", &error)));
    Ok(DownloadedPrompt { text, file_paths })
}

fn add_attribute(prompt: &str, file: &File, attribute: &str) -> String {
    // Text is escaped, so only a real tag can end like this.
    let id = file_id_attribute(&file.id);
    prompt.replace(&format!("{id}/>"), &format!("{id}{attribute}/>"))
}

/// The sender chose the name, so only harmless characters stay. Its end has the extension.
fn build_file_name(file: &File) -> String {
    let from_type =
        || format!("file.{}", file.mime_type.as_deref()?.split(['/', ';']).nth(1)?).into();
    let name: String = file.name.clone().or_else(from_type).unwrap_or_else(|| "file".to_owned());
    let name = name.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-'), "_");
    let end = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..];
    format!("{}-{}-{end}", file.message_id, file.index)
}
