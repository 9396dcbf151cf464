//! Changes to sessions that no message causes.

use std::collections::{BTreeMap, HashMap, HashSet};

use entity::{
    AgentGroupId, Classification, MessageId, SessionId, SessionMode, SessionStatus, delivery,
    message, schedule, session, session_state,
};
use patchbay_core::draft::{Change, Draft};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::Address;
use patchbay_core::routing::batch::StateKeys;
use patchbay_core::routing::session_key::{SessionKey, person_label};
use patchbay_core::routing::topology::Row;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait,
};

use crate::database::with_long_timeout;
use crate::query::{equals_literal, has_any, insert_models, track_by_ids};
use crate::writer::{Operation, Tx};
use crate::{Store, batch_sql};

pub struct SessionUpdate {
    pub id: SessionId,
    /// Set if the caller is restricted to this agent's sessions.
    pub only_agent: Option<AgentGroupId>,
    pub action: SessionAction,
}

pub enum SessionAction {
    Reset,
    RaiseTaint(Classification),
    SetState(Option<String>),
}

impl Operation for SessionUpdate {
    type Output = session::Model;

    fn estimate_bytes(&self) -> usize {
        if let SessionAction::SetState(Some(state)) = &self.action { state.len() } else { 0 }
    }

    async fn perform(tx: &mut Tx, updates: &[&Self]) -> Result<Vec<Result<session::Model>>> {
        let (mut work, mut states) = (UnitOfWork::new(tx.now), BTreeMap::new());
        track_by_ids(&tx.db, &mut work.sessions, updates.iter().map(|it| it.id).collect()).await?;
        let apply = |update: &&Self| {
            check_owner(work.sessions.require_mut(update.id)?, update.only_agent.as_deref())?;
            match &update.action {
                SessionAction::Reset => work.close_session(update.id),
                SessionAction::RaiseTaint(level) => {
                    work.raise_taint(&tx.topology, update.id, *level)?
                }
                SessionAction::SetState(state) => drop(states.insert(update.id, state.clone())),
            }
            work.sessions.require_mut(update.id).cloned()
        };
        let results = updates.iter().map(apply).collect();
        delete_states(tx, states.keys().copied().collect()).await?;
        let states = states.into_iter().filter_map(|(session_id, state)| {
            Some(session_state::Model { session_id, state: state? })
        });
        insert_models(&tx.db, &Vec::from_iter(states)).await?;
        tx.save(work).await?;
        Ok(results)
    }
}

pub(crate) async fn delete_states(tx: &Tx, session_ids: Vec<SessionId>) -> Result<()> {
    let has_id = has_any(&tx.db, session_state::Column::SessionId, session_ids);
    session_state::Entity::delete_many().filter(has_id).exec(&tx.db).await?;
    Ok(())
}

pub(crate) fn check_owner(session: &session::Model, only_agent: Option<&str>) -> Result<()> {
    only_agent
        .is_none_or(|agent_id| session.agent_group_id == agent_id)
        .ok_or_else(|| Error::forbidden("that is another agent's work"))
}

/// Loads the active sessions that have these keys, for [`UnitOfWork::open_session`].
pub(crate) async fn track_active_sessions(
    db: &impl ConnectionTrait,
    work: &mut UnitOfWork,
    keys: Vec<SessionKey>,
) -> Result<()> {
    let keys = StateKeys { sessions: keys.into_iter().collect(), ..StateKeys::default() };
    work.track_active_sessions(batch_sql::reads::load_routing_state(db, &keys).await?.sessions);
    Ok(())
}

pub async fn list_erased_messages(
    store: &Store,
    session: &session::Model,
) -> Result<Vec<MessageId>> {
    if session.erased_at.is_none() {
        return Ok(Vec::new());
    }
    // A quotation mark inside a JSON string is escaped, so only the key can match.
    let has_erased_quotation = message::Column::Quotations.contains(r#""isErased":true"#);
    let select = delivery::Entity::find()
        .select_only()
        .column(delivery::Column::MessageId)
        .inner_join(message::Entity)
        .filter(delivery::Column::SessionId.eq(session.id))
        .filter(message::Column::Text.is_null().or(has_erased_quotation));
    with_long_timeout(select.into_tuple().all(&store.node.readers)).await
}

/// Keeps per-person sessions with their people. Of the sessions that a link joins, the oldest
/// continues under the new key. A session whose person lost an identity is closed.
pub(crate) async fn follow_identities(tx: &mut Tx, draft: &Draft) -> Result<()> {
    let new_labels = map_changed_labels(draft);
    if new_labels.is_empty() {
        return Ok(());
    }
    // Direct SQL may have left a session under the new label.
    let labels = new_labels.iter().flat_map(|(old, new)| [Some(old), new.as_ref()]).flatten();
    let (mut work, mut taken_keys) = (UnitOfWork::new(tx.now), HashSet::new());
    for mut session in load_person_sessions(tx, labels.cloned().collect()).await? {
        work.sessions.track(session.clone());
        let label =
            session.label.as_ref().and_then(|it| new_labels.get(it)).unwrap_or(&session.label);
        let Some(label) = label.clone() else {
            work.close_session(session.id);
            continue;
        };
        session.label = Some(label);
        let (id, key) = (session.id, SessionKey::of_session(&session));
        let continues = session.status == SessionStatus::Active && taken_keys.insert(key.clone());
        schedule::Entity::update_many()
            .col_expr(schedule::Column::SessionKey, key.key.as_str().into())
            .filter(schedule::Column::SessionId.eq(id))
            .exec(&tx.db)
            .await?;
        work.sessions.put(session::Model { session_key: key.key, ..session });
        if !continues {
            work.close_session(id);
        }
    }
    tx.save(work).await
}

/// Maps the old label of each changed person to the new one, or to `None` if they lost an identity.
fn map_changed_labels(draft: &Draft) -> HashMap<String, Option<String>> {
    let mut new_labels = HashMap::new();
    for change in draft.changes() {
        let (Change::Insert(row) | Change::Delete(row) | Change::Update { after: row, .. }) =
            change;
        let Row::Identity(identity) = row else { continue };
        let address = Address::new(&identity.channel_type, &identity.platform_id);
        for linked in [draft.base().linked(&address), draft.linked(&address)].concat() {
            let (before, after) = (draft.base().linked(&linked), draft.linked(&linked));
            if before != after {
                let has_grown = before.iter().all(|identity| after.contains(identity));
                new_labels.insert(person_label(&before), has_grown.then(|| person_label(&after)));
            }
        }
    }
    new_labels
}

/// Returns the active per-person sessions with these labels, oldest first. It includes closed ones
/// that have a schedule, which wakes whichever session has their key.
async fn load_person_sessions(tx: &Tx, labels: Vec<String>) -> Result<Vec<session::Model>> {
    let with_label =
        session::Entity::find().filter(has_any(&tx.db, session::Column::Label, labels));
    let active = with_label
        .clone()
        .filter(equals_literal(session::Column::Mode, SessionMode::PerPerson))
        .filter(equals_literal(session::Column::Status, SessionStatus::Active));
    let scheduled_ids = schedule::Entity::find()
        .select_only()
        .column(schedule::Column::SessionId)
        .filter(schedule::Column::SessionKey.starts_with("per-person:"));
    let scheduled = with_label.filter(session::Column::Id.in_subquery(scheduled_ids.into_query()));
    let mut sessions = [active.all(&tx.db).await?, scheduled.all(&tx.db).await?].concat();
    sessions.sort_by_key(|session| session.id);
    sessions.dedup_by_key(|session| session.id);
    Ok(sessions)
}
