//! Set operations on tool policies. An empty `allow` permits every tool, and `*` is a wildcard.

use super::model::Tools;

impl Tools {
    /// The policy that permits no tool. `allow` is not empty, so that a command that compares
    /// names literally permits no tool either.
    pub fn deny_all() -> Self {
        Self { profile: None, allow: vec!["*".to_owned()], deny: vec!["*".to_owned()] }
    }

    pub fn permits(&self, tool: &str) -> bool {
        (self.allow.is_empty() || matches_any(&self.allow, tool)) && !matches_any(&self.deny, tool)
    }

    /// Returns a policy, without a profile, that permits only tools that both policies permit.
    /// It is exact, except that two patterns that overlap only in part are both dropped.
    pub fn intersect(&self, other: &Self) -> Self {
        let deny = remove_duplicates(self.deny.iter().chain(&other.deny));
        let list_common = |first: &Self, second: &Self| -> Vec<String> {
            let is_common = |pattern: &&String| {
                (second.allow.is_empty() || matches_any(&second.allow, pattern))
                    && !matches_any(&deny, pattern)
            };
            first.allow.iter().filter(is_common).cloned().collect()
        };
        let allow =
            remove_duplicates(list_common(self, other).iter().chain(&list_common(other, self)));
        let has_allow_list = !self.allow.is_empty() || !other.allow.is_empty();
        if (has_allow_list && allow.is_empty()) || matches_any(&deny, "*") {
            return Self::deny_all();
        }
        Self { profile: None, allow, deny }
    }
}

fn remove_duplicates<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

/// If `name` is a pattern too, a match means that every tool that it matches is matched.
fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| {
        let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
        let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
        let inner = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
        let find_parts = |inner| {
            middle.split('*').try_fold(inner, |rest: &str, part| Some(rest.split_once(part)?.1))
        };
        inner.and_then(find_parts).is_some()
    })
}
