//! `patchbay message` and `patchbay stats`.

use chrono_tz::Tz;
use clap::{Args, Subcommand, ValueEnum};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::flags::AgentChatFilter;
use super::list_options::parse_choice;
use super::output::{Field, ToText, field};

#[derive(Subcommand)]
pub enum Command {
    /// List messages, newest first
    #[command(alias = "ls")]
    List(MessageSelection),
}

#[derive(Args, Default)]
pub struct MessageSelection {
    #[command(flatten)]
    filter: AgentChatFilter,
    /// Only those from this sender, such as slack:U01 or U01
    #[arg(long)]
    sender: Option<String>,
    /// Only those with this verdict, such as woke or sender-refused
    #[arg(long)]
    verdict: Option<String>,
    /// Only those that were delivered, held or dropped
    #[arg(long)]
    outcome: Option<String>,
    #[command(flatten)]
    options: ListOptions,
}

#[derive(Args)]
pub struct Stats {
    /// Group by chat, agent, sender, channel-type, outcome, verdict, hour or day; turns also by status
    #[arg(long, value_delimiter = ',', value_name = "FIELDS")]
    by: Vec<String>,
    /// Count turns instead of messages
    #[arg(long, conflicts_with_all = ["sender", "verdict", "outcome"])]
    turns: bool,
    /// The zone of hours and days, and of a --since or --until without an offset
    #[arg(long, default_value = "UTC", value_name = "ZONE")]
    time_zone: Tz,
    #[command(flatten)]
    selection: MessageSelection,
}

impl Default for Command {
    fn default() -> Self {
        Self::List(MessageSelection::default())
    }
}

impl MessageSelection {
    /// The server validates the verdict and the outcome.
    fn into_filter(self) -> (MessageFilter, ListOptions) {
        let Self { filter, sender, verdict, outcome, options } = self;
        let to_enum_name = |value: String| value.to_uppercase().replace('-', "_");
        let filter = MessageFilter {
            search: options.search.clone(),
            agent: filter.agent,
            chat: filter.chat,
            account: filter.account,
            sender,
            verdict: verdict.map(to_enum_name).map(Verdict::Other),
            outcome: outcome.map(to_enum_name).map(Outcome::Other),
            ..Default::default()
        };
        (filter, options)
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self::List(selection) = self;
        let (filter, options) = selection.into_filter();
        api.print_list::<ListMessages>(filter, &options).await
    }
}

impl Run for Stats {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let (filter, mut options) = self.selection.into_filter();
        options.time_zone = Some(self.time_zone);
        if !self.turns {
            let selection = build_selection(filter, &self.by, self.time_zone)?;
            return api.print_list::<ListMessageStats>(selection, &options).await;
        }
        let MessageFilter { search, agent, chat, account, .. } = filter;
        let filter = TurnFilter { search, agent, chat, account, ..Default::default() };
        let selection = build_selection(filter, &self.by, self.time_zone)?;
        api.print_list::<ListTurnStats>(selection, &options).await
    }
}

fn build_selection<Filter, GroupBy: ValueEnum>(
    filter: Filter,
    fields: &[String],
    time_zone: Tz,
) -> anyhow::Result<StatsSelection<Filter, GroupBy>> {
    let group_by =
        fields.iter().map(|name| parse_choice("--by", name)).collect::<Result<_, _>>()?;
    Ok(StatsSelection { filter, group_by, time_zone: Some(time_zone.to_string()) })
}

impl TableRow for Message {
    const EMPTY_MESSAGE: &str = "No messages yet.";

    fn to_row(&self) -> Vec<Field> {
        let format_verdict = |it: &Decision| format!("{} {}", it.agent, it.verdict.to_text());
        vec![
            field("ID", &self.id),
            field("RECEIVED", &self.received_at),
            field("CHAT", &self.chat),
            field("ACCOUNT", &self.account).with_default("default"),
            field("SENDER", &self.sender),
            field("OUTCOME", &self.outcome),
            field("VERDICTS", Vec::from_iter(self.decisions.iter().map(format_verdict))),
            field("TEXT", &self.text),
        ]
    }
}

/// Implements [`TableRow`] with the columns that all statistics have, and then those given.
macro_rules! impl_stats_row {
    ($node:ty { $($label:literal: $name:ident),+ }) => {
        impl TableRow for $node {
            const EMPTY_MESSAGE: &str = "Nothing to count yet.";

            fn to_row(&self) -> Vec<Field> {
                vec![
                    // Both stay in the requested time zone.
                    field("DAY", self.day.as_ref().and_then(|day| day.0.split('T').next())),
                    field("HOUR", self.hour.as_ref().map(|hour| &hour.0)),
                    field("CHAT", &self.chat),
                    field("ACCOUNT", self.account.as_deref().filter(|it| *it != "default")),
                    field("PLATFORM", &self.channel_type),
                    field("AGENT", &self.agent),
                    field("SENDER", &self.sender),
                    $(field($label, &self.$name)),+
                ]
            }
        }
    };
}

impl_stats_row!(MessageStats {
    "OUTCOME": outcome, "VERDICT": verdict, "MESSAGES": count, "REPLIED": replied_count,
    "MEDIAN_REPLY_MS": median_reply_ms, "P95_REPLY_MS": p95_reply_ms
});
impl_stats_row!(TurnStats {
    "STATUS": status, "TURNS": count, "FAILURES": failure_count,
    "MEDIAN_DURATION_MS": median_duration_ms, "P95_DURATION_MS": p95_duration_ms,
    "INPUT_TOKENS": input_tokens, "OUTPUT_TOKENS": output_tokens, "COST_USD": cost_usd
});
