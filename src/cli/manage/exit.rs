//! Exit codes, error messages and hints.

use std::io;
use std::process::ExitCode;

use console::style;

use super::output::sanitize;
use patchbay_client::{ClientError, ErrorExtensions};
use patchbay_core::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failure = 1,
    BadInput = 2,
    NotFound = 3,
    Denied = 4,
    Unavailable = 5,
    /// The command ran, and its result is negative.
    No = 6,
}

/// An error that the command line detects without the server.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct CliError(pub Exit, pub String);

/// Fails with [`Exit::No`] unless `condition` holds. The caller has already printed the reason.
pub fn exit_unless(condition: bool) -> anyhow::Result<()> {
    if condition { Ok(()) } else { Err(CliError(Exit::No, String::new()).into()) }
}

pub fn bad_input(cause: impl std::fmt::Display) -> anyhow::Error {
    CliError(Exit::BadInput, format!("{cause:#}")).into()
}

pub fn report_error(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let (exit, message, hint) = if let Some(CliError(exit, message)) = error.downcast_ref() {
        (*exit, message.clone(), get_exit_hint(*exit))
    } else if let Some(Error::NotFound { resource_type, .. }) = error.downcast_ref() {
        (Exit::NotFound, format!("{error:#}"), get_not_found_hint(resource_type))
    } else if let Some(cause) = error.downcast_ref() {
        (get_exit(cause), format_client_error(cause, error), get_client_hint(cause))
    } else {
        (Exit::Failure, format!("{error:#}"), None)
    };
    if exit != Exit::No {
        let lines: Vec<_> = message.lines().map(sanitize).collect();
        eprintln!("{} {}", style("error:").for_stderr().red().bold(), lines.join("\n"));
        if let Some(hint) = hint {
            eprintln!("{} {hint}", style("hint:").for_stderr().bold());
        }
    }
    ExitCode::from(exit as u8)
}

fn get_exit(error: &ClientError) -> Exit {
    match error.code() {
        Some("BAD_INPUT" | "LIMIT_EXCEEDED") => Exit::BadInput,
        Some("NOT_FOUND") => Exit::NotFound,
        Some("UNAUTHENTICATED" | "FORBIDDEN") => Exit::Denied,
        None | Some("UNAVAILABLE") => Exit::Unavailable,
        Some(_) => Exit::Failure,
    }
}

fn format_client_error(cause: &ClientError, error: &anyhow::Error) -> String {
    match cause {
        _ if cause.code() == Some("UNAUTHENTICATED") => {
            "the server does not know this token".to_owned()
        }
        // The command line has no argument `document`, and the message names the file.
        ClientError::Api(cause) if cause.extensions.field.as_deref() == Some("document") => {
            cause.message.trim_start_matches("document: ").to_owned()
        }
        ClientError::Transport(cause) => {
            let server = cause.url().map(|url| url.origin().ascii_serialization());
            let server = server.as_deref().unwrap_or("the server");
            format!("cannot reach {server}: {}", error.root_cause())
        }
        _ => format!("{error:#}"),
    }
}

fn get_exit_hint(exit: Exit) -> Option<String> {
    let hint = match exit {
        Exit::Unavailable => {
            "start it with `patchbay serve`, or name another with --url or PATCHBAY_URL"
        }
        Exit::Denied => {
            "pass another with --token or PATCHBAY_TOKEN; the admin token is in the server's data directory"
        }
        _ => return None,
    };
    Some(hint.to_owned())
}

fn get_client_hint(error: &ClientError) -> Option<String> {
    let ClientError::Api(cause) = error else { return get_exit_hint(Exit::Unavailable) };
    let ErrorExtensions { reason, resource_type, .. } = &cause.extensions;
    match (get_exit(error), reason.as_deref(), resource_type.as_deref()) {
        (Exit::Denied, ..) => get_exit_hint(Exit::Denied),
        (Exit::NotFound, _, Some(resource_type)) => get_not_found_hint(resource_type),
        (_, Some("IN_USE"), _) => Some("pass --cascade to delete those too".to_owned()),
        (_, Some("ALREADY_EXISTS"), Some("wiring")) => {
            Some("change it with `patchbay wiring edit`".to_owned())
        }
        _ => None,
    }
}

fn get_not_found_hint(resource_type: &str) -> Option<String> {
    Some(match resource_type {
        "agent" => "see `patchbay agent list`, or add it with `patchbay agent create`".to_owned(),
        "chat" => "see `patchbay chat list`; a chat of a second bot needs --account".to_owned(),
        "revision" => "see `patchbay history`".to_owned(),
        "routing rule" => "see `patchbay rule list`".to_owned(),
        "wiring" | "person" | "session" | "schedule" | "approval" | "failure" | "token"
        | "policy" => {
            format!("see `patchbay {resource_type} list`")
        }
        _ => return None,
    })
}
