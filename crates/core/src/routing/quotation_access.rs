//! Decides which sessions may read a message's quotations. A quotation that a session reads
//! affects its taint and trust as a message from the quoted author would.

use entity::{
    Classification, MessageKind, Quotation, QuotationKind, SessionMode, message, outbound, session,
};

use super::address::{Addressed, ChatAddress};
use super::candidate::{Candidate, RoutingContext};
use super::message::{Inbound, build_message};
use super::quotation::{MAX_QUOTATION_COUNT, erase_quotation, get_quotations};
use super::trigger::Trigger;
use super::turn::measure_content_bytes;
use crate::unit_of_work::UnitOfWork;

/// Limits a text that is copied from a stored row, whose size the caller's input does not bound.
const MAX_COPIED_TEXT_BYTES: usize = 16 << 10;

/// The stored rows that the quotations of a batch may refer to, oldest first.
#[derive(Default)]
pub struct QuotedRows {
    pub messages: Vec<message::Model>,
    pub replies: Vec<QuotedReply>,
}

pub struct QuotedReply {
    /// The platform's id of the reply, or of one of its parts.
    pub external_id: String,
    pub reply: outbound::Model,
    /// `None` if no agent wrote the reply.
    pub session: Option<session::Model>,
}

impl QuotedRows {
    /// Completes the quotations of `row`, and records the sessions that may read each of them.
    /// `row.decisions` must be in the order of `candidates`.
    pub(super) fn deliver_quotations(
        &self,
        context: &RoutingContext,
        candidates: &[Candidate],
        row: &mut message::Model,
        work: &mut UnitOfWork,
    ) {
        let Some(quotations) = &mut row.quotations else { return };
        for input in std::mem::take(&mut quotations.0) {
            quotations.extend(self.copy_stored_message(context, input, &work.new_messages));
        }
        quotations.truncate(MAX_QUOTATION_COUNT);
        for quotation in quotations.iter_mut() {
            let reply = self.resolve_reply(context, quotation);
            if quotation.text.is_none() && quotation.attachments.is_empty() {
                continue;
            }
            let sender = quotation.sender.clone();
            let chat_message = build_message(MessageKind::Chat, &context.message.chat);
            let authored = Inbound::from(message::Model { sender, ..chat_message });
            let author = RoutingContext::new(context.topology, context.chat, &authored);
            for (candidate, decision) in candidates.iter().zip(row.decisions.iter_mut()) {
                let session = decision.session_id.and_then(|id| work.sessions.get_mut(id));
                let Some(session) = session else { continue };
                // The session of one thread receives the thread's root until its first turn.
                if quotation.kind == QuotationKind::ThreadRoot
                    && session.mode == SessionMode::PerThread
                    && (session.done_seq > 0 || session.turn_id.is_some())
                {
                    continue;
                }
                let origin = Origin { quotation, reply, author: &author, context };
                if let Some(reason) = origin.find_withholding_reason(candidate) {
                    decision.explanation += &format!(" A quotation is withheld, because {reason}.");
                    continue;
                }
                session.taint = session.taint.max(origin.get_classification());
                session.has_untrusted_sender |= !origin.is_trusted(candidate);
                quotation.session_ids.push(session.id);
            }
        }
        // Every message of a thread would otherwise store a copy of its root.
        if row.decisions.iter().any(|decision| decision.stored) {
            quotations
                .retain(|it| it.kind != QuotationKind::ThreadRoot || !it.session_ids.is_empty());
        }
        row.quotations.take_if(|quotations| quotations.is_empty());
        // The deliveries were measured without the copied texts.
        let content_bytes = measure_content_bytes(row);
        let deliveries = work.new_deliveries.iter_mut().rev();
        for delivery in deliveries.take_while(|delivery| delivery.message_id == row.id) {
            delivery.content_bytes = content_bytes;
        }
    }

    /// Returns `quotation` with the content of the stored message that it names, if it has none,
    /// and then the forwards of that message.
    fn copy_stored_message(
        &self,
        context: &RoutingContext,
        mut quotation: Quotation,
        new_messages: &[message::Model],
    ) -> Vec<Quotation> {
        let needs_content =
            quotation.text.is_none() && quotation.chat.is_none() && !quotation.is_own;
        // An edit or a reaction has the external id of its original, and follows it.
        let original = quotation.external_id.as_ref().filter(|_| needs_content).and_then(|id| {
            let mut messages = self.messages.iter().chain(new_messages);
            messages.find(|it| it.external_id.as_ref() == Some(id) && is_own_chat(context, *it))
        });
        let Some(original) = original else { return vec![quotation] };
        quotation.sender.clone_from(&original.sender);
        quotation.sender_name.clone_from(&original.sender_name);
        quotation.text = original.text.as_deref().map(truncate_text);
        quotation.attachments = original.attachments.clone().unwrap_or_default().0;

        // A copy names only the forwarded author, so another forwarder could not be excluded or erased.
        let is_own_message = original.sender == context.message.row.sender;
        let forwards = (get_quotations(original).iter())
            .filter(|it| is_own_message && it.kind == QuotationKind::Forward && !it.is_erased)
            .map(|forward| Quotation {
                kind: quotation.kind,
                text: forward.text.as_deref().map(truncate_text),
                session_ids: Vec::new(),
                ..forward.clone()
            });
        let mut copies = Vec::from_iter(forwards);
        if copies.is_empty()
            || quotation.text.as_deref() != Some("")
            || !quotation.attachments.is_empty()
        {
            copies.insert(0, quotation);
        }
        copies
    }

    /// Returns the reply in the same chat that `quotation` names, and completes `quotation` from it.
    fn resolve_reply(
        &self,
        context: &RoutingContext,
        quotation: &mut Quotation,
    ) -> Option<&QuotedReply> {
        let external_id = quotation.external_id.as_ref().filter(|_| quotation.chat.is_none())?;
        let mut replies = self.replies.iter();
        let quoted = replies
            .rfind(|it| it.external_id == *external_id && is_own_chat(context, &it.reply))?;
        (quotation.is_own, quotation.reply_id) = (true, Some(quoted.reply.id));
        quotation.text.get_or_insert_with(|| truncate_text(&quoted.reply.text));
        // Only an erasure empties a reply.
        if quoted.reply.text.is_empty() {
            erase_quotation(quotation);
        }
        Some(quoted)
    }
}

fn is_own_chat(context: &RoutingContext, row: &impl Addressed) -> bool {
    let address = row.address();
    address == context.message.chat
        || context.topology.chat_at(&address).is_some_and(|chat| chat.id == context.chat.id)
}

fn truncate_text(text: &str) -> String {
    let prefix = &text[..text.floor_char_boundary(MAX_COPIED_TEXT_BYTES)];
    if prefix.len() < text.len() { format!("{prefix}…") } else { text.to_owned() }
}

/// Where a quotation comes from.
struct Origin<'a> {
    quotation: &'a Quotation,
    reply: Option<&'a QuotedReply>,
    /// The quoted author, as if they had written in this chat.
    author: &'a RoutingContext<'a>,
    context: &'a RoutingContext<'a>,
}

impl Origin<'_> {
    fn get_classification(&self) -> Classification {
        let RoutingContext { topology, message, .. } = self.context;
        let parse_chat = |jid| ChatAddress::parse(jid, Some(&message.chat.account)).ok();
        let source_chat = self.quotation.chat.as_deref().and_then(parse_chat);
        let chat_level = source_chat.map(|address| topology.classification_at(&address));
        chat_level.max(self.reply.map(|it| it.reply.taint)).unwrap_or_default()
    }

    fn get_reply_session(&self) -> Option<&session::Model> {
        self.reply?.session.as_ref()
    }

    fn find_withholding_reason(&self, candidate: &Candidate) -> Option<&'static str> {
        let is_excluded = |it: &Trigger| self.author.is_sender_listed(&it.exclude);
        let is_other_agent = |it: &session::Model| it.agent_group_id != candidate.agent.id;
        if self.get_classification() > candidate.agent.classification_ceiling {
            Some("it is above the agent's ceiling")
        } else if candidate.trigger.as_ref().is_ok_and(|trigger| is_excluded(trigger)) {
            Some("its author is in excludeSenders")
        } else if self.author.is_blocked() {
            Some("its author is blocked")
        } else if self.quotation.kind == QuotationKind::ThreadRoot
            && self.get_reply_session().is_some_and(is_other_agent)
        {
            Some("another agent started the thread")
        } else {
            None
        }
    }

    fn is_trusted(&self, candidate: &Candidate) -> bool {
        let Quotation { kind, chat, is_own, .. } = self.quotation;
        if self.reply.is_some() {
            return self.get_reply_session().is_none_or(|session| !session.has_untrusted_sender);
        }
        if *is_own {
            // The reply's row is gone. In a direct chat, it answered this sender.
            return !self.context.is_group && *kind != QuotationKind::Forward && chat.is_none();
        }
        let author = self.author.message.sender.as_ref();
        // A rule that names a sender gives no trust to the people whom that sender quotes.
        author.is_some_and(|author| self.context.identities.contains(author))
            || self.author.is_sender_trusted(&Candidate { rule: None, ..*candidate })
    }
}
