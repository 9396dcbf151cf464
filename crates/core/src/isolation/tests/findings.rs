use entity::{Classification, SenderPolicy};

use super::*;

fn public(chat: &mut Chat) {
    chat.sender_policy = Some(SenderPolicy::Public);
}

fn confidential(chat: &mut Chat) {
    chat.classification = Some(Classification::Confidential);
}

fn build_two_chats(edit: impl Fn(&mut WiringRow)) -> TopologyBuilder {
    TopologyBuilder::default()
        .add_wiring("wren", "tg:1", &edit)
        .add_wiring("wren", "tg:2", &edit)
        .clone()
}

#[test]
fn ordinary_setups_have_no_findings() {
    assert_eq!(build_two_chats(agent_shared(None)).list_finding_kinds(), []);
    assert_eq!(
        build_two_chats(agent_shared(None))
            .chat("tg:1", public)
            .chat("tg:2", public)
            .list_finding_kinds(),
        []
    );
    let listener = trigger(r#"{"engage":"never","whenIgnored":"accumulate"}"#);
    assert_eq!(
        build_two_chats(|_| ())
            .add_wiring("scribe", "tg:1", listener)
            .rule("r", "desk", |_| ())
            .list_finding_kinds(),
        []
    );
}

#[test]
fn mixed_classifications_warn_and_block_replies_in_one_conversation() {
    let apart = build_two_chats(|_| ())
        .chat("tg:2", confidential)
        .expect_single_finding(Kind::MixedClassification);
    assert!(
        apart.starts_with("wren receives tg:2 (confidential) and tg:1 (public). Taint follows")
    );

    let mut joined = build_two_chats(agent_shared(None));
    joined.chat("tg:2", confidential);
    assert_eq!(joined.list_finding_kinds(), [Kind::RepliesBlocked, Kind::MixedClassification]);
    joined
        .chat("tg:1", |chat| chat.listen_only = true)
        .expect_single_finding(Kind::MixedClassification);
}

#[test]
fn unknown_senders_are_reported_for_agents_conversations_and_links() {
    build_two_chats(|_| ()).chat("tg:1", public).expect_single_finding(Kind::MixedAudience);
    let joined = build_two_chats(agent_shared(None)).chat("tg:1", public).list_finding_kinds();
    assert_eq!(joined, [Kind::PublicConversation, Kind::MixedAudience]);

    let mut everyone = TopologyBuilder::default();
    everyone.rule("r", "desk", |rule| {
        (rule.sender_policy, rule.session_mode) = (SenderPolicy::Public, SessionMode::AgentShared)
    });
    everyone.expect_single_finding(Kind::PublicConversation);

    let mut builder = build_two_chats(|_| ());
    builder.add_wiring("desk", "tg:3", |_| ()).chat("tg:3", public);
    assert_eq!(builder.clone().link("wren", "desk").list_finding_kinds(), []);
    builder.clone().link("desk", "wren").expect_single_finding(Kind::PublicLink);
    builder
        .agent("desk", |agent| agent.is_main = true)
        .expect_single_finding(Kind::PublicMainAgent);
}

#[test]
fn wiring_that_cannot_wake_reports_the_reason() {
    let wired = |json| TopologyBuilder::default().add_wiring("wren", "tg:1", trigger(json)).clone();
    assert!(
        wired(r#"{"pattern":"("}"#)
            .expect_single_finding(Kind::InvalidTrigger)
            .contains("unclosed group")
    );
    wired(r#"{"engage":"never"}"#).expect_single_finding(Kind::NeverWakes);
    wired(r#"{"includeSenders":["tg:1"],"excludeSenders":["TG:1"]}"#)
        .expect_single_finding(Kind::NeverWakes);

    let mut builder = wired("{}");
    builder.chat("tg:1", |chat| chat.sender_policy = Some(SenderPolicy::Strict));
    builder.expect_single_finding(Kind::NoKnownSender);
    assert_eq!(builder.put("grant", Grant::default(), |_| ()).list_finding_kinds(), []);

    builder.chat("tg:1", confidential);
    builder.agent("wren", |agent| agent.classification_ceiling = Classification::Internal);
    assert_eq!(
        builder.expect_single_finding(Kind::AboveCeiling),
        "The wiring of tg:1 to wren delivers nothing: confidential is above the agent's ceiling of internal."
    );
}

#[test]
fn competing_wirings_are_compared_by_trigger_priority_and_senders() {
    let (always, mention) = (r#"{"engage":"always"}"#, "{}");
    let (together, outranked) = (Some(Kind::AnswerTogether), Some(Kind::AlwaysOutranked));
    for (first, priority, fallthrough, second, expected) in [
        (mention, 0, false, mention, together),
        (mention, 0, false, always, together),
        (always, 1, true, always, together),
        (always, 1, true, mention, None),
        (always, 1, false, mention, outranked),
        (mention, 1, false, always, None),
        (r#"{"names":["a"]}"#, 0, false, r#"{"names":["b"]}"#, None),
        (r#"{"names":["a","B"]}"#, 1, false, r#"{"names":["@b"]}"#, outranked),
        (r#"{"pattern":"x"}"#, 1, false, r#"{"pattern":"x"}"#, outranked),
        (r#"{"engage":"always","includeSenders":["tg:7"]}"#, 1, false, mention, None),
        (always, 1, false, r#"{"allowBots":true}"#, None),
    ] {
        let mut builder = TopologyBuilder::default();
        builder.add_wiring("b", "tg:1", trigger(second)).add_wiring("a", "tg:1", |row| {
            (row.trigger_rules, row.priority, row.fallthrough) =
                (first.into(), priority, fallthrough)
        });
        assert_eq!(
            builder.list_finding_kinds(),
            Vec::from_iter(expected),
            "{first} at {priority}, {second}"
        );
    }
}

#[test]
fn a_contact_rule_is_shadowed_by_wirings_to_other_agents() {
    let severities = |builder: &TopologyBuilder| -> Vec<_> {
        builder.build_index().collect_findings().iter().map(|finding| finding.severity).collect()
    };
    let mut builder = TopologyBuilder::default();
    builder.rule("boss", "vip", |rule| rule.sender = Some("tg:9".into()));
    builder.add_wiring("vip", "tg:-1", |_| ()).add_wiring("wren", "slack:A", |_| ());
    assert_eq!(builder.list_finding_kinds(), []);
    assert!(
        builder
            .person(&["tg:9", "slack:U9"])
            .expect_single_finding(Kind::ShadowedRule)
            .contains("slack:A")
    );
    assert_eq!(severities(&builder), [Severity::Info]);
    assert!(
        builder
            .add_wiring("wren", "tg:9", |_| ())
            .expect_single_finding(Kind::ShadowedRule)
            .contains("apply in tg:9")
    );
    assert_eq!(severities(&builder), [Severity::Warning]);
}

#[test]
fn rules_and_settings_that_do_nothing_are_found() {
    let new = TopologyBuilder::default;
    new()
        .rule("r", "a", |rule| rule.sender = Some("U1".into()))
        .expect_single_finding(Kind::RuleMatchesNobody);
    new()
        .rule("r", "a", |rule| rule.trigger_rules = "[]".into())
        .expect_single_finding(Kind::InvalidTrigger);
    new()
        .agent("a", |agent| agent.reset_time_zone = "Mars".into())
        .expect_single_finding(Kind::UnknownTimeZone);
    new()
        .add_wiring("a", "tg:1", |row| row.session_name = Some("x".into()))
        .expect_single_finding(Kind::UnusedSessionName);
    new()
        .rule("r", "a", |_| ())
        .add_wiring("b", "tg:1", |row| row.enabled = false)
        .expect_single_finding(Kind::AllWiringsDisabled);

    let mut builder = new();
    builder.rule("narrow", "a", |rule| rule.space = Some("T1".into())).rule("wide", "b", |_| ());
    assert_eq!(builder.list_finding_kinds(), []);
    builder.rule("wide", "b", |rule| (rule.priority, rule.enabled) = (1, false));
    assert!(
        builder
            .expect_single_finding(Kind::UnreachableRule)
            .ends_with("comes first, although it is disabled.")
    );
}

#[test]
fn a_finding_counts_all_chats_and_lists_at_most_20() {
    let mut builder = TopologyBuilder::default();
    for number in 0..500 {
        builder.add_wiring("wren", &format!("tg:{number}"), |_| ());
    }
    let index = builder.chat("tg:499", confidential).build_index();
    let [finding] = &index.collect_findings()[..] else { panic!("one finding") };
    assert_eq!((finding.chat_count(), finding.chats().len()), (500, MAX_LISTED_ITEMS));
    assert_eq!(finding.chats()[0].address().jid(), "tg:499");
    assert!(finding.concerns_chat("tg:498"));
}

#[test]
fn chat_id_in_a_sender_list_or_rule_is_a_finding() {
    let ids = ["tg:-1004001", "slack:C01", "github:acme/shop", "irc:lobby", "discord:77"];
    for id in ids {
        let mut base = TopologyBuilder::default();
        base.chat("irc:lobby", |chat| chat.is_group = Some(true)).chat("discord:77", |_| ());
        for list in ["includeSenders", "excludeSenders"] {
            let json = format!(r#"{{"{list}":["tg:42","{id}"]}}"#);
            let message = base
                .clone()
                .add_wiring("wren", "tg:1", trigger(&json))
                .expect_single_finding(Kind::ChatIdAsSender);
            assert!(message.contains(&format!("{id} in `{list}`")), "{message}");
        }
        base.rule("r", "wren", |rule| rule.sender = Some(id.into()));
        base.expect_single_finding(Kind::ChatIdAsSender);
    }
    let mut direct = TopologyBuilder::default();
    assert_eq!(
        direct
            .add_wiring("wren", "tg:42", trigger(r#"{"includeSenders":["tg:42"]}"#))
            .list_finding_kinds(),
        []
    );
}
