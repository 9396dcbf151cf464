//! Routes stored messages again, and shows the routes that decided them. Nothing is written.

use std::sync::Arc;

use entity::{MessageId, MessageKind, Timestamp, message};
use patchbay_core::document::{self, Field};
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::DAY;
use patchbay_core::routing::batch::RoutingResult;
use patchbay_core::routing::message::Inbound;
use patchbay_core::routing::replay::{Replay, Report, depends_on_missing_text};
use patchbay_core::routing::topology::TableName;

use super::Service;

pub struct ReplayResult {
    pub since: Timestamp,
    pub is_truncated: bool,
    pub report: Report,
}

/// The wiring or rule that made one decision.
pub struct PastRoute {
    pub agent: String,
    pub revision: i64,
    pub is_rule: bool,
    pub is_deleted: bool,
    /// `before` is the value at `revision`, and `after` the current one.
    pub fields: Vec<Field>,
}

impl Service {
    /// Compares the base of `draft` with `draft`, on the messages since `since`, by default a week's.
    ///
    /// A caller who may not read text replays without it. Otherwise a proposed pattern would reveal
    /// what each message contains.
    pub async fn replay(
        &self,
        draft: Arc<Draft>,
        since: Option<Timestamp>,
    ) -> Result<ReplayResult> {
        self.access.require_admin_or_viewer()?;
        let since = since.unwrap_or_else(|| self.now() - 7 * DAY);
        let (mut cursor, context) =
            self.store.begin_replay(since, self.access.can_read_text()).await?;
        let mut replay = Replay::new(draft.base(), &draft, context);
        let mut page = self.store.load_replay_page(&mut cursor).await?;
        while !page.is_empty() {
            let routing = self.analyze_draft(move |_| {
                page.into_iter().for_each(|row| replay.add_message(row));
                Ok(replay)
            });
            (replay, page) = tokio::try_join!(routing, self.store.load_replay_page(&mut cursor))?;
        }
        Ok(ReplayResult { since, is_truncated: cursor.is_truncated, report: replay.into_report() })
    }

    /// Returns what routing would do with a stored message now, or `None` if that depends on a text
    /// that was not kept or that the caller may not read.
    pub async fn explain_again(&self, id: MessageId) -> Result<Option<RoutingResult>> {
        let row = self.require_chat_message(id).await?;
        // Without its ids it is neither a duplicate of itself nor a held message.
        let external_id = row.external_id.clone().filter(|_| row.context_only);
        let row = message::Model { id: MessageId(0), external_id, ..row };
        let mut message = Inbound::from(row);
        if message.row.text.is_none() && depends_on_missing_text(&self.topology(), &mut message) {
            return Ok(None);
        }
        // An edit keeps its `external_id`, so it gets a text that no version has.
        if message.row.context_only {
            message.row.text = Some("\0".to_owned());
        }
        self.store.explain(message).await.map(Some)
    }

    /// Returns the route of each decision that records its revision.
    pub async fn list_past_routes(&self, id: MessageId) -> Result<Vec<PastRoute>> {
        let (message, current) = (self.require_chat_message(id).await?, self.topology());
        let Some(revision) = message.decisions.first().and_then(|decision| decision.revision)
        else {
            return Ok(Vec::new());
        };
        let past = self.store.rewind_routes(&current, revision, &message).await?;
        let routes = message.decisions.iter().filter_map(|decision| {
            let (table, id) = match &decision.rule_id {
                Some(id) => (TableName::Rule, id.as_str()),
                None => {
                    let agent = past.agent_named(&decision.agent)?;
                    let chat_id = message.messaging_group_id.as_ref()?;
                    (TableName::Wiring, past.wiring_between(&agent.id, chat_id)?.id.as_str())
                }
            };
            Some(PastRoute {
                agent: decision.agent.clone(),
                revision,
                is_rule: table == TableName::Rule,
                is_deleted: current.get_row(table, id).is_none(),
                fields: document::list_fields(&past, &current, table, id),
            })
        });
        Ok(routes.collect())
    }

    async fn require_chat_message(&self, id: MessageId) -> Result<message::Model> {
        let message = self.get_message(id).await?.filter(|it| it.kind == MessageKind::Chat);
        message.ok_or_else(|| Error::not_found("message", id))
    }
}
