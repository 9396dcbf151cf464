use std::sync::Arc;

use serde_json::{Value, json};

use crate::document::{Document, Imported, Options, apply, export, import};
use crate::draft::Draft;

/// A topology, with the record of one source.
struct Fixture {
    draft: Draft,
    record: Imported,
}

fn parse_document(value: &Value) -> Document {
    Document::parse(&value.to_string()).unwrap()
}

impl Fixture {
    fn new(source: &Value) -> Self {
        let mut fixture = Self {
            draft: Draft::new(Arc::default(), Default::default()),
            record: Imported::default(),
        };
        fixture.run_import(source);
        fixture
    }

    /// Returns the local overrides. The record passes through JSON, as it does in the database.
    fn run_import(&mut self, source: &Value) -> String {
        self.draft = Draft::new(Arc::new((*self.draft).clone()), Default::default());
        let outcome =
            import(&mut self.draft, &parse_document(source), false, &self.record, &[]).unwrap();
        self.record = serde_json::from_value(json!(outcome.record)).unwrap();
        outcome.local_overrides.join("\n")
    }

    /// Makes the topology equal to `local`, as an operator's edits would.
    fn edit_locally(&mut self, local: &Value) {
        let options = Options { prune: true, preserve_omitted: false };
        apply(&mut self.draft, &parse_document(local), options).unwrap();
    }

    fn export_json(&self) -> Value {
        json!(export(&self.draft))
    }
}

fn build_source() -> Value {
    let trigger_rules = json!({
        "engage": "always", "includeSenders": ["x:1", "x:2"], "allowBots": true, "whenIgnored": "accumulate",
    });
    json!({
        "agents": { "a": { "tools": { "allow": ["read", "exec"] }, "links": ["b"], "isMain": true }, "b": {}, "c": {} },
        "accounts": [{ "channelType": "x", "classification": "internal" }],
        "chats": [
            {
                "chat": "x:a", "senderPolicy": "public", "aliases": [{ "chat": "x:z" }],
                "admittedSenders": ["x:3"], "wirings": { "a": { "triggerRules": trigger_rules }, "b": {} },
            },
            { "chat": "x:b", "wirings": { "b": {} } },
        ],
        "rules": [
            { "agent": "a", "senderPolicy": "public", "triggerRules": trigger_rules },
            { "agent": "b", "sender": "x:4" },
        ],
        "people": [
            { "identities": ["x:5", "x:6"], "roles": [{ "role": "owner" }, { "role": "admin", "agent": "a" }] },
            { "identities": ["x:7"], "roles": [{ "role": "member" }] },
        ],
    })
}

/// Returns `document` with `value` at the JSON `pointer`. A null `value` removes the element.
fn replace_value(mut document: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match (document.pointer_mut(parent).unwrap(), value) {
        (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
        (Value::Object(members), Value::Null) => drop(members.remove(key)),
        (parent, value) => parent[key] = value,
    }
    document
}

const DELETIONS: [(&str, &str); 10] = [
    ("/agents/c", "agent c"),
    ("/agents/a/links/0", "link a -> b"),
    ("/chats/1", "chat x:b"),
    ("/chats/0/aliases/0", "alias x:z"),
    ("/chats/0/admittedSenders/0", "sender x:3 in x:a"),
    ("/chats/0/wirings/b", "wiring x:a -> b"),
    ("/rules/1", "rule for chats from x:4"),
    ("/people/1", "identity x:7"),
    ("/people/0/identities/1", "identity x:6"),
    ("/people/0/roles/0", "role owner of every agent: x:5"),
];

#[test]
fn deleted_entry_is_skipped_and_reported_even_after_the_source_removes_and_adds_it() {
    for (pointer, description) in DELETIONS {
        let reduced = replace_value(build_source(), pointer, Value::Null);
        let mut fixture = Fixture::new(&build_source());
        fixture.edit_locally(&reduced);
        let expected = fixture.export_json();
        for source in [build_source(), build_source(), reduced.clone(), build_source()] {
            let overrides = fixture.run_import(&source);
            assert_eq!(fixture.export_json(), expected, "{pointer}");
            assert_eq!(
                overrides.contains(description),
                source != reduced,
                "{pointer}: {overrides}"
            );
        }
    }
}

#[test]
fn deleted_entry_is_skipped_with_a_format_1_record_or_a_moved_source() {
    for (pointer, _) in DELETIONS {
        let mut fixture = Fixture::new(&build_source());
        fixture.edit_locally(&replace_value(build_source(), pointer, Value::Null));
        let expected = fixture.export_json();
        let stored = json!(fixture.record);
        let format_1 =
            ["document", "row_ids", "given", "rule_ids"].map(|key| (key, stored[key].clone()));
        fixture.record = serde_json::from_value(Value::from_iter(format_1)).unwrap();

        let (mut moved, source) = (fixture.draft.clone(), parse_document(&build_source()));
        import(&mut moved, &source, false, &Imported::default(), &[fixture.record.clone()])
            .unwrap();
        fixture.run_import(&build_source());
        assert_eq!([&fixture.export_json(), &json!(export(&moved))], [&expected; 2], "{pointer}");
    }
}

#[test]
fn entry_that_the_source_removes_and_adds_is_restored_without_a_local_deletion() {
    for (pointer, _) in DELETIONS {
        let mut fixture = Fixture::new(&build_source());
        let expected = fixture.export_json();
        fixture.run_import(&replace_value(build_source(), pointer, Value::Null));
        assert_eq!(fixture.run_import(&build_source()), "", "{pointer}");
        assert_eq!(fixture.export_json(), expected, "{pointer}");
    }
}

#[test]
fn entry_that_is_recreated_locally_follows_the_source_again() {
    let mut fixture = Fixture::new(&build_source());
    fixture.edit_locally(&replace_value(build_source(), "/rules/1", Value::Null));
    fixture.run_import(&build_source());
    fixture.edit_locally(&build_source());
    let changed = replace_value(build_source(), "/rules/1/priority", json!(3));
    assert_eq!(fixture.run_import(&changed), "");
    assert_eq!(fixture.export_json()["rules"][1]["priority"], 3);
}

#[test]
fn identity_that_moved_to_another_person_is_not_linked_again() {
    let mut fixture = Fixture::new(&build_source());
    fixture.edit_locally(&replace_value(build_source(), "/people/0/identities/1", Value::Null));
    let person = parse_document(&json!({ "people": [{ "identities": ["x:6"] }] }));
    apply(&mut fixture.draft, &person, Options::default()).unwrap();
    let expected = fixture.export_json();
    fixture.run_import(&build_source());
    assert_eq!(fixture.export_json(), expected);
}

#[test]
fn restricted_key_survives_every_change_of_the_source() {
    let mut cases = vec![
        ("/agents/a/tools/allow".to_owned(), json!(["read"])),
        ("/agents/a/tools/deny".to_owned(), json!(["web"])),
        ("/agents/a/tools/profile".to_owned(), json!("minimal")),
        ("/agents/a/classificationCeiling".to_owned(), json!("internal")),
        ("/agents/a/isMain".to_owned(), json!(false)),
        ("/accounts/0/classification".to_owned(), json!("confidential")),
        ("/chats/0/senderPolicy".to_owned(), json!("strict")),
        ("/chats/0/blocked".to_owned(), json!(true)),
        ("/chats/0/listenOnly".to_owned(), json!(true)),
        ("/rules/0/senderPolicy".to_owned(), json!("strict")),
    ];
    for route in ["/chats/0/wirings/a", "/rules/0"] {
        let keys = [
            ("enabled", json!(false)),
            ("sessionMode", json!("per-person")),
            ("triggerRules/engage", json!("never")),
            ("triggerRules/includeSenders", json!(["x:1"])),
            ("triggerRules/excludeSenders", json!(["x:2"])),
            ("triggerRules/senderScope", json!("known")),
            ("triggerRules/allowBots", json!(false)),
            ("triggerRules/whenIgnored", json!("drop")),
        ];
        cases.extend(keys.map(|(key, value)| (format!("{route}/{key}"), value)));
    }
    let change_other_keys = |document: Value| {
        let document = replace_value(document, "/rules/0/priority", json!(2));
        replace_value(document, "/chats/0/wirings/a/priority", json!(2))
    };
    for (pointer, value) in cases {
        let restricted = replace_value(build_source(), &pointer, value);
        let expected = Fixture::new(&change_other_keys(restricted.clone())).export_json();
        let mut fixture = Fixture::new(&build_source());
        fixture.edit_locally(&restricted);
        for source in [build_source(), restricted.clone(), restricted, build_source()] {
            fixture.run_import(&change_other_keys(source));
            assert_eq!(fixture.export_json(), expected, "{pointer}");
        }
    }
}

#[test]
fn included_senders_are_merged_one_by_one() {
    let build_document = |senders: &str| {
        let senders: Vec<_> = senders.chars().map(|id| format!("x:{id}")).collect();
        json!({ "agents": { "a": {} }, "rules": [{ "agent": "a", "triggerRules": { "includeSenders": senders } }] })
    };
    for (base, local, source, expected_included, expected_excluded) in [
        ("12", "1", "123", "13", ""),
        ("12", "129", "1", "19", ""),
        ("12", "1", "2", "2", "2"),
        ("12", "1", "", "", "2"),
        ("12", "", "123", "3", ""),
        ("", "12", "23", "2", ""),
        ("", "1", "3", "3", "3"),
    ] {
        let mut fixture = Fixture::new(&build_document(base));
        fixture.edit_locally(&build_document(local));
        fixture.run_import(&build_document(source));
        let rules = export(&fixture.draft).rules.remove(0).trigger_rules.unwrap();
        let actual = [rules.include_senders, rules.exclude_senders]
            .map(|senders| senders.unwrap_or_default().concat().replace("x:", ""));
        assert_eq!(actual, [expected_included, expected_excluded], "{base} {local} {source}");
    }
}

#[test]
fn tool_policy_that_both_sides_changed_is_intersected() {
    let build_document = |tools: &Value| json!({ "agents": { "a": { "tools": tools } } });
    let (base, read) = (json!({ "allow": ["read", "exec"] }), json!({ "allow": ["read"] }));
    for (local, source, expected) in [
        (&read, json!({ "allow": ["*"] }), read.clone()),
        (&read, json!(null), read.clone()),
        (&read, json!({ "allow": ["exec"] }), json!({ "allow": ["*"], "deny": ["*"] })),
        (&base, json!(null), json!(null)),
    ] {
        let mut fixture = Fixture::new(&build_document(&base));
        fixture.edit_locally(&build_document(local));
        fixture.run_import(&build_document(&source));
        assert_eq!(fixture.export_json()["agents"]["a"]["tools"], expected, "{source}");
    }
}

#[test]
fn row_restricted_before_the_source_lists_it_stays_restricted() {
    let build_document = |policy: &str, enabled: bool| {
        let chat = json!({ "chat": "x:a", "senderPolicy": policy, "wirings": { "a": { "enabled": enabled } } });
        json!({ "agents": { "a": {} }, "chats": [chat] })
    };
    let mut fixture = Fixture::new(&json!({ "agents": { "a": {} } }));
    fixture.edit_locally(&build_document("strict", false));
    let expected = fixture.export_json();
    let overrides = fixture.run_import(&build_document("public", true));
    assert_eq!(fixture.export_json(), expected);
    assert!(overrides.contains("chat x:a: `senderPolicy`"), "{overrides}");
}

#[test]
fn disabled_route_is_not_recreated_after_the_source_removes_and_adds_it() {
    for pointer in ["/chats/0/wirings/b", "/rules/1"] {
        let mut fixture = Fixture::new(&build_source());
        fixture.edit_locally(&replace_value(
            build_source(),
            &format!("{pointer}/enabled"),
            json!(false),
        ));
        fixture.run_import(&replace_value(build_source(), pointer, Value::Null));
        assert!(fixture.run_import(&build_source()).contains("is skipped"), "{pointer}");
        assert_eq!(fixture.export_json().pointer(pointer), None);
    }
}
