//! The tables and foreign keys that the entities declare, for work that must cover every table.

use std::sync::LazyLock;

use sea_orm::{EntityTrait, Iterable, RelationTrait};

pub struct Table {
    pub name: &'static str,
    pub foreign_keys: Vec<ForeignKey>,
}

/// Every foreign key refers to the `id` of its parent.
pub struct ForeignKey {
    pub column: String,
    pub parent_table: String,
}

/// Parents come before their children.
pub static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let (mut remaining, mut sorted) = (Vec::from(entity::map_entities!(describe)), Vec::new());
    while !remaining.is_empty() {
        let is_sorted =
            |key: &ForeignKey| sorted.iter().any(|it: &Table| it.name == key.parent_table);
        let next = remaining.iter().position(|table| table.foreign_keys.iter().all(is_sorted));
        sorted.push(remaining.remove(next.expect("foreign keys form no cycle")));
    }
    sorted
});

fn describe<E: EntityTrait>() -> Table {
    let relations = E::Relation::iter().map(|relation| relation.def());
    let foreign_keys = relations.filter(|it| !it.is_owner && !it.skip_fk).map(|it| ForeignKey {
        column: it.from_col.iter().map(ToString::to_string).collect(),
        parent_table: it.to_tbl.sea_orm_table().to_string(),
    });
    Table { name: E::default().table_name(), foreign_keys: foreign_keys.collect() }
}
