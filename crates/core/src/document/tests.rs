use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::draft::Draft;
use crate::error::Result;
use crate::routing::address::ChatAddress;
use crate::routing::topology::{RuleRow, Topology};

const EXAMPLE: &str = include_str!("../../../../examples/topology.yaml");
const DEFAULT_OPTIONS: Options = Options { prune: false, preserve_omitted: false };
const PRUNE: Options = Options { prune: true, ..DEFAULT_OPTIONS };

fn apply_yaml(base: &Topology, yaml: &str, options: Options) -> Result<Draft> {
    let mut draft = Draft::new(Arc::new(base.clone()), Default::default());
    let result = Document::parse(yaml).and_then(|document| apply(&mut draft, &document, options));
    result.map(|_| draft).map_err(|error| error.in_file("t.yaml", yaml))
}

fn create_draft(yaml: &str) -> Draft {
    apply_yaml(&Topology::default(), yaml, DEFAULT_OPTIONS).unwrap()
}

fn list_changes(draft: &Draft) -> Vec<String> {
    let sign = |change: &Change| {
        if !change.existed {
            '+'
        } else if change.remains {
            '~'
        } else {
            '-'
        }
    };
    plan(draft)
        .iter()
        .map(|change| format!("{} {} {}", sign(change), change.kind, change.name))
        .collect()
}

#[test]
fn example_round_trips_and_second_apply_changes_nothing() {
    let draft = create_draft(EXAMPLE);
    assert_eq!(export(&draft), Document::parse(EXAMPLE).unwrap());
    for options in [DEFAULT_OPTIONS, PRUNE] {
        assert_eq!(
            list_changes(&apply_yaml(&draft, &export(&draft).to_yaml(), options).unwrap()),
            [""; 0]
        );
    }
}

#[test]
fn the_published_schema_is_current() {
    let published = include_str!("../../../../docs/topology.schema.json");
    assert!(
        published == json_schema(),
        "run `patchbay export --schema > docs/topology.schema.json`"
    );
}

#[test]
fn unquoted_text_stays_text() {
    let yaml = "agents:\n  no:\n  007:\n    name: 1e3\nrules:\n- agent: no\n  space: 1234567890123456789012\n  account: +4420001\n  senderRole: 0x1F\n";
    let document = export(&create_draft(yaml));
    assert_eq!(document.agents["007"].name.as_deref(), Some("1e3"));
    let Rule { agent, space, account, sender_role, .. } = document.rules[0].clone();
    let texts = [agent, space.unwrap(), account.unwrap(), sender_role.unwrap()];
    assert_eq!(texts, ["no", "1234567890123456789012", "+4420001", "0x1F"]);
}

#[test]
fn validation_error_names_line_and_closest_name() {
    let head = "agents:\n  wren: {}\nchats:\n  - chat: slack:C1\n";
    for (tail, expected) in [
        (
            "    sender_policy: public\n",
            "5: unknown key `sender_policy`; did you mean `senderPolicy`?",
        ),
        (
            "    senderPolicy: REQUEST_APPROVAL\n",
            "5: unknown value `REQUEST_APPROVAL`; did you mean `request-approval`?",
        ),
        ("    wirings:\n      wern: {}\n", "6: there is no agent `wern`; did you mean `wren`?"),
        (
            "    wirings:\n      wren:\n        priority: 1\n        triggerRules:\n          pattern: (\n",
            "9: pattern: does not compile",
        ),
        ("  - name: x\n    chat: C2\n", "6: chat: \"C2\" has no platform"),
        ("  - chat: Slack:slack:C1\n", "5: the chat `slack:C1` is listed twice"),
        ("    name:\u{A0}a\n", "5: this line has a no-break space"),
        ("    name: a\n    name: b\n", "6: duplicate"),
        ("    wirings: [wren]\n", "5: expected `key: value` entries here"),
        (
            "rules:\n  - priority: 1\n    agent: moss\n",
            "7: there is no agent `moss`; add it under `agents`",
        ),
        ("rules:\n  - agent: wren\n    sender:\n", "7: this condition is empty"),
        (
            "people:\n  - identities: [tg:1]\n  - identities: [telegram:1]\n",
            "7: `tg:1` belongs to two people",
        ),
    ] {
        let error =
            apply_yaml(&Topology::default(), &format!("{head}{tail}"), DEFAULT_OPTIONS).err();
        let error = error.expect(tail).to_string();
        assert!(error.contains(&format!("t.yaml:{expected}")), "{error}");
    }
}

#[test]
fn syntax_error_that_would_change_a_rule_is_rejected_with_hint() {
    let head =
        "agents: {wren: {}}\nrules:\n  - agent: wren\n    triggerRules:\n      allowBots: true\n";
    for (line, hint) in [
        ("      pattern: !deploy now", "`!deploy` as a tag; quote it"),
        ("      pattern: !deploy", "`!deploy` as a tag; quote it"),
        ("      pattern: #help", "quote text that starts with `#`"),
        ("      includeSenders:", "has no value"),
        ("    isGroup:", "has no value"),
        ("      names: [@wren]", "`@` in YAML; quote it"),
        ("      pattern: \"\\w\"", "use single quotes"),
        ("      pattern: to: me", "quote text that contains `: `"),
        ("      pattern: go\n\tpriority: 1", "the next line is indented with a tab"),
    ] {
        let yaml = format!("{head}{line}\n    enabled: true\n");
        let error =
            apply_yaml(&Topology::default(), &yaml, DEFAULT_OPTIONS).err().expect(line).to_string();
        assert!(error.contains("t.yaml:6: ") && error.contains(hint), "{line}: {error}");
    }
}

#[test]
fn empty_file_and_excessive_alias_expansion_are_rejected() {
    let base = create_draft(EXAMPLE);
    for empty in ["", "# cut off\n"] {
        assert!(apply_yaml(&base, empty, PRUNE).err().unwrap().to_string().contains("is empty"));
    }
    let people = vec!["{identities: *many}"; 3000].join(",");
    let expansion =
        format!("people: [{{identities: &many [{}]}}, {people}]", vec!["a"; 3000].join(","));
    assert_eq!(
        apply_yaml(&base, &expansion, DEFAULT_OPTIONS).err().unwrap().code(),
        "LIMIT_EXCEEDED"
    );
}

#[test]
fn unlisted_rows_are_deleted_only_with_prune() {
    let base =
        create_draft("agents: {a: {}, b: {}}\nchats: [{chat: 'x:1', wirings: {a: {}, b: {}}}]");
    let reduced = "agents: {a: {}}\nchats: [{chat: 'x:1'}]";
    assert_eq!(list_changes(&apply_yaml(&base, reduced, DEFAULT_OPTIONS).unwrap()), [""; 0]);
    let pruned = list_changes(&apply_yaml(&base, reduced, PRUNE).unwrap());
    assert_eq!(pruned, ["- wiring x:1 -> b", "- agent b", "- wiring x:1 -> a"]);
    let emptied = apply_yaml(&create_draft(EXAMPLE), "{}", PRUNE).unwrap();
    assert_eq!(export(&emptied), Document::default());
}

#[test]
fn pruning_an_account_keeps_chat_classification() {
    let chats = "chats: [{chat: 'x:1'}]";
    let base = create_draft(&format!(
        "accounts: [{{channelType: x, classification: confidential}}]\n{chats}"
    ));
    let explicit = "chats: [{chat: 'x:1', classification: confidential}]";
    let imported = apply_yaml(&base, chats, Options { preserve_omitted: true, ..PRUNE }).unwrap();
    assert_eq!(export(&imported), Document::parse(explicit).unwrap());
    let error = apply_yaml(&base, chats, PRUNE).err().unwrap().to_string();
    assert!(error.contains("`x:1` has its classification from an account"), "{error}");
    assert_eq!(export(&apply_yaml(&base, explicit, PRUNE).unwrap()), export(&imported));
}

#[test]
fn omitted_key_resets_to_default_unless_preserve_omitted_is_set() {
    let base = create_draft("chats: [{chat: 'x:1', isGroup: false, classification: restricted}]");
    let bare = "chats: [{chat: 'x:1'}]";
    let reset = export(&apply_yaml(&base, bare, DEFAULT_OPTIONS).unwrap());
    assert_eq!((reset.chats[0].classification, reset.chats[0].is_group), (None, Some(false)));
    let kept =
        apply_yaml(&base, bare, Options { preserve_omitted: true, ..DEFAULT_OPTIONS }).unwrap();
    assert_eq!(list_changes(&kept), [""; 0]);
}

#[test]
fn the_main_agent_and_the_order_of_tied_rules_follow_the_file() {
    let base = create_draft(
        "agents: {a: {}, b: {isMain: true}}\nrules: [{agent: a, senderRole: x}, {agent: b, senderRole: y}]",
    );
    let swapped = "agents: {a: {isMain: true}, b: {}}\nrules: [{agent: b, senderRole: y}, {agent: a, senderRole: x}]";
    let draft = apply_yaml(&base, swapped, DEFAULT_OPTIONS).unwrap();
    assert_eq!(export(&draft), Document::parse(swapped).unwrap());
    assert_eq!(list_changes(&apply_yaml(&draft, swapped, DEFAULT_OPTIONS).unwrap()), [""; 0]);
}

#[test]
fn splitting_a_person_requires_prune_and_deletes_old_roles() {
    let base = create_draft("people: [{identities: ['x:1', 'x:2'], roles: [{role: owner}]}]");
    let split = "people: [{identities: ['x:1']}, {identities: ['x:2'], roles: [{role: owner}]}]";
    assert!(
        apply_yaml(&base, split, DEFAULT_OPTIONS)
            .err()
            .unwrap()
            .to_string()
            .contains("linked as one")
    );
    assert_eq!(export(&apply_yaml(&base, split, PRUNE).unwrap()), Document::parse(split).unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 2000, ..Default::default() })]

    #[test]
    fn any_text_round_trips_through_yaml(
        text in r#"([ \t\r\n:#&*!|>'"%@`~,\[\]{}\\?.+0-1é\u{85}\u{2028}\u{feff}\u{1b}-]|no|null|---|word |a very long run of ordinary words ){0,12}"#,
    ) {
        let agent = Agent { instructions: Some(text.clone()), links: vec![text.clone()], ..Default::default() };
        let chat = Chat { name: Some(text.clone()), chat: text, ..Default::default() };
        let document = Document { agents: [("a".into(), agent)].into(), chats: vec![chat], ..Default::default() };
        prop_assert_eq!(Document::parse(&document.to_yaml()).unwrap(), document);
    }
}

/// Imports `first`, makes the `edit`, and then imports `second` with `prune`.
fn import_twice(first: &str, edit: impl FnOnce(&mut Draft), second: &str, prune: bool) -> Draft {
    let mut draft = Draft::new(Arc::default(), Default::default());
    let [first, second] = [first, second].map(|yaml| Document::parse(yaml).unwrap());
    let outcome = import(&mut draft, &first, false, &Imported::default(), &[]).unwrap();
    let previous = outcome.record.unwrap();
    edit(&mut draft);
    let mut draft = Draft::new(Arc::new((*draft).clone()), Default::default());
    import(&mut draft, &second, prune, &previous, &[]).unwrap();
    draft
}

fn apply_edit(draft: &mut Draft, yaml: &str) {
    apply(
        draft,
        &Document::parse(yaml).unwrap(),
        Options { preserve_omitted: true, ..DEFAULT_OPTIONS },
    )
    .unwrap();
}

#[test]
fn import_with_prune_keeps_blocks() {
    let source = "agents: {a: {}}\npeople: [{identities: ['x:1']}, {identities: ['x:2']}]";
    let blocks = "people: [{identities: ['x:1', 'x:2'], blocked: true}]
chats: [{chat: 'x:a', blocked: true, aliases: [{chat: 'x:c'}], wirings: {a: {}}}, {chat: 'x:b', blockedSenders: ['x:3'], wirings: {a: {}}}]";
    let draft = import_twice(source, |draft| apply_edit(draft, blocks), source, true);
    assert_eq!(list_changes(&draft), ["- wiring x:a -> a", "- wiring x:b -> a"]);
}

#[test]
fn an_import_follows_a_chat_that_has_moved_and_a_rule_that_was_narrowed() {
    let source = "agents: {a: {}}\nchats: [{chat: 'tg:-1', wirings: {a: {}}}]\nrules: [{agent: a}]";
    let edit = |draft: &mut Draft| {
        let [from, to] = ["-1", "-1001"].map(|id| ChatAddress::new("telegram", "default", id));
        draft.move_chat(&from, &to).unwrap();
        let id = draft.rules.iter().next().unwrap().id.clone();
        let narrow = |rule: &mut RuleRow| {
            rule.is_group = Some(false);
            Ok(())
        };
        draft.update(&id, None, narrow).unwrap();
    };
    for prune in [false, true] {
        assert_eq!(list_changes(&import_twice(source, edit, source, prune)), [""; 0]);
    }
}

#[test]
fn an_import_withdraws_its_role_from_a_person_who_has_been_linked_since() {
    let source = "people: [{identities: ['x:1']}, {identities: ['x:2'], roles: [{role: owner}]}]";
    let link = |draft: &mut Draft| {
        apply_edit(draft, "people: [{identities: ['x:1', 'x:2'], merge: true}]")
    };
    let without = "people: [{identities: ['x:1']}, {identities: ['x:2']}]";
    assert!(import_twice(source, link, without, false).grants.is_empty());
}
