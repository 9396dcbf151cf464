//! OpenClaw, where bindings choose the agent and each channel's settings admit the sender.
//!
//! In Patchbay one rule or wiring does both. The conversion therefore combines, for every platform
//! and account (a scope), each binding that matches the scope with the access settings of the scope.

mod access;
mod agents;
mod catalog;
mod chats;
mod config;
mod owners;
mod routes;
mod rules;
mod schema;
mod scope;
mod source;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tool_tests;
mod tools;
mod workspace;

use std::collections::HashSet;

use entity::SessionMode;
pub use source::read;

use self::routes::Route;
use self::scope::Scope;
use self::source::Source;
use super::{Import, list_id_forms, list_named_senders, omit_default_account};
use patchbay_core::document::Account;
use patchbay_core::routing::address::{Address, DEFAULT_ACCOUNT};

pub fn convert(source: &Source) -> Import {
    let mut import = Import::default();
    let agent_list = agents::AgentList::new(&mut import, source);
    let routes = routes::build_routes(&mut import, &source.config, &agent_list);
    let scopes = scope::build_scopes(&mut import, source, &routes);
    rules::add_rules(&mut import, &scopes, &routes);
    for scope in &scopes {
        let (Some(platform), Some(account)) = (scope.platform.clone(), &scope.account) else {
            continue;
        };
        let account = omit_default_account(account);
        import.document.accounts.push(Account {
            channel_type: platform,
            account,
            ..Default::default()
        });
        chats::add_chats(&mut import, scope, &routes, &agent_list);
        add_session_notes(&mut import, scope, &routes);
    }
    let owners = owners::list_owners(&mut import, &source.config, &scopes);
    link_identities(&mut import, source, &owners.concat());
    owners::add_owners(&mut import, &owners);
    import.report_unimported_keys("", &source.tree, &schema::CONFIG);
    import.report_unimported_keys(
        source::STATE_DATABASE,
        &source.state_columns,
        &schema::STATE_DATABASE,
    );
    import.unsupported_paths.extend(["cron/jobs.json", "exec-approvals.json", "skills"]);
    import
}

/// Reports where Patchbay splits a session that OpenClaw shared.
fn add_session_notes(import: &mut Import, scope: &Scope, routes: &[Route]) {
    let platform = scope.platform();
    let per_thread = |route: &&Route| route.get_session_mode(true) == SessionMode::PerThread;
    if platform == "slack" && scope.filter_routes(routes, true).iter().any(per_thread) {
        import.add_note(
            "In a Slack channel each top-level message starts its own session, so the messages \
             between mentions are not kept as context."
                .into(),
        );
    }
    if scope.account.as_deref() != Some(DEFAULT_ACCOUNT)
        && scope.filter_routes(routes, false).iter().any(|route| route.joins_accounts())
    {
        import.add_note(format!(
            "Someone who writes to two {platform} accounts has a session with each, where \
             `per-channel-peer` gave them one."
        ));
    }
}

/// In OpenClaw a link only joins sessions. In Patchbay roles, rules and sender lists follow it too,
/// so an identity is not linked if the link would grant access.
fn link_identities(import: &mut Import, source: &Source, owners: &[Address]) {
    let named: HashSet<_> = list_named_senders(&import.document).cloned().collect();
    let mut linked = HashSet::new();
    for (name, ids) in &source.config.session.identity_links {
        let mut identities: Vec<Address> = Vec::new();
        for id in ids {
            let own = Address::parse("identity", &id.0)
                .map(|address| list_id_forms(&address.platform, &address.id));
            let own = own.unwrap_or_default();
            let is_named = |address: &Address| named.contains(&address.to_string());
            let cause = match own.first() {
                None => "it names no platform",
                Some(first) if identities.contains(first) => continue,
                Some(first)
                    if identities.iter().any(|other| {
                        other.platform == first.platform && (is_named(other) || is_named(first))
                    }) =>
                {
                    "it would share the access of another identity on its platform"
                }
                Some(first)
                    if identities
                        .iter()
                        .any(|other| owners.contains(other) != owners.contains(first)) =>
                {
                    "only one of the two identities is in `commands.ownerAllowFrom`"
                }
                Some(first) if !linked.insert(first.clone()) => "it belongs to someone else too",
                Some(_) => {
                    identities.extend(own);
                    continue;
                }
            };
            import.add_note(format!("`{}` is not linked to {name}: {cause}.", id.0));
        }
        if !identities.is_empty() {
            import.add_person(&identities, None).name = Some(name.clone());
        }
    }
}
