//! Records which turns changed which files of shared memory, so that an erasure can find them.

mod digests;
mod journal;
mod log;
mod provenance;
#[cfg(test)]
mod tests;

pub use journal::{ActiveRun, MemoryIndex};
pub(crate) use provenance::ErasedSession;
