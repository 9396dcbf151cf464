//! Patchbay's tools, as an MCP server.
//!
//! The server runs in the runner, on a socket that only one command's sandbox shows. The program
//! that an agent starts merely relays its standard input and output to that socket, so the sandbox
//! needs no token, and no argument can name another session.

mod tools;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value};
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use self::tools::{TOOLS, ToolDefinition};
use crate::ipc::Request;
use crate::requests::RequestExecutor;
use crate::tool_policy::{ToolDecision, ToolPolicy};

/// The hidden subcommand of our binary that calls [`relay_stdio`].
pub const SUBCOMMAND: &str = "run-mcp";
pub(crate) const SERVER_NAME: &str = "patchbay";
/// Agents and tool policies name a tool with this prefix.
pub(crate) const TOOL_PREFIX: &str = "mcp__patchbay__";
const MAX_CONNECTIONS: usize = 8;
const MAX_LINE_BYTES: usize = 2 << 20;
/// Of all connections in one turn. The library queues requests and responses without a bound.
const MAX_QUEUED_BYTES: usize = 128 << 20;
const RESPONSE_BYTES: usize = 32 << 10;
/// As for IPC files.
const MAX_CALLS_PER_TURN: usize = 1000;
const MAX_CONCURRENT_CALLS: usize = 16;

/// Connects standard input and output to the runner's `socket`, until the runner closes it.
pub async fn relay_stdio(socket: &Path) -> io::Result<()> {
    let (mut reader, mut writer) = UnixStream::connect(socket).await?.into_split();
    tokio::spawn(async move { tokio::io::copy(&mut tokio::io::stdin(), &mut writer).await });
    let mut stdout = tokio::io::stdout();
    tokio::io::copy(&mut reader, &mut stdout).await?;
    stdout.flush().await
}

struct BoundTurn {
    executor: Arc<RequestExecutor>,
    remaining_calls: Semaphore,
    concurrent_calls: Semaphore,
}

/// Serves connections until it is dropped.
pub(crate) struct McpServer {
    turn: watch::Sender<Option<Arc<BoundTurn>>>,
    queued_bytes: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl McpServer {
    /// Offers the tools that `policy` does not forbid.
    pub fn start(listener: UnixListener, policy: &ToolPolicy) -> Self {
        let is_permitted = |tool: &&ToolDefinition| {
            policy.decide(&[&format!("{TOOL_PREFIX}{}", tool.name)]) != ToolDecision::Deny
        };
        let (turn, turn_receiver) = watch::channel(None);
        let handler =
            ToolHandler { tools: TOOLS.iter().filter(is_permitted).collect(), turn: turn_receiver };
        let queued_bytes = Arc::new(AtomicUsize::new(0));
        let task = tokio::spawn(accept_connections(listener, handler, queued_bytes.clone()));
        Self { turn, queued_bytes, _task: AbortOnDropHandle::new(task) }
    }

    /// Without a turn, every call fails.
    pub fn bind_turn(&self, executor: Option<Arc<RequestExecutor>>) {
        self.queued_bytes.store(0, Ordering::Relaxed);
        self.turn.send_replace(executor.map(|executor| {
            Arc::new(BoundTurn {
                executor,
                remaining_calls: Semaphore::new(MAX_CALLS_PER_TURN),
                concurrent_calls: Semaphore::new(MAX_CONCURRENT_CALLS),
            })
        }));
    }
}

async fn accept_connections(
    mut listener: UnixListener,
    handler: ToolHandler,
    queued_bytes: Arc<AtomicUsize>,
) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() == MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let (reader, writer) = axum::serve::Listener::accept(&mut listener).await.0.into_split();
        let (pipe_reader, pipe_writer) = tokio::io::duplex(64 << 10);
        let relay = relay_requests(reader, pipe_writer, queued_bytes.clone());
        let relay = AbortOnDropHandle::new(tokio::spawn(relay));
        let transport =
            AsyncRwTransport::new_server(pipe_reader, writer).with_max_line_length(MAX_LINE_BYTES);
        let handler = handler.clone();
        connections.spawn(async move {
            let _relay = relay;
            if let Ok(service) = rmcp::serve_server(handler, transport).await {
                let _ = service.waiting().await;
            }
        });
    }
}

/// Copies lines until one is too long, or the turn exceeds [`MAX_QUEUED_BYTES`].
async fn relay_requests(
    reader: tokio::net::unix::OwnedReadHalf,
    mut writer: tokio::io::DuplexStream,
    queued_bytes: Arc<AtomicUsize>,
) -> io::Result<()> {
    let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        let byte_count = crate::limits::estimate_parsed_bytes(&line) + RESPONSE_BYTES;
        if queued_bytes.fetch_add(byte_count, Ordering::Relaxed) + byte_count > MAX_QUEUED_BYTES {
            break;
        }
        writer.write_all((line + "\n").as_bytes()).await?;
    }
    Ok(())
}

#[derive(Clone)]
struct ToolHandler {
    tools: Arc<[&'static ToolDefinition]>,
    turn: watch::Receiver<Option<Arc<BoundTurn>>>,
}

impl ToolHandler {
    async fn execute_tool(
        &self,
        tool: &ToolDefinition,
        mut arguments: Map<String, Value>,
    ) -> Result<String, String> {
        let turn = self.turn.borrow().clone().ok_or("no turn is running")?;
        let exhausted = |_| {
            format!("a turn may make {MAX_CALLS_PER_TURN} calls, {MAX_CONCURRENT_CALLS} at a time")
        };
        let _permit = turn.concurrent_calls.try_acquire().map_err(exhausted)?;
        turn.remaining_calls.try_acquire().map_err(exhausted)?.forget();
        arguments.insert("type".to_owned(), tool.request_type.into());
        let request: Request =
            serde_json::from_value(arguments.into()).map_err(|error| error.to_string())?;
        let response = turn.executor.execute_request(&request).await?;
        // A reply that is blocked is stored too, and a model would take that for a success.
        match response
            .as_array()
            .map(|replies| replies.iter().find_map(|it| it["blockReason"].as_str()))
        {
            Some(Some(reason)) => Err(format!("the message was blocked, and not sent: {reason}")),
            _ => Ok(response.to_string()),
        }
    }
}

impl ServerHandler for ToolHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|tool| tool.to_tool()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.name == request.name).ok_or_else(|| {
            ErrorData::invalid_params(
                "the tool does not exist, or the tool policy forbids it",
                None,
            )
        })?;
        let result = match self.execute_tool(tool, request.arguments.unwrap_or_default()).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}
