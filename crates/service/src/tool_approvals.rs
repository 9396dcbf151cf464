//! Requests of running turns to use a tool.

use entity::{ApprovalId, Millis, TurnId, tool_approval, turn};
use patchbay_core::error::Result;
use patchbay_core::limits::{self, MAX_METADATA_BYTES, MAX_TEXT_BYTES};
use patchbay_core::routing::SECOND;
use patchbay_core::routing::tool_request::is_pending;
use patchbay_store::outbox::tool_requests::{ToolRequest, create_request, resolve_request};
use patchbay_store::repositories::lists::{ToolApprovalFilter, ToolApprovalStatus};

use super::access::restrict_to_agent;
use super::{AuthorizedListing, Redacted, Service};

const DEFAULT_TIMEOUT_SECONDS: i32 = 300;
const MAX_TIMEOUT_SECONDS: i32 = 86_400;

impl Redacted for tool_approval::Model {
    fn redacted(self, reader: &Service) -> Self {
        match reader.access.can_read_text() {
            true => self,
            false => Self { title: String::new(), detail: None, ..self },
        }
    }
}

impl Service {
    pub async fn request_tool_approval(
        &self,
        turn_id: TurnId,
        key: &str,
        title: String,
        detail: Option<String>,
        timeout_seconds: Option<i32>,
    ) -> Result<tool_approval::Model> {
        let only_agent = self.access.require_worker()?;
        let seconds = timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let seconds = limits::check_range("timeoutSeconds", seconds, 1..=MAX_TIMEOUT_SECONDS)?;
        let request = ToolRequest {
            turn_id,
            key: limits::parse_id("key", key)?,
            title: limits::sanitize_text("title", title, MAX_METADATA_BYTES)?,
            detail: limits::sanitize_optional_text("detail", detail, MAX_TEXT_BYTES)?,
            timeout: Millis::from(seconds) * SECOND,
        };
        self.transact(move |tx| Box::pin(create_request(tx, request, only_agent))).await
    }

    /// An agent's own token cannot answer.
    pub async fn resolve_tool_approval(
        &self,
        id: ApprovalId,
        is_approved: bool,
    ) -> Result<tool_approval::Model> {
        self.access.require_admin()?;
        self.transact(move |tx| Box::pin(resolve_request(tx, id, is_approved))).await
    }

    pub async fn get_tool_approval(&self, id: ApprovalId) -> Result<Option<tool_approval::Model>> {
        self.access.require_agent_read()?;
        let Some(request) = self.read::<tool_approval::Model>(id).await? else { return Ok(None) };
        Ok(self.get_session(request.session_id).await?.map(|_| request))
    }

    pub fn list_tool_approvals(
        &self,
        filter: ToolApprovalFilter,
    ) -> Result<AuthorizedListing<tool_approval::Model>> {
        let agent_id = restrict_to_agent(self.access.require_agent_read()?, filter.agent_id)?;
        self.may_search_text(filter.search.as_deref())?;
        let filter = ToolApprovalFilter { agent_id, ..filter };
        Ok(AuthorizedListing(filter.listing(self.get_backend(), self.now())))
    }

    /// The caller must have been given `request`.
    pub async fn get_tool_approval_status(
        &self,
        request: &tool_approval::Model,
    ) -> Result<ToolApprovalStatus> {
        Ok(match request.is_approved {
            Some(true) => ToolApprovalStatus::Approved,
            Some(false) => ToolApprovalStatus::Denied,
            None => match self.read::<turn::Model>(request.turn_id).await? {
                Some(turn) if is_pending(request, &turn, self.now()) => ToolApprovalStatus::Pending,
                _ => ToolApprovalStatus::Expired,
            },
        })
    }
}
