//! YAML parsing and serialization.

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error as YamlError, ExternalMessageSource, UserMessageFormatter};

use super::model::Document;
use super::validation::{ValidationError, find_closest_name};
use crate::error::Error;

const HEADER: &str = "# Patchbay topology. `patchbay apply FILE` makes a server match it.\n";
/// Enough for any real file that fits in a request.
const MAX_NODES: usize = 4_000_000;
const MAX_DEPTH: usize = 64;

impl Document {
    pub fn parse(yaml: &str) -> Result<Self, ValidationError> {
        // With `prune`, a truncated, empty file would delete everything.
        deserialize::<Option<Self>>(yaml, true)?.ok_or_else(|| {
            Error::bad_input("document", "the file is empty; write `{}` if you mean that").into()
        })
    }

    pub fn to_yaml(&self) -> String {
        let options = serde_saphyr::ser_options! {
            compact_list_indent: false,
            folded_wrap_chars: usize::MAX,
        };
        let yaml = serde_saphyr::to_string_with_options(self, options);
        HEADER.to_owned() + &yaml.expect("a document is serializable as YAML")
    }
}

pub fn json_schema() -> String {
    let mut schema = schemars::schema_for!(Document).to_value();
    schema.sort_all_objects();
    format!("{schema:#}\n")
}

/// The type `T` determines each scalar's type, so an unquoted `no` or `+4420001` stays a string.
pub fn parse_yaml<T: DeserializeOwned>(yaml: &str) -> Result<T, ValidationError> {
    // Another program's file may use custom tags, such as `!secret`.
    deserialize(yaml, false)
}

fn deserialize<T: DeserializeOwned>(yaml: &str, rejects_tags: bool) -> Result<T, ValidationError> {
    let options = serde_saphyr::options! {
        reject_unsupported_tags: rejects_tags,
        null_as_string: true,
        coerce_quoted_scalars: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            max_aliases: MAX_NODES,
            max_merge_keys: MAX_NODES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        let exceed_limit = |limit, unit| Error::limit_exceeded("document", None, limit, unit);
        let cause = match (error.original_error(), error.budget_breach()) {
            (YamlError::AliasReplayLimitExceeded { max_total_replayed_events, .. }, _) => {
                exceed_limit(*max_total_replayed_events, "values repeated by aliases")
            }
            (_, Some(BudgetBreach::Depth { .. })) => exceed_limit(MAX_DEPTH, "levels"),
            (_, Some(_)) => exceed_limit(MAX_NODES, "values"),
            _ => Error::bad_input("document", describe_error(&error)),
        };
        ValidationError::at_location(cause, error.location())
    })
}

fn describe_error(error: &YamlError) -> String {
    use serde_saphyr::MessageFormatter;
    match error.original_error() {
        YamlError::SerdeUnknownField { field, expected, .. } => {
            format!("unknown key `{field}`{}", suggest_choices(field, expected))
        }
        YamlError::SerdeUnknownVariant { variant, expected, .. } => {
            format!("unknown value `{variant}`{}", suggest_choices(variant, expected))
        }
        YamlError::Unexpected { expected: "mapping start", .. } => {
            "expected `key: value` entries here".to_owned()
        }
        YamlError::Unexpected { expected: "sequence start", .. } => {
            "expected a list here, such as `[a, b]` or lines that start with `- `".to_owned()
        }
        YamlError::Unexpected { expected: "string scalar", .. } => {
            "expected text here; quote it if it starts with `[` or `{`, or contains `: `".to_owned()
        }
        YamlError::InvalidScalar { ty: "i32", .. } => "expected a whole number here".to_owned(),
        YamlError::InvalidScalar { ty: "boolean", .. } => "expected true or false here".to_owned(),
        // The parser's message would quote the value, which may be a secret.
        YamlError::SerdeInvalidType { .. } => {
            "this value has the wrong type or is out of range; quote it if it is text".to_owned()
        }
        YamlError::DuplicateMappingKey { key: Some(key), .. } => {
            format!("duplicate key `{key}`; merge the two entries")
        }
        YamlError::UnsupportedTag { tag, .. } => {
            format!("YAML reads `{tag}` as a tag; quote it if it is text")
        }
        other => get_syntax_hint(other)
            .unwrap_or_else(|| UserMessageFormatter.format_message(other).into_owned()),
    }
}

/// Returns the correction for a common YAML syntax error.
fn get_syntax_hint(error: &YamlError) -> Option<String> {
    let YamlError::ExternalMessage { source, .. } = error else { return None };
    let ExternalMessageSource::Parser(error) = &**source else { return None };
    let hint = match error.kind() {
        ErrorKind::UnexpectedCharacter { character: first @ ('@' | '`' | '%') } => {
            return Some(format!("text cannot start with `{first}` in YAML; quote it"));
        }
        ErrorKind::UnknownQuotedScalarEscape => {
            "between double quotes a backslash starts an escape; use single quotes, as in '\\w'"
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabAtBlockScalarStart => "YAML allows no tab here; indent with spaces",
        // The parser points at the value before the tab.
        ErrorKind::TabInPlainScalar => "the next line is indented with a tab; indent with spaces",
        ErrorKind::MappingValueNotAllowed => {
            "a key cannot start here; check the indentation, and quote text that contains `: `"
        }
        _ => return None,
    };
    Some(hint.to_owned())
}

fn suggest_choices(input: &str, expected: &[&str]) -> String {
    match find_closest_name(input, expected.iter().copied()) {
        Some(closest) => format!("; did you mean `{closest}`?"),
        None => format!("; use one of {}", expected.join(", ")),
    }
}
