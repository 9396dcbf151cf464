//! The loop guard and the wake limits.

use entity::Timestamp;

use super::candidate::RoutingContext;
use super::counters::{CounterKey, Counters, LOOP_COUNTER_TTL, WAKE_WINDOW};

/// Returns the keys of the counters that this module reads for the message.
pub fn list_counter_keys<'a>(context: &RoutingContext<'a>) -> Vec<CounterKey<'a>> {
    let [bot_wakes, replied] = build_loop_guard_keys(context);
    let mut keys: Vec<_> = list_wake_limits(context).map(|(key, _)| key).collect();
    if context.topology.accepts_bots(&context.chat.id) {
        keys.extend([bot_wakes, replied]);
    }
    keys
}

/// Returns why the message may wake no agent, if the loop guard or a wake limit has tripped.
pub fn find_throttle_reason(
    context: &RoutingContext,
    counters: &Counters,
    now: Timestamp,
) -> Option<String> {
    let loop_limit = context.topology.settings().loop_guard_limit;
    let [bot_wakes, _] = build_loop_guard_keys(context);
    if context.message.row.is_bot && counters.get_hit_count(bot_wakes, now) >= loop_limit {
        return Some(format!(
            "The loop guard tripped: bots answered {loop_limit} replies in a row."
        ));
    }
    let (key, limit) = list_wake_limits(context)
        .find(|(key, limit)| counters.get_hit_count(*key, now) >= *limit)?;
    let scope = if matches!(key, CounterKey::ChatWakes { .. }) { "chat" } else { "sender" };
    Some(format!("The {scope} has used its {limit} wakes for this minute."))
}

/// Updates the loop guard and the wake limits after a message.
pub fn count_message(
    context: &RoutingContext,
    counters: &mut Counters,
    now: Timestamp,
    woke: bool,
) {
    let [bot_wakes, replied] = build_loop_guard_keys(context);
    if !context.message.row.is_bot {
        if context.topology.accepts_bots(&context.chat.id)
            && counters.get_unexpired(bot_wakes, now).is_some()
        {
            counters.put(bot_wakes.build_counter(0, now, 0));
        }
    } else if woke && counters.get_unexpired(replied, now).is_some() {
        let hit_count = counters.get_hit_count(bot_wakes, now) + 1;
        counters.put(bot_wakes.build_counter(hit_count, now, LOOP_COUNTER_TTL));
    }
    for (key, _) in list_wake_limits(context).filter(|_| woke) {
        counters.increment(key, now, WAKE_WINDOW);
    }
}

fn build_loop_guard_keys<'a>(context: &RoutingContext<'a>) -> [CounterKey<'a>; 2] {
    let (chat, thread) = (context.chat.id.as_str(), context.message.row.thread_id.as_deref());
    [CounterKey::BotWakes { chat, thread }, CounterKey::Replied { chat, thread }]
}

fn list_wake_limits<'a>(
    context: &RoutingContext<'a>,
) -> impl Iterator<Item = (CounterKey<'a>, i32)> + use<'a> {
    let (chat, settings) = (context.chat, context.topology.settings());
    let sender = context.message.sender.as_ref();
    let sender_key = sender.map(|sender| CounterKey::SenderWakes { chat: &chat.id, sender });
    let sender_limit = chat.sender_wakes_per_minute.or(settings.sender_wakes_per_minute);
    let chat_limit = chat.chat_wakes_per_minute.or(settings.chat_wakes_per_minute);
    let chat_key = CounterKey::ChatWakes { chat: &chat.id };
    sender_key.zip(sender_limit).into_iter().chain(chat_limit.map(|limit| (chat_key, limit)))
}
