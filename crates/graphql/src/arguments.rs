//! Conversions between GraphQL's values and the service's.

use async_graphql::{ID, MaybeUndefined};
use chrono::{DateTime, Utc};
use entity::{MessagingGroupId, Timestamp};
use regex::{Regex, RegexBuilder};

use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::address::{self, ChatAddress};
use patchbay_service::Service;

pub type Time = DateTime<Utc>;

pub fn time(timestamp: Timestamp) -> Time {
    timestamp.to_date_time().unwrap_or_default()
}

/// The id of a row of traffic. Text that is no number names no row.
pub fn number<Id: From<i64>>(noun: &'static str, id: &ID) -> Result<Id> {
    id.parse::<i64>().map(Id::from).or(Err(Error::not_found(noun, id.as_str())))
}

/// For a lookup that gives null when there is no such row: no row has the id 0.
pub fn number_or_zero<Id: From<i64>>(id: &ID) -> Id {
    id.parse().unwrap_or(0).into()
}

pub fn numbers<Id: From<i64>>(noun: &'static str, ids: &[ID]) -> Result<Vec<Id>> {
    ids.iter().map(|id| number(noun, id)).collect()
}

/// Sets a column that cannot be empty, if a value was given.
pub fn set<T>(column: &mut T, given: Option<impl Into<T>>) {
    if let Some(value) = given {
        *column = value.into();
    }
}

/// Sets a column that an explicit null clears.
pub fn set_or_clear<T>(column: &mut Option<T>, given: MaybeUndefined<impl Into<T>>) {
    given.map_value(Into::into).update_to(column);
}

pub fn platform(name: Option<&str>) -> Result<Option<String>> {
    name.map(|name| address::platform("channelType", name)).transpose()
}

pub fn chat_address(chat: Option<&str>, account: Option<&str>) -> Result<Option<ChatAddress>> {
    chat.map(|chat| ChatAddress::parse(chat, account)).transpose()
}

/// Every address under which traffic of the chat that a filter names may be stored.
pub fn list_chat_addresses(
    service: &Service,
    chat: Option<&str>,
    account: Option<&str>,
) -> Result<Vec<ChatAddress>> {
    Ok(chat_address(chat, account)?.map(|chat| service.addresses_of(chat)).unwrap_or_default())
}

/// The id of the chat that a filter names.
pub fn chat_id(
    service: &Service,
    chat: Option<&str>,
    account: Option<&str>,
) -> Result<Option<MessagingGroupId>> {
    let id = |address| {
        Ok(service
            .get_chat(&address)?
            .ok_or_else(|| Error::not_found("chat", &address))?
            .id
            .clone())
    };
    chat_address(chat, account)?.map(id).transpose()
}

pub fn search_text(search: Option<&str>) -> Result<Option<String>> {
    limits::parse_optional_id("search", search)
}

/// Text to look for in names, in any letter case.
pub struct Search(Regex);

impl Search {
    pub fn new(search: Option<&str>) -> Result<Option<Self>> {
        let build =
            |text: String| RegexBuilder::new(&regex::escape(&text)).case_insensitive(true).build();
        search_text(search)?
            .map(|text| build(text).map(Self).or(Err(Error::bad_input("search", "is too long"))))
            .transpose()
    }

    pub fn finds<'a>(&self, texts: impl IntoIterator<Item = impl Into<Option<&'a str>>>) -> bool {
        texts.into_iter().filter_map(Into::into).any(|text| self.0.is_match(text))
    }
}
