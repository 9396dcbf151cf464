//! Schedules. Where a method takes a turn, the caller acts for that turn and has only its rights.

use std::time::Duration;

use entity::{AgentGroupId, ScheduleId, ScheduleKind, SessionId, TurnId, schedule};

use super::{Access, AuthorizedListing, Redacted, Service};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{self, MAX_METADATA_BYTES};
use patchbay_core::routing::address::ChatAddress;
use patchbay_store::repositories::lists::ScheduleFilter;
use patchbay_store::repositories::schedules::{self, Caller, NewSchedule, ScheduleAction};

const PERIOD: Duration = Duration::from_millis(250);

/// A schedule as a caller gives it.
pub struct ScheduleInput {
    pub prompt: String,
    pub kind: ScheduleKind,
    pub value: String,
    pub time_zone: Option<String>,
    pub session_id: Option<SessionId>,
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub thread_id: Option<String>,
}

impl ScheduleInput {
    fn validate(self) -> Result<NewSchedule> {
        let prompt =
            limits::sanitize_optional_text("prompt", Some(self.prompt), MAX_METADATA_BYTES)?;
        let thread = limits::parse_optional_id("threadId", self.thread_id.as_deref())?;
        let account = limits::parse_optional_id("account", self.account.as_deref())?;
        let destination = match self.chat {
            Some(chat) => Some((ChatAddress::parse(&chat, account.as_deref())?, thread)),
            None if thread.is_none() && account.is_none() => None,
            None => return Err(Error::bad_input("chat", "`threadId` and `account` need a `chat`")),
        };
        let time_zone = limits::parse_optional_id("timeZone", self.time_zone.as_deref())?;
        Ok(NewSchedule {
            prompt: prompt.ok_or_else(|| Error::bad_input("prompt", "cannot be empty"))?,
            kind: self.kind,
            value: limits::parse_id("value", &self.value)?,
            time_zone,
            session_id: self.session_id,
            agent: limits::parse_optional_id("agent", self.agent.as_deref())?,
            destination,
        })
    }
}

impl Redacted for schedule::Model {
    fn redacted(self, reader: &Service) -> Self {
        if reader.access.can_read_text() { self } else { Self { prompt: String::new(), ..self } }
    }
}

impl Service {
    pub async fn create_schedule(
        &self,
        input: ScheduleInput,
        turn_id: Option<TurnId>,
    ) -> Result<schedule::Model> {
        let (caller, new) =
            (Caller { only_agent: self.access.require_worker()?, turn_id }, input.validate()?);
        let is_operator = self.access == Access::Admin && turn_id.is_none();
        let created =
            self.transact(|tx| Box::pin(async move { schedules::create(tx, &caller, new).await }));
        created.await.map_err(|error| match error {
            // No token would do better: it is the agent that may not use this chat.
            Error::Forbidden(cause) if is_operator => Error::bad_input("chat", cause),
            error => error,
        })
    }

    pub async fn change_schedule(
        &self,
        id: ScheduleId,
        action: ScheduleAction,
        turn_id: Option<TurnId>,
    ) -> Result<schedule::Model> {
        let caller = Caller { only_agent: self.access.require_worker()?, turn_id };
        self.transact(move |tx| {
            Box::pin(async move { schedules::change(tx, &caller, id, action).await })
        })
        .await
    }

    pub async fn list_schedules(
        &self,
        filter: ScheduleFilter,
        turn_id: Option<TurnId>,
    ) -> Result<AuthorizedListing<schedule::Model>> {
        let caller = Caller { only_agent: self.access.require_agent_read()?, turn_id };
        self.may_search_text(filter.search.as_deref())?;
        Ok(AuthorizedListing(
            filter.listing(self.get_backend(), caller.load_scope(&self.store).await?),
        ))
    }

    /// As [`Self::agent_id`], except that the main agent may name any.
    pub async fn scheduled_agent_id(&self, slug: Option<&str>) -> Result<Option<AgentGroupId>> {
        let (topology, Some(slug)) = (self.topology(), slug) else { return Ok(None) };
        match topology
            .main_agent()
            .is_some_and(|main| self.access == Access::Agent(main.id.clone()))
        {
            true => Ok(Some(topology.agent(slug)?.id.clone())),
            false => self.resolve_agent_id(Some(slug)).await,
        }
    }

    /// A schedule that the caller may not see is none.
    pub async fn get_schedule(&self, id: ScheduleId) -> Result<Option<schedule::Model>> {
        let scope = Caller { only_agent: self.access.require_agent_read()?, turn_id: None }
            .load_scope(&self.store)
            .await?;
        Ok(self.read(id).await?.filter(|schedule| scope.covers(schedule)))
    }

    /// Wakes the sessions whose schedules are due.
    pub async fn fire_schedules(&self) -> Result<()> {
        self.access.require_admin()?;
        schedules::fire_due(&self.store).await
    }

    /// Fires schedules until the server stops.
    pub async fn run_scheduler(self) {
        let keep = async {
            loop {
                // The store has logged the failure; a longer pause keeps an outage from flooding the log.
                let pause = if self.fire_schedules().await.is_ok() { PERIOD } else { 8 * PERIOD };
                tokio::time::sleep(pause).await;
            }
        };
        self.stopping.run_until_cancelled(keep).await;
    }
}
