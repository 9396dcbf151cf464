//! Settings, agents and the links between them.

use std::collections::BTreeMap;

use super::{Applier, ApplyResult, Options, apply_each};
use crate::document::validation::WithPath;
use crate::document::{export, model as file};
use crate::error::Result;
use crate::routing::topology::{Agent, Link, defaults};

impl Applier<'_> {
    pub(super) fn apply_settings(&mut self, entry: Option<&file::Settings>) -> Result<()> {
        let options = self.options;
        let Some(entry) = entry.cloned().or(options.prune.then(Default::default)) else {
            return Ok(());
        };
        let default = defaults::settings();
        self.draft.update_settings(None, |row| {
            options.set(&mut row.global_instructions, entry.global_instructions, String::new());
            options.set(
                &mut row.loop_guard_limit,
                entry.loop_guard_limit,
                default.loop_guard_limit,
            );
            options.set_optional(&mut row.retention_days, &entry.retention_days);
            options.set_optional(&mut row.sender_wakes_per_minute, &entry.sender_wakes_per_minute);
            options.set_optional(&mut row.chat_wakes_per_minute, &entry.chat_wakes_per_minute);
            options.set_optional(&mut row.time_zone, &entry.time_zone);
            let mut notice_texts = row.get_notice_texts();
            options.set(&mut notice_texts, entry.notices, BTreeMap::new());
            row.set_notice_texts(notice_texts);
            Ok(())
        })
    }

    /// Runs first, so that a reference to a pruned agent is a validation error.
    pub(super) fn prune_agents(&mut self, entries: &BTreeMap<String, file::Agent>) -> Result<()> {
        let agents = self.draft.agents.clone();
        let mut unlisted = agents.iter().filter(|agent| !entries.contains_key(&agent.slug));
        unlisted.try_for_each(|agent| self.draft.delete_agent(&agent.id, None, true))
    }

    pub(super) fn apply_agents(&mut self, agents: &BTreeMap<String, file::Agent>) -> ApplyResult {
        // Only one agent may have `is_main`, so it is cleared before it is set.
        let mut ordered_agents: Vec<_> = agents.iter().collect();
        ordered_agents.sort_by_key(|(_, agent)| agent.is_main == Some(true));
        for (slug, entry) in ordered_agents {
            let existing = self.draft.agent_named(slug).map(|agent| agent.id.clone());
            let options = self.options;
            self.upsert(existing, defaults::agent(slug), |row| {
                update_agent_row(row, entry, options)
            })
            .at_path(slug)?;
        }
        agents.iter().try_for_each(|(slug, agent)| {
            apply_each(&agent.links, |to| Ok(self.apply_link(slug, to)?))
                .at_path("links")
                .at_path(slug)
        })
    }

    fn apply_link(&mut self, from: &str, to: &str) -> Result<()> {
        let (from_agent_group_id, to_agent_group_id) =
            (self.get_agent_id(from)?, self.get_agent_id(to)?);
        let existing = self.draft.link(&from_agent_group_id, &to_agent_group_id);
        let existing = existing.map(|link| link.id.clone());
        let new_row = Link { from_agent_group_id, to_agent_group_id, ..Default::default() };
        self.upsert(existing, new_row, |_| ()).map(drop)
    }
}

fn update_agent_row(row: &mut Agent, entry: &file::Agent, options: Options) {
    let (current, default) = (export::export_agent(row), defaults::agent(&row.slug));
    // Equivalent column values, such as a name equal to the slug, must not count as a change.
    if current.name != entry.name.clone().filter(|name| *name != row.slug) {
        options.set_optional(&mut row.name, &entry.name);
    }
    let mut tools = current.tools.clone().unwrap_or_default();
    options.set(&mut tools, entry.tools.clone(), Default::default());
    if tools != current.tools.unwrap_or_default() {
        row.tool_profile = tools.profile;
        row.tools_allow = tools.allow.clone().into();
        row.tools_deny = tools.deny.clone().into();
    }
    let mut reset = current.reset.unwrap_or_default();
    options.set(&mut reset, entry.reset.clone(), Default::default());
    row.reset_idle_minutes = reset.idle_minutes;
    row.reset_daily_hour = reset.daily_hour;
    row.reset_time_zone = reset.time_zone.unwrap_or(default.reset_time_zone);

    options.set_optional(&mut row.description, &entry.description);
    options.set_optional(&mut row.instructions, &entry.instructions);
    options.set_optional(&mut row.model, &entry.model);
    options.set_optional(&mut row.escalation_marker, &entry.escalation_marker);
    options.set_optional(&mut row.time_zone, &entry.time_zone);
    options.set(&mut row.is_main, entry.is_main, false);
    let ceiling = entry.classification_ceiling;
    options.set(&mut row.classification_ceiling, ceiling, default.classification_ceiling);
}
