//! The isolation report, and previews of changes.
//!
//! These types name rows rather than link to them, since a preview's rows may not exist.

pub mod changes;
pub mod findings;
pub mod past_messages;
pub mod policies;
pub mod previews;
mod replay;
pub mod sharing;
pub mod wiring_level;

use std::collections::BinaryHeap;

use async_graphql::{ID, SimpleObject};
use serde_json::json;

use super::connection::{Connection, page_request};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::topology::Chat;
use patchbay_store::repositories::lists::{Page, PageRequest};

/// The fields that each read the whole configuration, or a whole table.
pub const FULL_SCAN_FIELDS: [&str; 20] = [
    "messageStats",
    "turnStats",
    "plan",
    "diffTopology",
    "revertChanges",
    "replay",
    "explainMessage",
    "exportTopology",
    "applyTopology",
    "findings",
    "chatIsolation",
    "agentChats",
    "previewChanges",
    "previewAgentDeletion",
    "previewChatDeletion",
    "findingsAdded",
    "findingsRemoved",
    "newlyShared",
    "fallenChats",
    "fingerprint",
];

/// A chat, as a report names it.
#[derive(SimpleObject)]
pub struct ChatLabel {
    /// Its UUID. A chat that only a preview creates has a temporary one.
    id: ID,
    /// Its address.
    jid: String,
    /// Its channel account.
    account: String,
    /// Its display name.
    name: Option<String>,
}

impl ChatLabel {
    fn new(chat: &Chat) -> Self {
        let (account, name) = (chat.account.clone(), chat.name.clone());
        Self { id: ID::from(&chat.id), jid: chat.address().jid(), account, name }
    }
}

/// An item's sort key: a class, and two ids within that class.
type Rank<'a> = (u16, [&'a str; 2]);

struct Paging {
    request: PageRequest<(u16, [String; 2])>,
    /// Whether the highest class comes first.
    is_reversed: bool,
}

impl Paging {
    fn new(first: Option<i32>, after: Option<String>) -> Result<Self> {
        page_request(first, after, |cursor| serde_json::from_str(cursor).ok())
            .map(|request| Self { request, is_reversed: false })
    }

    /// `items` are in any order. Only those on the page are sorted, and become nodes.
    fn build_page<'i, I, T>(
        &self,
        items: &'i [I],
        rank: impl Fn(&'i I) -> Rank<'i>,
        node: impl FnMut(&'i I) -> T,
    ) -> Connection<T> {
        let PageRequest { size, after } = &self.request;
        let rank = |item| match rank(item) {
            (class, ids) if self.is_reversed => (u16::MAX - class, ids),
            rank => rank,
        };
        let after = after.as_ref().map(|(class, ids)| (*class, ids.each_ref().map(String::as_str)));
        // A max-heap of the page size plus one, which determines `hasNextPage`.
        let mut first = BinaryHeap::new();
        for (index, item) in items.iter().enumerate() {
            let ranked = (rank(item), index);
            let is_after_page =
                first.len() > *size && first.peek().is_some_and(|last| *last < ranked);
            if !is_after_page && after.is_none_or(|after| ranked.0 > after) {
                first.push(ranked);
                if first.len() > size + 1 {
                    first.pop();
                }
            }
        }
        let found = first.into_sorted_vec().into_iter();
        let page = Page::of(found.map(|(rank, index)| (json!(rank), &items[index])), *size);
        let total = items.len() as i64;
        Connection::new(page.map(node), Box::new(move || Box::pin(std::future::ready(Ok(total)))))
    }
}
