//! Patchbay's rules, as pure functions: this crate does no I/O and reads no clock.

pub mod document;
pub mod draft;
pub mod error;
pub mod isolation;
pub mod limits;
pub mod routing;
pub mod search;
pub mod statistics;
pub mod unit_of_work;
