//! Schedules.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: Id,
    pub agent: String,
    pub session_id: Id,
    pub chat: String,
    pub account: String,
    pub thread_id: Option<String>,
    pub kind: ScheduleKind,
    pub value: String,
    pub time_zone: String,
    pub status: ScheduleStatus,
    pub error: Option<String>,
    pub next_run_at: Option<Timestamp>,
    pub last_run_at: Option<Timestamp>,
    pub runs: i32,
    pub prompt: Option<String>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct ScheduleFilter {
    pub search: Option<String>,
    pub agent: Option<String>,
    pub session_id: Option<Id>,
    pub status: Option<ScheduleStatus>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone)]
pub struct CreateScheduleInput {
    pub prompt: String,
    pub kind: ScheduleKind,
    pub value: String,
    pub time_zone: Option<String>,
    pub session_id: Option<Id>,
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub thread_id: Option<String>,
}

list_operation! {
    ListSchedules: schedules(ScheduleFilter) -> "ScheduleConnection" of Schedule ordered by ScheduleOrder
}

operation! {
    mutation CreateSchedule { pub input: CreateScheduleInput }
    create_schedule(input: $input) -> Schedule
}

operation! {
    mutation PauseSchedule { pub id: Id }
    pause_schedule(id: $id) -> Schedule
}

operation! {
    mutation ResumeSchedule { pub id: Id }
    resume_schedule(id: $id) -> Schedule
}

operation! {
    mutation CancelSchedule { pub id: Id }
    cancel_schedule(id: $id) -> Schedule
}
