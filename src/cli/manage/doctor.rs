//! `patchbay doctor`.

use std::io;

use clap::Args;
use console::style;
use patchbay_client::api::*;
use reqwest::Method;
use serde::Serialize;

use super::Run;
use super::api::Api;
use super::exit::exit_unless;
use super::output::{ToText, format_count, print_line};
use super::plan::{format_finding, format_findings};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Args)]
pub struct Doctor {
    /// Exit with 6 on warnings too, not only on errors
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    url: &'a str,
    version: &'a str,
    ready: bool,
    counts: Counts,
    connectors: &'a [Connector],
    agents: &'a [SupervisedAgent],
    health: Vec<Problem>,
    findings: &'a [Finding],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    agent_groups: i32,
    messaging_groups: i32,
    wirings: i32,
    routing_rules: i32,
    findings: i32,
    dead_turns: i32,
    failed_events: i32,
    failed_replies: i32,
    blocked_replies: i32,
    approvals: i32,
    tool_approvals: i32,
    unrouted_chats: i32,
    waiting_sessions: i32,
    pending_replies: i32,
}

#[derive(Serialize)]
struct Problem {
    severity: Severity,
    message: String,
    fix: &'static str,
}

impl Run for Doctor {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let client = api.client()?;
        let state = api.execute(GetHealth {}).await?;
        let ready = client.request(Method::GET, "/readyz").send().await?.status().is_success();
        let (version, counts) = (&state.viewer.server_version, Counts::from(&state));
        let quarantined_files = match client.execute(ListQuarantinedFiles {}).await {
            // A viewer may run `doctor`, and may not see file names.
            Err(error) if error.code() == Some("FORBIDDEN") => Vec::new(),
            result => result?.quarantined_files,
        };
        let health = check_server(ready, version)
            .chain(check_counts(&counts))
            .chain(state.connectors.iter().filter_map(check_connector))
            .chain(state.supervised_agents.iter().filter_map(check_agent))
            .chain(state.isolation_policies.nodes.iter().filter_map(check_policy))
            .chain(quarantined_files.iter().map(describe_quarantined_file))
            .collect();
        let report = Report {
            url: client.url(),
            version,
            ready,
            counts,
            connectors: &state.connectors,
            agents: &state.supervised_agents,
            health,
            findings: &state.findings.nodes,
        };
        api.print(&report, |report| print_report(report, &state.findings))?;

        let mut severities = (report.health.iter().map(|problem| problem.severity))
            .chain(report.findings.iter().map(|finding| finding.severity));
        exit_unless(!severities.any(|severity| {
            severity == Severity::Error || (self.strict && severity == Severity::Warning)
        }))
    }
}

impl From<&Health> for Counts {
    fn from(state: &Health) -> Self {
        Self {
            agent_groups: state.agent_groups.total_count,
            messaging_groups: state.messaging_groups.total_count,
            wirings: state.wirings.total_count,
            routing_rules: state.routing_rules.total_count,
            findings: state.findings.total_count,
            dead_turns: state.dead_turns.total_count,
            failed_events: state.failed_events.total_count,
            failed_replies: state.failed_replies.total_count,
            blocked_replies: state.blocked_replies.total_count,
            approvals: state.approvals.total_count,
            tool_approvals: state.tool_approvals.total_count,
            unrouted_chats: state.unrouted_chats.total_count,
            waiting_sessions: state.waiting_sessions.total_count,
            pending_replies: state.pending_replies.total_count,
        }
    }
}

fn check_server(ready: bool, version: &str) -> impl Iterator<Item = Problem> {
    let not_ready = (!ready).then(|| Problem {
        severity: Severity::Error,
        message: "The server cannot write to its database.".to_owned(),
        fix: "Its log has the cause.",
    });
    let version_mismatch = (version != VERSION).then(|| Problem {
        severity: Severity::Warning,
        message: format!("The server's version is {version}, and this command's is {VERSION}."),
        fix: "Use one version for both.",
    });
    not_ready.into_iter().chain(version_mismatch)
}

fn check_policy(policy: &IsolationPolicy) -> Option<Problem> {
    let (state, cause, fix) = match (&policy.error, &policy.violation) {
        (Some(cause), _) => (
            "invalid",
            cause,
            "The selector selects every chat. Replace it with `patchbay policy edit`.",
        ),
        (_, Some(cause)) => (
            "violated",
            cause,
            "The newer route or link is disabled. Find it with `patchbay history`.",
        ),
        _ => return None,
    };
    let message = format!("The isolation policy {} is {state}: {cause}.", policy.name);
    Some(Problem { severity: Severity::Error, message, fix })
}

/// Reports the counts that should be zero, or should soon return to zero.
fn check_counts(counts: &Counts) -> impl Iterator<Item = Problem> {
    use Severity::{Error, Info, Warning};
    let see_failures = "See `patchbay failure list`.";
    let checks = [
        (counts.dead_turns, Error, "Dead turns", see_failures),
        (counts.failed_events, Error, "Failed platform events", see_failures),
        (counts.failed_replies, Error, "Failed replies", see_failures),
        (counts.blocked_replies, Warning, "Blocked replies", see_failures),
        (counts.approvals, Warning, "Senders awaiting approval", "See `patchbay approval list`."),
        (
            counts.tool_approvals,
            Info,
            "Tool calls awaiting approval",
            "See `patchbay tool-approval list`.",
        ),
        (
            counts.unrouted_chats,
            Warning,
            "Chats without a route",
            "See `patchbay chat list --unrouted`.",
        ),
        (
            counts.waiting_sessions,
            Info,
            "Sessions with unanswered messages",
            "If they stay in `patchbay session list --waiting`, their agent has no worker.",
        ),
        (
            counts.pending_replies,
            Info,
            "Replies in the outbox",
            "If they stay, no channel is sending for their platform.",
        ),
    ];
    checks.into_iter().filter(|(count, ..)| *count > 0).map(|(count, severity, label, fix)| {
        Problem { severity, message: format!("{label}: {count}."), fix }
    })
}

fn describe_quarantined_file(path: &impl ToText) -> Problem {
    Problem {
        severity: Severity::Warning,
        message: format!("An erasure quarantined {}.", path.to_text()),
        fix: "Remove the erased person's data and move it back to the agent's memory, or delete it.",
    }
}

fn check_connector(connector: &Connector) -> Option<Problem> {
    let (severity, fix) = match connector.state {
        ConnectorState::Failing => {
            (Severity::Error, "Check its settings in patchbay.toml; it keeps retrying.")
        }
        ConnectorState::Stopped => {
            (Severity::Warning, "No running node has it in its patchbay.toml.")
        }
        ConnectorState::Other(_) => return None,
    };
    let message = format!("The connector {}.", format_connector_state(connector));
    Some(Problem { severity, message, fix })
}

fn check_agent(agent: &SupervisedAgent) -> Option<Problem> {
    let (severity, fix) = match agent.state {
        SupervisedAgentState::Running => return None,
        SupervisedAgentState::Failing => (
            Severity::Error,
            "Check its settings in patchbay.toml and `patchbay turn list`; it keeps retrying.",
        ),
        SupervisedAgentState::Stopped => {
            (Severity::Warning, "Start `patchbay serve` on that node.")
        }
    };
    Some(Problem { severity, message: format!("The agent {}.", format_agent_state(agent)), fix })
}

fn format_agent_state(SupervisedAgent { agent, node, state, .. }: &SupervisedAgent) -> String {
    format!("{} is {} on {}", agent.to_text(), state.to_text(), node.to_text())
}

fn print_agent(agent: &SupervisedAgent) -> io::Result<()> {
    let mut line = format_agent_state(agent);
    if agent.restart_count > 0 {
        line += &format!(", after {}", format_count(agent.restart_count, "restart"));
    }
    if let Some(error) = &agent.last_error {
        line += &format!("\n  Last error: {}", error.to_text());
    }
    print_line(line)
}

fn format_connector_state(Connector { channel_type, account, state, .. }: &Connector) -> String {
    format!("{}/{} is {}", channel_type.to_text(), account.to_text(), state.to_text())
}

fn print_connector(connector: &Connector) -> io::Result<()> {
    let mut line = format_connector_state(connector);
    if let Some(bot_name) = &connector.bot_name {
        line += &format!(", as {}", bot_name.to_text());
    }
    if let Some(error) = &connector.last_error {
        let time = connector.last_error_at.to_text();
        line += &format!("\n  Last error, at {time}: {}", error.to_text());
    }
    print_line(line)
}

fn print_report(report: &Report, findings: &FindingConnection) -> io::Result<()> {
    let sizes = [
        format_count(report.counts.agent_groups, "agent"),
        format_count(report.counts.messaging_groups, "chat"),
        format_count(report.counts.wirings, "wiring"),
        format_count(report.counts.routing_rules, "rule"),
    ];
    let (version, url) = (report.version.to_text(), report.url.to_text());
    print_line(format!("Patchbay {version} at {url}: {}.", sizes.join(", ")))?;
    if !report.connectors.is_empty() {
        print_line(format!("\n{}", style("Connectors").bold()))?;
        report.connectors.iter().try_for_each(print_connector)?;
    }
    if !report.agents.is_empty() {
        print_line(format!("\n{}", style("Agents").bold()))?;
        report.agents.iter().try_for_each(print_agent)?;
    }
    let problems = report.health.iter();
    let problems =
        problems.map(|problem| format_finding(problem.severity, &problem.message, problem.fix));
    for (heading, lines) in
        [("Health", problems.collect::<Vec<_>>()), ("Isolation", format_findings(findings))]
    {
        let body = if lines.is_empty() {
            style("Nothing to report.").green().to_string()
        } else {
            lines.join("\n")
        };
        print_line(format!("\n{}\n{body}", style(heading).bold()))?;
    }
    Ok(())
}
