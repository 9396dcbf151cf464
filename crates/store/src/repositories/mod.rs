//! The queries for each kind of stored thing.

pub mod activity;
mod addresses;
pub mod approvals;
mod browser_sessions;
mod configuration;
mod connector_entries;
pub mod connector_messages;
pub mod connectors;
pub mod deletion;
pub mod event_log;
mod exposures;
pub mod failed_events;
pub mod imports;
mod inbound_messages;
pub mod lists;
mod pairing;
pub(crate) mod quoted_rows;
pub mod replay;
pub mod schedules;
mod session_history;
pub mod sessions;
pub mod supervised_agents;
mod token_uses;
pub mod usage;
