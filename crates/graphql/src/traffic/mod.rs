//! Messages and all that follows from them.

pub mod activity;
pub mod answers;
pub mod approvals;
pub mod drafts;
pub mod erasure;
pub mod history;
pub mod messages;
pub mod outbox;
pub mod quotations;
pub mod routing;
pub mod schedules;
pub mod sending;
pub mod sessions;
pub mod statistics;
pub mod tool_approvals;
pub mod turns;
pub mod work;

use async_graphql::SimpleObject;

use patchbay_core::error::Error;

/// Why one item of a batch was rejected.
#[derive(SimpleObject)]
pub struct ItemError {
    /// As `extensions.code` of a GraphQL error.
    code: &'static str,
    /// The cause, for a person.
    message: String,
}

impl From<&Error> for ItemError {
    fn from(error: &Error) -> Self {
        Self { code: error.code(), message: error.to_string() }
    }
}
