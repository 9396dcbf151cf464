//! Removes an erased person's name from the configuration and from the audit log.

use std::collections::{BTreeSet, HashSet};

use entity::{MessagingGroupId, audit_entry};
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::topology::{Chat, Person, Row, TableName};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};
use serde_json::Value;

use crate::Store;
use crate::database::with_long_timeout;
use crate::query::{cast_to_bytes, has_any};
use crate::writer::{Actor, Tx};

/// Clears the names of the person and of their direct chats, including deleted ones. `chats` has
/// the chat and the `is_group` of each of their messages.
pub async fn erase_names(
    store: &Store,
    actor: &Actor,
    identities: &[Address],
    chats: HashSet<(MessagingGroupId, Option<bool>)>,
) -> Result<()> {
    let topology = store.refresh_topology().await?;
    let mut row_ids = BTreeSet::new();
    for (chat_id, is_group) in chats {
        if topology.chats.get(&chat_id).and_then(|chat| chat.is_group).or(is_group) == Some(false) {
            row_ids.insert(chat_id.0);
        }
    }
    for identity in identities {
        row_ids.extend(topology.person_of(identity).map(|person| person.id.to_string()));
        let is_identity =
            |platform: &str, id: &str| platform == identity.platform && id == identity.id;
        // On most platforms, a direct chat has the id of its sender.
        let is_direct_chat = |chat: &Chat| {
            is_identity(&chat.channel_type, &chat.platform_id) && chat.is_group != Some(true)
        };
        row_ids.extend(
            topology.chats.iter().filter(|it| is_direct_chat(it)).map(|it| it.id.to_string()),
        );
        for row in load_former_rows(&store.node.readers, &identity.id).await? {
            match row {
                Row::Chat(chat)
                    if is_direct_chat(&chat) && topology.chats.get(&chat.id).is_none() =>
                {
                    row_ids.insert(chat.id.0);
                }
                // A person who still exists without this identity is someone else.
                Row::Identity(row)
                    if is_identity(&row.channel_type, &row.platform_id)
                        && topology.people.get(&row.person_id).is_none() =>
                {
                    row_ids.insert(row.person_id.0);
                }
                _ => {}
            }
        }
    }
    store.writer.transact(actor, |tx| Box::pin(clear_names(tx, row_ids))).await
}

/// Returns earlier versions of the chats and identities that may have `platform_id`.
async fn load_former_rows(db: &impl ConnectionTrait, platform_id: &str) -> Result<Vec<Row>> {
    use audit_entry::Column::{OldRow, TableName as Table};
    // In a pattern, a backslash of a JSON escape would be special on PostgreSQL only.
    let prefix = platform_id.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let select = audit_entry::Entity::find()
        .select_only()
        .column(Table)
        .expr(cast_to_bytes(db.get_database_backend(), OldRow.into_expr()))
        .filter(Table.is_in([TableName::Chat, TableName::Identity].map(TableName::as_str)))
        .filter(OldRow.contains(format!("\"{prefix}")));
    let entries: Vec<(String, Vec<u8>)> = with_long_timeout(select.into_tuple().all(db)).await?;
    let parse = |(table, json): (String, Vec<u8>)| {
        TableName::named(&table)?.parse(&String::from_utf8_lossy(&json)).ok()
    };
    Ok(entries.into_iter().filter_map(parse).collect())
}

async fn clear_names(tx: &mut Tx, row_ids: BTreeSet<String>) -> Result<()> {
    use audit_entry::Column::{NewRow, OldRow, Revision, RowId};
    tx.edit(|draft| row_ids.iter().try_for_each(|id| clear_name(draft, id))).await?;
    for column in [OldRow, NewRow] {
        let select = audit_entry::Entity::find()
            .select_only()
            .column(Revision)
            .expr(cast_to_bytes(tx.db.get_database_backend(), column.into_expr()))
            .filter(has_any(&tx.db, RowId, &row_ids))
            .filter(column.is_not_null());
        for (revision, json) in select.into_tuple::<(i64, Vec<u8>)>().all(&tx.db).await? {
            let mut row: Value =
                serde_json::from_str(&String::from_utf8_lossy(&json)).unwrap_or_default();
            if row.get_mut("name").is_some_and(|name| !name.take().is_null()) {
                let update =
                    audit_entry::Entity::update_many().col_expr(column, row.to_string().into());
                update.filter(Revision.eq(revision)).exec(&tx.db).await?;
            }
        }
    }
    Ok(())
}

fn clear_name(draft: &mut Draft, id: &str) -> Result<()> {
    if draft.chats.get(id).is_some() {
        draft.update(id, None, |chat: &mut Chat| {
            chat.name = None;
            Ok(())
        })?;
    }
    if draft.people.get(id).is_some() {
        draft.update(id, None, |person: &mut Person| {
            person.name = None;
            Ok(())
        })?;
    }
    Ok(())
}
