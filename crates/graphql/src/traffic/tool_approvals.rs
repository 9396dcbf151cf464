//! Requests of running turns to use a tool.

use async_graphql::{Context, Enum, ID, InputObject, Object};
use entity::tool_approval;
use patchbay_core::error::{Error, Result};
use patchbay_store::repositories::lists;

use super::turns::Turn;
use crate::arguments::{Time, number, number_or_zero, search_text, time};
use crate::connection::{Connection, connection};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;

/// The status of a request to use a tool.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "lists::ToolApprovalStatus")]
pub enum ToolApprovalStatus {
    /// It waits for an owner or an admin.
    Pending,
    /// The tool may run, this once.
    Approved,
    /// The tool must not run.
    Denied,
    /// It timed out, or its turn ended, without an answer. The tool must not run.
    Expired,
}

pub struct ToolApproval(tool_approval::Model);

/// A turn's request to use a tool.
#[Object]
impl ToolApproval {
    /// Its id, which `/approve` and `/deny` take.
    async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// The turn that asks.
    async fn turn(&self, ctx: &Context<'_>) -> Result<Turn> {
        let turn = service(ctx).get_turn(self.0.turn_id).await?;
        turn.map(Turn::from).ok_or_else(|| Error::not_found("turn", self.0.turn_id))
    }

    /// The tool call, as the agent names it; empty for a VIEWER.
    async fn title(&self) -> &str {
        &self.0.title
    }

    /// The input of the tool call; null for a VIEWER.
    async fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    /// Its status.
    async fn status(&self, ctx: &Context<'_>) -> Result<ToolApprovalStatus> {
        service(ctx).get_tool_approval_status(&self.0).await.map(Into::into)
    }

    /// Who answered it, named as in the audit log.
    async fn decided_by(&self) -> Option<&str> {
        self.0.decided_by.as_deref()
    }

    /// When it was answered.
    async fn decided_at(&self) -> Option<Time> {
        self.0.decided_at.map(time)
    }

    /// When it was made.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it can no longer be answered.
    async fn expires_at(&self) -> Time {
        time(self.0.expires_at)
    }
}

connection! {
    /// A page of tool approvals.
    ToolApprovalConnection(ToolApproval)
}

/// Narrows a list of tool approvals.
#[derive(Default, InputObject)]
pub struct ToolApprovalFilter {
    /// Text in the title or the detail.
    search: Option<String>,
    /// The agent's slug.
    agent: Option<String>,
    /// The turn that asks.
    turn_id: Option<ID>,
    /// PENDING lists those that need an admin.
    status: Option<ToolApprovalStatus>,
    #[graphql(flatten)]
    range: TimeRangeInput,
}

#[derive(Default)]
pub struct ToolApprovalQuery;

#[Object]
impl ToolApprovalQuery {
    /// The tool approval with this id.
    async fn tool_approval(&self, ctx: &Context<'_>, id: ID) -> Result<Option<ToolApproval>> {
        Ok(service(ctx).get_tool_approval(number_or_zero(&id)).await?.map(ToolApproval))
    }

    /// Tool approvals, newest first.
    async fn tool_approvals(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<ToolApprovalFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<ToolApprovalConnection> {
        let (service, filter) = (service(ctx), filter.unwrap_or_default());
        let requests = service.list_tool_approvals(lists::ToolApprovalFilter {
            agent_id: service.resolve_agent_id(filter.agent.as_deref()).await?,
            turn_id: filter.turn_id.as_ref().map(number_or_zero),
            status: filter.status.map(Into::into),
            range: filter.range.into(),
            search: search_text(filter.search.as_deref())?,
        })?;
        Connection::stored(service, requests.order_by(order_by), first, after, ToolApproval)
            .await
            .map(ToolApprovalConnection)
    }
}

#[derive(Default)]
pub struct ToolApprovalMutation;

#[Object]
impl ToolApprovalMutation {
    /// Asks the owners and admins of the turn's agent, for up to `timeoutSeconds` (300, at most 86,400).
    /// Repeated with the same `key`, it returns the same request. A turn may make 100.
    async fn request_tool_approval(
        &self,
        ctx: &Context<'_>,
        turn_id: ID,
        key: String,
        title: String,
        detail: Option<String>,
        timeout_seconds: Option<i32>,
    ) -> Result<ToolApproval> {
        let turn_id = number("turn", &turn_id)?;
        let request =
            service(ctx).request_tool_approval(turn_id, &key, title, detail, timeout_seconds);
        request.await.map(ToolApproval)
    }

    /// Approves or denies a request. CONFLICT unless it is pending.
    async fn resolve_tool_approval(
        &self,
        ctx: &Context<'_>,
        id: ID,
        is_approved: bool,
    ) -> Result<ToolApproval> {
        let id = number("tool approval", &id)?;
        service(ctx).resolve_tool_approval(id, is_approved).await.map(ToolApproval)
    }
}
