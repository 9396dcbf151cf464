//! The record of each source's last import, which its next import is compared with.

use std::collections::HashMap;

use entity::{JsonText, import};
use patchbay_core::document::Imported;
use patchbay_core::error::{Error, Result};
use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, IntoActiveModel};

use crate::Store;
use crate::database::with_long_timeout;
use crate::writer::Tx;

impl Store {
    /// Returns the records by source.
    pub async fn last_imports(&self) -> Result<HashMap<String, Imported>> {
        let decode = |import::Model { source, record }| match serde_json::from_value(record.0) {
            Ok(imported) => Ok((source, imported)),
            Err(cause) => Err(Error::internal(format!(
                "row {source} of table imports cannot be decoded: {cause}"
            ))),
        };
        let rows = with_long_timeout(import::Entity::find().all(&self.node.readers)).await?;
        rows.into_iter().map(decode).collect()
    }
}

pub async fn save_import(tx: &Tx, source: &str, imported: &Imported) -> Result<()> {
    let record = JsonText(serde_json::to_value(imported).map_err(Error::internal)?);
    let row = import::Model { source: source.to_owned(), record };
    let mut replace = OnConflict::column(import::Column::Source);
    replace.update_column(import::Column::Record);
    let upsert = import::Entity::insert(row.into_active_model()).on_conflict(replace);
    upsert.exec_without_returning(&tx.db).await?;
    Ok(())
}
