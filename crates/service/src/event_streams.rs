//! The streams behind subscriptions. Each follows stored events from its cursor, and loads their
//! rows through a listing that has the subscriber's filter and access. The event bus only wakes it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use entity::event_log_entry::{self, EventKind};
use entity::{
    ApprovalId, MessagingGroupId, approval, audit_entry, message, outbound, session, turn,
};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::sync::broadcast::Receiver;

use super::live_listing::LiveListing;
use super::{Access, AuthorizedListing, Redacted, Service};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::MAX_PAGE_SIZE;
use patchbay_store::events::Event;
use patchbay_store::repositories::event_log::EventSource;
use patchbay_store::repositories::lists::MessageFilter;
use patchbay_store::request::RequestScope;

/// Bounds the delay after a notification between nodes is lost.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Each item has its cursor.
pub type EventStream<T> = BoxStream<'static, Result<(i64, T)>>;

pub enum Failure {
    Turn(turn::Model),
    Reply(Box<outbound::Model>),
}

type Entry = event_log_entry::Model;
/// Returns the item of each entry, or `None` if the subscriber does not receive it.
type LoadItems<T> =
    Box<dyn Fn(Service, Vec<Entry>) -> BoxFuture<'static, Result<Vec<Option<T>>>> + Send + Sync>;

struct Subscriber<T> {
    service: Service,
    source: EventSource,
    load_items: LoadItems<T>,
    cursor: i64,
    notifications: Receiver<Arc<[Event]>>,
    is_caught_up: bool,
}

impl<T> Subscriber<T> {
    /// Waits for further events. The cursor advances only past those that it returns or skips.
    async fn receive_items(&mut self) -> Vec<Result<(i64, T)>> {
        if self.is_caught_up {
            let notified = async {
                while let Ok(events) = self.notifications.recv().await
                    && !events.iter().any(|event| self.source.includes(event))
                {}
            };
            let _ = tokio::time::timeout(POLL_INTERVAL, notified).await;
        }
        self.notifications = self.notifications.resubscribe();
        let mut result = self.load_page(MAX_PAGE_SIZE).await;
        if matches!(result, Err(Error::Internal { .. })) {
            // A row that cannot be decoded costs only its own event.
            result = self.load_page(1).await;
        }
        match result {
            Ok(items) => items,
            Err(error) => {
                tokio::time::sleep(RETRY_INTERVAL).await;
                self.is_caught_up = false;
                if matches!(error, Error::Unavailable { .. }) {
                    Vec::new()
                } else {
                    vec![Err(error)]
                }
            }
        }
    }

    async fn load_page(&mut self, size: usize) -> Result<Vec<Result<(i64, T)>>> {
        // The rows of skipped events must not add up to the limit of one response.
        if let Some(scope) = RequestScope::current() {
            scope.memory.shrink_to(0);
        }
        let entries = self.service.store.load_events(self.source, self.cursor, size).await?;
        // The event may be another node's, about rows that this one has not seen yet, and a token
        // that was revoked before it must not receive it.
        if !entries.is_empty() {
            self.service.refresh().await?;
        }
        let cursors = Vec::from_iter(entries.iter().map(|entry| entry.id));
        let items = match (self.load_items)(self.service.clone(), entries).await {
            Err(error @ Error::Internal { .. }) if size == 1 => vec![Err(error)],
            items => {
                let items = cursors.iter().zip(items?);
                items.filter_map(|(cursor, item)| Some(Ok((*cursor, item?)))).collect()
            }
        };
        self.cursor = cursors.last().copied().unwrap_or(self.cursor);
        self.is_caught_up = cursors.len() < size;
        Ok(items)
    }
}

impl Service {
    /// Returns the cursor of the present, for every subscription but that to the topology.
    pub async fn load_event_cursor(&self) -> Result<i64> {
        self.access.require_agent_read()?;
        self.store.load_last_id().await
    }

    /// Returns the listing for [`Self::subscribe_to_messages`]. An agent's filter applies to its own
    /// decisions.
    pub async fn list_routed_messages(
        &self,
        mut filter: MessageFilter,
    ) -> Result<AuthorizedListing<message::Model>> {
        if let Some(own_id) = self.access.require_agent_read()? {
            self.resolve_agent_id(filter.agent_slug.as_deref()).await?;
            filter.agent_slug = Some(self.topology().require_agent(&own_id)?.slug.clone());
        }
        let filter = MessageFilter { search_text: self.access.can_read_text(), ..filter };
        filter.listing(self.get_backend()).map(AuthorizedListing)
    }

    /// An agent receives only the messages that one of its sessions stored.
    pub async fn subscribe_to_messages(
        &self,
        listing: LiveListing<message::Model>,
        after: Option<i64>,
    ) -> Result<EventStream<message::Model>> {
        self.follow_rows(EventSource::Messages, after, listing, |service, _, message| {
            message.filter(|message| {
                !matches!(service.access, Access::Agent(_))
                    || service.get_decisions(message).iter().any(|own| own.stored)
            })
        })
        .await
    }

    pub async fn subscribe_to_sessions(
        &self,
        listing: LiveListing<session::Model>,
        after: Option<i64>,
    ) -> Result<EventStream<session::Model>> {
        self.follow_rows(EventSource::Sessions, after, listing, |_, _, session| session).await
    }

    /// An item is the approval's id, and the approval while it waits. One that has ended has no
    /// row to filter by, so every subscriber receives it.
    pub async fn subscribe_to_approvals(
        &self,
        listing: AuthorizedListing<approval::Model>,
        after: Option<i64>,
    ) -> Result<EventStream<(ApprovalId, Option<approval::Model>)>> {
        let listings = Arc::new([listing, self.list_approvals(None, None, Default::default())?]);
        let load_items: LoadItems<_> = Box::new(move |service, entries| {
            let listings = listings.clone();
            Box::pin(async move {
                let selected = service.load_event_rows(&listings[0], &entries).await?;
                let waiting = service.load_event_rows(&listings[1], &entries).await?;
                let to_item = |Entry { row_id, .. }| {
                    let approval = selected.get(&row_id).cloned();
                    let is_sent = approval.is_some() || !waiting.contains_key(&row_id);
                    is_sent.then_some((ApprovalId(row_id), approval))
                };
                Ok(entries.into_iter().map(to_item).collect())
            })
        });
        self.follow_events(EventSource::Approvals, after, load_items).await
    }

    pub async fn subscribe_to_failures(
        &self,
        turns: LiveListing<turn::Model>,
        replies: LiveListing<outbound::Model>,
        after: Option<i64>,
    ) -> Result<EventStream<Failure>> {
        let listings = Arc::new((turns, replies));
        let load_items: LoadItems<_> = Box::new(move |service, entries| {
            let listings = listings.clone();
            Box::pin(async move {
                let turns = listings.0.get_current(&service).await?;
                let turns = service.load_event_rows(&turns, &entries).await?;
                let replies = listings.1.get_current(&service).await?;
                let replies = service.load_event_rows(&replies, &entries).await?;
                let to_item = |Entry { kind, row_id, .. }| match kind {
                    EventKind::DeadTurn => turns.get(&row_id).cloned().map(Failure::Turn),
                    _ => replies.get(&row_id).cloned().map(Box::new).map(Failure::Reply),
                };
                Ok(entries.into_iter().map(to_item).collect())
            })
        });
        self.follow_events(EventSource::Failures, after, load_items).await
    }

    /// An item is the chat's id, and the session of `sessions` that escalated it.
    pub async fn subscribe_to_escalations(
        &self,
        sessions: LiveListing<session::Model>,
        chat_id: Option<MessagingGroupId>,
        after: Option<i64>,
    ) -> Result<EventStream<(MessagingGroupId, session::Model)>> {
        self.follow_rows(EventSource::Escalations, after, sessions, move |_, entry, session| {
            let is_selected = chat_id.is_none() || chat_id == entry.messaging_group_id;
            entry.messaging_group_id.zip(session).filter(|_| is_selected)
        })
        .await
    }

    pub async fn subscribe_to_topology(
        &self,
        listing: LiveListing<audit_entry::Model>,
        after: Option<i64>,
    ) -> Result<EventStream<audit_entry::Model>> {
        self.follow_rows(EventSource::Topology, after, listing, |_, _, entry| entry).await
    }

    async fn load_event_rows<M: Redacted>(
        &self,
        listing: &AuthorizedListing<M>,
        entries: &[Entry],
    ) -> Result<HashMap<i64, M>> {
        let ids = entries.iter().map(|entry| entry.row_id).collect();
        let rows = self.store.reads.load_listed_rows(&listing.0, ids).await?;
        Ok(rows.into_iter().map(|(id, row)| (id, row.redacted(self))).collect())
    }

    /// Follows events that each refer to a row of one table. `to_item` gets the row if it is listed.
    async fn follow_rows<M: Redacted, T: Send + 'static>(
        &self,
        source: EventSource,
        after: Option<i64>,
        listing: LiveListing<M>,
        to_item: impl Fn(&Self, Entry, Option<M>) -> Option<T> + Send + Sync + 'static,
    ) -> Result<EventStream<T>> {
        let shared = Arc::new((listing, to_item));
        let load_items: LoadItems<T> = Box::new(move |service, entries| {
            let shared = shared.clone();
            Box::pin(async move {
                let listing = shared.0.get_current(&service).await?;
                let rows = service.load_event_rows(&listing, &entries).await?;
                let items = entries.into_iter().map(|entry| {
                    let row = rows.get(&entry.row_id).cloned();
                    shared.1(&service, entry, row)
                });
                Ok(items.collect())
            })
        });
        self.follow_events(source, after, load_items).await
    }

    async fn follow_events<T: Send + 'static>(
        &self,
        source: EventSource,
        after: Option<i64>,
        load_items: LoadItems<T>,
    ) -> Result<EventStream<T>> {
        let notifications = self.store.node.event_bus.subscribe();
        let newest = match source {
            EventSource::Topology => self.topology().revision,
            _ => self.store.load_last_id().await?,
        };
        if after.is_some_and(|after| after > newest) {
            let message =
                "is later than this subscription's newest event; was the database restored?";
            return Err(Error::bad_input("after", message));
        }
        let (service, cursor, is_caught_up) =
            (self.clone(), after.unwrap_or(newest), after.is_none());
        let subscriber =
            Subscriber { service, source, load_items, cursor, notifications, is_caught_up };
        let pages = stream::unfold(subscriber, |mut subscriber| async move {
            Some((stream::iter(subscriber.receive_items().await), subscriber))
        });
        Ok(pages.flatten().boxed())
    }
}
