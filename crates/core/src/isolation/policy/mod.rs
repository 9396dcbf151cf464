//! Enforces isolation policies.
//!
//! Each way in which a chat on one side of a policy reaches an agent is a [`source::Source`]: an
//! active route, or an exposure, which records that the agent has stored such a message. An edit is
//! rejected if it adds a conflict between two sources. After direct SQL, the router disables the
//! newer source of each conflict. Exposures are older than any route, so no sequence of changes
//! brings both sides to one agent.

mod analysis;
mod edits;
mod enforcement;
mod index;
mod source;

pub use edits::{check_policies, find_violation};
pub use enforcement::{
    find_blocking_policy, is_exchange_blocked, is_reply_blocked, list_inherited_exposures,
    list_new_exposures, record_exposures,
};
pub(crate) use index::PolicyIndex;
