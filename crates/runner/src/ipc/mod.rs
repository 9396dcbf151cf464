//! The files through which a running command sends requests to the runner.

mod directory;
mod handler;
mod request;
#[cfg(test)]
mod tests;

pub use directory::IpcDirectory;
pub(crate) use handler::IpcHandler;
pub use request::{NewTask, Request};
