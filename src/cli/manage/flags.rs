//! Flags that several commands share.

use clap::{Arg, Args};
use patchbay_client::api::ChatInput;

pub trait ArgExt {
    /// `--flag` is true, `--flag=false` is false, and no flag leaves the value unchanged.
    fn optional_bool(self) -> Self;
}

impl ArgExt for Arg {
    fn optional_bool(self) -> Self {
        let optional = self.num_args(0..=1).require_equals(true).default_missing_value("true");
        optional.value_name("BOOL").hide_possible_values(true)
    }
}

#[derive(Args, Clone)]
pub struct ChatArgs {
    /// The chat's address, such as slack:C01 or tg:-100123
    pub chat: String,
    /// Which of the platform's bots [default: default]
    #[arg(long)]
    pub account: Option<String>,
}

impl From<ChatArgs> for ChatInput {
    fn from(ChatArgs { chat, account }: ChatArgs) -> Self {
        Self { chat, account }
    }
}

#[derive(Args, Default)]
pub struct AgentChatFilter {
    /// Only this agent's
    #[arg(long)]
    pub agent: Option<String>,
    /// Only this chat's
    #[arg(long)]
    pub chat: Option<String>,
    /// The chat's bot
    #[arg(long, requires = "chat")]
    pub account: Option<String>,
}

#[derive(Args)]
pub struct DeleteOptions {
    /// Also delete its wirings, rules and sessions, with their messages
    #[arg(long)]
    pub cascade: bool,
    /// Do not ask for confirmation
    #[arg(long, short)]
    pub yes: bool,
}

impl DeleteOptions {
    pub fn confirm(&self, name: &str) -> anyhow::Result<()> {
        let dependents = if self.cascade { ", with its wirings and its own sessions" } else { "" };
        super::api::confirm(self.yes, format!("Delete {name}{dependents}?"))
    }
}
