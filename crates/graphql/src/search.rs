//! Searches in stored lists whose rows show a chat or an agent.

use crate::arguments::{Search, search_text};
use crate::configuration::chats;
use patchbay_core::error::Result;
use patchbay_service::Service;
use patchbay_store::repositories::lists;

/// Returns `search` with the chats and agents that it finds, among those that the caller may read.
pub fn resolve_search(service: &Service, search: Option<&str>) -> Result<Option<lists::Search>> {
    let Some(text) = search_text(search)? else { return Ok(None) };
    let chats = service.list_chats()?.keep(Search::new(search)?, chats::is_found);
    let agents = service.list_agents()?.keep(Search::new(search)?, |agent, search| {
        search.finds([Some(agent.slug.as_str()), agent.name.as_deref()])
    });
    Ok(Some(lists::Search {
        text,
        chat_ids: chats.after(None).map(|(_, chat)| chat.id.to_string()).collect(),
        agent_ids: agents.after(None).map(|(_, agent)| agent.id.to_string()).collect(),
    }))
}
