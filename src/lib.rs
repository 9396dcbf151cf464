//! Patchbay decides which agent hears a chat message and in which conversation, records why,
//! hands the work to the agent, and carries the answer back to where the question came from.

pub mod bench;
pub mod cli;
pub mod http;
pub mod server;
