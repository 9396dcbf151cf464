//! OpenClaw's built-in tools, with their groups, aliases and profiles.

/// Each list is separated by spaces.
const GROUPS: [(&str, &str); 11] = [
    ("group:fs", "read write edit apply_patch"),
    ("group:runtime", "exec process code_execution"),
    ("group:web", "web_search x_search web_fetch"),
    ("group:memory", "memory_search memory_get"),
    (
        "group:sessions",
        "sessions sessions_list sessions_history sessions_search sessions_send sessions_spawn \
         sessions_yield conversations_list conversations_send conversations_turn subagents \
         session_status suggest_task dismiss_task",
    ),
    ("group:ui", "browser screen theme dashboard terminal portal canvas show_widget"),
    ("group:automation", "cron gateway plugins openclaw"),
    ("group:messaging", "message"),
    ("group:nodes", "nodes computer"),
    (
        "group:agents",
        "agents_list get_goal create_goal update_goal progress_card ask_user skill_workshop \
         skill_library",
    ),
    ("group:media", "image image_generate music_generate video_generate tts pdf"),
];

const NOT_IN_OPENCLAW_GROUP: [&str; 7] =
    ["read", "write", "edit", "apply_patch", "exec", "process", "canvas"];

/// These profiles also have `gateway`, but only for some actions, so it is omitted.
const PROFILES: [(&str, &str); 4] = [
    ("minimal", "session_status"),
    (
        "coding",
        "group:fs group:runtime group:web group:sessions group:memory cron get_goal create_goal \
         update_goal progress_card ask_user skill_workshop skill_library image image_generate \
         music_generate video_generate",
    ),
    (
        "messaging",
        "message sessions sessions_list sessions_history sessions_search sessions_send \
         sessions_spawn sessions_yield conversations_list conversations_send conversations_turn \
         subagents session_status ask_user",
    ),
    ("full", "*"),
];

pub const SANDBOX_ALLOW: &str = "exec process read write edit apply_patch image sessions_list \
    sessions_history sessions_send sessions_spawn sessions_yield subagents session_status";
pub const SANDBOX_DENY: &str = "browser canvas nodes cron gateway";

pub fn split_names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

pub fn list_built_in_tools() -> Vec<String> {
    GROUPS.iter().flat_map(|(_, tools)| split_names(tools)).collect()
}

pub fn find_profile(name: &str) -> Option<Vec<String>> {
    PROFILES.iter().find(|(profile, _)| *profile == name).map(|(_, tools)| split_names(tools))
}

/// Returns the canonical names of a group's tools, or the canonical form of any other name.
pub fn expand_name(name: &str) -> Vec<String> {
    let name = name.trim().to_lowercase();
    if let Some((_, tools)) = GROUPS.iter().find(|(group, _)| *group == name) {
        return split_names(tools);
    }
    let canonical_name = match name.as_str() {
        "group:openclaw" => {
            let tools = list_built_in_tools().into_iter();
            return tools.filter(|tool| !NOT_IN_OPENCLAW_GROUP.contains(&tool.as_str())).collect();
        }
        "bash" => "exec",
        "apply-patch" => "apply_patch",
        "automations" => "cron",
        "view_image" => "image",
        other => other,
    };
    vec![canonical_name.to_owned()]
}
