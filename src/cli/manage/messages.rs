//! `patchbay route` and `explain`.

use std::io;

use clap::Args;
use console::style;
use patchbay_client::api::*;
use patchbay_core::routing::address::Address;
use serde::Serialize;

use super::Run;
use super::api::Api;
use super::exit::exit_unless;
use super::output::{ToText, field, print_line, print_table, truncate};
use super::replay::print_message_routes;

#[derive(Args)]
pub struct MessageArgs {
    /// The chat's address, such as slack:C01 or tg:-100123
    #[arg(index = 1)]
    chat: String,
    /// The message's text
    #[arg(index = 2, default_value = "", hide_default_value = true)]
    text: String,
    /// The sender's id on the chat's platform, such as U1
    #[arg(long, visible_alias = "from", value_name = "ID", allow_negative_numbers = true)]
    sender: Option<String>,
    /// The message mentions the bot
    #[arg(long = "mention", short = 'm')]
    is_mention: bool,
    /// The chat is a DM, unless it is known to be a group
    #[arg(long)]
    dm: bool,
    /// The sender is a bot
    #[arg(long = "bot")]
    is_bot: bool,
    /// The message's thread
    #[arg(long = "thread", value_name = "ID")]
    thread_id: Option<String>,
    /// Which of the platform's bots receives it [default: default]
    #[arg(long)]
    account: Option<String>,
    /// The Discord guild or Slack workspace
    #[arg(long, value_name = "ID")]
    space: Option<String>,
    /// A role of the sender on the platform; may be repeated
    #[arg(long = "sender-role", value_name = "ROLE")]
    sender_roles: Vec<String>,
    /// The platform's id of the message, which makes a retry safe
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
}

#[derive(Args)]
#[command(mut_arg("chat", |chat| chat.help("The chat's address, or the id of a past message")))]
pub struct Explain {
    #[command(flatten)]
    message: MessageArgs,
}

#[derive(Serialize)]
struct PastMessage<'a> {
    #[serde(flatten)]
    message: &'a MessageExplanation,
    #[serde(flatten)]
    routes: Option<&'a MessageRoutes>,
}

impl MessageArgs {
    fn into_input(self) -> MessageInput {
        self.warn_if_sender_is_an_address();
        MessageInput {
            chat: self.chat,
            account: self.account,
            text: self.text,
            sender: self.sender,
            sender_roles: Some(self.sender_roles),
            thread_id: self.thread_id,
            external_id: self.external_id,
            space: self.space,
            is_mention: Some(self.is_mention),
            is_group: self.dm.then_some(false),
            is_bot: Some(self.is_bot),
        }
    }

    /// Other commands take a sender's full address. Here it would be read as a different id.
    fn warn_if_sender_is_an_address(&self) {
        let sender = self.sender.as_deref().unwrap_or_default();
        if let [Ok(chat), Ok(sender)] = [&self.chat, sender].map(|text| Address::parse("", text))
            && chat.platform == sender.platform
        {
            eprintln!("--sender takes a bare id; did you mean `--sender {}`?", sender.id.to_text());
        }
    }
}

impl Run for MessageArgs {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        report_route(api, &api.execute(RouteMessage { input: self.into_input() }).await?)
    }
}

impl Run for Explain {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Ok(id) = self.message.chat.parse::<u64>() else {
            let input = self.message.into_input();
            return report_route(api, &api.execute(ExplainRoute { input }).await?);
        };
        let message = api.find("message", id, ExplainMessage { id: id.to_string().into() }).await?;
        // A message that no chat sent has no routes.
        let routes =
            match api.client()?.execute(GetMessageRoutes { id: id.to_string().into() }).await {
                Err(error) if error.code() == Some("NOT_FOUND") => None,
                result => Some(result?),
            };
        api.print(&PastMessage { message: &message, routes: routes.as_ref() }, |_| {
            print_decisions(&message.outcome, message.reason.as_ref(), &message.decisions)?;
            message.answers.iter().try_for_each(print_delivery_result)?;
            routes.iter().try_for_each(print_message_routes)
        })?;
        exit_unless(message.decisions.iter().any(|decision| decision.stored))
    }
}

fn report_route(api: &Api, result: &RouteResult) -> anyhow::Result<()> {
    api.print(result, |result| {
        print_decisions(&result.outcome, result.reason.as_ref(), &result.decisions)
    })?;
    exit_unless(result.decisions.iter().any(|decision| decision.stored))
}

fn print_decisions(
    outcome: &Outcome,
    reason: Option<&DropReason>,
    decisions: &[Decision],
) -> io::Result<()> {
    let detail = match (outcome, reason) {
        (Outcome::Held, _) => ": an unknown sender's messages wait in `patchbay approval list`",
        (_, Some(DropReason::NoRoute)) => {
            ": no wiring or rule matches this chat on this account; add one with `patchbay wire \
             CHAT AGENT`"
        }
        (_, Some(DropReason::Blocked)) => ": the chat or the sender is blocked",
        _ => "",
    };
    print_line(format!("{}{detail}", style(outcome.to_text()).bold()))?;
    print_table(decisions.iter().map(|decision| {
        vec![
            field("AGENT", &decision.agent),
            field("VERDICT", &decision.verdict),
            field("SESSION", &decision.session_id),
            field("WHY", &decision.explanation),
        ]
    }))?;
    decisions.iter().filter_map(suggest_command).try_for_each(print_line)
}

/// Returns the command that would change the verdict of `decision`.
fn suggest_command(decision: &Decision) -> Option<String> {
    let agent = decision.agent.to_text();
    let edit = match &decision.routing_rule_id {
        Some(rule_id) => format!("patchbay rule edit {}", rule_id.to_text()),
        None => format!("patchbay wiring edit CHAT {agent}"),
    };
    let command = match decision.verdict {
        Verdict::Disabled if decision.explanation.contains("isolation policy") => {
            "patchbay policy list".to_owned()
        }
        Verdict::Disabled => format!("{edit} --enabled"),
        Verdict::BotIgnored => format!("{edit} --allow-bots"),
        Verdict::NotTriggered => format!("{edit} --engage WHEN"),
        Verdict::Outranked => format!("{edit} --priority N"),
        Verdict::AboveCeiling => format!("patchbay agent edit {agent} --ceiling LEVEL"),
        Verdict::Paused => "patchbay chat resume CHAT".to_owned(),
        Verdict::Woke | Verdict::Other(_) => return None,
    };
    Some(format!("To change that for {agent}: `{command}`"))
}

fn print_delivery_result(result: &DeliveryResult) -> io::Result<()> {
    let agent = style(result.session.agent_group.slug.to_text()).bold();
    print_line(format!("\n{agent}: {}", result.explanation.to_text()))?;
    if result.progress == AnswerProgress::Sent {
        return Ok(());
    }
    let turn_errors = result.turn.iter().flat_map(|turn| {
        let last_log_line = turn.log.as_deref().and_then(|log| log.trim_end().lines().next_back());
        [turn.error.as_deref(), last_log_line]
    });
    let reply_errors = result.replies.iter().map(|reply| reply.error.as_deref());
    for error in turn_errors.chain(reply_errors).flatten() {
        print_line(format!("  {}", truncate(error)))?;
    }
    if result.progress == AnswerProgress::Stuck {
        print_line("See `patchbay failure list`.")?;
    }
    Ok(())
}
