//! Keeps a chat with its repository when names change.
//!
//! A chat's id is the repository's name. Rename events can be late or missing, and a released name
//! can be reused, so each event's repository id is compared with the name that is recorded for it.

use entity::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::model::{Payload, Repository};
use crate::error::ConnectorError;
use crate::inbox::Inbox;

/// Separates a name from a repository id in the id of a chat whose name has been reused.
pub const ID_SEPARATOR: char = '#';

#[derive(Default, Deserialize, Serialize)]
struct RepositoryRecord {
    name: String,
    owner_id: Option<u64>,
    /// In lower case. An event with one of these names is a late delivery.
    former_names: Vec<String>,
}

impl RepositoryRecord {
    fn set_name(&mut self, name: &str) {
        let previous = std::mem::replace(&mut self.name, name.to_owned()).to_ascii_lowercase();
        self.former_names.extend((!previous.is_empty()).then_some(previous));
        self.former_names.retain(|former| !former.eq_ignore_ascii_case(name));
    }
}

async fn load_record(inbox: &Inbox, id: u64) -> Result<Option<RepositoryRecord>, ConnectorError> {
    Ok(inbox.service.get_connector_entry(&inbox.key, &format!("repository/{id}")).await?)
}

async fn save_record(
    inbox: &Inbox,
    id: u64,
    record: &RepositoryRecord,
) -> Result<(), ConnectorError> {
    Ok(inbox.service.set_connector_entry(&inbox.key, &format!("repository/{id}"), record).await?)
}

fn format_name_key(name: &str) -> String {
    format!("repository_name/{}", name.to_ascii_lowercase())
}

/// Returns the id of the repository that most recently had `name`.
pub async fn find_repository_id(inbox: &Inbox, name: &str) -> Result<Option<u64>, ConnectorError> {
    Ok(inbox.service.get_connector_entry(&inbox.key, &format_name_key(name)).await?)
}

/// Returns the previous name in a `repository` event.
pub fn find_previous_name(Payload { repository, action, changes, .. }: &Payload) -> Option<String> {
    let (owner, name) = repository.full_name.split_once('/')?;
    let get_change = |pointer| changes.pointer(pointer).and_then(Value::as_str);
    match action.as_str() {
        "renamed" => Some(format!("{owner}/{}", get_change("/repository/name/from")?)),
        "transferred" => {
            let previous_owner = get_change("/owner/from/organization/login")
                .or_else(|| get_change("/owner/from/user/login"))?;
            Some(format!("{previous_owner}/{name}"))
        }
        _ => None,
    }
}

/// Moves the chat of `repository` to its current name, and returns that name. `renamed_from` is
/// the previous name in a rename event.
pub async fn track_repository(
    inbox: &Inbox,
    repository: &Repository,
    renamed_from: Option<&str>,
) -> Result<String, ConnectorError> {
    let name = &repository.full_name;
    let Some(id) = repository.id else {
        move_untracked_chat(inbox, repository, renamed_from).await?;
        return Ok(name.clone());
    };
    let stored_record = load_record(inbox, id).await?;
    let is_tracked = stored_record.is_some();
    let mut record = stored_record.unwrap_or_default();
    let has_recorded_name = |name: &str| record.name.eq_ignore_ascii_case(name);
    let is_late = record.former_names.contains(&name.to_ascii_lowercase())
        && !renamed_from.is_some_and(has_recorded_name);
    if is_late || (has_recorded_name(name) && renamed_from.is_none()) {
        return Ok(record.name);
    }

    if let Some(other_id) = find_repository_id(inbox, name).await?.filter(|other| *other != id) {
        release_name(inbox, name, other_id).await?;
    }
    let owner_id = repository.owner.as_ref().map(|owner| owner.id);
    let result = if is_tracked && !has_recorded_name(name) {
        move_tracked_chat(inbox, &record, name, owner_id).await
    } else {
        // The previous name may belong to another repository by now.
        let previous_id = find_repository_id(inbox, renamed_from.unwrap_or(name)).await?;
        let renamed_from = renamed_from.filter(|_| previous_id.is_none_or(|other| other == id));
        move_untracked_chat(inbox, repository, renamed_from).await
    };
    // After a conflict with a chat that the operator created under `name`, that chat is used.
    if result.as_ref().err().is_none_or(ConnectorError::is_permanent) {
        record.set_name(name);
        record.owner_id = owner_id;
        inbox.service.set_connector_entry(&inbox.key, &format_name_key(name), &id).await?;
        save_record(inbox, id, &record).await?;
    }
    result.map(|()| name.clone())
}

/// Detaches `name` from the chat of repository `previous_id`. If its new name is not known yet, the
/// chat gets the id `NAME#ID`, until an event of that repository has the new name.
async fn release_name(inbox: &Inbox, name: &str, previous_id: u64) -> Result<(), ConnectorError> {
    let record = load_record(inbox, previous_id).await?;
    if let Some(mut record) = record.filter(|record| record.name.eq_ignore_ascii_case(name)) {
        let interim_id = format!("{name}{ID_SEPARATOR}{previous_id}");
        inbox.move_chat(name, &interim_id).await?;
        record.set_name(&interim_id);
        save_record(inbox, previous_id, &record).await?;
        let message = format!("another repository is now {name}; its former chat is {interim_id}");
        inbox.record_error(&message).await;
    }
    Ok(inbox.service.delete_alias_older_than(inbox.to_address(name), Timestamp(i64::MAX)).await?)
}

async fn move_tracked_chat(
    inbox: &Inbox,
    record: &RepositoryRecord,
    name: &str,
    owner_id: Option<u64>,
) -> Result<(), ConnectorError> {
    let [previous_owner, owner] =
        [&record.name, name].map(|name| name.split('/').next().unwrap_or_default());
    inbox.move_chat(&record.name, name).await?;
    // A repository's own webhook has no event for the rename of its owner.
    if owner_id.is_some()
        && owner_id == record.owner_id
        && !owner.eq_ignore_ascii_case(previous_owner)
    {
        inbox.service.rename_owner(&inbox.key, previous_owner, owner).await?;
    }
    Ok(())
}

/// Without a record, an alias that is older than the repository belongs to another repository.
async fn move_untracked_chat(
    inbox: &Inbox,
    repository: &Repository,
    renamed_from: Option<&str>,
) -> Result<(), ConnectorError> {
    if let Some(created_at) = repository.created_at {
        let address = inbox.to_address(renamed_from.unwrap_or(&repository.full_name));
        inbox
            .service
            .delete_alias_older_than(address, Timestamp(created_at.timestamp_millis()))
            .await?;
    }
    match renamed_from {
        Some(from) => inbox.move_chat(from, &repository.full_name).await,
        None => Ok(()),
    }
}
