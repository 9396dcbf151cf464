//! Settings of the whole installation.

use async_graphql::{
    Context, InputObject, MaybeUndefined, Object, SimpleObject, resolver_utils::EnumType,
};

use crate::arguments::{set, set_or_clear};
use crate::enums::NoticeKind;
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::notice::get_default_text;
use patchbay_core::routing::topology::Settings as Row;

pub struct Settings(Row);

/// Settings of the whole installation.
#[Object]
impl Settings {
    /// What every agent is told, before its own instructions.
    async fn global_instructions(&self) -> &str {
        &self.0.global_instructions
    }

    /// After how many days messages are deleted; null keeps them. Work that waits is never deleted.
    async fn retention_days(&self) -> Option<i32> {
        self.0.retention_days
    }

    /// How many of our replies in a row bots may answer before they are throttled.
    async fn loop_guard_limit(&self) -> i32 {
        self.0.loop_guard_limit
    }

    /// How often one sender may wake agents in a chat each minute; null is no limit.
    async fn sender_wakes_per_minute(&self) -> Option<i32> {
        self.0.sender_wakes_per_minute
    }

    /// How often one chat may wake agents each minute; null is no limit.
    async fn chat_wakes_per_minute(&self) -> Option<i32> {
        self.0.chat_wakes_per_minute
    }

    /// The IANA time zone of agents that have none; null is UTC.
    async fn time_zone(&self) -> Option<&str> {
        self.0.time_zone.as_deref()
    }

    /// The text of every kind of notice.
    async fn notices(&self) -> Vec<Notice> {
        let mut texts = self.0.get_notice_texts();
        let build_notice = |kind: NoticeKind| {
            let default_text = get_default_text(kind.into()).to_owned();
            let text = texts.remove(&kind.into()).unwrap_or_else(|| default_text.clone());
            Notice { kind, text, default_text }
        };
        NoticeKind::items().iter().map(|item| item.value).map(build_notice).collect()
    }

    /// Rises with every change.
    async fn version(&self) -> i64 {
        self.0.version
    }
}

/// The text of one kind of notice.
#[derive(SimpleObject)]
pub struct Notice {
    /// When it is sent.
    pub kind: NoticeKind,
    /// The text in use; empty if the notice is disabled.
    pub text: String,
    /// The default, which has every placeholder that the kind supports.
    pub default_text: String,
}

/// A change to one kind of notice.
#[derive(InputObject)]
pub struct NoticeInput {
    /// Which notice.
    pub kind: NoticeKind,
    /// Up to 1,024 bytes. An empty text disables the notice, and null restores the default.
    pub text: Option<String>,
}

/// An omitted field stays as it is; null clears one that may be null.
#[derive(Default, InputObject)]
pub struct UpdateSettingsInput {
    /// What every agent is told, before its own instructions.
    pub global_instructions: Option<String>,
    /// After how many days messages are deleted.
    pub retention_days: MaybeUndefined<i32>,
    /// How many of our replies in a row bots may answer.
    pub loop_guard_limit: Option<i32>,
    /// How often one sender may wake agents in a chat each minute.
    pub sender_wakes_per_minute: MaybeUndefined<i32>,
    /// How often one chat may wake agents each minute.
    pub chat_wakes_per_minute: MaybeUndefined<i32>,
    /// The IANA time zone of agents that have none.
    pub time_zone: MaybeUndefined<String>,
    /// Notices to reword, disable or restore. The other kinds stay as they are.
    pub notices: Option<Vec<NoticeInput>>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl UpdateSettingsInput {
    pub fn into_edit(self) -> impl FnOnce(&mut Draft) -> Result<()> {
        move |draft: &mut Draft| {
            draft.update_settings(self.expected_version, |settings| {
                set(&mut settings.global_instructions, self.global_instructions);
                set_or_clear(&mut settings.retention_days, self.retention_days);
                set(&mut settings.loop_guard_limit, self.loop_guard_limit);
                set_or_clear(&mut settings.sender_wakes_per_minute, self.sender_wakes_per_minute);
                set_or_clear(&mut settings.chat_wakes_per_minute, self.chat_wakes_per_minute);
                set_or_clear(&mut settings.time_zone, self.time_zone);
                let mut texts = settings.get_notice_texts();
                for NoticeInput { kind, text } in self.notices.into_iter().flatten() {
                    match text {
                        Some(text) => texts.insert(kind.into(), text),
                        None => texts.remove(&kind.into()),
                    };
                }
                settings.set_notice_texts(texts);
                Ok(())
            })
        }
    }

    async fn save(self, ctx: &Context<'_>) -> Result<Row> {
        service(ctx).edit(self.into_edit()).await?;
        Ok(service(ctx).topology().settings().clone())
    }
}

#[derive(Default)]
pub struct SettingsQuery;

#[Object]
impl SettingsQuery {
    /// Settings of the whole installation.
    async fn settings(&self, ctx: &Context<'_>) -> Result<Settings> {
        Ok(Settings(service(ctx).get_configuration()?.settings().clone()))
    }
}

#[derive(Default)]
pub struct SettingsMutation;

#[Object]
impl SettingsMutation {
    /// Changes the installation's settings.
    async fn update_settings(
        &self,
        ctx: &Context<'_>,
        input: UpdateSettingsInput,
    ) -> Result<Settings> {
        input.save(ctx).await.map(Settings)
    }

    /// Sets what every agent is told, and returns it.
    async fn set_global_instructions(
        &self,
        ctx: &Context<'_>,
        instructions: String,
    ) -> Result<String> {
        let input =
            UpdateSettingsInput { global_instructions: Some(instructions), ..Default::default() };
        Ok(input.save(ctx).await?.global_instructions)
    }
}
