//! Follows the keys of teams. A chat's id is the team's key, which can be changed and then be given
//! to another team, so each key is recorded with the team's UUID.

use entity::Timestamp;

use super::model::TeamChild;
use crate::error::ConnectorError;
use crate::inbox::Inbox;

/// Makes `team.key` the address of the chat of `team`, and of no other team.
pub async fn track_team(inbox: &Inbox, team: &TeamChild) -> Result<(), ConnectorError> {
    let (service, account) = (&inbox.service, &inbox.key);
    let get_entry = async |name: &str| service.get_connector_entry::<String>(account, name).await;
    let (team_entry, key_entry) = (format!("team/{}", team.id), format!("key/{}", team.key));
    let previous_key = get_entry(&team_entry).await?;
    if previous_key.as_ref() == Some(&team.key) {
        return Ok(());
    }
    if let Some(other_id) = get_entry(&key_entry).await?.filter(|id| *id != team.id) {
        let other_entry = format!("team/{other_id}");
        if get_entry(&other_entry).await?.as_ref() == Some(&team.key) {
            // The other team's new key is not known until its next event.
            let temporary_id = format!("{}#{other_id}", team.key);
            inbox.move_chat(&team.key, &temporary_id).await?;
            service.set_connector_entry(account, &other_entry, &temporary_id).await?;
        }
        service.delete_alias_older_than(inbox.to_address(&team.key), Timestamp(i64::MAX)).await?;
    }
    service.set_connector_entry(account, &key_entry, &team.id).await?;
    if let Some(previous_key) = previous_key {
        inbox.move_chat(&previous_key, &team.key).await?;
    }
    Ok(service.set_connector_entry(account, &team_entry, &team.key).await?)
}
