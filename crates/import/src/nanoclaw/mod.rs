//! NanoClaw v2, whose central database has the same three core tables as Patchbay's.

mod pattern;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod wiring;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use entity::{Role, SenderPolicy};

pub use source::read;

use self::source::{ChatRow, Source, WiringRow};
use super::{Import, InstructionSource, may_affect_routing};
use patchbay_core::document::{Agent, Chat, Grant, Person};
use patchbay_core::error::Result;
use patchbay_core::routing::address::{Address, ChatAddress};

pub fn convert(source: &Source) -> Import {
    let mut converter = Converter::new(source);
    converter.convert_agents();
    converter.convert_people();
    converter.convert_chats();
    converter.convert_destinations();
    let Converter { mut import, people, .. } = converter;
    import.document.people = people.into_values().collect();
    import.report_unimported_keys("", &source.used_columns, &schema::DATABASE);
    import
}

struct Converter<'a> {
    source: &'a Source,
    import: Import,
    /// By NanoClaw's id of the agent.
    slugs: HashMap<&'a str, String>,
    people: BTreeMap<Address, Person>,
}

impl<'a> Converter<'a> {
    fn new(source: &'a Source) -> Self {
        Self { source, import: Import::default(), slugs: HashMap::new(), people: BTreeMap::new() }
    }

    fn convert_agents(&mut self) {
        let containers = self.source.containers.iter();
        let containers: HashMap<_, _> = containers.map(|row| (&row.agent_group_id, row)).collect();
        for row in &self.source.agents {
            let slug = self.import.allocate_slug(&row.directory);
            let container = containers.get(&row.id);
            let model = container.and_then(|container| container.model.clone());
            let agent = Agent { name: row.name.clone(), model, ..Default::default() };
            self.import.document.agents.insert(slug.clone(), agent);
            self.import
                .instruction_sources
                .push(locate_instructions(Some(slug.clone()), &row.directory));

            // NanoClaw has no tool policy, but a fork or a later release may add a column for one.
            let container_columns = container.into_iter().flat_map(|row| &row.unknown_keys);
            for (column, value) in row.unknown_keys.iter().chain(container_columns) {
                if column.contains("tool") && !matches!(value.as_str(), Some("" | "[]" | "{}")) {
                    self.import.deny_all_tools(&slug, &format!("its column `{column}` is unknown"));
                }
            }
            self.slugs.insert(&row.id, slug);
        }
        if self.source.agents.iter().all(|row| row.directory != "global") {
            self.import.instruction_sources.push(locate_instructions(None, "global"));
        }
    }

    fn convert_people(&mut self) {
        let users = self.source.users.iter();
        let names: HashMap<_, _> = users.map(|user| (&user.id, &user.display_name)).collect();
        for row in &self.source.grants {
            let role = match row.role.as_deref() {
                None => Some(Role::Member),
                Some("owner") => Some(Role::Owner),
                Some("admin") => Some(Role::Admin),
                Some(_) => None,
            };
            let agent = match &row.agent_group_id {
                Some(id) => self.slugs.get(id.as_str()).cloned().map(Some),
                None => Some(None),
            };
            let (Some(role), Some(agent), Ok(address)) =
                (role, agent, Address::parse("user", &row.user_id))
            else {
                let cause = "the role, its agent or the user's platform is unknown";
                self.import
                    .add_note(format!("A role of `{}` is not imported: {cause}.", row.user_id));
                continue;
            };
            let person = self.people.entry(address.clone()).or_insert_with(|| Person {
                identities: vec![address.to_string()],
                name: names.get(&row.user_id).and_then(|name| (*name).clone()),
                ..Default::default()
            });
            person.roles.push(Grant { role, agent });
        }
    }

    fn convert_chats(&mut self) {
        let mut wirings: HashMap<&str, Vec<&WiringRow>> = HashMap::new();
        for row in &self.source.wirings {
            wirings.entry(&row.messaging_group_id).or_default().push(row);
        }
        // Two rows may have the same canonical address. The row with wirings takes precedence.
        let mut rows: Vec<_> = self.source.chats.iter().collect();
        rows.sort_by_key(|row| !wirings.contains_key(row.id.as_str()));
        let mut seen = HashSet::new();
        for row in rows {
            let name = format!("The {} chat `{}`", row.channel_type, row.platform_id);
            match parse_chat_address(row) {
                Ok(address) if seen.insert(address.clone()) => {
                    let wirings = wirings.remove(row.id.as_str()).unwrap_or_default();
                    let chat = self.convert_chat(row, &address, &wirings);
                    self.import.document.chats.push(chat);
                }
                Ok(address) => self
                    .import
                    .add_note(format!("{name} is not imported: another row is {address} too.")),
                Err(error) => self.import.add_note(format!("{name} is not imported: {error}.")),
            }
        }
    }

    fn convert_chat(
        &mut self,
        row: &ChatRow,
        address: &ChatAddress,
        wirings: &[&WiringRow],
    ) -> Chat {
        let policy = match row.unknown_sender_policy.as_deref() {
            Some("public") => SenderPolicy::Public,
            Some("request_approval") => SenderPolicy::RequestApproval,
            None | Some("strict") => SenderPolicy::Strict,
            Some(other) => {
                self.import.add_note(format!(
                    "{address} is strict, because its policy `{other}` is unknown."
                ));
                SenderPolicy::Strict
            }
        };
        if row.detached_at.is_some() {
            self.import.add_note(format!("{address} is listen-only, since the bot has left it."));
        }
        let is_group = row.is_group != Some(0);
        let mut chat = Chat {
            chat: address.jid(),
            account: super::omit_default_account(&address.account),
            name: row.name.clone(),
            is_group: Some(is_group),
            sender_policy: Some(policy),
            listen_only: Some(row.detached_at.is_some()),
            blocked: Some(row.denied_at.is_some() && wirings.is_empty()),
            ..Default::default()
        };
        let unknown_column = row.unknown_keys.keys().find(|column| may_affect_routing(column));
        for row in wirings {
            let Some(slug) = self.slugs.get(row.agent_group_id.as_str()) else { continue };
            let applies_to_agent =
                |grant: &Grant| grant.agent.as_ref().is_none_or(|agent| agent == slug);
            let has_role = |sender: &Address| {
                self.people
                    .get(sender)
                    .is_some_and(|person| person.roles.iter().any(applies_to_agent))
            };
            let context = wiring::ChatContext {
                platform: &address.platform,
                is_group,
                policy,
                unknown_column,
                has_role: &has_role,
            };
            let (wiring, notes) = wiring::convert(row, &context);
            let notes = notes.iter().map(|note| format!("The wiring {address} -> {slug} {note}."));
            self.import.notes.extend(notes);
            chat.wirings.insert(slug.clone(), wiring);
        }
        chat
    }

    fn convert_destinations(&mut self) {
        let Source { wirings, approved_links, .. } = self.source;
        let wired = wirings.iter().map(|row| (&row.agent_group_id, &row.messaging_group_id));
        let wired: HashSet<_> = wired.collect();
        for row in &self.source.destinations {
            let endpoints = (&row.agent_group_id, &row.target_id);
            let Some(from) = self.slugs.get(endpoints.0.as_str()) else { continue };
            let to = self.slugs.get(endpoints.1.as_str()).filter(|_| row.target_type == "agent");
            let mut approved = approved_links.iter();
            match to {
                Some(to)
                    if approved
                        .any(|row| (&row.from_agent_group_id, &row.to_agent_group_id) == endpoints) =>
                {
                    self.import.add_note(format!(
                        "The link {from} -> {to} is not imported: each message on it needed approval."
                    ));
                }
                Some(to) => {
                    let links =
                        &mut self.import.document.agents.entry(from.clone()).or_default().links;
                    if to != from && !links.contains(to) {
                        links.push(to.clone());
                    }
                }
                None if wired.contains(&endpoints) => {}
                None => self.import.add_note(format!(
                    "`{from}` could write to chats that it is not wired to; here that requires a wiring."
                )),
            }
        }
    }
}

fn parse_chat_address(row: &ChatRow) -> Result<ChatAddress> {
    let account = row.instance.as_deref().filter(|instance| *instance != row.channel_type);
    let mut address =
        ChatAddress::parse(&format!("{}:{}", row.channel_type, row.platform_id), account)?;
    if address.platform == "discord"
        && let Some((_guild, channel)) = address.id.split_once(':')
        && !channel.is_empty()
    {
        address.id = channel.to_owned();
    }
    Ok(address)
}

/// The database is in `data/`, beside `groups/`, unless it was copied to the parent directory.
fn locate_instructions(agent: Option<String>, directory: &str) -> InstructionSource {
    let is_single_component =
        Path::new(directory).file_name().is_some_and(|name| name == directory);
    let parents = ["../groups", "groups"].into_iter().filter(|_| is_single_component);
    InstructionSource {
        agent,
        directories: parents.map(|parent| Path::new(parent).join(directory)).collect(),
        // Releases since 2.1.54 use the first file, and generate `CLAUDE.md`.
        file_names: &[&["instructions.prepend.md"], &["CLAUDE.local.md", "CLAUDE.md"]],
        configured_path: format!("groups/{directory}"),
    }
}
