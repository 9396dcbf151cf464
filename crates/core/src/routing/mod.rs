//! The rules of routing, as pure functions: no I/O, and no clock.
//!
//! [`batch`] is the entry point, and [`evaluator`] decides about each message.

pub mod address;
pub mod answer;
pub mod approvals;
pub mod batch;
pub mod budget;
pub mod candidate;
pub mod command;
pub mod counters;
pub mod debounce;
pub mod digest;
pub mod draft_text;
pub mod duplicates;
pub mod evaluator;
pub mod hidden_spans;
pub mod inbound_row;
mod mention;
pub mod message;
pub mod notice;
pub mod pairing;
pub mod participant_mentions;
pub mod prompt;
pub mod quotation;
pub mod quotation_access;
pub mod registration;
pub mod replay;
pub mod reply;
pub mod reply_file;
pub mod reset;
pub mod rule_match;
pub mod session_key;
mod throttle;
pub mod time_zone;
pub mod timing;
pub mod tool_request;
pub mod topology;
pub mod trigger;
mod trust;
pub mod turn;

pub const SECOND: entity::Millis = 1000;
pub const MINUTE: entity::Millis = 60 * SECOND;
pub const DAY: entity::Millis = 24 * 60 * MINUTE;
