//! Executes `/stop`, `/new` and `/status`, in the transaction that stores them.

use std::time::Duration;

use entity::{MessageKind, NoticeKind, SessionMode, Verdict, message, session, turn};
use patchbay_core::error::Result;
use patchbay_core::routing::batch::{Outcome, RoutingResult};
use patchbay_core::routing::candidate::{Candidate, RoutingContext};
use patchbay_core::routing::command::{Command, parse_command};
use patchbay_core::routing::counters::CounterKey;
use patchbay_core::routing::message::Inbound;
use patchbay_core::routing::notice::{Notice, RateLimit, render_text, try_acquire};
use patchbay_core::routing::{MINUTE, SECOND};
use patchbay_core::unit_of_work::UnitOfWork;

use super::approval_commands::resolve_from_chat;
use super::unanswered::{Unanswered, UnansweredMessage, load_unanswered};
use crate::outbox::notices::{save_notices, track_counters};
use crate::query::load_by_ids;
use crate::turns::cancel::cancel_deliveries;
use crate::writer::Tx;

/// A command that routing has accepted.
struct Invocation<'a> {
    command: Command,
    context: &'a RoutingContext<'a>,
    /// The command as it is stored.
    message: message::Model,
    /// Those for which the verdict is `Reset` or `Command`.
    candidates: Vec<Candidate<'a>>,
}

/// Executes and acknowledges `message`, if `result` accepted it as a command. No statement runs for
/// any other message.
pub async fn execute_command(tx: &mut Tx, message: &Inbound, result: &RoutingResult) -> Result<()> {
    let is_command = |verdict| matches!(verdict, Verdict::Reset | Verdict::Command);
    // `/approve` is delivered even in a chat that has no candidate.
    let is_accepted = result.outcome == Outcome::Delivered
        && (result.decisions.is_empty()
            || result.decisions.iter().any(|it| is_command(it.verdict)));
    let Some(parsed) = is_accepted.then(|| parse_command(&message.row)).flatten() else {
        return Ok(());
    };
    let topology = tx.topology.clone();
    let context = RoutingContext::new(&topology, topology.chat(&message.chat)?, message);
    let mut candidates = context.candidates();
    candidates.retain(|candidate| {
        result.decisions.iter().any(|it| it.agent == candidate.agent.slug && is_command(it.verdict))
    });
    let stored = message::Model {
        id: result.message_id.unwrap_or_default(),
        messaging_group_id: Some(context.chat.id.clone()),
        sent_at: message.sent_at.unwrap_or(tx.now),
        ..message.row.clone()
    };
    let invocation =
        Invocation { command: parsed.command, context: &context, message: stored, candidates };
    let (mut work, limits) = (UnitOfWork::new(tx.now), invocation.list_rate_limits());
    track_counters(tx, &mut work, &limits).await?;
    if !try_acquire(&mut work.counters, &limits, tx.now) {
        return Ok(());
    }
    let notices = match invocation.command {
        Command::Reset | Command::Stop => invocation.cancel_turns(tx).await?,
        Command::Status => vec![invocation.report_status(tx).await?],
        Command::ResolveApproval(standing, id) => {
            resolve_from_chat(tx, &context, &invocation.message, standing, id).await?
        }
    };
    save_notices(tx, work, &notices).await
}

impl Invocation<'_> {
    /// Anyone in a chat may send `/status` and `/stop`, which read under the write lock. The limit of
    /// `/stop` is the sender's own, so that nobody can use up another's.
    fn list_rate_limits(&self) -> Vec<RateLimit<'_>> {
        let (kind, sender, max_count) = match self.command {
            Command::Status => (NoticeKind::StatusIdle, None, 10),
            Command::Stop => (NoticeKind::Stopped, self.message.sender.as_deref(), 30),
            Command::Reset | Command::ResolveApproval(..) => return Vec::new(),
        };
        let scope = ["", "", &*self.context.chat.id, sender.unwrap_or_default()];
        vec![RateLimit { key: CounterKey::Notices { kind, scope }, max_count, window: MINUTE }]
    }

    async fn cancel_turns(&self, tx: &mut Tx) -> Result<Vec<Notice>> {
        let unanswered = self.load_in_scope(tx).await?;
        let mut cancelled_count = 0;
        for (session, messages) in &unanswered.sessions {
            let cancellable = messages.iter().filter(|message| self.may_cancel(session, message));
            let deliveries: Vec<_> = cancellable.map(|it| (it.seq, it.message_id)).collect();
            if !deliveries.is_empty() {
                cancel_deliveries(tx, session.id, &deliveries).await?;
                cancelled_count += deliveries.len();
            }
        }
        let is_partial = unanswered.is_truncated && cancelled_count > 0;
        let kind = match self.command {
            Command::Reset => Some(NoticeKind::SessionReset),
            _ if cancelled_count == 0 => Some(NoticeKind::NothingToStop),
            _ => (!is_partial).then_some(NoticeKind::Stopped),
        };
        let kinds = kind.into_iter().chain(is_partial.then_some(NoticeKind::PartlyStopped));
        let count = cancelled_count.to_string();
        let render = |kind| render_text(tx.topology.settings(), kind, &[("count", &count)]);
        Ok(kinds.map(|kind| self.build_notice(kind, render(kind))).collect())
    }

    async fn report_status(&self, tx: &Tx) -> Result<Notice> {
        let sessions = self.load_in_scope(tx).await?.sessions;
        let turn_ids = sessions.iter().filter_map(|(session, _)| session.turn_id).collect();
        let mut turns = load_by_ids::<turn::Model>(&tx.db, turn_ids).await?;
        turns.retain(|_, turn| turn.lease_until > tx.now);
        let mut lines = Vec::new();
        let mut add_line = |kind, values: &[(&str, &str)]| {
            lines.push((kind, render_text(tx.topology.settings(), kind, values)));
        };
        for Candidate { agent, .. } in &self.candidates {
            let (mut start_times, mut waiting_count) = (Vec::new(), 0);
            for (session, messages) in sessions.iter().filter(|it| it.0.agent_group_id == agent.id)
            {
                let turn = session.turn_id.and_then(|id| turns.get(&id));
                for message in messages {
                    match turn.filter(|turn| message.seq <= turn.last_seq) {
                        Some(turn) => start_times.push(turn.claimed_at),
                        None => waiting_count += 1,
                    }
                }
            }
            let name = ("agent", agent.name.as_deref().unwrap_or(&agent.slug));
            if let Some(started_at) = start_times.into_iter().min() {
                let seconds = ((tx.now - started_at) / SECOND).max(0).unsigned_abs();
                let duration = humantime::format_duration(Duration::from_secs(seconds)).to_string();
                add_line(NoticeKind::StatusRunning, &[name, ("duration", &duration)]);
            }
            if waiting_count > 0 {
                add_line(NoticeKind::StatusWaiting, &[name, ("count", &waiting_count.to_string())]);
            }
        }
        let Some(&(kind, _)) = lines.first() else {
            let text = render_text(tx.topology.settings(), NoticeKind::StatusIdle, &[]);
            return Ok(self.build_notice(NoticeKind::StatusIdle, text));
        };
        let texts = lines.into_iter().map(|(_, text)| text).filter(|text| !text.is_empty());
        Ok(self.build_notice(kind, Vec::from_iter(texts).join("\n")))
    }

    /// `/new` covers the chat's messages in the sessions that it resets. The other commands cover
    /// their thread, or outside a thread the whole chat.
    async fn load_in_scope(&self, tx: &Tx) -> Result<Unanswered> {
        let keys: Vec<_> = self.candidates.iter().map(|it| self.context.session_key(it)).collect();
        let is_reset = self.command == Command::Reset;
        let includes_session = |session: &session::Model| {
            let key = keys.iter().find(|key| key.agent_id == session.agent_group_id);
            key.is_some_and(|key| !is_reset || key.key == session.session_key)
        };
        let mut unanswered = load_unanswered(tx, &self.message, &keys, includes_session).await?;
        let thread = &self.message.thread_id;
        if thread.is_some() && !is_reset {
            for (_, messages) in &mut unanswered.sessions {
                messages.retain(|it| it.thread_id == *thread || it.thread_root == *thread);
            }
        }
        Ok(unanswered)
    }

    fn may_cancel(&self, session: &session::Model, message: &UnansweredMessage) -> bool {
        let context = self.context;
        let is_own = match message.kind {
            MessageKind::Chat if message.sender.is_none() => !context.is_group,
            MessageKind::Chat => context.identities.iter().any(|identity| {
                identity.platform == self.message.channel_type
                    && Some(&identity.id) == message.sender.as_ref()
            }),
            _ => !context.is_group,
        };
        let is_admin = |candidate: &Candidate| {
            candidate.agent.id == session.agent_group_id && context.is_sender_admin(candidate)
        };
        self.command == Command::Reset || is_own || self.candidates.iter().any(is_admin)
    }

    fn build_notice(&self, kind: NoticeKind, text: String) -> Notice {
        let mode = self.candidates.first().map_or(SessionMode::Shared, |candidate| candidate.mode);
        Notice::new(kind, text, &self.message, mode)
    }
}
