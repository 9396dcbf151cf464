//! Tells a held sender that approval is pending, and asks the owners for it.

use std::sync::Arc;

use entity::{
    MessageKind, MessagingGroupId, NoticeKind, Role, SessionMode, message, messaging_group,
};
use patchbay_core::error::Result;
use patchbay_core::routing::MINUTE;
use patchbay_core::routing::address::{Address, Addressed, ChatAddress, fold_case};
use patchbay_core::routing::candidate::RoutingContext;
use patchbay_core::routing::counters::CounterKey;
use patchbay_core::routing::message::Inbound;
use patchbay_core::routing::notice::{Notice, RateLimit, quote_name, render_text, try_acquire};
use patchbay_core::routing::topology::{Chat, Topology};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use crate::outbox::notices::{save_notices, track_counters};
use crate::query::{are_equal, has_any};
use crate::writer::Tx;

const MAX_NOTIFIED_OWNERS: usize = 5;
/// How many chats of a platform are read from the snapshot, and for how many of those the database
/// is asked who wrote there last.
const MAX_SCANNED_CHATS: usize = 100_000;
const MAX_QUERIED_CHATS: usize = 200;
/// Bounds the searches for owners' chats during a flood of unknown senders.
const SEARCH_LIMIT: RateLimit = RateLimit {
    key: CounterKey::Notices { kind: NoticeKind::ApprovalRequest, scope: [""; 4] },
    max_count: 30,
    window: MINUTE,
};

/// `held_messages` has the first message of each new approval.
pub async fn announce_approvals(tx: &mut Tx, held_messages: Vec<message::Model>) -> Result<()> {
    if held_messages.is_empty() {
        return Ok(());
    }
    let (topology, mut work, mut notices) =
        (tx.topology.clone(), UnitOfWork::new(tx.now), Vec::new());
    track_counters(tx, &mut work, &[SEARCH_LIMIT]).await?;
    for held in held_messages.into_iter().map(Inbound::from) {
        let context = RoutingContext::new(&topology, topology.chat(&held.chat)?, &held);
        if !held.row.is_bot {
            let mode = context.candidates().first().map_or(SessionMode::Shared, |it| it.mode);
            let text = render_text(topology.settings(), NoticeKind::ApprovalPending, &[]);
            notices.push(Notice::new(NoticeKind::ApprovalPending, text, &held.row, mode));
        }
        if !try_acquire(&mut work.counters, &[SEARCH_LIMIT], tx.now) {
            continue;
        }
        for identities in list_owner_identities(&context) {
            let chat = find_direct_chat(tx, &identities, context.chat).await?;
            notices.extend(chat.map(|chat| build_approval_request(&topology, &held, chat)));
        }
    }
    save_notices(tx, work, &notices).await
}

/// Returns the notice that names the sender of `held` in `chat`. It has none of their text.
pub fn build_approval_request(topology: &Topology, held: &Inbound, chat: ChatAddress) -> Notice {
    let describe = |name: Option<&str>, address: String| match name {
        Some(name) => format!("{} ({})", quote_name(name), quote_name(&address)),
        None => quote_name(&address),
    };
    let sender_address = held.sender.as_ref().map(Address::to_string).unwrap_or_default();
    let sender = describe(held.row.sender_name.as_deref(), sender_address);
    let chat_name = topology.chat_at(&held.chat).and_then(|chat| chat.name.as_deref());
    let (source, id) =
        (describe(chat_name, held.chat.jid()), held.row.approval_id.unwrap_or_default());
    let values = [("sender", &*sender), ("chat", &*source), ("id", &*id.to_string())];
    Notice {
        kind: NoticeKind::ApprovalRequest,
        text: render_text(topology.settings(), NoticeKind::ApprovalRequest, &values),
        chat,
        thread: None,
        subthread: None,
        message_id: held.row.id,
        taint: topology.classification_at(&held.chat),
    }
}

/// Returns the identities of each owner who may resolve the held message, or if there is no such
/// owner, of each admin. Identities on the message's platform come first.
fn list_owner_identities(context: &RoutingContext) -> Vec<Vec<Address>> {
    let (topology, candidates) = (context.topology, context.candidates());
    let list_people = |role| {
        let scopes = [""].into_iter().chain(candidates.first().map(|it| &*it.agent.id));
        let grants = scopes.flat_map(|scope| topology.grants_on(scope));
        let mut people: Vec<Vec<Address>> = Vec::new();
        for grant in grants.filter(|grant| grant.role == role) {
            let mut identities = topology.addresses_of(&grant.person_id);
            identities.sort_by_key(|identity| identity.platform != context.chat.channel_type);
            if people.len() < MAX_NOTIFIED_OWNERS
                && topology.people.get(&grant.person_id).is_some_and(|person| !person.blocked)
                && identities.first().is_some_and(|it| context.may_be_resolved_by(it))
                && !people.contains(&identities)
            {
                people.push(identities);
            }
        }
        people
    };
    Some(list_people(Role::Owner))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| list_people(Role::Admin))
}

/// Returns a direct chat, other than `held_chat`, whose id is that of one of `identities`, or in
/// which that identity wrote last. Wired chats are preferred, and then older ones.
async fn find_direct_chat(
    tx: &Tx,
    identities: &[Address],
    held_chat: &Chat,
) -> Result<Option<ChatAddress>> {
    let topology = &tx.topology;
    let is_usable = |chat: &&Arc<Chat>| {
        chat.is_group == Some(false)
            && chat.id != held_chat.id
            && !(chat.blocked || chat.listen_only)
    };
    for Address { platform, id } in identities {
        let scanned = topology.chats_on(platform).take(MAX_SCANNED_CHATS);
        let mut chats: Vec<_> = scanned.filter(is_usable).collect();
        if let Some(chat) =
            (chats.iter().filter(|chat| fold_case(platform, &chat.platform_id) == *id))
                .min_by_key(|chat| chat.account != held_chat.account)
        {
            return Ok(Some(chat.address()));
        }
        chats.sort_by_cached_key(|chat| (!topology.is_wired(&chat.id), chat.created_at));
        chats.truncate(MAX_QUERIED_CHATS);
        let chat_ids = filter_by_last_sender(tx, &chats, id).await?;
        if let Some(chat) = chats.iter().find(|chat| chat_ids.contains(&chat.id)) {
            return Ok(Some(chat.address()));
        }
    }
    Ok(None)
}

async fn filter_by_last_sender(
    tx: &Tx,
    chats: &[&Arc<Chat>],
    sender: &str,
) -> Result<Vec<MessagingGroupId>> {
    use messaging_group::Column::{Id, PlatformId};
    let last_sender = message::Entity::find()
        .select_only()
        .column(message::Column::Sender)
        .filter(are_equal(message::Column::PlatformId, PlatformId))
        .filter(are_equal(message::Column::MessagingGroupId, Id))
        .filter(message::Column::Kind.eq(MessageKind::Chat))
        .order_by_desc(message::Column::Id)
        .limit(1);
    let select = messaging_group::Entity::find()
        .select_only()
        .column(Id)
        .filter(has_any(&tx.db, Id, chats.iter().map(|chat| &chat.id)))
        .filter(Expr::val(sender).eq(last_sender.into_query()));
    Ok(select.into_tuple().all(&tx.db).await?)
}
