//! Patchbay's tables, as sea-orm entities that any program can use.
//!
//! Configuration rows have UUIDs, stored as text. Traffic rows (sessions, messages, turns, replies,
//! approvals and schedules) take integer ids from one counter, so these grow in commit order.

mod decision;
mod enums;
mod ids;
mod json;
mod quotation;
mod time;

pub use self::decision::{Decision, Verdict};
pub use self::enums::*;
pub use self::ids::*;
pub use self::json::{JsonDocument, JsonText};
pub use self::quotation::{Quotation, QuotationKind};
pub use self::time::{Millis, Timestamp};

pub mod activity_sample;
pub mod agent_group;
pub mod agent_link;
pub mod approval;
pub mod audit_entry;
pub mod audit_transaction;
pub mod browser_session;
pub mod budget;
pub mod channel_account;
pub mod chat_alias;
pub mod chat_sender;
pub mod connector;
pub mod connector_entry;
pub mod delivery;
pub mod draft;
pub mod erased_message;
pub mod event_log_entry;
pub mod failed_event;
pub mod file;
pub mod id_counter;
pub mod identity;
pub mod import;
pub mod inbound_message;
pub mod isolation_exposure;
pub mod isolation_policy;
pub mod message;
pub mod messaging_group;
pub mod messaging_group_agent;
pub mod outbound;
pub mod outbound_part;
pub mod pairing_code;
pub mod pending_deletion;
pub mod person;
pub mod person_role;
pub mod routing_counter;
pub mod routing_rule;
pub mod schedule;
pub mod session;
pub mod session_state;
pub mod settings;
pub mod supervised_agent;
pub mod token;
pub mod token_use;
pub mod tool_approval;
pub mod topology_revision;
pub mod turn;
pub mod usage_total;

/// Expands to an array with the result of `$function::<Entity>()` for every entity.
#[macro_export]
macro_rules! map_entities {
    ($function:ident) => {
        [
            $function::<$crate::activity_sample::Entity>(),
            $function::<$crate::agent_group::Entity>(),
            $function::<$crate::agent_link::Entity>(),
            $function::<$crate::approval::Entity>(),
            $function::<$crate::audit_entry::Entity>(),
            $function::<$crate::audit_transaction::Entity>(),
            $function::<$crate::budget::Entity>(),
            $function::<$crate::browser_session::Entity>(),
            $function::<$crate::channel_account::Entity>(),
            $function::<$crate::chat_alias::Entity>(),
            $function::<$crate::chat_sender::Entity>(),
            $function::<$crate::connector::Entity>(),
            $function::<$crate::connector_entry::Entity>(),
            $function::<$crate::delivery::Entity>(),
            $function::<$crate::draft::Entity>(),
            $function::<$crate::erased_message::Entity>(),
            $function::<$crate::event_log_entry::Entity>(),
            $function::<$crate::failed_event::Entity>(),
            $function::<$crate::file::Entity>(),
            $function::<$crate::id_counter::Entity>(),
            $function::<$crate::identity::Entity>(),
            $function::<$crate::import::Entity>(),
            $function::<$crate::inbound_message::Entity>(),
            $function::<$crate::isolation_exposure::Entity>(),
            $function::<$crate::isolation_policy::Entity>(),
            $function::<$crate::message::Entity>(),
            $function::<$crate::messaging_group::Entity>(),
            $function::<$crate::messaging_group_agent::Entity>(),
            $function::<$crate::outbound::Entity>(),
            $function::<$crate::outbound_part::Entity>(),
            $function::<$crate::pairing_code::Entity>(),
            $function::<$crate::pending_deletion::Entity>(),
            $function::<$crate::person::Entity>(),
            $function::<$crate::person_role::Entity>(),
            $function::<$crate::routing_counter::Entity>(),
            $function::<$crate::routing_rule::Entity>(),
            $function::<$crate::schedule::Entity>(),
            $function::<$crate::session::Entity>(),
            $function::<$crate::session_state::Entity>(),
            $function::<$crate::settings::Entity>(),
            $function::<$crate::supervised_agent::Entity>(),
            $function::<$crate::token::Entity>(),
            $function::<$crate::tool_approval::Entity>(),
            $function::<$crate::token_use::Entity>(),
            $function::<$crate::topology_revision::Entity>(),
            $function::<$crate::turn::Entity>(),
            $function::<$crate::usage_total::Entity>(),
        ]
    };
}
