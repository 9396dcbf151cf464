//! Stops a turn whose tool policy the command would not apply.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

/// A script has this in a comment to declare what `--applies-tool-policy` does.
const DECLARATION: &str = "patchbay: applies-tool-policy";
const MAX_HEADER_BYTES: u64 = 1024;

#[derive(Clone, Deserialize)]
pub struct ToolPolicy {
    pub profile: Option<String>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ToolPolicyError {
    #[error(
        "the agent has a tool policy, and the command is not declared to apply it; pass \
         --applies-tool-policy to `patchbay run` if it does, or remove the policy"
    )]
    NotApplied,
    #[error("the agent's tool policy has the name {0:?}, which is blank or has a line break")]
    InvalidName(String),
    #[error(
        "the agent's tool policy has the pattern or profile {0:?}, and the runner applies only names \
         and kinds; replace it, or set --applies-tool-policy if the agent applies it itself"
    )]
    Unsupported(String),
    #[error(
        "the agent ran a tool that its tool policy forbids, without asking; the turn's log names it"
    )]
    Violated,
}

#[derive(Debug, PartialEq)]
pub enum ToolDecision {
    Allow,
    Deny,
    /// The policy neither allows nor forbids it.
    Unspecified,
}

impl ToolPolicy {
    /// Fails unless [`Self::decide`] can apply every rule, or the agent applies them itself.
    pub fn check_for_acp(&self, agent_applies_policy: bool) -> Result<(), ToolPolicyError> {
        self.check(true)?;
        let patterns = self.allow.iter().chain(&self.deny).filter(|rule| rule.contains('('));
        let mut unsupported = patterns.chain(self.profile.iter().filter(|name| *name != "full"));
        match unsupported.next().filter(|_| !agent_applies_policy) {
            Some(rule) => Err(ToolPolicyError::Unsupported(rule.clone())),
            None => Ok(()),
        }
    }

    /// `names` are all the names of one tool, such as `Bash` and its kind `execute`. A rule may end
    /// in `*`, and `mcp__SERVER` covers that server's tools.
    pub fn decide(&self, names: &[&str]) -> ToolDecision {
        let matches = |rule: &str| {
            let rule = rule.trim().to_lowercase();
            names.iter().map(|name| name.to_lowercase()).any(|name| match rule.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => {
                    name == rule
                        || rule.starts_with("mcp__") && name.starts_with(&format!("{rule}__"))
                }
            })
        };
        // Only the agent can evaluate a pattern such as `Bash(git log:*)`.
        let has_pattern = |rules: &[String]| {
            rules.iter().any(|rule| rule.split_once('(').is_some_and(|(tool, _)| matches(tool)))
        };
        let is_allowed = self.allow.iter().any(|rule| matches(rule));
        if self.deny.iter().any(|rule| matches(rule)) {
            ToolDecision::Deny
        } else if is_allowed && !has_pattern(&self.deny) {
            ToolDecision::Allow
        } else if is_allowed || self.allow.is_empty() || has_pattern(&self.allow) {
            ToolDecision::Unspecified
        } else {
            ToolDecision::Deny
        }
    }

    pub fn check(&self, command_applies_policy: bool) -> Result<(), ToolPolicyError> {
        let mut names = self.profile.iter().chain(&self.allow).chain(&self.deny).peekable();
        if names.peek().is_some() && !command_applies_policy {
            return Err(ToolPolicyError::NotApplied);
        }
        // The command receives one name per line, and an empty list allows every tool.
        match names.find(|name| name.trim().is_empty() || name.contains(['\n', '\r'])) {
            Some(name) => Err(ToolPolicyError::InvalidName(name.clone())),
            None => Ok(()),
        }
    }
}

/// A program that can be executed but not read has no declaration.
pub fn has_declaration(program: &Path) -> bool {
    let mut header = Vec::new();
    let result =
        File::open(program).and_then(|file| file.take(MAX_HEADER_BYTES).read_to_end(&mut header));
    result.is_ok() && String::from_utf8_lossy(&header).contains(DECLARATION)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn policy_is_rejected_unless_the_command_can_receive_and_apply_it() {
        let invalid_name = |name: &str| Err(ToolPolicyError::InvalidName(name.into()));
        for (profile, allow, deny, is_applied, expected) in [
            (None, vec![], vec![], false, Ok(())),
            (Some("coding"), vec![], vec![], false, Err(ToolPolicyError::NotApplied)),
            (None, vec!["Read"], vec![], false, Err(ToolPolicyError::NotApplied)),
            (None, vec![], vec!["Bash"], false, Err(ToolPolicyError::NotApplied)),
            (None, vec!["Bash(git log:*)"], vec!["Write"], true, Ok(())),
            (None, vec![""], vec![], true, invalid_name("")),
            (None, vec!["Read\nBash"], vec![], true, invalid_name("Read\nBash")),
        ] {
            let policy = json!({ "profile": profile, "allow": allow, "deny": deny });
            assert_eq!(
                ToolPolicy::deserialize(&policy).unwrap().check(is_applied),
                expected,
                "{policy}"
            );
        }
    }
}
