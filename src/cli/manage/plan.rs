//! Prints a topology plan and isolation findings.

use std::io;

use console::style;
use patchbay_client::api::*;
use serde::Serialize;

use super::effects::format_rerouted_chats;
use super::output::{ToText, format_count, print_line, truncate};
use super::replay::print_replay;

/// Updates and deletions are always listed in full, and in a dry run so are creations.
pub const MAX_LISTED_CREATIONS: i32 = 100;

/// What `--json` prints for a plan.
#[derive(Serialize)]
pub struct PlanResult<'a> {
    #[serde(flatten)]
    pub plan: &'a TopologyPlan,
    pub notes: &'a [String],
    pub applied: bool,
}

pub fn print_changes(plan: &TopologyPlan) -> io::Result<()> {
    let mut lines: Vec<_> = plan.changes.iter().map(format_change).collect();
    let total_count: i32 = plan.totals.iter().map(|total| total.count).sum();
    if let omitted_count @ 1.. = total_count - lines.len() as i32 {
        lines.push(format!("  and {omitted_count} more to create, which --dry-run lists"));
    }
    print_section(None, lines)
}

pub fn print_plan(plan: &TopologyPlan, notes: &[String]) -> io::Result<()> {
    print_changes(plan)?;
    print_section(
        Some("Not restored"),
        plan.unrecoverable.iter().map(|text| format!("! {}", text.to_text())).collect(),
    )?;
    print_section(
        Some("Notes on the import"),
        notes.iter().map(|note| format!("! {}", note.to_text())).collect(),
    )?;
    print_section(
        Some("In the source, but revoked or restricted here"),
        plan.local_overrides.iter().map(|text| format!("! {}", text.to_text())).collect(),
    )?;
    let unlisted_access = plan.unlisted_access.iter().flatten();
    print_section(
        Some("Warning: not in the source, but still in force here. --prune deletes them"),
        unlisted_access
            .map(|name| style(format!("! {}", name.to_text())).yellow().to_string())
            .collect(),
    )?;
    print_section(Some("New isolation findings"), format_findings(&plan.effects.findings_added))?;
    let rerouted = format_rerouted_chats(&plan.effects.fallen_chats, "will reach");
    print_section(Some("Rerouted chats"), rerouted)?;
    if let Some(replay) = plan.effects.replay.as_ref().filter(|_| !plan.changes.is_empty()) {
        print_replay(replay)?;
    }
    print_totals(plan)
}

fn print_totals(plan: &TopologyPlan) -> io::Result<()> {
    if plan.changes.is_empty() {
        print_line("Nothing to change.")?;
    }
    for (action, verb) in [
        (AuditAction::Create, "create"),
        (AuditAction::Update, "change"),
        (AuditAction::Delete, "delete"),
    ] {
        let totals = plan.totals.iter().filter(|total| total.action == action);
        let counts: Vec<_> = totals
            .map(|total| match total.kind.as_str() {
                "settings" => "the settings".to_owned(),
                kind => format_count(total.count, kind),
            })
            .collect();
        if !counts.is_empty() {
            print_line(format!("To {verb}: {}.", counts.to_text()))?;
        }
    }
    if plan.deleted_sessions > 0 {
        let sessions = format_count(plan.deleted_sessions, "session");
        let messages = format_count(plan.deleted_deliveries, "message");
        let warning = format!("History that is permanently deleted: {sessions} with {messages}.");
        print_line(style(warning).red().bold())?;
    }
    if plan.unlisted > 0 {
        let entries = format_count(plan.unlisted, "entry");
        print_line(format!("Kept, although not listed: {entries}. --prune deletes such things."))?;
    }
    Ok(())
}

pub fn format_findings(findings: &FindingConnection) -> Vec<String> {
    let omitted_count = findings.total_count - findings.nodes.len() as i32;
    (findings.nodes.iter())
        .map(|finding| format_finding(finding.severity, &finding.message, &finding.fix))
        .chain((omitted_count > 0).then(|| format!("  and {omitted_count} more")))
        .collect()
}

pub fn format_finding(severity: Severity, message: &str, fix: &str) -> String {
    let label = style(severity.to_text());
    let label = match severity {
        Severity::Error => label.red(),
        Severity::Warning => label.yellow(),
        Severity::Info => label,
    };
    format!("{label}: {}\n  {}", message.to_text(), style(fix.to_text()).dim())
}

fn format_change(change: &TopologyChange) -> String {
    let format_field = |field: &TopologyField| {
        let [before, after] = [&field.before, &field.after]
            .map(|value| value.as_deref().map_or("(default)".into(), truncate));
        match change.action {
            AuditAction::Create => format!("{}: {after}", field.name.to_text()),
            _ => format!("{}: {before} => {after}", field.name.to_text()),
        }
    };
    let fields: Vec<_> = change.fields.iter().map(format_field).collect();
    let subject = format!("{} {}", change.kind, change.name).to_text();
    let line = match change.action {
        AuditAction::Create => {
            format!("{}  {}", style(format!("+ {subject}")).green(), style(fields.join(", ")).dim())
        }
        AuditAction::Update => {
            format!("{}\n    {}", style(format!("~ {subject}")).yellow(), fields.join("\n    "))
        }
        AuditAction::Delete => style(format!("- {subject}")).red().to_string(),
    };
    line.trim_end().to_owned()
}

fn print_section(heading: Option<&str>, lines: Vec<String>) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    if let Some(heading) = heading {
        print_line(style(heading).bold())?;
    }
    print_line(lines.join("\n") + "\n")
}
