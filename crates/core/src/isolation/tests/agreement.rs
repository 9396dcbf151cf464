//! The report against the router: on seeded random topologies, no message contradicts it.

use std::collections::HashSet;

use entity::{Classification, SenderPolicy};
use rand::prelude::*;

use super::*;
use crate::routing::evaluator::{CandidateResult, evaluate_first_message};
use crate::routing::message::MessageInput;
use entity::Verdict;

const AGENTS: [&str; 3] = ["a", "b", "c"];
const CHATS: [&str; 4] = ["tg:1", "tg:2", "slack:1", "slack:2"];
const TRIGGERS: [&str; 10] = [
    "{}",
    "{",
    r#"{"engage":"always"}"#,
    r#"{"engage":"always","includeSenders":["tg:1"]}"#,
    r#"{"engage":"always","excludeSenders":["slack:1"]}"#,
    r#"{"engage":"always","senderScope":"known"}"#,
    r#"{"engage":"never"}"#,
    r#"{"engage":"never","whenIgnored":"accumulate"}"#,
    r#"{"names":["wren"]}"#,
    r#"{"pattern":"^x"}"#,
];

fn choose<T: Copy>(rng: &mut StdRng, options: &[T]) -> T {
    *options.choose(rng).unwrap()
}

fn choose_optional(rng: &mut StdRng, options: &[&str]) -> Option<String> {
    rng.random_bool(0.3).then(|| choose(rng, options).to_owned())
}

fn build_random_topology(rng: &mut StdRng) -> TopologyBuilder {
    use {Classification as Level, SenderPolicy::*, SessionMode::*};
    let modes = [Shared, AgentShared, PerThread, PerPerson];
    let mut builder = TopologyBuilder::default();
    builder.person(&["tg:1", "slack:1"]).put("grant", Grant::default(), |row| {
        (row.person_id, row.agent_group_id) =
            ("tg:1".into(), choose_optional(rng, &AGENTS).map(Into::into))
    });
    builder.agent("c", |agent| agent.classification_ceiling = Level::Public);
    for chat in CHATS {
        builder.chat(chat, |row| {
            row.is_group = choose(rng, &[None, Some(true), Some(false)]);
            row.sender_policy = choose(rng, &[None, Some(Public), Some(Public), Some(Strict)]);
            row.classification = choose(rng, &[None, None, Some(Level::Internal)]);
        });
        for _ in 0..rng.random_range(0..4) {
            builder.add_wiring(choose(rng, &AGENTS), chat, |row| {
                (row.session_mode, row.session_name) =
                    (choose(rng, &modes), choose_optional(rng, &["ops"]));
                (row.priority, row.fallthrough) = (rng.random_range(0..2), rng.random_bool(0.3));
                (row.trigger_rules, row.enabled) =
                    (choose(rng, &TRIGGERS).into(), rng.random_bool(0.9));
            });
        }
    }
    for number in 0..rng.random_range(0..4) {
        builder.rule(&format!("rule{number}"), choose(rng, &AGENTS), |row| {
            (row.sender, row.space) =
                (choose_optional(rng, &["tg:1", "tg:2", "x"]), choose_optional(rng, &["T"]));
            (row.channel_type, row.sender_policy) =
                (choose_optional(rng, &["slack", "telegram"]), Public);
            row.is_group = choose(rng, &[None, None, Some(true), Some(false)]);
            (row.priority, row.session_mode) = (rng.random_range(0..2), choose(rng, &modes));
            row.trigger_rules = choose(rng, &TRIGGERS).into();
        });
    }
    builder
}

/// The results of each of many messages in this chat.
fn route_random_messages(
    builder: &TopologyBuilder,
    rng: &mut StdRng,
    chat: &str,
) -> Vec<Vec<CandidateResult>> {
    let route_message = |_| {
        let input = MessageInput {
            chat: chat.to_owned(),
            sender: Some(choose(rng, &["1", "2"]).to_owned()),
            text: choose(rng, &["x", "@wren", "hello"]).to_owned(),
            space: choose_optional(rng, &["T"]),
            is_mention: rng.random_bool(0.3),
            is_group: Some(rng.random()),
            ..Default::default()
        };
        let message = input.validate().unwrap();
        evaluate_first_message(&builder.0, builder.row(chat), &message).results
    };
    (0..30).map(route_message).collect()
}

#[test]
fn routed_messages_never_contradict_the_report() {
    let mut seen_kinds = HashSet::new();
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let builder = build_random_topology(rng);
        let traffic = CHATS.map(|chat| route_random_messages(&builder, rng, chat));
        let sessions = |chat: usize| -> HashSet<_> {
            traffic[chat]
                .iter()
                .flatten()
                .filter_map(|result| result.session_key.as_ref())
                .collect()
        };
        for (one, other) in (0..CHATS.len()).flat_map(|one| (0..one).map(move |other| (one, other)))
        {
            let (here, there) = (sessions(one), sessions(other));
            let one_agent = here.iter().any(|a| there.iter().any(|b| a.agent_id == b.agent_id));
            let seen = 3 - u8::from(one_agent) - u8::from(!here.is_disjoint(&there));
            let [forth, back] =
                [(one, other), (other, one)].map(|(a, b)| builder.compare(CHATS[a], CHATS[b]));
            assert!(forth.closest as u8 <= seen, "seed {seed}: {:?}", forth.reasons);
            assert_eq!((forth.level, forth.closest), (back.level, back.closest), "seed {seed}");
        }
        for finding in builder.build_index().collect_findings() {
            seen_kinds.insert(finding.kind);
            let holds = traffic.iter().zip(CHATS).all(|(messages, chat)| {
                messages.iter().all(|results| is_consistent(&finding, chat, results))
            });
            assert!(holds, "seed {seed}: {}", finding.format_message());
        }
    }
    assert!(seen_kinds.len() >= 14, "too few kinds of finding occurred: {seen_kinds:?}");
}

#[test]
fn agent_routes_equal_those_of_the_full_index() {
    let members = |agent_routes: AgentRoutes| -> HashSet<_> {
        agent_routes
            .routes()
            .iter()
            .map(|route| format!("{} {}", route.source.id(), route.chat_key()))
            .collect()
    };
    for seed in 0..300 {
        let builder = build_random_topology(&mut StdRng::seed_from_u64(seed));
        let index = builder.build_index();
        for agent in builder.0.agents.iter() {
            let found = index.group_by_agent(|one| one.id == agent.id).next().unwrap_or_default();
            assert_eq!(
                members(AgentRoutes::collect(&builder.0, agent)),
                members(found),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn preview_equals_the_difference_of_two_full_reports() {
    let mut differences = 0;
    for seed in 0..2000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (before, donor) = (build_random_topology(rng), build_random_topology(rng).0);
        let mut after = before.clone();
        match rng.random_range(0..7) {
            0 => after.0.rules = donor.rules,
            1 => after.0.grants = donor.grants,
            2 => _ = after.link(choose(rng, &AGENTS), choose(rng, &AGENTS)),
            3 => _ = after.agent(choose(rng, &AGENTS), |agent| agent.is_main = true),
            4 => {
                _ = after.chat(choose(rng, &CHATS), |chat| {
                    chat.sender_policy = Some(SenderPolicy::Public)
                })
            }
            _ => {
                let wiring = defaults::wiring(choose(rng, &AGENTS), choose(rng, &CHATS));
                let id = format!("{}@{}", wiring.agent_group_id, wiring.messaging_group_id);
                after.put(&id, wiring, trigger(choose(rng, &TRIGGERS)));
            }
        }
        let (old, new) = (before.build_index(), after.build_index());
        for (one, other) in [(&old, &new), (&new, &old)] {
            let identities = |findings: Vec<_>| findings.iter().map(Finding::identity).collect();
            let [all, others, removed, added]: [HashSet<_>; 4] = [
                one.collect_findings(),
                other.collect_findings(),
                find_removed_findings(one, other),
                find_added_findings(one, other),
            ]
            .map(identities);
            assert_eq!(removed, &all - &others, "seed {seed}");
            assert_eq!(&added - &all, &others - &all, "seed {seed}");
            differences += removed.len();
        }
    }
    assert!(differences > 1000, "too few findings differed: {differences}");
}

#[test]
fn wiring_level_equals_sharing_level_with_random_histories() {
    let mut lowered_count = 0;
    for seed in 0..500 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut builder = build_random_topology(rng);
        for wiring in builder.0.wirings.clone().iter().filter(|_| rng.random_bool(0.6)) {
            builder.0.remove(TableName::Wiring, &wiring.id);
        }
        let records = (0..rng.random_range(0..4)).map(|_| {
            let (chat, is_cross_chat) = (choose(rng, &CHATS), rng.random());
            SessionRecord {
                agent_id: choose(rng, &AGENTS).to_owned(),
                chat_address: address(chat),
                chat_id: chat.to_owned(),
                mode: if is_cross_chat { SessionMode::AgentShared } else { SessionMode::Shared },
                is_cross_chat,
                label: choose_optional(rng, &["ops"]),
                is_active: rng.random_bool(0.8),
                has_untrusted_sender: rng.random(),
            }
        });
        let (topology, history) = (&builder.0, History::new(records.collect()));
        for wiring in topology.wirings.iter() {
            let Some(level) = WiringLevel::new(topology, wiring) else { continue };
            let route = Route::from_wiring(topology, wiring).unwrap();
            let sharing = RouteIndex::new(topology, &history).build_sharing_index(&[route]);
            assert_eq!(level.resolve(|_| &history), sharing.get_level(&route), "seed {seed}");
            lowered_count +=
                usize::from(level.resolve(|_| History::empty()) > sharing.get_level(&route));
        }
    }
    assert!(lowered_count > 10, "histories lowered only {lowered_count} levels");
}

fn is_consistent(finding: &Finding, chat: &str, results: &[CandidateResult]) -> bool {
    let woke = |route: &Route| {
        route.chat.is_none_or(|own| own.id == chat)
            && results.iter().any(|CandidateResult { agent, decision, .. }| {
                decision.verdict == Verdict::Woke
                    && agent.id == route.agent.id
                    && decision.rule_id.as_ref() == route.source.rule().map(|rule| &rule.id)
            })
    };
    match finding.kind {
        Kind::AnswerTogether => woke(&finding.routes[1]) || !woke(&finding.routes[2]),
        Kind::InvalidTrigger
        | Kind::AboveCeiling
        | Kind::NeverWakes
        | Kind::NoKnownSender
        | Kind::AlwaysOutranked
        | Kind::UnreachableRule
        | Kind::RuleMatchesNobody => !woke(&finding.routes[0]),
        _ => true,
    }
}
