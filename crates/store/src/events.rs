//! What has happened, for subscribers and for long polls. Events carry ids, never content.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use entity::{
    AgentGroupId, ApprovalId, MessageId, MessagingGroupId, OutboundId, SessionId, TurnId,
};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, broadcast};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Event {
    /// A chat message was decided.
    Routed(MessageId),
    /// A session was opened or closed, or its taint rose.
    Session(SessionId),
    /// A message was held, or its approval was resolved.
    Approval(ApprovalId),
    TurnClaimed(TurnId),
    /// A turn gave up its lease, however it ended.
    TurnEnded(TurnId),
    TurnDead(TurnId),
    /// A reply failed permanently, or was blocked.
    ReplyUndeliverable(OutboundId),
    Escalated {
        chat_id: MessagingGroupId,
        session_id: SessionId,
    },
    Topology {
        revision: i64,
    },
    TurnReady {
        agent_id: AgentGroupId,
    },
    ReplyReady {
        platform: String,
        account: String,
    },
}

/// What a long poll waits for. `None` means any agent, or any account.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    Turns(Option<AgentGroupId>),
    Replies(String, Option<String>),
    /// No event announces a draft. The poller finds those that are due.
    Drafts(String, Option<String>),
}

pub struct EventBus {
    /// The events of one commit are sent together. A subscriber that falls behind loses the oldest.
    subscribers: broadcast::Sender<Arc<[Event]>>,
    notifiers: Mutex<HashMap<Queue, Weak<Notify>>>,
}

impl Default for EventBus {
    fn default() -> Self {
        Self { subscribers: broadcast::Sender::new(1024), notifiers: Mutex::default() }
    }
}

impl EventBus {
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[Event]>> {
        self.subscribers.subscribe()
    }

    pub(crate) fn publish(&self, events: Vec<Event>) {
        self.notify_ready_queues(&events);
        self.send_to_subscribers(events);
    }

    /// Notifies one long poll on each queue that `events` made ready.
    pub(crate) fn notify_ready_queues(&self, events: &[Event]) {
        if !self.lock_notifiers().is_empty() {
            self.notify_waiters(events.iter().filter_map(list_ready_queues).flatten());
        }
    }

    pub(crate) fn send_to_subscribers(&self, events: Vec<Event>) {
        if !events.is_empty() {
            // It fails only if there is no subscriber.
            let _ = self.subscribers.send(events.into());
        }
    }

    /// Returns the notifier for `queue`, which stays registered while someone holds it.
    pub fn get_notifier(&self, queue: Queue) -> Arc<Notify> {
        let mut notifiers = self.lock_notifiers();
        let slot = notifiers.entry(queue).or_default();
        let notifier = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&notifier);
        notifier
    }

    /// Wakes one waiter of each queue. If that one fills its claim, it wakes the next.
    pub(crate) fn notify_waiters(&self, queues: impl IntoIterator<Item = Queue>) {
        let queues: HashSet<_> = queues.into_iter().collect();
        let notifiers = self.lock_notifiers();
        for notifier in queues.iter().filter_map(|queue| notifiers.get(queue)?.upgrade()) {
            notifier.notify_one();
        }
    }

    pub(crate) fn list_awaited_queues(&self) -> Vec<Queue> {
        let mut notifiers = self.lock_notifiers();
        notifiers.retain(|_, notifier| notifier.strong_count() > 0);
        notifiers.keys().cloned().collect()
    }

    fn lock_notifiers(&self) -> std::sync::MutexGuard<'_, HashMap<Queue, Weak<Notify>>> {
        self.notifiers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn list_ready_queues(event: &Event) -> Option<[Queue; 2]> {
    match event {
        Event::TurnReady { agent_id } => Some([Some(agent_id.clone()), None].map(Queue::Turns)),
        Event::ReplyReady { platform, account } => Some(
            [Some(account.clone()), None].map(|account| Queue::Replies(platform.clone(), account)),
        ),
        _ => None,
    }
}
