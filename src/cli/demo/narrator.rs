//! Plays the demo's story through the API, as a bridge would, and prints the result of each message.

use std::io::IsTerminal;

use anyhow::Context;
use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use super::story::{ACTS, Line};
use patchbay_client::Client;
use patchbay_client::api::*;

pub async fn play(client: &Client) -> anyhow::Result<()> {
    client
        .data(include_str!("setup.graphql"), json!({}))
        .await
        .context("cannot set the demo up")?;
    for act in ACTS {
        println!("{}\n", format_heading(act.title));
        for line in act.lines {
            route_line(client, line).await?;
        }
        let [first, second] = act.pair;
        let chat_input = |chat: &str| ChatInput { chat: chat.to_owned(), account: None };
        let query = GetChatIsolation { first: chat_input(first), second: chat_input(second) };
        let ChatIsolation { level, reasons, .. } = client.execute(query).await?;
        println!("  The isolation report puts {first} and {second} at level {level}:");
        println!("  {}\n", reasons.join(" "));
    }
    Ok(())
}

async fn route_line(
    client: &Client,
    &Line { chat, thread, sender, text }: &Line,
) -> anyhow::Result<()> {
    println!(
        "  {} <{sender}> {text}",
        apply_style(AnsiColor::Cyan.on_default(), &format_destination(chat, thread))
    );
    let input = MessageInput {
        chat: chat.to_owned(),
        thread_id: thread.map(str::to_owned),
        sender: Some(sender.to_owned()),
        text: text.to_owned(),
        ..Default::default()
    };
    let routed = client.execute(RouteMessage { input }).await?;
    for decision in &routed.decisions {
        let woke = decision.verdict == Verdict::Woke;
        let colour = if woke { AnsiColor::Green } else { AnsiColor::Yellow }.on_default();
        let summary = apply_style(colour, &describe_decision(decision, &routed.outcome));
        println!("    → {summary}. {}", apply_style(Style::new().dimmed(), &decision.explanation));
        if woke {
            deliver_reply(client, chat).await?;
        }
    }
    println!();
    Ok(())
}

fn describe_decision(decision: &Decision, outcome: &Outcome) -> String {
    let Decision { agent, verdict, session_id, session_created, .. } = decision;
    let new = if *session_created { "new " } else { "" };
    match (session_id.as_ref().map(Id::inner), verdict, outcome) {
        (Some(session), Verdict::Woke, _) => format!("wakes {agent} in {new}session {session}"),
        (Some(session), ..) => format!("context for {agent} in {new}session {session}"),
        (None, _, Outcome::Held) => format!("held back from {agent}"),
        (None, ..) => format!("does not reach {agent}"),
    }
}

async fn deliver_reply(client: &Client, chat: &str) -> anyhow::Result<()> {
    let channel_type = chat.split(':').next().unwrap_or_default().to_owned();
    let replies = client.execute(ClaimReplies { channel_type, wait_seconds: 20 }).await?;
    anyhow::ensure!(!replies.is_empty(), "the demo's agent did not answer in {chat}");
    for ClaimedReply { id, chat, thread_id, text } in replies {
        println!("    ← reply to {}: {text}", format_destination(&chat, thread_id.as_deref()));
        client.execute(AckReply { id }).await?;
    }
    Ok(())
}

fn format_destination(chat: &str, thread: Option<&str>) -> String {
    thread.map_or(chat.to_owned(), |thread| format!("{chat}, thread {thread}"))
}

pub fn format_heading(text: &str) -> String {
    apply_style(Style::new().bold(), text)
}

fn apply_style(style: Style, text: &str) -> String {
    let plain = !std::io::stdout().is_terminal() || std::env::var_os("NO_COLOR").is_some();
    if plain { text.to_owned() } else { format!("{style}{text}{style:#}") }
}
