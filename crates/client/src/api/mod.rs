//! The operations that the command line uses, with their inputs and selections. A selection
//! serializes with the API's field names.

mod agents;
mod approvals;
mod budgets;
mod changes;
mod chats;
mod enums;
mod failed_events;
mod health;
mod messages;
mod orders;
mod people;
mod policies;
mod replay;
mod revisions;
mod rules;
mod schedules;
mod sessions;
mod settings;
mod statistics;
mod tokens;
mod tool_approvals;
mod topology;
mod wirings;
mod work;

// `operation!` refers to its output type as `self::Type`.
use std::{option::Option, primitive::i32, string::String, vec::Vec};

pub use cynic::Id;
use serde::Serialize;

pub use self::agents::*;
pub use self::approvals::*;
pub use self::budgets::*;
pub use self::changes::*;
pub use self::chats::*;
pub use self::enums::*;
pub use self::failed_events::*;
pub use self::health::*;
pub use self::messages::*;
pub use self::orders::*;
pub use self::people::*;
pub use self::policies::*;
pub use self::replay::*;
pub use self::revisions::*;
pub use self::rules::*;
pub use self::schedules::*;
pub use self::sessions::*;
pub use self::settings::*;
pub use self::statistics::*;
pub use self::tokens::*;
pub use self::tool_approvals::*;
pub use self::topology::*;
pub use self::wirings::*;
pub use self::work::*;

#[cynic::schema("patchbay")]
mod schema {}

/// A time in RFC 3339 format.
#[derive(cynic::Scalar, Clone, PartialEq)]
#[cynic(graphql_type = "DateTime")]
pub struct Timestamp(pub String);

#[derive(cynic::Scalar, Clone, Copy)]
#[cynic(graphql_type = "Float")]
pub struct Dollars(pub f64);

#[derive(cynic::QueryFragment)]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl PageInfo {
    fn into_page<T>(self, nodes: Vec<T>) -> crate::Page<T> {
        crate::Page { nodes, next_cursor: self.end_cursor.filter(|_| self.has_next_page) }
    }
}
