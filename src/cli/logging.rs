//! The log, which goes to standard error.

use std::io::{IsTerminal, stderr};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct LogOptions {
    /// How to write the log, which goes to standard error
    #[arg(long, env = "PATCHBAY_LOG_FORMAT", default_value = "text")]
    log_format: Format,
    /// off, error, warn, info or debug
    #[arg(long, env = "PATCHBAY_LOG_LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

impl Default for LogOptions {
    fn default() -> Self {
        Self { log_format: Format::Text, log_level: LevelFilter::INFO }
    }
}

impl LogOptions {
    /// Only Patchbay's own events pass: libraries log statements, payloads and URLs with secrets.
    pub fn start(&self) {
        let layer = tracing_subscriber::fmt::layer().with_writer(stderr);
        let layer = match self.log_format {
            Format::Text => layer.with_target(false).with_ansi(stderr().is_terminal()).boxed(),
            Format::Json => layer.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry()
            .with(layer)
            .with(Targets::new().with_target("patchbay", self.log_level))
            .init();
    }
}
