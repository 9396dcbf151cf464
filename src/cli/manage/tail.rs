//! `patchbay tail`.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use clap::Args;
use console::style;
use patchbay_client::api::*;
use patchbay_client::{Client, ClientError, ListOperation};
use patchbay_core::limits::MAX_PAGE_SIZE;

use super::Run;
use super::agents::find_agent;
use super::api::Api;
use super::flags::AgentChatFilter;
use super::output::{ToText, print_line, truncate};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Most polls find nothing new, so their first page is small.
const FIRST_PAGE_SIZE: i32 = 5;
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(POLL_INTERVAL)
    .with_max_delay(Duration::from_secs(1))
    .without_max_times()
    .with_jitter();

#[derive(Args)]
pub struct Tail {
    #[command(flatten)]
    filter: AgentChatFilter,
    /// How many past messages to start with, up to 100
    #[arg(long, short = 'n', default_value_t = 10, value_parser = clap::value_parser!(u8).range(..=100))]
    last: u8,
    /// Stop after the past messages
    #[arg(long)]
    no_follow: bool,
}

/// Ids increase in commit order, so reading back to `last_id` misses nothing, even across a restart.
impl Run for Tail {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let AgentChatFilter { agent, chat, account } = self.filter;
        if let Some(slug) = &agent {
            find_agent(api, slug).await?;
        }
        // The server's `agent` filter is a search, which is too slow to repeat on every poll.
        let poll_filter = MessageFilter { agent: None, chat, account, ..Default::default() };
        let newest = api.execute(ListMessages::new(poll_filter.clone(), 1, None)).await?.nodes;
        let mut last_id = newest.first().map_or(0, parse_id);

        let filter = MessageFilter { agent: agent.clone(), ..poll_filter.clone() };
        let past = api.execute(ListMessages::new(filter, self.last.into(), None)).await?.nodes;
        for message in past.iter().rev().filter(|message| parse_id(message) <= last_id) {
            print_message(api, message)?;
        }
        if self.no_follow {
            return Ok(());
        }
        let matches_agent = |message: &&Message| {
            let has_decision = |slug| message.decisions.iter().any(|entry| &entry.agent == slug);
            agent.as_ref().is_none_or(has_decision)
        };
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let messages = fetch_with_retry(api.client()?, &poll_filter, last_id).await?;
            last_id = messages.first().map_or(last_id, parse_id);
            for message in messages.iter().rev().filter(matches_agent) {
                print_message(api, message)?;
            }
        }
    }
}

fn parse_id(message: &Message) -> i64 {
    message.id.inner().parse().unwrap_or_default()
}

async fn fetch_with_retry(
    client: &Client,
    filter: &MessageFilter,
    last_id: i64,
) -> Result<Vec<Message>, ClientError> {
    let mut is_first_failure = true;
    (|| fetch_messages_after(client, filter, last_id))
        .retry(BACKOFF)
        .when(ClientError::is_transient)
        .notify(|_, _| {
            if std::mem::take(&mut is_first_failure) {
                eprintln!("The server is unavailable; retrying.");
            }
        })
        .await
}

/// Returns the messages with an id above `last_id`, newest first.
async fn fetch_messages_after(
    client: &Client,
    filter: &MessageFilter,
    last_id: i64,
) -> Result<Vec<Message>, ClientError> {
    let (mut messages, mut page_size, mut cursor) = (Vec::new(), FIRST_PAGE_SIZE, None);
    loop {
        let page = client.execute(ListMessages::new(filter.clone(), page_size, cursor)).await?;
        let reached_last_id = page.nodes.last().is_some_and(|oldest| parse_id(oldest) <= last_id);
        messages.extend(page.nodes.into_iter().filter(|message| parse_id(message) > last_id));
        if reached_last_id || page.next_cursor.is_none() {
            return Ok(messages);
        }
        (page_size, cursor) = (MAX_PAGE_SIZE as i32, page.next_cursor);
    }
}

fn print_message(api: &Api, message: &Message) -> anyhow::Result<()> {
    if api.json {
        return Ok(print_line(serde_json::to_string(message)?)?);
    }
    let format_verdict = |entry: &Decision| format!("{} {}", entry.agent, entry.verdict.to_text());
    let summary = style(match (&message.outcome, &message.reason) {
        (Outcome::Held, _) => message.outcome.to_text(),
        (_, Some(DropReason::NoRoute | DropReason::Blocked)) => message.reason.to_text(),
        _ => message.decisions.iter().map(format_verdict).collect::<Vec<_>>().to_text(),
    });
    Ok(print_line(format!(
        "{}  {}  {}  [{}]  {}",
        style(format!("{}  {}", message.received_at.to_text(), message.id.to_text())).dim(),
        message.chat.to_text(),
        message.sender.to_text(),
        if message.outcome == Outcome::Delivered { summary.green() } else { summary.yellow() },
        truncate(message.text.as_deref().unwrap_or_default()),
    ))?)
}
