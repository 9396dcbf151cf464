//! From a routed message to an answer in the chat.

mod approvals;
mod between_agents;
mod crashes;
mod draft_text;
mod drafts;
mod files;
mod long_polls;
mod model_bridge;
mod operator_retries;
mod outbox;
mod permissions;
mod quotations;
mod takeover;
mod turns;
