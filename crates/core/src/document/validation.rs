//! Validation errors, with their location in the file.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::text::parse_yaml;
use crate::error::{ConflictReason, Error};

#[derive(Debug)]
pub struct ValidationError {
    error: Error,
    /// The keys and list indexes of the invalid value, innermost first.
    path: Vec<String>,
    line: Option<u64>,
}

impl From<Error> for ValidationError {
    fn from(error: Error) -> Self {
        Self { error, path: Vec::new(), line: None }
    }
}

impl ValidationError {
    pub(super) fn at_location(error: Error, location: Option<Location>) -> Self {
        Self { line: location.map(|location| location.line()), ..error.into() }
    }

    /// Converts to an error of the form `NAME:LINE: cause`, where `yaml` is the file's text.
    pub fn in_file(self, name: &str, yaml: &str) -> Error {
        let line = self.line.or_else(|| self.find_line(yaml));
        let location = line.map_or(name.to_owned(), |line| format!("{name}:{line}"));
        // Text copied from a web page may contain U+00A0, which looks like a space.
        let text = self.line.and_then(|line| yaml.lines().nth(line.saturating_sub(1) as usize));
        if text.is_some_and(|text| {
            text.contains(":\u{A0}") || text.trim_start_matches([' ', '-']).starts_with('\u{A0}')
        }) {
            let hint = "this line has a no-break space; type an ordinary one";
            return Error::bad_input("document", format!("{location}: {hint}"));
        }
        match self.error {
            Error::LimitExceeded { field, value, limit, message } => Error::LimitExceeded {
                field,
                value,
                limit,
                message: format!("{location}: {message}"),
            },
            Error::Conflict { reason: Some(reason @ ConflictReason::DifferentPeople), message } => {
                reason.into_error(format!("{location}: {message}"))
            }
            Error::BadInput { field: "document", message } => {
                Error::bad_input("document", format!("{location}: {message}"))
            }
            other => Error::bad_input("document", format!("{location}: {other}")),
        }
    }

    /// Parses `yaml` again, because line numbers are needed only after an error.
    fn find_line(&self, yaml: &str) -> Option<u64> {
        let root: Outline = parse_yaml(yaml).ok()?;
        let (mut outline, mut line) = (&root, None);
        for segment in self.path.iter().rev() {
            let Some(entry) = outline.entry(segment) else { break };
            (outline, line) = (&entry.children, Some(entry.line));
        }
        let Error::BadInput { field, .. } = self.error else { return line };
        let nested = || outline.0.iter().find_map(|entry| entry.children.entry(field));
        outline.entry(field).or_else(nested).map(|entry| entry.line).or(line)
    }
}

/// Adds a key or a list index to the path of an error.
pub(super) trait WithPath<T> {
    fn at_path(self, segment: impl ToString) -> Result<T, ValidationError>;
}

impl<T, E: Into<ValidationError>> WithPath<T> for Result<T, E> {
    fn at_path(self, segment: impl ToString) -> Result<T, ValidationError> {
        self.map_err(|error| {
            let mut error = error.into();
            error.path.push(segment.to_string());
            error
        })
    }
}

/// Returns the element of `names` that is most similar to `input`, if any is similar enough.
pub(super) fn find_closest_name<'a>(
    input: &str,
    names: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let normalize = |name: &str| -> String {
        name.chars().filter(|c| c.is_alphanumeric()).take(64).collect::<String>().to_lowercase()
    };
    let input = normalize(input);
    let get_similarity = |name: String| match input.len() >= 4 && name.contains(&input) {
        true if name != input => 0.9,
        _ => strsim::normalized_damerau_levenshtein(&input, &name),
    };
    let scored = names.map(|name| (get_similarity(normalize(name)), name));
    scored.filter(|(score, _)| *score >= 0.6).min_by(|a, b| b.0.total_cmp(&a.0)).map(|best| best.1)
}

/// The keys or list indexes of a YAML node, with their lines.
#[derive(Default)]
struct Outline(Vec<Entry>);

struct Entry {
    segment: String,
    line: u64,
    children: Outline,
}

impl Outline {
    fn entry(&self, segment: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.segment == segment)
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ty)?)),+) => {$(
        fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any YAML")
    }

    scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_str(&str), visit_f64(f64));
    scalars!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            let (segment, line) = (self.0.len().to_string(), item.referenced.line());
            self.0.push(Entry { segment, line, children: item.value });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, children)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.0.push(Entry { line: key.referenced.line(), segment: key.value, children });
        }
        Ok(self)
    }
}
