use entity::Classification;

use super::*;

#[test]
fn change_adds_findings_that_are_new_or_concern_a_further_chat() {
    let mut before = TopologyBuilder::default();
    before.add_wiring("wren", "tg:1", |_| ()).add_wiring("wren", "tg:2", |_| ()).add_wiring(
        "x",
        "tg:8",
        trigger("{"),
    );
    before.chat("tg:2", |chat| chat.classification = Some(Classification::Internal));
    assert_eq!(kinds(&find_added_findings(&before.build_index(), &before.build_index())), []);

    let mut after = before.clone();
    after.add_wiring("wren", "tg:3", |_| ()).add_wiring("x", "tg:8", |_| ());
    let (old, new) = (before.build_index(), after.build_index());
    let gained = find_added_findings(&old, &new);
    assert_eq!(kinds(&gained), [Kind::MixedClassification]);
    assert_eq!(gained[0].chats()[0].id, "tg:3");
    assert_eq!(kinds(&find_removed_findings(&old, &new)), [Kind::InvalidTrigger]);
    assert_eq!(kinds(&find_added_findings(&new, &old)), [Kind::InvalidTrigger]);
    assert_eq!(
        find_newly_shared_routes(&old, &new).iter().map(Route::format_chat).collect::<Vec<_>>(),
        ["tg:3", "tg:8"]
    );
}

#[test]
fn unwired_chats_are_rerouted_to_the_matching_rule() {
    let mut before = TopologyBuilder::default();
    before.rule("telegram", "desk", |rule| rule.channel_type = Some("telegram".into()));
    before
        .add_wiring("wren", "tg:1", |_| ())
        .add_wiring("wren", "slack:A", |_| ())
        .chat("tg:served", |_| ());
    before.add_wiring("wren", "tg:kept", |_| ()).add_wiring("other", "tg:kept", |_| ());
    let mut after = before.clone();
    for wiring in before.0.agent_wirings("wren").rows() {
        after.0.remove(TableName::Wiring, &wiring.id);
    }
    let rerouted = find_rerouted_chats(&before.build_index(), &after.build_index());
    let rerouted: Vec<_> =
        rerouted.iter().map(|one| (&*one.chat.id, one.rule.map(|r| &*r.id))).collect();
    assert_eq!(rerouted, [("slack:A", None), ("tg:1", Some("telegram"))]);
}

#[test]
fn address_change_is_neither_rerouted_nor_newly_shared() {
    let mut before = TopologyBuilder::default();
    before.add_wiring("wren", "tg:1", |_| ()).add_wiring("wren", "tg:2", |_| ()).add_wiring(
        "wren",
        "tg:3",
        |_| (),
    );
    let mut after = before.clone();
    after.chat("tg:1", |chat| chat.platform_id = "4".into()).add_wiring("moss", "tg:2", |_| ());
    let (old, new) = (before.build_index(), after.build_index());
    assert!(find_rerouted_chats(&old, &new).is_empty());
    assert_eq!(
        find_newly_shared_routes(&old, &new).iter().map(Route::format_chat).collect::<Vec<_>>(),
        ["tg:2"]
    );
}
