//! Joins the updates of an album, one for each file, into one message.
//!
//! An album that may still grow is left unconfirmed, so Telegram keeps it through a crash.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use entity::{Quotation, QuotationKind};
use serde_json::Value;

use super::inbound::parse_update;
use crate::connector::{Bot, Event};
use crate::error::ConnectorError;
use crate::text_format::join;

/// An album is complete once it has not grown for this long.
const ALBUM_QUIET_PERIOD: Duration = Duration::from_secs(1);
/// The interval of polls while an album is incomplete. Such a poll returns immediately.
pub const ALBUM_POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_ALBUM_PARTS: usize = 10;
/// The member of an album's first update that holds its other updates.
const OTHER_PARTS_KEY: &str = "patchbay_album_parts";

/// The chat's id and the `media_group_id`.
type AlbumKey = (i64, String);

/// What is known about the updates that Telegram will return again.
#[derive(Default)]
pub struct AlbumBuffer {
    /// Updates that are stored, but unconfirmed because an earlier one is deferred.
    stored_ids: HashSet<i64>,
    /// The number of parts of each deferred album, and when it last grew.
    growth: HashMap<AlbumKey, (usize, Instant)>,
}

pub struct ReadyUpdates {
    pub payloads: Vec<Value>,
    /// The id of the first update that must stay unconfirmed.
    pub first_deferred_id: Option<i64>,
}

impl AlbumBuffer {
    /// Returns the payloads to store from one `getUpdates` response. An incomplete album also defers
    /// the later updates of its chat. The buffer is valid only if the caller stores the payloads.
    pub fn take_ready(&mut self, updates: Vec<Value>, now: Instant) -> ReadyUpdates {
        let stored_ids = std::mem::take(&mut self.stored_ids);
        let (stored, updates): (Vec<_>, Vec<_>) = (updates.into_iter())
            .partition(|update| get_update_id(update).is_some_and(|id| stored_ids.contains(&id)));
        let mut ready_ids: HashSet<_> = stored.iter().filter_map(get_update_id).collect();
        let previous_growth = std::mem::take(&mut self.growth);
        let mut ready = ReadyUpdates { payloads: Vec::new(), first_deferred_id: None };
        let mut deferred_chat_ids = HashSet::new();
        for mut parts in group_by_album(updates) {
            let album = get_album_key(&parts[0]).map(|key| {
                let unchanged =
                    previous_growth.get(&key).filter(|(count, _)| *count == parts.len());
                (key, unchanged.map_or(now, |(_, grown_at)| *grown_at))
            });
            let is_incomplete = album.as_ref().is_some_and(|(_, grown_at)| {
                parts.len() < MAX_ALBUM_PARTS && now - *grown_at < ALBUM_QUIET_PERIOD
            });
            if let Some((id, chat_id)) = get_update_id(&parts[0]).zip(get_chat_id(&parts[0]))
                && (is_incomplete || deferred_chat_ids.contains(&chat_id))
            {
                deferred_chat_ids.insert(chat_id);
                ready.first_deferred_id.get_or_insert(id);
                self.growth.extend(album.map(|(key, grown_at)| (key, (parts.len(), grown_at))));
                continue;
            }
            ready_ids.extend(parts.iter().filter_map(get_update_id));
            let mut payload = parts.remove(0);
            if !parts.is_empty() {
                payload[OTHER_PARTS_KEY] = parts.into();
            }
            ready.payloads.push(payload);
        }
        if ready.first_deferred_id.is_some() {
            self.stored_ids = ready_ids;
        }
        ready
    }
}

/// Returns one group for each album and for each other update, in the order of their first updates.
fn group_by_album(updates: Vec<Value>) -> Vec<Vec<Value>> {
    let (mut groups, mut indexes) = (Vec::<Vec<Value>>::new(), HashMap::new());
    for update in updates {
        let new_index = groups.len();
        let key = get_album_key(&update);
        match key.map(|key| *indexes.entry(key).or_insert(new_index)) {
            Some(index) if index < new_index => groups[index].push(update),
            _ => groups.push(vec![update]),
        }
    }
    groups
}

fn get_update_id(update: &Value) -> Option<i64> {
    update["update_id"].as_i64()
}

fn get_chat_id(update: &Value) -> Option<i64> {
    super::inbound::find_message(update)?.1["chat"]["id"].as_i64()
}

/// An edit of one part belongs to no album.
fn get_album_key(update: &Value) -> Option<AlbumKey> {
    let message = update.get("message").or(update.get("channel_post"))?;
    Some((get_chat_id(update)?, message["media_group_id"].as_str()?.to_owned()))
}

/// Parses one of [`ReadyUpdates::payloads`].
pub fn parse_with_album(payload: &Value, bot: &Bot) -> Result<Option<Event>, ConnectorError> {
    let mut event = parse_update(payload, bot)?;
    let Some(Event::Message(album)) = &mut event else { return Ok(event) };
    for update in payload[OTHER_PARTS_KEY].as_array().into_iter().flatten() {
        let Some(Event::Message(part)) = parse_update(update, bot)? else { continue };
        if album.text.is_empty() && !part.text.is_empty() {
            // An edit of the caption names this part.
            (album.text, album.external_id) = (part.text, part.external_id);
        } else if !part.text.is_empty() && part.text != album.text {
            album.text = format!("{}\n{}", album.text, part.text);
        }
        album.is_mention |= part.is_mention;
        album.attachments.extend(part.attachments);
        // Each part of a forwarded album is a forward by the same author.
        let is_forward = |quotation: &Quotation| quotation.kind == QuotationKind::Forward;
        let forward = album.quotations.iter_mut().find(|quotation| is_forward(quotation));
        if let Some((forward, part)) = forward.zip(part.quotations.into_iter().find(is_forward)) {
            forward.text = join([forward.text.take(), part.text], "\n").or(Some(String::new()));
            forward.attachments.extend(part.attachments);
        }
    }
    Ok(event)
}
