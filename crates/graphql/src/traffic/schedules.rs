//! Schedules.

use async_graphql::{Context, ID, InputObject, Object};
use entity::schedule;

use crate::arguments::{Time, number, number_or_zero, search_text, time};
use crate::configuration::referred;
use crate::connection::{Connection, connection};
use crate::enums::{ScheduleKind, ScheduleStatus};
use crate::ordering::{ScheduleOrder, TimeRangeInput};
use crate::service;
use patchbay_core::error::Result;
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::topology::Agent;
use patchbay_service::schedules::ScheduleInput;
use patchbay_store::repositories::lists;
use patchbay_store::repositories::schedules::ScheduleAction;

pub struct Schedule(pub schedule::Model);

/// A prompt that wakes a session at set times.
#[Object]
impl Schedule {
    /// Its id.
    pub async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// The slug of the agent that it wakes.
    async fn agent(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(referred::<Agent>(ctx, &self.0.agent_group_id)?.slug.clone())
    }

    /// The session that it wakes. After a reset, its next run moves it to the new session.
    async fn session_id(&self) -> ID {
        self.0.session_id.into()
    }

    /// The chat that its replies go to.
    async fn chat(&self) -> String {
        self.0.address().jid()
    }

    /// The account of `chat`.
    async fn account(&self) -> &str {
        &self.0.account
    }

    /// The thread in `chat`.
    async fn thread_id(&self) -> Option<&str> {
        self.0.thread_id.as_deref()
    }

    /// What the agent is told; null for a VIEWER.
    async fn prompt(&self) -> Option<&str> {
        Some(self.0.prompt.as_str()).filter(|prompt| !prompt.is_empty())
    }

    /// How `value` is read.
    async fn kind(&self) -> ScheduleKind {
        self.0.kind.into()
    }

    /// The time, interval or cron expression.
    async fn value(&self) -> &str {
        &self.0.value
    }

    /// The time zone of `value`.
    async fn time_zone(&self) -> &str {
        &self.0.time_zone
    }

    /// Whether it will run again.
    async fn status(&self) -> ScheduleStatus {
        self.0.status.into()
    }

    /// Why Patchbay itself paused it.
    async fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    /// When it runs next; null unless it is ACTIVE.
    async fn next_run_at(&self) -> Option<Time> {
        self.0.next_run_at.filter(|_| self.0.status == entity::ScheduleStatus::Active).map(time)
    }

    /// When it last ran.
    async fn last_run_at(&self) -> Option<Time> {
        self.0.last_run_at.map(time)
    }

    /// How often it has run.
    async fn runs(&self) -> i64 {
        self.0.runs
    }

    /// When it was made.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }
}

connection! {
    /// A page of schedules.
    ScheduleConnection(Schedule)
}

/// Narrows a list of schedules.
#[derive(Default, InputObject)]
pub struct ScheduleFilter {
    /// Text in the prompt.
    pub search: Option<String>,
    /// The agent's slug.
    pub agent: Option<String>,
    /// The session that it wakes.
    pub session_id: Option<ID>,
    /// Whether it will run again.
    pub status: Option<ScheduleStatus>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

/// Name a `sessionId`, or an `agent` and a `chat`. With neither, it wakes the asking turn's session.
#[derive(InputObject)]
pub struct CreateScheduleInput {
    /// What the agent is told, up to 64 KiB.
    pub prompt: String,
    /// How `value` is read.
    pub kind: ScheduleKind,
    /// The time, interval or cron expression.
    pub value: String,
    /// A name such as `Europe/Oslo`; by default the agent's `effectiveTimeZone`.
    pub time_zone: Option<String>,
    /// The session to wake.
    pub session_id: Option<ID>,
    /// Wakes the session in which the agent with this slug receives the messages of `chat`.
    pub agent: Option<String>,
    /// Where replies go; by default the turn's chat and thread, or the session's own chat.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// The thread in `chat`.
    pub thread_id: Option<String>,
}

fn turn(id: Option<ID>) -> Result<Option<entity::TurnId>> {
    id.map(|id| number("turn", &id)).transpose()
}

#[derive(Default)]
pub struct ScheduleQuery;

#[Object]
impl ScheduleQuery {
    /// The schedule with this id.
    async fn schedule(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Schedule>> {
        Ok(service(ctx).get_schedule(number_or_zero(&id)).await?.map(Schedule))
    }

    /// Schedules, newest first. An agent sees its own, and the main agent everyone's. With `turnId`,
    /// only those that this turn's session may know of.
    async fn schedules(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<ScheduleFilter>,
        order_by: Option<ScheduleOrder>,
        turn_id: Option<ID>,
    ) -> Result<ScheduleConnection> {
        let (service, filter) = (service(ctx), filter.unwrap_or_default());
        let filter = lists::ScheduleFilter {
            agent_id: service.scheduled_agent_id(filter.agent.as_deref()).await?,
            session_id: filter.session_id.as_ref().map(number_or_zero),
            status: filter.status.map(Into::into),
            range: filter.range.into(),
            search: search_text(filter.search.as_deref())?,
        };
        let schedules = service.list_schedules(filter, turn(turn_id)?).await?.order_by(order_by);
        Connection::stored(service, schedules, first, after, Schedule).await.map(ScheduleConnection)
    }
}

async fn change(
    ctx: &Context<'_>,
    id: ID,
    action: ScheduleAction,
    turn_id: Option<ID>,
) -> Result<Schedule> {
    service(ctx)
        .change_schedule(number("schedule", &id)?, action, turn(turn_id)?)
        .await
        .map(Schedule)
}

#[derive(Default)]
pub struct ScheduleMutation;

#[Object]
impl ScheduleMutation {
    /// Makes a schedule. A worker that acts for a model passes its `turnId`, here and when changing
    /// one: the schedule then carries that session's taint, and a repeat makes no second.
    async fn create_schedule(
        &self,
        ctx: &Context<'_>,
        input: CreateScheduleInput,
        turn_id: Option<ID>,
    ) -> Result<Schedule> {
        let input = ScheduleInput {
            prompt: input.prompt,
            kind: input.kind.into(),
            value: input.value,
            time_zone: input.time_zone,
            session_id: input.session_id.map(|id| number("session", &id)).transpose()?,
            agent: input.agent,
            chat: input.chat,
            account: input.account,
            thread_id: input.thread_id,
        };
        service(ctx).create_schedule(input, turn(turn_id)?).await.map(Schedule)
    }

    /// Stops a schedule until it is resumed.
    async fn pause_schedule(
        &self,
        ctx: &Context<'_>,
        id: ID,
        turn_id: Option<ID>,
    ) -> Result<Schedule> {
        change(ctx, id, ScheduleAction::Pause, turn_id).await
    }

    /// Starts it again. It skips the times that it missed, but a ONCE schedule runs late.
    async fn resume_schedule(
        &self,
        ctx: &Context<'_>,
        id: ID,
        turn_id: Option<ID>,
    ) -> Result<Schedule> {
        change(ctx, id, ScheduleAction::Resume, turn_id).await
    }

    /// Deletes a schedule, and returns it as DONE.
    async fn cancel_schedule(
        &self,
        ctx: &Context<'_>,
        id: ID,
        turn_id: Option<ID>,
    ) -> Result<Schedule> {
        change(ctx, id, ScheduleAction::Cancel, turn_id).await
    }
}
