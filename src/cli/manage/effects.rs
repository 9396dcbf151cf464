//! Warnings about a change's effects on isolation.

use console::strip_ansi_codes;
use patchbay_client::api::{ChangeInput, PlanChanges, PreviewChanges, ReroutedChats};

use super::api::Api;
use super::output::ToText;
use super::plan::{PlanResult, format_findings, print_plan};

/// Previews `changes`, runs `edit`, which must make the same changes, and prints their effects.
/// With `--dry-run`, it prints their plan instead.
pub async fn edit_and_warn(
    api: &Api,
    changes: impl Into<Vec<ChangeInput>>,
    edit: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    if api.is_dry_run {
        return print_dry_run(api, changes.into()).await;
    }
    let preview = api.execute(PreviewChanges { changes: changes.into() }).await?;
    edit.await?;
    let findings = format_findings(&preview.findings_added);
    if !findings.is_empty() {
        eprintln!("\nNew isolation findings\n{}", strip_ansi_codes(&findings.join("\n")));
    }
    for line in format_rerouted_chats(&preview.fallen_chats, "now reaches") {
        eprintln!("{line}");
    }
    Ok(())
}

/// Runs `edit`, which must make `change`, or with `--dry-run` prints the plan of `change`.
pub async fn edit_or_plan(
    api: &Api,
    change: ChangeInput,
    edit: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    if api.is_dry_run { print_dry_run(api, vec![change]).await } else { edit.await }
}

async fn print_dry_run(api: &Api, changes: Vec<ChangeInput>) -> anyhow::Result<()> {
    let query = PlanChanges { changes, creations: None, is_import: false, has_replay: true };
    let plan = api.execute(query).await?.plan;
    api.print(&PlanResult { plan: &plan, notes: &[], applied: false }, |_| print_plan(&plan, &[]))
}

/// As [`edit_or_plan`], but prints the chats that `deletion` would reroute before `edit` runs.
pub async fn warn_and_delete(
    api: &Api,
    deletion: ChangeInput,
    edit: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    if api.is_dry_run {
        return print_dry_run(api, vec![deletion]).await;
    }
    let preview = api.execute(PreviewChanges { changes: vec![deletion] }).await?;
    for line in format_rerouted_chats(&preview.fallen_chats, "will reach") {
        eprintln!("{line}");
    }
    edit.await
}

/// Returns a line for each chat that a routing rule then matches. `verb` sets the tense.
pub fn format_rerouted_chats(chats: &ReroutedChats, verb: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for rerouted in &chats.nodes {
        let chat = rerouted.chat.jid.to_text();
        if let Some(agent) = &rerouted.agent {
            lines.push(format!("{chat} {verb} {}, by a routing rule.", agent.to_text()));
        }
        if let Some(rule) = &rerouted.public_rule {
            lines.push(format!("{chat} opens to everyone under {}.", rule.to_text()));
        }
    }
    let omitted_count = chats.total_count - chats.nodes.len() as i32;
    if omitted_count > 0 && !lines.is_empty() {
        lines.push(format!("And {omitted_count} more."));
    }
    lines
}
