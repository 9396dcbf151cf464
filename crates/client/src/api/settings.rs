//! The installation's time zone and notices.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub time_zone: Option<String>,
    pub notices: Vec<Notice>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct Notice {
    pub kind: NoticeKind,
    pub text: String,
}

#[derive(cynic::InputObject, Clone)]
pub struct NoticeInput {
    pub kind: NoticeKind,
    pub text: Option<String>,
}

#[derive(cynic::InputObject, Clone)]
pub struct UpdateSettingsInput {
    pub time_zone: Option<String>,
    pub notices: Vec<NoticeInput>,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "Query")]
struct SettingsRoot {
    settings: Settings,
}

#[derive(cynic::QueryVariables)]
pub struct GetSettings {}

impl_operation!(query GetSettings, SettingsRoot => Settings, |root| root.settings);

operation! {
    mutation UpdateSettings { pub input: UpdateSettingsInput }
    update_settings(input: $input) -> Settings
}
