//! The topology file: the whole configuration as one YAML document.
//!
//! [`export`] converts a topology to a document, [`apply`] edits a draft to match a document, and
//! [`plan`] lists the changes in a draft. None of them performs I/O.

mod apply;
mod conditions;
mod export;
mod model;
mod non_empty;
mod plan;
mod reimport;
#[cfg(test)]
mod tests;
mod text;
mod tools;
mod validation;

pub use apply::{Options, Outcome, apply, import};
pub use export::{export, export_budget, name_budget, without_defaults};
pub use model::*;
pub use plan::{Change, Field, digest, list_access_rows, list_fields, name_row, plan};
pub use reimport::Imported;
pub use text::{json_schema, parse_yaml};
pub use validation::ValidationError;
