//! A channel's owner and classified users, who are known on that channel alone.

use std::collections::BTreeMap;

use entity::Role;

use super::Route;
use super::source::Channel;
use crate::{Import, list_id_forms};
use patchbay_core::document::Grant;
use patchbay_core::routing::address::Address;

/// Each person's identities, with their role.
pub type People = BTreeMap<Vec<Address>, Role>;

pub fn list_owner_identities(platform: &str, channel: &Channel) -> Vec<Address> {
    channel.owner_id.as_ref().map(|id| list_id_forms(platform, id)).unwrap_or_default()
}

pub fn list_people(platform: &str, channel: &Channel) -> People {
    let users =
        channel.user_classifications.keys().map(|id| (list_id_forms(platform, id), Role::Member));
    let people = users.chain([(list_owner_identities(platform, channel), Role::Owner)]);
    people.filter(|(identities, _)| !identities.is_empty()).collect()
}

/// A role applies on all of its agent's accounts, so only a person whom they all list gets one.
/// Returns the identities of the other people, who need rules that name them.
pub fn grant_roles(import: &mut Import, route: &Route, routes: &[Route]) -> Vec<String> {
    let Some(platform) = &route.platform else { return Vec::new() };
    if !route.channel.user_classifications.is_empty() {
        import.add_note(format!(
            "The classified users of {platform} are admitted, without their levels."
        ));
    }
    let is_claimed = routes.iter().any(|it| it.platform == route.platform && it.account.is_none());
    let covers_platform =
        |it: &Route| it.platform == route.platform || (it.platform.is_none() && !is_claimed);
    let agent_routes: Vec<_> = routes
        .iter()
        .filter(|it| it.target.slug == route.target.slug && covers_platform(it))
        .filter(|it| it.target.enabled || !route.target.enabled)
        .collect();
    let mut named_senders = Vec::new();
    for (identities, role) in &route.people {
        if agent_routes.iter().all(|it| it.people.get(identities) == Some(role)) {
            let grant = Grant { role: *role, agent: Some(route.target.slug.clone()) };
            import.add_person(identities, Some(grant));
        } else {
            named_senders.extend(identities.iter().map(ToString::to_string));
        }
    }
    named_senders
}
