//! Prints a replay, and the routes of a past message.

use std::io;

use console::style;
use patchbay_client::api::*;

use super::output::{ToText, field, format_count, print_line, print_table, truncate};

pub fn print_replay(replay: &Replay) -> io::Result<()> {
    if replay.message_count == 0 {
        return Ok(());
    }
    print_line(style("Replay").bold())?;
    print_line(summarize_replay(replay))?;
    let listed = &replay.changes.nodes;
    print_table(listed.iter().map(|changed| {
        let message = changed.message.as_ref();
        let text = message.and_then(|message| message.text.as_deref());
        vec![
            field("MESSAGE", &changed.message_id),
            field("CHAT", message.map(|message| &message.chat)),
            field("BEFORE", describe_route(changed.before.as_ref())),
            field("AFTER", describe_route(changed.after.as_ref())),
            field("TEXT", text.map(truncate)),
        ]
    }))?;
    if let omitted_count @ 1.. = replay.changed_count - listed.len() as i32 {
        print_line(format!("And {omitted_count} older ones."))?;
    }
    print_line("")
}

/// For example "Of last week's 18204 messages, 212 go to another agent, and 9 are no longer answered."
pub fn summarize_replay(replay: &Replay) -> String {
    let Replay { rerouted_count, no_longer_answered_count, newly_answered_count, .. } = *replay;
    let other_count =
        replay.changed_count - rerouted_count - no_longer_answered_count - newly_answered_count;
    let clauses = [
        (rerouted_count, ["goes", "go"], "to another agent"),
        (no_longer_answered_count, ["is", "are"], "no longer answered"),
        (newly_answered_count, ["is", "are"], "newly answered"),
        (other_count, ["has", "have"], "another outcome or session"),
        (
            replay.unknown_count,
            ["is", "are"],
            "unknown, because the result depends on text that was not kept or is hidden",
        ),
    ];
    let clauses = clauses.into_iter().filter(|clause| clause.0 > 0);
    let clauses = clauses
        .map(|(count, verbs, rest)| format!("{count} {} {rest}", verbs[usize::from(count > 1)]));
    let effects = match Vec::from_iter(clauses).as_slice() {
        [] => "none changes".to_owned(),
        [only] => only.clone(),
        [others @ .., last] => format!("{}, and {last}", others.join(", ")),
    };
    let newest = if replay.is_truncated { "newest " } else { "" };
    format!("Of last week's {newest}{}, {effects}.", format_count(replay.message_count, "message"))
}

pub fn describe_route(route: Option<&ReplayedRoute>) -> String {
    let Some(route) = route else { return "unknown".to_owned() };
    if route.sessions.is_empty() {
        return route.outcome.to_text();
    }
    // A session's description starts with its agent's slug.
    let describe = |session: &String| {
        let wakes = route.woken_agents.iter().any(|agent| session.split(' ').next() == Some(agent));
        format!("{} {session}", if wakes { "wakes" } else { "context for" })
    };
    Vec::from_iter(route.sessions.iter().map(describe)).to_text()
}

pub fn print_message_routes(MessageRoutes { routes, now }: &MessageRoutes) -> io::Result<()> {
    for PastRoute { agent, revision, is_rule, is_deleted, fields } in routes {
        let noun = if *is_rule { "rule" } else { "wiring" };
        let status = if *is_deleted { ", deleted since" } else { "" };
        let contents = if fields.is_empty() { " all defaults" } else { "" };
        print_line(format!(
            "\nThe {noun} of {} at revision {revision}{status}:{contents}",
            agent.to_text()
        ))?;
        for PastField { name, value, current_value } in fields {
            let [then, now] =
                [value, current_value].map(|it| it.as_deref().map_or("(default)".into(), truncate));
            let change = if *is_deleted || value == current_value {
                String::new()
            } else {
                format!(" (now {now})")
            };
            print_line(format!("  {}: {then}{change}", name.to_text()))?;
        }
    }
    let Some(now) = now else {
        return print_line(
            "\nNow: unknown, because it depends on text that was not kept or is hidden.",
        );
    };
    let verdicts =
        now.decisions.iter().map(|it| format!("; {} {}", it.agent.to_text(), it.verdict.to_text()));
    print_line(format!("\nNow: {}{}.", now.outcome.to_text(), String::from_iter(verdicts)))
}
