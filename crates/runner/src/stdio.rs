//! The `stdio` protocol: one process for each turn, with the prompt in and the reply out.

use std::sync::Arc;

use anyhow::Context;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::api::{Report, Turn};
use crate::ipc::IpcHandler;
use crate::mcp::McpServer;
use crate::reply_files::FileSource;
use crate::requests::RequestExecutor;
use crate::sandbox::Launch;
use crate::turn::FinalReply;
use crate::{Runner, attachments, drafts, environment, process};

impl Runner {
    /// Runs the command while handling its requests, and returns its reply.
    pub(crate) async fn execute_command(
        self: &Arc<Self>,
        turn: &Arc<Turn>,
        report: &mut Report,
        stop: &CancellationToken,
    ) -> anyhow::Result<FinalReply> {
        turn.tools.check(self.applies_tool_policy)?;
        let (directories, ipc) = self.open_directories(turn).await?;
        let (paths, access) = (directories.get_paths(), directories.access);
        let visible = self.sandbox.locate_paths(&paths);
        let download = attachments::download_all(&self.api, turn, paths.session, &visible.session);
        let messages = stop.run_until_cancelled(download).await;
        let messages = messages.context("stopped while downloading attachments")??.text;
        ipc.write_input(&messages)?;
        let mut variables = environment::build_session_variables(&self.options.agent, turn);
        variables.extend(environment::build_turn_variables(turn));
        let Launch { command, control, .. } =
            self.sandbox.build_launch(&paths, access, variables)?;

        let file_source = FileSource::new(&paths, &visible, visible.home_dir());
        let executor = Arc::new(RequestExecutor::new(self.api.clone(), turn.clone(), file_source));
        let mcp_server = McpServer::start(control.bind_mcp_socket()?, &turn.tools);
        mcp_server.bind_turn(Some(executor.clone()));
        let mut requests = IpcHandler::new(&executor, ipc);
        let (output, output_receiver) = watch::channel(Vec::new());
        let exited = CancellationToken::new();
        let run_command = async {
            let _exited = exited.drop_guard_ref();
            let prompt = environment::build_prompt(&turn.history_prompt, &messages);
            let (timeout, limits) = (self.options.timeout, self.options.limits);
            process::run_command(command, &prompt, timeout, limits, stop, &output).await
        };
        let stream_drafts = exited.run_until_cancelled(async {
            if self.options.drafts {
                drafts::stream_output(&self.api, turn, output_receiver).await;
            }
        });
        let (finished, handled, _) =
            tokio::join!(run_command, requests.handle_until(&exited, stop), stream_drafts);
        drop((mcp_server, control));
        let finished = finished?;
        (report.exit_code, report.log) = (Some(finished.exit_code), finished.log);
        let unfinished = requests.finish(report);
        directories.release().await?;

        if finished.output.is_err() {
            for target in self.options.sandbox.list_hidden_targets(access) {
                report.append_log_line(&format!(
                    "the writable mount {target:?} is hidden from this session, which has an untrusted sender or a lower taint"
                ));
            }
        }
        handled?;
        let text = finished.output?;
        unfinished.map(|()| FinalReply { text, escalates: executor.has_escalated() })
    }
}
