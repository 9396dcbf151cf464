//! Reports every key of a source that is not imported.
//!
//! Each importer declares the keys that it imports, or that have no effect on behaviour, in a
//! [`Schema`]. Every other key is reported, so a key that a later release adds needs no change here.
//! A report contains key paths only, because a value may be a secret.

use serde_json::Value;

use crate::Import;

/// The known keys of one object. The name `*` matches any key, and applies after exact names.
/// The schema of a list applies to each of its elements.
pub struct Schema {
    /// Imported keys whose value is a scalar or a list of scalars.
    pub scalars: &'static [&'static str],
    /// Keys whose value is an object with a schema of its own.
    pub objects: &'static [(&'static str, &'static Schema)],
    /// Keys that have no effect on behaviour, such as timestamps and caches.
    pub ignored: &'static [&'static str],
    /// Keys that are not imported, each with advice for the operator.
    pub unsupported: &'static [(&'static str, &'static str)],
    /// A schema whose keys this one has too.
    pub parent: Option<&'static Schema>,
}

enum Coverage {
    Ignored,
    Imported { accepts_scalar: bool, schema: Option<&'static Schema> },
    Unsupported(&'static str),
}

impl Schema {
    pub const EMPTY: Self =
        Self { scalars: &[], objects: &[], ignored: &[], unsupported: &[], parent: None };

    pub const fn with_scalars(scalars: &'static [&'static str]) -> Self {
        Self { scalars, ..Self::EMPTY }
    }

    pub const fn with_objects(objects: &'static [(&'static str, &'static Schema)]) -> Self {
        Self { objects, ..Self::EMPTY }
    }

    fn find_coverage(&self, key: &str) -> Option<Coverage> {
        if let Some((_, advice)) = self.unsupported.iter().find(|(name, _)| *name == key) {
            return Some(Coverage::Unsupported(advice));
        }
        if self.ignored.contains(&key) {
            return Some(Coverage::Ignored);
        }
        let accepts_scalar = self.scalars.contains(&key);
        let schema = self.objects.iter().find(|(name, _)| *name == key).map(|(_, schema)| *schema);
        if accepts_scalar || schema.is_some() {
            return Some(Coverage::Imported { accepts_scalar, schema });
        }
        self.parent?.find_coverage(key)
    }
}

impl Import {
    /// Adds a note for the keys of `value` that `schema` does not cover. `path` is that of `value`.
    pub(crate) fn report_unimported_keys(&mut self, path: &str, value: &Value, schema: &Schema) {
        if let Value::Array(elements) = value {
            for (index, element) in elements.iter().enumerate() {
                self.report_unimported_keys(&format!("{path}[{index}]"), element, schema);
            }
        }
        let mut unknown_paths = Vec::new();
        for (key, member) in value.as_object().into_iter().flatten() {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            match schema.find_coverage(key).or_else(|| schema.find_coverage("*")) {
                _ if member.is_null() => {}
                Some(Coverage::Ignored) => {}
                Some(Coverage::Unsupported(advice)) => {
                    self.add_note(format!("Not imported: `{path}`. {advice}"));
                }
                Some(Coverage::Imported { accepts_scalar, schema })
                    if accepts_scalar || !contains_scalar(member) =>
                {
                    self.report_unimported_keys(&path, member, schema.unwrap_or(&Schema::EMPTY));
                }
                _ => unknown_paths.push(format!("`{path}`")),
            }
        }
        if !unknown_paths.is_empty() {
            self.add_note(format!("Not imported: {}.", unknown_paths.join(", ")));
        }
    }
}

fn contains_scalar(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(contains_scalar),
        _ => !value.is_object() && !value.is_null(),
    }
}
