//! The agents, and which of them is the default.

use std::collections::HashMap;

use super::config::{AgentEntry, Config, Model};
use super::source::Source;
use super::{tools, workspace};
use crate::{Import, InstructionSource, slugify};
use patchbay_core::document::{Agent, Reset};
use patchbay_core::routing::time_zone::is_known_time_zone;

#[derive(Clone)]
pub struct ImportedAgent {
    pub slug: String,
    /// The names that count as a mention.
    pub names: Vec<String>,
    /// Whether it receives a group's messages between mentions as context.
    pub keeps_context: bool,
}

pub struct AgentList {
    by_id: HashMap<String, ImportedAgent>,
    pub default: Option<ImportedAgent>,
    /// The agent of a disabled route whose binding names an unknown agent.
    pub placeholder: ImportedAgent,
}

impl AgentList {
    pub fn new(import: &mut Import, source: &Source) -> Self {
        let config = &source.config;
        let agents = &config.agents;
        let named =
            agents.entries.iter().map(|(id, entry)| AgentEntry { id: id.clone(), ..entry.clone() });
        let mut entries: Vec<_> = named.chain(agents.list.iter().cloned()).collect();
        let default = find_default_id(import, config, &entries);
        // `main` always exists, and without a list of agents so does any that a binding names.
        let bound = config.bindings.iter().map(|binding| normalize_agent_id(&binding.agent_id));
        let implied: Vec<_> = bound.filter(|id| id == "main" || entries.is_empty()).collect();
        let implied = default.iter().cloned().chain(implied);
        entries.extend(implied.map(|id| AgentEntry { id, ..Default::default() }));

        let mut by_id = HashMap::new();
        for entry in &entries {
            by_id.entry(normalize_agent_id(&entry.id)).or_insert_with_key(|id| {
                add_agent(import, source, entry, default.as_ref() == Some(id))
            });
        }
        let default = default.map(|id| by_id[&id].clone());
        let placeholder =
            default.clone().unwrap_or_else(|| by_id[&normalize_agent_id(&entries[0].id)].clone());
        Self { by_id, default, placeholder }
    }

    pub fn get(&self, id: &str) -> Option<&ImportedAgent> {
        if id.trim().is_empty() {
            self.default.as_ref()
        } else {
            self.by_id.get(&normalize_agent_id(id))
        }
    }
}

fn normalize_agent_id(id: &str) -> String {
    Some(slugify(id)).filter(|id| !id.is_empty()).unwrap_or_else(|| "main".to_owned())
}

fn find_default_id(import: &mut Import, config: &Config, entries: &[AgentEntry]) -> Option<String> {
    let agents = &config.agents;
    let select_agent = match entries {
        [] => Some("main"),
        [only] => Some(only.id.as_str()),
        _ if agents.ownership.as_deref() == Some("explicit") => {
            agents.defaults.system_agent.agent_id.as_deref()
        }
        _ => entries
            .iter()
            .find(|entry| entry.default)
            .or(agents.list.first())
            .map(|entry| entry.id.as_str()),
    };
    if select_agent.is_none() {
        import.add_note(
            "No agent is the default, so a chat that no binding matches reaches no agent.".into(),
        );
    }
    select_agent.map(normalize_agent_id)
}

fn add_agent(
    import: &mut Import,
    source: &Source,
    entry: &AgentEntry,
    is_default: bool,
) -> ImportedAgent {
    let config = &source.config;
    let (id, defaults) = (normalize_agent_id(&entry.id), &config.agents.defaults);
    let slug = import.allocate_slug(&id);
    if id != entry.id.trim().to_lowercase() {
        import.add_note(format!("The agent `{}` is `{id}`, as OpenClaw reads it.", entry.id));
    }
    let model =
        [&entry.model, &defaults.model].into_iter().flatten().find_map(|model| match model {
            Model::Name(name) => Some(name.clone()),
            Model::WithFallbacks { primary } => primary.clone(),
        });
    let reset = &config.session.reset;
    let daily = reset.mode.as_deref().map_or(reset.at_hour.is_some(), |mode| mode == "daily");
    let reset = Reset {
        idle_minutes: reset.idle_minutes.filter(|minutes| *minutes > 0),
        daily_hour: daily.then(|| reset.at_hour.unwrap_or(4)),
        time_zone: defaults.user_timezone.clone().filter(|_| daily),
    };
    if daily && reset.time_zone.is_none() {
        import.add_note(
            "The daily reset uses UTC, not the host's zone; set `reset.timeZone`.".into(),
        );
    }
    let agent = Agent {
        name: entry.name.clone().or(entry.identity.name.clone()),
        description: entry.description.clone(),
        model,
        reset: Some(reset).filter(|reset| *reset != Reset::default()),
        time_zone: defaults.user_timezone.clone().filter(|name| is_known_time_zone(name)),
        ..Default::default()
    };
    import.document.agents.insert(slug.clone(), agent);
    tools::convert_tools(import, config, entry, &slug);

    let workspace = match (&entry.workspace, &defaults.workspace) {
        (Some(own), _) => own.clone(),
        (None, Some(shared)) if is_default => shared.clone(),
        (None, Some(shared)) => format!("{shared}/{id}"),
        (None, None) if is_default => "workspace".to_owned(),
        (None, None) => format!("workspace-{id}"),
    };
    import.instruction_sources.push(InstructionSource {
        agent: Some(slug.clone()),
        directories: workspace::list_candidates(&workspace, &source.directory),
        file_names: &[&["AGENTS.md"], &["SOUL.md"], &["IDENTITY.md"]],
        configured_path: workspace,
    });

    let (own, global) = (&entry.group_chat, &config.messages.group_chat);
    let names = match own.mention_patterns.as_ref().or(global.mention_patterns.as_ref()) {
        Some(patterns) => patterns
            .iter()
            .filter_map(|pattern| extract_mention_name(import, &slug, pattern))
            .collect(),
        None => {
            entry.identity.name.iter().filter(|name| !name.trim().is_empty()).cloned().collect()
        }
    };
    ImportedAgent {
        slug,
        names,
        keeps_context: own.history_limit.or(global.history_limit) != Some(0),
    }
}

/// Returns the name in a mention pattern that matches only that name.
fn extract_mention_name(import: &mut Import, slug: &str, pattern: &str) -> Option<String> {
    let bare = pattern.replace(r"\b", "");
    let name = bare.trim_start_matches(['@', '?']);
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c));
    if !is_name {
        import.add_note(format!(
            "`{slug}` wakes on mentions, but not on the mention pattern `{pattern}`."
        ));
    } else if bare != format!("@{name}") {
        import
            .add_note(format!("`{slug}` wakes on `@{name}`, but not on `{name}` without the `@`."));
    }
    is_name.then(|| name.to_owned())
}
