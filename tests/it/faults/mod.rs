//! Nothing that was acknowledged is lost, whichever component fails.
//!
//! The long forms: `cargo test --test it long_form_ -- --ignored`.

mod backup;
mod crashes;
mod flood;
mod invariants;
mod load;
pub mod node;
mod outages;
mod overload;
mod plans;
mod postgres;

/// Added to each documented time bound, to allow for a debug build on a busy machine.
const TOLERANCE: std::time::Duration = std::time::Duration::from_secs(7);
