use entity::Classification;

use super::*;

fn levels(builder: &TopologyBuilder, first: &str, second: &str) -> (u8, u8) {
    let relation = builder.compare(first, second);
    (relation.level as u8, relation.closest as u8)
}

#[test]
fn the_three_levels_follow_agents_and_session_names() {
    let mut builder = TopologyBuilder::default();
    builder.add_wiring("wren", "slack:A", agent_shared(None)).add_wiring(
        "wren",
        "github:a/b",
        agent_shared(None),
    );
    builder.add_wiring("wren", "slack:B", agent_shared(Some("ops"))).add_wiring(
        "wren",
        "tg:1",
        |_| (),
    );
    builder.add_wiring("desk", "slack:C", agent_shared(None));
    assert_eq!(levels(&builder, "slack:A", "github:a/b"), (1, 1));
    assert_eq!(levels(&builder, "slack:A", "slack:B"), (2, 2));
    assert_eq!(levels(&builder, "slack:A", "tg:1"), (2, 2));
    assert_eq!(levels(&builder, "slack:A", "slack:C"), (3, 3));

    let own_levels = |agent| {
        let agent_routes = AgentRoutes::collect(&builder.0, builder.0.agent(agent).unwrap());
        let index = builder.build_index().build_sharing_index(agent_routes.routes());
        let routes = agent_routes.routes().iter();
        routes.map(|route| (route.format_chat(), index.get_level(route) as u8)).collect::<Vec<_>>()
    };
    let expected = [("tg:1", 2), ("github:a/b", 1), ("slack:A", 1), ("slack:B", 2)];
    assert_eq!(own_levels("wren"), expected.map(|(chat, level)| (chat.to_owned(), level)));
    assert_eq!(own_levels("desk"), [("slack:C".to_owned(), 3)]);
}

#[test]
fn inactive_wiring_is_level_3_with_a_reason() {
    let mut builder = TopologyBuilder::default();
    builder
        .add_wiring("wren", "tg:1", |_| ())
        .add_wiring("wren", "tg:off", |row| row.enabled = false);
    builder.add_wiring("wren", "tg:never", trigger(r#"{"engage":"never"}"#));
    builder.add_wiring(
        "wren",
        "tg:listens",
        trigger(r#"{"engage":"never","whenIgnored":"accumulate"}"#),
    );
    builder.add_wiring("wren", "tg:broken", trigger("{")).add_wiring("wren", "tg:secret", |_| ());
    builder.chat("tg:secret", |chat| chat.classification = Some(Classification::Restricted));
    builder.agent("wren", |agent| agent.classification_ceiling = Classification::Internal);
    for (chat, why) in [
        ("tg:off", "disabled"),
        ("tg:never", "never"),
        ("tg:broken", "invalid"),
        ("tg:secret", "ceiling"),
    ] {
        assert_eq!(levels(&builder, "tg:1", chat), (3, 3));
        assert!(
            builder.compare("tg:1", chat).reasons[1].split("because").last().unwrap().contains(why)
        );
    }
    assert_eq!(levels(&builder, "tg:1", "tg:listens"), (2, 2));
}

#[test]
fn per_person_chats_share_a_session_only_as_one_persons_direct_messages() {
    let mut builder = TopologyBuilder::default();
    for (chat, is_group) in
        [("tg:1", false), ("whatsapp:2", false), ("slack:D", false), ("tg:-5", true)]
    {
        builder.add_wiring("wren", chat, |row| row.session_mode = SessionMode::PerPerson);
        builder.chat(chat, |chat| chat.is_group = Some(is_group));
    }
    builder.person(&["tg:1", "whatsapp:2"]);
    assert_eq!(levels(&builder, "tg:1", "whatsapp:2"), (1, 1));
    assert_eq!(levels(&builder, "tg:1", "slack:D"), (2, 1));
    assert_eq!(levels(&builder, "tg:1", "tg:-5"), (2, 2));
}

#[test]
fn contact_rule_lowers_the_closest_level_of_unwired_chats() {
    let mut builder = TopologyBuilder::default();
    builder.chat("tg:1", |_| ()).chat("tg:2", |_| ()).chat("slack:A", |_| ());
    builder.rule("default", "desk", |_| ()).add_wiring("wren", "tg:3", |_| ());
    builder.rule("boss", "wren", |rule| {
        (rule.sender, rule.session_mode) = (Some("tg:9".into()), SessionMode::AgentShared)
    });
    assert_eq!(levels(&builder, "tg:1", "slack:A"), (2, 2));
    assert_eq!(levels(&builder, "tg:1", "tg:3"), (3, 2));
    assert_eq!(
        builder.compare("tg:1", "tg:2").reasons,
        [
            "desk receives both chats in separate conversations, through the default rule. No \
             sender in tg:1 is trusted, so that chat does not reach the shared memory.",
            "wren can receive both chats in one conversation, through the rule for sender tg:9."
        ]
    );
    let agent_routes = AgentRoutes::collect(&builder.0, builder.0.agent("desk").unwrap());
    let labels: Vec<_> = agent_routes.routes().iter().map(Route::format_chat).collect();
    assert_eq!(labels, ["slack:A", "tg:1", "tg:2", "chats under the default rule"]);
}

#[test]
fn link_between_separate_agents_is_in_the_reasons() {
    let mut builder = TopologyBuilder::default();
    builder.add_wiring("a", "tg:1", |_| ()).add_wiring("b", "tg:2", |_| ()).link("b", "a");
    assert_eq!(
        builder.compare("tg:1", "tg:2").reasons[1],
        "b may send questions to a along a link."
    );
}
