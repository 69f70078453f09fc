//! The tracker as an MCP server on standard input and output: a thin front end, like `cli`, for
//! clients with no shell.

mod hints;
mod input;
mod requests;
mod schema;
mod tools;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Mutex;

use crate::agent::priming::TOOL_WORKFLOW;
use crate::model::Object;
use crate::model::{Code, Failure};
use crate::tracker::engine::Tracker;

/// Each call opens the tracker afresh, as a command would.
struct Server<F> {
    open: Arc<F>,
    tools: Vec<Arc<tools::Tool>>,
    /// Calls take effect in the order that they came, while the server goes on answering pings.
    turn: Arc<Mutex<()>>,
}

impl<F: Fn() -> Result<Tracker> + Send + Sync + 'static> ServerHandler for Server<F> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("git-bd", env!("CARGO_PKG_VERSION")))
            .with_instructions(TOOL_WORKFLOW)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Arc<tools::Tool>| {
            // Every change can be undone, and none reaches beyond the tracker.
            let hints = ToolAnnotations::new()
                .read_only(tool.read_only)
                .destructive(false)
                .open_world(false);
            Tool::new(tool.name, tool.about, tool.schema.clone()).annotate(hints)
        };
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(
                format!("there is no tool named {:?}", request.name),
                None,
            ));
        };
        let (tool, open) = (Arc::clone(tool), Arc::clone(&self.open));
        let turn = Arc::clone(&self.turn).lock_owned().await;
        let call = move || {
            let _turn = turn;
            call(&tool, open(), request.arguments.unwrap_or_default())
        };
        match tokio::task::spawn_blocking(call).await {
            Ok(result) => Ok(result.into()),
            Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
        }
    }
}

fn call(tool: &tools::Tool, tracker: Result<Tracker>, arguments: Object) -> CallToolResult {
    let mut notes = Vec::new();
    let answer = tracker.and_then(|tracker| {
        let answer = (tool.call)(&tracker, arguments);
        notes = tracker.session.notes.take();
        answer
    });
    let content = |text: String| {
        [text]
            .into_iter()
            .chain(notes.iter().map(|note| format!("Note: {note}")))
            .map(ContentBlock::text)
            .collect()
    };
    match answer {
        Ok(serde_json::Value::String(text)) => CallToolResult::success(content(text)),
        Ok(value) => CallToolResult::success(content(value.to_string())),
        Err(error) => {
            let Failure {
                code,
                message,
                hint,
            } = Failure::of(&error);
            let error =
                serde_json::json!({"error": message, "code": code, "hint": hints::text(&hint)});
            CallToolResult::error(content(error.to_string()))
        }
    }
}

/// Serves until the client closes standard input.
pub fn serve(open: impl Fn() -> Result<Tracker> + Send + Sync + 'static) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .context("cannot start the server")?;
    let overflowed = Arc::new(AtomicBool::new(false));
    let served = runtime.block_on(async {
        let (stdin, stdout) = rmcp::transport::stdio();
        let turn = Arc::new(Mutex::new(()));
        let input = input::LimitedLines::new(stdin, Arc::clone(&overflowed), Arc::clone(&turn));
        let server = Server {
            open: Arc::new(open),
            tools: tools::all().into_iter().map(Arc::new).collect(),
            turn,
        };
        match server.serve((input, stdout)).await {
            Ok(session) => Ok(session.waiting().await.map(drop)?),
            // A client may leave before it has said anything.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Code::Usage.fail(
                format!("no MCP session began: {error}"),
                "Have an MCP client start `git bd mcp`.",
            ),
        }
    });
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    if overflowed.load(Ordering::Relaxed) {
        return Code::LimitExceeded.fail(
            "a message is too long; the limit is 64 MiB a line",
            "Keep long material in a file of the repository and refer to it.",
        );
    }
    served
}
