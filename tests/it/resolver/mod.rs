//! Which agent hears a message, and in which session.

mod agreement;
mod duplicates;
mod edits;
mod floods;
mod never_mixed;
mod resets;
mod rules;
mod sessions;
mod trust;
mod verdicts;
