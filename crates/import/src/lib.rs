//! Converts the configurations of other systems to topology documents.
//!
//! Each system has a `read`, which loads its files, and a pure `convert`. A setting that cannot be
//! imported is reported in a note, and whatever depends on it is disabled rather than widened.

mod connectors;
mod coverage;
pub mod files;
mod instructions;
mod nanoclaw;
mod openclaw;
mod sqlite;
#[cfg(test)]
mod testing;
mod triggerfish;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Context;

pub use self::connectors::ID_FORMATS;
use self::instructions::InstructionSource;
use patchbay_core::document::{Document, Grant, Person, Tools};
use patchbay_core::routing::address::{Address, DEFAULT_ACCOUNT};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum System {
    /// NanoClaw v2: data/v2.db
    Nanoclaw,
    /// Triggerfish: triggerfish.yaml
    Triggerfish,
    /// OpenClaw: openclaw.json
    Openclaw,
}

#[derive(Debug, Default)]
pub struct Import {
    /// The system and the path of its file, which identify the record of the previous import.
    pub source: String,
    pub document: Document,
    /// Messages for the operator, mostly about settings that are not imported.
    pub notes: Vec<String>,
    seen_notes: HashSet<String>,
    instruction_sources: Vec<InstructionSource>,
    /// Files and directories that are reported if they exist, relative to the source's directory.
    unsupported_paths: Vec<&'static str>,
    /// The index in `document.people` of each identity.
    person_indexes: HashMap<Address, usize>,
}

/// `path` is the system's file, or the directory of its installation.
pub async fn load(system: System, path: &Path) -> anyhow::Result<Import> {
    let file_names: &[&str] = match system {
        System::Nanoclaw => &["data/v2.db", "v2.db"],
        System::Triggerfish => &["triggerfish.yaml"],
        System::Openclaw => &["openclaw.json"],
    };
    let inside = file_names.iter().map(|name| path.join(name)).find(|file| file.is_file());
    let file = if path.is_dir() { inside } else { Some(path.to_owned()) };
    let file = file.with_context(|| format!("{} contains no {}", path.display(), file_names[0]))?;
    let directory = std::path::absolute(&file)?.with_file_name("");
    let mut import = match system {
        System::Nanoclaw => nanoclaw::convert(&nanoclaw::read(&file).await?),
        System::Triggerfish => triggerfish::convert(&triggerfish::read(&file)?),
        System::Openclaw => openclaw::convert(&openclaw::read(&file, &directory).await?),
    };
    import.source = format!("{system:?}:{}", file.canonicalize()?.display());
    import.read_instructions(&directory);
    for path in std::mem::take(&mut import.unsupported_paths) {
        if directory.join(path).exists() {
            import.add_note(format!("Not imported: the path `{path}`."));
        }
    }
    import.report_unreachable_addresses();
    Ok(import)
}

impl Import {
    fn add_note(&mut self, note: String) {
        if self.seen_notes.insert(note.clone()) {
            self.notes.push(note);
        }
    }

    /// Replaces a tool policy that cannot be expressed with its most restrictive form.
    fn deny_all_tools(&mut self, slug: &str, reason: &str) {
        if let Some(agent) = self.document.agents.get_mut(slug) {
            agent.tools = Some(Tools::deny_all());
        }
        self.add_note(format!("`{slug}` is denied all tools: {reason}."));
    }

    /// Returns an unused slug for the agent `name`.
    fn allocate_slug(&mut self, name: &str) -> String {
        let normalized = slugify(name);
        let stem = match normalized.trim_start_matches('_') {
            "" => "agent",
            "global" => "global-agent",
            stem => stem,
        };
        let numbered = (2..).map(|number| format!("{stem:.56}-{number}"));
        let mut slugs = std::iter::once(format!("{stem:.64}")).chain(numbered);
        let slug = slugs.find(|slug| !self.document.agents.contains_key(slug)).unwrap_or_default();
        if slug != name.to_lowercase() {
            self.add_note(format!("The agent `{name}` is called `{slug}` here."));
        }
        slug
    }

    /// Entries that share an identity are one person.
    fn add_person(&mut self, identities: &[Address], grant: Option<Grant>) -> &mut Person {
        let people = &mut self.document.people;
        let known =
            identities.iter().find_map(|identity| self.person_indexes.get(identity).copied());
        let index = known.unwrap_or(people.len());
        people.extend(known.is_none().then(Person::default));
        let person = &mut people[index];
        for identity in identities {
            if self.person_indexes.insert(identity.clone(), index).is_none() {
                person.identities.push(identity.to_string());
            }
        }
        let grant = grant.filter(|grant| !person.roles.contains(grant));
        person.roles.extend(grant);
        person
    }
}

/// Returns every sender that a rule, a wiring or a chat names.
fn list_named_senders(document: &Document) -> impl Iterator<Item = &String> {
    let wirings = document.chats.iter().flat_map(|chat| chat.wirings.values());
    let trigger_rules = (wirings.map(|wiring| &wiring.trigger_rules))
        .chain(document.rules.iter().map(|rule| &rule.trigger_rules))
        .flatten();
    (trigger_rules
        .flat_map(|rules| [&rules.include_senders, &rules.exclude_senders])
        .flatten()
        .flatten())
    .chain(document.rules.iter().filter_map(|rule| rule.sender.as_ref()))
    .chain(document.chats.iter().flat_map(|chat| &chat.admitted_senders))
}

/// Lower case, with one `-` for each run of characters that a slug cannot have.
fn slugify(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").trim_start_matches('-').to_ascii_lowercase()
}

/// The addresses under which one id may arrive: WhatsApp's Cloud API drops a number's `+`.
fn list_id_forms(platform: &str, id: &str) -> Vec<Address> {
    let Ok(address) = Address::parse("id", &format!("{platform}:{id}")) else { return Vec::new() };
    let is_phone = |c: char| c.is_ascii_digit() || " +-()".contains(c);
    let digits: String = address.id.chars().filter(char::is_ascii_digit).collect();
    if platform != "whatsapp" || digits.is_empty() || !address.id.chars().all(is_phone) {
        return vec![address];
    }
    vec![Address::new(platform, &format!("+{digits}")), Address::new(platform, &digits)]
}

fn omit_default_account(account: &str) -> Option<String> {
    (account != DEFAULT_ACCOUNT).then(|| account.to_owned())
}

/// Returns whether the name of an unknown key suggests that it restricts senders or selects an agent.
fn may_affect_routing(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let prefixes = ["allowed", "allowlist", "deny", "blocked", "blocklist", "exclude", "contact"];
    let names =
        ["bindings", "match", "peers", "roles", "routes", "routing", "rules", "teams", "users"];
    prefixes.iter().any(|prefix| key.starts_with(prefix))
        || ["from", "senders"].iter().any(|end| key.ends_with(end))
        || (key.ends_with("policy")
            && !["error", "retry"].iter().any(|prefix| key.starts_with(prefix)))
        || ["allow", "enabled"].contains(&key.as_str())
        || names.contains(&key.as_str())
}
