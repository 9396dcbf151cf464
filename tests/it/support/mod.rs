//! A server of its own for each test, and short ways to talk to it.
#![allow(dead_code, reason = "a shared toolbox")]

mod api;
mod app;
mod cli;
mod database;
mod reply_content;
mod shorthand;
mod waiting;

pub use api::*;
pub use app::*;
pub use cli::*;
pub use database::*;
pub use reply_content::*;
pub use shorthand::*;
pub use waiting::*;
