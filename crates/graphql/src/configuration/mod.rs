//! The configuration: its types, queries and edits.
//!
//! An input's `apply` is an edit of a draft, so that mutations and dry runs share it.

pub mod accounts;
pub mod agent_edits;
pub mod agents;
pub mod audit;
pub mod budgets;
pub mod chat_edits;
pub mod chats;
pub mod document;
pub mod people;
pub mod revisions;
pub mod rules;
pub mod settings;
pub mod tokens;
pub mod triggers;
pub mod upserts;
mod wiring_search;
pub mod wirings;

use std::sync::Arc;

use async_graphql::Context;

use super::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Configuration;

/// The row that another, which the caller may see, refers to.
pub fn referred<M: Configuration>(ctx: &Context<'_>, id: &str) -> Result<Arc<M::Entry>> {
    M::table(&service(ctx).topology()).get(id).cloned().ok_or_else(|| Error::not_found(M::NOUN, id))
}

/// Makes an edit that gives a row's id, and reads that row back.
pub async fn edited<M: Configuration>(
    ctx: &Context<'_>,
    edit: impl FnOnce(&mut Draft) -> Result<M::Id> + Send + 'static,
) -> Result<Arc<M::Entry>> {
    referred::<M>(ctx, &service(ctx).edit(edit).await?)
}
