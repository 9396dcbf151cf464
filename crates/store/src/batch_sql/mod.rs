//! The fixed SQL of route, claim, complete and acknowledge.
//!
//! Each statement handles a whole batch, and its text does not depend on the number of rows, so
//! it is prepared once. `{batch}` in a statement is a table of the batch's rows: `unnest` of one
//! array for each column on PostgreSQL, and `jsonb_each` of one JSON array on SQLite.

mod parameters;
pub mod reads;
pub mod writes;

pub use self::parameters::{JsonScalar, Parameters};
