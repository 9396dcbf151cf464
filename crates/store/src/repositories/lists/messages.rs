//! The list of messages from chats.

use entity::{MessageKind, MessageOutcome, Verdict, message};
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::search::{IndexField, IndexKey, list_term_keys, split_terms};
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{ColumnTrait, DbBackend};

use super::filters::{equals, has_any_address, is_undelivered, list_newest_first};
use super::message_index::{IndexQuery, build_header_parts, build_text_parts};
use super::text_match::{has_literal, has_term};
use super::{Listing, TimeRange};
use crate::query::equals_literal;

#[derive(Clone, Default)]
pub struct MessageFilter {
    /// A chat's own address and its aliases.
    pub addresses: Vec<ChatAddress>,
    pub platform: Option<String>,
    /// In lower case. With `verdict`, both must hold for the same decision.
    pub agent_slug: Option<String>,
    pub verdict: Option<Verdict>,
    pub outcome: Option<MessageOutcome>,
    pub sender_platform: Option<String>,
    pub sender_id: Option<String>,
    pub thread_id: Option<String>,
    pub external_id: Option<String>,
    pub range: TimeRange,
    pub search: Option<String>,
    /// Whether `search` may look at the text.
    pub search_text: bool,
}

impl MessageFilter {
    pub fn listing(self, backend: DbBackend) -> Result<Listing<message::Model>> {
        use message::Column;
        let terms = self.search.as_deref().map(split_terms).transpose()?.unwrap_or_default();
        let index_query = self.build_index_query(&terms);
        let mut searched_parts = build_header_parts();
        if self.search_text {
            searched_parts.extend(build_text_parts(backend));
        }
        let searched = Expr::from(Func::cust("concat").args(searched_parts));
        let has_terms = terms.iter().map(|term| Some(has_term(backend, searched.clone(), term)));
        let has_decision = self.build_decision_condition(backend);
        let undelivered = self.outcome.is_some_and(|outcome| outcome != MessageOutcome::Delivered);
        let conditions = [
            Some(equals_literal(Column::Kind, MessageKind::Chat)),
            has_any_address(&self.addresses),
            self.outcome.map(|value| equals_literal(Column::Outcome, value)),
            undelivered.then(is_undelivered),
            equals(Column::ChannelType, self.platform),
            equals(Column::ChannelType, self.sender_platform),
            equals(Column::Sender, self.sender_id),
            equals(Column::ThreadId, self.thread_id),
            equals(Column::ExternalId, self.external_id),
            has_decision,
        ];
        let listing = list_newest_first(false, conditions.into_iter().chain(has_terms));
        Ok(Listing { index_query, ..listing.restrict_to(Column::ReceivedAt, self.range) })
    }

    /// Relies on `agent` and `verdict` being the first two members of a serialized decision.
    fn build_decision_condition(&self, backend: DbBackend) -> Option<Expr> {
        let agent = self.agent_slug.as_ref().map(|slug| format!(r#"{{"agent":"{slug}""#));
        let verdict = self.verdict.map(|it| format!(r#","verdict":"{}""#, it.as_str()));
        let json = String::from_iter(agent.into_iter().chain(verdict));
        (!json.is_empty())
            .then(|| has_literal(backend, message::Column::Decisions.into_expr(), &json))
    }

    /// Returns `None` if the table's own indexes serve the whole filter.
    fn build_index_query(&self, terms: &[&str]) -> Option<IndexQuery> {
        let values = [
            (IndexField::Platform, self.platform.as_ref()),
            (IndexField::Sender, self.sender_id.as_ref()),
            (IndexField::Thread, self.thread_id.as_ref()),
            (IndexField::ExternalId, self.external_id.as_ref()),
        ];
        let keys =
            values.into_iter().filter_map(|(field, it)| Some(IndexKey::new(field, it?.chars())));
        let mut key_groups = Vec::from_iter(keys.map(|key| vec![key]));
        if self.agent_slug.is_some() || self.verdict.is_some() {
            let verdict = self.verdict.map(Verdict::as_str);
            key_groups.push(vec![IndexKey::of_decision(self.agent_slug.as_deref(), verdict)]);
        }
        if key_groups.is_empty() && terms.is_empty() {
            let has_table_index = !self.addresses.is_empty();
            let query = IndexQuery { key_groups, range: self.range, has_table_index };
            return self.range.is_bounded().then_some(query);
        }
        if !self.addresses.is_empty() {
            let to_key = |chat: &ChatAddress| IndexKey::new(IndexField::Chat, chat.id.chars());
            key_groups.push(self.addresses.iter().map(to_key).collect());
        }
        // Without the keys of the text, a search's duration reveals nothing about it either.
        let fields = &[IndexField::Header, IndexField::Text][..1 + usize::from(self.search_text)];
        key_groups.extend(terms.iter().flat_map(|term| list_term_keys(fields, term)));
        Some(IndexQuery { key_groups, range: self.range, has_table_index: false })
    }
}
