//! Tool policies. Triggerfish also restricts tools by sender and by classification, which one
//! policy for each agent cannot express, so an agent under such a restriction gets no tools.

use serde_json::Value;

use super::Route;
use super::source::{AgentEntry, Source};
use crate::Import;
use patchbay_core::document::Tools;

pub fn convert_tools(import: &mut Import, source: &Source, entry: &AgentEntry, slug: &str) {
    if let Some((tools, agent)) = entry.tools.as_ref().zip(import.document.agents.get_mut(slug)) {
        let (profile, allow, deny) =
            (tools.profile.clone(), tools.allow.clone(), tools.deny.clone());
        agent.tools = Some(Tools { profile, allow, deny });
    }
    for key in ["policy", "tools"].into_iter().filter(|key| has_content(&source.tree[key])) {
        import.deny_all_tools(slug, &format!("the restrictions in `{key}` cannot be expressed"));
    }
    let Some(tools) = &entry.tools else { return };
    // `alsoAllow` can only add tools, so omitting it is safe.
    if let Some(key) = tools.unknown_keys.keys().find(|key| *key != "alsoAllow") {
        import.deny_all_tools(slug, &format!("its key `tools.{key}` is unknown"));
    }
}

/// In Triggerfish, an unclassified sender has no tools, and a classified user only some.
pub fn restrict_for_non_owners(import: &mut Import, route: &Route) {
    let Route { platform: Some(platform), channel, target, .. } = route else { return };
    let key = match channel.respond_to_unclassified {
        _ if route.is_disabled_in_source() => return,
        Some(true) if !channel.pairing => "respond_to_unclassified",
        _ if !channel.user_classifications.is_empty() => "user_classifications",
        _ => return,
    };
    let reason = format!(
        "`{key}` on {platform} admits senders to whom Triggerfish denies the owner's tools"
    );
    import.deny_all_tools(&target.slug, &reason);
}

fn has_content(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(elements) => !elements.is_empty(),
        Value::Object(members) => members.values().any(has_content),
        _ => true,
    }
}
