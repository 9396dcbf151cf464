//! The isolation report: what chats share, and the findings that an operator should review.
//!
//! Every function is a pure function of a topology and a [`History`], so a draft is evaluated
//! like the stored configuration. The work is linear in their size, and messages are formatted
//! only for the items that are returned.

mod agent_routes;
mod checks;
mod difference;
mod finding;
mod fingerprint;
mod history;
mod known_senders;
mod pair;
pub mod policy;
mod rerouting;
mod route;
mod route_index;
mod rules;
mod sharing;
#[cfg(test)]
mod tests;
mod wiring_level;

pub use agent_routes::AgentRoutes;
pub use difference::{
    find_added_findings, find_affected_agents, find_newly_shared_routes, find_removed_findings,
};
pub use finding::{Finding, Kind, Severity};
pub use fingerprint::compute_fingerprint;
pub use history::{History, HistoryScope, SessionRecord};
pub use pair::{Relation, compare_chats, find_possible_agents};
pub use rerouting::{ReroutedChat, find_rerouted_chats};
pub use route::{Conversation, Route, RouteSource, format_rule};
pub use route_index::RouteIndex;
pub use sharing::{Level, Member, MemoryAccess, Sharing, SharingIndex, find_related_agents};
pub use wiring_level::WiringLevel;

/// The maximum number of agents, chats, wirings or rules that one item of the report lists.
pub const MAX_LISTED_ITEMS: usize = 20;
