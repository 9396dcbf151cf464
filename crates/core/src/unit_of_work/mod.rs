//! The traffic rows that one transaction changes. They stay in memory until the store saves them
//! in one batch, so the rules that change them need no I/O.

mod change_tracker;
mod sessions;

use std::collections::HashMap;

use entity::{AgentGroupId, SessionId, Timestamp, delivery, message, outbound, session, turn};

pub use self::change_tracker::{ChangeTracker, HasIntegerId};
pub use self::sessions::DeliveryOptions;
use crate::routing::counters::Counters;

/// Allocates the ids of all traffic rows, from the value of `id_counter`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdAllocator {
    pub last_id: i64,
}

impl IdAllocator {
    pub fn allocate<Id: From<i64>>(&mut self) -> Id {
        self.last_id += 1;
        self.last_id.into()
    }
}

#[derive(Default)]
pub struct UnitOfWork {
    pub now: Timestamp,
    pub sessions: ChangeTracker<session::Model>,
    pub turns: ChangeTracker<turn::Model>,
    pub replies: ChangeTracker<outbound::Model>,
    pub counters: Counters,
    pub new_messages: Vec<message::Model>,
    pub new_deliveries: Vec<delivery::Model>,
    /// The newest session for each agent and `session_key` that has been loaded or opened.
    sessions_by_key: HashMap<(AgentGroupId, String), SessionId>,
}

impl UnitOfWork {
    pub fn new(now: Timestamp) -> Self {
        Self { now, ..Self::default() }
    }
}
