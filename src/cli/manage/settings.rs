//! `patchbay settings`.

use std::io;

use clap::{Args, ValueEnum};
use patchbay_client::api::*;

use super::Run;
use super::api::Api;
use super::effects::edit_or_plan;
use super::output::{ToText, print_line, sanitize};

#[derive(Args)]
pub struct SettingsArgs {
    /// The IANA zone of agents that have none; an empty value restores UTC
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// Reword a notice; an empty text disables it
    #[arg(long = "notice", value_name = "KIND=TEXT", value_parser = parse_notice)]
    notices: Vec<NoticeInput>,
    /// Restore the default text of a notice
    #[arg(long = "reset-notice", value_name = "KIND", ignore_case = true)]
    reset_kinds: Vec<NoticeKind>,
}

fn parse_notice(argument: &str) -> Result<NoticeInput, String> {
    let (kind, text) = argument.split_once('=').ok_or("expected KIND=TEXT")?;
    let kind = NoticeKind::from_str(kind, true)
        .map_err(|_| format!("{kind:?} is no kind of notice; `patchbay settings` lists them"))?;
    Ok(NoticeInput { kind, text: Some(text.to_owned()) })
}

impl Run for SettingsArgs {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { time_zone, mut notices, reset_kinds } = self;
        notices.extend(reset_kinds.into_iter().map(|kind| NoticeInput { kind, text: None }));
        if time_zone.is_none() && notices.is_empty() {
            return api.print(&api.execute(GetSettings {}).await?, print_settings);
        }
        let input = UpdateSettingsInput { time_zone, notices };
        let change = ChangeInput::UpdateSettings(input.clone());
        edit_or_plan(api, change, api.mutate(UpdateSettings { input }, "Saved the settings.")).await
    }
}

fn print_settings(settings: &Settings) -> io::Result<()> {
    print_line(format!("timeZone: {}", sanitize(settings.time_zone.as_deref().unwrap_or("UTC"))))?;
    print_line("notices:")?;
    settings.notices.iter().try_for_each(|Notice { kind, text }| {
        let text = if text.is_empty() { "(disabled)" } else { text };
        print_line(format!("  {}: {}", kind.to_text(), sanitize(text)))
    })
}
