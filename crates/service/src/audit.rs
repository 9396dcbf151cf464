//! The log of configuration changes.

use entity::audit_entry;
use serde_json::{Map, Value};

use super::{AuthorizedListing, Redacted, Service};
use patchbay_core::error::Result;
use patchbay_core::routing::topology::TableName;
use patchbay_store::repositories::lists::AuditFilter;

/// Nodes need a token's hash to stay current; no reader does.
impl Redacted for audit_entry::Model {
    fn redacted(self, _: &Service) -> Self {
        if self.table_name != TableName::Token.as_str() {
            return self;
        }
        let without_hash = |row: Option<String>| {
            let mut columns: Map<String, Value> = serde_json::from_str(&row?).ok()?;
            columns.remove("secret_hash");
            Some(Value::Object(columns).to_string())
        };
        Self { old_row: without_hash(self.old_row), new_row: without_hash(self.new_row), ..self }
    }
}

impl Service {
    pub fn list_audit_entries(
        &self,
        filter: AuditFilter,
    ) -> Result<AuthorizedListing<audit_entry::Model>> {
        self.access
            .require_admin_or_viewer()
            .map(|()| AuthorizedListing(filter.listing(self.get_backend())))
    }
}
