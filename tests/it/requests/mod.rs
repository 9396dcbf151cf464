//! The API as a whole: edits, lists, limits, and requests that share a commit.

mod edits;
mod groups;
mod limits;
mod lists;
mod privacy;
