//! What Patchbay itself does in a chat: it executes commands, and reports delays and approvals.

mod approval_commands;
mod approval_notices;
mod commands;
mod delays;
mod tool_commands;
mod unanswered;

pub(crate) use self::approval_notices::announce_approvals;
pub(crate) use self::commands::execute_command;
pub use self::delays::send_delay_notices;
