//! Responds to a command's request files while its turn runs.

use std::io;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::IpcDirectory;
use crate::api::Report;
use crate::requests::RequestExecutor;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_LOGGED_REJECTIONS: usize = 5;
const MAX_REJECTION_CHARS: usize = 200;

pub struct IpcHandler<'a> {
    executor: &'a RequestExecutor,
    ipc: IpcDirectory,
    rejections: Vec<String>,
}

impl<'a> IpcHandler<'a> {
    pub fn new(executor: &'a RequestExecutor, ipc: IpcDirectory) -> Self {
        Self { executor, ipc, rejections: Vec::new() }
    }

    /// Handles requests until `finished`, and once more. After an error it cancels `stop`.
    pub async fn handle_until(
        &mut self,
        finished: &CancellationToken,
        stop: &CancellationToken,
    ) -> io::Result<()> {
        while tokio::time::timeout(POLL_INTERVAL, finished.cancelled()).await.is_err() {
            self.handle_pending().await.inspect_err(|_| stop.cancel())?;
        }
        self.handle_pending().await
    }

    /// Responds to every complete request file.
    async fn handle_pending(&mut self) -> io::Result<()> {
        for path in self.ipc.list_pending()? {
            let Some(file) = self.ipc.read_request(path)? else { continue };
            let result = match &file.request {
                Ok(request) => self.executor.execute_request(request).await,
                Err(reason) => Err(reason.clone()),
            };
            if let Err(reason) = &result {
                tracing::warn!(file = ?file.name(), "rejected an IPC request; the turn's log has the reason");
                let rejection = format!("rejected {:?}: {reason}", file.name());
                self.rejections.push(rejection.chars().take(MAX_REJECTION_CHARS).collect());
            }
            self.ipc.write_response(&file, result)?;
        }
        Ok(())
    }

    /// Logs the rejected requests, and rejects unfinished ones. It fails if there is one of those,
    /// because the reply may claim that it succeeded.
    pub fn finish(self, report: &mut Report) -> anyhow::Result<()> {
        let logged = self.rejections.iter().take(MAX_LOGGED_REJECTIONS);
        logged.for_each(|line| report.append_log_line(line));
        if let count @ 1.. = self.rejections.len().saturating_sub(MAX_LOGGED_REJECTIONS) {
            report.append_log_line(&format!("rejected {count} more requests; see ipc/rejected"));
        }
        let unfinished_files = self.ipc.reject_remaining()?;
        anyhow::ensure!(
            unfinished_files.is_empty(),
            "the command exited with {} unfinished IPC requests, such as {:?}; each must be a complete JSON object in a file named NAME.json",
            unfinished_files.len(),
            unfinished_files[0],
        );
        Ok(())
    }
}
