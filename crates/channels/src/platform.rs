//! The platforms that have a connector, and the settings that each one accepts.

use super::config::Settings;
use super::connector::Connector;
use super::{discord, email, github, linear, slack, telegram, webhook, whatsapp};
use patchbay_core::routing::address;

pub static PLATFORMS: [Platform; 8] = [
    telegram::PLATFORM,
    slack::PLATFORM,
    discord::PLATFORM,
    whatsapp::PLATFORM,
    github::PLATFORM,
    linear::PLATFORM,
    email::PLATFORM,
    webhook::PLATFORM,
];

pub struct Platform {
    pub name: &'static str,
    /// Empty if the platform has no HTTP API.
    pub base_url: &'static str,
    /// The domains that host attachments, besides the base URL.
    pub file_domains: &'static [&'static str],
    pub settings: &'static [Setting],
    /// The setting without which an account has no webhook.
    pub webhook_secret: Option<&'static str>,
    pub connect: Connect,
}

type Connect = fn(&Settings) -> Result<Box<dyn Connector>, String>;

impl Platform {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let canonical = address::platform("platform", name).ok();
        let found = PLATFORMS.iter().find(|platform| Some(platform.name) == canonical.as_deref());
        found.ok_or_else(|| {
            format!("there is no connector for {name:?}; choose from {}", Self::names())
        })
    }

    pub fn accepts_setting(&self, key: &str) -> bool {
        (key == "base_url" && !self.base_url.is_empty())
            || self.settings.iter().any(|setting| setting.key == key)
    }

    /// Whether an account is one chat with a service, in which nobody can send a pairing code.
    pub fn is_feed(&self) -> bool {
        self.name == webhook::PLATFORM.name
    }

    pub fn names() -> String {
        PLATFORMS.each_ref().map(|platform| platform.name).join(", ")
    }
}

pub struct Setting {
    pub key: &'static str,
    /// The prompt of `patchbay init`.
    pub question: &'static str,
    pub is_secret: bool,
    /// Whether `patchbay init` requires a value.
    pub is_required: bool,
    pub prompt: Prompt,
}

/// When `patchbay init` asks for a setting that is not in the environment.
#[derive(Clone, Copy)]
pub enum Prompt {
    Always,
    /// Only if the earlier setting with this key has no value.
    Without(&'static str),
    Never,
}

impl Setting {
    pub const fn secret(key: &'static str, question: &'static str) -> Self {
        Self { key, question, is_secret: true, is_required: true, prompt: Prompt::Always }
    }

    pub const fn plain(key: &'static str, question: &'static str) -> Self {
        Self { is_secret: false, ..Self::secret(key, question) }
    }

    /// An optional setting that `patchbay init` does not ask for.
    pub const fn advanced(key: &'static str) -> Self {
        Self::plain(key, "").optional().with_prompt(Prompt::Never)
    }

    pub const fn with_prompt(self, prompt: Prompt) -> Self {
        Self { prompt, ..self }
    }

    pub const fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }
}
