//! Turns: leases on sessions. Their rules are in [`patchbay_core::routing::turn`].

pub mod cancel;
mod claim;
pub mod dead;
mod interruption;
mod messages;
mod queue;
mod release;
mod requeue;
pub mod steering;
mod update;

pub use self::claim::{Claim, Claimed};
pub(crate) use self::interruption::save_turns;
pub use self::release::ReleaseTurn;
pub(crate) use self::requeue::requeue_turns;
pub use self::update::{Report, TurnAction, TurnUpdate, Updated};
