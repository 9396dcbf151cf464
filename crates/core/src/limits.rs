//! Input size limits, and the checks that enforce them.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};

pub const MAX_BODY_BYTES: usize = 16 << 20;
/// The two bytes `0,` take about a hundred bytes of memory once parsed.
pub const MAX_BODY_VALUES: usize = 500_000;
pub const MAX_TEXT_BYTES: usize = 256 << 10;
/// One file of a reply. Every platform that takes files accepts this size.
pub const MAX_FILE_BYTES: usize = 10 << 20;
pub const MAX_FILES_PER_REPLY: usize = 10;
pub const MAX_FILES_PER_TURN: usize = 20;
/// Ids and names. Two of them still fit in one entry of a PostgreSQL index.
pub const MAX_NAME_BYTES: usize = 1024;
/// Metadata, session state, errors and run logs.
pub const MAX_METADATA_BYTES: usize = 64 << 10;
pub const MAX_PATTERN_BYTES: usize = 4096;
pub const MAX_COMPILED_PATTERN_BYTES: usize = 2 << 20;
pub const MAX_BATCH_SIZE: usize = 1000;
/// Attachments and roles of a message, names of a trigger, replies of one call, identities of a person.
pub const MAX_LIST_LENGTH: usize = 100;
pub const MAX_SENDER_LIST_LENGTH: usize = 10_000;
pub const MAX_PAGE_SIZE: usize = 100;
pub const DEFAULT_PAGE_SIZE: usize = 50;

pub fn check_limit(field: &str, value: usize, limit: usize, unit: &str) -> Result<()> {
    if value > limit {
        return Err(Error::limit_exceeded(field, value, limit, unit));
    }
    Ok(())
}

/// Counts the members and elements of a JSON `body` without allocating them.
pub fn check_json_value_count(body: &[u8]) -> Result<()> {
    if body.len() <= MAX_BODY_VALUES {
        return Ok(());
    }
    let (mut value_count, mut in_string, mut escaped) = (0, false, false);
    for byte in body {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => value_count += 1,
            _ => {}
        }
    }
    check_limit("body", value_count, MAX_BODY_VALUES, "JSON values")
}

/// A `value` below `range` is `BadInput`; one above it is `LimitExceeded`.
pub fn check_range(field: &'static str, value: i32, range: RangeInclusive<i32>) -> Result<i32> {
    let (min, max) = range.into_inner();
    if value < min {
        return Err(Error::bad_input(field, format!("must be at least {min}")));
    }
    if value > max {
        return Err(Error::limit_exceeded(field, value as usize, max as usize, ""));
    }
    Ok(value)
}

/// Returns the `requested` page size, or the default.
pub fn resolve_page_size(field: &'static str, requested: Option<i32>) -> Result<usize> {
    let Some(size) = requested else { return Ok(DEFAULT_PAGE_SIZE) };
    Ok(check_range(field, size, 0..=MAX_PAGE_SIZE as i32)? as usize)
}

/// Checks the length of `text`, and replaces NUL, which PostgreSQL cannot store, with U+FFFD.
pub fn sanitize_text(field: &str, text: String, limit: usize) -> Result<String> {
    check_limit(field, text.len(), limit, "bytes")?;
    Ok(if text.contains('\0') { text.replace('\0', "\u{FFFD}") } else { text })
}

/// As [`sanitize_text`], but blank `text` becomes `None`.
pub fn sanitize_optional_text(
    field: &str,
    text: Option<String>,
    limit: usize,
) -> Result<Option<String>> {
    text.filter(|text| !text.trim().is_empty())
        .map(|text| sanitize_text(field, text, limit))
        .transpose()
}

/// Trims an opaque `id`. A blank one becomes `None`.
pub fn parse_optional_id(field: &'static str, id: Option<&str>) -> Result<Option<String>> {
    let Some(id) = id.map(str::trim).filter(|id| !id.is_empty()) else { return Ok(None) };
    check_limit(field, id.len(), MAX_NAME_BYTES, "bytes")?;
    if id.contains('\0') {
        return Err(Error::bad_input(field, "an id cannot contain a NUL character"));
    }
    Ok(Some(id.to_owned()))
}

pub fn parse_id(field: &'static str, id: &str) -> Result<String> {
    parse_optional_id(field, Some(id))?.ok_or_else(|| Error::bad_input(field, "cannot be empty"))
}
