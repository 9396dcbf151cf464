//! Sender lists that contain the id of a chat, which matches none of that chat's members.

use crate::isolation::{Finding, Kind, Route};
use crate::routing::address::{Address, ChatAddress, DEFAULT_ACCOUNT};
use crate::routing::topology::Topology;

pub fn check<'a>(topology: &Topology, route: Route<'a>) -> Option<Finding<'a>> {
    let (rule, trigger) = (route.source.rule(), route.trigger()?);
    let rule_account = rule.and_then(|rule| rule.account.as_deref());
    let account = route.chat.map(|chat| chat.account.as_str()).or(rule_account);
    let contact = rule.and_then(|rule| rule.contact.as_ref());
    let entries = (contact.map(|address| ("sender", address)).into_iter())
        .chain(trigger.include.iter().map(|address| ("includeSenders", address)))
        .chain(trigger.exclude.iter().map(|address| ("excludeSenders", address)));
    let (field, address) = entries
        .filter(|(_, address)| is_chat_id(topology, account.unwrap_or(DEFAULT_ACCOUNT), address))
        .min()?;
    Some(Finding::for_route(Kind::ChatIdAsSender, route, move || {
        format!(
            "{route} has {address} in `{field}`. That is the id of a chat, so it matches none of \
             that chat's members."
        )
    }))
}

/// Whether `address` has the format of a chat id on its platform, or is that of a stored group.
fn is_chat_id(topology: &Topology, account: &str, Address { platform, id }: &Address) -> bool {
    let has_chat_format = match platform.as_str() {
        "telegram" => id.starts_with('-'),
        "slack" => id.starts_with(['C', 'D', 'G']),
        "github" => id.contains('/'),
        "whatsapp" => id.ends_with("@g.us"),
        _ => false,
    };
    has_chat_format
        || topology.chat_at(&ChatAddress::new(platform, account, id)).is_some_and(|chat| {
            // Discord's users and channels never have the same id.
            chat.is_group.unwrap_or(platform == "discord")
        })
}
