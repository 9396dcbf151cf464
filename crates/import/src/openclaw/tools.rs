//! Tool policies. In OpenClaw each level can only restrict the previous one. A Patchbay agent has
//! one policy, which is the intersection of every level that can apply to any of its turns.

use serde_json::Value;

use super::catalog::{self, SANDBOX_ALLOW, SANDBOX_DENY, split_names};
use super::config::{AgentEntry, Config, ToolPolicy};
use crate::{Import, may_affect_routing};
use patchbay_core::document::Tools;

/// Sets the tool policy of the agent `slug`, which is already in the document.
pub fn convert_tools(import: &mut Import, config: &Config, entry: &AgentEntry, slug: &str) {
    let (global, own) = (&config.tools, &entry.tools);
    let mut resolver = Resolver { import, slug, tools: Tools::default() };
    // The agent's profile replaces the global one, and so does its `alsoAllow`.
    let profile = own.profile.as_ref().or(global.profile.as_ref());
    resolver.apply_profile(profile, own.also_allow.as_ref().or(global.also_allow.as_ref()));
    for policy in [global, own] {
        resolver.apply_policy("tools", policy);
    }
    resolver.apply_sandbox(config, entry);
    resolver.apply_feature_switches(config, own);

    let mut tools = resolver.tools;
    if tools == Tools::deny_all() {
        return import.deny_all_tools(slug, "the intersection of its policy levels is empty");
    }
    tools.profile = profile.cloned();
    if let Some(agent) = import.document.agents.get_mut(slug) {
        agent.tools = Some(tools).filter(|tools| *tools != Tools::default());
    }
}

struct Resolver<'a> {
    import: &'a mut Import,
    slug: &'a str,
    /// The intersection of the levels applied so far.
    tools: Tools,
}

impl Resolver<'_> {
    fn deny_all(&mut self, reason: &str) {
        self.import.deny_all_tools(self.slug, reason);
        self.tools = Tools::deny_all();
    }

    fn report_widened_scope(&mut self, key: &str, scope: &str) {
        let slug = self.slug;
        self.import.add_note(format!(
            "`{key}` restricts the tools of `{slug}` {scope}, because an agent has one tool policy."
        ));
    }

    fn apply_lists(&mut self, allow: &[String], deny: &[String]) {
        let expand = |names: &[String]| -> Vec<String> {
            names.iter().flat_map(|name| catalog::expand_name(name)).collect()
        };
        let (mut allow, mut deny) = (expand(allow), expand(deny));
        if allow.iter().any(|name| name == "*") {
            allow.clear();
        }
        if deny.extract_if(.., |name| name == "group:plugins").count() > 0 {
            self.apply_lists(&catalog::list_built_in_tools(), &[]);
        }
        if let Some(name) =
            deny.iter().find(|name| name.starts_with("group:") || name.contains("${"))
        {
            return self.deny_all(&format!("the tools that `{name}` denies are unknown"));
        }
        // A command that compares names literally must still deny what a pattern matches.
        let denial = Tools { deny: deny.clone(), ..Default::default() };
        deny.extend(
            catalog::list_built_in_tools().into_iter().filter(|tool| !denial.permits(tool)),
        );
        self.tools = self.tools.intersect(&Tools { profile: None, allow, deny });
    }

    fn apply_profile(&mut self, profile: Option<&String>, also_allow: Option<&Vec<String>>) {
        let Some(profile) = profile else { return };
        let Some(mut allow) = catalog::find_profile(profile) else {
            return self.deny_all(&format!("the profile `{profile}` is unknown"));
        };
        allow.extend(also_allow.into_iter().flatten().cloned());
        self.apply_lists(&allow, &[]);
    }

    fn apply_policy(&mut self, path: &str, policy: &ToolPolicy) {
        self.apply_lists(
            policy.allow.as_deref().unwrap_or_default(),
            policy.deny.as_deref().unwrap_or_default(),
        );
        let may_restrict =
            |key: &&String| may_affect_routing(key) || key.starts_with("by") || key.contains("By");
        if let Some(key) = policy.unknown_keys.keys().find(may_restrict) {
            self.deny_all(&format!("the key `{path}.{key}` is unknown"));
        }
        if let Some(gateway) = &policy.gateway_policy {
            // This list is required, and a tool with `actions` is permitted only in part.
            let mut allow = gateway.allow.clone();
            allow.retain(|name| !gateway.actions.contains_key(name));
            match allow.is_empty() {
                true => self.deny_all(&format!("`{path}.gatewayPolicy` permits no tool in full")),
                false => self.apply_lists(&allow, &[]),
            }
        }
        for (key, levels, scope) in [
            ("byProvider", &policy.by_provider, "with every model"),
            ("toolsBySender", &policy.tools_by_sender, "for every sender"),
        ] {
            let path = format!("{path}.{key}");
            for level in levels.values() {
                self.report_widened_scope(&path, scope);
                self.apply_profile(level.profile.as_ref(), level.also_allow.as_ref());
                self.apply_policy(&path, level);
            }
        }
    }

    fn apply_sandbox(&mut self, config: &Config, entry: &AgentEntry) {
        let mode = entry.sandbox.mode.as_ref().or(config.agents.defaults.sandbox.mode.as_ref());
        let policies = [&entry.tools, &config.tools].map(|tools| tools.sandbox.tools.as_deref());
        if mode.is_none_or(|mode| mode == "off") {
            if policies.iter().any(Option::is_some) {
                let slug = self.slug;
                self.import.add_note(format!(
                    "`tools.sandbox` does not apply to `{slug}`, whose sandbox is off."
                ));
            }
            return;
        }
        // Each of the agent's lists replaces the global one, which replaces the default.
        let find_list = |get: fn(&ToolPolicy) -> &Option<Vec<String>>| {
            policies.iter().flatten().find_map(|policy| get(policy).clone())
        };
        let mut allow =
            find_list(|policy| &policy.allow).unwrap_or_else(|| split_names(SANDBOX_ALLOW));
        if !allow.is_empty() {
            allow.extend(find_list(|policy| &policy.also_allow).unwrap_or_default());
        }
        let deny = find_list(|policy| &policy.deny).unwrap_or_else(|| split_names(SANDBOX_DENY));
        self.report_widened_scope("sandbox.mode", "in every session");
        self.apply_lists(&allow, &deny);
    }

    /// Denies the tools that settings outside the lists disable, or permit only conditionally.
    fn apply_feature_switches(&mut self, config: &Config, own: &ToolPolicy) {
        let global = &config.tools;
        let restricts_exec = |key: &str, permissive_values: &[&str]| {
            let value =
                [&own.exec[key], &global.exec[key]].into_iter().find(|value| !value.is_null());
            value.is_some_and(|value| {
                !permissive_values.iter().any(|permissive| value == permissive)
            })
        };
        let is_exec_restricted = restricts_exec("security", &["full"])
            || restricts_exec("mode", &["full"])
            || restricts_exec("ask", &["off", "on-miss"]);
        let is_disabled = |settings: &Value| settings["enabled"] == false;
        let is_web_disabled =
            |key: &str| is_disabled(&global.web[key]) || is_disabled(&own.web[key]);
        for (key, is_restricted, tools) in [
            ("tools.exec", is_exec_restricted, "group:runtime"),
            ("tools.web.search", is_web_disabled("search"), "web_search"),
            ("tools.web.fetch", is_web_disabled("fetch"), "web_fetch"),
            ("browser.enabled", is_disabled(&config.browser), "browser"),
        ] {
            if is_restricted {
                let slug = self.slug;
                self.import.add_note(format!(
                    "`{slug}` is denied `{tools}`, because `{key}` restricts it."
                ));
                self.apply_lists(&[], &split_names(tools));
            }
        }
    }
}
