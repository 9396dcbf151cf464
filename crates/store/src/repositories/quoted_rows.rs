//! Loads the messages and replies that the quotations of a batch refer to.

use std::collections::BTreeSet;

use entity::{message, outbound, outbound_part, session};
use patchbay_core::error::Result;
use patchbay_core::routing::message::Inbound;
use patchbay_core::routing::quotation::get_quotations;
use patchbay_core::routing::quotation_access::{QuotedReply, QuotedRows};
use patchbay_core::routing::topology::Topology;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use crate::database::with_timeout;
use crate::query::{has_any, is_in_list, load_by_ids};

/// Runs no statement for a batch in which no quotation has an external id.
pub(crate) async fn load_quoted_rows(
    db: &impl ConnectionTrait,
    topology: &Topology,
    messages: &[&Inbound],
) -> Result<QuotedRows> {
    let [mut external_ids, mut ids_without_text, mut chat_ids] = [(); 3].map(|()| BTreeSet::new());
    for message in messages {
        for quotation in get_quotations(&message.row).iter().filter(|it| it.chat.is_none()) {
            let Some(external_id) = &quotation.external_id else { continue };
            external_ids.insert(external_id);
            ids_without_text.extend(quotation.text.is_none().then_some(external_id));
            chat_ids.insert(&message.chat.id);
            if let Some(chat) = topology.chat_at(&message.chat) {
                chat_ids.insert(&chat.platform_id);
                chat_ids.extend(topology.aliases_of(&chat.id).map(|alias| &alias.platform_id));
            }
        }
    }
    let mut rows = QuotedRows::default();
    if !ids_without_text.is_empty() {
        // The concatenation keeps the planner from reading a chat's whole history by its index.
        let select = message::Entity::find()
            .filter(has_any(db, message::Column::ExternalId, ids_without_text))
            .filter(message::Column::Fingerprint.is_not_null())
            .filter(is_in_list(db, Expr::cust("platform_id || ''"), chat_ids.iter().copied()));
        rows.messages = with_timeout(select.all(db)).await?;
        rows.messages.sort_by_key(|message| message.id);
    }
    if !external_ids.is_empty() {
        rows.replies = load_quoted_replies(db, &external_ids, &chat_ids).await?;
    }
    Ok(rows)
}

async fn load_quoted_replies(
    db: &impl ConnectionTrait,
    external_ids: &BTreeSet<&String>,
    chat_ids: &BTreeSet<&String>,
) -> Result<Vec<QuotedReply>> {
    let is_in_chats = has_any(db, outbound::Column::PlatformId, chat_ids.iter().copied());
    let by_last_part = outbound::Entity::find()
        .filter(outbound::Column::ExternalId.is_not_null())
        .filter(has_any(db, outbound::Column::ExternalId, external_ids.iter().copied()))
        .filter(is_in_chats.clone());
    let by_earlier_part = outbound_part::Entity::find()
        .find_also_related(outbound::Entity)
        .filter(has_any(db, outbound_part::Column::ExternalId, external_ids.iter().copied()))
        .filter(is_in_chats);
    let replies = with_timeout(by_last_part.all(db)).await?.into_iter();
    let mut replies = Vec::from_iter(replies.filter_map(|it| Some((it.external_id.clone()?, it))));
    let parts = with_timeout(by_earlier_part.all(db)).await?.into_iter();
    replies.extend(parts.filter_map(|(part, reply)| Some((part.external_id, reply?))));
    replies.sort_by_key(|(_, reply)| reply.id);

    let session_ids = replies.iter().filter_map(|(_, reply)| reply.session_id).collect();
    let sessions = load_by_ids::<session::Model>(db, session_ids).await?;
    let quoted = replies.into_iter().map(|(external_id, reply)| {
        let session = reply.session_id.and_then(|id| sessions.get(&id).cloned());
        QuotedReply { external_id, reply, session }
    });
    Ok(quoted.collect())
}
